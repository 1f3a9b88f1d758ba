/* The driver's commands in CUDA's terms. Call these with the GPU entered. */
#pragma once

#include "cuda/code.h"
#include "cuda/sink.h"

/* A word of device memory, and the ticket that a kernel stores there when it starts. */
typedef struct zest_cuda_report {
    CUdeviceptr progress;
    uint64_t earlier_ticket;
} zest_cuda_report;

/* Whether a launch is one ordinary CUDA kernel: no cluster, no cooperation and no slices. */
bool zest_cuda_is_plain(const zest_launch *launch);

/* The shape of a plain launch. */
CUDA_KERNEL_NODE_PARAMS zest_cuda_shape(const zest_launch *launch, CUfunction function,
                                        void **parameters);

/* Any command but a replay. Only a launch makes the report. */
ze_result_t zest_cuda_issue(zest_cuda_sink *sink, const zest_command *command,
                            zest_cuda_report report);
