/* Math functions. SLEEF computes them wherever no shortcut does. */
#include "cpu/codegen/gang.h"
#include "cpu/codegen/host.h"
#include "cpu/codegen/shortcuts.h"

#include <math.h>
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

/* AVX-512's estimate of 14 bits is within 2 ulp after one step of Newton's method. */
static LLVMValueRef reciprocal_root(zest_build *build, LLVMValueRef x) {
    LLVMTypeRef type = LLVMTypeOf(x);
    if (zest_host()->isa != ZEST_ISA_AVX512 || lanes_of(x) < 16 ||
        !is_kind(LLVMGetElementType(type), LLVMFloatTypeKind))
        return operate(build, LLVMFDiv, zest_ir_real(type, 1),
                       apply(build, "llvm.sqrt", ZEST_VALUES(x)));
    LLVMValueRef parts[ZEST_MAX_LANES / 16];
    for (unsigned i = 0; i < lanes_of(x) / 16; i++) {
        LLVMValueRef part = zest_build_pick(build, x, NULL, 16 * (int)i, 1, 16),
                     one = zest_ir_real(LLVMTypeOf(part), 1);
        LLVMValueRef all = LLVMConstAllOnes(LLVMInt16TypeInContext(build->context));
        LLVMValueRef guess = zest_ir_intrinsic(build->ir, "llvm.x86.avx512.rsqrt14.ps.512", NULL, 0,
                                               ZEST_VALUES(part, part, all));
        LLVMValueRef root = LLVMBuildFNeg(build->ir, operate(build, LLVMFMul, part, guess), "");
        LLVMValueRef error = apply(build, "llvm.fma", ZEST_VALUES(root, guess, one));
        LLVMValueRef half = operate(build, LLVMFMul, guess, zest_ir_real(LLVMTypeOf(part), 0.5));
        parts[i] = choose(build, LLVMBuildFCmp(build->ir, LLVMRealORD, error, error, ""),
                          apply(build, "llvm.fma", ZEST_VALUES(half, error, guess)), guess);
    }
    return zest_build_concatenate(build, parts, lanes_of(x) / 16);
}

/* SLEEF's remainders need a quotient within range. Reducing by even multiples of y gets there. */
static LLVMValueRef reduce_dividend(zest_build *build, LLVMValueRef x, LLVMValueRef y) {
    LLVMTypeRef type = LLVMTypeOf(x);
    double step = is_kind(LLVMGetElementType(type), LLVMFloatTypeKind) ? 0x1p100 : 0x1p900;
    LLVMValueRef large = operate(build, LLVMFMul, y, zest_ir_real(type, step));
    LLVMValueRef larger = operate(build, LLVMFMul, large, zest_ir_real(type, step));
    LLVMValueRef far = LLVMBuildFCmp(build->ir, LLVMRealOGT, apply(build, "llvm.fabs", &x, 1),
                                     apply(build, "llvm.fabs", &large, 1), "");
    LLVMValueRef any = apply(build, "llvm.vector.reduce.or", &far, 1);
    zest_fork fork = zest_build_fork(build, LLVMBuildNot(build->ir, any, ""));
    zest_build_otherwise(build, &fork);
    LLVMValueRef reduced = call_by_registers(build, ZEST_MATH_fmod, ZEST_VALUES(x, larger));
    reduced = call_by_registers(build, ZEST_MATH_fmod, ZEST_VALUES(reduced, large));
    zest_build_join(build, &fork);
    return zest_build_merge(build, &fork, x, reduced);
}

/* SLEEF overflows too early in these, so a large x is halved, or replaced by half its root. */
static LLVMValueRef call_for_whole_range(zest_build *build, zest_math function, LLVMValueRef x) {
    LLVMTypeRef type = LLVMTypeOf(x);
    bool exponential = function == ZEST_MATH_sinh || function == ZEST_MATH_cosh;
    LLVMValueRef size = apply(build, "llvm.fabs", &x, 1), two = zest_ir_real(type, 2);
    LLVMValueRef large = LLVMBuildFCmp(build->ir, LLVMRealOGT, size,
                                       zest_ir_real(type, exponential ? 64 : 0x1p60), "");
    LLVMValueRef smaller = x;
    if (function == ZEST_MATH_asinh || function == ZEST_MATH_acosh)
        smaller =
            apply(build, "llvm.copysign", ZEST_VALUES(apply(build, "llvm.sqrt", &size, 1), x));
    LLVMValueRef argument = choose(build, large, operate(build, LLVMFDiv, smaller, two), x);
    LLVMValueRef result = call_by_registers(build, function, &argument, 1);
    LLVMValueRef grown =
        function == ZEST_MATH_log1p ? result : operate(build, LLVMFMul, result, two);
    LLVMValueRef ln2 = apply(build, "llvm.copysign", ZEST_VALUES(zest_ir_real(type, M_LN2), x));
    grown = exponential ? operate(build, LLVMFMul, grown, apply(build, "llvm.fabs", &result, 1))
                        : operate(build, LLVMFAdd, grown, ln2);
    return choose(build, large, grown, result);
}

/* Stray values in the other lanes could send a routine down its slow path. */
static LLVMValueRef call_for_lanes(zest_build *build, zest_math function, LLVMValueRef *arguments,
                                   unsigned count, LLVMValueRef mask) {
    for (unsigned i = 0; i < count; i++)
        arguments[i] = choose(build, mask, arguments[i], zest_ir_real(LLVMTypeOf(arguments[i]), 1));
    if (function == ZEST_MATH_asinh || function == ZEST_MATH_acosh || function == ZEST_MATH_sinh ||
        function == ZEST_MATH_cosh || function == ZEST_MATH_log1p)
        return call_for_whole_range(build, function, arguments[0]);
    if (function == ZEST_MATH_fmod || function == ZEST_MATH_remainder)
        arguments[0] = reduce_dividend(build, arguments[0], arguments[1]);
    return call_by_registers(build, function, arguments, count);
}

/* A lane's result does not depend on whether its neighbours were ordinary. */
static LLVMValueRef evaluate(zest_gang *gang, zest_math function, LLVMValueRef *arguments,
                             unsigned count, LLVMValueRef mask) {
    zest_build *build = gang->build;
    if (function == ZEST_MATH_rsqrt || function == ZEST_MATH_native_rsqrt)
        return reciprocal_root(build, arguments[0]);
    zest_shortcut shortcut = {0};
    if (zest_host()->isa >= ZEST_ISA_AVX2)
        shortcut = zest_take_shortcut(build, function, arguments);
    if (!shortcut.result) return call_for_lanes(build, function, arguments, count, mask);

    if (!shortcut.ordinary) return shortcut.result;

    LLVMValueRef others = choose(build, mask, LLVMBuildNot(build->ir, shortcut.ordinary, ""), mask);
    zest_fork fork = zest_build_fork(build, LLVMBuildNot(build->ir, zest_any(gang, others), ""));
    zest_build_otherwise(build, &fork);
    LLVMValueRef mended = call_for_lanes(build, function, arguments, count, others);
    mended = choose(build, others, mended, shortcut.result);
    zest_build_join(build, &fork);
    return zest_build_merge(build, &fork, shortcut.result, mended);
}

void zest_emit_math(zest_gang *gang, LLVMValueRef call) {
    zest_build *build = gang->build;
    bool varies = shape_of(gang, call).varying;
    unsigned count = zest_operand_count(call);
    LLVMValueRef arguments[2] = {0};
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(call, i);
        arguments[i] = varies ? zest_vector_of(gang, operand)
                              : zest_build_splat(build, zest_base_of(gang, operand, 0), 1);
    }
    LLVMValueRef mask = varies ? gang->mask : LLVMConstAllOnes(LLVMVectorType(build->i1, 1));
    LLVMValueRef result = evaluate(gang, zest_math_of(call), arguments, count, mask);
    zest_define(gang, call,
                varies
                    ? result
                    : LLVMBuildExtractElement(build->ir, result, zest_ir_int(build->i32, 0), ""));
}
