#include "cuda/api.h"

#include "base/array.h"
#include "base/log.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

enum { OLDEST_VERSION = 12040 };

zest_cuda_api zest_cuda;

#define TEXT(name) #name
static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
#define X(name) {TEXT(name), offsetof(zest_cuda_api, name)},
    ZEST_CUDA_FUNCTIONS(X)
#undef X
};

static const char *describe(CUresult error) {
    if (error == CUDA_ERROR_DEINITIALIZED) return "it has shut down, because the process is ending";
    const char *text = NULL;
    zest_cuda.cuGetErrorString(error, &text);
    return text ? text : "unknown error";
}

const char *zest_cuda_open(void) {
    static const char too_old[] = "NVIDIA's driver is older than release 550 (CUDA 12.4)";
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return "NVIDIA's driver (libcuda.so.1) is not installed";
    for (size_t i = 0; i < ZEST_COUNT(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function) return too_old;
        memcpy((char *)&zest_cuda + symbols[i].offset, &function, sizeof function);
    }
    int version = 0;
    CUresult status = zest_cuda.cuInit(0);
    if (status == CUDA_SUCCESS) status = zest_cuda.cuDriverGetVersion(&version);
    if (status != CUDA_SUCCESS) return describe(status);
    return version < OLDEST_VERSION ? too_old : NULL;
}

static ze_result_t translate(CUresult error) {
    switch (error) {
    case CUDA_ERROR_OUT_OF_MEMORY: return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE: return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
    case CUDA_ERROR_NOT_SUPPORTED: return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    case CUDA_ERROR_DEINITIALIZED: return ZE_RESULT_ERROR_UNINITIALIZED;
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return ZE_RESULT_ERROR_DEVICE_LOST;
    default: return ZE_RESULT_ERROR_UNKNOWN;
    }
}

ze_result_t zest_cuda_failure(CUresult error, const char *what) {
    return zest_fail(translate(error), "CUDA could not %s: %s", what, describe(error));
}
