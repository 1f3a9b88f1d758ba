/* The order and progress of work on queues. */
#include "fixture/launching.h"

#include <pthread.h>

static const ur_queue_flags_t kinds[] = {IN_ORDER, BATCHED, OUT_OF_ORDER, OUT_OF_ORDER | BATCHED};

static ur_result_t try_queue(ur_queue_flags_t flags, void *chain) {
    ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, chain, flags};
    return urQueueCreate(the.context, the.device, &properties, &(ur_queue_handle_t){0});
}

static void a_bad_engine_is_refused_with_the_reason(UNUSED) {
    ur_queue_index_properties_t index = {UR_STRUCTURE_TYPE_QUEUE_INDEX_PROPERTIES, NULL,
                                         device_number(UR_DEVICE_INFO_MAX_COMPUTE_QUEUE_INDICES)};
    zest_queue_engine_properties_t engine = {ZEST_STRUCTURE_TYPE_QUEUE_ENGINE_PROPERTIES, NULL, 99};
    FAILS(INVALID_QUEUE_PROPERTIES, "there is no engine", try_queue(0, &index));
    FAILS(INVALID_QUEUE_PROPERTIES, "there is no queue group 99", try_queue(0, &engine));
    engine = (zest_queue_engine_properties_t){engine.stype, NULL, 0, 99};
    FAILS(INVALID_QUEUE_PROPERTIES, "there is no engine 99", try_queue(0, &engine));
    engine.pNext = &index;
    FAILS(INVALID_QUEUE_PROPERTIES, "both", try_queue(0, &engine));
}

static void a_copy_queue_refuses_kernels_and_still_copies(UNUSED) {
    NEEDS(find_copy_group() >= 0);
    zest_queue_engine_properties_t engine = {ZEST_STRUCTURE_TYPE_QUEUE_ENGINE_PROPERTIES, NULL,
                                             (uint32_t)find_copy_group()};
    ur_queue_handle_t queue = make_queue_with(IN_ORDER, &engine);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *words = make_words(2);
    words[0] = 7;
    set_mix(kernel, words, 1);
    FAILS(INVALID_QUEUE, "copy engine", launch(queue, kernel, 1, SIZES(1), NULL));
    ur_exp_command_buffer_handle_t graph = make_graph(false);
    OK(add_launch(graph, kernel, 1, SIZES(1), NULL, NULL, NULL));
    OK(urCommandBufferFinalizeExp(graph));
    FAILS(INVALID_QUEUE, "cannot run", urEnqueueCommandBufferExp(queue, graph, 0, NULL, NULL));
    OK(urEnqueueUSMMemcpy(queue, true, words + 1, words, 4, 0, NULL, NULL));
    EXPECT_RESULT(words[1], 7);
}

static void work_starts_with_no_further_call(UNUSED) {
    NEEDS(the.executes);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (size_t i = 0; i < ZEST_COUNT(kinds); i++) {
        ur_queue_handle_t queue = make_queue(kinds[i]);
        uint32_t *words = make_words(100);
        for (uint32_t n = 0; n < 100; n++) mix(queue, kernel, words + n, 1, NULL, NULL);
        for (uint32_t n = 0; n < 100; n++) assert_true(becomes(words + n, 1));
    }
}

static void an_event_does_not_wait_for_later_work(UNUSED) {
    NEEDS(the.executes);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (size_t i = 0; i < 2; i++) {
        ur_queue_handle_t queue = make_queue(kinds[i]);
        uint32_t *words = make_words(3);
        ur_event_handle_t *early = make_event(), *late = make_event();
        for (int n = 0; n < 20; n++) mix(queue, kernel, words + 2, 0, NULL, n == 10 ? early : NULL);
        meet(queue, words, 0, 1, late);
        OK(urEventWait(1, early));
        assert_int_not_equal(event_status(*late), UR_EVENT_STATUS_COMPLETE);
        raise_flag(words + 1);
        OK(urEventWait(1, late));
        assert_int_equal(words[0], 2);
    }
}

static void independent_kernels_overlap_out_of_order(UNUSED) {
    NEEDS(the.executes);
    for (size_t i = 2; i < ZEST_COUNT(kinds); i++) {
        ur_queue_handle_t queue = make_queue(kinds[i]);
        uint32_t *flags = make_words(2);
        meet(queue, flags, 0, 1, NULL);
        meet(queue, flags, 1, 0, NULL);
        OK(urQueueFinish(queue));
        assert_true(flags[0] >= 2 && flags[1] >= 2);
    }
}

static void a_large_copy_overlaps_with_a_kernel(UNUSED) {
    NEEDS(the.executes);
    enum { WORDS = 1 << 20 };
    ur_queue_handle_t queue = make_queue(OUT_OF_ORDER);
    uint32_t *to = make_words(WORDS + 1), *from = make_words(WORDS);
    from[WORDS - 1] = 1;
    meet(queue, to + WORDS - 1, 1, 0, NULL);
    OK(urEnqueueUSMMemcpy(queue, false, to, from, 4 * WORDS, 0, NULL, NULL));
    OK(urQueueFinish(queue));
    assert_int_equal(to[WORDS], 2);
}

static void pass_closed_gates(ur_queue_handle_t queue) {
    enum { GATES = 9 };
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *words = make_words(GATES + 1);
    ur_event_handle_t gates[GATES], *ends[GATES];
    for (int i = 0; i < GATES; i++) {
        ur_event_handle_t *first = make_event();
        mix(queue, kernel, words + i, 1, gates[i] = make_gate(), first);
        mix(queue, kernel, words + i, 2, *first, ends[i] = make_event());
    }
    for (int n = 0; n < 20; n++) {
        ur_event_handle_t *event = make_event();
        mix(queue, kernel, words + GATES, 0, NULL, event);
        if (n % 7 == 6) OK(urEventWait(1, event));
    }
    for (int i = GATES - 1; i >= 0; i--) {
        assert_int_equal(words[i], 0);
        open_gate(gates[i]);
        OK(urEventWait(1, ends[i]));
        assert_int_equal(words[i], mixed(1, 2));
    }
}

static void work_passes_any_number_of_unmet_dependencies(UNUSED) {
    NEEDS(the.executes);
    pass_closed_gates(make_queue(OUT_OF_ORDER));
    pass_closed_gates(make_queue(OUT_OF_ORDER | BATCHED));
}

/* Two queues take turns on one chain, and then each goes its own way. */
static void queues_that_shared_a_chain_are_independent_again(UNUSED) {
    NEEDS(the.executes);
    ur_queue_handle_t queues[] = {make_queue(BATCHED), make_queue(BATCHED)};
    ur_kernel_handle_t kernel = make_kernel("mix_in"), waiter = make_kernel("meet");
    uint32_t *words = make_words(3), expected = 0;
    ur_event_handle_t latest = NULL;
    OK(urKernelSetArgValue(waiter, 2, 4, NULL, &(uint32_t){1}));
    for (uint32_t n = 0; n < 21; n++) {
        ur_event_handle_t *event = make_event();
        mix(queues[n % 2], kernel, words + 2, n, latest, event);
        expected = mixed(expected, n);
        latest = *event;
    }
    mix(queues[1], waiter, words, 0, latest, NULL);
    OK(urQueueFinish(queues[0]));
    assert_int_equal(words[2], expected);
    meet(queues[0], words, 1, 0, NULL);
    OK(urQueueFinish(queues[1]));
    assert_true(words[0] >= 2);
}

static void a_barrier_orders_all_earlier_work_before_all_later(UNUSED) {
    enum { WIDTH = 7 };
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (size_t i = 0; i < ZEST_COUNT(kinds); i++) {
        ur_queue_handle_t queue = make_queue(kinds[i]);
        uint32_t *words = make_words(WIDTH), expected = 0;
        for (uint32_t round = 0; round < 30; round++) {
            for (uint32_t n = 0; n < WIDTH; n++)
                mix(queue, kernel, words + (n + round) % WIDTH, round, NULL, NULL);
            OK(urEnqueueEventsWaitWithBarrier(queue, 0, NULL, NULL));
            expected = mixed(expected, round);
        }
        ur_event_handle_t *all = make_event();
        OK(urEnqueueEventsWait(queue, 0, NULL, all));
        OK(urEventWait(1, all));
        for (uint32_t n = 0; n < WIDTH; n++) EXPECT_RESULT(words[n], expected);
    }
}

static void barriers_and_empty_copies_pass_a_dependency_between_queues(UNUSED) {
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    for (size_t i = 0; i < ZEST_COUNT(kinds); i++) {
        ur_queue_handle_t first = make_queue(kinds[i]), second = make_queue(kinds[i]);
        uint32_t *word = make_words(2);
        ur_event_handle_t *idle = make_event(), *mixed_in = make_event(), *copied = make_event();
        OK(urEnqueueEventsWaitWithBarrier(second, 0, NULL, idle));
        OK(urEventWait(1, idle));
        ur_event_handle_t gate = make_gate();
        mix(first, kernel, word, 1, gate, mixed_in);
        OK(urEnqueueUSMMemcpy(first, false, word + 1, word, 0, 1, mixed_in, copied));
        OK(urEnqueueEventsWaitWithBarrier(second, 1, copied, NULL));
        mix(second, kernel, word, 2, NULL, NULL);
        ur_bool_t empty;
        OK(urQueueGetInfo(second, UR_QUEUE_INFO_EMPTY, sizeof empty, &empty, NULL));
        EXPECT_RESULT(empty, false);
        open_gate(gate);
        OK(urQueueFinish(second));
        OK(urQueueGetInfo(second, UR_QUEUE_INFO_EMPTY, sizeof empty, &empty, NULL));
        assert_true(empty);
        EXPECT_RESULT(*word, mixed(1, 2));
    }
}

/* Each step works on one of a few words, after the step before it on that word. */
static void random_dependencies_among_queues_hold(UNUSED) {
    enum { CHAINS = 3, STEPS = 3000, LARGE = 1 << 18 };
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    ur_queue_handle_t queues[] = {make_queue(BATCHED), make_queue(BATCHED), make_queue(IN_ORDER),
                                  make_queue(OUT_OF_ORDER), make_queue(OUT_OF_ORDER | BATCHED)};
    uint32_t *words[CHAINS][2], expected[CHAINS] = {0}, side[CHAINS] = {0};
    ur_event_handle_t latest[CHAINS] = {0};
    for (int i = 0; i < 2 * CHAINS; i++) words[i / 2][i % 2] = make_words(LARGE);
    uint64_t seed = 1;
    for (uint32_t step = 0, chain = 0; step < STEPS; step++) {
        if (next_random(&seed) % 8 == 0) chain = next_random(&seed) % CHAINS;
        ur_queue_handle_t queue =
            queues[next_random(&seed) % (step / 100 % 2 ? 2 : ZEST_COUNT(queues))];
        ur_event_handle_t before = latest[chain], *waits = before ? &before : NULL;
        uint32_t *word = words[chain][side[chain]], action = next_random(&seed) % 100;
        if (action < 3) {
            OK(urEnqueueUSMMemcpy(queue, false, words[chain][side[chain] ^= 1], word,
                                  action ? 4 : 4 * LARGE, waits != NULL, waits, &latest[chain]));
        } else if (action < 6 && waits) {
            OK((action == 3 ? urEnqueueEventsWaitWithBarrier
                            : urEnqueueEventsWait)(queue, 1, waits, &latest[chain]));
        } else {
            mix(queue, kernel, word, step, before, &latest[chain]);
            expected[chain] = mixed(expected[chain], step);
        }
        if (before) OK(urEventRelease(before));
        if (action < 98) continue;
        OK(action == 98 ? urQueueFinish(queue) : urEventWait(1, &latest[chain]));
        EXPECT_RESULT(*words[chain][side[chain]], expected[chain]);
    }
    OK(urEventWait(CHAINS, latest));
    for (int chain = 0; chain < CHAINS; chain++) {
        EXPECT_RESULT(*words[chain][side[chain]], expected[chain]);
        OK(urEventRelease(latest[chain]));
    }
}

enum { THREADS = 6, LAUNCHES_EACH = 1500 };

typedef struct shared_work {
    ur_queue_handle_t queue;
    ur_kernel_handle_t kernel;
    uint32_t *word;
    _Atomic int failures;
} shared_work;

static void *launch_many(void *data) {
    shared_work *work = data;
    for (int n = 0; n < LAUNCHES_EACH; n++) {
        ur_event_handle_t event = NULL;
        int failed = urKernelSetArgPointer(work->kernel, 0, NULL, work->word) ||
                     urEnqueueKernelLaunch(work->queue, work->kernel, 1, NULL, SIZES(1), NULL, 0,
                                           NULL, 0, NULL, n % 3 ? NULL : &event);
        if (n % 300 == 0) failed |= urEventWait(1, &event);
        if (n % 500 == 1) failed |= urQueueFinish(work->queue);
        if (event) failed |= urEventRelease(event);
        work->failures += failed;
    }
    return NULL;
}

static void many_threads_share_a_queue_and_a_kernel(UNUSED) {
    for (size_t i = 0; i < 2; i++) {
        shared_work work = {make_queue(kinds[i]), make_kernel("mix_in"), make_words(1)};
        set_mix(work.kernel, work.word, 1);
        pthread_t threads[THREADS];
        for (int t = 0; t < THREADS; t++) OK(pthread_create(&threads[t], NULL, launch_many, &work));
        for (int t = 0; t < THREADS; t++) OK(pthread_join(threads[t], NULL));
        OK(urQueueFinish(work.queue));
        assert_int_equal(work.failures, 0);
        uint32_t expected = 0;
        for (int n = 0; n < THREADS * LAUNCHES_EACH; n++) expected = mixed(expected, 1);
        EXPECT_RESULT(*work.word, expected);
    }
}

static void objects_may_be_released_while_in_use(UNUSED) {
    for (size_t i = 0; i < 2; i++) {
        ur_queue_handle_t queue = make_queue(kinds[i]);
        ur_event_handle_t gate = make_gate(), event;
        uint32_t *word = make_words(1);
        ur_kernel_handle_t kernel;
        ur_exp_command_buffer_handle_t graph;
        ur_exp_command_buffer_desc_t plain = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC};
        OK(urKernelCreate(the.program, "mix_in", &kernel));
        OK(urCommandBufferCreateExp(the.context, the.device, &plain, &graph));
        mix(queue, kernel, word, 1, gate, &event);
        OK(add_launch(graph, kernel, 1, SIZES(1), NULL, NULL, NULL));
        OK(urCommandBufferFinalizeExp(graph));
        OK(urEnqueueCommandBufferExp(make_queue(IN_ORDER), graph, 1, &event, NULL));
        OK(urEventRelease(event));
        OK(urEnqueueCommandBufferExp(queue, graph, 0, NULL, NULL));
        mix(queue, kernel, word, 2, NULL, NULL);
        OK(urCommandBufferReleaseExp(graph));
        OK(urKernelRelease(kernel));
        open_gate(gate);
        OK(urQueueFinish(queue));
        EXPECT_RESULT(*word, mixed(mixed(mixed(1, 1), 1), 2));
    }
}

static void a_queue_works_after_memory_ran_out(UNUSED) {
    ur_queue_handle_t queue = make_queue(BATCHED);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *word = make_words(1);
    mix(queue, kernel, word, 1, NULL, NULL);
    assert_int_not_equal(
        urUSMDeviceAlloc(the.context, the.device, NULL, NULL, 1UL << 46, &(void *){0}), 0);
    mix(queue, kernel, word, 2, NULL, NULL);
    OK(urQueueFinish(queue));
    EXPECT_RESULT(*word, mixed(1, 2));
}

static void a_long_wait_list_is_waited_for_whole(UNUSED) {
    enum { COUNT = 2000 };
    ur_queue_handle_t many = make_queue(OUT_OF_ORDER), one = make_queue(IN_ORDER);
    ur_kernel_handle_t kernel = make_kernel("mix_in");
    uint32_t *words = make_words(COUNT), *copy = make_words(COUNT);
    ur_event_handle_t gate = make_gate(), events[COUNT];
    for (uint32_t n = 0; n < COUNT; n++) mix(many, kernel, words + n, n, gate, &events[n]);
    OK(urEnqueueUSMMemcpy(one, false, copy, words, 4 * COUNT, COUNT, events, NULL));
    for (uint32_t n = 0; n < COUNT; n++) OK(urEventRelease(events[n]));
    open_gate(gate);
    OK(urQueueFinish(one));
    for (uint32_t n = 0; n < COUNT; n++) EXPECT_RESULT(copy[n], n);
}

RUN_SUITE(LAUNCHES, TEST(a_bad_engine_is_refused_with_the_reason),
          TEST(a_copy_queue_refuses_kernels_and_still_copies),
          TEST(work_starts_with_no_further_call), TEST(an_event_does_not_wait_for_later_work),
          TEST(independent_kernels_overlap_out_of_order), TEST(a_large_copy_overlaps_with_a_kernel),
          TEST(work_passes_any_number_of_unmet_dependencies),
          TEST(queues_that_shared_a_chain_are_independent_again),
          TEST(a_barrier_orders_all_earlier_work_before_all_later),
          TEST(barriers_and_empty_copies_pass_a_dependency_between_queues),
          TEST(random_dependencies_among_queues_hold),
          TEST(many_threads_share_a_queue_and_a_kernel), TEST(objects_may_be_released_while_in_use),
          TEST(a_queue_works_after_memory_ran_out), TEST(a_long_wait_list_is_waited_for_whole))
