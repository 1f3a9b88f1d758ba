/* Commands that only order other work: markers, barriers, timestamps and the program's own. */
#include "ur/buffer.h"
#include "ur/queue/state.h"
#include "ur/result.h"

#include <stdlib.h>

static ur_result_t migrate(zest_queue *queue, const zest_work *work, const zest_buffer_use *uses,
                           size_t use_count, zest_events *waits) {
    if (!zest_array_reserve(waits, work->wait_count + use_count)) return zest_out_of_memory();
    for (uint32_t i = 0; i < work->wait_count; i++) waits->items[waits->count++] = work->waits[i];
    for (const zest_buffer_use *use = uses; use < uses + use_count; use++) {
        zest_event *ready = NULL;
        if (use->buffer && zest_buffer_migrates(use->buffer))
            ZEST_TRY(zest_buffer_migrate(use->buffer, queue, use->writes, work->wait_count,
                                         work->waits, &ready));
        if (ready) waits->items[waits->count++] = ready;
    }
    return UR_RESULT_SUCCESS;
}

__attribute__((noinline)) ur_result_t
zest_queue_submit_using(ur_queue_handle_t queue, const zest_work *work, uint32_t manner,
                        ur_event_handle_t after, const zest_buffer_use *uses, size_t use_count) {
    bool migrates = false;
    for (size_t i = 0; i < use_count; i++)
        migrates |= uses[i].buffer && zest_buffer_migrates(uses[i].buffer);
    if (!migrates || (work->wait_count && !work->waits))
        return zest_queue_submit_as(queue, work, manner, after);

    zest_events waits = {0};
    ur_result_t result = migrate(queue, work, uses, use_count, &waits);
    zest_work later = *work;
    later.waits = waits.items;
    later.wait_count = (uint32_t)waits.count;
    if (!result) result = zest_queue_submit_as(queue, &later, manner, after);
    for (size_t i = work->wait_count; i < waits.count; i++) urEventRelease(waits.items[i]);
    free(waits.items);
    return result;
}

/* With no events to wait for, a marker follows all earlier work. */
static ur_result_t submit_marker(zest_queue *queue, ur_command_t type, uint32_t manner,
                                 uint32_t wait_count, const ur_event_handle_t *waits,
                                 ur_event_handle_t *out_event) {
    zest_event *event = NULL;
    bool needs_event = (manner & ZEST_BEFORE_ALL) && !queue->in_order;
    zest_work work = {type, 0, NULL, wait_count, waits, out_event ?: needs_event ? &event : NULL};
    ur_result_t result =
        zest_queue_submit_as(queue, &work, manner | (wait_count ? 0 : ZEST_AFTER_ALL), NULL);
    zest_event_drop(event);
    return result;
}

ur_result_t urEnqueueEventsWait(ur_queue_handle_t queue, uint32_t wait_count,
                                const ur_event_handle_t *waits, ur_event_handle_t *out_event) {
    return submit_marker(queue, UR_COMMAND_EVENTS_WAIT, 0, wait_count, waits, out_event);
}

ur_result_t urEnqueueEventsWaitWithBarrierExt(ur_queue_handle_t queue,
                                              const ur_exp_enqueue_ext_properties_t *properties,
                                              uint32_t wait_count, const ur_event_handle_t *waits,
                                              ur_event_handle_t *out_event) {
    bool is_gentle =
        properties && (properties->flags & UR_EXP_ENQUEUE_EXT_FLAG_LOW_POWER_EVENTS_SUPPORT);
    return submit_marker(queue, UR_COMMAND_EVENTS_WAIT_WITH_BARRIER,
                         ZEST_BEFORE_ALL | (is_gentle ? ZEST_LOW_POWER : 0), wait_count, waits,
                         out_event);
}

ur_result_t urEnqueueEventsWaitWithBarrier(ur_queue_handle_t queue, uint32_t wait_count,
                                           const ur_event_handle_t *waits,
                                           ur_event_handle_t *out_event) {
    return urEnqueueEventsWaitWithBarrierExt(queue, NULL, wait_count, waits, out_event);
}

ur_result_t urEnqueueTimestampRecordingExp(ur_queue_handle_t queue, bool blocking,
                                           uint32_t wait_count, const ur_event_handle_t *waits,
                                           ur_event_handle_t *out_event) {
    zest_event *event;
    ZEST_TRY(submit_marker(queue, UR_COMMAND_TIMESTAMP_RECORDING_EXP,
                           ZEST_TIMED | ZEST_INSTANT | ZEST_AT_ONCE, wait_count, waits, &event));
    ur_result_t result = blocking ? zest_event_wait(event) : UR_RESULT_SUCCESS;
    if (result)
        urEventRelease(event);
    else
        *out_event = event;
    return result;
}

/* The program appends to the queue's native list, between two markers there. */
ur_result_t urEnqueueNativeCommandExp(ur_queue_handle_t queue,
                                      ur_exp_enqueue_native_command_function_t function, void *data,
                                      uint32_t buffer_count, const ur_mem_handle_t *buffers,
                                      const ur_exp_enqueue_native_command_properties_t *properties,
                                      uint32_t wait_count, const ur_event_handle_t *waits,
                                      ur_event_handle_t *out_event) {
    (void)properties;
    ZEST_TRY(urQueueGetNativeHandle(queue, NULL, &(ur_native_handle_t){0}));
    zest_buffer_use *uses = calloc(buffer_count + 1, sizeof *uses);
    if (!uses) return zest_out_of_memory();
    for (uint32_t i = 0; i < buffer_count; i++) uses[i] = (zest_buffer_use){buffers[i], true};
    zest_event *start = NULL;
    zest_work work = {UR_COMMAND_ENQUEUE_NATIVE_EXP,
                      0,
                      NULL,
                      wait_count,
                      waits,
                      out_event && (queue->manner & ZEST_TIMED) ? &start : NULL};
    ur_result_t result =
        zest_queue_submit_using(queue, &work, ZEST_FIRST_LANE, NULL, uses, buffer_count);
    free(uses);
    ZEST_TRY(result);

    function(queue, data);
    work = (zest_work){UR_COMMAND_ENQUEUE_NATIVE_EXP, .out_event = out_event};
    result = zest_queue_submit_as(queue, &work, ZEST_FIRST_LANE, NULL);
    if (!result && start) zest_event_start_at(*out_event, start);
    zest_event_drop(start);
    return result;
}
