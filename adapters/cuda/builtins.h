/* Fills and timestamps, which are kernels of the device's own. */
#pragma once

#include "cuda/sink.h"

ze_result_t zest_cuda_fill(zest_cuda_sink *sink, const zest_fill *fill);
ze_result_t zest_cuda_stamp(zest_cuda_sink *sink, void *to);

/* zest_backend.read_clock. It is never ahead of the GPU's clock, and a few microseconds behind. */
ze_result_t zest_cuda_read_clock(zest_device *device, uint64_t *out_time);
