/* Graphs: their misuse, updates and events. */
#include "fixture/launching.h"

typedef ur_exp_command_buffer_handle_t graph_handle;
typedef ur_exp_command_buffer_command_handle_t node_handle;

#define NEW_MIX(node, value) UPDATE(node, 1, NEW_VALUE(1, 4, &(uint32_t){value}))

static node_handle add_mix(graph_handle graph, uint32_t *word, uint32_t value) {
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    node_handle node;
    set_mix(kernel, word, value);
    OK(add_launch(graph, kernel, 1, SIZES(1), SIZES(1), NULL, &node));
    return node;
}

static void misuse_of_a_graph_is_refused(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    graph_handle graph = make_graph(true), fixed = make_graph(false);
    ur_kernel_handle_t kernel = make_kernel("eight_by_two");
    uint32_t *words = make_words(9);
    node_handle node = add_mix(graph, words, 1);
    OK(urKernelSetArgPointer(kernel, 0, NULL, words));
    FAILS(INVALID_WORK_GROUP_SIZE, "is 4 x 2 x 1, but 8 x 2 x 1",
          add_launch(graph, kernel, 2, SIZES(8, 2), SIZES(4, 2), NULL, NULL));
    FAILS(INVALID_VALUE, "itself", add_launch(graph, kernel, 2, SIZES(8, 2), NULL, kernel, NULL));
    FAILS(INVALID_OPERATION, "updatable",
          add_launch(fixed, kernel, 2, SIZES(8, 2), NULL, NULL, &node));
    FAILS(INVALID_COMMAND_BUFFER_SYNC_POINT_EXP, "no sync point 1",
          urCommandBufferAppendUSMMemcpyExp(graph, words, words + 1, 4, 1, &(uint32_t){1}, 0, NULL,
                                            NULL, NULL, NULL));
    FAILS(INVALID_OPERATION, "not finalized", update(graph, NEW_MIX(node, 2)));
    FAILS(INVALID_OPERATION, "not finalized",
          urEnqueueCommandBufferExp(queue, graph, 0, NULL, NULL));
    OK(urCommandBufferFinalizeExp(graph));
    OK(urCommandBufferFinalizeExp(fixed));
    FAILS(INVALID_OPERATION, "already finalized", urCommandBufferFinalizeExp(graph));
    FAILS(INVALID_OPERATION, "no more nodes",
          add_launch(graph, kernel, 2, SIZES(8, 2), NULL, NULL, NULL));
    FAILS(INVALID_OPERATION, "not updatable", update(fixed, NEW_MIX(node, 2)));
    run_graph(queue, fixed);
    run_graph(queue, graph);
    EXPECT_RESULT(words[0], 1);
}

static void a_refused_update_changes_nothing(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    graph_handle graph = make_graph(true), other = make_graph(true);
    uint32_t *words = make_words(32), expected = 0, nine = 9;
    ur_kernel_handle_t kernel = make_kernel("mix_in"), fixed = make_kernel("eight_by_two");
    node_handle first = add_mix(graph, words, 1), foreign = add_mix(other, words, 1), node, copy;
    set_mix(kernel, words, 2);
    OK(add_launch(graph, kernel, 1, SIZES(1), SIZES(1), fixed, &node));
    OK(urCommandBufferAppendUSMMemcpyExp(graph, words + 1, words, 4, 0, NULL, 0, NULL, NULL, NULL,
                                         &copy));
    OK(urCommandBufferFinalizeExp(graph));

#define CASE(code, words, ...)                                                                     \
    {                                                                                              \
        UR_RESULT_ERROR_##code, words, UPDATE(__VA_ARGS__)                                         \
    }
    const struct {
        ur_result_t code;
        const char *words;
        launch_update change;
    } cases[] = {
        CASE(INVALID_VALUE, "needs a new global size", node, 2, .pNewGlobalWorkSize = SIZES(2, 2)),
        CASE(INVALID_VALUE, "needs a new global size", node, 2,
             .pNewGlobalWorkOffset = SIZES(0, 0)),
        CASE(INVALID_VALUE, "alternatives", node, 1, .hNewKernel = make_kernel("stir")),
        CASE(INVALID_WORK_DIMENSION, "not 0", node, 0, NEW_VALUE(1, 4, &nine)),
        CASE(INVALID_WORK_DIMENSION, "not 4", node, 4, NEW_VALUE(1, 4, &nine)),
        CASE(INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP, "not a kernel", copy, 1, ),
        CASE(INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP, "another graph", foreign, 1, ),
        CASE(INVALID_NULL_HANDLE, "", NULL, 1, ),
        CASE(INVALID_WORK_GROUP_SIZE, "does not divide", node, 1, .pNewGlobalWorkSize = SIZES(10),
             .pNewLocalWorkSize = SIZES(4)),
        CASE(INVALID_WORK_GROUP_SIZE, "but at most", node, 1, .pNewGlobalWorkSize = SIZES(1 << 20),
             .pNewLocalWorkSize = SIZES(1 << 20)),
        CASE(INVALID_WORK_GROUP_SIZE, "is 1 x 1 x 1, but 8 x 2 x 1", node, 1, .hNewKernel = fixed),
        CASE(INVALID_KERNEL_ARGUMENT_INDEX, "no argument 2", node, 1,
             .pNewGlobalWorkOffset = SIZES(3), NEW_VALUE(2, 4, &nine)),
        CASE(INVALID_KERNEL_ARGUMENT_SIZE, "not 2", node, 1, NEW_VALUE(1, 2, &nine)),
    };
    for (size_t i = 0; i < ZEST_COUNT(cases); i++) {
        launch_update both[] = {NEW_MIX(first, 7), cases[i].change};
        assert_int_equal(urCommandBufferUpdateKernelLaunchExp(graph, 2, both), cases[i].code);
        expect_message(cases[i].words);
        run_graph(queue, graph);
        expected = mixed(mixed(expected, 1), 2);
        EXPECT_RESULT(words[1], expected);
    }
    assert_int_equal(urCommandBufferUpdateKernelLaunchExp(graph, 0, &cases[0].change),
                     UR_RESULT_ERROR_INVALID_SIZE);
}

static void expect_shape(ur_queue_handle_t queue, graph_handle graph, const uint32_t *out,
                         const size_t expected[9]) {
    run_graph(queue, graph);
    for (int i = 0; i < 9; i++) EXPECT_RESULT(out[i], expected[i]);
}

static void an_update_keeps_what_it_leaves_out(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    graph_handle graph = make_graph(true);
    uint32_t *out = make_words(9);
    ur_kernel_handle_t any = make_kernel("any_size"), fixed = make_kernel("eight_by_two");
    node_handle node;
    OK(urKernelSetArgPointer(any, 0, NULL, out));
    OK(add_launch(graph, any, 1, SIZES(0), SIZES(4), fixed, &node));
    OK(urCommandBufferFinalizeExp(graph));
    expect_shape(queue, graph, out, (size_t[9]){0});
    OK(update(graph,
              UPDATE(node, 3, .pNewGlobalWorkOffset = SIZES(1, 2, 3),
                     .pNewGlobalWorkSize = SIZES(8, 4, 2), .pNewLocalWorkSize = SIZES(2, 2, 2))));
    expect_shape(queue, graph, out, SIZES(2, 2, 2, 8, 4, 2, 1, 2, 3));
    OK(update(graph, UPDATE(node, 3, .pNewLocalWorkSize = SIZES(4, 1, 1))));
    expect_shape(queue, graph, out, SIZES(4, 1, 1, 8, 4, 2, 1, 2, 3));
    OK(update(graph, UPDATE(node, 2, .hNewKernel = fixed, .pNewGlobalWorkOffset = SIZES(0, 5),
                            .pNewGlobalWorkSize = SIZES(16, 4))));
    expect_shape(queue, graph, out, SIZES(8, 2, 1, 16, 4, 1, 0, 5, 0));
    OK(update(graph, UPDATE(node, 2, .pNewGlobalWorkOffset = SIZES(0, 0))));
    expect_shape(queue, graph, out, SIZES(8, 2, 1, 16, 4, 1, 0, 0, 0));
}

/* Nothing can finish before the gate opens, so any wait would last for ever. */
static void updates_neither_wait_for_earlier_runs_nor_touch_them(UNUSED) {
    ur_queue_handle_t queues[] = {make_queue(IN_ORDER), make_queue(OUT_OF_ORDER)};
    graph_handle graph = make_graph(true);
    uint32_t *word = make_words(1), expected = 0;
    node_handle node = add_mix(graph, word, 0);
    ur_event_handle_t gate = make_gate();
    OK(urCommandBufferFinalizeExp(graph));
    for (uint32_t run = 1; run <= 12; run++) {
        OK(update(graph, NEW_MIX(node, run)));
        OK(urEnqueueCommandBufferExp(queues[run % 2], graph, run == 1, run == 1 ? &gate : NULL,
                                     NULL));
        expected = mixed(expected, run);
    }
    assert_int_equal(*word, 0);
    open_gate(gate);
    run_graph(queues[0], graph);
    EXPECT_RESULT(*word, mixed(expected, 12));
}

static void a_graph_keeps_the_buffer_that_an_update_gave_it(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    graph_handle graph = make_graph(true);
    ur_kernel_handle_t first = make_kernel("mix_in"), second = make_kernel("mix_in");
    ur_mem_handle_t gone, kept;
    uint32_t word = 2;
    ur_buffer_properties_t initial = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL, &word};
    node_handle node;
    OK(urMemBufferCreate(the.context, UR_MEM_FLAG_READ_WRITE, 4, NULL, &gone));
    OK(urMemBufferCreate(the.context, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, 4, &initial, &kept));
    set_mix(first, make_words(1), 3);
    OK(add_launch(graph, first, 1, SIZES(1), NULL, second, &node));
    OK(urCommandBufferAppendMemBufferReadExp(graph, kept, 0, 4, &word, 0, NULL, 0, NULL, NULL, NULL,
                                             NULL));
    OK(urCommandBufferFinalizeExp(graph));
    OK(urKernelSetArgMemObj(second, 0, NULL, gone));
    OK(urMemRelease(gone));
    ur_exp_command_buffer_update_memobj_arg_desc_t buffer = {
        UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_MEMOBJ_ARG_DESC, .hNewMemObjArg = kept};
    OK(update(graph, UPDATE(node, 1, .hNewKernel = second, .numNewMemObjArgs = 1,
                            .pNewMemObjArgList = &buffer)));
    OK(urMemRelease(kept));
    run_graph(queue, graph);
    EXPECT_RESULT(word, mixed(2, 3));
}

static void nodes_wait_for_events_and_signal_them(UNUSED) {
    NEEDS(the.executes);
    ur_queue_handle_t queue = make_queue(OUT_OF_ORDER);
    graph_handle graph = make_graph(true);
    uint32_t *words = make_words(3);
    ur_event_handle_t gate = make_gate(), *signal = make_event();
    node_handle first, second;
    OK(urCommandBufferAppendUSMMemcpyExp(graph, words + 1, words, 4, 0, NULL, 0, NULL, NULL, signal,
                                         &first));
    OK(urCommandBufferAppendUSMMemcpyExp(graph, words + 2, words + 1, 4, 0, NULL, 1, &gate, NULL,
                                         NULL, &second));
    OK(urCommandBufferFinalizeExp(graph));
    FAILS(INVALID_OPERATION, "without an event",
          urCommandBufferUpdateSignalEventExp(second, make_event()));
    FAILS(INVALID_EVENT_WAIT_LIST, "waits for 0",
          urCommandBufferUpdateWaitEventsExp(first, 1, &gate));
    for (uint32_t run = 1; run <= 3; run++) {
        words[0] = run;
        OK(urEnqueueCommandBufferExp(queue, graph, 0, NULL, NULL));
        OK(urEventWait(1, signal));
        assert_true(words[1] == run && words[2] == run - 1);
        open_gate(gate);
        OK(urQueueFinish(queue));
        assert_int_equal(words[2], run);
        gate = make_gate();
        OK(urCommandBufferUpdateWaitEventsExp(second, 1, &gate));
        if (run == 2) OK(urCommandBufferUpdateSignalEventExp(first, signal = make_event()));
    }
}

RUN_SUITE(LAUNCHES, TEST(misuse_of_a_graph_is_refused), TEST(a_refused_update_changes_nothing),
          TEST(an_update_keeps_what_it_leaves_out),
          TEST(updates_neither_wait_for_earlier_runs_nor_touch_them),
          TEST(a_graph_keeps_the_buffer_that_an_update_gave_it),
          TEST(nodes_wait_for_events_and_signal_them))
