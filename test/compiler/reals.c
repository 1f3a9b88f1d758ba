#include "reals.h"

#include "harness.h"

#include <math.h>

const real_format half_format = {"half", 2, 11, -14, 15};
const real_format float_format = {"float", 4, 24, -126, 127};
const real_format double_format = {"double", 8, 53, -1022, 1023};

long double round_to_integer(long double value, rounding mode) {
    static long double (*const functions[])(long double) = {rintl, truncl, ceill, floorl};
    return functions[mode](value);
}

long double ulp_at(const real_format *format, long double value) {
    int exponent = isfinite(value) ? ilogbl(value) : format->max_exponent;
    if (exponent < format->min_exponent) exponent = format->min_exponent;
    return ldexpl(1, exponent - format->precision + 1);
}

static long double largest(const real_format *format) {
    return ldexpl(2 - ldexpl(1, 1 - format->precision), format->max_exponent);
}

long double round_to_format(const real_format *format, long double value, rounding mode) {
    if (!isfinite(value)) return value;
    long double ulp = ulp_at(format, value), rounded = round_to_integer(value / ulp, mode) * ulp;
    if (fabsl(rounded) <= largest(format)) return rounded;
    bool overflows = mode == TO_NEAREST || mode == (value > 0 ? UPWARD : DOWNWARD);
    return copysignl(overflows ? INFINITY : largest(format), value);
}

long double get_real(const real_format *format, const void *array, size_t index) {
    if (format == &double_format) return ((const double *)array)[index];
    if (format == &float_format) return ((const float *)array)[index];
    uint16_t bits = ((const uint16_t *)array)[index];
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    long double magnitude = exponent == 31 ? fraction ? NAN : INFINITY
                            : exponent     ? ldexpl(1024 + fraction, exponent - 25)
                                           : ldexpl(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t half_bits(long double value) {
    if (!isfinite(value)) return isnan(value) ? 0x7e00 : 0x7c00;
    long double ulp = ulp_at(&half_format, value);
    return ((ilogbl(ulp) + 24) << 10) + (int)(fabsl(value) / ulp);
}

void set_real(const real_format *format, void *array, size_t index, long double value) {
    value = round_to_format(format, value, TO_NEAREST);
    if (format == &double_format) ((double *)array)[index] = (double)value;
    if (format == &float_format) ((float *)array)[index] = (float)value;
    if (format == &half_format)
        ((uint16_t *)array)[index] = half_bits(value) | !!signbit(value) << 15;
}

long double sample_real(const real_format *format, size_t index) {
    long double least = ulp_at(format, 0), epsilon = ulp_at(format, 1);
    long double specials[SPECIAL_COUNT / 2] = {
        0, 1, INFINITY, NAN, 0.5, 2, 2.5, 3, least, least / epsilon, 1 + epsilon, largest(format)};
    if (index < SPECIAL_COUNT) return index % 2 ? -specials[index / 2] : specials[index / 2];
    int range = format->max_exponent - format->min_exponent + format->precision;
    int exponent = index % 3 == 0   ? (int)(random_bits() % 4) - 1
                   : index % 3 == 1 ? (int)(random_bits() % 16) - 6
                                    : format->max_exponent - (int)(random_bits() % range);
    return round_to_format(format, ldexpl((int64_t)random_bits(), exponent - 63), TO_NEAREST);
}

bool same_real(long double a, long double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}
