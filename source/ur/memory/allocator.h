/* The pools of a context, and freed memory on its way back to them.
 *
 * A freed block may still be in use, so it waits in a batch with marks of the work that had been
 * submitted. Small frees only join a list, which becomes a batch when it grows or when a pool runs
 * dry. Safe from any thread, with no queue locked. */
#pragma once

#include "base/lock.h"
#include "ur/memory/pool.h"

struct zest_usm {
    zest_lock lock; /* guards what follows and every pool; no driver is called under it */
    zest_context *context;
    zest_pool *pool; /* for allocations that name none */
    LIST_HEAD(, ur_usm_pool_handle_t_) pools;
    zest_chunk_map chunks;

    zest_block *freed; /* not yet in a batch */
    size_t freed_bytes;
    TAILQ_HEAD(zest_freed_batch_list, zest_freed_batch) batches; /* oldest first */
    size_t batched_bytes;

    zest_chunk_list evicted; /* for zest_allocator_unlock() */
};

/* Releases the lock, and then returns the evicted chunks to the driver. */
void zest_allocator_unlock(zest_usm *usm);

/* `queue` is NULL, or an in-order queue that will order every use of the memory. Then memory that
 * was freed on it can be reused before its work is complete. */
ur_result_t zest_allocator_allocate(zest_pool *pool, const zest_allocation_request *request,
                                    ur_queue_handle_t queue, void **out_memory);

/* Frees memory that only the work submitted to `queue`, and what that waits for, still uses. */
ur_result_t zest_allocator_free_on_queue(zest_usm *usm, void *memory, ur_queue_handle_t queue);

/* Gives the pools the freed memory whose work is complete, or with `wait` all of it. */
ur_result_t zest_allocator_settle(zest_usm *usm, bool wait);

typedef struct zest_allocation {
    ur_usm_type_t type; /* UR_USM_TYPE_UNKNOWN for other memory, and then the rest is zero */
    char *base;
    size_t size;
    zest_device *device;
    zest_pool *pool; /* NULL unless the program can name it */
} zest_allocation;

/* Describes the allocation, ours or made directly with Level Zero, that holds an address. */
ur_result_t zest_allocator_describe(zest_usm *usm, const void *address, zest_allocation *out);
