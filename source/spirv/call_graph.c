#include "spirv/call_graph.h"

#include "spirv/facts.h"

#include <stdlib.h>
#include <string.h>

enum { ANY_POINTER = 0 };

static const struct {
    const char *name;
    zest_function_role role;
    zest_kernel_use use;
} known_functions[] = {
    {"__zest_primary_sub_group_size", ZEST_ROLE_MARKER, ZEST_USES_PRIMARY_MARKER},
    {"__zest_automatic_sub_group_size", ZEST_ROLE_MARKER, ZEST_USES_AUTOMATIC_MARKER},
    {"__zest_cluster_size", ZEST_ROLE_CLUSTER_SIZE, ZEST_USES_CLUSTER_SIZE},
    {"__zest_cluster_barrier", ZEST_ROLE_CLUSTER_BARRIER, ZEST_USES_CLUSTER_BARRIER},
    {"__zest_cluster_map", ZEST_ROLE_CLUSTER_MAP, ZEST_USES_CLUSTER_MAP},
    {"__zest_cluster_rank_of", ZEST_ROLE_CLUSTER_MAP, ZEST_USES_CLUSTER_MAP},
};

zest_function *zest_call_graph_find(const zest_call_graph *graph, const zest_spirv_index *index,
                                    uint32_t id) {
    uint32_t position = zest_spirv_lookup(index, id)->function;
    return position ? &graph->functions.items[position] : NULL;
}

static zest_function describe(const zest_spirv_id *id) {
    zest_function function = {.start = id->definition};
    for (size_t i = 0; id->name && i < ZEST_COUNT(known_functions); i++)
        if (!strcmp(id->name, known_functions[i].name) &&
            (id->imported || known_functions[i].role == ZEST_ROLE_MARKER)) {
            function.role = known_functions[i].role;
            function.uses = known_functions[i].use;
        }
    return function;
}

static zest_spirv_status add_functions(zest_call_graph *graph, zest_spirv_index *index) {
    zest_function *open = NULL;
    SpvOp previous = SpvOpNop;
    zest_spirv_each (instruction, index->module) {
        SpvOp opcode = zest_spirv_opcode(instruction);
        if (opcode == SpvOpFunction) {
            if (open || zest_spirv_length(instruction) != 5)
                return zest_spirv_reject(index, instruction, "is malformed or inside a function");
            zest_spirv_id *id = &index->ids[instruction[2]];
            id->function = (uint32_t)graph->functions.count;
            if (!zest_array_push(&graph->functions, describe(id)))
                return zest_spirv_out_of_memory();
            open = &graph->functions.items[id->function];
        } else if (opcode == SpvOpFunctionParameter) {
            if (!open || (previous != SpvOpFunction && previous != SpvOpFunctionParameter))
                return zest_spirv_reject(index, instruction, "is not at the start of a function");
            open->parameter_count++;
        } else if (opcode == SpvOpFunctionEnd) {
            open = NULL;
        }
        if (opcode != SpvOpLine && opcode != SpvOpNoLine) previous = opcode;
    }
    return open ? zest_spirv_reject(index, open->start, "has no end") : ZEST_SPIRV_OK;
}

static bool add_call(zest_call_graph *graph, uint32_t caller, uint32_t callee, bool crosses) {
    zest_function *function = &graph->functions.items[callee];
    if (!zest_array_push(&graph->calls, (zest_call){caller, function->first_call, crosses}))
        return false;
    function->first_call = (uint32_t)graph->calls.count;
    function->called = true;
    return true;
}

static bool is_grid_barrier(const zest_spirv_index *index, const uint32_t *barrier) {
    return zest_spirv_constant(index, zest_spirv_word(barrier, 1)) == SpvScopeDevice;
}

static bool add_calls(zest_call_graph *graph, const zest_spirv_index *index, bool linked) {
    uint32_t current = 0;
    bool ok = true;
    zest_spirv_each (instruction, index->module) {
        uint32_t callee = zest_spirv_lookup(index, zest_spirv_word(instruction, 3))->function;
        switch (zest_spirv_opcode(instruction)) {
        case SpvOpFunction: current = index->ids[instruction[2]].function; break;
        case SpvOpFunctionCall: ok = !callee || add_call(graph, current, callee, false); break;
        case SpvOpFunctionPointerCallINTEL:
            ok = add_call(graph, current, ANY_POINTER, linked);
            break;
        case SpvOpConstantFunctionPointerINTEL:
            ok = !callee || add_call(graph, ANY_POINTER, callee, false);
            break;
        case SpvOpControlBarrier:
            if (is_grid_barrier(index, instruction))
                graph->functions.items[current].uses |= ZEST_USES_GRID_BARRIER;
            break;
        default: break;
        }
        if (!ok) return false;
    }
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const zest_spirv_id *const *)a)->name,
                  (*(const zest_spirv_id *const *)b)->name);
}

/* An import calls the export of its name. */
static bool add_links(zest_call_graph *graph, const zest_spirv_index *indexes, size_t count) {
    ZEST_ARRAY(const zest_spirv_id *) exports = {0}, imports = {0};
    bool ok = true;
    for (const zest_spirv_index *index = indexes; index < indexes + count; index++)
        zest_spirv_each (instruction, index->module) {
            if (zest_spirv_opcode(instruction) != SpvOpFunction) continue;
            const zest_spirv_id *id = &index->ids[instruction[2]];
            if (id->name && id->exported) ok = ok && zest_array_push(&exports, id);
            if (id->name && id->imported) ok = ok && zest_array_push(&imports, id);
        }
    if (ok && exports.count) {
        qsort(exports.items, exports.count, sizeof *exports.items, compare_names);
        zest_array_each (import, &imports) {
            const zest_spirv_id **export =
                bsearch(import, exports.items, exports.count, sizeof *exports.items, compare_names);
            ok = ok && (!export || add_call(graph, (*import)->function, (*export)->function, true));
        }
    }
    free(exports.items);
    free(imports.items);
    return ok;
}

/* A function is visited again only when it gains a flag, so a few times at most. */
static bool pass_uses_to_callers(zest_call_graph *graph) {
    zest_function *functions = graph->functions.items;
    uint32_t *stack = malloc(graph->functions.count * sizeof *stack);
    if (!stack) return false;
    size_t depth = 0;
    for (uint32_t i = 0; i < graph->functions.count; i++)
        if ((functions[i].pending = functions[i].uses)) stack[depth++] = i;
    while (depth) {
        zest_function *callee = &functions[stack[--depth]];
        callee->pending = false;
        for (uint32_t i = callee->first_call; i; i = graph->calls.items[i - 1].next) {
            const zest_call *call = &graph->calls.items[i - 1];
            zest_function *caller = &functions[call->caller];
            uint32_t uses = callee->uses;
            if (call->crosses_modules && uses & ZEST_USES_CLUSTERS)
                uses |= ZEST_USES_LINKED_CLUSTERS;
            if (!(uses & ~caller->uses)) continue;
            caller->uses |= uses;
            if (!caller->pending) stack[depth++] = call->caller;
            caller->pending = true;
        }
    }
    free(stack);
    return true;
}

zest_spirv_status zest_call_graph_init(zest_call_graph *graph, zest_spirv_index *indexes,
                                       size_t count) {
    if (!zest_array_push(&graph->functions, (zest_function){0})) return zest_spirv_out_of_memory();
    for (size_t i = 0; i < count; i++) {
        zest_spirv_status status = add_functions(graph, &indexes[i]);
        if (status) return status;
        if (!add_calls(graph, &indexes[i], count > 1)) return zest_spirv_out_of_memory();
    }
    bool ok = (count == 1 || add_links(graph, indexes, count)) && pass_uses_to_callers(graph);
    return ok ? ZEST_SPIRV_OK : zest_spirv_out_of_memory();
}

void zest_call_graph_finish(zest_call_graph *graph) {
    free(graph->functions.items);
    free(graph->calls.items);
}
