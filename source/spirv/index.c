#include "spirv/index.h"

#include "base/log.h"

#include <stdlib.h>

enum {
    POINTER_BYTES = 8,
    DPCPP_HOST_ACCESS = 6147, /* from the draft of SPV_INTEL_global_variable_host_access */
};

const zest_spirv_id *zest_spirv_lookup(const zest_spirv_index *index, uint32_t id) {
    static const zest_spirv_id unknown;
    return id && id < index->bound ? &index->ids[id] : &unknown;
}

const uint32_t *zest_spirv_definition(const zest_spirv_index *index, uint32_t id, SpvOp opcode) {
    const uint32_t *definition = zest_spirv_lookup(index, id)->definition;
    return definition && zest_spirv_opcode(definition) == opcode ? definition : NULL;
}

uint32_t zest_spirv_constant(const zest_spirv_index *index, uint32_t id) {
    const uint32_t *constant = zest_spirv_definition(index, id, SpvOpConstant);
    return constant && !zest_spirv_word(constant, 4) ? zest_spirv_word(constant, 3) : 0;
}

zest_spirv_status zest_spirv_reject(const zest_spirv_index *index, const uint32_t *instruction,
                                    const char *problem) {
    return zest_fail(ZEST_SPIRV_MALFORMED, "%s at word %td %s",
                     zest_spirv_opcode_name(zest_spirv_opcode(instruction)),
                     instruction - index->module->words, problem);
}

zest_spirv_status zest_spirv_out_of_memory(void) {
    return zest_fail(ZEST_SPIRV_OUT_OF_MEMORY, "no memory to prepare the SPIR-V module");
}

static uint64_t round_up(uint64_t size, uint32_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

static void set_layout(zest_spirv_id *type, uint64_t size, uint64_t alignment) {
    if (!size || size > UINT32_MAX) return;
    type->size = (uint32_t)size;
    type->alignment = (uint32_t)alignment;
}

static void lay_out_struct(const zest_spirv_index *index, zest_spirv_id *type) {
    uint64_t size = 0;
    uint32_t largest_alignment = 1;
    for (uint32_t i = 2; i < zest_spirv_length(type->definition); i++) {
        const zest_spirv_id *member = zest_spirv_lookup(index, type->definition[i]);
        if (!member->size) return;
        uint32_t alignment = type->packed ? 1 : member->alignment;
        size = round_up(size, alignment) + member->size;
        if (alignment > largest_alignment) largest_alignment = alignment;
    }
    set_layout(type, round_up(size, largest_alignment), largest_alignment);
}

/* A type follows its parts and its decorations, so one pass settles every layout. */
static void lay_out(const zest_spirv_index *index, zest_spirv_id *type) {
    uint32_t operand = zest_spirv_word(type->definition, 2);
    uint32_t count = zest_spirv_word(type->definition, 3);
    const zest_spirv_id *element = zest_spirv_lookup(index, operand);
    switch (zest_spirv_opcode(type->definition)) {
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        if (operand >= 8 && !(operand & (operand - 1))) set_layout(type, operand / 8, operand / 8);
        break;
    case SpvOpTypePointer:
    case SpvOpTypeUntypedPointerKHR: set_layout(type, POINTER_BYTES, POINTER_BYTES); break;
    case SpvOpTypeVector: {
        uint64_t size = (uint64_t)element->size * (count == 3 ? 4 : count);
        if (!(size & (size - 1))) set_layout(type, size, size);
        break;
    }
    case SpvOpTypeArray:
        set_layout(type, (uint64_t)element->size * zest_spirv_constant(index, count),
                   element->alignment);
        break;
    case SpvOpTypeStruct: lay_out_struct(index, type); break;
    default: break;
    }
}

static void note_decoration(zest_spirv_id *target, const uint32_t *instruction) {
    uint32_t decoration = zest_spirv_word(instruction, 2);
    if (decoration == SpvDecorationCPacked) target->packed = true;
    if (decoration == SpvDecorationHostAccessINTEL || decoration == DPCPP_HOST_ACCESS)
        target->has_host_name = true;
    if (decoration != SpvDecorationLinkageAttributes) return;
    target->name = zest_spirv_string(instruction, 3);
    if (!target->name) return;
    uint32_t linkage = zest_spirv_word(instruction, 3 + zest_spirv_string_words(target->name));
    target->imported = linkage == SpvLinkageTypeImport;
    target->exported = !target->imported;
}

/* The position of the word that holds the id which an instruction defines or describes, or 0. */
static uint32_t subject_word(const uint32_t *instruction) {
    SpvOp opcode = zest_spirv_opcode(instruction);
    if (opcode == SpvOpName || opcode == SpvOpDecorate || opcode == SpvOpTypeForwardPointer)
        return 1;
    bool has_type, has_result;
    zest_spirv_opcode_results(opcode, &has_type, &has_result);
    return has_result ? 1 + has_type : 0;
}

/* Older compilers gather equal decorations in groups. */
static void note_group(zest_spirv_index *index, const uint32_t *instruction) {
    bool packed = zest_spirv_lookup(index, zest_spirv_word(instruction, 1))->packed;
    for (uint32_t i = 2; packed && i < zest_spirv_length(instruction); i++)
        if (instruction[i] < index->bound) index->ids[instruction[i]].packed = true;
}

static zest_spirv_status note(zest_spirv_index *index, const uint32_t *instruction) {
    if (zest_spirv_opcode(instruction) == SpvOpGroupDecorate) note_group(index, instruction);
    uint32_t position = subject_word(instruction);
    if (!position) return ZEST_SPIRV_OK;
    uint32_t id = zest_spirv_word(instruction, position);
    if (!id || id >= index->bound)
        return zest_spirv_reject(index, instruction, "has an id outside the module's bound");
    zest_spirv_id *entry = &index->ids[id];
    switch (zest_spirv_opcode(instruction)) {
    case SpvOpName:
        if (!entry->name) entry->name = zest_spirv_string(instruction, 2);
        break;
    case SpvOpDecorate: note_decoration(entry, instruction); break;
    case SpvOpTypeForwardPointer: set_layout(entry, POINTER_BYTES, POINTER_BYTES); break;
    default:
        if (entry->definition)
            return zest_spirv_reject(index, instruction, "defines an id for the second time");
        entry->definition = instruction;
        lay_out(index, entry);
    }
    return ZEST_SPIRV_OK;
}

zest_spirv_status zest_spirv_index_init(zest_spirv_index *index, const zest_spirv *module) {
    uint32_t bound = module->words[ZEST_SPIRV_BOUND_WORD];
    *index = (zest_spirv_index){module, calloc(bound + 1, sizeof *index->ids), bound};
    if (!index->ids) return zest_spirv_out_of_memory();
    zest_spirv_each (instruction, module) {
        zest_spirv_status status = note(index, instruction);
        if (status) return status;
    }
    return ZEST_SPIRV_OK;
}
