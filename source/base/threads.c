#include "base/threads.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000 * ZEST_MILLISECOND, SELFISH_SPIN = 2 * ZEST_MICROSECOND };

static uint64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

uint64_t zest_now(void) {
    return read_clock(CLOCK_MONOTONIC_RAW);
}

uint64_t zest_coarse_now(void) {
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

void zest_spin(uint64_t spun) {
    if (spun > SELFISH_SPIN) sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

void zest_bell_sleep(zest_bell *bell, uint32_t seen, uint32_t tones, uint64_t timeout) {
    bool timed = timeout < INT64_MAX;
    uint64_t end = timed ? read_clock(CLOCK_MONOTONIC) + timeout : 0;
    struct timespec deadline = {.tv_sec = end / SECOND, .tv_nsec = end % SECOND};
    syscall(SYS_futex, bell, FUTEX_WAIT_BITSET_PRIVATE, seen, timed ? &deadline : NULL, NULL,
            tones);
}

void zest_bell_ring(zest_bell *bell, uint32_t tones) {
    ++*bell;
    syscall(SYS_futex, bell, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL, tones);
}

bool zest_thread_start(const char *name, void *(*main)(void *), void *argument) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    /* A fault in the thread must still reach a debugger's or the program's handler. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, main, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started) return false;
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return true;
}
