/* The steps from a translated kernel to a variant's entry point, in the order they run. Each works
 * on the builder's module, and gives the function that the next one takes. */
#pragma once

#include "cpu/codegen/build.h"
#include "cpu/codegen/variant.h"

#define ZEST_KERNEL_NAME "zest.kernel"

/* Passes that several pipelines use. */
#define ZEST_COMBINE "instcombine<no-verify-fixpoint>"
#define ZEST_UNROLL                                                                                \
    "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=32>"

/* The parameters of the bound function, for one work-item, and of the gang's. */
typedef enum zest_parameter {
    ZEST_PARAMETER_LAUNCH,
    ZEST_PARAMETER_ARGUMENTS,
    ZEST_PARAMETER_SPILLS,
    ZEST_PARAMETER_SHARED,
    ZEST_PARAMETER_PRIVATE,
    ZEST_PARAMETER_LOCAL,
    ZEST_PARAMETER_CLUSTER_LOCAL,
    ZEST_PARAMETER_UNIT, /* three i64: the work-group's id, or a flat gang's position in gangs */
    ZEST_PARAMETER_GANG = ZEST_PARAMETER_UNIT + 3, /* i32, within the work-group */
    ZEST_PARAMETER_STATE,                          /* i32 */
    ZEST_PARAMETER_COUNT
} zest_parameter;

/* The bound function learns its place in the gang from these, which return an i32. */
#define ZEST_COLUMN_NAME "gang.column"
#define ZEST_ROW_NAME "gang.row"

/* `void (i32 zest_wait)`, in the gang's function: the last call in its block. */
#define ZEST_WAIT_NAME "gang.wait"

/* As the scope of a zest.barrier: other work-groups get a turn. */
#define ZEST_SCOPE_YIELD ZEST_SCOPE_COUNT

/* Leaves one optimised function, which works on scalars wherever it can. */
ze_result_t zest_simplify(zest_build *build, LLVMTargetMachineRef machine,
                          const zest_kernel_info *info);

/* Fills in the facts, given the sub-group size. */
ze_result_t zest_survey(zest_build *build, zest_facts *facts);

/* Adds a yield wherever a loop may wait for another work-item. */
ze_result_t zest_add_yields(zest_build *build, LLVMValueRef function);

/* Turns positions and memory primitives into plain code for a variant. */
LLVMValueRef zest_bind(zest_build *build, const zest_facts *facts, const zest_variant *variant);

/* Moves private variables from the stack to the gang's frame. */
ze_result_t zest_place_privates(zest_build *build, LLVMValueRef item, const zest_variant *variant,
                                uint64_t *out_bytes);

/* Replaces the work-item's function with the gang's, which returns ZEST_STATE_ENDED. */
ze_result_t zest_vectorise(zest_build *build, LLVMValueRef item, const zest_variant *variant,
                           LLVMValueRef *out_gang);

/* The code from the start or from one wait to the next waits. */
typedef struct zest_regions {
    unsigned count;
    uint64_t spill_bytes; /* the first four are the caller's */
    bool worth_cloning;   /* the regions share little code */
} zest_regions;

/* Makes the gang's function return at each wait, and resume at the state that it is given. */
ze_result_t zest_split_regions(zest_build *build, LLVMValueRef gang, zest_regions *out_regions);

/* Adds ZEST_ENTRY_NAME. */
zest_frame zest_add_entry(zest_build *build, LLVMValueRef gang, const zest_facts *facts,
                          const zest_variant *variant, uint64_t private_bytes,
                          const zest_regions *regions);

/* What those steps share. */
LLVMValueRef zest_add_gang_function(zest_build *build, const char *name, LLVMTypeRef result);
LLVMValueRef zest_build_position(zest_build *build, const char *name, unsigned count);
bool zest_is_times_local_size(LLVMValueRef value, zest_primitive primitive, unsigned axis);
bool zest_is_call_to(LLVMValueRef value, const char *name);

/* Reads a field of the zest_cpu_launch at `launch`. */
#define ZEST_READ_LAUNCH(build, launch, type, field, index)                                        \
    zest_build_constant_load(build, (build)->type, launch,                                         \
                             offsetof(zest_cpu_launch, field) +                                    \
                                 (index) * size_of(build, (build)->type))
