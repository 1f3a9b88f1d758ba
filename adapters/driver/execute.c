#include "driver/execute.h"

#include "driver/progress.h"
#include "driver/report.h"

static zest_command *after(zest_command *command) {
    return (zest_command *)((char *)command + command->size);
}

static bool needs_idle_device(const zest_command *command) {
    return command->pageable || command->kind == ZEST_COMMAND_RESET ||
           command->kind == ZEST_COMMAND_READ_COUNTS;
}

/* Returns false. Only inside the role is it certain that the condition's flag still exists. */
static bool block(zest_turn *turn, zest_condition condition) {
    turn->obstacle = zest_condition_source(condition);
    turn->watch = turn->watch && zest_condition_watch(condition);
    return false;
}

static zest_condition all_issued(zest_ring *ring) {
    return (zest_condition){.mark = ring->origin | ring->issued};
}

/* Leaves a wait to the device, unless the host has to act after it. */
static bool follow(zest_ring *ring, const zest_command *wait, zest_mark mark) {
    zest_ring *other = zest_mark_ring(mark);
    const zest_backend *backend = ring->device->backend;
    if (!other || !backend->follow || other->device->backend != backend ||
        other->issued < zest_mark_ticket(mark))
        return false;
    while (wait->kind == ZEST_COMMAND_WAIT || wait->kind == ZEST_COMMAND_BIND)
        wait = zest_command_next(wait);
    if (needs_idle_device(wait)) return false;
    return other == ring || backend->follow(ring->stream, other->stream, zest_mark_ticket(mark));
}

static void read_counts(const zest_read_counts *command, zest_launch *launch) {
    bool wanted = !command->launch_count || command->position < *command->launch_count;
    zest_launch_set_counts(launch, wanted ? command->counts : &(ze_group_count_t){0});
}

static bool run_on_host(zest_ring *ring, zest_command *command, zest_turn *turn) {
    const zest_condition *condition = &((zest_flag_command *)command)->condition;
    switch (command->kind) {
    case ZEST_COMMAND_NEXT_CHUNK: zest_ring_turn_chunk(ring); return true;
    case ZEST_COMMAND_BIND: zest_flag_bind(condition->flag, condition->mark); break;
    case ZEST_COMMAND_RESET: zest_flag_reset(condition->flag); break;
    case ZEST_COMMAND_READ_COUNTS:
        read_counts((zest_read_counts *)command, (zest_launch *)after(command));
        break;
    default: {
        zest_mark mark = zest_condition_mark(*condition);
        if (!zest_mark_reached(mark) && !follow(ring, command, mark))
            return block(turn, *condition);
    }
    }
    ring->read = after(command);
    return true;
}

/* Points a launch that prints at this ring's buffer. */
static bool give_messages(zest_ring *ring, zest_command *command) {
    zest_launch *launch = (zest_launch *)command;
    if (command->kind != ZEST_COMMAND_LAUNCH || !launch->code->info->uses_messages) return false;
    launch->messages = ring->messages;
    return true;
}

static bool run_on_device(zest_ring *ring, zest_turn *turn) {
    zest_command *first = ring->read, *last = first;
    bool prints = give_messages(ring, first);
    while (ring->asynchronous && last->ticket < turn->limit && !first->pageable &&
           after(last)->kind < ZEST_COMMAND_DEVICE_KINDS && !after(last)->pageable) {
        last = after(last);
        prints |= give_messages(ring, last);
    }
    uint64_t ticket = last->ticket;
    if (prints && !zest_report_print_messages(ring, ticket)) return block(turn, all_issued(ring));

    ze_result_t result = ring->device->backend->run(ring->stream, (zest_run){first, after(last)});
    if (result != ZE_RESULT_SUCCESS) zest_report_failure(ring, result);
    ring->read = after(last);
    atomic_store_explicit(&ring->issued, ticket, memory_order_release);
    if (!ring->asynchronous || result != ZE_RESULT_SUCCESS) zest_ring_complete(ring, ticket);
    return true;
}

static bool step(zest_ring *ring, zest_turn *turn) {
    zest_command *command = ring->read;
    /* Not near the end, where the writer is still at work. */
    if (turn->limit - ring->issued > 32) zest_ring_prefetch_for_reading(ring);
    if (needs_idle_device(command) && !zest_ring_reached(ring, ring->issued))
        return block(turn, all_issued(ring));
    return command->kind < ZEST_COMMAND_DEVICE_KINDS ? run_on_device(ring, turn)
                                                     : run_on_host(ring, command, turn);
}

zest_outcome zest_execute(zest_ring *ring, zest_turn *turn) {
    uint64_t submitted = ring->submitted;
    if (turn->limit > submitted) turn->limit = submitted;
    if (ring->issued >= turn->limit) return ZEST_OUTCOME_DONE;
    if (ring->executing || atomic_exchange(&ring->executing, true)) return ZEST_OUTCOME_BUSY;
    zest_outcome outcome = ZEST_OUTCOME_DONE;
    uint64_t start = turn->polite ? zest_coarse_now() : 0;
    while (outcome == ZEST_OUTCOME_DONE && ring->issued < turn->limit) {
        if (turn->polite && ring->wanted && atomic_exchange(&ring->wanted, false))
            outcome = ZEST_OUTCOME_BUSY;
        else if (!step(ring, turn))
            outcome = ZEST_OUTCOME_BLOCKED;
        else if (turn->polite && zest_coarse_now() != start)
            break;
    }
    ring->executing = false;
    if (ring->role_watched && atomic_exchange(&ring->role_watched, false))
        zest_bell_ring(&zest_news, ZEST_NEWS_TONE);
    return outcome;
}

bool zest_execute_watch_role(zest_ring *ring) {
    ring->role_watched = true;
    return ring->executing;
}
