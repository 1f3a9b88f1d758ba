#include "cuda/litter.h"

#include <stdlib.h>

/* Beyond these, a program whose GPU is never idle waits for it. */
enum { MAX_ITEMS = 4096, MAX_SHARE_OF_MEMORY = 16 };

static void dispose(const zest_cuda_litter *litter) {
    switch (litter->kind) {
    case ZEST_CUDA_DEVICE_MEMORY: zest_cuda.cuMemFree((CUdeviceptr)litter->handle); break;
    case ZEST_CUDA_HOST_MEMORY: zest_cuda.cuMemFreeHost(litter->handle); break;
    case ZEST_CUDA_MODULE: zest_cuda.cuModuleUnload(litter->handle); break;
    }
}

bool zest_cuda_litter_sweep(zest_gpu *gpu, bool wait) {
    pthread_mutex_lock(&gpu->lock);
    bool clean = !gpu->litter.count;
    pthread_mutex_unlock(&gpu->lock);
    if (clean || !(wait || zest_gpu_falls_idle(gpu, 0))) return false;

    pthread_mutex_lock(&gpu->lock);
    __typeof__(gpu->litter) taken = gpu->litter;
    gpu->litter = (__typeof__(taken)){0};
    gpu->litter_bytes = 0;
    pthread_mutex_unlock(&gpu->lock);
    zest_array_each (litter, &taken) dispose(litter);
    free(taken.items);
    return taken.count;
}

void zest_cuda_litter_drop(zest_gpu *gpu, zest_cuda_litter litter) {
    pthread_mutex_lock(&gpu->lock);
    bool too_much = gpu->litter.count >= MAX_ITEMS ||
                    gpu->litter_bytes > gpu->device.facts.memory_bytes / MAX_SHARE_OF_MEMORY;
    bool kept = zest_array_push(&gpu->litter, litter);
    if (kept) gpu->litter_bytes += litter.bytes;
    pthread_mutex_unlock(&gpu->lock);
    if (!kept) dispose(&litter);
    zest_cuda_litter_sweep(gpu, too_much);
}
