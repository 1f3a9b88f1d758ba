/* Checking a launch and describing it, for queues and graphs alike. */
#pragma once

#include "ur/kernel/kernel.h"

/* As the API gives it, with axis 0 varying fastest. `offset` and `local` may be NULL. */
typedef struct zest_range {
    uint32_t dimensions;
    const size_t *offset, *global, *local;
} zest_range;

ur_result_t zest_check_dimensions(uint32_t dimensions);

/* Sets the launch's shape, with no clusters. An empty range has no groups. */
ur_result_t zest_launch_set_range(zest_launch *launch, const zest_kernel *kernel,
                                  const zest_range *range);

/* Checks that every argument is set, and that the local memory fits. */
ur_result_t zest_launch_check_arguments(const zest_launch *launch, const zest_kernel *kernel);

/* Checks that all of a cooperative launch's work-groups can run together. */
ur_result_t zest_launch_check_cooperation(const zest_launch *launch, const zest_kernel *kernel);

/* With the kernel locked: a launch of it that points to its present arguments. */
ur_result_t zest_launch_describe(zest_kernel *kernel, zest_device *device, const zest_range *range,
                                 zest_launch *out_launch);

/* The two hidden arguments of a kernel that emulates clusters. */
void zest_launch_hide_clusters(const uint32_t cluster[3], void *counters,
                               zest_argument out_hidden[2]);
