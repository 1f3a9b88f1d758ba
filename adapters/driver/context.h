/* Contexts. All of a driver's contexts share its memory. Safe from any thread. */
#pragma once

#include "driver/backend.h"
#include "driver/handle.h"

struct _ze_context_handle_t {
    zest_driver *driver;
    _Atomic uint32_t references; /* its handle, its lists and its queues */
    uint32_t device_count;
    zest_device *devices[]; /* their sub-devices belong to it too */
};

void zest_context_retain(zest_context *context);
void zest_context_release(zest_context *context);

ze_result_t zest_context_check_device(const zest_context *context, const zest_device *device);
