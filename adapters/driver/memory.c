#include "driver/memory.h"

#include "base/threads.h"
#include "driver/context.h"
#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/retire.h"

#include <search.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096 };
/* How long an allocation waits for the work that holds freed memory. That work may be blocked. */
#define PATIENCE (UINT64_C(10000) * ZEST_MILLISECOND)

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right) {
    const zest_allocation *a = left, *b = right;
    uintptr_t a_start = (uintptr_t)a->start, b_start = (uintptr_t)b->start;
    return a_start < b_start ? -(b_start - a_start >= a->size) : a_start - b_start >= b->size;
}

static zest_allocation *find_locked(zest_driver *driver, const void *address) {
    zest_allocation key = {.start = (char *)address, .size = 1};
    zest_allocation **node = tfind(&key, &driver->allocations, compare);
    return node ? *node : NULL;
}

zest_allocation zest_memory_find(zest_driver *driver, const void *address) {
    pthread_mutex_lock(&driver->allocations_lock);
    const zest_allocation *found = find_locked(driver, address);
    zest_allocation copy = found ? *found : (zest_allocation){.type = ZE_MEMORY_TYPE_UNKNOWN};
    pthread_mutex_unlock(&driver->allocations_lock);
    return copy;
}

ze_result_t zest_memory_add(zest_driver *driver, zest_allocation allocation) {
    zest_allocation *record = malloc(sizeof *record);
    if (!record) return zest_out_of_memory();
    *record = allocation;
    pthread_mutex_lock(&driver->allocations_lock);
    record->id = ++driver->last_allocation_id;
    bool added = tsearch(record, &driver->allocations, compare);
    pthread_mutex_unlock(&driver->allocations_lock);
    if (added) return ZE_RESULT_SUCCESS;
    free(record);
    return zest_out_of_memory();
}

zest_allocation *zest_memory_remove(zest_driver *driver, const void *start) {
    pthread_mutex_lock(&driver->allocations_lock);
    zest_allocation *record = find_locked(driver, start);
    if (record && record->start != start) record = NULL;
    if (record) tdelete(record, &driver->allocations, compare);
    pthread_mutex_unlock(&driver->allocations_lock);
    return record;
}

static ze_result_t allocate(zest_allocation wanted, size_t alignment, void **out_memory) {
    zest_device *device = wanted.device;
    /* Intel's driver does not refuse an alignment that is not a power of two. */
    size_t granted = ZEST_CACHE_LINE;
    while (granted < alignment && granted <= SIZE_MAX / 4) granted *= 2;
    void *memory;
    ZEST_TRY(device->backend->allocate(device, wanted.type, wanted.size, granted, &memory));
    wanted.start = memory;
    ze_result_t result = zest_memory_add(device->driver, wanted);
    if (result == ZE_RESULT_SUCCESS)
        *out_memory = memory;
    else
        device->backend->release(device, wanted.type, memory, wanted.size);
    return result;
}

ze_result_t zest_memory_allocate(zest_device *device, ze_memory_type_t type, size_t size,
                                 size_t alignment, void **out_memory) {
    zest_allocation wanted = {
        .size = size, .type = type, .device = device, .internal = true, .resident = true};
    return allocate(wanted, alignment, out_memory);
}

static void release_record(void *object) {
    zest_allocation *record = object;
    record->device->backend->release(record->device, record->type, record->start, record->size);
    free(record);
}

void zest_memory_release(zest_driver *driver, void *memory) {
    release_record(zest_memory_remove(driver, memory));
}

static bool relaxes_limit(const void *next) {
    const ze_relaxed_allocation_limits_exp_desc_t *relaxed =
        zest_chained(next, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC);
    return relaxed && relaxed->flags & ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
}

static ze_result_t allocate_for_user(zest_context *context, zest_device *device,
                                     ze_memory_type_t type, size_t size, size_t alignment,
                                     bool relaxed, void **out_memory) {
    if (device) ZEST_TRY(zest_context_check_device(context, device));
    zest_allocation wanted = {.size = size,
                              .type = type,
                              .device = device ? device : context->devices[0],
                              .anonymous = !device};
    size_t limit = zest_max_allocation(wanted.device);
    if (size == 0 || (size > limit && !relaxed))
        return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
                         "an allocation has 1 to %zu bytes, not %zu", limit, size);
    if (zest_collect_retired() && size > wanted.device->backend->free_bytes(wanted.device)) {
        zest_wait_for_everything(PATIENCE);
        zest_collect_retired();
    }
    return allocate(wanted, alignment, out_memory);
}

ze_result_t zest_memory_allocate_device(zest_context *context,
                                        const ze_device_mem_alloc_desc_t *desc, size_t size,
                                        size_t alignment, zest_device *device, void **out_memory) {
    return allocate_for_user(context, device, ZE_MEMORY_TYPE_DEVICE, size, alignment,
                             relaxes_limit(desc->pNext), out_memory);
}

ze_result_t zest_memory_allocate_shared(zest_context *context,
                                        const ze_device_mem_alloc_desc_t *device_desc,
                                        const ze_host_mem_alloc_desc_t *host_desc, size_t size,
                                        size_t alignment, zest_device *device, void **out_memory) {
    (void)host_desc;
    return allocate_for_user(context, device, ZE_MEMORY_TYPE_SHARED, size, alignment,
                             relaxes_limit(device_desc->pNext), out_memory);
}

ze_result_t zest_memory_allocate_host(zest_context *context, const ze_host_mem_alloc_desc_t *desc,
                                      size_t size, size_t alignment, void **out_memory) {
    /* Intel's driver looks only at the first link. */
    const ze_base_desc_t *first = desc->pNext;
    bool relaxed = first && first->stype == ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC &&
                   relaxes_limit(first);
    return allocate_for_user(context, NULL, ZE_MEMORY_TYPE_HOST, size, alignment, relaxed,
                             out_memory);
}

static ze_result_t refuse_foreign(const void *pointer) {
    return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "%p is not an allocation of this driver",
                     pointer);
}

ze_result_t zest_memory_free_with_policy(zest_context *context,
                                         const ze_memory_free_ext_desc_t *desc, void *memory) {
    zest_allocation found = zest_memory_find(context->driver, memory);
    if (found.internal)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "%p belongs to a module", memory);
    zest_allocation *record =
        found.reservation ? NULL : zest_memory_remove(context->driver, memory);
    if (!record) return refuse_foreign(memory);
    /* The driver does not know which rings use the memory, so it allows for them all. It defers
     * even with no policy: programs that free too early get away with it on a GPU. */
    if (desc->freePolicy & ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE)
        zest_wait_for_everything(ZEST_FOREVER);
    if (desc->freePolicy || !zest_imitates_intel)
        zest_retire(release_record, record);
    else
        release_record(record);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_memory_free(zest_context *context, void *memory) {
    return zest_memory_free_with_policy(context, &(ze_memory_free_ext_desc_t){0}, memory);
}

ze_result_t zest_memory_get_properties(zest_context *context, const void *pointer,
                                       ze_memory_allocation_properties_t *properties,
                                       zest_device **out_device) {
    zest_allocation found = zest_memory_find(context->driver, pointer);
    zest_describe(properties, .type = found.type, .id = found.id,
                  .pageSize = found.id ? PAGE_BYTES : 0);
    if (out_device) *out_device = found.anonymous ? NULL : found.device;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_memory_get_range(zest_context *context, const void *pointer, void **out_start,
                                  size_t *out_size) {
    zest_allocation found = zest_memory_find(context->driver, pointer);
    if (!found.id) return refuse_foreign(pointer);
    if (out_start) *out_start = found.start;
    if (out_size) *out_size = found.size;
    return ZE_RESULT_SUCCESS;
}

/* All memory is always resident; the flag serves the imitation of Intel's driver. */
static ze_result_t set_resident(zest_context *context, zest_device *device, const void *pointer,
                                bool resident) {
    ZEST_TRY(zest_context_check_device(context, device));
    zest_driver *driver = context->driver;
    pthread_mutex_lock(&driver->allocations_lock);
    zest_allocation *record = find_locked(driver, pointer);
    if (record) record->resident = resident;
    pthread_mutex_unlock(&driver->allocations_lock);
    return record || zest_reaches_system_memory(device) ? ZE_RESULT_SUCCESS
                                                        : refuse_foreign(pointer);
}

ze_result_t zest_memory_make_resident(zest_context *context, zest_device *device, void *pointer,
                                      size_t size) {
    (void)size;
    return set_resident(context, device, pointer, true);
}

ze_result_t zest_memory_evict(zest_context *context, zest_device *device, void *pointer,
                              size_t size) {
    (void)size;
    return set_resident(context, device, pointer, false);
}
