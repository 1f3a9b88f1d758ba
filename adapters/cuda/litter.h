/* CUDA waits for the whole GPU before it frees memory or unloads a module. A program that frees
 * while unrelated work runs should not stall, so such things lie until the GPU is idle.
 * Call these with the GPU entered and its lock not held. */
#pragma once

#include "cuda/gpu.h"

void zest_cuda_litter_drop(zest_gpu *gpu, zest_cuda_litter litter);

/* Frees the litter if the GPU is idle or if `wait` allows. Returns whether it freed any. */
bool zest_cuda_litter_sweep(zest_gpu *gpu, bool wait);
