/* The steps that turn a translated kernel into IR for NVPTX, and what they share. */
#pragma once

#include "compiler/ir.h"
#include "cuda/codegen/codegen.h"

enum { ZEST_NVPTX_GLOBAL = 1, ZEST_NVPTX_SHARED = 3 };

#define ZEST_NVPTX_FIELD(name) ((int64_t)offsetof(zest_cuda_parameters, name))

typedef struct zest_lowering {
    const zest_cuda_request *request;
    const zest_target *target;
    zest_cuda_entries *entries;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef body; /* zest.kernel, with everything inlined */
    LLVMTypeRef nothing, i1, i8, i32, i64, pointer;
    bool system_atomics;
} zest_lowering;

/* The instructions of a function, through all its blocks. NULL follows the last. */
LLVMValueRef zest_nvptx_first(LLVMValueRef function);
LLVMValueRef zest_nvptx_next(LLVMValueRef instruction);

/* Calls an intrinsic that is not overloaded. */
#define zest_nvptx_call(lowering, name, ...)                                                       \
    zest_ir_intrinsic((lowering)->builder, "llvm.nvvm." name, NULL, 0, ZEST_VALUES(__VA_ARGS__))
#define zest_nvptx_call_bare(lowering, name)                                                       \
    zest_ir_intrinsic((lowering)->builder, "llvm.nvvm." name, NULL, 0, NULL, 0)

/* Inserts PTX. It has either a result or side effects. */
LLVMValueRef zest_nvptx_assembly(const zest_lowering *lowering, LLVMTypeRef result,
                                 const char *code, const char *constraints, LLVMValueRef *arguments,
                                 size_t count);

LLVMValueRef zest_nvptx_i32(const zest_lowering *lowering, int64_t value);
LLVMValueRef zest_nvptx_at(const zest_lowering *lowering, LLVMValueRef pointer, int64_t bytes);
LLVMValueRef zest_nvptx_load(const zest_lowering *lowering, LLVMTypeRef type, LLVMValueRef pointer,
                             int64_t bytes);

/* A special register with axes, such as "tid". */
LLVMValueRef zest_nvptx_register(const zest_lowering *lowering, const char *name, unsigned axis);
LLVMValueRef zest_nvptx_local_size(const zest_lowering *lowering, unsigned axis);
LLVMValueRef zest_nvptx_linear_local_id(const zest_lowering *lowering);

/* Each gives the value that replaces a call to a primitive, or NULL if the call has none. */
LLVMValueRef zest_nvptx_lower_collective(zest_lowering *lowering, LLVMValueRef call);
LLVMValueRef zest_nvptx_lower_math(const zest_lowering *lowering, LLVMValueRef call);

/* The steps, in order. */
void zest_nvptx_infer_global_pointers(const zest_lowering *lowering);
void zest_nvptx_order_atomics(zest_lowering *lowering);
void zest_nvptx_hasten_divisions(const zest_lowering *lowering);
void zest_nvptx_lower_primitives(zest_lowering *lowering);
ze_result_t zest_nvptx_link_libdevice(const zest_lowering *lowering);
void zest_nvptx_add_entries(const zest_lowering *lowering, bool batched);
ze_result_t zest_nvptx_split_vectors(const zest_lowering *lowering, LLVMTargetMachineRef machine);
