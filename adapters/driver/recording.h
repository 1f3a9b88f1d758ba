/* The content of a regular list: one step for each append. Closing joins the steps into segments,
 * which a ring replays in place. Any thread may submit a closed recording; all else is for one
 * thread at a time. */
#pragma once

#include "base/array.h"
#include "driver/event.h"

/* The events of one append. */
typedef struct zest_events {
    zest_event *signal; /* may be NULL */
    uint32_t wait_count;
    zest_event **waits;
} zest_events;

/* A wait for the event as it is at each submission, or if that is NULL, for the mark. */
typedef struct zest_recorded_wait {
    zest_event *event;
    zest_mark mark;
} zest_recorded_wait;

typedef struct zest_step {
    size_t offset, size; /* of its commands */
    zest_event *signal;
    zest_recorded_wait *waits;
    uint32_t wait_count;
} zest_step;

/* Steps with waits only before the first and a signal only after the last. */
typedef struct zest_segment {
    size_t first, last;
    zest_graph *graph;
} zest_segment;

/* A launch that has a command id, which is its position plus one. */
typedef struct zest_mutable_launch {
    ze_mutable_command_exp_flags_t flags;
    size_t step;                   /* SIZE_MAX until the launch is appended */
    size_t first_code, code_count; /* the kernels that it may become */
    size_t first_local_size, local_size_count;
} zest_mutable_launch;

typedef struct zest_recording {
    zest_device *device;
    ZEST_ARRAY(char) commands;
    ZEST_ARRAY(zest_step) steps;
    ZEST_ARRAY(zest_segment) segments;
    ZEST_ARRAY(zest_mutable_launch) mutable_launches;
    ZEST_ARRAY(zest_code *) codes;
    ZEST_ARRAY(uint32_t) local_sizes;
    bool closed;
    bool joined; /* the segments fit the steps */
    bool prints;

    pthread_mutex_t uses_lock;
    ZEST_ARRAY(zest_mark) uses; /* where its unfinished submissions end; one for each ring */
} zest_recording;

void zest_recording_init(zest_recording *recording, zest_device *device);
void zest_recording_clear(zest_recording *recording);
void zest_recording_finish(zest_recording *recording);

/* A submitted recording must not change or end. */
ze_result_t zest_recording_check_idle(zest_recording *recording);

/* Adds a step, and gives the place for its commands. */
ze_result_t zest_recording_add(zest_recording *recording, size_t size, const zest_events *events,
                               void **out_commands);
ze_result_t zest_step_set_waits(zest_step *step, uint32_t count, zest_event **events);

static inline zest_command *zest_step_commands(const zest_recording *recording,
                                               const zest_step *step) {
    return (zest_command *)(recording->commands.items + step->offset);
}

ze_result_t zest_recording_close(zest_recording *recording);
ze_result_t zest_recording_submit(zest_recording *recording, zest_ring *ring);
