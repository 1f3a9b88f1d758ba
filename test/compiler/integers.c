/* Integer operators and OpenCL's integer functions, for every type, against exact arithmetic. */
#include "harness.h"
#include "kernels/integer_functions.h"

#include <string.h>

typedef __int128 wide;
typedef unsigned __int128 unsigned_wide;

#define SKIP ((wide)1 << 126 | 0x5eed)

enum { GROUP = 20, COUNT = 4 * 8 * GROUP, MAX_FUNCTIONS = 32 };

typedef struct integer_type {
    const char *kernel;
    int bits;
    bool is_signed;
} integer_type;

static const integer_type types[] = {
    {"test_char", 8, true}, {"test_uchar", 8}, {"test_short", 16, true}, {"test_ushort", 16},
    {"test_int", 32, true}, {"test_uint", 32}, {"test_long", 64, true},  {"test_ulong", 64},
};

static unsigned_wide low_bits(const integer_type *type, wide value) {
    return value & (((wide)1 << type->bits) - 1);
}

static wide least(const integer_type *type) {
    return type->is_signed ? -((wide)1 << (type->bits - 1)) : 0;
}

static wide wrapped(const integer_type *type, wide value) {
    return (wide)low_bits(type, value - least(type)) + least(type);
}

static wide saturated(const integer_type *type, wide value) {
    wide greatest = wrapped(type, least(type) - 1);
    return value < least(type) ? least(type) : value > greatest ? greatest : value;
}

static wide saturated_product_plus(const integer_type *type, wide a, wide b, wide c) {
    wide product;
    return __builtin_mul_overflow(a, b, &product) || product >> 126 == 1
               ? saturated(type, SKIP)
               : saturated(type, product + c);
}

static bool divides(const integer_type *type, wide a, wide b) {
    return b != 0 && (b != -1 || a != least(type));
}

static uint64_t sample(const integer_type *type, size_t index) {
    const wide edges[] = {0, 1, -1, 2, least(type), least(type) - 1, least(type) + 1};
    uint64_t bits = random_bits();
    return index < ZEST_COUNT(edges) ? (uint64_t)edges[index] : bits >> (bits % 2 ? 0 : bits % 61);
}

static void check_item(const integer_type *type, bool is_vector, wide a, wide b, wide c,
                       const uint64_t *result) {
    int n = (int)(b & (type->bits - 1));
#define ROW(call, reference) {#call, (wide)(reference)},
    const struct {
        const char *call;
        wide value;
    } expected[] = {INTEGER_FUNCTIONS(ROW)};
    for (size_t i = 0; i < ZEST_COUNT(expected); i++, result += COUNT)
        if (expected[i].value != SKIP &&
            low_bits(type, *result) != low_bits(type, expected[i].value))
            fail_msg("%s: %s of %lx, %lx, %lx gives %lx, not %lx", type->kernel, expected[i].call,
                     (long)a, (long)b, (long)c, *result, (long)expected[i].value);
}

/* Divisors of 0 and -1 are among the inputs, and must not trap. */
static void functions_are_exact_for_every_type(void **state) {
    ze_module_handle_t module = load_module(*state);
    bool is_vector = strchr(*state, '4');
    uint64_t *a = BUFFER(uint64_t, COUNT), *b = BUFFER(uint64_t, COUNT),
             *c = BUFFER(uint64_t, COUNT);
    uint64_t *results = BUFFER(uint64_t, MAX_FUNCTIONS *COUNT);
    for (const integer_type *type = types; type < types + ZEST_COUNT(types); type++) {
        for (size_t i = 0; i < COUNT; i++) {
            a[i] = sample(type, i % 11);
            b[i] = sample(type, i / 11 % 13);
            c[i] = sample(type, i % 17);
        }
        RUN(module, type->kernel, line(COUNT / GROUP / (is_vector ? 4 : 1), GROUP), ARG(a), ARG(b),
            ARG(c), ARG(results));
        for (size_t i = 0; i < COUNT; i++)
            check_item(type, is_vector, wrapped(type, a[i]), wrapped(type, b[i]),
                       wrapped(type, c[i]), results + i);
    }
}

static void functions_of_mixed_widths_are_exact(void **state) {
    int *in = BUFFER(int, 3);
    int64_t *out = BUFFER(int64_t, 6);
    memcpy(in, (int[]){-300, 4001, 17}, 3 * sizeof *in);
    RUN(load_module(*state), "mixed_widths", line(1, 1), ARG(in), ARG(out));
    const int64_t expected[] = {-1200300, -1200283, 16008018, -300 * (1L << 32) + 4001, 0xd4a1, 5};
    assert_memory_equal(out, expected, sizeof expected);
}

int test_integers(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_EACH(functions_are_exact_for_every_type, "integers"),
        TEST_ON(functions_are_exact_for_every_type, "integers4"),
        TEST_ON_EACH(functions_of_mixed_widths_are_exact, "integers"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
