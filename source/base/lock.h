/* A lock that costs a few plain loads and stores for a thread that keeps taking it.
 *
 * The lock leans towards such a thread, which then only marks its own seat as taken. Another thread
 * ends the bias with a process-wide memory barrier, and from then on everyone uses a mutex, until
 * one thread has again taken it many times in a row. Zeroed memory is a free lock, and it needs no
 * destruction. It is not recursive. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { ZEST_LOCK_SEATS = 8 }; /* divides the alignment of a thread pointer */

typedef struct zest_lock {
    _Atomic uintptr_t favourite; /* a thread pointer plus its seat's number, or 0 */
    _Atomic bool *held_seat;     /* of the holder; NULL if it holds the mutex */
    _Atomic bool taken[ZEST_LOCK_SEATS];

    pthread_mutex_t mutex; /* guards the rest */
    uintptr_t seats[ZEST_LOCK_SEATS], last_thread;
    uint32_t streak, streak_needed;
} zest_lock;

/* Optional. Spares the first contended lock a delay, if the process has one thread so far. */
void zest_locks_prepare(void);

void zest_lock_acquire_slowly(zest_lock *lock);

/* Takes the lock only if it leans towards this thread, and gives the seat to leave; else NULL. */
static inline _Atomic bool *zest_lock_try_biased(zest_lock *lock) {
    uintptr_t favourite = atomic_load_explicit(&lock->favourite, memory_order_relaxed);
    uintptr_t seat = favourite ^ (uintptr_t)__builtin_thread_pointer();
    if (__builtin_expect(seat >= ZEST_LOCK_SEATS, 0)) return NULL;
    atomic_store_explicit(&lock->taken[seat], true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the other side supplies the real fence */
    if (__builtin_expect(atomic_load_explicit(&lock->favourite, memory_order_acquire) == favourite,
                         1))
        return &lock->taken[seat];
    atomic_store_explicit(&lock->taken[seat], false, memory_order_release);
    return NULL;
}

static inline void zest_lock_leave(_Atomic bool *seat) {
    atomic_store_explicit(seat, false, memory_order_release);
}

static inline void zest_lock_acquire(zest_lock *lock) {
    _Atomic bool *seat = zest_lock_try_biased(lock);
    if (__builtin_expect(seat != NULL, 1))
        lock->held_seat = seat;
    else
        zest_lock_acquire_slowly(lock);
}

static inline void zest_lock_release(zest_lock *lock) {
    if (__builtin_expect(lock->held_seat != NULL, 1))
        zest_lock_leave(lock->held_seat);
    else
        pthread_mutex_unlock(&lock->mutex);
}
