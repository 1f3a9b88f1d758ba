#include "cuda/graph.h"

#include "base/log.h"
#include "cuda/issue.h"

#include <stdlib.h>

enum { MIN_COMMANDS = 2 };

/* One for each command. */
typedef struct node {
    CUgraphNode handle; /* NULL unless the command is a plain launch */
    bool stale;
} node;

/* Changes reach CUDA at the next replay, which usually keeps that work off the program's thread. */
struct zest_graph {
    CUgraph definition;     /* it owns the nodes, which updates name */
    CUgraphExec executable; /* NULL until the first replay */
    pthread_mutex_t launching;
    bool stale;
    node nodes[];
};

static bool is_plain_launch(const zest_command *command) {
    return command->kind == ZEST_COMMAND_LAUNCH && zest_cuda_is_plain((const zest_launch *)command);
}

static ze_result_t record(zest_gpu *gpu, zest_run run, zest_graph *graph) {
    CUresult status = zest_cuda.cuGraphCreate(&graph->definition, 0);
    if (status != CUDA_SUCCESS) return zest_cuda_failure(status, "create a graph");
    zest_cuda_sink sink = {gpu, .graph = graph->definition};
    node *each = graph->nodes;
    zest_run_each (command, run) {
        ze_result_t result = zest_cuda_issue(&sink, command, (zest_cuda_report){0});
        if (result != ZE_RESULT_SUCCESS) return result;
        each++->handle = is_plain_launch(command) ? sink.last : NULL;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_cuda_graph_create(zest_device *device, zest_run run, zest_graph **out_graph) {
    *out_graph = NULL;
    size_t count = 0;
    zest_run_each (command, run) {
        count++;
        /* CUDA's copy nodes stop short of 2 GB, and beside such a copy a launch costs nothing. */
        if (command->kind == ZEST_COMMAND_COPY && ((const zest_copy *)command)->width > INT32_MAX)
            return ZE_RESULT_SUCCESS;
    }
    if (count < MIN_COMMANDS) return ZE_RESULT_SUCCESS;
    zest_graph *graph = calloc(1, sizeof *graph + count * sizeof *graph->nodes);
    if (!graph) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for a graph");
    pthread_mutex_init(&graph->launching, NULL);
    ZEST_GPU_ENTER(zest_gpu_of(device));
    ze_result_t result = record(zest_gpu_of(device), run, graph);
    if (result == ZE_RESULT_SUCCESS)
        *out_graph = graph;
    else
        zest_cuda_graph_destroy(device, graph);
    return result;
}

/* False if a change does not fit its node. */
static bool note_changes(zest_graph *graph, zest_run run) {
    node *each = graph->nodes;
    zest_run_each (command, run) {
        if (command->changed && !(each->handle && is_plain_launch(command))) return false;
        each++->stale |= command->changed;
    }
    graph->stale = true;
    return true;
}

static ze_result_t refresh_node(zest_graph *graph, node *which, const zest_launch *launch) {
    const zest_cuda_function *function;
    ze_result_t result = zest_cuda_code_select(launch, &function);
    if (result != ZE_RESULT_SUCCESS) return result;
    zest_cuda_parameters parameters;
    zest_cuda_code_parameters(launch, &parameters);
    void *values[] = {&parameters};
    CUDA_KERNEL_NODE_PARAMS shape = zest_cuda_shape(launch, function->direct, values);
    CUresult status =
        zest_cuda.cuGraphExecKernelNodeSetParams(graph->executable, which->handle, &shape);
    which->stale = status != CUDA_SUCCESS;
    return zest_cuda_check(status, "update a graph");
}

static ze_result_t refresh(zest_graph *graph, zest_run run) {
    node *each = graph->nodes;
    zest_run_each (command, run) {
        ze_result_t result = each->stale ? refresh_node(graph, each, (const zest_launch *)command)
                                         : ZE_RESULT_SUCCESS;
        if (result != ZE_RESULT_SUCCESS) return result;
        each++;
    }
    graph->stale = false;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_cuda_graph_update(zest_device *device, zest_run run, zest_graph **graph) {
    if (!*graph || note_changes(*graph, run)) return ZE_RESULT_SUCCESS;
    zest_cuda_graph_destroy(device, *graph);
    return zest_cuda_graph_create(device, run, graph);
}

void zest_cuda_graph_destroy(zest_device *device, zest_graph *graph) {
    if (!graph) return;
    ZEST_GPU_ENTER(zest_gpu_of(device));
    if (graph->executable) zest_cuda.cuGraphExecDestroy(graph->executable);
    if (graph->definition) zest_cuda.cuGraphDestroy(graph->definition);
    pthread_mutex_destroy(&graph->launching);
    free(graph);
}

/* Instantiating can wait for running kernels. These may be waiting for the program's thread, so
 * that thread must not do it when it closes a list. */
static ze_result_t make_ready(zest_graph *graph, zest_run run) {
    if (!graph->executable) {
        CUgraphExec made;
        CUresult status = zest_cuda.cuGraphInstantiate(&made, graph->definition, 0);
        if (status != CUDA_SUCCESS) return zest_cuda_failure(status, "prepare a graph");
        graph->executable = made;
    }
    return graph->stale ? refresh(graph, run) : ZE_RESULT_SUCCESS;
}

ze_result_t zest_cuda_graph_replay(zest_cuda_sink *sink, const zest_replay *replay) {
    zest_graph *graph = replay->graph;
    if (graph) {
        sink->after_chainable = false;
        pthread_mutex_lock(&graph->launching);
        ze_result_t result = make_ready(graph, replay->run);
        if (result == ZE_RESULT_SUCCESS)
            result = zest_cuda_check(zest_cuda.cuGraphLaunch(graph->executable, sink->stream),
                                     "launch a graph");
        pthread_mutex_unlock(&graph->launching);
        return result;
    }
    zest_run_each (command, replay->run) {
        ze_result_t result = zest_cuda_issue(sink, command, (zest_cuda_report){0});
        if (result != ZE_RESULT_SUCCESS) return result;
    }
    return ZE_RESULT_SUCCESS;
}
