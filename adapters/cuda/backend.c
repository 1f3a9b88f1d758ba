#include "cuda/builtins.h"
#include "cuda/code.h"
#include "cuda/graph.h"
#include "cuda/memory.h"
#include "cuda/stream.h"

const zest_backend zest_cuda_backend = {
    .discover = zest_gpu_discover,
    .read_clock = zest_cuda_read_clock,
    .reaches = zest_gpu_reaches,

    .free_bytes = zest_cuda_free_bytes,
    .allocate = zest_cuda_allocate,
    .release = zest_cuda_release,
    .upload = zest_cuda_upload,
    .advise = zest_cuda_advise,

    .reserve = zest_cuda_reserve,
    .unreserve = zest_cuda_unreserve,
    .physical_create = zest_cuda_physical_create,
    .physical_destroy = zest_cuda_physical_destroy,
    .map = zest_cuda_map,
    .unmap = zest_cuda_unmap,
    .protect = zest_cuda_protect,

    .code_create = zest_cuda_code_create,
    .code_destroy = zest_cuda_code_destroy,
    .prepare = zest_cuda_prepare,
    .suggest_group_size = zest_cuda_suggest_group_size,
    .cooperative_limit = zest_cuda_cooperative_limit,

    .stream_create = zest_cuda_stream_create,
    .run = zest_cuda_stream_run,
    .reached = zest_cuda_stream_reached,
    .follow = zest_cuda_stream_follow,

    .graph_create = zest_cuda_graph_create,
    .graph_update = zest_cuda_graph_update,
    .graph_destroy = zest_cuda_graph_destroy,
};
