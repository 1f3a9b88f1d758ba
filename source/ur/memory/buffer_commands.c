/* The commands on buffers, for queues and for graphs. */
#include "ur/memory/buffer_object.h"
#include "ur/memory/transfer.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

/* The buffers of one command, and the migrations that it has to wait for. */
typedef struct access {
    zest_buffer_use uses[2];
    uint32_t use_count;
    ur_event_handle_t *waits; /* the request's, and then ours */
    uint32_t first_own_wait, wait_count;
} access;

static ur_result_t add_wait(zest_work *work, access *a, ur_event_handle_t event) {
    if (!a->waits) {
        a->waits = malloc((work->wait_count + ZEST_COUNT(a->uses)) * sizeof *a->waits);
        if (!a->waits) {
            urEventRelease(event);
            return zest_out_of_memory();
        }
        a->first_own_wait = a->wait_count = work->wait_count;
        if (a->wait_count) memcpy(a->waits, work->waits, a->wait_count * sizeof *a->waits);
    }
    a->waits[a->wait_count++] = event;
    work->waits = a->waits;
    work->wait_count = a->wait_count;
    return UR_RESULT_SUCCESS;
}

static ur_result_t begin_access(zest_request *request, access *a, zest_buffer *buffer, bool writes,
                                size_t offset, size_t size, char **out_address) {
    if (buffer->context != zest_request_context(request) &&
        !zest_context_has_device(buffer->context, zest_request_device(request)))
        return zest_fail(UR_RESULT_ERROR_INVALID_CONTEXT, "the buffer's context lacks this device");
    ZEST_TRY(zest_buffer_check_range(buffer, offset, size));
    void *address;
    ZEST_TRY(zest_buffer_address(buffer, zest_request_device(request), &address));
    *out_address = (char *)address + offset;
    if (request->links) {
        a->uses[a->use_count++] = (zest_buffer_use){buffer, writes};
        request->links->buffers = a->uses;
        request->links->buffer_count = a->use_count;
        return UR_RESULT_SUCCESS;
    }
    zest_work *work = &request->work;
    ur_event_handle_t ready;
    ZEST_TRY(
        zest_buffer_migrate(buffer, request->queue, writes, work->wait_count, work->waits, &ready));
    return ready ? add_wait(work, a, ready) : UR_RESULT_SUCCESS;
}

static ur_result_t end_access(access *a, ur_result_t result) {
    for (uint32_t i = a->first_own_wait; i < a->wait_count; i++) urEventRelease(a->waits[i]);
    free(a->waits);
    return result;
}

/* One side of a copy: in a buffer, or else in the program's memory. A pitch of 0 leaves no gap. */
typedef struct place {
    zest_buffer *buffer;
    char *host;
    ur_rect_offset_t origin;
    size_t row_pitch, slice_pitch;
} place;

/* Saturates, so that no overflow passes for a small offset. */
static size_t offset_of(zest_box box, size_t x, size_t y, size_t z) {
    unsigned __int128 rows = (unsigned __int128)y * box.row_pitch,
                      slices = (unsigned __int128)z * box.slice_pitch;
    return rows > SIZE_MAX || slices > SIZE_MAX || x + rows + slices > SIZE_MAX
               ? SIZE_MAX
               : (size_t)(x + rows + slices);
}

static ur_result_t locate(zest_request *request, access *a, place p, bool writes,
                          ur_rect_region_t region, zest_box *out_box) {
    zest_box box = {.row_pitch = p.row_pitch ? p.row_pitch : region.width};
    size_t slice = offset_of(box, 0, region.height, 0);
    box.slice_pitch = p.slice_pitch ? p.slice_pitch : slice;
    if (box.row_pitch < region.width || (region.depth > 1 && box.slice_pitch < slice))
        return zest_fail(UR_RESULT_ERROR_INVALID_SIZE,
                         "pitches of %zu and %zu bytes do not suit %zu rows of %zu", box.row_pitch,
                         box.slice_pitch, (size_t)region.height, (size_t)region.width);
    bool is_empty = !region.width || !region.height || !region.depth;
    size_t offset = offset_of(box, p.origin.x, p.origin.y, p.origin.z);
    size_t span = is_empty ? 0 : offset_of(box, region.width, region.height - 1, region.depth - 1);
    *out_box = box;
    if (p.buffer) return begin_access(request, a, p.buffer, writes, offset, span, &out_box->start);
    if (span >= SIZE_MAX - offset)
        return zest_fail(UR_RESULT_ERROR_INVALID_SIZE, "the region is larger than memory");
    out_box->start = p.host + offset;
    return UR_RESULT_SUCCESS;
}

static ur_result_t copy_box(zest_request *request, place to, place from, ur_rect_region_t region) {
    access a = {0};
    zest_box target, source;
    ur_result_t result = locate(request, &a, from, false, region, &source);
    if (!result) result = locate(request, &a, to, true, region, &target);
    if (result) return end_access(&a, result);
    if (region.height == 1 && region.depth == 1)
        return end_access(&a,
                          zest_transfer_copy(request, target.start, source.start, region.width));
    return end_access(&a, zest_transfer_copy_box(request, target, source, region));
}

static ur_result_t copy(zest_request *request, place to, place from, size_t size) {
    return copy_box(request, to, from, (ur_rect_region_t){size, 1, 1});
}

static ur_result_t fill(zest_request *request, zest_buffer *buffer, const void *pattern,
                        size_t pattern_size, size_t offset, size_t size) {
    access a = {0};
    char *to;
    ur_result_t result = begin_access(request, &a, buffer, true, offset, size, &to);
    return end_access(&a, result ? result
                                 : zest_transfer_fill(request, to, pattern, pattern_size, size));
}

ur_result_t urEnqueueMemBufferRead(ur_queue_handle_t queue, ur_mem_handle_t buffer, bool blocking,
                                   size_t offset, size_t size, void *to, uint32_t wait_count,
                                   const ur_event_handle_t *waits, ur_event_handle_t *out_event) {
    return copy(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_READ, blocking), (place){.host = to},
                (place){buffer, .origin.x = offset}, size);
}

ur_result_t urCommandBufferAppendMemBufferReadExp(
    ur_exp_command_buffer_handle_t graph, ur_mem_handle_t buffer, size_t offset, size_t size,
    void *to, uint32_t dependency_count, const ur_exp_command_buffer_sync_point_t *dependencies,
    uint32_t wait_count, const ur_event_handle_t *waits,
    ur_exp_command_buffer_sync_point_t *out_sync_point, ur_event_handle_t *out_event,
    ur_exp_command_buffer_command_handle_t *out_node) {
    return copy(ZEST_IN_GRAPH(UR_COMMAND_MEM_BUFFER_READ), (place){.host = to},
                (place){buffer, .origin.x = offset}, size);
}

ur_result_t urEnqueueMemBufferWrite(ur_queue_handle_t queue, ur_mem_handle_t buffer, bool blocking,
                                    size_t offset, size_t size, const void *from,
                                    uint32_t wait_count, const ur_event_handle_t *waits,
                                    ur_event_handle_t *out_event) {
    return copy(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_WRITE, blocking),
                (place){buffer, .origin.x = offset}, (place){.host = (char *)from}, size);
}

ur_result_t urCommandBufferAppendMemBufferWriteExp(
    ur_exp_command_buffer_handle_t graph, ur_mem_handle_t buffer, size_t offset, size_t size,
    const void *from, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    return copy(ZEST_IN_GRAPH(UR_COMMAND_MEM_BUFFER_WRITE), (place){buffer, .origin.x = offset},
                (place){.host = (char *)from}, size);
}

ur_result_t urEnqueueMemBufferCopy(ur_queue_handle_t queue, ur_mem_handle_t from,
                                   ur_mem_handle_t to, size_t from_offset, size_t to_offset,
                                   size_t size, uint32_t wait_count, const ur_event_handle_t *waits,
                                   ur_event_handle_t *out_event) {
    return copy(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_COPY, false),
                (place){to, .origin.x = to_offset}, (place){from, .origin.x = from_offset}, size);
}

ur_result_t urCommandBufferAppendMemBufferCopyExp(
    ur_exp_command_buffer_handle_t graph, ur_mem_handle_t from, ur_mem_handle_t to,
    size_t from_offset, size_t to_offset, size_t size, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    return copy(ZEST_IN_GRAPH(UR_COMMAND_MEM_BUFFER_COPY), (place){to, .origin.x = to_offset},
                (place){from, .origin.x = from_offset}, size);
}

ur_result_t urEnqueueMemBufferReadRect(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                       bool blocking, ur_rect_offset_t origin,
                                       ur_rect_offset_t host_origin, ur_rect_region_t region,
                                       size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                                       size_t host_slice_pitch, void *host, uint32_t wait_count,
                                       const ur_event_handle_t *waits,
                                       ur_event_handle_t *out_event) {
    return copy_box(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_READ_RECT, blocking),
                    (place){NULL, host, host_origin, host_row_pitch, host_slice_pitch},
                    (place){buffer, NULL, origin, row_pitch, slice_pitch}, region);
}

ur_result_t urCommandBufferAppendMemBufferReadRectExp(
    ur_exp_command_buffer_handle_t graph, ur_mem_handle_t buffer, ur_rect_offset_t origin,
    ur_rect_offset_t host_origin, ur_rect_region_t region, size_t row_pitch, size_t slice_pitch,
    size_t host_row_pitch, size_t host_slice_pitch, void *host, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    return copy_box(ZEST_IN_GRAPH(UR_COMMAND_MEM_BUFFER_READ_RECT),
                    (place){NULL, host, host_origin, host_row_pitch, host_slice_pitch},
                    (place){buffer, NULL, origin, row_pitch, slice_pitch}, region);
}

ur_result_t urEnqueueMemBufferWriteRect(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                        bool blocking, ur_rect_offset_t origin,
                                        ur_rect_offset_t host_origin, ur_rect_region_t region,
                                        size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                                        size_t host_slice_pitch, void *host, uint32_t wait_count,
                                        const ur_event_handle_t *waits,
                                        ur_event_handle_t *out_event) {
    return copy_box(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_WRITE_RECT, blocking),
                    (place){buffer, NULL, origin, row_pitch, slice_pitch},
                    (place){NULL, host, host_origin, host_row_pitch, host_slice_pitch}, region);
}

ur_result_t urCommandBufferAppendMemBufferWriteRectExp(
    ur_exp_command_buffer_handle_t graph, ur_mem_handle_t buffer, ur_rect_offset_t origin,
    ur_rect_offset_t host_origin, ur_rect_region_t region, size_t row_pitch, size_t slice_pitch,
    size_t host_row_pitch, size_t host_slice_pitch, void *host, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    return copy_box(ZEST_IN_GRAPH(UR_COMMAND_MEM_BUFFER_WRITE_RECT),
                    (place){buffer, NULL, origin, row_pitch, slice_pitch},
                    (place){NULL, host, host_origin, host_row_pitch, host_slice_pitch}, region);
}

ur_result_t urEnqueueMemBufferCopyRect(ur_queue_handle_t queue, ur_mem_handle_t from,
                                       ur_mem_handle_t to, ur_rect_offset_t from_origin,
                                       ur_rect_offset_t to_origin, ur_rect_region_t region,
                                       size_t from_row_pitch, size_t from_slice_pitch,
                                       size_t to_row_pitch, size_t to_slice_pitch,
                                       uint32_t wait_count, const ur_event_handle_t *waits,
                                       ur_event_handle_t *out_event) {
    return copy_box(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_COPY_RECT, false),
                    (place){to, NULL, to_origin, to_row_pitch, to_slice_pitch},
                    (place){from, NULL, from_origin, from_row_pitch, from_slice_pitch}, region);
}

ur_result_t urCommandBufferAppendMemBufferCopyRectExp(
    ur_exp_command_buffer_handle_t graph, ur_mem_handle_t from, ur_mem_handle_t to,
    ur_rect_offset_t from_origin, ur_rect_offset_t to_origin, ur_rect_region_t region,
    size_t from_row_pitch, size_t from_slice_pitch, size_t to_row_pitch, size_t to_slice_pitch,
    uint32_t dependency_count, const ur_exp_command_buffer_sync_point_t *dependencies,
    uint32_t wait_count, const ur_event_handle_t *waits,
    ur_exp_command_buffer_sync_point_t *out_sync_point, ur_event_handle_t *out_event,
    ur_exp_command_buffer_command_handle_t *out_node) {
    return copy_box(ZEST_IN_GRAPH(UR_COMMAND_MEM_BUFFER_COPY_RECT),
                    (place){to, NULL, to_origin, to_row_pitch, to_slice_pitch},
                    (place){from, NULL, from_origin, from_row_pitch, from_slice_pitch}, region);
}

ur_result_t urEnqueueMemBufferFill(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                   const void *pattern, size_t pattern_size, size_t offset,
                                   size_t size, uint32_t wait_count, const ur_event_handle_t *waits,
                                   ur_event_handle_t *out_event) {
    return fill(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_FILL, false), buffer, pattern, pattern_size,
                offset, size);
}

ur_result_t urCommandBufferAppendMemBufferFillExp(
    ur_exp_command_buffer_handle_t graph, ur_mem_handle_t buffer, const void *pattern,
    size_t pattern_size, size_t offset, size_t size, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    return fill(ZEST_IN_GRAPH(UR_COMMAND_MEM_BUFFER_FILL), buffer, pattern, pattern_size, offset,
                size);
}

ur_result_t urEnqueueMemBufferMap(ur_queue_handle_t queue, ur_mem_handle_t buffer, bool blocking,
                                  ur_map_flags_t flags, size_t offset, size_t size,
                                  uint32_t wait_count, const ur_event_handle_t *waits,
                                  ur_event_handle_t *out_event, void **out_memory) {
    ZEST_TRY(zest_buffer_check_range(buffer, offset, size));
    zest_mapping mapping = {.offset = offset, .size = size, .writes = flags != UR_MAP_FLAG_READ};
    ZEST_TRY(zest_buffer_add_mapping(buffer, &mapping));
    /* Where the mapping is the buffer itself, this copies nothing. */
    ur_result_t result = copy(ZEST_ON_QUEUE(UR_COMMAND_MEM_BUFFER_MAP, blocking),
                              (place){.host = mapping.memory}, (place){buffer, .origin.x = offset},
                              flags & UR_MAP_FLAG_WRITE_INVALIDATE_REGION ? 0 : size);
    if (result) zest_buffer_remove_mapping(buffer, &mapping);
    *out_memory = result ? NULL : mapping.memory;
    return result;
}

ur_result_t urEnqueueMemUnmap(ur_queue_handle_t queue, ur_mem_handle_t buffer, void *memory,
                              uint32_t wait_count, const ur_event_handle_t *waits,
                              ur_event_handle_t *out_event) {
    zest_mapping mapping;
    ZEST_TRY(zest_buffer_find_mapping(buffer, memory, &mapping));
    zest_request *request = ZEST_ON_QUEUE(UR_COMMAND_MEM_UNMAP, false);
    ZEST_TRY(mapping.writes ? copy(request, (place){buffer, .origin.x = mapping.offset},
                                   (place){.host = memory}, mapping.size)
                            : zest_request_submit(request, NULL, 0));
    return zest_buffer_remove_mapping(buffer, &mapping);
}
