/* A parallel loop on the cores of the affinity mask. Any number of threads may run loops at once:
 * each works on its own loop, and idle workers join in. Workers start when first needed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Some of the process's cores, by their positions in its affinity mask. */
typedef struct zest_cores {
    uint32_t first, count;
} zest_cores;

/* The cores of the affinity mask. */
uint32_t zest_workers_core_count(void);

/* Limits the workers that join this thread's later loops. A count of 0 means all cores. */
void zest_workers_confine(zest_cores cores);

/* The most threads that take part in a loop of this thread, itself included. */
uint32_t zest_workers_count(void);

typedef void zest_loop_body(void *context, uint64_t begin, uint64_t end);

/* Calls `body` on ranges that together cover [0, count), and returns when all are done. Each starts
 * at a multiple of `grain`, and has `grain` elements but for the last. If `count <= grain`, that is
 * one call on this thread, and nobody is woken. Each thread starts on its own contiguous share, the
 * same in every loop of that count, and then takes from the others'. Loops do not nest. */
void zest_workers_run(uint64_t count, uint64_t grain, zest_loop_body *body, void *context);

/* This thread's scratch memory, aligned to a page, or NULL if memory ran out. It is valid until the
 * thread's next call, which does not keep the contents if it has to grow. */
void *zest_workers_scratch(size_t size);
