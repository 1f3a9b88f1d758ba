/* A SPIR-V kernel as PTX. This header is what the CUDA device sees of the code generator: it needs
 * neither LLVM nor a GPU. Everything is safe from any thread. */
#pragma once

#include "compiler/program.h"

enum {
    ZEST_CUDA_WARP_SIZE = 32,
    ZEST_CUDA_MIN_SUB_GROUP_SIZE = 8,
    ZEST_CUDA_MAX_GROUP_SIZE = 1024,
    ZEST_CUDA_SCRATCH_BYTES = 512, /* of local memory, kept for work-group collectives */
    ZEST_CUDA_MAX_NAME_BYTES = 512,
    ZEST_CUDA_VOLTA = 70,
    ZEST_CUDA_AMPERE = 80,
    ZEST_CUDA_HOPPER = 90,
};

/* What a kernel receives. It takes the block by value, and its batched twin by address. */
typedef struct zest_cuda_parameters {
    /* Unless `progress` is 0, the kernel stores `earlier_ticket` there when it starts. */
    uint64_t progress, earlier_ticket;
    uint64_t globals, messages;
    uint32_t global_offset[3];
    /* A grid that is too tall or deep for CUDA runs in slices. These describe the whole. */
    uint32_t group_count[3], first_group[3];
    _Alignas(16) unsigned char arguments[ZEST_MAX_ARGUMENT_BYTES];
} zest_cuda_parameters;

static inline size_t zest_cuda_parameter_bytes(const zest_kernel_info *info) {
    return (offsetof(zest_cuda_parameters, arguments) + info->argument_bytes + 15) & ~(size_t)15;
}

/* Unusual launches get code of their own, so that the usual ones do not pay for them. */
typedef enum zest_cuda_variant {
    ZEST_CUDA_WIDE = 1,    /* global ids need more than 31 bits */
    ZEST_CUDA_RAGGED = 2,  /* collectives meet a work-group that ends in part of a warp */
    ZEST_CUDA_CROWDED = 4, /* the work-group fits only if each work-item has fewer registers */
    ZEST_CUDA_VARIANT_COUNT = 8
} zest_cuda_variant;

typedef struct zest_cuda_request {
    zest_program *program;
    size_t kernel;
    const zest_kernel_info *info;
    unsigned architecture; /* 90 for sm_90 */
    unsigned variant;      /* zest_cuda_variant bits */
} zest_cuda_request;

typedef struct zest_cuda_entries {
    char name[ZEST_CUDA_MAX_NAME_BYTES];
    char batched_name[ZEST_CUDA_MAX_NAME_BYTES]; /* empty if the kernel is too long to gain */
    bool needs_whole_warps;                      /* otherwise ask for ZEST_CUDA_RAGGED */
} zest_cuda_entries;

/* 0 if the kernel requires a size that warps cannot give. */
uint32_t zest_cuda_sub_group_size(const zest_kernel_info *info);

/* The caller frees `*out_ptx`. From Hopper on, each entry first waits for the kernel before it, so
 * it may be launched as a programmatic dependent. */
ze_result_t zest_cuda_generate(const zest_cuda_request *request, zest_cuda_entries *out_entries,
                               char **out_ptx);
