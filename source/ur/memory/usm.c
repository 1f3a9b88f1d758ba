/* The entry points that allocate, free and describe unified shared memory. */
#include "ur/info.h"
#include "ur/memory/allocator.h"
#include "ur/memory/transfer.h"
#include "ur/progress.h"
#include "ur/queue.h"
#include "ur/result.h"

#include <level_zero/loader/ze_loader.h>

static void read_placement(const ur_usm_desc_t *desc, zest_memory_kind *kind) {
    const ur_usm_host_desc_t *host =
        zest_find_in_chain(desc->pNext, UR_STRUCTURE_TYPE_USM_HOST_DESC);
    const ur_usm_device_desc_t *device =
        zest_find_in_chain(desc->pNext, UR_STRUCTURE_TYPE_USM_DEVICE_DESC);
    if (kind->type != UR_USM_TYPE_SHARED) return;
    if (host && host->flags & UR_USM_HOST_MEM_FLAG_INITIAL_PLACEMENT)
        kind->host_flags = ZE_HOST_MEM_ALLOC_FLAG_BIAS_INITIAL_PLACEMENT;
    else if (device && device->flags & UR_USM_DEVICE_MEM_FLAG_INITIAL_PLACEMENT)
        kind->device_flags = ZE_DEVICE_MEM_ALLOC_FLAG_BIAS_INITIAL_PLACEMENT;
}

static ur_result_t check_pool(const zest_context *context, const zest_pool *pool) {
    return pool->context == context
               ? UR_RESULT_SUCCESS
               : zest_fail(UR_RESULT_ERROR_INVALID_CONTEXT, "the pool belongs to another context");
}

static ur_result_t allocate(zest_context *context, zest_device *device, ur_usm_type_t type,
                            const ur_usm_desc_t *desc, zest_pool *pool, size_t size,
                            void **out_memory) {
    zest_allocation_request request = {{type, device}, size};
    if (desc) {
        request.alignment = desc->align;
        if (desc->align & (desc->align - 1))
            return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                             "the alignment, %u, is not a power of two", desc->align);
        read_placement(desc, &request.kind);
    }
    if (pool) ZEST_TRY(check_pool(context, pool));
    if (device && device != context->devices[0] && !zest_context_has_device(context, device))
        return zest_fail(UR_RESULT_ERROR_INVALID_DEVICE, "the device is not in the context");
    return zest_allocator_allocate(pool ? pool : context->usm->pool, &request, NULL, out_memory);
}

__attribute__((flatten)) ur_result_t urUSMHostAlloc(ur_context_handle_t context,
                                                    const ur_usm_desc_t *desc,
                                                    ur_usm_pool_handle_t pool, size_t size,
                                                    void **out_memory) {
    return allocate(context, NULL, UR_USM_TYPE_HOST, desc, pool, size, out_memory);
}

__attribute__((flatten)) ur_result_t urUSMDeviceAlloc(ur_context_handle_t context,
                                                      ur_device_handle_t device,
                                                      const ur_usm_desc_t *desc,
                                                      ur_usm_pool_handle_t pool, size_t size,
                                                      void **out_memory) {
    return allocate(context, device, UR_USM_TYPE_DEVICE, desc, pool, size, out_memory);
}

__attribute__((flatten)) ur_result_t urUSMSharedAlloc(ur_context_handle_t context,
                                                      ur_device_handle_t device,
                                                      const ur_usm_desc_t *desc,
                                                      ur_usm_pool_handle_t pool, size_t size,
                                                      void **out_memory) {
    return allocate(context, device, UR_USM_TYPE_SHARED, desc, pool, size, out_memory);
}

ur_result_t urUSMFree(ur_context_handle_t context, void *memory) {
    return zest_usm_free(context, memory);
}

static bool is_in_order(ur_queue_handle_t queue) {
    ur_queue_flags_t flags = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    urQueueGetInfo(queue, UR_QUEUE_INFO_FLAGS, sizeof flags, &flags, NULL);
    return !(flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static ur_result_t allocate_on_queue(ur_queue_handle_t queue, zest_pool *pool, ur_usm_type_t type,
                                     size_t size, const zest_work *work, void **out_memory) {
    zest_context *context = zest_queue_context(queue);
    zest_device *device = type == UR_USM_TYPE_HOST ? NULL : zest_queue_device(queue);
    if (!pool && type == UR_USM_TYPE_DEVICE)
        ZEST_TRY(urUSMPoolGetDevicePoolExp(context, device, &pool));
    if (!pool) pool = context->usm->pool;
    ZEST_TRY(check_pool(context, pool));
    if (type == UR_USM_TYPE_DEVICE && pool->device) device = pool->device;

    zest_allocation_request request = {{type, device}, size};
    ZEST_TRY(
        zest_allocator_allocate(pool, &request, is_in_order(queue) ? queue : NULL, out_memory));
    ur_result_t result = zest_queue_submit(queue, work);
    if (result) {
        zest_usm_free(context, *out_memory);
        *out_memory = NULL;
    }
    return result;
}

ur_result_t urEnqueueUSMDeviceAllocExp(ur_queue_handle_t queue, ur_usm_pool_handle_t pool,
                                       const size_t size,
                                       const ur_exp_async_usm_alloc_properties_t *properties,
                                       uint32_t wait_count, const ur_event_handle_t *waits,
                                       void **out_memory, ur_event_handle_t *out_event) {
    (void)properties;
    return allocate_on_queue(queue, pool, UR_USM_TYPE_DEVICE, size,
                             &ZEST_WORK(UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP), out_memory);
}

ur_result_t urEnqueueUSMSharedAllocExp(ur_queue_handle_t queue, ur_usm_pool_handle_t pool,
                                       const size_t size,
                                       const ur_exp_async_usm_alloc_properties_t *properties,
                                       uint32_t wait_count, const ur_event_handle_t *waits,
                                       void **out_memory, ur_event_handle_t *out_event) {
    (void)properties;
    return allocate_on_queue(queue, pool, UR_USM_TYPE_SHARED, size,
                             &ZEST_WORK(UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP), out_memory);
}

ur_result_t urEnqueueUSMHostAllocExp(ur_queue_handle_t queue, ur_usm_pool_handle_t pool,
                                     const size_t size,
                                     const ur_exp_async_usm_alloc_properties_t *properties,
                                     uint32_t wait_count, const ur_event_handle_t *waits,
                                     void **out_memory, ur_event_handle_t *out_event) {
    (void)properties;
    return allocate_on_queue(queue, pool, UR_USM_TYPE_HOST, size,
                             &ZEST_WORK(UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP), out_memory);
}

ur_result_t urEnqueueUSMFreeExp(ur_queue_handle_t queue, ur_usm_pool_handle_t pool, void *memory,
                                uint32_t wait_count, const ur_event_handle_t *waits,
                                ur_event_handle_t *out_event) {
    (void)pool; /* the address tells */
    ZEST_TRY(zest_queue_submit(queue, &ZEST_WORK(UR_COMMAND_ENQUEUE_USM_FREE_EXP)));
    ur_result_t result =
        zest_allocator_free_on_queue(zest_queue_context(queue)->usm, memory, queue);
    if (result && out_event) {
        urEventRelease(*out_event);
        *out_event = NULL;
    }
    return result;
}

ur_result_t urUSMGetMemAllocInfo(ur_context_handle_t context, const void *memory,
                                 ur_usm_alloc_info_t name, size_t size, void *value,
                                 size_t *out_size) {
    zest_query query = {size, value, out_size};
    zest_allocation allocation;
    ZEST_TRY(zest_allocator_describe(context->usm, memory, &allocation));
    if (name != UR_USM_ALLOC_INFO_TYPE && allocation.type == UR_USM_TYPE_UNKNOWN)
        return zest_fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                         "%p is not in an allocation of this context", memory);
    switch (name) {
    case UR_USM_ALLOC_INFO_TYPE: return ZEST_ANSWER(query, ur_usm_type_t, allocation.type);
    case UR_USM_ALLOC_INFO_BASE_PTR: return ZEST_ANSWER(query, void *, allocation.base);
    case UR_USM_ALLOC_INFO_SIZE: return ZEST_ANSWER(query, size_t, allocation.size);
    case UR_USM_ALLOC_INFO_DEVICE: return ZEST_ANSWER(query, ur_device_handle_t, allocation.device);
    case UR_USM_ALLOC_INFO_POOL: return ZEST_ANSWER(query, ur_usm_pool_handle_t, allocation.pool);
    default: return zest_answer_unknown("allocation", name);
    }
}

ur_result_t urUSMContextMemcpyExp(ur_context_handle_t context, void *to, const void *from,
                                  size_t size) {
    zest_allocation target, source;
    ZEST_TRY(zest_allocator_describe(context->usm, to, &target));
    ZEST_TRY(zest_allocator_describe(context->usm, from, &source));
    return zest_copy_now(context,
                         target.type == UR_USM_TYPE_DEVICE || !source.device ? target.device
                                                                             : source.device,
                         to, from, size);
}

/* Importing host memory only makes copies faster, so a driver that cannot do it loses nothing.
 * Functions that are fetched by name bypass the loader, and take the driver's own handle. */
static void *find_driver_function(const zest_context *context, const char *name,
                                  void **out_driver) {
    void *function = NULL;
    if (zeDriverGetExtensionFunctionAddress(context->platform->ze, name, &function) ||
        zelLoaderTranslateHandle(ZEL_HANDLE_DRIVER, context->platform->ze, out_driver))
        return NULL;
    return function;
}

ur_result_t urUSMImportExp(ur_context_handle_t context, void *memory, size_t size) {
    zest_allocation allocation;
    ZEST_TRY(zest_allocator_describe(context->usm, memory, &allocation));
    void *driver;
    ze_result_t (*import)(void *, void *, size_t) =
        find_driver_function(context, "zexDriverImportExternalPointer", &driver);
    if (!import || !size || allocation.type != UR_USM_TYPE_UNKNOWN) return UR_RESULT_SUCCESS;
    return zest_translate(import(driver, memory, size), "zexDriverImportExternalPointer");
}

ur_result_t urUSMReleaseExp(ur_context_handle_t context, void *memory) {
    void *driver;
    ze_result_t (*release)(void *, void *) =
        find_driver_function(context, "zexDriverReleaseImportedPointer", &driver);
    if (!release) return UR_RESULT_SUCCESS;
    ZEST_TRY(zest_context_finish(context));
    atomic_fetch_add(&zest_usm_generation, 1);
    ze_result_t result = release(driver, memory);
    bool was_not_imported = result == ZE_RESULT_ERROR_INVALID_ARGUMENT;
    return was_not_imported ? UR_RESULT_SUCCESS
                            : zest_translate(result, "zexDriverReleaseImportedPointer");
}
