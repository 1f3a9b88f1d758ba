/* Commands: what lists record and devices run. Each is self-contained, and they lie end to end. */
#pragma once

#include "compiler/program.h"

typedef struct zest_code zest_code;     /* a compiled kernel; see backend.h */
typedef struct zest_graph zest_graph;   /* each device defines it */
typedef struct zest_stream zest_stream; /* each device defines it */

enum {
    ZEST_COMMAND_ALIGNMENT = 16,
    ZEST_MAX_PATTERN_BYTES = 128,
};

typedef enum zest_command_kind {
    ZEST_COMMAND_NOTHING, /* the header alone: it has only a ticket to report */
    ZEST_COMMAND_LAUNCH,
    ZEST_COMMAND_COPY,
    ZEST_COMMAND_FILL,
    ZEST_COMMAND_PREFETCH,
    ZEST_COMMAND_TIMESTAMP,
    ZEST_COMMAND_REPLAY,
    ZEST_COMMAND_DEVICE_KINDS /* the kinds from here on never reach a device */
} zest_command_kind;

typedef struct zest_command {
    /* Tickets rise along a stream. Those inside a replay mean nothing. */
    _Alignas(ZEST_COMMAND_ALIGNMENT) uint64_t ticket;
    uint32_t size; /* the distance to the next command */
    uint8_t kind;  /* a zest_command_kind */
    bool observed; /* it has an event: its ticket must be reached even if later ones never end */
    bool pageable; /* it touches memory that the driver did not allocate; see zest_backend.run */
    bool changed;  /* inside a replay: mutated since the graph was made or last updated */
} zest_command;

/* Commands from `first` up to, but not including, `end`. */
typedef struct zest_run {
    const zest_command *first, *end;
} zest_run;

static inline const zest_command *zest_command_next(const zest_command *command) {
    return (const zest_command *)((const char *)command + command->size);
}

/* The size of a command with `bytes` of content, its header included. */
static inline uint32_t zest_command_size(size_t bytes) {
    return (uint32_t)(bytes + ZEST_COMMAND_ALIGNMENT - 1) & ~(ZEST_COMMAND_ALIGNMENT - 1U);
}

#define zest_run_each(command, run)                                                                \
    for (const zest_command *command = (run).first; (command) != (run).end;                        \
         (command) = zest_command_next(command))

/* Checked against the limits of the device and of the kernel. No count or size is 0. */
typedef struct zest_launch {
    zest_command header;
    zest_code *code;
    zest_messages *messages; /* host memory; NULL unless the kernel uses messages */
    uint32_t group_count[3], group_size[3], cluster_size[3], global_offset[3];
    uint32_t local_bytes; /* of the variables and the local arguments together */
    bool cooperative;
    _Alignas(16) unsigned char arguments[]; /* code->info->argument_bytes of them */
} zest_launch;

/* A launch of no work-groups becomes nothing. */
static inline void zest_launch_set_counts(zest_launch *launch, const ze_group_count_t *counts) {
    launch->group_count[0] = counts->groupCountX;
    launch->group_count[1] = counts->groupCountY;
    launch->group_count[2] = counts->groupCountZ;
    bool empty = !counts->groupCountX || !counts->groupCountY || !counts->groupCountZ;
    launch->header.kind = empty ? ZEST_COMMAND_NOTHING : ZEST_COMMAND_LAUNCH;
}

/* A box of `width` bytes by `height` rows by `depth` slices; none is 0. */
typedef struct zest_copy {
    zest_command header;
    void *to;
    const void *from;
    size_t width;
    uint32_t height, depth;
    uint32_t to_pitch, to_slice_pitch, from_pitch, from_slice_pitch;
} zest_copy;

/* The pattern's size is a power of two. `size` is not 0, and need not be a multiple of it. */
typedef struct zest_fill {
    zest_command header;
    void *to; /* with any alignment */
    size_t size;
    uint32_t pattern_size;
    _Alignas(16) unsigned char pattern[];
} zest_fill;

/* Only for shared memory. */
typedef struct zest_prefetch {
    zest_command header;
    const void *start;
    size_t size;
} zest_prefetch;

/* Writes the device's clock, once all earlier commands are complete. */
typedef struct zest_timestamp {
    zest_command header;
    uint64_t *to; /* memory that the driver allocated, of any kind */
} zest_timestamp;

/* Runs part of a closed regular list, which stays unchanged until the ticket is reached. It holds
 * no replay, no pageable command and no kernel that uses messages. */
typedef struct zest_replay {
    zest_command header;
    zest_run run;
    zest_graph *graph; /* NULL if the device made none */
} zest_replay;
