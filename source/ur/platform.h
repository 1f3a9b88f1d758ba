/* A platform is one Level Zero driver. Immutable, and never freed. */
#pragma once

#include "ur/handle.h"

#include <level_zero/ze_api.h>

/* SYCL reads the abilities of every backend from OpenCL's names. */
#define ZEST_COMMON_EXTENSIONS                                                                     \
    "cl_khr_il_program cl_khr_subgroups cl_intel_subgroups cl_intel_subgroups_short "              \
    "cl_intel_required_subgroup_size"

/* Which of the driver's extensions the plugin may use. */
typedef struct zest_extensions {
    bool zest; /* <zest/level_zero.h> */
    bool global_offset, module_program, relaxed_allocation_limits;
    bool counter_events, append_lists, mutable_lists, copy_offload;
    bool bfloat16, pci, eu_count, ip_version;
} zest_extensions;

typedef struct ur_platform_handle_t_ {
    zest_handle handle;
    ze_driver_handle_t ze;
    zest_extensions has;
    bool traced; /* tracers follow only the oldest ways to signal events and to run lists */
    char version[32], driver_version[32];
    uint32_t device_count;
    ur_device_handle_t *devices; /* the root devices */
} zest_platform;

/* NULL in `*out_platform` if the driver has no device. */
ur_result_t zest_platform_create(ze_driver_handle_t driver, zest_platform **out_platform);
void zest_platform_destroy(zest_platform *platform);
