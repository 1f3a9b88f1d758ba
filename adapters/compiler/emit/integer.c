/* Integer functions: those of OpenCL.std, bit fields, wide arithmetic and dot products. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

#include <spirv/unified1/OpenCL.std.h>

/* `given` holds operands of the result's type. */
typedef LLVMValueRef integer_function(translator *t, const LLVMValueRef *given, bool is_signed);

static LLVMValueRef doubled(translator *t, LLVMValueRef value, bool is_signed) {
    return resize(t, value, integers_like(LLVMTypeOf(value), 2 * bits_of(value)), is_signed);
}

static LLVMValueRef wide_product(translator *t, const LLVMValueRef *given, bool is_signed) {
    return binary(t, LLVMMul, doubled(t, given[0], is_signed), doubled(t, given[1], is_signed));
}

static LLVMValueRef high_product(translator *t, const LLVMValueRef *given, bool is_signed) {
    return resize(t, with_int(t, LLVMLShr, wide_product(t, given, is_signed), bits_of(*given)),
                  LLVMTypeOf(*given), false);
}

static LLVMValueRef high_product_plus(translator *t, const LLVMValueRef *given, bool is_signed) {
    return binary(t, LLVMAdd, high_product(t, given, is_signed), given[2]);
}

static LLVMValueRef saturated_product_plus(translator *t, const LLVMValueRef *given,
                                           bool is_signed) {
    LLVMValueRef sum =
        binary(t, LLVMAdd, wide_product(t, given, is_signed), doubled(t, given[2], is_signed));
    return emit_saturation(t, sum, is_signed, LLVMTypeOf(*given), is_signed);
}

/* mul24 may be a full multiplication. */
static LLVMValueRef product(translator *t, const LLVMValueRef *given, bool is_signed) {
    (void)is_signed;
    return binary(t, LLVMMul, given[0], given[1]);
}

static LLVMValueRef product_plus(translator *t, const LLVMValueRef *given, bool is_signed) {
    return binary(t, LLVMAdd, product(t, given, is_signed), given[2]);
}

static LLVMValueRef least(translator *t, const LLVMValueRef *given, bool is_signed) {
    return INTRINSIC(t, is_signed ? "llvm.smin" : "llvm.umin", given[0], given[1]);
}

static LLVMValueRef greatest(translator *t, const LLVMValueRef *given, bool is_signed) {
    return INTRINSIC(t, is_signed ? "llvm.smax" : "llvm.umax", given[0], given[1]);
}

static LLVMValueRef clamp(translator *t, const LLVMValueRef *given, bool is_signed) {
    return least(t, (LLVMValueRef[]){greatest(t, given, is_signed), given[2]}, is_signed);
}

static LLVMValueRef magnitude(translator *t, const LLVMValueRef *given, bool is_signed) {
    return is_signed ? INTRINSIC(t, "llvm.abs", *given, LLVMConstNull(t->i1)) : *given;
}

static LLVMValueRef distance(translator *t, const LLVMValueRef *given, bool is_signed) {
    return binary(t, LLVMSub, greatest(t, given, is_signed), least(t, given, is_signed));
}

static LLVMValueRef saturated_sum(translator *t, const LLVMValueRef *given, bool is_signed) {
    return INTRINSIC(t, is_signed ? "llvm.sadd.sat" : "llvm.uadd.sat", given[0], given[1]);
}

static LLVMValueRef saturated_difference(translator *t, const LLVMValueRef *given, bool is_signed) {
    return INTRINSIC(t, is_signed ? "llvm.ssub.sat" : "llvm.usub.sat", given[0], given[1]);
}

static LLVMValueRef half_of_unshared_bits(translator *t, const LLVMValueRef *given,
                                          bool is_signed) {
    return with_int(t, is_signed ? LLVMAShr : LLVMLShr, binary(t, LLVMXor, given[0], given[1]), 1);
}

static LLVMValueRef mean_down(translator *t, const LLVMValueRef *given, bool is_signed) {
    return binary(t, LLVMAdd, binary(t, LLVMAnd, given[0], given[1]),
                  half_of_unshared_bits(t, given, is_signed));
}

static LLVMValueRef mean_up(translator *t, const LLVMValueRef *given, bool is_signed) {
    return binary(t, LLVMSub, binary(t, LLVMOr, given[0], given[1]),
                  half_of_unshared_bits(t, given, is_signed));
}

static const struct {
    uint32_t when_signed, when_unsigned;
    unsigned arity;
    integer_function *emit;
} functions[] = {
    {OpenCLstd_SAbs, OpenCLstd_UAbs, 1, magnitude},
    {OpenCLstd_SAbs_diff, OpenCLstd_UAbs_diff, 2, distance},
    {OpenCLstd_SAdd_sat, OpenCLstd_UAdd_sat, 2, saturated_sum},
    {OpenCLstd_SSub_sat, OpenCLstd_USub_sat, 2, saturated_difference},
    {OpenCLstd_SHadd, OpenCLstd_UHadd, 2, mean_down},
    {OpenCLstd_SRhadd, OpenCLstd_URhadd, 2, mean_up},
    {OpenCLstd_SMin, OpenCLstd_UMin, 2, least},
    {OpenCLstd_SMax, OpenCLstd_UMax, 2, greatest},
    {OpenCLstd_SClamp, OpenCLstd_UClamp, 3, clamp},
    {OpenCLstd_SMul_hi, OpenCLstd_UMul_hi, 2, high_product},
    {OpenCLstd_SMad_hi, OpenCLstd_UMad_hi, 3, high_product_plus},
    {OpenCLstd_SMad_sat, OpenCLstd_UMad_sat, 3, saturated_product_plus},
    {OpenCLstd_SMul24, OpenCLstd_UMul24, 2, product},
    {OpenCLstd_SMad24, OpenCLstd_UMad24, 3, product_plus},
};

static LLVMValueRef read_integer(translator *t, uint32_t index) {
    return read_typed(t, index, read_result_type(t, KIND_INTEGER));
}

static LLVMValueRef upsample(translator *t) {
    LLVMValueRef high = read_value(t, FIRST_EXTENDED_OPERAND, KIND_INTEGER);
    LLVMValueRef low = read_typed(t, FIRST_EXTENDED_OPERAND + 1, LLVMTypeOf(high));
    return binary(t, LLVMOr, with_int(t, LLVMShl, doubled(t, high, false), bits_of(high)),
                  doubled(t, low, false));
}

LLVMValueRef emit_opencl_integer(translator *t, uint32_t number) {
    enum { FIRST = FIRST_EXTENDED_OPERAND };
    LLVMValueRef no = LLVMConstNull(t->i1), given[3];
    switch (number) {
    case OpenCLstd_Clz: return INTRINSIC(t, "llvm.ctlz", read_integer(t, FIRST), no);
    case OpenCLstd_Ctz: return INTRINSIC(t, "llvm.cttz", read_integer(t, FIRST), no);
    case OpenCLstd_Popcount: return INTRINSIC(t, "llvm.ctpop", read_integer(t, FIRST));
    case OpenCLstd_Rotate:
        return INTRINSIC(t, "llvm.fshl", read_integer(t, FIRST), read_integer(t, FIRST),
                         read_integer(t, FIRST + 1));
    case OpenCLstd_S_Upsample:
    case OpenCLstd_U_Upsample: return upsample(t);
    default: break;
    }
    for (size_t i = 0; i < ZEST_COUNT(functions); i++) {
        if (number != functions[i].when_signed && number != functions[i].when_unsigned) continue;
        for (unsigned j = 0; j < functions[i].arity; j++) given[j] = read_integer(t, FIRST + j);
        return functions[i].emit(t, given, number == functions[i].when_signed);
    }
    return NULL;
}

/* A structure of the low and the high half of the exact result. */
static LLVMValueRef extended(translator *t, LLVMOpcode opcode, bool is_signed) {
    LLVMValueRef a = read_value(t, 3, KIND_INTEGER), b = read_typed(t, 4, LLVMTypeOf(a));
    LLVMTypeRef type = LLVMTypeOf(a), pair = read_result_type(t, KIND_OTHER);
    if (pair != LLVMStructTypeInContext(t->context, ZEST_TYPES(type, type), false))
        refuse(t, "its result must be a structure of two operands");
    LLVMValueRef low = binary(t, opcode, a, b), high;
    if (opcode == LLVMMul)
        high = high_product(t, (LLVMValueRef[]){a, b}, is_signed);
    else
        high = resize(t, compare(t, LLVMIntULT, opcode == LLVMAdd ? low : a, b), type, false);
    low = LLVMBuildInsertValue(t->builder, LLVMGetPoison(pair), low, 0, "");
    return LLVMBuildInsertValue(t->builder, low, high, 1, "");
}

static LLVMValueRef read_bit_position(translator *t, uint32_t index, LLVMTypeRef type) {
    return broadcast(t, read_unsigned(t, index, zest_ir_scalar_type(type)), type);
}

/* Fields may be empty or as wide as the type, so shifts by the width must give 0. */
static LLVMValueRef shift_out(translator *t, LLVMOpcode opcode, LLVMValueRef value,
                              LLVMValueRef amount) {
    return choose(t, int_is(t, amount, LLVMIntULT, bits_of(value)),
                  binary(t, opcode, value, amount), int_like(value, 0));
}

static LLVMValueRef insert_field(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER);
    LLVMValueRef base = read_integer(t, 3), offset = read_bit_position(t, 5, type);
    LLVMValueRef ones =
        invert(t, shift_out(t, LLVMShl, LLVMConstAllOnes(type), read_bit_position(t, 6, type)));
    LLVMValueRef changes =
        binary(t, LLVMXor, base, shift_out(t, LLVMShl, read_integer(t, 4), offset));
    return binary(t, LLVMXor, base,
                  binary(t, LLVMAnd, changes, shift_out(t, LLVMShl, ones, offset)));
}

static LLVMValueRef extract_field(translator *t, LLVMOpcode shift) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER);
    LLVMValueRef rest =
        binary(t, LLVMSub, zest_ir_int(type, type_bits(type)), read_bit_position(t, 5, type));
    LLVMValueRef above = binary(t, LLVMSub, rest, read_bit_position(t, 4, type));
    return shift_out(t, shift, shift_out(t, LLVMShl, read_integer(t, 3), above), rest);
}

static LLVMValueRef dot_product(translator *t, bool a_signed, bool b_signed, bool accumulates) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER | KIND_SCALAR);
    LLVMValueRef a = read_value(t, 3, KIND_INTEGER), b = read_typed(t, 4, LLVMTypeOf(a));
    if (LLVMTypeOf(a) == t->i32) {
        a = cast(t, LLVMBitCast, a, LLVMVectorType(t->i8, 4));
        b = cast(t, LLVMBitCast, b, LLVMTypeOf(a));
    }
    LLVMTypeRef terms = shaped_like(LLVMTypeOf(a), type);
    LLVMValueRef sum =
        reduce(t, ZEST_FOLD_ADD,
               binary(t, LLVMMul, resize(t, a, terms, a_signed), resize(t, b, terms, b_signed)));
    return accumulates ? saturated_sum(t, (LLVMValueRef[]){sum, read_integer(t, 5)}, a_signed)
                       : sum;
}

static LLVMValueRef count_bits(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER);
    return resize(t, INTRINSIC(t, "llvm.ctpop", read_shaped(t, 3, KIND_INTEGER, type)), type,
                  false);
}

static LLVMValueRef evaluate(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpIAddCarry: return extended(t, LLVMAdd, false);
    case SpvOpISubBorrow: return extended(t, LLVMSub, false);
    case SpvOpUMulExtended: return extended(t, LLVMMul, false);
    case SpvOpSMulExtended: return extended(t, LLVMMul, true);
    case SpvOpBitFieldInsert: return insert_field(t);
    case SpvOpBitFieldUExtract: return extract_field(t, LLVMLShr);
    case SpvOpBitFieldSExtract: return extract_field(t, LLVMAShr);
    case SpvOpBitReverse: return INTRINSIC(t, "llvm.bitreverse", read_integer(t, 3));
    case SpvOpBitCount: return count_bits(t);
    case SpvOpSDot: return dot_product(t, true, true, false);
    case SpvOpUDot: return dot_product(t, false, false, false);
    case SpvOpSUDot: return dot_product(t, true, false, false);
    case SpvOpSDotAccSat: return dot_product(t, true, true, true);
    case SpvOpUDotAccSat: return dot_product(t, false, false, true);
    case SpvOpSUDotAccSat: return dot_product(t, true, false, true);
    default: return NULL;
    }
}

bool emit_integer(translator *t) {
    LLVMValueRef result = evaluate(t);
    if (result) define(t, result);
    return result;
}
