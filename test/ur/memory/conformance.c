/* Behaviour that the Unified Runtime conformance suite relies on and no other suite checks. */
#include "support.h"
#include "ur/fixture/launching.h"

static ur_kernel_handle_t make_store(const char *name, uint32_t *out) {
    ur_kernel_handle_t kernel = make_kernel(name);
    OK(urKernelSetArgPointer(kernel, 0, NULL, out));
    return kernel;
}

static void a_wide_integer_passes_for_a_narrow_one_if_nothing_is_lost(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *out = make_words(1);
    ur_kernel_handle_t kernel = make_store("store", out);
    OK(urKernelSetArgValue(kernel, 1, sizeof(uint64_t), NULL, &(uint64_t){9}));
    FAILS(INVALID_KERNEL_ARGUMENT_SIZE, "4 bytes",
          urKernelSetArgValue(kernel, 1, sizeof(uint64_t), NULL, &(uint64_t){1UL << 32}));
    OK(launch(queue, kernel, 1, SIZES(1), NULL));
    OK(urQueueFinish(queue));
    EXPECT_RESULT(*out, 9);
}

static void a_kernel_that_is_swapped_in_brings_its_arguments(UNUSED) {
    uint32_t *out = make_words(2);
    ur_kernel_handle_t first = make_store("store", out),
                       second = make_store("store_twice", out + 1);
    OK(urKernelSetArgValue(first, 1, sizeof(uint32_t), NULL, &(uint32_t){4}));
    ur_exp_command_buffer_handle_t graph = make_graph(true);
    ur_exp_command_buffer_command_handle_t node;
    OK(add_launch(graph, first, 1, SIZES(1), NULL, second, &node));
    OK(urCommandBufferFinalizeExp(graph));
    OK(update(graph, UPDATE(node, 1, .hNewKernel = second)));
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    run_graph(queue, graph);
    OK(urQueueFinish(queue));
    EXPECT_BYTES(out, ((uint32_t[]){0, 8}), 8);
}

static void an_event_finds_its_queue_after_a_round_trip(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER), found;
    ur_event_handle_t *event = make_event(), *imported = make_event();
    ur_native_handle_t native;
    OK(urEnqueueEventsWait(queue, 0, NULL, event));
    OK(urEventGetNativeHandle(*event, &native));
    OK(urEventCreateWithNativeHandle(native, the.context, NULL, imported));
    OK(urEventGetInfo(*imported, UR_EVENT_INFO_COMMAND_QUEUE, sizeof found, &found, NULL));
    assert_ptr_equal(found, queue);
}

static void a_buffer_serves_another_context_of_its_device(UNUSED) {
    ur_context_handle_t other;
    ur_mem_handle_t buffer;
    char seen[4];
    OK(urContextCreate(1, &the.device, NULL, &other));
    ur_buffer_properties_t properties = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL, "far"};
    OK(urMemBufferCreate(other, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, 4, &properties, &buffer));
    OK(urEnqueueMemBufferRead(make_queue(IN_ORDER), buffer, true, 0, 4, seen, 0, NULL, NULL));
    EXPECT_BYTES(seen, "far", 4);
    OK(urMemRelease(buffer));
    OK(urContextRelease(other));
}

static void what_the_plugin_cannot_know_is_unsupported(UNUSED) {
    size_t size;
    assert_int_equal(urDeviceGetInfo(the.device, UR_DEVICE_INFO_COMPONENT_DEVICES, 0, NULL, &size),
                     UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
    assert_int_equal(urKernelGetGroupInfo(make_kernel("store"), the.device,
                                          UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE,
                                          0, NULL, &size),
                     UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
}

static void a_program_fails_to_build_with_its_only_kernel(UNUSED) {
    NEEDS(the.executes); /* Intel's compiler has inline assembly */
    ur_program_handle_t program = load_program("kernels/memory_assembly.spv");
    FAILS(PROGRAM_BUILD_FAILURE, "Asm", urProgramBuild(the.context, program, NULL));
    OK(urProgramRelease(program));
}

RUN_SUITE("kernels/memory_stores.spv",
          TEST(a_wide_integer_passes_for_a_narrow_one_if_nothing_is_lost),
          TEST(a_kernel_that_is_swapped_in_brings_its_arguments),
          TEST(an_event_finds_its_queue_after_a_round_trip),
          TEST(a_buffer_serves_another_context_of_its_device),
          TEST(what_the_plugin_cannot_know_is_unsupported),
          TEST(a_program_fails_to_build_with_its_only_kernel))
