#include "ur/info.h"
#include "ur/memory/allocator.h"
#include "ur/memory/buffer_object.h"
#include "ur/memory/transfer.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

enum {
    ACCESS_FLAGS = UR_MEM_FLAG_READ_WRITE | UR_MEM_FLAG_WRITE_ONLY | UR_MEM_FLAG_READ_ONLY,
    HOST_DATA_FLAGS = UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER,
};

static bool all_integrated(const zest_context *context) {
    for (uint32_t i = 0; i < context->device_count; i++)
        if (!(context->devices[i]->properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED))
            return false;
    return true;
}

static bool all_reach_plain_memory(const zest_context *context) {
    for (uint32_t i = 0; i < context->device_count; i++)
        if (!(context->devices[i]->access.sharedSystemAllocCapabilities &
              ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC))
            return false;
    return true;
}

static zest_buffer *create(zest_context *context, ur_mem_flags_t flags, size_t size,
                           uint32_t replica_count) {
    zest_buffer *buffer = calloc(1, sizeof *buffer + replica_count * sizeof *buffer->replicas);
    if (!buffer) return NULL;
    if (replica_count > 1 && !zest_array_push(&buffer->extents, (zest_extent){size})) {
        free(buffer);
        return NULL;
    }
    zest_handle_init(&buffer->handle);
    pthread_mutex_init(&buffer->mutex, NULL);
    urContextRetain(context);
    buffer->context = context;
    buffer->flags = flags;
    buffer->root = buffer;
    buffer->size = size;
    buffer->replica_count = replica_count;
    return buffer;
}

uint32_t zest_buffer_replica_of(const zest_buffer *root, const zest_device *device) {
    for (; root->replica_count > 1 && device; device = device->parent)
        for (uint32_t i = 0; i < root->replica_count; i++)
            if (root->context->devices[i] == device) return i;
    return 0;
}

/* The first replica gets the contents that the buffer was created with, if any. */
static ur_result_t allocate_replica(zest_buffer *root, uint32_t index, const void *contents) {
    zest_context *context = root->context;
    zest_device *device = root->lies_on_host ? NULL : context->devices[index];
    void *memory;
    ZEST_TRY(zest_usm_allocate(context, device, device ? UR_USM_TYPE_DEVICE : UR_USM_TYPE_HOST,
                               root->size, &memory));
    ur_result_t result = UR_RESULT_SUCCESS;
    if (contents && device) result = zest_copy_now(context, device, memory, contents, root->size);
    if (contents && !device) memcpy(memory, contents, root->size);
    if (result) {
        zest_usm_free(context, memory);
        return result;
    }
    if (contents)
        zest_array_each (extent, &root->extents) extent->holders = UINT64_C(1) << index;
    root->awaits_upload = false;
    atomic_store_explicit(&root->replicas[index].memory, memory, memory_order_release);
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_buffer_address(ur_mem_handle_t buffer, ur_device_handle_t device,
                                void **out_address) {
    zest_buffer *root = buffer->root;
    uint32_t index = zest_buffer_replica_of(root, device);
    zest_replica *replica = &root->replicas[index];
    ur_result_t result = UR_RESULT_SUCCESS;
    if (ZEST_UNLIKELY(!replica->memory)) {
        pthread_mutex_lock(&root->mutex);
        if (!replica->memory)
            result = allocate_replica(root, index, root->awaits_upload ? root->host : NULL);
        pthread_mutex_unlock(&root->mutex);
    }
    if (!result) *out_address = replica->memory + buffer->offset;
    return result;
}

static void borrow(zest_buffer *buffer, uint32_t index, void *memory) {
    buffer->replicas[index] = (zest_replica){memory, .is_borrowed = true};
    zest_array_each (extent, &buffer->extents) extent->holders = UINT64_C(1) << index;
}

static ur_result_t adopt_host_data(zest_buffer *buffer, void *host) {
    if (buffer->flags & UR_MEM_FLAG_USE_HOST_POINTER) {
        buffer->host = host;
        if (buffer->lies_on_host && all_reach_plain_memory(buffer->context))
            borrow(buffer, 0, host);
        else
            buffer->awaits_upload = true;
    } else if (host || buffer->lies_on_host) {
        ZEST_TRY(allocate_replica(buffer, 0, host));
        if (buffer->lies_on_host) buffer->host = buffer->replicas->memory;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t urMemBufferCreate(ur_context_handle_t context, ur_mem_flags_t flags, size_t size,
                              const ur_buffer_properties_t *properties,
                              ur_mem_handle_t *out_buffer) {
    void *host = properties ? properties->pHost : NULL;
    if (!size) return zest_fail(UR_RESULT_ERROR_INVALID_BUFFER_SIZE, "a buffer cannot be empty");
    if (!host != !(flags & HOST_DATA_FLAGS))
        return zest_fail(UR_RESULT_ERROR_INVALID_HOST_PTR,
                         "a host pointer and a flag to use or copy it come only together");
    bool on_host = all_integrated(context) || context->device_count > ZEST_MOST_REPLICAS;
    zest_buffer *buffer = create(context, flags, size, on_host ? 1 : context->device_count);
    if (!buffer) return zest_out_of_memory();
    buffer->lies_on_host = on_host;
    ur_result_t result = adopt_host_data(buffer, host);
    if (result)
        urMemRelease(buffer);
    else
        *out_buffer = buffer;
    return result;
}

ur_result_t urMemBufferCreateWithNativeHandle(ur_native_handle_t native,
                                              ur_context_handle_t context,
                                              const ur_mem_native_properties_t *properties,
                                              ur_mem_handle_t *out_buffer) {
    char *memory = (char *)native;
    zest_allocation allocation;
    ZEST_TRY(zest_allocator_describe(context->usm, memory, &allocation));
    bool is_owned = properties && properties->isNativeHandleOwned;
    size_t offset = (uintptr_t)memory - (uintptr_t)allocation.base;
    if (offset >= allocation.size || (is_owned && offset))
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "%p is not an allocation of this context",
                         (void *)memory);
    bool on_host = allocation.type != UR_USM_TYPE_DEVICE;
    bool has_replicas = !on_host && context->device_count <= ZEST_MOST_REPLICAS;
    zest_buffer *buffer = create(context, UR_MEM_FLAG_READ_WRITE, allocation.size - offset,
                                 has_replicas ? context->device_count : 1);
    if (!buffer) return zest_out_of_memory();
    uint32_t index = zest_buffer_replica_of(buffer, allocation.device);
    borrow(buffer, index, memory);
    buffer->replicas[index].is_borrowed = !is_owned;
    buffer->lies_on_host = on_host;
    buffer->host = on_host ? memory : NULL;
    *out_buffer = buffer;
    return UR_RESULT_SUCCESS;
}

ur_result_t urMemBufferPartition(ur_mem_handle_t parent, ur_mem_flags_t flags,
                                 ur_buffer_create_type_t type, const ur_buffer_region_t *region,
                                 ur_mem_handle_t *out_buffer) {
    ur_mem_flags_t access = flags & ACCESS_FLAGS;
    ur_mem_flags_t restriction = parent->flags & (UR_MEM_FLAG_READ_ONLY | UR_MEM_FLAG_WRITE_ONLY);
    if (type != UR_BUFFER_CREATE_TYPE_REGION)
        return zest_fail(UR_RESULT_ERROR_INVALID_ENUMERATION, "a sub-buffer must be a region");
    if (restriction && access & ~restriction)
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                         "a sub-buffer cannot allow an access that its buffer does not");
    if (!region->size || zest_buffer_check_range(parent, region->origin, region->size))
        return zest_fail(UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
                         "%zu bytes at offset %zu are no part of a buffer of %zu", region->size,
                         region->origin, parent->size);
    zest_buffer *buffer = create(parent->context, access ? access : restriction, region->size, 0);
    if (!buffer) return zest_out_of_memory();
    buffer->root = parent->root;
    buffer->offset = parent->offset + region->origin;
    urMemRetain(buffer->root);
    *out_buffer = buffer;
    return UR_RESULT_SUCCESS;
}

ur_result_t urMemRetain(ur_mem_handle_t buffer) {
    zest_handle_retain(&buffer->handle);
    return UR_RESULT_SUCCESS;
}

/* Memory that the program lent gets the latest contents back. */
static ur_result_t return_contents(zest_buffer *root) {
    for (uint32_t i = 0; root->replica_count > 1 && i < root->replica_count; i++)
        if (root->replicas[i].is_borrowed)
            return zest_buffer_move_now(root, root->context->devices[i]);
    return UR_RESULT_SUCCESS;
}

ur_result_t urMemRelease(ur_mem_handle_t buffer) {
    if (!zest_handle_release(&buffer->handle)) return UR_RESULT_SUCCESS;
    zest_context *context = buffer->context;
    ur_result_t result =
        buffer->root == buffer ? return_contents(buffer) : urMemRelease(buffer->root);
    for (uint32_t i = 0; i < buffer->replica_count; i++) {
        zest_replica *replica = &buffer->replicas[i];
        if (replica->ready) urEventRelease(replica->ready);
        if (replica->memory && !replica->is_borrowed) zest_usm_free(context, replica->memory);
    }
    zest_array_each (mapping, &buffer->mappings)
        if (mapping->is_staged) zest_usm_free(context, mapping->memory);
    pthread_mutex_destroy(&buffer->mutex);
    free(buffer->mappings.items);
    free(buffer->extents.items);
    free(buffer);
    urContextRelease(context);
    return result;
}

ur_result_t urMemGetNativeHandle(ur_mem_handle_t buffer, ur_device_handle_t device,
                                 ur_native_handle_t *out_native) {
    if (!device) device = buffer->context->devices[0];
    void *address;
    ZEST_TRY(zest_buffer_address(buffer, device, &address));
    ZEST_TRY(zest_buffer_move_now(buffer, device));
    *out_native = (ur_native_handle_t)address;
    return UR_RESULT_SUCCESS;
}

ur_result_t urMemGetInfo(ur_mem_handle_t buffer, ur_mem_info_t name, size_t size, void *value,
                         size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_MEM_INFO_SIZE: return ZEST_ANSWER(query, size_t, buffer->size);
    case UR_MEM_INFO_CONTEXT: return ZEST_ANSWER(query, ur_context_handle_t, buffer->context);
    case UR_MEM_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&buffer->handle));
    default: return zest_answer_unknown("buffer", name);
    }
}

ur_result_t zest_buffer_check_range(const zest_buffer *buffer, size_t offset, size_t size) {
    if (offset <= buffer->size && size <= buffer->size - offset) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_SIZE, "%zu bytes at offset %zu exceed a buffer of %zu",
                     size, offset, buffer->size);
}

ur_result_t zest_buffer_add_mapping(zest_buffer *buffer, zest_mapping *mapping) {
    mapping->is_staged = !buffer->root->host;
    if (mapping->is_staged)
        ZEST_TRY(zest_usm_allocate(buffer->context, NULL, UR_USM_TYPE_HOST,
                                   mapping->size ? mapping->size : 1, (void **)&mapping->memory));
    else
        mapping->memory = buffer->root->host + buffer->offset + mapping->offset;
    pthread_mutex_lock(&buffer->mutex);
    bool added = zest_array_push(&buffer->mappings, *mapping);
    pthread_mutex_unlock(&buffer->mutex);
    if (!added && mapping->is_staged) zest_usm_free(buffer->context, mapping->memory);
    return added ? UR_RESULT_SUCCESS : zest_out_of_memory();
}

/* The newest mapping at that address. */
static zest_mapping *find_mapping_locked(const zest_buffer *buffer, const void *memory) {
    for (size_t i = buffer->mappings.count; i--;)
        if (buffer->mappings.items[i].memory == memory) return &buffer->mappings.items[i];
    return NULL;
}

ur_result_t zest_buffer_find_mapping(zest_buffer *buffer, const void *memory, zest_mapping *out) {
    pthread_mutex_lock(&buffer->mutex);
    const zest_mapping *mapping = find_mapping_locked(buffer, memory);
    if (mapping) *out = *mapping;
    pthread_mutex_unlock(&buffer->mutex);
    return mapping ? UR_RESULT_SUCCESS
                   : zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "%p is not a mapping of this buffer",
                               memory);
}

ur_result_t zest_buffer_remove_mapping(zest_buffer *buffer, const zest_mapping *mapping) {
    pthread_mutex_lock(&buffer->mutex);
    zest_mapping *entry = find_mapping_locked(buffer, mapping->memory);
    if (entry) {
        zest_mapping *last = &buffer->mappings.items[--buffer->mappings.count];
        memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
    }
    pthread_mutex_unlock(&buffer->mutex);
    return entry && mapping->is_staged ? zest_usm_free(buffer->context, mapping->memory)
                                       : UR_RESULT_SUCCESS;
}
