#include "compiler/type.h"

#include "compiler/constant.h"

enum { POINTER_BYTES = 8, MAX_SCALAR_ALIGNMENT = 16 };

static uint64_t at_most(uint64_t value, uint64_t limit) {
    return value < limit ? value : limit;
}

static uint64_t power_of_two_from(uint64_t value) {
    return value <= 1 ? 1 : 1ULL << (64 - __builtin_clzll(value - 1));
}

static void lay_out_scalar(zest_type *type, uint64_t bits) {
    uint64_t bytes = (bits + 7) / 8;
    type->count = bits;
    type->alignment = (uint32_t)at_most(power_of_two_from(bytes), MAX_SCALAR_ALIGNMENT);
    type->size = zest_align_up(bytes, type->alignment);
    type->scalar_count = 1;
}

/* Makes `type` contain `count` of the type `id`. NULL if it cannot. */
static const zest_type *contain(const zest_unit *unit, zest_type *type, uint32_t id,
                                uint64_t count) {
    const zest_type *part = zest_unit_type(unit, id);
    if (!part || part->opcode == SpvOpTypeVoid || part->opcode == SpvOpTypeFunction) return NULL;
    if (part->culprit) type->culprit = part->culprit;
    if (part->culprit || part->depth >= ZEST_MAX_NESTING) return NULL;
    if (count > ZEST_MAX_OBJECT_BYTES / (part->size ? part->size : 1)) return NULL;
    if (part->depth >= type->depth) type->depth = part->depth + 1;
    /* Empty parts count too, and the sum saturates. */
    uint64_t added = at_most(count, INT32_MAX) * (part->scalar_count ? part->scalar_count : 1);
    type->scalar_count = at_most(type->scalar_count + added, INT32_MAX);
    return part;
}

static bool lay_out_vector(const zest_unit *unit, zest_type *type, uint32_t count) {
    const zest_type *part = contain(unit, type, type->element, count);
    if (!part || part->depth || count < 1 || count > ZEST_MAX_COMPONENTS) return false;
    if (part->opcode != SpvOpTypeBool && part->opcode != SpvOpTypeInt &&
        part->opcode != SpvOpTypeFloat)
        return false;
    type->count = count;
    type->is_bfloat = part->is_bfloat;
    type->size = power_of_two_from(part->size * count);
    type->alignment = (uint32_t)type->size;
    return true;
}

static bool lay_out_array(const zest_unit *unit, zest_type *type, uint64_t count) {
    const zest_type *part = contain(unit, type, type->element, count);
    if (!part) return false;
    type->count = count;
    type->size = part->size * count;
    type->alignment = part->alignment;
    return true;
}

static bool lay_out_structure(zest_unit *unit, zest_type *type, const uint32_t *instruction) {
    bool packed = unit->ids[type->id].flags & ZEST_ID_PACKED;
    const uint32_t *next = instruction + zest_spirv_length(instruction);
    if (next < unit->spirv.words + unit->spirv.count &&
        zest_spirv_opcode(next) == SpvOpTypeStructContinuedINTEL)
        return false;
    type->first_member = unit->members.count;
    type->count = zest_spirv_length(instruction) - 2;
    for (uint64_t i = 0; i < type->count; i++) {
        const zest_type *part = contain(unit, type, instruction[2 + i], 1);
        if (!part) return false;
        uint32_t alignment = packed ? 1 : part->alignment;
        uint64_t offset = zest_align_up(type->size, alignment);
        unit->members.items[unit->members.count++] = (zest_member){part->id, offset};
        type->size = offset + part->size;
        if (alignment > type->alignment) type->alignment = alignment;
    }
    type->size = zest_align_up(type->size, type->alignment);
    return type->size <= ZEST_MAX_OBJECT_BYTES;
}

static bool lay_out(zest_unit *unit, zest_type *type, const uint32_t *instruction) {
    uint32_t second = zest_spirv_word(instruction, 2), third = zest_spirv_word(instruction, 3);
    uint64_t length;
    type->element = second;
    switch (type->opcode) {
    case SpvOpTypeVoid:
    case SpvOpTypeFunction: return true;
    case SpvOpTypeOpaque: type->opcode = SpvOpTypeStruct; return true;
    case SpvOpTypeBool: lay_out_scalar(type, 1); return true;
    case SpvOpTypeInt:
        lay_out_scalar(type, second);
        return second >= 1 && second <= ZEST_MAX_INTEGER_BITS;
    case SpvOpTypeFloat:
        lay_out_scalar(type, second);
        type->is_bfloat = zest_spirv_length(instruction) > 3;
        return type->is_bfloat ? second == 16 && third == SpvFPEncodingBFloat16KHR
                               : second == 16 || second == 32 || second == 64;
    case SpvOpTypeEvent: lay_out_scalar(type, POINTER_BYTES * 8); return true;
    case SpvOpTypeForwardPointer:
    case SpvOpTypePointer:
        lay_out_scalar(type, POINTER_BYTES * 8);
        type->opcode = SpvOpTypePointer;
        type->storage = (SpvStorageClass)second;
        type->element = third;
        return true;
    case SpvOpTypeVector: return lay_out_vector(unit, type, third);
    case SpvOpTypeArray:
        return zest_constant_integer(unit, third, &length) && lay_out_array(unit, type, length);
    case SpvOpTypeRuntimeArray: type->opcode = SpvOpTypeArray; return lay_out_array(unit, type, 0);
    case SpvOpTypeStruct: return lay_out_structure(unit, type, instruction);
    default: return false;
    }
}

bool zest_type_declare(zest_unit *unit, const uint32_t *instruction) {
    if (!zest_array_reserve(&unit->types, 1) ||
        !zest_array_reserve(&unit->members, zest_spirv_length(instruction)))
        return false;
    zest_type type = {zest_spirv_opcode(instruction), instruction[1], .alignment = 1};
    if (!lay_out(unit, &type, instruction) && !type.culprit) type.culprit = instruction;
    zest_id *record = &unit->ids[type.id];
    if (!(record->flags & ZEST_ID_TYPE)) record->detail = (uint32_t)unit->types.count++;
    record->flags |= ZEST_ID_TYPE;
    unit->types.items[record->detail] = type;
    return true;
}

const zest_type *zest_type_part(const zest_unit *unit, const zest_type *type, uint64_t index,
                                uint64_t *out_offset) {
    if (type->opcode == SpvOpTypeVector || type->opcode == SpvOpTypeArray) {
        const zest_type *part = zest_unit_type(unit, type->element);
        *out_offset = index * part->size;
        return part;
    }
    if (type->opcode != SpvOpTypeStruct || index >= type->count) return NULL;
    const zest_member *member = &unit->members.items[type->first_member + index];
    *out_offset = member->offset;
    return zest_unit_type(unit, member->type);
}

uint32_t zest_type_alignment(const zest_type *type, const zest_id *object) {
    return object->alignment > type->alignment ? object->alignment : type->alignment;
}
