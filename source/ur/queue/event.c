#include "ur/queue/event.h"

#include "base/threads.h"
#include "ur/info.h"
#include "ur/queue/event_pool.h"
#include "ur/result.h"

#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_NAP_MICROSECONDS = 1000 };

uint64_t zest_new_gate(void) {
    static _Atomic uint64_t latest;
    return ++latest;
}

static ur_result_t create_without_lane(zest_context *context, ze_event_handle_t ze,
                                       ur_command_t type, zest_event **out_event) {
    zest_event *event = malloc(sizeof *event);
    if (!event) return zest_out_of_memory();
    *event = (zest_event){.ze = ze, .context = context, .type = type};
    zest_handle_init(&event->handle);
    urContextRetain(context);
    *out_event = event;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_event_create_standing(zest_context *context, ur_command_t type,
                                       zest_event **out_event) {
    return create_without_lane(context, NULL, type, out_event);
}

static ur_result_t make_complete(zest_event *event) {
    ze_event_pool_desc_t pool = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                 ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_event_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_DESC};
    ZEST_TRY(ZEST_ZE(zeEventPoolCreate, event->context->ze, &pool, 0, NULL, &event->own_pool));
    ZEST_TRY(ZEST_ZE(zeEventCreate, event->own_pool, &description, &event->ze));
    event->owns_ze = true;
    return ZEST_ZE(zeEventHostSignal, event->ze);
}

/* With no native handle, the SYCL runtime asks for one to stand for a default-constructed event. */
ur_result_t urEventCreateWithNativeHandle(ur_native_handle_t native, ur_context_handle_t context,
                                          const ur_event_native_properties_t *properties,
                                          ur_event_handle_t *out_event) {
    zest_event *event;
    ZEST_TRY(
        create_without_lane(context, (ze_event_handle_t)native, UR_COMMAND_EVENTS_WAIT, &event));
    event->owns_ze = native && properties && properties->isNativeHandleOwned;
    event->gate = zest_new_gate();
    ur_result_t result = native ? UR_RESULT_SUCCESS : make_complete(event);
    if (result)
        urEventRelease(event);
    else
        *out_event = event;
    return result;
}

void zest_event_follow(zest_event *standing, zest_event *latest) {
    urEventRetain(latest);
    pthread_mutex_lock(&standing->context->mutex);
    zest_event *earlier = standing->partner;
    standing->partner = latest;
    pthread_mutex_unlock(&standing->context->mutex);
    zest_event_drop(earlier);
}

void zest_event_start_at(zest_event *event, zest_event *start) {
    urEventRetain(start);
    zest_event_drop(event->partner);
    event->partner = start;
    event->submitted_on_host = start->submitted_on_host;
}

zest_event *zest_event_resolve(zest_event *event) {
    if (event->ze) {
        urEventRetain(event);
        return event;
    }
    pthread_mutex_lock(&event->context->mutex);
    zest_event *latest = event->partner;
    if (latest) urEventRetain(latest);
    pthread_mutex_unlock(&event->context->mutex);
    return latest;
}

ur_result_t urEventRetain(ur_event_handle_t event) {
    zest_handle_retain(&event->handle);
    return UR_RESULT_SUCCESS;
}

__attribute__((noinline)) ur_result_t urEventRelease(ur_event_handle_t event) {
    if (!zest_handle_release(&event->handle)) return UR_RESULT_SUCCESS;
    if (ZEST_UNLIKELY(event->partner)) urEventRelease(event->partner);
    zest_context *context = event->context;
    zest_lane *lane = event->lane;
    bool kept_context = true;
    if (ZEST_LIKELY(lane)) {
        zest_lock_acquire(&lane->lock);
        kept_context = zest_event_pool_put(event);
        zest_lock_release(&lane->lock);
    } else {
        if (event->owns_ze) ZEST_ZE_DESTROY(zeEventDestroy, event->ze);
        if (event->own_pool) ZEST_ZE_DESTROY(zeEventPoolDestroy, event->own_pool);
        free(event);
    }
    return kept_context ? urContextRelease(context) : UR_RESULT_SUCCESS;
}

void zest_event_drop(void *event) {
    if (event) urEventRelease(event);
}

ur_result_t zest_event_flush(zest_event *event) {
    if (zest_event_is_pending(event)) zest_lane_flush(event->lane);
    if (ZEST_LIKELY(!event->failure)) return UR_RESULT_SUCCESS;
    return zest_fail(event->failure, "the event's command could not be submitted");
}

/* Drivers spin while they wait. */
static void nap_until_signalled(ze_event_handle_t event) {
    for (unsigned nap = 20; zeEventQueryStatus(event) == ZE_RESULT_NOT_READY;) {
        usleep(nap);
        if (nap < LONGEST_NAP_MICROSECONDS) nap += nap / 4;
    }
}

static ur_result_t wait_for_standing(zest_event *event) {
    zest_event *latest = zest_event_resolve(event);
    ur_result_t result = latest ? zest_event_wait(latest) : UR_RESULT_SUCCESS;
    zest_event_drop(latest);
    return result;
}

__attribute__((noinline)) ur_result_t zest_event_wait(zest_event *event) {
    if (ZEST_UNLIKELY(!event->ze)) return wait_for_standing(event);
    ZEST_TRY(zest_event_flush(event));
    zest_lane *lane = event->lane;
    if ((!lane || event->position > lane->synchronized) && !zest_driver_is_gone()) {
        if (event->manner & ZEST_LOW_POWER) nap_until_signalled(event->ze);
        ZEST_TRY(ZEST_ZE(zeEventHostSynchronize, event->ze, ZEST_FOREVER));
    }
    if (!lane) return UR_RESULT_SUCCESS;
    zest_lane_advance(lane, event->position);
    zest_lane_collect(lane);
    return zest_lane_take_error(lane);
}

ur_result_t urEventWait(uint32_t count, const ur_event_handle_t *events) {
    if (!count) return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "there are no events to wait for");
    for (uint32_t i = 1; i < count; i++)
        if (zest_event_is_pending(events[i])) zest_lane_flush(events[i]->lane);
    ur_result_t first = UR_RESULT_SUCCESS;
    for (uint32_t i = 0; i < count; i++) zest_keep_first(&first, zest_event_wait(events[i]));
    return first;
}

__attribute__((noinline)) ur_event_status_t zest_event_status(zest_event *event) {
    if (!event->ze) {
        zest_event *latest = zest_event_resolve(event);
        ur_event_status_t status = latest ? zest_event_status(latest) : UR_EVENT_STATUS_COMPLETE;
        zest_event_drop(latest);
        return status;
    }
    if (zest_event_is_known_complete(event) || zest_driver_is_gone())
        return UR_EVENT_STATUS_COMPLETE;
    if (zest_event_is_pending(event)) return UR_EVENT_STATUS_SUBMITTED;
    if (event->failure) return UR_EVENT_STATUS_ERROR;
    ze_result_t status = zeEventQueryStatus(event->ze);
    if (status == ZE_RESULT_NOT_READY) return UR_EVENT_STATUS_SUBMITTED;
    if (zest_translate(status, "zeEventQueryStatus")) return UR_EVENT_STATUS_ERROR;
    if (event->lane) zest_lane_advance(event->lane, event->position);
    return UR_EVENT_STATUS_COMPLETE;
}

/* An imported event has a queue if its Level Zero event is one of ours. */
static ur_queue_handle_t queue_of(const zest_event *event) {
    ur_queue_handle_t queue = event->queue;
    for (zest_lane *lane = event->context->lanes; lane && !queue && event->ze; lane = lane->next) {
        zest_lock_acquire(&lane->lock);
        queue = zest_event_pools_find_queue(lane, event->ze);
        zest_lock_release(&lane->lock);
    }
    return queue;
}

ur_result_t urEventGetInfo(ur_event_handle_t event, ur_event_info_t name, size_t size, void *value,
                           size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_EVENT_INFO_COMMAND_QUEUE: return ZEST_ANSWER(query, ur_queue_handle_t, queue_of(event));
    case UR_EVENT_INFO_CONTEXT: return ZEST_ANSWER(query, ur_context_handle_t, event->context);
    case UR_EVENT_INFO_COMMAND_TYPE: return ZEST_ANSWER(query, ur_command_t, event->type);
    case UR_EVENT_INFO_COMMAND_EXECUTION_STATUS:
        return ZEST_ANSWER(query, ur_event_status_t, zest_event_status(event));
    case UR_EVENT_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&event->handle));
    default: return zest_answer_unknown("event", name);
    }
}

ur_result_t urEventGetNativeHandle(ur_event_handle_t event, ur_native_handle_t *out_native) {
    if (!event->ze)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                         "the event of a graph's node has no lasting Level Zero event");
    ZEST_TRY(zest_event_flush(event));
    *out_native = (ur_native_handle_t)event->ze;
    return UR_RESULT_SUCCESS;
}
