/* One NVIDIA GPU. Safe from any thread. */
#pragma once

#include "base/array.h"
#include "cuda/api.h"
#include "driver/backend.h"

#include <pthread.h>
#include <stdatomic.h>

/* Something that CUDA can free only by waiting for the whole GPU. */
typedef struct zest_cuda_litter {
    enum { ZEST_CUDA_DEVICE_MEMORY, ZEST_CUDA_HOST_MEMORY, ZEST_CUDA_MODULE } kind;
    void *handle;
    size_t bytes;
} zest_cuda_litter;

typedef struct zest_gpu {
    zest_device device;
    CUdevice handle;
    unsigned architecture; /* 90 for sm_90 */

    /* These are set when the GPU is first entered. */
    _Atomic(CUcontext) context;
    CUstream timekeeper, courier; /* for the device's own kernels and for its own copies */

    pthread_mutex_t lock; /* guards the rest */
    _Atomic(CUmodule) builtins;
    CUfunction fill, stamp;
    ZEST_ARRAY(CUstream) streams;
    ZEST_ARRAY(zest_cuda_litter) litter;
    size_t litter_bytes;
    struct {
        _Atomic uint64_t *stamp; /* in pinned memory */
        uint64_t offset;         /* from the host's clock to the GPU's */
        uint64_t compared_at, last_reading;
    } clock;
} zest_gpu;

static inline zest_gpu *zest_gpu_of(zest_device *device) {
    return (zest_gpu *)device;
}

/* Every GPU that discovery found. */
extern zest_gpu *zest_gpus;
extern uint32_t zest_gpu_count;

uint32_t zest_gpu_discover(zest_device *const **out_devices);
bool zest_gpu_reaches(zest_device *device, zest_device *peer);

/* Whether all the GPU's streams run out of work within `patience` nanoseconds. Freeing memory, and
 * at times making a graph, waits for that and blocks the process's other CUDA calls meanwhile.
 * Call it with the GPU entered and its lock not held. */
bool zest_gpu_falls_idle(zest_gpu *gpu, uint64_t patience);

/* Makes the GPU's context current until the end of the block, and then restores the program's own.
 * If that fails, so does each CUDA call in the block. */
#define ZEST_GPU_ENTER(gpu)                                                                        \
    __attribute__((cleanup(zest_gpu_leave), unused)) bool entered = zest_gpu_enter(gpu)
bool zest_gpu_enter(zest_gpu *gpu);
void zest_gpu_leave(const bool *entered);
