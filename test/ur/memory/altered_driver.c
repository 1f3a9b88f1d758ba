#include "altered_driver.h"

#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum { LOW_LIMIT = 1 << 20 };

struct altered_driver altered_driver;

bool device_is(const char *word) {
    const char *words = getenv("TEST_DEVICE");
    return words && strstr(words, word);
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t device, ze_device_properties_t *properties) {
    ze_result_t result = REAL(zeDeviceGetProperties)(device, properties);
    if (device_is("discrete")) properties->flags &= ~ZE_DEVICE_PROPERTY_FLAG_INTEGRATED;
    if (device_is("low_limit")) properties->maxMemAllocSize = LOW_LIMIT;
    return result;
}

ze_result_t zeDeviceCanAccessPeer(ze_device_handle_t device, ze_device_handle_t peer,
                                  ze_bool_t *can) {
    ze_result_t result = REAL(zeDeviceCanAccessPeer)(device, peer, can);
    if (device_is("no_peers")) *can = false;
    return result;
}

ze_result_t zeDeviceGetCommandQueueGroupProperties(ze_device_handle_t device, uint32_t *count,
                                                   ze_command_queue_group_properties_t *groups) {
    ze_result_t result = REAL(zeDeviceGetCommandQueueGroupProperties)(device, count, groups);
    for (uint32_t i = 0; groups && device_is("byte_fills") && i < *count; i++)
        groups[i].maxMemoryFillPatternSize = 1;
    return result;
}

static size_t size_of(ze_context_handle_t context, const void *memory) {
    size_t size = 0;
    zeMemGetAddressRange(context, memory, NULL, &size);
    return size;
}

static ze_result_t check_size(size_t size, const ze_base_desc_t *chain, ze_result_t shortage) {
    bool is_relaxed = chain && chain->stype == ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC;
    if (device_is("low_limit") && size > LOW_LIMIT && !is_relaxed)
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    bool is_short =
        altered_driver.budget && altered_driver.held_bytes + size > altered_driver.budget;
    return is_short ? shortage : ZE_RESULT_SUCCESS;
}

static ze_result_t count(ze_context_handle_t context, void **memory, ze_result_t result) {
    if (result) return result;
    altered_driver.allocations++;
    altered_driver.held_bytes += size_of(context, *memory);
    return result;
}

ze_result_t zeMemAllocHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc,
                           size_t size, size_t alignment, void **memory) {
    ze_result_t refusal = check_size(size, desc->pNext, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    if (refusal) return refusal;
    return count(context, memory, REAL(zeMemAllocHost)(context, desc, size, alignment, memory));
}

ze_result_t zeMemAllocDevice(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                             size_t size, size_t alignment, ze_device_handle_t device,
                             void **memory) {
    ze_result_t refusal = check_size(size, desc->pNext, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    if (refusal) return refusal;
    return count(context, memory,
                 REAL(zeMemAllocDevice)(context, desc, size, alignment, device, memory));
}

ze_result_t zeMemAllocShared(ze_context_handle_t context,
                             const ze_device_mem_alloc_desc_t *on_device,
                             const ze_host_mem_alloc_desc_t *on_host, size_t size, size_t alignment,
                             ze_device_handle_t device, void **memory) {
    ze_result_t refusal = check_size(size, on_device->pNext, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    if (refusal) return refusal;
    return count(
        context, memory,
        REAL(zeMemAllocShared)(context, on_device, on_host, size, alignment, device, memory));
}

ze_result_t zeMemFree(ze_context_handle_t context, void *memory) {
    altered_driver.held_bytes -= size_of(context, memory);
    return REAL(zeMemFree)(context, memory);
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void *to, const void *from,
                                          size_t size, ze_event_handle_t signal,
                                          uint32_t wait_count, ze_event_handle_t *waits) {
    altered_driver.copied_bytes += size;
    return REAL(zeCommandListAppendMemoryCopy)(list, to, from, size, signal, wait_count, waits);
}

ze_result_t zeModuleCreate(ze_context_handle_t context, ze_device_handle_t device,
                           const ze_module_desc_t *desc, ze_module_handle_t *module,
                           ze_module_build_log_handle_t *log) {
    if (desc->format == ZE_MODULE_FORMAT_NATIVE) {
        if (altered_driver.refuses_native_code) return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
        altered_driver.native_modules++;
    }
    altered_driver.builds_for_large_buffers = desc->pBuildFlags && strstr(desc->pBuildFlags, "4GB");
    return REAL(zeModuleCreate)(context, device, desc, module, log);
}
