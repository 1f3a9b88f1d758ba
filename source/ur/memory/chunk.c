#include "ur/memory/chunk.h"

#include "ur/memory/peer.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

_Atomic uint64_t zest_usm_generation;

static bool needs_relaxed_limit(const zest_context *context, size_t size) {
    for (uint32_t i = 0; i < context->device_count; i++)
        if (size > context->devices[i]->properties.maxMemAllocSize)
            return context->platform->has.relaxed_allocation_limits;
    return false;
}

static ze_result_t allocate(const zest_context *context, const zest_memory_kind *kind, size_t size,
                            size_t alignment, void **out_memory) {
    static const ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
        .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    const void *chain = needs_relaxed_limit(context, size) ? &relaxed : NULL;
    ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, chain,
                                            kind->device_flags};
    ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC,
                                        kind->type == UR_USM_TYPE_HOST ? chain : NULL,
                                        kind->host_flags};
    ze_device_handle_t device = kind->device ? kind->device->ze : NULL;
    switch (kind->type) {
    case UR_USM_TYPE_HOST:
        return zeMemAllocHost(context->ze, &on_host, size, alignment, out_memory);
    case UR_USM_TYPE_DEVICE:
        return zeMemAllocDevice(context->ze, &on_device, size, alignment, device, out_memory);
    default:
        return zeMemAllocShared(context->ze, &on_device, &on_host, size, alignment, device,
                                out_memory);
    }
}

/* Intel's driver commits device memory only here, so this is where it reports a shortage. A
 * kernel's indirect access covers its own device's allocations, but not those of its peers. */
static ze_result_t make_resident(const zest_context *context, zest_device *owner, void *memory,
                                 size_t size) {
    ze_result_t result = zeContextMakeMemoryResident(context->ze, owner->ze, memory, size);
    for (uint32_t i = 0; !result && i < context->device_count; i++) {
        zest_device *peer = context->devices[i];
        if (peer != owner && zest_device_reaches(peer, owner))
            result = zeContextMakeMemoryResident(context->ze, peer->ze, memory, size);
    }
    bool is_absent =
        result == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE || result == ZE_RESULT_ERROR_UNINITIALIZED;
    return is_absent ? ZE_RESULT_SUCCESS : result;
}

static ur_result_t obtain(zest_context *context, const zest_memory_kind *kind, size_t size,
                          size_t alignment, void **out_memory) {
    ze_result_t result = allocate(context, kind, size, alignment, out_memory);
    if (!result && kind->type == UR_USM_TYPE_DEVICE) {
        result = make_resident(context, kind->device, *out_memory, size);
        if (result) zest_driver_free(context, *out_memory);
    }
    switch (result) {
    case ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY: return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    case ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY: return UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    case ZE_RESULT_ERROR_UNSUPPORTED_SIZE:
        return zest_fail(UR_RESULT_ERROR_INVALID_USM_SIZE,
                         "%zu bytes are more than the driver can allocate at once", size);
    case ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT:
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "the driver cannot align to %zu bytes",
                         alignment);
    default: return zest_translate(result, "allocating memory");
    }
}

ur_result_t zest_chunk_create(zest_context *context, const zest_memory_kind *kind,
                              zest_chunk_shape shape, zest_chunk **out_chunk) {
    zest_chunk *chunk = malloc(sizeof *chunk + shape.block_count * sizeof *chunk->blocks);
    if (!chunk) return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    size_t size = shape.block_size * shape.block_count;
    void *memory;
    ur_result_t result = obtain(context, kind, size, shape.alignment, &memory);
    if (result) {
        free(chunk);
        return result;
    }
    *chunk = (zest_chunk){memory, size, shape.block_size};
    for (size_t i = shape.block_count; i--;) {
        chunk->blocks[i] =
            (zest_block){chunk->base + i * shape.block_size, 0, chunk, chunk->free_blocks};
        chunk->free_blocks = &chunk->blocks[i];
    }
    *out_chunk = chunk;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_driver_free(zest_context *context, void *memory) {
    atomic_fetch_add(&zest_usm_generation, 1);
    return ZEST_ZE_DESTROY(zeMemFree, context->ze, memory);
}

void zest_chunk_destroy(zest_context *context, zest_chunk *chunk) {
    zest_driver_free(context, chunk->base);
    free(chunk);
}

/* The last entry that starts at or below an address, or else the first. The map is not empty. */
static zest_chunk_entry *nearest(const zest_chunk_map *map, uintptr_t address) {
    zest_chunk_entry *entry = map->items;
    for (size_t count = map->count; count > 1; count -= count / 2)
        entry = entry[count / 2].base <= address ? entry + count / 2 : entry;
    return entry;
}

bool zest_chunk_map_add(zest_chunk_map *map, zest_chunk *chunk) {
    if (!zest_array_reserve(map, 1)) return false;
    uintptr_t base = (uintptr_t)chunk->base;
    zest_chunk_entry *entry = map->count ? nearest(map, base) : map->items;
    if (map->count && entry->base < base) entry++;
    memmove(entry + 1, entry, (size_t)(map->items + map->count++ - entry) * sizeof *entry);
    *entry = (zest_chunk_entry){base, chunk};
    return true;
}

void zest_chunk_map_remove(zest_chunk_map *map, const zest_chunk *chunk) {
    zest_chunk_entry *entry = nearest(map, (uintptr_t)chunk->base);
    memmove(entry, entry + 1, (size_t)(map->items + --map->count - entry) * sizeof *entry);
}

zest_block *zest_chunk_map_find(const zest_chunk_map *map, const void *address) {
    if (!map->count) return NULL;
    zest_chunk *chunk = nearest(map, (uintptr_t)address)->chunk;
    size_t offset = (uintptr_t)address - (uintptr_t)chunk->base;
    return offset < chunk->size ? &chunk->blocks[offset / chunk->block_size] : NULL;
}
