/* A graph's Level Zero lists: recording them, and changing them in place where the driver can. */
#include "ur/graph/state.h"
#include "ur/result.h"

#include <stdlib.h>

#define MUTATES(what) ZE_MUTABLE_COMMAND_EXP_FLAG_##what

enum { PATCHES_PER_CALL = 128 };

/* What the driver can change in this launch. */
static ze_mutable_command_exp_flags_t mutations(const zest_graph *graph, const zest_site *site) {
    ze_mutable_command_exp_flags_t wanted = MUTATES(KERNEL_ARGUMENTS) | MUTATES(GROUP_COUNT) |
                                            MUTATES(GROUP_SIZE) | MUTATES(GLOBAL_OFFSET);
    if (site->choice_count > 1) wanted |= MUTATES(KERNEL_INSTRUCTION);
    return wanted & graph->device->mutable_commands;
}

static bool can_mutate(const zest_graph *graph, const zest_site *site, uint64_t changes) {
    ze_mutable_command_exp_flags_t needed =
        (changes & ZEST_CHANGED_KERNEL ? MUTATES(KERNEL_INSTRUCTION) : 0) |
        (changes & ZEST_CHANGED_GROUPS ? MUTATES(GROUP_COUNT) : 0) |
        (changes & ZEST_CHANGED_GROUP_SIZE ? MUTATES(GROUP_SIZE) : 0) |
        (changes & ZEST_CHANGED_OFFSET ? MUTATES(GLOBAL_OFFSET) : 0) |
        (changes >> ZEST_FIRST_ARGUMENT_CHANGE ? MUTATES(KERNEL_ARGUMENTS) : 0);
    return !(changes & ZEST_CHANGED_KIND) && !(needed & ~mutations(graph, site));
}

/* 0 if the driver refuses, as Intel's does for some kernels. They are then recorded anew. */
__attribute__((noinline)) static uint64_t take_id(const zest_graph *graph, const zest_site *site,
                                                  const zest_list *list) {
    ze_mutable_command_id_exp_desc_t description = {ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_ID_EXP_DESC,
                                                    NULL, mutations(graph, site)};
    if (!description.flags || zest_launch_is_empty(&site->launch) || site->launch.is_cooperative)
        return 0;
    uint64_t id = 0;
    if (!(description.flags & MUTATES(KERNEL_INSTRUCTION)))
        return zeCommandListGetNextCommandIdExp(list->ze, &description, &id) ? 0 : id;

    /* Intel's driver reserves room now, by the group sizes that the kernels have. */
    if (zest_launch_bind(&site->launch)) return 0;
    ze_kernel_handle_t *kernels = calloc(site->choice_count, sizeof *kernels);
    for (uint32_t i = 0; kernels && i < site->choice_count; i++)
        kernels[i] = site->choices[i].binding->ze;
    if (!kernels || zeCommandListGetNextCommandIdWithKernelsExp(list->ze, &description,
                                                                site->choice_count, kernels, &id))
        id = 0;
    free(kernels);
    return id;
}

__attribute__((noinline, flatten)) static ur_result_t record(zest_graph *graph,
                                                             zest_recording *recording) {
    size_t which = (size_t)(recording - graph->recordings);
    zest_list_return(recording->list);
    recording->list = NULL;
    recording->is_stale = true;
    recording->changed.count = 0;
    if (!zest_array_reserve(&recording->changed, graph->site_count)) return zest_out_of_memory();
    ZEST_TRY(zest_list_take(graph->context, graph->device, (uint32_t)graph->device->compute_group,
                            graph->site_count && graph->device->mutable_commands,
                            &recording->list));

    const zest_list *list = recording->list;
    zest_array_each (each, &graph->nodes) {
        const zest_node *node = *each;
        if (node->site) {
            node->site->ids[which] = take_id(graph, node->site, list);
            node->site->changes[which] = 0;
        }
        for (uint32_t i = 0; i < node->command_count; i++)
            ZEST_TRY(zest_command_append(&graph->commands.items[node->first_command + i],
                                         graph->device, list->ze, &(zest_sync){0}));
    }
    recording->is_stale = false;
    recording->is_open = true;
    return UR_RESULT_SUCCESS;
}

void zest_recordings_note(zest_graph *graph, zest_site *site, uint64_t changes) {
    bool is_mutation = can_mutate(graph, site, changes);
    for (size_t which = 0; which < ZEST_RECORDINGS; which++) {
        zest_recording *recording = &graph->recordings[which];
        if (!recording->list) continue;
        recording->is_stale |= !is_mutation || !site->ids[which];
        if (recording->is_stale) continue;
        if (!site->changes[which]) recording->changed.items[recording->changed.count++] = site;
        site->changes[which] |= changes;
    }
}

typedef union patch {
    ze_base_desc_t base;
    ze_mutable_kernel_argument_exp_desc_t argument;
    ze_mutable_group_count_exp_desc_t groups;
    ze_mutable_group_size_exp_desc_t group_size;
    ze_mutable_global_offset_exp_desc_t offset;
} patch;

/* Chains patches, and sends them whenever it is full. */
typedef struct patcher {
    ze_command_list_handle_t list;
    ze_result_t result;
    size_t count;
    patch patches[PATCHES_PER_CALL];
} patcher;

static void send(patcher *out) {
    if (out->count && !out->result) {
        out->patches[out->count - 1].base.pNext = NULL;
        ze_mutable_commands_exp_desc_t all = {ZE_STRUCTURE_TYPE_MUTABLE_COMMANDS_EXP_DESC,
                                              out->patches};
        out->result = zeCommandListUpdateMutableCommandsExp(out->list, &all);
    }
    out->count = 0;
}

static patch *next_patch(patcher *out) {
    if (out->count == PATCHES_PER_CALL) send(out);
    return &out->patches[out->count++];
}

#define ADD_PATCH(out, member, STYPE, ...)                                                         \
    do {                                                                                           \
        patch *added = next_patch(out);                                                            \
        added->member = (__typeof__(added->member)){ZE_STRUCTURE_TYPE_MUTABLE_##STYPE##_EXP_DESC,  \
                                                    added + 1, __VA_ARGS__};                       \
    } while (0)

static void patch_site(patcher *out, const zest_launch *launch, uint64_t id, uint64_t changes) {
    const zest_shape *shape = &launch->shape;
    if ((changes & ZEST_CHANGED_KERNEL) && !out->result)
        out->result =
            zeCommandListUpdateMutableCommandKernelsExp(out->list, 1, &id, &launch->binding->ze);
    for (uint32_t i = 0; i < launch->binding->argument_count; i++) {
        const zest_argument *argument = &launch->arguments[i];
        if ((changes & zest_argument_change(i)) && argument->kind != ZEST_ARGUMENT_UNSET)
            ADD_PATCH(out, argument, KERNEL_ARGUMENT, id, i, argument->size,
                      zest_argument_value(argument));
    }
    if (changes & ZEST_CHANGED_GROUP_SIZE)
        ADD_PATCH(out, group_size, GROUP_SIZE, id, ZEST_AXES(shape->group_size));
    if (changes & ZEST_CHANGED_GROUPS)
        ADD_PATCH(out, groups, GROUP_COUNT, id, (const ze_group_count_t *)shape->groups);
    if (changes & ZEST_CHANGED_OFFSET)
        ADD_PATCH(out, offset, GLOBAL_OFFSET, id, ZEST_AXES(shape->offset));
}

/* If the driver refuses, as Intel's does for an unused argument, the recording is stale. */
static void receive_changes(zest_graph *graph, zest_recording *recording) {
    size_t which = (size_t)(recording - graph->recordings);
    patcher out;
    out.list = recording->list->ze;
    out.result = ZE_RESULT_SUCCESS;
    out.count = 0;
    zest_array_each (each, &recording->changed) {
        zest_site *site = *each;
        patch_site(&out, &site->launch, site->ids[which], site->changes[which]);
        site->changes[which] = 0;
    }
    send(&out);
    recording->changed.count = 0;
    recording->is_open = true;
    recording->is_stale = out.result != ZE_RESULT_SUCCESS;
}

static bool is_idle(const zest_recording *recording) {
    return !recording->latest_run ||
           zest_event_status(recording->latest_run) != UR_EVENT_STATUS_SUBMITTED;
}

static bool is_behind(const zest_recording *recording) {
    return recording->list && !recording->is_stale && recording->changed.count;
}

void zest_recordings_patch(zest_graph *graph) {
    if (is_behind(graph->current) && is_idle(graph->current))
        receive_changes(graph, graph->current);
}

/* Recordings are made in order, so an unused one is found only if all others are running. */
__attribute__((noinline)) static ur_result_t refresh(zest_graph *graph,
                                                     zest_recording **out_recording) {
    zest_recording *recording = graph->current;
    for (size_t next = 0; !is_idle(recording); recording = &graph->recordings[next++])
        if (next == ZEST_RECORDINGS) return UR_RESULT_SUCCESS;
    if (is_behind(recording)) receive_changes(graph, recording);
    if (!recording->list || recording->is_stale) ZEST_TRY(record(graph, recording));
    if (recording->is_open) {
        ur_result_t result = ZEST_ZE(zeCommandListClose, recording->list->ze);
        recording->is_stale = result != UR_RESULT_SUCCESS;
        ZEST_TRY(result);
        recording->is_open = false;
    }
    *out_recording = graph->current = recording;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_recordings_choose(zest_graph *graph, zest_recording **out_recording) {
    zest_recording *current = graph->current;
    *out_recording = NULL;
    if (graph->runs_by_node || graph->has_native_commands || !graph->commands.count)
        return UR_RESULT_SUCCESS;
    if (!current->list || current->is_stale || current->is_open || current->changed.count)
        return refresh(graph, out_recording);
    *out_recording = current;
    return UR_RESULT_SUCCESS;
}

void zest_recordings_destroy(zest_graph *graph) {
    for (size_t which = 0; which < ZEST_RECORDINGS; which++) {
        zest_list_return(graph->recordings[which].list);
        zest_event_drop(graph->recordings[which].latest_run);
        free(graph->recordings[which].changed.items);
    }
}
