#include "driver/recording.h"

#include "driver/kernel.h"
#include "driver/submit.h"
#include "driver/wait.h"

#include <stdlib.h>
#include <string.h>

/* A program can learn through other work that a list has ended, just before its ring shows it. */
enum { GRACE = ZEST_MILLISECOND };

void zest_recording_init(zest_recording *recording, zest_device *device) {
    *recording = (zest_recording){.device = device, .uses_lock = PTHREAD_MUTEX_INITIALIZER};
}

static void drop_segments(zest_recording *recording) {
    zest_array_each (segment, &recording->segments)
        if (segment->graph)
            recording->device->backend->graph_destroy(recording->device, segment->graph);
    recording->segments.count = 0;
    recording->joined = false;
}

void zest_recording_clear(zest_recording *recording) {
    drop_segments(recording);
    zest_array_each (step, &recording->steps) free(step->waits);
    recording->commands.count = recording->steps.count = recording->mutable_launches.count = 0;
    recording->codes.count = recording->local_sizes.count = 0;
    recording->closed = recording->prints = false;
}

void zest_recording_finish(zest_recording *recording) {
    zest_recording_clear(recording);
    free(recording->commands.items);
    free(recording->steps.items);
    free(recording->segments.items);
    free(recording->mutable_launches.items);
    free(recording->codes.items);
    free(recording->local_sizes.items);
    free(recording->uses.items);
}

ze_result_t zest_recording_check_idle(zest_recording *recording) {
    for (; recording->uses.count; recording->uses.count--) {
        zest_condition use = {.mark = recording->uses.items[recording->uses.count - 1]};
        if (!zest_wait_for(use, GRACE))
            return zest_fail(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, "the list is still running");
    }
    return ZE_RESULT_SUCCESS;
}

/* As on Intel's driver, a counter-based event of an immediate list is read when the wait is
 * recorded, and one of a regular list each time that the wait is submitted. */
ze_result_t zest_step_set_waits(zest_step *step, uint32_t count, zest_event **events) {
    zest_recorded_wait *waits = count ? malloc(count * sizeof *waits) : NULL;
    if (count && !waits) return zest_out_of_memory();
    for (uint32_t i = 0; i < count; i++) {
        bool fixed = events[i]->counter_based && !events[i]->in_regular_list;
        waits[i] = (zest_recorded_wait){fixed ? NULL : events[i], events[i]->flag.mark};
    }
    free(step->waits);
    step->waits = waits;
    step->wait_count = count;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_recording_add(zest_recording *recording, size_t size, const zest_events *events,
                               void **out_commands) {
    /* Tracers append to a list each time that it is closed, so also after a mutation. */
    if (recording->closed)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the list is closed; reset it first");
    if (!zest_array_reserve(&recording->commands, size + 1) ||
        !zest_array_reserve(&recording->steps, 1))
        return zest_out_of_memory();
    zest_step step = {.offset = recording->commands.count, .size = size, .signal = events->signal};
    ZEST_TRY(zest_step_set_waits(&step, events->wait_count, events->waits));
    recording->steps.items[recording->steps.count++] = step;
    recording->commands.count += size;
    recording->joined = false;
    *out_commands = zest_step_commands(recording, &step);
    return ZE_RESULT_SUCCESS;
}

static zest_run steps_run(const zest_recording *recording, size_t first, size_t last) {
    const zest_step *steps = recording->steps.items;
    const char *commands = recording->commands.items;
    return (zest_run){(const zest_command *)(commands + steps[first].offset),
                      (const zest_command *)(commands + steps[last].offset + steps[last].size)};
}

static bool prints(const zest_command *command) {
    return command->kind == ZEST_COMMAND_LAUNCH &&
           ((const zest_launch *)command)->code->info->uses_messages;
}

/* Whether the step needs nothing from the executor. A timed one is timed alone. */
static bool can_replay(const zest_recording *recording, size_t step) {
    const zest_event *signal = recording->steps.items[step].signal;
    zest_run run = steps_run(recording, step, step);
    zest_run_each (command, run)
        if (command->kind >= ZEST_COMMAND_DEVICE_KINDS || command->pageable || prints(command))
            return false;
    return !signal || !signal->times;
}

static bool is_replayed(const zest_recording *recording, const zest_segment *segment) {
    zest_run run = steps_run(recording, segment->first, segment->last);
    return segment->first < segment->last && run.first != run.end &&
           zest_command_next(run.first) != run.end;
}

static ze_result_t join_steps(zest_recording *recording) {
    const zest_step *steps = recording->steps.items;
    const zest_backend *backend = recording->device->backend;
    drop_segments(recording);
    for (size_t first = 0, last = 0; first < recording->steps.count; first = ++last) {
        if (can_replay(recording, first))
            while (last + 1 < recording->steps.count && !steps[last].signal &&
                   !steps[last + 1].wait_count && can_replay(recording, last + 1))
                last++;
        zest_segment segment = {first, last};
        if (!zest_array_reserve(&recording->segments, 1)) return zest_out_of_memory();
        if (backend->graph_create && is_replayed(recording, &segment))
            ZEST_TRY(backend->graph_create(recording->device, steps_run(recording, first, last),
                                           &segment.graph));
        recording->segments.items[recording->segments.count++] = segment;
    }
    recording->joined = true;
    return ZE_RESULT_SUCCESS;
}

static bool has_changed(zest_run run) {
    zest_run_each (command, run)
        if (command->changed) return true;
    return false;
}

static ze_result_t update_graphs(zest_recording *recording) {
    zest_array_each (segment, &recording->segments) {
        zest_run run = steps_run(recording, segment->first, segment->last);
        if (segment->graph && has_changed(run))
            ZEST_TRY(
                recording->device->backend->graph_update(recording->device, run, &segment->graph));
    }
    return ZE_RESULT_SUCCESS;
}

static zest_launch *appended_launch(zest_recording *recording, const zest_mutable_launch *launch) {
    if (launch->step == SIZE_MAX) return NULL;
    return (zest_launch *)zest_step_commands(recording, &recording->steps.items[launch->step]);
}

ze_result_t zest_recording_close(zest_recording *recording) {
    if (recording->closed) return ZE_RESULT_SUCCESS;
    zest_array_each (entry, &recording->mutable_launches) {
        const zest_launch *launch = appended_launch(recording, entry);
        if (!launch || !launch->header.changed) continue;
        ZEST_TRY(zest_launch_check(recording->device, launch));
        zest_launch_prepare(recording->device, launch, recording->steps.items[entry->step].signal);
    }
    ZEST_TRY(recording->joined ? update_graphs(recording) : join_steps(recording));
    zest_array_each (entry, &recording->mutable_launches) {
        zest_launch *launch = appended_launch(recording, entry);
        if (launch) launch->header.changed = false;
    }
    recording->closed = true;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t submit_segment(const zest_recording *recording, const zest_segment *segment,
                                  zest_ring *ring) {
    const zest_step *first = &recording->steps.items[segment->first];
    zest_event *signal = recording->steps.items[segment->last].signal;
    zest_run run = steps_run(recording, segment->first, segment->last);
    zest_replay replay = {{.size = sizeof replay, .kind = ZEST_COMMAND_REPLAY, .observed = true},
                          run,
                          segment->graph};
    bool replayed = is_replayed(recording, segment);
    size_t size =
        replayed ? sizeof replay : (size_t)((const char *)run.end - (const char *)run.first);

    ZEST_TRY(zest_submit_reserve(ring, first->wait_count, size));
    for (uint32_t i = 0; i < first->wait_count; i++) {
        const zest_recorded_wait *wait = &first->waits[i];
        zest_submit_wait(ring, wait->event ? zest_event_condition(wait->event)
                                           : (zest_condition){.mark = wait->mark});
    }
    zest_submit_start(ring, signal);
    memcpy(zest_submit_open(ring, signal), replayed ? &replay.header : run.first, size);
    zest_submit_close(ring, size, signal);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t submit_locked(zest_recording *recording, zest_ring *ring) {
    size_t kept = 0;
    zest_array_each (use, &recording->uses)
        if (zest_mark_ring(*use) != ring) recording->uses.items[kept++] = *use;
    recording->uses.count = kept;
    if (!zest_array_reserve(&recording->uses, 1)) return zest_out_of_memory();

    ze_result_t result = ZE_RESULT_SUCCESS;
    for (size_t i = 0; i < recording->segments.count && result == ZE_RESULT_SUCCESS; i++)
        result = submit_segment(recording, &recording->segments.items[i], ring);
    recording->uses.items[recording->uses.count++] = ring->origin | ring->written;
    return result;
}

ze_result_t zest_recording_submit(zest_recording *recording, zest_ring *ring) {
    if (!recording->segments.count) return ZE_RESULT_SUCCESS;
    pthread_mutex_lock(&recording->uses_lock);
    ze_result_t result = submit_locked(recording, ring);
    pthread_mutex_unlock(&recording->uses_lock);
    return result;
}
