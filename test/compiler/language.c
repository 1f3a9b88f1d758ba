/* Control flow, private memory, arguments, positions and vectors. */
#include "harness.h"

#include <sys/types.h>

typedef uint8_t uchar;
#define CONSTANT const
#define UNROLL(count)
#include "kernels/programs.h"

static void programs_give_what_the_host_gives(void **state) {
#define ROW(name) {"test_" #name, name},
    static const struct {
        const char *kernel;
        ulong (*reference)(uint seed, uint same);
    } programs[] = {PROGRAMS(ROW)};
    enum { GROUPS = 5, SIZE = 53, COUNT = GROUPS * SIZE };
    ze_module_handle_t module = load_module(*state);
    uint *seeds = BUFFER(uint, COUNT), same = 10;
    ulong *out = BUFFER(ulong, COUNT);
    for (size_t i = 0; i < COUNT; i++) seeds[i] = (uint)random_bits();
    for (size_t k = 0; k < ZEST_COUNT(programs); k++) {
        RUN(module, programs[k].kernel, line(GROUPS, SIZE), ARG(seeds), ARG(same), ARG(out));
        for (size_t i = 0; i < COUNT; i++)
            if (out[i] != programs[k].reference(seeds[i], same))
                fail_msg("%s(%u) gives %lx, not %lx", programs[k].kernel, seeds[i], out[i],
                         programs[k].reference(seeds[i], same));
    }
}

static void check_positions(ze_module_handle_t module, grid shape, uint64_t dimensions) {
    size_t count = 1;
    for (size_t axis = 0; axis < 3; axis++) count *= (size_t)shape.groups[axis] * shape.size[axis];
    uint64_t *out = BUFFER(uint64_t, 32 * count);
    RUN(module, "positions", shape, ARG(out));
    for (size_t i = 0; i < count; i++, out += 32) {
        uint64_t rest = i, linear = 0, stride = 1;
        for (size_t axis = 0; axis < 3; axis++) {
            uint64_t size = shape.size[axis], groups = shape.groups[axis],
                     id = rest % (size * groups);
            const uint64_t expected[] = {id + shape.offset[axis],
                                         size * groups,
                                         shape.offset[axis],
                                         id % size,
                                         size,
                                         size,
                                         id / size,
                                         groups};
            assert_memory_equal(out + 8 * axis, expected, sizeof expected);
            rest /= size * groups;
            linear += id % size * stride;
            stride *= size;
        }
        assert_int_equal(out[24], linear);
        assert_int_equal(out[25], dimensions);
    }
}

static void work_items_know_their_positions(void **state) {
    ze_module_handle_t module = load_module(*state);
    check_positions(module, (grid){{3, 1, 1}, {37, 1, 1}, {UINT32_MAX - 50}}, 1);
    check_positions(module, (grid){{2, 3, 1}, {32, 2, 1}}, 2);
    check_positions(module, (grid){{2, 3, 2}, {5, 3, 2}, {7, 8, 9}}, 3);
    check_positions(module, (grid){{1, 2, 3}, {1, 1, 19}}, 3);
}

static void arguments_of_every_shape_arrive(void **state) {
    enum { COUNT = 40 };
    int *numbers = BUFFER(int, 2), *null = NULL;
    int64_t *out = BUFFER(int64_t, 10 * COUNT);
    numbers[0] = 1000, numbers[1] = 77;
    struct {
        char tag;
        _Alignas(16) float vector[4];
        const int *pointer;
        short tail;
    } e = {5, {1, 2, 30}, numbers, -6};
    int8_t a = -1;
    double b = 2e10;
    uint16_t c = 65535;
    int d[4] = {1, 2, -4}, g[100];
    int64_t f[16] = {[15] = -7};
    uint8_t h[2] = {1, 208};
    for (int i = 0; i < 100; i++) g[i] = i * i;
    RUN(load_module(*state), "arguments", line(2, COUNT / 2), ARG(a), ARG(b), ARG(c), ARG(d),
        ARG(e), ARG(f), ARG(g), ARG(h), ARG(numbers), ARG(null), ARG(out));
    for (int64_t i = 0; i < COUNT; i++) {
        const int64_t expected[] = {-1,    20000000000, 65535, -4,           1035,
                                    i - 6, -7,          208,   g[i + 1] - 1, 78};
        assert_memory_equal(out + 10 * i, expected, sizeof expected);
    }
}

static void vectors_are_swizzled_shuffled_and_reinterpreted(void **state) {
    enum { COUNT = 70 };
    int *in = BUFFER(int, 8 * COUNT), *out = BUFFER(int, 24 * COUNT);
    for (size_t i = 0; i < 8UL * COUNT; i++) in[i] = (int)random_bits() / 2;
    RUN(load_module(*state), "vectors", line(2, COUNT / 2), ARG(in), ARG(out));
    for (const int *v = in; v < in + 8L * COUNT; v += 8, out += 24) {
        int expected[24] = {v[7],
                            v[5],
                            v[2],
                            v[0],
                            [16] = -(v[0] > v[2]),
                            -(v[1] > v[3]),
                            v[0] >> 24,
                            (int)((uint)v[4] >> 8 | (uint)v[5] << 24),
                            v[1] + v[0],
                            v[2] + v[0],
                            v[3] + v[0]};
        for (int k = 0; k < 4; k++) {
            int mask = v[4 + k] & 7;
            expected[4 + k] = v[mask];
            expected[8 + k] = v[mask % 4 * 2 + mask / 4];
            expected[12 + k] = k == (v[4] & 3) ? v[v[5] & 7] : v[k];
        }
        assert_memory_equal(out, expected, sizeof expected);
    }
}

int test_language(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_EACH(programs_give_what_the_host_gives, "language"),
        TEST_ON_EACH(work_items_know_their_positions, "language"),
        TEST_ON_EACH(arguments_of_every_shape_arrive, "language"),
        TEST_ON_EACH(vectors_are_swizzled_shuffled_and_reinterpreted, "language"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
