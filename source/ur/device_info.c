/* urDeviceGetInfo: one table of answers for all devices, one for each, and a few live values. */
#include "base/array.h"
#include "ur/device.h"
#include "ur/info.h"
#include "ur/result.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct row {
    ur_device_info_t name;
    uint32_t size;
    uint64_t number;  /* its first `size` bytes are the answer, on a little-endian host */
    const void *data; /* or else these are */
} row;

#define KEY(name) UR_DEVICE_INFO_##name
#define YES(name) {KEY(name), sizeof(ur_bool_t), true}
#define NO(name) {KEY(name), sizeof(ur_bool_t), false}
#define IS(name, value) {KEY(name), sizeof(ur_bool_t), (value) != 0}
#define U32(name, value) {KEY(name), sizeof(uint32_t), (value)}
#define U64(name, value) {KEY(name), sizeof(uint64_t), (uint64_t)(value)}
#define DATA(name, data, size) {KEY(name), (size), 0, (data)}
#define LITERAL(name, text) DATA(name, text, sizeof(text))
#define TEXT(name, text) DATA(name, text, strlen(text) + 1)
#define WIDTH(type, value)                                                                         \
    U32(PREFERRED_VECTOR_WIDTH_##type, value), U32(NATIVE_VECTOR_WIDTH_##type, value)

enum {
    QUEUE_FLAGS = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE | UR_QUEUE_FLAG_PROFILING_ENABLE |
                  UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH |
                  UR_QUEUE_FLAG_SUBMISSION_BATCHED | UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE |
                  UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP,
    EVERY_ORDER = 2 * UR_MEMORY_ORDER_CAPABILITY_FLAG_SEQ_CST - 1,
    EVERY_SCOPE = 2 * UR_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM - 1,
    EVERY_UPDATE = 2 * UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_EVENTS - 1,
    DOMAINS =
        UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA | UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE,
};

static const row common_rows[] = {
    U32(MAX_WORK_ITEM_DIMENSIONS, 3),
    U32(ADDRESS_BITS, 64),
    U32(MEM_BASE_ADDR_ALIGN,
        1024), /* the bits of the widest type; sub-buffers may start anywhere */
    U32(MAX_CONSTANT_ARGS, 64),
    U32(GLOBAL_MEM_CACHE_TYPE, UR_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE),
    U32(GLOBAL_MEM_CACHELINE_SIZE, 64),
    U32(EXECUTION_CAPABILITIES, UR_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL),
    U32(QUEUE_PROPERTIES, QUEUE_FLAGS),
    U32(QUEUE_ON_HOST_PROPERTIES, QUEUE_FLAGS),
    U32(QUEUE_ON_DEVICE_PROPERTIES, 0),
    U32(ATOMIC_MEMORY_ORDER_CAPABILITIES, EVERY_ORDER),
    U32(ATOMIC_FENCE_ORDER_CAPABILITIES, EVERY_ORDER),
    U32(ATOMIC_MEMORY_SCOPE_CAPABILITIES, EVERY_SCOPE),
    U32(ATOMIC_FENCE_SCOPE_CAPABILITIES, EVERY_SCOPE),
    U32(COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP, EVERY_UPDATE),
    U32(2D_BLOCK_ARRAY_CAPABILITIES_EXP, 0),
    WIDTH(CHAR, 16),
    WIDTH(SHORT, 8),
    WIDTH(INT, 4),
    WIDTH(LONG, 1),
    WIDTH(FLOAT, 1),
    LITERAL(PROFILE, "FULL_PROFILE"),
    LITERAL(BUILT_IN_KERNELS, ""),

    YES(AVAILABLE),
    YES(ENDIAN_LITTLE),
    YES(COMPILER_AVAILABLE),
    YES(LINKER_AVAILABLE),
    YES(PREFERRED_INTEROP_USER_SYNC),
    YES(VIRTUAL_MEMORY_SUPPORT),
    YES(GLOBAL_VARIABLE_SUPPORT),
    YES(USM_POOL_SUPPORT),
    YES(PROGRAM_SET_SPECIALIZATION_CONSTANTS),
    YES(COMMAND_BUFFER_SUPPORT_EXP),
    YES(COMMAND_BUFFER_EVENT_SUPPORT_EXP),
    YES(TIMESTAMP_RECORDING_SUPPORT_EXP),
    YES(ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP),
    YES(LOW_POWER_EVENTS_SUPPORT_EXP),
    YES(ASYNC_USM_ALLOCATIONS_SUPPORT_EXP),
    YES(USM_P2P_SUPPORT_EXP),
    YES(MULTI_DEVICE_COMPILE_SUPPORT_EXP),
    YES(USM_CONTEXT_MEMCPY_SUPPORT_EXP),

    NO(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS),
    NO(BUILD_ON_SUBDEVICE),
    NO(KERNEL_SET_SPECIALIZATION_CONSTANTS),
    NO(ASYNC_BARRIER),
    NO(MEM_CHANNEL_SUPPORT),
    NO(HOST_PIPE_READ_WRITE_SUPPORT),
    NO(COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP),
    NO(EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP),
    NO(EXTERNAL_SEMAPHORE_IMPORT_SUPPORT_EXP),
    NO(MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP),

    /* There are no images or samplers. */
    NO(IMAGE_SUPPORT),
    NO(IMAGE_SRGB),
    NO(IMAGE_ARRAY_SUPPORT_EXP),
    NO(BINDLESS_IMAGES_SUPPORT_EXP),
    NO(BINDLESS_IMAGES_SHARED_USM_SUPPORT_EXP),
    NO(BINDLESS_IMAGES_1D_USM_SUPPORT_EXP),
    NO(BINDLESS_IMAGES_2D_USM_SUPPORT_EXP),
    NO(BINDLESS_IMAGES_GATHER_SUPPORT_EXP),
    NO(BINDLESS_SAMPLED_IMAGE_FETCH_1D_USM_SUPPORT_EXP),
    NO(BINDLESS_SAMPLED_IMAGE_FETCH_1D_SUPPORT_EXP),
    NO(BINDLESS_SAMPLED_IMAGE_FETCH_2D_USM_SUPPORT_EXP),
    NO(BINDLESS_SAMPLED_IMAGE_FETCH_2D_SUPPORT_EXP),
    NO(BINDLESS_SAMPLED_IMAGE_FETCH_3D_SUPPORT_EXP),
    NO(BINDLESS_UNIQUE_ADDRESSING_PER_DIM_SUPPORT_EXP),
    NO(BINDLESS_SAMPLE_1D_USM_SUPPORT_EXP),
    NO(BINDLESS_SAMPLE_2D_USM_SUPPORT_EXP),
    NO(MIPMAP_SUPPORT_EXP),
    NO(MIPMAP_ANISOTROPY_SUPPORT_EXP),
    NO(MIPMAP_LEVEL_REFERENCE_SUPPORT_EXP),
    NO(CUBEMAP_SUPPORT_EXP),
    NO(CUBEMAP_SEAMLESS_FILTERING_SUPPORT_EXP),
    U32(MAX_SAMPLERS, 0),
    U32(MAX_READ_IMAGE_ARGS, 0),
    U32(MAX_WRITE_IMAGE_ARGS, 0),
    U32(MAX_READ_WRITE_IMAGE_ARGS, 0),
    U32(IMAGE_PITCH_ALIGN_EXP, 0),
    U32(MIPMAP_MAX_ANISOTROPY_EXP, 0),
    U64(IMAGE2D_MAX_WIDTH, 0),
    U64(IMAGE2D_MAX_HEIGHT, 0),
    U64(IMAGE3D_MAX_WIDTH, 0),
    U64(IMAGE3D_MAX_HEIGHT, 0),
    U64(IMAGE3D_MAX_DEPTH, 0),
    U64(IMAGE_MAX_BUFFER_SIZE, 0),
    U64(IMAGE_MAX_ARRAY_SIZE, 0),
    U64(MAX_IMAGE_LINEAR_WIDTH_EXP, 0),
    U64(MAX_IMAGE_LINEAR_HEIGHT_EXP, 0),
    U64(MAX_IMAGE_LINEAR_PITCH_EXP, 0),
};

enum { MAX_ROWS = 80, MAX_MEMORIES = 16 };

typedef struct zest_answers {
    row rows[MAX_ROWS];
    size_t row_count;
    size_t group_sizes[3], group_counts[3];
    char version[32], il_version[32], pci_address[32], extensions[512];
    zest_queue_group_t groups[];
} zest_answers;

#define ADD_ROWS(answers, ...)                                                                     \
    add_rows(answers, (row[]){__VA_ARGS__}, sizeof((row[]){__VA_ARGS__}) / sizeof(row))

static void add_rows(zest_answers *answers, const row *rows, size_t count) {
    for (size_t i = 0; i < count && answers->row_count < MAX_ROWS; i++)
        answers->rows[answers->row_count++] = rows[i];
}

static ur_device_fp_capability_flags_t float_capabilities(ze_device_fp_flags_t flags) {
#define CAPABILITY(from, to)                                                                       \
    (flags & ZE_DEVICE_FP_FLAG_##from ? UR_DEVICE_FP_CAPABILITY_FLAG_##to : 0)
    return CAPABILITY(DENORM, DENORM) | CAPABILITY(INF_NAN, INF_NAN) | CAPABILITY(FMA, FMA) |
           CAPABILITY(ROUND_TO_NEAREST, ROUND_TO_NEAREST) |
           CAPABILITY(ROUND_TO_ZERO, ROUND_TO_ZERO) | CAPABILITY(ROUND_TO_INF, ROUND_TO_INF) |
           CAPABILITY(ROUNDED_DIVIDE_SQRT, CORRECTLY_ROUNDED_DIVIDE_SQRT) |
           CAPABILITY(SOFT_FLOAT, SOFT_FLOAT);
}

static ur_device_type_t device_type(ze_device_type_t type) {
    switch (type) {
    case ZE_DEVICE_TYPE_CPU: return UR_DEVICE_TYPE_CPU;
    case ZE_DEVICE_TYPE_FPGA: return UR_DEVICE_TYPE_FPGA;
    case ZE_DEVICE_TYPE_MCA: return UR_DEVICE_TYPE_MCA;
    case ZE_DEVICE_TYPE_VPU: return UR_DEVICE_TYPE_VPU;
    default: return UR_DEVICE_TYPE_GPU;
    }
}

static const char *vendor_name(uint32_t id) {
    switch (id) {
    case 0x8086: return "Intel(R) Corporation";
    case 0x10DE: return "NVIDIA Corporation";
    case 0x1002:
    case 0x1022: return "Advanced Micro Devices, Inc.";
    default: return "Unknown vendor";
    }
}

static void add_identity(zest_answers *answers, zest_device *device) {
    const ze_device_properties_t *properties = &device->properties;
    uint32_t ip = device->ip_version;
    if (ip)
        snprintf(answers->version, sizeof answers->version, "%u.%u.%u", ip >> 22, ip >> 14 & 0xFF,
                 ip & 0x3F);
    static const ur_device_partition_t by_domain = UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN;
    ADD_ROWS(
        answers, U32(TYPE, device_type(properties->type)),
        U64(PLATFORM, (uintptr_t)device->platform), U64(PARENT_DEVICE, (uintptr_t)device->parent),
        TEXT(NAME, properties->name), TEXT(VENDOR, vendor_name(properties->vendorId)),
        U32(VENDOR_ID, properties->vendorId), U32(DEVICE_ID, properties->deviceId),
        U32(IP_VERSION, ip), DATA(UUID, properties->uuid.id, sizeof properties->uuid.id),
        TEXT(VERSION, ip ? answers->version : device->platform->version),
        TEXT(DRIVER_VERSION, device->platform->driver_version),
        TEXT(BACKEND_RUNTIME_VERSION, device->platform->version),
        U32(PARTITION_MAX_SUB_DEVICES, device->sub_device_count),
        U32(PARTITION_AFFINITY_DOMAIN, device->sub_device_count ? DOMAINS : 0),
        DATA(SUPPORTED_PARTITIONS, &by_domain, device->sub_device_count ? sizeof by_domain : 0));

    ze_pci_ext_properties_t pci = {ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    if (!device->platform->has.pci || zeDevicePciGetPropertiesExt(device->ze, &pci)) return;
    snprintf(answers->pci_address, sizeof answers->pci_address, "%04x:%02x:%02x.%x",
             pci.address.domain & 0xFFFF, pci.address.bus & 0xFF, pci.address.device & 0xFF,
             pci.address.function & 0xF);
    ADD_ROWS(answers, TEXT(PCI_ADDRESS, answers->pci_address));
}

static void add_execution(zest_answers *answers, zest_device *device) {
    const ze_device_properties_t *properties = &device->properties;
    const ze_device_compute_properties_t *compute = &device->compute;
    uint32_t least_sub_group = UINT32_MAX;
    for (uint32_t i = 0; i < compute->numSubGroupSizes; i++)
        if (compute->subGroupSizes[i] < least_sub_group)
            least_sub_group = compute->subGroupSizes[i];
    memcpy(answers->group_sizes,
           (size_t[]){compute->maxGroupSizeX, compute->maxGroupSizeY, compute->maxGroupSizeZ},
           sizeof answers->group_sizes);
    memcpy(answers->group_counts,
           (size_t[]){compute->maxGroupCountX, compute->maxGroupCountY, compute->maxGroupCountZ},
           sizeof answers->group_counts);
    for (uint32_t i = 0; i < device->group_count; i++)
        answers->groups[i] = (zest_queue_group_t){
            device->groups[i].numQueues,
            zest_device_group_has(device, i, ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE),
            zest_device_group_has(device, i, ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY)};
    ur_kernel_launch_properties_flags_t launches =
        device->zest.maxClusterSize ? UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION : 0;
    if (zest_device_group_has(device, device->compute_group,
                              ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS))
        launches |= UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE;

    ADD_ROWS(answers, U64(MAX_WORK_GROUP_SIZE, compute->maxTotalGroupSize),
             DATA(MAX_WORK_ITEM_SIZES, answers->group_sizes, sizeof answers->group_sizes),
             DATA(MAX_WORK_GROUPS_3D, answers->group_counts, sizeof answers->group_counts),
             DATA(SUB_GROUP_SIZES_INTEL, compute->subGroupSizes,
                  compute->numSubGroupSizes * sizeof(uint32_t)),
             U32(MAX_NUM_SUB_GROUPS, compute->maxTotalGroupSize / least_sub_group),
             U32(MAX_COMPUTE_UNITS, device->eu_count),
             U32(NUM_COMPUTE_UNITS, properties->numSlices * properties->numSubslicesPerSlice),
             U32(MAX_CLOCK_FREQUENCY, properties->coreClockRate),
             U64(PROFILING_TIMER_RESOLUTION, 1000000000 / device->clock.ticks_per_second ?: 1),
             U32(MAX_COMPUTE_QUEUE_INDICES, device->groups[device->compute_group].numQueues),
             U32(KERNEL_LAUNCH_CAPABILITIES, launches),
             IS(ESIMD_SUPPORT, zest_device_is_intel_gpu(device)),
             {ZEST_DEVICE_INFO_PRIMARY_SUB_GROUP_SIZE, 4, device->zest.primarySubGroupSize},
             {ZEST_DEVICE_INFO_MAX_CLUSTER_SIZE, 4, device->zest.maxClusterSize},
             {ZEST_DEVICE_INFO_QUEUE_GROUPS, device->group_count * sizeof(zest_queue_group_t), 0,
              answers->groups});
    ADD_ROWS(answers, U32(GPU_EU_COUNT, device->eu_count),
             U32(GPU_EU_SLICES, properties->numSlices),
             U32(GPU_SUBSLICES_PER_SLICE, properties->numSubslicesPerSlice),
             U32(GPU_EU_COUNT_PER_SUBSLICE, properties->numEUsPerSubslice),
             U32(GPU_HW_THREADS_PER_EU, properties->numThreadsPerEU),
             U32(GPU_EU_SIMD_WIDTH, properties->physicalEUSimdWidth));
}

static void add_language(zest_answers *answers, zest_device *device) {
    const ze_device_module_properties_t *module = &device->module;
    bool halves = module->flags & ZE_DEVICE_MODULE_FLAG_FP16;
    bool doubles = module->flags & ZE_DEVICE_MODULE_FLAG_FP64;
    bool atomics = module->flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
    bool bfloat16 = device->platform->has.bfloat16;
    snprintf(answers->il_version, sizeof answers->il_version, "SPIR-V_%u.%u",
             ZE_MAJOR_VERSION(module->spirvVersionSupported),
             ZE_MINOR_VERSION(module->spirvVersionSupported));
    snprintf(answers->extensions, sizeof answers->extensions,
             ZEST_COMMON_EXTENSIONS
             "%s%s%s%s zest_primary_sub_group_size=%u zest_max_cluster_size=%u",
             halves ? " cl_khr_fp16" : "", doubles ? " cl_khr_fp64" : "",
             atomics ? " cl_khr_int64_base_atomics cl_khr_int64_extended_atomics" : "",
             bfloat16 ? " cl_intel_bfloat16_conversions" : "", device->zest.primarySubGroupSize,
             device->zest.maxClusterSize);
    ADD_ROWS(answers, TEXT(EXTENSIONS, answers->extensions), TEXT(IL_VERSION, answers->il_version),
             U32(HALF_FP_CONFIG, halves ? float_capabilities(module->fp16flags) : 0),
             U32(SINGLE_FP_CONFIG, float_capabilities(module->fp32flags)),
             U32(DOUBLE_FP_CONFIG, doubles ? float_capabilities(module->fp64flags) : 0),
             WIDTH(HALF, halves ? 8 : 0), WIDTH(DOUBLE, doubles), IS(ATOMIC_64, atomics),
             IS(BFLOAT16_CONVERSIONS_NATIVE, bfloat16),
             IS(USE_NATIVE_ASSERT, device->zest.nativeAssert),
             U64(MAX_PARAMETER_SIZE, module->maxArgumentsSize),
             U64(PRINTF_BUFFER_SIZE, module->printfBufferSize));
}

static ur_result_t add_memory(zest_answers *answers, zest_device *device) {
    ze_device_memory_properties_t memories[MAX_MEMORIES];
    for (size_t i = 0; i < MAX_MEMORIES; i++)
        memories[i] = (ze_device_memory_properties_t){ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
    uint32_t count = MAX_MEMORIES;
    ZEST_TRY(ZEST_ZE(zeDeviceGetMemoryProperties, device->ze, &count, memories));
    for (uint32_t i = 0; i < count; i++) device->memory_bytes += memories[i].totalSize;
    ze_device_cache_properties_t cache = {ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES};
    ZEST_TRY(ZEST_ZE(zeDeviceGetCacheProperties, device->ze, &(uint32_t){1}, &cache));

    /* The two interfaces give access capabilities the same bits. */
    const ze_device_memory_access_properties_t *access = &device->access;
    const ze_device_properties_t *properties = &device->properties;
    bool is_cpu = properties->type == ZE_DEVICE_TYPE_CPU;
    ADD_ROWS(answers, U32(USM_HOST_SUPPORT, access->hostAllocCapabilities),
             U32(USM_DEVICE_SUPPORT, access->deviceAllocCapabilities),
             U32(USM_SINGLE_SHARED_SUPPORT, access->sharedSingleDeviceAllocCapabilities),
             U32(USM_CROSS_SHARED_SUPPORT, access->sharedCrossDeviceAllocCapabilities),
             U32(USM_SYSTEM_SHARED_SUPPORT, access->sharedSystemAllocCapabilities),
             U64(GLOBAL_MEM_SIZE, device->memory_bytes),
             U64(GLOBAL_MEM_CACHE_SIZE, cache.cacheSize),
             U64(MAX_MEM_ALLOC_SIZE, properties->maxMemAllocSize),
             U64(MAX_CONSTANT_BUFFER_SIZE, properties->maxMemAllocSize),
             U64(LOCAL_MEM_SIZE, device->compute.maxSharedLocalMemory),
             U32(LOCAL_MEM_TYPE,
                 is_cpu ? UR_DEVICE_LOCAL_MEM_TYPE_GLOBAL : UR_DEVICE_LOCAL_MEM_TYPE_LOCAL),
             U32(MEMORY_CLOCK_RATE, memories[0].maxClockRate),
             U32(MEMORY_BUS_WIDTH, memories[0].maxBusWidth),
             IS(HOST_UNIFIED_MEMORY, properties->flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED),
             IS(ERROR_CORRECTION_SUPPORT, properties->flags & ZE_DEVICE_PROPERTY_FLAG_ECC));
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_device_prepare_answers(zest_device *device) {
    device->answers =
        calloc(1, sizeof *device->answers + device->group_count * sizeof(zest_queue_group_t));
    if (!device->answers) return zest_out_of_memory();
    add_execution(device->answers, device);
    add_identity(device->answers, device);
    add_language(device->answers, device);
    return add_memory(device->answers, device);
}

static const row *find_row(const row *rows, size_t count, ur_device_info_t name) {
    for (size_t i = 0; i < count; i++)
        if (rows[i].name == name) return &rows[i];
    return NULL;
}

static ur_result_t answer_free_memory(zest_device *device, zest_query query) {
    zest_free_memory_t free_memory = {ZEST_STRUCTURE_TYPE_FREE_MEMORY};
    ze_device_memory_properties_t memory = {ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES,
                                            &free_memory};
    if (query.value)
        ZEST_TRY(ZEST_ZE(zeDeviceGetMemoryProperties, device->ze, &(uint32_t){1}, &memory));
    return ZEST_ANSWER(query, uint64_t, free_memory.freeSize);
}

ur_result_t urDeviceGetInfo(ur_device_handle_t device, ur_device_info_t name, size_t size,
                            void *value, size_t *out_size) {
    zest_query query = {size, value, out_size};
    const row *found = find_row(device->answers->rows, device->answers->row_count, name);
    if (!found) found = find_row(common_rows, ZEST_COUNT(common_rows), name);
    if (found) return zest_answer(query, found->data ? found->data : &found->number, found->size);

    if (name == KEY(REFERENCE_COUNT))
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&device->handle));
    if (name == KEY(GLOBAL_MEM_FREE) && device->platform->has.zest)
        return answer_free_memory(device, query);
    if (name == KEY(PARTITION_TYPE)) {
        ur_device_partition_property_t how = {UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN};
        how.value.affinity_domain = device->partitioned_by;
        return zest_answer(query, &how, how.value.affinity_domain ? sizeof how : 0);
    }
    return zest_answer_unknown("device", name);
}
