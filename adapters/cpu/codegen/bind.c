/* Says where a work-item is, in terms of its gang's parameters and its place in the gang. */
#include "cpu/codegen/item.h"

#include <string.h>

LLVMValueRef zest_add_gang_function(zest_build *build, const char *name, LLVMTypeRef result) {
    LLVMTypeRef types[ZEST_PARAMETER_COUNT];
    for (unsigned i = 0; i < ZEST_PARAMETER_COUNT; i++)
        types[i] = i < ZEST_PARAMETER_UNIT   ? build->ptr
                   : i < ZEST_PARAMETER_GANG ? build->i64
                                             : build->i32;
    LLVMValueRef function = LLVMAddFunction(
        build->module, name, LLVMFunctionType(result, types, ZEST_PARAMETER_COUNT, false));
    zest_ir_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMPositionBuilderAtEnd(build->ir,
                             LLVMAppendBasicBlockInContext(build->context, function, ""));
    return function;
}

bool zest_is_call_to(LLVMValueRef value, const char *name) {
    size_t length;
    return LLVMIsACallInst(value) &&
           strcmp(LLVMGetValueName2(LLVMGetCalledValue(value), &length), name) == 0;
}

LLVMValueRef zest_build_position(zest_build *build, const char *name, unsigned count) {
    if (count == 1) return zest_ir_int(build->i32, 0);
    LLVMValueRef call = zest_ir_call(build->ir, name, build->i32, NULL, 0);
    zest_declare_pure(LLVMGetCalledValue(call));
    LLVMAddCallSiteAttribute(call, LLVMAttributeReturnIndex,
                             LLVMCreateConstantRangeAttribute(
                                 build->context, LLVMGetEnumAttributeKindForName("range", 5), 32,
                                 &(uint64_t){0}, &(uint64_t){count}));
    return call;
}

/* All are computed on entry, and those that the kernel does not use are removed later. */
typedef struct binding {
    zest_build *build;
    const zest_facts *facts;
    const zest_variant *variant;
    LLVMValueRef function, launch;
    LLVMValueRef column, row, lane, gang, linear_id, exists;
    LLVMValueRef local_size[3], local_id[3], global_id[3];
} binding;

static LLVMValueRef parameter(const binding *at, unsigned index) {
    return LLVMGetParam(at->function, index);
}

static LLVMValueRef widened(zest_build *build, LLVMValueRef value) {
    return resize(build, value, build->i64);
}

static LLVMValueRef multiply_add(zest_build *build, LLVMValueRef a, LLVMValueRef b,
                                 LLVMValueRef c) {
    return operate(build, LLVMAdd, operate(build, LLVMMul, a, b), c);
}

static void require(binding *at, LLVMValueRef index, LLVMValueRef size) {
    if (!at->variant->whole)
        at->exists =
            operate(at->build, LLVMAnd, at->exists, compare(at->build, LLVMIntULT, index, size));
}

static void place_in_range(binding *at) {
    zest_build *build = at->build;
    const zest_variant *variant = at->variant;
    for (unsigned axis = 0; axis < 3; axis++) {
        bool has_columns = axis == variant->axis,
             has_rows = axis == variant->row_axis && variant->rows > 1;
        LLVMValueRef id = parameter(at, ZEST_PARAMETER_UNIT + axis);
        if (has_columns || has_rows) {
            id = multiply_add(build, id,
                              constant_like(id, has_columns ? variant->columns : variant->rows),
                              widened(build, has_columns ? at->column : at->row));
            LLVMValueRef groups = ZEST_READ_LAUNCH(build, at->launch, i32, group_count, axis);
            require(at, id,
                    operate(build, LLVMMul, widened(build, groups),
                            widened(build, at->local_size[axis])));
        }
        at->global_id[axis] = id;
    }
}

static void place_in_group(binding *at) {
    zest_build *build = at->build;
    const zest_variant *variant = at->variant;
    LLVMValueRef *size = at->local_size, *id = at->local_id, zero = zest_ir_int(build->i32, 0);
    unsigned axis = variant->axis;
    LLVMValueRef pitch = variant->pitch ? constant_like(zero, variant->pitch) : size[0];
    LLVMValueRef first =
        multiply_add(build, at->gang, constant_like(zero, zest_variant_lanes(variant)),
                     operate_by(build, LLVMMul, at->row, variant->columns));
    LLVMValueRef slot = operate(build, LLVMAdd, first, at->column);
    LLVMValueRef lines = constant_like(zero, 1);
    for (unsigned i = axis + 1; i < 3; i++) lines = operate(build, LLVMMul, lines, size[i]);

    bool rows_stay_in_line = variant->pitch && variant->pitch % variant->columns == 0;
    LLVMValueRef line = operate(build, LLVMUDiv, rows_stay_in_line ? first : slot, pitch);
    id[0] = id[1] = id[2] = zero;
    if (lines == constant_like(zero, 1))
        id[axis] = slot, line = zero;
    else if (rows_stay_in_line)
        id[axis] = operate(build, LLVMAdd, operate(build, LLVMURem, first, pitch), at->column);
    else
        id[axis] = operate(build, LLVMURem, slot, pitch);
    if (axis == 0 && variant->group_size[2] != 1) {
        id[1] = operate(build, LLVMURem, line, size[1]);
        id[2] = operate(build, LLVMUDiv, line, size[1]);
    } else if (axis < 2) {
        id[2] = axis ? line : zero, id[axis + 1] = line;
    }
    require(at, slot, operate(build, LLVMMul, pitch, lines));
    if (pitch != size[axis]) require(at, id[axis], size[axis]);
    at->linear_id = pitch == size[axis] ? slot : multiply_add(build, line, size[axis], id[axis]);
    for (unsigned i = 0; i < 3; i++)
        at->global_id[i] = multiply_add(build, parameter(at, ZEST_PARAMETER_UNIT + i),
                                        widened(build, size[i]), widened(build, id[i]));
}

static LLVMValueRef global_offset(const binding *at, unsigned axis) {
    LLVMValueRef offset = ZEST_READ_LAUNCH(at->build, at->launch, i64, global_offset, axis);
    if (axis != at->variant->axis || !at->variant->aligned) return offset;
    return operate_by(at->build, LLVMAnd, offset, -(int64_t)at->variant->columns);
}

/* The masks change no value, but tell the optimiser and the vectoriser about its bits. */
static void compute_place(binding *at) {
    zest_build *build = at->build;
    const zest_variant *variant = at->variant;
    at->launch = parameter(at, ZEST_PARAMETER_LAUNCH);
    at->column = zest_build_position(build, ZEST_COLUMN_NAME, variant->columns);
    at->row = zest_build_position(build, ZEST_ROW_NAME, variant->rows);
    at->lane = multiply_add(build, at->row, constant_like(at->row, variant->columns), at->column);
    uint32_t items = variant->group_size[0] * variant->group_size[1] * variant->group_size[2];
    uint32_t last_gang = zest_variant_gangs(variant, items ? items : ZEST_CPU_MAX_GROUP_SIZE) - 1;
    at->gang = operate_by(build, LLVMAnd, parameter(at, ZEST_PARAMETER_GANG),
                          last_gang ? UINT32_MAX >> __builtin_clz(last_gang) : 0);
    at->exists = zest_ir_int(build->i1, true);
    for (unsigned axis = 0; axis < 3; axis++)
        at->local_size[axis] = items ? zest_ir_int(build->i32, variant->group_size[axis])
                                     : ZEST_READ_LAUNCH(build, at->launch, i32, group_size, axis);
    if (variant->flat)
        place_in_range(at);
    else
        place_in_group(at);
    for (unsigned axis = 0; axis < 3; axis++)
        at->global_id[axis] = operate(build, LLVMAdd, at->global_id[axis], global_offset(at, axis));
}

static LLVMValueRef cluster_size(const binding *at, unsigned axis) {
    LLVMValueRef size = ZEST_READ_LAUNCH(at->build, at->launch, i32, cluster_size, axis);
    return apply(at->build, "llvm.umax", ZEST_VALUES(size, constant_like(size, 1)));
}

/* The local memories of a cluster lie this far apart, as zest_local_stride() has it. */
static LLVMValueRef local_stride(const binding *at) {
    LLVMValueRef bytes =
        widened(at->build, ZEST_READ_LAUNCH(at->build, at->launch, i32, local_bytes, 0));
    return operate_by(at->build, LLVMAdd,
                      operate_by(at->build, LLVMOr, bytes, ZEST_LOCAL_ALIGNMENT - 1), 1);
}

static LLVMValueRef on_local_pointer(const binding *at, LLVMValueRef call,
                                     zest_primitive primitive) {
    zest_build *build = at->build;
    LLVMValueRef base = parameter(at, ZEST_PARAMETER_CLUSTER_LOCAL), stride = local_stride(at);
    LLVMValueRef offset = distance(build, base, LLVMGetOperand(call, 0));
    if (primitive == ZEST_PRIMITIVE_CLUSTER_RANK_OF)
        return resize(build, operate(build, LLVMUDiv, offset, stride), build->i32);
    if (primitive == ZEST_PRIMITIVE_CLUSTER_MAP)
        return advance(build, base,
                       multiply_add(build, widened(build, LLVMGetOperand(call, 1)), stride,
                                    operate(build, LLVMURem, offset, stride)));
    if (at->variant->flat) return zest_ir_int(build->i1, false);
    for (unsigned axis = 0; axis < 3 && at->variant->stepping; axis++)
        stride = operate(build, LLVMMul, stride, widened(build, cluster_size(at, axis)));
    return compare(build, LLVMIntULT, offset, stride);
}

/* As a fold, to which only one work-item contributes. */
static LLVMValueRef broadcast(const binding *at, LLVMValueRef call) {
    zest_build *build = at->build;
    static const char *const names[] = {"zest.group_fold.i32", "zest.group_fold.i64"};
    LLVMTypeRef bits = LLVMIntTypeInContext(build->context, 8 * size_of(build, LLVMTypeOf(call)));
    bool is_long = bits == build->i64;
    LLVMValueRef value = resize(build, reinterpret(build, LLVMGetOperand(call, 0), bits),
                                is_long ? build->i64 : build->i32);
    value = choose(build, compare(build, LLVMIntEQ, at->linear_id, LLVMGetOperand(call, 1)), value,
                   constant_like(value, 0));
    value = zest_ir_call(build->ir, names[is_long], LLVMTypeOf(value),
                         ZEST_VALUES(zest_ir_int(build->i32, ZEST_FOLD_OR),
                                     zest_ir_int(build->i32, ZEST_SCAN_NONE), value));
    zest_ir_add_attribute(LLVMGetCalledValue(value), LLVMAttributeFunctionIndex, "convergent", 0);
    return reinterpret(build, resize(build, value, bits), LLVMTypeOf(call));
}

static LLVMValueRef along_axis(const binding *at, zest_primitive primitive, unsigned axis) {
    zest_build *build = at->build;
    switch (primitive) {
    case ZEST_PRIMITIVE_GLOBAL_ID: return at->global_id[axis];
    case ZEST_PRIMITIVE_GLOBAL_OFFSET: return global_offset(at, axis);
    case ZEST_PRIMITIVE_LOCAL_ID: return at->local_id[axis];
    case ZEST_PRIMITIVE_LOCAL_SIZE: return at->local_size[axis];
    case ZEST_PRIMITIVE_GROUP_ID:
        return resize(build, parameter(at, ZEST_PARAMETER_UNIT + axis), build->i32);
    case ZEST_PRIMITIVE_GROUP_COUNT:
        return ZEST_READ_LAUNCH(build, at->launch, i32, group_count, axis);
    default: return cluster_size(at, axis);
    }
}

/* NULL for what the vectoriser handles. */
static LLVMValueRef lower(const binding *at, LLVMValueRef call) {
    zest_build *build = at->build;
    zest_primitive primitive = zest_primitive_of(call);
    bool is_gang = at->facts->has_collectives;
    switch (primitive) {
    case ZEST_PRIMITIVE_GLOBAL_ID ... ZEST_PRIMITIVE_CLUSTER_SIZE:
        return along_axis(at, primitive, zest_ir_constant_argument(call, 0));
    case ZEST_PRIMITIVE_SUB_GROUP_ID:
        return is_gang ? at->gang
                       : operate_by(build, LLVMUDiv, at->linear_id, at->facts->sub_group_size);
    case ZEST_PRIMITIVE_LANE:
        return is_gang ? at->lane
                       : operate_by(build, LLVMURem, at->linear_id, at->facts->sub_group_size);
    case ZEST_PRIMITIVE_LOCAL_MEMORY: return parameter(at, ZEST_PARAMETER_LOCAL);
    case ZEST_PRIMITIVE_GLOBALS: return ZEST_READ_LAUNCH(build, at->launch, ptr, globals, 0);
    case ZEST_PRIMITIVE_MESSAGES: return ZEST_READ_LAUNCH(build, at->launch, ptr, messages, 0);
    case ZEST_PRIMITIVE_IS_LOCAL:
    case ZEST_PRIMITIVE_CLUSTER_MAP:
    case ZEST_PRIMITIVE_CLUSTER_RANK_OF: return on_local_pointer(at, call, primitive);
    case ZEST_PRIMITIVE_GROUP_BROADCAST: return broadcast(at, call);
    default: return NULL;
    }
}

/* A loop that steps by the global size keeps rows aligned, if whole gangs tile it. */
static void align_global_size(const binding *at, LLVMValueRef product) {
    LLVMPositionBuilderBefore(at->build->ir, product);
    LLVMValueRef size =
        operate(at->build, LLVMMul, LLVMGetOperand(product, 0), LLVMGetOperand(product, 1));
    zest_replace(product, operate_by(at->build, LLVMAnd, size, -(int64_t)at->variant->columns));
}

static void mark_loads_constant(zest_build *build, LLVMValueRef pointer) {
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsALoadInst(user)) zest_build_mark_constant(build, user);
        if (LLVMIsAGetElementPtrInst(user)) mark_loads_constant(build, user);
    }
}

LLVMValueRef zest_bind(zest_build *build, const zest_facts *facts, const zest_variant *variant) {
    LLVMValueRef kernel = LLVMGetNamedFunction(build->module, ZEST_KERNEL_NAME);
    binding at = {build, facts, variant, zest_add_gang_function(build, "item", build->none)};
    compute_place(&at);
    LLVMBasicBlockRef idle = zest_build_block(build);
    LLVMValueRef branch =
        LLVMBuildCondBr(build->ir, at.exists, LLVMGetEntryBasicBlock(kernel), idle);
    zest_build_enter(build, idle);
    LLVMBuildRetVoid(build->ir);

    for (LLVMBasicBlockRef block; (block = LLVMGetFirstBasicBlock(kernel));) {
        LLVMRemoveBasicBlockFromParent(block);
        LLVMAppendExistingBasicBlock(at.function, block);
    }
    mark_loads_constant(build, LLVMGetParam(kernel, 0));
    LLVMReplaceAllUsesWith(LLVMGetParam(kernel, 0), parameter(&at, ZEST_PARAMETER_ARGUMENTS));
    LLVMDeleteFunction(kernel);

    zest_each_instruction (instruction, at.function)
        if (variant->flat && variant->whole &&
            zest_is_times_local_size(instruction, ZEST_PRIMITIVE_GROUP_COUNT, variant->axis))
            align_global_size(&at, instruction);
    zest_each_instruction (instruction, at.function) {
        if (LLVMIsAAllocaInst(instruction) && LLVMIsConstant(LLVMGetOperand(instruction, 0))) {
            LLVMInstructionRemoveFromParent(instruction);
            LLVMPositionBuilderBefore(build->ir, branch);
            LLVMInsertIntoBuilder(build->ir, instruction);
        } else if (LLVMIsACallInst(instruction)) {
            LLVMPositionBuilderBefore(build->ir, instruction);
            LLVMValueRef value = lower(&at, instruction);
            if (value) zest_replace(instruction, value);
        }
    }
    return at.function;
}
