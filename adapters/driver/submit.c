#include "driver/submit.h"

#include "driver/progress.h"
#include "driver/wait.h"

#include <stdlib.h>

/* A writer that is far ahead waits only while the ring moves: what holds the ring up may be
 * something that the writer has yet to do. */
enum { PATIENCE = 100 * ZEST_MILLISECOND };

static void let_executor_catch_up(zest_ring *ring) {
    zest_submit_publish(ring);
    uint64_t issued = ring->issued;
    zest_condition halfway = {.mark = ring->origin | (issued + (ring->written - issued) / 2)};
    while (issued != ring->stalled_at && !zest_wait_for(halfway, PATIENCE)) {
        if (ring->issued == issued) ring->stalled_at = issued;
        issued = ring->issued;
    }
}

static void park_at_exit(void) {
    atexit(zest_engines_park);
}

static ze_result_t create_stream(zest_ring *ring) {
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    ZEST_TRY(ring->device->backend->stream_create(ring->device, &ring->request, &ring->stream));
    /* Only now has the device's library registered its own handlers, which must run after ours. */
    if (ring->asynchronous) pthread_once(&registered, park_at_exit);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_submit_make_room(zest_ring *ring, size_t size) {
    if (!ring->stream) ZEST_TRY(create_stream(ring));
    if (zest_ring_is_crowded(ring)) let_executor_catch_up(ring);
    return zest_ring_grow(ring, size);
}

static void *put(zest_ring *ring, uint8_t kind, uint32_t size) {
    zest_command *command = (zest_command *)ring->write;
    ring->written += kind < ZEST_COMMAND_DEVICE_KINDS;
    *command = (zest_command){.ticket = ring->written, .size = size, .kind = kind};
    ring->write += size;
    return command;
}

static zest_command *put_timestamp(zest_ring *ring, uint64_t *to) {
    zest_timestamp *command = put(ring, ZEST_COMMAND_TIMESTAMP, sizeof *command);
    command->to = to;
    return &command->header;
}

void zest_submit_wait(zest_ring *ring, zest_condition condition) {
    if (!condition.flag &&
        (zest_mark_ring(condition.mark) == ring || zest_mark_reached(condition.mark)))
        return;
    zest_flag_command *command = put(ring, ZEST_COMMAND_WAIT, sizeof *command);
    command->condition = condition;
}

void zest_submit_start(zest_ring *ring, zest_event *signal) {
    if (signal && signal->times) put_timestamp(ring, &signal->times->kernelStart);
}

/* An ordinary event is bound to its mark before the work starts, so that nothing touches the event
 * after it reads as signalled, and so that other streams can wait for it on the device. */
void *zest_submit_open(zest_ring *ring, zest_event *signal) {
    if (signal && !signal->counter_based) put(ring, ZEST_COMMAND_BIND, sizeof(zest_flag_command));
    return ring->write;
}

void zest_submit_close(zest_ring *ring, size_t size, zest_event *signal) {
    char *start = ring->write;
    zest_command *last = NULL;
    while (ring->write < start + size) {
        last = (zest_command *)ring->write;
        ring->written += last->kind < ZEST_COMMAND_DEVICE_KINDS;
        last->ticket = ring->written;
        ring->write += last->size;
    }
    if (signal && signal->times)
        last = put_timestamp(ring, &signal->times->kernelEnd);
    else if (!last || last->kind >= ZEST_COMMAND_DEVICE_KINDS)
        last = put(ring, ZEST_COMMAND_NOTHING, sizeof *last);
    if (!signal) return;

    last->observed = true;
    zest_mark mark = ring->origin | ring->written;
    if (signal->counter_based) {
        atomic_store_explicit(&signal->flag.mark, mark, memory_order_release);
        return;
    }
    ((zest_flag_command *)start)[-1].condition = (zest_condition){&signal->flag, mark};
    atomic_store_explicit(&signal->flag.expected, mark, memory_order_release);
}

void zest_submit_finish(zest_ring *ring) {
    (void)zest_synchronize((zest_condition){.mark = zest_ring_end(ring)}, ZEST_FOREVER);
    zest_engine_return_ring(ring);
}
