/* Learns what a kernel uses, and which gang suits it. */
#include "cpu/codegen/graph.h"

#include "cpu/codegen/item.h"
#include "cpu/codegen/records.h"
#include "cpu/codegen/width.h"

static void note_primitive(zest_facts *facts, LLVMValueRef call) {
    switch (zest_primitive_of(call)) {
    case ZEST_PRIMITIVE_BARRIER:
        facts->waits_for_cluster |= zest_ir_constant_argument(call, 0) == ZEST_SCOPE_CLUSTER;
        facts->waits_for_grid |= zest_ir_constant_argument(call, 0) > ZEST_SCOPE_CLUSTER;
        facts->has_collectives |= zest_ir_constant_argument(call, 0) == ZEST_SCOPE_SUB_GROUP;
        break;
    case ZEST_PRIMITIVE_CLUSTER_MAP:
    case ZEST_PRIMITIVE_CLUSTER_RANK_OF: facts->waits_for_cluster = true; break;
    case ZEST_PRIMITIVE_SUB_GROUP_BARRIER ... ZEST_PRIMITIVE_SUB_GROUP_FOLD:
        facts->has_collectives = true;
        break;
    case ZEST_PRIMITIVE_LOCAL_ID:
    case ZEST_PRIMITIVE_GROUP_ID:
    case ZEST_PRIMITIVE_SUB_GROUP_ID:
    case ZEST_PRIMITIVE_LANE:
    case ZEST_PRIMITIVE_LOCAL_MEMORY:
    case ZEST_PRIMITIVE_GROUP_FOLD:
    case ZEST_PRIMITIVE_GROUP_BROADCAST: break;
    default: return;
    }
    facts->sees_groups = true;
}

/* A loop that reads what another work-item may be changing could be waiting for it. */
static bool polls(const zest_graph *graph, const zest_node *node) {
    return graph->blocks[node->block].loop != ZEST_NO_BLOCK && zest_address_of(node->value) &&
           !zest_is_plain_access(node->value) && LLVMGetFirstUse(node->value);
}

ze_result_t zest_add_yields(zest_build *build, LLVMValueRef function) {
    zest_graph graph;
    ze_result_t result = zest_graph_init(&graph, build, function);
    for (int i = ZEST_PARAMETER_COUNT; i < graph.node_count; i++) {
        if (!polls(&graph, &graph.nodes[i])) continue;
        LLVMPositionBuilderBefore(build->ir, graph.nodes[i].value);
        zest_ir_call(build->ir, "zest.barrier", build->none,
                     ZEST_VALUES(zest_ir_int(build->i32, ZEST_SCOPE_YIELD)));
    }
    zest_graph_finish(&graph);
    return result;
}

/* Taking a lock writes or expects a constant. Lanes would wait for ever for the one that holds it,
 * which cannot go on without them. */
static bool takes_lock(LLVMValueRef poll) {
    if (LLVMIsAAtomicCmpXchgInst(poll)) return LLVMIsConstant(LLVMGetOperand(poll, 1));
    return LLVMIsAAtomicRMWInst(poll) && LLVMIsConstant(LLVMGetOperand(poll, 1)) &&
           (LLVMGetAtomicRMWBinOp(poll) == LLVMAtomicRMWBinOpXchg ||
            LLVMGetAtomicRMWBinOp(poll) == LLVMAtomicRMWBinOpOr);
}

/* Whether a loop only reads the same places again and again. */
static bool only_rereads(const zest_graph *graph, int loop) {
    for (int block = loop; block < graph->blocks[loop].loop_end; block++) {
        if (!graph->blocks[block].source) continue;
        zest_each_in_block (instruction, graph->blocks[block].source) {
            if (!zest_address_of(instruction)) continue;
            const zest_node *address = zest_node_of(graph, zest_address_of(instruction));
            if (!LLVMIsALoadInst(instruction) || (address && address->block >= loop)) return false;
        }
    }
    return true;
}

static void weigh(const zest_graph *graph, zest_facts *facts) {
    zest_choose_width(graph, facts);
    for (const zest_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        facts->spins |= polls(graph, node);
        facts->watches |=
            polls(graph, node) && only_rereads(graph, graph->blocks[node->block].loop);
        if (polls(graph, node) && takes_lock(node->value)) facts->lanes = 1;
        if (LLVMIsAStoreInst(node->value) && zest_is_pure_output(graph, node->value))
            facts->output_bytes += size_of(graph->build, zest_accessed_type(node->value));
    }
    if (facts->has_collectives) facts->lanes = facts->sub_group_size;
}

/* Spoils the module. */
static ze_result_t try_axis(zest_build *build, zest_facts *facts) {
    zest_variant trial = {.columns = 16,
                          .rows = 2,
                          .axis = facts->axis,
                          .row_axis = !facts->axis,
                          .flat = !facts->sees_groups,
                          .whole = true,
                          .aligned = true};
    if (!trial.flat)
        trial.rows = 1, trial.pitch = trial.group_size[0] = 64,
        trial.group_size[1] = trial.group_size[2] = 2;
    LLVMValueRef item = zest_bind(build, facts, &trial);
    uint64_t private_bytes;
    ze_result_t result = zest_place_privates(build, item, &trial, &private_bytes);
    facts->private_bytes = private_bytes / zest_variant_lanes(&trial);
    if (result == ZE_RESULT_SUCCESS)
        result = zest_ir_run_passes(build->module, "function(dce)", NULL);

    zest_graph graph = {0};
    if (result == ZE_RESULT_SUCCESS) result = zest_graph_init(&graph, build, item);
    if (result == ZE_RESULT_SUCCESS) result = zest_graph_analyse(&graph, trial.columns, trial.rows);
    if (result == ZE_RESULT_SUCCESS) weigh(&graph, facts);
    zest_graph_finish(&graph);
    return result;
}

/* A kernel may index memory so that the neighbours along a slower axis are the ones side by side.
 */
ze_result_t zest_survey(zest_build *build, zest_facts *facts) {
    unsigned axes = 1;
    zest_each_instruction (instruction, LLVMGetNamedFunction(build->module, ZEST_KERNEL_NAME)) {
        note_primitive(facts, instruction);
        if (zest_primitive_of(instruction) == ZEST_PRIMITIVE_GLOBAL_ID)
            axes |= 1U << zest_ir_constant_argument(instruction, 0);
    }
    const zest_facts known = *facts;
    for (unsigned axis = 0; axis == 0 || (axis < 3 && !known.sees_groups && facts->gathers);
         axis++) {
        if (!(axes >> axis & 1)) continue;
        zest_facts tried = known;
        tried.axis = axis;
        zest_build copy;
        zest_build_init(&copy, LLVMCloneModule(build->module));
        ze_result_t result = try_axis(&copy, &tried);
        zest_build_finish(&copy);
        if (result != ZE_RESULT_SUCCESS) return result;
        if (axis == 0 || (tried.gathers < facts->gathers && 2 * tried.cycles < facts->cycles))
            *facts = tried;
    }
    return ZE_RESULT_SUCCESS;
}
