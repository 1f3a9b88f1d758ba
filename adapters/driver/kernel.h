/* Kernels, and the rules for the launches that they become. As in Intel's driver, a kernel's
 * arguments and sizes have no lock, and each append copies them. */
#pragma once

#include "driver/event.h"

struct _ze_kernel_handle_t {
    zest_launch *launch;   /* all but the group counts */
    uint32_t *local_sizes; /* by argument */
    uint64_t *bound_ids;   /* by argument: the allocation that a pointer named when it was set */
    zest_module *module;
    zest_device *device;
    ze_kernel_indirect_access_flags_t indirect_access;
};

/* `local_sizes` has an element for each argument. */
ze_result_t zest_launch_set_argument(zest_launch *launch, uint32_t *local_sizes, uint32_t index,
                                     size_t size, const void *value);

ze_result_t zest_launch_check_group_size(const zest_device *device, const zest_code *code,
                                         const uint32_t size[3]);

/* Checks a whole launch against the limits of the device and the kernel. */
ze_result_t zest_launch_check(zest_device *device, const zest_launch *launch);
/* The same for a launch that is yet to get its group counts, and whose group size is known good. */
ze_result_t zest_launch_check_grid(zest_device *device, const zest_launch *launch,
                                   const uint32_t counts[3], bool cooperative);

/* Keeps compiling out of the time of a launch that is timed. */
static inline void zest_launch_prepare(zest_device *device, const zest_launch *launch,
                                       const zest_event *signal) {
    if (signal && signal->times && launch->header.kind == ZEST_COMMAND_LAUNCH &&
        device->backend->prepare)
        device->backend->prepare(device, launch);
}
