/* A regular list runs on a command queue at the lane's side. The lane signals `leaving`, which the
 * list `entry` waits for, and then waits for `returning`, which the list `exit` signals. */
#include "ur/queue/detour.h"

#include "base/threads.h"
#include "ur/list.h"
#include "ur/queue/event_pool.h"
#include "ur/result.h"

#include <stdlib.h>

typedef struct detour {
    zest_list *entry, *exit;
    zest_event *leaving, *returning;
    ze_fence_handle_t fence;
    bool is_running;
} detour;

static void end_detour(void *data) {
    detour *trip = data;
    /* The exit list outlasts its signal by a moment. */
    if (trip->is_running) ZEST_ZE_DESTROY(zeFenceHostSynchronize, trip->fence, ZEST_FOREVER);
    if (trip->fence) ZEST_ZE_DESTROY(zeFenceDestroy, trip->fence);
    zest_list_return(trip->entry);
    zest_list_return(trip->exit);
    zest_event_drop(trip->leaving);
    zest_event_drop(trip->returning);
    free(trip);
}

static ur_result_t create_side(zest_lane *lane) {
    const zest_engine *engine = &lane->engine;
    ze_command_queue_desc_t description = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           NULL,
                                           engine->group,
                                           engine->index,
                                           engine->pinned ? ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY : 0,
                                           ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
                                           engine->priority};
    ze_command_queue_handle_t side;
    ZEST_TRY(
        ZEST_ZE(zeCommandQueueCreate, lane->context->ze, engine->device->ze, &description, &side));
    lane->side = side;
    return UR_RESULT_SUCCESS;
}

static ur_result_t record(zest_lane *lane, const zest_command *command, zest_sync sync,
                          zest_list **out_list) {
    ZEST_TRY(
        zest_list_take(lane->context, lane->engine.device, lane->engine.group, false, out_list));
    ZEST_TRY(zest_command_append(command, lane->engine.device, (*out_list)->ze, &sync));
    return ZEST_ZE(zeCommandListClose, (*out_list)->ze);
}

static ur_result_t start(zest_lane *lane, detour *trip, const zest_command *command,
                         const zest_sync *sync) {
    static const zest_command marker = {ZEST_COMMAND_MARKER};
    bool is_list = command->kind == ZEST_COMMAND_LIST;
    if (!lane->side) ZEST_TRY(create_side(lane));
    ze_fence_desc_t description = {ZE_STRUCTURE_TYPE_FENCE_DESC};
    ZEST_TRY(ZEST_ZE(zeFenceCreate, lane->side, &description, &trip->fence));
    ZEST_TRY(zest_event_pool_take(lane, 0, &trip->leaving));
    ZEST_TRY(zest_event_pool_take(lane, 0, &trip->returning));
    ZEST_TRY(record(lane, is_list ? &marker : command, (zest_sync){NULL, 1, &trip->leaving->ze},
                    &trip->entry));
    ZEST_TRY(record(lane, &marker, (zest_sync){trip->returning->ze}, &trip->exit));

    ZEST_TRY(ZEST_ZE(zeCommandListAppendBarrier, lane->list, trip->leaving->ze, sync->wait_count,
                     sync->waits));
    trip->leaving->needs_reset = true;
    ze_command_list_handle_t lists[3] = {trip->entry->ze};
    uint32_t count = 1;
    if (is_list) lists[count++] = command->list;
    lists[count++] = trip->exit->ze;
    ZEST_TRY(ZEST_ZE(zeCommandQueueExecuteCommandLists, lane->side, count, lists, trip->fence));
    trip->returning->needs_reset = trip->is_running = true;
    return UR_RESULT_SUCCESS;
}

static ur_result_t take_detour(zest_lane *lane, const zest_command *command,
                               const zest_sync *sync) {
    /* A batch has its positions already, and other work is about to get one. */
    bool is_batch = lane->first_pending;
    detour *trip = calloc(1, sizeof *trip);
    if (!trip || !zest_lane_hold(
                     lane, (zest_hold){lane->position + !is_batch, {end_detour, trip}, is_batch})) {
        free(trip);
        return zest_out_of_memory();
    }
    ZEST_TRY(start(lane, trip, command, sync));
    ur_result_t result =
        ZEST_ZE(zeCommandListAppendBarrier, lane->list, sync->signal, 1, &trip->returning->ze);
    if (result) zeFenceHostSynchronize(trip->fence, ZEST_FOREVER); /* the lane will not wait */
    return result;
}

__attribute__((noinline)) ur_result_t zest_detour_append(zest_lane *lane,
                                                         const zest_command *command,
                                                         const zest_sync *sync) {
    if (lane->engine.origin != ZEST_IMPORTED_LIST || command->kind == ZEST_COMMAND_LIST)
        return take_detour(lane, command, sync);
    ZEST_TRY(ZEST_ZE(zeCommandListAppendBarrier, lane->list, NULL, 0, NULL));
    return zest_command_append(command, lane->engine.device, lane->list, sync);
}
