/* A driver handle stands for one kind of device. They live as long as the process. */
#pragma once

#include "driver/backend.h"
#include "driver/handle.h"

#include <pthread.h>

struct _ze_driver_handle_t {
    zest_device **devices;
    uint32_t device_count;

    pthread_mutex_t allocations_lock;
    void *allocations; /* a tsearch tree */
    uint64_t last_allocation_id;
};

/* Set once, before any handle exists. */
extern bool zest_hides_extensions;

/* For the optional extensions. */
static inline ze_result_t zest_require_extension(const char *name) {
    if (!zest_hides_extensions) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "ZEST_HIDE_EXTENSIONS hides %s", name);
}
