/* Launches whose work-groups wait for each other. One thread takes turns between all the gangs of a
 * cluster, and a cooperative launch goes in rounds over all its clusters, so neither needs more
 * cores than one. */
#include "base/log.h"
#include "cpu/codegen/launch.h"
#include "cpu/workers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A cluster's memory has the local memories, then the storages, then the gangs' states. */
typedef struct teams {
    const zest_executable *executable;
    const zest_cpu_launch *launch;
    uint32_t gangs, members, size[3], count[3];
    uint64_t storage_bytes, states_offset, cluster_bytes;
    char *memory; /* of every cluster, if they run together */
    zest_wait released;
    bool starting;
    atomic_uint waits; /* a bit for each kind of wait that a round ended in */
    atomic_bool lacks_memory;
} teams;

static zest_wait earlier(zest_wait a, zest_wait b) {
    return a < b ? a : b;
}

/* Each of these resumes the gangs that wait for `released`, and runs them on until the whole
 * work-group or cluster needs someone else. It returns the most local thing that they wait for. */
static zest_wait advance_group(const teams *at, const zest_place *place, uint32_t *states,
                               zest_wait released) {
    zest_step_function *step = (zest_step_function *)at->executable->code.entry;
    for (;; released = ZEST_WAIT_GROUP) {
        zest_wait wait = ZEST_WAIT_ENDED;
        for (uint32_t gang = 0; gang < at->gangs; gang++) {
            if (states[gang] % 8 == released)
                states[gang] = step(at->launch, place, gang, states[gang]);
            wait = earlier(wait, states[gang] % 8);
        }
        if (wait != ZEST_WAIT_GROUP) return wait;
    }
}

static zest_wait advance_cluster(const teams *at, uint64_t cluster, char *memory,
                                 zest_wait released) {
    uint64_t stride = zest_local_stride(at->launch);
    for (;; released = ZEST_WAIT_CLUSTER) {
        zest_wait wait = ZEST_WAIT_ENDED;
        for (uint32_t rank = 0; rank < at->members; rank++) {
            zest_place place = {memory + rank * stride, memory,
                                memory + at->members * stride + rank * at->storage_bytes};
            uint64_t outer = cluster, inner = rank;
            for (unsigned axis = 0; axis < 3; axis++) {
                place.group_id[axis] =
                    outer % at->count[axis] * at->size[axis] + inner % at->size[axis];
                outer /= at->count[axis], inner /= at->size[axis];
            }
            uint32_t *states = (uint32_t *)(memory + at->states_offset) + rank * at->gangs;
            wait = earlier(wait, advance_group(at, &place, states, released));
        }
        if (wait != ZEST_WAIT_CLUSTER) return wait;
    }
}

static void start_cluster(const teams *at, char *memory) {
    memset(memory + at->states_offset, 0, at->cluster_bytes - at->states_offset);
}

static void run_clusters(void *context, uint64_t begin, uint64_t end) {
    teams *at = context;
    char *memory = zest_workers_scratch(at->cluster_bytes);
    if (!memory) {
        at->lacks_memory = true;
        return;
    }
    for (uint64_t cluster = begin; cluster < end; cluster++) {
        start_cluster(at, memory);
        for (zest_wait wait = ZEST_WAIT_TURN; wait != ZEST_WAIT_ENDED;)
            wait = advance_cluster(at, cluster, memory, wait);
    }
}

static void run_round(void *context, uint64_t begin, uint64_t end) {
    teams *at = context;
    unsigned waits = 0;
    for (uint64_t cluster = begin; cluster < end; cluster++) {
        char *memory = at->memory + cluster * at->cluster_bytes;
        if (at->starting) start_cluster(at, memory);
        waits |= 1U << advance_cluster(at, cluster, memory, at->released);
    }
    at->waits |= waits;
}

static void run_grid(teams *at, uint64_t clusters, uint64_t grain) {
    at->memory = aligned_alloc(ZEST_FRAME_ALIGNMENT, clusters * at->cluster_bytes);
    at->lacks_memory = !at->memory;
    for (at->starting = true; at->memory && at->released != ZEST_WAIT_ENDED; at->starting = false) {
        zest_workers_run(clusters, grain, run_round, at);
        at->released = __builtin_ctz(atomic_exchange(&at->waits, 0));
    }
    free(at->memory);
}

ze_result_t zest_run_teams(const zest_executable *executable, const zest_cpu_launch *launch) {
    teams at = {executable, launch,
                zest_variant_gangs(&executable->variant, zest_volume(launch->group_size)),
                .storage_bytes = zest_storage_bytes(executable, launch)};
    for (unsigned axis = 0; axis < 3; axis++) {
        at.size[axis] = zest_cluster_size(launch, axis);
        at.count[axis] = launch->group_count[axis] / at.size[axis];
    }
    at.members = zest_volume(at.size);
    at.states_offset = at.members * (zest_local_stride(launch) + at.storage_bytes);
    at.cluster_bytes = at.states_offset +
                       ((sizeof(uint32_t) * at.members * at.gangs) | (ZEST_FRAME_ALIGNMENT - 1)) +
                       1;

    uint64_t clusters = zest_volume(at.count), grain = 1 + clusters / 16 / zest_workers_count();
    if (executable->variant.together)
        run_grid(&at, clusters, grain);
    else
        zest_workers_run(clusters, grain, run_clusters, &at);
    if (!at.lacks_memory) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY,
                     "there is no room for the local and private memory of the work-groups that "
                     "have to run together");
}
