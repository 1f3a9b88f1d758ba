/* Graphs of one kernel, for a stream that is idle.
 *
 * From launch to completion, a small kernel takes 8.2 us, but 6.0 us as a graph whose node is set
 * just before (H200, CUDA 13.0). A cache belongs to one stream, because CUDA runs the launches of
 * a graph one after another, and its caller has entered the GPU. */
#pragma once

#include "cuda/gpu.h"

enum { ZEST_CUDA_EXPRESS_SLOTS = 128 };
enum { ZEST_CUDA_FILL_SERIAL = 1, ZEST_CUDA_STAMP_SERIAL, ZEST_CUDA_FIRST_KERNEL_SERIAL };

/* Zeroed memory is an empty cache. */
typedef struct zest_cuda_express {
    struct zest_cuda_express_slot {
        uint64_t serial;
        CUgraph definition;
        CUgraphNode node;
        CUgraphExec executable;
    } slots[ZEST_CUDA_EXPRESS_SLOTS];
} zest_cuda_express;

/* `serial` tells the function from all others, past ones too. False if the caller should launch it
 * in the ordinary way, as it does the first time. */
bool zest_cuda_express_launch(zest_cuda_express *express, zest_gpu *gpu, CUstream stream,
                              uint64_t serial, const CUDA_KERNEL_NODE_PARAMS *launch);
