/* Launching a kernel whose facts say `emulates_clusters`, on a driver without Zest's extension.
 *
 * One module serves every cluster shape, because the kernel has two hidden parameters after its
 * own: the shape, a uint64_t, and a pointer to the counters of the cluster barrier. Every launch
 * and graph node of such a kernel needs both. With no clusters they are the shape 1 x 1 x 1 and
 * NULL. If the kernel has ZEST_USES_CLUSTER_BARRIER and a cluster has several work-groups, the
 * launch must be cooperative and needs counters of its own: a zeroed uint32_t for each cluster. */
#pragma once

#include <stdint.h>

enum { ZEST_MAX_EMULATED_CLUSTER_SIZE = 0xFFFF }; /* work-groups */

static inline uint64_t zest_cluster_shape(const uint32_t size[3]) {
    return size[0] | (uint64_t)size[1] << 16 | (uint64_t)size[2] << 32;
}
