/* The one description of a command, which queues, batches and graphs all append to Level Zero
 * lists. A description owns nothing; whatever keeps one copies what it points to. */
#pragma once

#include "zest/ur.h"

#include <level_zero/ze_api.h>

typedef enum zest_command_kind {
    ZEST_COMMAND_MARKER, /* only waits and signals */
    ZEST_COMMAND_LAUNCH,
    ZEST_COMMAND_COPY,
    ZEST_COMMAND_COPY_REGION,
    ZEST_COMMAND_FILL,
    ZEST_COMMAND_PREFETCH,
    ZEST_COMMAND_ADVISE,
    ZEST_COMMAND_LIST, /* runs a closed regular list */
} zest_command_kind;

/* The arguments of zeCommandListAppendMemoryCopyRegion. */
typedef struct zest_regions {
    ze_copy_region_t to, from;
    uint32_t to_pitch, to_slice_pitch, from_pitch, from_slice_pitch;
} zest_regions;

/* Its values are valid for Level Zero: no size is 0, and a pattern's size is a power of two within
 * zest_queue_max_fill_pattern() or zest_device_max_fill_pattern(). */
typedef struct zest_command {
    zest_command_kind kind;
    union {
        const struct zest_launch *launch;
        struct {
            void *to;
            const void *from;
            size_t size;
        } copy;
        struct {
            void *to;
            const void *from;
            const zest_regions *regions;
        } copy_region;
        struct {
            void *to;
            const void *pattern;
            size_t pattern_size, size;
        } fill;
        struct {
            const void *memory;
            size_t size;
            ze_memory_advice_t advice;
        } range; /* to prefetch or advise on */
        ze_command_list_handle_t list;
    };
} zest_command;

typedef struct zest_cleanup {
    void (*function)(void *data);
    void *data;
} zest_cleanup;

typedef struct zest_buffer_use {
    ur_mem_handle_t buffer;
    bool writes;
} zest_buffer_use;

/* What one call of the API asks of a queue or graph. */
typedef struct zest_work {
    ur_command_t type;
    uint32_t command_count; /* they run in order; with none, the work only waits and signals */
    const zest_command *commands;
    uint32_t wait_count;
    const ur_event_handle_t *waits;
    ur_event_handle_t *out_event; /* or NULL */
} zest_work;

/* The Level Zero events around one append. */
typedef struct zest_sync {
    ze_event_handle_t signal;
    uint32_t wait_count;
    ze_event_handle_t *waits;
} zest_sync;

/* `list` belongs to `device`. Only an immediate list takes ZEST_COMMAND_LIST. */
ur_result_t zest_command_append(const zest_command *command, ur_device_handle_t device,
                                ze_command_list_handle_t list, const zest_sync *sync);

/* The bytes, a multiple of 8, that a copy of what the command points to takes. */
size_t zest_command_payload_size(const zest_command *command);

/* A description like `command` that points into `payload` instead. */
zest_command zest_command_copy(const zest_command *command, void *payload);

static inline size_t zest_whole_words(size_t bytes) {
    return (bytes + 7) & ~(size_t)7;
}
