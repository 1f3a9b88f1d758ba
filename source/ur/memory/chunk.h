/* A chunk is one allocation of the driver's, divided into blocks of one size. The records are on
 * the host, since the host may be unable to touch the memory itself. */
#pragma once

#include "ur/context.h"

#include <sys/queue.h>

typedef struct zest_memory_kind {
    ur_usm_type_t type;
    zest_device *device; /* NULL for host memory, and for shared memory that prefers none */
    ze_device_mem_alloc_flags_t device_flags;
    ze_host_mem_alloc_flags_t host_flags;
} zest_memory_kind;

typedef struct zest_block {
    char *address;
    size_t size; /* as the program asked for it; 0 unless the block is allocated */
    struct zest_chunk *chunk;
    struct zest_block *next;
} zest_block;

typedef struct zest_chunk {
    char *base;
    size_t size, block_size;
    zest_block *free_blocks;

    /* The pool's. */
    struct zest_heap *heap;
    uint32_t size_class, used_blocks;
    LIST_ENTRY(zest_chunk) in_class;
    TAILQ_ENTRY(zest_chunk) in_idle;

    zest_block blocks[];
} zest_chunk;

typedef struct zest_chunk_shape {
    size_t block_size, block_count, alignment;
} zest_chunk_shape;

/* Logs nothing if the driver is out of memory, since the caller may yet find some. */
ur_result_t zest_chunk_create(zest_context *context, const zest_memory_kind *kind,
                              zest_chunk_shape shape, zest_chunk **out_chunk);
void zest_chunk_destroy(zest_context *context, zest_chunk *chunk);

/* Returns any allocation to the driver, at once. */
ur_result_t zest_driver_free(zest_context *context, void *memory);

/* Chunks by address. Zeroed memory is an empty map. Not thread-safe. */
typedef struct zest_chunk_entry {
    uintptr_t base;
    zest_chunk *chunk;
} zest_chunk_entry;

typedef ZEST_ARRAY(zest_chunk_entry) zest_chunk_map;

bool zest_chunk_map_add(zest_chunk_map *map, zest_chunk *chunk);
void zest_chunk_map_remove(zest_chunk_map *map, const zest_chunk *chunk);

/* The block, allocated or not, that holds an address, or NULL. */
zest_block *zest_chunk_map_find(const zest_chunk_map *map, const void *address);
