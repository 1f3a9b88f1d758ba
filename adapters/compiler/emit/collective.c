/* Operations of a whole work-group or sub-group, and of the active part of a sub-group. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

typedef struct fold_row {
    SpvOp key, non_uniform;
    zest_fold fold;
    kind kinds;
} fold_row;

static const fold_row folds[] = {
    {SpvOpGroupIAdd, SpvOpGroupNonUniformIAdd, ZEST_FOLD_ADD, KIND_INTEGER},
    {SpvOpGroupFAdd, SpvOpGroupNonUniformFAdd, ZEST_FOLD_ADD, KIND_FLOAT},
    {SpvOpGroupIMulKHR, SpvOpGroupNonUniformIMul, ZEST_FOLD_MUL, KIND_INTEGER},
    {SpvOpGroupFMulKHR, SpvOpGroupNonUniformFMul, ZEST_FOLD_MUL, KIND_FLOAT},
    {SpvOpGroupSMin, SpvOpGroupNonUniformSMin, ZEST_FOLD_MIN, KIND_INTEGER},
    {SpvOpGroupFMin, SpvOpGroupNonUniformFMin, ZEST_FOLD_MIN, KIND_FLOAT},
    {SpvOpGroupSMax, SpvOpGroupNonUniformSMax, ZEST_FOLD_MAX, KIND_INTEGER},
    {SpvOpGroupFMax, SpvOpGroupNonUniformFMax, ZEST_FOLD_MAX, KIND_FLOAT},
    {SpvOpGroupUMin, SpvOpGroupNonUniformUMin, ZEST_FOLD_UNSIGNED_MIN, KIND_BITS},
    {SpvOpGroupUMax, SpvOpGroupNonUniformUMax, ZEST_FOLD_UNSIGNED_MAX, KIND_BITS},
    {SpvOpGroupBitwiseAndKHR, SpvOpGroupNonUniformBitwiseAnd, ZEST_FOLD_AND, KIND_BITS},
    {SpvOpGroupBitwiseOrKHR, SpvOpGroupNonUniformBitwiseOr, ZEST_FOLD_OR, KIND_BITS},
    {SpvOpGroupBitwiseXorKHR, SpvOpGroupNonUniformBitwiseXor, ZEST_FOLD_XOR, KIND_BITS},
    {SpvOpGroupLogicalAndKHR, SpvOpGroupNonUniformLogicalAnd, ZEST_FOLD_AND, KIND_BITS},
    {SpvOpGroupLogicalOrKHR, SpvOpGroupNonUniformLogicalOr, ZEST_FOLD_OR, KIND_BITS},
    {SpvOpGroupLogicalXorKHR, SpvOpGroupNonUniformLogicalXor, ZEST_FOLD_XOR, KIND_BITS},
};

static LLVMValueRef all_lanes(translator *t) {
    return LLVMConstAllOnes(t->i64);
}

static LLVMValueRef active_lanes(translator *t) {
    return primitive(t, ZEST_PRIMITIVE_ACTIVE_LANES, t->i64, NULL, 0);
}

/* The lanes that take part, from the scope in word 3. NULL stands for the whole work-group. */
static LLVMValueRef read_members(translator *t, bool uniform) {
    uint64_t scope = read_constant(t, 3);
    if (scope == SpvScopeSubgroup) return uniform ? all_lanes(t) : active_lanes(t);
    if (scope != SpvScopeWorkgroup || !uniform) refuse(t, "scope %lu is not supported", scope);
    return NULL;
}

/* Calls a primitive on each component of arguments[position], as one of the types that it takes. */
static LLVMValueRef per_component(translator *t, zest_primitive which, unsigned position,
                                  LLVMValueRef *arguments, size_t count) {
    LLVMValueRef value = arguments[position];
    LLVMTypeRef type = LLVMTypeOf(value), scalar = zest_ir_scalar_type(type), carrier = scalar;
    unsigned bits = type_bits(type);
    if (scalar == t->pointer) carrier = t->i64;
    if (scalar == t->i1) carrier = t->i32;
    if (bits > 64 || bits & (bits - 1) || bits == 2 || bits == 4)
        refuse(t, "a collective cannot take integers of %u bits", bits);
    LLVMValueRef result = LLVMGetPoison(type);
    for (unsigned i = 0; i < component_count(type); i++) {
        LLVMValueRef part = component(t, value, i);
        arguments[position] =
            cast(t, LLVMGetCastOpcode(part, false, carrier, false), part, carrier);
        part = primitive(t, which, carrier, arguments, count);
        part = cast(t, LLVMGetCastOpcode(part, false, scalar, false), part, scalar);
        result = with_component(t, result, i, part);
    }
    return result;
}

static LLVMValueRef fold_over(translator *t, LLVMValueRef members, zest_fold fold, zest_scan scan,
                              LLVMValueRef value) {
    LLVMValueRef arguments[] = {zest_ir_int(t->i32, fold), zest_ir_int(t->i32, scan), value,
                                members};
    return per_component(t, members ? ZEST_PRIMITIVE_SUB_GROUP_FOLD : ZEST_PRIMITIVE_GROUP_FOLD, 2,
                         arguments, members ? 4 : 3);
}

static LLVMValueRef shuffle(translator *t, LLVMValueRef value, LLVMValueRef source,
                            LLVMValueRef members) {
    source = binary(t, LLVMAnd, source, with_int(t, LLVMSub, emit_sub_group_size(t), 1));
    return per_component(t, ZEST_PRIMITIVE_SHUFFLE, 0, ZEST_VALUES(value, source, members));
}

static LLVMValueRef ballot(translator *t, LLVMValueRef predicate, LLVMValueRef members) {
    return primitive(t, ZEST_PRIMITIVE_BALLOT, t->i64, ZEST_VALUES(predicate, members));
}

static uint32_t read_cluster_size(translator *t, uint32_t index) {
    uint64_t size = read_constant(t, index);
    if (!size || size & (size - 1)) refuse(t, "a cluster's size is a power of two");
    return size < t->target->sub_group_size ? (uint32_t)size : t->target->sub_group_size;
}

static LLVMValueRef own_cluster(translator *t, uint32_t size) {
    LLVMValueRef first =
        resize(t, with_int(t, LLVMAnd, emit_lane(t), -(int64_t)size), t->i64, false);
    return binary(t, LLVMShl, zest_ir_int(t->i64, (int64_t)(~0ULL >> (64 - size))), first);
}

static LLVMValueRef fold(translator *t, const fold_row *row) {
    bool uniform = opcode_at_hand(t) == row->key;
    LLVMValueRef value = read_typed(t, 5, read_result_type(t, row->kinds));
    LLVMValueRef members = read_members(t, uniform);
    uint32_t operation = read_word(t, 4);
    if (operation == SpvGroupOperationClusteredReduce && !uniform)
        members = binary(t, LLVMAnd, members, own_cluster(t, read_cluster_size(t, 6)));
    else if (operation > SpvGroupOperationExclusiveScan)
        refuse(t, "group operation %u is not supported", operation);
    zest_scan scan = operation == SpvGroupOperationInclusiveScan   ? ZEST_SCAN_INCLUSIVE
                     : operation == SpvGroupOperationExclusiveScan ? ZEST_SCAN_EXCLUSIVE
                                                                   : ZEST_SCAN_NONE;
    return fold_over(t, members, row->fold, scan, value);
}

static LLVMValueRef any(translator *t, LLVMValueRef predicate, LLVMValueRef members) {
    if (!members) return fold_over(t, NULL, ZEST_FOLD_OR, ZEST_SCAN_NONE, predicate);
    return int_is(t, ballot(t, predicate, members), LLVMIntNE, 0);
}

static LLVMValueRef all(translator *t, LLVMValueRef predicate, LLVMValueRef members) {
    return invert(t, any(t, invert(t, predicate), members));
}

static LLVMValueRef read_data(translator *t, uint32_t index) {
    return read_value(t, index, KIND_SIMPLE);
}

static LLVMValueRef count_zeroes(translator *t, const char *intrinsic, LLVMValueRef lanes) {
    return resize(t, INTRINSIC(t, intrinsic, lanes, LLVMConstNull(t->i1)), t->i32, false);
}

static LLVMValueRef from_first(translator *t, LLVMValueRef value, LLVMValueRef members) {
    return shuffle(t, value, count_zeroes(t, "llvm.cttz", members), members);
}

static LLVMValueRef all_equal(translator *t, LLVMValueRef value, LLVMValueRef members) {
    LLVMValueRef first = from_first(t, value, members);
    LLVMValueRef same = zest_ir_is_float(LLVMTypeOf(value))
                            ? compare_real(t, LLVMRealOEQ, value, first)
                            : compare(t, LLVMIntEQ, value, first);
    return all(t, reduce(t, ZEST_FOLD_AND, same), members);
}

static LLVMValueRef uniform_broadcast(translator *t) {
    LLVMValueRef members = read_members(t, true), id = read_value(t, 5, KIND_INTEGER);
    unsigned axis = component_count(LLVMTypeOf(id)) - 1;
    if (axis > 2) refuse(t, "a local id has at most three components");
    id = resize(t, id, shaped_like(LLVMTypeOf(id), t->i32), false);
    LLVMValueRef source = component(t, id, axis);
    while (axis--)
        source =
            binary(t, LLVMAdd, component(t, id, axis),
                   binary(t, LLVMMul, source, emit_position(t, ZEST_PRIMITIVE_LOCAL_SIZE, axis)));
    if (members) return shuffle(t, read_data(t, 4), source, members);
    return per_component(t, ZEST_PRIMITIVE_GROUP_BROADCAST, 0,
                         ZEST_VALUES(read_data(t, 4), source));
}

static LLVMValueRef relative_lane(translator *t, LLVMOpcode opcode, uint32_t index) {
    return binary(t, opcode, emit_lane(t), read_unsigned(t, index, t->i32));
}

static LLVMValueRef shuffle_active(translator *t, LLVMValueRef source) {
    return shuffle(t, read_data(t, 4), source, read_members(t, false));
}

static LLVMValueRef rotated_lane(translator *t) {
    int64_t size = word_count(t) > 6 ? read_cluster_size(t, 6) : t->target->sub_group_size;
    return binary(t, LLVMOr, with_int(t, LLVMAnd, relative_lane(t, LLVMAdd, 5), size - 1),
                  with_int(t, LLVMAnd, emit_lane(t), -size));
}

/* Intel's shuffles up and down read from the value in word `beyond` past the sub-group's end. */
static LLVMValueRef shuffle_across(translator *t, LLVMOpcode direction, uint32_t within,
                                   uint32_t beyond) {
    LLVMValueRef source = relative_lane(t, direction, 5), value = read_data(t, within);
    LLVMValueRef other = read_typed(t, beyond, LLVMTypeOf(value));
    LLVMValueRef result = shuffle(t, value, source, all_lanes(t));
    if (other == value || LLVMIsUndef(other)) return result;
    return choose(t, compare(t, LLVMIntULT, source, emit_sub_group_size(t)), result,
                  shuffle(t, other, source, all_lanes(t)));
}

static LLVMValueRef read_ballot(translator *t, uint32_t index) {
    LLVMValueRef words = read_typed(t, index, LLVMVectorType(t->i32, 4));
    LLVMValueRef high = with_int(t, LLVMShl, resize(t, component(t, words, 1), t->i64, false), 32);
    LLVMValueRef lanes = binary(t, LLVMOr, high, resize(t, component(t, words, 0), t->i64, false));
    unsigned size = LLVMConstIntGetZExtValue(emit_sub_group_size(t));
    return with_int(t, LLVMAnd, lanes, (int64_t)(~0ULL >> (64 - size)));
}

static LLVMValueRef lane_bit(translator *t, LLVMValueRef lane) {
    return binary(t, LLVMShl, zest_ir_int(t->i64, 1),
                  resize(t, with_int(t, LLVMAnd, lane, 63), t->i64, false));
}

static LLVMValueRef ballot_has(translator *t, LLVMValueRef lane) {
    return int_is(t, binary(t, LLVMAnd, read_ballot(t, 4), lane_bit(t, lane)), LLVMIntNE, 0);
}

static LLVMValueRef ballot_count(translator *t) {
    LLVMValueRef lanes = read_ballot(t, 5);
    uint32_t operation = read_word(t, 4);
    if (operation != SpvGroupOperationReduce) {
        LLVMValueRef limit = with_int(t, LLVMShl, lane_bit(t, emit_lane(t)),
                                      operation == SpvGroupOperationInclusiveScan);
        lanes = binary(t, LLVMAnd, lanes, with_int(t, LLVMSub, limit, 1));
    }
    return resize(t, INTRINSIC(t, "llvm.ctpop", lanes), t->i32, false);
}

static LLVMValueRef as_result_integer(translator *t, LLVMValueRef count) {
    return resize(t, count, read_result_type(t, KIND_INTEGER | KIND_SCALAR), false);
}

static LLVMValueRef evaluate(translator *t) {
    SpvOp opcode = opcode_at_hand(t);
    switch (opcode) {
    case SpvOpGroupAny:
    case SpvOpGroupNonUniformAny:
        return any(t, read_typed(t, 4, t->i1), read_members(t, opcode == SpvOpGroupAny));
    case SpvOpGroupAll:
    case SpvOpGroupNonUniformAll:
        return all(t, read_typed(t, 4, t->i1), read_members(t, opcode == SpvOpGroupAll));
    case SpvOpGroupNonUniformAllEqual: return all_equal(t, read_data(t, 4), read_members(t, false));
    case SpvOpGroupNonUniformElect:
        return compare(t, LLVMIntEQ, emit_lane(t),
                       count_zeroes(t, "llvm.cttz", read_members(t, false)));
    case SpvOpGroupBroadcast: return uniform_broadcast(t);
    case SpvOpGroupNonUniformBroadcastFirst:
        return from_first(t, read_data(t, 4), read_members(t, false));
    case SpvOpGroupNonUniformBroadcast:
    case SpvOpGroupNonUniformShuffle: return shuffle_active(t, read_unsigned(t, 5, t->i32));
    case SpvOpGroupNonUniformShuffleXor: return shuffle_active(t, relative_lane(t, LLVMXor, 5));
    case SpvOpGroupNonUniformShuffleUp: return shuffle_active(t, relative_lane(t, LLVMSub, 5));
    case SpvOpGroupNonUniformShuffleDown: return shuffle_active(t, relative_lane(t, LLVMAdd, 5));
    case SpvOpGroupNonUniformRotateKHR: return shuffle_active(t, rotated_lane(t));
    case SpvOpSubgroupShuffleINTEL:
        return shuffle(t, read_data(t, 3), read_unsigned(t, 4, t->i32), all_lanes(t));
    case SpvOpSubgroupShuffleXorINTEL:
        return shuffle(t, read_data(t, 3), relative_lane(t, LLVMXor, 4), all_lanes(t));
    case SpvOpSubgroupShuffleDownINTEL: return shuffle_across(t, LLVMAdd, 3, 4);
    case SpvOpSubgroupShuffleUpINTEL: return shuffle_across(t, LLVMSub, 4, 3);
    case SpvOpGroupNonUniformBallot:
        return emit_ballot_vector(t, ballot(t, read_typed(t, 4, t->i1), read_members(t, false)));
    case SpvOpGroupNonUniformInverseBallot: return ballot_has(t, emit_lane(t));
    case SpvOpGroupNonUniformBallotBitExtract: return ballot_has(t, read_unsigned(t, 5, t->i32));
    case SpvOpGroupNonUniformBallotBitCount: return as_result_integer(t, ballot_count(t));
    case SpvOpGroupNonUniformBallotFindLSB:
        return as_result_integer(t, count_zeroes(t, "llvm.cttz", read_ballot(t, 4)));
    case SpvOpGroupNonUniformBallotFindMSB:
        return as_result_integer(t, binary(t, LLVMSub, zest_ir_int(t->i32, 63),
                                           count_zeroes(t, "llvm.ctlz", read_ballot(t, 4))));
    default:
        for (const fold_row *row = folds; row < folds + ZEST_COUNT(folds); row++)
            if (opcode == row->key || opcode == row->non_uniform) return fold(t, row);
        return NULL;
    }
}

bool emit_collective(translator *t) {
    LLVMValueRef result = evaluate(t);
    if (result) define(t, result);
    return result;
}
