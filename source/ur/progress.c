#include "ur/progress.h"

#include "ur/queue/lane.h"
#include "ur/result.h"

#include <stdlib.h>

ur_result_t zest_context_mark(zest_context *context, zest_marks *marks) {
    for (zest_lane *lane = context->lanes; lane; lane = lane->next) {
        zest_mark mark = {lane, lane->position};
        if (mark.position > lane->completed && !zest_array_push(marks, mark))
            return zest_out_of_memory();
    }
    return UR_RESULT_SUCCESS;
}

bool zest_mark_is_reached(zest_mark mark) {
    if (mark.position > mark.lane->completed) zest_lane_poll(mark.lane);
    return mark.position <= mark.lane->completed;
}

ur_result_t zest_mark_wait(zest_mark mark) {
    if (mark.position <= mark.lane->completed) return UR_RESULT_SUCCESS;
    return zest_lane_synchronize(mark.lane);
}

void zest_context_flush(zest_context *context) {
    for (zest_lane *lane = context->lanes; lane; lane = lane->next) zest_lane_flush(lane);
}

ur_result_t zest_context_finish(zest_context *context) {
    ur_result_t first = UR_RESULT_SUCCESS;
    for (zest_lane *lane = context->lanes; lane; lane = lane->next) {
        zest_keep_first(&first, zest_mark_wait((zest_mark){lane, lane->position}));
        zest_lane_collect(lane);
    }
    return first;
}

/* A cleanup that several lanes hold. The last to let go runs it. */
typedef struct shared_cleanup {
    _Atomic uint32_t holders;
    zest_cleanup cleanup;
} shared_cleanup;

static void let_go(void *data) {
    shared_cleanup *shared = data;
    if (--shared->holders) return;
    shared->cleanup.function(shared->cleanup.data);
    free(shared);
}

static bool hold_if_busy(zest_lane *lane, shared_cleanup *shared) {
    zest_lock_acquire(&lane->lock);
    bool busy = !zest_lane_is_known_idle(lane);
    bool held = busy && zest_lane_hold(lane, (zest_hold){lane->position, {let_go, shared}});
    if (held) shared->holders++;
    zest_lock_release(&lane->lock);
    return held || !busy;
}

void zest_context_defer(zest_context *context, zest_cleanup cleanup) {
    shared_cleanup *shared = NULL;
    for (zest_lane *lane = context->lanes; lane; lane = lane->next) {
        if (zest_lane_is_known_idle(lane)) continue;
        if (!shared && (shared = malloc(sizeof *shared))) *shared = (shared_cleanup){1, cleanup};
        if (!shared || !hold_if_busy(lane, shared)) zest_lane_synchronize(lane);
        zest_lane_tidy(lane);
    }
    if (shared)
        let_go(shared);
    else
        cleanup.function(cleanup.data);
}
