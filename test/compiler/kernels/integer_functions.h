/* X(call, reference). The host has a, b and c as exact wide integers, and cuts its result to the
 * type. `n` is b as a shift count. */
#pragma once

// clang-format off
#define INTEGER_FUNCTIONS(X) \
    X(a + b, a + b) \
    X(a - b, a - b) \
    X(a * b, (unsigned_wide)a * b) \
    X(a / b, divides(type, a, b) ? a / b : SKIP) \
    X(c % b, divides(type, c, b) ? c % b : SKIP) \
    X(a / (T)7, a / 7) \
    X((a & b) | (~a ^ c), (a & b) | (~a ^ c)) \
    X(a << n, (unsigned_wide)a << n) \
    X(a >> n, a >> n) \
    X(a < b ? c : a, a < b ? c : a) \
    X(a >= c ? b : a, a >= c ? b : a) \
    X(abs(a), a < 0 ? -a : a) \
    X(abs_diff(a, b), a < b ? b - a : a - b) \
    X(add_sat(a, b), saturated(type, a + b)) \
    X(sub_sat(a, b), saturated(type, a - b)) \
    X(hadd(a, b), (a + b) >> 1) \
    X(rhadd(a, b), (a + b + 1) >> 1) \
    X(min(a, b), a < b ? a : b) \
    X(max(a, b), a < b ? b : a) \
    X(clamp(a, b, c), b > c ? SKIP : a < b ? b : a > c ? c : a) \
    X(clz(a), a < 0 ? 0 : a == 0 ? type->bits : __builtin_clzll(a) - 64 + type->bits) \
    X(ctz(a), a == 0 ? type->bits : __builtin_ctzll(a)) \
    X(popcount(a), __builtin_popcountll(low_bits(type, a))) \
    X(mul_hi(a, b), (unsigned_wide)a * b >> type->bits) \
    X(mad_hi(a, b, c), ((unsigned_wide)a * b >> type->bits) + c) \
    X(mad_sat(a, b, c), saturated_product_plus(type, a, b, c)) \
    X(rotate(a, b), (low_bits(type, a) << n) | (low_bits(type, a) >> (type->bits - n))) \
    X(bitselect(a, b, c), (a & ~c) | (b & c)) \
    X(select(a, b, c), (is_vector ? low_bits(type, c) >> (type->bits - 1) != 0 : c != 0) ? b : a)
// clang-format on
