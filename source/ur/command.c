#include "ur/command.h"

#include "ur/device.h"
#include "ur/kernel/binding.h"
#include "ur/result.h"

#include <string.h>

#define EVENTS(sync) (sync)->signal, (sync)->wait_count, (sync)->waits

static ur_result_t append_marker(ze_command_list_handle_t list, const zest_sync *sync) {
    if (!sync->signal && !sync->wait_count) return UR_RESULT_SUCCESS;
    return ZEST_ZE(zeCommandListAppendBarrier, list, EVENTS(sync));
}

/* Level Zero's hints take no events. */
static ur_result_t append_hint(const zest_command *command, zest_device *device,
                               ze_command_list_handle_t list, const zest_sync *sync) {
    ZEST_TRY(append_marker(list, &(zest_sync){NULL, sync->wait_count, sync->waits}));
    if (command->kind == ZEST_COMMAND_PREFETCH)
        ZEST_TRY(ZEST_ZE(zeCommandListAppendMemoryPrefetch, list, command->range.memory,
                         command->range.size));
    else
        ZEST_TRY(ZEST_ZE(zeCommandListAppendMemAdvise, list, device->ze, command->range.memory,
                         command->range.size, command->range.advice));
    return append_marker(list, &(zest_sync){sync->signal});
}

__attribute__((noinline)) static ur_result_t append_rare(const zest_command *command,
                                                         zest_device *device,
                                                         ze_command_list_handle_t list,
                                                         const zest_sync *sync) {
    switch (command->kind) {
    case ZEST_COMMAND_COPY_REGION: {
        const zest_regions *regions = command->copy_region.regions;
        return ZEST_ZE(zeCommandListAppendMemoryCopyRegion, list, command->copy_region.to,
                       &regions->to, regions->to_pitch, regions->to_slice_pitch,
                       command->copy_region.from, &regions->from, regions->from_pitch,
                       regions->from_slice_pitch, EVENTS(sync));
    }
    case ZEST_COMMAND_PREFETCH:
    case ZEST_COMMAND_ADVISE: return append_hint(command, device, list, sync);
    case ZEST_COMMAND_LIST:
        return ZEST_ZE(zeCommandListImmediateAppendCommandListsExp, list, 1,
                       &(ze_command_list_handle_t){command->list}, EVENTS(sync));
    default: return append_marker(list, sync);
    }
}

ur_result_t zest_command_append(const zest_command *command, ur_device_handle_t device,
                                ze_command_list_handle_t list, const zest_sync *sync) {
    if (command->kind == ZEST_COMMAND_LAUNCH && !zest_launch_is_empty(command->launch))
        return zest_launch_append(command->launch, list, sync);
    if (command->kind == ZEST_COMMAND_COPY)
        return ZEST_ZE(zeCommandListAppendMemoryCopy, list, command->copy.to, command->copy.from,
                       command->copy.size, EVENTS(sync));
    if (command->kind == ZEST_COMMAND_FILL)
        return ZEST_ZE(zeCommandListAppendMemoryFill, list, command->fill.to, command->fill.pattern,
                       command->fill.pattern_size, command->fill.size, EVENTS(sync));
    return append_rare(command, device, list, sync);
}

size_t zest_command_payload_size(const zest_command *command) {
    switch (command->kind) {
    case ZEST_COMMAND_LAUNCH: return zest_launch_size(command->launch);
    case ZEST_COMMAND_COPY_REGION: return zest_whole_words(sizeof(zest_regions));
    case ZEST_COMMAND_FILL: return zest_whole_words(command->fill.pattern_size);
    default: return 0;
    }
}

zest_command zest_command_copy(const zest_command *command, void *payload) {
    zest_command copy = *command;
    if (command->kind == ZEST_COMMAND_LAUNCH)
        copy.launch = zest_launch_copy(command->launch, payload);
    if (command->kind == ZEST_COMMAND_COPY_REGION)
        copy.copy_region.regions =
            memcpy(payload, command->copy_region.regions, sizeof(zest_regions));
    if (command->kind == ZEST_COMMAND_FILL)
        copy.fill.pattern = memcpy(payload, command->fill.pattern, command->fill.pattern_size);
    return copy;
}
