/* Instructions that OpenCL C does not reach, from SPIR-V assembly. */
#include "harness.h"

#include <math.h>

enum { RESULTS = 28 };

static int32_t floored_remainder(int32_t a, int32_t b) {
    return (int32_t)((a % b + (int64_t)b) % b);
}

static uint32_t reversed(uint32_t bits) {
    uint32_t result = 0;
    for (int i = 0; i < 32; i++) result |= (bits >> i & 1) << (31 - i);
    return result;
}

static int64_t dot(uint32_t a, bool a_signed, uint32_t b, bool b_signed) {
    int64_t sum = 0;
    for (int i = 0; i < 4; i++, a >>= 8, b >>= 8)
        sum += (a_signed ? (int8_t)a : (uint8_t)a) * (b_signed ? (int8_t)b : (uint8_t)b);
    return sum;
}

/* The bits of a float, rounded to nearest even at bit `place`. */
static uint32_t rounded_at(uint32_t bits, int place) {
    if ((bits & INT32_MAX) > 0x7f800000) return (bits | 1 << 22) >> place << place;
    return (uint32_t)rint(ldexp(bits, -place)) << place;
}

static void check_item(size_t id, uint32_t a, uint32_t b, uint32_t c, const uint32_t *results) {
    uint32_t offset = b & 15, count = c & 15, ones = (1U << count) - 1, field = a >> offset & ones;
    int32_t divisor = (int32_t)b / 15;
    int64_t accumulated = dot(a, false, b, false) + c;
    const uint32_t expected[RESULTS] = {
        floored_remainder((int32_t)a, divisor),
        (a & ~(ones << offset)) | (c & ones) << offset,
        field,
        field > ones / 2 ? field | ~ones : field,
        reversed(a),
        __builtin_popcount(a),
        a + b < a,
        a < b,
        (uint64_t)a * b >> 32,
        (int64_t)(int32_t)a * (int32_t)b >> 32,
        dot(a, true, b, true),
        accumulated > UINT32_MAX ? UINT32_MAX : accumulated,
        dot(a, true, b, false),
        (int32_t)(a * b << 19) >> 22,
        (unsigned __int128)a * a * a * a >> 63,
        rounded_at(a, 16),
        rounded_at(a, 16),
        rounded_at(a, 13),
        (int32_t)a % divisor,
        floored_remainder((int32_t)a, divisor),
        (uint32_t)(count * (count * count + 6.25)),
        -(id + 2),
        id ? b : a,
        b - 15,
        0,
        -a,
        ~a,
        ~a,
    };
    for (size_t i = 0; i < RESULTS; i++)
        if (results[i] != expected[i])
            fail_msg("result %zu of %x, %x, %x is %x, not %x", i, a, b, c, results[i], expected[i]);
}

static void instructions_give_what_the_host_gives(void **state) {
    enum { GROUPS = 8, SIZE = 63, COUNT = GROUPS * SIZE };
    static const uint32_t edges[] = {0x3f808000, 0x3f818000, 0x7f800001,
                                     0x7f7fffff, 0xffffff00, 0x80000000};
    uint32_t *in = BUFFER(uint32_t, COUNT + 2), *out = BUFFER(uint32_t, RESULTS *COUNT);
    for (size_t i = 0; i < COUNT + 2; i++)
        in[i] = i < ZEST_COUNT(edges) ? edges[i] : (uint32_t)random_bits();
    RUN(load_module(*state), "table", line(GROUPS, SIZE), ARG(in), ARG(out));
    for (size_t i = 0; i < COUNT; i++)
        check_item(i, in[i], in[i + 1], in[i + 2], out + i * RESULTS);
}

static void check_specialised(ze_module_handle_t module, int64_t chosen, int64_t sum,
                              size_t length) {
    int64_t *out = BUFFER(int64_t, 16);
    RUN(module, "specialised", line(1, 1), ARG(out));
    assert_int_equal(out[0], chosen);
    assert_int_equal(out[1], sum);
    assert_int_equal(out[2 + 2 * length], 6);
}

static void specialisation_reaches_operations_types_and_binaries(void **state) {
    check_specialised(load_module(*state), 15, 11, 1);
    const void *values[] = {&(bool){true}, &(int32_t){4}, &(int64_t){1L << 40}, &(int8_t){-3},
                            &(int){0}};
    ze_module_constants_t constants = {5, (uint32_t[]){0, 1, 2, 3, 99}, values};
    ze_module_desc_t desc = describe_module(*state);
    desc.pConstants = &constants;
    ze_module_handle_t module = build_module(&desc);
    check_specialised(module, 8, (1L << 40) - 3, 4);
    desc = describe_binary(module);
    check_specialised(build_module(&desc), 8, (1L << 40) - 3, 4);
}

static void floating_point_atomics_lose_no_update(void **state) {
    enum { GROUPS = 50, SIZE = 41, LAST = GROUPS * SIZE - 1, SUM = LAST * (LAST + 1) / 2 };
    float *floats = BUFFER(float, 3);
    double *doubles = BUFFER(double, 2);
    RUN(load_module(*state), "float_atomics", line(GROUPS, SIZE), ARG(floats), ARG(doubles));
    assert_true(floats[0] == SUM && floats[1] == -LAST && floats[2] == LAST);
    assert_true(doubles[0] == SUM && doubles[1] == LAST);
}

static void a_split_barrier_orders_what_came_before_it(void **state) {
    int *values = BUFFER(int, 64);
    for (int i = 0; i < 64; i++) values[i] = i;
    RUN(load_module(*state), "split_barrier", line(1, 64), ARG(values));
    for (int i = 0; i < 64; i++) assert_int_equal(values[i], 63 - i);
}

static void contraction_off_rounds_the_product(void **state) {
    float *values = BUFFER(float, 2);
    values[0] = 1 + 0x1p-13f;
    values[1] = 1 + 0x1p-12f;
    RUN(load_module(*state), "unfused", line(1, 1), ARG(values));
    assert_true(values[0] == 0);
}

int test_instructions(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON(instructions_give_what_the_host_gives, "instructions"),
        TEST_ON(specialisation_reaches_operations_types_and_binaries, "instructions"),
        TEST_ON(floating_point_atomics_lose_no_update, "instructions"),
        TEST_ON(a_split_barrier_orders_what_came_before_it, "instructions"),
        TEST_ON(contraction_off_rounds_the_product, "instructions"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
