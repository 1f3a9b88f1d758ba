/* A lane's supply of events. Call these with the lane locked. */
#pragma once

#include "ur/queue/lane.h"

/* An unsignalled event with one reference, at the lane's latest position. */
ur_result_t zest_event_pool_take(zest_lane *lane, unsigned kind, zest_event **out_event);

/* Takes back an event that has no references. If this answers true, the caller must release the
 * context, once it has unlocked the lane. */
bool zest_event_pool_put(zest_event *event);

/* urEventRelease for an event of this lane that has no partner, while a queue owns the lane. */
void zest_event_pool_release(zest_event *event);

/* The queue of the lane's event that has this handle, or NULL. */
ur_queue_handle_t zest_event_pools_find_queue(zest_lane *lane, ze_event_handle_t ze);

void zest_event_pools_destroy(zest_lane *lane);
