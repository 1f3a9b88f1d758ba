/* Random graphs, updated at random while they run, give what their commands give one by one. */
#include "fixture/launching.h"

#include <string.h>

enum { SEEDS = 40, MAX_NODES = 12, RUNS = 14, REGIONS = 3, REGION_WORDS = 256 };
enum { STIR, BLEND, COPY, FILL };

typedef struct node {
    uint32_t kind, region, source, dimensions, values[6];
    size_t offset[3], global[3], local[3];
    ur_exp_command_buffer_command_handle_t handle;
} node;

static uint64_t seed;
static ur_kernel_handle_t kernels[2];

static uint32_t below(uint32_t limit) {
    return next_random(&seed) % limit;
}

static void choose_range(node *n) {
    static const uint32_t extents[] = {16, 4, 4};
    n->dimensions = 1 + below(3);
    for (uint32_t axis = 0; axis < 3; axis++) {
        bool used = axis < n->dimensions;
        n->local[axis] = used ? 1 + below(extents[axis] / 2) : 1;
        n->global[axis] =
            n->local[axis] * (used ? 1 + below(extents[axis] / (uint32_t)n->local[axis]) : 1);
        n->offset[axis] =
            used && below(2) ? below(extents[axis] - (uint32_t)n->global[axis] + 1) : 0;
    }
    if (below(20) == 0) n->global[0] = 0;
}

static size_t value_size(const node *n) {
    return n->kind == BLEND ? sizeof n->values : sizeof *n->values;
}

static size_t scratch_size(const node *n) {
    return 4 * n->local[0] * n->local[1] * n->local[2];
}

static ur_kernel_handle_t set_arguments(const node *n, uint32_t *words) {
    ur_kernel_handle_t kernel = kernels[n->kind];
    OK(urKernelSetArgPointer(kernel, 0, NULL, words + n->region * REGION_WORDS));
    OK(urKernelSetArgValue(kernel, 1, value_size(n), NULL, n->values));
    if (n->kind == BLEND) OK(urKernelSetArgLocal(kernel, 2, scratch_size(n), NULL));
    return kernel;
}

static void run_alone(ur_queue_handle_t queue, const node *n, uint32_t *words) {
    uint32_t *to = words + n->region * REGION_WORDS;
    if (n->kind == COPY)
        OK(urEnqueueUSMMemcpy(queue, false, to, words + n->source * REGION_WORDS, 64, 0, NULL,
                              NULL));
    else if (n->kind == FILL)
        OK(urEnqueueUSMFill(queue, to + 20, 4, n->values, 16, 0, NULL, NULL));
    else
        OK(urEnqueueKernelLaunch(queue, set_arguments(n, words), n->dimensions, n->offset,
                                 n->global, n->local, 0, NULL, 0, NULL, NULL));
}

/* Only fills of different regions are independent, since a launch may move to any region. */
static void add(ur_exp_command_buffer_handle_t graph, node *nodes, uint32_t index, uint32_t *words,
                ur_event_handle_t *out_event) {
    node *n = &nodes[index];
    uint32_t before[MAX_NODES], count = 0, point, *to = words + n->region * REGION_WORDS;
    for (uint32_t i = 0; i < index; i++)
        if (nodes[i].kind != FILL || n->kind != FILL || nodes[i].region == n->region)
            before[count++] = i;
    const uint32_t *list = count ? before : NULL;
    if (n->kind == COPY)
        OK(urCommandBufferAppendUSMMemcpyExp(graph, to, words + n->source * REGION_WORDS, 64, count,
                                             list, 0, NULL, &point, out_event, NULL));
    else if (n->kind == FILL)
        OK(urCommandBufferAppendUSMFillExp(graph, to + 20, n->values, 4, 16, count, list, 0, NULL,
                                           &point, out_event, NULL));
    else
        OK(urCommandBufferAppendKernelLaunchExp(
            graph, set_arguments(n, words), n->dimensions, n->offset, n->global, n->local, 1,
            &kernels[!n->kind], count, list, 0, NULL, &point, out_event, &n->handle));
    assert_int_equal(point, index);
}

/* Every fifth update is wrong in its last argument, and must then change nothing. */
static void change(ur_exp_command_buffer_handle_t graph, node *n, uint32_t *words) {
    node next = *n;
    bool swaps = below(4) == 0, resizes = below(2), moves = swaps || below(3) == 0,
         is_wrong = below(5) == 0;
    if (swaps) next.kind = !next.kind;
    if (resizes) choose_range(&next);
    if (moves) next.region = below(REGIONS);
    next.values[below(2) ? 0 : below(6)] = next_random(&seed);

    uint32_t *pointer = words + next.region * REGION_WORDS;
    ur_exp_command_buffer_update_pointer_arg_desc_t new_pointer = {
        UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_POINTER_ARG_DESC, .pNewPointerArg = &pointer};
    ur_exp_command_buffer_update_value_arg_desc_t values[3] = {
        VALUE(1, value_size(&next), next.values), VALUE(2, scratch_size(&next), NULL)};
    uint32_t count = next.kind == BLEND ? 2 : 1;
    if (is_wrong)
        values[count++] = (ur_exp_command_buffer_update_value_arg_desc_t)VALUE(3, 4, next.values);
    ur_result_t result = update(
        graph, UPDATE(next.handle, next.dimensions, .hNewKernel = swaps ? kernels[next.kind] : NULL,
                      .numNewPointerArgs = moves, .pNewPointerArgList = &new_pointer,
                      .numNewValueArgs = count, .pNewValueArgList = values,
                      .pNewGlobalWorkOffset = resizes ? next.offset : NULL,
                      .pNewGlobalWorkSize = resizes ? next.global : NULL,
                      .pNewLocalWorkSize = resizes ? next.local : NULL));
    assert_int_equal(result, is_wrong ? UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX : 0);
    if (!is_wrong) *n = next;
}

static void try_seed(const ur_queue_handle_t queues[3], uint32_t *words, uint32_t *reference) {
    ur_exp_command_buffer_handle_t graph = make_graph(true);
    node nodes[MAX_NODES];
    uint32_t count = 1 + below(MAX_NODES);
    bool has_events = below(6) == 0;
    for (uint32_t i = 0; i < count; i++) {
        node *n = &nodes[i];
        *n = (node){below(3) ? below(2) : 2 + below(2), below(REGIONS)};
        n->source = (n->region + 1) % REGIONS;
        for (int k = 0; k < 6; k++) n->values[k] = next_random(&seed);
        choose_range(n);
        add(graph, nodes, i, words, has_events && below(2) ? make_event() : NULL);
    }
    OK(urCommandBufferFinalizeExp(graph));

    ur_event_handle_t gate = below(2) ? make_gate() : NULL, *latest = NULL;
    uint32_t opening = below(RUNS);
    for (uint32_t run = 0; run < RUNS; run++) {
        if (latest && (!gate || run > opening) && below(4) == 0) OK(urEventWait(1, latest));
        for (uint32_t left = below(4); left; left--) {
            node *n = &nodes[below(count)];
            if (n->kind <= BLEND) change(graph, n, words);
        }
        bool is_gated = gate && run == 0;
        OK(urEnqueueCommandBufferExp(queues[below(2)], graph, is_gated, is_gated ? &gate : NULL,
                                     latest = make_event()));
        for (uint32_t i = 0; i < count; i++) run_alone(queues[2], &nodes[i], reference);
        if (gate && run == opening) open_gate(gate);
    }
    OK(urEventWait(1, latest));
    OK(urQueueFinish(queues[2]));
}

static void a_graph_equals_its_commands(UNUSED) {
    enum { WORDS = REGIONS * REGION_WORDS };
    ur_queue_handle_t queues[] = {make_queue(IN_ORDER), make_queue(OUT_OF_ORDER),
                                  make_queue(IN_ORDER)};
    kernels[STIR] = make_kernel("stir");
    kernels[BLEND] = make_kernel("blend");
    uint32_t *words = make_words(WORDS), *reference = make_words(WORDS), zeros[WORDS] = {0};
    for (uint32_t first = 1; first <= SEEDS; first++) {
        seed = first;
        try_seed(queues, words, reference);
        if (memcmp(words, reference, sizeof zeros) != 0) fail_msg("seed %u differs", first);
    }
    if (the.executes) assert_memory_not_equal(words, zeros, sizeof zeros);
}

RUN_SUITE(LAUNCHES, TEST(a_graph_equals_its_commands))
