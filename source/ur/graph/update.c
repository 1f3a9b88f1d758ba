/* Updating a graph. Changes go to the descriptions at once, and a journal undoes them all if one
 * proves wrong. Submitted work has its own copy of everything, so nothing here waits for it. */
#include "ur/buffer.h"
#include "ur/graph/state.h"
#include "ur/result.h"

#include <string.h>

typedef ur_exp_command_buffer_update_kernel_launch_desc_t launch_update;

/* An entry of the journal is the old bytes, in whole words, and then this. */
typedef struct entry_end {
    void *place;
    uint32_t size;
    uint32_t is_buffer_use;
} entry_end;

static inline ur_result_t save(zest_graph *graph, void *place, size_t size, bool is_buffer_use) {
    size_t words = (zest_whole_words(size) + sizeof(entry_end)) / sizeof(uint64_t);
    if (!zest_array_reserve(&graph->journal, words)) return zest_out_of_memory();
    char *entry = (char *)(graph->journal.items + graph->journal.count);
    memcpy(entry, place, size);
    memcpy(entry + zest_whole_words(size), &(entry_end){place, (uint32_t)size, is_buffer_use},
           sizeof(entry_end));
    graph->journal.count += words;
    return UR_RESULT_SUCCESS;
}

/* Either way, it releases the buffers that are no longer in use. */
static void close_journal(zest_graph *graph, bool undoes) {
    char *start = (char *)graph->journal.items;
    for (size_t left = graph->journal.count * sizeof(uint64_t); left;) {
        entry_end end;
        memcpy(&end, start + left - sizeof end, sizeof end);
        left -= sizeof end + zest_whole_words(end.size);
        if (end.is_buffer_use) {
            zest_buffer_use unused;
            memcpy(&unused, undoes ? end.place : start + left, sizeof unused);
            if (unused.buffer) urMemRelease(unused.buffer);
        }
        if (undoes) memcpy(end.place, start + left, end.size);
    }
    graph->journal.count = 0;
}

/* The update of one node. */
typedef struct edit {
    zest_graph *graph;
    zest_node *node;
    zest_site *site;
    uint64_t changes;
    bool resizes_local_memory;
} edit;

static ur_result_t set_use(edit *now, uint32_t index, zest_buffer_use use) {
    ZEST_TRY(save(now->graph, &now->node->uses[index], sizeof use, true));
    now->node->uses[index] = use;
    if (!use.buffer) return UR_RESULT_SUCCESS;
    now->graph->runs_by_node |= zest_buffer_migrates(use.buffer);
    return urMemRetain(use.buffer);
}

static ur_result_t keep_bytes(edit *now, uint32_t index, zest_argument *argument) {
    zest_room *room = &now->site->rooms[index];
    if (room->size < argument->size) {
        void *bytes = zest_arena_take(&now->graph->arena, argument->size);
        if (!bytes) return zest_out_of_memory();
        *room = (zest_room){bytes, argument->size};
    } else {
        ZEST_TRY(save(now->graph, room->bytes, argument->size, false));
    }
    argument->bytes = memcpy(room->bytes, argument->bytes, argument->size);
    return UR_RESULT_SUCCESS;
}

static inline ur_result_t set_argument(edit *now, uint32_t index, zest_argument argument,
                                       zest_buffer_use use) {
    zest_argument *slot = &now->site->launch.arguments[index];
    if (ZEST_UNLIKELY(use.buffer || now->node->uses[index].buffer))
        ZEST_TRY(set_use(now, index, use));
    if (zest_arguments_equal(slot, &argument)) return UR_RESULT_SUCCESS;
    if (argument.kind == ZEST_ARGUMENT_BYTES) ZEST_TRY(keep_bytes(now, index, &argument));
    ZEST_TRY(save(now->graph, slot, sizeof *slot, false));
    *slot = argument;
    now->changes |= zest_argument_change(index);
    now->resizes_local_memory |= argument.kind == ZEST_ARGUMENT_LOCAL;
    return UR_RESULT_SUCCESS;
}

static inline ur_result_t set_value(edit *now, uint32_t index, size_t size, const void *value,
                                    zest_buffer_use use) {
    zest_argument argument;
    ZEST_TRY(zest_kernel_describe(now->site->kernel, index, size, value, &argument));
    return set_argument(now, index, argument, use);
}

/* An equal pointer is set again if memory has been freed since, as it may be another allocation. */
static ur_result_t set_pointer(edit *now, uint32_t index, const void *pointer,
                               zest_buffer_use use) {
    ZEST_TRY(set_value(now, index, sizeof pointer, &pointer, use));
    if (now->site->usm_generation != zest_usm_generation || now->graph->context->exposed)
        now->changes |= zest_argument_change(index);
    return UR_RESULT_SUCCESS;
}

static ur_result_t set_arguments(edit *now, const launch_update *update) {
    for (uint32_t i = 0; i < update->numNewValueArgs; i++) {
        const ur_exp_command_buffer_update_value_arg_desc_t *value = &update->pNewValueArgList[i];
        ZEST_TRY(set_value(now, value->argIndex, value->argSize, value->pNewValueArg,
                           (zest_buffer_use){0}));
    }
    for (uint32_t i = 0; i < update->numNewPointerArgs; i++) {
        const ur_exp_command_buffer_update_pointer_arg_desc_t *pointer =
            &update->pNewPointerArgList[i];
        void *const *place = pointer->pNewPointerArg;
        ZEST_TRY(set_pointer(now, pointer->argIndex, place ? *place : NULL, (zest_buffer_use){0}));
    }
    for (uint32_t i = 0; i < update->numNewMemObjArgs; i++) {
        const ur_exp_command_buffer_update_memobj_arg_desc_t *buffer =
            &update->pNewMemObjArgList[i];
        zest_buffer_use use = zest_describe_use(buffer->hNewMemObjArg, buffer->pProperties);
        void *address = NULL;
        if (use.buffer) ZEST_TRY(zest_buffer_address(use.buffer, now->graph->device, &address));
        ZEST_TRY(set_pointer(now, buffer->argIndex, address, use));
    }
    return UR_RESULT_SUCCESS;
}

static bool gives_argument(const launch_update *update, uint32_t index) {
    for (uint32_t i = 0; i < update->numNewValueArgs; i++)
        if (update->pNewValueArgList[i].argIndex == index) return true;
    for (uint32_t i = 0; i < update->numNewPointerArgs; i++)
        if (update->pNewPointerArgList[i].argIndex == index) return true;
    for (uint32_t i = 0; i < update->numNewMemObjArgs; i++)
        if (update->pNewMemObjArgList[i].argIndex == index) return true;
    return false;
}

/* An argument that the update leaves out is the one set on the new kernel, or else the node's old
 * one if that suits it. The others are not looked at, since they may name released buffers. */
static ur_result_t take_arguments_locked(edit *now, const launch_update *update) {
    const zest_kernel *kernel = update->hNewKernel;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        if (gives_argument(update, i)) continue;
        zest_argument argument = kernel->arguments[i];
        zest_buffer_use use = kernel->uses[i];
        if (use.buffer) {
            argument.kind = ZEST_ARGUMENT_WORD;
            ZEST_TRY(zest_buffer_address(use.buffer, now->graph->device, &argument.bytes));
        }
        if (argument.kind != ZEST_ARGUMENT_UNSET ||
            !zest_kernel_accepts(kernel, i, &now->site->launch.arguments[i]))
            ZEST_TRY(set_argument(now, i, argument, use));
    }
    return UR_RESULT_SUCCESS;
}

/* The driver must be told everything again. */
static ur_result_t set_kernel(edit *now, const launch_update *update) {
    zest_kernel *kernel = update->hNewKernel;
    zest_site *site = now->site;
    const zest_choice *choice = site->choices;
    while (choice->kernel != kernel)
        if (++choice == site->choices + site->choice_count)
            return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                             "kernel %s is not among the node's alternatives", kernel->name);
    site->kernel = kernel;
    site->launch.binding = choice->binding;
    site->launch.is_cooperative = zest_kernel_uses(kernel, ZEST_USES_GRID_BARRIER);
    now->changes |= ~(uint64_t)(site->launch.is_cooperative ? 0 : ZEST_CHANGED_KIND);

    zest_argument hidden[2];
    zest_launch_hide_clusters(site->launch.shape.cluster, NULL, hidden);
    for (uint32_t i = kernel->parameter_count; i < choice->binding->argument_count; i++)
        ZEST_TRY(set_argument(now, i, hidden[i - kernel->parameter_count], (zest_buffer_use){0}));
    zest_lock_acquire(&kernel->lock);
    ur_result_t result = take_arguments_locked(now, update);
    zest_lock_release(&kernel->lock);
    return result;
}

static uint64_t change_if(const uint32_t old[3], const uint32_t new[3], zest_change change) {
    return (old[0] ^ new[0]) | (old[1] ^ new[1]) | (old[2] ^ new[2]) ? change : 0;
}

static ur_result_t set_range(edit *now, const launch_update *update) {
    zest_site *site = now->site;
    zest_range range = {update->newWorkDim, update->pNewGlobalWorkOffset,
                        update->pNewGlobalWorkSize, update->pNewLocalWorkSize};
    if (range.dimensions != site->dimensions && (!range.global || !range.offset))
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                         "going from %u dimensions to %u needs a new global size and offset",
                         site->dimensions, range.dimensions);
    zest_shape old = site->launch.shape;
    size_t offset[3], global[3], local[3];
    for (int axis = 0; axis < 3; axis++) {
        offset[axis] = old.offset[axis];
        local[axis] = old.group_size[axis];
        global[axis] = local[axis] * old.groups[axis];
    }
    if (range.local || range.global)
        site->size_is_ours = !range.local;
    else if (!site->size_is_ours || !(now->changes & ZEST_CHANGED_KERNEL))
        range.local = local;
    range.offset = range.offset ?: offset;
    range.global = range.global ?: global;
    site->dimensions = range.dimensions;
    ZEST_TRY(zest_launch_set_range(&site->launch, site->kernel, &range));

    const zest_shape *shape = &site->launch.shape;
    now->changes |= change_if(old.groups, shape->groups, ZEST_CHANGED_GROUPS) |
                    change_if(old.group_size, shape->group_size, ZEST_CHANGED_GROUP_SIZE) |
                    change_if(old.offset, shape->offset, ZEST_CHANGED_OFFSET) |
                    (!old.groups[0] != !shape->groups[0] ? ZEST_CHANGED_KIND : 0);
    return UR_RESULT_SUCCESS;
}

static ur_result_t check_update(const zest_graph *graph, const launch_update *update) {
    const zest_node *node = update->hCommand;
    if (!node) return zest_fail(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the node to update is null");
    if (node->graph != graph || !node->site)
        return zest_fail(UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                         "the node is %s",
                         node->graph != graph ? "of another graph" : "not a kernel launch");
    ZEST_TRY(zest_check_dimensions(update->newWorkDim));
    if ((update->numNewValueArgs && !update->pNewValueArgList) ||
        (update->numNewPointerArgs && !update->pNewPointerArgList) ||
        (update->numNewMemObjArgs && !update->pNewMemObjArgList))
        return zest_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "a list of new arguments is null");
    return UR_RESULT_SUCCESS;
}

/* A change that is noted and then undone does no harm: the driver is told what it already has. */
__attribute__((flatten)) static ur_result_t update_node(zest_graph *graph,
                                                        const launch_update *update) {
    ZEST_TRY(check_update(graph, update));
    zest_site *site = update->hCommand->site;
    edit now = {graph, update->hCommand, site};
    ZEST_TRY(save(graph, site, offsetof(zest_site, usm_generation), false));
    bool swaps = update->hNewKernel && update->hNewKernel != site->kernel;
    if (swaps) ZEST_TRY(set_kernel(&now, update));
    if (swaps || update->newWorkDim != site->dimensions || update->pNewGlobalWorkOffset ||
        update->pNewGlobalWorkSize || update->pNewLocalWorkSize)
        ZEST_TRY(set_range(&now, update));
    ZEST_TRY(set_arguments(&now, update));
    if (!now.changes) return UR_RESULT_SUCCESS;
    if (swaps || now.resizes_local_memory)
        ZEST_TRY(zest_launch_check_arguments(&site->launch, site->kernel));
    ZEST_TRY(zest_launch_check_cooperation(&site->launch, site->kernel));
    zest_recordings_note(graph, site, now.changes);
    return UR_RESULT_SUCCESS;
}

static ur_result_t check_updatable(const zest_graph *graph) {
    if (graph->is_final && graph->description.isUpdatable) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the graph is not %s",
                     graph->description.isUpdatable ? "finalized" : "updatable");
}

ur_result_t urCommandBufferUpdateKernelLaunchExp(ur_exp_command_buffer_handle_t graph,
                                                 uint32_t count, const launch_update *updates) {
    if (!count) return zest_fail(UR_RESULT_ERROR_INVALID_SIZE, "there are no updates");
    if (!updates) return zest_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the updates are null");
    zest_lock_acquire(&graph->lock);
    ur_result_t result = check_updatable(graph);
    for (uint32_t i = 0; !result && i < count; i++) result = update_node(graph, &updates[i]);
    close_journal(graph, result != UR_RESULT_SUCCESS);
    if (!result) zest_recordings_patch(graph);
    zest_lock_release(&graph->lock);
    return result;
}

static ur_result_t update_signal(zest_node *node, zest_event **out_event) {
    ZEST_TRY(check_updatable(node->graph));
    if (!node->signal)
        return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the node was added without an event");
    ZEST_TRY(zest_event_create_standing(node->graph->context, node->type, out_event));
    urEventRelease(node->signal);
    return urEventRetain(node->signal = *out_event);
}

ur_result_t urCommandBufferUpdateSignalEventExp(ur_exp_command_buffer_command_handle_t node,
                                                ur_event_handle_t *out_event) {
    zest_lock_acquire(&node->graph->lock);
    ur_result_t result = update_signal(node, out_event);
    zest_lock_release(&node->graph->lock);
    return result;
}

static ur_result_t update_waits(zest_node *node, uint32_t count, const ur_event_handle_t *waits) {
    ZEST_TRY(check_updatable(node->graph));
    ZEST_TRY(zest_graph_check_waits(count, waits));
    if (count != node->wait_count)
        return zest_fail(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
                         "the node waits for %u events, not %u", node->wait_count, count);
    for (uint32_t i = 0; i < count; i++) urEventRetain(waits[i]);
    for (uint32_t i = 0; i < count; i++) {
        urEventRelease(node->waits[i]);
        node->waits[i] = waits[i];
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t urCommandBufferUpdateWaitEventsExp(ur_exp_command_buffer_command_handle_t node,
                                               uint32_t count, const ur_event_handle_t *waits) {
    zest_lock_acquire(&node->graph->lock);
    ur_result_t result = update_waits(node, count, waits);
    zest_lock_release(&node->graph->lock);
    return result;
}
