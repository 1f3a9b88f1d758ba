/* Where a work-item is: SPIR-V's built-in variables, from the few primitives that targets lower. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

LLVMValueRef emit_position(translator *t, zest_primitive which, unsigned axis) {
    uint32_t required = t->info.required_group_size[axis];
    if (which == ZEST_PRIMITIVE_LOCAL_SIZE && required) return zest_ir_int(t->i32, required);
    if (which == ZEST_PRIMITIVE_LOCAL_ID && required == 1) return LLVMConstNull(t->i32);
    bool is_wide = which == ZEST_PRIMITIVE_GLOBAL_ID || which == ZEST_PRIMITIVE_GLOBAL_OFFSET;
    return primitive(t, which, is_wide ? t->i64 : t->i32, ZEST_VALUES(zest_ir_int(t->i32, axis)));
}

/* No position comes near the range of its type. */
static LLVMValueRef exact(translator *t, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b) {
    LLVMValueRef result = binary(t, opcode, a, b);
    if (LLVMIsAInstruction(result)) {
        LLVMSetNUW(result, true);
        LLVMSetNSW(result, true);
    }
    return result;
}

LLVMValueRef emit_lane(translator *t) {
    return primitive(t, ZEST_PRIMITIVE_LANE, t->i32, NULL, 0);
}

LLVMValueRef emit_sub_group_size(translator *t) {
    t->info.uses_sub_groups = true;
    return zest_ir_int(t->i32, t->target->sub_group_size);
}

static LLVMValueRef local_size(translator *t, unsigned axis) {
    return emit_position(t, ZEST_PRIMITIVE_LOCAL_SIZE, axis);
}

static LLVMValueRef local_id(translator *t, unsigned axis) {
    return emit_position(t, ZEST_PRIMITIVE_LOCAL_ID, axis);
}

static LLVMValueRef global_size(translator *t, unsigned axis) {
    LLVMValueRef groups = emit_position(t, ZEST_PRIMITIVE_GROUP_COUNT, axis);
    return exact(t, LLVMMul, resize(t, groups, t->i64, false),
                 resize(t, local_size(t, axis), t->i64, false));
}

static LLVMValueRef id_from_offset(translator *t, unsigned axis) {
    return binary(t, LLVMSub, emit_position(t, ZEST_PRIMITIVE_GLOBAL_ID, axis),
                  emit_position(t, ZEST_PRIMITIVE_GLOBAL_OFFSET, axis));
}

typedef LLVMValueRef per_axis(translator *t, unsigned axis);

static LLVMValueRef linear(translator *t, per_axis *id, per_axis *size) {
    LLVMValueRef result = id(t, 2);
    for (unsigned axis = 2; axis--;)
        result = exact(t, LLVMAdd, exact(t, LLVMMul, result, size(t, axis)), id(t, axis));
    return result;
}

LLVMValueRef emit_linear_local_id(translator *t) {
    return linear(t, local_id, local_size);
}

LLVMValueRef emit_group_size(translator *t) {
    return exact(t, LLVMMul, exact(t, LLVMMul, local_size(t, 0), local_size(t, 1)),
                 local_size(t, 2));
}

/* Level Zero launches have no dimension, so this is the last axis that is in use. */
static LLVMValueRef work_dimensions(translator *t) {
    LLVMValueRef count = zest_ir_int(t->i32, 1);
    for (unsigned axis = 1; axis < 3; axis++) {
        LLVMValueRef end = binary(t, LLVMAdd, global_size(t, axis),
                                  emit_position(t, ZEST_PRIMITIVE_GLOBAL_OFFSET, axis));
        count = choose(t, int_is(t, end, LLVMIntUGT, 1), zest_ir_int(t->i32, axis + 1), count);
    }
    return count;
}

static LLVMValueRef sub_group_id(translator *t) {
    return primitive(t, ZEST_PRIMITIVE_SUB_GROUP_ID, t->i32, NULL, 0);
}

static LLVMValueRef own_sub_group_size(translator *t) {
    LLVMValueRef before = exact(t, LLVMMul, sub_group_id(t), emit_sub_group_size(t));
    return INTRINSIC(t, "llvm.umin", exact(t, LLVMSub, emit_group_size(t), before),
                     emit_sub_group_size(t));
}

static LLVMValueRef sub_group_count(translator *t) {
    LLVMValueRef size = emit_sub_group_size(t);
    return binary(t, LLVMUDiv, exact(t, LLVMAdd, emit_group_size(t), with_int(t, LLVMSub, size, 1)),
                  size);
}

LLVMValueRef emit_ballot_vector(translator *t, LLVMValueRef lanes) {
    LLVMValueRef vector = LLVMConstNull(LLVMVectorType(t->i32, 4));
    for (unsigned i = 0; i * 32 < t->target->sub_group_size; i++)
        vector = with_component(t, vector, i,
                                resize(t, with_int(t, LLVMLShr, lanes, 32L * i), t->i32, false));
    return vector;
}

static LLVMValueRef lane_mask(translator *t, SpvBuiltIn which) {
    LLVMValueRef own =
        binary(t, LLVMShl, zest_ir_int(t->i64, 1), resize(t, emit_lane(t), t->i64, false));
    LLVMValueRef lower = with_int(t, LLVMSub, own, 1), up_to = binary(t, LLVMOr, lower, own);
    LLVMValueRef absent = binary(t, LLVMSub, zest_ir_int(t->i32, 64), own_sub_group_size(t));
    LLVMValueRef all =
        binary(t, LLVMLShr, LLVMConstAllOnes(t->i64), resize(t, absent, t->i64, false));
    switch (which) {
    case SpvBuiltInSubgroupEqMask: return own;
    case SpvBuiltInSubgroupLtMask: return lower;
    case SpvBuiltInSubgroupLeMask: return up_to;
    case SpvBuiltInSubgroupGeMask: return binary(t, LLVMXor, all, lower);
    default: return binary(t, LLVMXor, all, up_to);
    }
}

static LLVMValueRef vector_component(translator *t, SpvBuiltIn which, unsigned axis) {
    switch (which) {
    case SpvBuiltInGlobalInvocationId: return emit_position(t, ZEST_PRIMITIVE_GLOBAL_ID, axis);
    case SpvBuiltInGlobalOffset: return emit_position(t, ZEST_PRIMITIVE_GLOBAL_OFFSET, axis);
    case SpvBuiltInGlobalSize: return global_size(t, axis);
    case SpvBuiltInLocalInvocationId: return local_id(t, axis);
    case SpvBuiltInWorkgroupSize:
    case SpvBuiltInEnqueuedWorkgroupSize: return local_size(t, axis);
    case SpvBuiltInWorkgroupId: return emit_position(t, ZEST_PRIMITIVE_GROUP_ID, axis);
    case SpvBuiltInNumWorkgroups: return emit_position(t, ZEST_PRIMITIVE_GROUP_COUNT, axis);
    default: refuse(t, "built-in %u is not supported as a vector", which);
    }
}

static LLVMValueRef scalar(translator *t, SpvBuiltIn which) {
    switch (which) {
    case SpvBuiltInLocalInvocationIndex: return emit_linear_local_id(t);
    case SpvBuiltInGlobalLinearId: return linear(t, id_from_offset, global_size);
    case SpvBuiltInWorkDim: return work_dimensions(t);
    case SpvBuiltInSubgroupSize: return own_sub_group_size(t);
    case SpvBuiltInSubgroupMaxSize: return emit_sub_group_size(t);
    case SpvBuiltInNumSubgroups:
    case SpvBuiltInNumEnqueuedSubgroups: return sub_group_count(t);
    case SpvBuiltInSubgroupId: return sub_group_id(t);
    case SpvBuiltInSubgroupLocalInvocationId: return emit_lane(t);
    default: refuse(t, "built-in %u is not supported as a scalar", which);
    }
}

LLVMValueRef emit_built_in(translator *t, SpvBuiltIn which, LLVMTypeRef type) {
    bool is_mask = which >= SpvBuiltInSubgroupEqMask && which <= SpvBuiltInSubgroupLtMask;
    if (is_mask && type == LLVMVectorType(t->i32, 4))
        return emit_ballot_vector(t, lane_mask(t, which));
    LLVMTypeRef element = zest_ir_scalar_type(type);
    if ((element != t->i32 && element != t->i64) || (is_vector(type) && component_count(type) != 3))
        refuse(t, "built-in %u cannot have this type", which);
    if (!is_vector(type)) return resize(t, scalar(t, which), type, false);
    LLVMValueRef vector = LLVMGetPoison(type);
    for (unsigned axis = 0; axis < 3; axis++)
        vector = with_component(t, vector, axis,
                                resize(t, vector_component(t, which, axis), element, false));
    return vector;
}
