/* OpenCL's floating-point functions, for the device and for the host.
 * X(name, call, reference, limit for float, for double, for half), with the limits in ulp from the
 * OpenCL specification; 0.5 is correct rounding. x, y and z are reals and n is an integer. A second
 * result goes in `real` or `integer`. ABSOLUTE(k) allows an error of 2^k, and ANY any at all. */
#pragma once

// clang-format off
#define MATH_FUNCTIONS(X) \
    X(add, x + y, x + y, 0.5, 0.5, 0.5) \
    X(multiply, x * y, x * y, 0.5, 0.5, 0.5) \
    X(divide, x / y, x / y, 2.5, 0.5, 1) \
    X(acos, acos(x), acosl(x), 4, 4, 2) \
    X(acosh, acosh(x), acoshl(x), 4, 4, 2) \
    X(acospi, acospi(x), acosl(x) / M_PIl, 5, 5, 2) \
    X(asin, asin(x), asinl(x), 4, 4, 2) \
    X(asinh, asinh(x), asinhl(x), 4, 4, 2) \
    X(asinpi, asinpi(x), asinl(x) / M_PIl, 5, 5, 2) \
    X(atan, atan(x), atanl(x), 5, 5, 2) \
    X(atan2, atan2(x, y), atan2l(x, y), 6, 6, 2) \
    X(atanh, atanh(x), atanhl(x), 5, 5, 2) \
    X(atanpi, atanpi(x), atanl(x) / M_PIl, 5, 5, 2) \
    X(atan2pi, atan2pi(x, y), atan2l(x, y) / M_PIl, 6, 6, 2) \
    X(cbrt, cbrt(x), cbrtl(x), 2, 2, 2) \
    X(ceil, ceil(x), ceill(x), 0, 0, 0) \
    X(copysign, copysign(x, y), isnan(y) ? SKIP : copysignl(x, y), 0, 0, 0) \
    X(cos, cos(x), cosl(x), 4, 4, 2) \
    X(cosh, cosh(x), coshl(x), 4, 4, 2) \
    X(cospi, cospi(x), cos_pi(x), 4, 4, 2) \
    X(erf, erf(x), erfl(x), 16, 16, 4) \
    X(erfc, erfc(x), erfcl(x), 16, 16, 4) \
    X(exp, exp(x), expl(x), 3, 3, 2) \
    X(exp2, exp2(x), exp2l(x), 3, 3, 2) \
    X(exp10, exp10(x), exp10l(x), 3, 3, 2) \
    X(expm1, expm1(x), expm1l(x), 3, 3, 2) \
    X(fabs, fabs(x), fabsl(x), 0, 0, 0) \
    X(fdim, fdim(x, y), fdiml(x, y), 0.5, 0.5, 0.5) \
    X(floor, floor(x), floorl(x), 0, 0, 0) \
    X(fma, fma(x, y, z), fmal(x, y, z), 0.5, 0.5, 0.5) \
    X(fmax, fmax(x, y), x == y ? SKIP : fmaxl(x, y), 0, 0, 0) \
    X(fmin, fmin(x, y), x == y ? SKIP : fminl(x, y), 0, 0, 0) \
    X(fmod, fmod(x, y), fmodl(x, y), 0, 0, 0) \
    X(fract, fract(x, &real), (v->real = floorl(x), fraction(v)), 0.5, 0.5, 0.5) \
    X(frexp, frexp(x, &integer), isfinite(x) ? frexpl(x, &v->integer) : x, 0, 0, 0) \
    X(hypot, hypot(x, y), hypotl(x, y), 4, 4, 2) \
    X(ilogb, (integer = ilogb(x), x), (v->integer = isnan(x) ? INT_MAX : ilogbl(x), x), 0, 0, 0) \
    X(ldexp, ldexp(x, n), ldexpl(x, n), 0.5, 0.5, 0.5) \
    X(lgamma, lgamma(x), x < 0 ? SKIP : lgammal(x), 64, 64, 4) \
    X(lgamma_r, lgamma_r(x, &integer), (v->integer = gamma_sign(x), 1), ANY, ANY, ANY) \
    X(log, log(x), logl(x), 3, 3, 2) \
    X(log2, log2(x), log2l(x), 3, 3, 2) \
    X(log10, log10(x), log10l(x), 3, 3, 2) \
    X(log1p, log1p(x), log1pl(x), 2, 2, 2) \
    X(logb, logb(x), logbl(x), 0, 0, 0) \
    X(mad, mad(x, y, z), moderate(v) && x * y * z > 0 ? x * y + z : SKIP, 2, 2, 2) \
    X(maxmag, maxmag(x, y), x == y ? SKIP : fmaxmagl(x, y), 0, 0, 0) \
    X(minmag, minmag(x, y), x == y ? SKIP : fminmagl(x, y), 0, 0, 0) \
    X(modf, modf(x, &real), modfl(x, &v->real), 0, 0, 0) \
    X(nan, nan(AS_UNSIGNED(x)), NAN, 0, 0, 0) \
    X(nextafter, nextafter(x, y), next_after(v), 0, 0, 0) \
    X(pow, pow(x, y), powl(x, y), 16, 16, 4) \
    X(cube, pow(x, (T)3), powl(x, 3), 16, 16, 4) \
    X(pown, pown(x, n), powl(x, n), 16, 16, 4) \
    X(powr, powr(x, y), positive_power(x, y), 16, 16, 4) \
    X(remainder, remainder(x, y), remainderl(x, y), 0, 0, 0) \
    X(remquo, remquo(x, y, &integer), (v->integer = low_quotient(x, y), remainderl(x, y)), 0, 0, 0) \
    X(rint, rint(x), rintl(x), 0, 0, 0) \
    X(rootn, rootn(x, n), root(x, n), 16, 16, 4) \
    X(round, round(x), roundl(x), 0, 0, 0) \
    X(rsqrt, rsqrt(x), 1 / sqrtl(x), 2, 2, 1) \
    X(sin, sin(x), sinl(x), 4, 4, 2) \
    X(sincos, sincos(x, &real), (v->real = cosl(x), sinl(x)), 4, 4, 2) \
    X(sinh, sinh(x), sinhl(x), 4, 4, 2) \
    X(sinpi, sinpi(x), sin_pi(x), 4, 4, 2) \
    X(sqrt, sqrt(x), sqrtl(x), 3, 0.5, 1) \
    X(tan, tan(x), tanl(x), 5, 5, 2) \
    X(tanh, tanh(x), tanhl(x), 5, 5, 2) \
    X(tanpi, tanpi(x), sin_pi(x) / cos_pi(x), 6, 6, 2) \
    X(tgamma, tgamma(x), tgammal(x) == 0 ? SKIP : tgammal(x), 16, 16, 4) \
    X(trunc, trunc(x), truncl(x), 0, 0, 0) \
    X(clamp, clamp(x, y, z), y < z && x != 0 ? fminl(fmaxl(x, y), z) : SKIP, 0, 0, 0) \
    X(degrees, degrees(x), x * 180 / M_PIl, 2, 2, 2) \
    X(radians, radians(x), x * M_PIl / 180, 2, 2, 2) \
    X(max, max(x, y), moderate(v) ? fmaxl(x, y) : SKIP, 0, 0, 0) \
    X(min, min(x, y), moderate(v) ? fminl(x, y) : SKIP, 0, 0, 0) \
    X(mix, mix(x, y, z), moderate(v) ? x + (y - x) * z : SKIP, ABSOLUTE(-14), ABSOLUTE(-40), ABSOLUTE(-2)) \
    X(step, step(x, y), !(y < x), 0, 0, 0) \
    X(smoothstep, smoothstep(x, y, z), moderate(v) && x < y ? smooth(v) : SKIP, ABSOLUTE(-17), ABSOLUTE(-40), ABSOLUTE(-9)) \
    X(sign, sign(x), isnan(x) ? 0 : copysignl(x != 0, x), 0, 0, 0) \
    X(bitselect, bitselect(x, y, (T)-0.0f), isnan(y) ? SKIP : copysignl(x, y), 0, 0, 0) \
    X(classify, (integer = TRUTH(isnan(x)) + 2 * TRUTH(isinf(x)) + 4 * TRUTH(isfinite(x)) + 8 * TRUTH(isnormal(x)) + 16 * TRUTH(signbit(x)), x), \
      (v->integer = classes(v), x), 0, 0, 0) \
    X(compare, (integer = TRUTH(x < y) + 2 * TRUTH(x >= y) + 4 * TRUTH(x != y) + 8 * TRUTH(islessgreater(x, y)) + 16 * TRUTH(isordered(x, y)) + 32 * TRUTH(isunordered(x, y)) + 64 * TRUTH(!(x > y)), x), \
      (v->integer = (x < y) + 2 * (x >= y) + 4 * (x != y) + 8 * !!islessgreater(x, y) + 16 * !isunordered(x, y) + 32 * !!isunordered(x, y) + 64 * !(x > y), x), 0, 0, 0)

/* For floats only. The specification leaves the native forms' error open; these limits are ours. */
#define FAST_FUNCTIONS(X) \
    X(half_cos, half_cos(x), fabsl(x) < 0x1p16 ? cosl(x) : SKIP, 8192, 0, 0) \
    X(half_sin, half_sin(x), fabsl(x) < 0x1p16 ? sinl(x) : SKIP, 8192, 0, 0) \
    X(half_tan, half_tan(x), fabsl(x) < 0x1p16 ? tanl(x) : SKIP, 8192, 0, 0) \
    X(half_divide, half_divide(x, y), normal(x) && normal(y) && normal(x / y) ? x / y : SKIP, 8192, 0, 0) \
    X(half_recip, half_recip(x), normal(x) ? 1 / x : SKIP, 8192, 0, 0) \
    X(half_exp, half_exp(x), normal(expl(x)) || !isfinite(x) ? expl(x) : SKIP, 8192, 0, 0) \
    X(half_exp2, half_exp2(x), normal(exp2l(x)) || !isfinite(x) ? exp2l(x) : SKIP, 8192, 0, 0) \
    X(half_exp10, half_exp10(x), normal(exp10l(x)) || !isfinite(x) ? exp10l(x) : SKIP, 8192, 0, 0) \
    X(half_log, half_log(x), normal(x) || x == 0 || !isfinite(x) ? logl(x) : SKIP, 8192, 0, 0) \
    X(half_log2, half_log2(x), normal(x) || x == 0 || !isfinite(x) ? log2l(x) : SKIP, 8192, 0, 0) \
    X(half_log10, half_log10(x), normal(x) || x == 0 || !isfinite(x) ? log10l(x) : SKIP, 8192, 0, 0) \
    X(half_powr, half_powr(x, y), positive_power(x, y), 8192, 0, 0) \
    X(half_rsqrt, half_rsqrt(x), 1 / sqrtl(x), 8192, 0, 0) \
    X(half_sqrt, half_sqrt(x), normal(x) ? sqrtl(x) : SKIP, 8192, 0, 0) \
    X(native_cos, native_cos(x), moderate(v) ? cosl(x) : SKIP, ABSOLUTE(-17), 0, 0) \
    X(native_sin, native_sin(x), moderate(v) ? sinl(x) : SKIP, ABSOLUTE(-17), 0, 0) \
    X(native_tan, native_tan(x), fabsl(x) < 1 ? tanl(x) : SKIP, ABSOLUTE(-16), 0, 0) \
    X(native_divide, native_divide(x, y), moderate(v) ? x / y : SKIP, 8, 0, 0) \
    X(native_recip, native_recip(x), moderate(v) ? 1 / x : SKIP, 8, 0, 0) \
    X(native_exp, native_exp(x), moderate(v) ? expl(x) : SKIP, 64, 0, 0) \
    X(native_exp2, native_exp2(x), moderate(v) ? exp2l(x) : SKIP, 64, 0, 0) \
    X(native_exp10, native_exp10(x), moderate(v) ? exp10l(x) : SKIP, 64, 0, 0) \
    X(native_log, native_log(x), moderate(v) && x > 0 ? logl(x) : SKIP, ABSOLUTE(-17), 0, 0) \
    X(native_log2, native_log2(x), moderate(v) && x > 0 ? log2l(x) : SKIP, ABSOLUTE(-17), 0, 0) \
    X(native_log10, native_log10(x), moderate(v) && x > 0 ? log10l(x) : SKIP, ABSOLUTE(-17), 0, 0) \
    X(native_powr, native_powr(x, y), moderate(v) && x > 0 ? powl(x, y) : SKIP, 512, 0, 0) \
    X(native_rsqrt, native_rsqrt(x), moderate(v) && x > 0 ? 1 / sqrtl(x) : SKIP, 64, 0, 0) \
    X(native_sqrt, native_sqrt(x), moderate(v) && x > 0 ? sqrtl(x) : SKIP, 64, 0, 0)
// clang-format on
