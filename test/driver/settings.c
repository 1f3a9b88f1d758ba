/* The driver with ZEST_HIDE_EXTENSIONS=1 and ZEST_IMITATE_INTEL=1. */
#include "driver/fixture.h"

#include <string.h>

static const ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};

static bool lists_extension(const char *name) {
    ze_driver_extension_properties_t extensions[32];
    uint32_t count = 32;
    OK(zeDriverGetExtensionProperties(driver, &count, extensions));
    while (count && strcmp(extensions[count - 1].name, name) != 0) count--;
    return count;
}

static void hidden_extensions_are_neither_listed_nor_usable(void **state) {
    (void)state;
    assert_true(lists_extension(ZE_MODULE_PROGRAM_EXP_NAME));
    assert_false(lists_extension(ZEST_EXTENSION_NAME));
    assert_false(lists_extension(ZE_MUTABLE_COMMAND_LIST_EXP_NAME));
    assert_false(lists_extension(ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME));
    assert_false(lists_extension(ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME));

    ze_event_pool_counter_based_exp_desc_t counter = {
        ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC};
    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, &counter, .count = 1};
    ze_event_pool_handle_t pool;
    REFUSED(UNSUPPORTED_FEATURE, zeEventPoolCreate(context, &pool_desc, 0, NULL, &pool));
    ze_command_list_handle_t list = regular_list();
    OK(zeCommandListClose(list));
    REFUSED(UNSUPPORTED_FEATURE, zeCommandListImmediateAppendCommandListsExp(
                                     immediate_list(COMPUTE, 0), 1, &list, NULL, 0, NULL));
    ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "cluster_width"};
    ze_kernel_handle_t kernel;
    REFUSED(INVALID_MODULE_UNLINKED, zeKernelCreate(new_module(SPIRV("cluster")), &desc, &kernel));
}

static void fills_have_a_copy_engines_limit_and_need_the_drivers_memory(void **state) {
    (void)state;
    uint32_t *values = new_values(1), ordinary;
    ze_command_list_handle_t copies = immediate_list(COPY, 0);
    REFUSED(INVALID_SIZE, zeCommandListAppendMemoryFill(copies, values, "ab", 2, 4, NULL, 0, NULL));
    REFUSED(INVALID_ARGUMENT,
            zeCommandListAppendMemoryFill(copies, &ordinary, "a", 1, 4, NULL, 0, NULL));
    OK(zeCommandListAppendMemoryFill(immediate_list(COMPUTE, 0), values, "ab", 2, 4, NULL, 0,
                                     NULL));
}

static void a_pointer_inside_a_value_needs_residency(void **state) {
    (void)state;
    uint32_t *values = new_values(1);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    ze_kernel_handle_t kernel = kernel_of(module, "write_through");
    SET(kernel, 0, values);
    REFUSED(INVALID_ARGUMENT, launch(list, kernel, NULL, NULL));
    OK(zeContextMakeMemoryResident(context, device, values, sizeof *values));
    OK(launch(list, kernel, NULL, NULL));
    finish(list);
    OK(zeContextEvictMemory(context, device, values, sizeof *values));
    OK(zeKernelSetIndirectAccess(kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE));
    REFUSED(INVALID_ARGUMENT, launch(list, kernel, NULL, NULL));
    OK(zeKernelSetIndirectAccess(kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST));
    OK(zeKernelSetIndirectAccess(kernel, 0));
    OK(launch(list, kernel, NULL, NULL));
}

static void a_pointer_must_be_set_again_after_its_memory_is_freed(void **state) {
    (void)state;
    void *memory;
    OK(zeMemAllocDevice(context, &on_device, 64, 0, device, &memory));
    ze_kernel_handle_t kernel = adding(memory, 1);
    OK(zeMemFree(context, memory));
    memory = new_device_memory(64);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    REFUSED(INVALID_ARGUMENT, launch(list, kernel, NULL, NULL));
    SET(kernel, 0, memory);
    OK(launch(list, kernel, NULL, NULL));
}

static void over_four_gigabytes_need_relaxed_limits_and_a_build_option(void **state) {
    (void)state;
    const size_t size = (UINT64_C(4) << 30) + 1;
    void *memory;
    REFUSED(UNSUPPORTED_SIZE, zeMemAllocDevice(context, &on_device, size, 0, device, &memory));
    ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, NULL,
        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_device_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, &relaxed};
    ze_result_t result = zeMemAllocDevice(context, &desc, size, 0, device, &memory);
    if (result == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY) skip();
    OK(result);
    REFUSED(INVALID_ARGUMENT,
            zeKernelSetArgumentValue(kernel_of(module, "add"), 0, sizeof memory, &memory));
    ze_module_desc_t large = SPIRV("kernels");
    large.pBuildFlags = "-ze-opt-greater-than-4GB-buffer-required";
    ze_kernel_handle_t kernel = kernel_of(new_module(large), "add");
    SET(kernel, 0, memory);
    OK(zeMemFree(context, memory));
}

static void exporting_functions_needs_a_build_option(void **state) {
    (void)state;
    ze_module_desc_t exporter = SPIRV("exporter");
    ze_module_handle_t modules[] = {new_module(SPIRV("importer")), new_module(exporter)};
    REFUSED(MODULE_LINK_FAILURE, zeModuleDynamicLink(2, modules, NULL));
    exporter.pBuildFlags = "-library-compilation";
    modules[1] = new_module(exporter);
    OK(zeModuleDynamicLink(2, modules, NULL));
}

static void the_host_sees_only_events_with_host_scope_and_timestamps_wrap(void **state) {
    (void)state;
    ze_event_handle_t unscoped, timed = new_event(TIMED);
    OK(zeEventCreate(new_pool(ORDINARY, 1), &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC},
                     &unscoped));
    REFUSED(INVALID_SYNCHRONIZATION_OBJECT,
            zeEventQueryStatus(destroy_later(zeEventDestroy, unscoped)));

    OK(launch(immediate_list(COMPUTE, 0), adding(new_values(1), 1), timed, NULL));
    OK(zeEventHostSynchronize(timed, FOREVER));
    ze_kernel_timestamp_result_t times;
    OK(zeEventQueryKernelTimestamp(timed, &times));
    uint64_t host, ticks;
    OK(zeDeviceGetGlobalTimestamps(device, &host, &ticks));
    assert_int_equal(times.global.kernelEnd >> 32, 0);
    assert_int_equal(ticks >> 36, 0);
}

static void objects_must_end_before_what_they_were_made_from(void **state) {
    (void)state;
    ze_event_handle_t event = new_event(ORDINARY);
    ze_event_pool_handle_t pool;
    OK(zeEventGetEventPool(event, &pool));
    REFUSED(HANDLE_OBJECT_IN_USE, zeEventPoolDestroy(pool));
    regular_list();
    REFUSED(HANDLE_OBJECT_IN_USE, zeContextDestroy(context));
    kernel_of(module, "add");
    REFUSED(HANDLE_OBJECT_IN_USE, zeModuleDestroy(module));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(hidden_extensions_are_neither_listed_nor_usable),
        TEST(fills_have_a_copy_engines_limit_and_need_the_drivers_memory),
        TEST(a_pointer_inside_a_value_needs_residency),
        TEST(a_pointer_must_be_set_again_after_its_memory_is_freed),
        TEST(over_four_gigabytes_need_relaxed_limits_and_a_build_option),
        TEST(exporting_functions_needs_a_build_option),
        TEST(the_host_sees_only_events_with_host_scope_and_timestamps_wrap),
        TEST(objects_must_end_before_what_they_were_made_from),
    };
    return RUN_TESTS(tests);
}
