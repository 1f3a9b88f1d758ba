/* A kernel on one GPU, with the variants that its launches have needed. Safe from any thread. */
#pragma once

#include "cuda/codegen/codegen.h"
#include "cuda/gpu.h"

/* One variant, loaded. It lives as long as its code. */
typedef struct zest_cuda_function {
    uint64_t serial; /* no other function ever has it, unlike the address */
    CUmodule module;
    CUfunction direct, batched; /* `batched` may be NULL */
    uint32_t max_group_size;
    bool needs_whole_warps;
} zest_cuda_function;

/* The variant that a launch needs, compiled if this is the first, and the parameters that come from
 * the launch. Call it with the GPU entered. */
ze_result_t zest_cuda_code_select(const zest_launch *launch,
                                  const zest_cuda_function **out_function);
void zest_cuda_code_parameters(const zest_launch *launch, zest_cuda_parameters *out_parameters);

/* The kernel operations of zest_backend. */
ze_result_t zest_cuda_code_create(zest_device *device, const zest_code_request *request,
                                  zest_code **out_code);
void zest_cuda_code_destroy(zest_device *device, zest_code *code);
void zest_cuda_prepare(zest_device *device, const zest_launch *launch);
void zest_cuda_suggest_group_size(zest_device *device, const zest_code *code,
                                  const uint32_t global_size[3], uint32_t out_size[3]);
uint32_t zest_cuda_cooperative_limit(zest_device *device, const zest_code *code,
                                     uint32_t group_size, uint32_t local_bytes);
