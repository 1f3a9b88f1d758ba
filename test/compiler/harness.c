#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list;
static ze_kernel_handle_t kernel;
static ZEST_ARRAY(void *) buffers, files;
static ZEST_ARRAY(ze_module_handle_t) modules;
static uint64_t random_state;

static void open_list(void) {
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    if (!list) assert_ze(zeCommandListCreateImmediate(context, device, &desc, &list));
}

int open_device(void **state) {
    (void)state;
    ze_context_desc_t desc = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    return zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver) ||
           zeDeviceGet(driver, &(uint32_t){1}, &device) || zeContextCreate(driver, &desc, &context);
}

int close_device(void **state) {
    (void)state;
    return zeContextDestroy(context);
}

static void release_kernel(void) {
    if (kernel) assert_ze(zeKernelDestroy(kernel));
    kernel = NULL;
}

int release_all(void **state) {
    (void)state;
    if (list) assert_ze(zeCommandListDestroy(list));
    list = NULL;
    release_kernel();
    while (modules.count) assert_ze(zeModuleDestroy(modules.items[--modules.count]));
    while (buffers.count) assert_ze(zeMemFree(context, buffers.items[--buffers.count]));
    while (files.count) free(files.items[--files.count]);
    random_state = 0;
    return 0;
}

void *buffer(size_t size) {
    void *memory;
    assert_ze(zeMemAllocShared(
        context, &(ze_device_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC},
        &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, size, 128, device,
        &memory));
    assert_true(zest_array_push(&buffers, memory));
    return memset(memory, 0, size);
}

uint64_t random_bits(void) {
    uint64_t bits = random_state += 0x9e3779b97f4a7c15; /* SplitMix64 */
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

ze_device_compute_properties_t compute_properties(void) {
    ze_device_compute_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    assert_ze(zeDeviceGetComputeProperties(device, &properties));
    return properties;
}

static ze_module_desc_t describe(ze_module_format_t format, size_t size) {
    void *bytes = malloc(size);
    assert_true(bytes && zest_array_push(&files, bytes));
    return (ze_module_desc_t){ZE_STRUCTURE_TYPE_MODULE_DESC, NULL, format, size, bytes};
}

ze_module_desc_t describe_binary(ze_module_handle_t module) {
    size_t size = 0;
    assert_ze(zeModuleGetNativeBinary(module, &size, NULL));
    ze_module_desc_t desc = describe(ZE_MODULE_FORMAT_NATIVE, size);
    assert_ze(zeModuleGetNativeBinary(module, &size, (uint8_t *)desc.pInputModule));
    return desc;
}

ze_module_desc_t describe_module(const char *name) {
    char path[256];
    snprintf(path, sizeof path, "kernels/%s.spv", name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    fseek(file, 0, SEEK_END);
    ze_module_desc_t desc = describe(ZE_MODULE_FORMAT_IL_SPIRV, ftell(file));
    fseek(file, 0, SEEK_SET);
    assert_int_equal(fread((void *)desc.pInputModule, desc.inputSize, 1, file), 1);
    fclose(file);
    return desc;
}

ze_result_t try_module(const ze_module_desc_t *desc, ze_module_handle_t *out_module,
                       const char **out_log) {
    static char text[4096];
    ze_module_build_log_handle_t log;
    ze_result_t result = zeModuleCreate(context, device, desc, out_module, &log);
    if (result == ZE_RESULT_SUCCESS) assert_true(zest_array_push(&modules, *out_module));
    assert_ze(zeModuleBuildLogGetString(log, &(size_t){sizeof text}, text));
    assert_ze(zeModuleBuildLogDestroy(log));
    *out_log = text;
    return result;
}

ze_module_handle_t build_module(const ze_module_desc_t *desc) {
    ze_module_handle_t module;
    const char *log;
    if (try_module(desc, &module, &log) != ZE_RESULT_SUCCESS) fail_msg("%s", log);
    return module;
}

ze_module_handle_t load_module(const char *name) {
    ze_module_desc_t desc = describe_module(name);
    return build_module(&desc);
}

const char *last_error(void) {
    const char *text = "";
    assert_ze(zeDriverGetLastErrorDescription(driver, &text));
    return text;
}

void copy_memory(void *target, const void *source, size_t size) {
    open_list();
    assert_ze(zeCommandListAppendMemoryCopy(list, target, source, size, NULL, 0, NULL));
    assert_ze(zeCommandListHostSynchronize(list, UINT64_MAX));
}

ze_result_t try_kernel(ze_module_handle_t module, const char *name, grid shape,
                       const argument *arguments, size_t count) {
    open_list();
    release_kernel();
    ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    if (zeKernelCreate(module, &desc, &kernel) != ZE_RESULT_SUCCESS)
        fail_msg("%s: %s", name, last_error());
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!shape.groups[axis]) shape.groups[axis] = 1;
        if (!shape.size[axis]) shape.size[axis] = 1;
    }
    assert_ze(zeKernelSetIndirectAccess(kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED));
    assert_ze(zeKernelSetGroupSize(kernel, shape.size[0], shape.size[1], shape.size[2]));
    assert_ze(
        zeKernelSetGlobalOffsetExp(kernel, shape.offset[0], shape.offset[1], shape.offset[2]));
    for (size_t i = 0; i < count; i++)
        assert_ze(zeKernelSetArgumentValue(kernel, i, arguments[i].size, arguments[i].value));
    ze_group_count_t groups = {shape.groups[0], shape.groups[1], shape.groups[2]};
    assert_ze(zeCommandListAppendLaunchKernel(list, kernel, &groups, NULL, 0, NULL));
    return zeCommandListHostSynchronize(list, UINT64_MAX);
}

/* Runs the suite that the argument names. */
int main(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*run)(void);
    } suites[] = {
#define SUITE(name) {#name, test_##name}
        SUITE(collectives), SUITE(conversions), SUITE(instructions),
        SUITE(integers),    SUITE(language),    SUITE(math),
        SUITE(memory),      SUITE(modules),     SUITE(print),
    };
    if (argc > 2) cmocka_set_test_filter(argv[2]);
    for (size_t i = 0; argc > 1 && i < ZEST_COUNT(suites); i++)
        if (!strcmp(argv[1], suites[i].name)) return suites[i].run() != 0;
    fprintf(stderr, "usage: compiler_test SUITE [TEST_PATTERN]\n");
    return 2;
}
