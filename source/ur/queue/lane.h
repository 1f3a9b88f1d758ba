/* A lane is one in-order immediate command list, with its events, its batch and whatever must
 * outlast its work. Queues take lanes from their context and return them idle, and the context
 * destroys them, so a pointer to a lane is always good.
 *
 * Each piece of work has the next position on its lane, which makes "is it complete?" a comparison.
 *
 * Locks are taken in this order: graph, kernel, queue, one lane, binding, context. */
#pragma once

#include "base/lock.h"
#include "ur/queue/event.h"

/* Where a lane's list comes from. */
typedef enum zest_origin {
    ZEST_OWN_LIST,
    ZEST_IMPORTED_LIST,  /* the program's immediate list, which need not be in order */
    ZEST_IMPORTED_QUEUE, /* our list, whose work goes through the program's command queue */
} zest_origin;

#define ZEST_ANY_INDEX UINT32_MAX

typedef struct zest_engine {
    zest_device *device;
    uint32_t group, index;
    ze_command_queue_priority_t priority;
    zest_origin origin;
    bool pinned;
} zest_engine;

typedef enum zest_batching {
    ZEST_BATCH_NEVER,
    ZEST_BATCH_IF_BUSY,
    ZEST_BATCH_ALWAYS
} zest_batching;

typedef struct zest_event_pool {
    zest_event *first_free, *last_free; /* those that need a reset are last, oldest first */
    struct zest_event_block *blocks;
} zest_event_pool;

typedef struct zest_hold {
    uint64_t position;
    zest_cleanup cleanup;
    bool outlasts; /* it is in use for a moment after the event at that position is signalled */
} zest_hold;

struct zest_lane {
    zest_lock lock;
    ze_command_list_handle_t list;
    zest_context *context;
    zest_engine engine;
    uint8_t event_kind; /* of those that its list signals */
    zest_lane *next;    /* in the context */

    /* These may be read without the lock. */
    _Atomic uint64_t position;      /* of the latest work */
    _Atomic uint64_t first_pending; /* the position of the batch's first command, or 0 */
    _Atomic uint64_t completed;     /* as far as is known */
    _Atomic uint64_t synchronized;  /* as far as the host has waited for the whole list */
    _Atomic ur_queue_handle_t owner;
    _Atomic ur_queue_handle_t user; /* of the latest work: the owner, or a queue that borrows */
    zest_lane *_Atomic sibling;     /* the owner's next lane */
    _Atomic bool lendable;
    _Atomic bool exposed; /* the program appends to it too, so it is never known to be idle */
    _Atomic bool has_holds, is_cluttered;
    _Atomic ur_result_t error; /* for the next wait to report */

    /* A gate stands for events that only the program can signal; 0 is none. Work up to this
     * position is behind it, and work that does not depend on it must not queue up there.
     * The owner writes these, under its lock and the lane's. */
    uint64_t gate, gate_position;
    uint64_t barriers_passed; /* of the owner's; guarded by its lock */

    /* The lock guards the rest. */
    zest_batching batching;
    uint64_t direct_until; /* before this position, batching is not even considered */
    uint32_t patience;     /* by how much that moves when batching is declined */
    struct zest_batch *batch;
    _Atomic uint32_t batches_running;
    ZEST_ARRAY(ze_event_handle_t) waits; /* of the next append */
    zest_event *probe;                   /* a marker that tells how far the work has come */
    ZEST_ARRAY(zest_hold) holds;
    size_t first_hold, hold_limit;
    zest_event_pool pools[ZEST_EVENT_KINDS];
    size_t events_in_use;
    bool keeps_context;                     /* for events that outlive the owner */
    _Atomic ze_command_queue_handle_t side; /* runs regular lists where `list` cannot */
};

static inline bool zest_lane_is_known_idle(const zest_lane *lane) {
    return lane->completed >= lane->position;
}

static inline bool zest_event_is_known_complete(const zest_event *event) {
    return event->lane && event->position <= event->lane->completed && !event->failure;
}

static inline bool zest_event_is_pending(const zest_event *event) {
    uint64_t first = event->lane ? event->lane->first_pending : 0;
    return first && event->position >= first;
}

static inline bool zest_engines_match(const zest_engine *a, const zest_engine *b) {
    return a->device == b->device && a->group == b->group && (!a->pinned || a->index == b->index) &&
           a->priority == b->priority && a->origin == b->origin && a->pinned == b->pinned;
}

static inline uint64_t zest_lane_gate(const zest_lane *lane) {
    return lane->gate && lane->completed < lane->gate_position ? lane->gate : 0;
}

/* Call these with no lane locked. */

/* An imported list or queue is the caller's to put in the lane and to take out again.
 * With ZEST_ANY_INDEX, new lanes take the group's engines in turn. */
ur_result_t zest_lane_attach(zest_context *context, const zest_engine *engine,
                             ur_queue_handle_t owner, zest_lane **out_lane);
/* Waits for its work, whatever fails. Then it can be detached. */
ur_result_t zest_lane_drain(zest_lane *lane);
void zest_lane_detach(zest_lane *lane);
void zest_lanes_destroy(zest_context *context);

void zest_lane_flush(zest_lane *lane);
ur_result_t zest_lane_synchronize(zest_lane *lane);
ur_result_t zest_lane_take_error(zest_lane *lane);

/* An event that follows all of the lane's work. */
ur_result_t zest_lane_mark(zest_lane *lane, zest_event **out_event);

/* Does not wait. */
bool zest_lane_is_idle(zest_lane *lane);

/* Learns how far the work has come, also on a lane that is never idle. Whether all that the driver
 * has been given is complete, which this may learn only at a later call. */
bool zest_lane_poll(zest_lane *lane);
void zest_lane_advance(zest_lane *lane, uint64_t completed);

/* Runs the cleanups of completed work. Tidying does so only if many have gathered. */
void zest_lane_collect(zest_lane *lane);
void zest_lane_tidy(zest_lane *lane);

/* Call these with the lane locked. */

bool zest_lane_poll_locked(zest_lane *lane);

/* The cleanup runs after that position. False if memory ran out. */
bool zest_lane_hold(zest_lane *lane, zest_hold hold);

/* Makes the next work wait for an event of another lane, or an imported one. */
ur_result_t zest_lane_wait_for(zest_lane *lane, zest_event *event);

/* Appends the work or gathers it. Its own wait list is not looked at. */
ur_result_t zest_lane_submit(zest_lane *lane, ur_queue_handle_t queue, const zest_work *work,
                             uint32_t manner);

/* Gives one command to the driver, after the events in `waits`, which it empties. */
ur_result_t zest_lane_append(zest_lane *lane, const zest_command *command, zest_event *signal);

/* Appends a marker that has no position of its own, and does not flush. */
ur_result_t zest_lane_signal(zest_lane *lane, unsigned kind, zest_event **out_event);
