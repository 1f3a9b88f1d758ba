#include "cuda/batch.h"

#include "base/threads.h"

#include <stdlib.h>
#include <string.h>

enum {
    MIN_LAUNCHES = 4, /* batches are powers of two between these, so that few graphs serve all */
    MAX_LAUNCHES = 64,
    MAX_WORK_ITEMS = 1 << 20,    /* a larger launch outlasts its cost to the host */
    PARAMETER_BYTES = 32 * 1024, /* CUDA copies this much from ordinary memory without waiting */
    SEQUENCE_COUNT = 512,
    SIGHTINGS_FOR_GRAPH = 3, /* making a graph costs as much as two runs without it */
    MAX_SIGHTINGS = 16,
    PATIENCE = 50 * ZEST_MICROSECOND, /* a GPU that is busy for longer is not short of launches */
};

/* All that a node holds. It has no padding. */
typedef struct shape {
    uint64_t function;
    uint32_t group_count[3], group_size[3], local_bytes, parameter_offset;
} shape;

typedef struct sequence {
    uint64_t hash;
    uint32_t sightings, length;
    CUgraphExec graph; /* NULL until it has been seen often enough */
    shape *shapes;     /* of the graph */
} sequence;

typedef struct candidates {
    uint32_t length;
    const zest_launch *launches[MAX_LAUNCHES];
    CUfunction functions[MAX_LAUNCHES];
    shape shapes[MAX_LAUNCHES];
} candidates;

struct zest_cuda_batcher {
    CUdeviceptr parameters; /* the stream's order lets every graph use the same memory */
    sequence sequences[SEQUENCE_COUNT];
    _Alignas(16) unsigned char staging[PARAMETER_BYTES + sizeof(zest_cuda_parameters)];
};

static bool is_small(const zest_launch *launch) {
    double items = 1;
    for (unsigned axis = 0; axis < 3; axis++)
        items *= (double)launch->group_count[axis] * launch->group_size[axis];
    return items <= MAX_WORK_ITEMS;
}

static void gather(zest_run run, candidates *batch) {
    uint32_t length = 0, offset = 0;
    zest_run_each (command, run) {
        const zest_launch *launch = (const zest_launch *)command;
        const zest_cuda_function *function;
        if (length == MAX_LAUNCHES || offset > PARAMETER_BYTES ||
            command->kind != ZEST_COMMAND_LAUNCH || !zest_cuda_is_plain(launch) ||
            !is_small(launch) || zest_cuda_code_select(launch, &function) != ZE_RESULT_SUCCESS ||
            !function->batched)
            break;
        shape *node = &batch->shapes[length];
        *node = (shape){function->serial, .local_bytes = launch->local_bytes,
                        .parameter_offset = offset};
        memcpy(node->group_count, launch->group_count, sizeof node->group_count);
        memcpy(node->group_size, launch->group_size, sizeof node->group_size);
        batch->functions[length] = function->batched;
        batch->launches[length++] = launch;
        offset += zest_cuda_parameter_bytes(launch->code->info);
    }
    batch->length = length < MIN_LAUNCHES ? 0 : 1U << (31 - __builtin_clz(length));
}

static uint64_t hash_of(const candidates *batch) {
    uint64_t hash = 0, word;
    for (size_t at = 0; at < batch->length * sizeof(shape); at += sizeof word) {
        memcpy(&word, (const char *)batch->shapes + at, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
    }
    return hash;
}

static CUgraphExec make_graph(zest_cuda_batcher *batcher, zest_gpu *gpu, const candidates *batch) {
    if (!batcher->parameters &&
        zest_cuda.cuMemAlloc(&batcher->parameters, sizeof batcher->staging) != CUDA_SUCCESS)
        return NULL;
    zest_cuda_sink sink = {gpu};
    if (zest_cuda.cuGraphCreate(&sink.graph, 0) != CUDA_SUCCESS) return NULL;
    bool complete = true;
    for (uint32_t i = 0; i < batch->length && complete; i++) {
        CUdeviceptr parameters = batcher->parameters + batch->shapes[i].parameter_offset;
        zest_cuda_kernel_call call = {
            zest_cuda_shape(batch->launches[i], batch->functions[i], (void *[]){&parameters}),
            .chainable = true};
        complete = zest_cuda_sink_kernel(&sink, &call) == ZE_RESULT_SUCCESS;
    }
    CUgraphExec graph = NULL;
    complete = complete && zest_cuda.cuGraphInstantiate(&graph, sink.graph, 0) == CUDA_SUCCESS;
    zest_cuda.cuGraphDestroy(sink.graph);
    return complete ? graph : NULL;
}

/* Counts a sighting. A sequence loses its place to one that is seen more often. */
static CUgraphExec find_graph(zest_cuda_batcher *batcher, zest_gpu *gpu, const candidates *batch) {
    uint64_t hash = hash_of(batch);
    size_t bytes = batch->length * sizeof(shape);
    sequence *known = &batcher->sequences[(hash >> 32) % SEQUENCE_COUNT];
    if (known->hash != hash || known->length != batch->length ||
        (known->graph && memcmp(known->shapes, batch->shapes, bytes) != 0)) {
        if (known->sightings && --known->sightings) return NULL;
        if (known->graph) zest_cuda.cuGraphExecDestroy(known->graph);
        free(known->shapes);
        *known = (sequence){hash, .length = batch->length};
    }
    if (known->sightings < MAX_SIGHTINGS) known->sightings++;
    if (known->shapes || known->sightings < SIGHTINGS_FOR_GRAPH) return known->graph;
    if (!zest_gpu_falls_idle(gpu, PATIENCE)) {
        known->sightings = 1;
    } else if ((known->shapes = malloc(bytes))) {
        memcpy(known->shapes, batch->shapes, bytes);
        known->graph = make_graph(batcher, gpu, batch);
    }
    return known->graph;
}

static ze_result_t launch_graph(zest_cuda_batcher *batcher, zest_cuda_sink *sink, CUgraphExec graph,
                                const candidates *batch, zest_cuda_report report) {
    size_t bytes = 0;
    for (uint32_t i = 0; i < batch->length; i++) {
        const zest_launch *launch = batch->launches[i];
        zest_cuda_parameters *parameters = (zest_cuda_parameters *)(batcher->staging + bytes);
        zest_cuda_code_parameters(launch, parameters);
        parameters->progress = report.progress;
        parameters->earlier_ticket = report.earlier_ticket;
        report.earlier_ticket = launch->header.ticket;
        bytes += zest_cuda_parameter_bytes(launch->code->info);
    }
    sink->after_chainable = false;
    CUresult status =
        zest_cuda.cuMemcpyHtoDAsync(batcher->parameters, batcher->staging, bytes, sink->stream);
    if (status == CUDA_SUCCESS) status = zest_cuda.cuGraphLaunch(graph, sink->stream);
    return zest_cuda_check(status, "launch a batch of kernels");
}

static ze_result_t launch_each(zest_cuda_sink *sink, const candidates *batch,
                               zest_cuda_report report) {
    for (uint32_t i = 0; i < batch->length; i++) {
        ze_result_t result = zest_cuda_issue(sink, &batch->launches[i]->header, report);
        if (result != ZE_RESULT_SUCCESS) return result;
        report.earlier_ticket = batch->launches[i]->header.ticket;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_cuda_batch(zest_cuda_batcher **batcher, zest_cuda_sink *sink, zest_run run,
                            zest_cuda_report report, const zest_command **out_next) {
    candidates batch;
    gather(run, &batch);
    *out_next = run.first;
    if (!batch.length) return ZE_RESULT_SUCCESS;
    *out_next = zest_command_next(&batch.launches[batch.length - 1]->header);
    if (!*batcher) *batcher = calloc(1, sizeof **batcher);
    CUgraphExec graph = *batcher ? find_graph(*batcher, sink->gpu, &batch) : NULL;
    return graph ? launch_graph(*batcher, sink, graph, &batch, report)
                 : launch_each(sink, &batch, report);
}
