/* Arithmetic, logic and comparisons. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

#include <math.h>

static const struct {
    SpvOp key;
    LLVMOpcode opcode;
    kind kinds;
} operations[] = {
    {SpvOpIAdd, LLVMAdd, KIND_BITS},       {SpvOpISub, LLVMSub, KIND_BITS},
    {SpvOpIMul, LLVMMul, KIND_BITS},       {SpvOpFAdd, LLVMFAdd, KIND_FLOAT},
    {SpvOpFSub, LLVMFSub, KIND_FLOAT},     {SpvOpFMul, LLVMFMul, KIND_FLOAT},
    {SpvOpFDiv, LLVMFDiv, KIND_FLOAT},     {SpvOpBitwiseAnd, LLVMAnd, KIND_BITS},
    {SpvOpBitwiseOr, LLVMOr, KIND_BITS},   {SpvOpBitwiseXor, LLVMXor, KIND_BITS},
    {SpvOpLogicalAnd, LLVMAnd, KIND_BOOL}, {SpvOpLogicalOr, LLVMOr, KIND_BOOL},
};

static const struct {
    SpvOp key;
    LLVMIntPredicate predicate;
} integer_comparisons[] = {
    {SpvOpIEqual, LLVMIntEQ},        {SpvOpINotEqual, LLVMIntNE},
    {SpvOpLogicalEqual, LLVMIntEQ},  {SpvOpLogicalNotEqual, LLVMIntNE},
    {SpvOpPtrEqual, LLVMIntEQ},      {SpvOpPtrNotEqual, LLVMIntNE},
    {SpvOpULessThan, LLVMIntULT},    {SpvOpULessThanEqual, LLVMIntULE},
    {SpvOpUGreaterThan, LLVMIntUGT}, {SpvOpUGreaterThanEqual, LLVMIntUGE},
    {SpvOpSLessThan, LLVMIntSLT},    {SpvOpSLessThanEqual, LLVMIntSLE},
    {SpvOpSGreaterThan, LLVMIntSGT}, {SpvOpSGreaterThanEqual, LLVMIntSGE},
};

static const struct {
    SpvOp key;
    LLVMRealPredicate predicate;
} real_comparisons[] = {
    {SpvOpFOrdEqual, LLVMRealOEQ},
    {SpvOpFUnordEqual, LLVMRealUEQ},
    {SpvOpFOrdNotEqual, LLVMRealONE},
    {SpvOpFUnordNotEqual, LLVMRealUNE},
    {SpvOpFOrdLessThan, LLVMRealOLT},
    {SpvOpFUnordLessThan, LLVMRealULT},
    {SpvOpFOrdGreaterThan, LLVMRealOGT},
    {SpvOpFUnordGreaterThan, LLVMRealUGT},
    {SpvOpFOrdLessThanEqual, LLVMRealOLE},
    {SpvOpFUnordLessThanEqual, LLVMRealULE},
    {SpvOpFOrdGreaterThanEqual, LLVMRealOGE},
    {SpvOpFUnordGreaterThanEqual, LLVMRealUGE},
    {SpvOpOrdered, LLVMRealORD},
    {SpvOpUnordered, LLVMRealUNO},
    {SpvOpLessOrGreater, LLVMRealONE},
};

LLVMValueRef emit_relaxed(translator *t, LLVMValueRef value) {
    static const struct {
        uint32_t mode, flags;
    } modes[] = {
        {SpvFPFastMathModeNotNaNMask, LLVMFastMathNoNaNs},
        {SpvFPFastMathModeNotInfMask, LLVMFastMathNoInfs},
        {SpvFPFastMathModeNSZMask, LLVMFastMathNoSignedZeros},
        {SpvFPFastMathModeAllowRecipMask, LLVMFastMathAllowReciprocal},
        {SpvFPFastMathModeAllowContractMask, LLVMFastMathAllowContract},
        {SpvFPFastMathModeAllowReassocMask, LLVMFastMathAllowReassoc},
        {SpvFPFastMathModeFastMask, LLVMFastMathAll},
    };
    if (!LLVMIsAInstruction(value) || !LLVMCanValueUseFastMathFlags(value)) return value;
    const zest_id *decorations = result_decorations(t);
    uint32_t mode = decorations->flags & ZEST_ID_ROUNDED ? 0 : decorations->number;
    LLVMFastMathFlags flags = t->unit->relaxed_math ? LLVMFastMathAll
                              : t->contracts        ? LLVMFastMathAllowContract
                                                    : LLVMFastMathNone;
    for (size_t i = 0; i < ZEST_COUNT(modes); i++)
        if (mode & modes[i].mode) flags |= modes[i].flags;
    LLVMSetFastMathFlags(value, flags);
    return value;
}

static LLVMValueRef with_flags(translator *t, LLVMValueRef value) {
    if (!LLVMIsAInstruction(value)) return value;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode != LLVMAdd && opcode != LLVMSub && opcode != LLVMMul && opcode != LLVMShl)
        return emit_relaxed(t, value);
    LLVMSetNSW(value, !!(result_decorations(t)->flags & ZEST_ID_NO_SIGNED_WRAP));
    LLVMSetNUW(value, !!(result_decorations(t)->flags & ZEST_ID_NO_UNSIGNED_WRAP));
    return value;
}

LLVMValueRef emit_dot(translator *t, LLVMValueRef a, LLVMValueRef b) {
    LLVMValueRef sum = binary(t, LLVMFMul, component(t, a, 0), component(t, b, 0));
    for (unsigned i = 1; i < component_count(LLVMTypeOf(a)); i++)
        sum = INTRINSIC(t, "llvm.fmuladd", component(t, a, i), component(t, b, i), sum);
    return sum;
}

/* A shift by the width or more has some value; in LLVM it would be poison. */
static LLVMValueRef shift(translator *t, LLVMOpcode opcode) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER);
    LLVMValueRef amount = resize(t, read_shaped(t, 4, KIND_INTEGER, type), type, false);
    unsigned bits = type_bits(type);
    amount = bits & (bits - 1) ? with_int(t, LLVMURem, amount, bits)
                               : with_int(t, LLVMAnd, amount, bits - 1);
    return with_flags(t, binary(t, opcode, read_typed(t, 3, type), amount));
}

/* Dividing by zero, or the least integer by -1, has some value and must not trap. The guards look
 * at the divisor alone, so that a uniform divisor stays uniform. */
static LLVMValueRef divide(translator *t, LLVMOpcode opcode) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER);
    LLVMValueRef dividend = read_typed(t, 3, type), divisor = read_typed(t, 4, type);
    LLVMValueRef negates = int_is(t, divisor, LLVMIntEQ, -1);
    LLVMValueRef traps = int_is(t, divisor, LLVMIntEQ, 0);
    if (opcode == LLVMSDiv || opcode == LLVMSRem) traps = binary(t, LLVMOr, traps, negates);
    if (LLVMIsConstant(traps) && LLVMIsNull(traps)) return binary(t, opcode, dividend, divisor);
    if (opcode == LLVMSDiv)
        dividend = choose(t, negates, LLVMBuildNeg(t->builder, dividend, ""), dividend);
    return binary(t, opcode, dividend, choose(t, traps, zest_ir_int(type, 1), divisor));
}

/* A remainder with the sign of the divisor. */
static LLVMValueRef modulo(translator *t, LLVMValueRef remainder) {
    LLVMValueRef divisor = read_typed(t, 4, LLVMTypeOf(remainder));
    bool is_float = zest_ir_is_float(LLVMTypeOf(remainder));
    LLVMValueRef signs = binary(t, LLVMXor, as_integer(t, remainder), as_integer(t, divisor));
    LLVMValueRef inexact =
        is_float ? real_is(t, remainder, LLVMRealONE, 0) : int_is(t, remainder, LLVMIntNE, 0);
    return choose(t, binary(t, LLVMAnd, inexact, int_is(t, signs, LLVMIntSLT, 0)),
                  binary(t, is_float ? LLVMFAdd : LLVMAdd, remainder, divisor), remainder);
}

static LLVMValueRef read_like_result(translator *t, uint32_t index, kind kinds) {
    return read_typed(t, index, read_result_type(t, kinds));
}

static LLVMValueRef real_remainder(translator *t) {
    return emit_remainder(t, read_like_result(t, 3, KIND_FLOAT),
                          read_like_result(t, 4, KIND_FLOAT));
}

static LLVMValueRef magnitude_is(translator *t, LLVMRealPredicate predicate, double bound) {
    return real_is(t, INTRINSIC(t, "llvm.fabs", read_value(t, 3, KIND_FLOAT)), predicate, bound);
}

static LLVMValueRef is_normal(translator *t) {
    unsigned bits = bits_of(read_value(t, 3, KIND_FLOAT));
    double least = bits == 16 ? 0x1p-14 : bits == 32 ? 0x1p-126 : 0x1p-1022;
    return binary(t, LLVMAnd, magnitude_is(t, LLVMRealOGE, least),
                  magnitude_is(t, LLVMRealONE, INFINITY));
}

static LLVMValueRef selection(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_ANY);
    LLVMValueRef condition = read_value(t, 3, KIND_BOOL);
    if (is_vector(LLVMTypeOf(condition))) condition = read_shaped(t, 3, KIND_BOOL, type);
    return choose(t, condition, read_typed(t, 4, type), read_typed(t, 5, type));
}

static LLVMValueRef scale(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_FLOAT);
    LLVMValueRef factor = broadcast(t, read_typed(t, 4, zest_ir_scalar_type(type)), type);
    return emit_relaxed(t, binary(t, LLVMFMul, read_typed(t, 3, type), factor));
}

static LLVMValueRef tabulated(translator *t) {
    SpvOp opcode = opcode_at_hand(t);
    __auto_type operation = FIND_ROW(operations, opcode);
    if (operation)
        return with_flags(t, binary(t, operation->opcode, read_like_result(t, 3, operation->kinds),
                                    read_like_result(t, 4, operation->kinds)));
    __auto_type integers = FIND_ROW(integer_comparisons, opcode);
    if (integers) {
        LLVMValueRef a = read_value(t, 3, KIND_BITS | KIND_POINTER);
        return compare(t, integers->predicate, a, read_typed(t, 4, LLVMTypeOf(a)));
    }
    __auto_type reals = FIND_ROW(real_comparisons, opcode);
    if (!reals) return NULL;
    LLVMValueRef a = read_value(t, 3, KIND_FLOAT);
    return emit_relaxed(t, compare_real(t, reals->predicate, a, read_typed(t, 4, LLVMTypeOf(a))));
}

static LLVMValueRef evaluate(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpShiftLeftLogical: return shift(t, LLVMShl);
    case SpvOpShiftRightLogical: return shift(t, LLVMLShr);
    case SpvOpShiftRightArithmetic: return shift(t, LLVMAShr);
    case SpvOpUDiv: return divide(t, LLVMUDiv);
    case SpvOpSDiv: return divide(t, LLVMSDiv);
    case SpvOpUMod: return divide(t, LLVMURem);
    case SpvOpSRem: return divide(t, LLVMSRem);
    case SpvOpSMod: return modulo(t, divide(t, LLVMSRem));
    case SpvOpFRem: return real_remainder(t);
    case SpvOpFMod: return modulo(t, real_remainder(t));
    case SpvOpSNegate:
        return with_flags(t, LLVMBuildNeg(t->builder, read_like_result(t, 3, KIND_INTEGER), ""));
    case SpvOpFNegate:
        return with_flags(t, LLVMBuildFNeg(t->builder, read_like_result(t, 3, KIND_FLOAT), ""));
    case SpvOpNot:
    case SpvOpLogicalNot: return invert(t, read_like_result(t, 3, KIND_BITS));
    case SpvOpSelect: return selection(t);
    case SpvOpAny: return reduce(t, ZEST_FOLD_OR, read_value(t, 3, KIND_BOOL));
    case SpvOpAll: return reduce(t, ZEST_FOLD_AND, read_value(t, 3, KIND_BOOL));
    case SpvOpIsNan: return magnitude_is(t, LLVMRealUNO, 0);
    case SpvOpIsInf: return magnitude_is(t, LLVMRealOEQ, INFINITY);
    case SpvOpIsFinite: return magnitude_is(t, LLVMRealONE, INFINITY);
    case SpvOpIsNormal: return is_normal(t);
    case SpvOpSignBitSet: return sign_is_set(t, read_value(t, 3, KIND_FLOAT));
    case SpvOpVectorTimesScalar: return scale(t);
    case SpvOpDot: {
        LLVMValueRef a = read_value(t, 3, KIND_FLOAT);
        return emit_dot(t, a, read_typed(t, 4, LLVMTypeOf(a)));
    }
    case SpvOpArithmeticFenceEXT:
        return INTRINSIC(t, "llvm.arithmetic.fence", read_value(t, 3, KIND_FLOAT));
    case SpvOpExpectKHR: {
        LLVMValueRef value = read_like_result(t, 3, KIND_BITS);
        if (is_vector(LLVMTypeOf(value))) return value;
        return INTRINSIC(t, "llvm.expect", value, read_typed(t, 4, LLVMTypeOf(value)));
    }
    default: return tabulated(t);
    }
}

bool emit_arithmetic(translator *t) {
    if (opcode_at_hand(t) == SpvOpAssumeTrueKHR) {
        zest_ir_intrinsic(t->builder, "llvm.assume", NULL, 0, ZEST_VALUES(read_typed(t, 1, t->i1)));
        return true;
    }
    LLVMValueRef result = evaluate(t);
    if (result) define(t, result);
    return result;
}
