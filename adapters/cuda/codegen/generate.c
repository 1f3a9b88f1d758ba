/* The way from SPIR-V to PTX. */
#include "base/array.h"
#include "base/log.h"
#include "cuda/codegen/lowering.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char triple[] = "nvptx64-nvidia-cuda";

/* A longer kernel outlasts its own launch, so a batched twin would only double the compile time. */
enum { MAX_BATCHED_INSTRUCTIONS = 1500, INSTRUCTIONS_PER_MATH_CALL = 50 };

typedef struct job {
    const zest_cuda_request *request;
    zest_cuda_entries *entries;
    LLVMTargetMachineRef machine;
    zest_target target;
    char *ptx;
} job;

uint32_t zest_cuda_sub_group_size(const zest_kernel_info *info) {
    uint32_t size = info->required_sub_group_size;
    if (!size || size == ZEST_PRIMARY_SUB_GROUP_SIZE) return ZEST_CUDA_WARP_SIZE;
    return size >= ZEST_CUDA_MIN_SUB_GROUP_SIZE && ZEST_CUDA_WARP_SIZE % size == 0 ? size : 0;
}

static bool gains_from_batching(const zest_lowering *lowering) {
    size_t length = 0;
    for (LLVMValueRef each = zest_nvptx_first(lowering->body); each; each = zest_nvptx_next(each))
        length += zest_primitive_of(each) == ZEST_PRIMITIVE_MATH ? INSTRUCTIONS_PER_MATH_CALL : 1;
    const zest_kernel_info *info = lowering->request->info;
    return length <= MAX_BATCHED_INSTRUCTIONS && !info->uses_clusters && !info->uses_grid_barrier;
}

/* Copies the text, giving every atomic update system scope if one of them needs it. */
static char *copy_ptx(const char *text, size_t size, bool system_atomics) {
    static const char update[] = "\tatom.";
    char *copy = NULL;
    size_t copy_size;
    FILE *stream = open_memstream(&copy, &copy_size);
    if (!stream) return NULL;
    const char *end = text + size, *found;
    while (system_atomics && (found = memmem(text, end - text, update, strlen(update)))) {
        fprintf(stream, "%.*s%ssys.", (int)(found - text), text, update);
        text = found + strlen(update);
    }
    fwrite(text, 1, end - text, stream);
    bool failed = ferror(stream);
    if (fclose(stream) == 0 && !failed) return copy;
    free(copy);
    return NULL;
}

static ze_result_t emit(job *work, const zest_lowering *lowering) {
    char *problem = NULL;
    LLVMMemoryBufferRef text;
    if (LLVMTargetMachineEmitToMemoryBuffer(work->machine, lowering->module, LLVMAssemblyFile,
                                            &problem, &text)) {
        zest_log_error("LLVM wrote no PTX: %s", problem);
        LLVMDisposeMessage(problem);
        return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    }
    work->ptx =
        copy_ptx(LLVMGetBufferStart(text), LLVMGetBufferSize(text), lowering->system_atomics);
    LLVMDisposeMemoryBuffer(text);
    return work->ptx
               ? ZE_RESULT_SUCCESS
               : zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for a kernel's PTX");
}

static ze_result_t lower_and_emit(job *work, zest_lowering *lowering) {
    ze_result_t result = zest_ir_run_passes(
        lowering->module, "always-inline,globaldce,function(sroa,early-cse,simplifycfg)",
        work->machine);
    if (result != ZE_RESULT_SUCCESS) return result;
    lowering->body = LLVMGetNamedFunction(lowering->module, "zest.kernel");
    bool batched = gains_from_batching(lowering);
    zest_nvptx_infer_global_pointers(lowering);
    zest_nvptx_order_atomics(lowering);
    zest_nvptx_hasten_divisions(lowering);
    zest_nvptx_lower_primitives(lowering);
    result = zest_nvptx_link_libdevice(lowering);
    if (result != ZE_RESULT_SUCCESS) return result;
    zest_nvptx_add_entries(lowering, batched);
    result = zest_ir_verify(lowering->module);
    if (result != ZE_RESULT_SUCCESS) return result;
    result = zest_ir_run_passes(lowering->module,
                                "function(infer-address-spaces),always-inline,default<O3>",
                                work->machine);
    if (result == ZE_RESULT_SUCCESS) result = zest_nvptx_split_vectors(lowering, work->machine);
    return result == ZE_RESULT_SUCCESS ? emit(work, lowering) : result;
}

static ze_result_t generate_in(LLVMContextRef context, void *state) {
    job *work = state;
    zest_lowering lowering = {
        .request = work->request,
        .target = &work->target,
        .entries = work->entries,
        .context = context,
        .nothing = LLVMVoidTypeInContext(context),
        .i1 = LLVMInt1TypeInContext(context),
        .i8 = LLVMInt8TypeInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
        .pointer = LLVMPointerTypeInContext(context, 0),
    };
    ze_result_t result = zest_translate_kernel(work->request->program, work->request->kernel,
                                               &work->target, context, &lowering.module);
    if (result != ZE_RESULT_SUCCESS) return result;
    lowering.builder = LLVMCreateBuilderInContext(context);
    result = lower_and_emit(work, &lowering);
    LLVMDisposeBuilder(lowering.builder);
    LLVMDisposeModule(lowering.module);
    return result;
}

static void register_target(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    /* GPU code is written for a compiler that unrolls boldly: it keeps arrays in registers and
     * loads in flight. Only pipelines at O3, which the CPU does not use, read this option. */
    const char *options[] = {"zest", "-unroll-threshold-aggressive=1200"};
    LLVMParseCommandLineOptions(ZEST_COUNT(options), options, NULL);
}

/* PTX for one generation runs on all later ones, so only those that add what we use are named. */
static LLVMTargetMachineRef create_machine(unsigned architecture) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_target);
    const char *processor = architecture >= ZEST_CUDA_HOPPER   ? "sm_90"
                            : architecture >= ZEST_CUDA_AMPERE ? "sm_80"
                                                               : "sm_70";
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), triple, processor, "+ptx80",
                                   LLVMCodeGenLevelAggressive, LLVMRelocDefault,
                                   LLVMCodeModelDefault);
}

ze_result_t zest_cuda_generate(const zest_cuda_request *request, zest_cuda_entries *out_entries,
                               char **out_ptx) {
    uint32_t sub_group_size = zest_cuda_sub_group_size(request->info);
    if (!sub_group_size)
        return zest_fail(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
                         "kernel %s requires sub-group size %u; an NVIDIA GPU has 8, 16 and 32",
                         request->info->name, request->info->required_sub_group_size);
    *out_entries = (zest_cuda_entries){0};
    LLVMTargetMachineRef machine = create_machine(request->architecture);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    char *layout_text = LLVMCopyStringRepOfTargetData(layout);
    const char *cluster = request->architecture >= ZEST_CUDA_HOPPER ? "cluster" : "block";
    job work = {request, out_entries, machine,
                .target = {triple, layout_text, ZEST_NVPTX_GLOBAL, ZEST_NVPTX_SHARED,
                           .sync_scopes = {"block", "block", cluster, "device", ""},
                           .sub_group_size = sub_group_size}};
    ze_result_t result = zest_ir_with_context(generate_in, &work);
    LLVMDisposeMessage(layout_text);
    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(machine);
    if (result == ZE_RESULT_SUCCESS)
        *out_ptx = work.ptx;
    else
        free(work.ptx);
    return result;
}
