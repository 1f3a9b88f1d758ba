/* How far rings have got, and how to sleep until they get further. Safe from any thread. */
#pragma once

#include "driver/ring.h"

/* Everything that waits for a ring or a flag sleeps on this bell. Engines have a tone each too. */
extern zest_bell zest_news;
enum { ZEST_NEWS_TONE = 1 };

bool zest_ring_poll(zest_ring *ring, uint64_t ticket);

static inline bool zest_ring_reached(zest_ring *ring, uint64_t ticket) {
    return ring->completed >= ticket || (ring->asynchronous && zest_ring_poll(ring, ticket));
}

static inline bool zest_mark_reached(zest_mark mark) {
    if (mark == ZEST_REACHED || mark >= ZEST_UNBOUND) return mark == ZEST_REACHED;
    return zest_ring_reached(zest_mark_ring(mark), zest_mark_ticket(mark));
}

static inline zest_mark zest_condition_mark(zest_condition condition) {
    return condition.flag ? condition.flag->mark : condition.mark;
}

/* The work that is expected to meet the condition, or ZEST_REACHED if none is known. */
static inline zest_mark zest_condition_source(zest_condition condition) {
    zest_mark mark = zest_condition_mark(condition);
    return condition.flag && mark >= ZEST_UNBOUND ? condition.flag->expected : mark;
}

/* One turn of a wait that has lasted `spun`. An asynchronous device needs no core of ours, and a
 * system call would show in its shortest waits, so those do not give the core away. */
static inline void zest_spin_for(bool asynchronous, uint64_t spun) {
    zest_spin(asynchronous && spun < 100 * ZEST_MICROSECOND ? 0 : spun);
}

/* For the executor. */
static inline void zest_ring_complete(zest_ring *ring, uint64_t ticket) {
    ring->completed = ticket;
    if (ring->watched > ticket) return;
    ring->watched = UINT64_MAX;
    zest_bell_ring(&zest_news, ZEST_NEWS_TONE);
}

/* Arranges news for when the condition may be met, or gives it at once. False if the condition
 * rests on a device that has to be polled. */
bool zest_condition_watch(zest_condition condition);

/* Binds an unbound flag. One that is already bound stays as it is. */
void zest_flag_bind(zest_flag *flag, zest_mark mark);
/* Sets the flag now. */
void zest_flag_set(zest_flag *flag);
void zest_flag_reset(zest_flag *flag);
