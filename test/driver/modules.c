/* Modules, kernels and launches. */
#include "driver/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xmmintrin.h>

#define NATIVE(name) read_module("kernels/libdriver_" name ".so", ZE_MODULE_FORMAT_NATIVE)

static void run(ze_kernel_handle_t kernel) {
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(launch(list, kernel, NULL, NULL));
    finish(list);
}

static void assert_build_fails(ze_module_desc_t desc, const char *reason) {
    ze_module_handle_t made;
    ze_module_build_log_handle_t log;
    assert_int_not_equal(zeModuleCreate(context, device, &desc, &made, &log), ZE_RESULT_SUCCESS);
    char text[1024];
    OK(zeModuleBuildLogGetString(log, &(size_t){sizeof text}, text));
    OK(zeModuleBuildLogDestroy(log));
    if (!*text || !strstr(text, reason)) fail_msg("the log says \"%s\"", text);
}

static void a_bad_module_fails_with_a_log(void **state) {
    (void)state;
    ze_module_desc_t desc = SPIRV("kernels");
    desc.inputSize -= 2;
    assert_build_fails(desc, "");
    desc.inputSize += 2;
    desc.pNext = &(ze_base_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC};
    assert_build_fails(desc, "pNext");
    ze_kernel_handle_t kernel;
    ze_kernel_desc_t absent = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "absent"};
    REFUSED(INVALID_KERNEL_NAME, zeKernelCreate(module, &absent, &kernel));
}

static void assert_triples(ze_module_handle_t linked) {
    uint32_t *values = new_values(1);
    ze_kernel_handle_t kernel = kernel_of(linked, "apply");
    SET(kernel, 0, values);
    *values = 5;
    run(kernel);
    assert_int_equal(*values, 15);
}

static void modules_link_statically_and_survive_as_a_native_binary(void **state) {
    (void)state;
    ze_module_desc_t desc = SPIRV("importer"), other = SPIRV("exporter");
    ze_module_program_exp_desc_t both = {
        ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC, NULL, 2,
        (size_t[]){desc.inputSize, other.inputSize},
        (const uint8_t *[]){desc.pInputModule, other.pInputModule}};
    desc.pNext = &both;
    ze_module_handle_t linked = new_module(desc);
    assert_triples(linked);

    size_t size = 0;
    OK(zeModuleGetNativeBinary(linked, &size, NULL));
    uint8_t *bytes = (uint8_t *)new_values(size);
    OK(zeModuleGetNativeBinary(linked, &(size_t){0}, bytes)); /* as Intel's adapters do */
    ze_module_desc_t native = {ZE_STRUCTURE_TYPE_MODULE_DESC, NULL, ZE_MODULE_FORMAT_NATIVE, size,
                               bytes};
    assert_triples(new_module(native));
    bytes[size / 2] ^= 1;
    assert_build_fails(native, "");
}

static void a_module_with_imports_has_no_kernels_until_it_is_linked(void **state) {
    (void)state;
    ze_module_handle_t modules[] = {new_module(SPIRV("importer")), new_module(SPIRV("exporter"))};
    ze_module_properties_t properties = {ZE_STRUCTURE_TYPE_MODULE_PROPERTIES};
    OK(zeModuleGetProperties(modules[0], &properties));
    assert_int_equal(properties.flags, ZE_MODULE_PROPERTY_FLAG_IMPORTS);
    ze_kernel_handle_t kernel;
    ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "apply"};
    REFUSED(INVALID_MODULE_UNLINKED, zeKernelCreate(modules[0], &desc, &kernel));
    REFUSED(MODULE_LINK_FAILURE, zeModuleDynamicLink(1, modules, NULL));
    assert_last_error_has("triple");
    OK(zeModuleDynamicLink(2, modules, NULL));
    assert_triples(modules[0]);
}

static void each_module_has_its_own_globals_which_copies_reach(void **state) {
    (void)state;
    ze_module_handle_t own = new_module(SPIRV("kernels"));
    uint32_t *values = new_values(1), *counter, start = 100;
    size_t size;
    OK(zeModuleGetGlobalPointer(module, "counter", &size, (void **)&counter));
    assert_int_equal(size, sizeof *counter);
    ze_command_list_handle_t list = immediate_list(COPY, 0);
    OK(zeCommandListAppendMemoryCopy(list, counter, &start, size, NULL, 0, NULL));
    finish(list);
    ze_kernel_handle_t kernels[] = {kernel_of(module, "count"), kernel_of(own, "count")};
    for (int i = 0; i < 2; i++) {
        SET(kernels[i], 0, values);
        run(kernels[i]);
        assert_int_equal(*values, i ? 6 : 101);
    }
    REFUSED(INVALID_ARGUMENT, zeModuleGetGlobalPointer(own, "absent", &size, (void **)&counter));
}

static void the_globals_of_a_module_cannot_be_freed(void **state) {
    (void)state;
    void *counter, *block;
    OK(zeModuleGetGlobalPointer(new_module(SPIRV("kernels")), "counter", NULL, &counter));
    OK(zeMemGetAddressRange(context, counter, &block, NULL));
    REFUSED(INVALID_ARGUMENT, zeMemFree(context, block));
}

static void a_module_outlasts_its_handle_while_its_kernel_lives_or_runs(void **state) {
    (void)state;
    ze_module_desc_t desc = SPIRV("kernels");
    ze_module_handle_t own;
    ze_kernel_handle_t kernel;
    OK(zeModuleCreate(context, device, &desc, &own, NULL));
    OK(zeKernelCreate(
        own, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "count"}, &kernel));
    uint32_t *values = new_values(1);
    SET(kernel, 0, values);
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(zeModuleDestroy(own));
    OK(launch(list, kernel, NULL, hold));
    OK(zeKernelDestroy(kernel));
    OK(zeEventHostSignal(hold));
    finish(list);
    assert_int_equal(*values, 6);
}

static void group_sizes_are_checked_and_start_as_required(void **state) {
    (void)state;
    uint32_t *values = new_values(8), size[3];
    ze_kernel_handle_t shaped = kernel_of(module, "shaped"), any = adding(values, 1);
    ze_kernel_properties_t properties = {ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    OK(zeKernelGetProperties(shaped, &properties));
    assert_int_equal(properties.numKernelArgs, 1);
    assert_int_equal(properties.requiredGroupSizeY, 2);
    REFUSED(INVALID_GROUP_SIZE_DIMENSION, zeKernelSetGroupSize(shaped, 2, 4, 1));
    REFUSED(INVALID_ARGUMENT, zeKernelSetGroupSize(any, 0, 1, 1));
    REFUSED(INVALID_GROUP_SIZE_DIMENSION, zeKernelSetGroupSize(any, 1024, 1024, 1));
    REFUSED(INVALID_ARGUMENT, zeKernelSetArgumentValue(any, 2, sizeof values, &values));
    SET(shaped, 0, values);
    run(shaped);
    assert_int_equal(values[7], 4);
    OK(zeKernelSuggestGroupSize(any, 7 * 96, 15, 11, &size[0], &size[1], &size[2]));
    assert_true(7 * 96 % size[0] == 0 && 15 % size[1] == 0 && 11 % size[2] == 0);
    OK(zeKernelSetGroupSize(any, size[0], size[1], size[2]));
}

static void too_much_local_memory_is_refused_at_the_append(void **state) {
    (void)state;
    uint32_t *values = new_values(1);
    ze_kernel_handle_t kernel = kernel_of(module, "reverse");
    SET(kernel, 0, values);
    OK(zeKernelSetArgumentValue(kernel, 1, SIZE_MAX, NULL));
    OK(zeKernelSetArgumentValue(kernel, 2, sizeof *values, NULL));
    REFUSED(OUT_OF_DEVICE_MEMORY, launch(immediate_list(COMPUTE, 0), kernel, NULL, NULL));
    OK(zeKernelSetArgumentValue(kernel, 1, sizeof *values, NULL));
    run(kernel);
    assert_int_equal(*values, 1000);
}

static void assert_visits_box(ze_kernel_handle_t kernel) {
    uint32_t *cube = new_values(4096);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    SET(kernel, 0, cube);
    OK(zeKernelSetGroupSize(kernel, 3, 2, 1));
    OK(zeKernelSetGlobalOffsetExp(kernel, 1, 2, 3));
    for (uint32_t depth = 0; depth <= 5; depth += 5)
        OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){2, 4, depth}, NULL, 0,
                                           NULL));
    finish(list);
    for (uint32_t i = 0; i < 4096; i++)
        assert_int_equal(cube[i], i % 16 - 1 < 6 && i / 16 % 16 - 2 < 8 && i / 256 - 3 < 5 ? 3 : 0);
}

static void the_offset_stays_in_the_kernel_and_no_groups_means_no_work(void **state) {
    (void)state;
    assert_visits_box(kernel_of(module, "visit"));
}

static void an_indirect_launch_reads_the_counts_that_earlier_work_wrote(void **state) {
    (void)state;
    uint32_t *values = new_values(4), *counts = new_values(3);
    counts[1] = counts[2] = 1;
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(launch(list, adding(counts, 3), NULL, NULL));
    OK(zeCommandListAppendLaunchKernelIndirect(list, adding(values, 1), (ze_group_count_t *)counts,
                                               NULL, 0, NULL));
    finish(list);
    assert_memory_equal(values, ((uint32_t[]){1, 1, 1, 0}), 4 * sizeof *values);
}

static void the_cluster_size_stays_in_the_kernel_and_must_divide_the_groups(void **state) {
    (void)state;
    zest_device_properties_t ours = {ZEST_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    OK(zeDeviceGetProperties(
        device, &(ze_device_properties_t){ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, &ours}));
    if (!ours.maxClusterSize) skip();
    uint32_t *values = new_values(8);
    ze_kernel_handle_t kernel = kernel_of(new_module(SPIRV("cluster")), "cluster_width");
    SET(kernel, 0, values);
    zest_cluster_desc_t cluster = {ZEST_STRUCTURE_TYPE_CLUSTER_DESC, NULL, ours.maxClusterSize, 2,
                                   1};
    ze_scheduling_hint_exp_desc_t hint = {ZE_STRUCTURE_TYPE_SCHEDULING_HINT_EXP_DESC, &cluster};
    REFUSED(INVALID_ARGUMENT, zeKernelSchedulingHintExp(kernel, &hint));
    cluster.clusterSizeX = 4;
    cluster.clusterSizeY = 1;
    OK(zeKernelSchedulingHintExp(kernel, &hint));
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    REFUSED(INVALID_ARGUMENT, launch(list, kernel, NULL, NULL));
    OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){8, 1, 1}, NULL, 0, NULL));
    finish(list);
    assert_int_equal(values[7], 4);
}

static void a_grid_barrier_needs_a_cooperative_launch_within_the_limit(void **state) {
    (void)state;
    uint32_t *values = new_values(3), limit;
    ze_kernel_handle_t kernel = kernel_of(module, "meet");
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    SET(kernel, 0, values);
    OK(zeKernelSuggestMaxCooperativeGroupCount(kernel, &limit));
    ze_group_count_t two = {2, 1, 1}, too_many = {limit, 2, 1};
    REFUSED(INVALID_ARGUMENT, launch(list, kernel, NULL, NULL));
    REFUSED(INVALID_ARGUMENT,
            zeCommandListAppendLaunchCooperativeKernel(list, kernel, &too_many, NULL, 0, NULL));
    OK(zeCommandListAppendLaunchCooperativeKernel(list, kernel, &two, NULL, 0, NULL));
    finish(list);
    assert_memory_equal(values, ((uint32_t[]){2, 2, 2}), 3 * sizeof *values);
}

static void printed_text_appears_in_order_by_the_next_wait(void **state) {
    (void)state;
    ze_kernel_handle_t kernel = kernel_of(module, "say");
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0), recorded = regular_list();
    FILE *capture = tmpfile();
    fflush(stdout);
    int terminal = dup(STDOUT_FILENO);
    dup2(fileno(capture), STDOUT_FILENO);
    for (uint32_t number = 1; number <= 3; number++) {
        SET(kernel, 0, number);
        OK(launch(number == 1 ? list : recorded, kernel, NULL, NULL));
    }
    OK(zeCommandListClose(recorded));
    OK(zeCommandListImmediateAppendCommandListsExp(list, 1, &recorded, NULL, 0, NULL));
    finish(list);
    fflush(stdout);
    dup2(terminal, STDOUT_FILENO);
    close(terminal);
    char text[64] = "";
    assert_true(pread(fileno(capture), text, sizeof text - 1, 0) > 0);
    fclose(capture);
    assert_string_equal(text, "said 1\nsaid 2\nsaid 3\n");
}

static void a_failed_assert_fails_one_wait_and_leaves_the_list_usable(void **state) {
    (void)state;
    uint32_t *values = new_values(1);
    ze_kernel_handle_t kernel = kernel_of(module, "require");
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    ze_event_handle_t event = new_event(COUNTER);
    OK(launch(list, kernel, event, NULL));
    REFUSED(UNKNOWN, zeEventHostSynchronize(event, FOREVER));
    assert_last_error_has("assert");
    SET(kernel, 0, (uint32_t){1});
    OK(launch(list, kernel, NULL, NULL));
    OK(launch(list, adding(values, 1), NULL, NULL));
    finish(list);
    assert_int_equal(*values, 1);
}

static void the_waiting_threads_float_mode_does_not_reach_the_kernel(void **state) {
    (void)state;
    enum { FLUSH_DENORMALS = 0x8040 };
    uint32_t *bits = new_values(1);
    ze_kernel_handle_t kernel = kernel_of(module, "halve");
    SET(kernel, 0, bits);
    *bits = 1 << 20;
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_DENORMALS);
    for (int i = 0; i < 10; i++) run(kernel);
    assert_int_equal(_mm_getcsr() & FLUSH_DENORMALS, FLUSH_DENORMALS);
    _mm_setcsr(mode);
    assert_int_equal(*bits, 1 << 10);
}

static void c_kernels_get_their_work_group_and_arguments_of_every_type(void **state) {
    (void)state;
    if (!is_cpu) skip();
    ze_module_handle_t library = new_module(NATIVE("c_library"));
    assert_visits_box(kernel_of(library, "visit"));

    enum { GROUPS = 100 };
    ze_kernel_handle_t sum = kernel_of(library, "sum");
    double *out = (double *)new_values(2 * GROUPS);
    REFUSED(INVALID_KERNEL_ARGUMENT_SIZE, zeKernelSetArgumentValue(sum, 0, 4, &(int32_t){-1}));
    SET(sum, 0, (int8_t){-1});
    SET(sum, 1, (int16_t){-300});
    SET(sum, 2, (int32_t){-70000});
    SET(sum, 3, (int64_t){-5000000000});
    SET(sum, 4, (uint8_t){200});
    SET(sum, 5, (uint16_t){60000});
    SET(sum, 6, (uint32_t){4000000000});
    SET(sum, 7, (uint64_t){9000000000});
    SET(sum, 8, (float){0.5F});
    SET(sum, 9, (double){0.25});
    OK(zeKernelSetArgumentValue(sum, 10, sizeof(double), NULL));
    SET(sum, 11, out);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(zeCommandListAppendLaunchKernel(list, sum, &(ze_group_count_t){GROUPS, 1, 1}, NULL, 0,
                                       NULL));
    finish(list);
    for (int group = 0; group < GROUPS; group++) assert_true(out[group] == 7999989899.75 + group);
}

static void a_faulty_shared_object_is_refused_with_the_reason(void **state) {
    (void)state;
    if (!is_cpu) skip();
    ze_module_desc_t cut = NATIVE("c_library");
    cut.inputSize = 2000;
    assert_build_fails(cut, "cut short");
    assert_build_fails(NATIVE("FUTURE_VERSION"), "version 1000");
    assert_build_fails(NATIVE("BAD_SIGNATURE"), "'x' in the signature of C kernel sum");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_bad_module_fails_with_a_log),
        TEST(modules_link_statically_and_survive_as_a_native_binary),
        TEST(a_module_with_imports_has_no_kernels_until_it_is_linked),
        TEST(each_module_has_its_own_globals_which_copies_reach),
        TEST(the_globals_of_a_module_cannot_be_freed),
        TEST(a_module_outlasts_its_handle_while_its_kernel_lives_or_runs),
        TEST(group_sizes_are_checked_and_start_as_required),
        TEST(too_much_local_memory_is_refused_at_the_append),
        TEST(the_offset_stays_in_the_kernel_and_no_groups_means_no_work),
        TEST(an_indirect_launch_reads_the_counts_that_earlier_work_wrote),
        TEST(the_cluster_size_stays_in_the_kernel_and_must_divide_the_groups),
        TEST(a_grid_barrier_needs_a_cooperative_launch_within_the_limit),
        TEST(printed_text_appears_in_order_by_the_next_wait),
        TEST(a_failed_assert_fails_one_wait_and_leaves_the_list_usable),
        TEST(the_waiting_threads_float_mode_does_not_reach_the_kernel),
        TEST(c_kernels_get_their_work_group_and_arguments_of_every_type),
        TEST(a_faulty_shared_object_is_refused_with_the_reason),
    };
    return RUN_TESTS(tests);
}
