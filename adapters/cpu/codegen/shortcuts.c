#include "cpu/codegen/shortcuts.h"

#include <math.h>

enum { MAX_TERMS = 16 };

typedef struct formula {
    zest_build *build;
    LLVMTypeRef real, integer;
    bool is_double;
    int fraction_bits;
} formula;

/* A smooth function on an interval, and the terms that floats and doubles need for it. */
typedef struct curve {
    long double (*function)(long double);
    long double low, high;
    int terms[2];
} curve;

static LLVMValueRef real(const formula *f, long double value) {
    return zest_ir_real(f->real, (double)value);
}

/* What is left of a constant once the type has rounded it. */
static long double rest_of(const formula *f, long double value) {
    return value - (f->is_double ? (double)value : (float)value);
}

static LLVMValueRef times(const formula *f, LLVMValueRef a, LLVMValueRef b) {
    return operate(f->build, LLVMFMul, a, b);
}

static LLVMValueRef plus(const formula *f, LLVMValueRef a, long double b) {
    return operate(f->build, LLVMFAdd, a, real(f, b));
}

static LLVMValueRef over(const formula *f, LLVMValueRef a, LLVMValueRef b) {
    return operate(f->build, LLVMFDiv, a, b);
}

static LLVMValueRef with_sign_of(const formula *f, LLVMValueRef size, LLVMValueRef x) {
    return apply(f->build, "llvm.copysign", ZEST_VALUES(size, x));
}

static LLVMValueRef fused(const formula *f, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c) {
    return apply(f->build, "llvm.fma", ZEST_VALUES(a, b, c));
}

static LLVMValueRef negated(const formula *f, LLVMValueRef a) {
    return LLVMBuildFNeg(f->build->ir, a, "");
}

static LLVMValueRef magnitude(const formula *f, LLVMValueRef a) {
    return apply(f->build, "llvm.fabs", ZEST_VALUES(a));
}

static LLVMValueRef is_within(const formula *f, LLVMValueRef x, long double limit) {
    return LLVMBuildFCmp(f->build->ir, LLVMRealOLT, magnitude(f, x), real(f, limit), "");
}

static LLVMValueRef bits_of(const formula *f, LLVMValueRef x) {
    return reinterpret(f->build, x, f->integer);
}

/* The polynomial that meets the curve at the Chebyshev nodes, which is nearly the best. */
static LLVMValueRef polynomial(const formula *f, const curve *fitted, LLVMValueRef x) {
    int count = fitted->terms[f->is_double];
    long double nodes[MAX_TERMS] = {0}, terms[MAX_TERMS] = {0};
    for (int i = 0; i < count; i++) {
        long double place = (1 + cosl(M_PIl * (i + 0.5L) / count)) / 2;
        nodes[i] = fitted->low + place * (fitted->high - fitted->low);
        terms[i] = fitted->function(nodes[i]);
    }
    for (int order = 1; order < count; order++) /* Newton's divided differences */
        for (int i = count - 1; i >= order; i--)
            terms[i] = (terms[i] - terms[i - 1]) / (nodes[i] - nodes[i - order]);
    for (int node = count - 2; node >= 0; node--) /* multiplied out */
        for (int i = node; i < count - 1; i++) terms[i] -= nodes[node] * terms[i + 1];

    /* The high terms of a long one go in two chains, which halves the wait for the result. */
    int i = count - 1;
    LLVMValueRef sum = real(f, terms[i--]);
    if (count > 8) {
        LLVMValueRef square = times(f, x, x), other = real(f, terms[i--]);
        for (; i > 2; i -= 2) {
            sum = fused(f, sum, square, real(f, terms[i]));
            other = fused(f, other, square, real(f, terms[i - 1]));
        }
        sum = fused(f, sum, x, other);
    }
    for (; i >= 0; i--) sum = fused(f, sum, x, real(f, terms[i]));
    return sum;
}

/* Adding this rounds to an integer, which is then in the low bits. */
static long double rounder(const formula *f) {
    return ldexpl(1.5L, f->fraction_bits);
}

static LLVMValueRef times_power_of_two(const formula *f, LLVMValueRef x, LLVMValueRef rounded) {
    LLVMValueRef exponent = operate_by(f->build, LLVMShl, bits_of(f, rounded), f->fraction_bits);
    return reinterpret(f->build, operate(f->build, LLVMAdd, bits_of(f, x), exponent), f->real);
}

static long double exp_curve(long double x) {
    return expm1l(x) / x;
}

static long double exp2_curve(long double x) {
    return expm1l(x * M_LN2l) / x;
}

/* e^x is 2^n * (1 + factor * rest), where n is in the low bits of `rounded`. */
typedef struct exp_parts {
    LLVMValueRef rounded, factor, rest;
} exp_parts;

static exp_parts split_exp(const formula *f, LLVMValueRef x) {
    static const curve fitted = {exp_curve, -0.347L, 0.3471L, {6, 11}};
    LLVMValueRef rounded = fused(f, x, real(f, M_LOG2El), real(f, rounder(f)));
    LLVMValueRef whole = plus(f, rounded, -rounder(f));
    x = fused(f, whole, real(f, -rest_of(f, M_LN2l)), fused(f, whole, real(f, -M_LN2l), x));
    return (exp_parts){rounded, polynomial(f, &fitted, x), x};
}

static LLVMValueRef natural_exp(const formula *f, LLVMValueRef x) {
    exp_parts in = split_exp(f, x);
    return times_power_of_two(f, fused(f, in.factor, in.rest, real(f, 1)), in.rounded);
}

/* Gaussians and softmax underflow all the time, so that is ordinary: the scaling takes two steps.
 */
static zest_shortcut underflowing_exp(const formula *f, LLVMValueRef x) {
    zest_build *build = f->build;
    int lift = f->is_double ? 64 : 32;
    exp_parts in = split_exp(f, x);
    LLVMValueRef lifted =
        times_power_of_two(f, fused(f, in.factor, in.rest, real(f, 1)), plus(f, in.rounded, lift));
    LLVMValueRef vanishes =
        LLVMBuildFCmp(build->ir, LLVMRealOLT, x, real(f, f->is_double ? -746 : -105), "");
    return (zest_shortcut){
        choose(build, vanishes, real(f, 0), times(f, lifted, real(f, ldexpl(1, -lift)))),
        LLVMBuildFCmp(build->ir, LLVMRealOLT, x, real(f, f->is_double ? 660 : 64), "")};
}

/* NaN stays NaN. */
static LLVMValueRef at_most(const formula *f, LLVMValueRef x, long double limit) {
    return choose(f->build, LLVMBuildFCmp(f->build->ir, LLVMRealOGT, x, real(f, limit), ""),
                  real(f, limit), x);
}

static LLVMValueRef at_least(const formula *f, LLVMValueRef x, long double limit) {
    return choose(f->build, LLVMBuildFCmp(f->build->ir, LLVMRealOLT, x, real(f, limit), ""),
                  real(f, limit), x);
}

static LLVMValueRef exp_minus_one(const formula *f, LLVMValueRef x) {
    exp_parts in = split_exp(f, x);
    LLVMValueRef scale = times_power_of_two(f, real(f, 1), in.rounded);
    return fused(f, times(f, scale, in.rest), in.factor, plus(f, scale, -1));
}

static LLVMValueRef hyperbolic_tangent(const formula *f, LLVMValueRef x) {
    LLVMValueRef growth = exp_minus_one(f, times(f, at_most(f, magnitude(f, x), 20), real(f, 2)));
    return with_sign_of(f, over(f, growth, plus(f, growth, 2)), x);
}

static LLVMValueRef hyperbolic_sine(const formula *f, LLVMValueRef x) {
    LLVMValueRef growth = exp_minus_one(f, magnitude(f, x));
    LLVMValueRef twice = operate(f->build, LLVMFAdd, growth, over(f, growth, plus(f, growth, 1)));
    return times(f, twice, with_sign_of(f, real(f, 0.5), x));
}

static LLVMValueRef hyperbolic_cosine(const formula *f, LLVMValueRef x) {
    LLVMValueRef growth = natural_exp(f, magnitude(f, x));
    return fused(f, growth, real(f, 0.5), over(f, real(f, 0.5), growth));
}

/* Of `high` plus `low`, which may be NULL. */
static LLVMValueRef binary_exp(const formula *f, LLVMValueRef high, LLVMValueRef low) {
    static const curve fitted = {exp2_curve, -0.501L, 0.5011L, {6, 11}};
    LLVMValueRef rounded = plus(f, high, rounder(f));
    LLVMValueRef x = operate(f->build, LLVMFSub, high, plus(f, rounded, -rounder(f)));
    if (low) x = operate(f->build, LLVMFAdd, x, low);
    return times_power_of_two(f, fused(f, polynomial(f, &fitted, x), x, real(f, 1)), rounded);
}

static LLVMValueRef decimal_exp(const formula *f, LLVMValueRef x) {
    const long double scale = M_LN10l / M_LN2l;
    LLVMValueRef high = times(f, x, real(f, scale));
    return binary_exp(
        f, high,
        fused(f, x, real(f, rest_of(f, scale)), fused(f, x, real(f, scale), negated(f, high))));
}

/* x is 2^exponent * (1 + fraction), with 1 + fraction between the square roots of 1/2 and 2. */
typedef struct parts {
    LLVMValueRef exponent, fraction, ordinary;
} parts;

static parts split(const formula *f, LLVMValueRef x) {
    zest_build *build = f->build;
    LLVMValueRef bits = bits_of(f, x), one = bits_of(f, real(f, 1)),
                 least = operate_by(build, LLVMShl, constant_like(one, 1), f->fraction_bits);
    LLVMValueRef exponent = operate(build, LLVMSub, bits, bits_of(f, real(f, M_SQRT1_2l)));
    exponent = operate_by(build, LLVMAShr, exponent, f->fraction_bits);
    LLVMValueRef scaled =
        operate(build, LLVMSub, bits, operate_by(build, LLVMShl, exponent, f->fraction_bits));
    return (parts){LLVMBuildSIToFP(build->ir, resize(build, exponent, shaped_like(build->i32, x)),
                                   f->real, ""),
                   plus(f, reinterpret(build, scaled, f->real), -1),
                   compare(build, LLVMIntULT, operate(build, LLVMSub, bits, least),
                           operate(build, LLVMSub, bits_of(f, real(f, INFINITY)), least))};
}

static long double log_curve(long double x) {
    return (log1pl(x) - x) / (x * x);
}

static long double atanh_curve(long double square) {
    return 2 * (atanhl(sqrtl(square)) / sqrtl(square) - 1) / square;
}

static const curve atanh_tail = {atanh_curve, 0, 0.0295L, {3, 7}};

/* log(1 + x) is 2 atanh(s), where s is x / (2 + x). Floats do without the division. */
static LLVMValueRef log_minus_argument(const formula *f, LLVMValueRef x) {
    static const curve fitted = {log_curve, -0.293L, 0.4143L, {8}};
    if (!f->is_double) return times(f, polynomial(f, &fitted, x), times(f, x, x));
    LLVMValueRef s = over(f, x, plus(f, x, 2)), square = times(f, s, s);
    return times(f, s, fused(f, square, polynomial(f, &atanh_tail, square), negated(f, x)));
}

/* `scale` is the logarithm of e. */
static zest_shortcut logarithm(const formula *f, LLVMValueRef x, long double scale) {
    parts in = split(f, x);
    LLVMValueRef small = log_minus_argument(f, in.fraction);
    small = scale == 1 ? operate(f->build, LLVMFAdd, in.fraction, small)
                       : fused(f, in.fraction, real(f, scale), times(f, small, real(f, scale)));
    if (scale == M_LOG10El) /* so that powers of ten give whole numbers */
        small = fused(f, in.exponent, real(f, rest_of(f, scale * M_LN2l)), small);
    return (zest_shortcut){fused(f, in.exponent, real(f, scale * M_LN2l), small), in.ordinary};
}

static zest_shortcut log_of_one_plus(const formula *f, LLVMValueRef x) {
    LLVMValueRef sum = plus(f, x, 1), lost = operate(f->build, LLVMFSub, x, plus(f, sum, -1));
    zest_shortcut log = logarithm(f, sum, 1);
    log.result = with_sign_of(f, operate(f->build, LLVMFAdd, log.result, over(f, lost, sum)), x);
    return log;
}

static zest_shortcut cube_root(const formula *f, LLVMValueRef x) {
    zest_shortcut log = logarithm(f, magnitude(f, x), M_LOG2El / 3);
    LLVMValueRef root = with_sign_of(f, binary_exp(f, log.result, NULL), x);
    LLVMValueRef error = operate(f->build, LLVMFSub, over(f, x, times(f, root, root)), root);
    return (zest_shortcut){fused(f, error, real(f, 1.0L / 3), root), log.ordinary};
}

/* Exact while the quotient is: it can only have been rounded up to the next whole number. */
static zest_shortcut modulo(const formula *f, LLVMValueRef x, LLVMValueRef y) {
    zest_build *build = f->build;
    LLVMValueRef dividend = magnitude(f, x), divisor = magnitude(f, y);
    LLVMValueRef quotient = apply(build, "llvm.trunc", ZEST_VALUES(over(f, dividend, divisor)));
    LLVMValueRef rest = fused(f, negated(f, quotient), divisor, dividend);
    rest = choose(build, LLVMBuildFCmp(build->ir, LLVMRealOLT, rest, real(f, 0), ""),
                  operate(build, LLVMFAdd, rest, divisor), rest);
    return (zest_shortcut){
        with_sign_of(f, rest, x),
        operate(build, LLVMAnd, is_within(f, quotient, 1 << 22), is_within(f, y, INFINITY))};
}

/* The exponent magnifies the logarithm's error, so that is carried in a high and a low part. */
static zest_shortcut power(const formula *f, LLVMValueRef x, LLVMValueRef y) {
    zest_build *build = f->build;
    static const long double scale = 2 * M_LOG2El;
    if (y == real(f, 2)) return (zest_shortcut){times(f, x, x)};
    parts in = split(f, x);
    LLVMValueRef inverse = over(f, real(f, 1), plus(f, in.fraction, 2));
    LLVMValueRef s = times(f, in.fraction, inverse), square = times(f, s, s);
    LLVMValueRef s_low =
        fused(f, negated(f, s), in.fraction, fused(f, s, real(f, -2), in.fraction));
    LLVMValueRef tail = times(f, times(f, s, square), polynomial(f, &atanh_tail, square));
    tail = fused(f, times(f, s_low, inverse), real(f, scale), times(f, tail, real(f, M_LOG2El)));
    tail = fused(f, s, real(f, rest_of(f, scale)), tail);

    LLVMValueRef high = operate(build, LLVMFAdd, fused(f, s, real(f, scale), in.exponent), tail);
    LLVMValueRef low = fused(f, s, real(f, scale), operate(build, LLVMFSub, in.exponent, high));
    low = operate(build, LLVMFAdd, low, tail);
    LLVMValueRef product = times(f, y, high);
    low = fused(f, y, low, fused(f, y, high, negated(f, product)));
    return (zest_shortcut){binary_exp(f, product, low),
                           operate(build, LLVMAnd, in.ordinary, is_within(f, product, 64))};
}

static long double sine_curve(long double square) {
    return (sinl(sqrtl(square)) / sqrtl(square) - 1) / square;
}

/* The sine of r plus the half turns in the low bits of `rounded`, negated if `sign` is negative. */
static LLVMValueRef reduced_sine(const formula *f, LLVMValueRef r, LLVMValueRef rounded,
                                 LLVMValueRef sign) {
    static const curve fitted = {sine_curve, 0, 2.48L, {5, 8}};
    zest_build *build = f->build;
    LLVMValueRef square = times(f, r, r);
    /* A quarter of an ulp makes the peak reach 1, and it is cut off there: cos(0) must be exact,
     * and programs take the arc cosine of a cosine. */
    LLVMValueRef lift = real(f, ldexpl(0.25L, -f->fraction_bits));
    r = fused(f, fused(f, polynomial(f, &fitted, square), square, lift), r, r);
    r = at_least(f, at_most(f, r, 1), -1);
    sign = operate(build, LLVMAnd, bits_of(f, sign), bits_of(f, real(f, -0.0)));
    sign = operate(build, LLVMXor, sign,
                   operate_by(build, LLVMShl, bits_of(f, rounded), f->is_double ? 63 : 31));
    return reinterpret(build, operate(build, LLVMXor, bits_of(f, r), sign), f->real);
}

static zest_shortcut sine(const formula *f, LLVMValueRef x, bool cosine, bool in_half_turns) {
    const long double pi_tail = -5.0165576126683320236e-20L; /* what M_PIl lacks */
    LLVMValueRef r = magnitude(f, x), scale = real(f, in_half_turns ? 1 : M_1_PIl);
    LLVMValueRef rounded = cosine ? plus(f, fused(f, r, scale, real(f, 0.5)), rounder(f))
                                  : fused(f, r, scale, real(f, rounder(f)));
    LLVMValueRef turns = plus(f, rounded, -rounder(f)),
                 ordinary = is_within(f, x, in_half_turns ? 1e3 : 1e4);
    if (cosine) turns = plus(f, turns, -0.5);
    if (in_half_turns) { /* the signs of its zeroes have rules of their own */
        r = times(f, operate(f->build, LLVMFSub, r, turns), real(f, M_PIl));
        ordinary = operate(f->build, LLVMAnd, ordinary,
                           LLVMBuildFCmp(f->build->ir, LLVMRealONE, r, real(f, 0), ""));
    } else {
        long double rest = rest_of(f, M_PIl),
                    second = f->is_double ? (double)(rest + pi_tail) : (float)rest;
        r = fused(f, turns, real(f, -second), fused(f, turns, real(f, -M_PIl), r));
        r = fused(f, turns, real(f, second - rest - pi_tail), r);
    }
    return (zest_shortcut){reduced_sine(f, r, rounded, cosine ? real(f, 1) : x), ordinary};
}

static long double erf_curve(long double square) {
    return erfl(sqrtl(square)) / sqrtl(square);
}

/* Of 1 / (x + 2), moved to be about 0. */
static long double erfc_curve(long double t) {
    long double x = 1 / (t + 0.25L) - 2;
    return erfcl(x) * expl(x * x);
}

/* Beyond it, erf is 1 in any precision. */
enum { ERF_LIMIT = 6 };

static LLVMValueRef erf_below_one(const formula *f, LLVMValueRef x) {
    static const curve fitted = {erf_curve, 0, 1, {6, 12}};
    return times(f, x, polynomial(f, &fitted, times(f, x, x)));
}

/* Subtracting it from 1 hides most of its error, so erf can do with less. */
static LLVMValueRef erfc_above_one(const formula *f, LLVMValueRef x, bool precise) {
    static const curve fitted[] = {{erfc_curve, -0.125L, 0.0834L, {6, 15}},
                                   {erfc_curve, -0.125L, 0.0834L, {8, 16}}};
    LLVMValueRef t = plus(f, over(f, real(f, 1), plus(f, x, 2)), -0.25);
    LLVMValueRef square = times(f, x, x), decay = natural_exp(f, negated(f, square));
    if (precise) decay = fused(f, decay, fused(f, negated(f, x), x, square), decay);
    return times(f, decay, polynomial(f, &fitted[precise], t));
}

static zest_shortcut error_function(const formula *f, LLVMValueRef x, bool complement) {
    zest_build *build = f->build;
    LLVMValueRef near = erf_below_one(f, x), one = real(f, 1);
    LLVMValueRef far = erfc_above_one(f, at_most(f, magnitude(f, x), ERF_LIMIT), complement);
    if (complement) {
        near = operate(build, LLVMFSub, one, near);
        far = choose(build, LLVMBuildFCmp(build->ir, LLVMRealOLT, x, real(f, 0), ""),
                     operate(build, LLVMFSub, real(f, 2), far), far);
    } else {
        far = with_sign_of(f, operate(build, LLVMFSub, one, far), x);
    }
    return (zest_shortcut){
        choose(build, is_within(f, x, 1), near, far),
        complement ? LLVMBuildFCmp(build->ir, LLVMRealOLT, x, real(f, ERF_LIMIT), "") : NULL};
}

zest_shortcut zest_take_shortcut(zest_build *build, zest_math function,
                                 const LLVMValueRef *arguments) {
    LLVMValueRef x = arguments[0];
    bool is_double = is_kind(LLVMGetElementType(LLVMTypeOf(x)), LLVMDoubleTypeKind);
    const formula *f =
        &(formula){build, LLVMTypeOf(x), shaped_like(is_double ? build->i64 : build->i32, x),
                   is_double, is_double ? 52 : 23};
    double exp_limit = is_double ? 700 : 86; /* so that the result is normal */
    switch (function) {
    case ZEST_MATH_exp: return underflowing_exp(f, x);
    case ZEST_MATH_expm1:
        return (zest_shortcut){with_sign_of(f, exp_minus_one(f, x), x), is_within(f, x, exp_limit)};
    case ZEST_MATH_exp10:
        return (zest_shortcut){decimal_exp(f, x), is_within(f, x, exp_limit / M_LN10)};
    case ZEST_MATH_log1p: return log_of_one_plus(f, x);
    case ZEST_MATH_exp2:
    case ZEST_MATH_native_exp2:
        return (zest_shortcut){binary_exp(f, x, NULL), is_within(f, x, exp_limit / M_LN2)};
    case ZEST_MATH_log: return logarithm(f, x, 1);
    case ZEST_MATH_log2:
    case ZEST_MATH_native_log2: return logarithm(f, x, M_LOG2El);
    case ZEST_MATH_log10: return logarithm(f, x, M_LOG10El);
    case ZEST_MATH_pow: return power(f, x, arguments[1]);
    case ZEST_MATH_sin:
    case ZEST_MATH_native_sin: return sine(f, x, false, false);
    case ZEST_MATH_cos:
    case ZEST_MATH_native_cos: return sine(f, x, true, false);
    case ZEST_MATH_sinpi: return sine(f, x, false, true);
    case ZEST_MATH_cospi: return sine(f, x, true, true);
    case ZEST_MATH_cbrt: return cube_root(f, x);
    case ZEST_MATH_fmod: return modulo(f, x, arguments[1]);
    case ZEST_MATH_sinh: return (zest_shortcut){hyperbolic_sine(f, x), is_within(f, x, exp_limit)};
    case ZEST_MATH_cosh:
        return (zest_shortcut){hyperbolic_cosine(f, x), is_within(f, x, exp_limit)};
    case ZEST_MATH_tanh: return (zest_shortcut){hyperbolic_tangent(f, x)};
    case ZEST_MATH_erf:
    case ZEST_MATH_erfc: return error_function(f, x, function == ZEST_MATH_erfc);
    default: return (zest_shortcut){0};
    }
}
