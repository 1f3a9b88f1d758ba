#include "cuda/sink.h"

#include "cuda/codegen/codegen.h"

/* Makes a new node follow the last one. */
static CUresult append(zest_cuda_sink *sink, CUgraphNode node, bool overlap) {
    CUgraphEdgeData programmatic = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                    .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    CUgraphNode previous = sink->last;
    sink->last = node;
    if (!previous) return CUDA_SUCCESS;
    return zest_cuda.cuGraphAddDependencies_v2(sink->graph, &previous, &node,
                                               overlap ? &programmatic : NULL, 1);
}

static CUresult add_kernel_node(zest_cuda_sink *sink, const CUDA_KERNEL_NODE_PARAMS *launch,
                                const CUlaunchAttribute *attributes, unsigned count, bool overlap) {
    CUgraphNode node;
    CUresult status = zest_cuda.cuGraphAddKernelNode(&node, sink->graph, NULL, 0, launch);
    for (unsigned i = 0; i < count && status == CUDA_SUCCESS; i++)
        status =
            zest_cuda.cuGraphKernelNodeSetAttribute(node, attributes[i].id, &attributes[i].value);
    return status == CUDA_SUCCESS ? append(sink, node, overlap) : status;
}

ze_result_t zest_cuda_sink_kernel(zest_cuda_sink *sink, const zest_cuda_kernel_call *call) {
    CUlaunchAttribute attributes[3];
    unsigned count = 0;
    const uint32_t *cluster = call->cluster_size;
    if (cluster)
        attributes[count++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (call->cooperative)
        attributes[count++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = true};
    bool chainable = call->chainable && !count && sink->gpu->architecture >= ZEST_CUDA_HOPPER;
    bool overlap = chainable && sink->after_chainable;
    sink->after_chainable = chainable;

    const CUDA_KERNEL_NODE_PARAMS *launch = &call->launch;
    if (sink->graph)
        return zest_cuda_check(add_kernel_node(sink, launch, attributes, count, overlap),
                               "record a kernel");
    zest_cuda_express *express = sink->express;
    sink->express = NULL;
    if (express && !count &&
        zest_cuda_express_launch(express, sink->gpu, sink->stream, call->serial, launch)) {
        sink->after_chainable = false;
        return ZE_RESULT_SUCCESS;
    }
    if (overlap)
        attributes[count++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = true};
    CUlaunchConfig config = {launch->gridDimX,
                             launch->gridDimY,
                             launch->gridDimZ,
                             launch->blockDimX,
                             launch->blockDimY,
                             launch->blockDimZ,
                             launch->sharedMemBytes,
                             sink->stream,
                             attributes,
                             count};
    return zest_cuda_check(
        zest_cuda.cuLaunchKernelEx(&config, launch->func, launch->kernelParams, NULL),
        "launch a kernel");
}

static CUresult copy_box(zest_cuda_sink *sink, const CUDA_MEMCPY3D *box) {
    if (sink->graph) {
        CUgraphNode node;
        CUresult status =
            zest_cuda.cuGraphAddMemcpyNode(&node, sink->graph, NULL, 0, box, sink->gpu->context);
        return status == CUDA_SUCCESS ? append(sink, node, false) : status;
    }
    if (box->Height == 1 && box->Depth == 1)
        return zest_cuda.cuMemcpyAsync(box->dstDevice, box->srcDevice, box->WidthInBytes,
                                       sink->stream);
    return zest_cuda.cuMemcpy3DAsync(box, sink->stream);
}

static bool is_whole_rows(size_t slice_pitch, size_t pitch, size_t height) {
    return slice_pitch % pitch == 0 && slice_pitch / pitch >= height;
}

static CUresult copy_region(zest_cuda_sink *sink, const zest_copy *copy) {
    /* CUDA wants pitches that span the row and fit 31 bits, and slices that are whole rows apart.
     * Other shapes go a slice or a row at a time. */
    bool by_row = copy->height == 1 || copy->to_pitch < copy->width ||
                  copy->from_pitch < copy->width || (copy->to_pitch | copy->from_pitch) > INT32_MAX;
    bool by_slice = by_row || copy->depth == 1 ||
                    !is_whole_rows(copy->to_slice_pitch, copy->to_pitch, copy->height) ||
                    !is_whole_rows(copy->from_slice_pitch, copy->from_pitch, copy->height);
    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                         .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                         .srcPitch = by_row ? copy->width : copy->from_pitch,
                         .dstPitch = by_row ? copy->width : copy->to_pitch,
                         .WidthInBytes = copy->width,
                         .Height = by_row ? 1 : copy->height,
                         .Depth = by_slice ? 1 : copy->depth};
    box.srcHeight = by_slice ? box.Height : copy->from_slice_pitch / copy->from_pitch;
    box.dstHeight = by_slice ? box.Height : copy->to_slice_pitch / copy->to_pitch;
    for (size_t z = 0; z < copy->depth; z += box.Depth)
        for (size_t y = 0; y < copy->height; y += box.Height) {
            box.srcDevice =
                (CUdeviceptr)copy->from + z * copy->from_slice_pitch + y * copy->from_pitch;
            box.dstDevice = (CUdeviceptr)copy->to + z * copy->to_slice_pitch + y * copy->to_pitch;
            CUresult status = copy_box(sink, &box);
            if (status != CUDA_SUCCESS) return status;
        }
    return CUDA_SUCCESS;
}

ze_result_t zest_cuda_sink_copy(zest_cuda_sink *sink, const zest_copy *copy) {
    sink->after_chainable = false;
    return zest_cuda_check(copy_region(sink, copy), "copy memory");
}
