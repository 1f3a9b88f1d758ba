/* What NVPTX must be told about memory accesses. */
#include "cuda/codegen/lowering.h"

#include <string.h>

static bool loads_an_argument(const zest_lowering *lowering, LLVMValueRef value) {
    if (!LLVMIsALoadInst(value)) return false;
    LLVMValueRef address = LLVMGetOperand(value, 0);
    while (LLVMIsAGetElementPtrInst(address)) address = LLVMGetOperand(address, 0);
    return address == LLVMGetParam(lowering->body, 0);
}

/* SYCL passes pointers inside structures, as generic ones, but the host can name only global
 * memory. A cast there and back tells LLVM's inference so. */
void zest_nvptx_infer_global_pointers(const zest_lowering *lowering) {
    LLVMTypeRef global = LLVMPointerTypeInContext(lowering->context, ZEST_NVPTX_GLOBAL);
    for (LLVMValueRef each = zest_nvptx_first(lowering->body), next; each; each = next) {
        next = zest_nvptx_next(each);
        if (LLVMTypeOf(each) != lowering->pointer ||
            !loads_an_argument(lowering,
                               LLVMIsAIntToPtrInst(each) ? LLVMGetOperand(each, 0) : each))
            continue;
        LLVMPositionBuilderBefore(lowering->builder, next);
        LLVMValueRef there = LLVMBuildAddrSpaceCast(lowering->builder, each, global, "");
        LLVMValueRef back = LLVMBuildAddrSpaceCast(lowering->builder, there, lowering->pointer, "");
        LLVMReplaceAllUsesWith(each, back);
        LLVMSetOperand(there, 0, each);
    }
}

static void fence_before(const zest_lowering *lowering, LLVMValueRef instruction,
                         LLVMAtomicOrdering ordering, unsigned scope) {
    LLVMPositionBuilderBefore(lowering->builder, instruction);
    LLVMBuildFenceSyncScope(lowering->builder, ordering, scope, "");
}

/* Makes an update relaxed, and gives the ordering that it had. */
static LLVMAtomicOrdering relax(LLVMValueRef update) {
    if (LLVMIsAAtomicRMWInst(update)) {
        LLVMAtomicOrdering ordering = LLVMGetOrdering(update);
        LLVMSetOrdering(update, LLVMAtomicOrderingMonotonic);
        return ordering;
    }
    LLVMAtomicOrdering success = LLVMGetCmpXchgSuccessOrdering(update);
    LLVMAtomicOrdering failure = LLVMGetCmpXchgFailureOrdering(update);
    LLVMSetCmpXchgSuccessOrdering(update, LLVMAtomicOrderingMonotonic);
    LLVMSetCmpXchgFailureOrdering(update, LLVMAtomicOrderingMonotonic);
    if (success == LLVMAtomicOrderingRelease && failure == LLVMAtomicOrderingAcquire)
        return LLVMAtomicOrderingAcquireRelease;
    return failure > success ? failure : success;
}

/* LLVM 21 writes every atomic update as relaxed and of device scope. Fences restore the ordering;
 * the scope is widened in the PTX. */
void zest_nvptx_order_atomics(zest_lowering *lowering) {
    const char *name = lowering->target->sync_scopes[ZEST_SCOPE_SYSTEM];
    unsigned system = LLVMGetSyncScopeID(lowering->context, name, strlen(name));
    for (LLVMValueRef each = zest_nvptx_first(lowering->body), next; each; each = next) {
        next = zest_nvptx_next(each);
        if (!LLVMIsAAtomicRMWInst(each) && !LLVMIsAAtomicCmpXchgInst(each)) continue;
        unsigned scope = LLVMGetAtomicSyncScopeID(each);
        lowering->system_atomics |= scope == system;
        LLVMAtomicOrdering ordering = relax(each);
        if (ordering == LLVMAtomicOrderingMonotonic) continue;
        if (ordering != LLVMAtomicOrderingAcquire) fence_before(lowering, each, ordering, scope);
        if (ordering != LLVMAtomicOrderingRelease)
            fence_before(lowering, next, LLVMAtomicOrderingAcquire, scope);
    }
}
