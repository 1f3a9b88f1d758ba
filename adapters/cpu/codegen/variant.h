/* A kernel is compiled once for each kind of launch that it meets. This header says what the kinds
 * are, and how C and the generated code call each other.
 *
 * A gang is the work-items that run together in SIMD lanes: `rows` runs of `columns` neighbours. */
#pragma once

#include "cpu/codegen/kernel.h"

enum {
    ZEST_MAX_LANES = 64,
    ZEST_MAX_ROWS = 4,
    ZEST_ARGUMENT_ALIGNMENT = 16,
    ZEST_LOCAL_ALIGNMENT = 128,
    ZEST_FRAME_ALIGNMENT = 128,
    ZEST_SHARED_BYTES = 128, /* precede a work-group's frames, for its collectives */
};

/* What is known of a kernel once it is simplified. */
typedef struct zest_facts {
    uint32_t sub_group_size, argument_bytes, private_bytes;
    uint32_t lanes, rows, axis; /* of the gang that suits it best */
    uint32_t cycles;            /* roughly, for 16 work-items, if it has no loops */
    uint32_t gathers;           /* accesses, in lanes, to addresses that are far apart */
    uint32_t output_bytes; /* that a work-item writes to consecutive memory that it does not read */
    bool has_loops;
    bool sees_groups;     /* it can tell which work-group a work-item is in */
    bool has_collectives; /* of sub-groups, so that a gang has to be one sub-group */
    bool waits_for_cluster, waits_for_grid;
    bool spins;   /* it may wait in a loop for another work-item */
    bool watches; /* it surely does: the loop does nothing else */
} zest_facts;

/* Compared and hashed as bytes. */
typedef struct zest_variant {
    uint16_t group_size[3]; /* 0 if the code serves any */
    uint16_t pitch;         /* the group's size along `axis`, padded with idle lanes */
    uint8_t columns, rows;
    uint8_t axis;     /* that columns lie along; in a work-group, the sizes before it are 1 */
    uint8_t row_axis; /* of a flat gang */
    bool flat;        /* gangs tile the global range, whatever the work-groups are */
    bool whole;       /* every lane of every gang has a work-item */
    bool aligned;     /* the global offset along `axis` is a multiple of `columns` */
    bool stepping;    /* C schedules each gang, so that work-groups can wait for each other */
    bool streaming;   /* the output is too large for the caches, and bypasses them */
    bool together;    /* as in a cooperative launch */
} zest_variant;

/* `specialise` allows code for this work-group size alone. */
zest_variant zest_variant_for(const zest_facts *facts, const zest_cpu_launch *launch,
                              bool specialise);

static inline unsigned zest_variant_lanes(const zest_variant *variant) {
    return variant->columns * variant->rows;
}

/* The work-items that a flat gang covers along an axis. */
static inline unsigned zest_variant_step(const zest_variant *variant, unsigned axis) {
    return axis == variant->axis ? variant->columns : axis == variant->row_axis ? variant->rows : 1;
}

/* The gangs in a work-group of this size. */
uint32_t zest_variant_gangs(const zest_variant *variant, uint32_t group_items);

/* A gang's state is where it resumes, times 8, plus what it waits for. It starts at 0. */
typedef enum zest_wait {
    ZEST_WAIT_TURN,
    ZEST_WAIT_GROUP,
    ZEST_WAIT_CLUSTER,
    ZEST_WAIT_GRID,
    ZEST_WAIT_ENDED = 7,
} zest_wait;
#define ZEST_STATE_ENDED UINT32_MAX

/* The entry point runs a range of units: gangs if the variant is flat, and work-groups otherwise.
 * `storage` has ZEST_SHARED_BYTES and then the frames. */
typedef void zest_run_function(const zest_cpu_launch *launch, const void *arguments, uint64_t begin,
                               uint64_t end, char *local, char *storage);

/* That of a stepping variant runs one gang until it waits, and returns its new state. */
typedef struct zest_place {
    char *local, *cluster_local, *storage;
    uint64_t group_id[3];
} zest_place;
typedef uint32_t zest_step_function(const zest_cpu_launch *launch, const zest_place *place,
                                    uint32_t gang, uint32_t state);

/* The memory that a gang keeps: its private variables, and the values that outlive a wait. */
typedef struct zest_frame {
    uint64_t bytes;
    bool per_gang; /* or else gangs run to their end one by one, and share a frame */
} zest_frame;

static inline uint64_t zest_volume(const uint32_t size[3]) {
    return (uint64_t)size[0] * size[1] * size[2];
}

static inline uint64_t zest_global_size(const zest_cpu_launch *launch, unsigned axis) {
    return (uint64_t)launch->group_size[axis] * launch->group_count[axis];
}

/* How far apart the local memories of a cluster lie. */
static inline uint64_t zest_local_stride(const zest_cpu_launch *launch) {
    return (launch->local_bytes | (ZEST_LOCAL_ALIGNMENT - 1)) + 1ULL;
}

static inline uint32_t zest_cluster_size(const zest_cpu_launch *launch, unsigned axis) {
    return launch->cluster_size[axis] ? launch->cluster_size[axis] : 1;
}
