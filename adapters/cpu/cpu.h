/* The parts of the CPU device. See driver/backend.h for what each operation must do. */
#pragma once

#include "cpu/workers.h"
#include "driver/backend.h"

/* A kernel from SPIR-V or in C. */
typedef struct zest_cpu_code {
    zest_code code;
    ze_result_t (*run)(const zest_launch *launch);
} zest_cpu_code;

#define ZEST_CPU_OPERATION(name) __typeof__(*zest_cpu_backend.name) zest_cpu_##name

ZEST_CPU_OPERATION(free_bytes);
ZEST_CPU_OPERATION(allocate);
ZEST_CPU_OPERATION(release);
ZEST_CPU_OPERATION(reserve);
ZEST_CPU_OPERATION(unreserve);
ZEST_CPU_OPERATION(physical_create);
ZEST_CPU_OPERATION(physical_destroy);
ZEST_CPU_OPERATION(map);
ZEST_CPU_OPERATION(unmap);
ZEST_CPU_OPERATION(protect);

ZEST_CPU_OPERATION(library_open);
ZEST_CPU_OPERATION(library_close);
void zest_c_kernel_suggest_group_size(const zest_device *device, const uint32_t global_size[3],
                                      uint32_t out_size[3]);

/* The last level's. Set before any work runs. */
extern size_t zest_cpu_cache_bytes;

void zest_cpu_copy(const zest_copy *copy);
void zest_cpu_fill(const zest_fill *fill);
