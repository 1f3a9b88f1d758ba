#include "cuda/module.h"

#include "base/array.h"
#include "base/log.h"
#include "compiler/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct cached_kernel {
    zest_cuda_entries entries;
    char ptx[];
} cached_kernel;

static ze_result_t generate(const zest_cuda_request *request, const zest_cache_key *key,
                            void **out_kernel) {
    zest_cuda_entries entries;
    char *ptx;
    ze_result_t result = zest_cuda_generate(request, &entries, &ptx);
    if (result != ZE_RESULT_SUCCESS) return result;
    size_t length = strlen(ptx) + 1;
    cached_kernel *kernel = *out_kernel = malloc(sizeof *kernel + length);
    if (kernel) {
        kernel->entries = entries;
        memcpy(kernel->ptx, ptx, length);
        zest_cache_store(key, kernel, sizeof *kernel + length);
    }
    free(ptx);
    return kernel ? ZE_RESULT_SUCCESS
                  : zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for a kernel");
}

/* NVIDIA's driver keeps the machine code in a cache of its own. Its linker would hand the code to
 * us instead, but assembles it as relocatable, with real calls for such things as division. */
static ze_result_t assemble(const char *ptx, CUmodule *out_module) {
    char log[1024] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    ze_result_t result = zest_cuda_check(
        zest_cuda.cuModuleLoadDataEx(out_module, ptx, ZEST_COUNT(options), options, values),
        "assemble a kernel");
    return result != ZE_RESULT_SUCCESS && *log ? zest_fail(result, "%s: %s", zest_last_error(), log)
                                               : result;
}

ze_result_t zest_cuda_module_load(const zest_cuda_request *request, zest_cuda_entries *out_entries,
                                  CUmodule *out_module) {
    char target[64];
    snprintf(target, sizeof target, "sm_%u variant %u", request->architecture, request->variant);
    zest_cache_key key = zest_cache_key_of(request->program, request->kernel, target);
    void *bytes;
    size_t size;
    ze_result_t result =
        zest_cache_load(&key, &bytes, &size) ? ZE_RESULT_SUCCESS : generate(request, &key, &bytes);
    if (result != ZE_RESULT_SUCCESS) return result;
    const cached_kernel *kernel = bytes;
    *out_entries = kernel->entries;
    result = assemble(kernel->ptx, out_module);
    free(bytes);
    return result;
}
