/* Putting work on a lane. */
#include "base/threads.h"
#include "ur/queue/batch.h"
#include "ur/queue/detour.h"
#include "ur/queue/event_pool.h"
#include "ur/result.h"

static const zest_command marker = {ZEST_COMMAND_MARKER};

static void note_signalled(zest_event *event) {
    event->needs_reset = !(event->kind & ZEST_EVENT_COUNTER);
}

ur_result_t zest_lane_signal(zest_lane *lane, unsigned kind, zest_event **out_event) {
    zest_event *event;
    ZEST_TRY(zest_event_pool_take(lane, kind, &event));
    ur_result_t result = ZEST_ZE(zeCommandListAppendBarrier, lane->list, event->ze, 0, NULL);
    if (result) {
        zest_event_pool_release(event);
        return result;
    }
    note_signalled(event);
    *out_event = event;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_lane_wait_for(zest_lane *lane, zest_event *event) {
    zest_batch_flush(lane);
    if (!zest_array_push(&lane->waits, event->ze)) return zest_out_of_memory();
    /* An append reads a counter-based event once, but a batch would append later. */
    if ((event->kind & ZEST_EVENT_COUNTER) && lane->position < lane->direct_until)
        return UR_RESULT_SUCCESS;
    if (!zest_lane_hold(lane, (zest_hold){lane->position + 1, {zest_event_drop, event}}))
        return zest_out_of_memory();
    zest_handle_retain(&event->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_lane_append(zest_lane *lane, const zest_command *command, zest_event *signal) {
    zest_sync sync = {signal ? signal->ze : NULL, (uint32_t)lane->waits.count,
                      lane->waits.count ? lane->waits.items : NULL};
    if (ZEST_UNLIKELY(zest_detour_is_needed(lane, command)))
        ZEST_TRY(zest_detour_append(lane, command, &sync));
    else
        ZEST_TRY(zest_command_append(command, lane->engine.device, lane->list, &sync));
    lane->waits.count = 0;
    if (signal) note_signalled(signal);
    return UR_RESULT_SUCCESS;
}

/* An event times one plain append, so anything more needs a marker to time its start. */
__attribute__((noinline)) static ur_result_t append_start(zest_lane *lane, const zest_work *work,
                                                          zest_event *event) {
    bool is_plain = work->command_count <= 1 && lane->engine.origin != ZEST_IMPORTED_QUEUE &&
                    (!work->command_count || work->commands->kind != ZEST_COMMAND_LIST);
    if (is_plain) return UR_RESULT_SUCCESS;
    ZEST_TRY(zest_event_pool_take(lane, event->kind, &event->partner));
    return zest_lane_append(lane, &marker, event->partner);
}

static ur_result_t append_all(zest_lane *lane, const zest_work *work, zest_event *event) {
    if (ZEST_UNLIKELY(event && (event->kind & ZEST_EVENT_TIMED)))
        ZEST_TRY(append_start(lane, work, event));
    const zest_command *command = work->command_count ? work->commands : &marker;
    for (uint32_t left = work->command_count; left > 1; left--)
        ZEST_TRY(zest_lane_append(lane, command++, NULL));
    return zest_lane_append(lane, command, event);
}

static ur_result_t take_event(zest_lane *lane, ur_queue_handle_t queue, ur_command_t type,
                              uint32_t manner, bool is_gathered, zest_event **out_event) {
    unsigned kind =
        (is_gathered ? 0 : lane->event_kind) | (manner & ZEST_TIMED ? ZEST_EVENT_TIMED : 0);
    ZEST_TRY(zest_event_pool_take(lane, kind, out_event));
    zest_event *event = *out_event;
    event->position++;
    event->queue = queue;
    event->type = type;
    event->manner = manner;
    if (ZEST_UNLIKELY(manner & ZEST_TIMED)) {
        event->submitted_on_host = zest_now();
        atomic_init(&event->submitted_on_device, 0);
    }
    return UR_RESULT_SUCCESS;
}

__attribute__((cold)) static void give_up(zest_lane *lane, zest_event *event) {
    if (!lane->first_pending) lane->waits.count = 0;
    if (event && event->partner) zest_event_pool_release(event->partner);
    if (event) zest_event_pool_release(event);
}

ur_result_t zest_lane_submit(zest_lane *lane, ur_queue_handle_t queue, const zest_work *work,
                             uint32_t manner) {
    uint64_t position = atomic_load_explicit(&lane->position, memory_order_relaxed);
    bool is_gathered = position >= lane->direct_until && zest_batch_admits(lane, work, manner);
    zest_event *event = NULL;
    ur_result_t result = UR_RESULT_SUCCESS;
    if (work->out_event) result = take_event(lane, queue, work->type, manner, is_gathered, &event);
    if (ZEST_UNLIKELY(result)) {
        give_up(lane, NULL);
        return result;
    }

    if (is_gathered)
        zest_batch_add(lane, work->command_count ? work->commands : &marker, event);
    else
        result = append_all(lane, work, event);
    /* Work that failed has a position too, since a part of it may be running. */
    atomic_store_explicit(&lane->user, queue, memory_order_relaxed);
    atomic_store_explicit(&lane->position, position + 1, memory_order_release);
    if (ZEST_UNLIKELY(result))
        give_up(lane, event);
    else if (event)
        *work->out_event = event;
    return result;
}
