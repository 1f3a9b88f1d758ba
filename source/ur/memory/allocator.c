#include "ur/memory/allocator.h"

#include "ur/memory/transfer.h"
#include "ur/progress.h"
#include "ur/result.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    BATCH_BYTES = 1 << 20,
    QUEUE_REUSE_SEARCH = 64, /* batches */
};

typedef struct zest_freed_batch {
    zest_block *blocks;
    size_t bytes;
    zest_marks marks;
    ur_queue_handle_t queue; /* that its one block was freed on, or NULL; only ever compared */
    TAILQ_ENTRY(zest_freed_batch) in_context;
} zest_freed_batch;

static void destroy_batch(zest_freed_batch *batch) {
    free(batch->marks.items);
    free(batch);
}

ur_result_t zest_usm_create(ur_context_handle_t context, zest_usm **out_usm) {
    zest_usm *usm = calloc(1, sizeof *usm);
    if (!usm || !(usm->pool = zest_pool_create(context))) {
        free(usm);
        return zest_out_of_memory();
    }
    usm->context = context;
    usm->pool->is_built_in = true;
    LIST_INSERT_HEAD(&usm->pools, usm->pool, in_context);
    TAILQ_INIT(&usm->batches);
    TAILQ_INIT(&usm->evicted);
    *out_usm = usm;
    return UR_RESULT_SUCCESS;
}

void zest_usm_destroy(zest_usm *usm) {
    if (!usm) return;
    for (zest_freed_batch *batch = TAILQ_FIRST(&usm->batches), *next; batch; batch = next) {
        next = TAILQ_NEXT(batch, in_context);
        destroy_batch(batch);
    }
    zest_array_each (entry, &usm->chunks) zest_chunk_destroy(usm->context, entry->chunk);
    for (zest_pool *pool = LIST_FIRST(&usm->pools), *next; pool; pool = next) {
        next = LIST_NEXT(pool, in_context);
        zest_pool_destroy(pool);
    }
    free(usm->chunks.items);
    free(usm);
}

void zest_allocator_unlock(zest_usm *usm) {
    for (zest_pool *pool = LIST_FIRST(&usm->pools), *next; pool; pool = next) {
        next = LIST_NEXT(pool, in_context);
        if (!pool->is_released || pool->reserved) continue;
        LIST_REMOVE(pool, in_context);
        zest_pool_destroy(pool);
    }
    zest_chunk *first = TAILQ_FIRST(&usm->evicted);
    for (zest_chunk *chunk = first; chunk; chunk = TAILQ_NEXT(chunk, in_idle))
        zest_chunk_map_remove(&usm->chunks, chunk);
    TAILQ_INIT(&usm->evicted);
    zest_lock_release(&usm->lock);
    for (zest_chunk *chunk = first, *next; chunk; chunk = next) {
        next = TAILQ_NEXT(chunk, in_idle);
        zest_chunk_destroy(usm->context, chunk);
    }
}

static void recycle_locked(zest_usm *usm, zest_block *blocks) {
    for (zest_block *block = blocks, *next; block; block = next) {
        next = block->next;
        zest_pool_recycle(block, &usm->evicted);
    }
}

/* Holds blocks back until the work submitted so far is complete. */
static ur_result_t hold_locked(zest_usm *usm, zest_block *blocks, size_t bytes,
                               ur_queue_handle_t queue) {
    zest_marks marks = {0};
    ur_result_t result = zest_context_mark(usm->context, &marks);
    if (!result && !marks.count) {
        recycle_locked(usm, blocks);
        return UR_RESULT_SUCCESS;
    }
    zest_freed_batch *batch = result ? NULL : malloc(sizeof *batch);
    if (!batch) {
        free(marks.items);
        return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    *batch = (zest_freed_batch){blocks, bytes, marks, queue};
    TAILQ_INSERT_TAIL(&usm->batches, batch, in_context);
    usm->batched_bytes += bytes;
    return UR_RESULT_SUCCESS;
}

static ur_result_t check_batch(zest_freed_batch *batch, bool wait) {
    for (zest_marks *marks = &batch->marks; marks->count; marks->count--) {
        zest_mark mark = marks->items[marks->count - 1];
        if (wait)
            ZEST_TRY(zest_mark_wait(mark));
        else if (!zest_mark_is_reached(mark))
            break;
    }
    return UR_RESULT_SUCCESS;
}

__attribute__((noinline)) ur_result_t zest_allocator_settle(zest_usm *usm, bool wait) {
    zest_lock_acquire(&usm->lock);
    /* Without memory for a batch, the blocks stay where they are until the next time. */
    if (usm->freed && !hold_locked(usm, usm->freed, usm->freed_bytes, NULL)) {
        usm->freed = NULL;
        usm->freed_bytes = 0;
    }
    ur_result_t result = UR_RESULT_SUCCESS;
    for (zest_freed_batch *batch; (batch = TAILQ_FIRST(&usm->batches));) {
        TAILQ_REMOVE(&usm->batches, batch, in_context);
        zest_allocator_unlock(usm);
        result = check_batch(batch, wait);
        zest_lock_acquire(&usm->lock);
        if (batch->marks.count) {
            TAILQ_INSERT_HEAD(&usm->batches, batch, in_context);
            break;
        }
        usm->batched_bytes -= batch->bytes;
        recycle_locked(usm, batch->blocks);
        destroy_batch(batch);
    }
    zest_allocator_unlock(usm);
    return result;
}

static zest_block *reuse_on_queue_locked(zest_usm *usm, const zest_heap *heap,
                                         const zest_allocation_request *request,
                                         ur_queue_handle_t queue) {
    zest_freed_batch *batch = TAILQ_LAST(&usm->batches, zest_freed_batch_list);
    for (int left = QUEUE_REUSE_SEARCH; batch && left--;
         batch = TAILQ_PREV(batch, zest_freed_batch_list, in_context)) {
        zest_block *block = batch->blocks;
        if (batch->queue != queue || block->chunk->heap != heap ||
            !zest_block_suits(block, request))
            continue;
        TAILQ_REMOVE(&usm->batches, batch, in_context);
        usm->batched_bytes -= batch->bytes;
        destroy_batch(batch);
        return block;
    }
    return NULL;
}

static bool has_room_locked(const zest_pool *pool, size_t size) {
    return !pool->maximum_size ||
           (size <= pool->maximum_size && pool->used <= pool->maximum_size - size);
}

static void *hand_out_locked(zest_pool *pool, zest_block *block, size_t size) {
    block->size = size;
    pool->used += size;
    pool->most_used = MAX(pool->most_used, pool->used);
    return block->address;
}

/* Allocates from the memory that the pool already has, or gives NULL. */
static void *take(zest_pool *pool, const zest_allocation_request *request,
                  ur_queue_handle_t queue) {
    zest_usm *usm = pool->context->usm;
    zest_lock_acquire(&usm->lock);
    zest_heap *heap = zest_pool_heap(pool, &request->kind);
    zest_block *block = NULL;
    if (heap && has_room_locked(pool, request->size)) {
        if (queue) block = reuse_on_queue_locked(usm, heap, request, queue);
        if (!block) block = zest_heap_take(heap, request);
    }
    void *memory = block ? hand_out_locked(pool, block, request->size) : NULL;
    zest_lock_release(&usm->lock);
    return memory;
}

/* Like zest_chunk_create(), this logs no shortage of memory. */
static ur_result_t grow(zest_pool *pool, const zest_allocation_request *request,
                        void **out_memory) {
    zest_context *context = pool->context;
    zest_usm *usm = context->usm;
    zest_lock_acquire(&usm->lock);
    zest_heap *heap = zest_pool_heap(pool, &request->kind);
    bool has_room = has_room_locked(pool, request->size);
    zest_lock_release(&usm->lock);
    if (!heap) return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    if (!has_room)
        return zest_fail(UR_RESULT_ERROR_OUT_OF_RESOURCES,
                         "%zu more bytes exceed the pool's maximum size of %zu", request->size,
                         pool->maximum_size);

    zest_chunk *chunk;
    ZEST_TRY(
        zest_chunk_create(context, &request->kind, zest_heap_chunk_shape(heap, request), &chunk));
    ur_result_t result =
        pool->zeroes_chunks ? zest_zero_now(context, request->kind.device, chunk->base, chunk->size)
                            : UR_RESULT_SUCCESS;
    zest_lock_acquire(&usm->lock);
    if (!result && !zest_chunk_map_add(&usm->chunks, chunk))
        result = UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    if (!result)
        *out_memory =
            hand_out_locked(pool, zest_heap_take_from_new(heap, request, chunk), request->size);
    zest_lock_release(&usm->lock);
    if (result) zest_chunk_destroy(context, chunk);
    return result;
}

static bool is_shortage(ur_result_t result) {
    return result == UR_RESULT_ERROR_OUT_OF_HOST_MEMORY ||
           result == UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
}

__attribute__((noinline)) static ur_result_t
allocate_slowly(zest_pool *pool, const zest_allocation_request *request, void **out_memory) {
    zest_usm *usm = pool->context->usm;
    ZEST_TRY(zest_allocator_settle(usm, false));
    if ((*out_memory = take(pool, request, NULL))) return UR_RESULT_SUCCESS;
    ur_result_t result = grow(pool, request, out_memory);
    if (!is_shortage(result)) return result;

    ZEST_TRY(zest_allocator_settle(usm, true));
    if ((*out_memory = take(pool, request, NULL))) return UR_RESULT_SUCCESS;
    zest_lock_acquire(&usm->lock);
    for (zest_pool *other = LIST_FIRST(&usm->pools); other; other = LIST_NEXT(other, in_context))
        zest_pool_trim(other, 0, &usm->evicted);
    zest_allocator_unlock(usm);
    result = grow(pool, request, out_memory);
    return is_shortage(result) ? zest_fail(result, "no memory is left for %zu bytes", request->size)
                               : result;
}

ur_result_t zest_allocator_allocate(zest_pool *pool, const zest_allocation_request *request,
                                    ur_queue_handle_t queue, void **out_memory) {
    if (ZEST_UNLIKELY(!request->size)) {
        *out_memory = NULL;
        return zest_fail(UR_RESULT_ERROR_INVALID_USM_SIZE, "an allocation cannot be empty");
    }
    *out_memory = take(pool, request, queue);
    return ZEST_LIKELY(*out_memory) ? UR_RESULT_SUCCESS
                                    : allocate_slowly(pool, request, out_memory);
}

ur_result_t zest_usm_allocate(ur_context_handle_t context, ur_device_handle_t device,
                              ur_usm_type_t type, size_t size, void **out_memory) {
    zest_allocation_request request = {{type, device}, size};
    return zest_allocator_allocate(context->usm->pool, &request, NULL, out_memory);
}

static ur_result_t not_allocated(const void *memory) {
    return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                     "%p is not the start of a live allocation of this context", memory);
}

/* The program may give us memory that it allocated with Level Zero. */
__attribute__((noinline)) static ur_result_t free_foreign(zest_usm *usm, void *memory) {
    zest_allocation allocation;
    ZEST_TRY(zest_allocator_describe(usm, memory, &allocation));
    if (!memory || allocation.base != memory) return not_allocated(memory);
    ZEST_TRY(zest_context_finish(usm->context));
    return zest_driver_free(usm->context, memory);
}

static ur_result_t release(zest_usm *usm, void *memory, ur_queue_handle_t queue) {
    zest_lock_acquire(&usm->lock);
    zest_block *block = zest_chunk_map_find(&usm->chunks, memory);
    if (ZEST_UNLIKELY(!block || block->address != memory || !block->size)) {
        zest_lock_release(&usm->lock);
        return block ? not_allocated(memory) : free_foreign(usm, memory);
    }
    size_t bytes = block->chunk->block_size;
    block->chunk->heap->pool->used -= block->size;
    block->size = 0;
    block->next = NULL;
    if (queue && !hold_locked(usm, block, bytes, queue)) {
        zest_allocator_unlock(usm);
        return zest_allocator_settle(usm, false);
    }
    block->next = usm->freed;
    usm->freed = block;
    usm->freed_bytes += bytes;
    /* Waiting bounds the memory that a program which runs ahead of its device can tie up. */
    bool must_wait = usm->freed_bytes + usm->batched_bytes > usm->pool->idle_limit;
    bool is_full = usm->freed_bytes >= BATCH_BYTES;
    zest_lock_release(&usm->lock);
    return ZEST_UNLIKELY(must_wait || is_full) ? zest_allocator_settle(usm, must_wait)
                                               : UR_RESULT_SUCCESS;
}

__attribute__((flatten)) ur_result_t zest_usm_free(ur_context_handle_t context, void *memory) {
    return release(context->usm, memory, NULL);
}

ur_result_t zest_allocator_free_on_queue(zest_usm *usm, void *memory, ur_queue_handle_t queue) {
    return release(usm, memory, queue);
}

static ur_result_t describe_foreign(const zest_context *context, const void *address,
                                    zest_allocation *out) {
    ze_memory_allocation_properties_t properties = {ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ze_device_handle_t device = NULL;
    ZEST_TRY(ZEST_ZE(zeMemGetAllocProperties, context->ze, address, &properties, &device));
    switch (properties.type) {
    case ZE_MEMORY_TYPE_HOST: out->type = UR_USM_TYPE_HOST; break;
    case ZE_MEMORY_TYPE_DEVICE: out->type = UR_USM_TYPE_DEVICE; break;
    case ZE_MEMORY_TYPE_SHARED: out->type = UR_USM_TYPE_SHARED; break;
    default: return UR_RESULT_SUCCESS;
    }
    out->device = device ? zest_device_find(context->platform, device) : NULL;
    return ZEST_ZE(zeMemGetAddressRange, context->ze, address, (void **)&out->base, &out->size);
}

ur_result_t zest_allocator_describe(zest_usm *usm, const void *address, zest_allocation *out) {
    *out = (zest_allocation){UR_USM_TYPE_UNKNOWN};
    zest_lock_acquire(&usm->lock);
    const zest_block *block = zest_chunk_map_find(&usm->chunks, address);
    if (block && block->size) {
        const zest_heap *heap = block->chunk->heap;
        bool has_handle = heap->pool != usm->pool && !heap->pool->is_released;
        *out = (zest_allocation){heap->kind.type, block->address, block->size, heap->kind.device,
                                 has_handle ? heap->pool : NULL};
    }
    zest_lock_release(&usm->lock);
    return block || !address ? UR_RESULT_SUCCESS : describe_foreign(usm->context, address, out);
}
