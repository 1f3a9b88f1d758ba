/* Reads a module's kernels and decides how a device runs each. */
#pragma once

#include "spirv/call_graph.h"
#include "spirv/prepare.h"

/* SPV_INTEL_subgroup_requirements, a draft that Khronos' headers lack. */
#define ZEST_NAMED_SIZES_EXTENSION "SPV_INTEL_subgroup_requirements"
enum {
    ZEST_CAPABILITY_SUB_GROUP_REQUIREMENTS = 6445,
    ZEST_MODE_NAMED_SUB_GROUP_SIZE = 6446,
    ZEST_MODE_SUB_GROUP_LANE_MAPPING = 6447,
};

/* Appends to `kernels`, and leaves the decisions in the graph's functions. */
zest_spirv_status zest_spirv_read_kernels(const zest_spirv_index *index, zest_call_graph *graph,
                                          const zest_spirv_device *device,
                                          zest_kernel_set *kernels);
