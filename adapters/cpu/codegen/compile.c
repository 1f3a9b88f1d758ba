#include "cpu/codegen/compile.h"

#include "base/log.h"
#include "compiler/cache.h"
#include "cpu/codegen/graph.h"
#include "cpu/codegen/host.h"
#include "cpu/codegen/item.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        ze_result_t tried = (call);                                                                \
        if (tried != ZE_RESULT_SUCCESS) return tried;                                              \
    } while (0)

/* Once the work-group's size is known, more branches fold and more loops have a known length. */
static const char bound_passes[] =
    "function(early-cse," ZEST_COMBINE ",simplifycfg," ZEST_UNROLL ",sroa)";
static const char placed_passes[] =
    "function(early-cse," ZEST_COMBINE ",simplifycfg,loop-mssa(licm),adce)";
/* These keep each wait at the end of its block. */
static const char gang_passes[] = "function(mem2reg,early-cse,adce)";
#define ENTRY_PASSES                                                                               \
    "always-inline,function(sroa,simplifycfg,early-cse<memssa>," ZEST_COMBINE ","                  \
    "loop-mssa(licm),loop(indvars),"
static const char entry_passes[] = ENTRY_PASSES "simplifycfg,adce)";
static const char one_lane_entry_passes[] =
    ENTRY_PASSES "slp-vectorizer,loop(loop-rotate),loop-vectorize," ZEST_COMBINE ",simplifycfg)";

typedef struct job {
    zest_program *program;
    size_t kernel;
    const zest_compiled *shared;
    const zest_variant *variant;
    zest_compiled *result;
    LLVMTargetMachineRef machine;
    zest_build build;
} job;

static ze_result_t run_passes(job *at, const char *pipeline) {
    return zest_ir_run_passes(at->build.module, pipeline, at->machine);
}

/* Takes the buffer, and leaves room for the header before a copy of it. */
static ze_result_t keep(job *at, size_t header_size, LLVMMemoryBufferRef buffer) {
    size_t size = LLVMGetBufferSize(buffer);
    *at->result = (zest_compiled){calloc(1, header_size + size), header_size + size};
    if (at->result->bytes)
        memcpy(at->result->bytes + header_size, LLVMGetBufferStart(buffer), size);
    LLVMDisposeMemoryBuffer(buffer);
    return at->result->bytes ? ZE_RESULT_SUCCESS : zest_build_out_of_memory();
}

static ze_result_t choose_sub_group_size(const zest_kernel_info *info, uint32_t *out_size) {
    uint32_t size = info->required_sub_group_size;
    if (!size || size == ZEST_PRIMARY_SUB_GROUP_SIZE) size = ZEST_CPU_PRIMARY_SUB_GROUP_SIZE;
    *out_size = size;
    if (size >= ZEST_CPU_MIN_SUB_GROUP_SIZE && size <= ZEST_CPU_MAX_SUB_GROUP_SIZE &&
        !(size & (size - 1)))
        return ZE_RESULT_SUCCESS;
    return zest_fail(
        ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
        "the kernel requires sub-group size %u, and the CPU device has 4, 8, 16, 32 and 64", size);
}

static ze_result_t make_kernel(job *at, LLVMContextRef context) {
    const zest_kernel_info *info;
    TRY(zest_program_kernel_info(at->program, at->kernel, &info));
    /* One thread runs a whole cluster, so narrower scopes only bind the compiler. */
    zest_target target = {ZEST_HOST_TRIPLE, ZEST_HOST_DATA_LAYOUT,
                          .sync_scopes = {"singlethread", "singlethread", "singlethread", "", ""}};
    TRY(choose_sub_group_size(info, &target.sub_group_size));
    LLVMModuleRef module;
    TRY(zest_translate_kernel(at->program, at->kernel, &target, context, &module));
    zest_build_init(&at->build, module);
    TRY(zest_simplify(&at->build, at->machine, info));
    TRY(keep(at, sizeof(zest_facts), LLVMWriteBitcodeToMemoryBuffer(module)));
    zest_facts *facts = (zest_facts *)at->result->bytes;
    facts->sub_group_size = target.sub_group_size;
    facts->argument_bytes = info->argument_bytes;
    return zest_survey(&at->build, facts);
}

static ze_result_t read_kernel(job *at, LLVMContextRef context) {
    LLVMMemoryBufferRef bitcode = LLVMCreateMemoryBufferWithMemoryRange(
        at->shared->bytes + sizeof(zest_facts), at->shared->size - sizeof(zest_facts), "", false);
    LLVMModuleRef module;
    bool failed = LLVMParseBitcodeInContext2(context, bitcode, &module);
    LLVMDisposeMemoryBuffer(bitcode);
    if (failed) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    zest_build_init(&at->build, module);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t emit_object(job *at, zest_frame frame) {
    char *message;
    LLVMMemoryBufferRef object;
    if (LLVMTargetMachineEmitToMemoryBuffer(at->machine, at->build.module, LLVMObjectFile, &message,
                                            &object)) {
        zest_log_error("LLVM cannot generate code: %s", message);
        LLVMDisposeMessage(message);
        return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    }
    TRY(keep(at, sizeof frame, object));
    *(zest_frame *)at->result->bytes = frame;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t make_variant(job *at, LLVMContextRef context) {
    zest_build *build = &at->build;
    const zest_facts *facts = (const zest_facts *)at->shared->bytes;
    const zest_variant *variant = at->variant;
    TRY(read_kernel(at, context));
    LLVMValueRef item = zest_bind(build, facts, variant), gang;
    if (variant->group_size[0]) TRY(run_passes(at, bound_passes));
    uint64_t private_bytes;
    TRY(zest_place_privates(build, item, variant, &private_bytes));
    TRY(run_passes(at, placed_passes));
    if (variant->stepping && facts->spins) TRY(zest_add_yields(build, item));
    TRY(zest_vectorise(build, item, variant, &gang));
    TRY(run_passes(at, gang_passes));
    zest_regions regions;
    TRY(zest_split_regions(build, gang, &regions));
    zest_frame frame = zest_add_entry(build, gang, facts, variant, private_bytes, &regions);
    TRY(zest_ir_verify(build->module));
    TRY(run_passes(at, zest_variant_lanes(variant) > 1 ? entry_passes : one_lane_entry_passes));
    return emit_object(at, frame);
}

static ze_result_t make(LLVMContextRef context, void *state) {
    job *at = state;
    at->machine = zest_host_machine();
    ze_result_t result = at->variant ? make_variant(at, context) : make_kernel(at, context);
    if (at->build.module) zest_build_finish(&at->build);
    LLVMDisposeTargetMachine(at->machine);
    return result;
}

static ze_result_t find_or_make(job *at) {
    const zest_host_info *host = zest_host();
    char variant[2 * sizeof *at->variant + 1] = "", *target;
    for (size_t i = 0; at->variant && i < sizeof *at->variant; i++)
        snprintf(variant + 2 * i, 3, "%02x", ((const uint8_t *)at->variant)[i]);
    if (asprintf(&target, "cpu %s %s %s", host->processor, host->features, variant) < 0)
        return zest_build_out_of_memory();
    zest_cache_key key = zest_cache_key_of(at->program, at->kernel, target);
    free(target);

    *at->result = (zest_compiled){0};
    if (zest_cache_load(&key, (void **)&at->result->bytes, &at->result->size))
        return ZE_RESULT_SUCCESS;
    ze_result_t result = zest_ir_with_context(make, at);
    if (result == ZE_RESULT_SUCCESS) {
        zest_cache_store(&key, at->result->bytes, at->result->size);
    } else {
        free(at->result->bytes);
        at->result->bytes = NULL;
    }
    return result;
}

ze_result_t zest_compile_kernel(zest_program *program, size_t kernel, zest_compiled *out_kernel) {
    return find_or_make(&(job){program, kernel, .result = out_kernel});
}

ze_result_t zest_compile_variant(zest_program *program, size_t kernel, const zest_compiled *shared,
                                 const zest_variant *variant, zest_compiled *out_variant) {
    return find_or_make(&(job){program, kernel, shared, variant, out_variant});
}
