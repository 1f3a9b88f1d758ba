#include "driver/event.h"

#include "driver/context.h"
#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/progress.h"
#include "driver/retire.h"
#include "driver/wait.h"

#include <stdlib.h>
#include <string.h>

/* Submitted commands may still name a destroyed event, so events lie in their pool's memory. */
struct _ze_event_pool_handle_t {
    zest_context *context; /* may have ended: tracers destroy their pools just after it */
    zest_device *device;
    ze_event_pool_flags_t flags;
    ze_event_pool_counter_based_exp_flags_t counter_based;
    uint32_t count;
    _Atomic uint32_t references; /* its handle and its events */
    ze_kernel_timestamp_data_t *times;
    zest_event events[];
};

static ze_event_pool_counter_based_exp_flags_t counter_flags(const ze_event_pool_desc_t *desc) {
    const ze_event_pool_counter_based_exp_desc_t *counter =
        zest_chained(desc->pNext, ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC);
    if (!counter) return 0;
    return counter->flags ? counter->flags : ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_IMMEDIATE;
}

static void free_pool(void *object) {
    zest_event_pool *pool = object;
    if (pool->times)
        pool->device->backend->release(pool->device, ZE_MEMORY_TYPE_HOST, pool->times,
                                       pool->count * sizeof *pool->times);
    free(pool);
}

ze_result_t zest_event_pool_create(zest_context *context, const ze_event_pool_desc_t *desc,
                                   uint32_t device_count, zest_device **devices,
                                   zest_event_pool **out_pool) {
    ze_event_pool_counter_based_exp_flags_t counter_based = counter_flags(desc);
    if (desc->count == 0) return zest_fail(ZE_RESULT_ERROR_INVALID_SIZE, "the pool has no events");
    if (desc->flags & ZE_EVENT_POOL_FLAG_IPC)
        return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                         "events cannot be shared between processes");
    if (counter_based) ZEST_TRY(zest_require_extension(ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME));

    zest_event_pool *pool = calloc(1, sizeof *pool + desc->count * sizeof(zest_event));
    if (!pool) return zest_out_of_memory();
    pool->context = context;
    pool->device = device_count ? devices[0] : context->driver->devices[0];
    pool->flags = desc->flags;
    pool->counter_based = counter_based;
    pool->count = desc->count;
    pool->references = 1;
    if (desc->flags &
        (ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP)) {
        size_t size = pool->count * sizeof *pool->times;
        void *times;
        ze_result_t result = pool->device->backend->allocate(pool->device, ZE_MEMORY_TYPE_HOST,
                                                             size, ZEST_CACHE_LINE, &times);
        if (result != ZE_RESULT_SUCCESS) {
            free(pool);
            return result;
        }
        pool->times = memset(times, 0, size);
    }
    *out_pool = pool;
    return ZE_RESULT_SUCCESS;
}

static void release_pool(zest_event_pool *pool) {
    if (--pool->references == 0) zest_retire(free_pool, pool);
}

ze_result_t zest_event_pool_destroy(zest_event_pool *pool) {
    ZEST_TRY(zest_imitate_teardown(pool->references, "pool", "events"));
    release_pool(pool);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_pool_get_context(zest_event_pool *pool, zest_context **out_context) {
    *out_context = pool->context;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_pool_get_flags(zest_event_pool *pool, ze_event_pool_flags_t *out_flags) {
    *out_flags = pool->flags;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_create(zest_event_pool *pool, const ze_event_desc_t *desc,
                              zest_event **out_event) {
    if (desc->index >= pool->count)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "a pool of %u events has no index %u",
                         pool->count, desc->index);
    zest_event *event = &pool->events[desc->index];
    if (event->pool)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "index %u of the pool is in use",
                         desc->index);
    event->flag.mark = pool->counter_based ? ZEST_REACHED : ZEST_UNBOUND;
    event->flag.expected = ZEST_REACHED;
    event->times = pool->times ? &pool->times[desc->index] : NULL;
    event->counter_based = pool->counter_based;
    event->attached = false;
    event->signal_scope = desc->signal;
    event->wait_scope = desc->wait;
    event->pool = pool;
    pool->references++;
    *out_event = event;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_destroy(zest_event *event) {
    zest_event_pool *pool = event->pool;
    event->pool = NULL;
    release_pool(pool);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t refuse_counter_based(const zest_event *event, const char *action) {
    if (!event->counter_based) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                     "the host cannot %s a counter-based event", action);
}

ze_result_t zest_event_host_signal(zest_event *event) {
    ZEST_TRY(refuse_counter_based(event, "signal"));
    if (event->times) {
        zest_device *device = event->pool->device;
        ZEST_TRY(device->backend->read_clock(device, &event->times->kernelStart));
        event->times->kernelEnd = event->times->kernelStart;
    }
    zest_flag_set(&event->flag);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_host_reset(zest_event *event) {
    ZEST_TRY(refuse_counter_based(event, "reset"));
    zest_flag_reset(&event->flag);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t check_host_visible(const zest_event *event) {
    if (!zest_imitates_intel || event->counter_based) return ZE_RESULT_SUCCESS;
    return zest_imitate_host_scope(event->pool->flags, event->signal_scope);
}

ze_result_t zest_event_host_synchronize(zest_event *event, uint64_t timeout) {
    ZEST_TRY(check_host_visible(event));
    return zest_synchronize(zest_event_condition(event), timeout);
}

ze_result_t zest_event_query_status(zest_event *event) {
    ZEST_TRY(check_host_visible(event));
    return zest_query(zest_event_condition(event));
}

ze_result_t zest_event_require_times(const zest_event *event) {
    if (event->times) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                     "the event's pool has no timestamps");
}

ze_result_t zest_event_query_kernel_timestamp(zest_event *event,
                                              ze_kernel_timestamp_result_t *out_result) {
    ZEST_TRY(zest_event_require_times(event));
    ZEST_TRY(zest_query(zest_event_condition(event)));
    uint64_t mask = UINT64_MAX >> (64 - zest_limits.kernel_timestamp_bits);
    out_result->global = (ze_kernel_timestamp_data_t){event->times->kernelStart & mask,
                                                      event->times->kernelEnd & mask};
    out_result->context = out_result->global;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_get_pool(zest_event *event, zest_event_pool **out_pool) {
    *out_pool = event->pool;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_get_signal_scope(zest_event *event, ze_event_scope_flags_t *out_scope) {
    *out_scope = event->signal_scope;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_event_get_wait_scope(zest_event *event, ze_event_scope_flags_t *out_scope) {
    *out_scope = event->wait_scope;
    return ZE_RESULT_SUCCESS;
}
