/* The stream operations of zest_backend. */
#pragma once

#include "cuda/gpu.h"

ze_result_t zest_cuda_stream_create(zest_device *device, const zest_stream_request *request,
                                    zest_stream **out_stream);
ze_result_t zest_cuda_stream_run(zest_stream *stream, zest_run run);
ze_result_t zest_cuda_stream_reached(zest_stream *stream, bool check, uint64_t *out_ticket);
bool zest_cuda_stream_follow(zest_stream *stream, zest_stream *other, uint64_t ticket);
