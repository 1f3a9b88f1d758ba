/* A context. Safe from any thread. Queues, events and graphs keep it alive. */
#pragma once

#include "base/array.h"
#include "ur/command.h"
#include "ur/device.h"
#include "ur/usm.h"

#include <pthread.h>

typedef struct zest_lane zest_lane;

typedef struct ur_context_handle_t_ {
    zest_handle handle;
    ze_context_handle_t ze;
    zest_platform *platform;
    uint32_t device_count;
    ur_device_handle_t *devices;
    zest_usm *usm;

    bool owns_ze;
    _Atomic bool exposed;     /* the program has `ze`, so it may allocate behind our back */
    zest_lane *_Atomic lanes; /* only grows, so it can be walked without a lock */
    pthread_mutex_t mutex;    /* guards what follows, and is the last lock to be taken */
    ZEST_ARRAY(zest_cleanup) deleters;
    struct zest_list *spare_lists;
    uint32_t spare_list_count;
} zest_context;

/* Whether the device, or one of its parents, is among the context's. */
bool zest_context_has_device(const zest_context *context, const zest_device *device);
