/* A SPIR-V kernel as native code for this processor, and its launches. This header is what the CPU
 * device sees of the code generator; it needs no LLVM. Everything is safe from any thread.
 * zest_last_error() explains each failure. */
#pragma once

#include "compiler/program.h"

typedef struct zest_cpu_kernel zest_cpu_kernel;

enum {
    ZEST_CPU_MIN_SUB_GROUP_SIZE = 4, /* every power of two up to the maximum works */
    ZEST_CPU_MAX_SUB_GROUP_SIZE = 64,
    ZEST_CPU_PRIMARY_SUB_GROUP_SIZE = 16,
    ZEST_CPU_MAX_GROUP_SIZE = 8192, /* in all, and on each axis */
    ZEST_CPU_MAX_CLUSTER_SIZE = 64,
    ZEST_CPU_MAX_LOCAL_BYTES = 1 << 20,
};

/* The caller has checked the launch against the limits above and the kernel's requirements. */
typedef struct zest_cpu_launch {
    const void *arguments; /* the argument block */
    void *globals;
    zest_messages *messages;
    uint64_t global_offset[3];
    uint32_t group_size[3], group_count[3];
    uint32_t cluster_size[3]; /* 0 counts as 1 */
    uint32_t local_bytes;     /* of the variables and the local arguments together */
    bool cooperative;
} zest_cpu_launch;

/* Compiles the kernel, or finds it in the cache. The program must outlive the result. */
ze_result_t zest_cpu_kernel_create(zest_program *program, size_t index,
                                   zest_cpu_kernel **out_kernel);
void zest_cpu_kernel_destroy(zest_cpu_kernel *kernel);

uint32_t zest_cpu_kernel_sub_group_size(const zest_cpu_kernel *kernel);

/* The private memory of one work-item. */
uint32_t zest_cpu_kernel_private_bytes(const zest_cpu_kernel *kernel);

/* A group size that divides the global size. The caller handles a required size itself. */
void zest_cpu_kernel_suggest_group_size(const zest_cpu_kernel *kernel,
                                        const uint32_t global_size[3], uint32_t out_size[3]);

/* The most work-groups in a cooperative launch. `group_size` is the product of the axes. */
uint32_t zest_cpu_kernel_cooperative_limit(const zest_cpu_kernel *kernel, uint32_t group_size,
                                           uint32_t local_bytes);

/* Does the compiling that the launch would do. */
ze_result_t zest_cpu_kernel_prepare(zest_cpu_kernel *kernel, const zest_cpu_launch *launch);

/* Runs the launch to its end, on the calling thread and the workers. The first launch of a
 * kind, such as with a new group size, finishes compiling the kernel. A failed assert is not a
 * failure here: it is in the messages. */
ze_result_t zest_cpu_kernel_run(zest_cpu_kernel *kernel, const zest_cpu_launch *launch);
