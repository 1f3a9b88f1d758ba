#include "compiler/unit.h"

#include "base/log.h"
#include "compiler/constant.h"
#include "compiler/type.h"

#include <stdlib.h>
#include <string.h>

/* DPC++ uses a revision of SPV_INTEL_global_variable_decorations that Khronos never listed. */
enum { DECORATION_EARLY_HOST_ACCESS = 6147, MAX_ALIGNMENT = 1 << 16 };

void zest_unit_blame(const zest_unit *unit, const uint32_t *instruction, const char *problem) {
    SpvOp opcode = zest_spirv_opcode(instruction);
    zest_log_error("%s (opcode %u) at word %td: %s", zest_spirv_opcode_name(opcode), opcode,
                   instruction - unit->spirv.words, problem);
}

static ze_result_t malformed(const zest_unit *unit, const uint32_t *instruction,
                             const char *problem) {
    zest_unit_blame(unit, instruction, problem);
    return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
}

static ze_result_t stored(bool success) {
    return success ? ZE_RESULT_SUCCESS
                   : zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory to index the module");
}

const zest_id *zest_unit_id(const zest_unit *unit, uint32_t id) {
    return &unit->ids[id < unit->bound ? id : 0];
}

const uint32_t *zest_unit_definition(const zest_unit *unit, uint32_t id) {
    uint32_t offset = zest_unit_id(unit, id)->definition;
    return offset ? unit->spirv.words + offset : NULL;
}

SpvOp zest_unit_opcode(const zest_unit *unit, uint32_t id) {
    const uint32_t *definition = zest_unit_definition(unit, id);
    return definition ? zest_spirv_opcode(definition) : SpvOpNop;
}

const char *zest_unit_name(const zest_unit *unit, uint32_t id) {
    uint32_t offset = zest_unit_id(unit, id)->name;
    return offset ? (const char *)(unit->spirv.words + offset) : "";
}

const zest_type *zest_unit_type(const zest_unit *unit, uint32_t id) {
    const zest_id *record = zest_unit_id(unit, id);
    return record->flags & ZEST_ID_TYPE ? &unit->types.items[record->detail] : NULL;
}

const zest_type *zest_unit_type_of(const zest_unit *unit, uint32_t id) {
    const uint32_t *definition = zest_unit_definition(unit, id);
    if (!definition || zest_spirv_word(definition, 2) != id) return NULL;
    const zest_type *type = zest_unit_type(unit, definition[1]);
    return type && !type->culprit ? type : NULL;
}

const zest_type *zest_unit_pointee_of(const zest_unit *unit, uint32_t id) {
    const zest_type *pointer = zest_unit_type_of(unit, id);
    if (!pointer || pointer->opcode != SpvOpTypePointer) return NULL;
    const zest_type *pointee = zest_unit_type(unit, pointer->element);
    return pointee && !pointee->culprit ? pointee : NULL;
}

bool zest_unit_is_literal(const zest_unit *unit, uint32_t variable) {
    const zest_id *record = zest_unit_id(unit, variable);
    const uint32_t *definition = zest_unit_definition(unit, variable);
    bool constant = record->flags & ZEST_ID_CONSTANT ||
                    zest_spirv_word(definition, 3) == SpvStorageClassUniformConstant;
    return constant && !record->host_name &&
           !(record->flags & (ZEST_ID_ADDRESSED | ZEST_ID_HOLDS_ADDRESS | ZEST_ID_IMPORTED));
}

static zest_id *record_of(zest_unit *unit, uint32_t id) {
    return id && id < unit->bound ? &unit->ids[id] : NULL;
}

static uint32_t string_offset(const zest_unit *unit, const uint32_t *instruction, uint32_t index) {
    return zest_spirv_string(instruction, index)
               ? (uint32_t)(instruction + index - unit->spirv.words)
               : 0;
}

static uint32_t flag_of_decoration(uint32_t decoration, uint32_t operand) {
    switch (decoration) {
    case SpvDecorationBuiltIn: return ZEST_ID_BUILT_IN;
    case SpvDecorationSpecId: return ZEST_ID_SPECIALISABLE;
    case SpvDecorationFPRoundingMode: return ZEST_ID_ROUNDED;
    case SpvDecorationConstant: return ZEST_ID_CONSTANT;
    case SpvDecorationCPacked: return ZEST_ID_PACKED;
    case SpvDecorationSaturatedConversion: return ZEST_ID_SATURATED;
    case SpvDecorationNoSignedWrap: return ZEST_ID_NO_SIGNED_WRAP;
    case SpvDecorationNoUnsignedWrap: return ZEST_ID_NO_UNSIGNED_WRAP;
    case SpvDecorationRestrict: return ZEST_ID_NO_ALIAS;
    case SpvDecorationReferencedIndirectlyINTEL: return ZEST_ID_ADDRESSED;
    case SpvDecorationFuncParamAttr:
        if (operand == SpvFunctionParameterAttributeByVal) return ZEST_ID_BY_VALUE;
        if (operand == SpvFunctionParameterAttributeNoAlias) return ZEST_ID_NO_ALIAS;
        return operand == SpvFunctionParameterAttributeNoWrite ? ZEST_ID_NO_WRITE : 0;
    default: return 0;
    }
}

static ze_result_t decorate(zest_unit *unit, const uint32_t *instruction) {
    zest_id *target = record_of(unit, zest_spirv_word(instruction, 1));
    if (!target) return malformed(unit, instruction, "its target is not an id");
    uint32_t decoration = zest_spirv_word(instruction, 2),
             operand = zest_spirv_word(instruction, 3);
    target->flags |= flag_of_decoration(decoration, operand);
    switch (decoration) {
    case SpvDecorationFPFastMathMode:
        if (!(target->flags & ZEST_ID_ROUNDED)) target->number = operand;
        break;
    case SpvDecorationBuiltIn:
    case SpvDecorationSpecId:
    case SpvDecorationFPRoundingMode: target->number = operand; break;
    case SpvDecorationAlignment:
        if (operand & (operand - 1))
            return malformed(unit, instruction, "an alignment is a power of two");
        target->alignment = operand < MAX_ALIGNMENT ? operand : MAX_ALIGNMENT;
        break;
    case SpvDecorationHostAccessINTEL:
    case DECORATION_EARLY_HOST_ACCESS:
        target->host_name = string_offset(unit, instruction, 4);
        break;
    case SpvDecorationLinkageAttributes: {
        uint32_t linkage = instruction[zest_spirv_length(instruction) - 1];
        target->name = string_offset(unit, instruction, 3);
        if (!target->name) return malformed(unit, instruction, "its name does not end");
        target->flags |= linkage == SpvLinkageTypeImport        ? ZEST_ID_IMPORTED
                         : linkage == SpvLinkageTypeLinkOnceODR ? ZEST_ID_LINK_ONCE
                                                                : ZEST_ID_EXPORTED;
        break;
    }
    default: break;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t decorate_from_group(zest_unit *unit, const uint32_t *instruction) {
    uint32_t id = zest_spirv_word(instruction, 1);
    if (zest_unit_opcode(unit, id) != SpvOpDecorationGroup)
        return malformed(unit, instruction, "it names no decoration group");
    const zest_id *group = &unit->ids[id];
    for (uint32_t i = 2; i < zest_spirv_length(instruction); i++) {
        zest_id *target = record_of(unit, instruction[i]);
        if (!target) return malformed(unit, instruction, "a target is not an id");
        target->flags |= group->flags;
        if (group->number) target->number = group->number;
        if (group->alignment) target->alignment = group->alignment;
    }
    return ZE_RESULT_SUCCESS;
}

/* Notes which variables and functions have their address in a constant, and which hold one. */
static void trace_addresses(zest_unit *unit, zest_id *holder, const uint32_t *instruction,
                            uint32_t first) {
    for (uint32_t i = first; i < zest_spirv_length(instruction); i++) {
        zest_id *operand = record_of(unit, instruction[i]);
        if (!operand) continue;
        bool is_address = zest_unit_opcode(unit, instruction[i]) == SpvOpVariable ||
                          zest_spirv_opcode(instruction) == SpvOpConstantFunctionPointerINTEL;
        if (is_address) operand->flags |= ZEST_ID_ADDRESSED;
        if (is_address || operand->flags & ZEST_ID_HOLDS_ADDRESS)
            holder->flags |= ZEST_ID_HOLDS_ADDRESS;
    }
}

/* Follows what a constant or an initialiser is made of. False if memory runs out. */
static bool study_constant(zest_unit *unit, const uint32_t *instruction) {
    SpvOp opcode = zest_spirv_opcode(instruction);
    zest_id *record = record_of(unit, zest_spirv_word(instruction, 2));
    switch (opcode) {
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
    case SpvOpConstantFunctionPointerINTEL: trace_addresses(unit, record, instruction, 3); break;
    case SpvOpSpecConstantOp:
    case SpvOpVariable: trace_addresses(unit, record, instruction, 4); break;
    default: break;
    }
    return opcode != SpvOpSpecConstantOp || record->flags & ZEST_ID_FOLDED ||
           zest_constant_fold(unit, instruction);
}

static ze_result_t index_definition(zest_unit *unit, uint32_t *instruction, uint32_t id,
                                    const ze_module_constants_t *constants) {
    zest_id *record = record_of(unit, id);
    if (!record) return malformed(unit, instruction, "its result is not an id below the bound");
    if (record->definition) return malformed(unit, instruction, "its result is defined twice");
    SpvOp opcode = zest_spirv_opcode(instruction);
    if (record->flags & ZEST_ID_TYPE && opcode != SpvOpTypePointer)
        return malformed(unit, instruction, "its result was announced as a pointer type");
    if (record->flags & ZEST_ID_SPECIALISABLE && constants)
        zest_constant_specialise(unit, instruction, record->number, constants);
    bool success = study_constant(unit, instruction);
    switch (opcode) {
    case SpvOpVariable: success = zest_array_push(&unit->symbols, id); break;
    case SpvOpFunction:
        if (record->flags & (ZEST_ID_LINKED | ZEST_ID_ADDRESSED))
            success = zest_array_push(&unit->symbols, id);
        break;
    case SpvOpConstant:
    case SpvOpExtInst: break;
    default:
        if (!strncmp(zest_spirv_opcode_name(opcode), "OpType", strlen("OpType")))
            success = zest_type_declare(unit, instruction);
    }
    /* Last, so that nothing is made of itself. */
    record->definition = (uint32_t)(instruction - unit->spirv.words);
    return stored(success);
}

static ze_result_t index_instruction(zest_unit *unit, uint32_t *instruction,
                                     const ze_module_constants_t *constants) {
    uint32_t first = zest_spirv_word(instruction, 1);
    zest_id *target = record_of(unit, first);
    switch (zest_spirv_opcode(instruction)) {
    case SpvOpMemoryModel:
        return first == SpvAddressingModelPhysical64
                   ? ZE_RESULT_SUCCESS
                   : malformed(unit, instruction, "only Physical64 addressing is supported");
    case SpvOpSource: unit->from_opencl_c = first == SpvSourceLanguageOpenCL_C; break;
    case SpvOpName:
        if (target && !target->name) target->name = string_offset(unit, instruction, 2);
        break;
    case SpvOpEntryPoint:
        if (first != SpvExecutionModelKernel || !zest_spirv_string(instruction, 3))
            return malformed(unit, instruction, "it is not a kernel with a name");
        return stored(zest_array_push(&unit->entry_points, instruction));
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId: return stored(zest_array_push(&unit->modes, instruction));
    case SpvOpDecorate:
    case SpvOpDecorateString: return decorate(unit, instruction);
    case SpvOpGroupDecorate: return decorate_from_group(unit, instruction);
    case SpvOpTypeForwardPointer:
        if (!target || target->definition)
            return malformed(unit, instruction, "it does not name a type to come");
        return stored(zest_type_declare(unit, instruction));
    default: {
        bool has_type, has_result;
        zest_spirv_opcode_results(zest_spirv_opcode(instruction), &has_type, &has_result);
        if (has_result)
            return index_definition(unit, instruction, zest_spirv_word(instruction, 1 + has_type),
                                    constants);
    }
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t index_module(zest_unit *unit, const ze_module_constants_t *constants) {
    const uint32_t *open_function = NULL;
    zest_spirv_each (instruction, &unit->spirv) {
        SpvOp opcode = zest_spirv_opcode(instruction);
        if (open_function) {
            if (opcode == SpvOpFunction) break;
            if (opcode == SpvOpFunctionEnd) open_function = NULL;
            continue;
        }
        ze_result_t result = index_instruction(unit, instruction, constants);
        if (result != ZE_RESULT_SUCCESS) return result;
        if (opcode == SpvOpFunction) open_function = instruction;
    }
    return open_function ? malformed(unit, open_function, "the function does not end")
                         : ZE_RESULT_SUCCESS;
}

/* DPC++ lists an address that it turns into an integer before the variable that has it. */
static ze_result_t follow_forward_references(zest_unit *unit) {
    zest_spirv_each (instruction, &unit->spirv) {
        if (zest_spirv_opcode(instruction) == SpvOpFunction) break;
        if (!study_constant(unit, instruction)) return stored(false);
    }
    return ZE_RESULT_SUCCESS;
}

static bool belongs_in_globals(const zest_unit *unit, uint32_t id) {
    const uint32_t *definition = zest_unit_definition(unit, id);
    uint32_t flags = unit->ids[id].flags, storage = zest_spirv_word(definition, 3);
    return zest_spirv_opcode(definition) == SpvOpVariable && zest_unit_pointee_of(unit, id) &&
           (storage == SpvStorageClassCrossWorkgroup ||
            storage == SpvStorageClassUniformConstant) &&
           !(flags & (ZEST_ID_BUILT_IN | ZEST_ID_IMPORTED)) &&
           (flags & ZEST_ID_EXPORTED || !zest_unit_is_literal(unit, id));
}

static ze_result_t lay_out_globals(zest_unit *unit) {
    zest_array_each (id, &unit->symbols) {
        if (!belongs_in_globals(unit, *id)) continue;
        zest_id *record = &unit->ids[*id];
        const zest_type *type = zest_unit_pointee_of(unit, *id);
        uint64_t offset = zest_align_up(unit->globals_size, zest_type_alignment(type, record));
        unit->globals_size = offset + (type->size ? type->size : 1);
        if (unit->globals_size > ZEST_MAX_OBJECT_BYTES)
            return malformed(unit, zest_unit_definition(unit, *id),
                             "the module's variables exceed 64 GiB");
        record->flags |= ZEST_ID_IN_GLOBALS;
        record->detail = (uint32_t)unit->variables.count;
        if (!zest_array_push(&unit->variables, (zest_variable){*id, offset, type->size}))
            return stored(false);
    }
    return ZE_RESULT_SUCCESS;
}

static void take_fingerprint(zest_unit *unit) {
    bool needed = false;
    zest_array_each (id, &unit->symbols)
        needed |= unit->ids[*id].flags & ZEST_ID_ADDRESSED &&
                  zest_unit_opcode(unit, *id) == SpvOpFunction;
    for (size_t i = 0; needed && i < unit->spirv.count; i++)
        unit->fingerprint = zest_mix(unit->fingerprint, unit->spirv.words[i]);
}

static ze_result_t load(zest_unit *unit, const zest_program_input *input) {
    zest_spirv_status status = zest_spirv_read(input->spirv, input->size, &unit->spirv);
    if (status == ZEST_SPIRV_OUT_OF_MEMORY) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    if (status != ZEST_SPIRV_OK) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    unit->relaxed_math = input->options && strstr(input->options, ZEST_RELAXED_MATH_OPTION);
    unit->bound = unit->spirv.words[ZEST_SPIRV_BOUND_WORD];
    unit->ids = calloc(unit->bound + 1, sizeof *unit->ids);
    if (!unit->ids) return stored(false);
    ze_result_t result = index_module(unit, input->constants);
    if (result == ZE_RESULT_SUCCESS) result = follow_forward_references(unit);
    if (result != ZE_RESULT_SUCCESS) return result;
    take_fingerprint(unit);
    return lay_out_globals(unit);
}

ze_result_t zest_unit_create(const zest_program_input *input, zest_unit **out_unit) {
    zest_unit *unit = calloc(1, sizeof *unit);
    if (!unit) return stored(false);
    unit->references = 1;
    ze_result_t result = load(unit, input);
    if (result == ZE_RESULT_SUCCESS)
        *out_unit = unit;
    else
        zest_unit_release(unit);
    return result;
}

void zest_unit_release(zest_unit *unit) {
    if (--unit->references) return;
    free(unit->spirv.words);
    free(unit->ids);
    free(unit->types.items);
    free(unit->members.items);
    free(unit->scalars.items);
    free(unit->variables.items);
    free(unit->symbols.items);
    free(unit->entry_points.items);
    free(unit->modes.items);
    free(unit);
}
