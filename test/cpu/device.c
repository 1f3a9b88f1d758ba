#include "device.h"

#include <stdio.h>
#include <string.h>

static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list;
static ze_module_handle_t module;
static ze_kernel_handle_t kernel;
static void *allocations[64];
static size_t allocation_count;

int open_device(void **state) {
    (void)state;
    ze_driver_handle_t driver;
    OK(zeInit(0));
    OK(zeDriverGet(&(uint32_t){1}, &driver));
    OK(zeDeviceGet(driver, &(uint32_t){1}, &device));
    OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    OK(zeCommandListCreateImmediate(context, device, &queue, &list));
    return 0;
}

static void unload_kernel(void) {
    if (kernel) OK(zeKernelDestroy(kernel));
    if (module) OK(zeModuleDestroy(module));
    kernel = NULL, module = NULL;
}

int close_device(void **state) {
    (void)state;
    unload_kernel();
    while (allocation_count) OK(zeMemFree(context, allocations[--allocation_count]));
    OK(zeCommandListDestroy(list));
    OK(zeContextDestroy(context));
    return 0;
}

void *allocate(size_t size) {
    assert_true(allocation_count < sizeof allocations / sizeof *allocations);
    ze_host_mem_alloc_desc_t memory = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    OK(zeMemAllocHost(context, &memory, size, 64, &allocations[allocation_count]));
    return memset(allocations[allocation_count++], 0, size);
}

void load_kernel(const void *spirv, size_t size, const char *name) {
    unload_kernel();
    ze_module_desc_t source = {ZE_STRUCTURE_TYPE_MODULE_DESC, NULL, ZE_MODULE_FORMAT_IL_SPIRV, size,
                               spirv};
    OK(zeModuleCreate(context, device, &source, &module, NULL));
    OK(zeKernelCreate(
        module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name}, &kernel));
}

void load_kernel_from(const char *path, const char *name) {
    static uint32_t words[1 << 16];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = fread(words, 1, sizeof words, file);
    fclose(file);
    load_kernel(words, size, name);
}

void set_argument(uint32_t index, size_t size, const void *value) {
    OK(zeKernelSetArgumentValue(kernel, index, size, value));
}

void run_grid(const grid *shape) {
    OK(zeKernelSetGroupSize(kernel, shape->size[0], shape->size[1], shape->size[2]));
    OK(zeKernelSetGlobalOffsetExp(kernel, shape->offset[0], shape->offset[1], shape->offset[2]));
    ze_group_count_t count = {shape->count[0], shape->count[1], shape->count[2]};
    OK((shape->cooperative ? zeCommandListAppendLaunchCooperativeKernel
                           : zeCommandListAppendLaunchKernel)(list, kernel, &count, NULL, 0, NULL));
}

void run(uint32_t groups, uint32_t group_size) {
    run_grid(&(grid){{group_size, 1, 1}, {groups, 1, 1}});
}
