/* The processor that code is generated for. Safe from any thread. */
#pragma once

#include <llvm-c/TargetMachine.h>

/* In the order of ZEST_CPU_ISA's words. */
typedef enum zest_isa { ZEST_ISA_SSE2, ZEST_ISA_SSE4, ZEST_ISA_AVX2, ZEST_ISA_AVX512 } zest_isa;

typedef struct zest_host_info {
    zest_isa isa;
    unsigned vector_bytes;
    const char *processor, *features, *tuning;
} zest_host_info;

const zest_host_info *zest_host(void);

/* The caller disposes of it. */
LLVMTargetMachineRef zest_host_machine(void);

#define ZEST_HOST_TRIPLE "x86_64-unknown-linux-gnu"
#define ZEST_HOST_DATA_LAYOUT                                                                      \
    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
