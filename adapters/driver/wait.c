#include "driver/wait.h"

#include "driver/engine.h"
#include "driver/execute.h"
#include "driver/progress.h"
#include "driver/report.h"

enum {
    /* On the CPU, a thread that cannot help soon gives its core to those that work. */
    SPIN = 30 * ZEST_MICROSECOND,
    /* A device that has to be polled is polled flat out, until a nap adds little to the wait. */
    POLLING_SPIN = 20 * ZEST_MILLISECOND,
    NAP = 100 * ZEST_MICROSECOND,
    TIGHT_LOOP = 2 * ZEST_MICROSECOND,
    MAX_HOPS = 64,
};

/* Runs the work that the mark rests on, in whichever rings it lies. Returns whether it got further.
 * `*out_busy` is the ring that another thread is executing, if that is what stopped it. */
static bool help(zest_mark mark, zest_ring **out_busy) {
    for (int hop = 0; hop < MAX_HOPS; hop++) {
        zest_ring *ring = zest_mark_ring(mark);
        if (!ring) return false;
        uint64_t before = ring->issued;
        zest_turn turn = {.limit = zest_mark_ticket(mark)};
        zest_outcome outcome = zest_execute(ring, &turn);
        if (outcome == ZEST_OUTCOME_BUSY) {
            *out_busy = ring;
            return false;
        }
        if (ring->issued != before) return true;
        if (outcome == ZEST_OUTCOME_DONE || zest_mark_ring(turn.obstacle) == ring) return false;
        mark = turn.obstacle;
    }
    return false;
}

static void want(zest_ring **wanted, zest_ring *ring) {
    if (ring && ring->asynchronous) ring = NULL;
    if (*wanted && *wanted != ring) (*wanted)->wanted = false;
    if (ring && !ring->wanted) ring->wanted = true;
    *wanted = ring;
}

static void sleep_on(zest_condition condition, uint64_t timeout) {
    uint32_t news = zest_news;
    if (!zest_condition_watch(condition) && timeout > NAP) timeout = NAP;
    zest_bell_sleep(&zest_news, news, ZEST_NEWS_TONE, timeout);
}

static bool is_met(zest_condition condition) {
    return zest_mark_reached(zest_condition_mark(condition));
}

bool zest_wait_for(zest_condition condition, uint64_t timeout) {
    zest_ring *wanted = NULL;
    bool met;
    for (uint64_t start = 0; !(met = is_met(condition));) {
        zest_mark source = zest_condition_source(condition);
        zest_ring *ring = zest_mark_ring(source), *busy = NULL;
        if (timeout == ZEST_FOREVER && help(source, &busy)) {
            start = 0;
            continue;
        }
        if (!start) {
            start = zest_now();
            if (ring && timeout != ZEST_FOREVER) zest_engine_hurry(ring);
        }
        uint64_t waited = zest_now() - start;
        if (waited >= timeout) break;
        bool polls = ring && ring->asynchronous, spins = waited < (polls ? POLLING_SPIN : SPIN);
        want(&wanted, spins ? busy : NULL);
        if (spins)
            zest_spin_for(polls, waited);
        else
            sleep_on(condition, timeout == ZEST_FOREVER ? timeout : timeout - waited);
    }
    want(&wanted, NULL);
    return met;
}

/* A first query is often just a look before a wait, which would run the work sooner than a woken
 * engine. A second means that the program polls. */
static bool poll(zest_condition condition) {
    if (is_met(condition)) return true;
    zest_mark source = zest_condition_source(condition);
    zest_ring *ring = zest_mark_ring(source);
    if (!ring) return false;
    uint64_t now = zest_now(), before = atomic_exchange(&ring->last_query, now);
    bool again = atomic_exchange(&ring->queried, source) == source;
    if (again) zest_engine_hurry(ring);
    /* A loop that does nothing but ask must leave the core to the engine. */
    if (again && now - before < TIGHT_LOOP)
        zest_spin_for(ring->asynchronous, now - ring->first_query);
    else
        ring->first_query = now;
    return false;
}

ze_result_t zest_synchronize(zest_condition condition, uint64_t timeout) {
    if (!(timeout ? zest_wait_for(condition, timeout) : poll(condition)))
        return ZE_RESULT_NOT_READY;
    zest_mark source = zest_condition_source(condition);
    zest_ring *ring = zest_mark_ring(source);
    if (!ring) return ZE_RESULT_SUCCESS;
    if (zest_mark_ticket(source) < ring->first_ticket) return ring->device->status;
    if (ring->messages) zest_report_print_messages(ring, 0);
    return zest_report_take(ring);
}

ze_result_t zest_query(zest_condition condition) {
    if (!poll(condition)) return ZE_RESULT_NOT_READY;
    zest_ring *ring = zest_mark_ring(zest_condition_source(condition));
    return ring ? ring->device->status : ZE_RESULT_SUCCESS;
}
