/* Launching a kernel whose facts say `emulates_clusters`, on a driver without Zest's extension.
 *
 * One module serves every cluster shape, because the kernel has two hidden parameters after its
 * own: the shape, a uint64_t, and a pointer to the counters of the cluster barrier. Every launch
 * and graph node of such a kernel needs both. With no clusters they are zest_cluster_shape({1, 1,
 * 1}) and NULL. If the kernel has ZEST_USES_CLUSTER_BARRIER and a cluster has several work-groups,
 * the launch must be cooperative and needs counters of its own. */
#pragma once

#include "zest/ur.h"

enum { ZEST_MAX_EMULATED_CLUSTER_SIZE = 0xFFFF }; /* work-groups */

static inline uint64_t zest_cluster_shape(const uint32_t size[3]) {
    return size[0] | (uint64_t)size[1] << 16 | (uint64_t)size[2] << 32;
}

/* Zeroed counters for one launch. Give them to zest_usm_free() once the launch is submitted. */
ur_result_t zest_cluster_counters_create(ur_context_handle_t context, ur_device_handle_t device,
                                         size_t cluster_count, void **out_counters);
