#include "driver/list.h"

#include "driver/context.h"
#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/report.h"
#include "driver/wait.h"

#include <stdlib.h>
#include <string.h>

static ze_result_t create(zest_context *context, zest_device *device, uint32_t group,
                          zest_list **out_list) {
    ZEST_TRY(zest_context_check_device(context, device));
    if (zest_engine_count(device, group) == 0)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the device has no queue group %u",
                         group);
    zest_list *list = calloc(1, sizeof *list);
    if (!list) return zest_out_of_memory();
    list->context = context;
    list->device = device;
    list->group = group;
    zest_recording_init(&list->recording, device);
    zest_context_retain(context);
    *out_list = list;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_create(zest_context *context, zest_device *device,
                             const ze_command_list_desc_t *desc, zest_list **out_list) {
    bool is_mutable = zest_chained(desc->pNext, ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC);
    if (is_mutable) ZEST_TRY(zest_require_extension(ZE_MUTABLE_COMMAND_LIST_EXP_NAME));
    ZEST_TRY(create(context, device, desc->commandQueueGroupOrdinal, out_list));
    (*out_list)->in_order = desc->flags & ZE_COMMAND_LIST_FLAG_IN_ORDER;
    (*out_list)->is_mutable = is_mutable;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_create_immediate(zest_context *context, zest_device *device,
                                       const ze_command_queue_desc_t *desc, zest_list **out_list) {
    zest_list *list;
    ZEST_TRY(create(context, device, desc->ordinal, &list));
    list->index = desc->index;
    list->in_order = desc->flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER;
    list->synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    ze_result_t result = zest_engine_take_ring(device, desc, &list->ring);
    if (result == ZE_RESULT_SUCCESS)
        *out_list = list;
    else
        zest_list_destroy(list);
    return result;
}

ze_result_t zest_list_destroy(zest_list *list) {
    ZEST_TRY(zest_recording_check_idle(&list->recording));
    if (list->ring) zest_submit_finish(list->ring);
    zest_recording_finish(&list->recording);
    if (list->clock_slot)
        list->device->backend->release(list->device, ZE_MEMORY_TYPE_HOST, list->clock_slot,
                                       sizeof(uint64_t));
    zest_context_release(list->context);
    free(list);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_close(zest_list *list) {
    return list->ring ? ZE_RESULT_SUCCESS : zest_recording_close(&list->recording);
}

ze_result_t zest_list_reset(zest_list *list) {
    if (list->ring) return zest_list_host_synchronize(list, ZEST_FOREVER);
    ZEST_TRY(zest_recording_check_idle(&list->recording));
    zest_recording_clear(&list->recording);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t require_immediate(const zest_list *list, const char *action) {
    if (list->ring) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "only an immediate list %s", action);
}

ze_result_t zest_list_host_synchronize(zest_list *list, uint64_t timeout) {
    ZEST_TRY(require_immediate(list, "can be waited for"));
    return zest_synchronize((zest_condition){.mark = zest_ring_end(list->ring)}, timeout);
}

ze_result_t zest_list_check_events(const zest_list *list, const zest_events *events) {
    for (uint32_t i = 0; i < events->wait_count; i++) {
        const zest_event *event = events->waits ? events->waits[i] : NULL;
        if (!event) return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "wait event %u is null", i);
        if (event->counter_based && !event->attached)
            return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "wait event %u is counter-based, and nothing signals it yet", i);
    }
    if (!events->signal || !events->signal->counter_based) return ZE_RESULT_SUCCESS;
    if (!list->in_order)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "only an in-order list can signal a counter-based event");
    if (!(events->signal->counter_based &
          (list->ring ? ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_IMMEDIATE
                      : ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_NON_IMMEDIATE)))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "the counter-based event's pool is not for %s lists",
                         list->ring ? "immediate" : "regular");
    return ZE_RESULT_SUCCESS;
}

void zest_list_attach(const zest_list *list, zest_event *signal) {
    if (!signal) return;
    atomic_store_explicit(&signal->in_regular_list, !list->ring, memory_order_relaxed);
    atomic_store_explicit(&signal->attached, true, memory_order_relaxed);
}

static ze_result_t begin_immediate(zest_ring *ring, size_t size, const zest_events *events) {
    ZEST_TRY(zest_submit_reserve(ring, events->wait_count, size));
    for (uint32_t i = 0; i < events->wait_count; i++)
        zest_submit_wait(ring, zest_event_condition(events->waits[i]));
    zest_submit_start(ring, events->signal);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_begin(zest_list *list, size_t size, const zest_events *events,
                            void **out_commands) {
    ZEST_TRY(zest_list_check_events(list, events));
    if (!list->ring) return zest_recording_add(&list->recording, size, events, out_commands);
    ZEST_TRY(begin_immediate(list->ring, size, events));
    *out_commands = zest_submit_open(list->ring, events->signal);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_end(zest_list *list, size_t size, const zest_events *events) {
    zest_list_attach(list, events->signal);
    if (!list->ring) return ZE_RESULT_SUCCESS;
    zest_submit_close(list->ring, size, events->signal);
    zest_submit_publish(list->ring);
    return list->synchronous ? zest_list_host_synchronize(list, ZEST_FOREVER) : ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_append(zest_list *list, const zest_command *command,
                             const zest_events *events) {
    if (!command && !events->signal && !events->wait_count) return ZE_RESULT_SUCCESS;
    size_t size = command ? command->size : 0;
    void *place;
    ZEST_TRY(zest_list_begin(list, size, events, &place));
    if (command) memcpy(place, command, size);
    return zest_list_end(list, size, events);
}

ze_result_t zest_lists_check(zest_ring *ring, uint32_t count, zest_list **lists) {
    for (uint32_t i = 0; i < count; i++) {
        const zest_list *list = lists[i];
        if (list->ring || !list->recording.closed)
            return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "list %u is not a closed regular list", i);
        if (list->device != ring->device ||
            (list->group == ZEST_COPY_GROUP) != ring->request.copy_only)
            return zest_fail(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
                             "list %u was made for another device or queue group", i);
        if (list->recording.prints) ZEST_TRY(zest_report_prepare_messages(ring));
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_lists_submit(zest_ring *ring, uint32_t count, zest_list **lists) {
    for (uint32_t i = 0; i < count; i++)
        ZEST_TRY(zest_recording_submit(&lists[i]->recording, ring));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_append_lists(zest_list *list, uint32_t count, zest_list **lists,
                                   zest_event *signal, uint32_t wait_count, zest_event **waits) {
    zest_events events = {signal, wait_count, waits};
    zest_ring *ring = list->ring;
    ZEST_TRY(zest_require_extension(ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME));
    ZEST_TRY(require_immediate(list, "can run other lists"));
    ZEST_TRY(zest_list_check_events(list, &events));
    ZEST_TRY(zest_lists_check(ring, count, lists));

    ZEST_TRY(begin_immediate(ring, 0, &events));
    if (wait_count) zest_submit_close(ring, 0, NULL);
    ze_result_t result = zest_lists_submit(ring, count, lists);
    if (result == ZE_RESULT_SUCCESS && (signal || list->synchronous)) {
        result = zest_submit_reserve(ring, 0, 0);
        if (result == ZE_RESULT_SUCCESS) {
            zest_submit_open(ring, signal);
            return zest_list_end(list, 0, &events);
        }
    }
    zest_submit_publish(ring);
    return result;
}

ze_result_t zest_list_get_device(zest_list *list, zest_device **out_device) {
    *out_device = list->device;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_get_context(zest_list *list, zest_context **out_context) {
    *out_context = list->context;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_get_ordinal(zest_list *list, uint32_t *out_ordinal) {
    *out_ordinal = list->group;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_get_index(zest_list *list, uint32_t *out_index) {
    ZEST_TRY(require_immediate(list, "has an index"));
    *out_index = list->index;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_list_is_immediate(zest_list *list, ze_bool_t *out_immediate) {
    *out_immediate = list->ring != NULL;
    return ZE_RESULT_SUCCESS;
}
