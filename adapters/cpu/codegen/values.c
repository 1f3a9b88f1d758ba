/* The forms that a value takes in the gang's function. */
#include "cpu/codegen/gang.h"

#include <alloca.h>

/* A vector in the work-item's code counts as an aggregate. 0 for a scalar. */
static unsigned member_count(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMStructTypeKind: return LLVMCountStructElementTypes(type);
    case LLVMArrayTypeKind: return (unsigned)LLVMGetArrayLength2(type);
    case LLVMVectorTypeKind: return LLVMGetVectorSize(type);
    default: return 0;
    }
}

static bool is_scalar(LLVMTypeRef type) {
    return !is_kind(type, LLVMStructTypeKind) && !is_kind(type, LLVMArrayTypeKind) &&
           !is_kind(type, LLVMVectorTypeKind);
}

static LLVMTypeRef member_type(LLVMTypeRef type, unsigned index) {
    return is_kind(type, LLVMStructTypeKind) ? LLVMStructGetTypeAtIndex(type, index)
                                             : LLVMGetElementType(type);
}

static LLVMValueRef get_member(zest_build *build, LLVMValueRef whole, unsigned index) {
    if (is_kind(LLVMTypeOf(whole), LLVMVectorTypeKind))
        return LLVMBuildExtractElement(build->ir, whole, zest_ir_int(build->i32, index), "");
    return LLVMBuildExtractValue(build->ir, whole, index, "");
}

static LLVMValueRef set_member(zest_build *build, LLVMValueRef whole, unsigned index,
                               LLVMValueRef member) {
    if (is_kind(LLVMTypeOf(whole), LLVMVectorTypeKind))
        return LLVMBuildInsertElement(build->ir, whole, member, zest_ir_int(build->i32, index), "");
    return LLVMBuildInsertValue(build->ir, whole, member, index, "");
}

LLVMTypeRef zest_wide_type(const zest_gang *gang, LLVMTypeRef type) {
    if (is_scalar(type)) return LLVMVectorType(type, gang->lanes);
    unsigned count = member_count(type);
    if (!is_kind(type, LLVMStructTypeKind))
        return LLVMArrayType2(zest_wide_type(gang, LLVMGetElementType(type)), count);
    LLVMTypeRef *members = alloca(count * sizeof *members);
    for (unsigned i = 0; i < count; i++) members[i] = zest_wide_type(gang, member_type(type, i));
    return LLVMStructTypeInContext(gang->build->context, members, count, false);
}

LLVMValueRef zest_blend(zest_gang *gang, LLVMValueRef mask, LLVMValueRef a, LLVMValueRef b) {
    zest_build *build = gang->build;
    if (is_kind(LLVMTypeOf(a), LLVMVectorTypeKind)) return choose(build, mask, a, b);
    for (unsigned i = 0; i < member_count(LLVMTypeOf(a)); i++)
        a = set_member(build, a, i,
                       zest_blend(gang, mask, get_member(build, a, i), get_member(build, b, i)));
    return a;
}

LLVMValueRef zest_get_lane(zest_gang *gang, LLVMTypeRef type, LLVMValueRef wide,
                           LLVMValueRef lane) {
    zest_build *build = gang->build;
    if (is_scalar(type)) return LLVMBuildExtractElement(build->ir, wide, lane, "");
    LLVMValueRef whole = LLVMGetPoison(type);
    for (unsigned i = 0; i < member_count(type); i++) {
        LLVMValueRef member = get_member(build, wide, i);
        whole =
            set_member(build, whole, i, zest_get_lane(gang, member_type(type, i), member, lane));
    }
    return whole;
}

LLVMValueRef zest_set_lane(zest_gang *gang, LLVMValueRef wide, LLVMValueRef lane,
                           LLVMValueRef value) {
    zest_build *build = gang->build;
    if (is_scalar(LLVMTypeOf(value)))
        return LLVMBuildInsertElement(build->ir, wide, value, lane, "");
    for (unsigned i = 0; i < member_count(LLVMTypeOf(value)); i++) {
        LLVMValueRef member = get_member(build, value, i);
        member = zest_set_lane(gang, get_member(build, wide, i), lane, member);
        wide = set_member(build, wide, i, member);
    }
    return wide;
}

/* The wide value whose rows start at `count` bases, which is one if all rows share it. */
static LLVMValueRef spread(zest_gang *gang, const LLVMValueRef *bases, unsigned count) {
    zest_build *build = gang->build;
    LLVMTypeRef type = LLVMTypeOf(bases[0]);
    LLVMValueRef parts[ZEST_MAX_ROWS] = {0};
    if (is_scalar(type)) {
        for (unsigned i = 0; i < count; i++)
            parts[i] = zest_build_splat(build, bases[i], gang->lanes / count);
        return zest_build_concatenate(build, parts, count);
    }
    LLVMValueRef wide = LLVMGetPoison(zest_wide_type(gang, type));
    for (unsigned member = 0; member < member_count(type); member++) {
        for (unsigned i = 0; i < count; i++) parts[i] = get_member(build, bases[i], member);
        wide = set_member(build, wide, member, spread(gang, parts, count));
    }
    return wide;
}

static LLVMValueRef strided_vector(zest_gang *gang, const zest_form *form, zest_shape shape) {
    zest_build *build = gang->build;
    LLVMValueRef vector = spread(gang, form->bases, base_count(gang, shape));
    if (!shape.stride) return vector;
    LLVMTypeRef type = LLVMTypeOf(form->bases[0]);
    bool is_pointer = is_kind(type, LLVMPointerTypeKind);
    LLVMValueRef steps[ZEST_MAX_ROWS];
    for (unsigned row = 0; row < gang->rows; row++)
        steps[row] = zest_build_steps(is_pointer ? build->i64 : type, shape.stride, gang->columns);
    LLVMValueRef offsets = zest_build_concatenate(build, steps, gang->rows);
    return is_pointer ? advance(build, vector, offsets) : operate(build, LLVMAdd, vector, offsets);
}

LLVMValueRef zest_vector_of(zest_gang *gang, LLVMValueRef value) {
    if (LLVMIsConstant(value)) return spread(gang, &value, 1);
    zest_form *form = form_of(gang, value);
    LLVMBasicBlockRef here = LLVMGetInsertBlock(gang->build->ir);
    if (form->vector && (!form->vector_block || form->vector_block == here)) return form->vector;
    zest_shape shape = shape_of(gang, value);
    form->vector = shape.guessed ? zest_widen(gang, value) : strided_vector(gang, form, shape);
    form->vector_block = here;
    return form->vector;
}

LLVMValueRef zest_base_of(const zest_gang *gang, LLVMValueRef value, unsigned row) {
    if (!zest_node_of(&gang->graph, value)) return value;
    return form_of(gang, value)->bases[shape_of(gang, value).per_row ? row : 0];
}

LLVMValueRef zest_holds(const zest_gang *gang, LLVMValueRef value) {
    return shape_of(gang, value).guessed ? form_of(gang, value)->holds
                                         : zest_ir_int(gang->build->i1, true);
}

LLVMValueRef zest_narrowest_of(zest_gang *gang, LLVMValueRef value) {
    return zest_is_uniform(shape_of(gang, value)) ? zest_base_of(gang, value, 0)
                                                  : zest_vector_of(gang, value);
}

void zest_define(zest_gang *gang, LLVMValueRef instruction, LLVMValueRef result) {
    zest_form *form = form_of(gang, instruction);
    *(shape_of(gang, instruction).varying ? &form->vector : &form->bases[0]) = result;
}

LLVMValueRef zest_mask_bits(zest_gang *gang, LLVMValueRef mask) {
    return reinterpret(gang->build, mask,
                       LLVMIntTypeInContext(gang->build->context, lanes_of(mask)));
}

LLVMValueRef zest_any(zest_gang *gang, LLVMValueRef mask) {
    return compare_to(gang->build, LLVMIntNE, zest_mask_bits(gang, mask), 0);
}

LLVMValueRef zest_all(zest_gang *gang, LLVMValueRef mask) {
    return compare_to(gang->build, LLVMIntEQ, zest_mask_bits(gang, mask), -1);
}

LLVMValueRef zest_active_where(zest_gang *gang, LLVMValueRef condition) {
    if (LLVMIsConstant(condition)) condition = LLVMBuildFreeze(gang->build->ir, condition, "");
    if (all_active(gang)) return condition;
    return choose(gang->build, gang->mask, condition, LLVMConstNull(LLVMTypeOf(condition)));
}

LLVMValueRef zest_row_of(zest_gang *gang, LLVMValueRef vector, unsigned row) {
    return zest_build_pick(gang->build, vector, NULL, (int)(row * gang->columns), 1, gang->columns);
}
