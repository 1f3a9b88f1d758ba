/* Math, mostly from NVIDIA's libdevice, which is embedded so that users need no CUDA toolkit. */
#include "base/embed.h"
#include "base/log.h"
#include "cuda/codegen/lowering.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <stdio.h>
#include <string.h>

ZEST_EMBED(zest_libdevice, ZEST_LIBDEVICE);

static const char prefix[] = "__nv_";

LLVMValueRef zest_nvptx_lower_math(const zest_lowering *lowering, LLVMValueRef call) {
    LLVMValueRef arguments[] = {LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)};
    zest_math function = zest_math_of(call);
    switch (function) {
    case ZEST_MATH_native_cos: return zest_nvptx_call(lowering, "cos.approx.ftz.f", *arguments);
    case ZEST_MATH_native_sin: return zest_nvptx_call(lowering, "sin.approx.ftz.f", *arguments);
    case ZEST_MATH_native_exp2: return zest_nvptx_call(lowering, "ex2.approx.ftz.f", *arguments);
    case ZEST_MATH_native_log2: return zest_nvptx_call(lowering, "lg2.approx.ftz.f", *arguments);
    case ZEST_MATH_native_rsqrt: return zest_nvptx_call(lowering, "rsqrt.approx.ftz.f", *arguments);
    default: break;
    }
    LLVMTypeRef type = LLVMTypeOf(call);
    char name[32];
    snprintf(name, sizeof name, "%s%s%s", prefix, zest_math_name(function),
             LLVMGetTypeKind(type) == LLVMFloatTypeKind ? "f" : "");
    return zest_ir_call(lowering->builder, name, type, arguments, LLVMGetNumArgOperands(call));
}

static LLVMValueRef divide(const zest_lowering *lowering, LLVMValueRef a, LLVMValueRef b) {
    LLVMTypeRef type = LLVMTypeOf(a);
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
        return zest_nvptx_call(lowering, "div.full", a, b);
    LLVMBuilderRef builder = lowering->builder;
    LLVMValueRef result = LLVMGetPoison(type);
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++) {
        LLVMValueRef index = zest_nvptx_i32(lowering, i);
        LLVMValueRef part =
            zest_nvptx_call(lowering, "div.full", LLVMBuildExtractElement(builder, a, index, ""),
                            LLVMBuildExtractElement(builder, b, index, ""));
        result = LLVMBuildInsertElement(builder, result, part, index, "");
    }
    return result;
}

/* A division that may go by the reciprocal, as icpx allows by default, need not be rounded
 * correctly. Within 2 ulp it takes a third of the instructions. LLVM sees to cruder ones. */
void zest_nvptx_hasten_divisions(const zest_lowering *lowering) {
    for (LLVMValueRef each = zest_nvptx_first(lowering->body), next; each; each = next) {
        next = zest_nvptx_next(each);
        if (LLVMGetInstructionOpcode(each) != LLVMFDiv || LLVMIsConstant(LLVMGetOperand(each, 1)) ||
            LLVMGetTypeKind(zest_ir_scalar_type(LLVMTypeOf(each))) != LLVMFloatTypeKind)
            continue;
        LLVMFastMathFlags flags = LLVMGetFastMathFlags(each);
        if (!(flags & LLVMFastMathAllowReciprocal) || flags & LLVMFastMathApproxFunc) continue;
        LLVMPositionBuilderBefore(lowering->builder, each);
        LLVMReplaceAllUsesWith(each,
                               divide(lowering, LLVMGetOperand(each, 0), LLVMGetOperand(each, 1)));
        LLVMInstructionEraseFromParent(each);
    }
}

static bool calls_libdevice(LLVMModuleRef module) {
    for (LLVMValueRef each = LLVMGetFirstFunction(module); each; each = LLVMGetNextFunction(each)) {
        size_t length;
        if (strncmp(LLVMGetValueName2(each, &length), prefix, strlen(prefix)) == 0) return true;
    }
    return false;
}

ze_result_t zest_nvptx_link_libdevice(const zest_lowering *lowering) {
    if (!calls_libdevice(lowering->module)) return ZE_RESULT_SUCCESS;
    LLVMMemoryBufferRef bitcode = LLVMCreateMemoryBufferWithMemoryRange(
        zest_libdevice, zest_libdevice_end - zest_libdevice, "libdevice", false);
    LLVMModuleRef library;
    if (LLVMGetBitcodeModuleInContext2(lowering->context, bitcode, &library))
        return zest_fail(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "libdevice cannot be read");
    LLVMSetTarget(library, lowering->target->triple);
    LLVMSetDataLayout(library, lowering->target->data_layout);
    /* With this linkage, only the functions that are called are ever parsed. */
    for (LLVMValueRef each = LLVMGetFirstFunction(library); each; each = LLVMGetNextFunction(each))
        if (!LLVMIsDeclaration(each) && LLVMGetLinkage(each) == LLVMExternalLinkage)
            LLVMSetLinkage(each, LLVMLinkOnceODRLinkage);
    if (LLVMLinkModules2(lowering->module, library))
        return zest_fail(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "libdevice cannot be linked");
    return ZE_RESULT_SUCCESS;
}
