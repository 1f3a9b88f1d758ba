/* A device or sub-device, and what its driver says of it. Lives as long as its platform, and is
 * immutable but for its reference count. */
#pragma once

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
    uint32_t ip_version;
    uint64_t memory_bytes;

    uint32_t group_count;
    ze_command_queue_group_properties_t *groups;
    int compute_group; /* the first that runs kernels */
    int copy_group;    /* the first that only copies, or ZEST_NO_GROUP */

    struct zest_clock *clock;
    struct zest_device_facts *facts;
} zest_device;

ur_result_t zest_device_create(zest_platform *platform, zest_device *parent, ze_device_handle_t ze,
                               zest_device **out_device);
void zest_device_destroy(zest_device *device);

/* The device or sub-device of the platform that has this handle, or NULL. */
zest_device *zest_device_find(const zest_platform *platform, ze_device_handle_t ze);

/* Whether `device` is `ancestor` or a part of it. */
bool zest_device_is_within(const zest_device *device, const zest_device *ancestor);

/* The largest pattern that a fill in a graph may have. */
static inline size_t zest_device_max_fill_pattern(const zest_device *device) {
    return device->groups[device->compute_group].maxMemoryFillPatternSize;
}
