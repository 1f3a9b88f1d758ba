/* The cluster functions in plain SPIR-V, for a driver that does not define them.
 *
 * A kernel that uses them gets two more parameters (ur/cluster_fallback.h) and first stores both in
 * work-group variables, where the functions find them however deep the call. Every work-item stores
 * the same values, so no barrier is needed before they are read. */
#pragma once

#include "spirv/call_graph.h"
#include "spirv/writer.h"

/* Zero all but `index` and `next_id` to start. The sections are for the caller to place and free.
 */
typedef struct zest_cluster_code {
    const zest_spirv_index *index;
    uint32_t *next_id;
    zest_spirv_section decorations, globals, functions;

    uint32_t bool_type, int_type, long_type, long3_type, counter_pointer_type;
    uint32_t shape, counters;                                     /* work-group variables */
    uint32_t local_index, group_id, group_count;                  /* built-in variables */
    uint32_t shape_parameter, counters_parameter, parameter_type; /* of the kernel being written */
} zest_cluster_code;

/* Comes before the functions below. */
zest_spirv_status zest_cluster_code_declare(zest_cluster_code *code);

/* Defines the function that a cluster import declares, under the same id. */
zest_spirv_status zest_cluster_code_define(zest_cluster_code *code, const zest_function *import);

/* The pieces of a kernel that uses cluster functions. Each is appended to `out`. */
void zest_cluster_code_entry_point(const zest_cluster_code *code, const uint32_t *entry,
                                   zest_spirv_section *out);
void zest_cluster_code_kernel(zest_cluster_code *code, const zest_function *kernel,
                              zest_spirv_section *out);
void zest_cluster_code_parameters(zest_cluster_code *code, zest_spirv_section *out);
void zest_cluster_code_prologue(const zest_cluster_code *code, zest_spirv_section *out);
