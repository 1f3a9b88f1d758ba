#include "base/lock.h"

#include "base/threads.h"

#include <linux/membarrier.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Ending a bias costs microseconds, so each time a longer streak is needed to regain it. */
enum { FIRST_STREAK = 64, LONGEST_STREAK = 1 << 16, PATIENT_SPIN = 200 * ZEST_MICROSECOND };

static pthread_once_t barrier_once = PTHREAD_ONCE_INIT;
static bool has_barrier;

static long membarrier(int command) {
    return syscall(SYS_membarrier, command, 0, 0);
}

static void look_for_barrier(void) {
    long commands = membarrier(MEMBARRIER_CMD_QUERY);
    has_barrier = commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void zest_locks_prepare(void) {
    /* With several threads, registering waits for the kernel's next grace period. */
    if (__libc_single_threaded) membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

static void fence_every_thread(void) {
    while (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0)
        membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

static void end_bias(zest_lock *lock, uintptr_t favourite) {
    lock->favourite = 0;
    fence_every_thread();
    for (uint64_t start = zest_now(); lock->taken[favourite % ZEST_LOCK_SEATS];) {
        uint64_t spun = zest_now() - start;
        if (spun < PATIENT_SPIN)
            zest_spin(spun);
        else
            usleep(100);
    }
    if (lock->streak_needed < LONGEST_STREAK)
        lock->streak_needed = lock->streak_needed ? 2 * lock->streak_needed : FIRST_STREAK;
}

/* A seat is never given to another thread, since its first may be about to write to it. */
static int find_seat(zest_lock *lock, uintptr_t thread) {
    pthread_once(&barrier_once, look_for_barrier);
    for (int seat = 0; has_barrier && seat < ZEST_LOCK_SEATS; seat++) {
        if (!lock->seats[seat]) lock->seats[seat] = thread;
        if (lock->seats[seat] == thread) return seat;
    }
    return -1;
}

__attribute__((noinline)) void zest_lock_acquire_slowly(zest_lock *lock) {
    uintptr_t thread = (uintptr_t)__builtin_thread_pointer();
    pthread_mutex_lock(&lock->mutex);
    uintptr_t favourite = atomic_load_explicit(&lock->favourite, memory_order_relaxed);
    if (favourite) end_bias(lock, favourite);
    lock->held_seat = NULL;
    lock->streak = lock->last_thread == thread ? lock->streak + 1 : 0;
    lock->last_thread = thread;
    if (lock->streak != lock->streak_needed) return;

    int seat = find_seat(lock, thread);
    if (seat < 0) return;
    lock->held_seat = &lock->taken[seat];
    atomic_store_explicit(lock->held_seat, true, memory_order_relaxed);
    atomic_store_explicit(&lock->favourite, thread | (uintptr_t)seat, memory_order_relaxed);
    pthread_mutex_unlock(&lock->mutex);
}
