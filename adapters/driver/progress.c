#include "driver/progress.h"

#include "driver/report.h"

enum { FAULT_CHECK_PERIOD = 50 * ZEST_MICROSECOND };

zest_bell zest_news;

static uint64_t ask_device(zest_ring *ring, bool check) {
    uint64_t ticket = 0;
    ze_result_t result = ring->device->backend->reached(ring->stream, check, &ticket);
    if (result == ZE_RESULT_SUCCESS) return ticket;
    zest_report_loss(ring, result);
    return ring->issued;
}

bool zest_ring_poll(zest_ring *ring, uint64_t ticket) {
    if (ask_device(ring, false) >= ticket) return true;
    if (ring->issued < ticket) return false;
    uint64_t now = zest_now();
    if (now - ring->checked_at < FAULT_CHECK_PERIOD) return false;
    ring->checked_at = now;
    return ask_device(ring, true) >= ticket;
}

bool zest_condition_watch(zest_condition condition) {
    zest_mark mark = zest_condition_mark(condition);
    if (condition.flag && mark == ZEST_UNBOUND)
        atomic_compare_exchange_strong(&condition.flag->mark, &mark, ZEST_UNBOUND_AND_WATCHED);
    if (mark >= ZEST_UNBOUND) return true;

    zest_ring *ring = zest_mark_ring(mark);
    if (ring && ring->asynchronous) return false;
    uint64_t ticket = zest_mark_ticket(mark), least = ring ? ring->watched : 0;
    while (ticket < least && !atomic_compare_exchange_weak(&ring->watched, &least, ticket))
        continue;
    /* Changing the bell is enough to keep the caller awake. */
    if (zest_mark_reached(mark)) zest_news++;
    return true;
}

void zest_flag_bind(zest_flag *flag, zest_mark mark) {
    zest_mark before = flag->mark;
    while (before >= ZEST_UNBOUND && !atomic_compare_exchange_weak(&flag->mark, &before, mark))
        continue;
    if (before == ZEST_UNBOUND_AND_WATCHED) zest_bell_ring(&zest_news, ZEST_NEWS_TONE);
}

void zest_flag_set(zest_flag *flag) {
    zest_mark before = atomic_exchange(&flag->mark, ZEST_REACHED);
    if (before != ZEST_UNBOUND && !zest_mark_reached(before))
        zest_bell_ring(&zest_news, ZEST_NEWS_TONE);
}

void zest_flag_reset(zest_flag *flag) {
    zest_mark before = flag->mark;
    while (before < ZEST_UNBOUND &&
           !atomic_compare_exchange_weak(&flag->mark, &before, ZEST_UNBOUND))
        continue;
}
