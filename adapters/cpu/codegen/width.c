/* Chooses a kernel's gang. One that spans several registers hides the latency of each instruction
 * and shares the scalar work, until it runs out of registers. */
#include "cpu/codegen/width.h"

#include "cpu/codegen/host.h"
#include "cpu/codegen/item.h"
#include "cpu/codegen/records.h"

#include <stdlib.h>

enum {
    TRIPS = 16, /* assumed of a loop */
    MAX_WEIGHT = 1 << 20,
    MATH_COST = 24,
    GATHER_COST = 24,
    TRANSPOSE_COST = 4, /* of each field of a long record */
    LONG_RECORD = 32,
    MAX_CODE = 2000,              /* vector instructions, to bound the time to compile them */
    MAX_PRIVATE_BYTES = 32 << 10, /* of a gang, to stay in the first cache */
    MAX_GATHERS = 150,            /* more is not numerical code, and is slow to compile in lanes */
};

static bool comes_from_launch(const zest_graph *graph, LLVMValueRef value) {
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMAnd:
    case LLVMMul:
    case LLVMShl:
    case LLVMZExt:
    case LLVMTrunc:
    case LLVMLoad:
    case LLVMGetElementPtr: return comes_from_launch(graph, LLVMGetOperand(value, 0));
    default: return value == graph->nodes[ZEST_PARAMETER_LAUNCH].value;
    }
}

/* Such a loop mostly runs once: SYCL puts one around any kernel whose range it rounds up. */
static bool steps_by_global_size(const zest_graph *graph, int header) {
    LLVMValueRef phi = LLVMGetFirstInstruction(graph->blocks[header].source);
    for (; LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi))
        for (LLVMUseRef use = LLVMGetFirstUse(phi); use; use = LLVMGetNextUse(use)) {
            LLVMValueRef sum = LLVMGetUser(use);
            if (LLVMGetInstructionOpcode(sum) == LLVMAdd &&
                comes_from_launch(graph, LLVMGetOperand(sum, LLVMGetOperand(sum, 0) == phi)))
                return true;
        }
    return false;
}

/* How often a block runs. */
static uint64_t weight_of(const zest_graph *graph, int block) {
    uint64_t weight = 1;
    for (int loop = graph->blocks[block].loop; loop != ZEST_NO_BLOCK && weight < MAX_WEIGHT;
         loop = zest_outer_loop(graph, loop))
        if (zest_outer_loop(graph, loop) != ZEST_NO_BLOCK || !steps_by_global_size(graph, loop))
            weight *= TRIPS;
    return weight;
}

static uint64_t bytes_per_lane(const zest_graph *graph, const zest_node *node) {
    LLVMTypeRef type = LLVMTypeOf(node->value);
    return node->shape.varying && LLVMTypeIsSized(type) && type != graph->build->i1
               ? size_of(graph->build, type)
               : 0;
}

static bool is_used_in(const zest_graph *graph, const zest_node *node, int first, int last) {
    for (LLVMUseRef use = LLVMGetFirstUse(node->value); use; use = LLVMGetNextUse(use)) {
        const zest_node *user = zest_node_of(graph, LLVMGetUser(use));
        if (user && user->block >= first && user->block <= last &&
            !(user->block == first && LLVMIsAPHINode(user->value)))
            return true;
    }
    return false;
}

/* Of each lane, in the registers all the way round a loop. */
static uint64_t bytes_held_by(const zest_graph *graph, int header) {
    uint64_t bytes = 0;
    for (const zest_node *node = graph->nodes;
         node < graph->nodes + graph->node_count && node->block <= header; node++)
        if (node->block == header ? !!LLVMIsAPHINode(node->value)
                                  : is_used_in(graph, node, header, graph->blocks[header].loop_end))
            bytes += bytes_per_lane(graph, node);
    return bytes;
}

/* Rows cost scalar work. They repay it if they share loads, or if there are none and all that
 * matters is that lanes take the same branches. */
static bool gains_from_rows(const zest_graph *graph, int header) {
    bool accesses = false;
    for (const zest_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (graph->blocks[node->block].loop != header || !zest_address_of(node->value)) continue;
        zest_shape address = zest_shape_of(graph, zest_address_of(node->value));
        if (address.stride && !address.per_row && !address.owned) return true;
        accesses |= !zest_is_uniform(address);
    }
    return !accesses;
}

typedef struct tally {
    uint64_t cycles; /* of 16 lanes */
    uint64_t on_doubles;
    uint64_t shared;     /* what work-items would spend besides, if they ran alone */
    uint64_t walking;    /* those of accesses in which each lane walks through memory of its own */
    uint64_t code_bytes; /* of vector results, for each lane */
    unsigned gathers;
    uint64_t hottest_weight;
    int hottest_block;
    bool waits, guesses, is_narrow;
} tally;

/* Lanes share such a load. Alone, a work-item would miss the cache on it at every turn. */
static bool is_jumping_load(const zest_graph *graph, const zest_node *node) {
    int loop = graph->blocks[node->block].loop;
    if (!LLVMIsALoadInst(node->value) || node->shape.varying || loop == ZEST_NO_BLOCK) return false;
    const zest_node *address = zest_node_of(graph, zest_address_of(node->value));
    return address && address->block >= loop && !zest_walks_in_loop(graph, node->value);
}

static void add_node(const zest_graph *graph, const zest_node *node, uint64_t weight, tally *sum) {
    zest_primitive primitive = zest_primitive_of(node->value);
    uint64_t cycles = primitive == ZEST_PRIMITIVE_MATH ? MATH_COST : node->shape.varying;
    sum->code_bytes += cycles * bytes_per_lane(graph, node);
    sum->waits |= primitive >= ZEST_PRIMITIVE_BARRIER && primitive != ZEST_PRIMITIVE_STOP;
    LLVMValueRef address = zest_address_of(node->value);
    zest_shape shape = address ? zest_shape_of(graph, address) : (zest_shape){0};
    if (!zest_is_row_uniform(shape) &&
        !zest_find_record(graph, node->value, true, &(zest_record){0})) {
        cycles = GATHER_COST, sum->gathers++;
        if (zest_walks_in_loop(graph, node->value)) sum->walking += weight * cycles;
    }
    if (zest_is_strided(shape) && llabs(shape.stride) >= LONG_RECORD &&
        zest_follows_neighbour(graph, node->value)) {
        if (cycles < GATHER_COST) cycles = TRANSPOSE_COST;
        sum->walking += weight * cycles;
    }
    if (!zest_is_strided(shape))
        sum->code_bytes += zest_gathers_natively(graph->build, node->value) ? 64 : 256;
    sum->guesses |= shape.guessed;
    sum->is_narrow |=
        address && shape.stride && size_of(graph->build, zest_accessed_type(node->value)) < 4;
    if (is_jumping_load(graph, node)) sum->shared += weight * GATHER_COST;
    sum->cycles += weight * cycles;
    if (LLVMTypeOf(node->value) == LLVMDoubleTypeInContext(graph->build->context))
        sum->on_doubles += weight * cycles;
    if (cycles && weight > sum->hottest_weight)
        sum->hottest_weight = weight, sum->hottest_block = node->block;
}

void zest_choose_width(const zest_graph *graph, zest_facts *facts) {
    tally sum = {0};
    uint64_t weight = 1;
    for (int i = ZEST_PARAMETER_COUNT; i < graph->node_count; i++) {
        const zest_node *node = &graph->nodes[i];
        if (node->block != node[-1].block) weight = weight_of(graph, node->block);
        facts->has_loops |= graph->blocks[node->block].loop != ZEST_NO_BLOCK;
        add_node(graph, node, weight, &sum);
    }
    facts->gathers = sum.gathers;
    facts->cycles = 1 + (sum.cycles < MAX_WEIGHT ? sum.cycles : MAX_WEIGHT);

    unsigned register_bytes = zest_host()->vector_bytes, narrowest = register_bytes / 4;
    uint64_t room = zest_host()->isa == ZEST_ISA_AVX512 ? 24 * register_bytes : 12 * register_bytes;
    bool is_hot = sum.hottest_weight > 1;
    int hottest = graph->blocks[sum.hottest_block].loop;
    uint64_t held = is_hot ? bytes_held_by(graph, hottest) : 0;
    /* The longer a row is, the likelier it is to meet an edge, where a guess fails. */
    bool is_busy = sum.cycles > MATH_COST && 2 * sum.on_doubles < sum.cycles;
    facts->lanes = is_hot || sum.waits || (!sum.guesses && (sum.is_narrow || is_busy))
                       ? 4 * narrowest
                       : 2 * narrowest;
    while (facts->lanes > narrowest &&
           (facts->lanes * held > room ||
            facts->lanes * sum.code_bytes > (uint64_t)MAX_CODE * register_bytes ||
            facts->lanes * facts->private_bytes > MAX_PRIVATE_BYTES))
        facts->lanes /= 2;
    facts->rows = is_hot && gains_from_rows(graph, hottest) ? facts->lanes / narrowest : 1;
    /* A work-item that walks is better off alone, where LLVM can vectorise its own code. */
    if (!sum.waits && (2 * sum.walking > sum.cycles + sum.shared || sum.gathers > MAX_GATHERS))
        facts->lanes = 1;
}
