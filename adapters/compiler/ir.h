/* LLVM plumbing that the translator and every target share.
 * A context, and all that is made in it, belongs to one thread at a time. */
#pragma once

#include "compiler/math.h"
#include "compiler/translate.h"

#include <llvm-c/TargetMachine.h>

/* X(NAME, name) for each `zest.name` of translate.h. Those from BARRIER to GROUP_BROADCAST are
 * convergent. */
// clang-format off
#define ZEST_PRIMITIVES(X) \
    X(GLOBAL_ID, global_id) X(GLOBAL_OFFSET, global_offset) X(LOCAL_ID, local_id) \
    X(LOCAL_SIZE, local_size) X(GROUP_ID, group_id) X(GROUP_COUNT, group_count) \
    X(CLUSTER_SIZE, cluster_size) X(SUB_GROUP_ID, sub_group_id) X(LANE, lane) \
    X(LOCAL_MEMORY, local_memory) X(GLOBALS, globals) X(MESSAGES, messages) X(IS_LOCAL, is_local) \
    X(IS_PRIVATE, is_private) X(CLUSTER_MAP, cluster_map) X(CLUSTER_RANK_OF, cluster_rank_of) \
    X(MATH, math) X(BARRIER, barrier) X(SUB_GROUP_BARRIER, sub_group_barrier) \
    X(ACTIVE_LANES, active_lanes) X(BALLOT, ballot) X(SHUFFLE, shuffle) \
    X(SUB_GROUP_FOLD, sub_group_fold) X(GROUP_FOLD, group_fold) \
    X(GROUP_BROADCAST, group_broadcast) X(STOP, stop)
// clang-format on

typedef enum zest_primitive {
    ZEST_PRIMITIVE_NONE,
#define X(NAME, name) ZEST_PRIMITIVE_##NAME,
    ZEST_PRIMITIVES(X)
#undef X
        ZEST_PRIMITIVE_COUNT
} zest_primitive;

/* The primitive that a function declares or a call calls; NONE for any other value. */
zest_primitive zest_primitive_of(LLVMValueRef value);
const char *zest_primitive_name(zest_primitive primitive);

/* The same for a ZEST_PRIMITIVE_MATH. Names are those of math.h, such as "sin" or "native_sin". */
zest_math zest_math_of(LLVMValueRef value);
const char *zest_math_name(zest_math function);

/* The value of an argument that translate.h marks `const`. */
unsigned zest_ir_constant_argument(LLVMValueRef call, unsigned index);

/* Expands to the two parameters `values, count`. */
#define ZEST_VALUES(...)                                                                           \
    (LLVMValueRef[]){__VA_ARGS__}, sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef)
#define ZEST_TYPES(...)                                                                            \
    (LLVMTypeRef[]){__VA_ARGS__}, sizeof((LLVMTypeRef[]){__VA_ARGS__}) / sizeof(LLVMTypeRef)

/* zest_ir_intrinsic(builder, "llvm.smax", ZEST_TYPES(i32), ZEST_VALUES(a, b)); the types are those
 * that it is overloaded on, or NULL, 0. */
LLVMValueRef zest_ir_intrinsic(LLVMBuilderRef builder, const char *name, LLVMTypeRef *types,
                               size_t type_count, LLVMValueRef *arguments, size_t argument_count);

/* Calls a function by name, declaring it from the arguments' types if the module lacks it. */
enum { ZEST_IR_MAX_ARGUMENTS = 16 };
LLVMValueRef zest_ir_call(LLVMBuilderRef builder, const char *name, LLVMTypeRef result,
                          LLVMValueRef *arguments, size_t argument_count);

/* Adds an attribute such as "nounwind" or "align" to a function. `index` is an LLVMAttributeIndex:
 * LLVMAttributeFunctionIndex, or 1 for the first parameter. */
void zest_ir_add_attribute(LLVMValueRef function, int index, const char *name, uint64_t value);

/* These take scalar types and vector types alike. */
LLVMTypeRef zest_ir_scalar_type(LLVMTypeRef type);
bool zest_ir_is_float(LLVMTypeRef type);
LLVMValueRef zest_ir_int(LLVMTypeRef type, int64_t value);
LLVMValueRef zest_ir_real(LLVMTypeRef type, double value);
LLVMValueRef zest_fold_identity(zest_fold fold, LLVMTypeRef type);
LLVMValueRef zest_fold_combine(LLVMBuilderRef builder, zest_fold fold, LLVMValueRef a,
                               LLVMValueRef b);

/* Runs `work` with a fresh context, which it disposes of afterwards. Diagnostics neither print nor
 * exit: an error, even a fatal one, gives ZE_RESULT_ERROR_MODULE_BUILD_FAILURE with its text in
 * zest_last_error(). A fatal error abandons `work` and what it holds, so hold no lock in it. */
typedef ze_result_t zest_ir_work(LLVMContextRef context, void *state);
ze_result_t zest_ir_with_context(zest_ir_work *work, void *state);

/* Runs a pipeline in opt's syntax. `machine` may be NULL. The translator has refused recursion and
 * marked each function but the kernel `alwaysinline`, so "always-inline" leaves one function. */
ze_result_t zest_ir_run_passes(LLVMModuleRef module, const char *pipeline,
                               LLVMTargetMachineRef machine);

/* Runs LLVM's verifier. */
ze_result_t zest_ir_verify(LLVMModuleRef module);
