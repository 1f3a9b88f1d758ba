/* Writes the gang's function, block by block as the schedule orders them. Masks and phis pass from
 * block to block in stack variables, which LLVM turns back into registers. */
#include "cpu/codegen/gang.h"

#include <stdlib.h>

typedef struct gang_block {
    LLVMBasicBlockRef start;
    LLVMValueRef mask, mask_variable;
} gang_block;

typedef struct vectoriser {
    zest_gang gang;
    gang_block *blocks;
    zest_form *phi_variables; /* by node */
} vectoriser;

#define each_phi(phi, block)                                                                       \
    for (LLVMValueRef phi = (block) ? LLVMGetFirstInstruction(block) : NULL;                       \
         (phi) && LLVMIsAPHINode(phi); (phi) = LLVMGetNextInstruction(phi))

static zest_form *variables_of(const vectoriser *at, LLVMValueRef phi) {
    return &at->phi_variables[form_of(&at->gang, phi) - at->gang.forms];
}

static LLVMValueRef no_lanes(const zest_gang *gang) {
    return LLVMConstNull(zest_wide_type(gang, gang->build->i1));
}

static LLVMValueRef new_variable(zest_build *build, LLVMValueRef value) {
    LLVMValueRef variable = zest_build_variable(build, LLVMTypeOf(value));
    LLVMBuildStore(build->ir, value, variable);
    return variable;
}

/* Called in the block's parent, which runs once before each time that it does. */
static void open_block(vectoriser *at, int number) {
    zest_gang *gang = &at->gang;
    zest_build *build = gang->build;
    const zest_block *block = &gang->graph.blocks[number];
    if (block->same_lanes_as == ZEST_NO_BLOCK)
        at->blocks[number].mask_variable = new_variable(build, no_lanes(gang));
    each_phi (phi, block->source) {
        zest_form *variables = variables_of(at, phi);
        zest_shape shape = shape_of(gang, phi);
        for (unsigned row = 0; row < base_count(gang, shape); row++)
            variables->bases[row] = new_variable(build, LLVMGetPoison(LLVMTypeOf(phi)));
        if (shape.guessed) variables->holds = new_variable(build, LLVMGetPoison(build->i1));
        if (!zest_is_strided(shape))
            variables->vector =
                new_variable(build, LLVMGetPoison(zest_wide_type(gang, LLVMTypeOf(phi))));
    }
}

static void read_phi(vectoriser *at, LLVMValueRef phi) {
    zest_build *build = at->gang.build;
    const zest_form *variables = variables_of(at, phi);
    zest_form *form = form_of(&at->gang, phi);
    for (unsigned row = 0; row < ZEST_MAX_ROWS && variables->bases[row]; row++)
        form->bases[row] = read_variable(build, variables->bases[row]);
    if (variables->holds) form->holds = read_variable(build, variables->holds);
    if (variables->vector) form->vector = read_variable(build, variables->vector);
}

/* Only the lanes in `mask` change, unless it is NULL. */
static void write_phi(vectoriser *at, LLVMValueRef phi, LLVMBasicBlockRef from, LLVMValueRef mask) {
    zest_gang *gang = &at->gang;
    zest_build *build = gang->build;
    unsigned index = 0;
    while (LLVMGetIncomingBlock(phi, index) != from) index++;
    LLVMValueRef value = LLVMGetIncomingValue(phi, index);
    const zest_form *variables = variables_of(at, phi);
    for (unsigned row = 0; row < ZEST_MAX_ROWS && variables->bases[row]; row++)
        LLVMBuildStore(build->ir, zest_base_of(gang, value, row), variables->bases[row]);
    if (variables->holds) LLVMBuildStore(build->ir, zest_holds(gang, value), variables->holds);
    if (!variables->vector) return;
    LLVMValueRef vector = zest_vector_of(gang, value);
    if (mask) vector = zest_blend(gang, mask, vector, read_variable(build, variables->vector));
    LLVMBuildStore(build->ir, vector, variables->vector);
}

static void send_lanes(vectoriser *at, const zest_block *from, const zest_edge *edge,
                       LLVMValueRef mask) {
    zest_build *build = at->gang.build;
    each_phi (phi, at->gang.graph.blocks[edge->target].source)
        write_phi(at, phi, from->source, edge->blends ? mask : NULL);
    LLVMValueRef variable = at->blocks[edge->target].mask_variable;
    if (!variable) return;
    if (edge->blends) mask = operate(build, LLVMOr, mask, read_variable(build, variable));
    LLVMBuildStore(build->ir, mask, variable);
}

static void take_edge(vectoriser *at, const zest_block *from, const zest_edge *edge) {
    send_lanes(at, from, edge, at->gang.mask);
    LLVMBuildBr(at->gang.build->ir, at->blocks[edge->next].start);
}

static void emit_branch(vectoriser *at, const zest_block *block) {
    zest_gang *gang = &at->gang;
    zest_build *build = gang->build;
    if (block->edge_count == 1) {
        take_edge(at, block, &block->edges[0]);
        return;
    }
    LLVMValueRef condition =
        zest_narrowest_of(gang, LLVMGetCondition(LLVMGetBasicBlockTerminator(block->source)));
    if (LLVMTypeOf(condition) != build->i1) {
        send_lanes(at, block, &block->edges[0], zest_active_where(gang, condition));
        condition = LLVMBuildNot(build->ir, condition, "");
        send_lanes(at, block, &block->edges[1], zest_active_where(gang, condition));
        LLVMBuildBr(build->ir, at->blocks[block->edges[0].next].start);
        return;
    }
    if (block->may_be_empty && block->skip == ZEST_NO_BLOCK)
        condition = LLVMBuildFreeze(build->ir, condition, "");
    LLVMBasicBlockRef ways[] = {zest_build_block(build), zest_build_block(build)};
    LLVMBuildCondBr(build->ir, condition, ways[0], ways[1]);
    for (unsigned i = 0; i < 2; i++) {
        zest_build_enter(build, ways[i]);
        take_edge(at, block, &block->edges[i]);
    }
}

static void emit_position(zest_gang *gang, LLVMValueRef call, bool is_row) {
    for (unsigned row = 0; row < gang->rows; row++)
        form_of(gang, call)->bases[row] = zest_ir_int(gang->build->i32, is_row ? row : 0);
}

static void emit_plain(zest_gang *gang, LLVMValueRef instruction) {
    if (!shape_of(gang, instruction).varying) {
        zest_emit_bases(gang, instruction);
        return;
    }
    LLVMValueRef vector = zest_widen(gang, instruction);
    zest_define(gang, instruction, vector ? vector : zest_for_each_lane(gang, instruction, NULL));
}

static void emit_call(zest_gang *gang, LLVMValueRef call) {
    zest_primitive primitive = zest_primitive_of(call);
    bool is_row = zest_is_call_to(call, ZEST_ROW_NAME);
    if (primitive == ZEST_PRIMITIVE_MATH)
        zest_emit_math(gang, call);
    else if (primitive != ZEST_PRIMITIVE_NONE)
        zest_emit_collective(gang, call);
    else if (is_row || zest_is_call_to(call, ZEST_COLUMN_NAME))
        emit_position(gang, call, is_row);
    else
        emit_plain(gang, call);
}

static void emit_instruction(vectoriser *at, LLVMValueRef instruction) {
    zest_gang *gang = &at->gang;
    if (LLVMIsATerminatorInst(instruction) || form_of(gang, instruction)->emitted) return;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMPHI: read_phi(at, instruction); break;
    case LLVMCall: emit_call(gang, instruction); break;
    case LLVMLoad:
    case LLVMStore: zest_emit_access(gang, instruction); break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg: zest_emit_atomic(gang, instruction); break;
    default: emit_plain(gang, instruction);
    }
}

static void find_mask(vectoriser *at, int number) {
    zest_gang *gang = &at->gang;
    zest_build *build = gang->build;
    const zest_block *block = &gang->graph.blocks[number];
    gang_block *own = &at->blocks[number];
    if (own->mask_variable)
        own->mask = read_variable(build, own->mask_variable);
    else if (number)
        own->mask = at->blocks[block->same_lanes_as].mask;
    gang->mask = own->mask;
    if (block->loop_diverges) LLVMBuildStore(build->ir, no_lanes(gang), own->mask_variable);
    if (block->skip == ZEST_NO_BLOCK) return;
    LLVMBasicBlockRef body = zest_build_block(build);
    LLVMBuildCondBr(build->ir, zest_any(gang, gang->mask), body, at->blocks[block->skip].start);
    zest_build_enter(build, body);
}

static void end_loop(vectoriser *at, const zest_block *end) {
    zest_build *build = at->gang.build;
    const gang_block *header = &at->blocks[end->loop];
    if (!header->mask_variable) {
        LLVMBuildBr(build->ir, header->start);
        return;
    }
    LLVMValueRef goes_on = zest_any(&at->gang, read_variable(build, header->mask_variable));
    LLVMBuildCondBr(build->ir, goes_on, header->start, at->blocks[end->skip].start);
}

static void emit_block(vectoriser *at, int number) {
    zest_gang *gang = &at->gang;
    const zest_block *block = &gang->graph.blocks[number];
    zest_build_enter(gang->build, at->blocks[number].start);
    if (number == gang->graph.block_count - 1) {
        LLVMBuildRet(gang->build->ir, zest_ir_int(gang->build->i32, ZEST_STATE_ENDED));
    } else if (!block->source) {
        end_loop(at, block);
    } else {
        find_mask(at, number);
        zest_each_in_block (instruction, block->source) emit_instruction(at, instruction);
        for (int child = block->first_child; child != ZEST_NO_BLOCK;
             child = gang->graph.blocks[child].next_sibling)
            open_block(at, child);
        emit_branch(at, block);
    }
}

/* The entry block holds only stack variables, so that a gang can resume anywhere after it. */
static void emit_function(vectoriser *at) {
    zest_gang *gang = &at->gang;
    zest_build *build = gang->build;
    gang->function = zest_add_gang_function(build, "gang", build->i32);
    for (unsigned i = 0; i < ZEST_PARAMETER_COUNT; i++)
        gang->forms[i].bases[0] = LLVMGetParam(gang->function, i);
    for (unsigned i = 0; i < ZEST_STAGES; i++)
        gang->stages[i] =
            aligned(zest_build_variable(build, LLVMArrayType2(build->i64, ZEST_MAX_LANES)), 64);
    for (int i = 0; i < gang->graph.block_count; i++) at->blocks[i].start = zest_build_block(build);
    LLVMBuildBr(build->ir, at->blocks[0].start);
    at->blocks[0].mask = LLVMConstAllOnes(LLVMTypeOf(no_lanes(gang)));
    for (int i = 0; i < gang->graph.block_count; i++) emit_block(at, i);
}

ze_result_t zest_vectorise(zest_build *build, LLVMValueRef item, const zest_variant *variant,
                           LLVMValueRef *out_gang) {
    vectoriser at = {{build, variant, .columns = variant->columns, .rows = variant->rows,
                      .lanes = zest_variant_lanes(variant)}};
    zest_graph *graph = &at.gang.graph;
    ze_result_t result = zest_graph_init(graph, build, item);
    if (result == ZE_RESULT_SUCCESS)
        result = zest_graph_analyse(graph, variant->columns, variant->rows);
    if (result == ZE_RESULT_SUCCESS) {
        at.gang.forms = calloc(graph->node_count, sizeof *at.gang.forms);
        at.phi_variables = calloc(graph->node_count, sizeof *at.phi_variables);
        at.blocks = calloc(graph->block_count, sizeof *at.blocks);
        if (!at.gang.forms || !at.phi_variables || !at.blocks) result = zest_build_out_of_memory();
    }
    if (result == ZE_RESULT_SUCCESS) {
        emit_function(&at);
        LLVMDeleteFunction(item);
        *out_gang = at.gang.function;
    }
    free(at.gang.forms);
    free(at.phi_variables);
    free(at.blocks);
    zest_graph_finish(graph);
    return result;
}
