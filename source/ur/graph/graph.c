/* A graph's life, and adding nodes to it. */
#include "ur/buffer.h"
#include "ur/graph/state.h"
#include "ur/info.h"
#include "ur/progress.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

zest_context *zest_graph_context(ur_exp_command_buffer_handle_t graph) {
    return graph->context;
}

zest_device *zest_graph_device(ur_exp_command_buffer_handle_t graph) {
    return graph->device;
}

ur_result_t urCommandBufferCreateExp(ur_context_handle_t context, ur_device_handle_t device,
                                     const ur_exp_command_buffer_desc_t *description,
                                     ur_exp_command_buffer_handle_t *out_graph) {
    if (!zest_context_has_device(context, device))
        return zest_fail(UR_RESULT_ERROR_INVALID_DEVICE,
                         "the device is not in the graph's context");
    zest_graph *graph = calloc(1, sizeof *graph);
    if (!graph) return zest_out_of_memory();
    zest_handle_init(&graph->handle);
    graph->context = context;
    graph->device = device;
    if (description) graph->description = *description;
    graph->description.stype = UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC;
    graph->description.pNext = NULL;
    graph->current = graph->recordings;
    graph->latest_run = &graph->latest_unrecorded_run;
    urContextRetain(context);
    *out_graph = graph;
    return UR_RESULT_SUCCESS;
}

ur_result_t urCommandBufferRetainExp(ur_exp_command_buffer_handle_t graph) {
    zest_handle_retain(&graph->handle);
    return UR_RESULT_SUCCESS;
}

static void finish_node(const zest_node *node) {
    for (uint32_t i = 0; i < node->wait_count; i++) urEventRelease(node->waits[i]);
    for (uint32_t i = 0; i < node->use_count; i++)
        if (node->uses[i].buffer) urMemRelease(node->uses[i].buffer);
    zest_event_drop(node->signal);
}

static void destroy(void *data) {
    zest_graph *graph = data;
    zest_recordings_destroy(graph);
    zest_event_drop(graph->latest_unrecorded_run);
    zest_array_each (node, &graph->nodes) finish_node(*node);
    zest_array_each (cleanup, &graph->cleanups) cleanup->function(cleanup->data);
    zest_array_each (kernel, &graph->kernels) urKernelRelease(*kernel);
    urContextRelease(graph->context);
    zest_arena_finish(&graph->arena);
    free(graph->nodes.items);
    free(graph->commands.items);
    free(graph->kernels.items);
    free(graph->cleanups.items);
    free(graph->journal.items);
    free(graph);
}

ur_result_t urCommandBufferReleaseExp(ur_exp_command_buffer_handle_t graph) {
    if (zest_handle_release(&graph->handle))
        zest_context_defer(graph->context, (zest_cleanup){destroy, graph});
    return UR_RESULT_SUCCESS;
}

ur_result_t urCommandBufferGetInfoExp(ur_exp_command_buffer_handle_t graph,
                                      ur_exp_command_buffer_info_t name, size_t size, void *value,
                                      size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_EXP_COMMAND_BUFFER_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&graph->handle));
    case UR_EXP_COMMAND_BUFFER_INFO_DESCRIPTOR:
        return zest_answer(query, &graph->description, sizeof graph->description);
    default: return zest_answer_unknown("graph", name);
    }
}

ur_result_t zest_graph_check_waits(uint32_t count, const ur_event_handle_t *waits) {
    for (uint32_t i = 0; i < count; i++)
        if (!waits || !waits[i])
            return zest_fail(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
                             "event %u to wait for is null", i);
    return UR_RESULT_SUCCESS;
}

/* An in-order graph's sync points are ignored, as the specification says. */
ur_result_t zest_graph_check_links(const zest_graph *graph, const zest_work *work,
                                   const zest_node_links *links) {
    if (graph->is_final)
        return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                         "a finalized graph takes no more nodes");
    if (links->out_node && !graph->description.isUpdatable)
        return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                         "only the nodes of an updatable graph have handles");
    if (links->dependency_count && !links->dependencies)
        return zest_fail(UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP,
                         "the list of sync points is null");
    for (uint32_t i = 0; !graph->description.isInOrder && i < links->dependency_count; i++)
        if (links->dependencies[i] >= graph->nodes.count)
            return zest_fail(UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP,
                             "the graph has no sync point %u", links->dependencies[i]);
    return zest_graph_check_waits(work->wait_count, work->waits);
}

static bool copy_commands(zest_graph *graph, const zest_work *work, bool as_they_are) {
    if (!zest_array_reserve(&graph->commands, work->command_count)) return false;
    zest_command *copies = graph->commands.items + graph->commands.count;
    for (uint32_t i = 0; i < work->command_count; i++) {
        const zest_command *command = &work->commands[i];
        void *payload =
            as_they_are ? NULL : zest_arena_take(&graph->arena, zest_command_payload_size(command));
        if (!as_they_are && !payload) return false;
        copies[i] = as_they_are ? *command : zest_command_copy(command, payload);
    }
    return true;
}

static void take_references(zest_graph *graph, zest_node *node, const zest_work *work,
                            const zest_node_links *links) {
    for (uint32_t i = 0; i < node->wait_count; i++) urEventRetain(node->waits[i] = work->waits[i]);
    for (uint32_t i = 0; i < node->use_count; i++) {
        node->uses[i] = links->buffers[i];
        if (!node->uses[i].buffer) continue;
        urMemRetain(node->uses[i].buffer);
        graph->runs_by_node |= zest_buffer_migrates(node->uses[i].buffer);
    }
    if (node->signal) urEventRetain(*work->out_event = node->signal);
    graph->runs_by_node |= node->wait_count || node->signal;
}

ur_result_t zest_graph_add_node(zest_graph *graph, const zest_work *work,
                                const zest_node_links *links, zest_site *site) {
    zest_node *node =
        zest_arena_take(&graph->arena, sizeof *node + work->wait_count * sizeof(zest_event *) +
                                           links->buffer_count * sizeof(zest_buffer_use));
    if (!node || !zest_array_reserve(&graph->nodes, 1) || !copy_commands(graph, work, site) ||
        (links->cleanup.function && !zest_array_reserve(&graph->cleanups, 1)))
        return zest_out_of_memory();
    zest_event **waits = (zest_event **)(node + 1);
    *node = (zest_node){.handle = {zest_dispatch},
                        .graph = graph,
                        .type = work->type,
                        .first_command = (uint32_t)graph->commands.count,
                        .command_count = work->command_count,
                        .wait_count = work->wait_count,
                        .use_count = links->buffer_count,
                        .waits = waits,
                        .uses = (zest_buffer_use *)(waits + work->wait_count),
                        .site = site};
    if (work->out_event)
        ZEST_TRY(zest_event_create_standing(graph->context, work->type, &node->signal));

    take_references(graph, node, work, links);
    if (links->cleanup.function) graph->cleanups.items[graph->cleanups.count++] = links->cleanup;
    if (links->out_sync_point) *links->out_sync_point = (uint32_t)graph->nodes.count;
    if (links->out_node) *links->out_node = node;
    graph->nodes.items[graph->nodes.count++] = node;
    graph->commands.count += work->command_count;
    graph->site_count += site != NULL;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_graph_add(ur_exp_command_buffer_handle_t graph, const zest_work *work,
                           const zest_node_links *links) {
    zest_lock_acquire(&graph->lock);
    ur_result_t result =
        zest_graph_check_links(graph, work, links) ?: zest_graph_add_node(graph, work, links, NULL);
    zest_lock_release(&graph->lock);
    return result;
}

/* The program's commands go to a list of their own, which the node runs. */
static ur_result_t add_native(zest_graph *graph, zest_node_links links,
                              ur_exp_command_buffer_native_command_function_t function,
                              void *data) {
    zest_command command = {ZEST_COMMAND_LIST};
    zest_work work = {UR_COMMAND_ENQUEUE_NATIVE_EXP, 1, &command};
    ZEST_TRY(zest_graph_check_links(graph, &work, &links));
    zest_list *list;
    ZEST_TRY(zest_list_take(graph->context, graph->device, (uint32_t)graph->device->compute_group,
                            false, &list));
    graph->native_list = list;
    function(data);
    graph->native_list = NULL;

    command.list = list->ze;
    links.cleanup = (zest_cleanup){zest_list_return, list};
    ur_result_t result =
        ZEST_ZE(zeCommandListClose, list->ze) ?: zest_graph_add_node(graph, &work, &links, NULL);
    if (result)
        zest_list_return(list);
    else
        graph->has_native_commands = true;
    return result;
}

ur_result_t urCommandBufferAppendNativeCommandExp(
    ur_exp_command_buffer_handle_t graph, ur_exp_command_buffer_native_command_function_t function,
    void *data, ur_exp_command_buffer_handle_t child, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies,
    ur_exp_command_buffer_sync_point_t *out_sync_point) {
    if (child)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                         "native commands go to the graph itself, not to a child graph");
    zest_lock_acquire(&graph->lock);
    ur_result_t result = add_native(
        graph, (zest_node_links){dependency_count, dependencies, out_sync_point}, function, data);
    zest_lock_release(&graph->lock);
    return result;
}

ur_result_t urCommandBufferGetNativeHandleExp(ur_exp_command_buffer_handle_t graph,
                                              ur_native_handle_t *out_native) {
    const zest_list *list = graph->native_list;
    if (!list) {
        zest_lock_acquire(&graph->lock);
        list = graph->current->list;
        zest_lock_release(&graph->lock);
    }
    if (!list)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                         "this graph has a Level Zero list only during a native command");
    *out_native = (ur_native_handle_t)list->ze;
    return UR_RESULT_SUCCESS;
}

ur_result_t urCommandBufferFinalizeExp(ur_exp_command_buffer_handle_t graph) {
    zest_lock_acquire(&graph->lock);
    zest_recording *recording;
    ur_result_t result = graph->is_final ? zest_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                                                     "the graph is already finalized")
                                         : zest_recordings_choose(graph, &recording);
    graph->is_final |= !result;
    zest_lock_release(&graph->lock);
    return result;
}
