/* Behaviour of a whole process. The first argument names what it does, and its status tells how
 * that went. */
#include "fixture/launching.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static ur_queue_handle_t late_queue;
static ur_kernel_handle_t late_kernel;
static uint32_t *late_word;

/* As a static object's destructor does, after the plugin's own exit handlers. */
static void use_at_exit(void) {
    mix(late_queue, late_kernel, late_word, 1, NULL, NULL);
    OK(fixture_end_test(NULL));
    fixture_stop();
}

static void ignore(ur_event_handle_t event, ur_execution_info_t status, void *data) {
    (void)event, (void)status, (void)data;
}

static void leave_work_in_flight(void) {
    fixture_start(LAUNCHES);
    late_queue = make_queue(BATCHED);
    late_kernel = make_kernel("mix_in");
    late_word = make_words(1);
    ur_event_handle_t *event = make_event();
    for (int n = 0; n < 1000; n++)
        mix(late_queue, late_kernel, late_word, 1, NULL, n == 900 ? event : NULL);
    OK(urEventSetCallback(*event, UR_EXECUTION_INFO_COMPLETE, ignore, NULL));
}

static long peak_kilobytes(void) {
    struct rusage usage;
    OK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

/* After the first quarter, a leak of two bytes a launch would show in ten million. */
static void launch_without_finishing(long count, ur_queue_flags_t flags, bool has_events) {
    enum { LEAD = 1 << 12, ALLOWED_KILOBYTES = 12 << 10 };
    ur_queue_handle_t queue = make_queue(flags);
    ur_kernel_handle_t kernel = make_kernel("publish");
    uint32_t *word = make_words(1);
    ur_event_handle_t latest = NULL;
    long settled = 0;
    for (long n = 1; n <= count; n++) {
        ur_event_handle_t before = latest;
        mix(queue, kernel, word, (uint32_t)(n / LEAD), before, has_events ? &latest : NULL);
        if (before) OK(urEventRelease(before));
        /* Work that has not run takes memory, so the host stays near without telling the plugin. */
        if (n % LEAD == 0) assert_true(becomes(word, (uint32_t)(n / LEAD)));
        if (n == count / 4) settled = peak_kilobytes();
    }
    if (latest) OK(urEventRelease(latest));
    long growth = peak_kilobytes() - settled;
    printf("%ld launches %s events: %ld kB more\n", count, has_events ? "with" : "without", growth);
    assert_true(growth < ALLOWED_KILOBYTES);
    OK(fixture_end_test(NULL));
}

int main(int argc, char **argv) {
    const char *action = argc > 1 ? argv[1] : "";
    if (strcmp(action, "exit") == 0) {
        leave_work_in_flight();
    } else if (strcmp(action, "release-at-exit") == 0) {
        OK(atexit(use_at_exit));
        leave_work_in_flight();
    } else if (strcmp(action, "endure") == 0 && argc > 2) {
        fixture_start(LAUNCHES);
        launch_without_finishing(atol(argv[2]), IN_ORDER, false);
        launch_without_finishing(atol(argv[2]), OUT_OF_ORDER, true);
        fixture_stop();
    } else if (strcmp(action, "fail") == 0) {
        fixture_start(LAUNCHES);
        FAILS(INVALID_WORK_DIMENSION, "",
              launch(make_queue(IN_ORDER), make_kernel("mix_in"), 4, SIZES(1, 1, 1, 1), NULL));
    } else {
        fputs("usage: ur_process exit | release-at-exit | endure LAUNCHES | fail\n", stderr);
        return 2;
    }
    return 0;
}
