#include "compiler/constant.h"

#include "compiler/type.h"

#include <string.h>

static uint64_t truncated(uint64_t bits, uint64_t width) {
    return width < 64 ? bits & ((1ULL << width) - 1) : bits;
}

static int64_t sign_extended(uint64_t bits, uint64_t width) {
    uint64_t sign = 1ULL << (width - 1);
    return (int64_t)((bits ^ sign) - sign);
}

static bool is_small_scalar(const zest_type *type) {
    return type && !type->depth && type->size && type->size <= sizeof(uint64_t);
}

void zest_constant_specialise(const zest_unit *unit, uint32_t *instruction, uint32_t spec_id,
                              const ze_module_constants_t *constants) {
    const uint8_t *value = NULL;
    for (uint32_t i = 0; i < constants->numConstants; i++)
        if (constants->pConstantIds[i] == spec_id) value = constants->pConstantValues[i];
    if (!value) return;
    SpvOp opcode = zest_spirv_opcode(instruction);
    const zest_type *type = zest_unit_type(unit, instruction[1]);
    if (opcode == SpvOpSpecConstantTrue || opcode == SpvOpSpecConstantFalse) {
        *instruction &= ~SpvOpCodeMask;
        *instruction |= *value ? SpvOpSpecConstantTrue : SpvOpSpecConstantFalse;
    } else if (opcode == SpvOpSpecConstant && is_small_scalar(type)) {
        size_t room = (zest_spirv_length(instruction) - 3) * sizeof *instruction;
        memset(instruction + 3, 0, room);
        memcpy(instruction + 3, value, type->size < room ? type->size : room);
    }
}

static bool read_scalar(const zest_unit *unit, uint32_t id, zest_scalar *out_scalar) {
    const zest_type *type = zest_unit_type_of(unit, id);
    if (!is_small_scalar(type)) return false;
    const uint32_t *definition = zest_unit_definition(unit, id);
    *out_scalar = (zest_scalar){0};
    switch (zest_spirv_opcode(definition)) {
    case SpvOpConstant:
    case SpvOpSpecConstant:
        out_scalar->bits = truncated((uint64_t)zest_spirv_word(definition, 4) << 32 |
                                         zest_spirv_word(definition, 3),
                                     type->count);
        return true;
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue: out_scalar->bits = 1; return true;
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse:
    case SpvOpConstantNull:
    case SpvOpUndef: return true;
    case SpvOpVariable: out_scalar->base = id; return true;
    case SpvOpConstantFunctionPointerINTEL:
        out_scalar->base = zest_spirv_word(definition, 3);
        return true;
    default:
        if (!(unit->ids[id].flags & ZEST_ID_FOLDED)) return false;
        *out_scalar = unit->scalars.items[unit->ids[id].detail];
        return true;
    }
}

bool zest_constant_integer(const zest_unit *unit, uint32_t id, uint64_t *out_value) {
    zest_scalar scalar;
    if (!read_scalar(unit, id, &scalar) || scalar.base) return false;
    *out_value = scalar.bits;
    return true;
}

static bool read_signed(const zest_unit *unit, uint32_t id, int64_t *out_value) {
    uint64_t bits;
    if (!zest_constant_integer(unit, id, &bits)) return false;
    *out_value = sign_extended(bits, zest_unit_type_of(unit, id)->count);
    return true;
}

static bool fold_access_chain(const zest_unit *unit, const uint32_t *instruction,
                              bool steps_over_base, zest_scalar *address) {
    const zest_type *type = zest_unit_pointee_of(unit, instruction[4]);
    for (uint32_t i = 5; type && i < zest_spirv_length(instruction); i++) {
        int64_t index;
        if (!read_signed(unit, instruction[i], &index)) return false;
        uint64_t offset = (uint64_t)index * type->size;
        if (i > 5 || !steps_over_base) type = zest_type_part(unit, type, index, &offset);
        address->bits += offset;
    }
    return type;
}

static bool fold_binary(SpvOp opcode, uint64_t width, uint64_t *a, uint64_t b) {
    int64_t signed_a = sign_extended(*a, width), signed_b = sign_extended(b, width);
    switch (opcode) {
    case SpvOpIAdd: *a += b; break;
    case SpvOpISub: *a -= b; break;
    case SpvOpIMul: *a *= b; break;
    case SpvOpUDiv: *a = b ? *a / b : 0; break;
    case SpvOpUMod: *a = b ? *a % b : 0; break;
    case SpvOpSDiv: *a = signed_b == -1 ? -*a : b ? (uint64_t)(signed_a / signed_b) : 0; break;
    case SpvOpSRem: *a = signed_b == -1 || !b ? 0 : signed_a % signed_b; break;
    case SpvOpShiftLeftLogical: *a <<= b % width; break;
    case SpvOpShiftRightLogical: *a >>= b % width; break;
    case SpvOpShiftRightArithmetic: *a = signed_a >> b % width; break;
    case SpvOpLogicalAnd:
    case SpvOpBitwiseAnd: *a &= b; break;
    case SpvOpLogicalOr:
    case SpvOpBitwiseOr: *a |= b; break;
    case SpvOpBitwiseXor: *a ^= b; break;
    case SpvOpLogicalEqual:
    case SpvOpIEqual: *a = *a == b; break;
    case SpvOpLogicalNotEqual:
    case SpvOpINotEqual: *a = *a != b; break;
    case SpvOpULessThan: *a = *a < b; break;
    case SpvOpULessThanEqual: *a = *a <= b; break;
    case SpvOpUGreaterThan: *a = *a > b; break;
    case SpvOpUGreaterThanEqual: *a = *a >= b; break;
    case SpvOpSLessThan: *a = signed_a < signed_b; break;
    case SpvOpSLessThanEqual: *a = signed_a <= signed_b; break;
    case SpvOpSGreaterThan: *a = signed_a > signed_b; break;
    case SpvOpSGreaterThanEqual: *a = signed_a >= signed_b; break;
    default: return false;
    }
    return true;
}

static bool fold(const zest_unit *unit, const uint32_t *instruction, zest_scalar *value) {
    uint32_t first = zest_spirv_word(instruction, 4);
    if (!read_scalar(unit, first, value)) return false;
    SpvOp opcode = (SpvOp)instruction[3];
    uint64_t width = zest_unit_type_of(unit, first)->count, second;
    switch (opcode) {
    case SpvOpBitcast:
    case SpvOpUConvert:
    case SpvOpConvertPtrToU:
    case SpvOpConvertUToPtr:
    case SpvOpPtrCastToGeneric:
    case SpvOpGenericCastToPtr: return true;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain: return fold_access_chain(unit, instruction, false, value);
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain: return fold_access_chain(unit, instruction, true, value);
    case SpvOpSConvert: value->bits = sign_extended(value->bits, width); return !value->base;
    case SpvOpSNegate: value->bits = -value->bits; return !value->base;
    case SpvOpNot:
    case SpvOpLogicalNot: value->bits = ~value->bits; return !value->base;
    case SpvOpSelect:
        return read_scalar(unit, zest_spirv_word(instruction, value->bits ? 5 : 6), value);
    default:
        return (!value->base || opcode == SpvOpIAdd || opcode == SpvOpISub) &&
               zest_constant_integer(unit, zest_spirv_word(instruction, 5), &second) &&
               fold_binary(opcode, width, &value->bits, second);
    }
}

bool zest_constant_fold(zest_unit *unit, const uint32_t *instruction) {
    const zest_type *type = zest_unit_type(unit, instruction[1]);
    zest_scalar value;
    if (!is_small_scalar(type) || type->culprit || !fold(unit, instruction, &value)) return true;
    value.bits = truncated(value.bits, type->count);
    if (!zest_array_push(&unit->scalars, value)) return false;
    unit->ids[instruction[2]].flags |= ZEST_ID_FOLDED;
    unit->ids[instruction[2]].detail = (uint32_t)unit->scalars.count - 1;
    return true;
}

typedef struct writer {
    const zest_unit *unit;
    const zest_locator *locator;
    uint32_t parts_left; /* shared composites can describe far more than the module holds */
} writer;

enum { MAX_INITIALISER_PARTS = 1 << 24 };

static bool refuse(const writer *w, const uint32_t *instruction, const char *problem) {
    zest_unit_blame(w->unit, instruction, problem);
    return false;
}

static bool write_constant(writer *w, const uint32_t *user, uint32_t id, const zest_type *type,
                           uint8_t *bytes);

static bool write_parts(writer *w, const uint32_t *composite, const zest_type *type,
                        uint8_t *bytes) {
    const uint32_t *end = w->unit->spirv.words + w->unit->spirv.count;
    const uint32_t *word = composite + 3, *next = composite + zest_spirv_length(composite);
    for (uint64_t i = 0, offset; i < type->count; i++) {
        if (word == next && next < end &&
            (zest_spirv_opcode(next) == SpvOpConstantCompositeContinuedINTEL ||
             zest_spirv_opcode(next) == SpvOpSpecConstantCompositeContinuedINTEL)) {
            word++;
            next += zest_spirv_length(next);
        }
        const zest_type *part = zest_type_part(w->unit, type, i, &offset);
        if (word == next || !part) return refuse(w, composite, "it does not fill its type");
        if (!w->parts_left--) return refuse(w, composite, "an initialiser has over 2^24 parts");
        if (!write_constant(w, composite, *word++, part, bytes + offset)) return false;
    }
    return true;
}

static bool write_constant(writer *w, const uint32_t *user, uint32_t id, const zest_type *type,
                           uint8_t *bytes) {
    const zest_type *actual = zest_unit_type_of(w->unit, id);
    if (!actual || actual->size != type->size || actual->depth != type->depth)
        return refuse(w, user, "an operand is not a constant of the right type");
    const uint32_t *definition = zest_unit_definition(w->unit, id);
    SpvOp opcode = zest_spirv_opcode(definition);
    if (!type->size || opcode == SpvOpConstantNull || opcode == SpvOpUndef) return true;
    if (opcode == SpvOpConstantComposite || opcode == SpvOpSpecConstantComposite)
        return write_parts(w, definition, actual, bytes);
    if (opcode == SpvOpConstant && type->size > sizeof(uint64_t)) {
        size_t given = (zest_spirv_length(definition) - 3) * sizeof *definition;
        memcpy(bytes, definition + 3, given < type->size ? given : type->size);
        return true;
    }
    zest_scalar scalar;
    uint64_t address = 0;
    if (!read_scalar(w->unit, id, &scalar))
        return refuse(w, definition, "it is not supported in a variable's initialiser");
    if (scalar.base && !(w->locator && w->locator->locate(w->locator, scalar.base, &address)))
        return refuse(w, definition, "an initialiser cannot hold this address");
    address += scalar.bits;
    memcpy(bytes, &address, type->size);
    return true;
}

bool zest_constant_write_initialiser(const zest_unit *unit, uint32_t variable,
                                     const zest_locator *locator, uint8_t *bytes) {
    const uint32_t *definition = zest_unit_definition(unit, variable);
    uint32_t initialiser = zest_spirv_word(definition, 4);
    return !initialiser ||
           write_constant(&(writer){unit, locator, MAX_INITIALISER_PARTS}, definition, initialiser,
                          zest_unit_pointee_of(unit, variable), bytes);
}
