/* The inside of a queue. A queue is a set of ordering rules; its work runs on lanes. */
#pragma once

#include "ur/queue.h"
#include "ur/queue/lane.h"

typedef ZEST_ARRAY(zest_event *) zest_events;

typedef struct ur_queue_handle_t_ {
    zest_handle handle;
    zest_context *context;
    zest_engine engine; /* of all its lanes but those for large copies */
    ur_queue_flags_t flags;
    uint32_t manner; /* that all its work has */
    bool in_order, runs_kernels, owns_native;
    zest_batching batching;
    zest_lane *lanes; /* those that it owns, linked by `sibling`; they stay until its end */

    zest_lock lock; /* guards the rest */
    bool is_exposed, shares_lanes;
    zest_lane *turn; /* the last to get work when all were busy */
    uint64_t turn_time;

    /* In order: where the latest work went, which may be a borrowed lane. */
    zest_lane *current;
    uint64_t position;
    zest_lane *bare_lane; /* the same if commands with no events can go straight to its list */
    zest_event *latest;   /* its event if that is in a batch, where another queue may follow it */

    /* Out of order: the latest barrier. */
    zest_event *barrier;
    uint64_t barrier_count;

    /* During a submission: the events that it waits for, and those among them to release. */
    zest_events blockers, temporaries;
} zest_queue;

/* Gives the queue one more lane. */
ur_result_t zest_queue_add_lane(zest_queue *queue, uint32_t group, zest_lane **out_lane);
