/* The functions that a target supplies as `T zest.math.NAME.T(T...)`, for f32 and f64.
 * The translator builds the rest of OpenCL.std from these and from LLVM's intrinsics. */
#pragma once

/* X(name, arity). Each is as accurate as OpenCL requires, special values included. */
// clang-format off
#define ZEST_MATH_FUNCTIONS(X) \
    X(acos, 1) X(acosh, 1) X(asin, 1) X(asinh, 1) X(atan, 1) X(atan2, 2) X(atanh, 1) X(cbrt, 1) \
    X(cos, 1) X(cosh, 1) X(cospi, 1) X(erf, 1) X(erfc, 1) X(exp, 1) X(exp10, 1) X(exp2, 1) \
    X(expm1, 1) X(fmod, 2) X(hypot, 2) X(lgamma, 1) X(log, 1) X(log10, 1) X(log1p, 1) X(log2, 1) \
    X(pow, 2) X(remainder, 2) X(rsqrt, 1) X(sin, 1) X(sinh, 1) X(sinpi, 1) X(tan, 1) X(tanh, 1) X(tgamma, 1)
// clang-format on

/* X(name) for `float zest.math.native_NAME.f32(float)`: as fast as can be, with an error near 2^-20
 * for ordinary arguments, relative for exp2 and rsqrt and absolute for the others. */
#define ZEST_NATIVE_MATH_FUNCTIONS(X) X(cos) X(exp2) X(log2) X(rsqrt) X(sin)

// clang-format off
typedef enum zest_math {
#define X(name, arity) ZEST_MATH_##name,
    ZEST_MATH_FUNCTIONS(X)
#undef X
#define X(name) ZEST_MATH_native_##name,
    ZEST_NATIVE_MATH_FUNCTIONS(X)
#undef X
    ZEST_MATH_COUNT
} zest_math;
// clang-format on
