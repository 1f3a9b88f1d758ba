/* Zest's Level Zero extension. Everything in it travels through standard entry points, in pNext
 * chains, so the loader translates the handles and tracers see it. */
#pragma once

#include <level_zero/ze_api.h>

#define ZEST_EXTENSION_NAME "ZEST_extension_launch"
#define ZEST_EXTENSION_VERSION ZE_MAKE_VERSION(1, 0)

/* Level Zero's validation layer rejects structure types from 0x00100000 up. */
#define ZEST_STRUCTURE_TYPE_DEVICE_PROPERTIES ((ze_structure_type_t)0x000F5A01)
#define ZEST_STRUCTURE_TYPE_CLUSTER_DESC ((ze_structure_type_t)0x000F5A02)
#define ZEST_STRUCTURE_TYPE_DRIVER_PROPERTIES ((ze_structure_type_t)0x000F5A03)
#define ZEST_STRUCTURE_TYPE_FREE_MEMORY ((ze_structure_type_t)0x000F5A04)

/* Chain to ze_driver_properties_t. */
typedef struct zest_driver_properties_t {
    ze_structure_type_t stype;
    void *pNext;
    const char *absentDevices; /* why a kind of device is missing, or NULL; never freed */
} zest_driver_properties_t;

/* Chain to ze_device_properties_t. */
typedef struct zest_device_properties_t {
    ze_structure_type_t stype;
    void *pNext;
    uint32_t maxClusterSize; /* in work-groups; 0 if the device has no clusters */
    uint32_t primarySubGroupSize;
    ze_bool_t batchesLaunches; /* immediate lists gather launches themselves, so callers need not */
    ze_bool_t nativeAssert;    /* a failed assert is printed, and fails the next wait */
} zest_device_properties_t;

/* Chain to ze_device_memory_properties_t. Asking may start the device. */
typedef struct zest_free_memory_t {
    ze_structure_type_t stype;
    void *pNext;
    uint64_t freeSize; /* in bytes */
} zest_free_memory_t;

/* Chain to the ze_scheduling_hint_exp_desc_t of zeKernelSchedulingHintExp. Like the group size,
 * the cluster size stays in the kernel and is copied by each append. It starts as 1 x 1 x 1.
 * An append whose group count it does not divide gives ZE_RESULT_ERROR_INVALID_ARGUMENT. */
typedef struct zest_cluster_desc_t {
    ze_structure_type_t stype;
    const void *pNext;
    uint32_t clusterSizeX, clusterSizeY, clusterSizeZ; /* in work-groups */
} zest_cluster_desc_t;

/* With the extension, SPIR-V modules may import these functions. Pointers are generic. A rank
 * numbers the work-groups of a cluster, x fastest.
 *
 *     uint  __zest_cluster_size(uint axis);
 *     void  __zest_cluster_barrier(void);
 *     void *__zest_cluster_map(void *local_memory, uint rank);
 *     uint  __zest_cluster_rank_of(void *local_or_mapped_memory);
 */
