/* Conversions between every two types in every rounding mode, against exact arithmetic. */
#include "harness.h"
#include "reals.h"

#include <math.h>
#include <string.h>

enum { GROUP = 36, COUNT = 2 * 8 * GROUP };

typedef struct number_type {
    const char *kernel;
    int bits;
    bool is_signed;
    const real_format *format;
} number_type;

static const number_type types[] = {
    {"from_char", 8, true},
    {"from_uchar", 8},
    {"from_short", 16, true},
    {"from_ushort", 16},
    {"from_int", 32, true},
    {"from_uint", 32},
    {"from_long", 64, true},
    {"from_ulong", 64},
    {"from_half", .format = &half_format},
    {"from_float", .format = &float_format},
    {"from_double", .format = &double_format},
};

static long double get(const number_type *type, const void *array, size_t index) {
    if (type->format) return get_real(type->format, array, index);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + index * type->bits / 8, type->bits / 8);
    return bits - (type->is_signed && bits >> (type->bits - 1) ? ldexpl(1, type->bits) : 0);
}

/* Numbers near powers of two sit on the edges of ranges and on ties. */
static void set_sample(const number_type *type, void *array, size_t index) {
    int exponent = (int)(random_bits() % 65), step = (int)(random_bits() % 5) - 2;
    int sign = random_bits() % 2 ? -1 : 1;
    if (type->format) {
        long double edge =
            sign * (ldexpl(1, exponent) + ldexpl(step, exponent - 11 - 13 * (int)(index % 3)));
        bool sampled = index < SPECIAL_COUNT || index % 2;
        set_real(type->format, array, index, sampled ? sample_real(type->format, index) : edge);
        return;
    }
    uint64_t bits =
        index % 2 ? random_bits() >> exponent % 64 : (1ULL << exponent % type->bits) + step;
    bits *= sign;
    memcpy((char *)array + index * type->bits / 8, &bits, type->bits / 8);
}

static long double converted(const number_type *type, long double value, rounding mode) {
    if (type->format) return round_to_format(type->format, value, mode);
    long double end = ldexpl(1, type->bits - type->is_signed);
    if (isnan(value)) return 0;
    value = fminl(fmaxl(round_to_integer(value, mode), type->is_signed ? -end : 0), end - 1);
    return value == 0 ? 0 : value;
}

static void check(const number_type *from, const void *values, const number_type *to, rounding mode,
                  const void *results) {
    for (size_t i = 0; i < COUNT; i++) {
        long double value = get(from, values, i), expected = converted(to, value, mode);
        if (!same_real(get(to, results, i), expected))
            fail_msg("%s to %s in mode %d: %La gives %La, not %La", from->kernel,
                     to->kernel + strlen("from_"), mode, value, get(to, results, i), expected);
    }
}

static void every_conversion_rounds_and_saturates_exactly(void **state) {
    ze_module_handle_t module = load_module(*state);
    uint64_t *values = BUFFER(uint64_t, COUNT);
    uint64_t *results = BUFFER(uint64_t, COUNT * ROUNDING_COUNT * ZEST_COUNT(types));
    for (const number_type *from = types; from < types + ZEST_COUNT(types); from++) {
        for (size_t i = 0; i < COUNT; i++) set_sample(from, values, i);
        RUN(module, from->kernel, line(COUNT / GROUP / (strchr(*state, '2') ? 2 : 1), GROUP),
            ARG(values), ARG(results));
        for (size_t k = 0; k < ROUNDING_COUNT * ZEST_COUNT(types); k++)
            check(from, values, &types[k / ROUNDING_COUNT], k % ROUNDING_COUNT,
                  results + k * COUNT);
    }
}

static void halves_are_stored_in_each_mode_and_loaded(void **state) {
    const number_type *half = &types[8], *single = &types[9];
    float *values = BUFFER(float, COUNT), *results = BUFFER(float, COUNT);
    uint16_t *halves = BUFFER(uint16_t, COUNT *ROUNDING_COUNT);
    for (size_t i = 0; i < COUNT; i++) set_sample(single, values, i);
    RUN(load_module(*state), "through_halves", line(COUNT / GROUP / 4, GROUP), ARG(values),
        ARG(halves), ARG(results));
    for (size_t mode = 0; mode < ROUNDING_COUNT; mode++)
        check(single, values, half, mode, halves + mode * COUNT);
    check(half, halves, single, TO_NEAREST, results);
}

int test_conversions(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON(every_conversion_rounds_and_saturates_exactly, "conversions"),
        TEST_ON(every_conversion_rounds_and_saturates_exactly, "conversions2"),
        TEST_ON(halves_are_stored_in_each_mode_and_loaded, "conversions"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
