/* Updates patch the recorded launch and reopen the list; closing checks and commits them. */
#include "driver/mutable.h"

#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/kernel.h"
#include "driver/list.h"

#include <inttypes.h>
#include <string.h>

#define FLAG(name) ZE_MUTABLE_COMMAND_EXP_FLAG_##name

static zest_mutable_launch *pending(const zest_recording *recording) {
    size_t count = recording->mutable_launches.count;
    zest_mutable_launch *last = count ? &recording->mutable_launches.items[count - 1] : NULL;
    return last && last->step == SIZE_MAX ? last : NULL;
}

ze_result_t zest_mutable_refuse_pending_id(const zest_list *list) {
    if (!pending(&list->recording)) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                     "a command id is waiting for its launch, which must be the next append");
}

ze_result_t zest_mutable_next_id_with_kernels(zest_list *list,
                                              const ze_mutable_command_id_exp_desc_t *desc,
                                              uint32_t count, zest_kernel **kernels,
                                              uint64_t *out_id) {
    zest_recording *recording = &list->recording;
    if (!list->is_mutable || recording->closed)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "only an open mutable list has command ids");
    ze_mutable_command_exp_flags_t flags =
        desc->flags ? desc->flags : zest_limits.mutable_flags & ~FLAG(KERNEL_INSTRUCTION);
    if (flags & ~zest_limits.mutable_flags)
        return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                         "the device cannot mutate all of 0x%x, only 0x%x", flags,
                         zest_limits.mutable_flags);
    if (!(flags & FLAG(KERNEL_INSTRUCTION)))
        count = 0;
    else if (count == 0)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "a command whose kernel may change needs the list of its kernels");

    for (uint32_t i = 0; i < count; i++)
        if (kernels[i]->launch->code->info->uses_messages)
            return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                             "%s prints or asserts, so it cannot be swapped with other kernels",
                             kernels[i]->launch->code->info->name);

    zest_mutable_launch launch = {flags, SIZE_MAX, recording->codes.count, count};
    if (!zest_array_reserve(&recording->codes, count) ||
        !zest_array_push(&recording->mutable_launches, launch))
        return zest_out_of_memory();
    for (uint32_t i = 0; i < count; i++)
        recording->codes.items[recording->codes.count++] = kernels[i]->launch->code;
    *out_id = recording->mutable_launches.count;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_mutable_next_id(zest_list *list, const ze_mutable_command_id_exp_desc_t *desc,
                                 uint64_t *out_id) {
    return zest_mutable_next_id_with_kernels(list, desc, 0, NULL, out_id);
}

static ze_result_t require_listed(const zest_recording *recording, const zest_mutable_launch *entry,
                                  const zest_code *code) {
    for (size_t i = 0; i < entry->code_count; i++)
        if (recording->codes.items[entry->first_code + i] == code) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE,
                     "%s is not among the kernels of the command id", code->info->name);
}

ze_result_t zest_mutable_prepare(zest_list *list, const zest_kernel *kernel, uint32_t *size) {
    zest_recording *recording = &list->recording;
    zest_mutable_launch *entry = pending(recording);
    if (!entry) return ZE_RESULT_SUCCESS;
    if (entry->code_count) ZEST_TRY(require_listed(recording, entry, kernel->launch->code));
    entry->local_size_count = kernel->launch->code->info->argument_count;
    for (size_t i = 0; i < entry->code_count; i++) {
        const zest_kernel_info *info = recording->codes.items[entry->first_code + i]->info;
        uint32_t needed = zest_command_size(sizeof(zest_launch) + info->argument_bytes);
        if (*size < needed) *size = needed;
        if (entry->local_size_count < info->argument_count)
            entry->local_size_count = info->argument_count;
    }
    if (!zest_array_reserve(&recording->local_sizes, entry->local_size_count + 1))
        return zest_out_of_memory();
    return ZE_RESULT_SUCCESS;
}

static uint32_t *local_sizes_of(const zest_recording *recording, const zest_mutable_launch *entry) {
    return recording->local_sizes.items + entry->first_local_size;
}

static void take_local_sizes(const zest_recording *recording, const zest_mutable_launch *entry,
                             const zest_kernel *kernel) {
    memcpy(local_sizes_of(recording, entry), kernel->local_sizes,
           kernel->launch->code->info->argument_count * sizeof *kernel->local_sizes);
}

void zest_mutable_bind(zest_list *list, const zest_kernel *kernel) {
    zest_recording *recording = &list->recording;
    zest_mutable_launch *entry = pending(recording);
    if (!entry) return;
    entry->step = recording->steps.count - 1;
    entry->first_local_size = recording->local_sizes.count;
    recording->local_sizes.count += entry->local_size_count;
    take_local_sizes(recording, entry, kernel);
}

typedef struct target {
    const zest_mutable_launch *entry;
    zest_step *step;
    zest_launch *launch;
} target;

/* Finds the launch that is about to change. */
static ze_result_t find(zest_recording *recording, uint64_t id, ze_mutable_command_exp_flag_t flag,
                        target *out_target) {
    const zest_mutable_launch *entry = id - 1 < recording->mutable_launches.count
                                           ? &recording->mutable_launches.items[id - 1]
                                           : NULL;
    if (!entry || entry->step == SIZE_MAX)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "the list has no launch with command id %" PRIu64, id);
    if (!(entry->flags & flag))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "command id %" PRIu64 " was not made with flag 0x%x", id, flag);
    if (recording->uses.count) ZEST_TRY(zest_recording_check_idle(recording));
    zest_step *step = &recording->steps.items[entry->step];
    *out_target = (target){entry, step, (zest_launch *)zest_step_commands(recording, step)};
    out_target->launch->header.changed = true;
    recording->closed = false;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t update_argument(zest_recording *recording,
                                   const ze_mutable_kernel_argument_exp_desc_t *desc) {
    target found;
    ZEST_TRY(find(recording, desc->commandId, FLAG(KERNEL_ARGUMENTS), &found));
    return zest_launch_set_argument(found.launch, local_sizes_of(recording, found.entry),
                                    desc->argIndex, desc->argSize, desc->pArgValue);
}

static ze_result_t update_counts(zest_recording *recording,
                                 const ze_mutable_group_count_exp_desc_t *desc) {
    target found;
    ZEST_TRY(find(recording, desc->commandId, FLAG(GROUP_COUNT), &found));
    uint8_t kind = found.launch->header.kind;
    zest_launch_set_counts(found.launch, desc->pGroupCount);
    if (found.launch->header.kind != kind) recording->joined = false;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t update_size(zest_recording *recording,
                               const ze_mutable_group_size_exp_desc_t *desc) {
    target found;
    uint32_t size[3] = {desc->groupSizeX, desc->groupSizeY, desc->groupSizeZ};
    ZEST_TRY(find(recording, desc->commandId, FLAG(GROUP_SIZE), &found));
    ZEST_TRY(zest_launch_check_group_size(recording->device, found.launch->code, size));
    memcpy(found.launch->group_size, size, sizeof size);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t update_offset(zest_recording *recording,
                                 const ze_mutable_global_offset_exp_desc_t *desc) {
    target found;
    uint32_t offset[3] = {desc->offsetX, desc->offsetY, desc->offsetZ};
    ZEST_TRY(find(recording, desc->commandId, FLAG(GLOBAL_OFFSET), &found));
    memcpy(found.launch->global_offset, offset, sizeof offset);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t update(zest_recording *recording, const void *desc) {
    switch (((const ze_base_desc_t *)desc)->stype) {
    case ZE_STRUCTURE_TYPE_MUTABLE_KERNEL_ARGUMENT_EXP_DESC:
        return update_argument(recording, desc);
    case ZE_STRUCTURE_TYPE_MUTABLE_GROUP_COUNT_EXP_DESC: return update_counts(recording, desc);
    case ZE_STRUCTURE_TYPE_MUTABLE_GROUP_SIZE_EXP_DESC: return update_size(recording, desc);
    case ZE_STRUCTURE_TYPE_MUTABLE_GLOBAL_OFFSET_EXP_DESC: return update_offset(recording, desc);
    default: return ZE_RESULT_SUCCESS;
    }
}

ze_result_t zest_mutable_update(zest_list *list, const ze_mutable_commands_exp_desc_t *desc) {
    for (const ze_base_desc_t *link = desc->pNext; link; link = link->pNext)
        ZEST_TRY(update(&list->recording, link));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_mutable_update_signal(zest_list *list, uint64_t id, zest_event *signal) {
    target found;
    ZEST_TRY(zest_list_check_events(list, &(zest_events){.signal = signal}));
    ZEST_TRY(find(&list->recording, id, FLAG(SIGNAL_EVENT), &found));
    if (!found.step->signal || !signal)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "a signal event can be replaced, but not added or removed");
    if (signal->times) list->recording.joined = false;
    found.step->signal = signal;
    zest_list_attach(list, signal);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_mutable_update_waits(zest_list *list, uint64_t id, uint32_t count,
                                      zest_event **waits) {
    target found;
    ZEST_TRY(zest_list_check_events(list, &(zest_events){.wait_count = count, .waits = waits}));
    ZEST_TRY(find(&list->recording, id, FLAG(WAIT_EVENTS), &found));
    if (count != found.step->wait_count)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "the launch was recorded with %u wait events, not %u",
                         found.step->wait_count, count);
    return zest_step_set_waits(found.step, count, waits);
}

/* The launch keeps its sizes and offset, and takes the arguments that the kernel has now. */
static ze_result_t swap_kernel(zest_recording *recording, uint64_t id, const zest_kernel *kernel) {
    target found;
    zest_code *code = kernel->launch->code;
    ZEST_TRY(find(recording, id, FLAG(KERNEL_INSTRUCTION), &found));
    ZEST_TRY(require_listed(recording, found.entry, code));
    if (found.launch->code == code) return ZE_RESULT_SUCCESS;
    found.launch->code = code;
    found.launch->local_bytes = kernel->launch->local_bytes;
    memcpy(found.launch->arguments, kernel->launch->arguments, code->info->argument_bytes);
    take_local_sizes(recording, found.entry, kernel);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_mutable_update_kernels(zest_list *list, uint32_t count, uint64_t *ids,
                                        zest_kernel **kernels) {
    for (uint32_t i = 0; i < count; i++)
        ZEST_TRY(swap_kernel(&list->recording, ids[i], kernels[i]));
    return ZE_RESULT_SUCCESS;
}
