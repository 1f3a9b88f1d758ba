/* A pool hands out the blocks of its chunks, and keeps chunks that fall idle up to a limit. It
 * calls no driver and takes no lock: allocator.c does both. */
#pragma once

#include "ur/memory/chunk.h"

/* Small sizes are rounded up to a class and share chunks. The last class holds all larger ones. */
enum { ZEST_SIZE_CLASSES = 39 };

/* A pool's chunks of one kind. */
typedef struct zest_heap {
    zest_memory_kind kind;
    struct ur_usm_pool_handle_t_ *pool;
    struct zest_heap *next;
    LIST_HEAD(, zest_chunk) open[ZEST_SIZE_CLASSES]; /* those with a free block */
} zest_heap;

typedef TAILQ_HEAD(zest_chunk_list, zest_chunk) zest_chunk_list;

typedef struct ur_usm_pool_handle_t_ {
    zest_handle handle;
    zest_context *context;
    zest_heap *heaps;

    /* In bytes. */
    size_t largest_pooled; /* larger allocations go straight to the driver, and back */
    size_t smallest_chunk;
    size_t idle_limit;
    size_t release_threshold; /* raises the idle limit */
    size_t maximum_size;      /* of all allocations together; 0 if there is none */
    size_t used, most_used, reserved, most_reserved, idle_bytes;

    zest_chunk_list idle; /* oldest first */
    size_t idle_count;

    bool zeroes_chunks;
    zest_device *device; /* of a pool for queue-ordered allocation, or NULL */
    bool is_built_in;    /* the context owns it */
    bool is_current;     /* the program chose it for its device */
    bool is_released;    /* it lasts only until its allocations are freed */
    LIST_ENTRY(ur_usm_pool_handle_t_) in_context;
} zest_pool;

typedef struct zest_allocation_request {
    zest_memory_kind kind;
    size_t size;
    size_t alignment; /* a power of two, or 0 */
} zest_allocation_request;

/* NULL if memory ran out. Destroying a pool leaves its chunks alone. */
zest_pool *zest_pool_create(zest_context *context);
void zest_pool_destroy(zest_pool *pool);

/* Finds or makes the heap for a kind of memory. NULL if memory ran out. */
zest_heap *zest_pool_heap(zest_pool *pool, const zest_memory_kind *kind);

/* A free block for the request, or NULL if the heap needs a new chunk of the shape below. */
zest_block *zest_heap_take(zest_heap *heap, const zest_allocation_request *request);
zest_chunk_shape zest_heap_chunk_shape(const zest_heap *heap,
                                       const zest_allocation_request *request);
zest_block *zest_heap_take_from_new(zest_heap *heap, const zest_allocation_request *request,
                                    zest_chunk *chunk);

/* Whether a block is as good for the request as one that zest_heap_take() would give. */
bool zest_block_suits(const zest_block *block, const zest_allocation_request *request);

/* Takes back a block that no device uses. Chunks that the pool gives up move to `evicted`. */
void zest_pool_recycle(zest_block *block, zest_chunk_list *evicted);

/* Gives up idle chunks until the pool has no more than `bytes` in all, or none is left. */
void zest_pool_trim(zest_pool *pool, size_t bytes, zest_chunk_list *evicted);
