/* The functions that CUDA launches, each a thin shell round the work-item's code. */
#include "cuda/codegen/lowering.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Profilers show this name. A mangled one stays as it is, so that they can demangle it. */
static void name_entry(const zest_kernel_info *info, const char *suffix, char *out_name) {
    snprintf(out_name, ZEST_CUDA_MAX_NAME_BYTES, "%s%.*s%s",
             strncmp(info->name, "_Z", 2) == 0 ? "" : "kernel_", ZEST_CUDA_MAX_NAME_BYTES - 32,
             info->name, suffix);
    for (char *letter = out_name; *letter; letter++)
        if (!isascii(*letter) || !isalnum(*letter)) *letter = '_';
}

static void add_text_attribute(const zest_lowering *lowering, LLVMValueRef entry, const char *name,
                               const char *text) {
    LLVMAddAttributeAtIndex(
        entry, LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(lowering->context, name, strlen(name), text, strlen(text)));
}

/* The assembler spends as many registers as the largest possible work-group allows. */
static void bound_group_size(const zest_lowering *lowering, LLVMValueRef entry) {
    const uint32_t *required = lowering->request->info->required_group_size;
    char text[48];
    if (*required) {
        snprintf(text, sizeof text, "%u,%u,%u", required[0], required[1], required[2]);
        add_text_attribute(lowering, entry, "nvvm.reqntid", text);
    } else if (lowering->request->variant & ZEST_CUDA_CROWDED) {
        snprintf(text, sizeof text, "%d", ZEST_CUDA_MAX_GROUP_SIZE);
        add_text_attribute(lowering, entry, "nvvm.maxntid", text);
    }
}

/* The first work-item reports that the command before this kernel is complete. Most of the test is
 * assembly, so that it stays behind a branch that whole work-groups take together. */
static void report_progress(const zest_lowering *lowering, LLVMValueRef entry,
                            LLVMValueRef parameters) {
    static const char code[] = "{\n"
                               ".reg .pred p; .reg .b32 a, b;\n"
                               "mov.u32 a, %tid.x;\n"
                               "mov.u32 b, %tid.y; or.b32 a, a, b;\n"
                               "mov.u32 b, %tid.z; or.b32 a, a, b;\n"
                               "mov.u32 b, %ctaid.y; or.b32 a, a, b;\n"
                               "mov.u32 b, %ctaid.z; or.b32 a, a, b;\n"
                               "setp.eq.u32 p, a, 0; setp.ne.and.u64 p, $0, 0, p;\n"
                               "@p st.global.u64 [$0], $1;\n"
                               "}";
    LLVMBuilderRef builder = lowering->builder;
    LLVMBasicBlockRef report = LLVMAppendBasicBlockInContext(lowering->context, entry, "");
    LLVMBasicBlockRef work = LLVMAppendBasicBlockInContext(lowering->context, entry, "");
    LLVMValueRef group = zest_nvptx_register(lowering, "ctaid", 0);
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, group, ""), report, work);

    LLVMPositionBuilderAtEnd(builder, report);
    LLVMValueRef progress =
        zest_nvptx_load(lowering, lowering->i64, parameters, ZEST_NVPTX_FIELD(progress));
    LLVMValueRef ticket =
        zest_nvptx_load(lowering, lowering->i64, parameters, ZEST_NVPTX_FIELD(earlier_ticket));
    zest_nvptx_assembly(lowering, lowering->nothing, code, "l,l", ZEST_VALUES(progress, ticket));
    LLVMBuildBr(builder, work);
    LLVMPositionBuilderAtEnd(builder, work);
}

static void add_entry(const zest_lowering *lowering, const char *name, bool by_value) {
    LLVMBuilderRef builder = lowering->builder;
    LLVMTypeRef pointer =
        LLVMPointerTypeInContext(lowering->context, by_value ? 0 : ZEST_NVPTX_GLOBAL);
    LLVMValueRef entry = LLVMAddFunction(lowering->module, name,
                                         LLVMFunctionType(lowering->nothing, &pointer, 1, false));
    LLVMSetFunctionCallConv(entry, LLVMPTXKernelCallConv);
    zest_ir_add_attribute(entry, LLVMAttributeFunctionIndex, "convergent", 0);
    zest_ir_add_attribute(entry, LLVMAttributeFunctionIndex, "nounwind", 0);
    bound_group_size(lowering, entry);

    size_t bytes = zest_cuda_parameter_bytes(lowering->request->info);
    zest_ir_add_attribute(entry, 1, "align", 16);
    zest_ir_add_attribute(entry, 1, "noalias", 0);
    zest_ir_add_attribute(entry, 1, "readonly", 0);
    zest_ir_add_attribute(entry, 1, "dereferenceable", bytes);
    if (by_value) {
        unsigned byval = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
        LLVMTypeRef block = LLVMArrayType2(lowering->i8, bytes);
        LLVMAddAttributeAtIndex(entry, 1, LLVMCreateTypeAttribute(lowering->context, byval, block));
    }

    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(lowering->context, entry, ""));
    LLVMValueRef parameters =
        LLVMBuildPointerCast(builder, LLVMGetParam(entry, 0), lowering->pointer, "");
    if (lowering->request->architecture >= ZEST_CUDA_HOPPER)
        zest_nvptx_call_bare(lowering, "griddepcontrol.wait");
    report_progress(lowering, entry, parameters);
    LLVMValueRef arguments = zest_nvptx_at(lowering, parameters, ZEST_NVPTX_FIELD(arguments));
    LLVMBuildCall2(builder, LLVMGlobalGetValueType(lowering->body), lowering->body, &arguments, 1,
                   "");
    LLVMBuildRetVoid(builder);
}

void zest_nvptx_add_entries(const zest_lowering *lowering, bool batched) {
    for (LLVMValueRef each = LLVMGetFirstFunction(lowering->module); each;
         each = LLVMGetNextFunction(each))
        if (!LLVMIsDeclaration(each)) LLVMSetLinkage(each, LLVMInternalLinkage);
    zest_ir_add_attribute(lowering->body, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    zest_ir_add_attribute(lowering->body, LLVMAttributeFunctionIndex, "convergent", 0);

    zest_cuda_entries *entries = lowering->entries;
    name_entry(lowering->request->info, "", entries->name);
    add_entry(lowering, entries->name, true);
    if (!batched) return;
    name_entry(lowering->request->info, "_batched", entries->batched_name);
    add_entry(lowering, entries->batched_name, false);
}
