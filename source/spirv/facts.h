/* What SPIR-V modules say about their kernels. */
#pragma once

#include "base/array.h"

#include <stdint.h>

typedef enum zest_parameter_kind {
    ZEST_PARAMETER_VALUE,
    ZEST_PARAMETER_POINTER,
    ZEST_PARAMETER_LOCAL,
    ZEST_PARAMETER_OTHER, /* an image, a sampler or a pipe */
} zest_parameter_kind;

typedef struct zest_parameter {
    zest_parameter_kind kind;
    uint32_t size; /* in bytes, of a value or a pointer; 0 if the module does not settle it */
} zest_parameter;

/* What a kernel, or anything that it calls, makes use of. */
typedef enum zest_kernel_use {
    ZEST_USES_CLUSTER_SIZE = 1 << 0,
    ZEST_USES_CLUSTER_BARRIER = 1 << 1,
    ZEST_USES_CLUSTER_MAP = 1 << 2,
    ZEST_USES_CLUSTERS = ZEST_USES_CLUSTER_SIZE | ZEST_USES_CLUSTER_BARRIER | ZEST_USES_CLUSTER_MAP,
    ZEST_USES_LINKED_CLUSTERS = 1 << 3, /* one of the above, by way of another module */
    ZEST_USES_GRID_BARRIER = 1 << 4,
    ZEST_USES_PRIMARY_MARKER = 1 << 5,
    ZEST_USES_AUTOMATIC_MARKER = 1 << 6,
} zest_kernel_use;

/* Sizes that the module does not ask for are 0. */
typedef struct zest_kernel_facts {
    char *name;
    zest_parameter *parameters;
    uint32_t parameter_count;
    uint32_t required_group_size[3], max_group_size[3];
    uint32_t sub_group_size; /* a named size is resolved to its number */
    uint32_t uses;           /* of zest_kernel_use */
    char *refusal;           /* why the device cannot run this kernel, or NULL */
    /* The kernel has two more parameters than parameter_count says: see cluster_fallback.h. */
    bool emulates_clusters;
} zest_kernel_facts;

/* Owns all that it points to. Zeroed memory is an empty set. */
typedef ZEST_ARRAY(zest_kernel_facts) zest_kernel_set;

void zest_kernel_set_sort(zest_kernel_set *set);

/* The kernel of this name in a sorted set, or NULL. */
zest_kernel_facts *zest_kernel_set_find(const zest_kernel_set *set, const char *name);
void zest_kernel_set_finish(zest_kernel_set *set);
