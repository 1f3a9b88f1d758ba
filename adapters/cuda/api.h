/* CUDA's driver API, opened at run time. Call it as `zest_cuda.cuInit(0)`. */
#pragma once

#include <cuda.h>
#include <level_zero/ze_api.h>
#include <stdbool.h>

/* cuda.h turns some of these names into versioned ones, and those are what is looked up. */
// clang-format off
#define ZEST_CUDA_FUNCTIONS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetUuid_v2) \
    X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDeviceCanAccessPeer) \
    X(cuDevicePrimaryCtxRetain) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxEnablePeerAccess) \
    X(cuCtxGetStreamPriorityRange) \
    X(cuMemGetInfo) X(cuMemAlloc) X(cuMemAllocManaged) X(cuMemHostAlloc) X(cuMemFree) \
    X(cuMemFreeHost) X(cuPointerGetAttribute) X(cuMemAdvise_v2) X(cuMemPrefetchAsync_v2) \
    X(cuMemcpyAsync) X(cuMemcpy3DAsync) X(cuMemcpyHtoDAsync) \
    X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemCreate) \
    X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) \
    X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) \
    X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuLaunchKernelEx) \
    X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamQuery) X(cuStreamSynchronize) \
    X(cuStreamWriteValue64) X(cuStreamWaitValue64) \
    X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) X(cuGraphAddMemcpyNode) \
    X(cuGraphAddDependencies_v2) X(cuGraphKernelNodeSetAttribute) X(cuGraphInstantiate) \
    X(cuGraphLaunch) X(cuGraphExecKernelNodeSetParams) X(cuGraphExecDestroy)
// clang-format on

typedef struct zest_cuda_api {
#define X(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    ZEST_CUDA_FUNCTIONS(X)
#undef X
} zest_cuda_api;

extern zest_cuda_api zest_cuda;

/* Fills in zest_cuda and initialises CUDA, or gives the reason why not. Call it once. */
const char *zest_cuda_open(void);

/* Logs a failure to do `what`, such as "launch a kernel", and translates it. */
ze_result_t zest_cuda_failure(CUresult error, const char *what);

static inline ze_result_t zest_cuda_check(CUresult status, const char *what) {
    return status == CUDA_SUCCESS ? ZE_RESULT_SUCCESS : zest_cuda_failure(status, what);
}
