/* Numbers the blocks and the values, and finds dominators and loops. */
#include "cpu/codegen/graph.h"

#include "base/log.h"

#include <stdlib.h>

enum { MAX_BLOCKS = 30000 }; /* the schedule needs a bit for each pair */

bool zest_index_init(zest_index *index, size_t capacity) {
    size_t size = 16;
    while (size < 2 * capacity) size *= 2;
    index->mask = size - 1;
    return (index->slots = calloc(size, sizeof *index->slots));
}

static struct zest_index_slot *slot_for(const zest_index *index, const void *key) {
    size_t i = (uintptr_t)key * 0x9e3779b97f4a7c15U >> 32;
    while (index->slots[i &= index->mask].key && index->slots[i].key != key) i++;
    return &index->slots[i];
}

void zest_index_set(zest_index *index, const void *key, int number) {
    *slot_for(index, key) = (struct zest_index_slot){key, number};
}

int zest_index_find(const zest_index *index, const void *key) {
    const struct zest_index_slot *slot = slot_for(index, key);
    return slot->key ? slot->number : -1;
}

zest_node *zest_node_of(const zest_graph *graph, LLVMValueRef value) {
    int number = zest_index_find(&graph->index, value);
    return number < 0 ? NULL : &graph->nodes[number];
}

unsigned zest_operand_count(LLVMValueRef instruction) {
    return (unsigned)LLVMGetNumOperands(instruction) - !!LLVMIsACallInst(instruction);
}

/* A block while it is numbered in postorder, the entry last. */
typedef struct draft {
    LLVMBasicBlockRef source;
    int dominator, loop, outer_loop, parent, first_child, next_sibling, number;
} draft;

typedef struct ordering {
    zest_graph *graph;
    draft *drafts;
    int count, *stack;
} ordering;

static int number_of(const ordering *order, LLVMBasicBlockRef block) {
    return zest_index_find(&order->graph->index, block);
}

static int predecessor_of(const ordering *order, LLVMUseRef use) {
    return number_of(order, LLVMGetInstructionParent(LLVMGetUser(use)));
}

static LLVMUseRef first_edge_to(const draft *block) {
    return LLVMGetFirstUse(LLVMBasicBlockAsValue(block->source));
}

/* The search's own stack grows down from the end of `drafts`. */
static void number_in_postorder(ordering *order, LLVMValueRef function, int capacity) {
    int top = capacity - 1;
    order->drafts[top] = (draft){LLVMGetEntryBasicBlock(function)};
    while (top < capacity) {
        draft *at = &order->drafts[top];
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(at->source);
        if (at->number == (int)LLVMGetNumSuccessors(branch)) {
            zest_index_set(&order->graph->index, at->source, order->count);
            order->drafts[order->count++] = (draft){at->source, -1, -1, -1, -1, -1, -1, -1};
            top++;
            continue;
        }
        LLVMBasicBlockRef next = LLVMGetSuccessor(branch, at->number++);
        if (number_of(order, next) >= 0) continue;
        zest_index_set(&order->graph->index, next, 0);
        order->drafts[--top] = (draft){next};
    }
}

/* One pass over the forward edges is enough if the loops turn out to be reducible. */
static void find_dominators(ordering *order) {
    draft *drafts = order->drafts;
    for (int block = order->count - 2; block >= 0; block--) {
        int common = -1;
        for (LLVMUseRef use = first_edge_to(&drafts[block]); use; use = LLVMGetNextUse(use)) {
            int other = predecessor_of(order, use);
            if (other <= block) continue;
            if (common < 0) common = other;
            while (common != other) {
                int *deeper = common < other ? &common : &other;
                *deeper = drafts[*deeper].dominator;
            }
        }
        drafts[block].dominator = common;
    }
}

static void mark_loop(ordering *order, int header, int latch) {
    draft *drafts = order->drafts;
    drafts[header].outer_loop = drafts[header].loop;
    drafts[header].loop = drafts[latch].loop = header;
    int depth = 0;
    if (latch != header) order->stack[depth++] = latch;
    while (depth) {
        const draft *block = &drafts[order->stack[--depth]];
        for (LLVMUseRef use = first_edge_to(block); use; use = LLVMGetNextUse(use)) {
            int earlier = predecessor_of(order, use);
            if (earlier < 0 || drafts[earlier].loop == header) continue;
            drafts[earlier].loop = header;
            order->stack[depth++] = earlier;
        }
    }
}

/* False if one has several entries. */
static bool find_loops(ordering *order) {
    for (int block = order->count - 1; block >= 0; block--)
        for (LLVMUseRef use = first_edge_to(&order->drafts[block]); use;
             use = LLVMGetNextUse(use)) {
            int from = predecessor_of(order, use), above = from;
            if (from < 0 || from > block) continue;
            while (above < block) above = order->drafts[above].dominator;
            if (above != block) return false;
            mark_loop(order, block, from);
        }
    return true;
}

static bool loop_holds(const draft *drafts, int header, int block) {
    int loop = drafts[block].loop;
    while (loop >= 0 && loop != header) loop = drafts[loop].outer_loop;
    return loop == header;
}

static void find_parents(ordering *order) {
    draft *drafts = order->drafts;
    for (int block = 0; block < order->count - 1; block++) {
        int parent = drafts[block].dominator;
        while (!loop_holds(drafts, drafts[parent].loop, block))
            parent = drafts[drafts[parent].loop].dominator;
        drafts[block].parent = parent;
        drafts[block].next_sibling = drafts[parent].first_child;
        drafts[parent].first_child = block;
    }
}

static int add_block(zest_graph *graph, LLVMBasicBlockRef source, int parent, int loop) {
    graph->blocks[graph->block_count] = (zest_block){
        .source = source, .parent = parent, .loop = loop, .first_child = ZEST_NO_BLOCK};
    return graph->block_count++;
}

static void number_in_preorder(ordering *order) {
    zest_graph *graph = order->graph;
    draft *drafts = order->drafts;
    for (int block = order->count - 1; block >= 0;) {
        draft *at = &drafts[block];
        at->number = graph->block_count;
        add_block(graph, at->source, at->parent < 0 ? ZEST_NO_BLOCK : drafts[at->parent].number,
                  at->loop < 0 ? ZEST_NO_BLOCK : drafts[at->loop].number);
        int next = at->first_child;
        for (; next < 0 && block >= 0; block = drafts[block].parent) {
            int number = drafts[block].number;
            if (drafts[block].loop == block)
                graph->blocks[number].loop_end = add_block(graph, NULL, ZEST_NO_BLOCK, number);
            next = drafts[block].next_sibling;
        }
        block = next;
    }
    add_block(graph, NULL, ZEST_NO_BLOCK, ZEST_NO_BLOCK);
    for (int i = 0; i < order->count; i++)
        zest_index_set(&graph->index, drafts[i].source, drafts[i].number);
}

static void link_block(zest_graph *graph, int number) {
    zest_block *block = &graph->blocks[number];
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->source);
    unsigned count = LLVMGetNumSuccessors(branch);
    if (count == 2 && LLVMGetSuccessor(branch, 0) == LLVMGetSuccessor(branch, 1)) count = 1;
    block->edge_count = count ? count : 1;
    block->edges[0].target = graph->block_count - 1;
    for (unsigned i = 0; i < count; i++)
        block->edges[i].target = zest_index_find(&graph->index, LLVMGetSuccessor(branch, i));
    if (block->parent == ZEST_NO_BLOCK) return;
    block->next_sibling = graph->blocks[block->parent].first_child;
    graph->blocks[block->parent].first_child = number;
}

static void add_node(zest_graph *graph, LLVMValueRef value, int block) {
    zest_index_set(&graph->index, value, graph->node_count);
    graph->nodes[graph->node_count++] = (zest_node){.value = value, .block = block};
}

static void fill_graph(ordering *order, LLVMValueRef function, int block_count) {
    zest_graph *graph = order->graph;
    number_in_postorder(order, function, block_count);
    find_dominators(order);
    if (!find_loops(order)) return;
    find_parents(order);
    number_in_preorder(order);
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        add_node(graph, LLVMGetParam(function, i), 0);
    for (int block = 0; block < graph->block_count; block++) {
        if (!graph->blocks[block].source) continue;
        link_block(graph, block);
        zest_each_in_block (instruction, graph->blocks[block].source)
            if (!LLVMIsATerminatorInst(instruction)) add_node(graph, instruction, block);
    }
}

/* Leaves no blocks if a loop is irreducible. */
static ze_result_t try_graph(zest_graph *graph, zest_build *build, LLVMValueRef function,
                             const char *passes) {
    *graph = (zest_graph){.build = build};
    ze_result_t result = zest_ir_run_passes(build->module, passes, NULL);
    if (result != ZE_RESULT_SUCCESS) return result;
    size_t blocks = LLVMCountBasicBlocks(function), values = LLVMCountParams(function);
    if (blocks > MAX_BLOCKS)
        return zest_fail(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
                         "the kernel has %zu basic blocks, and the CPU device takes %d", blocks,
                         MAX_BLOCKS);
    zest_each_instruction (instruction, function) values++;
    ordering order = {graph, calloc(blocks, sizeof(draft)), .stack = calloc(blocks, sizeof(int))};
    graph->blocks = calloc(2 * blocks + 1, sizeof *graph->blocks);
    graph->nodes = calloc(values, sizeof *graph->nodes);
    bool allocated = zest_index_init(&graph->index, blocks + values) && order.drafts &&
                     order.stack && graph->blocks && graph->nodes;
    if (allocated) fill_graph(&order, function, (int)blocks);
    free(order.drafts);
    free(order.stack);
    return allocated ? ZE_RESULT_SUCCESS : zest_build_out_of_memory();
}

ze_result_t zest_graph_init(zest_graph *graph, zest_build *build, LLVMValueRef function) {
    ze_result_t result =
        try_graph(graph, build, function, "function(lower-switch,loop-simplify,lcssa)");
    if (result != ZE_RESULT_SUCCESS || graph->block_count) return result;
    zest_graph_finish(graph);
    /* LLVM 21 loses phi operands when a block branches to two entries of a loop, so it gets none.
     */
    result = try_graph(graph, build, function,
                       "function(reg2mem,fix-irreducible,mem2reg,loop-simplify,lcssa)");
    if (result != ZE_RESULT_SUCCESS || graph->block_count) return result;
    return zest_fail(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
                     "the kernel's loops cannot be untangled");
}

void zest_graph_finish(zest_graph *graph) {
    free(graph->blocks);
    free(graph->nodes);
    free(graph->index.slots);
}
