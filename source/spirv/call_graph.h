/* The functions of modules that are linked together, and what each of them reaches. */
#pragma once

#include "base/array.h"
#include "spirv/index.h"

/* The functions that Zest knows by name. */
typedef enum zest_function_role {
    ZEST_ROLE_NONE,
    ZEST_ROLE_MARKER,
    ZEST_ROLE_CLUSTER_SIZE,
    ZEST_ROLE_CLUSTER_BARRIER,
    ZEST_ROLE_CLUSTER_MAP, /* and its inverse */
} zest_function_role;

/* A kernel's execution modes. */
typedef struct zest_kernel_modes {
    uint32_t required_group_size[3], max_group_size[3];
    uint32_t sub_group_size;
    bool has_sub_group_size, primary;
    const char *unsupported; /* describes a mode that no device has */
} zest_kernel_modes;

typedef struct zest_function {
    const uint32_t *start; /* its OpFunction, which its parameters follow */
    uint32_t parameter_count;
    zest_function_role role;
    uint32_t uses; /* of zest_kernel_use */
    bool called;
    zest_kernel_modes modes;

    /* What patching makes of a kernel. */
    const char *kernel_name;
    uint32_t resolved_sub_group_size;
    bool emulates_clusters;

    uint32_t first_call; /* of those that lead here, counting from 1 */
    bool pending;
} zest_function;

typedef struct zest_call {
    uint32_t caller, next;
    bool crosses_modules;
} zest_call;

/* Zeroed memory is an empty graph. Function 0 stands for every call through a pointer. */
typedef struct zest_call_graph {
    ZEST_ARRAY(zest_function) functions;
    ZEST_ARRAY(zest_call) calls;
} zest_call_graph;

/* Also sets `function` in the indexes. */
zest_spirv_status zest_call_graph_init(zest_call_graph *graph, zest_spirv_index *indexes,
                                       size_t count);
void zest_call_graph_finish(zest_call_graph *graph);

/* NULL unless the id is a function. */
zest_function *zest_call_graph_find(const zest_call_graph *graph, const zest_spirv_index *index,
                                    uint32_t id);
