/* The thread that submits batches for which no further call comes. It looks at every lane that has
 * had one each 100 microseconds, and sleeps while there are none. Safe from any thread. */
#pragma once

#include "ur/queue/lane.h"

/* Starts as {lane}. The rest is the flusher's. */
typedef struct zest_watch {
    zest_lane *lane;
    struct zest_watch *next;
    bool is_listed;
    uint64_t pending_seen; /* at its last look */
} zest_watch;

/* Call this with the lane locked, before each batch. False if there can be no flusher. */
bool zest_flusher_watch(zest_watch *watch);

/* Call this once the lane's first_pending is set. */
void zest_flusher_wake(void);

void zest_flusher_forget(zest_watch *watch);
