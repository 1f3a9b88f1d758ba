/* Zest's additions to Unified Runtime. They need no library but the UR loader. */
#pragma once

#include <stdbool.h>

#include <ur_api.h>

/* Queries for urDeviceGetInfo. The first two are also in UR_DEVICE_INFO_EXTENSIONS, as the words
 * "zest_primary_sub_group_size=N" and "zest_max_cluster_size=N", where SYCL can read them. */
#define ZEST_DEVICE_INFO_PRIMARY_SUB_GROUP_SIZE ((ur_device_info_t)0x0F00) /* uint32_t */
#define ZEST_DEVICE_INFO_MAX_CLUSTER_SIZE ((ur_device_info_t)0x0F01)       /* uint32_t */
#define ZEST_DEVICE_INFO_QUEUE_GROUPS ((ur_device_info_t)0x0F02) /* zest_queue_group_t[] */

typedef struct zest_queue_group_t {
    uint32_t engines;
    bool compute; /* runs kernels */
    bool copy;    /* runs copies and fills */
} zest_queue_group_t;

#define ZEST_STRUCTURE_TYPE_QUEUE_ENGINE_PROPERTIES ((ur_structure_type_t)0x0F00)

/* Chain to ur_queue_properties_t to pin a queue to one engine of any queue group. */
typedef struct zest_queue_engine_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    uint32_t group; /* a position in ZEST_DEVICE_INFO_QUEUE_GROUPS */
    uint32_t index;
} zest_queue_engine_properties_t;
