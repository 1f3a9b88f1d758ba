/* Reserved address ranges, physical memory, and the mappings between them. */
#include "base/array.h"
#include "driver/context.h"
#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/memory.h"

#include <stdlib.h>

typedef struct _ze_physical_mem_handle_t {
    zest_device *device;
    zest_physical *physical;
    size_t size;
} physical_memory;

/* Part of a mapping, with one kind of access throughout. */
typedef struct span {
    char *start, *end;
    char *mapping_start, *mapping_end;
    zest_device *device;
    ze_memory_access_attribute_t access;
} span;

typedef struct zest_reservation {
    ZEST_ARRAY(span) spans; /* in no order */
} zest_reservation;

static pthread_mutex_t spans_lock = PTHREAD_MUTEX_INITIALIZER;

static ze_result_t check_pages(const zest_device *device, const void *start, size_t size) {
    size_t page = device->facts.page_bytes;
    if (size == 0 || size % page != 0)
        return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
                         "%zu bytes are not a whole number of %zu-byte pages", size, page);
    if ((uintptr_t)start % page != 0)
        return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
                         "%p is not the start of a %zu-byte page", start, page);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t find_reservation(zest_context *context, const void *start, size_t size,
                                    zest_allocation *out_found) {
    *out_found = zest_memory_find(context->driver, start);
    if (!out_found->reservation ||
        size > (size_t)(out_found->start + out_found->size - (const char *)start))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "the %zu bytes at %p are not in one reserved range", size, start);
    return ZE_RESULT_SUCCESS;
}

static size_t overlap(const span *part, const char *start, const char *end) {
    const char *first = part->start > start ? part->start : start;
    const char *last = part->end < end ? part->end : end;
    return first < last ? (size_t)(last - first) : 0;
}

static size_t mapped_bytes(const zest_reservation *reservation, const char *start,
                           const char *end) {
    size_t total = 0;
    zest_array_each (part, &reservation->spans) total += overlap(part, start, end);
    return total;
}

ze_result_t zest_virtual_page_size(zest_context *context, zest_device *device, size_t size,
                                   size_t *out_page_size) {
    (void)size;
    *out_page_size = (device ? device : context->devices[0])->facts.page_bytes;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_virtual_reserve(zest_context *context, const void *hint, size_t size,
                                 void **out_start) {
    zest_device *device = context->devices[0];
    ZEST_TRY(check_pages(device, NULL, size));
    void *start;
    ZEST_TRY(device->backend->reserve(device, hint, size, &start));
    zest_allocation record = {start,
                              size,
                              ZE_MEMORY_TYPE_DEVICE,
                              device,
                              .resident = true,
                              .reservation = calloc(1, sizeof(zest_reservation))};
    ze_result_t result =
        record.reservation ? zest_memory_add(context->driver, record) : zest_out_of_memory();
    if (result == ZE_RESULT_SUCCESS) {
        *out_start = start;
    } else {
        free(record.reservation);
        device->backend->unreserve(device, start, size);
    }
    return result;
}

static ze_result_t unmap_locked(zest_reservation *reservation, const char *start, const char *end) {
    zest_array_each (part, &reservation->spans)
        if (overlap(part, start, end) && (part->mapping_start < start || part->mapping_end > end))
            return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "the mapping at %p can only be unmapped whole",
                             (void *)part->mapping_start);
    ze_result_t result = ZE_RESULT_SUCCESS;
    for (size_t i = reservation->spans.count; i-- > 0;) {
        span *part = &reservation->spans.items[i];
        if (!overlap(part, start, end)) continue;
        if (part->start == part->mapping_start) {
            ze_result_t unmapped = part->device->backend->unmap(part->device, part->start,
                                                                part->mapping_end - part->start);
            if (unmapped != ZE_RESULT_SUCCESS) result = unmapped;
        }
        *part = reservation->spans.items[--reservation->spans.count];
    }
    return result;
}

ze_result_t zest_virtual_unmap(zest_context *context, const void *start, size_t size) {
    zest_allocation found;
    ZEST_TRY(find_reservation(context, start, size, &found));
    pthread_mutex_lock(&spans_lock);
    ze_result_t result = unmap_locked(found.reservation, start, (const char *)start + size);
    pthread_mutex_unlock(&spans_lock);
    return result;
}

ze_result_t zest_virtual_free(zest_context *context, const void *start, size_t size) {
    zest_allocation found;
    ZEST_TRY(find_reservation(context, start, size, &found));
    if (size != found.size)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "a reserved range of %zu bytes can only be freed whole", found.size);
    ZEST_TRY(zest_virtual_unmap(context, start, size));
    free(zest_memory_remove(context->driver, start));
    found.device->backend->unreserve(found.device, found.start, size);
    free(found.reservation->spans.items);
    free(found.reservation);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t map_locked(zest_reservation *reservation, span mapping,
                              const physical_memory *memory, size_t offset) {
    zest_device *device = mapping.device;
    size_t size = mapping.end - mapping.start;
    if (mapped_bytes(reservation, mapping.start, mapping.end))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "part of the range is already mapped");
    if (!zest_array_reserve(&reservation->spans, 1)) return zest_out_of_memory();
    ZEST_TRY(device->backend->map(device, mapping.start, size, memory->physical, offset));
    ze_result_t result = device->backend->protect(device, mapping.start, size, mapping.access);
    if (result == ZE_RESULT_SUCCESS)
        reservation->spans.items[reservation->spans.count++] = mapping;
    else
        device->backend->unmap(device, mapping.start, size);
    return result;
}

ze_result_t zest_virtual_map(zest_context *context, const void *start, size_t size,
                             physical_memory *memory, size_t offset,
                             ze_memory_access_attribute_t access) {
    zest_allocation found;
    ZEST_TRY(check_pages(memory->device, start, size));
    ZEST_TRY(find_reservation(context, start, size, &found));
    if (offset % memory->device->facts.page_bytes != 0 || offset > memory->size ||
        size > memory->size - offset)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "%zu bytes at offset %zu are not whole pages of the %zu physical bytes",
                         size, offset, memory->size);
    char *first = (char *)start, *end = first + size;
    pthread_mutex_lock(&spans_lock);
    ze_result_t result = map_locked(
        found.reservation, (span){first, end, first, end, memory->device, access}, memory, offset);
    pthread_mutex_unlock(&spans_lock);
    return result;
}

/* There is room for another span. */
static void split_at(zest_reservation *reservation, char *address) {
    zest_array_each (part, &reservation->spans) {
        if (address <= part->start || address >= part->end) continue;
        span rest = *part;
        rest.start = part->end = address;
        reservation->spans.items[reservation->spans.count++] = rest;
        return;
    }
}

static ze_result_t protect_locked(zest_reservation *reservation, char *start, size_t size,
                                  ze_memory_access_attribute_t access) {
    if (mapped_bytes(reservation, start, start + size) != size)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "part of the range is not mapped");
    if (!zest_array_reserve(&reservation->spans, 2)) return zest_out_of_memory();
    split_at(reservation, start);
    split_at(reservation, start + size);
    zest_array_each (part, &reservation->spans) {
        if (!overlap(part, start, start + size)) continue;
        ZEST_TRY(part->device->backend->protect(part->device, part->start, part->end - part->start,
                                                access));
        part->access = access;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_virtual_set_access(zest_context *context, const void *start, size_t size,
                                    ze_memory_access_attribute_t access) {
    zest_allocation found;
    ZEST_TRY(find_reservation(context, start, size, &found));
    ZEST_TRY(check_pages(found.device, start, size));
    pthread_mutex_lock(&spans_lock);
    ze_result_t result = protect_locked(found.reservation, (char *)start, size, access);
    pthread_mutex_unlock(&spans_lock);
    return result;
}

/* The access at an address, which holds until `*end`; that is lowered if need be. */
static ze_memory_access_attribute_t access_at(const zest_reservation *reservation,
                                              const char *address, const char **end) {
    ze_memory_access_attribute_t access = ZE_MEMORY_ACCESS_ATTRIBUTE_NONE;
    zest_array_each (part, &reservation->spans) {
        if (part->end <= address) continue;
        if (part->start <= address) access = part->access;
        const char *change = part->start <= address ? part->end : part->start;
        if (change < *end) *end = change;
    }
    return access;
}

ze_result_t zest_virtual_get_access(zest_context *context, const void *start, size_t size,
                                    ze_memory_access_attribute_t *out_access, size_t *out_size) {
    zest_allocation found;
    ZEST_TRY(find_reservation(context, start, size, &found));
    const char *end = (const char *)start + size, *same = end;
    pthread_mutex_lock(&spans_lock);
    *out_access = access_at(found.reservation, start, &same);
    for (const char *next = end; same < end; same = next, next = end)
        if (access_at(found.reservation, same, &next) != *out_access) break;
    pthread_mutex_unlock(&spans_lock);
    if (out_size) *out_size = same - (const char *)start;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_physical_create(zest_context *context, zest_device *device,
                                 ze_physical_mem_desc_t *desc, physical_memory **out_memory) {
    if (!device) device = context->devices[0];
    ZEST_TRY(zest_context_check_device(context, device));
    ZEST_TRY(check_pages(device, NULL, desc->size));
    if (desc->flags & ZE_PHYSICAL_MEM_FLAG_ALLOCATE_ON_HOST && !device->facts.system_memory)
        return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                         "physical memory can only be on the device");
    physical_memory *memory = calloc(1, sizeof *memory);
    if (!memory) return zest_out_of_memory();
    memory->device = device;
    memory->size = desc->size;
    ze_result_t result = device->backend->physical_create(device, desc->size, &memory->physical);
    if (result == ZE_RESULT_SUCCESS)
        *out_memory = memory;
    else
        free(memory);
    return result;
}

ze_result_t zest_physical_destroy(zest_context *context, physical_memory *memory) {
    (void)context;
    memory->device->backend->physical_destroy(memory->device, memory->physical);
    free(memory);
    return ZE_RESULT_SUCCESS;
}
