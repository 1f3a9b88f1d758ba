/* Running a graph: as one recording if it can, and otherwise straight from its descriptions. */
#include "ur/graph/state.h"
#include "ur/queue/state.h"
#include "ur/result.h"

static ur_result_t run_node(zest_graph *graph, zest_queue *queue, const zest_node *node,
                            zest_event **chain) {
    zest_event *event;
    zest_work work = {
        node->type,       node->command_count, graph->commands.items + node->first_command,
        node->wait_count, node->waits,         &event};
    uint32_t manner = node->signal && graph->description.enableProfiling ? ZEST_TIMED : 0;
    ZEST_TRY(zest_queue_submit_using(queue, &work, manner, *chain, node->uses, node->use_count));
    if (node->signal) zest_event_follow(node->signal, event);
    urEventRelease(*chain);
    *chain = event;
    return UR_RESULT_SUCCESS;
}

/* The nodes form a chain between two markers. */
__attribute__((noinline)) static ur_result_t run_by_node(zest_graph *graph, zest_queue *queue,
                                                         const zest_work *whole) {
    zest_event *start, *chain;
    zest_work opening = {whole->type, 0, NULL, whole->wait_count, whole->waits, &start};
    ZEST_TRY(zest_queue_submit_as(queue, &opening, ZEST_AT_ONCE, *graph->latest_run));
    urEventRetain(chain = start);
    ur_result_t result = UR_RESULT_SUCCESS;
    for (size_t i = 0; !result && i < graph->nodes.count; i++)
        result = run_node(graph, queue, graph->nodes.items[i], &chain);
    zest_work closing = {whole->type, .out_event = whole->out_event};
    if (!result) result = zest_queue_submit_as(queue, &closing, ZEST_AT_ONCE, chain);
    if (!result && (queue->manner & ZEST_TIMED)) zest_event_start_at(*whole->out_event, start);
    urEventRelease(chain);
    urEventRelease(start);
    return result;
}

/* Each run follows the one before it, on whichever queue that was. */
static ur_result_t run(zest_graph *graph, zest_queue *queue, zest_work work) {
    if (!graph->is_final)
        return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the graph is not finalized");
    zest_recording *recording = NULL;
    if ((int)queue->engine.group == graph->device->compute_group)
        ZEST_TRY(zest_recordings_choose(graph, &recording));
    else if (graph->has_native_commands || (graph->kernels.count && !queue->runs_kernels))
        return zest_fail(UR_RESULT_ERROR_INVALID_QUEUE,
                         "queue group %u cannot run this graph's kernels or native commands",
                         queue->engine.group);

    zest_event *event, **out_event = work.out_event;
    zest_command list;
    list.kind = ZEST_COMMAND_LIST;
    list.list = recording ? recording->list->ze : NULL;
    work.commands = recording ? &list : graph->commands.items;
    work.command_count = recording ? 1 : (uint32_t)graph->commands.count;
    work.out_event = &event;
    ZEST_TRY(graph->runs_by_node
                 ? run_by_node(graph, queue, &work)
                 : zest_queue_submit_as(queue, &work, ZEST_AT_ONCE, *graph->latest_run));

    graph->latest_run = recording ? &recording->latest_run : &graph->latest_unrecorded_run;
    zest_event_drop(*graph->latest_run);
    *graph->latest_run = event;
    if (out_event) urEventRetain(*out_event = event);
    return UR_RESULT_SUCCESS;
}

__attribute__((flatten)) ur_result_t urEnqueueCommandBufferExp(ur_queue_handle_t queue,
                                                               ur_exp_command_buffer_handle_t graph,
                                                               uint32_t wait_count,
                                                               const ur_event_handle_t *waits,
                                                               ur_event_handle_t *out_event) {
    if (queue->context != graph->context || queue->engine.device != graph->device)
        return zest_fail(UR_RESULT_ERROR_INVALID_QUEUE,
                         "the queue has another context or device than the graph");
    zest_work work = {UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP, 0, NULL, wait_count, waits, out_event};
    zest_lock_acquire(&graph->lock);
    ur_result_t result = run(graph, queue, work);
    zest_lock_release(&graph->lock);
    return result;
}
