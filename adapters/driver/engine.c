#include "driver/engine.h"

#include "driver/execute.h"
#include "driver/handle.h"
#include "driver/progress.h"

#include <stdlib.h>
#include <sys/prctl.h>

enum {
    TICK = 100 * ZEST_MICROSECOND,
    /* A tick takes several microseconds from a core, so there are fewer while host threads are
     * running the work themselves. */
    SLOW_TICK = 4 * TICK,
    TIMER_SLACK = 10 * ZEST_MICROSECOND,
    /* An idle ring is watched for this long before its next submission has to wake the engine. */
    DOZE = 10 * ZEST_MILLISECOND,
    /* A waiting thread that has run one command for this long is no longer looked at every tick. */
    LONG_COMMAND = ZEST_MILLISECOND,
    /* Spinning takes a core from the CPU's kernels, so it is short and only when asked for. */
    HURRY = 50 * ZEST_MICROSECOND,
    /* An asynchronous device has cores to spare and idles until it is fed, so its engines spin
     * instead of dozing. */
    FEED = 500 * ZEST_MICROSECOND,
    /* After a shorter turn the engine lets work gather. On the writer's heels it would take each
     * cache line from it, which costs the writer more than small commands take to run. */
    SHORT_TURN = 50 * ZEST_MICROSECOND,
    EXIT_PATIENCE = 1000 * ZEST_MILLISECOND,
    PRIORITY_COUNT = 3,
    TONE_COUNT = 31,
};

struct zest_engine {
    zest_engine *next;
    zest_device *device;
    uint32_t group, index;
    uint32_t tone;
    zest_ring *unused[PRIORITY_COUNT];

    _Alignas(ZEST_CACHE_LINE) zest_ring *_Atomic arrivals;
    _Atomic uint64_t spin_until;
    _Atomic bool asleep, serving;
    zest_ring *enlisted; /* the thread's own, most urgent first */
};

/* What the engine may do next, from the least to the most pressing. */
typedef enum next_move { SLEEP, DOZE_ONE_SLOW_TICK, DOZE_ONE_TICK, GO_ON } next_move;

static pthread_mutex_t engines_lock = PTHREAD_MUTEX_INITIALIZER;
static zest_engine *_Atomic engines;
static uint32_t engines_started;
static _Atomic bool exiting;

static void wake(zest_engine *engine) {
    if (engine->asleep && atomic_exchange(&engine->asleep, false))
        zest_bell_ring(&zest_news, engine->tone);
}

void zest_engine_enlist(zest_ring *ring) {
    if (atomic_exchange(&ring->enlisted, true)) return;
    zest_engine *engine = ring->engine;
    ring->next_enlisted = engine->arrivals;
    while (!atomic_compare_exchange_weak(&engine->arrivals, &ring->next_enlisted, ring)) continue;
    wake(engine);
}

static void spin_until(zest_engine *engine, uint64_t time) {
    if (engine->spin_until < time) engine->spin_until = time;
}

void zest_engine_hurry(zest_ring *ring) {
    if (ring->executing || ring->issued == ring->submitted) return;
    if (exiting && ring->asynchronous) zest_execute(ring, &(zest_turn){.limit = UINT64_MAX});
    spin_until(ring->engine, zest_now() + HURRY);
    wake(ring->engine);
}

static int urgency(const zest_ring *ring) {
    return (ring->request.priority == ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH) -
           (ring->request.priority == ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW);
}

static void admit_arrivals(zest_engine *engine, uint64_t now) {
    zest_ring *arrivals = engine->arrivals ? atomic_exchange(&engine->arrivals, NULL) : NULL;
    while (arrivals) {
        zest_ring *ring = arrivals, **place = &engine->enlisted;
        arrivals = ring->next_enlisted;
        while (*place && urgency(*place) > urgency(ring)) place = &(*place)->next_enlisted;
        ring->next_enlisted = *place;
        *place = ring;
        ring->seen_at = now;
    }
}

static next_move serve(zest_engine *engine, zest_ring *ring, uint64_t now) {
    uint64_t before = ring->issued;
    zest_turn turn = {.limit = UINT64_MAX,
                      .polite = true,
                      .watch = before == ring->seen_ticket && now >= engine->spin_until};
    zest_outcome outcome = zest_execute(ring, &turn);
    uint64_t issued = ring->issued, start = now;
    bool moved = issued != ring->seen_ticket;
    if (moved) {
        ring->seen_ticket = issued;
        ring->seen_at = now = zest_now();
        if (ring->asynchronous) spin_until(engine, now + FEED);
    }
    if (outcome == ZEST_OUTCOME_DONE && issued < turn.limit) return GO_ON;
    if (issued != before && outcome != ZEST_OUTCOME_BUSY) {
        /* It may be taking turns with another engine. */
        if (outcome == ZEST_OUTCOME_BLOCKED) spin_until(engine, now + HURRY);
        return now < engine->spin_until || now - start > SHORT_TURN ? GO_ON : DOZE_ONE_TICK;
    }
    if (outcome == ZEST_OUTCOME_BLOCKED && turn.watch) return SLEEP;
    if (outcome == ZEST_OUTCOME_BUSY && now > ring->seen_at + LONG_COMMAND &&
        zest_execute_watch_role(ring))
        return SLEEP;
    bool helped =
        outcome == ZEST_OUTCOME_BUSY ? ring->executing : moved && outcome == ZEST_OUTCOME_DONE;
    return helped ? DOZE_ONE_SLOW_TICK : DOZE_ONE_TICK;
}

static bool has_gone_quiet(zest_ring *ring, uint64_t now) {
    return now >= ring->seen_at + (ring->asynchronous ? FEED : DOZE) &&
           ring->seen_ticket == ring->submitted;
}

static next_move serve_all(zest_engine *engine, uint64_t now) {
    admit_arrivals(engine, now);
    next_move move = SLEEP;
    for (zest_ring **place = &engine->enlisted; *place;) {
        zest_ring *ring = *place;
        if (has_gone_quiet(ring, now)) {
            *place = ring->next_enlisted;
            ring->enlisted = false;
            if (ring->issued != ring->submitted) zest_engine_enlist(ring);
            continue;
        }
        next_move wish = serve(engine, ring, now);
        if (ring->seen_at > now) now = ring->seen_at;
        if (wish > move) move = wish;
        place = &ring->next_enlisted;
    }
    return move;
}

static bool is_asynchronous(const zest_engine *engine) {
    return engine->device->backend->reached != NULL;
}

/* A device's own library ends itself at exit, and must find no thread of ours inside. Threads that
 * wait after this still run their own work. */
void zest_engines_park(void) {
    exiting = true;
    uint64_t start = zest_now();
    for (zest_engine *engine = engines; engine; engine = engine->next)
        while (is_asynchronous(engine) && engine->serving && zest_now() - start < EXIT_PATIENCE)
            zest_spin(zest_now() - start);
}

static void *run_engine(void *argument) {
    static const uint64_t naps[] = {
        [SLEEP] = ZEST_FOREVER, [DOZE_ONE_SLOW_TICK] = SLOW_TICK, [DOZE_ONE_TICK] = TICK};
    zest_engine *engine = argument;
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK);
    for (uint64_t idle_since = 0;;) {
        uint32_t news = zest_news;
        uint64_t now = zest_now();
        engine->serving = true;
        next_move move = exiting && is_asynchronous(engine) ? SLEEP : serve_all(engine, now);
        engine->serving = false;
        if (move == GO_ON || !idle_since) idle_since = move == GO_ON ? 0 : now;
        if (move == GO_ON) continue;
        if (now < engine->spin_until) {
            zest_spin_for(is_asynchronous(engine), now - idle_since);
            continue;
        }
        engine->asleep = true;
        if (!engine->arrivals && now >= engine->spin_until)
            zest_bell_sleep(&zest_news, news, engine->tone | ZEST_NEWS_TONE, naps[move]);
        engine->asleep = false;
        idle_since = 0;
    }
    return NULL;
}

uint32_t zest_engine_count(const zest_device *device, uint32_t group) {
    if (group == ZEST_COMPUTE_GROUP) return device->facts.compute_engines;
    return group == ZEST_COPY_GROUP ? device->facts.copy_engines : 0;
}

static zest_engine *find_engine_locked(zest_device *device, uint32_t group, uint32_t index) {
    for (zest_engine *engine = engines; engine; engine = engine->next)
        if (engine->device == device && engine->group == group && engine->index == index)
            return engine;
    zest_engine *engine = aligned_alloc(ZEST_CACHE_LINE, sizeof *engine);
    if (!engine) return NULL;
    *engine = (zest_engine){.next = engines,
                            .device = device,
                            .group = group,
                            .index = index,
                            .tone = 2U * ZEST_NEWS_TONE << engines_started++ % TONE_COUNT};
    if (!zest_thread_start("zest-engine", run_engine, engine)) {
        free(engine);
        return NULL;
    }
    engines = engine;
    return engine;
}

static ze_result_t take_ring_locked(zest_device *device, const ze_command_queue_desc_t *desc,
                                    zest_ring **out_ring) {
    zest_engine *engine = find_engine_locked(device, desc->ordinal, desc->index);
    if (!engine)
        return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "an engine's thread could not start");
    zest_ring *ring = engine->unused[desc->priority];
    if (ring) {
        engine->unused[desc->priority] = ring->next_unused;
    } else {
        zest_stream_request request = {desc->ordinal == ZEST_COPY_GROUP, desc->priority};
        ZEST_TRY(zest_ring_create(device, request, &ring));
        ring->engine = engine;
    }
    *out_ring = ring;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_engine_take_ring(zest_device *device, const ze_command_queue_desc_t *desc,
                                  zest_ring **out_ring) {
    if (desc->index >= zest_engine_count(device, desc->ordinal))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "the device has no engine %u in queue group %u", desc->index,
                         desc->ordinal);
    if ((uint32_t)desc->priority >= PRIORITY_COUNT)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ENUMERATION, "%u is not a priority",
                         desc->priority);
    pthread_mutex_lock(&engines_lock);
    ze_result_t result = take_ring_locked(device, desc, out_ring);
    pthread_mutex_unlock(&engines_lock);
    return result;
}

void zest_engine_return_ring(zest_ring *ring) {
    ring->first_ticket = ring->submitted + 1;
    zest_ring_trim(ring);
    pthread_mutex_lock(&engines_lock);
    zest_ring **unused = &ring->engine->unused[ring->request.priority];
    ring->next_unused = *unused;
    *unused = ring;
    pthread_mutex_unlock(&engines_lock);
}
