#include "spirv/patch.h"

#include "spirv/clusters.h"
#include "spirv/kernels.h"

#include <stdlib.h>
#include <string.h>

enum { VERSION_WITH_SUB_GROUP_SIZE = 0x10100 };

/* The module is copied in sections, so that new instructions can go between them. */
typedef struct patch {
    const zest_spirv_index *index;
    const zest_call_graph *graph;
    bool emulate_clusters;
    uint32_t next_id;
    bool *stripped; /* by id: it loses its name and decorations */
    bool changed;
    zest_spirv_section head, modes, annotations, globals, functions;
    zest_spirv_section new_modes;
    zest_cluster_code clusters;
} patch;

static zest_function *function_at(const patch *p, const uint32_t *instruction, uint32_t word) {
    return zest_call_graph_find(p->graph, p->index, zest_spirv_word(instruction, word));
}

static bool is_replaced(const patch *p, const zest_function *function) {
    return p->emulate_clusters && function && function->role >= ZEST_ROLE_CLUSTER_SIZE;
}

static bool is_marker_call(const patch *p, const uint32_t *instruction) {
    if (zest_spirv_opcode(instruction) != SpvOpFunctionCall) return false;
    const zest_function *callee = function_at(p, instruction, 3);
    return callee && callee->role == ZEST_ROLE_MARKER &&
           zest_spirv_definition(p->index, instruction[1], SpvOpTypeVoid);
}

static bool is_named_size_declaration(const uint32_t *instruction) {
    const char *text;
    switch (zest_spirv_opcode(instruction)) {
    case SpvOpCapability:
        return zest_spirv_word(instruction, 1) == ZEST_CAPABILITY_SUB_GROUP_REQUIREMENTS;
    case SpvOpExtension:
        text = zest_spirv_string(instruction, 1);
        return text && !strcmp(text, ZEST_NAMED_SIZES_EXTENSION);
    case SpvOpExecutionMode:
        return zest_spirv_word(instruction, 2) == ZEST_MODE_NAMED_SUB_GROUP_SIZE ||
               zest_spirv_word(instruction, 2) == ZEST_MODE_SUB_GROUP_LANE_MAPPING;
    default: return false;
    }
}

static bool keeps_sub_group_size(const zest_function *kernel) {
    const zest_kernel_modes *modes = &kernel->modes;
    return modes->has_sub_group_size ? kernel->resolved_sub_group_size != 0
                                     : !modes->primary && !kernel->resolved_sub_group_size;
}

static bool is_stale_mode(const patch *p, const uint32_t *instruction) {
    return zest_spirv_opcode(instruction) == SpvOpExecutionMode &&
           zest_spirv_word(instruction, 2) == SpvExecutionModeSubgroupSize &&
           !keeps_sub_group_size(function_at(p, instruction, 1));
}

static bool is_stale_annotation(const patch *p, const uint32_t *instruction) {
    switch (zest_spirv_opcode(instruction)) {
    case SpvOpName:
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString: {
        uint32_t id = zest_spirv_word(instruction, 1);
        return id < p->index->bound && p->stripped[id];
    }
    default: return false;
    }
}

static bool is_dropped(const patch *p, const uint32_t *instruction) {
    return is_named_size_declaration(instruction) || is_stale_mode(p, instruction) ||
           is_marker_call(p, instruction);
}

static zest_spirv_status replace_import(patch *p, const zest_function *import) {
    zest_spirv_status status =
        p->clusters.shape ? ZEST_SPIRV_OK : zest_cluster_code_declare(&p->clusters);
    p->stripped[import->start[2]] = true;
    p->changed = true;
    return status ? status : zest_cluster_code_define(&p->clusters, import);
}

/* LLVM's translator writes a kernel as a wrapper around a function of the same name, and on the way
 * back ignores the wrapper. One with hidden parameters must stay, so the function loses its name.
 */
static bool calls_namesake(const patch *p, const zest_function *caller, const uint32_t *call) {
    if (zest_spirv_opcode(call) != SpvOpFunctionCall || !caller || !caller->emulates_clusters)
        return false;
    const zest_spirv_id *callee = zest_spirv_lookup(p->index, zest_spirv_word(call, 3));
    return callee->name && !callee->imported && !strcmp(callee->name, caller->kernel_name);
}

/* Finds what must go, and writes what does not depend on its place in the module. */
static zest_spirv_status plan(patch *p) {
    const zest_function *function = NULL;
    zest_spirv_each (instruction, p->index->module) {
        SpvOp opcode = zest_spirv_opcode(instruction);
        p->changed |= is_dropped(p, instruction);
        if (is_marker_call(p, instruction) ||
            (opcode == SpvOpFunctionParameter && is_replaced(p, function)))
            p->stripped[instruction[2]] = true;
        if (calls_namesake(p, function, instruction)) p->stripped[instruction[3]] = true;
        if (opcode != SpvOpFunction) continue;
        function = function_at(p, instruction, 2);
        if (function->resolved_sub_group_size && !keeps_sub_group_size(function)) {
            zest_spirv_emit(&p->new_modes, SpvOpExecutionMode, instruction[2],
                            SpvExecutionModeSubgroupSize, function->resolved_sub_group_size);
            p->changed = true;
        }
        zest_spirv_status status =
            is_replaced(p, function) ? replace_import(p, function) : ZEST_SPIRV_OK;
        if (status) return status;
    }
    return ZEST_SPIRV_OK;
}

static void copy(zest_spirv_section *section, const uint32_t *instruction) {
    zest_spirv_append(section, instruction, zest_spirv_length(instruction));
}

static void require_capability(patch *p, SpvCapability capability) {
    zest_spirv_each (instruction, p->index->module)
        if (zest_spirv_opcode(instruction) == SpvOpCapability &&
            zest_spirv_word(instruction, 1) == capability)
            return;
    zest_spirv_emit(&p->head, SpvOpCapability, capability);
}

static bool is_type_declaration(SpvOp opcode) {
    return !strncmp(zest_spirv_opcode_name(opcode), "OpType", strlen("OpType"));
}

/* The section that an instruction outside functions belongs to, given that of the one before. */
static zest_spirv_section *section_of(patch *p, SpvOp opcode, zest_spirv_section *section) {
    bool is_mode =
        opcode == SpvOpEntryPoint || opcode == SpvOpExecutionMode || opcode == SpvOpExecutionModeId;
    if (section == &p->head)
        return is_mode ? &p->modes : is_type_declaration(opcode) ? &p->globals : section;
    if (section == &p->modes && is_mode) return section;
    return section == &p->globals || is_type_declaration(opcode) ? &p->globals : &p->annotations;
}

static bool may_precede_prologue(SpvOp opcode) {
    return opcode == SpvOpVariable || opcode == SpvOpLine || opcode == SpvOpNoLine ||
           opcode == SpvOpExtInst;
}

/* Returns the function's OpFunctionEnd. */
static uint32_t *copy_function(patch *p, uint32_t *instruction) {
    const zest_function *function = function_at(p, instruction, 2);
    zest_spirv_section *out = &p->functions;
    enum { PARAMETERS, VARIABLES, BODY } place = function->emulates_clusters ? PARAMETERS : BODY;
    for (;; instruction += zest_spirv_length(instruction)) {
        SpvOp opcode = zest_spirv_opcode(instruction);
        if (place == PARAMETERS && opcode == SpvOpLabel) {
            zest_cluster_code_parameters(&p->clusters, out);
            place = VARIABLES;
        } else if (place == VARIABLES && !may_precede_prologue(opcode)) {
            zest_cluster_code_prologue(&p->clusters, out);
            place = BODY;
        }
        if (opcode == SpvOpFunction && function->emulates_clusters)
            zest_cluster_code_kernel(&p->clusters, function, out);
        else if (!is_replaced(p, function) && !is_dropped(p, instruction))
            copy(out, instruction);
        if (opcode == SpvOpFunctionEnd) return instruction;
    }
}

static void copy_sections(patch *p) {
    zest_spirv_section *section = &p->head;
    zest_spirv_each (instruction, p->index->module) {
        SpvOp opcode = zest_spirv_opcode(instruction);
        if (opcode == SpvOpFunction) {
            instruction = copy_function(p, instruction);
            section = &p->functions;
            continue;
        }
        if (section != &p->functions) section = section_of(p, opcode, section);
        if (opcode == SpvOpEntryPoint && p->clusters.shape &&
            function_at(p, instruction, 2)->uses & ZEST_USES_CLUSTERS)
            zest_cluster_code_entry_point(&p->clusters, instruction, section);
        else if (!is_dropped(p, instruction) && !is_stale_annotation(p, instruction))
            copy(section, instruction);
    }
}

static zest_spirv_status rewrite(patch *p, zest_spirv *out_module) {
    bool adds_modes = p->new_modes.words.count;
    zest_spirv_append(&p->head, p->index->module->words, ZEST_SPIRV_HEADER_WORDS);
    if (adds_modes) require_capability(p, SpvCapabilitySubgroupDispatch);
    if (p->clusters.shape) require_capability(p, SpvCapabilityInt64);
    copy_sections(p);

    const zest_spirv_section *rest[] = {
        &p->modes,   &p->new_modes,        &p->annotations, &p->clusters.decorations,
        &p->globals, &p->clusters.globals, &p->functions,   &p->clusters.functions};
    for (size_t i = 0; i < ZEST_COUNT(rest); i++) zest_spirv_append_section(&p->head, rest[i]);
    if (p->head.failed) return zest_spirv_out_of_memory();

    uint32_t *words = p->head.words.items;
    words[ZEST_SPIRV_BOUND_WORD] = p->next_id;
    if (adds_modes && words[ZEST_SPIRV_VERSION_WORD] < VERSION_WITH_SUB_GROUP_SIZE)
        words[ZEST_SPIRV_VERSION_WORD] = VERSION_WITH_SUB_GROUP_SIZE;
    *out_module = (zest_spirv){words, p->head.words.count};
    p->head.words.items = NULL;
    return ZEST_SPIRV_OK;
}

zest_spirv_status zest_spirv_patch(const zest_spirv_index *index, const zest_call_graph *graph,
                                   bool emulate_clusters, zest_spirv *out_module) {
    patch p = {index, graph, emulate_clusters, index->bound,
               calloc(index->bound + 1, sizeof(bool))};
    p.clusters = (zest_cluster_code){index, &p.next_id};
    zest_spirv_status status = p.stripped ? plan(&p) : zest_spirv_out_of_memory();
    *out_module = (zest_spirv){0};
    if (!status && p.changed) status = rewrite(&p, out_module);

    zest_spirv_section *sections[] = {&p.head,
                                      &p.modes,
                                      &p.annotations,
                                      &p.globals,
                                      &p.functions,
                                      &p.new_modes,
                                      &p.clusters.decorations,
                                      &p.clusters.globals,
                                      &p.clusters.functions};
    for (size_t i = 0; i < ZEST_COUNT(sections); i++) free(sections[i]->words.items);
    free(p.stripped);
    return status;
}
