/* Regular lists as CUDA graphs: the graph operations of zest_backend, and replay. */
#pragma once

#include "cuda/sink.h"

ze_result_t zest_cuda_graph_create(zest_device *device, zest_run run, zest_graph **out_graph);
ze_result_t zest_cuda_graph_update(zest_device *device, zest_run run, zest_graph **graph);
void zest_cuda_graph_destroy(zest_device *device, zest_graph *graph);

/* The sink is a stream. */
ze_result_t zest_cuda_graph_replay(zest_cuda_sink *sink, const zest_replay *replay);
