/* A device's facts, as Level Zero's properties. */
#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/report.h"
#include "driver/retire.h"

#include <string.h>
#include <zest/level_zero.h>

enum { TICKS_PER_SECOND = 1000 * ZEST_MILLISECOND };

ze_result_t zest_device_get_root(zest_device *device, zest_device **out_root) {
    *out_root = device->parent;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_sub_devices(zest_device *device, uint32_t *count,
                                        zest_device **out_devices) {
    uint32_t wanted = zest_enumerate(device->sub_device_count, count, out_devices);
    for (uint32_t i = 0; i < wanted; i++) out_devices[i] = device->sub_devices[i];
    return ZE_RESULT_SUCCESS;
}

static void describe_extensions(const zest_device_facts *facts, const void *chain) {
    ze_eu_count_ext_t *units = zest_chained(chain, ZE_STRUCTURE_TYPE_EU_COUNT_EXT);
    if (units) units->numTotalEUs = facts->compute_units;
    ze_device_ip_version_ext_t *ip = zest_chained(chain, ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT);
    if (ip) ip->ipVersion = 0;
    ze_mutable_command_list_exp_properties_t *mutation =
        zest_chained(chain, ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_PROPERTIES);
    if (mutation)
        zest_describe(mutation,
                      .mutableCommandFlags = zest_hides_extensions ? 0 : zest_limits.mutable_flags);
    zest_device_properties_t *ours = zest_chained(chain, ZEST_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    if (ours && !zest_hides_extensions)
        zest_describe(ours, .maxClusterSize = facts->max_cluster_size,
                      .primarySubGroupSize = facts->primary_sub_group_size, .batchesLaunches = true,
                      .nativeAssert = true);
}

ze_result_t zest_device_get_properties(zest_device *device, ze_device_properties_t *properties) {
    const zest_device_facts *facts = &device->facts;
    bool wants_frequency = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    zest_describe(
        properties, .type = facts->type, .vendorId = facts->vendor_id, .deviceId = facts->device_id,
        .flags = facts->flags | (device->parent ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0),
        .subdeviceId = device->position, .coreClockRate = facts->clock_megahertz,
        .maxMemAllocSize = zest_max_allocation(device), .maxHardwareContexts = ZEST_MAX_RINGS,
        .maxCommandQueuePriority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH,
        .numThreadsPerEU = facts->threads_per_unit, .physicalEUSimdWidth = facts->simd_width,
        .numEUsPerSubslice = 1, .numSubslicesPerSlice = facts->compute_units, .numSlices = 1,
        .timerResolution = wants_frequency ? TICKS_PER_SECOND : 1,
        .timestampValidBits = zest_limits.timestamp_bits,
        .kernelTimestampValidBits = zest_limits.kernel_timestamp_bits);
    memcpy(properties->uuid.id, facts->uuid, sizeof facts->uuid);
    memcpy(properties->name, facts->name, sizeof facts->name);
    describe_extensions(facts, properties->pNext);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_compute(zest_device *device,
                                    ze_device_compute_properties_t *properties) {
    const zest_device_facts *facts = &device->facts;
    const uint32_t *sizes = facts->max_group_sizes, *counts = facts->max_group_counts;
    zest_describe(properties, .maxTotalGroupSize = facts->max_group_size, .maxGroupSizeX = sizes[0],
                  .maxGroupSizeY = sizes[1], .maxGroupSizeZ = sizes[2], .maxGroupCountX = counts[0],
                  .maxGroupCountY = counts[1], .maxGroupCountZ = counts[2],
                  .maxSharedLocalMemory = facts->max_local_bytes);
    for (uint32_t size = facts->min_sub_group_size; size <= facts->max_sub_group_size; size *= 2)
        properties->subGroupSizes[properties->numSubGroupSizes++] = size;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_module(zest_device *device, ze_device_module_properties_t *properties) {
    (void)device;
    ze_device_fp_flags_t floats = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN |
                                  ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST | ZE_DEVICE_FP_FLAG_FMA |
                                  ZE_DEVICE_FP_FLAG_ROUND_TO_ZERO | ZE_DEVICE_FP_FLAG_ROUND_TO_INF;
    zest_describe(properties, .spirvVersionSupported = ZE_MAKE_VERSION(1, 5),
                  .flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 |
                           ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
                  .fp16flags = floats, .fp32flags = floats | ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT,
                  .fp64flags = floats, .maxArgumentsSize = ZEST_MAX_ARGUMENT_BYTES,
                  .printfBufferSize = ZEST_MESSAGE_BYTES);

    ze_device_fp_atomic_ext_flags_t all =
        ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_LOAD_STORE | ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD |
        ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_MIN_MAX |
        ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_LOAD_STORE | ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD |
        ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_MIN_MAX;
    ze_float_atomic_ext_properties_t *atomics =
        zest_chained(properties->pNext, ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
    if (atomics) zest_describe(atomics, .fp32Flags = all, .fp64Flags = all);
    ze_scheduling_hint_exp_properties_t *hints =
        zest_chained(properties->pNext, ZE_STRUCTURE_TYPE_SCHEDULING_HINT_EXP_PROPERTIES);
    if (hints) hints->schedulingHintFlags = 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_queue_groups(zest_device *device, uint32_t *count,
                                         ze_command_queue_group_properties_t *out_groups) {
    ze_command_queue_group_property_flags_t compute =
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE |
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS;
    uint32_t wanted =
        zest_enumerate(device->facts.copy_engines ? ZEST_GROUP_COUNT : 1, count, out_groups);
    for (uint32_t group = 0; group < wanted; group++)
        zest_describe(&out_groups[group],
                      .flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY |
                               (group == ZEST_COMPUTE_GROUP ? compute : 0),
                      .maxMemoryFillPatternSize = zest_limits.max_pattern_bytes[group],
                      .numQueues = zest_engine_count(device, group));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_memory(zest_device *device, uint32_t *count,
                                   ze_device_memory_properties_t *properties) {
    if (!zest_enumerate(1, count, properties)) return ZE_RESULT_SUCCESS;
    const zest_device_facts *facts = &device->facts;
    zest_describe(properties, .maxClockRate = facts->memory_megahertz,
                  .maxBusWidth = facts->memory_bus_bits, .totalSize = facts->memory_bytes,
                  .name = "global");
    zest_free_memory_t *available =
        zest_chained(properties->pNext, ZEST_STRUCTURE_TYPE_FREE_MEMORY);
    if (available && !zest_hides_extensions) {
        zest_collect_retired();
        available->freeSize = device->backend->free_bytes(device);
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_memory_access(zest_device *device,
                                          ze_device_memory_access_properties_t *properties) {
    ze_memory_access_cap_flags_t own =
        ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    ze_memory_access_cap_flags_t shared =
        own | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT |
        (device->facts.host_atomics ? ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC : 0);
    zest_describe(properties, .hostAllocCapabilities = shared, .deviceAllocCapabilities = own,
                  .sharedSingleDeviceAllocCapabilities = shared,
                  .sharedCrossDeviceAllocCapabilities = shared,
                  .sharedSystemAllocCapabilities = zest_reaches_system_memory(device) ? shared : 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_caches(zest_device *device, uint32_t *count,
                                   ze_device_cache_properties_t *properties) {
    if (zest_enumerate(1, count, properties))
        zest_describe(properties, .cacheSize = device->facts.cache_bytes);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_images(zest_device *device, ze_device_image_properties_t *properties) {
    (void)device;
    zest_describe(properties, .maxImageDims1D = 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_external_memory(zest_device *device,
                                            ze_device_external_memory_properties_t *properties) {
    (void)device;
    zest_describe(properties, .memoryAllocationImportTypes = 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_pci(zest_device *device, ze_pci_ext_properties_t *properties) {
    zest_describe(properties, .address = device->facts.pci, .maxSpeed = {-1, -1, -1});
    return ZE_RESULT_SUCCESS;
}

static bool reaches(zest_device *device, zest_device *peer) {
    const zest_backend *backend = device->backend;
    return device == peer ||
           (peer->backend == backend && (!backend->reaches || backend->reaches(device, peer)));
}

ze_result_t zest_device_can_access_peer(zest_device *device, zest_device *peer,
                                        ze_bool_t *out_can) {
    *out_can = reaches(device, peer);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_peer(zest_device *device, zest_device *peer,
                                 ze_device_p2p_properties_t *properties) {
    bool atomics = device == peer || device->facts.host_atomics;
    properties->flags = !reaches(device, peer)
                            ? 0
                            : ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS |
                                  (atomics ? ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS : 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_device_get_status(zest_device *device) {
    return device->status;
}

ze_result_t zest_device_get_clocks(zest_device *device, uint64_t *out_host, uint64_t *out_device) {
    ZEST_TRY(device->backend->read_clock(device, out_device));
    *out_host = zest_now();
    *out_device &= UINT64_MAX >> (64 - zest_limits.timestamp_bits);
    return ZE_RESULT_SUCCESS;
}
