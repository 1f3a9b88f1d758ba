#include "cuda/codegen/lowering.h"

#include <stdio.h>
#include <string.h>

LLVMValueRef zest_nvptx_first(LLVMValueRef function) {
    return LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
}

LLVMValueRef zest_nvptx_next(LLVMValueRef instruction) {
    LLVMValueRef next = LLVMGetNextInstruction(instruction);
    if (next) return next;
    LLVMBasicBlockRef block = LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction));
    return block ? LLVMGetFirstInstruction(block) : NULL;
}

LLVMValueRef zest_nvptx_assembly(const zest_lowering *lowering, LLVMTypeRef result,
                                 const char *code, const char *constraints, LLVMValueRef *arguments,
                                 size_t count) {
    LLVMTypeRef types[ZEST_IR_MAX_ARGUMENTS];
    for (size_t i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
    LLVMValueRef assembly =
        LLVMGetInlineAsm(type, code, strlen(code), constraints, strlen(constraints),
                         result == lowering->nothing, false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(lowering->builder, type, assembly, arguments, count, "");
}

LLVMValueRef zest_nvptx_i32(const zest_lowering *lowering, int64_t value) {
    return zest_ir_int(lowering->i32, value);
}

LLVMValueRef zest_nvptx_at(const zest_lowering *lowering, LLVMValueRef pointer, int64_t bytes) {
    LLVMValueRef offset = zest_ir_int(lowering->i64, bytes);
    return LLVMBuildInBoundsGEP2(lowering->builder, lowering->i8, pointer, &offset, 1, "");
}

LLVMValueRef zest_nvptx_load(const zest_lowering *lowering, LLVMTypeRef type, LLVMValueRef pointer,
                             int64_t bytes) {
    return LLVMBuildLoad2(lowering->builder, type, zest_nvptx_at(lowering, pointer, bytes), "");
}

LLVMValueRef zest_nvptx_register(const zest_lowering *lowering, const char *name, unsigned axis) {
    char intrinsic[64];
    snprintf(intrinsic, sizeof intrinsic, "llvm.nvvm.read.ptx.sreg.%s.%c", name, "xyz"[axis]);
    return zest_ir_intrinsic(lowering->builder, intrinsic, NULL, 0, NULL, 0);
}

LLVMValueRef zest_nvptx_local_size(const zest_lowering *lowering, unsigned axis) {
    uint32_t required = lowering->request->info->required_group_size[axis];
    return required ? zest_nvptx_i32(lowering, required)
                    : zest_nvptx_register(lowering, "ntid", axis);
}

LLVMValueRef zest_nvptx_linear_local_id(const zest_lowering *lowering) {
    LLVMValueRef id = zest_nvptx_register(lowering, "tid", 2);
    for (unsigned axis = 2; axis-- > 0;) {
        id = LLVMBuildNUWMul(lowering->builder, id, zest_nvptx_local_size(lowering, axis), "");
        id = LLVMBuildNUWAdd(lowering->builder, id, zest_nvptx_register(lowering, "tid", axis), "");
    }
    return id;
}
