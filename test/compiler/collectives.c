/* Work-group and sub-group functions at every sub-group size of the device, with short last
 * sub-groups and with divergence. */
#include "harness.h"
#include "kernels/collective_functions.h"

#include <limits.h>
#include <stdio.h>

#define SKIP INT64_C(0x5eed5eed5eed)

enum { GROUPS = 2 };

static const uint32_t shapes[][2] = {{192, 1}, {13, 11}, {3, 1}};

typedef struct crew {
    const int *values;
    int lane, size;
    int width;        /* the largest sub-group's size, or the work-group's along x */
    int index, count; /* among the sub-groups */
    bool diverges;
} crew;

typedef enum operation { ADD, MUL, MIN, MAX, UNSIGNED_MIN, UNSIGNED_MAX, AND, OR, XOR } operation;
typedef enum extent { WHOLE, INCLUSIVE, EXCLUSIVE, CLUSTER_OF_FOUR } extent;

/* Whether `lane` is still in the loop of divergent() when the team's own work-item leaves it. */
static bool takes_part(const crew *t, int lane) {
    if (lane < 0 || lane >= t->size) return false;
    int x = t->values[lane];
    return !t->diverges || (x % 7 && (x + 100) % 3 >= (t->values[t->lane] + 100) % 3);
}

static int64_t at(const crew *t, int64_t lane) {
    return takes_part(t, (int)lane) ? t->values[lane] : SKIP;
}

static int first(const crew *t) {
    int lane = 0;
    while (!takes_part(t, lane)) lane++;
    return lane;
}

static uint64_t lanes_above(const crew *t, int bound) {
    uint64_t lanes = 0;
    for (int lane = 0; lane < t->size; lane++)
        lanes |= (uint64_t)(takes_part(t, lane) && t->values[lane] > bound) << lane;
    return lanes;
}

static int combine(operation how, int a, int b) {
    switch (how) {
    case ADD: return a + b;
    case MUL: return (int)((unsigned)a * b);
    case MIN: return a < b ? a : b;
    case MAX: return a > b ? a : b;
    case UNSIGNED_MIN: return (unsigned)a < (unsigned)b ? a : b;
    case UNSIGNED_MAX: return (unsigned)a > (unsigned)b ? a : b;
    case AND: return a & b;
    case OR: return a | b;
    default: return a ^ b;
    }
}

static int fold(const crew *t, operation how, extent over) {
    static const int identities[XOR + 1] = {
        [MUL] = 1, [MIN] = INT_MAX, [MAX] = INT_MIN, [UNSIGNED_MIN] = -1, [AND] = -1};
    int result = identities[how];
    for (int lane = 0; lane < t->size; lane++) {
        bool within =
            over == WHOLE || (over == CLUSTER_OF_FOUR ? lane / 4 == t->lane / 4
                                                      : lane < t->lane + (over == INCLUSIVE));
        if (within && takes_part(t, lane)) result = combine(how, result, t->values[lane]);
    }
    return result;
}

typedef struct expectation {
    const char *call;
    int64_t value;
} expectation;

static void compare(const crew *t, const int64_t *results, const expectation *expected,
                    size_t count) {
    assert_true(count <= RESULTS_PER_ITEM);
    for (size_t i = 0; i < count; i++)
        if (expected[i].value != SKIP && results[i] != expected[i].value)
            fail_msg("%s gives %ld, not %ld, in lane %d of %d (width %d, sub-group %d)",
                     expected[i].call, results[i], expected[i].value, t->lane, t->size, t->width,
                     t->index);
}

#define ROW(call, reference) {#call, (int64_t)(reference)},
#define CHECKER(name, FUNCTIONS)                                                                   \
    static void name(const crew *team, const int64_t *results) {                                   \
        int lane = team->lane, size = team->size;                                                  \
        const expectation expected[] = {FUNCTIONS(ROW)};                                           \
        compare(team, results, expected, ZEST_COUNT(expected));                                    \
        (void)lane;                                                                                \
    }
CHECKER(check_group, GROUP_FUNCTIONS)
CHECKER(check_uniform, SUB_GROUP_FUNCTIONS)
CHECKER(check_divergent, NON_UNIFORM_FUNCTIONS)

/* `width` is 0 for the work-group's functions. */
static void run_shape(ze_module_handle_t module, const char *kernel, const uint32_t shape[2],
                      int width, bool diverges) {
    int items = (int)(shape[0] * shape[1]), span = width ? width : items;
    int *values = BUFFER(int, GROUPS *items);
    int64_t *out = BUFFER(int64_t, RESULTS_PER_ITEM * GROUPS * items);
    for (int i = 0; i < GROUPS * items; i++) values[i] = (int)(random_bits() % 201) - 100;
    RUN(module, kernel, ((grid){{GROUPS}, {shape[0], shape[1]}}), ARG(values), ARG(out));
    for (int i = 0; i < GROUPS * items; i++, out += RESULTS_PER_ITEM) {
        int lane = i % items % span, index = i % items / span, left = items - index * span;
        crew t = {values + i - lane,
                  lane,
                  left < span ? left : span,
                  width ? width : (int)shape[0],
                  index,
                  (items + span - 1) / span,
                  diverges};
        if (!width)
            check_group(&t, out);
        else if (diverges ? values[i] % 7 == 0 : index == 1)
            assert_int_equal(out[0] | out[1], 0);
        else
            (diverges ? check_divergent : check_uniform)(&t, out);
    }
}

static void work_group_functions_see_every_work_item(void **state) {
    ze_module_handle_t module = load_module(*state);
    for (size_t i = 0; i < ZEST_COUNT(shapes); i++) run_shape(module, "group", shapes[i], 0, false);
}

static void run_each_size(const char *name, bool diverges) {
    ze_module_handle_t module = load_module(name);
    ze_device_compute_properties_t device = compute_properties();
    assert_int_not_equal(device.numSubGroupSizes, 0);
    for (uint32_t k = 0; k < device.numSubGroupSizes; k++) {
        char kernel[32];
        snprintf(kernel, sizeof kernel, "%s_%u", diverges ? "divergent" : "uniform",
                 device.subGroupSizes[k]);
        for (size_t i = 0; i < ZEST_COUNT(shapes); i++)
            run_shape(module, kernel, shapes[i], (int)device.subGroupSizes[k], diverges);
    }
}

static void sub_group_functions_see_every_lane(void **state) {
    run_each_size(*state, false);
}

static void non_uniform_functions_see_only_active_lanes(void **state) {
    run_each_size(*state, true);
}

static void blocks_are_read_and_written_with_a_stride_of_one_sub_group(void **state) {
    enum { SIZE = 128, COUNT = 2 * GROUPS * SIZE };
    ze_module_handle_t module = load_module(*state);
    ze_device_compute_properties_t device = compute_properties();
    uint32_t *in = BUFFER(uint32_t, COUNT), *out = BUFFER(uint32_t, COUNT);
    for (size_t i = 0; i < COUNT; i++) in[i] = (uint32_t)random_bits();
    for (uint32_t k = 0; k < device.numSubGroupSizes; k++) {
        uint32_t width = device.subGroupSizes[k];
        char kernel[32];
        snprintf(kernel, sizeof kernel, "blocks_%u", width);
        RUN(module, kernel, line(GROUPS, SIZE), ARG(in), ARG(out));
        for (uint32_t i = 0; i < COUNT; i++)
            assert_int_equal(out[i], in[i ^ width] + (i & width ? i % width : 0));
    }
}

int test_collectives(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_EACH(work_group_functions_see_every_work_item, "collectives"),
        TEST_ON(sub_group_functions_see_every_lane, "collectives"),
        TEST_ON(sub_group_functions_see_every_lane, "collectives_O0"),
        TEST_ON(non_uniform_functions_see_only_active_lanes, "collectives"),
        TEST_ON(non_uniform_functions_see_only_active_lanes, "collectives_O0"),
        TEST_ON_EACH(blocks_are_read_and_written_with_a_stride_of_one_sub_group, "collectives"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
