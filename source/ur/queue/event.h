/* Events. Safe from any thread. An event keeps its context alive, but not its queue.
 *
 * Most stand for a position on a lane and return to that lane's pool. The others have no lane:
 * imported ones wrap the program's own Level Zero event, and standing ones belong to a graph's node
 * and follow its latest run. */
#pragma once

#include "ur/context.h"

/* Level Zero has ordinary events, which must be reset and so must outlast their waiters, and
 * counter-based ones, which can be signalled again at any time, but only on immediate lists. */
typedef enum zest_event_kind {
    ZEST_EVENT_COUNTER = 1 << 0,
    ZEST_EVENT_TIMED = 1 << 1,
    ZEST_EVENT_KINDS = 1 << 2,
} zest_event_kind;

typedef struct ur_event_handle_t_ zest_event;

struct ur_event_handle_t_ {
    zest_handle handle;
    ze_event_handle_t ze; /* NULL for a standing event */
    zest_context *context;
    zest_lane *lane;
    uint8_t kind;
    bool needs_reset, owns_ze;
    zest_event *next_free;

    /* Set for each use. */
    uint64_t position;
    ur_queue_handle_t queue;
    ur_command_t type;
    uint32_t manner;             /* of zest_manner */
    _Atomic ur_result_t failure; /* if its command was dropped from a batch */
    uint64_t gate;               /* see zest_lane */
    /* Retained, or NULL. For a timed event, the marker before its first command. For a standing
     * event, the event of the latest run, guarded by the context's mutex. */
    zest_event *partner;
    uint64_t submitted_on_host;
    _Atomic uint64_t submitted_on_device; /* 0 until it is asked for */

    ze_event_pool_handle_t own_pool; /* of an event that is made complete, or NULL */
};

/* How work is submitted and waited for. */
typedef enum zest_manner {
    ZEST_TIMED = 1 << 0,
    ZEST_INSTANT = 1 << 1, /* its profile starts when it ends */
    ZEST_LOW_POWER = 1 << 2,
    ZEST_AT_ONCE = 1 << 3,    /* never gathered into a batch */
    ZEST_AFTER_ALL = 1 << 4,  /* follows all of the queue's earlier work */
    ZEST_BEFORE_ALL = 1 << 5, /* precedes all of its later work */
    ZEST_FIRST_LANE = 1 << 6, /* goes to the list that the queue's native handle names */
} zest_manner;

ur_result_t zest_event_create_standing(zest_context *context, ur_command_t type,
                                       zest_event **out_event);
void zest_event_follow(zest_event *standing, zest_event *latest);

/* Makes a timed event, which was not gathered and is not yet shared, begin at an earlier one. */
void zest_event_start_at(zest_event *event, zest_event *start);

/* The event itself or, for a standing event, what it follows now: retained, or NULL. */
zest_event *zest_event_resolve(zest_event *event);

/* Submits the event's command if a batch still has it. Fails if the command was dropped. */
ur_result_t zest_event_flush(zest_event *event);

ur_result_t zest_event_wait(zest_event *event);

/* SUBMITTED, COMPLETE or ERROR. */
ur_event_status_t zest_event_status(zest_event *event);

/* urEventRelease for NULL too, in the form of a zest_cleanup. */
void zest_event_drop(void *event);

/* A gate that nothing else has. */
uint64_t zest_new_gate(void);
