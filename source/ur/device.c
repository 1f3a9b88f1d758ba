#include "ur/device.h"

#include "ur/adapter.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

static void chain(ze_device_properties_t *properties, bool wanted, void *extension) {
    if (!wanted) return;
    ((ze_base_properties_t *)extension)->pNext = properties->pNext;
    properties->pNext = extension;
}

static ur_result_t read_properties(zest_device *device) {
    const zest_extensions *has = &device->platform->has;
    ze_device_properties_t *properties = &device->properties;
    ze_device_ip_version_ext_t ip = {ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT};
    ze_eu_count_ext_t units = {ZE_STRUCTURE_TYPE_EU_COUNT_EXT};
    ze_mutable_command_list_exp_properties_t mutation = {
        ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_PROPERTIES};
    properties->stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    device->zest.stype = ZEST_STRUCTURE_TYPE_DEVICE_PROPERTIES;
    chain(properties, has->zest, &device->zest);
    chain(properties, has->ip_version, &ip);
    chain(properties, has->eu_count, &units);
    chain(properties, has->mutable_lists, &mutation);
    ur_result_t result = ZEST_ZE(zeDeviceGetProperties, device->ze, properties);
    properties->pNext = NULL;

    device->ip_version = ip.ipVersion;
    device->mutable_commands = mutation.mutableCommandFlags;
    /* Tracers would go on showing a swapped kernel under the old one's name. */
    if (device->platform->traced)
        device->mutable_commands &= ~ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_INSTRUCTION;
    device->eu_count = units.numTotalEUs;
    if (!device->eu_count)
        device->eu_count = properties->numSlices * properties->numSubslicesPerSlice *
                           properties->numEUsPerSubslice;
    device->clock =
        (zest_clock){device->ze, properties->timerResolution ?: 1, properties->timestampValidBits,
                     properties->kernelTimestampValidBits, PTHREAD_MUTEX_INITIALIZER};
    return result;
}

static ur_result_t read_limits(zest_device *device) {
    device->compute.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES;
    device->module.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES;
    device->access.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES;
    ZEST_TRY(ZEST_ZE(zeDeviceGetComputeProperties, device->ze, &device->compute));
    ZEST_TRY(ZEST_ZE(zeDeviceGetModuleProperties, device->ze, &device->module));
    return ZEST_ZE(zeDeviceGetMemoryAccessProperties, device->ze, &device->access);
}

/* The listed size nearest to 16, the one size that every generation of Intel's GPUs has. */
static uint32_t pick_primary_size(const ze_device_compute_properties_t *compute) {
    int best = 0;
    for (uint32_t i = 0; i < compute->numSubGroupSizes; i++) {
        int size = (int)compute->subGroupSizes[i];
        if (!best || abs(size - 16) < abs(best - 16)) best = size;
    }
    return (uint32_t)best;
}

static ur_result_t read_groups(zest_device *device) {
    uint32_t *count = &device->group_count;
    ZEST_TRY(ZEST_ZE(zeDeviceGetCommandQueueGroupProperties, device->ze, count, NULL));
    device->groups = calloc(*count + 1, sizeof *device->groups);
    if (!device->groups) return zest_out_of_memory();
    for (uint32_t i = 0; i < *count; i++)
        device->groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    ZEST_TRY(ZEST_ZE(zeDeviceGetCommandQueueGroupProperties, device->ze, count, device->groups));

    for (int i = (int)*count - 1; i >= 0; i--) {
        if (device->groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
            device->compute_group = i;
        else if (device->groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY)
            device->copy_group = i;
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t describe(zest_device *device) {
    ZEST_TRY(read_properties(device));
    ZEST_TRY(read_limits(device));
    ZEST_TRY(read_groups(device));
    if (device->compute_group == ZEST_NO_GROUP) return UR_RESULT_SUCCESS;
    if (!device->zest.primarySubGroupSize)
        device->zest.primarySubGroupSize = pick_primary_size(&device->compute);
    ZEST_TRY(zest_devices_create(device->platform, device, &device->sub_devices,
                                 &device->sub_device_count));
    return zest_device_prepare_answers(device);
}

static void destroy(zest_device *device) {
    zest_devices_destroy(device->sub_devices, device->sub_device_count);
    free(device->answers);
    free(device->groups);
    free(device);
}

/* Devices that cannot run kernels are left out. */
static ur_result_t add_device(zest_platform *platform, zest_device *parent, ze_device_handle_t ze,
                              zest_device **devices, uint32_t *count) {
    zest_device *device = calloc(1, sizeof *device);
    if (!device) return zest_out_of_memory();
    zest_handle_init(&device->handle);
    device->ze = ze;
    device->platform = platform;
    device->parent = parent;
    device->compute_group = device->copy_group = ZEST_NO_GROUP;
    ur_result_t result = describe(device);
    if (result || device->compute_group == ZEST_NO_GROUP)
        destroy(device);
    else
        devices[(*count)++] = device;
    return result;
}

static ur_result_t list_handles(const zest_platform *platform, const zest_device *parent,
                                uint32_t *count, ze_device_handle_t *handles) {
    return parent ? ZEST_ZE(zeDeviceGetSubDevices, parent->ze, count, handles)
                  : ZEST_ZE(zeDeviceGet, platform->ze, count, handles);
}

ur_result_t zest_devices_create(zest_platform *platform, zest_device *parent,
                                zest_device ***out_devices, uint32_t *out_count) {
    uint32_t count = 0;
    ZEST_TRY(list_handles(platform, parent, &count, NULL));
    if (!count) return UR_RESULT_SUCCESS;
    ze_device_handle_t *handles = calloc(count, sizeof *handles);
    *out_devices = calloc(count, sizeof **out_devices);
    ur_result_t result = handles && *out_devices ? list_handles(platform, parent, &count, handles)
                                                 : zest_out_of_memory();
    for (uint32_t i = 0; !result && i < count; i++)
        result = add_device(platform, parent, handles[i], *out_devices, out_count);
    free(handles);
    return result;
}

void zest_devices_destroy(zest_device **devices, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) destroy(devices[i]);
    free(devices);
}

static zest_device *find_among(zest_device *const *devices, uint32_t count, ze_device_handle_t ze) {
    for (uint32_t i = 0; i < count; i++) {
        if (devices[i]->ze == ze) return devices[i];
        zest_device *part = find_among(devices[i]->sub_devices, devices[i]->sub_device_count, ze);
        if (part) return part;
    }
    return NULL;
}

zest_device *zest_device_find(const zest_platform *platform, ze_device_handle_t ze) {
    return find_among(platform->devices, platform->device_count, ze);
}

bool zest_device_is_within(const zest_device *device, const zest_device *ancestor) {
    while (device && device != ancestor) device = device->parent;
    return device;
}

ur_result_t urDeviceGet(ur_platform_handle_t platform, ur_device_type_t wanted, uint32_t room,
                        ur_device_handle_t *out_devices, uint32_t *out_count) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < platform->device_count; i++) {
        ur_device_type_t type;
        ZEST_TRY(
            urDeviceGetInfo(platform->devices[i], UR_DEVICE_INFO_TYPE, sizeof type, &type, NULL));
        if (wanted != UR_DEVICE_TYPE_ALL && wanted != type &&
            (wanted != UR_DEVICE_TYPE_DEFAULT || i > 0))
            continue;
        if (out_devices && count < room) out_devices[count] = platform->devices[i];
        count++;
    }
    if (out_count) *out_count = count;
    return UR_RESULT_SUCCESS;
}

/* Only sub-devices count their references, as the specification says. */
ur_result_t urDeviceRetain(ur_device_handle_t device) {
    if (device->parent) zest_handle_retain(&device->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t urDeviceRelease(ur_device_handle_t device) {
    if (device->parent) (void)zest_handle_release(&device->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t urDevicePartition(ur_device_handle_t device,
                              const ur_device_partition_properties_t *properties, uint32_t room,
                              ur_device_handle_t *out_devices, uint32_t *out_count) {
    const ur_device_partition_property_t *how = properties->pProperties;
    if (properties->PropCount != 1 || how->type != UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN ||
        (how->value.affinity_domain != UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA &&
         how->value.affinity_domain != UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE))
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                         "a device divides only by NUMA or the next partitionable domain");
    if (!device->sub_device_count)
        return zest_fail(UR_RESULT_ERROR_DEVICE_PARTITION_FAILED, "%s has no sub-devices",
                         device->properties.name);
    for (uint32_t i = 0; out_devices && i < room && i < device->sub_device_count; i++) {
        out_devices[i] = device->sub_devices[i];
        out_devices[i]->partitioned_by = how->value.affinity_domain;
        urDeviceRetain(out_devices[i]);
    }
    if (out_count) *out_count = device->sub_device_count;
    return UR_RESULT_SUCCESS;
}

static bool find_target(const ur_device_binary_t *binaries, uint32_t count, const char *target,
                        uint32_t *out_index) {
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(binaries[i].pDeviceTargetSpec, target) != 0) continue;
        *out_index = i;
        return true;
    }
    return false;
}

ur_result_t urDeviceSelectBinary(ur_device_handle_t device, const ur_device_binary_t *binaries,
                                 uint32_t count, uint32_t *out_index) {
    if (zest_device_is_intel_gpu(device) &&
        find_target(binaries, count, UR_DEVICE_BINARY_TARGET_SPIRV64_GEN, out_index))
        return UR_RESULT_SUCCESS;
    if (find_target(binaries, count, UR_DEVICE_BINARY_TARGET_SPIRV64, out_index))
        return UR_RESULT_SUCCESS;
    /* SYCL asks about images one by one, so this alone is not yet an error. */
    zest_log_reason(device->properties.name,
                    "no image suits it: compile with spir64 among -fsycl-targets");
    return UR_RESULT_ERROR_INVALID_BINARY;
}

ur_result_t urDeviceGetNativeHandle(ur_device_handle_t device, ur_native_handle_t *out_native) {
    *out_native = (ur_native_handle_t)device->ze;
    return UR_RESULT_SUCCESS;
}

ur_result_t urDeviceCreateWithNativeHandle(ur_native_handle_t native, ur_adapter_handle_t adapter,
                                           const ur_device_native_properties_t *properties,
                                           ur_device_handle_t *out_device) {
    (void)adapter, (void)properties;
    zest_platform *const *platforms;
    uint32_t count;
    ZEST_TRY(zest_adapter_platforms(&platforms, &count));
    for (uint32_t i = 0; i < count; i++) {
        zest_device *device = zest_device_find(platforms[i], (ze_device_handle_t)native);
        if (!device) continue;
        *out_device = device;
        return urDeviceRetain(device);
    }
    return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "the handle is not that of a device");
}

ur_result_t urDeviceGetGlobalTimestamps(ur_device_handle_t device, uint64_t *out_device_time,
                                        uint64_t *out_host_time) {
    uint64_t device_time, host_time;
    ZEST_TRY(zest_clock_read(&device->clock, &device_time, &host_time));
    if (out_device_time) *out_device_time = device_time;
    if (out_host_time) *out_host_time = host_time;
    return UR_RESULT_SUCCESS;
}
