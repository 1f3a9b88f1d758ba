/* A device or sub-device, and what its driver says of it. Lives as long as its platform, and is
 * safe from any thread. */
#pragma once

#include "ur/clock.h"
#include "ur/platform.h"
#include "zest/level_zero.h"

enum { ZEST_NO_GROUP = -1 };

typedef struct ur_device_handle_t_ {
    zest_handle handle;
    ze_device_handle_t ze;
    zest_platform *platform;
    ur_device_handle_t parent; /* NULL for a root device */
    uint32_t sub_device_count;
    ur_device_handle_t *sub_devices;

    ze_device_properties_t properties; /* timerResolution is in ticks per second */
    ze_device_compute_properties_t compute;
    ze_device_module_properties_t module;
    ze_device_memory_access_properties_t access;
    /* Without Zest's extension this is zero, but for a primarySubGroupSize that the plugin picks.
     */
    zest_device_properties_t zest;
    ze_mutable_command_exp_flags_t mutable_commands;
    uint32_t ip_version, eu_count;
    uint64_t memory_bytes;

    uint32_t group_count;
    ze_command_queue_group_properties_t *groups;
    int compute_group; /* the first that runs kernels */
    int copy_group;    /* the first that only copies, or ZEST_NO_GROUP */

    zest_clock clock;
    _Atomic ur_device_affinity_domain_flags_t
        partitioned_by;           /* as a sub-device was last asked for */
    struct zest_answers *answers; /* to urDeviceGetInfo */
} zest_device;

/* The root devices, or the sub-devices of `parent`. Destroy them even after a failure. */
ur_result_t zest_devices_create(zest_platform *platform, zest_device *parent,
                                zest_device ***out_devices, uint32_t *out_count);
void zest_devices_destroy(zest_device **devices, uint32_t count);

/* The device or sub-device that has this handle, or NULL. */
zest_device *zest_device_find(const zest_platform *platform, ze_device_handle_t ze);

/* Whether `device` is `ancestor` or a part of it. */
bool zest_device_is_within(const zest_device *device, const zest_device *ancestor);

/* Whether it runs code that was made for Intel's GPUs alone. */
static inline bool zest_device_is_intel_gpu(const zest_device *device) {
    return device->properties.vendorId == 0x8086 && device->ip_version &&
           device->properties.type == ZE_DEVICE_TYPE_GPU;
}

static inline bool zest_device_group_has(const zest_device *device, uint32_t group,
                                         ze_command_queue_group_property_flags_t flag) {
    return device->groups[group].flags & flag;
}

/* The largest pattern that a fill in a graph may have. */
static inline size_t zest_device_max_fill_pattern(const zest_device *device) {
    return device->groups[device->compute_group].maxMemoryFillPatternSize;
}

/* Asks the driver for the remaining facts, and sets `answers`, which is one allocation. */
ur_result_t zest_device_prepare_answers(zest_device *device);
