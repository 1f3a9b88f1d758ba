/* Level Zero's handles going in and out. The leak checker sees to it that each is destroyed once.
 */
#include "fixture/launching.h"

static const ze_command_queue_desc_t asynchronous = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};

static ur_queue_handle_t import_queue(void *native, int32_t is_list, bool owned) {
    ur_queue_native_desc_t kind = {UR_STRUCTURE_TYPE_QUEUE_NATIVE_DESC, NULL, &is_list};
    ur_queue_native_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_NATIVE_PROPERTIES, &kind,
                                               owned};
    ur_queue_handle_t queue;
    OK(urQueueCreateWithNativeHandle((ur_native_handle_t)native, the.context, the.device,
                                     &properties, &queue));

    ur_native_handle_t same;
    int32_t given = is_list;
    is_list = -1;
    OK(urQueueGetNativeHandle(queue, &kind, &same));
    assert_true(same == (ur_native_handle_t)native && is_list == given);
    return queue;
}

static void use_and_release(ur_queue_handle_t queue) {
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    ur_exp_command_buffer_handle_t graph = make_graph(false);
    uint32_t *word = make_words(1);
    ur_event_handle_t *event = make_event();
    mix(queue, kernel, word, 1, NULL, NULL);
    OK(add_launch(graph, kernel, 1, SIZES(1), NULL, NULL, NULL));
    OK(urCommandBufferFinalizeExp(graph));
    OK(urEnqueueCommandBufferExp(queue, graph, 0, NULL, NULL));
    mix(queue, kernel, word, 2, NULL, event);
    OK(urEventWait(1, event));
    EXPECT_RESULT(*word, mixed(mixed(1, 1), 2));
    OK(urQueueRelease(queue));
}

static void an_imported_list_or_queue_runs_work_in_order(UNUSED) {
    for (int owned = 0; owned < 2; owned++) {
        ze_command_list_handle_t list;
        ze_command_queue_handle_t queue;
        OK(zeCommandListCreateImmediate(native_context(), native_device(), &asynchronous, &list));
        OK(zeCommandQueueCreate(native_context(), native_device(), &asynchronous, &queue));
        use_and_release(import_queue(list, true, owned));
        use_and_release(import_queue(queue, false, owned));
        if (owned) continue;
        OK(zeCommandListDestroy(list));
        OK(zeCommandQueueDestroy(queue));
    }
}

static void copy_first_word(ur_native_handle_t list, uint32_t *words) {
    OK(zeCommandListAppendMemoryCopy((ze_command_list_handle_t)list, words + 1, words, 4, NULL, 0,
                                     NULL));
}

static void copy_on_queue(ur_queue_handle_t queue, void *words) {
    ur_native_handle_t list;
    OK(urQueueGetNativeHandle(queue, NULL, &list));
    copy_first_word(list, words);
}

static void native_commands_keep_their_place_in_a_queue(UNUSED) {
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (int unordered = 0; unordered < 2; unordered++) {
        ur_queue_handle_t queue = make_queue(BATCHED | (unordered ? OUT_OF_ORDER : 0));
        uint32_t *words = make_words(3);
        ur_event_handle_t gate = make_gate(), *before = make_event(), *native = make_event();
        mix(queue, kernel, words + 2, 1, NULL, NULL);
        mix(queue, kernel, words, 4, gate, before);
        OK(urEnqueueNativeCommandExp(queue, copy_on_queue, words, 0, NULL, NULL, 1, before,
                                     native));
        mix(queue, kernel, words + 1, 5, *native, NULL);
        open_gate(gate);
        OK(urQueueFinish(queue));
        EXPECT_RESULT(words[1], mixed(4, 5));

        copy_on_queue(queue, words); /* behind the plugin's back */
        OK(urQueueFinish(queue));
        EXPECT_RESULT(words[1], 4);
    }
}

typedef struct graph_copy {
    ur_exp_command_buffer_handle_t graph;
    uint32_t *words;
} graph_copy;

static void copy_in_graph(void *data) {
    const graph_copy *copy = data;
    ur_native_handle_t list;
    OK(urCommandBufferGetNativeHandleExp(copy->graph, &list));
    copy_first_word(list, copy->words);
}

static void native_commands_keep_their_place_in_an_updated_graph(UNUSED) {
    graph_copy copy = {make_graph(true), make_words(2)};
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    ur_exp_command_buffer_command_handle_t node;
    set_mix(kernel, copy.words, 4);
    OK(add_launch(copy.graph, kernel, 1, SIZES(1), NULL, NULL, &node));
    OK(urCommandBufferAppendNativeCommandExp(copy.graph, copy_in_graph, &copy, NULL, 1,
                                             &(uint32_t){0}, NULL));
    OK(urCommandBufferFinalizeExp(copy.graph));
    run_graph(queue, copy.graph);
    OK(update(copy.graph, UPDATE(node, 1, NEW_VALUE(1, 4, &(uint32_t){6}))));
    run_graph(queue, copy.graph);
    EXPECT_RESULT(copy.words[1], mixed(4, 6));
}

static void an_exported_event_is_signalled(UNUSED) {
    uint32_t *word = make_words(1);
    ur_event_handle_t *event = make_event();
    ur_native_handle_t native;
    mix(make_queue(BATCHED), make_kernel("mix_in"), word, 8, NULL, event);
    OK(urEventGetNativeHandle(*event, &native));
    OK(zeEventHostSynchronize((ze_event_handle_t)native, UINT64_MAX));
    EXPECT_RESULT(*word, 8);
}

static void a_kernel_is_right_after_the_program_changed_its_handle(UNUSED) {
    ur_queue_handle_t queue = make_queue(BATCHED);
    ur_kernel_handle_t kernel = make_kernel("mix_in"), imported;
    uint32_t *word = make_words(1);
    ur_native_handle_t native;
    mix(queue, kernel, word, 1, NULL, NULL);
    OK(urKernelGetNativeHandle(kernel, &native));
    OK(zeKernelSetArgumentValue((ze_kernel_handle_t)native, 1, 4, &(uint32_t){9}));
    OK(urKernelCreateWithNativeHandle(native, the.context, the.program, NULL, &imported));
    OK(launch(queue, imported, 1, SIZES(1), NULL));
    mix(queue, kernel, word, 1, NULL, NULL);
    OK(urQueueFinish(queue));
    OK(urKernelRelease(imported));
    EXPECT_RESULT(*word, mixed(mixed(1, 9), 1));
}

static void count_call(void *count) {
    ++*(int *)count;
}

static void an_imported_context_is_destroyed_only_if_owned(UNUSED) {
    ur_native_handle_t driver;
    ze_context_handle_t native;
    OK(urPlatformGetNativeHandle(the.platform, &driver));
    OK(zeContextCreate((ze_driver_handle_t)driver,
                       &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &native));
    for (int owned = 0, deletions = 0; owned < 2; owned++) {
        ur_context_native_properties_t properties = {UR_STRUCTURE_TYPE_CONTEXT_NATIVE_PROPERTIES,
                                                     NULL, owned};
        ur_context_handle_t context;
        OK(zeContextGetStatus(native));
        OK(urContextCreateWithNativeHandle((ur_native_handle_t)native, the.adapter, 1, &the.device,
                                           &properties, &context));
        OK(urContextSetExtendedDeleter(context, count_call, &deletions));
        OK(urContextRelease(context));
        assert_int_equal(deletions, owned + 1);
    }
}

RUN_SUITE(LAUNCHES, TEST(an_imported_list_or_queue_runs_work_in_order),
          TEST(native_commands_keep_their_place_in_a_queue),
          TEST(native_commands_keep_their_place_in_an_updated_graph),
          TEST(an_exported_event_is_signalled),
          TEST(a_kernel_is_right_after_the_program_changed_its_handle),
          TEST(an_imported_context_is_destroyed_only_if_owned))
