/* A lane's life, and what is known of its progress. */
#include "ur/queue/lane.h"

#include "base/threads.h"
#include "ur/queue/batch.h"
#include "ur/queue/event_pool.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

enum { HOLDS_BEFORE_TIDYING = 64, CLEANUPS_AT_A_TIME = 32 };

/* Intel's extension, which lets its driver give small copies to a copy engine. */
typedef struct copy_offload_hint {
    ze_structure_type_t stype;
    const void *pNext;
    ze_bool_t enabled;
} copy_offload_hint;

static ur_result_t create_list(zest_lane *lane) {
    const zest_engine *engine = &lane->engine;
    zest_device *device = engine->device;
    copy_offload_hint offload = {(ze_structure_type_t)0x0003001B, NULL, true};
    bool offloads = device->platform->has.copy_offload && !engine->pinned &&
                    (int)engine->group == device->compute_group;
    ze_command_queue_desc_t description = {
        ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
        offloads ? &offload : NULL,
        engine->group,
        engine->index,
        ZE_COMMAND_QUEUE_FLAG_IN_ORDER | (engine->pinned ? ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY : 0),
        ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
        engine->priority};
    return ZEST_ZE(zeCommandListCreateImmediate, lane->context->ze, device->ze, &description,
                   &lane->list);
}

static ur_result_t create(zest_context *context, const zest_engine *engine, ur_queue_handle_t owner,
                          zest_lane **out_lane) {
    zest_lane *lane = calloc(1, sizeof *lane);
    if (!lane) return zest_out_of_memory();
    lane->context = context;
    lane->engine = *engine;
    lane->owner = owner;
    lane->hold_limit = HOLDS_BEFORE_TIDYING;
    if (engine->origin != ZEST_IMPORTED_LIST) {
        ur_result_t result = create_list(lane);
        if (result) {
            free(lane);
            return result;
        }
        if (context->platform->has.counter_events && !context->platform->traced)
            lane->event_kind = ZEST_EVENT_COUNTER;
    }
    lane->next = context->lanes;
    while (!atomic_compare_exchange_weak(&context->lanes, &lane->next, lane)) {
    }
    *out_lane = lane;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_lane_attach(zest_context *context, const zest_engine *engine,
                             ur_queue_handle_t owner, zest_lane **out_lane) {
    uint32_t alike = 0;
    for (zest_lane *lane = context->lanes; lane; lane = lane->next) {
        if (!zest_engines_match(&lane->engine, engine)) continue;
        alike++;
        ur_queue_handle_t nobody = NULL;
        if (!lane->owner &&
            (engine->index == ZEST_ANY_INDEX || engine->index == lane->engine.index) &&
            atomic_compare_exchange_strong(&lane->owner, &nobody, owner)) {
            *out_lane = lane;
            return UR_RESULT_SUCCESS;
        }
    }
    zest_engine chosen = *engine;
    if (chosen.index == ZEST_ANY_INDEX)
        chosen.index = alike % engine->device->groups[engine->group].numQueues;
    return create(context, &chosen, owner, out_lane);
}

static bool is_due(const zest_lane *lane, const zest_hold *hold, uint64_t completed) {
    return hold->position + hold->outlasts <= completed || hold->position <= lane->synchronized;
}

__attribute__((noinline)) static void collect_until(zest_lane *lane, uint64_t position) {
    while (atomic_load_explicit(&lane->has_holds, memory_order_relaxed)) {
        zest_cleanup due[CLEANUPS_AT_A_TIME];
        size_t count = 0;
        zest_lock_acquire(&lane->lock);
        zest_hold *holds = lane->holds.items;
        while (count < ZEST_COUNT(due) && lane->first_hold < lane->holds.count &&
               is_due(lane, &holds[lane->first_hold], position))
            due[count++] = holds[lane->first_hold++].cleanup;
        size_t left = lane->holds.count - lane->first_hold;
        if (lane->first_hold >= left) {
            memmove(holds, holds + lane->first_hold, left * sizeof *holds);
            lane->holds.count = left;
            lane->first_hold = 0;
        }
        lane->hold_limit = left + HOLDS_BEFORE_TIDYING;
        atomic_store_explicit(&lane->has_holds, left, memory_order_relaxed);
        atomic_store_explicit(&lane->is_cluttered, false, memory_order_relaxed);
        zest_lock_release(&lane->lock);

        for (size_t i = 0; i < count; i++) due[i].function(due[i].data);
        if (count < ZEST_COUNT(due)) return;
    }
}

void zest_lane_collect(zest_lane *lane) {
    collect_until(lane, lane->completed);
}

void zest_lane_tidy(zest_lane *lane) {
    if (ZEST_LIKELY(!atomic_load_explicit(&lane->is_cluttered, memory_order_relaxed))) return;
    zest_lane_poll(lane);
    zest_lane_collect(lane);
}

bool zest_lane_hold(zest_lane *lane, zest_hold hold) {
    if (!zest_array_push(&lane->holds, hold)) return false;
    atomic_store_explicit(&lane->has_holds, true, memory_order_relaxed);
    if (lane->holds.count - lane->first_hold >= lane->hold_limit)
        atomic_store_explicit(&lane->is_cluttered, true, memory_order_relaxed);
    return true;
}

ur_result_t zest_lane_drain(zest_lane *lane) {
    zest_lock_acquire(&lane->lock); /* after this, no other queue adds work */
    atomic_store_explicit(&lane->lendable, false, memory_order_relaxed);
    zest_lock_release(&lane->lock);
    ur_result_t result = zest_lane_synchronize(lane);
    /* A failure that does not repeat may have come early. One that does means a lost device. */
    if (result && zest_lane_synchronize(lane)) zest_lane_advance(lane, lane->position);
    atomic_store_explicit(&lane->exposed, false, memory_order_relaxed);
    return result;
}

void zest_lane_detach(zest_lane *lane) {
    zest_lock_acquire(&lane->lock);
    if (lane->probe) zest_event_pool_release(lane->probe);
    lane->probe = NULL;
    zest_lock_release(&lane->lock);
    collect_until(lane, UINT64_MAX);

    zest_lock_acquire(&lane->lock);
    if (lane->events_in_use && !lane->keeps_context) {
        lane->keeps_context = true;
        zest_handle_retain(&lane->context->handle);
    }
    lane->barriers_passed = 0;
    atomic_store_explicit(&lane->sibling, NULL, memory_order_relaxed);
    atomic_store_explicit(&lane->user, NULL, memory_order_relaxed);
    atomic_store_explicit(&lane->owner, NULL, memory_order_release);
    zest_lock_release(&lane->lock);
}

void zest_lanes_destroy(zest_context *context) {
    for (zest_lane *lane = context->lanes, *next; lane; lane = next) {
        next = lane->next;
        zest_batch_destroy(lane);
        if (lane->list) ZEST_ZE_DESTROY(zeCommandListDestroy, lane->list);
        if (lane->side) ZEST_ZE_DESTROY(zeCommandQueueDestroy, lane->side);
        zest_event_pools_destroy(lane);
        free(lane->waits.items);
        free(lane->holds.items);
        free(lane);
    }
}

void zest_lane_advance(zest_lane *lane, uint64_t completed) {
    uint64_t known = lane->completed;
    while (known < completed &&
           !atomic_compare_exchange_weak(&lane->completed, &known, completed)) {
    }
}

__attribute__((noinline)) void zest_lane_flush(zest_lane *lane) {
    if (!lane->first_pending) return;
    zest_lock_acquire(&lane->lock);
    zest_batch_flush(lane);
    zest_lock_release(&lane->lock);
}

ur_result_t zest_lane_take_error(zest_lane *lane) {
    if (ZEST_LIKELY(!lane->error)) return UR_RESULT_SUCCESS;
    ur_result_t error = atomic_exchange(&lane->error, UR_RESULT_SUCCESS);
    return error ? zest_fail(error, "an earlier command of this queue failed") : error;
}

/* Intel's driver prints a kernel's output only during a wait for what ran it. */
static ur_result_t wait_for_driver(zest_lane *lane) {
    if (zest_driver_is_gone()) return UR_RESULT_SUCCESS;
    ZEST_TRY(ZEST_ZE(zeCommandListHostSynchronize, lane->list, ZEST_FOREVER));
    ze_command_queue_handle_t side = lane->side;
    return side ? ZEST_ZE(zeCommandQueueSynchronize, side, ZEST_FOREVER) : UR_RESULT_SUCCESS;
}

ur_result_t zest_lane_synchronize(zest_lane *lane) {
    uint64_t position = lane->position;
    if (position > lane->synchronized || lane->exposed) {
        zest_lane_flush(lane);
        ZEST_TRY(wait_for_driver(lane));
        zest_lane_advance(lane, position);
        atomic_store_explicit(&lane->synchronized, position, memory_order_release);
    }
    zest_lane_collect(lane);
    return zest_lane_take_error(lane);
}

__attribute__((noinline)) ur_result_t zest_lane_mark(zest_lane *lane, zest_event **out_event) {
    zest_work marker = {UR_COMMAND_EVENTS_WAIT, .out_event = out_event};
    zest_lock_acquire(&lane->lock);
    ur_result_t result = zest_lane_submit(lane, lane->user, &marker, ZEST_AT_ONCE);
    zest_lock_release(&lane->lock);
    return result;
}

/* This appends nothing, but it counts as a wait, and so may be the one to hear of a fault. */
static bool poll_list(zest_lane *lane, uint64_t submitted) {
    ze_result_t status = zeCommandListHostSynchronize(lane->list, 0);
    if (status == ZE_RESULT_NOT_READY) return false;
    if (status == ZE_RESULT_SUCCESS)
        zest_lane_advance(lane, submitted);
    else
        lane->error = zest_level_zero_failed(status, "zeCommandListHostSynchronize");
    return true;
}

bool zest_lane_is_idle(zest_lane *lane) {
    uint64_t position = lane->position;
    if (position <= lane->completed && !lane->exposed) return true;
    return !lane->first_pending && poll_list(lane, position);
}

/* A probe stays until it is signalled, so progress shows even if the lane is never idle. */
static bool poll_probe(zest_lane *lane) {
    if (zeEventQueryStatus(lane->probe->ze) != ZE_RESULT_SUCCESS) return false;
    zest_lane_advance(lane, lane->probe->position);
    zest_event_pool_release(lane->probe);
    lane->probe = NULL;
    return true;
}

bool zest_lane_poll_locked(zest_lane *lane) {
    uint64_t submitted = lane->first_pending ? lane->first_pending - 1 : lane->position;
    if (lane->completed >= submitted || zest_driver_is_gone()) return true;
    if (lane->exposed) return poll_list(lane, submitted);
    if (lane->probe && lane->probe->position <= lane->completed) {
        zest_event_pool_release(lane->probe);
        lane->probe = NULL;
    }
    if (lane->probe && !poll_probe(lane)) return false;
    if (lane->completed >= submitted) return true;
    if (zest_lane_signal(lane, lane->event_kind, &lane->probe)) return false;
    lane->probe->position = submitted;
    return poll_probe(lane);
}

__attribute__((noinline)) bool zest_lane_poll(zest_lane *lane) {
    zest_lock_acquire(&lane->lock);
    bool idle = zest_lane_poll_locked(lane);
    zest_lock_release(&lane->lock);
    return idle;
}
