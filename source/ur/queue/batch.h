/* While a lane's engine is busy, its launches and fills gather here and then go to the driver as
 * one regular list, to which appending is several times cheaper. A batch leaves when it is full,
 * when the engine runs dry, when anything waits for it, or when the flusher finds it lingering.
 * Call these with the lane locked. */
#pragma once

#include "ur/queue/lane.h"

void zest_batch_configure(zest_lane *lane, zest_batching batching);

/* Whether to add this work to the batch. If not, the batch has been flushed. */
bool zest_batch_admits(zest_lane *lane, const zest_work *work, uint32_t manner);

/* Adds a command at the lane's next position. `event` is ordinary, or NULL. */
void zest_batch_add(zest_lane *lane, const zest_command *command, zest_event *event);

/* A failure goes to the events of the dropped commands, and to the lane's next wait. */
void zest_batch_submit(zest_lane *lane);

static inline void zest_batch_flush(zest_lane *lane) {
    if (atomic_load_explicit(&lane->first_pending, memory_order_relaxed)) zest_batch_submit(lane);
}

/* Call this one with the lane unlocked. */
void zest_batch_destroy(zest_lane *lane);
