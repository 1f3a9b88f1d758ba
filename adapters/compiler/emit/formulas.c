#include "compiler/emit/formulas.h"

#include "compiler/emit/build.h"

#include <math.h>

#define CALL(t, name, ...) math_call(t, ZEST_MATH_##name, ZEST_VALUES(__VA_ARGS__))

static LLVMValueRef magnitude(translator *t, LLVMValueRef x) {
    return INTRINSIC(t, "llvm.fabs", x);
}

static LLVMValueRef with_sign(translator *t, LLVMValueRef x, LLVMValueRef sign) {
    return INTRINSIC(t, "llvm.copysign", x, sign);
}

static LLVMValueRef both(translator *t, LLVMValueRef a, LLVMValueRef b) {
    return binary(t, LLVMAnd, a, b);
}

static LLVMValueRef either(translator *t, LLVMValueRef a, LLVMValueRef b) {
    return binary(t, LLVMOr, a, b);
}

static LLVMValueRef is_infinite(translator *t, LLVMValueRef x) {
    return real_is(t, magnitude(t, x), LLVMRealOEQ, INFINITY);
}

/* Finite and not zero. */
static LLVMValueRef is_ordinary(translator *t, LLVMValueRef x) {
    return both(t, real_is(t, x, LLVMRealONE, 0), invert(t, is_infinite(t, x)));
}

static LLVMValueRef is_odd(translator *t, LLVMValueRef integer) {
    return resize(t, integer, t->i1, false);
}

static LLVMValueRef nan_if(translator *t, LLVMValueRef condition, LLVMValueRef otherwise) {
    return choose(t, condition, real_like(otherwise, NAN), otherwise);
}

static int fraction_bits(LLVMValueRef x) {
    return bits_of(x) == 16 ? 10 : bits_of(x) == 32 ? 23 : 52;
}

static int exponent_bias(LLVMValueRef x) {
    return (1 << (bits_of(x) - fraction_bits(x) - 2)) - 1;
}

/* Subnormal numbers are scaled up by 2^64, and `*out_lift` says whether x was. */
static LLVMValueRef normalised(translator *t, LLVMValueRef x, LLVMValueRef *out_lift) {
    LLVMValueRef tiny = real_is(t, magnitude(t, x), LLVMRealOLT, ldexp(1, 1 - exponent_bias(x)));
    *out_lift = choose(t, tiny, zest_ir_int(t->i32, 64), LLVMConstNull(t->i32));
    return choose(t, tiny, with_real(t, LLVMFMul, x, 0x1p64), x);
}

/* floor(log2(|x|)) of an ordinary number. */
static LLVMValueRef exponent_of(translator *t, LLVMValueRef x) {
    LLVMValueRef lift, bits = as_integer(t, magnitude(t, normalised(t, x, &lift)));
    LLVMValueRef biased = resize(t, with_int(t, LLVMLShr, bits, fraction_bits(x)), t->i32, false);
    return binary(t, LLVMSub, with_int(t, LLVMSub, biased, exponent_bias(x)), lift);
}

/* The fraction and sign of an ordinary x, with another exponent within the normal range. */
static LLVMValueRef with_exponent(translator *t, LLVMValueRef x, LLVMValueRef exponent) {
    LLVMValueRef lift, bits = as_integer(t, normalised(t, x, &lift));
    int64_t field = (2LL * exponent_bias(x) + 1) << fraction_bits(x);
    exponent = resize(t, with_int(t, LLVMAdd, exponent, exponent_bias(x)), LLVMTypeOf(bits), false);
    bits = either(t, with_int(t, LLVMAnd, bits, ~field),
                  with_int(t, LLVMShl, exponent, fraction_bits(x)));
    return cast(t, LLVMBitCast, bits, LLVMTypeOf(x));
}

static LLVMValueRef clamp_integer(translator *t, LLVMValueRef n, int low, int high) {
    return INTRINSIC(t, "llvm.smin", INTRINSIC(t, "llvm.smax", n, int_like(n, low)),
                     int_like(n, high));
}

LLVMValueRef formula_frexp(translator *t, formula_values *v) {
    LLVMValueRef ordinary = is_ordinary(t, v->x);
    v->second =
        choose(t, ordinary, with_int(t, LLVMAdd, exponent_of(t, v->x), 1), LLVMConstNull(t->i32));
    return choose(t, ordinary, with_exponent(t, v->x, zest_ir_int(t->i32, -1)), v->x);
}

/* Only the last multiplication rounds, so subnormal results are right. */
LLVMValueRef formula_ldexp(translator *t, formula_values *v) {
    int bias = exponent_bias(v->x);
    LLVMValueRef wanted =
        binary(t, LLVMAdd, exponent_of(t, v->x), clamp_integer(t, v->y, -4 * bias, 4 * bias));
    LLVMValueRef normal = clamp_integer(t, wanted, 1 - bias, bias);
    LLVMValueRef rest = clamp_integer(t, binary(t, LLVMSub, wanted, normal), 1 - bias, bias);
    LLVMValueRef result = binary(t, LLVMFMul, with_exponent(t, v->x, normal),
                                 with_exponent(t, real_like(v->x, 1), rest));
    return choose(t, is_ordinary(t, v->x), result, v->x);
}

LLVMValueRef formula_ilogb(translator *t, formula_values *v) {
    LLVMValueRef special = choose(t, real_is(t, v->x, LLVMRealOEQ, 0),
                                  zest_ir_int(t->i32, INT32_MIN), zest_ir_int(t->i32, INT32_MAX));
    return choose(t, is_ordinary(t, v->x), exponent_of(t, v->x), special);
}

LLVMValueRef formula_logb(translator *t, formula_values *v) {
    LLVMValueRef special =
        choose(t, real_is(t, v->x, LLVMRealOEQ, 0), real_like(v->x, -INFINITY), magnitude(t, v->x));
    return choose(t, is_ordinary(t, v->x),
                  cast(t, LLVMSIToFP, exponent_of(t, v->x), LLVMTypeOf(v->x)), special);
}

LLVMValueRef formula_nextafter(translator *t, formula_values *v) {
    LLVMValueRef bits = as_integer(t, v->x), one = int_like(bits, 1);
    LLVMValueRef outwards =
        binary(t, LLVMXor, compare_real(t, LLVMRealOLT, v->x, v->y), sign_is_set(t, v->x));
    bits = binary(t, LLVMAdd, bits, choose(t, outwards, one, int_like(bits, -1)));
    LLVMValueRef next = choose(t, real_is(t, v->x, LLVMRealOEQ, 0),
                               with_sign(t, cast(t, LLVMBitCast, one, LLVMTypeOf(v->x)), v->y),
                               cast(t, LLVMBitCast, bits, LLVMTypeOf(v->x)));
    return nan_if(t, compare_real(t, LLVMRealUNO, v->x, v->y),
                  choose(t, compare_real(t, LLVMRealOEQ, v->x, v->y), v->y, next));
}

LLVMValueRef formula_fdim(translator *t, formula_values *v) {
    return choose(t, compare_real(t, LLVMRealOLE, v->x, v->y), real_like(v->x, 0),
                  binary(t, LLVMFSub, v->x, v->y));
}

LLVMValueRef formula_fract(translator *t, formula_values *v) {
    v->second = INTRINSIC(t, "llvm.floor", v->x);
    LLVMValueRef below_one = real_like(v->x, 1 - ldexp(1, -1 - fraction_bits(v->x)));
    LLVMValueRef rest = binary(t, LLVMFSub, v->x, v->second);
    rest = choose(t, compare_real(t, LLVMRealOGT, rest, below_one), below_one, rest);
    return choose(t, either(t, real_is(t, v->x, LLVMRealOEQ, 0), is_infinite(t, v->x)),
                  with_sign(t, real_like(v->x, 0), v->x), rest);
}

LLVMValueRef formula_modf(translator *t, formula_values *v) {
    v->second = INTRINSIC(t, "llvm.trunc", v->x);
    return with_sign(
        t,
        choose(t, is_infinite(t, v->x), real_like(v->x, 0), binary(t, LLVMFSub, v->x, v->second)),
        v->x);
}

static LLVMValueRef by_magnitude(translator *t, const formula_values *v, LLVMRealPredicate wins,
                                 const char *on_tie) {
    LLVMValueRef x = magnitude(t, v->x), y = magnitude(t, v->y);
    return choose(t, compare_real(t, wins, x, y), v->x,
                  choose(t, compare_real(t, wins, y, x), v->y, INTRINSIC(t, on_tie, v->x, v->y)));
}

LLVMValueRef formula_maxmag(translator *t, formula_values *v) {
    return by_magnitude(t, v, LLVMRealOGT, "llvm.maxnum");
}

LLVMValueRef formula_minmag(translator *t, formula_values *v) {
    return by_magnitude(t, v, LLVMRealOLT, "llvm.minnum");
}

LLVMValueRef formula_clamp(translator *t, formula_values *v) {
    return INTRINSIC(t, "llvm.minnum", INTRINSIC(t, "llvm.maxnum", v->x, v->y), v->z);
}

LLVMValueRef formula_step(translator *t, formula_values *v) {
    return choose(t, compare_real(t, LLVMRealOLT, v->y, v->x), real_like(v->x, 0),
                  real_like(v->x, 1));
}

LLVMValueRef formula_sign(translator *t, formula_values *v) {
    LLVMValueRef unit = cast(t, LLVMUIToFP, real_is(t, v->x, LLVMRealONE, 0), LLVMTypeOf(v->x));
    return choose(t, real_is(t, v->x, LLVMRealUNO, 0), unit, with_sign(t, unit, v->x));
}

LLVMValueRef formula_degrees(translator *t, formula_values *v) {
    return with_real(t, LLVMFMul, v->x, 180 / M_PI);
}

LLVMValueRef formula_radians(translator *t, formula_values *v) {
    return with_real(t, LLVMFMul, v->x, M_PI / 180);
}

LLVMValueRef formula_mix(translator *t, formula_values *v) {
    return INTRINSIC(t, "llvm.fmuladd", binary(t, LLVMFSub, v->y, v->x), v->z, v->x);
}

LLVMValueRef formula_smoothstep(translator *t, formula_values *v) {
    LLVMValueRef along =
        binary(t, LLVMFDiv, binary(t, LLVMFSub, v->z, v->x), binary(t, LLVMFSub, v->y, v->x));
    along = formula_clamp(t, &(formula_values){along, real_like(along, 0), real_like(along, 1)});
    return binary(t, LLVMFMul, binary(t, LLVMFMul, along, along),
                  INTRINSIC(t, "llvm.fmuladd", along, real_like(along, -2), real_like(along, 3)));
}

LLVMValueRef formula_acospi(translator *t, formula_values *v) {
    return with_real(t, LLVMFDiv, CALL(t, acos, v->x), M_PI);
}

LLVMValueRef formula_asinpi(translator *t, formula_values *v) {
    return with_real(t, LLVMFDiv, CALL(t, asin, v->x), M_PI);
}

LLVMValueRef formula_atanpi(translator *t, formula_values *v) {
    return with_real(t, LLVMFDiv, CALL(t, atan, v->x), M_PI);
}

LLVMValueRef formula_atan2pi(translator *t, formula_values *v) {
    return with_real(t, LLVMFDiv, CALL(t, atan2, v->x, v->y), M_PI);
}

/* x less the nearest even number, exactly. Libraries give up on large arguments. */
static LLVMValueRef within_one_turn(translator *t, LLVMValueRef x) {
    LLVMValueRef turns = INTRINSIC(t, "llvm.rint", with_real(t, LLVMFMul, x, 0.5));
    return binary(t, LLVMFSub, x, with_real(t, LLVMFMul, turns, 2));
}

LLVMValueRef formula_sinpi(translator *t, formula_values *v) {
    LLVMValueRef result = CALL(t, sinpi, within_one_turn(t, v->x));
    return choose(t, real_is(t, result, LLVMRealOEQ, 0), with_sign(t, result, v->x), result);
}

LLVMValueRef formula_cospi(translator *t, formula_values *v) {
    return with_real(t, LLVMFAdd, CALL(t, cospi, within_one_turn(t, v->x)), 0); /* never -0 */
}

LLVMValueRef formula_tanpi(translator *t, formula_values *v) {
    return binary(t, LLVMFDiv, formula_sinpi(t, v), formula_cospi(t, v));
}

LLVMValueRef formula_sincos(translator *t, formula_values *v) {
    v->second = CALL(t, cos, v->x);
    return CALL(t, sin, v->x);
}

static LLVMValueRef small_power(translator *t, LLVMValueRef x, double exponent) {
    if (exponent != 1 && exponent != 2 && exponent != 3 && exponent != 4) return NULL;
    LLVMValueRef result = x;
    for (int i = 1; i < exponent; i++) result = binary(t, LLVMFMul, result, x);
    return result;
}

LLVMValueRef formula_pow(translator *t, formula_values *v) {
    LLVMBool inexact;
    LLVMValueRef product = LLVMIsAConstantFP(v->y)
                               ? small_power(t, v->x, LLVMConstRealGetDouble(v->y, &inexact))
                               : NULL;
    return product ? product : CALL(t, pow, v->x, v->y);
}

LLVMValueRef formula_powr(translator *t, formula_values *v) {
    LLVMValueRef x = v->x, y = v->y;
    LLVMValueRef undefined =
        either(t, real_is(t, x, LLVMRealULT, 0), real_is(t, y, LLVMRealUNO, 0));
    undefined =
        either(t, undefined, both(t, invert(t, is_ordinary(t, x)), real_is(t, y, LLVMRealOEQ, 0)));
    undefined = either(t, undefined, both(t, real_is(t, x, LLVMRealOEQ, 1), is_infinite(t, y)));
    return nan_if(t, undefined, formula_pow(t, &(formula_values){magnitude(t, x), y}));
}

/* result * (1 + error), for an ordinary result. */
static LLVMValueRef corrected(translator *t, LLVMValueRef result, LLVMValueRef error) {
    return choose(t, is_ordinary(t, result), INTRINSIC(t, "llvm.fmuladd", result, error, result),
                  result);
}

LLVMValueRef formula_pown(translator *t, formula_values *v) {
    LLVMValueRef result = LLVMIsAConstantInt(v->y)
                              ? small_power(t, v->x, (double)LLVMConstIntGetSExtValue(v->y))
                              : NULL;
    if (result) return result;
    LLVMTypeRef type = LLVMTypeOf(v->x);
    LLVMValueRef base = magnitude(t, v->x), n = cast(t, LLVMSIToFP, v->y, type);
    result = CALL(t, pow, base, n);
    if (type == t->f32) {
        /* A float drops the low bits of a large n. They matter only near 1, where ln x is x - 1. */
        LLVMValueRef high = with_int(t, LLVMAnd, v->y, -256), low = with_int(t, LLVMAnd, v->y, 255);
        LLVMValueRef dropped =
            binary(t, LLVMFAdd, binary(t, LLVMFSub, cast(t, LLVMSIToFP, high, type), n),
                   cast(t, LLVMSIToFP, low, type));
        result = choose(
            t, real_is(t, dropped, LLVMRealOEQ, 0), result,
            corrected(t, result, binary(t, LLVMFMul, dropped, with_real(t, LLVMFSub, base, 1))));
    }
    return choose(t, is_odd(t, v->y), with_sign(t, result, v->x), result);
}

/* 1/n is inexact, and the power multiplies its error by ln x, of which the exponent is estimate
 * enough. */
LLVMValueRef formula_rootn(translator *t, formula_values *v) {
    LLVMTypeRef type = LLVMTypeOf(v->x);
    LLVMValueRef n = cast(t, LLVMSIToFP, v->y, type), one = real_like(n, 1);
    LLVMValueRef inverse = binary(t, LLVMFDiv, one, n);
    LLVMValueRef residual =
        INTRINSIC(t, "llvm.fma", LLVMBuildFNeg(t->builder, inverse, ""), n, one);
    LLVMValueRef logarithm =
        with_real(t, LLVMFMul, cast(t, LLVMSIToFP, exponent_of(t, v->x), type), M_LN2);
    LLVMValueRef result =
        corrected(t, CALL(t, pow, magnitude(t, v->x), inverse),
                  binary(t, LLVMFMul, binary(t, LLVMFMul, residual, inverse), logarithm));
    LLVMValueRef undefined =
        either(t, real_is(t, v->x, LLVMRealOLT, 0), int_is(t, v->y, LLVMIntEQ, 0));
    return choose(t, is_odd(t, v->y), with_sign(t, result, v->x), nan_if(t, undefined, result));
}

/* The quotient's low seven bits are those of fmod(x, 128 y) / y. */
LLVMValueRef formula_remquo(translator *t, formula_values *v) {
    LLVMValueRef result = CALL(t, remainder, v->x, v->y);
    LLVMValueRef reduced = CALL(t, fmod, v->x, with_real(t, LLVMFMul, v->y, 128));
    LLVMValueRef quotient = INTRINSIC(
        t, "llvm.rint",
        binary(t, LLVMFSub, binary(t, LLVMFDiv, reduced, v->y), binary(t, LLVMFDiv, result, v->y)));
    quotient = choose(t, real_is(t, quotient, LLVMRealUNO, 0), real_like(quotient, 0), quotient);
    v->second = with_int(t, LLVMSRem, cast(t, LLVMFPToSI, quotient, t->i32), 128);
    return result;
}

LLVMValueRef formula_lgamma_r(translator *t, formula_values *v) {
    LLVMValueRef whole = INTRINSIC(t, "llvm.floor", v->x);
    LLVMValueRef odd = real_is(t, within_one_turn(t, whole), LLVMRealONE, 0);
    LLVMValueRef sign = choose(t, odd, zest_ir_int(t->i32, -1), zest_ir_int(t->i32, 1));
    sign = choose(t, compare_real(t, LLVMRealUEQ, whole, v->x), LLVMConstNull(t->i32), sign);
    v->second = choose(t, real_is(t, v->x, LLVMRealOGT, 0), zest_ir_int(t->i32, 1), sign);
    return CALL(t, lgamma, v->x);
}

LLVMValueRef formula_native_exp(translator *t, formula_values *v) {
    return CALL(t, native_exp2, with_real(t, LLVMFMul, v->x, M_LOG2E));
}

LLVMValueRef formula_native_exp10(translator *t, formula_values *v) {
    return CALL(t, native_exp2, with_real(t, LLVMFMul, v->x, M_LN10 / M_LN2));
}

LLVMValueRef formula_native_log(translator *t, formula_values *v) {
    return with_real(t, LLVMFMul, CALL(t, native_log2, v->x), M_LN2);
}

LLVMValueRef formula_native_log10(translator *t, formula_values *v) {
    return with_real(t, LLVMFMul, CALL(t, native_log2, v->x), M_LN2 / M_LN10);
}

LLVMValueRef formula_native_powr(translator *t, formula_values *v) {
    return CALL(t, native_exp2, binary(t, LLVMFMul, CALL(t, native_log2, v->x), v->y));
}

LLVMValueRef formula_native_tan(translator *t, formula_values *v) {
    return formula_divide(t,
                          &(formula_values){CALL(t, native_sin, v->x), CALL(t, native_cos, v->x)});
}

/* Near 1 the native logarithm's absolute error is too much, and a series takes over. */
LLVMValueRef formula_half_log2(translator *t, formula_values *v) {
    LLVMValueRef d = with_real(t, LLVMFSub, v->x, 1);
    LLVMValueRef slope =
        INTRINSIC(t, "llvm.fmuladd", d, real_like(d, -M_LOG2E / 2), real_like(d, M_LOG2E));
    return choose(t, real_is(t, magnitude(t, d), LLVMRealOLT, 0x1p-6),
                  binary(t, LLVMFMul, d, slope), CALL(t, native_log2, v->x));
}

LLVMValueRef formula_half_log(translator *t, formula_values *v) {
    return with_real(t, LLVMFMul, formula_half_log2(t, v), M_LN2);
}

LLVMValueRef formula_half_log10(translator *t, formula_values *v) {
    return with_real(t, LLVMFMul, formula_half_log2(t, v), M_LN2 / M_LN10);
}

static LLVMValueRef approximate(LLVMValueRef value) {
    if (LLVMIsAInstruction(value))
        LLVMSetFastMathFlags(value, LLVMFastMathApproxFunc | LLVMFastMathAllowReciprocal |
                                        LLVMFastMathAllowContract);
    return value;
}

LLVMValueRef formula_divide(translator *t, formula_values *v) {
    return approximate(binary(t, LLVMFDiv, v->x, v->y));
}

LLVMValueRef formula_recip(translator *t, formula_values *v) {
    return approximate(binary(t, LLVMFDiv, real_like(v->x, 1), v->x));
}

LLVMValueRef formula_sqrt(translator *t, formula_values *v) {
    return approximate(INTRINSIC(t, "llvm.sqrt", v->x));
}
