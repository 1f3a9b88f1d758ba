#include "compiler/emit/translator.h"

#include "base/log.h"
#include "compiler/constant.h"
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"
#include "compiler/type.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 1 << 14, MAX_WORK = 4 * MAX_INSTRUCTIONS };

typedef struct chunk {
    struct chunk *next;
    size_t left;
    max_align_t bytes[];
} chunk;

void give_up(translator *t, ze_result_t failure) {
    t->failure = failure;
    longjmp(t->exit, 1);
}

void refuse(translator *t, const char *format, ...) {
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    zest_unit_blame(t->unit, t->constant ? t->constant : t->instruction, problem);
    give_up(t, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
}

void *arena_allocate(translator *t, size_t count, size_t size) {
    size = zest_align_up(count * size, sizeof(max_align_t));
    if (!t->arena || t->arena->left < size) {
        size_t room = size > CHUNK_BYTES ? size : CHUNK_BYTES;
        chunk *fresh = calloc(1, sizeof *fresh + room);
        if (!fresh)
            give_up(t, zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory to translate it"));
        *fresh = (chunk){t->arena, room};
        t->arena = fresh;
    }
    t->arena->left -= size;
    return (char *)t->arena->bytes + t->arena->left;
}

void arena_free(translator *t) {
    for (chunk *next; t->arena; t->arena = next) {
        next = t->arena->next;
        free(t->arena);
    }
}

void spend(translator *t, uint64_t work) {
    t->work += work;
    if (t->work > MAX_WORK) refuse(t, "the kernel is too large to translate");
}

/* Slots come in pages, so that a small kernel in a large module touches little memory. */
slot *slot_in(translator *t, zest_symbol symbol) {
    enum { PAGE = 64 };
    uint32_t bound = zest_unit_of(t->program, symbol)->bound;
    if (!symbol.id || symbol.id >= bound) refuse(t, "%u is not an id below the bound", symbol.id);
    slot ***pages = &t->slots[symbol.unit];
    if (!*pages) *pages = arena_allocate(t, bound / PAGE + 1, sizeof(slot *));
    slot **page = &(*pages)[symbol.id / PAGE];
    if (!*page) *page = arena_allocate(t, PAGE, sizeof(slot));
    return &(*page)[symbol.id % PAGE];
}

slot *slot_of(translator *t, uint32_t id) {
    return slot_in(t, (zest_symbol){t->unit_index, id});
}

const void *find_row(const void *rows, size_t count, size_t row_size, uint32_t key) {
    for (const char *row = rows; count--; row += row_size)
        if (*(const uint32_t *)row == key) return row;
    return NULL;
}

uint32_t read_word(translator *t, uint32_t index) {
    if (index >= word_count(t)) refuse(t, "it has too few operands");
    return t->instruction[index];
}

bool read_if_constant(translator *t, uint32_t index, uint64_t *out_value) {
    LLVMValueRef value = read_value(t, index, KIND_INTEGER | KIND_SCALAR);
    if (!LLVMIsAConstantInt(value) || bits_of(value) > 64) return false;
    *out_value = LLVMConstIntGetZExtValue(value);
    return true;
}

uint64_t read_constant(translator *t, uint32_t index) {
    uint64_t value;
    if (!read_if_constant(t, index, &value)) refuse(t, "word %u must name a constant", index);
    return value;
}

const zest_type *find_type(translator *t, uint32_t id) {
    const zest_type *type = zest_unit_type(t->unit, id);
    if (!type) refuse(t, "%%%u is not a type", id);
    if (!type->culprit) return type;
    t->constant = type->culprit;
    refuse(t, "this type is malformed, too large, nested too deeply or not supported");
}

kind kind_of(translator *t, const zest_type *type) {
    if (type->opcode == SpvOpTypeVector) type = find_type(t, type->element);
    switch (type->opcode) {
    case SpvOpTypeBool: return KIND_BOOL;
    case SpvOpTypeInt: return KIND_INTEGER;
    case SpvOpTypeFloat: return type->is_bfloat ? KIND_BFLOAT : KIND_FLOAT;
    case SpvOpTypePointer: return KIND_POINTER;
    default: return KIND_OTHER;
    }
}

static bool is_among(translator *t, const zest_type *type, kind kinds) {
    return kind_of(t, type) & kinds && !(kinds & KIND_SCALAR && type->opcode == SpvOpTypeVector);
}

static LLVMTypeRef lower_structure(translator *t, const zest_type *type) {
    LLVMTypeRef *members = arena_allocate(t, type->count, sizeof(LLVMTypeRef));
    for (uint64_t i = 0, offset; i < type->count; i++)
        members[i] = lower_type(t, zest_type_part(t->unit, type, i, &offset));
    return LLVMStructTypeInContext(t->context, members, type->count,
                                   t->unit->ids[type->id].flags & ZEST_ID_PACKED);
}

static LLVMTypeRef make_type(translator *t, const zest_type *type) {
    switch (type->opcode) {
    case SpvOpTypeBool:
    case SpvOpTypeInt: return LLVMIntTypeInContext(t->context, type->count);
    case SpvOpTypeFloat:
        if (type->is_bfloat) return t->i16;
        return type->count == 16 ? t->f16 : type->count == 32 ? t->f32 : t->f64;
    case SpvOpTypeEvent: return t->i64;
    case SpvOpTypePointer: return t->pointer;
    case SpvOpTypeVector:
        return LLVMVectorType(lower_type(t, find_type(t, type->element)), type->count);
    case SpvOpTypeArray:
        return LLVMArrayType2(lower_type(t, find_type(t, type->element)), type->count);
    case SpvOpTypeStruct: return lower_structure(t, type);
    default: refuse(t, "nothing can have the type %%%u", type->id);
    }
}

LLVMTypeRef lower_type(translator *t, const zest_type *type) {
    slot *known = slot_of(t, type->id);
    if (!known->llvm_type) known->llvm_type = make_type(t, type);
    return known->llvm_type;
}

LLVMTypeRef value_type(translator *t, const zest_type *type) {
    if (type->scalar_count > MAX_VALUE_SCALARS)
        refuse(t, "a value of type %%%u has over %d parts", type->id, MAX_VALUE_SCALARS);
    return lower_type(t, type);
}

LLVMTypeRef read_result_type(translator *t, kind kinds) {
    const zest_type *type = find_type(t, read_word(t, 1));
    if (!is_among(t, type, kinds)) refuse(t, "its result cannot have the type %%%u", type->id);
    return value_type(t, type);
}

const zest_type *pointee_of(translator *t, const zest_type *pointer) {
    if (pointer->opcode != SpvOpTypePointer) refuse(t, "%%%u is not a pointer type", pointer->id);
    return find_type(t, pointer->element);
}

static _Noreturn void refuse_operand(translator *t, uint32_t index) {
    refuse(t, "its operand %%%u has the wrong type", t->instruction[index]);
}

operand read_operand(translator *t, uint32_t index, kind kinds) {
    uint32_t id = read_word(t, index);
    slot *known = slot_of(t, id);
    if (known->owner != t->instance) emit_module_value(t, id);
    if (!known->operand.value) refuse(t, "%%%u is not a value", id);
    if (!is_among(t, known->operand.type, kinds)) refuse_operand(t, index);
    return known->operand;
}

LLVMValueRef read_value(translator *t, uint32_t index, kind kinds) {
    operand given = read_operand(t, index, kinds);
    return given.type->opcode == SpvOpTypePointer ? in_space(t, given.value, 0) : given.value;
}

LLVMValueRef read_typed(translator *t, uint32_t index, LLVMTypeRef type) {
    LLVMValueRef value = read_value(t, index, KIND_ANY);
    if (LLVMTypeOf(value) != type) refuse_operand(t, index);
    return value;
}

LLVMValueRef read_shaped(translator *t, uint32_t index, kind kinds, LLVMTypeRef shape) {
    LLVMValueRef value = read_value(t, index, kinds);
    if (shaped_like(LLVMTypeOf(value), t->i1) != shaped_like(shape, t->i1))
        refuse_operand(t, index);
    return value;
}

LLVMValueRef read_unsigned(translator *t, uint32_t index, LLVMTypeRef type) {
    return resize(t, read_value(t, index, KIND_INTEGER | KIND_SCALAR), type, false);
}

LLVMValueRef read_address(translator *t, uint32_t index) {
    operand pointer = read_operand(t, index, KIND_POINTER);
    if (pointer.is_built_in || LLVMTypeOf(pointer.value) != t->pointer) return pointer.value;
    switch (pointer.type->storage) {
    case SpvStorageClassWorkgroup: return in_space(t, pointer.value, t->target->local_space);
    case SpvStorageClassCrossWorkgroup:
    case SpvStorageClassUniformConstant:
    case SpvStorageClassDeviceOnlyINTEL:
    case SpvStorageClassHostOnlyINTEL: return in_space(t, pointer.value, t->target->global_space);
    default: return pointer.value;
    }
}

LLVMValueRef read_address_of(translator *t, uint32_t index, LLVMTypeRef pointee) {
    if (lower_type(t, pointee_of(t, read_operand(t, index, KIND_POINTER).type)) != pointee)
        refuse_operand(t, index);
    return read_address(t, index);
}

const zest_id *result_decorations(translator *t) {
    return zest_unit_id(t->unit, read_word(t, 2));
}

slot *claim(translator *t, uint32_t id) {
    slot *fresh = slot_of(t, id);
    if (fresh->owner == t->instance || (!t->nesting && zest_unit_definition(t->unit, id)))
        refuse(t, "%%%u is defined twice", id);
    fresh->owner = t->instance;
    fresh->operand = (operand){0};
    fresh->block = NULL;
    return fresh;
}

void label(translator *t, LLVMValueRef result) {
    if (!t->labels_results || LLVMIsAConstant(result)) return;
    char name[96];
    const uint32_t *source = t->constant ? t->constant : t->instruction;
    LLVMSetValueName2(result, name,
                      snprintf(name, sizeof name, "%.60s at word %td",
                               zest_spirv_opcode_name(zest_spirv_opcode(source)),
                               source - t->unit->spirv.words));
}

slot *define(translator *t, LLVMValueRef value) {
    const zest_type *type = find_type(t, read_word(t, 1));
    if (type->opcode == SpvOpTypePointer ? LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMPointerTypeKind
                                         : LLVMTypeOf(value) != value_type(t, type))
        refuse(t, "its result cannot have the type %%%u", type->id);
    slot *result = claim(t, read_word(t, 2));
    result->operand = (operand){value, type};
    label(t, value);
    return result;
}

void enter(translator *t, zest_symbol symbol) {
    t->unit_index = symbol.unit;
    t->unit = zest_unit_of(t->program, symbol);
    t->instruction = zest_unit_definition(t->unit, symbol.id);
}

const char *read_instruction_set(translator *t) {
    const uint32_t *import = zest_unit_definition(t->unit, read_word(t, 3));
    const char *name = import && zest_spirv_opcode(import) == SpvOpExtInstImport
                           ? zest_spirv_string(import, 2)
                           : NULL;
    if (!name) refuse(t, "it names no instruction set");
    return name;
}
