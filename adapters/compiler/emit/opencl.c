/* The OpenCL.std instruction set: its memory, selection and shuffle functions, and the way to the
 * rest. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

#include <spirv/unified1/OpenCL.std.h>
#include <string.h>

enum { FIRST = FIRST_EXTENDED_OPERAND };

typedef struct vector_access {
    uint32_t key;
    bool stores, of_halves, is_aligned, is_rounded;
} vector_access;

static const vector_access vector_accesses[] = {
    {OpenCLstd_Vloadn},
    {OpenCLstd_Vload_half, .of_halves = true},
    {OpenCLstd_Vload_halfn, .of_halves = true},
    {OpenCLstd_Vloada_halfn, .of_halves = true, .is_aligned = true},
    {OpenCLstd_Vstoren, .stores = true},
    {OpenCLstd_Vstore_half, .stores = true, .of_halves = true},
    {OpenCLstd_Vstore_halfn, .stores = true, .of_halves = true},
    {OpenCLstd_Vstorea_halfn, .stores = true, .of_halves = true, .is_aligned = true},
    {OpenCLstd_Vstore_half_r, .stores = true, .of_halves = true, .is_rounded = true},
    {OpenCLstd_Vstore_halfn_r, .stores = true, .of_halves = true, .is_rounded = true},
    {OpenCLstd_Vstorea_halfn_r, true, true, true, true},
};

/* Returns what a load gives. */
static LLVMValueRef access_vector(translator *t, const vector_access *how) {
    kind kinds = how->of_halves ? KIND_FLOAT : KIND_NUMBER;
    LLVMValueRef value = how->stores ? read_value(t, FIRST, kinds) : NULL;
    LLVMTypeRef type = how->stores ? LLVMTypeOf(value) : read_result_type(t, kinds);
    LLVMTypeRef stored = how->of_halves ? shaped_like(type, t->f16) : type;
    unsigned count = component_count(type), bytes = type_bits(stored) / 8;
    if (!bytes || bytes & (bytes - 1)) refuse(t, "its elements have an odd size");
    unsigned stride = how->is_aligned && count == 3 ? 4 : count;
    unsigned alignment = how->is_aligned ? bytes * (stride & -stride) : bytes;
    uint32_t offset_word = FIRST + how->stores;
    LLVMValueRef offset = with_int(t, LLVMMul, read_unsigned(t, offset_word, t->i64), stride);
    LLVMValueRef address =
        element_at(t, read_address(t, offset_word + 1), zest_ir_scalar_type(stored), offset);
    uint32_t rounding = how->is_rounded ? read_word(t, FIRST + 3) : SpvFPRoundingModeRTE;
    if (!how->stores) {
        value = load(t, stored, address, alignment);
        return how->of_halves ? emit_float_conversion(t, value, type, rounding) : value;
    }
    store(t, how->of_halves ? emit_float_conversion(t, value, stored, rounding) : value, address,
          alignment);
    return NULL;
}

static LLVMValueRef select_bits(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_NUMBER);
    LLVMValueRef given[3];
    for (unsigned i = 0; i < 3; i++) given[i] = as_integer(t, read_typed(t, FIRST + i, type));
    LLVMValueRef changes = binary(t, LLVMAnd, binary(t, LLVMXor, given[0], given[1]), given[2]);
    return cast(t, LLVMBitCast, binary(t, LLVMXor, given[0], changes), type);
}

static LLVMValueRef select_values(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_NUMBER);
    LLVMValueRef mask = read_shaped(t, FIRST + 2, KIND_BITS, type);
    return choose(t, int_is(t, mask, is_vector(type) ? LLVMIntSLT : LLVMIntNE, 0),
                  read_typed(t, FIRST + 1, type), read_typed(t, FIRST, type));
}

static LLVMValueRef shuffle(translator *t, unsigned source_count) {
    LLVMTypeRef type = read_result_type(t, KIND_NUMBER);
    LLVMValueRef first = read_value(t, FIRST, KIND_NUMBER), result = LLVMGetPoison(type);
    LLVMValueRef second = read_typed(t, FIRST + source_count - 1, LLVMTypeOf(first));
    LLVMValueRef mask = resize(t, read_shaped(t, FIRST + source_count, KIND_INTEGER, type),
                               shaped_like(type, t->i32), false);
    unsigned count = component_count(LLVMTypeOf(first));
    if (count < 2 || count & (count - 1) ||
        zest_ir_scalar_type(LLVMTypeOf(first)) != zest_ir_scalar_type(type))
        refuse(t, "it cannot shuffle this type");
    for (unsigned i = 0; i < component_count(type); i++) {
        LLVMValueRef index = component(t, mask, i), within = with_int(t, LLVMAnd, index, count - 1);
        LLVMValueRef part = LLVMBuildExtractElement(t->builder, first, within, "");
        if (second != first)
            part = choose(t, int_is(t, with_int(t, LLVMAnd, index, count), LLVMIntEQ, 0), part,
                          LLVMBuildExtractElement(t->builder, second, within, ""));
        result = with_component(t, result, i, part);
    }
    return result;
}

static LLVMValueRef evaluate(translator *t, uint32_t number) {
    switch (number) {
    case OpenCLstd_Bitselect: return select_bits(t);
    case OpenCLstd_Select: return select_values(t);
    case OpenCLstd_Shuffle: return shuffle(t, 1);
    case OpenCLstd_Shuffle2: return shuffle(t, 2);
    case OpenCLstd_Printf: return emit_printf(t);
    default: break;
    }
    LLVMValueRef result = emit_opencl_math(t, number);
    if (!result) result = emit_opencl_integer(t, number);
    if (!result) result = emit_opencl_geometry(t, number);
    if (!result) refuse(t, "OpenCL.std has no instruction %u", number);
    return result;
}

bool emit_extended(translator *t) {
    if (opcode_at_hand(t) != SpvOpExtInst) return false;
    const char *set = read_instruction_set(t);
    if (strcmp(set, "OpenCL.std") != 0) refuse(t, "the instruction set '%s' is not supported", set);
    uint32_t number = read_word(t, 4);
    if (number == OpenCLstd_Prefetch) return true;
    const vector_access *how = FIND_ROW(vector_accesses, number);
    LLVMValueRef result = how ? access_vector(t, how) : evaluate(t, number);
    if (result) define(t, result);
    return true;
}
