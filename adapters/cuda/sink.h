/* Where kernels and copies go, one after another: to a stream at once, or into a graph.
 * A sink belongs to one thread, which has entered the GPU. */
#pragma once

#include "cuda/express.h"
#include "cuda/gpu.h"

typedef struct zest_cuda_sink {
    zest_gpu *gpu;
    CUstream stream;
    CUgraph graph;    /* NULL for a stream */
    CUgraphNode last; /* the graph's newest node */
    bool after_chainable;
    zest_cuda_express *express; /* set while the stream is known to be idle */
} zest_cuda_sink;

typedef struct zest_cuda_kernel_call {
    CUDA_KERNEL_NODE_PARAMS launch;
    uint64_t serial;              /* of the function; see express.h */
    const uint32_t *cluster_size; /* NULL without clusters */
    bool cooperative;
    /* It waits for the kernel before it by itself, so their start and end may overlap. */
    bool chainable;
} zest_cuda_kernel_call;

ze_result_t zest_cuda_sink_kernel(zest_cuda_sink *sink, const zest_cuda_kernel_call *call);
ze_result_t zest_cuda_sink_copy(zest_cuda_sink *sink, const zest_copy *copy);
