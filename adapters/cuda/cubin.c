#include "cuda/cubin.h"

#include "base/array.h"
#include "base/log.h"
#include "compiler/cache.h"
#include "cuda/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ze_result_t keep(const zest_cuda_entries *entries, const void *image, size_t image_size,
                        zest_cubin **out_cubin, size_t *out_size) {
    *out_size = sizeof(zest_cubin) + image_size;
    *out_cubin = calloc(1, *out_size);
    if (!*out_cubin) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for a kernel");
    (*out_cubin)->entries = *entries;
    memcpy((*out_cubin)->image, image, image_size);
    return ZE_RESULT_SUCCESS;
}

/* The linker is the one part of the driver API that hands back what it assembles. */
static ze_result_t assemble(const zest_cuda_entries *entries, char *ptx, zest_cubin **out_cubin,
                            size_t *out_size) {
    char log[1024] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CUlinkState linker;
    CUresult status = zest_cuda.cuLinkCreate(ZEST_COUNT(options), options, values, &linker);
    if (status != CUDA_SUCCESS) return zest_cuda_failure(status, "start its assembler");
    void *image;
    size_t size;
    status = zest_cuda.cuLinkAddData(linker, CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, "kernel", 0,
                                     NULL, NULL);
    if (status == CUDA_SUCCESS) status = zest_cuda.cuLinkComplete(linker, &image, &size);
    ze_result_t result = status == CUDA_SUCCESS ? keep(entries, image, size, out_cubin, out_size)
                                                : zest_cuda_failure(status, "assemble a kernel");
    zest_cuda.cuLinkDestroy(linker);
    return status != CUDA_SUCCESS && *log ? zest_fail(result, "%s: %s", zest_last_error(), log)
                                          : result;
}

ze_result_t zest_cubin_get(const zest_cuda_request *request, zest_cubin **out_cubin) {
    char target[64];
    snprintf(target, sizeof target, "CUDA %d sm_%u variant %u", zest_cuda.version,
             request->architecture, request->variant);
    zest_cache_key key = zest_cache_key_of(request->program, request->kernel, target);
    void *cached;
    size_t size = 0;
    if (zest_cache_load(&key, &cached, &size)) {
        *out_cubin = cached;
        return ZE_RESULT_SUCCESS;
    }
    zest_cuda_entries entries;
    char *ptx;
    ze_result_t result = zest_cuda_generate(request, &entries, &ptx);
    if (result != ZE_RESULT_SUCCESS) return result;
    result = assemble(&entries, ptx, out_cubin, &size);
    free(ptx);
    if (result == ZE_RESULT_SUCCESS) zest_cache_store(&key, *out_cubin, size);
    return result;
}
