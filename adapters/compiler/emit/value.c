/* Constants and variables of the module. What LLVM cannot hold as a constant, such as the address
 * of a device global, is computed in the prologue of each function that uses it. */
#include "compiler/constant.h"
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"
#include "compiler/type.h"

#include <string.h>

enum { MAX_LITERAL_BYTES = 1 << 26, MAX_LOCAL_BYTES = 1 << 30 };

static LLVMValueRef number(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_NUMBER | KIND_BFLOAT | KIND_SCALAR);
    uint64_t words[ZEST_MAX_INTEGER_BITS / 64] = {0};
    uint32_t count = (type_bits(type) + 31) / 32;
    read_word(t, 3);
    if (count > word_count(t) - 3) count = word_count(t) - 3;
    memcpy(words, t->instruction + 3, count * sizeof(uint32_t));
    return LLVMConstBitCast(LLVMConstIntOfArbitraryPrecision(integers_like(type, type_bits(type)),
                                                             ZEST_COUNT(words), words),
                            type);
}

/* The operation is an ordinary instruction, but for the word that names it. */
static void specialised_operation(translator *t) {
    uint64_t folded;
    if (zest_constant_integer(t->unit, read_word(t, 2), &folded) &&
        kind_of(t, find_type(t, read_word(t, 1))) & (KIND_INTEGER | KIND_BOOL)) {
        define(t, zest_ir_int(read_result_type(t, KIND_ANY), (int64_t)folded));
        return;
    }
    uint32_t opcode = read_word(t, 3), count = word_count(t) - 1;
    bool is_chain = opcode >= SpvOpAccessChain && opcode <= SpvOpInBoundsPtrAccessChain;
    if (!is_chain && (opcode < SpvOpVectorShuffle || opcode > SpvOpNot))
        refuse(t, "opcode %u cannot make a constant", opcode);
    uint32_t *plain = arena_allocate(t, count, sizeof *plain);
    plain[0] = count << SpvWordCountShift | opcode;
    memcpy(plain + 1, t->instruction + 1, 2 * sizeof *plain);
    memcpy(plain + 3, t->instruction + 4, (count - 3) * sizeof *plain);
    t->instruction = plain;
    emit_instruction(t);
}

static LLVMValueRef local_variable(translator *t, zest_symbol symbol) {
    const zest_unit *unit = zest_unit_of(t->program, symbol);
    const zest_type *type = zest_unit_pointee_of(unit, symbol.id);
    if (!type) refuse(t, "its definition has no usable type");
    slot *known = slot_in(t, symbol);
    if (!known->local_offset) {
        uint32_t alignment = zest_type_alignment(type, &unit->ids[symbol.id]);
        uint64_t offset = zest_align_up(t->info.local_bytes, alignment);
        if (alignment > MAX_LOCAL_ALIGNMENT)
            refuse(t, "local memory is aligned to %d bytes at most", MAX_LOCAL_ALIGNMENT);
        if (offset + type->size > MAX_LOCAL_BYTES) refuse(t, "local variables exceed 1 GiB");
        t->info.local_bytes = (uint32_t)(offset + type->size);
        known->local_offset = zest_ir_int(t->i32, (int64_t)offset);
    }
    LLVMTypeRef pointer = LLVMPointerTypeInContext(t->context, t->target->local_space);
    return byte_at(t, primitive(t, ZEST_PRIMITIVE_LOCAL_MEMORY, pointer, NULL, 0),
                   LLVMConstIntGetZExtValue(known->local_offset));
}

static LLVMValueRef literal_variable(translator *t, uint32_t id, const zest_type *type) {
    slot *known = slot_of(t, id);
    if (known->literal) return known->literal;
    if (type->size > MAX_LITERAL_BYTES)
        refuse(t, "a constant exceeds %d MiB", MAX_LITERAL_BYTES >> 20);
    spend(t, type->size / 32 + type->scalar_count / 8);
    uint8_t *bytes = arena_allocate(t, type->size, 1);
    if (!zest_constant_write_initialiser(t->unit, id, NULL, bytes))
        give_up(t, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
    return known->literal =
               literal(t, bytes, type->size, zest_type_alignment(type, &t->unit->ids[id]));
}

static LLVMValueRef global_variable(translator *t, zest_symbol symbol) {
    LLVMTypeRef pointer = LLVMPointerTypeInContext(t->context, t->target->global_space);
    uint64_t place;
    bool is_address;
    if (!zest_linker_place(t->program, symbol, &place, &is_address))
        refuse(t, "the variable '%s' has no storage", zest_unit_name(t->unit, symbol.id));
    if (is_address) return LLVMConstIntToPtr(zest_ir_int(t->i64, (int64_t)place), pointer);
    return byte_at(t, primitive(t, ZEST_PRIMITIVE_GLOBALS, pointer, NULL, 0), place);
}

/* DPC++ reaches into built-in variables by casts and offsets, so each function gets a real copy.
 * The optimiser keeps only the components that are read. */
static void built_in_variable(translator *t, const zest_type *type) {
    LLVMValueRef value = emit_built_in(t, result_decorations(t)->number, value_type(t, type));
    LLVMValueRef copy =
        private_variable(t, type, 1, zest_type_alignment(type, result_decorations(t)));
    store(t, value, copy, type->alignment);
    define(t, copy)->operand.is_built_in = true;
}

static void variable(translator *t) {
    zest_symbol symbol = {t->unit_index, read_word(t, 2)};
    const zest_type *type = pointee_of(t, find_type(t, read_word(t, 1)));
    uint32_t storage = read_word(t, 3);
    if (result_decorations(t)->flags & ZEST_ID_BUILT_IN)
        built_in_variable(t, type);
    else if (storage == SpvStorageClassWorkgroup)
        define(t, local_variable(t, zest_linker_resolve(t->program, symbol)));
    else if (zest_unit_is_literal(t->unit, symbol.id))
        define(t, literal_variable(t, symbol.id, type));
    else
        define(t, global_variable(t, symbol));
}

static LLVMValueRef function_pointer(translator *t) {
    zest_symbol function = {t->unit_index, read_word(t, 3)};
    if (zest_unit_opcode(t->unit, function.id) != SpvOpFunction) refuse(t, "it names no function");
    uint64_t address = zest_linker_function_number(t->program, function);
    return LLVMConstIntToPtr(zest_ir_int(t->i64, (int64_t)address), t->pointer);
}

static void module_value(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpConstant:
    case SpvOpSpecConstant: define(t, number(t)); break;
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue: define(t, zest_ir_int(t->i1, 1)); break;
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse: define(t, zest_ir_int(t->i1, 0)); break;
    case SpvOpConstantNull: define(t, LLVMConstNull(read_result_type(t, KIND_ANY))); break;
    case SpvOpUndef: define(t, LLVMGetUndef(read_result_type(t, KIND_ANY))); break;
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite: define(t, emit_construction(t)); break;
    case SpvOpConstantFunctionPointerINTEL: define(t, function_pointer(t)); break;
    case SpvOpSpecConstantOp: specialised_operation(t); break;
    case SpvOpVariable: variable(t); break;
    default: refuse(t, "it is used as a value, but is none that is supported");
    }
}

void emit_module_value(translator *t, uint32_t id) {
    const uint32_t *definition = zest_unit_definition(t->unit, id);
    if (!definition) refuse(t, "%%%u is not defined where it is used", id);
    if (++t->nesting > ZEST_MAX_NESTING)
        refuse(t, "constants are nested over %d deep", ZEST_MAX_NESTING);
    const uint32_t *user = t->instruction, *blamed = t->constant;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(t->builder);
    LLVMPositionBuilderAtEnd(t->builder, t->prologue);
    t->instruction = t->constant = definition;
    spend(t, word_count(t));
    module_value(t);
    t->instruction = user;
    t->constant = blamed;
    t->nesting--;
    LLVMPositionBuilderAtEnd(t->builder, here);
}
