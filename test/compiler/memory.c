/* Local memory, barriers, generic pointers, group copies and atomics. */
#include "harness.h"

#include <string.h>

static void barriers_order_local_variables_and_arguments(void **state) {
    enum { GROUPS = 3 };
    static const uint32_t sizes[] = {1, 7, 64, 101};
    ze_module_handle_t module = load_module(*state);
    for (size_t k = 0; k < ZEST_COUNT(sizes); k++) {
        uint32_t size = sizes[k], rounds = 4;
        int *values = BUFFER(int, GROUPS *size);
        for (uint32_t i = 0; i < GROUPS * size; i++) values[i] = (int)i * 100;
        RUN(module, "rotate_values", line(GROUPS, size), ARG(values), ARG(rounds), LOCAL(size),
            LOCAL(8UL * size));
        for (uint32_t i = 0; i < GROUPS * size; i++) {
            uint32_t done = rounds + i / size, source = (i + done * (done + 1) / 2) % size;
            assert_int_equal(values[i], (i / size * size + source) * 100 + done);
        }
    }
}

static void generic_pointers_know_their_address_space(void **state) {
    enum { COUNT = 50 };
    int *out = BUFFER(int, 2 * COUNT);
    RUN(load_module(*state), "generic_pointers", line(1, COUNT), ARG(out));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(out[2 * i + 1], (1 << i % 3) + 100 * (i % 3 + 1) + 10);
}

static void a_work_group_copies_with_and_without_strides(void **state) {
    uint32_t count = 93;
    int (*in)[2] = buffer(sizeof *in * 3 * count), (*out)[2] = buffer(sizeof *out * 2 * count);
    for (uint32_t i = 0; i < 3 * count; i++) in[i][0] = (int)i, in[i][1] = (int)(i * i);
    RUN(load_module(*state), "copies", ((grid){.size = {7, 3}}), ARG(in), ARG(out), ARG(count));
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < 2; k++) {
            assert_int_equal(out[2 * i][k], in[i][k] + in[3 * (count - 1 - i)][k]);
            assert_int_equal(out[2 * i + 1][k], 0);
        }
}

typedef struct atomic_type {
    const char *kernel;
    size_t size;
    bool is_signed;
} atomic_type;

static __int128 as_type(const atomic_type *type, uint64_t bits) {
    if (type->size == 4) return type->is_signed ? (__int128)(int32_t)bits : (uint32_t)bits;
    return type->is_signed ? (__int128)(int64_t)bits : bits;
}

static void check_cells(const atomic_type *type, const char *cells, const uint64_t *values,
                        size_t count) {
    __int128 sum = 0, least = 0, greatest = 0, bits = 0, parity = 0;
    for (size_t i = 0; i < count; i++) {
        __int128 value = as_type(type, values[i]);
        if (value % 5 == 0) continue;
        sum += value;
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
        bits |= 1 << (value & 15);
        parity ^= value;
    }
    uint64_t left = 0; /* by the last exchange */
    memcpy(&left, cells + 8 * type->size, type->size);
    const uint64_t expected[] = {sum,    -sum,  least,      greatest, bits,
                                 parity, ~bits, sum - left, left,     sum};
    for (size_t i = 0; i < ZEST_COUNT(expected); i++)
        if (memcmp(cells + i * type->size, &expected[i], type->size) != 0)
            fail_msg("%s: cell %zu is wrong after %zu values", type->kernel, i, count);
}

static void atomics_lose_no_update(void **state) {
    enum { GROUPS = 40, SIZE = 45, COUNT = GROUPS * SIZE, CELLS = 10 };
    static const atomic_type types[] = {{"atomics_int", 4, true},
                                        {"atomics_uint", 4},
                                        {"atomics_long", 8, true},
                                        {"atomics_ulong", 8}};
    ze_module_handle_t module = load_module(*state);
    uint64_t *values = BUFFER(uint64_t, COUNT);
    for (const atomic_type *type = types; type < types + ZEST_COUNT(types); type++) {
        /* Signed sums must not overflow. */
        for (size_t i = 0; i < COUNT; i++)
            values[i] = (int64_t)random_bits() >> (type->is_signed ? 76 - 8 * type->size : 0);
        char *cells = buffer(type->size * 2 * CELLS);
        memset(cells + 6 * type->size, -1, type->size);
        RUN(module, type->kernel, line(GROUPS, SIZE), ARG(values), ARG(cells));
        check_cells(type, cells, values, COUNT);
        check_cells(type, cells + CELLS * type->size, values, SIZE);
    }
}

static void each_ticket_and_flag_goes_to_one_work_item(void **state) {
    enum { GROUPS = 100, SIZE = 37, COUNT = GROUPS * SIZE };
    int *counters = BUFFER(int, 5), *flags = BUFFER(int, 8), *holders = BUFFER(int, COUNT);
    flags[7] = 1;
    RUN(load_module(*state), "tickets", line(GROUPS, SIZE), ARG(counters), ARG(flags),
        ARG(holders));
    for (size_t i = 0; i < COUNT; i++) assert_int_equal(holders[i], 1);
    assert_int_equal(counters[1], -COUNT);
    assert_int_equal(counters[3], 1);
    assert_int_equal(counters[4], 7);
    assert_int_equal(flags[7], 0);
}

int test_memory(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_EACH(barriers_order_local_variables_and_arguments, "memory"),
        TEST_ON_EACH(generic_pointers_know_their_address_space, "memory"),
        TEST_ON_EACH(a_work_group_copies_with_and_without_strides, "memory"),
        TEST_ON_EACH(atomics_lose_no_update, "memory"),
        TEST_ON_EACH(each_ticket_and_flag_goes_to_one_work_item, "memory"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
