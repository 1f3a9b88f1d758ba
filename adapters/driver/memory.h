/* A driver's allocations and reserved address ranges, found by address. Safe from any thread. */
#pragma once

#include "driver/backend.h"
#include "driver/handle.h"

typedef struct zest_allocation {
    char *start;
    size_t size;
    ze_memory_type_t type; /* UNKNOWN if the driver did not allocate it */
    zest_device *device;   /* the one that made it */
    uint64_t id;           /* never repeated */
    bool anonymous;        /* it names no device */
    bool internal;         /* the driver made it for itself, so zeMemFree refuses it */
    bool resident;
    struct zest_reservation *reservation; /* NULL unless it is virtual memory */
} zest_allocation;

/* A copy of the record of the allocation that holds the address. */
zest_allocation zest_memory_find(zest_driver *driver, const void *address);

/* Keeps a copy of the record, with a new id. */
ze_result_t zest_memory_add(zest_driver *driver, zest_allocation allocation);
/* Takes out the record that starts at the address. The caller frees it. NULL if there is none. */
zest_allocation *zest_memory_remove(zest_driver *driver, const void *start);

/* Internal memory, which commands can use. Releasing it does not wait for them. */
ze_result_t zest_memory_allocate(zest_device *device, ze_memory_type_t type, size_t size,
                                 size_t alignment, void **out_memory);
void zest_memory_release(zest_driver *driver, void *memory);
