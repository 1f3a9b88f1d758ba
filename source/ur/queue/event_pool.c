#include "ur/queue/event_pool.h"

#include "ur/result.h"

#include <stdlib.h>

enum { BLOCK_EVENTS = 64 };

typedef struct zest_event_block {
    struct zest_event_block *next;
    ze_event_pool_handle_t ze;
    uint32_t count;
    zest_event events[BLOCK_EVENTS];
} zest_event_block;

static ur_result_t create_driver_pool(zest_lane *lane, unsigned kind,
                                      ze_event_pool_handle_t *out_pool) {
    zest_context *context = lane->context;
    ze_event_pool_counter_based_exp_desc_t counter = {
        ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC, NULL,
        ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_IMMEDIATE};
    ze_event_pool_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                        kind & ZEST_EVENT_COUNTER ? &counter : NULL,
                                        ZE_EVENT_POOL_FLAG_HOST_VISIBLE, BLOCK_EVENTS};
    if (kind & ZEST_EVENT_TIMED) description.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;

    ze_device_handle_t devices[context->device_count + 1];
    uint32_t count = 0;
    devices[count++] = lane->engine.device->ze;
    for (uint32_t i = 0; i < context->device_count; i++)
        if (context->devices[i] != lane->engine.device) devices[count++] = context->devices[i]->ze;
    return ZEST_ZE(zeEventPoolCreate, context->ze, &description, count, devices, out_pool);
}

static ur_result_t add_block(zest_lane *lane, unsigned kind) {
    zest_event_block *block = calloc(1, sizeof *block);
    if (!block) return zest_out_of_memory();
    ur_result_t result = create_driver_pool(lane, kind, &block->ze);
    if (result) {
        free(block);
        return result;
    }
    block->next = lane->pools[kind].blocks;
    lane->pools[kind].blocks = block;
    return UR_RESULT_SUCCESS;
}

static void put_first(zest_event_pool *pool, zest_event *event) {
    event->next_free = pool->first_free;
    pool->first_free = event;
    if (!event->next_free) pool->last_free = event;
}

static void put_last(zest_event_pool *pool, zest_event *event) {
    event->next_free = NULL;
    *(pool->first_free ? &pool->last_free->next_free : &pool->first_free) = event;
    pool->last_free = event;
}

/* A marker may share its position with earlier work, so only a later position proves it over. */
static bool has_been_signalled(const zest_event *event) {
    return event->position < event->lane->completed ||
           zeEventQueryStatus(event->ze) == ZE_RESULT_SUCCESS;
}

/* Makes the pool's first event one that is ready for use. */
__attribute__((noinline)) static ur_result_t refill(zest_lane *lane, unsigned kind) {
    zest_event_pool *pool = &lane->pools[kind];
    zest_event *event = pool->first_free;
    if (event && has_been_signalled(event)) {
        ZEST_TRY(ZEST_ZE(zeEventHostReset, event->ze));
        event->needs_reset = false;
        return UR_RESULT_SUCCESS;
    }

    if (!pool->blocks || pool->blocks->count == BLOCK_EVENTS) ZEST_TRY(add_block(lane, kind));
    zest_event_block *block = pool->blocks;
    event = &block->events[block->count];
    ze_event_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, block->count,
                                   ZE_EVENT_SCOPE_FLAG_HOST};
    ZEST_TRY(ZEST_ZE(zeEventCreate, block->ze, &description, &event->ze));
    block->count++;
    event->context = lane->context;
    event->lane = lane;
    event->kind = (uint8_t)kind;
    put_first(pool, event);
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_event_pool_take(zest_lane *lane, unsigned kind, zest_event **out_event) {
    zest_event_pool *pool = &lane->pools[kind];
    if (ZEST_UNLIKELY(!pool->first_free || pool->first_free->needs_reset))
        ZEST_TRY(refill(lane, kind));
    zest_event *event = pool->first_free;
    pool->first_free = event->next_free;
    lane->events_in_use++;

    zest_handle_init(&event->handle);
    event->position = atomic_load_explicit(&lane->position, memory_order_relaxed);
    event->manner = 0;
    atomic_init(&event->failure, UR_RESULT_SUCCESS);
    event->gate = zest_lane_gate(lane);
    event->partner = NULL;
    *out_event = event;
    return UR_RESULT_SUCCESS;
}

bool zest_event_pool_put(zest_event *event) {
    zest_lane *lane = event->lane;
    (event->needs_reset ? put_last : put_first)(&lane->pools[event->kind], event);
    if (--lane->events_in_use || !lane->keeps_context) return false;
    lane->keeps_context = false;
    return true;
}

void zest_event_pool_release(zest_event *event) {
    /* The lane's owner has a reference too, so this is not the context's last. */
    if (zest_handle_release(&event->handle) && zest_event_pool_put(event))
        (void)zest_handle_release(&event->context->handle);
}

ur_queue_handle_t zest_event_pools_find_queue(zest_lane *lane, ze_event_handle_t ze) {
    for (unsigned kind = 0; kind < ZEST_EVENT_KINDS; kind++)
        for (const zest_event_block *block = lane->pools[kind].blocks; block; block = block->next)
            for (uint32_t i = 0; i < block->count; i++)
                if (block->events[i].ze == ze) return block->events[i].queue;
    return NULL;
}

void zest_event_pools_destroy(zest_lane *lane) {
    for (unsigned kind = 0; kind < ZEST_EVENT_KINDS; kind++) {
        for (zest_event_block *block = lane->pools[kind].blocks, *next; block; block = next) {
            next = block->next;
            for (uint32_t i = 0; i < block->count; i++)
                ZEST_ZE_DESTROY(zeEventDestroy, block->events[i].ze);
            ZEST_ZE_DESTROY(zeEventPoolDestroy, block->ze);
            free(block);
        }
    }
}
