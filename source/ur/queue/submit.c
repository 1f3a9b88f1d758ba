/* Choosing a lane for each piece of work, and what it must wait for there.
 *
 * Work goes behind something that it depends on if it can, so that a chain stays on one lane and
 * needs no events. That holds across in-order queues too while the chain is in a batch: the second
 * queue borrows the first one's lane. Independent work goes to an idle lane. */
#include "base/threads.h"
#include "ur/queue/state.h"
#include "ur/result.h"

enum {
    LANES_FOR_OVERLAP = 4,
    LANES_COMPARED = 8,
    /* Asking a driver whether a lane is idle can cost microseconds, too much for denser work. */
    BURST_GAP = 50 * ZEST_MICROSECOND,
    LARGE_COPY = 1 << 20, /* takes some ten times as long as handing over between engines */
};

zest_context *zest_queue_context(ur_queue_handle_t queue) {
    return queue->context;
}

zest_device *zest_queue_device(ur_queue_handle_t queue) {
    return queue->engine.device;
}

size_t zest_queue_max_fill_pattern(ur_queue_handle_t queue) {
    return queue->engine.device->groups[queue->engine.group].maxMemoryFillPatternSize;
}

static bool is_large_copy(const zest_work *work) {
    return work->command_count == 1 && work->commands->kind == ZEST_COMMAND_COPY &&
           work->commands->copy.size >= LARGE_COPY;
}

static bool is_device_memory(const zest_queue *queue, const void *memory) {
    ze_memory_allocation_properties_t properties = {ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    return zeMemGetAllocProperties(queue->context->ze, memory, &properties, NULL) ==
               ZE_RESULT_SUCCESS &&
           properties.type == ZE_MEMORY_TYPE_DEVICE;
}

/* Within a GPU's own memory, its compute units copy faster than its copy engines. */
static uint32_t choose_group(const zest_queue *queue, const zest_work *work) {
    const zest_device *device = queue->engine.device;
    if (ZEST_LIKELY(!is_large_copy(work)) || device->copy_group == ZEST_NO_GROUP ||
        queue->engine.pinned || queue->is_exposed)
        return queue->engine.group;
    if (device->properties.type == ZE_DEVICE_TYPE_GPU &&
        is_device_memory(queue, work->commands->copy.to) &&
        is_device_memory(queue, work->commands->copy.from))
        return queue->engine.group;
    return (uint32_t)device->copy_group;
}

/* Of two events on one lane, the later stands for both. Only the last few blockers are compared. */
static ur_result_t add_blocker(zest_queue *queue, zest_event *event) {
    if (zest_event_is_known_complete(event)) return UR_RESULT_SUCCESS;
    size_t count = event->lane && !event->failure ? queue->blockers.count : 0;
    for (size_t i = count > LANES_COMPARED ? count - LANES_COMPARED : 0; i < count; i++) {
        zest_event **other = &queue->blockers.items[i];
        if ((*other)->lane != event->lane || (*other)->failure) continue;
        if ((*other)->position < event->position) *other = event;
        return UR_RESULT_SUCCESS;
    }
    return zest_array_push(&queue->blockers, event) ? UR_RESULT_SUCCESS : zest_out_of_memory();
}

/* Takes over a reference to the event. */
static ur_result_t add_temporary(zest_queue *queue, zest_event *event) {
    if (zest_array_push(&queue->temporaries, event)) return add_blocker(queue, event);
    urEventRelease(event);
    return zest_out_of_memory();
}

static ur_result_t add_tail(zest_queue *queue, zest_lane *lane) {
    zest_event *tail;
    ZEST_TRY(zest_lane_mark(lane, &tail));
    return add_temporary(queue, tail);
}

static ur_result_t add_event(zest_queue *queue, zest_event *event) {
    if (ZEST_LIKELY(event->lane && event->context == queue->context))
        return add_blocker(queue, event);
    if (event->context->ze != queue->context->ze) return zest_event_wait(event);
    if (!event->ze) {
        zest_event *latest = zest_event_resolve(event);
        return latest ? add_temporary(queue, latest) : UR_RESULT_SUCCESS;
    }
    if (zest_event_status(event) == UR_EVENT_STATUS_COMPLETE) return UR_RESULT_SUCCESS;
    return add_blocker(queue, event);
}

static uint64_t join_gates(uint64_t first, uint64_t second) {
    if (!first || !second || first == second) return first ?: second;
    return zest_new_gate();
}

static uint64_t gate_of_blockers(const zest_queue *queue) {
    uint64_t gate = 0;
    zest_array_each (event, &queue->blockers) gate = join_gates(gate, (*event)->gate);
    return gate;
}

static bool is_tail(const zest_event *event) {
    return event->lane && event->position == event->lane->position;
}

static bool can_borrow(const zest_queue *queue, const zest_event *event) {
    return queue->shares_lanes && zest_event_is_pending(event) && is_tail(event) &&
           event->lane->lendable && zest_engines_match(&event->lane->engine, &queue->engine);
}

/* A blocker that is the last on a lane that the work may use, or NULL. */
static zest_event *find_leader(const zest_queue *queue, uint32_t group, uint64_t gate) {
    zest_array_each (blocker, &queue->blockers) {
        zest_event *event = *blocker;
        if (is_tail(event) && event->lane->engine.group == group &&
            (event->lane->owner == queue || (!gate && !event->gate && can_borrow(queue, event))))
            return event;
    }
    return NULL;
}

/* Takes the lanes in turn, and prefers one that proves idle. NULL if all are behind other gates. */
static zest_lane *share_busy_lane(zest_queue *queue, uint32_t group, uint64_t gate) {
    zest_lane *lane = queue->turn, *chosen = NULL;
    uint64_t now = zest_now();
    bool is_burst = now - queue->turn_time < BURST_GAP;
    queue->turn_time = now;
    do {
        lane = lane->sibling ?: queue->lanes;
        if (lane->engine.group != group) continue;
        uint64_t own_gate = zest_lane_gate(lane);
        bool is_worth_asking = !lane->first_pending && (own_gate ? own_gate != gate : !is_burst);
        if (is_worth_asking && zest_lane_poll(lane)) return queue->turn = lane;
        if (!chosen && (!own_gate || own_gate == gate)) chosen = lane;
    } while (lane != queue->turn && !(chosen && is_burst));
    if (chosen) queue->turn = chosen;
    return chosen;
}

static ur_result_t choose_own_lane(zest_queue *queue, uint32_t group, uint64_t gate,
                                   zest_lane **out_lane) {
    uint32_t busy = 0;
    for (zest_lane *lane = queue->lanes; lane; lane = lane->sibling) {
        if (lane->engine.group != group) continue;
        if (zest_lane_is_known_idle(lane) || (queue->in_order && lane->user == queue)) {
            *out_lane = lane;
            return UR_RESULT_SUCCESS;
        }
        busy++;
    }
    *out_lane = busy >= LANES_FOR_OVERLAP ? share_busy_lane(queue, group, gate) : NULL;
    return *out_lane ? UR_RESULT_SUCCESS : zest_queue_add_lane(queue, group, out_lane);
}

static bool continues_own_lane(const zest_queue *queue) {
    return atomic_load_explicit(&queue->current->user, memory_order_relaxed) == queue &&
           atomic_load_explicit(&queue->current->owner, memory_order_relaxed) == queue;
}

/* `*out_leader` is the blocker whose lane is borrowed, or NULL. */
static ur_result_t choose_lane(zest_queue *queue, const zest_work *work, uint32_t manner,
                               uint64_t gate, bool may_follow, zest_lane **out_lane,
                               zest_event **out_leader) {
    *out_leader = NULL;
    *out_lane = queue->lanes;
    if ((manner & ZEST_FIRST_LANE) || queue->engine.origin != ZEST_OWN_LIST ||
        (queue->is_exposed && queue->in_order))
        return UR_RESULT_SUCCESS;

    uint32_t group = choose_group(queue, work);
    zest_event *leader = may_follow ? find_leader(queue, group, gate) : NULL;
    if (leader) {
        *out_lane = leader->lane;
        if (leader->lane->owner != queue) *out_leader = leader;
        return UR_RESULT_SUCCESS;
    }
    if (queue->in_order && continues_own_lane(queue) && queue->current->engine.group == group) {
        *out_lane = queue->current;
        return UR_RESULT_SUCCESS;
    }
    return choose_own_lane(queue, group, gate, out_lane);
}

/* Adds the blockers that the queue's own rules make, unless the lane's order implies them. */
static ur_result_t add_predecessors(zest_queue *queue, const zest_lane *lane, uint32_t manner) {
    if (queue->in_order) {
        if (queue->current == lane || queue->position <= queue->current->completed)
            return UR_RESULT_SUCCESS;
        return queue->latest ? add_blocker(queue, queue->latest) : add_tail(queue, queue->current);
    }
    if (manner & ZEST_AFTER_ALL)
        for (zest_lane *other = queue->lanes; other; other = other->sibling)
            if (other != lane && (other->exposed || !zest_lane_is_known_idle(other)))
                ZEST_TRY(add_tail(queue, other));
    return UR_RESULT_SUCCESS;
}

static bool is_foreign(const zest_queue *queue, const zest_event *event, const zest_lane *lane) {
    return event->lane != lane &&
           (event != queue->barrier || lane->barriers_passed != queue->barrier_count);
}

static ur_result_t submit_to_locked_lane(zest_queue *queue, zest_lane *lane, const zest_work *work,
                                         uint32_t manner, uint64_t gate) {
    zest_array_each (event, &queue->blockers) {
        ur_result_t result =
            is_foreign(queue, *event, lane) ? zest_lane_wait_for(lane, *event) : UR_RESULT_SUCCESS;
        if (ZEST_UNLIKELY(result)) {
            lane->waits.count = 0;
            return result;
        }
    }
    if (ZEST_UNLIKELY(gate) && lane->owner == queue) {
        lane->gate = join_gates(zest_lane_gate(lane), gate);
        lane->gate_position = lane->position + 1;
    }
    ZEST_TRY(zest_lane_submit(lane, queue, work, manner));
    if (!queue->in_order) lane->barriers_passed = queue->barrier_count;
    queue->position = atomic_load_explicit(&lane->position, memory_order_relaxed);
    return UR_RESULT_SUCCESS;
}

static ur_result_t submit_with_blockers(zest_queue *queue, const zest_work *work, uint32_t manner,
                                        zest_lane **out_lane) {
    for (bool may_follow = true;; may_follow = false) {
        zest_lane *lane;
        zest_event *leader;
        uint64_t gate = gate_of_blockers(queue);
        ZEST_TRY(choose_lane(queue, work, manner, gate, may_follow, &lane, &leader));
        ZEST_TRY(add_predecessors(queue, lane, manner));
        gate = gate_of_blockers(queue);
        zest_array_each (event, &queue->blockers)
            if (((*event)->lane != lane || (*event)->failure) && zest_event_flush(*event))
                return UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS;

        zest_lock_acquire(&lane->lock);
        bool is_usable = !leader || (!gate && can_borrow(queue, leader));
        ur_result_t result =
            is_usable ? submit_to_locked_lane(queue, lane, work, manner, gate) : UR_RESULT_SUCCESS;
        zest_lock_release(&lane->lock);
        *out_lane = lane;
        if (is_usable) return result;
    }
}

static void replace(zest_event **kept, zest_event *event) {
    if (event) urEventRetain(event);
    zest_event_drop(*kept);
    *kept = event;
}

static void remember_latest(zest_queue *queue, zest_lane *lane, const zest_work *work) {
    zest_event *event = work->out_event ? *work->out_event : NULL;
    if (event && !zest_event_is_pending(event)) event = NULL;
    if (event || queue->latest) replace(&queue->latest, event);
    queue->current = lane;
    bool is_bare = !event && lane->owner == queue && lane->engine.group == queue->engine.group &&
                   lane->engine.origin == ZEST_OWN_LIST;
    queue->bare_lane = is_bare ? lane : NULL;
}

/* The lane of work that needs no event to keep its order there, or NULL if it is not so simple. */
static zest_lane *find_obvious_lane(const zest_queue *queue, const zest_work *work, uint32_t manner,
                                    const zest_event *after) {
    if (is_large_copy(work) || (manner & ZEST_FIRST_LANE) || work->wait_count > 1) return NULL;
    const zest_event *awaited = work->wait_count && work->waits ? work->waits[0] : NULL;
    if (work->wait_count && (!awaited || awaited->failure)) return NULL;
    zest_lane *lane = queue->current;
    if (queue->in_order) {
        if (!continues_own_lane(queue)) return NULL;
    } else {
        if (queue->barrier || (manner & (ZEST_AFTER_ALL | ZEST_BEFORE_ALL))) return NULL;
        if (awaited && is_tail(awaited) && awaited->lane->owner == queue)
            lane = awaited->lane;
        else if (!zest_lane_is_known_idle(lane))
            return NULL;
    }
    bool is_ordered = (!awaited || awaited->lane == lane) && (!after || after->lane == lane);
    return is_ordered && lane->engine.group == queue->engine.group ? lane : NULL;
}

static ur_result_t gather_blockers(zest_queue *queue, const zest_work *work, zest_event *after) {
    if (ZEST_UNLIKELY(work->wait_count && !work->waits))
        return zest_fail(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST, "the wait list is null");
    for (uint32_t i = 0; i < work->wait_count; i++) {
        if (ZEST_UNLIKELY(!work->waits[i]))
            return zest_fail(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
                             "event %u to wait for is null", i);
        ZEST_TRY(add_event(queue, work->waits[i]));
    }
    if (after) ZEST_TRY(add_blocker(queue, after));
    return queue->barrier ? add_blocker(queue, queue->barrier) : UR_RESULT_SUCCESS;
}

__attribute__((noinline, flatten)) static ur_result_t
submit_anywhere(zest_queue *queue, const zest_work *work, uint32_t manner, zest_event *after,
                zest_lane **out_lane) {
    ur_result_t result = gather_blockers(queue, work, after);
    if (!result) result = submit_with_blockers(queue, work, manner, out_lane);
    zest_array_each (event, &queue->temporaries) urEventRelease(*event);
    queue->blockers.count = queue->temporaries.count = 0;
    if (result) return result;

    if (!queue->in_order && (manner & ZEST_BEFORE_ALL)) {
        replace(&queue->barrier, *work->out_event);
        queue->barrier_count++;
    } else if (queue->barrier && zest_event_is_known_complete(queue->barrier)) {
        replace(&queue->barrier, NULL);
    }
    return UR_RESULT_SUCCESS;
}

__attribute__((noinline, flatten)) ur_result_t zest_queue_submit_as(ur_queue_handle_t queue,
                                                                    const zest_work *work,
                                                                    uint32_t manner,
                                                                    ur_event_handle_t after) {
    manner |= queue->manner;
    zest_lock_acquire(&queue->lock);
    zest_lane *lane = find_obvious_lane(queue, work, manner, after);
    ur_result_t result;
    if (ZEST_LIKELY(lane)) {
        zest_lock_acquire(&lane->lock);
        result = zest_lane_submit(lane, queue, work, manner);
        queue->position = atomic_load_explicit(&lane->position, memory_order_relaxed);
        zest_lock_release(&lane->lock);
    } else {
        lane = queue->current;
        result = submit_anywhere(queue, work, manner, after, &lane);
    }
    if (!result && queue->in_order) remember_latest(queue, lane, work);
    zest_lock_release(&queue->lock);
    zest_lane_tidy(lane);
    return result;
}

/* With the queue locked. False if the command needs more than an append. */
static inline bool append_bare(zest_queue *queue, const zest_command *command,
                               ur_result_t *out_result) {
    zest_lane *lane = queue->bare_lane;
    _Atomic bool *seat = lane ? zest_lock_try_biased(&lane->lock) : NULL;
    if (ZEST_UNLIKELY(!seat)) return false;
    uint64_t position = atomic_load_explicit(&lane->position, memory_order_relaxed);
    bool is_bare = position == queue->position && position < lane->direct_until;
    if (ZEST_LIKELY(is_bare)) {
        *out_result =
            zest_command_append(command, lane->engine.device, lane->list, &(const zest_sync){0});
        atomic_store_explicit(&lane->position, ++queue->position, memory_order_release);
    }
    zest_lock_leave(seat);
    return is_bare;
}

/* The commonest work of all is one command, in order, with no events. */
inline ur_result_t zest_queue_submit(ur_queue_handle_t queue, const zest_work *work) {
    bool is_simple =
        work->command_count == 1 && !work->wait_count && !work->out_event && !is_large_copy(work);
    _Atomic bool *seat = is_simple ? zest_lock_try_biased(&queue->lock) : NULL;
    if (seat) {
        ur_result_t result;
        bool is_done = append_bare(queue, work->commands, &result);
        zest_lock_leave(seat);
        if (ZEST_LIKELY(is_done)) return result;
    }
    return zest_queue_submit_as(queue, work, 0, NULL);
}

__attribute__((noinline)) ur_result_t zest_queue_submit_and_wait(ur_queue_handle_t queue,
                                                                 const zest_work *work) {
    zest_event *event;
    zest_work with_event = *work;
    with_event.out_event = &event;
    ZEST_TRY(zest_queue_submit_as(queue, &with_event, ZEST_AT_ONCE, NULL));
    ur_result_t result = zest_event_wait(event);
    if (!result && work->out_event)
        *work->out_event = event;
    else
        urEventRelease(event);
    return result;
}
