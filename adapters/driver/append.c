/* Appends other than launches. Lists run in order, so a barrier is only its events. */
#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/list.h"
#include "driver/memory.h"
#include "driver/mutable.h"

#include <string.h>

#define HEADER(type, command_kind) {.size = sizeof(type), .kind = (command_kind)}

static const zest_events no_events;

static bool is_pageable(const zest_list *list, const void *pointer) {
    return !list->device->facts.system_memory &&
           zest_memory_find(list->device->driver, pointer).type == ZE_MEMORY_TYPE_UNKNOWN;
}

static ze_result_t require_device_access(const zest_list *list, const void *pointer,
                                         const char *what) {
    if (zest_reaches_system_memory(list->device) ||
        zest_memory_find(list->device->driver, pointer).type != ZE_MEMORY_TYPE_UNKNOWN)
        return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                     "%s, %p, is not memory that the driver allocated", what, pointer);
}

ze_result_t zest_append_barrier(zest_list *list, zest_event *signal, uint32_t wait_count,
                                zest_event **waits) {
    return zest_list_append(list, NULL, &(zest_events){signal, wait_count, waits});
}

ze_result_t zest_append_ranges_barrier(zest_list *list, uint32_t range_count, const size_t *sizes,
                                       const void **ranges, zest_event *signal, uint32_t wait_count,
                                       zest_event **waits) {
    (void)range_count, (void)sizes, (void)ranges;
    return zest_append_barrier(list, signal, wait_count, waits);
}

ze_result_t zest_append_signal(zest_list *list, zest_event *event) {
    return zest_append_barrier(list, event, 0, NULL);
}

ze_result_t zest_append_wait(zest_list *list, uint32_t count, zest_event **events) {
    return zest_append_barrier(list, NULL, count, events);
}

ze_result_t zest_append_reset(zest_list *list, zest_event *event) {
    if (event->counter_based)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "a counter-based event cannot be reset");
    zest_flag_command reset = {HEADER(reset, ZEST_COMMAND_RESET), {.flag = &event->flag}};
    return zest_list_append(list, &reset.header, &no_events);
}

static zest_copy line_copy(const zest_list *list, void *to, const void *from, size_t size) {
    zest_copy copy = {HEADER(copy, ZEST_COMMAND_COPY), to, from, size, .height = 1, .depth = 1};
    copy.header.pageable = is_pageable(list, to) || is_pageable(list, from);
    return copy;
}

static ze_result_t append_copy(zest_list *list, const zest_copy *copy, const zest_events *events) {
    ZEST_TRY(zest_mutable_refuse_pending_id(list));
    return zest_list_append(list, copy->width && copy->height ? &copy->header : NULL, events);
}

ze_result_t zest_append_copy(zest_list *list, void *to, const void *from, size_t size,
                             zest_event *signal, uint32_t wait_count, zest_event **waits) {
    zest_copy copy = line_copy(list, to, from, size);
    return append_copy(list, &copy, &(zest_events){signal, wait_count, waits});
}

ze_result_t zest_append_copy_from_context(zest_list *list, void *to, zest_context *context,
                                          const void *from, size_t size, zest_event *signal,
                                          uint32_t wait_count, zest_event **waits) {
    (void)context; /* all contexts of a driver share its memory */
    return zest_append_copy(list, to, from, size, signal, wait_count, waits);
}

/* A depth of 0 means two dimensions, and the slice pitch is then ignored. */
static size_t region_offset(const ze_copy_region_t *region, size_t pitch, size_t slice_pitch) {
    return region->originX + region->originY * pitch +
           (region->depth ? region->originZ * slice_pitch : 0);
}

ze_result_t zest_append_copy_region(zest_list *list, void *to, const ze_copy_region_t *to_region,
                                    uint32_t to_pitch, uint32_t to_slice_pitch, const void *from,
                                    const ze_copy_region_t *from_region, uint32_t from_pitch,
                                    uint32_t from_slice_pitch, zest_event *signal,
                                    uint32_t wait_count, zest_event **waits) {
    if (to_region->width != from_region->width || to_region->height != from_region->height ||
        to_region->depth != from_region->depth)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the regions of a copy differ in size");
    zest_copy copy =
        line_copy(list, (char *)to + region_offset(to_region, to_pitch, to_slice_pitch),
                  (const char *)from + region_offset(from_region, from_pitch, from_slice_pitch),
                  to_region->width);
    copy.height = to_region->height;
    copy.depth = to_region->depth ? to_region->depth : 1;
    copy.to_pitch = to_pitch;
    copy.to_slice_pitch = to_slice_pitch;
    copy.from_pitch = from_pitch;
    copy.from_slice_pitch = from_slice_pitch;
    return append_copy(list, &copy, &(zest_events){signal, wait_count, waits});
}

ze_result_t zest_append_fill(zest_list *list, void *to, const void *pattern, size_t pattern_size,
                             size_t size, zest_event *signal, uint32_t wait_count,
                             zest_event **waits) {
    size_t limit = zest_limits.max_pattern_bytes[list->group];
    if (__builtin_popcountl(pattern_size) != 1 || pattern_size > limit)
        return zest_fail(ZE_RESULT_ERROR_INVALID_SIZE,
                         "a fill pattern has %zu bytes, not a power of two up to %zu", pattern_size,
                         limit);
    zest_events events = {signal, wait_count, waits};
    if (size == 0) return zest_list_append(list, NULL, &events);
    ZEST_TRY(zest_mutable_refuse_pending_id(list));
    ZEST_TRY(require_device_access(list, to, "the destination of a fill"));

    uint32_t bytes = zest_command_size(sizeof(zest_fill) + pattern_size);
    void *place;
    ZEST_TRY(zest_list_begin(list, bytes, &events, &place));
    zest_fill *fill = place;
    *fill = (zest_fill){{.size = bytes, .kind = ZEST_COMMAND_FILL}, to, size, pattern_size};
    memcpy(fill->pattern, pattern, pattern_size);
    return zest_list_end(list, bytes, &events);
}

/* Whether a hint about the range applies. The size is cut to the allocation. */
static bool is_shared(const zest_list *list, const void *start, size_t *size) {
    zest_allocation found = zest_memory_find(list->device->driver, start);
    if (found.type != ZE_MEMORY_TYPE_SHARED) return false;
    size_t rest = found.start + found.size - (const char *)start;
    if (*size > rest) *size = rest;
    return *size > 0;
}

ze_result_t zest_append_prefetch(zest_list *list, const void *start, size_t size) {
    ZEST_TRY(require_device_access(list, start, "the start of a prefetch"));
    if (!is_shared(list, start, &size)) return ZE_RESULT_SUCCESS;
    zest_prefetch prefetch = {HEADER(prefetch, ZEST_COMMAND_PREFETCH), start, size};
    return zest_list_append(list, &prefetch.header, &no_events);
}

ze_result_t zest_append_advice(zest_list *list, zest_device *device, const void *start, size_t size,
                               ze_memory_advice_t advice) {
    ZEST_TRY(require_device_access(list, start, "the start of an advised range"));
    if (device->backend->advise && is_shared(list, start, &size))
        device->backend->advise(device, start, size, advice);
    return ZE_RESULT_SUCCESS;
}

/* The device writes the clock to memory of its own first if it cannot reach the destination. */
ze_result_t zest_append_timestamp(zest_list *list, uint64_t *to, zest_event *signal,
                                  uint32_t wait_count, zest_event **waits) {
    struct {
        zest_timestamp timestamp;
        zest_copy copy;
    } commands = {{HEADER(zest_timestamp, ZEST_COMMAND_TIMESTAMP), to}};
    size_t size = sizeof commands.timestamp;
    if (is_pageable(list, to)) {
        zest_device *device = list->device;
        if (!list->clock_slot)
            ZEST_TRY(device->backend->allocate(device, ZE_MEMORY_TYPE_HOST, sizeof *to,
                                               ZEST_CACHE_LINE, &list->clock_slot));
        commands.timestamp.to = list->clock_slot;
        commands.copy = line_copy(list, to, list->clock_slot, sizeof *to);
        size = sizeof commands;
    }
    zest_events events = {signal, wait_count, waits};
    void *place;
    ZEST_TRY(zest_list_begin(list, size, &events, &place));
    memcpy(place, &commands, size);
    return zest_list_end(list, size, &events);
}

ze_result_t zest_append_query_timestamps(zest_list *list, uint32_t count, zest_event **timed,
                                         void *to, const size_t *offsets, zest_event *signal,
                                         uint32_t wait_count, zest_event **waits) {
    for (uint32_t i = 0; i < count; i++) ZEST_TRY(zest_event_require_times(timed[i]));
    zest_events events = {signal, wait_count, waits};
    size_t size = 2 * sizeof(zest_copy) * count;
    void *place;
    ZEST_TRY(zest_list_begin(list, size, &events, &place));
    zest_copy *copy = place;
    for (uint32_t i = 0; i < count; i++) {
        const ze_kernel_timestamp_data_t *times = timed[i]->times;
        char *result =
            (char *)to + (offsets ? offsets[i] : i * sizeof(ze_kernel_timestamp_result_t));
        *copy++ = line_copy(list, result, times, sizeof *times);                 /* global */
        *copy++ = line_copy(list, result + sizeof *times, times, sizeof *times); /* context */
    }
    return zest_list_end(list, size, &events);
}
