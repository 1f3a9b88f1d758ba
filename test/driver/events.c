#include "driver/fixture.h"

#include <stdlib.h>
#include <unistd.h>

static void waiting_for_an_unsignalled_event_times_out(void **state) {
    (void)state;
    ze_event_handle_t event = new_event(ORDINARY);
    uint64_t start = now();
    NOT_READY(zeEventHostSynchronize(event, MILLISECOND));
    assert_true(now() - start >= MILLISECOND);
    OK(zeEventHostSignal(event));
    OK(zeEventQueryStatus(event));
    OK(zeEventHostReset(event));
    NOT_READY(zeEventHostSynchronize(event, 0));
}

static void a_list_can_wait_before_the_signal_is_submitted(void **state) {
    (void)state;
    uint32_t *values = new_values(1);
    ze_event_handle_t event = new_event(ORDINARY);
    ze_command_list_handle_t waiter = immediate_list(COMPUTE, 0);
    OK(launch(waiter, multiplying(values, 10), NULL, event));
    NOT_READY(zeCommandListHostSynchronize(waiter, MILLISECOND));
    OK(launch(immediate_list(COMPUTE, 0), adding(values, 3), event, NULL));
    finish(waiter);
    assert_int_equal(*values, 30);
}

static void a_host_signal_starts_work_that_has_long_been_blocked(void **state) {
    (void)state;
    uint32_t *gate = new_values(2);
    ze_event_handle_t event = new_event(ORDINARY);
    OK(launch(immediate_list(COMPUTE, 0), waiting_at(gate), NULL, event));
    usleep(30000);
    assert_int_equal(gate[1], 0);
    open_gate(gate);
    OK(zeEventHostSignal(event));
    await_value(gate + 1, 1);
}

static void another_threads_signal_wakes_a_waiter(void **state) {
    (void)state;
    ze_event_handle_t event = new_event(ORDINARY);
    pthread_t thread = signal_soon(event);
    OK(zeEventHostSynchronize(event, FOREVER));
    pthread_join(thread, NULL);
}

static void an_event_is_signalled_while_later_work_still_runs(void **state) {
    (void)state;
    for (event_kind kind = ORDINARY; kind <= TIMED_COUNTER; kind++) {
        uint32_t *values = new_values(1), *gate = new_values(2);
        ze_event_handle_t first = new_event(kind), second = new_event(kind);
        ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
        ze_kernel_handle_t add = adding(values, 1), wait = waiting_at(gate);
        OK(launch(list, add, first, NULL));
        OK(launch(list, wait, second, NULL));
        OK(zeEventHostSynchronize(first, FOREVER));
        assert_int_equal(*values, 1);
        NOT_READY(zeEventHostSynchronize(second, MILLISECOND));
        open_gate(gate);
        while (zeEventQueryStatus(second) == ZE_RESULT_NOT_READY) continue;
    }
}

static void an_appended_reset_follows_the_work_before_it(void **state) {
    (void)state;
    ze_event_handle_t event = new_event(ORDINARY);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(launch(list, adding(new_values(1), 1), event, NULL));
    OK(zeCommandListAppendEventReset(list, event));
    finish(list);
    NOT_READY(zeEventQueryStatus(event));
    OK(zeCommandListAppendEventReset(list, event));
    OK(zeCommandListAppendSignalEvent(list, event));
    OK(zeEventHostSynchronize(event, FOREVER));
}

static void a_wait_for_a_counter_based_event_means_its_latest_signal(void **state) {
    (void)state;
    uint32_t *values = new_values(1);
    ze_event_handle_t event = new_event(COUNTER), hold = new_event(ORDINARY);
    ze_command_list_handle_t first = immediate_list(COMPUTE, 0),
                             second = immediate_list(COMPUTE, 1);
    OK(launch(first, adding(values, 2), event, NULL));
    OK(launch(second, multiplying(values, 10), NULL, event));
    OK(launch(first, adding(values, 1), event, hold));
    finish(second);
    assert_int_equal(*values, 20);
    NOT_READY(zeEventQueryStatus(event));
    OK(zeEventHostSignal(hold));
    OK(zeEventHostSynchronize(event, FOREVER));
    assert_int_equal(*values, 21);
}

static void counter_based_events_keep_intels_rules(void **state) {
    (void)state;
    ze_event_handle_t event = new_event(COUNTER);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0), unordered;
    OK(zeEventQueryStatus(event));
    REFUSED(INVALID_ARGUMENT, zeCommandListAppendWaitOnEvents(list, 1, &event));
    REFUSED(UNSUPPORTED_FEATURE, zeEventHostSignal(event));
    REFUSED(UNSUPPORTED_FEATURE, zeEventHostReset(event));
    REFUSED(INVALID_ARGUMENT, zeCommandListAppendEventReset(list, event));
    REFUSED(INVALID_ARGUMENT, zeCommandListAppendSignalEvent(regular_list(), event));
    REFUSED(INVALID_ARGUMENT, zeCommandListAppendSignalEvent(list, new_event(REGULAR_COUNTER)));
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    OK(zeCommandListCreateImmediate(context, device, &desc, &unordered));
    destroy_later(zeCommandListDestroy, unordered);
    REFUSED(INVALID_ARGUMENT, zeCommandListAppendSignalEvent(unordered, event));

    OK(zeCommandListAppendSignalEvent(list, event));
    OK(zeCommandListAppendWaitOnEvents(unordered, 1, &event));
    finish(unordered);
}

static void a_pool_has_only_its_own_indices_and_stays_in_its_process(void **state) {
    (void)state;
    ze_event_handle_t event;
    ze_event_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_DESC, .index = 2};
    REFUSED(INVALID_ARGUMENT, zeEventCreate(new_pool(ORDINARY, 2), &desc, &event));
    ze_event_pool_handle_t pool;
    ze_event_pool_desc_t shared = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_IPC,
                                   1};
    REFUSED(UNSUPPORTED_FEATURE, zeEventPoolCreate(context, &shared, 0, NULL, &pool));
}

static uint64_t device_time(void) {
    uint64_t host, ticks;
    OK(zeDeviceGetGlobalTimestamps(device, &host, &ticks));
    return ticks;
}

static void timestamps_span_the_kernel_on_the_devices_clock(void **state) {
    (void)state;
    uint32_t *gate = new_values(2);
    ze_event_handle_t event = new_event(TIMED_COUNTER);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    ze_kernel_timestamp_result_t times, copied;
    uint64_t before = device_time(), written = 0;
    OK(launch(list, waiting_at(gate), event, NULL));
    await_value(gate + 1, 1);
    NOT_READY(zeEventQueryKernelTimestamp(event, &times));
    usleep(10000);
    open_gate(gate);
    OK(zeCommandListAppendWriteGlobalTimestamp(list, &written, NULL, 0, NULL));
    OK(zeCommandListAppendQueryKernelTimestamps(list, 1, &event, &copied, NULL, NULL, 0, NULL));
    finish(list);

    OK(zeEventQueryKernelTimestamp(event, &times));
    assert_memory_equal(&times, &copied, sizeof times);
    assert_true(times.global.kernelEnd - times.global.kernelStart >= 9 * MILLISECOND);
    assert_true(before < times.global.kernelStart + MILLISECOND);
    assert_true(times.global.kernelEnd <= written && written < device_time() + MILLISECOND);
    REFUSED(INVALID_SYNCHRONIZATION_OBJECT,
            zeEventQueryKernelTimestamp(new_event(COUNTER), &times));
}

static void a_wait_list_can_be_very_long(void **state) {
    (void)state;
    enum { COUNT = 5000 };
    static ze_event_handle_t events[COUNT];
    ze_event_pool_handle_t pool = new_pool(ORDINARY, COUNT);
    for (uint32_t i = 0; i < COUNT; i++) {
        OK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, i},
                         &events[i]));
        destroy_later(zeEventDestroy, events[i]);
    }
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(zeCommandListAppendBarrier(list, NULL, COUNT, events));
    for (uint32_t i = 0; i + 1 < COUNT; i++) OK(zeEventHostSignal(events[i]));
    NOT_READY(zeCommandListHostSynchronize(list, MILLISECOND));
    OK(zeEventHostSignal(events[COUNT - 1]));
    finish(list);
}

static void a_signalled_event_can_end_before_a_list_has_passed_it(void **state) {
    (void)state;
    ze_event_handle_t hold = new_event(ORDINARY), event;
    ze_event_pool_handle_t pool;
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 1};
    OK(zeEventPoolCreate(context, &desc, 0, NULL, &pool));
    OK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(zeCommandListAppendWaitOnEvents(list, 2, (ze_event_handle_t[]){hold, event}));
    OK(zeEventHostSignal(event));
    OK(zeEventDestroy(event));
    OK(zeEventPoolDestroy(pool));
    OK(zeEventHostSignal(hold));
    finish(list);
}

/* Each step waits for the one before it, on any engine and with any kind of event, and the host
 * waits, polls or does nothing. */
static void random_chains_across_engines_run_in_order(void **state) {
    (void)state;
    enum { LISTS = 4, STEPS = 1500 };
    unsigned seed = 1;
    uint32_t *values = new_values(1), expected = 0;
    ze_kernel_handle_t add = adding(values, 1), triple = multiplying(values, 3);
    ze_command_list_handle_t lists[LISTS];
    for (int i = 0; i < LISTS; i++) lists[i] = immediate_list(COMPUTE, i % 2);
    ze_event_handle_t previous = NULL;
    for (int step = 0; step < STEPS; step++) {
        ze_event_handle_t event = new_event(rand_r(&seed) % (TIMED_COUNTER + 1));
        bool adds = rand_r(&seed) % 2;
        OK(launch(lists[rand_r(&seed) % LISTS], adds ? add : triple, event, previous));
        expected = adds ? expected + 1 : expected * 3;
        previous = event;
        int choice = rand_r(&seed) % 40;
        if (choice == 0) OK(zeEventHostSynchronize(event, FOREVER));
        if (choice == 1) OK(zeEventHostSynchronize(event, PATIENCE));
        while (choice == 2 && zeEventQueryStatus(event) == ZE_RESULT_NOT_READY) continue;
        if (choice <= 2) assert_int_equal(*values, expected);
    }
    OK(zeEventHostSynchronize(previous, FOREVER));
    assert_int_equal(*values, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(waiting_for_an_unsignalled_event_times_out),
        TEST(a_list_can_wait_before_the_signal_is_submitted),
        TEST(a_host_signal_starts_work_that_has_long_been_blocked),
        TEST(another_threads_signal_wakes_a_waiter),
        TEST(an_event_is_signalled_while_later_work_still_runs),
        TEST(an_appended_reset_follows_the_work_before_it),
        TEST(a_wait_for_a_counter_based_event_means_its_latest_signal),
        TEST(counter_based_events_keep_intels_rules),
        TEST(a_pool_has_only_its_own_indices_and_stays_in_its_process),
        TEST(timestamps_span_the_kernel_on_the_devices_clock),
        TEST(a_wait_list_can_be_very_long),
        TEST(a_signalled_event_can_end_before_a_list_has_passed_it),
        TEST(random_chains_across_engines_run_in_order),
    };
    return RUN_TESTS(tests);
}
