#include "cuda/issue.h"

#include "cuda/builtins.h"

enum { MAX_GRID_HEIGHT = 65535 }; /* and depth */

static bool has_clusters(const zest_launch *launch) {
    const uint32_t *size = launch->cluster_size;
    return size[0] * size[1] * size[2] > 1;
}

bool zest_cuda_is_plain(const zest_launch *launch) {
    const zest_kernel_info *info = launch->code->info;
    return !has_clusters(launch) && !launch->cooperative && !info->uses_clusters &&
           !info->uses_grid_barrier && launch->group_count[1] <= MAX_GRID_HEIGHT &&
           launch->group_count[2] <= MAX_GRID_HEIGHT;
}

CUDA_KERNEL_NODE_PARAMS zest_cuda_shape(const zest_launch *launch, CUfunction function,
                                        void **parameters) {
    const uint32_t *count = launch->group_count, *size = launch->group_size;
    return (CUDA_KERNEL_NODE_PARAMS){function,  count[0], count[1], count[2],
                                     size[0],   size[1],  size[2],  launch->local_bytes,
                                     parameters};
}

/* The extent of the slice that starts at `first`: as many whole clusters as CUDA allows. */
static uint32_t slice_extent(const zest_launch *launch, unsigned axis, uint32_t first) {
    uint32_t left = launch->group_count[axis] - first;
    return left <= MAX_GRID_HEIGHT ? left
                                   : MAX_GRID_HEIGHT - MAX_GRID_HEIGHT % launch->cluster_size[axis];
}

static ze_result_t issue_launch(zest_cuda_sink *sink, const zest_launch *launch,
                                zest_cuda_report report) {
    const zest_cuda_function *function;
    ze_result_t result = zest_cuda_code_select(launch, &function);
    if (result != ZE_RESULT_SUCCESS) return result;
    zest_cuda_parameters parameters;
    zest_cuda_code_parameters(launch, &parameters);
    parameters.progress = report.progress;
    parameters.earlier_ticket = report.earlier_ticket;

    const zest_kernel_info *info = launch->code->info;
    bool clusters =
        has_clusters(launch) || (info->uses_clusters && sink->gpu->device.facts.max_cluster_size);
    zest_cuda_kernel_call call = {
        zest_cuda_shape(launch, function->direct, (void *[]){&parameters}), function->serial,
        .cluster_size = clusters ? launch->cluster_size : NULL,
        .cooperative = launch->cooperative || info->uses_grid_barrier, .chainable = true};
    CUDA_KERNEL_NODE_PARAMS *slice = &call.launch;
    uint32_t *first = parameters.first_group;
    for (first[2] = 0; first[2] < launch->group_count[2]; first[2] += slice->gridDimZ) {
        slice->gridDimZ = slice_extent(launch, 2, first[2]);
        for (first[1] = 0; first[1] < launch->group_count[1]; first[1] += slice->gridDimY) {
            slice->gridDimY = slice_extent(launch, 1, first[1]);
            result = zest_cuda_sink_kernel(sink, &call);
            if (result != ZE_RESULT_SUCCESS) return result;
        }
    }
    return ZE_RESULT_SUCCESS;
}

/* A hint, which graphs have no node for and some systems refuse. */
static void issue_prefetch(zest_cuda_sink *sink, const zest_prefetch *prefetch) {
    if (sink->graph) return;
    sink->after_chainable = false;
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE, sink->gpu->handle};
    zest_cuda.cuMemPrefetchAsync_v2((CUdeviceptr)prefetch->start, prefetch->size, here, 0,
                                    sink->stream);
}

ze_result_t zest_cuda_issue(zest_cuda_sink *sink, const zest_command *command,
                            zest_cuda_report report) {
    switch (command->kind) {
    case ZEST_COMMAND_LAUNCH: return issue_launch(sink, (const zest_launch *)command, report);
    case ZEST_COMMAND_COPY: return zest_cuda_sink_copy(sink, (const zest_copy *)command);
    case ZEST_COMMAND_FILL: return zest_cuda_fill(sink, (const zest_fill *)command);
    case ZEST_COMMAND_TIMESTAMP:
        return zest_cuda_stamp(sink, ((const zest_timestamp *)command)->to);
    case ZEST_COMMAND_PREFETCH: issue_prefetch(sink, (const zest_prefetch *)command); break;
    default: break;
    }
    return ZE_RESULT_SUCCESS;
}
