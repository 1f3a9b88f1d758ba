/* Math functions, from SLEEF. */
#include "cpu/codegen/gang.h"
#include "cpu/codegen/host.h"

#include <stdio.h>

/* SLEEF's name and error bound, in tenths of an ulp: the loosest that OpenCL allows. */
typedef struct routine {
    const char *name, *accuracy;
} routine;

static routine routine_for(zest_math function) {
    switch (function) {
    case ZEST_MATH_native_cos: return (routine){"fastcos", "u3500"};
    case ZEST_MATH_native_sin: return (routine){"fastsin", "u3500"};
    case ZEST_MATH_native_exp2: return (routine){"exp2", "u35"};
    case ZEST_MATH_native_log2: return (routine){"log2", "u35"};
    case ZEST_MATH_acos:
    case ZEST_MATH_asin:
    case ZEST_MATH_atan:
    case ZEST_MATH_atan2:
    case ZEST_MATH_cos:
    case ZEST_MATH_hypot:
    case ZEST_MATH_sin:
    case ZEST_MATH_tan:
    case ZEST_MATH_tanh: return (routine){zest_math_name(function), "u35"};
    case ZEST_MATH_cospi:
    case ZEST_MATH_sinpi: return (routine){zest_math_name(function), "u05"};
    case ZEST_MATH_erfc: return (routine){zest_math_name(function), "u15"};
    case ZEST_MATH_fmod:
    case ZEST_MATH_remainder: return (routine){zest_math_name(function), ""};
    default: return (routine){zest_math_name(function), "u10"};
    }
}

/* The arguments fill a register of some size. */
static LLVMValueRef call_routine(zest_build *build, zest_math function, LLVMValueRef *arguments,
                                 unsigned count) {
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    uint64_t bytes = size_of(build, type);
    zest_isa isa = zest_host()->isa;
    const char *extension = bytes == 64            ? "avx512f"
                            : bytes == 32          ? "avx2"
                            : isa >= ZEST_ISA_AVX2 ? "avx2128"
                            : isa == ZEST_ISA_SSE4 ? "sse4"
                                                   : "sse2";
    routine chosen = routine_for(function);
    char name[64];
    snprintf(name, sizeof name, "Sleef_%s%c%u_%s%s", chosen.name,
             is_kind(LLVMGetElementType(type), LLVMFloatTypeKind) ? 'f' : 'd',
             LLVMGetVectorSize(type), chosen.accuracy, extension);
    LLVMValueRef call = zest_ir_call(build->ir, name, type, arguments, count);
    zest_declare_pure(LLVMGetCalledValue(call));
    return call;
}

static LLVMValueRef call_by_registers(zest_build *build, zest_math function,
                                      const LLVMValueRef *arguments, unsigned count) {
    unsigned lanes = lanes_of(arguments[0]);
    unsigned size = size_of(build, LLVMGetElementType(LLVMTypeOf(arguments[0])));
    unsigned width = lanes * size < 16 ? 16 / size : lanes;
    if (width * size > zest_host()->vector_bytes) width = zest_host()->vector_bytes / size;

    LLVMValueRef parts[ZEST_MAX_LANES], pieces[2] = {0};
    unsigned part_count = 0;
    for (unsigned first = 0; first < lanes; first += width) {
        int picked[ZEST_MAX_LANES];
        for (unsigned i = 0; i < width; i++) picked[i] = (int)((first + i) % lanes);
        for (unsigned i = 0; i < count; i++)
            pieces[i] = zest_build_shuffle(build, arguments[i], NULL, picked, width);
        parts[part_count++] = call_routine(build, function, pieces, count);
    }
    return zest_build_pick(build, zest_build_concatenate(build, parts, part_count), NULL, 0, 1,
                           lanes);
}

static LLVMValueRef reciprocal_root(zest_build *build, LLVMValueRef x, bool approximate) {
    LLVMValueRef root = apply(build, "llvm.sqrt", ZEST_VALUES(x));
    LLVMValueRef result = operate(build, LLVMFDiv, zest_ir_real(LLVMTypeOf(x), 1), root);
    if (approximate) {
        LLVMSetFastMathFlags(root, LLVMFastMathAll);
        LLVMSetFastMathFlags(result, LLVMFastMathAll);
    }
    return result;
}

/* Stray values in inactive lanes could send a routine down its slow path. */
static LLVMValueRef argument_of(zest_gang *gang, LLVMValueRef call, unsigned index) {
    LLVMValueRef operand = LLVMGetOperand(call, index);
    if (!shape_of(gang, call).varying)
        return zest_build_splat(gang->build, zest_base_of(gang, operand, 0), 1);
    LLVMValueRef vector = zest_vector_of(gang, operand);
    if (all_active(gang)) return vector;
    return choose(gang->build, gang->mask, vector, zest_ir_real(LLVMTypeOf(vector), 1));
}

void zest_emit_math(zest_gang *gang, LLVMValueRef call) {
    zest_build *build = gang->build;
    zest_math function = zest_math_of(call);
    if (function == ZEST_MATH_rsqrt || function == ZEST_MATH_native_rsqrt) {
        LLVMValueRef operand = LLVMGetOperand(call, 0);
        LLVMValueRef x = shape_of(gang, call).varying ? zest_vector_of(gang, operand)
                                                      : zest_base_of(gang, operand, 0);
        zest_define(gang, call, reciprocal_root(build, x, function == ZEST_MATH_native_rsqrt));
        return;
    }
    LLVMValueRef arguments[2] = {argument_of(gang, call, 0)};
    unsigned count = zest_operand_count(call);
    if (count == 2) arguments[1] = argument_of(gang, call, 1);
    LLVMValueRef result = call_by_registers(build, function, arguments, count);
    if (!shape_of(gang, call).varying)
        result = LLVMBuildExtractElement(build->ir, result, zest_ir_int(build->i32, 0), "");
    zest_define(gang, call, result);
}
