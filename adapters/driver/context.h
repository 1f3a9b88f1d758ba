/* Contexts. All of a driver's contexts share its memory. Safe from any thread. */
#pragma once

#include "driver/backend.h"
#include "driver/handle.h"

struct _ze_context_handle_t {
    zest_driver *driver;
    _Atomic uint32_t live_objects; /* lists, queues and event pools, which must end before it */
    uint32_t device_count;
    zest_device *devices[]; /* their sub-devices belong to it too */
};

static inline void zest_context_retain(zest_context *context) {
    context->live_objects++;
}

static inline void zest_context_release(zest_context *context) {
    context->live_objects--;
}

ze_result_t zest_context_check_device(const zest_context *context, const zest_device *device);
