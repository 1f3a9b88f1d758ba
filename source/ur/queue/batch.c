#include "ur/queue/batch.h"

#include "ur/kernel/binding.h"
#include "ur/list.h"
#include "ur/queue/event_pool.h"
#include "ur/queue/flusher.h"
#include "ur/result.h"

#include <stdlib.h>

/* On Intel's driver, a list costs about three immediate appends to submit, and then each launch
 * costs a fifth of one. Batches grow while earlier ones queue up, so that a few lists suffice. */
enum {
    FEWEST_FOR_A_LIST = 4,
    FIRST_SIZE = 64,
    LARGEST_SIZE = 512,
    FEW_RUNNING = 4, /* with more, finished ones are looked for */
    MAX_RUNNING = 32,
    POLL_INTERVAL = 48, /* asking Intel's driver about a busy engine costs a system call */
    PAYLOAD_BYTES = 128 << 10,
    BUSY_DEPTH = 2, /* with less unfinished work than this, a program is waiting for each piece */
    MAX_PATIENCE = 64, /* an idle engine is asked again after at most this much work */
};

typedef struct entry {
    zest_command command;
    zest_event *event; /* retained, or NULL */
} entry;

typedef struct zest_batch {
    zest_watch watch;
    uint32_t count, limit;
    size_t payload_used;
    entry entries[LARGEST_SIZE];
    _Alignas(8) char payload[PAYLOAD_BYTES];
} zest_batch;

void zest_batch_configure(zest_lane *lane, zest_batching batching) {
    zest_batch_flush(lane);
    lane->batching = batching;
    lane->patience = 0;
    lane->direct_until = batching == ZEST_BATCH_NEVER ? UINT64_MAX : 0;
}

/* A copy is left out since, in a regular list, it would pin the host memory that it names. */
static bool can_gather(const zest_lane *lane, const zest_work *work) {
    if (work->command_count != 1) return !work->command_count && lane->first_pending;
    const zest_command *command = work->commands;
    return command->kind == ZEST_COMMAND_LAUNCH ? !command->launch->binding->exposed
                                                : command->kind == ZEST_COMMAND_FILL;
}

static bool decline(zest_lane *lane) {
    zest_batch_flush(lane);
    if (lane->batching == ZEST_BATCH_ALWAYS) return false;
    if (lane->patience < MAX_PATIENCE) lane->patience = lane->patience ? 2 * lane->patience : 1;
    lane->direct_until = lane->position + lane->patience;
    return false;
}

static bool is_worth_waiting(zest_lane *lane) {
    if (lane->first_pending && lane->batch->count % POLL_INTERVAL != POLL_INTERVAL - 1) return true;
    return lane->batching == ZEST_BATCH_ALWAYS || !zest_lane_poll_locked(lane);
}

static bool open_batch(zest_lane *lane) {
    if (!lane->batch) {
        lane->batch = malloc(sizeof *lane->batch);
        if (!lane->batch) return false;
        lane->batch->watch = (zest_watch){lane};
    }
    uint32_t limit = FIRST_SIZE * (1 + lane->batches_running / 2);
    lane->batch->limit = limit < LARGEST_SIZE ? limit : LARGEST_SIZE;
    lane->batch->count = 0;
    lane->batch->payload_used = 0;
    lane->patience = 0;
    return zest_flusher_watch(&lane->batch->watch);
}

__attribute__((noinline)) bool zest_batch_admits(zest_lane *lane, const zest_work *work,
                                                 uint32_t manner) {
    zest_batch *batch = lane->batch;
    if ((manner & ZEST_AT_ONCE) || (lane->batching == ZEST_BATCH_IF_BUSY && !lane->first_pending &&
                                    lane->position - lane->completed < BUSY_DEPTH)) {
        zest_batch_flush(lane);
        return false;
    }
    if (!can_gather(lane, work) || !is_worth_waiting(lane)) return decline(lane);

    size_t size = work->command_count ? zest_command_payload_size(work->commands) : 0;
    if (lane->first_pending) {
        if (batch->count < batch->limit && size <= PAYLOAD_BYTES - batch->payload_used) return true;
        zest_batch_submit(lane);
    }
    if (size > PAYLOAD_BYTES || lane->batches_running >= MAX_RUNNING || !open_batch(lane))
        return decline(lane);
    return true;
}

__attribute__((noinline)) void zest_batch_add(zest_lane *lane, const zest_command *command,
                                              zest_event *event) {
    zest_batch *batch = lane->batch;
    if (event) atomic_init(&event->handle.references, 2);
    batch->entries[batch->count++] =
        (entry){zest_command_copy(command, batch->payload + batch->payload_used), event};
    batch->payload_used += zest_command_payload_size(command);
    if (batch->count > 1) return;
    lane->first_pending = lane->position + 1;
    zest_flusher_wake();
}

static void count_finished(void *lane) {
    ((zest_lane *)lane)->batches_running--;
}

/* A closed list that the lane holds until it has run, or NULL if none could be made. */
static zest_list *record(zest_lane *lane) {
    zest_batch *batch = lane->batch;
    zest_list *list;
    if (!zest_array_reserve(&lane->holds, 2) ||
        zest_list_take(lane->context, lane->engine.device, lane->engine.group, false, &list))
        return NULL;
    zest_lane_hold(lane, (zest_hold){lane->position, {count_finished, lane}});
    zest_lane_hold(lane, (zest_hold){lane->position, {zest_list_return, list}, true});
    if (++lane->batches_running >= FEW_RUNNING) lane->is_cluttered = true;

    for (const entry *next = batch->entries; next < batch->entries + batch->count; next++)
        if (zest_command_append(&next->command, list->device, list->ze,
                                &(zest_sync){next->event ? next->event->ze : NULL}))
            return NULL;
    return ZEST_ZE(zeCommandListClose, list->ze) ? NULL : list;
}

__attribute__((noinline)) void zest_batch_submit(zest_lane *lane) {
    zest_batch *batch = lane->batch;
    entry *end = batch->entries + batch->count;
    for (entry *next = batch->entries; next < end; next++) {
        if (!next->event || zest_handle_references(&next->event->handle) > 1) continue;
        zest_event_pool_release(next->event); /* nobody is left to look at it */
        next->event = NULL;
    }

    const zest_list *list = batch->count >= FEWEST_FOR_A_LIST ? record(lane) : NULL;
    ur_result_t failure =
        list ? zest_lane_append(lane, &(zest_command){ZEST_COMMAND_LIST, .list = list->ze}, NULL)
             : UR_RESULT_SUCCESS;
    for (entry *next = batch->entries; next < end; next++) {
        if (!list && !failure) failure = zest_lane_append(lane, &next->command, next->event);
        if (!next->event) continue;
        next->event->needs_reset = !failure;
        if (failure) next->event->failure = failure;
        zest_event_pool_release(next->event);
    }
    if (failure) lane->error = failure;
    lane->waits.count = 0;
    atomic_store_explicit(&lane->first_pending, 0, memory_order_release);
}

void zest_batch_destroy(zest_lane *lane) {
    if (lane->batch) zest_flusher_forget(&lane->batch->watch);
    free(lane->batch);
}
