#include "driver/driver.h"

#include "base/array.h"
#include "base/settings.h"
#include "driver/entries.h"
#include "driver/imitation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zest/level_zero.h>

/* Intel's adapters read this as 8.8.16 bits, and use in-order lists from 1.6.32149. */
enum { DRIVER_VERSION = 0x01070000 };

/* In the order of ZEST_DEVICE's words, after "all". */
static const zest_backend *const backends[] = {&zest_cpu_backend, &zest_cuda_backend};

static const ze_driver_extension_properties_t extensions[] = {
    {ZE_GLOBAL_OFFSET_EXP_NAME, ZE_GLOBAL_OFFSET_EXP_VERSION_1_0},
    {ZE_MODULE_PROGRAM_EXP_NAME, ZE_MODULE_PROGRAM_EXP_VERSION_1_0},
    {ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_RELAXED_ALLOCATION_LIMITS_EXP_VERSION_1_0},
    {ZE_FLOAT_ATOMICS_EXT_NAME, ZE_FLOAT_ATOMICS_EXT_VERSION_1_0},
    {ZE_KERNEL_SCHEDULING_HINTS_EXP_NAME, ZE_SCHEDULING_HINTS_EXP_VERSION_1_0},
    {ZE_LINKONCE_ODR_EXT_NAME, ZE_LINKONCE_ODR_EXT_VERSION_1_0},
    {ZE_SUBGROUPS_EXT_NAME, ZE_SUBGROUP_EXT_VERSION_1_0},
    {ZE_EU_COUNT_EXT_NAME, ZE_EU_COUNT_EXT_VERSION_1_0},
    {ZE_PCI_PROPERTIES_EXT_NAME, ZE_PCI_PROPERTIES_EXT_VERSION_1_0},
    {ZE_MEMORY_FREE_POLICIES_EXT_NAME, ZE_MEMORY_FREE_POLICIES_EXT_VERSION_1_0},
    {ZE_KERNEL_MAX_GROUP_SIZE_PROPERTIES_EXT_NAME,
     ZE_KERNEL_MAX_GROUP_SIZE_PROPERTIES_EXT_VERSION_1_0},
    /* The optional ones come last. */
    {ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME, ZE_EVENT_POOL_COUNTER_BASED_EXP_VERSION_1_0},
    {ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME, ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_VERSION_1_0},
    {ZE_MUTABLE_COMMAND_LIST_EXP_NAME, ZE_MUTABLE_COMMAND_LIST_EXP_VERSION_1_1},
    {ZEST_EXTENSION_NAME, ZEST_EXTENSION_VERSION},
};
enum { OPTIONAL_EXTENSIONS = 4 };

bool zest_hides_extensions;

static pthread_once_t started = PTHREAD_ONCE_INIT;
static zest_driver drivers[ZEST_COUNT(backends)];
static uint32_t driver_count;
static char absent_devices[512];

/* Reads one entry of ZE_AFFINITY_MASK, DEVICE or DEVICE.SUB_DEVICE, and the comma after it. */
static bool read_mask_entry(const char **text, unsigned long *out_root, unsigned long *out_sub) {
    char *end;
    *out_root = strtoul(*text, &end, 10);
    *out_sub = UINT32_MAX;
    if (end != *text && *end == '.') {
        *text = end + 1;
        *out_sub = strtoul(*text, &end, 10);
    }
    bool valid = **text >= '0' && **text <= '9' && (*end == ',' || *end == '\0');
    *text = end + (*end == ',');
    return valid;
}

static bool mask_is_valid(const char *mask) {
    unsigned long root, sub;
    while (*mask)
        if (!read_mask_entry(&mask, &root, &sub)) return false;
    return true;
}

/* `sub` is UINT32_MAX for the root device itself. */
static bool mask_names(const char *mask, uint32_t root, uint32_t sub) {
    unsigned long named_root, named_sub;
    while (*mask && read_mask_entry(&mask, &named_root, &named_sub))
        if (named_root == root && named_sub == sub) return true;
    return false;
}

static void expose(zest_driver *driver, zest_device *device) {
    device->driver = driver;
    driver->devices[driver->device_count++] = device;
    for (uint32_t i = 0; i < device->sub_device_count; i++) {
        device->sub_devices[i]->driver = driver;
        device->sub_devices[i]->parent = device;
        device->sub_devices[i]->position = i;
    }
}

static void add_driver(const zest_backend *backend, const char *mask) {
    zest_device *const *roots;
    uint32_t count = backend->discover(&roots), room = count;
    for (uint32_t i = 0; i < count; i++) room += roots[i]->sub_device_count;
    zest_device **devices = count ? calloc(room, sizeof *devices) : NULL;
    if (!devices) {
        snprintf(absent_devices, sizeof absent_devices, "%s",
                 count ? "out of host memory" : zest_last_error());
        return;
    }
    zest_driver *driver = &drivers[driver_count];
    *driver = (zest_driver){devices, .allocations_lock = PTHREAD_MUTEX_INITIALIZER};
    for (uint32_t i = 0; i < count; i++) {
        bool whole = !*mask || mask_names(mask, i, UINT32_MAX);
        if (whole) expose(driver, roots[i]);
        for (uint32_t sub = 0; sub < roots[i]->sub_device_count && !whole; sub++)
            if (mask_names(mask, i, sub)) expose(driver, roots[i]->sub_devices[sub]);
    }
    if (driver->device_count) {
        driver_count++;
        return;
    }
    free(devices);
    snprintf(absent_devices, sizeof absent_devices, "ZE_AFFINITY_MASK=%s hides %s", mask,
             roots[0]->facts.name);
}

static void start(void) {
    const char *mask = getenv("ZE_AFFINITY_MASK");
    if (!mask || strcmp(mask, "default") == 0) mask = "";
    if (zest_settings_problem()) {
        snprintf(absent_devices, sizeof absent_devices, "%s", zest_settings_problem());
        return;
    }
    if (!mask_is_valid(mask)) {
        snprintf(absent_devices, sizeof absent_devices,
                 "ZE_AFFINITY_MASK is \"%s\", not a list such as 0,1.0", mask);
        return;
    }
    zest_hides_extensions = zest_setting_number(ZEST_SETTING_HIDE_EXTENSIONS);
    zest_imitation_start();
    uint64_t chosen = zest_setting_number(ZEST_SETTING_DEVICE);
    for (size_t i = 0; i < ZEST_COUNT(backends); i++)
        if (chosen == 0 || chosen == i + 1) add_driver(backends[i], mask);
}

/* Programs ask for GPUs or for NPUs, and Level Zero has no way to ask for a CPU. */
ze_result_t zest_init(ze_init_flags_t flags) {
    if (flags == ZE_INIT_FLAG_VPU_ONLY) return ZE_RESULT_ERROR_UNINITIALIZED;
    pthread_once(&started, start);
    if (driver_count) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_UNINITIALIZED, "%s", absent_devices);
}

ze_result_t zest_driver_get(uint32_t *count, zest_driver **out_drivers) {
    ZEST_TRY(zest_init(0));
    uint32_t wanted = zest_enumerate(driver_count, count, out_drivers);
    for (uint32_t i = 0; i < wanted; i++) out_drivers[i] = &drivers[i];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_init_drivers(uint32_t *count, zest_driver **out_drivers,
                              ze_init_driver_type_desc_t *desc) {
    if (desc->flags & ZE_INIT_DRIVER_TYPE_FLAG_GPU) return zest_driver_get(count, out_drivers);
    *count = 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_driver_get_api_version(zest_driver *driver, ze_api_version_t *out_version) {
    (void)driver;
    *out_version = ZE_API_VERSION_1_12;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_driver_get_properties(zest_driver *driver, ze_driver_properties_t *properties) {
    zest_describe(properties, .uuid = {"zest"}, .driverVersion = DRIVER_VERSION);
    properties->uuid.id[ZE_MAX_DRIVER_UUID_SIZE - 1] =
        driver->devices[0]->backend != &zest_cpu_backend;

    const void *chain = properties->pNext;
    ze_driver_memory_free_ext_properties_t *freeing =
        zest_chained(chain, ZE_STRUCTURE_TYPE_DRIVER_MEMORY_FREE_EXT_PROPERTIES);
    if (freeing)
        freeing->freePolicies = ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE |
                                ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_DEFER_FREE;
    zest_driver_properties_t *ours = zest_chained(chain, ZEST_STRUCTURE_TYPE_DRIVER_PROPERTIES);
    if (ours) ours->absentDevices = *absent_devices ? absent_devices : NULL;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_driver_get_ipc_properties(zest_driver *driver,
                                           ze_driver_ipc_properties_t *properties) {
    (void)driver;
    properties->flags = 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_driver_get_extensions(zest_driver *driver, uint32_t *count,
                                       ze_driver_extension_properties_t *out_extensions) {
    (void)driver;
    uint32_t shown = ZEST_COUNT(extensions) - (zest_hides_extensions ? OPTIONAL_EXTENSIONS : 0);
    uint32_t wanted = zest_enumerate(shown, count, out_extensions);
    for (uint32_t i = 0; i < wanted; i++) out_extensions[i] = extensions[i];
    return ZE_RESULT_SUCCESS;
}

/* Adapters probe for functions by name as a matter of course, so this is not logged. */
ze_result_t zest_driver_get_function(zest_driver *driver, const char *name, void **out_function) {
    (void)driver, (void)name;
    *out_function = NULL;
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

ze_result_t zest_driver_get_last_error(zest_driver *driver, const char **out_text) {
    (void)driver;
    *out_text = zest_last_error();
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_driver_get_devices(zest_driver *driver, uint32_t *count,
                                    zest_device **out_devices) {
    uint32_t wanted = zest_enumerate(driver->device_count, count, out_devices);
    for (uint32_t i = 0; i < wanted; i++) out_devices[i] = driver->devices[i];
    return ZE_RESULT_SUCCESS;
}
