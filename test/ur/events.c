/* Events: their life, times and callbacks. */
#include "fixture/launching.h"

#include <unistd.h>

static ur_result_t try_time(ur_event_handle_t event, ur_profiling_info_t name, uint64_t *out_time) {
    return urEventGetProfilingInfo(event, name, sizeof *out_time, out_time, NULL);
}

static uint64_t time_of(ur_event_handle_t event, ur_profiling_info_t name) {
    uint64_t time;
    OK(try_time(event, name, &time));
    return time;
}

#define START(event) time_of(event, UR_PROFILING_INFO_COMMAND_START)
#define END(event) time_of(event, UR_PROFILING_INFO_COMMAND_END)

static uint64_t device_time(void) {
    uint64_t time;
    OK(urDeviceGetGlobalTimestamps(the.device, &time, NULL));
    return time;
}

static void times_follow_the_order_of_the_queue(UNUSED) {
    NEEDS(the.executes);
    enum { COUNT = 20, CLOCK_ERROR = 1000 * 1000 };
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (int batched = 0; batched < 2; batched++) {
        ur_queue_handle_t queue = make_queue(PROFILED | (batched ? BATCHED : 0));
        uint32_t *word = make_words(1);
        ur_event_handle_t *events[COUNT];
        uint64_t before = device_time(), previous = 0;
        for (int n = 0; n < COUNT; n++) mix(queue, kernel, word, 1, NULL, events[n] = make_event());
        OK(urQueueFinish(queue));
        for (int n = 0; n < COUNT; n++) {
            uint64_t submitted = time_of(*events[n], UR_PROFILING_INFO_COMMAND_SUBMIT);
            assert_true(before <= submitted + CLOCK_ERROR && submitted <= START(*events[n]));
            assert_true(previous <= START(*events[n]) && START(*events[n]) <= END(*events[n]));
            previous = END(*events[n]);
        }
        assert_true(previous <= device_time() + CLOCK_ERROR);
    }
}

/* Each of these lasts until the host raises a flag, 20 ms after it has started. */
static void kernels_and_graphs_last_as_long_as_they_ran(UNUSED) {
    NEEDS(the.executes);
    ur_queue_handle_t queue = make_queue(PROFILED);
    ur_kernel_handle_t kernel = make_kernel("meet");
    OK(urKernelSetArgValue(kernel, 2, 4, NULL, &(uint32_t){1}));
    for (int form = 0; form < 3; form++) {
        uint32_t *flags = make_words(2);
        ur_event_handle_t *event = make_event(), *node_event = form == 2 ? make_event() : NULL;
        ur_exp_command_buffer_handle_t graph = make_graph(false);
        set_mix(kernel, flags, 0);
        OK(urCommandBufferAppendKernelLaunchExp(graph, kernel, 1, SIZES(0), SIZES(1), NULL, 0, NULL,
                                                0, NULL, 0, NULL, NULL, node_event, NULL));
        OK(urCommandBufferFinalizeExp(graph));
        if (form)
            OK(urEnqueueCommandBufferExp(queue, graph, 0, NULL, event));
        else
            mix(queue, kernel, flags, 0, NULL, event);
        assert_true(becomes(flags, 1));
        FAILS(PROFILING_INFO_NOT_AVAILABLE, "not complete",
              try_time(*event, UR_PROFILING_INFO_COMMAND_END, &(uint64_t){0}));
        usleep(20000);
        raise_flag(flags + 1);
        OK(urEventWait(1, event));
        assert_true(END(*event) - START(*event) >= 19000000);
        if (node_event) assert_true(END(*node_event) - START(*node_event) >= 19000000);
    }
}

static void a_timestamp_needs_no_profiling_queue(UNUSED) {
    NEEDS(the.executes);
    ur_queue_handle_t queue = make_queue(OUT_OF_ORDER);
    ur_event_handle_t *first = make_event(), *second = make_event(), *plain = make_event();
    OK(urEnqueueTimestampRecordingExp(queue, false, 0, NULL, first));
    mix(queue, make_kernel("mix_in"), make_words(1), 1, *first, plain);
    OK(urEnqueueTimestampRecordingExp(queue, true, 0, NULL, second));
    assert_int_equal(START(*second), END(*second));
    assert_true(END(*first) < START(*second));
    FAILS(PROFILING_INFO_NOT_AVAILABLE, "profiling enabled",
          try_time(*plain, UR_PROFILING_INFO_COMMAND_END, &(uint64_t){0}));
}

static void polling_alone_sees_an_event_complete(UNUSED) {
    NEEDS(the.executes);
    uint32_t *word = make_words(1);
    ur_event_handle_t *event = make_event();
    mix(make_queue(BATCHED), make_kernel("mix_in"), word, 3, NULL, event);
    while (event_status(*event) != UR_EVENT_STATUS_COMPLETE) usleep(100);
    assert_int_equal(*word, 3);
}

static void copy_result(ur_event_handle_t event, ur_execution_info_t status, void *data) {
    uint32_t *words = data;
    if (event && status == UR_EXECUTION_INFO_COMPLETE)
        __atomic_store_n(words + 1, words[0], __ATOMIC_RELEASE);
}

static void a_callback_follows_its_command_and_no_other(UNUSED) {
    NEEDS(the.executes);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    ur_event_handle_t gate = make_gate(), event;
    uint32_t *words = make_words(4);
    for (uint32_t i = 0; i < 2; i++) {
        mix(make_queue(BATCHED), kernel, words + 2 * i, 5 + i, i ? NULL : gate, &event);
        OK(urEventSetCallback(event, UR_EXECUTION_INFO_COMPLETE, copy_result, words + 2 * i));
        OK(urEventRelease(event));
    }
    assert_true(becomes(words + 3, 6));
    assert_int_equal(words[1], 0);
    open_gate(gate);
    assert_true(becomes(words + 1, 5));
}

static void a_low_power_queue_waits_for_its_work(UNUSED) {
    NEEDS(the.executes);
    ur_queue_handle_t queue = make_queue(UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP);
    uint32_t *word = make_words(1);
    mix(queue, make_kernel("mix_in"), word, 3, NULL, NULL);
    OK(urQueueFinish(queue));
    assert_int_equal(*word, 3);
}

static void an_event_outlives_its_queue_and_context(UNUSED) {
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    ur_event_handle_t event;
    OK(urContextCreate(1, &the.device, NULL, &context));
    OK(urQueueCreate(context, the.device, NULL, &queue));
    OK(urEnqueueEventsWait(queue, 0, NULL, &event));
    OK(urQueueRelease(queue));
    OK(urContextRelease(context));
    OK(urEventWait(1, &event));
    assert_int_equal(event_status(event), UR_EVENT_STATUS_COMPLETE);
    OK(urEnqueueEventsWait(make_queue(IN_ORDER), 1, &event, NULL));
    OK(urEventRelease(event));
}

RUN_SUITE(LAUNCHES, TEST(times_follow_the_order_of_the_queue),
          TEST(kernels_and_graphs_last_as_long_as_they_ran),
          TEST(a_timestamp_needs_no_profiling_queue), TEST(polling_alone_sees_an_event_complete),
          TEST(a_callback_follows_its_command_and_no_other),
          TEST(a_low_power_queue_waits_for_its_work), TEST(an_event_outlives_its_queue_and_context))
