#include "ur/memory/pool.h"

#include "base/settings.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    KIBIBYTE = 1024,
    SMALLEST_BLOCK = 64,
    FULL_ALIGNMENT = 256, /* what GPUs want for their widest accesses */
    LARGEST_SMALL_BLOCK = 256 * KIBIBYTE,
    LARGE_CLASS = ZEST_SIZE_CLASSES - 1,
    SMALLEST_CHUNK = 64 * KIBIBYTE, /* a page of Intel's GPUs */
    FEWEST_BLOCKS = 8,
    MOST_BLOCKS = 1 << 16,
    MOST_IDLE_CHUNKS = 1024, /* bounds the search for a large one */
};

zest_pool *zest_pool_create(zest_context *context) {
    zest_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    zest_handle_init(&pool->handle);
    pool->context = context;
    pool->idle_limit = MIN(zest_setting_number(ZEST_SETTING_POOL_MEGABYTES), SIZE_MAX >> 20) << 20;
    pool->largest_pooled = pool->idle_limit ? SIZE_MAX : 0;
    pool->smallest_chunk = SMALLEST_CHUNK;
    TAILQ_INIT(&pool->idle);
    return pool;
}

void zest_pool_destroy(zest_pool *pool) {
    for (zest_heap *heap = pool->heaps, *next; heap; heap = next) {
        next = heap->next;
        free(heap);
    }
    free(pool);
}

zest_heap *zest_pool_heap(zest_pool *pool, const zest_memory_kind *kind) {
    for (zest_heap *heap = pool->heaps; heap; heap = heap->next)
        if (heap->kind.type == kind->type && heap->kind.device == kind->device &&
            heap->kind.device_flags == kind->device_flags &&
            heap->kind.host_flags == kind->host_flags)
            return heap;
    zest_heap *heap = malloc(sizeof *heap);
    if (!heap) return NULL;
    *heap = (zest_heap){*kind, pool, pool->heaps};
    return pool->heaps = heap;
}

/* The classes are 64 and 128 bytes, multiples of 256 up to 2048, and then four to each doubling.
 * A multiple of an alignment falls in a class whose size is a multiple of it too. */
static uint32_t class_of(const zest_pool *pool, const zest_allocation_request *request) {
    if (request->size > MIN(pool->largest_pooled, LARGEST_SMALL_BLOCK) ||
        request->alignment > SMALLEST_CHUNK)
        return LARGE_CLASS;
    size_t last = (request->size - 1) | (MAX(request->alignment, SMALLEST_BLOCK) - 1);
    if (last < 2 * SMALLEST_BLOCK) return (uint32_t)(last / SMALLEST_BLOCK);
    size_t units = last / FULL_ALIGNMENT;
    uint32_t doublings = (uint32_t)(61 - __builtin_clzll(units | 4));
    return 2 + 4 * doublings + (uint32_t)(units >> doublings);
}

static size_t size_of_class(uint32_t size_class) {
    if (size_class < 2) return (size_t)SMALLEST_BLOCK << size_class;
    size_t step = size_class - 2;
    return FULL_ALIGNMENT * (step < 4 ? step + 1 : (step % 4 + 5) << (step / 4 - 1));
}

/* A driver that cannot let the host and a device use shared memory at once moves whole allocations
 * between them, so neighbours in a chunk would pull it from under each other. */
static bool may_divide_chunks(const zest_heap *heap) {
    if (heap->kind.type != UR_USM_TYPE_SHARED) return true;
    const zest_device *device = heap->kind.device;
    return device && device->access.sharedSingleDeviceAllocCapabilities &
                         ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT;
}

zest_chunk_shape zest_heap_chunk_shape(const zest_heap *heap,
                                       const zest_allocation_request *request) {
    uint32_t size_class = class_of(heap->pool, request);
    if (size_class == LARGE_CLASS)
        return (zest_chunk_shape){request->size, 1, MAX(request->alignment, FULL_ALIGNMENT)};
    size_t size = size_of_class(size_class);
    size_t count = MIN(MAX(heap->pool->smallest_chunk / size, FEWEST_BLOCKS), MOST_BLOCKS);
    return (zest_chunk_shape){size, may_divide_chunks(heap) ? count : 1,
                              MIN(size & -size, SMALLEST_CHUNK)};
}

bool zest_block_suits(const zest_block *block, const zest_allocation_request *request) {
    const zest_chunk *chunk = block->chunk;
    if (chunk->size_class != class_of(chunk->heap->pool, request)) return false;
    return chunk->size_class != LARGE_CLASS ||
           (chunk->block_size >= request->size &&
            chunk->block_size - request->size <= request->size / 4 &&
            !((uintptr_t)block->address & (MAX(request->alignment, 1) - 1)));
}

static void stop_idling(zest_pool *pool, zest_chunk *chunk) {
    TAILQ_REMOVE(&pool->idle, chunk, in_idle);
    pool->idle_bytes -= chunk->size;
    pool->idle_count--;
}

static zest_block *take_block(zest_chunk *chunk) {
    zest_block *block = chunk->free_blocks;
    chunk->free_blocks = block->next;
    chunk->used_blocks++;
    if (!chunk->free_blocks) LIST_REMOVE(chunk, in_class);
    return block;
}

zest_block *zest_heap_take(zest_heap *heap, const zest_allocation_request *request) {
    uint32_t size_class = class_of(heap->pool, request);
    zest_chunk *chunk = LIST_FIRST(&heap->open[size_class]);
    if (size_class == LARGE_CLASS)
        while (chunk && !zest_block_suits(chunk->blocks, request))
            chunk = LIST_NEXT(chunk, in_class);
    if (!chunk) return NULL;
    if (!chunk->used_blocks) stop_idling(heap->pool, chunk);
    return take_block(chunk);
}

zest_block *zest_heap_take_from_new(zest_heap *heap, const zest_allocation_request *request,
                                    zest_chunk *chunk) {
    zest_pool *pool = heap->pool;
    chunk->heap = heap;
    chunk->size_class = class_of(pool, request);
    LIST_INSERT_HEAD(&heap->open[chunk->size_class], chunk, in_class);
    pool->reserved += chunk->size;
    pool->most_reserved = MAX(pool->most_reserved, pool->reserved);
    return take_block(chunk);
}

static void evict(zest_pool *pool, zest_chunk *chunk, zest_chunk_list *evicted) {
    stop_idling(pool, chunk);
    LIST_REMOVE(chunk, in_class);
    pool->reserved -= chunk->size;
    TAILQ_INSERT_TAIL(evicted, chunk, in_idle);
}

static void start_idling(zest_pool *pool, zest_chunk *chunk, zest_chunk_list *evicted) {
    TAILQ_INSERT_TAIL(&pool->idle, chunk, in_idle);
    pool->idle_bytes += chunk->size;
    pool->idle_count++;
    size_t limit = pool->is_released ? 0 : MAX(pool->idle_limit, pool->release_threshold);
    if (chunk->size > limit ||
        (chunk->size_class == LARGE_CLASS && chunk->size > pool->largest_pooled))
        evict(pool, chunk, evicted);
    while (pool->idle_bytes > limit || pool->idle_count > MOST_IDLE_CHUNKS)
        evict(pool, TAILQ_FIRST(&pool->idle), evicted);
}

void zest_pool_recycle(zest_block *block, zest_chunk_list *evicted) {
    zest_chunk *chunk = block->chunk;
    if (!chunk->free_blocks)
        LIST_INSERT_HEAD(&chunk->heap->open[chunk->size_class], chunk, in_class);
    block->next = chunk->free_blocks;
    chunk->free_blocks = block;
    if (!--chunk->used_blocks) start_idling(chunk->heap->pool, chunk, evicted);
}

void zest_pool_trim(zest_pool *pool, size_t bytes, zest_chunk_list *evicted) {
    while (pool->idle_count && pool->reserved > bytes)
        evict(pool, TAILQ_FIRST(&pool->idle), evicted);
}
