/* Spreads one launch of loaded code over the workers. */
#pragma once

#include "cpu/codegen/loader.h"
#include "cpu/codegen/variant.h"

typedef struct zest_executable {
    zest_variant variant;
    zest_frame frame;
    zest_code code;
    _Atomic uint64_t cycles; /* that 16 work-items took in the last launch, or 0 */
} zest_executable;

/* launch.c, for variants that are not stepping. */
ze_result_t zest_run_units(zest_executable *executable, const zest_facts *facts,
                           const zest_cpu_launch *launch);

/* teams.c, for those that are. */
ze_result_t zest_run_teams(const zest_executable *executable, const zest_cpu_launch *launch);

/* What a work-group needs besides its local memory. */
uint64_t zest_storage_bytes(const zest_executable *executable, const zest_cpu_launch *launch);
