/* Writes work into a ring; one thread at a time for a ring. A submission is, in this order:
 *     reserve, any waits, start, open, the caller's own commands, close
 * where all but reserve may be left out, though open and close go together. The executor sees
 * nothing until it is published, and the last thing before that must be a close. */
#pragma once

#include "driver/engine.h"
#include "driver/event.h"

/* Room for a bind, and for two timestamps or a command that does nothing. */
enum { ZEST_SUBMISSION_OVERHEAD = sizeof(zest_flag_command) + 2 * sizeof(zest_timestamp) };

ze_result_t zest_submit_make_room(zest_ring *ring, size_t size);

static inline ze_result_t zest_submit_reserve(zest_ring *ring, size_t wait_count, size_t size) {
    size += wait_count * sizeof(zest_flag_command) + ZEST_SUBMISSION_OVERHEAD;
    if ((size_t)(ring->write_end - ring->write) >= size) return ZE_RESULT_SUCCESS;
    return zest_submit_make_room(ring, size);
}

void zest_submit_wait(zest_ring *ring, zest_condition condition);

/* Takes the start time, if the event has timestamps. `signal` may be NULL throughout. */
void zest_submit_start(zest_ring *ring, zest_event *signal);

/* Returns the place for the caller's commands, of which `close` takes the size. */
void *zest_submit_open(zest_ring *ring, zest_event *signal);
void zest_submit_close(zest_ring *ring, size_t size, zest_event *signal);

static inline void zest_submit_publish(zest_ring *ring) {
    ring->submitted = ring->written;
    zest_ring_prefetch_for_writing(ring);
    zest_engine_notify(ring);
}

/* Waits for all of the ring's work, reports on it and gives the ring back. */
void zest_submit_finish(zest_ring *ring);
