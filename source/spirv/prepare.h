/* Fits SPIR-V modules to a device, so that its driver needs to know nothing of named sub-group
 * sizes or of clusters. The input is untrusted; time and memory are linear in its size. */
#pragma once

#include "spirv/facts.h"
#include "spirv/reader.h"

typedef struct zest_spirv_device {
    const uint32_t *sub_group_sizes;
    uint32_t sub_group_size_count, primary_sub_group_size;
    bool primary_by_default;
    bool defines_cluster_functions; /* the driver has Zest's extension */
} zest_spirv_device;

typedef struct zest_spirv_prepared {
    zest_spirv patched; /* has no words if the module needs no change; free them to end it */
    bool exports_plain_variables; /* with no name for host access, as those of OpenCL C */
} zest_spirv_prepared;

/* Reads `count` modules that will be linked together. `out_modules` gets the result for each, and
 * `out_kernels` the sorted facts. A kernel that the device cannot run gets a refusal and does not
 * fail the others. On failure nothing is left to free, and zest_last_error() explains. */
zest_spirv_status zest_spirv_prepare(const zest_spirv *modules, size_t count,
                                     const zest_spirv_device *device,
                                     zest_spirv_prepared *out_modules,
                                     zest_kernel_set *out_kernels);
