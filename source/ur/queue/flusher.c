#include "ur/queue/flusher.h"

#include "base/threads.h"

#include <stdlib.h>
#include <unistd.h>

/* Waking the thread costs its caller a system call, so it stays up for a while after a batch. */
enum { TICK_MICROSECONDS = 100, QUIET_TICKS = 50 };

/* Watches join at the head without the mutex, because a lane is locked then. They leave under it.
 */
static zest_watch *_Atomic watches;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static zest_bell bell;
static _Atomic bool is_awake, is_running;

/* Flushes the batches that were there at the last look too. Whether there was any. */
static bool look(void) {
    bool is_active = false;
    pthread_mutex_lock(&mutex);
    for (zest_watch *watch = watches; watch && is_running; watch = watch->next) {
        uint64_t pending = watch->lane->first_pending;
        if (pending && pending == watch->pending_seen) zest_lane_flush(watch->lane);
        is_active |= pending != 0;
        watch->pending_seen = pending;
    }
    pthread_mutex_unlock(&mutex);
    return is_active;
}

static void *run(void *unused) {
    while (is_running) {
        is_awake = true;
        for (int quiet = 0; quiet < QUIET_TICKS; quiet = look() ? 0 : quiet + 1)
            usleep(TICK_MICROSECONDS);
        uint32_t seen = bell;
        is_awake = false;
        if (!look()) zest_bell_sleep(&bell, seen, ZEST_ALL_TONES, ZEST_FOREVER);
    }
    return unused;
}

/* Runs before the driver is unloaded. Later work is not gathered. */
static void stop(void) {
    pthread_mutex_lock(&mutex);
    is_running = false;
    for (zest_watch *watch = watches; watch; watch = watch->next) zest_lane_flush(watch->lane);
    pthread_mutex_unlock(&mutex);
}

static void start(void) {
    is_running = true;
    if (atexit(stop) != 0 || !zest_thread_start("zest-flusher", run, NULL)) is_running = false;
}

bool zest_flusher_watch(zest_watch *watch) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!watch->is_listed) {
        pthread_once(&once, start);
        watch->is_listed = true;
        watch->next = watches;
        while (!atomic_compare_exchange_weak(&watches, &watch->next, watch)) {
        }
    }
    return is_running;
}

void zest_flusher_wake(void) {
    if (!is_awake && !atomic_exchange(&is_awake, true)) zest_bell_ring(&bell, ZEST_ALL_TONES);
}

void zest_flusher_forget(zest_watch *watch) {
    pthread_mutex_lock(&mutex);
    zest_watch *before = watch;
    if (!atomic_compare_exchange_strong(&watches, &before, watch->next)) {
        while (before->next != watch) before = before->next;
        before->next = watch->next;
    }
    pthread_mutex_unlock(&mutex);
}
