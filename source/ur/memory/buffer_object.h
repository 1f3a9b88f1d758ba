/* What buffers are made of.
 *
 * If every device of the context shares the host's memory, a buffer is one host allocation, or the
 * program's own array, and mapping it copies nothing. Otherwise each device gets a replica when it
 * first uses the buffer. A sub-buffer is a window on the storage of its root. */
#pragma once

#include "ur/buffer.h"
#include "ur/context.h"

enum { ZEST_MOST_REPLICAS = 64 };

typedef struct zest_replica {
    char *_Atomic memory;
    bool is_borrowed;
    ur_event_handle_t ready; /* the last migration to it, or NULL */
} zest_replica;

/* A part of the root that ends at `end` and starts where the one before ends. */
typedef struct zest_extent {
    size_t end;
    uint64_t holders; /* a bit for each replica that is up to date; none before the first write */
} zest_extent;

typedef struct zest_mapping {
    char *memory;
    size_t offset, size;
    bool writes;
    bool is_staged; /* `memory` is a host allocation of its own */
} zest_mapping;

typedef struct ur_mem_handle_t_ {
    zest_handle handle;
    zest_context *context;
    ur_mem_flags_t flags;
    struct ur_mem_handle_t_ *root; /* itself, unless it is a sub-buffer */
    size_t offset, size;           /* in the root */

    pthread_mutex_t mutex; /* guards the arrays and the replicas' events */
    ZEST_ARRAY(zest_mapping) mappings;

    /* The rest counts only in a root. */
    char *host;         /* where mappings lie, or NULL if they are staged */
    bool lies_on_host;  /* its one replica is host memory */
    bool awaits_upload; /* `host` has the contents, and no replica does yet */
    ZEST_ARRAY(zest_extent) extents;
    uint32_t replica_count; /* one, or one for each device of the context */
    zest_replica replicas[];
} zest_buffer;

ur_result_t zest_buffer_check_range(const zest_buffer *buffer, size_t offset, size_t size);

/* The position of a device's replica in a root. */
uint32_t zest_buffer_replica_of(const zest_buffer *root, const zest_device *device);

/* Makes a device's replica the only one that is up to date, outside any queue. */
ur_result_t zest_buffer_move_now(zest_buffer *buffer, zest_device *device);

/* Adding sets the mapping's `memory` and `is_staged`. */
ur_result_t zest_buffer_add_mapping(zest_buffer *buffer, zest_mapping *mapping);
ur_result_t zest_buffer_find_mapping(zest_buffer *buffer, const void *memory, zest_mapping *out);
ur_result_t zest_buffer_remove_mapping(zest_buffer *buffer, const zest_mapping *mapping);
