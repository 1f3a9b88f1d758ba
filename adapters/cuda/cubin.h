/* A kernel as machine code for one GPU, from the cache or from the compilers. */
#pragma once

#include "cuda/codegen/codegen.h"

typedef struct zest_cubin {
    zest_cuda_entries entries;
    _Alignas(16) unsigned char image[];
} zest_cubin;

/* Call it with the GPU entered. The caller frees `*out_cubin`. */
ze_result_t zest_cubin_get(const zest_cuda_request *request, zest_cubin **out_cubin);
