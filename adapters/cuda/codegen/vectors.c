/* The GPU computes on scalars, and on pairs of halves. LLVM 21 and ptxas both miscompile some other
 * short vectors (narrowing a float2 into memory, adding a constant to a short2), so none is left
 * for them to see. */
#include "cuda/codegen/lowering.h"

#include <string.h>

static bool is_pair_of_halves(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind && LLVMGetVectorSize(type) == 2 &&
           LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMHalfTypeKind;
}

static bool is_call_to(LLVMValueRef instruction, const char *intrinsic) {
    LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
    return LLVMIsAFunction(callee) &&
           LLVMGetIntrinsicID(callee) == LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic));
}

/* Without a rounding mode, ptxas may fuse a product with a sum. */
static const char *paired_instruction(LLVMValueRef instruction) {
    if (!is_pair_of_halves(LLVMTypeOf(instruction))) return NULL;
    if (is_call_to(instruction, "llvm.fma") || is_call_to(instruction, "llvm.fmuladd"))
        return "fma.rn.f16x2 $0, $1, $2, $3;";
    if (!LLVMIsABinaryOperator(instruction)) return NULL;
    bool fuses = LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowContract;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMFAdd: return fuses ? "add.f16x2 $0, $1, $2;" : "add.rn.f16x2 $0, $1, $2;";
    case LLVMFSub: return fuses ? "sub.f16x2 $0, $1, $2;" : "sub.rn.f16x2 $0, $1, $2;";
    case LLVMFMul: return fuses ? "mul.f16x2 $0, $1, $2;" : "mul.rn.f16x2 $0, $1, $2;";
    default: return NULL;
    }
}

/* The scalariser leaves assembly alone. */
static void keep_pairs(const zest_lowering *lowering, LLVMValueRef function) {
    LLVMBuilderRef builder = lowering->builder;
    for (LLVMValueRef each = zest_nvptx_first(function), next; each; each = next) {
        next = zest_nvptx_next(each);
        const char *code = paired_instruction(each);
        if (!code) continue;
        LLVMPositionBuilderBefore(builder, each);
        unsigned count = LLVMIsACallInst(each) ? 3 : 2;
        LLVMValueRef words[3];
        for (unsigned i = 0; i < count; i++)
            words[i] = LLVMBuildBitCast(builder, LLVMGetOperand(each, i), lowering->i32, "");
        LLVMValueRef word = zest_nvptx_assembly(lowering, lowering->i32, code,
                                                count == 3 ? "=r,r,r,r" : "=r,r,r", words, count);
        LLVMReplaceAllUsesWith(each, LLVMBuildBitCast(builder, word, LLVMTypeOf(each), ""));
        LLVMInstructionEraseFromParent(each);
    }
}

ze_result_t zest_nvptx_split_vectors(const zest_lowering *lowering, LLVMTargetMachineRef machine) {
    LLVMModuleRef module = lowering->module;
    ze_result_t result = zest_ir_run_passes(module, "function(scalarizer<min-bits=32>)", machine);
    if (result != ZE_RESULT_SUCCESS) return result;
    for (LLVMValueRef each = LLVMGetFirstFunction(module); each; each = LLVMGetNextFunction(each))
        if (!LLVMIsDeclaration(each)) keep_pairs(lowering, each);
    return zest_ir_run_passes(module, "function(scalarizer,early-cse)", machine);
}
