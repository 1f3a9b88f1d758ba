#include "cuda/gpu.h"

#include "base/log.h"
#include "base/threads.h"
#include "cuda/codegen/codegen.h"

#include <stdlib.h>

enum {
    NVIDIA = 0x10de,
    COMPUTE_ENGINES = 8, /* the hardware queues that CUDA spreads streams over by default */
    MAX_CLUSTER_SIZE = 16,
    PORTABLE_CLUSTER_SIZE = 8,
    LARGE_CLUSTER_PROCESSORS = 100, /* smaller GPUs and partitions have no room for 16 */
};

zest_gpu *zest_gpus;
uint32_t zest_gpu_count;

static uint32_t attribute(const zest_gpu *gpu, CUdevice_attribute which) {
    int value = 0;
    zest_cuda.cuDeviceGetAttribute(&value, which, gpu->handle);
    return (uint32_t)value;
}

#define ATTRIBUTE(name) attribute(gpu, CU_DEVICE_ATTRIBUTE_##name)

static size_t page_bytes(const zest_gpu *gpu) {
    CUmemAllocationProp pinned = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu->handle}};
    size_t bytes = 2 << 20;
    zest_cuda.cuMemGetAllocationGranularity(&bytes, &pinned, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return bytes;
}

static uint32_t max_cluster_size(const zest_gpu *gpu) {
    if (!ATTRIBUTE(CLUSTER_LAUNCH)) return 0;
    bool large = ATTRIBUTE(MULTIPROCESSOR_COUNT) >= LARGE_CLUSTER_PROCESSORS &&
                 ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) <= 10;
    return large ? MAX_CLUSTER_SIZE : PORTABLE_CLUSTER_SIZE;
}

static void describe(zest_gpu *gpu) {
    size_t memory_bytes = 0;
    zest_cuda.cuDeviceTotalMem(&memory_bytes, gpu->handle);
    zest_device_facts *facts = &gpu->device.facts;
    *facts = (zest_device_facts){
        .type = ZE_DEVICE_TYPE_GPU,
        .flags = (ATTRIBUTE(INTEGRATED) ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0) |
                 (ATTRIBUTE(ECC_ENABLED) ? ZE_DEVICE_PROPERTY_FLAG_ECC : 0),
        .vendor_id = NVIDIA,
        .clock_megahertz = ATTRIBUTE(CLOCK_RATE) / 1000,
        .pci = {ATTRIBUTE(PCI_DOMAIN_ID), ATTRIBUTE(PCI_BUS_ID), ATTRIBUTE(PCI_DEVICE_ID)},
        .compute_units = ATTRIBUTE(MULTIPROCESSOR_COUNT),
        .threads_per_unit = ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) / ZEST_CUDA_WARP_SIZE,
        .simd_width = ZEST_CUDA_WARP_SIZE,
        .compute_engines = COMPUTE_ENGINES,
        .copy_engines = ATTRIBUTE(ASYNC_ENGINE_COUNT) ?: 1,
        .memory_bytes = memory_bytes,
        .cache_bytes = ATTRIBUTE(L2_CACHE_SIZE),
        .memory_megahertz = ATTRIBUTE(MEMORY_CLOCK_RATE) / 1000,
        .memory_bus_bits = ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH),
        .page_bytes = page_bytes(gpu),
        .system_memory = ATTRIBUTE(PAGEABLE_MEMORY_ACCESS),
        .host_atomics = ATTRIBUTE(HOST_NATIVE_ATOMIC_SUPPORTED),
        .max_group_size = ZEST_CUDA_MAX_GROUP_SIZE,
        .max_group_sizes = {ATTRIBUTE(MAX_BLOCK_DIM_X), ATTRIBUTE(MAX_BLOCK_DIM_Y),
                            ATTRIBUTE(MAX_BLOCK_DIM_Z)},
        .max_group_counts = {INT32_MAX, INT32_MAX, INT32_MAX},
        .max_local_bytes = ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - ZEST_CUDA_SCRATCH_BYTES,
        .max_cluster_size = max_cluster_size(gpu),
        .min_sub_group_size = ZEST_CUDA_MIN_SUB_GROUP_SIZE,
        .max_sub_group_size = ZEST_CUDA_WARP_SIZE,
        .primary_sub_group_size = ZEST_CUDA_WARP_SIZE,
    };
    zest_cuda.cuDeviceGetName(facts->name, sizeof facts->name, gpu->handle);
    zest_cuda.cuDeviceGetUuid_v2((CUuuid *)facts->uuid, gpu->handle);
}

/* Gives the reason if there is no GPU. */
static const char *find_gpus(zest_device ***out_devices) {
    const char *problem = zest_cuda_open();
    if (problem) return problem;
    int count = 0;
    if (zest_cuda.cuDeviceGetCount(&count) != CUDA_SUCCESS || !count) return "CUDA lists none";
    zest_gpus = calloc(count, sizeof *zest_gpus);
    *out_devices = calloc(count, sizeof **out_devices);
    if (!zest_gpus || !*out_devices) return "out of memory";
    for (int ordinal = 0; ordinal < count; ordinal++) {
        zest_gpu *gpu = &zest_gpus[zest_gpu_count];
        if (zest_cuda.cuDeviceGet(&gpu->handle, ordinal) != CUDA_SUCCESS) continue;
        gpu->architecture =
            ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) * 10 + ATTRIBUTE(COMPUTE_CAPABILITY_MINOR);
        if (gpu->architecture < ZEST_CUDA_VOLTA) continue;
        gpu->device.backend = &zest_cuda_backend;
        pthread_mutex_init(&gpu->lock, NULL);
        describe(gpu);
        (*out_devices)[zest_gpu_count++] = &gpu->device;
    }
    return zest_gpu_count ? NULL : "each is older than compute capability 7.0";
}

uint32_t zest_gpu_discover(zest_device *const **out_devices) {
    static zest_device **devices;
    const char *problem = find_gpus(&devices);
    if (problem) zest_log_reason("no NVIDIA GPU", problem);
    *out_devices = devices;
    return zest_gpu_count;
}

bool zest_gpu_reaches(zest_device *device, zest_device *peer) {
    int reaches = device == peer;
    if (!reaches)
        zest_cuda.cuDeviceCanAccessPeer(&reaches, zest_gpu_of(device)->handle,
                                        zest_gpu_of(peer)->handle);
    return reaches;
}

static bool is_idle(zest_gpu *gpu) {
    bool idle = true;
    pthread_mutex_lock(&gpu->lock);
    for (size_t i = 0; idle && i < gpu->streams.count; i++)
        idle = zest_cuda.cuStreamQuery(gpu->streams.items[i]) != CUDA_ERROR_NOT_READY;
    pthread_mutex_unlock(&gpu->lock);
    return idle;
}

bool zest_gpu_falls_idle(zest_gpu *gpu, uint64_t patience) {
    for (uint64_t start = zest_now(); !is_idle(gpu);)
        if (zest_now() - start >= patience) return false;
    return true;
}

/* Level Zero has no call to allow peer access: what is possible is allowed. */
static void allow_access(CUcontext from, CUcontext to) {
    if (zest_cuda.cuCtxPushCurrent(from) != CUDA_SUCCESS) return;
    zest_cuda.cuCtxEnablePeerAccess(to, 0);
    zest_cuda.cuCtxPopCurrent(&(CUcontext){NULL});
}

static CUresult start(zest_gpu *gpu) {
    CUcontext context;
    CUresult status = zest_cuda.cuDevicePrimaryCtxRetain(&context, gpu->handle);
    if (status == CUDA_SUCCESS) status = zest_cuda.cuCtxPushCurrent(context);
    if (status != CUDA_SUCCESS) return status;
    int lowest, highest = 0;
    zest_cuda.cuCtxGetStreamPriorityRange(&lowest, &highest);
    unsigned flags = CU_STREAM_NON_BLOCKING;
    status = zest_cuda.cuStreamCreateWithPriority(&gpu->timekeeper, flags, highest);
    if (status == CUDA_SUCCESS)
        status = zest_cuda.cuStreamCreateWithPriority(&gpu->courier, flags, highest);
    zest_cuda.cuCtxPopCurrent(&(CUcontext){NULL});
    if (status != CUDA_SUCCESS) return status;
    for (zest_gpu *peer = zest_gpus; peer < zest_gpus + zest_gpu_count; peer++) {
        if (!peer->context) continue;
        allow_access(context, peer->context);
        allow_access(peer->context, context);
    }
    gpu->context = context;
    return CUDA_SUCCESS;
}

bool zest_gpu_enter(zest_gpu *gpu) {
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    if (!gpu->context) {
        pthread_mutex_lock(&starting);
        if (!gpu->context) zest_cuda_check(start(gpu), "start the GPU");
        pthread_mutex_unlock(&starting);
    }
    return zest_cuda.cuCtxPushCurrent(gpu->context) == CUDA_SUCCESS;
}

void zest_gpu_leave(const bool *entered) {
    if (*entered) zest_cuda.cuCtxPopCurrent(&(CUcontext){NULL});
}
