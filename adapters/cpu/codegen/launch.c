#include "cpu/codegen/launch.h"

#include "base/log.h"
#include "cpu/workers.h"

#include <stdatomic.h>
#include <x86intrin.h>

enum {
    MIN_TASK_CYCLES = 8000, /* less is done sooner than another core gets to it */
    TASKS_PER_WORKER = 64,

};

uint64_t zest_storage_bytes(const zest_executable *executable, const zest_cpu_launch *launch) {
    uint64_t frames =
        executable->frame.per_gang
            ? zest_variant_gangs(&executable->variant, zest_volume(launch->group_size))
            : 1;
    return ZEST_SHARED_BYTES + frames * executable->frame.bytes;
}

typedef struct run {
    zest_executable *executable;
    const zest_cpu_launch *launch;
    uint64_t done; /* units that ran before the workers were called */
    uint64_t local_bytes, scratch_bytes;
    _Atomic uint64_t cycles; /* that all threads spent, if it is timed */
    atomic_bool lacks_memory;
} run;

static void run_range(void *context, uint64_t begin, uint64_t end) {
    run *at = context;
    char *scratch = at->scratch_bytes ? zest_workers_scratch(at->scratch_bytes) : NULL;
    if (at->scratch_bytes && !scratch) {
        at->lacks_memory = true;
        return;
    }
    ((zest_run_function *)at->executable->code.entry)(at->launch, at->launch->arguments,
                                                      at->done + begin, at->done + end, scratch,
                                                      scratch ? scratch + at->local_bytes : NULL);
    if (at->executable->variant.streaming) _mm_sfence();
}

static void run_range_timed(void *context, uint64_t begin, uint64_t end) {
    run *at = context;
    uint64_t start = __rdtsc();
    run_range(at, begin, end);
    atomic_fetch_add_explicit(&at->cycles, __rdtsc() - start, memory_order_relaxed);
}

static bool is_brief(uint64_t units, uint64_t cycles_each) {
    return units <= MIN_TASK_CYCLES && cycles_each <= MIN_TASK_CYCLES &&
           units * cycles_each <= MIN_TASK_CYCLES;
}

static void share_out(run *at, uint64_t units, uint64_t cycles_each, zest_loop_body *body) {
    if (is_brief(units, cycles_each)) {
        body(at, 0, units);
        return;
    }
    uint64_t least = MIN_TASK_CYCLES / 2 / cycles_each,
             even = units / TASKS_PER_WORKER / zest_workers_count();
    zest_workers_run(units, 1 + (least > even ? least : even), body, at);
}

/* Only the clock tells how long loops are. A launch starts on this thread alone if the last was
 * brief, and a small part of it shows whether it still is. */
static void run_timed(run *at, uint64_t units, uint64_t vectors_each) {
    _Atomic uint64_t *last = &at->executable->cycles;
    uint64_t cycles = atomic_load_explicit(last, memory_order_relaxed) * vectors_each;
    if (cycles && is_brief(units, cycles)) {
        uint64_t sample = 1 + units / 4 / zest_workers_count();
        run_range_timed(at, 0, sample);
        at->done = sample;
        cycles = 1 + at->cycles / sample / 2;
    } else {
        cycles = MIN_TASK_CYCLES;
    }
    share_out(at, units - at->done, cycles, run_range_timed);
    atomic_store_explicit(last, 1 + at->cycles / units / vectors_each, memory_order_relaxed);
}

ze_result_t zest_run_units(zest_executable *executable, const zest_facts *facts,
                           const zest_cpu_launch *launch) {
    const zest_variant *variant = &executable->variant;
    run at = {executable, launch};
    uint64_t units = 1, items = zest_variant_lanes(variant);
    if (variant->flat) {
        for (unsigned axis = 0; axis < 3; axis++) {
            unsigned step = zest_variant_step(variant, axis);
            units *= (zest_global_size(launch, axis) + step - 1) >> __builtin_ctz(step);
        }
    } else {
        units = zest_volume(launch->group_count), items = zest_volume(launch->group_size);
        at.local_bytes = zest_local_stride(launch);
    }
    if (!variant->flat || executable->frame.bytes)
        at.scratch_bytes = at.local_bytes + zest_storage_bytes(executable, launch);

    uint64_t vectors = (items + 15) / 16;
    if (facts->spins) /* the first units may wait for the others, so they cannot be sampled */
        share_out(&at, units, MIN_TASK_CYCLES, run_range);
    else if (facts->has_loops && units > 1)
        run_timed(&at, units, vectors);
    else
        share_out(&at, units, facts->cycles * vectors, run_range);
    if (!at.lacks_memory) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY,
                     "there is no room for a work-group's %llu bytes of local and private memory",
                     (unsigned long long)at.scratch_bytes);
}
