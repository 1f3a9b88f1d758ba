/* Decides where the gang goes after each block, by tracking the blocks where lanes may wait. */
#include "cpu/codegen/graph.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_UNGUARDED_INSTRUCTIONS = 16 }; /* about the cost of a mispredicted skip */

typedef struct scheduler {
    zest_graph *graph;
    uint64_t *waiting; /* for each block, the set of others that may have lanes when it starts */
    uint64_t *scratch;
    size_t words;
    bool changed;
} scheduler;

static uint64_t *waiting_at(const scheduler *plan, int block) {
    return plan->waiting + block * plan->words;
}

static void add_to(uint64_t *set, int block) {
    set[block / 64] |= 1ULL << block % 64;
}

static int lowest_of(const scheduler *plan, const uint64_t *set) {
    for (size_t i = 0; i < plan->words; i++)
        if (set[i]) return (int)i * 64 + __builtin_ctzll(set[i]);
    return INT32_MAX;
}

static void raise_flag(scheduler *plan, bool *flag) {
    plan->changed |= !*flag;
    *flag = true;
}

/* Goes to the lowest block of the set, where the others keep waiting. Only `occupied` is sure to
 * have lanes. */
static int go_to_lowest(scheduler *plan, const uint64_t *set, int occupied) {
    int next = lowest_of(plan, set);
    if (next == INT32_MAX) return plan->graph->block_count - 1; /* after an endless loop */
    uint64_t *others = waiting_at(plan, next);
    for (size_t i = 0; i < plan->words; i++) others[i] |= set[i];
    others[next / 64] &= ~(1ULL << next % 64);
    plan->graph->blocks[next].may_be_empty |= next != occupied;
    return next;
}

/* Lanes that go round a loop again wait at its end. */
static int stop_of(const zest_graph *graph, int from, const zest_edge *edge) {
    return edge->target <= from ? graph->blocks[edge->target].loop_end : edge->target;
}

static bool post_dominates_parent(const zest_graph *graph, int number) {
    for (int from = number - 1; from >= graph->blocks[number].parent; from--)
        for (unsigned i = 0; i < graph->blocks[from].edge_count; i++)
            if (stop_of(graph, from, &graph->blocks[from].edges[i]) > number) return false;
    return true;
}

static bool is_cheap_with_no_lanes(const zest_block *block) {
    unsigned count = 0;
    zest_each_in_block (instruction, block->source) {
        if (zest_touches_memory(instruction) ||
            zest_primitive_of(instruction) == ZEST_PRIMITIVE_MATH)
            return false;
        count += !LLVMIsAPHINode(instruction);
    }
    return block->first_child == ZEST_NO_BLOCK && count <= MAX_UNGUARDED_INSTRUCTIONS;
}

static void find_lanes(scheduler *plan, int number) {
    const zest_graph *graph = plan->graph;
    zest_block *block = &graph->blocks[number];
    bool in_loop = block->loop != ZEST_NO_BLOCK;
    int end = in_loop ? graph->blocks[block->loop].loop_end : graph->block_count;
    if (block->loop == number)
        block->same_lanes_as = block->loop_diverges ? ZEST_NO_BLOCK : block->parent;
    else if (lowest_of(plan, waiting_at(plan, number)) > end)
        block->same_lanes_as = in_loop ? block->loop : 0;
    else
        block->same_lanes_as = post_dominates_parent(graph, number) ? block->parent : ZEST_NO_BLOCK;

    block->may_be_empty &= block->same_lanes_as == ZEST_NO_BLOCK;
    if (block->may_be_empty && !is_cheap_with_no_lanes(block))
        block->skip = go_to_lowest(plan, waiting_at(plan, number), ZEST_NO_BLOCK);
}

static void schedule_edge(scheduler *plan, int number, zest_edge *edge, bool diverges) {
    zest_graph *graph = plan->graph;
    const zest_block *block = &graph->blocks[number];
    const uint64_t *waiting = waiting_at(plan, number);
    int stop = stop_of(graph, number, edge);
    memcpy(plan->scratch, waiting, plan->words * sizeof *waiting);
    for (unsigned i = 0; i < block->edge_count; i++)
        if (diverges || &block->edges[i] == edge)
            add_to(plan->scratch, stop_of(graph, number, &block->edges[i]));
    bool surely_taken = !diverges && (!block->may_be_empty || block->skip != ZEST_NO_BLOCK);
    edge->next = go_to_lowest(plan, plan->scratch, surely_taken ? stop : ZEST_NO_BLOCK);
    if (edge->target <= number) return;

    edge->blends = waiting[stop / 64] >> stop % 64 & 1;
    for (int loop = block->loop; loop != ZEST_NO_BLOCK && stop > graph->blocks[loop].loop_end;
         loop = zest_outer_loop(graph, loop)) {
        if (edge->next > graph->blocks[loop].loop_end) continue;
        raise_flag(plan, &graph->blocks[loop].loop_diverges);
        edge->blends = true;
    }
    if (edge->blends) raise_flag(plan, &graph->blocks[stop].joins);
}

static void schedule_block(scheduler *plan, int number) {
    zest_graph *graph = plan->graph;
    zest_block *block = &graph->blocks[number];
    block->skip = ZEST_NO_BLOCK;
    if (!block->source) {
        if (graph->blocks[block->loop].loop_diverges)
            block->skip = go_to_lowest(plan, waiting_at(plan, number), ZEST_NO_BLOCK);
        return;
    }
    find_lanes(plan, number);
    if (block->loop_diverges) add_to(waiting_at(plan, number), block->loop_end);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->source);
    bool diverges =
        block->edge_count == 2 && !zest_is_uniform(zest_shape_of(graph, LLVMGetCondition(branch)));
    for (unsigned i = 0; i < block->edge_count; i++)
        schedule_edge(plan, number, &block->edges[i], diverges);
}

ze_result_t zest_graph_analyse(zest_graph *graph, unsigned columns, unsigned rows) {
    graph->columns = columns, graph->rows = rows;
    scheduler plan = {graph, .words = graph->block_count / 64 + 1};
    size_t bytes = (graph->block_count + 1) * plan.words * sizeof *plan.waiting;
    if (!(plan.waiting = malloc(bytes))) return zest_build_out_of_memory();
    plan.scratch = waiting_at(&plan, graph->block_count);
    do {
        while (zest_graph_update_shapes(graph)) continue;
        plan.changed = false;
        memset(plan.waiting, 0, bytes);
        for (int i = 0; i < graph->block_count; i++) graph->blocks[i].may_be_empty = false;
        for (int i = 0; i < graph->block_count - 1; i++) schedule_block(&plan, i);
    } while (plan.changed);
    free(plan.waiting);
    return ZE_RESULT_SUCCESS;
}
