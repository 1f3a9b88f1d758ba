/* Positions, memory and barriers in NVPTX's terms. */
#include "cuda/codegen/lowering.h"

#include <string.h>

#define FIELD ZEST_NVPTX_FIELD

static bool has_clusters(const zest_lowering *lowering) {
    return lowering->request->architecture >= ZEST_CUDA_HOPPER;
}

/* The body has the address of the arguments, and the other parameters lie before them. */
static LLVMValueRef parameter(const zest_lowering *lowering, LLVMTypeRef type, int64_t offset) {
    return zest_nvptx_load(lowering, type, LLVMGetParam(lowering->body, 0),
                           offset - FIELD(arguments));
}

static LLVMValueRef axis_parameter(const zest_lowering *lowering, int64_t offset, unsigned axis) {
    return parameter(lowering, lowering->i32, offset + axis * (int64_t)sizeof(uint32_t));
}

/* Widens an id or an offset, which only a wide variant lets reach 2^31. */
static LLVMValueRef widen(const zest_lowering *lowering, LLVMValueRef value) {
    LLVMValueRef wide = LLVMBuildZExt(lowering->builder, value, lowering->i64, "");
    if (LLVMIsAZExtInst(wide)) LLVMSetNNeg(wide, !(lowering->request->variant & ZEST_CUDA_WIDE));
    return wide;
}

static LLVMValueRef group_id(const zest_lowering *lowering, unsigned axis) {
    LLVMValueRef id = zest_nvptx_register(lowering, "ctaid", axis);
    if (axis == 0) return id;
    return LLVMBuildNUWAdd(lowering->builder, id,
                           axis_parameter(lowering, FIELD(first_group), axis), "");
}

static LLVMValueRef global_id(const zest_lowering *lowering, unsigned axis) {
    LLVMBuilderRef builder = lowering->builder;
    LLVMValueRef terms[] = {group_id(lowering, axis), zest_nvptx_local_size(lowering, axis),
                            zest_nvptx_register(lowering, "tid", axis),
                            axis_parameter(lowering, FIELD(global_offset), axis)};
    bool wide = lowering->request->variant & ZEST_CUDA_WIDE;
    for (unsigned i = 0; wide && i < 4; i++) terms[i] = widen(lowering, terms[i]);
    LLVMValueRef id = LLVMBuildNUWMul(builder, terms[0], terms[1], "");
    id = LLVMBuildNUWAdd(builder, LLVMBuildNUWAdd(builder, id, terms[2], ""), terms[3], "");
    return wide ? id : widen(lowering, id);
}

/* Variables and local arguments share CUDA's dynamic block, which alone can exceed 48 KB. */
static LLVMValueRef local_memory(const zest_lowering *lowering) {
    static const char name[] = "zest_local_memory";
    LLVMValueRef memory = LLVMGetNamedGlobal(lowering->module, name);
    if (memory) return memory;
    memory = LLVMAddGlobalInAddressSpace(lowering->module, LLVMArrayType2(lowering->i8, 0), name,
                                         ZEST_NVPTX_SHARED);
    LLVMSetAlignment(memory, 128);
    return memory;
}

/* CUDA gives a cooperative launch a workspace, whose second word is the barrier. The arrivals add
 * up to 2^31, so the last one flips the top bit and leaves the rest ready for the next barrier. */
static void grid_barrier(const zest_lowering *lowering) {
    static const char code[] =
        "{\n"
        ".reg .pred p; .reg .b32 a, b, step, before; .reg .b64 word;\n"
        "bar.sync 0;\n"
        "setp.ne.u32 p, $0, 0; @p bra passed;\n"
        "mov.u32 a, %envreg2; mov.u32 b, %envreg1; mov.b64 word, {a, b};\n"
        "setp.eq.u32 p, $1, 0; sub.u32 step, 0x80000001, $2; selp.u32 step, step, 1, p;\n"
        "atom.release.gpu.add.u32 before, [word + 4], step;\n"
        "waiting:\n"
        "ld.acquire.gpu.u32 a, [word + 4];\n"
        "xor.b32 a, a, before; setp.ge.s32 p, a, 0; @p bra waiting;\n"
        "passed:\n"
        "barrier.sync 0;\n"
        "}";
    LLVMBuilderRef builder = lowering->builder;
    LLVMValueRef ids = zest_nvptx_i32(lowering, 0), count = zest_nvptx_i32(lowering, 1);
    for (unsigned axis = 0; axis < 3; axis++) {
        ids = LLVMBuildOr(builder, ids, zest_nvptx_register(lowering, "ctaid", axis), "");
        count = LLVMBuildMul(builder, count, zest_nvptx_register(lowering, "nctaid", axis), "");
    }
    LLVMValueRef local_id = zest_nvptx_linear_local_id(lowering);
    LLVMValueRef call = zest_nvptx_assembly(lowering, lowering->nothing, code, "r,r,r,~{memory}",
                                            ZEST_VALUES(local_id, ids, count));
    unsigned convergent = LLVMGetEnumAttributeKindForName("convergent", strlen("convergent"));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(lowering->context, convergent, 0));
}

static void barrier(const zest_lowering *lowering, zest_scope scope) {
    if (scope > ZEST_SCOPE_CLUSTER) {
        grid_barrier(lowering);
    } else if (scope == ZEST_SCOPE_CLUSTER && has_clusters(lowering)) {
        zest_nvptx_call_bare(lowering, "barrier.cluster.arrive");
        zest_nvptx_call_bare(lowering, "barrier.cluster.wait");
    } else {
        zest_nvptx_call(lowering, "barrier.cta.sync.aligned.all", zest_nvptx_i32(lowering, 0));
    }
}

/* Hardware barriers stop counting a thread that has left. The grid barrier would wait for ever, so
 * there the whole kernel ends. */
static void stop(const zest_lowering *lowering) {
    if (!lowering->request->info->uses_grid_barrier) {
        zest_nvptx_call_bare(lowering, "exit");
        return;
    }
    zest_nvptx_call_bare(lowering, "membar.sys");
    zest_ir_intrinsic(lowering->builder, "llvm.trap", NULL, 0, NULL, 0);
}

/* Before Hopper, each work-group is a cluster of one. */
static LLVMValueRef lower_cluster(const zest_lowering *lowering, LLVMValueRef call) {
    LLVMValueRef first = LLVMGetOperand(call, 0);
    switch (zest_primitive_of(call)) {
    case ZEST_PRIMITIVE_CLUSTER_SIZE:
        if (!has_clusters(lowering)) return zest_nvptx_i32(lowering, 1);
        return zest_nvptx_register(lowering, "cluster.nctaid", zest_ir_constant_argument(call, 0));
    case ZEST_PRIMITIVE_CLUSTER_MAP:
        if (!has_clusters(lowering)) return first;
        return zest_nvptx_call(lowering, "mapa", first, LLVMGetOperand(call, 1));
    default:
        if (!has_clusters(lowering)) return zest_nvptx_i32(lowering, 0);
        return zest_nvptx_call(lowering, "getctarank", first);
    }
}

static LLVMValueRef lower_position(const zest_lowering *lowering, LLVMValueRef call) {
    unsigned axis = zest_ir_constant_argument(call, 0);
    switch (zest_primitive_of(call)) {
    case ZEST_PRIMITIVE_GLOBAL_ID: return global_id(lowering, axis);
    case ZEST_PRIMITIVE_GLOBAL_OFFSET:
        return widen(lowering, axis_parameter(lowering, FIELD(global_offset), axis));
    case ZEST_PRIMITIVE_LOCAL_ID: return zest_nvptx_register(lowering, "tid", axis);
    case ZEST_PRIMITIVE_LOCAL_SIZE: return zest_nvptx_local_size(lowering, axis);
    case ZEST_PRIMITIVE_GROUP_ID: return group_id(lowering, axis);
    default: return axis_parameter(lowering, FIELD(group_count), axis);
    }
}

static LLVMValueRef lower(zest_lowering *lowering, LLVMValueRef call) {
    switch (zest_primitive_of(call)) {
    case ZEST_PRIMITIVE_GLOBAL_ID:
    case ZEST_PRIMITIVE_GLOBAL_OFFSET:
    case ZEST_PRIMITIVE_LOCAL_ID:
    case ZEST_PRIMITIVE_LOCAL_SIZE:
    case ZEST_PRIMITIVE_GROUP_ID:
    case ZEST_PRIMITIVE_GROUP_COUNT: return lower_position(lowering, call);
    case ZEST_PRIMITIVE_CLUSTER_SIZE:
    case ZEST_PRIMITIVE_CLUSTER_MAP:
    case ZEST_PRIMITIVE_CLUSTER_RANK_OF: return lower_cluster(lowering, call);
    case ZEST_PRIMITIVE_LOCAL_MEMORY: return local_memory(lowering);
    case ZEST_PRIMITIVE_GLOBALS: return parameter(lowering, LLVMTypeOf(call), FIELD(globals));
    case ZEST_PRIMITIVE_MESSAGES: return parameter(lowering, LLVMTypeOf(call), FIELD(messages));
    case ZEST_PRIMITIVE_IS_LOCAL:
        return zest_nvptx_call(lowering, "isspacep.shared", LLVMGetOperand(call, 0));
    case ZEST_PRIMITIVE_IS_PRIVATE:
        return zest_nvptx_call(lowering, "isspacep.local", LLVMGetOperand(call, 0));
    case ZEST_PRIMITIVE_MATH: return zest_nvptx_lower_math(lowering, call);
    case ZEST_PRIMITIVE_STOP: stop(lowering); return NULL;
    case ZEST_PRIMITIVE_BARRIER: {
        zest_scope scope = (zest_scope)zest_ir_constant_argument(call, 0);
        if (scope == ZEST_SCOPE_SUB_GROUP) return zest_nvptx_lower_collective(lowering, call);
        barrier(lowering, scope);
        return NULL;
    }
    default: return zest_nvptx_lower_collective(lowering, call);
    }
}

void zest_nvptx_lower_primitives(zest_lowering *lowering) {
    for (LLVMValueRef call = zest_nvptx_first(lowering->body), next; call; call = next) {
        next = zest_nvptx_next(call);
        if (zest_primitive_of(call) == ZEST_PRIMITIVE_NONE) continue;
        LLVMPositionBuilderBefore(lowering->builder, call);
        LLVMValueRef value = lower(lowering, call);
        if (value) LLVMReplaceAllUsesWith(call, value);
        LLVMInstructionEraseFromParent(call);
    }
}
