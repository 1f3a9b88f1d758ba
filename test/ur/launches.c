/* Kernels, their arguments and the shapes of their launches. */
#include "fixture/launching.h"
#include "fixture/spy.h"
#include "zest/level_zero.h"

static ur_kernel_handle_t reporter(const char *name, uint32_t *out) {
    ur_kernel_handle_t kernel = make_kernel(name);
    OK(urKernelSetArgPointer(kernel, 0, NULL, out));
    return kernel;
}

static void expect_words(ur_queue_handle_t queue, const uint32_t *words, size_t count,
                         const size_t *expected) {
    OK(urQueueFinish(queue));
    for (size_t i = 0; i < count; i++) EXPECT_RESULT(words[i], expected[i]);
}

static void the_required_size_is_used_when_none_is_given(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *out = make_words(9);
    ur_kernel_handle_t kernel = reporter("eight_by_two", out);
    size_t required[3];
    OK(urKernelGetGroupInfo(kernel, the.device, UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE,
                            sizeof required, required, NULL));
    assert_memory_equal(required, SIZES(8, 2, 1), sizeof required);
    OK(launch(queue, kernel, 2, SIZES(32, 6), NULL));
    expect_words(queue, out, 6, SIZES(8, 2, 1, 32, 6, 1));
}

static void a_wrong_group_size_is_refused_with_both_sizes(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *out = make_words(9);
    ur_kernel_handle_t fixed = reporter("eight_by_two", out), any = reporter("any_size", out);
    size_t large = 2 * (size_t)device_number(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE);
    for (int again = 0; again < 2; again++)
        FAILS(INVALID_WORK_GROUP_SIZE, "is 2 x 8 x 1, but 8 x 2 x 1 is required",
              launch(queue, fixed, 2, SIZES(16, 16), SIZES(2, 8)));
    FAILS(INVALID_WORK_GROUP_SIZE, "is 8 x 1 x 1, but 8 x 2 x 1",
          launch(queue, fixed, 1, SIZES(16), SIZES(8)));
    FAILS(INVALID_WORK_GROUP_SIZE, "8 x 2 x 1 does not divide the range 20 x 2 x 1",
          launch(queue, fixed, 2, SIZES(20, 2), NULL));
    FAILS(INVALID_WORK_GROUP_SIZE, "but at most", launch(queue, any, 1, &large, &large));
    FAILS(INVALID_WORK_GROUP_SIZE, "but at most", launch(queue, any, 1, SIZES(8), SIZES(0)));
    FAILS(INVALID_WORK_GROUP_SIZE, "has more than",
          launch(queue, any, 1, SIZES(1UL << 40), SIZES(1)));
    FAILS(INVALID_WORK_DIMENSION, "not 0", launch(queue, any, 0, SIZES(8), NULL));
    FAILS(INVALID_WORK_DIMENSION, "not 4", launch(queue, any, 4, SIZES(8, 1, 1, 1), NULL));
    OK(launch(queue, fixed, 2, SIZES(16, 4), SIZES(8, 2)));
    expect_words(queue, out, 6, SIZES(8, 2, 1, 16, 4, 1));
}

static void a_chosen_group_size_divides_any_range(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *out = make_words(9);
    ur_kernel_handle_t kernel = reporter("any_size", out);
    const size_t ranges[][3] = {{1, 1, 1}, {1009, 1, 1}, {4096, 3, 1}, {6, 10, 14}, {1, 1, 97}};
    for (size_t i = 0; i < ZEST_COUNT(ranges); i++) {
        size_t size[3];
        OK(urKernelGetSuggestedLocalWorkSize(kernel, queue, 3, SIZES(0, 0, 0), ranges[i], size));
        for (int axis = 0; axis < 3; axis++) assert_int_equal(ranges[i][axis] % size[axis], 0);
        OK(launch(queue, kernel, 3, ranges[i], NULL));
        expect_words(queue, out, 3, size);
    }
    size_t huge = 3UL << 33, size;
    OK(urKernelGetSuggestedLocalWorkSize(kernel, queue, 1, SIZES(0), &huge, &size));
    assert_true(size > 1 && huge % size == 0);
}

static void an_offset_lasts_for_one_launch(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *out = make_words(9);
    ur_kernel_handle_t kernel = reporter("any_size", out);
    OK(urEnqueueKernelLaunch(queue, kernel, 2, SIZES(5, 7), SIZES(4, 4), NULL, 0, NULL, 0, NULL,
                             NULL));
    expect_words(queue, out + 6, 3, SIZES(5, 7, 0));
    FAILS(INVALID_VALUE, "32 bits",
          urEnqueueKernelLaunch(queue, kernel, 1, SIZES(1UL << 32), SIZES(4), NULL, 0, NULL, 0,
                                NULL, NULL));
    OK(launch(queue, kernel, 2, SIZES(4, 4), NULL));
    expect_words(queue, out + 6, 3, SIZES(0, 0, 0));
}

static void an_empty_range_runs_nothing_but_has_an_event(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *out = make_words(9);
    ur_event_handle_t *event = make_event();
    OK(urEnqueueKernelLaunch(queue, reporter("any_size", out), 2, NULL, SIZES(8, 0), NULL, 0, NULL,
                             0, NULL, event));
    OK(urEventWait(1, event));
    assert_int_equal(out[0], 0);
}

static void wrong_arguments_are_refused_and_change_nothing(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *word = make_words(1);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    OK(urKernelSetArgPointer(kernel, 0, NULL, word));
    FAILS(INVALID_KERNEL_ARGUMENT_INDEX, "argument 1 of kernel mix_in is not set",
          launch(queue, kernel, 1, SIZES(1), NULL));
    set_mix(kernel, word, 5);
    FAILS(INVALID_KERNEL_ARGUMENT_INDEX, "it takes 2",
          urKernelSetArgPointer(kernel, 2, NULL, word));
    FAILS(INVALID_KERNEL_ARGUMENT_SIZE, "has 4 bytes, not 8",
          urKernelSetArgValue(kernel, 1, 8, NULL, &(uint64_t){1UL << 32}));
    FAILS(INVALID_KERNEL_ARGUMENT_SIZE, "must not be local",
          urKernelSetArgLocal(kernel, 0, 64, NULL));
    OK(launch(queue, kernel, 1, SIZES(1), NULL));
    expect_words(queue, word, 1, SIZES(5));
    FAILS(INVALID_KERNEL_NAME, "", urKernelCreate(the.program, "absent", &kernel));
}

static void structures_and_local_memory_are_copied_at_each_launch(UNUSED) {
    ur_queue_handle_t queue = make_queue(BATCHED);
    uint32_t *word = make_words(1), expected = 0;
    ur_kernel_handle_t kernel = reporter("blend", word);
    for (uint32_t i = 1; i <= 10; i++) {
        OK(urKernelSetArgValue(kernel, 1, 6 * sizeof i, NULL, (uint32_t[6]){i}));
        OK(urKernelSetArgLocal(kernel, 2, 4 * i, NULL));
        OK(launch(queue, kernel, 1, SIZES(1), NULL));
        expected = expected * 17 + i;
    }
    OK(urKernelSetArgLocal(kernel, 2, device_number(UR_DEVICE_INFO_LOCAL_MEM_SIZE) + 1, NULL));
    FAILS(OUT_OF_RESOURCES, "bytes of local memory", launch(queue, kernel, 1, SIZES(1), NULL));
    expect_words(queue, word, 1, SIZES(expected));
}

/* Zest's driver, like Intel's, binds the allocation when a pointer is set. */
static void a_pointer_is_bound_again_after_its_memory_was_freed(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (uint32_t round = 1; round <= 4; round++) {
        uint32_t *word;
        OK(urUSMHostAlloc(the.context, NULL, NULL, 300 << 20, (void **)&word));
        *word = 0;
        mix(queue, kernel, word, round, NULL, NULL);
        expect_words(queue, word, 1, SIZES(round));
        OK(urUSMFree(the.context, word));
    }
}

static void a_cluster_arrives_in_the_order_of_sycl(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    NEEDS(device_number(ZEST_DEVICE_INFO_MAX_CLUSTER_SIZE) ||
          !driver_has_extension(ZEST_EXTENSION_NAME));
    uint32_t *out = make_words(3);
    ur_kernel_handle_t kernel = reporter("cluster_shape", out);
    OK(launch_clusters(queue, kernel, 2, SIZES(32, 8), SIZES(8, 4), SIZES(2, 4)));
    expect_words(queue, out, 3, SIZES(4, 2, 1));
    OK(launch_clusters(queue, kernel, 1, SIZES(32), NULL, SIZES(8)));
    expect_words(queue, out, 3, SIZES(8, 1, 1));
    OK(launch(queue, kernel, 1, SIZES(32), NULL));
    expect_words(queue, out, 3, SIZES(1, 1, 1));
}

static void a_bad_cluster_is_refused_with_the_reason(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    NEEDS(device_number(ZEST_DEVICE_INFO_MAX_CLUSTER_SIZE) ||
          !driver_has_extension(ZEST_EXTENSION_NAME));
    uint32_t *out = make_words(9);
    ur_kernel_handle_t kernel = reporter("any_size", out);
    FAILS(ADAPTER_SPECIFIC, "a cluster of 4 x 1 x 1 does not divide 6 x 1 x 1",
          launch_clusters(queue, kernel, 1, SIZES(48), SIZES(8), SIZES(4)));
    FAILS(ADAPTER_SPECIFIC, "a cluster has 1 to",
          launch_clusters(queue, kernel, 1, SIZES(8), NULL, SIZES(0)));
    FAILS(ADAPTER_SPECIFIC, "a cluster has 1 to",
          launch_clusters(queue, kernel, 1, SIZES(1 << 20), SIZES(1), SIZES(1 << 20)));
    OK(launch_clusters(queue, kernel, 1, SIZES(48), SIZES(8), SIZES(3)));
    expect_words(queue, out, 4, SIZES(8, 1, 1, 48));
}

/* How many work-groups of 16 can run together. */
static uint32_t cooperative_limit(ur_kernel_handle_t kernel) {
    uint32_t limit = 0;
    if (device_number(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES) &
        UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE)
        OK(urKernelSuggestMaxCooperativeGroupCount(kernel, the.device, 1, SIZES(16), 0, &limit));
    return limit;
}

static void the_cluster_barrier_orders_a_cluster(UNUSED) {
    NEEDS(device_number(ZEST_DEVICE_INFO_MAX_CLUSTER_SIZE) ||
          (!driver_has_extension(ZEST_EXTENSION_NAME) &&
           cooperative_limit(make_kernel("pass_in_cluster")) >= 4));
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *words = make_words(8);
    OK(launch_clusters(queue, reporter("pass_in_cluster", words), 1, SIZES(64), SIZES(16),
                       SIZES(2)));
    expect_words(queue, words + 4, 4, SIZES(10, 0, 30, 20));
}

static void a_kernel_with_the_grid_barrier_is_cooperative_even_in_a_graph(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    uint32_t *words = make_words(12);
    ur_kernel_handle_t kernel = reporter("pass_in_grid", words);
    uint32_t limit = cooperative_limit(kernel);
    NEEDS(limit >= 3);
    FAILS(ADAPTER_SPECIFIC, "can run together",
          launch(queue, kernel, 1, SIZES(16 * (limit + 1UL)), SIZES(16)));
    ur_kernel_launch_property_t property = {UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE,
                                            .value.cooperative = 1};
    OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, SIZES(48), SIZES(16), 1, &property, 0, NULL,
                             NULL));
    expect_words(queue, words + 3, 3, SIZES(10, 20, 0));

    ur_exp_command_buffer_handle_t graph = make_graph(false);
    OK(urKernelSetArgPointer(kernel, 0, NULL, words + 6));
    OK(add_launch(graph, kernel, 1, SIZES(48), SIZES(16), NULL, NULL));
    OK(urCommandBufferFinalizeExp(graph));
    run_graph(queue, graph);
    expect_words(queue, words + 9, 3, SIZES(10, 20, 0));
}

RUN_SUITE(LAUNCHES, TEST(the_required_size_is_used_when_none_is_given),
          TEST(a_wrong_group_size_is_refused_with_both_sizes),
          TEST(a_chosen_group_size_divides_any_range), TEST(an_offset_lasts_for_one_launch),
          TEST(an_empty_range_runs_nothing_but_has_an_event),
          TEST(wrong_arguments_are_refused_and_change_nothing),
          TEST(structures_and_local_memory_are_copied_at_each_launch),
          TEST(a_pointer_is_bound_again_after_its_memory_was_freed),
          TEST(a_cluster_arrives_in_the_order_of_sycl),
          TEST(a_bad_cluster_is_refused_with_the_reason),
          TEST(the_cluster_barrier_orders_a_cluster),
          TEST(a_kernel_with_the_grid_barrier_is_cooperative_even_in_a_graph))
