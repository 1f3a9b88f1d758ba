/* A kernel as a CUDA module. Its PTX comes from the cache or from the code generator. */
#pragma once

#include "cuda/api.h"
#include "cuda/codegen/codegen.h"

/* Call it with the GPU entered. The caller unloads the module. */
ze_result_t zest_cuda_module_load(const zest_cuda_request *request, zest_cuda_entries *out_entries,
                                  CUmodule *out_module);
