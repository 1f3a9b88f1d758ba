/* What the plugin asks of the driver, as a Level Zero tracer sees it. */
#include "fixture/launching.h"
#include "fixture/spy.h"
#include "zest/level_zero.h"

#include <malloc.h>

typedef ur_exp_command_buffer_command_handle_t node_handle;

static int end_spying(void **state) {
    int failures = fixture_end_test(state);
    spy_stop();
    return failures;
}

#define SPYING(function) cmocka_unit_test_teardown(function, end_spying)

static void expect_engine(uint32_t group, uint32_t index, ze_command_queue_priority_t priority) {
    assert_true(seen.is_immediate);
    assert_int_equal(seen.engine.ordinal, group);
    assert_int_equal(seen.engine.index, index);
    assert_int_equal(seen.engine.priority, priority);
}

static void every_engine_of_every_group_can_be_chosen(UNUSED) {
    spy_start();
    zest_queue_group_t groups[16];
    size_t size;
    uint32_t *words = make_words(2);
    OK(urDeviceGetInfo(the.device, ZEST_DEVICE_INFO_QUEUE_GROUPS, sizeof groups, groups, &size));
    for (uint32_t group = 0; group < size / sizeof *groups; group++) {
        for (uint32_t index = 0; index < groups[group].engines; index++) {
            zest_queue_engine_properties_t engine = {ZEST_STRUCTURE_TYPE_QUEUE_ENGINE_PROPERTIES,
                                                     NULL, group, index};
            OK(urEnqueueUSMMemcpy(make_queue_with(UR_QUEUE_FLAG_PRIORITY_LOW, &engine), true, words,
                                  words + 1, 4, 0, NULL, NULL));
            expect_engine(group, index, ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW);
            assert_true(seen.engine.flags & ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY);
        }
    }
}

static void a_compute_index_is_found_anywhere_in_the_chain(UNUSED) {
    spy_start();
    uint32_t last = device_number(UR_DEVICE_INFO_MAX_COMPUTE_QUEUE_INDICES) - 1;
    ur_queue_index_properties_t index = {UR_STRUCTURE_TYPE_QUEUE_INDEX_PROPERTIES, NULL, last};
    ur_queue_native_desc_t other = {UR_STRUCTURE_TYPE_QUEUE_NATIVE_DESC, &index};
    ur_queue_handle_t queue = make_queue_with(OUT_OF_ORDER | UR_QUEUE_FLAG_PRIORITY_HIGH, &other);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (int n = 0; n < 3; n++) {
        mix(queue, kernel, make_words(1), 1, NULL, NULL);
        expect_engine(0, last, ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH);
    }
}

static void only_large_copies_go_to_a_copy_engine(UNUSED) {
    spy_start();
    NEEDS(find_copy_group() >= 0);
    enum { WORDS = 1 << 20 };
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *from = make_words(WORDS), *to = make_words(WORDS);
    mix(queue, kernel, from + WORDS - 1, 3, NULL, NULL);
    OK(urEnqueueUSMMemcpy(queue, false, to, from, 4 * WORDS, 0, NULL, NULL));
    assert_true(seen.is_immediate && (int)seen.engine.ordinal == find_copy_group());
    OK(urEnqueueUSMMemcpy(queue, true, from, to + WORDS - 1, 4, 0, NULL, NULL));
    assert_true(seen.is_immediate && seen.engine.ordinal == 0);
    EXPECT_RESULT(from[0], 3);
}

static void sizes_counts_and_clusters_reach_the_driver(UNUSED) {
    spy_start();
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("eight_by_two");
    OK(urKernelSetArgPointer(kernel, 0, NULL, make_words(9)));
    OK(launch(queue, kernel, 3, SIZES(32, 12, 5), NULL));
    assert_memory_equal(seen.group_size, ((uint32_t[]){8, 2, 1}), sizeof seen.group_size);
    assert_memory_equal(&seen.groups, ((uint32_t[]){4, 6, 5}), sizeof seen.groups);
    if (!device_number(ZEST_DEVICE_INFO_MAX_CLUSTER_SIZE)) return;
    OK(launch_clusters(queue, kernel, 2, SIZES(32, 12), SIZES(8, 2), SIZES(3, 2)));
    assert_memory_equal(seen.cluster, ((uint32_t[]){2, 3, 1}), sizeof seen.cluster);
    assert_int_equal(seen.launches, 2);
}

static void a_launch_sets_only_what_changed_and_has_no_event(UNUSED) {
    spy_start();
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *word = make_words(1);
    mix(queue, kernel, word, 1, NULL, NULL);
    OK(urQueueFinish(queue));
    spy_start();
    mix(queue, kernel, word, 1, NULL, NULL);
    mix(queue, kernel, word, 2, NULL, NULL);
    assert_true(seen.launches == 2 && seen.argument_sets == 1 && !seen.group_size_sets &&
                !seen.signal);
}

static void a_chain_needs_no_waits_and_few_events(UNUSED) {
    ur_queue_handle_t queue = make_queue(OUT_OF_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *word = make_words(1);
    ur_event_handle_t latest = NULL;
    spy_start();
    for (int n = 1; n <= 2000; n++) {
        ur_event_handle_t before = latest;
        mix(queue, kernel, word, 1, before, &latest);
        if (before) OK(urEventRelease(before));
        if (n % 100 == 0) OK(urEventWait(1, &latest));
    }
    OK(urEventRelease(latest));
    assert_true(seen.launches == 2000 && !seen.waits_passed && seen.events_created < 300);
}

static void a_wait_list_shrinks_to_one_event_for_each_list(UNUSED) {
    enum { COUNT = 500 };
    ur_queue_handle_t many = make_queue(OUT_OF_ORDER), one = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *words = make_words(COUNT);
    ur_event_handle_t gate = make_gate(), events[COUNT];
    for (uint32_t n = 0; n < COUNT; n++) {
        ur_event_handle_t *event = make_event();
        mix(many, kernel, words + n, 1, gate, event);
        events[n] = *event;
    }
    OK(urQueueFlush(many));
    spy_start();
    OK(urEnqueueKernelLaunch(one, kernel, 1, NULL, SIZES(1), NULL, 0, NULL, COUNT, events, NULL));
    assert_true(seen.waits_passed >= 1 && seen.waits_passed <= 4);
}

static void a_busy_engine_gets_lists_unless_its_driver_batches(UNUSED) {
    spy_start();
    NEEDS(!driver_has_extension(ZEST_EXTENSION_NAME));
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *words = make_words(3), expected = 0;
    meet(queue, words, 0, 1, NULL);
    assert_true(seen.launches == 1 && !seen.lists_run);
    for (uint32_t n = 0; n < 1000; n++) {
        mix(queue, kernel, words + 2, n, NULL, NULL);
        expected = mixed(expected, n);
    }
    raise_flag(words + 1);
    OK(urQueueFinish(queue));
    assert_true(seen.launches == 1001 && seen.lists_run > 0);
    EXPECT_RESULT(words[2], expected);
}

static bool mutates_everything(void) {
    ze_mutable_command_list_exp_properties_t mutation = {
        ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_PROPERTIES};
    OK(zeDeviceGetProperties(native_device(), &(ze_device_properties_t){
                                                  ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, &mutation}));
    return driver_has_extension(ZE_MUTABLE_COMMAND_LIST_EXP_NAME) &&
           (mutation.mutableCommandFlags & 0x7F) == 0x7F;
}

static void updating_an_idle_graph_mutates_it_where_the_driver_can(UNUSED) {
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_exp_command_buffer_handle_t graph = make_graph(true);
    ur_kernel_handle_t first = make_kernel("mix_in"), second = make_kernel("stir");
    uint32_t *words = make_words(256);
    node_handle node;
    set_mix(first, words, 1);
    OK(add_launch(graph, first, 1, SIZES(1), NULL, second, &node));
    OK(urCommandBufferFinalizeExp(graph));
    run_graph(queue, graph);
    spy_start();
    OK(update(graph, UPDATE(node, 2, .hNewKernel = second, .pNewGlobalWorkOffset = SIZES(0, 0),
                            .pNewGlobalWorkSize = SIZES(4, 2), .pNewLocalWorkSize = SIZES(2, 1),
                            NEW_VALUE(1, 4, &(uint32_t){5}))));
    run_graph(queue, graph);
    EXPECT_RESULT(words[0], mixed(1, 5 + 2 + 7));
    if (mutates_everything())
        assert_true(seen.mutations == 1 && seen.kernel_swaps == 1 && !seen.launches &&
                    !seen.lists_created);
    else
        assert_true(seen.launches == 1 && !seen.mutations);
}

/* The driver calls, and the bytes that the process takes, for a graph updated node by node. */
static void measure_graph(uint32_t count, size_t *out_calls, size_t *out_bytes) {
    static node_handle nodes[10000];
    ur_queue_handle_t queue = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    set_mix(kernel, make_words(1), 1);
    spy_start();
    struct mallinfo2 before = mallinfo2();
    ur_exp_command_buffer_handle_t graph = make_graph(true);
    for (uint32_t i = 0; i < count; i++)
        OK(add_launch(graph, kernel, 1, SIZES(1), NULL, NULL, &nodes[i]));
    OK(urCommandBufferFinalizeExp(graph));
    for (uint32_t i = 0; i < count; i++)
        OK(update(graph, UPDATE(nodes[i], 1, NEW_VALUE(1, 4, &i))));
    run_graph(queue, graph);
    struct mallinfo2 after = mallinfo2();
    *out_calls = seen.launches + seen.argument_sets + seen.mutations + seen.barriers;
    *out_bytes = after.uordblks + after.hblkhd - before.uordblks - before.hblkhd;
}

static void a_graph_costs_in_proportion_to_its_size(UNUSED) {
    size_t calls[2], bytes[2];
    /* The first graph takes up what CUDA has kept from those of earlier tests. */
    measure_graph(2000, &calls[0], &bytes[0]);
    measure_graph(1000, &calls[0], &bytes[0]);
    measure_graph(10000, &calls[1], &bytes[1]);
    assert_true(calls[1] <= 11 * calls[0] && bytes[1] <= 20 * bytes[0]);
}

/* The first test needs a context whose native handle has not been asked for. */
RUN_SUITE(LAUNCHES, SPYING(a_launch_sets_only_what_changed_and_has_no_event),
          SPYING(every_engine_of_every_group_can_be_chosen),
          SPYING(a_compute_index_is_found_anywhere_in_the_chain),
          SPYING(only_large_copies_go_to_a_copy_engine),
          SPYING(sizes_counts_and_clusters_reach_the_driver),
          SPYING(a_chain_needs_no_waits_and_few_events),
          SPYING(a_wait_list_shrinks_to_one_event_for_each_list),
          SPYING(a_busy_engine_gets_lists_unless_its_driver_batches),
          SPYING(updating_an_idle_graph_mutates_it_where_the_driver_can),
          SPYING(a_graph_costs_in_proportion_to_its_size))
