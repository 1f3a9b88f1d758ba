#include "cpu/workers.h"

#include "base/log.h"
#include "base/threads.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    PAGE_BYTES = 4096,
    TOLERATED_COLLISIONS = 3,
    /* Waking a thread takes tens of microseconds, so it pays to stay up a few times as long. */
    STAY_AWAKE = 200 * ZEST_MICROSECOND,
};

/* The grains that one thread starts on. */
typedef struct share {
    _Alignas(ZEST_CACHE_LINE) _Atomic uint64_t next;
    uint64_t end;
} share;

typedef struct loop {
    zest_loop_body *body;
    void *context;
    uint64_t count, grain;
    zest_cores cores; /* the caller stands for the first, and a worker for each of the others */
    share *shares;
    int cpu; /* the caller's */
} loop;

/* `seat` is 0, or a loop that is on offer, or that plus TAKEN while the worker is inside it. */
typedef struct worker {
    _Alignas(ZEST_CACHE_LINE) _Atomic uintptr_t seat;
    _Atomic bool asleep, awaited;
    _Atomic int cpu;             /* where it last ran */
    _Atomic uint32_t collisions; /* offers in a row from a thread on that same core */
} worker;

enum { TAKEN = 1 };
enum { OFFER_TONE = 1, LEAVE_TONE = 2 };

static pthread_once_t counted = PTHREAD_ONCE_INIT, hired = PTHREAD_ONCE_INIT;
static cpu_set_t mask;
static uint32_t core_count;
static worker workers[CPU_SETSIZE];
static zest_bell bell;
static pthread_key_t scratch_key;

static _Thread_local zest_cores confined;
static _Thread_local struct {
    void *memory;
    size_t size;
} scratch;

static void count_cores(void) {
    core_count = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
    pthread_key_create(&scratch_key, free);
}

uint32_t zest_workers_core_count(void) {
    pthread_once(&counted, count_cores);
    return core_count;
}

void zest_workers_confine(zest_cores cores) {
    confined = cores;
}

uint32_t zest_workers_count(void) {
    return confined.count ? confined.count : zest_workers_core_count();
}

void *zest_workers_scratch(size_t size) {
    if (scratch.memory && size <= scratch.size) return scratch.memory;
    pthread_once(&counted, count_cores);
    void *larger;
    if (posix_memalign(&larger, PAGE_BYTES, size ? size : 1) != 0) return NULL;
    free(scratch.memory);
    scratch.memory = larger;
    scratch.size = size;
    pthread_setspecific(scratch_key, larger);
    return larger;
}

static bool run_grain(const loop *job, share *from) {
    if (atomic_load_explicit(&from->next, memory_order_relaxed) >= from->end) return false;
    uint64_t index = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
    if (index >= from->end) return false;
    uint64_t begin = index * job->grain, left = job->count - begin;
    job->body(job->context, begin, begin + (left < job->grain ? left : job->grain));
    return true;
}

static void run_shares(const loop *job, uint32_t own) {
    for (uint32_t i = 0; i < job->cores.count; i++) {
        share *from = &job->shares[(own + i) % job->cores.count];
        while (run_grain(job, from)) continue;
    }
}

static loop *await_offer(worker *self) {
    uint64_t start = zest_now();
    for (;;) {
        int cpu = sched_getcpu();
        if (self->cpu != cpu) self->cpu = cpu;
        uintptr_t offer = self->seat;
        if (offer && atomic_compare_exchange_strong(&self->seat, &offer, offer | TAKEN))
            return (loop *)offer;
        uint64_t spun = zest_now() - start;
        if (spun < STAY_AWAKE) {
            zest_spin(spun);
            continue;
        }
        uint32_t seen = bell;
        self->asleep = true;
        if (!self->seat) zest_bell_sleep(&bell, seen, OFFER_TONE, ZEST_FOREVER);
        self->asleep = false;
        start = zest_now();
    }
}

/* The system can leave two busy threads on one core for many milliseconds. */
static void leave_core(int cpu) {
    cpu_set_t others = mask;
    CPU_CLR(cpu, &others);
    sched_setaffinity(0, sizeof others, &others);
    sched_setaffinity(0, sizeof mask, &mask);
}

static void *work(void *argument) {
    worker *self = argument;
    /* It inherits these from whichever thread first needed it. */
    fesetenv(FE_DFL_ENV);
    sched_setaffinity(0, sizeof mask, &mask);
    for (;;) {
        const loop *job = await_offer(self);
        if (self->cpu == job->cpu) leave_core(job->cpu);
        run_shares(job, (uint32_t)(self - workers) - job->cores.first);
        self->seat = 0;
        if (self->awaited && atomic_exchange(&self->awaited, false))
            zest_bell_ring(&bell, LEAVE_TONE);
    }
    return NULL;
}

static void hire(void) {
    for (uint32_t i = 1; i < zest_workers_core_count(); i++)
        if (!zest_thread_start("zest-worker", work, &workers[i]))
            zest_log(ZEST_LOG_WARNING, "worker thread %u could not start", i);
}

/* Whether the worker seems stuck behind this thread, and needs a moment on the core to leave it. */
static bool is_behind(worker *helper, const loop *job) {
    uint32_t before = atomic_load_explicit(&helper->collisions, memory_order_relaxed);
    uint32_t count = helper->cpu == job->cpu ? before + 1 : 0;
    if (count != before) atomic_store_explicit(&helper->collisions, count, memory_order_relaxed);
    return count % (TOLERATED_COLLISIONS + 1) == TOLERATED_COLLISIONS;
}

/* Returns whether every worker has the loop. Some may be busy with another. */
static bool offer(loop *job) {
    bool everyone = true, sleepers = false, crowded = false;
    for (uint32_t i = 1; i < job->cores.count; i++) {
        worker *helper = &workers[job->cores.first + i];
        uintptr_t seat = 0;
        if (atomic_compare_exchange_strong(&helper->seat, &seat, (uintptr_t)job)) {
            sleepers |= helper->asleep && atomic_exchange(&helper->asleep, false);
            crowded |= is_behind(helper, job);
        } else if ((seat & ~(uintptr_t)TAKEN) != (uintptr_t)job) {
            everyone = false;
        }
    }
    if (sleepers) zest_bell_ring(&bell, OFFER_TONE);
    if (crowded) sched_yield();
    return everyone;
}

/* Withdraws the offer, or waits for the worker to leave the loop. */
static void dismiss(worker *helper, loop *job) {
    uintptr_t offered = (uintptr_t)job, inside = offered | TAKEN;
    if (helper->seat == offered && atomic_compare_exchange_strong(&helper->seat, &offered, 0))
        return;
    if (helper->seat != inside) return;
    for (uint64_t start = zest_now(); helper->seat == inside;) {
        uint64_t spun = zest_now() - start;
        if (spun < STAY_AWAKE) {
            zest_spin(spun);
            continue;
        }
        uint32_t seen = bell;
        helper->awaited = true;
        if (helper->seat == inside) zest_bell_sleep(&bell, seen, LEAVE_TONE, ZEST_FOREVER);
    }
}

void zest_workers_run(uint64_t count, uint64_t grain, zest_loop_body *body, void *context) {
    if (count <= grain) {
        if (count) body(context, 0, count);
        return;
    }
    uint32_t threads = zest_workers_count();
    if (threads > 1) pthread_once(&hired, hire);

    share shares[threads];
    uint64_t grains = (count - 1) / grain + 1, dealt = 0;
    for (uint32_t i = 0; i < threads; i++) {
        atomic_init(&shares[i].next, dealt);
        dealt += grains / threads + (i < grains % threads);
        shares[i].end = dealt;
    }
    loop job = {body, context, count, grain, {confined.first, threads}, shares, sched_getcpu()};

    for (uint32_t i = 0; i < threads && !offer(&job);) i += !run_grain(&job, &shares[i]);
    run_shares(&job, 0);
    for (uint32_t i = 1; i < threads; i++) dismiss(&workers[job.cores.first + i], &job);
}
