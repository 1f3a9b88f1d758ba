/* The entry points for pools. */
#include "ur/info.h"
#include "ur/memory/allocator.h"
#include "ur/result.h"

#include <sys/param.h>

/* The pools of queue-ordered allocation read the same limits as their maximum size and their
 * release threshold, because that is how the SYCL runtime passes those. */
static void apply_limits(zest_pool *pool, const ur_usm_pool_limits_desc_t *limits) {
    if (pool->device) {
        pool->maximum_size = limits->maxPoolableSize;
        pool->release_threshold = limits->minDriverAllocSize;
    } else {
        pool->largest_pooled = MIN(pool->largest_pooled, limits->maxPoolableSize);
        pool->smallest_chunk = MAX(pool->smallest_chunk, limits->minDriverAllocSize);
    }
}

static ur_result_t create(zest_context *context, zest_device *device,
                          const ur_usm_pool_desc_t *desc, zest_pool **out_pool) {
    if (zest_find_in_chain(desc->pNext, UR_STRUCTURE_TYPE_USM_POOL_BUFFER_DESC))
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                         "a pool cannot be made from the program's own memory");
    zest_pool *pool = zest_pool_create(context);
    if (!pool) return zest_out_of_memory();
    pool->device = device;
    pool->zeroes_chunks = desc->flags & UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK;
    const ur_usm_pool_limits_desc_t *limits =
        zest_find_in_chain(desc->pNext, UR_STRUCTURE_TYPE_USM_POOL_LIMITS_DESC);
    if (limits) apply_limits(pool, limits);

    urContextRetain(context);
    zest_lock_acquire(&context->usm->lock);
    LIST_INSERT_HEAD(&context->usm->pools, pool, in_context);
    zest_lock_release(&context->usm->lock);
    *out_pool = pool;
    return UR_RESULT_SUCCESS;
}

ur_result_t urUSMPoolCreate(ur_context_handle_t context, ur_usm_pool_desc_t *desc,
                            ur_usm_pool_handle_t *out_pool) {
    return create(context, NULL, desc, out_pool);
}

ur_result_t urUSMPoolCreateExp(ur_context_handle_t context, ur_device_handle_t device,
                               ur_usm_pool_desc_t *desc, ur_usm_pool_handle_t *out_pool) {
    if (!zest_context_has_device(context, device))
        return zest_fail(UR_RESULT_ERROR_INVALID_DEVICE, "the device is not in the context");
    return create(context, device, desc, out_pool);
}

ur_result_t urUSMPoolRetain(ur_usm_pool_handle_t pool) {
    if (!pool->is_built_in) zest_handle_retain(&pool->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t urUSMPoolRelease(ur_usm_pool_handle_t pool) {
    if (pool->is_built_in || !zest_handle_release(&pool->handle)) return UR_RESULT_SUCCESS;
    zest_context *context = pool->context;
    zest_lock_acquire(&context->usm->lock);
    pool->is_released = true;
    pool->is_current = false;
    zest_pool_trim(pool, 0, &context->usm->evicted);
    zest_allocator_unlock(context->usm);
    zest_allocator_settle(context->usm, false);
    return urContextRelease(context);
}

static ur_result_t check_owner(const zest_pool *pool, const zest_context *context,
                               const zest_device *device) {
    if (pool->context == context && (!pool->device || pool->device == device))
        return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "the pool is another context's or device's");
}

ur_result_t urUSMPoolDestroyExp(ur_context_handle_t context, ur_device_handle_t device,
                                ur_usm_pool_handle_t pool) {
    ZEST_TRY(check_owner(pool, context, device));
    if (pool->is_built_in)
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "a default pool cannot be destroyed");
    return urUSMPoolRelease(pool);
}

static ur_result_t find_device_pool(zest_context *context, zest_device *device, bool current,
                                    zest_pool **out_pool) {
    zest_usm *usm = context->usm;
    zest_lock_acquire(&usm->lock);
    zest_pool *found = NULL;
    for (zest_pool *pool = LIST_FIRST(&usm->pools); pool; pool = LIST_NEXT(pool, in_context))
        if (pool->device == device &&
            ((current && pool->is_current) || (!found && pool->is_built_in)))
            found = pool;
    if (!found && (found = zest_pool_create(context))) {
        found->device = device;
        found->is_built_in = true;
        LIST_INSERT_HEAD(&usm->pools, found, in_context);
    }
    zest_lock_release(&usm->lock);
    *out_pool = found;
    return found ? UR_RESULT_SUCCESS : zest_out_of_memory();
}

ur_result_t urUSMPoolGetDefaultDevicePoolExp(ur_context_handle_t context, ur_device_handle_t device,
                                             ur_usm_pool_handle_t *out_pool) {
    return find_device_pool(context, device, false, out_pool);
}

ur_result_t urUSMPoolGetDevicePoolExp(ur_context_handle_t context, ur_device_handle_t device,
                                      ur_usm_pool_handle_t *out_pool) {
    return find_device_pool(context, device, true, out_pool);
}

ur_result_t urUSMPoolSetDevicePoolExp(ur_context_handle_t context, ur_device_handle_t device,
                                      ur_usm_pool_handle_t chosen) {
    ZEST_TRY(check_owner(chosen, context, device));
    if (!chosen->device)
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                         "a device's pool must come from urUSMPoolCreateExp");
    zest_usm *usm = context->usm;
    zest_lock_acquire(&usm->lock);
    for (zest_pool *pool = LIST_FIRST(&usm->pools); pool; pool = LIST_NEXT(pool, in_context))
        if (pool->device == device) pool->is_current = pool == chosen;
    zest_lock_release(&usm->lock);
    return UR_RESULT_SUCCESS;
}

ur_result_t urUSMPoolTrimToExp(ur_context_handle_t context, ur_device_handle_t device,
                               ur_usm_pool_handle_t pool, size_t bytes_to_keep) {
    ZEST_TRY(check_owner(pool, context, device));
    ZEST_TRY(zest_allocator_settle(context->usm, false));
    zest_lock_acquire(&context->usm->lock);
    zest_pool_trim(pool, bytes_to_keep, &context->usm->evicted);
    zest_allocator_unlock(context->usm);
    return UR_RESULT_SUCCESS;
}

static size_t *find_figure(zest_pool *pool, ur_usm_pool_info_t name) {
    switch (name) {
    case UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP: return &pool->release_threshold;
    case UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP: return &pool->maximum_size;
    case UR_USM_POOL_INFO_RESERVED_CURRENT_EXP: return &pool->reserved;
    case UR_USM_POOL_INFO_RESERVED_HIGH_EXP: return &pool->most_reserved;
    case UR_USM_POOL_INFO_USED_CURRENT_EXP: return &pool->used;
    case UR_USM_POOL_INFO_USED_HIGH_EXP: return &pool->most_used;
    default: return NULL;
    }
}

ur_result_t urUSMPoolGetInfo(ur_usm_pool_handle_t pool, ur_usm_pool_info_t name, size_t size,
                             void *value, size_t *out_size) {
    zest_query query = {size, value, out_size};
    if (name == UR_USM_POOL_INFO_REFERENCE_COUNT)
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&pool->handle));
    if (name == UR_USM_POOL_INFO_CONTEXT)
        return ZEST_ANSWER(query, ur_context_handle_t, pool->context);
    const size_t *figure = find_figure(pool, name);
    if (!figure) return zest_answer_unknown("pool", name);
    zest_usm *usm = pool->context->usm;
    ZEST_TRY(zest_allocator_settle(usm, false));
    zest_lock_acquire(&usm->lock);
    size_t bytes = *figure;
    zest_lock_release(&usm->lock);
    return ZEST_ANSWER(query, size_t, bytes);
}

ur_result_t urUSMPoolGetInfoExp(ur_usm_pool_handle_t pool, ur_usm_pool_info_t name, void *value,
                                size_t *out_size) {
    return urUSMPoolGetInfo(pool, name, sizeof(size_t), value, out_size);
}

ur_result_t urUSMPoolSetInfoExp(ur_usm_pool_handle_t pool, ur_usm_pool_info_t name, void *value,
                                size_t size) {
    if (size != sizeof(size_t))
        return zest_fail(UR_RESULT_ERROR_INVALID_SIZE, "a pool's figure is a size_t, not %zu bytes",
                         size);
    size_t *figure = find_figure(pool, name);
    /* A high-water mark starts again from the present level, whatever the value. */
    const size_t *source = name == UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP ? value
                           : name == UR_USM_POOL_INFO_RESERVED_HIGH_EXP   ? &pool->reserved
                           : name == UR_USM_POOL_INFO_USED_HIGH_EXP       ? &pool->used
                                                                          : NULL;
    if (!source)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                         "only a pool's release threshold and high-water marks can be set");
    zest_lock_acquire(&pool->context->usm->lock);
    *figure = *source;
    zest_lock_release(&pool->context->usm->lock);
    return UR_RESULT_SUCCESS;
}
