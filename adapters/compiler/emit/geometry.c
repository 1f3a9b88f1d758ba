/* The geometric functions of OpenCL.std. Halves are computed as floats. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

#include <math.h>
#include <spirv/unified1/OpenCL.std.h>

static LLVMValueRef read_vector(translator *t, unsigned index) {
    LLVMTypeRef type = LLVMTypeOf(read_value(t, FIRST_EXTENDED_OPERAND, KIND_FLOAT));
    LLVMValueRef value = read_typed(t, FIRST_EXTENDED_OPERAND + index, type);
    return type_bits(type) == 16 ? cast(t, LLVMFPExt, value, shaped_like(type, t->f32)) : value;
}

static LLVMValueRef difference(translator *t) {
    return binary(t, LLVMFSub, read_vector(t, 0), read_vector(t, 1));
}

static LLVMValueRef scaled(translator *t, LLVMValueRef vector, LLVMValueRef factor) {
    return binary(t, LLVMFMul, vector, broadcast(t, factor, LLVMTypeOf(vector)));
}

/* A power of two that brings the squares of the components into range, or its inverse. */
static LLVMValueRef range_factor(translator *t, LLVMValueRef vector, bool inverse) {
    LLVMValueRef largest = reduce(t, ZEST_FOLD_MAX, INTRINSIC(t, "llvm.fabs", vector));
    double limit = bits_of(vector) == 32 ? 0x1p40 : 0x1p400;
    double up = bits_of(vector) == 32 ? 0x1p90 : 0x1p600;
    if (inverse) up = 1 / up;
    return choose(t, real_is(t, largest, LLVMRealOGT, limit), real_like(largest, 1 / up),
                  choose(t, real_is(t, largest, LLVMRealOLT, 1 / limit), real_like(largest, up),
                         real_like(largest, 1)));
}

static LLVMValueRef fast_length(translator *t, LLVMValueRef vector) {
    return INTRINSIC(t, "llvm.sqrt", emit_dot(t, vector, vector));
}

static LLVMValueRef length(translator *t, LLVMValueRef vector) {
    return binary(t, LLVMFMul, fast_length(t, scaled(t, vector, range_factor(t, vector, false))),
                  range_factor(t, vector, true));
}

static LLVMValueRef fast_normalize(translator *t, LLVMValueRef vector) {
    LLVMValueRef squares = emit_dot(t, vector, vector);
    return choose(t, real_is(t, squares, LLVMRealOEQ, 0), vector,
                  scaled(t, vector, math_call(t, ZEST_MATH_rsqrt, &squares, 1)));
}

/* Infinite components count as 1, and the others beside them as 0. */
static LLVMValueRef normalize(translator *t, LLVMValueRef vector) {
    LLVMValueRef infinite = real_is(t, INTRINSIC(t, "llvm.fabs", vector), LLVMRealOEQ, INFINITY);
    LLVMValueRef direction =
        choose(t, infinite, INTRINSIC(t, "llvm.copysign", real_like(vector, 1), vector),
               with_real(t, LLVMFMul, vector, 0));
    vector = choose(t, reduce(t, ZEST_FOLD_OR, infinite), direction, vector);
    return fast_normalize(t, scaled(t, vector, range_factor(t, vector, false)));
}

static LLVMValueRef cross(translator *t) {
    LLVMValueRef a = read_vector(t, 0), b = read_vector(t, 1), result = real_like(a, 0);
    if (component_count(LLVMTypeOf(a)) < 3) refuse(t, "a cross product needs three components");
    for (unsigned i = 0; i < 3; i++) {
        unsigned j = (i + 1) % 3, k = (i + 2) % 3;
        LLVMValueRef forward = binary(t, LLVMFMul, component(t, a, j), component(t, b, k));
        LLVMValueRef backward = binary(t, LLVMFMul, component(t, a, k), component(t, b, j));
        result = with_component(t, result, i, binary(t, LLVMFSub, forward, backward));
    }
    return result;
}

static LLVMValueRef evaluate(translator *t, uint32_t number) {
    switch (number) {
    case OpenCLstd_Cross: return cross(t);
    case OpenCLstd_Length: return length(t, read_vector(t, 0));
    case OpenCLstd_Distance: return length(t, difference(t));
    case OpenCLstd_Normalize: return normalize(t, read_vector(t, 0));
    case OpenCLstd_Fast_length: return fast_length(t, read_vector(t, 0));
    case OpenCLstd_Fast_distance: return fast_length(t, difference(t));
    case OpenCLstd_Fast_normalize: return fast_normalize(t, read_vector(t, 0));
    default: return NULL;
    }
}

LLVMValueRef emit_opencl_geometry(translator *t, uint32_t number) {
    LLVMValueRef result = evaluate(t, number);
    if (!result) return NULL;
    LLVMTypeRef scalar = zest_ir_scalar_type(read_result_type(t, KIND_FLOAT));
    return LLVMBuildFPCast(t->builder, result, shaped_like(LLVMTypeOf(result), scalar), "");
}
