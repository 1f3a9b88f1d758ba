/* OpenCL's floating-point functions against the host's long double ones. */
#include "harness.h"
#include "kernels/math_functions.h"
#include "reals.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum { GROUP = 48, COUNT = 3 * 24 * GROUP };

#define SKIP LDBL_MAX
#define ANY INFINITY
#define ABSOLUTE(exponent) (exponent)

typedef struct values {
    const real_format *format;
    long double x, y, z, real;
    int n, integer;
} values;

static long double sin_pi(long double x) {
    long double turn = remainderl(x, 2);
    if (turn == truncl(turn)) return copysignl(0, x);
    return sinl(M_PIl * (fabsl(turn) > 0.5 ? copysignl(1, turn) - turn : turn));
}

static long double cos_pi(long double x) {
    return sin_pi(0.5L - fabsl(remainderl(x, 2)));
}

static long double fraction(const values *v) {
    if (v->x == 0 || isinf(v->x)) return copysignl(0, v->x);
    return isnan(v->x) ? NAN : fminl(v->x - floorl(v->x), 1 - ulp_at(v->format, 0.5));
}

static int gamma_sign(long double x) {
    if (x > 0) return 1;
    return isnan(x) || x == floorl(x) ? 0 : fmodl(floorl(x), 2) != 0 ? -1 : 1;
}

static long double next_after(const values *v) {
    if (isunordered(v->x, v->y) || v->x == v->y) return isnan(v->x) ? NAN : v->y;
    return round_to_format(v->format, nextafterl(v->x, v->y), v->y > v->x ? UPWARD : DOWNWARD);
}

static long double positive_power(long double x, long double y) {
    bool undefined =
        x < 0 || isunordered(x, y) || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
    return undefined ? NAN : powl(fabsl(x), y);
}

static long double root(long double x, int n) {
    if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
    long double magnitude = exp2l(log2l(fabsl(x)) / n);
    return n % 2 ? copysignl(magnitude, x) : magnitude;
}

static int low_quotient(long double x, long double y) {
    long double quotient = (fmodl(x, 128 * y) - remainderl(x, y)) / y;
    return isnan(quotient) ? 0 : (int)lrintl(quotient) % 128;
}

static long double smooth(const values *v) {
    long double along = fminl(fmaxl((v->z - v->x) / (v->y - v->x), 0), 1);
    return along * along * (3 - 2 * along);
}

static int classes(const values *v) {
    bool is_normal = isfinite(v->x) && ilogbl(v->x) >= v->format->min_exponent;
    return !!isnan(v->x) + 2 * !!isinf(v->x) + 4 * !!isfinite(v->x) + 8 * is_normal +
           16 * !!signbit(v->x);
}

static bool normal(long double x) {
    return fabsl(x) >= 0x1p-125 && fabsl(x) < 0x1p125;
}

static bool moderate(const values *v) {
    return fabsl(v->x) + fabsl(v->y) + fabsl(v->z) < 8 && fabsl(v->x * v->y * v->z) > 0.001;
}

#define REFERENCE(name, call, reference, ...)                                                      \
    static long double reference_##name(values *v, long double x, long double y, long double z,    \
                                        int n) {                                                   \
        (void)v, (void)x, (void)y, (void)z, (void)n;                                               \
        return reference;                                                                          \
    }
MATH_FUNCTIONS(REFERENCE)
FAST_FUNCTIONS(REFERENCE)

typedef struct function {
    const char *kernel;
    long double (*reference)(values *v, long double x, long double y, long double z, int n);
    double float_limit, double_limit, half_limit;
} function;

#define ROW(name, call, reference, ...) {"test_" #name, reference_##name, __VA_ARGS__},
static const function functions[] = {MATH_FUNCTIONS(ROW)}, fast_functions[] = {FAST_FUNCTIONS(ROW)};

static bool is_close(const real_format *format, long double actual, long double exact,
                     double limit) {
    if (isinf(limit) || same_real(actual, round_to_format(format, exact, TO_NEAREST))) return true;
    if (limit < 0) return fabsl(actual - exact) <= ldexpl(1, (int)limit);
    if (!isfinite(exact) || exact == 0) return false;
    if (isinf(actual)) actual = copysignl(ldexpl(2, format->max_exponent), actual);
    /* The reference has been rounded once already, to 64 bits. */
    return fabsl(actual - exact) <= (limit ? limit + 0x1p-10 : 0) * ulp_at(format, exact);
}

typedef struct arrays {
    const real_format *format;
    void *x, *y, *z, *results, *reals;
    int *n, *integers;
} arrays;

static const real_format *format_of(const char *module) {
    return strstr(module, "half")     ? &half_format
           : strstr(module, "double") ? &double_format
                                      : &float_format;
}

/* Every pair of special values comes first. */
static arrays make_arrays(const real_format *format) {
    static const int special_integers[SPECIAL_COUNT] = {
        0,   1,    -1,   2,   -2,   3,     -3,    4,    5,       -7,      24,        -24,
        127, -149, -150, 277, 1023, -1074, -1075, 2098, INT_MAX, INT_MIN, 100000001, -100000063};
    size_t size = format->size * COUNT;
    arrays a = {format,       buffer(size), buffer(size),       buffer(size),
                buffer(size), buffer(size), BUFFER(int, COUNT), BUFFER(int, COUNT)};
    for (size_t i = 0; i < COUNT; i++) {
        bool special = i < SPECIAL_COUNT * SPECIAL_COUNT;
        set_real(format, a.x, i, sample_real(format, special ? i / SPECIAL_COUNT : i));
        if (i >= COUNT - 32) /* where exponentials are about to overflow */
            set_real(format, a.x, i,
                     (format->max_exponent + (COUNT - i) / 16.0L) * (i % 2 ? M_LN2l : -M_LN2l));
        set_real(format, a.y, i, sample_real(format, special ? i % SPECIAL_COUNT : i + i / 1500));
        set_real(format, a.z, i, sample_real(format, i));
        a.n[i] = special ? special_integers[i % SPECIAL_COUNT] : (int)(random_bits() % 41) - 20;
    }
    return a;
}

/* Prints the first wrong result. */
static bool is_accurate(const function *f, const arrays *a) {
    const real_format *format = a->format;
    double limit = format == &float_format    ? f->float_limit
                   : format == &double_format ? f->double_limit
                                              : f->half_limit;
    size_t compared = 0;
    for (size_t i = 0; i < COUNT; i++) {
        values v = {format, get_real(format, a->x, i), get_real(format, a->y, i),
                    get_real(format, a->z, i), .n = a->n[i]};
        long double exact = f->reference(&v, v.x, v.y, v.z, v.n);
        long double result = get_real(format, a->results, i), real = get_real(format, a->reals, i);
        if (exact == SKIP) continue;
        compared++;
        if (is_close(format, result, exact, limit) && is_close(format, real, v.real, limit) &&
            a->integers[i] == v.integer)
            continue;
        print_error(
            "%s(x %La, y %La, z %La, n %d) of %s gives %.20Lg, %Lg, %d, not %.20Lg, %Lg, %d\n",
            f->kernel, v.x, v.y, v.z, v.n, format->name, result, real, a->integers[i], exact,
            v.real, v.integer);
        return false;
    }
    return compared > COUNT / 50;
}

static void check_functions(const char *name, const function *table, size_t count) {
    ze_module_handle_t module = load_module(name);
    arrays a = make_arrays(format_of(name));
    size_t wrong = 0, width = strchr(name, '3') ? 3 : 1;
    for (const function *f = table; f < table + count; f++) {
        RUN(module, f->kernel, line(COUNT / GROUP / width, GROUP), ARG(a.x), ARG(a.y), ARG(a.z),
            ARG(a.n), ARG(a.results), ARG(a.reals), ARG(a.integers));
        wrong += !is_accurate(f, &a);
    }
    assert_int_equal(wrong, 0);
}

static void functions_are_within_their_limits(void **state) {
    check_functions(*state, functions, ZEST_COUNT(functions));
}

static void fast_functions_are_within_their_limits(void **state) {
    check_functions(*state, fast_functions, ZEST_COUNT(fast_functions));
}

static void assert_near(const real_format *format, const void *results, size_t index,
                        long double exact, long double scale) {
    long double actual = get_real(format, results, index);
    if (!(fabsl(actual - exact) <= 6 * ulp_at(format, scale)))
        fail_msg("result %zu is %Lg, not %Lg", index, actual, exact);
}

static void geometry_is_accurate_and_lengths_do_not_overflow(void **state) {
    enum { VECTORS = 96 };
    const real_format *format = format_of(*state);
    void *vectors = buffer(format->size * 8 * VECTORS),
         *results = buffer(format->size * 16 * VECTORS);
    const int exponents[] = {0, format->max_exponent - 3, format->min_exponent + 2};
    for (size_t i = 0; i < 8UL * VECTORS; i++)
        set_real(format, vectors, i, ldexpl((int64_t)random_bits(), exponents[i / 8 % 3] - 63));
    RUN(load_module(*state), "geometry", line(2, VECTORS / 2), ARG(vectors), ARG(results));
    for (size_t i = 0; i < VECTORS; i++) {
        long double a[3], b[3], length = 0, distance = 0, dot = 0;
        for (size_t k = 0; k < 3; k++) {
            a[k] = get_real(format, vectors, 8 * i + k);
            b[k] = get_real(format, vectors, 8 * i + 4 + k);
            length = hypotl(length, a[k]);
            distance = hypotl(distance, a[k] - b[k]);
            dot += a[k] * b[k];
        }
        bool ordinary = i % 3 == 0, fast = ordinary && format == &float_format;
        for (size_t k = 0; k < 3; k++) {
            size_t p = (k + 1) % 3, q = (k + 2) % 3;
            if (ordinary) assert_near(format, results, 16 * i + k, a[p] * b[q] - a[q] * b[p], 1);
            assert_near(format, results, 16 * i + 3 + k, a[k] / length, a[k] / length);
            if (fast) assert_near(format, results, 16 * i + 9 + k, a[k] / length, 1);
        }
        assert_near(format, results, 16 * i + 6, length, length);
        assert_near(format, results, 16 * i + 7, distance, distance);
        if (ordinary) assert_near(format, results, 16 * i + 8, dot, 1);
        if (fast) assert_near(format, results, 16 * i + 12, length, length);
        if (fast) assert_near(format, results, 16 * i + 13, distance, distance);
    }
}

int test_math(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON(functions_are_within_their_limits, "float"),
        TEST_ON(functions_are_within_their_limits, "double"),
        TEST_ON(functions_are_within_their_limits, "half"),
        TEST_ON(functions_are_within_their_limits, "float3"),
        TEST_ON(fast_functions_are_within_their_limits, "float"),
        TEST_ON(geometry_is_accurate_and_lengths_do_not_overflow, "float"),
        TEST_ON(geometry_is_accurate_and_lengths_do_not_overflow, "double"),
        TEST_ON(geometry_is_accurate_and_lengths_do_not_overflow, "half"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
