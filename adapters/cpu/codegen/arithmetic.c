/* The vector forms of pure instructions. */
#include "cpu/codegen/gang.h"
#include "cpu/codegen/host.h"

#include <alloca.h>
#include <math.h>

/* Intrinsics that are overloaded on their first argument, and that take vectors for all. */
static const char elementwise[] =
    "sqrt fma fmuladd fabs floor ceil trunc rint nearbyint round roundeven copysign minnum maxnum "
    "minimum maximum canonicalize smin smax umin umax ctpop bswap bitreverse fshl fshr sadd uadd "
    "ssub usub smul umul sshl ushl";

static LLVMValueRef operand_vector(zest_gang *gang, LLVMValueRef instruction, unsigned index) {
    return zest_vector_of(gang, LLVMGetOperand(instruction, index));
}

static LLVMValueRef to_double(zest_build *build, LLVMValueRef value) {
    LLVMTypeRef type = shaped_like(LLVMDoubleTypeInContext(build->context), value);
    return LLVMBuildUIToFP(build->ir, value, type, "");
}

static LLVMValueRef scaled_down(zest_build *build, LLVMValueRef value, LLVMValueRef inverse) {
    LLVMValueRef product = operate(build, LLVMFMul, to_double(build, value), inverse);
    return LLVMBuildFPToUI(build->ir, product, LLVMTypeOf(value), "");
}

/* No x86 vector instruction divides integers. Multiplying by a reciprocal that is a little too
 * small gives a quotient that is right in its top 49 bits or one short; the rest is a correction.
 */
static LLVMValueRef divide_unsigned(zest_gang *gang, LLVMValueRef dividend, LLVMValueRef divisor,
                                    bool remainder) {
    zest_build *build = gang->build;
    LLVMValueRef inverse = to_double(build, divisor);
    inverse = operate(build, LLVMFDiv, zest_ir_real(LLVMTypeOf(inverse), 1 - 0x1p-50), inverse);
    if (LLVMTypeOf(divisor) != LLVMTypeOf(dividend)) {
        inverse = zest_build_splat(build, inverse, gang->lanes);
        divisor = zest_build_splat(build, divisor, gang->lanes);
    }
    LLVMValueRef quotient = constant_like(dividend, 0), rest = dividend;
    unsigned bits = LLVMGetIntTypeWidth(zest_ir_scalar_type(LLVMTypeOf(dividend)));
    for (unsigned done = 0; done < bits; done += 48) {
        LLVMValueRef part = scaled_down(build, rest, inverse);
        quotient = operate(build, LLVMAdd, quotient, part);
        rest = operate(build, LLVMSub, rest, operate(build, LLVMMul, part, divisor));
    }
    LLVMValueRef one_short = compare(build, LLVMIntUGE, rest, divisor);
    if (remainder) return choose(build, one_short, operate(build, LLVMSub, rest, divisor), rest);
    return choose(build, one_short, operate_by(build, LLVMAdd, quotient, 1), quotient);
}

static LLVMValueRef magnitude(zest_build *build, LLVMValueRef value) {
    return apply(build, "llvm.abs", ZEST_VALUES(value, zest_ir_int(build->i1, false)));
}

static LLVMValueRef divide(zest_gang *gang, LLVMValueRef instruction, LLVMOpcode opcode) {
    zest_build *build = gang->build;
    LLVMValueRef by = LLVMGetOperand(instruction, 1);
    unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(by));
    if (bits > 64) return NULL;
    LLVMValueRef dividend = operand_vector(gang, instruction, 0);
    if (LLVMIsAConstantInt(by) &&
        (bits <= 32 || __builtin_popcountll(LLVMConstIntGetZExtValue(by)) == 1))
        return operate(build, opcode, dividend, zest_vector_of(gang, by));

    bool remainder = opcode == LLVMURem || opcode == LLVMSRem;
    LLVMValueRef divisor = zest_narrowest_of(gang, by);
    if (opcode == LLVMUDiv || opcode == LLVMURem)
        return divide_unsigned(gang, dividend, divisor, remainder);
    LLVMValueRef result =
        divide_unsigned(gang, magnitude(build, dividend), magnitude(build, divisor), remainder);
    LLVMValueRef sign =
        remainder ? dividend : operate(build, LLVMXor, dividend, zest_vector_of(gang, by));
    return choose(build, compare_to(build, LLVMIntSLT, sign, 0),
                  LLVMBuildNeg(build->ir, result, ""), result);
}

/* A uniform base stays scalar, so that a gather can take it and narrow indices. */
static LLVMValueRef element_pointers(zest_gang *gang, LLVMValueRef instruction) {
    unsigned count = zest_operand_count(instruction);
    LLVMValueRef *operands = alloca(count * sizeof *operands);
    for (unsigned i = 0; i < count; i++)
        operands[i] = zest_narrowest_of(gang, LLVMGetOperand(instruction, i));
    LLVMValueRef result = LLVMBuildGEP2(gang->build->ir, LLVMGetGEPSourceElementType(instruction),
                                        operands[0], operands + 1, count - 1, "");
    return is_kind(LLVMTypeOf(result), LLVMVectorTypeKind)
               ? result
               : zest_build_splat(gang->build, result, gang->lanes);
}

/* LLVM would convert one lane at a time. */
static LLVMValueRef saturated(zest_gang *gang, LLVMValueRef call, bool is_signed) {
    zest_build *build = gang->build;
    LLVMValueRef x = operand_vector(gang, call, 0);
    LLVMTypeRef type = zest_wide_type(gang, LLVMTypeOf(call));
    LLVMValueRef largest = operate_by(build, LLVMLShr, LLVMConstAllOnes(type), is_signed);
    double bound = ldexp(1, (int)LLVMGetIntTypeWidth(LLVMTypeOf(call)) - is_signed);
    LLVMValueRef high = zest_ir_real(LLVMTypeOf(x), bound),
                 low = zest_ir_real(LLVMTypeOf(x), is_signed ? -bound : 0);
    LLVMValueRef result =
        LLVMBuildCast(build->ir, is_signed ? LLVMFPToSI : LLVMFPToUI, x, type, "");
    result = choose(build, LLVMBuildFCmp(build->ir, LLVMRealOGE, x, high, ""), largest, result);
    result = choose(build, LLVMBuildFCmp(build->ir, LLVMRealOLE, x, low, ""),
                    LLVMBuildNot(build->ir, largest, ""), result);
    return choose(build, LLVMBuildFCmp(build->ir, LLVMRealUNO, x, x, ""), LLVMConstNull(type),
                  result);
}

/* Where the program allows it, a loop multiplies by a reciprocal that is computed before it. */
static LLVMValueRef times_reciprocal(zest_gang *gang, LLVMValueRef division) {
    const zest_graph *graph = &gang->graph;
    const zest_node *divisor = zest_node_of(graph, LLVMGetOperand(division, 1));
    if (!(LLVMGetFastMathFlags(division) & LLVMFastMathAllowReciprocal) || !divisor ||
        !zest_is_uniform(divisor->shape) ||
        divisor->block >= graph->blocks[zest_node_of(graph, division)->block].loop)
        return NULL;
    LLVMValueRef inverse = operate(gang->build, LLVMFDiv, zest_ir_real(LLVMTypeOf(division), 1),
                                   zest_base_of(gang, divisor->value, 0));
    return operate(gang->build, LLVMFMul, operand_vector(gang, division, 0),
                   zest_build_splat(gang->build, inverse, gang->lanes));
}

static LLVMValueRef intrinsic(zest_gang *gang, LLVMValueRef call) {
    if (zest_is_intrinsic(call, "fptosi.sat fptoui.sat"))
        return saturated(gang, call, zest_is_intrinsic(call, "fptosi.sat"));
    bool ends_in_flag = zest_is_intrinsic(call, "abs ctlz cttz is.fpclass");
    bool converts = zest_is_intrinsic(call, "scmp ucmp");
    if (!ends_in_flag && !converts && !zest_is_intrinsic(call, elementwise)) return NULL;
    unsigned count = zest_operand_count(call);
    LLVMValueRef arguments[3] = {0};
    for (unsigned i = 0; i < count; i++)
        arguments[i] = ends_in_flag && i ? LLVMGetOperand(call, i) : operand_vector(gang, call, i);
    LLVMTypeRef types[] = {zest_wide_type(gang, LLVMTypeOf(call)), LLVMTypeOf(arguments[0])};
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(
        gang->build->module, LLVMGetIntrinsicID(LLVMGetCalledValue(call)), types + !converts,
        1 + converts);
    return LLVMBuildCall2(gang->build->ir, LLVMGlobalGetValueType(function), function, arguments,
                          count, "");
}

/* Vectors and aggregates are both aggregates of vectors here. */
static LLVMValueRef member_access(zest_gang *gang, LLVMValueRef instruction, LLVMOpcode opcode) {
    bool inserts = opcode == LLVMInsertValue || opcode == LLVMInsertElement;
    unsigned index;
    if (opcode == LLVMInsertValue || opcode == LLVMExtractValue) {
        if (LLVMGetNumIndices(instruction) != 1) return NULL;
        index = LLVMGetIndices(instruction)[0];
    } else {
        if (!LLVMIsAConstantInt(LLVMGetOperand(instruction, 1 + inserts))) return NULL;
        index = zest_ir_constant_argument(instruction, 1 + inserts);
        if (index >= lanes_of(LLVMGetOperand(instruction, 0))) return NULL;
    }
    LLVMValueRef whole = operand_vector(gang, instruction, 0);
    if (!inserts) return LLVMBuildExtractValue(gang->build->ir, whole, index, "");
    return LLVMBuildInsertValue(gang->build->ir, whole, operand_vector(gang, instruction, 1), index,
                                "");
}

/* How many of a row's lanes, which count up from `first`, are below a limit, or at it too. */
static LLVMValueRef lanes_below(zest_gang *gang, LLVMValueRef first, LLVMValueRef limit,
                                bool is_signed, bool or_equal) {
    zest_build *build = gang->build;
    LLVMValueRef room = operate(build, LLVMSub, limit, first);
    room = apply(build, "llvm.umin", ZEST_VALUES(room, constant_like(room, gang->columns)));
    return choose(build, compare(build, is_signed ? LLVMIntSLT : LLVMIntULT, limit, first),
                  constant_like(room, 0), operate_by(build, LLVMAdd, room, or_equal));
}

/* Compares 64-bit ids with a bound in scalars, and so needs only narrow lanes. NULL for others. */
static LLVMValueRef compare_with_bound(zest_gang *gang, LLVMValueRef comparison) {
    zest_build *build = gang->build;
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
    bool swapped = !shape_of(gang, LLVMGetOperand(comparison, 0)).stride,
         is_signed = predicate >= LLVMIntSGT;
    LLVMValueRef id = LLVMGetOperand(comparison, swapped),
                 bound = LLVMGetOperand(comparison, !swapped);
    zest_shape shape = shape_of(gang, id);
    if (LLVMTypeOf(id) != build->i64 || predicate < LLVMIntUGT || !zest_is_strided(shape) ||
        shape.stride != 1 || !zest_is_row_uniform(shape_of(gang, bound)) ||
        !(is_signed ? shape.no_signed_wrap : shape.no_unsigned_wrap) ||
        size_of(build, zest_wide_type(gang, build->i64)) <= zest_host()->vector_bytes)
        return NULL;
    unsigned order = (predicate - LLVMIntUGT) % 4; /* >, >=, < or <= */
    bool above = (order < 2) != swapped, or_equal = above != order % 2;
    LLVMTypeRef narrow = zest_host()->isa == ZEST_ISA_AVX512 ? build->i8 : build->i32;
    LLVMValueRef rows[ZEST_MAX_ROWS];
    for (unsigned row = 0; row < gang->rows; row++) {
        LLVMValueRef count = lanes_below(gang, zest_base_of(gang, id, row),
                                         zest_base_of(gang, bound, row), is_signed, or_equal);
        rows[row] = compare(build, above ? LLVMIntSGE : LLVMIntSLT,
                            zest_build_steps(narrow, 1, gang->columns),
                            zest_build_splat(build, resize(build, count, narrow), gang->columns));
    }
    return zest_build_concatenate(build, rows, gang->rows);
}

static bool involves_vectors(LLVMValueRef instruction) {
    bool found = is_kind(LLVMTypeOf(instruction), LLVMVectorTypeKind);
    for (unsigned i = 0; i < zest_operand_count(instruction); i++)
        found |= is_kind(LLVMTypeOf(LLVMGetOperand(instruction, i)), LLVMVectorTypeKind);
    return found;
}

static LLVMValueRef on_scalars(zest_gang *gang, LLVMValueRef instruction, LLVMOpcode opcode) {
    LLVMBuilderRef ir = gang->build->ir;
    if (opcode == LLVMCall) return intrinsic(gang, instruction);
    if (opcode == LLVMGetElementPtr) return element_pointers(gang, instruction);
    if (opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem)
        return divide(gang, instruction, opcode);

    LLVMValueRef cheaper = opcode == LLVMICmp   ? compare_with_bound(gang, instruction)
                           : opcode == LLVMFDiv ? times_reciprocal(gang, instruction)
                                                : NULL;
    if (cheaper) return cheaper;

    LLVMValueRef a = operand_vector(gang, instruction, 0);
    if (opcode == LLVMFNeg) return LLVMBuildFNeg(ir, a, "");
    if (opcode == LLVMFreeze) return LLVMBuildFreeze(ir, a, "");
    if (LLVMIsACastInst(instruction))
        return LLVMBuildCast(ir, opcode, a, zest_wide_type(gang, LLVMTypeOf(instruction)), "");

    LLVMValueRef b = operand_vector(gang, instruction, 1);
    if (opcode == LLVMICmp) return LLVMBuildICmp(ir, LLVMGetICmpPredicate(instruction), a, b, "");
    if (opcode == LLVMFCmp) return LLVMBuildFCmp(ir, LLVMGetFCmpPredicate(instruction), a, b, "");
    return LLVMBuildBinOp(ir, opcode, a, b, "");
}

LLVMValueRef zest_widen(zest_gang *gang, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMExtractValue || opcode == LLVMInsertValue || opcode == LLVMExtractElement ||
        opcode == LLVMInsertElement)
        return member_access(gang, instruction, opcode);
    if (involves_vectors(instruction)) return NULL;
    LLVMValueRef result;
    if (opcode == LLVMSelect) {
        LLVMValueRef condition = zest_narrowest_of(gang, LLVMGetOperand(instruction, 0));
        LLVMValueRef a = operand_vector(gang, instruction, 1);
        result = zest_blend(gang, condition, a, operand_vector(gang, instruction, 2));
    } else {
        result = on_scalars(gang, instruction, opcode);
    }
    /* The builder folds only constants, so any instruction that it gives is new. */
    if (result) zest_copy_float_flags(result, instruction);
    return result;
}
