/* A ring is the commands of one immediate list or queue, in order, on their way to a stream.
 *
 * One thread at a time writes commands. Any thread may execute them, by taking the ring's executor
 * role: its engine does, and so does a host thread that waits. Executing never blocks on an event;
 * it stops and names the obstacle. Rings are recycled and never freed, so marks stay valid. */
#pragma once

#include "base/threads.h"
#include "driver/backend.h"

#include <pthread.h>
#include <stdatomic.h>

/* A point in a ring: its number and a ticket, in one word. The point is reached when the command
 * with that ticket is complete. */
typedef uint64_t zest_mark;

enum { ZEST_TICKET_BITS = 48, ZEST_MAX_RINGS = 0xFFFE };

#define ZEST_REACHED ((zest_mark)0)

/* The state of an event. It is set once its mark is reached. */
typedef struct zest_flag {
    _Atomic zest_mark mark;     /* ZEST_UNBOUND or above until something starts to signal it */
    _Atomic zest_mark expected; /* the latest submission that signals it, for waiters to help */
} zest_flag;

#define ZEST_UNBOUND (UINT64_MAX - 1)
#define ZEST_UNBOUND_AND_WATCHED UINT64_MAX

/* What a command or a thread waits for: the flag if there is one, or else the mark. */
typedef struct zest_condition {
    zest_flag *flag;
    zest_mark mark;
} zest_condition;

/* Commands that the executor runs itself. Each is followed by a device command. */
enum {
    ZEST_COMMAND_WAIT = ZEST_COMMAND_DEVICE_KINDS,
    ZEST_COMMAND_BIND,        /* gives the flag the mark */
    ZEST_COMMAND_RESET,       /* unbinds the flag, once all earlier commands are complete */
    ZEST_COMMAND_READ_COUNTS, /* completes the launch that follows it, likewise */
    ZEST_COMMAND_NEXT_CHUNK,
};

typedef struct zest_flag_command {
    zest_command header;
    zest_condition condition;
} zest_flag_command;

typedef struct zest_read_counts {
    zest_command header;
    const ze_group_count_t *counts;
    const uint32_t *launch_count; /* if not NULL, the launch runs only if `position` is below it */
    uint32_t position;
} zest_read_counts;

typedef struct zest_chunk zest_chunk;

typedef struct zest_ring {
    zest_device *device;
    zest_stream_request request;
    zest_stream *stream;
    zest_mark origin;  /* the mark of ticket 0 */
    bool asynchronous; /* the device runs on after a run is handed to it */
    struct zest_engine *engine;
    _Atomic uint64_t first_ticket; /* of its present list or queue */
    zest_messages *_Atomic messages;

    /* The writer's. */
    _Alignas(ZEST_CACHE_LINE) char *write;
    char *write_end;
    zest_chunk *last_chunk;
    uint64_t written, stalled_at;
    _Atomic uint64_t submitted;
    _Atomic bool enlisted; /* its engine is looking after it */

    /* The executor's. */
    _Alignas(ZEST_CACHE_LINE) _Atomic bool executing;
    _Atomic bool wanted;       /* a waiting thread asks the engine for the role */
    _Atomic bool role_watched; /* the engine sleeps until it is free */
    zest_command *read;
    zest_chunk *first_chunk;
    _Atomic uint64_t issued, completed;
    _Atomic uint64_t watched; /* the least ticket that someone sleeps on */

    _Alignas(ZEST_CACHE_LINE) zest_chunk *_Atomic spare_chunks;
    _Atomic uint32_t busy_chunks;
    _Atomic uint64_t checked_at; /* for faults */
    _Atomic zest_mark queried;
    _Atomic uint64_t first_query, last_query; /* the times of a run of queries for it */

    /* What the next host wait reports. */
    pthread_mutex_t report_lock;
    uint64_t messages_ticket; /* kernels may write messages until it is reached */
    _Atomic ze_result_t failure;
    char failure_text[256];

    /* The engine's. */
    _Alignas(ZEST_CACHE_LINE) struct zest_ring *next_enlisted;
    struct zest_ring *next_unused;
    uint64_t seen_ticket, seen_at;
} zest_ring;

ze_result_t zest_ring_create(zest_device *device, zest_stream_request request,
                             zest_ring **out_ring);

/* All rings ever made, by number from 1. */
uint32_t zest_ring_count(void);
zest_ring *zest_ring_numbered(uint32_t number);

/* NULL for ZEST_REACHED and for an unbound mark. */
zest_ring *zest_mark_ring(zest_mark mark);

static inline uint64_t zest_mark_ticket(zest_mark mark) {
    return mark & ((UINT64_C(1) << ZEST_TICKET_BITS) - 1);
}

/* The mark of all that has been submitted. */
static inline zest_mark zest_ring_end(zest_ring *ring) {
    return ring->origin | ring->submitted;
}

/* For the writer: makes `write` the start of at least `size` bytes. */
ze_result_t zest_ring_grow(zest_ring *ring, size_t size);

/* Writer and executor are often on different cores, so each fetches its lines well ahead. */
enum { ZEST_PREFETCH_BYTES = 1024 };

static inline void zest_ring_prefetch_for_writing(const zest_ring *ring) {
    __asm__("prefetchw (%0)\n prefetchw 64(%0)"
            :
            : "r"((uintptr_t)ring->write + ZEST_PREFETCH_BYTES));
}

static inline void zest_ring_prefetch_for_reading(const zest_ring *ring) {
    const char *ahead = (const char *)ring->read + ZEST_PREFETCH_BYTES;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + ZEST_CACHE_LINE);
}

/* For the writer: whether the executor has fallen far behind. */
bool zest_ring_is_crowded(const zest_ring *ring);
/* For the writer: frees the memory that an idle ring does not need. */
void zest_ring_trim(zest_ring *ring);
/* For the executor, at a NEXT_CHUNK command. */
void zest_ring_turn_chunk(zest_ring *ring);
