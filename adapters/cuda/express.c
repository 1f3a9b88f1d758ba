#include "cuda/express.h"

typedef struct zest_cuda_express_slot slot;

static void reset(slot *place, uint64_t serial) {
    if (place->executable) zest_cuda.cuGraphExecDestroy(place->executable);
    if (place->definition) zest_cuda.cuGraphDestroy(place->definition);
    *place = (slot){serial};
}

static CUresult create(slot *place, const CUDA_KERNEL_NODE_PARAMS *launch) {
    CUresult status = zest_cuda.cuGraphCreate(&place->definition, 0);
    if (status == CUDA_SUCCESS)
        status = zest_cuda.cuGraphAddKernelNode(&place->node, place->definition, NULL, 0, launch);
    if (status == CUDA_SUCCESS)
        status = zest_cuda.cuGraphInstantiate(&place->executable, place->definition, 0);
    return status;
}

bool zest_cuda_express_launch(zest_cuda_express *express, zest_gpu *gpu, CUstream stream,
                              uint64_t serial, const CUDA_KERNEL_NODE_PARAMS *launch) {
    slot *place = &express->slots[serial % ZEST_CUDA_EXPRESS_SLOTS];
    if (place->serial == serial) {
        if (!place->executable && !zest_gpu_falls_idle(gpu, 0)) return false;
        CUresult status =
            place->executable
                ? zest_cuda.cuGraphExecKernelNodeSetParams(place->executable, place->node, launch)
                : create(place, launch);
        if (status == CUDA_SUCCESS) status = zest_cuda.cuGraphLaunch(place->executable, stream);
        if (status == CUDA_SUCCESS) return true;
    }
    reset(place, serial);
    return false;
}
