/* Fails each Level Zero call and each allocation of a typical run in turn, each in a new process.
 * Either an error comes back or the results are right, with no crash, hang or leak.
 * usage: fault_trials [KIND AT]     runs one trial in this process, for a debugger */
#include "faults/typical_run.h"

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_SECONDS = 30 };

static trial *latest, clean;

/* Gives the wait status. */
static int run_trial(fault_kind kind, long at) {
    *latest = (trial){.kind = kind, .at = at};
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        alarm(HANG_SECONDS);
        inject_start(latest);
        typical_run(latest);
        exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static const char *problem_of(int status) {
    if (status) return WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "hang" : "crash";
    if (!latest->reported_error && !latest->right_results) return "wrong results and no error";
    if (latest->live_objects) return "Level Zero objects leak";
    return latest->live_allocations > clean.live_allocations ? "memory leaks" : NULL;
}

static void try_each(fault_kind kind, long count) {
    int injected = 0, errors = 0, problems = 0;
    for (long at = 0; at < count; at++) {
        if (kind == FAULT_MISSING && !clean.function_used[at]) continue;
        const char *problem = problem_of(run_trial(kind, at));
        if (problem)
            print_error("fault_trials %d %ld: %s, after %s\n", kind, at, problem, latest->victim);
        injected += latest->injected;
        errors += latest->reported_error;
        problems += problem != NULL;
    }
    print_message("%d faults: %d gave an error, and the run survived the others\n", injected,
                  errors);
    assert_int_equal(problems, 0);
    assert_true(errors > 10);
}

static void a_run_without_faults_is_right_and_leaks_nothing(void **state) {
    (void)state;
    assert_int_equal(run_trial(FAULT_NONE, 0), 0);
    clean = *latest;
    assert_false(clean.reported_error);
    assert_true(clean.right_results);
    assert_int_equal(clean.live_objects, 0);
    /* What describes the platforms and devices lasts as long as the process. */
    assert_true(clean.live_allocations < 16);
}

static void any_level_zero_call_may_fail(void **state) {
    (void)state;
    try_each(FAULT_CALL, clean.calls);
}

static void the_device_may_be_lost_at_any_call(void **state) {
    (void)state;
    try_each(FAULT_LOST_DEVICE, clean.calls);
}

static void any_entry_point_may_be_missing(void **state) {
    (void)state;
    try_each(FAULT_MISSING, MAX_FUNCTIONS);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    try_each(FAULT_ALLOCATION, clean.allocations);
}

int main(int argc, char **argv) {
    latest = mmap(NULL, sizeof *latest, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (latest == MAP_FAILED || !inject_learn_driver("driver_functions.txt")) return 1;
    if (argc == 3) {
        *latest = (trial){(fault_kind)strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10)};
        inject_start(latest);
        typical_run(latest);
        printf("%s: error %d, right %d, %ld objects and %ld allocations left\n", latest->victim,
               latest->reported_error, latest->right_results, (long)latest->live_objects,
               (long)latest->live_allocations);
        return 0;
    }
    setenv("ZEST_LOG", "quiet", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_without_faults_is_right_and_leaks_nothing),
        cmocka_unit_test(any_level_zero_call_may_fail),
        cmocka_unit_test(the_device_may_be_lost_at_any_call),
        cmocka_unit_test(any_entry_point_may_be_missing),
        cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
