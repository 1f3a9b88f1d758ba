/* Patched modules on a device. These run with and without the driver's extension. */
#include "ur/memory/support.h"

typedef struct run {
    ur_program_handle_t program;
    uint32_t *out;
} run;

enum { ITEMS = 8, MOST_GROUPS = 4096 };

static run start(const char *name) {
    run r = {load_program(name)};
    OK(urProgramBuild(the.context, r.program, NULL));
    OK(urUSMHostAlloc(the.context, NULL, NULL, MOST_GROUPS * ITEMS * sizeof *r.out,
                      (void **)&r.out));
    return r;
}

static void finish(run r) {
    OK(urUSMFree(the.context, r.out));
    OK(urProgramRelease(r.program));
}

/* Both shapes count work-groups, x first. */
static ur_result_t launch_groups(run r, const char *name, const size_t groups[3],
                                 const uint32_t cluster[3], uint32_t rounds) {
    ur_kernel_handle_t kernel;
    ur_result_t result = urKernelCreate(r.program, name, &kernel);
    if (result) return result;
    OK(urKernelSetArgPointer(kernel, 0, NULL, r.out));
    if (rounds) OK(urKernelSetArgValue(kernel, 1, sizeof rounds, NULL, &rounds));
    size_t local[3] = {ITEMS, 1, 1}, global[3] = {groups[0] * ITEMS, groups[1], groups[2]};
    ur_kernel_launch_property_t property = {UR_KERNEL_LAUNCH_PROPERTY_ID_CLUSTER_DIMENSION};
    for (int axis = 0; cluster && axis < 3; axis++)
        property.value.clusterDim[axis] = cluster[2 - axis];
    result = urEnqueueKernelLaunch(the_queue, kernel, 3, NULL, global, local, cluster != NULL,
                                   cluster ? &property : NULL, 0, NULL, NULL);
    OK(urQueueFinish(the_queue));
    OK(urKernelRelease(kernel));
    return result;
}

static const size_t one_group[3] = {1, 1, 1};

/* A size of 0 stands for any. */
static void expect_size(run r, const char *name, uint32_t size) {
    *r.out = 0;
    OK(launch_groups(r, name, one_group, NULL, 0));
    EXPECT_RESULT(size ? *r.out == size : *r.out != 0, true);
}

static void expect_refusal(run r, const char *name, const char *reason) {
    assert_int_equal(launch_groups(r, name, one_group, NULL, 0), UR_RESULT_ERROR_ADAPTER_SPECIFIC);
    expect_message(reason);
}

static void every_encoding_of_primary_runs_at_that_size(UNUSED) {
    uint32_t primary = device_number(ZEST_DEVICE_INFO_PRIMARY_SUB_GROUP_SIZE);
    run named = start("kernels/spirv_named_sizes.spv"), marked = start("kernels/spirv_markers.spv");
    expect_size(named, "named", primary);
    expect_size(named, "all_ones", primary);
    expect_size(named, "both_encodings", primary);
    expect_size(marked, "primary", primary);
    expect_size(named, "wrapped", 16);
    expect_size(marked, "automatic", 0);
    finish(marked);
    finish(named);
}

static void a_bad_size_is_refused_with_the_reason(UNUSED) {
    run r = start("kernels/spirv_named_sizes.spv");
    expect_refusal(r, "zero", "sub-group size of 0");
    expect_refusal(r, "unlisted", "sub-group size of 12");
    expect_size(r, "plain", 0);
    finish(r);
}

static void cluster_sizes_follow_each_launch_on_a_large_grid(UNUSED) {
    static const uint32_t shapes[][3] = {{2, 1, 4}, {1, 3, 2}, {8, 1, 1}};
    run r = start("kernels/spirv_clusters.spv");
    for (size_t i = 0; i < ZEST_COUNT(shapes); i++) {
        OK(launch_groups(r, "shape", (size_t[]){64, 30, 40}, shapes[i], 0));
        EXPECT_BYTES(r.out, shapes[i], sizeof *shapes);
    }
    OK(launch_groups(r, "shape", one_group, NULL, 0));
    EXPECT_BYTES(r.out, ((uint32_t[]){1, 1, 1}), sizeof *shapes);
    OK(launch_groups(r, "plain", (size_t[]){4, 1, 1}, (uint32_t[]){2, 1, 1}, 0));
    EXPECT_RESULT(r.out[4 * ITEMS - 1], 7);
    assert_int_not_equal(launch_groups(r, "plain", (size_t[]){3, 1, 1}, (uint32_t[]){2, 1, 1}, 0),
                         UR_RESULT_SUCCESS);
    finish(r);
}

/* Intel's driver allows only one on some devices. */
static uint32_t cooperative_groups(run r, const char *name) {
    ur_kernel_handle_t kernel;
    uint32_t count;
    OK(urKernelCreate(r.program, name, &kernel));
    OK(urKernelSuggestMaxCooperativeGroupCount(kernel, the.device, 1, &(size_t){ITEMS}, 0, &count));
    OK(urKernelRelease(kernel));
    return count;
}

static void clusters_pass_different_numbers_of_barriers(UNUSED) {
    enum { ROUNDS = 5 };
    static const size_t groups[3] = {6, 2, 2};
    static const uint32_t shapes[][3] = {{2, 2, 2}, {3, 1, 2}, {6, 1, 1}, {1, 2, 1}, {1, 1, 1}};
    run r = start("kernels/spirv_clusters.spv");
    size_t count = groups[0] * groups[1] * groups[2] * ITEMS;
    bool fits = the.executes || cooperative_groups(r, "pass_around") >= count / ITEMS;
    for (size_t s = 0; fits && s < ZEST_COUNT(shapes); s++) {
        const uint32_t *shape = shapes[s];
        for (uint32_t i = 0; i < count; i++) r.out[i] = 1000 * i;
        OK(launch_groups(r, "pass_around", groups, shape, ROUNDS));
        for (size_t i = 0; i < count; i++) {
            size_t rounds = ROUNDS + i / ITEMS % groups[0] / shape[0], source = i % ITEMS;
            for (size_t axis = 0, stride = ITEMS; axis < 3; stride *= groups[axis++]) {
                size_t own = i / stride % groups[axis];
                source += stride * (own - own % shape[axis] + (own + rounds) % shape[axis]);
            }
            EXPECT_RESULT(r.out[i], 1000 * source + rounds);
        }
    }
    finish(r);
    NEEDS(fits);
}

static void mapping_and_large_barrier_grids_need_the_extension(UNUSED) {
    run r = start("kernels/spirv_clusters.spv");
    const uint32_t pairs[3] = {2, 1, 1};
    if (device_number(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES) &
        UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION) {
        OK(launch_groups(r, "map", (size_t[]){4, 1, 1}, pairs, 0));
        EXPECT_BYTES(r.out, ((uint32_t[]){0, 0, 2, 2}), 4 * sizeof *r.out);
    } else {
        expect_refusal(r, "map", "maps another work-group's local memory");
        assert_int_equal(launch_groups(r, "pass_around", (size_t[]){1 << 24, 1, 1}, pairs, 1),
                         UR_RESULT_ERROR_ADAPTER_SPECIFIC);
    }
    finish(r);
}

RUN_SUITE(NULL, FRESH(every_encoding_of_primary_runs_at_that_size),
          FRESH(a_bad_size_is_refused_with_the_reason),
          FRESH(cluster_sizes_follow_each_launch_on_a_large_grid),
          FRESH(clusters_pass_different_numbers_of_barriers),
          FRESH(mapping_and_large_barrier_grids_need_the_extension))
