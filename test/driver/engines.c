#include "driver/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static long status_number(const char *name) {
    FILE *file = fopen("/proc/self/status", "r");
    assert_non_null(file);
    char line[256];
    long number = -1;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, name, strlen(name)) == 0) number = strtol(line + strlen(name), NULL, 10);
    fclose(file);
    assert_true(number >= 0);
    return number;
}

static void work_starts_with_no_further_call_however_long_the_engine_has_idled(void **state) {
    (void)state;
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    for (unsigned idle = 1; idle < 50000; idle *= 3) {
        uint32_t *gate = new_values(2);
        ze_kernel_handle_t kernel = waiting_at(gate);
        open_gate(gate);
        usleep(idle);
        OK(launch(list, kernel, NULL, NULL));
        await_value(gate + 1, 1);
    }
}

static void engines_make_progress_while_another_is_stuck_in_a_kernel(void **state) {
    (void)state;
    uint32_t *first = new_values(2), *second = new_values(2), *one = new_values(1);
    ze_kernel_handle_t kernels[] = {waiting_at(first), waiting_at(second)};
    ze_command_list_handle_t copies = immediate_list(COPY, 0);
    *one = 1;
    OK(launch(immediate_list(COMPUTE, 0), kernels[0], NULL, NULL));
    OK(launch(immediate_list(COMPUTE, 1), kernels[1], NULL, NULL));
    await_value(first + 1, 1);
    await_value(second + 1, 1);
    OK(zeCommandListAppendMemoryCopy(copies, new_device_memory(4), one, 4, NULL, 0, NULL));
    OK(zeCommandListHostSynchronize(copies, PATIENCE));
    open_gate(first);
    open_gate(second);
}

static void a_long_backlog_does_not_starve_another_list_of_its_engine(void **state) {
    (void)state;
    if (!is_cpu) skip();
    uint32_t *slow = new_values(2), *never = new_values(2), *other = new_values(2);
    ze_command_list_handle_t backlog = immediate_list(COMPUTE, 0);
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_kernel_handle_t late = waiting_at(other);
    OK(launch(backlog, waiting_at(slow), NULL, hold));
    OK(launch(backlog, waiting_at(never), NULL, NULL));
    OK(zeEventHostSignal(hold));
    await_value(slow + 1, 1);
    open_gate(other);
    OK(launch(immediate_list(COMPUTE, 0), late, NULL, NULL));
    usleep(25000);
    open_gate(slow);
    await_value(other + 1, 1);
    open_gate(never);
}

static void *open_soon(void *gate) {
    usleep(20000);
    open_gate(gate);
    return NULL;
}

static void the_engine_takes_over_what_a_waiting_thread_leaves(void **state) {
    (void)state;
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    ze_event_handle_t event = new_event(COUNTER);
    for (int round = 0; round < 5; round++) {
        uint32_t *first = new_values(2), *second = new_values(2);
        ze_kernel_handle_t slow = waiting_at(first), rest = waiting_at(second);
        open_gate(second);
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, open_soon, first), 0);
        OK(launch(list, rest, NULL, NULL));
        finish(list);
        second[1] = 0;
        OK(launch(list, slow, event, NULL));
        OK(launch(list, rest, NULL, NULL));
        OK(zeEventHostSynchronize(event, FOREVER));
        await_value(second + 1, 1);
        pthread_join(thread, NULL);
    }
}

static void idle_and_blocked_engines_sleep(void **state) {
    (void)state;
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_kernel_handle_t kernel = adding(new_values(1), 1);
    OK(launch(immediate_list(COMPUTE, 0), kernel, NULL, NULL));
    OK(launch(immediate_list(COMPUTE, 1), kernel, NULL, hold));
    /* An engine that dozed would wake 500 times in each period, and one that spun would use it all.
     */
    for (uint64_t start = now();; assert_true(now() - start < PATIENCE)) {
        struct rusage before, after;
        getrusage(RUSAGE_SELF, &before);
        usleep(50000);
        getrusage(RUSAGE_SELF, &after);
        long used = after.ru_utime.tv_usec - before.ru_utime.tv_usec + after.ru_stime.tv_usec -
                    before.ru_stime.tv_usec;
        if (after.ru_nvcsw - before.ru_nvcsw < 20 && used >= 0 && used < 2000) break;
    }
    OK(zeEventHostSignal(hold));
}

static void thousands_of_lists_share_their_engines_thread(void **state) {
    (void)state;
    enum { LISTS = 2000 };
    uint32_t *values = new_values(LISTS);
    ze_kernel_handle_t kernel = adding(values, 1);
    static ze_command_list_handle_t lists[LISTS];
    long threads = status_number("Threads:");
    for (int i = 0; i < LISTS; i++) {
        uint32_t *own = values + i;
        SET(kernel, 0, own);
        OK(launch(lists[i] = immediate_list(COMPUTE, 0), kernel, NULL, NULL));
    }
    assert_true(status_number("Threads:") <= threads + 4);
    for (int i = 0; i < LISTS; i++) {
        OK(zeCommandListHostSynchronize(lists[i], PATIENCE));
        assert_int_equal(values[i], 1);
    }
}

static void a_writer_that_outruns_the_device_uses_flat_memory(void **state) {
    (void)state;
    enum { LAUNCHES = 400000, ITEMS = 4096 };
    uint32_t *values = new_device_memory(ITEMS * sizeof *values), first;
    ze_kernel_handle_t kernel = adding(values, 1);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    ze_event_handle_t event = new_event(COUNTER);
    OK(zeKernelSetGroupSize(kernel, 256, 1, 1));
    OK(zeCommandListAppendMemoryFill(list, values, "", 1, ITEMS * sizeof *values, NULL, 0, NULL));
    long kilobytes = 0;
    for (int i = 0; i < LAUNCHES; i++) {
        if (i == LAUNCHES / 4) kilobytes = status_number("VmRSS:");
        OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){ITEMS / 256, 1, 1},
                                           i % 2 ? event : NULL, 0, NULL));
    }
    assert_true(status_number("VmRSS:") - kilobytes < 8192);
    OK(zeCommandListAppendMemoryCopy(list, &first, values, sizeof first, NULL, 0, NULL));
    finish(list);
    assert_int_equal(first, LAUNCHES);
}

static void a_writer_is_not_held_up_by_a_signal_that_it_has_yet_to_give(void **state) {
    (void)state;
    enum { LAUNCHES = 50000 };
    uint32_t *values = new_values(1);
    ze_kernel_handle_t kernel = adding(values, 1);
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    for (int i = 0; i < LAUNCHES; i++) OK(launch(list, kernel, NULL, i ? NULL : hold));
    assert_int_equal(*values, 0);
    OK(zeEventHostSignal(hold));
    finish(list);
    assert_int_equal(*values, LAUNCHES);
}

enum { THREADS = 4, TURNS = 100, WIDE = 1 << 17 };

typedef struct job {
    ze_command_list_handle_t list, recorded;
    ze_command_queue_handle_t queue;
    ze_kernel_handle_t kernel;
    uint32_t *values;
    bool failed;
} job;

static void *take_turns(void *argument) {
    job *own = argument;
    ze_group_count_t groups = {WIDE / 256, 1, 1};
    for (int turn = 0; turn < TURNS; turn++)
        own->failed |=
            zeCommandListAppendLaunchKernel(own->list, own->kernel, &groups, NULL, 0, NULL) ||
            zeCommandQueueExecuteCommandLists(own->queue, 1, &own->recorded, NULL) ||
            zeCommandListHostSynchronize(own->list, turn % 2 ? FOREVER : PATIENCE) ||
            zeCommandQueueSynchronize(own->queue, FOREVER);
    return NULL;
}

static void threads_share_engines_workers_and_a_queue(void **state) {
    (void)state;
    uint32_t *count = new_values(1);
    ze_command_list_handle_t recorded = regular_list();
    OK(launch(recorded, adding(count, 1), NULL, NULL));
    OK(zeCommandListClose(recorded));
    ze_command_queue_handle_t queue = new_queue();
    job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        uint32_t *values = new_values(WIDE);
        jobs[i] = (job){immediate_list(COMPUTE, i % 2), recorded, queue, adding(values, 1), values};
        OK(zeKernelSetGroupSize(jobs[i].kernel, 256, 1, 1));
        assert_int_equal(pthread_create(&threads[i], NULL, take_turns, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) {
        assert_false(jobs[i].failed);
        for (int item = 0; item < WIDE; item++) assert_int_equal(jobs[i].values[item], TURNS);
    }
    assert_int_equal(*count, THREADS * TURNS);
}

/* Leaves one list blocked and another busy. */
static int exit_with_work_in_flight(void) {
    start_tests(NULL);
    ze_kernel_handle_t kernel = adding(new_values(WIDE), 1);
    OK(zeKernelSetGroupSize(kernel, 256, 1, 1));
    OK(launch(immediate_list(COMPUTE, 0), kernel, NULL, new_event(ORDINARY)));
    ze_command_list_handle_t list = immediate_list(COMPUTE, 1);
    for (int i = 0; i < 5000; i++)
        OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){WIDE / 256, 1, 1},
                                           NULL, 0, NULL));
    return 0;
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "exit") == 0) return exit_with_work_in_flight();
    const struct CMUnitTest tests[] = {
        TEST(work_starts_with_no_further_call_however_long_the_engine_has_idled),
        TEST(engines_make_progress_while_another_is_stuck_in_a_kernel),
        TEST(a_long_backlog_does_not_starve_another_list_of_its_engine),
        TEST(the_engine_takes_over_what_a_waiting_thread_leaves),
        TEST(idle_and_blocked_engines_sleep),
        TEST(a_writer_that_outruns_the_device_uses_flat_memory),
        TEST(a_writer_is_not_held_up_by_a_signal_that_it_has_yet_to_give),
        TEST(threads_share_engines_workers_and_a_queue),
        TEST(thousands_of_lists_share_their_engines_thread),
    };
    return RUN_TESTS(tests);
}
