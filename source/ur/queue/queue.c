/* A queue's life, and waiting for it. */
#include "base/settings.h"
#include "ur/info.h"
#include "ur/queue/batch.h"
#include "ur/queue/state.h"
#include "ur/result.h"

#include <stdlib.h>

static bool has_both(ur_queue_flags_t flags, ur_queue_flags_t first, ur_queue_flags_t second) {
    return (flags & first) && (flags & second);
}

static ur_result_t check_flags(ur_queue_flags_t flags) {
    const char *problem = NULL;
    if (has_both(flags, UR_QUEUE_FLAG_PRIORITY_LOW, UR_QUEUE_FLAG_PRIORITY_HIGH))
        problem = "have both low and high priority";
    if (has_both(flags, UR_QUEUE_FLAG_SUBMISSION_BATCHED, UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE))
        problem = "be both batched and immediate";
    if (flags & (UR_QUEUE_FLAG_ON_DEVICE | UR_QUEUE_FLAG_ON_DEVICE_DEFAULT))
        problem = "be on the device";
    if (!problem) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES, "a queue cannot %s", problem);
}

static ur_result_t pin(zest_engine *engine, uint32_t group, uint32_t index) {
    const zest_device *device = engine->device;
    if (group >= device->group_count)
        return zest_fail(UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
                         "there is no queue group %u: %s has %u", group, device->properties.name,
                         device->group_count);
    if (index >= device->groups[group].numQueues)
        return zest_fail(UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
                         "there is no engine %u in queue group %u, which has %u", index, group,
                         device->groups[group].numQueues);
    engine->group = group;
    engine->index = index;
    engine->pinned = true;
    return UR_RESULT_SUCCESS;
}

static ur_result_t choose_engine(zest_device *device, ur_queue_flags_t flags, const void *chain,
                                 zest_engine *out_engine) {
    *out_engine = (zest_engine){device, (uint32_t)device->compute_group, ZEST_ANY_INDEX};
    if (flags & UR_QUEUE_FLAG_PRIORITY_LOW)
        out_engine->priority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW;
    if (flags & UR_QUEUE_FLAG_PRIORITY_HIGH)
        out_engine->priority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH;

    const ur_queue_index_properties_t *index =
        zest_find_in_chain(chain, UR_STRUCTURE_TYPE_QUEUE_INDEX_PROPERTIES);
    const zest_queue_engine_properties_t *any =
        zest_find_in_chain(chain, ZEST_STRUCTURE_TYPE_QUEUE_ENGINE_PROPERTIES);
    if (index && any)
        return zest_fail(UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
                         "a queue cannot have both a compute index and an engine");
    if (index) return pin(out_engine, out_engine->group, index->computeIndex);
    return any ? pin(out_engine, any->group, any->index) : UR_RESULT_SUCCESS;
}

/* SUBMISSION_IMMEDIATE is met by giving an idle engine its work at once. */
static zest_batching choose_batching(const zest_engine *engine, ur_queue_flags_t flags) {
    if (engine->origin != ZEST_OWN_LIST || !zest_setting_number(ZEST_SETTING_BATCH))
        return ZEST_BATCH_NEVER;
    if (flags & UR_QUEUE_FLAG_SUBMISSION_BATCHED) return ZEST_BATCH_ALWAYS;
    return engine->device->zest.batchesLaunches ? ZEST_BATCH_NEVER : ZEST_BATCH_IF_BUSY;
}

static void configure(zest_lane *lane, zest_batching batching, bool lendable) {
    zest_lock_acquire(&lane->lock);
    zest_batch_configure(lane, batching);
    atomic_store_explicit(&lane->lendable, lendable, memory_order_relaxed);
    zest_lock_release(&lane->lock);
}

__attribute__((noinline)) ur_result_t zest_queue_add_lane(zest_queue *queue, uint32_t group,
                                                          zest_lane **out_lane) {
    zest_engine engine = queue->engine;
    engine.group = group;
    zest_lane *last = NULL;
    for (zest_lane *lane = queue->lanes; lane; last = lane, lane = lane->sibling)
        if (!engine.pinned &&
            lane->engine.group == group) /* work overlaps best on another engine */
            engine.index = (lane->engine.index + 1) % engine.device->groups[group].numQueues;
    ZEST_TRY(zest_lane_attach(queue->context, &engine, queue, out_lane));
    configure(*out_lane, queue->batching, queue->shares_lanes);
    if (last) last->sibling = *out_lane;
    return UR_RESULT_SUCCESS;
}

static ur_result_t create(zest_context *context, const zest_engine *engine, ur_queue_flags_t flags,
                          zest_queue **out_queue) {
    if (!zest_context_has_device(context, engine->device))
        return zest_fail(UR_RESULT_ERROR_INVALID_DEVICE,
                         "the device is not in the queue's context");
    ZEST_TRY(check_flags(flags));
    zest_queue *queue = malloc(sizeof *queue);
    if (!queue) return zest_out_of_memory();
    *queue = (zest_queue){
        .context = context,
        .engine = *engine,
        .flags = flags,
        .manner = (flags & UR_QUEUE_FLAG_PROFILING_ENABLE ? ZEST_TIMED : 0) |
                  (flags & UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP ? ZEST_LOW_POWER : 0),
        .in_order = !(flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        .runs_kernels = zest_device_group_has(engine->device, engine->group,
                                              ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE),
        .batching = choose_batching(engine, flags)};
    zest_handle_init(&queue->handle);
    queue->shares_lanes = queue->in_order && !engine->pinned && queue->batching != ZEST_BATCH_NEVER;

    zest_lane *lane;
    ur_result_t result = zest_queue_add_lane(queue, engine->group, &lane);
    if (result) {
        free(queue);
        return result;
    }
    queue->lanes = queue->current = queue->turn = lane;
    atomic_store_explicit(&lane->user, queue, memory_order_relaxed);
    urContextRetain(context);
    *out_queue = queue;
    return UR_RESULT_SUCCESS;
}

ur_result_t urQueueCreate(ur_context_handle_t context, ur_device_handle_t device,
                          const ur_queue_properties_t *properties, ur_queue_handle_t *out_queue) {
    ur_queue_flags_t flags = properties ? properties->flags : 0;
    zest_engine engine;
    ZEST_TRY(choose_engine(device, flags, properties ? properties->pNext : NULL, &engine));
    return create(context, &engine, flags, out_queue);
}

static ur_result_t find_native_engine(ur_native_handle_t native, bool is_list,
                                      zest_engine *engine) {
    uint32_t group, index;
    if (is_list) {
        ze_command_list_handle_t list = (ze_command_list_handle_t)native;
        ze_bool_t is_immediate = false;
        ZEST_TRY(ZEST_ZE(zeCommandListIsImmediate, list, &is_immediate));
        if (!is_immediate)
            return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "a queue needs an immediate list");
        ZEST_TRY(ZEST_ZE(zeCommandListGetOrdinal, list, &group));
        ZEST_TRY(ZEST_ZE(zeCommandListImmediateGetIndex, list, &index));
    } else {
        ZEST_TRY(ZEST_ZE(zeCommandQueueGetOrdinal, (ze_command_queue_handle_t)native, &group));
        ZEST_TRY(ZEST_ZE(zeCommandQueueGetIndex, (ze_command_queue_handle_t)native, &index));
    }
    engine->origin = is_list ? ZEST_IMPORTED_LIST : ZEST_IMPORTED_QUEUE;
    return pin(engine, group, index);
}

/* As for Intel's adapters, the native data is an int32_t: 1 for a list, 0 for a command queue. */
ur_result_t urQueueCreateWithNativeHandle(ur_native_handle_t native, ur_context_handle_t context,
                                          ur_device_handle_t device,
                                          const ur_queue_native_properties_t *properties,
                                          ur_queue_handle_t *out_queue) {
    if (!native) return zest_fail(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the queue is null");
    const void *chain = properties ? properties->pNext : NULL;
    const ur_queue_properties_t *plain =
        zest_find_in_chain(chain, UR_STRUCTURE_TYPE_QUEUE_PROPERTIES);
    const ur_queue_native_desc_t *kind =
        zest_find_in_chain(chain, UR_STRUCTURE_TYPE_QUEUE_NATIVE_DESC);
    bool is_list = !kind || !kind->pNativeData || *(const int32_t *)kind->pNativeData;
    zest_engine engine = {device ?: context->devices[0]};
    ZEST_TRY(find_native_engine(native, is_list, &engine));
    ZEST_TRY(create(context, &engine, plain ? plain->flags : 0, out_queue));

    zest_queue *queue = *out_queue;
    queue->owns_native = properties && properties->isNativeHandleOwned;
    queue->is_exposed = queue->lanes->exposed = true;
    if (is_list)
        queue->lanes->list = (ze_command_list_handle_t)native;
    else
        queue->lanes->side = (ze_command_queue_handle_t)native;
    return UR_RESULT_SUCCESS;
}

/* From now on, the first lane's list has all of an in-order queue's work, as soon as it is given.
 */
static ur_result_t expose(zest_queue *queue) {
    zest_lock_acquire(&queue->lock);
    bool was_exposed = queue->is_exposed;
    queue->is_exposed = true;
    queue->shares_lanes = false;
    if (!was_exposed) configure(queue->lanes, ZEST_BATCH_NEVER, false);
    queue->lanes->exposed = true;
    bool is_elsewhere = queue->current != queue->lanes;
    zest_lock_release(&queue->lock);
    if (!is_elsewhere) return UR_RESULT_SUCCESS;
    return zest_queue_submit_as(queue, &(zest_work){UR_COMMAND_EVENTS_WAIT}, ZEST_FIRST_LANE, NULL);
}

ur_result_t urQueueGetNativeHandle(ur_queue_handle_t queue, ur_queue_native_desc_t *description,
                                   ur_native_handle_t *out_native) {
    ZEST_TRY(expose(queue));
    bool is_list = queue->engine.origin != ZEST_IMPORTED_QUEUE;
    if (description && description->pNativeData) *(int32_t *)description->pNativeData = is_list;
    *out_native =
        is_list ? (ur_native_handle_t)queue->lanes->list : (ur_native_handle_t)queue->lanes->side;
    return UR_RESULT_SUCCESS;
}

/* Each lane is waited for as a whole, unless another queue has put later work on it. */
static ur_result_t finish_in_order(zest_queue *queue) {
    zest_lock_acquire(&queue->lock);
    zest_lane *current = queue->current;
    bool is_followed = current->user != queue;
    bool is_over = is_followed && queue->position <= current->completed;
    zest_event *latest = is_followed && !is_over ? queue->latest : NULL;
    if (latest) urEventRetain(latest);
    zest_lock_release(&queue->lock);

    if (is_over) return UR_RESULT_SUCCESS;
    ur_result_t result = latest ? zest_event_wait(latest) : zest_lane_synchronize(current);
    zest_event_drop(latest);
    return result;
}

static ur_result_t finish(zest_queue *queue) {
    ur_result_t first = queue->in_order ? finish_in_order(queue) : urQueueFlush(queue);
    for (zest_lane *lane = queue->lanes; lane; lane = lane->sibling)
        if (!queue->in_order || (lane->user == queue && queue->lanes->sibling))
            zest_keep_first(&first, zest_lane_synchronize(lane));
    return first;
}

ur_result_t urQueueFinish(ur_queue_handle_t queue) {
    if (ZEST_UNLIKELY(queue->manner & ZEST_LOW_POWER)) {
        zest_event *event;
        ZEST_TRY(urEnqueueEventsWait(queue, 0, NULL, &event));
        ur_result_t result = zest_event_wait(event);
        urEventRelease(event);
        ZEST_TRY(result);
    }
    return finish(queue);
}

/* An in-order queue's work on other lanes has been flushed by what followed it. */
ur_result_t urQueueFlush(ur_queue_handle_t queue) {
    if (queue->in_order) {
        zest_lock_acquire(&queue->lock);
        zest_lane_flush(queue->current);
        zest_lock_release(&queue->lock);
    } else {
        for (zest_lane *lane = queue->lanes; lane; lane = lane->sibling) zest_lane_flush(lane);
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t urQueueRetain(ur_queue_handle_t queue) {
    zest_handle_retain(&queue->handle);
    return UR_RESULT_SUCCESS;
}

/* The lane's fences must go before the program's command queue does. */
static void end_import(zest_queue *queue) {
    zest_lane *lane = queue->lanes;
    zest_lane_collect(lane);
    if (queue->engine.origin == ZEST_IMPORTED_LIST) {
        if (queue->owns_native) ZEST_ZE_DESTROY(zeCommandListDestroy, lane->list);
        lane->list = NULL;
    } else {
        if (queue->owns_native) ZEST_ZE_DESTROY(zeCommandQueueDestroy, lane->side);
        lane->side = NULL;
    }
}

ur_result_t urQueueRelease(ur_queue_handle_t queue) {
    if (!zest_handle_release(&queue->handle)) return UR_RESULT_SUCCESS;
    ur_result_t first = UR_RESULT_SUCCESS;
    if (queue->current->owner != queue) first = finish_in_order(queue);
    zest_event_drop(queue->latest);
    zest_event_drop(queue->barrier);
    for (zest_lane *lane = queue->lanes, *next; lane; lane = next) {
        next = lane->sibling;
        zest_keep_first(&first, zest_lane_drain(lane));
        if (queue->engine.origin != ZEST_OWN_LIST) end_import(queue);
        zest_lane_detach(lane);
    }
    zest_keep_first(&first, urContextRelease(queue->context));
    free(queue->blockers.items);
    free(queue->temporaries.items);
    free(queue);
    return first;
}

static bool is_empty(zest_queue *queue) {
    zest_lock_acquire(&queue->lock);
    bool empty = true;
    if (queue->latest && queue->current->user != queue)
        empty = zest_event_status(queue->latest) != UR_EVENT_STATUS_SUBMITTED;
    else if (queue->in_order)
        empty = zest_lane_is_idle(queue->current);
    else
        for (zest_lane *lane = queue->lanes; lane && empty; lane = lane->sibling)
            empty = zest_lane_is_idle(lane);
    zest_lock_release(&queue->lock);
    return empty;
}

ur_result_t urQueueGetInfo(ur_queue_handle_t queue, ur_queue_info_t name, size_t size, void *value,
                           size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_QUEUE_INFO_CONTEXT: return ZEST_ANSWER(query, ur_context_handle_t, queue->context);
    case UR_QUEUE_INFO_DEVICE: return ZEST_ANSWER(query, ur_device_handle_t, queue->engine.device);
    case UR_QUEUE_INFO_FLAGS: return ZEST_ANSWER(query, ur_queue_flags_t, queue->flags);
    case UR_QUEUE_INFO_EMPTY: return ZEST_ANSWER(query, ur_bool_t, is_empty(queue));
    case UR_QUEUE_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&queue->handle));
    default: return zest_answer_unknown("queue", name);
    }
}
