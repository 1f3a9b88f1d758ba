/* Copies, fills and hints on plain addresses, as Level Zero commands for a queue or a graph. */
#pragma once

#include "ur/graph/graph.h"

/* Where one call of the API sends its commands. */
typedef struct zest_request {
    ur_queue_handle_t queue; /* or NULL, and then these two count: */
    ur_exp_command_buffer_handle_t graph;
    zest_node_links *links;
    bool blocking;
    zest_work work; /* without its commands */
} zest_request;

/* These take the rest from the entry point's parameters, which have the same names everywhere. */
#define ZEST_WORK(command_type)                                                                    \
    ((zest_work){command_type, .wait_count = wait_count, .waits = waits, .out_event = out_event})
#define ZEST_ON_QUEUE(command_type, blocks)                                                        \
    (&(zest_request){.queue = queue, .blocking = (blocks), .work = ZEST_WORK(command_type)})
#define ZEST_IN_GRAPH(command_type)                                                                \
    (&(zest_request){                                                                              \
        .graph = graph,                                                                            \
        .links = &(zest_node_links){dependency_count, dependencies, out_sync_point, out_node},     \
        .work = ZEST_WORK(command_type)})

zest_context *zest_request_context(const zest_request *request);
zest_device *zest_request_device(const zest_request *request);
ur_result_t zest_request_submit(zest_request *request, const zest_command *commands, size_t count);

/* Rows of bytes in slices of rows. The pitches are no smaller than what they step over. */
typedef struct zest_box {
    char *start;
    size_t row_pitch, slice_pitch;
} zest_box;

/* Each of these submits once, even if it has nothing to move. */
ur_result_t zest_transfer_copy(zest_request *request, void *to, const void *from, size_t size);
ur_result_t zest_transfer_copy_box(zest_request *request, zest_box to, zest_box from,
                                   ur_rect_region_t region);
ur_result_t zest_transfer_fill(zest_request *request, void *to, const void *pattern,
                               size_t pattern_size, size_t size);
/* The pattern runs on from the end of one row to the start of the next. */
ur_result_t zest_transfer_fill_rows(zest_request *request, void *to, size_t pitch,
                                    const void *pattern, size_t pattern_size, size_t width,
                                    size_t height);

/* Outside any queue, and complete on return. With no device, they use the context's first. */
ur_result_t zest_copy_now(zest_context *context, zest_device *device, void *to, const void *from,
                          size_t size);
ur_result_t zest_zero_now(zest_context *context, zest_device *device, void *to, size_t size);
