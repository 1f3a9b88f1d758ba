/* A backlog of small launches as one CUDA graph.
 *
 * A launch costs the host 3.5 us, and a node of a graph nothing (H200, CUDA 13.0). So a sequence
 * of kernels and shapes that keeps recurring gets a graph. Its nodes run the kernels' batched
 * twins, which read their parameters from device memory, so one copy changes all the arguments.
 * A batcher belongs to one stream, and its caller has entered the GPU. */
#pragma once

#include "cuda/issue.h"

typedef struct zest_cuda_batcher zest_cuda_batcher;

/* Issues launches from the start of `run`, with reports to `report.progress`, and gives the command
 * after them. That is `run.first` if no batch starts there. `*batcher` is made on first use. */
ze_result_t zest_cuda_batch(zest_cuda_batcher **batcher, zest_cuda_sink *sink, zest_run run,
                            zest_cuda_report report, const zest_command **out_next);
