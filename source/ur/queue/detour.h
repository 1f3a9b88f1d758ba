/* Appending what a lane's immediate list cannot take directly. Call these with the lane locked. */
#pragma once

#include "ur/queue/lane.h"

static inline bool zest_detour_is_needed(const zest_lane *lane, const zest_command *command) {
    const zest_platform *platform = lane->context->platform;
    return lane->engine.origin != ZEST_OWN_LIST ||
           (command->kind == ZEST_COMMAND_LIST &&
            (!platform->has.append_lists || platform->traced));
}

ur_result_t zest_detour_append(zest_lane *lane, const zest_command *command, const zest_sync *sync);
