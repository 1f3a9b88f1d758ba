/* An engine is one queue of a queue group: a thread that executes any number of rings in turn.
 *
 * After work it dozes, looking at its rings every tick, so submitting needs no system call and a
 * thread that goes on to wait finds the work still there to run itself. When all has been quiet for
 * a while it sleeps, and the next submission wakes it. Safe from any thread. */
#pragma once

#include "driver/ring.h"

typedef struct zest_engine zest_engine;

enum { ZEST_COMPUTE_GROUP, ZEST_COPY_GROUP, ZEST_GROUP_COUNT };

/* The number of engines in a group, or 0 if there is no such group. */
uint32_t zest_engine_count(const zest_device *device, uint32_t group);

/* A ring on the engine that the descriptor names. Give it back when it is idle. */
ze_result_t zest_engine_take_ring(zest_device *device, const ze_command_queue_desc_t *desc,
                                  zest_ring **out_ring);
void zest_engine_return_ring(zest_ring *ring);

void zest_engine_enlist(zest_ring *ring);

/* Makes sure that the engine will see what has been submitted. */
static inline void zest_engine_notify(zest_ring *ring) {
    if (!ring->enlisted) zest_engine_enlist(ring);
}

/* Asks the engine not to wait for its next tick, because no host thread will run the work. */
void zest_engine_hurry(zest_ring *ring);

/* For atexit: stops the engines of asynchronous devices. */
void zest_engines_park(void);
