#include "cpu/codegen/host.h"

#include "base/settings.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <pthread.h>

static zest_host_info host;

static zest_isa native_isa(void) {
    if (__builtin_cpu_supports("x86-64-v4")) return ZEST_ISA_AVX512;
    if (__builtin_cpu_supports("x86-64-v3")) return ZEST_ISA_AVX2;
    return __builtin_cpu_supports("x86-64-v2") ? ZEST_ISA_SSE4 : ZEST_ISA_SSE2;
}

static void describe_host(void) {
    static const char *const levels[] = {"x86-64", "x86-64-v2", "x86-64-v3"};
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    /* Scheduling a block takes time quadratic in its memory accesses, up to this many. */
    const char *const options[] = {"zest", "-dag-maps-huge-region=100"};
    LLVMParseCommandLineOptions(2, options, NULL);

    zest_isa native = native_isa(), limit = (zest_isa)zest_setting_number(ZEST_SETTING_CPU_ISA);
    host.isa = native < limit ? native : limit;
    host.vector_bytes = host.isa == ZEST_ISA_AVX512 ? 64 : host.isa == ZEST_ISA_AVX2 ? 32 : 16;
    host.processor = limit < native ? levels[limit] : LLVMGetHostCPUName();
    host.features = limit < native ? "" : LLVMGetHostCPUFeatures();
    /* LLVM's models of AMD's cores schedule twice, in quadratic time, and the code is no faster. */
    host.tuning = host.isa == ZEST_ISA_AVX512 ? "icelake-server" : "haswell";
}

const zest_host_info *zest_host(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_host);
    return &host;
}

LLVMTargetMachineRef zest_host_machine(void) {
    const zest_host_info *info = zest_host();
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), ZEST_HOST_TRIPLE,
                                   info->processor, info->features, LLVMCodeGenLevelDefault,
                                   LLVMRelocPIC, LLVMCodeModelSmall);
}
