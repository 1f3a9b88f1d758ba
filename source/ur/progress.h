/* How far the work of a context's queues has come. Safe from any thread, with no queue locked. */
#pragma once

#include "ur/context.h"

/* A point in the submitted work. A plain value that holds nothing and lasts as long as the context
 * does, zest_usm_destroy() included. */
typedef struct zest_mark {
    zest_lane *lane;
    uint64_t position;
} zest_mark;

typedef ZEST_ARRAY(zest_mark) zest_marks;

/* Appends marks that are all reached when the work submitted so far is complete. It appends none
 * for queues that are known to be idle, and neither locks nor calls the driver. */
ur_result_t zest_context_mark(zest_context *context, zest_marks *marks);

/* Does not wait, and may answer false for a while after the work is complete. */
bool zest_mark_is_reached(zest_mark mark);
ur_result_t zest_mark_wait(zest_mark mark);

/* Gives every batch to the driver. */
void zest_context_flush(zest_context *context);

/* Waits for the work submitted so far. */
ur_result_t zest_context_finish(zest_context *context);

/* Runs `cleanup` once the work submitted so far is complete: at once, or during a later call. */
void zest_context_defer(zest_context *context, zest_cleanup cleanup);
