#include "cuda/builtins.h"

#include "base/embed.h"
#include "base/threads.h"

ZEST_EMBED(zest_cuda_builtins, ZEST_BUILTINS);

enum { FILL_GROUP_SIZE = 256, FILL_BYTES_PER_GROUP = FILL_GROUP_SIZE * 64, FILL_GROUPS = 1 << 20 };

enum {
    CLOCK_LIFE = 20 * ZEST_MILLISECOND,      /* two clocks drift about a microsecond in this time */
    CLOCK_PATIENCE = 100 * ZEST_MICROSECOND, /* a busy GPU may not start a kernel for seconds */
};

static CUresult load(zest_gpu *gpu) {
    CUmodule module;
    CUresult status = zest_cuda.cuModuleLoadDataEx(&module, zest_cuda_builtins, 0, NULL, NULL);
    if (status == CUDA_SUCCESS)
        status = zest_cuda.cuModuleGetFunction(&gpu->fill, module, "zest_fill");
    if (status == CUDA_SUCCESS)
        status = zest_cuda.cuModuleGetFunction(&gpu->stamp, module, "zest_stamp");
    if (status == CUDA_SUCCESS) gpu->builtins = module;
    return status;
}

static ze_result_t load_once(zest_gpu *gpu) {
    if (gpu->builtins) return ZE_RESULT_SUCCESS;
    pthread_mutex_lock(&gpu->lock);
    CUresult status = gpu->builtins ? CUDA_SUCCESS : load(gpu);
    pthread_mutex_unlock(&gpu->lock);
    return zest_cuda_check(status, "load the built-in kernels");
}

ze_result_t zest_cuda_fill(zest_cuda_sink *sink, const zest_fill *fill) {
    ze_result_t result = load_once(sink->gpu);
    if (result != ZE_RESULT_SUCCESS) return result;
    uint64_t start = (uint64_t)fill->to, end = start + fill->size;
    _Alignas(16) unsigned char table[ZEST_MAX_PATTERN_BYTES];
    for (size_t i = 0; i < sizeof table; i++)
        table[i] = fill->pattern[(i - start) & (fill->pattern_size - 1)];
    size_t groups = fill->size / FILL_BYTES_PER_GROUP + 1;
    zest_cuda_kernel_call call = {{sink->gpu->fill, groups < FILL_GROUPS ? groups : FILL_GROUPS, 1,
                                   1, FILL_GROUP_SIZE, 1, 1,
                                   .kernelParams = (void *[]){&start, &end, table}},
                                  ZEST_CUDA_FILL_SERIAL};
    return zest_cuda_sink_kernel(sink, &call);
}

ze_result_t zest_cuda_stamp(zest_cuda_sink *sink, void *to) {
    ze_result_t result = load_once(sink->gpu);
    if (result != ZE_RESULT_SUCCESS) return result;
    zest_cuda_kernel_call call = {
        {sink->gpu->stamp, 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){&to}},
        ZEST_CUDA_STAMP_SERIAL};
    return zest_cuda_sink_kernel(sink, &call);
}

/* A stamp is seen after it is taken, so the offset errs towards the past. */
static ze_result_t compare_clocks(zest_gpu *gpu) {
    bool first = !gpu->clock.compared_at;
    if (!gpu->clock.stamp) {
        void *stamp;
        CUresult status = zest_cuda.cuMemHostAlloc(&stamp, sizeof *gpu->clock.stamp, 0);
        if (status != CUDA_SUCCESS) return zest_cuda_failure(status, "read its clock");
        gpu->clock.stamp = stamp;
    }
    *gpu->clock.stamp = 0;
    ze_result_t result = zest_cuda_stamp(&(zest_cuda_sink){gpu, gpu->timekeeper}, gpu->clock.stamp);
    if (result != ZE_RESULT_SUCCESS) return result;
    uint64_t started = zest_now(), stamp;
    while (!(stamp = *gpu->clock.stamp)) {
        if (zest_now() - started < CLOCK_PATIENCE) continue;
        if (!first) break;
        CUresult status = zest_cuda.cuStreamQuery(gpu->timekeeper);
        if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY)
            return zest_cuda_failure(status, "read its clock");
    }
    gpu->clock.compared_at = zest_now();
    if (stamp) gpu->clock.offset = stamp - gpu->clock.compared_at;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_cuda_read_clock(zest_device *device, uint64_t *out_time) {
    zest_gpu *gpu = zest_gpu_of(device);
    ZEST_GPU_ENTER(gpu);
    ze_result_t result = load_once(gpu);
    if (result != ZE_RESULT_SUCCESS) return result;
    pthread_mutex_lock(&gpu->lock);
    if (!gpu->clock.compared_at || zest_now() - gpu->clock.compared_at > CLOCK_LIFE)
        result = compare_clocks(gpu);
    uint64_t time = zest_now() + gpu->clock.offset;
    if (result == ZE_RESULT_SUCCESS && time > gpu->clock.last_reading)
        gpu->clock.last_reading = time;
    *out_time = gpu->clock.last_reading;
    pthread_mutex_unlock(&gpu->lock);
    return result;
}
