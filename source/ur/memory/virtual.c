/* Virtual address ranges, and the physical memory that is mapped into them. */
#include "ur/info.h"
#include "ur/progress.h"
#include "ur/result.h"

#include <stdlib.h>

typedef struct ur_physical_mem_handle_t_ {
    zest_handle handle;
    ze_physical_mem_handle_t ze;
    zest_context *context;
    zest_device *device;
    size_t size;
    ur_physical_mem_flags_t flags;
} zest_physical_memory;

ur_result_t urVirtualMemGranularityGetInfo(ur_context_handle_t context, ur_device_handle_t device,
                                           size_t allocation_size,
                                           ur_virtual_mem_granularity_info_t name, size_t size,
                                           void *value, size_t *out_size) {
    if (name != UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM &&
        name != UR_VIRTUAL_MEM_GRANULARITY_INFO_RECOMMENDED)
        return zest_answer_unknown("virtual memory granularity", name);
    /* With no device, the answer has to suit all of them. */
    size_t largest = 0;
    for (uint32_t i = 0; i < (device ? 1 : context->device_count); i++) {
        size_t page;
        ZEST_TRY(ZEST_ZE(zeVirtualMemQueryPageSize, context->ze,
                         (device ? device : context->devices[i])->ze,
                         allocation_size ? allocation_size : 1, &page));
        if (page > largest) largest = page;
    }
    return ZEST_ANSWER(((zest_query){size, value, out_size}), size_t, largest);
}

ur_result_t urVirtualMemReserve(ur_context_handle_t context, const void *start, size_t size,
                                void **out_start) {
    return ZEST_ZE(zeVirtualMemReserve, context->ze, start, size, out_start);
}

/* Comes before anything that takes memory away from a range. */
static ur_result_t withdraw(zest_context *context) {
    atomic_fetch_add(&zest_usm_generation, 1);
    return zest_context_finish(context);
}

ur_result_t urVirtualMemFree(ur_context_handle_t context, const void *start, size_t size) {
    ZEST_TRY(withdraw(context));
    return ZEST_ZE_DESTROY(zeVirtualMemFree, context->ze, start, size);
}

static ze_memory_access_attribute_t access_of(ur_virtual_mem_access_flags_t flags) {
    if (flags & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE) return ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
    if (flags & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY) return ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY;
    return ZE_MEMORY_ACCESS_ATTRIBUTE_NONE;
}

ur_result_t urVirtualMemMap(ur_context_handle_t context, const void *start, size_t size,
                            ur_physical_mem_handle_t memory, size_t offset,
                            ur_virtual_mem_access_flags_t flags) {
    atomic_fetch_add(&zest_usm_generation, 1);
    return ZEST_ZE(zeVirtualMemMap, context->ze, start, size, memory->ze, offset, access_of(flags));
}

ur_result_t urVirtualMemUnmap(ur_context_handle_t context, const void *start, size_t size) {
    ZEST_TRY(withdraw(context));
    return ZEST_ZE_DESTROY(zeVirtualMemUnmap, context->ze, start, size);
}

ur_result_t urVirtualMemSetAccess(ur_context_handle_t context, const void *start, size_t size,
                                  ur_virtual_mem_access_flags_t flags) {
    if (!(flags & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE)) ZEST_TRY(withdraw(context));
    return ZEST_ZE(zeVirtualMemSetAccessAttribute, context->ze, start, size, access_of(flags));
}

ur_result_t urVirtualMemGetInfo(ur_context_handle_t context, const void *start, size_t range_size,
                                ur_virtual_mem_info_t name, size_t size, void *value,
                                size_t *out_size) {
    if (name != UR_VIRTUAL_MEM_INFO_ACCESS_MODE) return zest_answer_unknown("virtual memory", name);
    ze_memory_access_attribute_t access;
    size_t extent;
    ZEST_TRY(
        ZEST_ZE(zeVirtualMemGetAccessAttribute, context->ze, start, range_size, &access, &extent));
    ur_virtual_mem_access_flags_t flags = 0;
    if (access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE)
        flags = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE;
    if (access == ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY) flags = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY;
    return zest_answer((zest_query){size, value, out_size}, &flags, sizeof flags);
}

ur_result_t urPhysicalMemCreate(ur_context_handle_t context, ur_device_handle_t device, size_t size,
                                const ur_physical_mem_properties_t *properties,
                                ur_physical_mem_handle_t *out_memory) {
    size_t page;
    ZEST_TRY(urVirtualMemGranularityGetInfo(
        context, device, 1, UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM, sizeof page, &page, NULL));
    if (!size || (page && size % page))
        return zest_fail(UR_RESULT_ERROR_INVALID_SIZE,
                         "%zu bytes are not a multiple of the granularity, %zu", size, page);
    zest_physical_memory *memory = malloc(sizeof *memory);
    if (!memory) return zest_out_of_memory();
    *memory = (zest_physical_memory){.context = context,
                                     .device = device,
                                     .size = size,
                                     .flags = properties ? properties->flags : 0};
    ze_physical_mem_desc_t desc = {ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, .size = size};
    ur_result_t result = ZEST_ZE(zePhysicalMemCreate, context->ze, device->ze, &desc, &memory->ze);
    if (result) {
        free(memory);
        return result;
    }
    zest_handle_init(&memory->handle);
    urContextRetain(context);
    *out_memory = memory;
    return UR_RESULT_SUCCESS;
}

ur_result_t urPhysicalMemRetain(ur_physical_mem_handle_t memory) {
    zest_handle_retain(&memory->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t urPhysicalMemRelease(ur_physical_mem_handle_t memory) {
    if (!zest_handle_release(&memory->handle)) return UR_RESULT_SUCCESS;
    zest_context *context = memory->context;
    ur_result_t waited = withdraw(context);
    ur_result_t destroyed = ZEST_ZE_DESTROY(zePhysicalMemDestroy, context->ze, memory->ze);
    free(memory);
    urContextRelease(context);
    return waited ? waited : destroyed;
}

ur_result_t urPhysicalMemGetInfo(ur_physical_mem_handle_t memory, ur_physical_mem_info_t name,
                                 size_t size, void *value, size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_PHYSICAL_MEM_INFO_CONTEXT:
        return ZEST_ANSWER(query, ur_context_handle_t, memory->context);
    case UR_PHYSICAL_MEM_INFO_DEVICE: return ZEST_ANSWER(query, ur_device_handle_t, memory->device);
    case UR_PHYSICAL_MEM_INFO_SIZE: return ZEST_ANSWER(query, size_t, memory->size);
    case UR_PHYSICAL_MEM_INFO_PROPERTIES:
        return ZEST_ANSWER(query, ur_physical_mem_properties_t,
                           UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES, NULL, memory->flags);
    case UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&memory->handle));
    default: return zest_answer_unknown("physical memory", name);
    }
}
