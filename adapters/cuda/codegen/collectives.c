/* Sub-groups, which are aligned parts of a warp, and the work-group's collectives. */
#include "cuda/codegen/lowering.h"

enum { WARP = ZEST_CUDA_WARP_SIZE, SLOT_BYTES = 8 };

/* The lanes that take part in one operation. */
typedef struct team {
    zest_lowering *lowering;
    unsigned width;    /* of the part of the warp that holds them */
    LLVMValueRef mask; /* a bit for each, by its lane in the warp */
    bool everyone;     /* they are all the lanes that exist in that part */
} team;

#define BUILD(operation, ...) LLVMBuild##operation(lowering->builder, __VA_ARGS__, "")
#define I32(value) zest_nvptx_i32(lowering, value)

static LLVMValueRef warp_lane(const zest_lowering *lowering) {
    return zest_nvptx_call_bare(lowering, "read.ptx.sreg.laneid");
}

static LLVMValueRef lane_within(const zest_lowering *lowering, unsigned width) {
    return BUILD(And, warp_lane(lowering), I32(width - 1));
}

static LLVMValueRef first_lane(const zest_lowering *lowering, unsigned width) {
    return width == WARP ? I32(0) : BUILD(And, warp_lane(lowering), I32(WARP - width));
}

/* NULL `members` is everyone. */
static team team_of(zest_lowering *lowering, unsigned width, LLVMValueRef members) {
    uint32_t all = UINT32_MAX >> (WARP - width);
    members = members ? BUILD(And, BUILD(Trunc, members, lowering->i32), I32(all)) : I32(all);
    return (team){lowering, width, BUILD(Shl, members, first_lane(lowering, width)),
                  members == I32(all)};
}

static LLVMValueRef ballot(const team *lanes, LLVMValueRef condition) {
    return zest_nvptx_call(lanes->lowering, "vote.ballot.sync", lanes->mask, condition);
}

/* From bits of the warp to bits of the sub-group. */
static LLVMValueRef own_bits(const team *lanes, LLVMValueRef bits) {
    const zest_lowering *lowering = lanes->lowering;
    bits = BUILD(LShr, BUILD(And, bits, lanes->mask), first_lane(lowering, lanes->width));
    return BUILD(ZExt, bits, lowering->i64);
}

typedef enum movement { FROM_LANE, FROM_BELOW, FROM_PARTNER } movement;

static LLVMValueRef shuffle_word(const team *lanes, movement how, LLVMValueRef word,
                                 LLVMValueRef where) {
    static const char *const names[] = {"llvm.nvvm.shfl.sync.idx.i32", "llvm.nvvm.shfl.sync.up.i32",
                                        "llvm.nvvm.shfl.sync.bfly.i32"};
    const zest_lowering *lowering = lanes->lowering;
    LLVMValueRef bounds = I32((WARP - lanes->width) << 8 | (how == FROM_BELOW ? 0 : WARP - 1));
    return zest_ir_intrinsic(lowering->builder, names[how], NULL, 0,
                             ZEST_VALUES(lanes->mask, word, where, bounds));
}

static LLVMValueRef shuffle(const team *lanes, movement how, LLVMValueRef value,
                            LLVMValueRef where) {
    const zest_lowering *lowering = lanes->lowering;
    LLVMTypeRef type = LLVMTypeOf(value);
    unsigned bits = LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(lowering->module), type);
    LLVMTypeRef integer = LLVMIntTypeInContext(lowering->context, bits);
    LLVMValueRef source = BUILD(BitCast, value, integer), result = LLVMConstNull(integer);
    for (unsigned shift = 0; shift < bits; shift += 32) {
        LLVMValueRef word = BUILD(LShr, source, zest_ir_int(integer, shift));
        word = shuffle_word(lanes, how, BUILD(IntCast2, word, lowering->i32, false), where);
        word = BUILD(Shl, BUILD(IntCast2, word, integer, false), zest_ir_int(integer, shift));
        result = BUILD(Or, result, word);
    }
    return BUILD(BitCast, result, type);
}

/* -1 if no bit is set. */
static LLVMValueRef highest_bit(const zest_lowering *lowering, LLVMValueRef bits) {
    LLVMValueRef zeros =
        zest_ir_intrinsic(lowering->builder, "llvm.ctlz", ZEST_TYPES(lowering->i32),
                          ZEST_VALUES(bits, LLVMConstNull(lowering->i1)));
    return BUILD(Sub, I32(WARP - 1), zeros);
}

static LLVMValueRef present_lanes(const team *lanes) {
    const zest_lowering *lowering = lanes->lowering;
    return BUILD(And, ballot(lanes, LLVMConstAllOnes(lowering->i1)), lanes->mask);
}

/* The warp's lane of the member before this one, or -1. */
static LLVMValueRef previous_member(const team *lanes) {
    const zest_lowering *lowering = lanes->lowering;
    LLVMValueRef below = zest_nvptx_call_bare(lowering, "read.ptx.sreg.lanemask.lt");
    return highest_bit(lowering, BUILD(And, lanes->mask, below));
}

/* Members need not be neighbours, so each follows a link that doubles its reach at every step. */
static LLVMValueRef scan_inclusive(const team *lanes, zest_fold fold, LLVMValueRef value) {
    const zest_lowering *lowering = lanes->lowering;
    LLVMValueRef link = lanes->everyone ? NULL : previous_member(lanes);
    for (unsigned reach = 1; reach < lanes->width; reach *= 2) {
        LLVMValueRef earlier, exists;
        if (lanes->everyone) {
            exists = BUILD(ICmp, LLVMIntUGE, lane_within(lowering, lanes->width), I32(reach));
            earlier = shuffle(lanes, FROM_BELOW, value, I32(reach));
        } else {
            exists = BUILD(ICmp, LLVMIntSGE, link, I32(0));
            LLVMValueRef source = BUILD(Select, exists, link, warp_lane(lowering));
            earlier = shuffle(lanes, FROM_LANE, value, source);
            link = shuffle(lanes, FROM_LANE, link, source);
        }
        LLVMValueRef both = zest_fold_combine(lowering->builder, fold, earlier, value);
        value = BUILD(Select, exists, both, value);
    }
    return value;
}

static LLVMValueRef exclusive_of(const team *lanes, zest_fold fold, LLVMValueRef inclusive) {
    const zest_lowering *lowering = lanes->lowering;
    LLVMValueRef previous = previous_member(lanes);
    LLVMValueRef exists = BUILD(ICmp, LLVMIntSGE, previous, I32(0));
    LLVMValueRef source = BUILD(Select, exists, previous, warp_lane(lowering));
    return BUILD(Select, exists, shuffle(lanes, FROM_LANE, inclusive, source),
                 zest_fold_identity(fold, LLVMTypeOf(inclusive)));
}

static LLVMValueRef total_of(const team *lanes, LLVMValueRef inclusive) {
    return shuffle(lanes, FROM_LANE, inclusive, highest_bit(lanes->lowering, present_lanes(lanes)));
}

static LLVMValueRef reduce(const team *lanes, zest_fold fold, LLVMValueRef value) {
    static const char *const instructions[] = {
        [ZEST_FOLD_ADD] = "llvm.nvvm.redux.sync.add",
        [ZEST_FOLD_MIN] = "llvm.nvvm.redux.sync.min",
        [ZEST_FOLD_MAX] = "llvm.nvvm.redux.sync.max",
        [ZEST_FOLD_UNSIGNED_MIN] = "llvm.nvvm.redux.sync.umin",
        [ZEST_FOLD_UNSIGNED_MAX] = "llvm.nvvm.redux.sync.umax",
        [ZEST_FOLD_AND] = "llvm.nvvm.redux.sync.and",
        [ZEST_FOLD_OR] = "llvm.nvvm.redux.sync.or",
        [ZEST_FOLD_XOR] = "llvm.nvvm.redux.sync.xor",
    };
    zest_lowering *lowering = lanes->lowering;
    if (lowering->request->architecture >= ZEST_CUDA_AMPERE && lanes->width == WARP &&
        LLVMTypeOf(value) == lowering->i32 && instructions[fold])
        return zest_ir_intrinsic(lowering->builder, instructions[fold], NULL, 0,
                                 ZEST_VALUES(value, lanes->mask));
    if (!lanes->everyone || lowering->request->variant & ZEST_CUDA_RAGGED)
        return total_of(lanes, scan_inclusive(lanes, fold, value));
    lowering->entries->needs_whole_warps = true;
    for (unsigned distance = lanes->width / 2; distance; distance /= 2)
        value = zest_fold_combine(lowering->builder, fold, value,
                                  shuffle(lanes, FROM_PARTNER, value, I32(distance)));
    return value;
}

static LLVMValueRef fold_lanes(const team *lanes, zest_fold fold, zest_scan scan,
                               LLVMValueRef value) {
    if (scan == ZEST_SCAN_NONE) return reduce(lanes, fold, value);
    value = scan_inclusive(lanes, fold, value);
    return scan == ZEST_SCAN_INCLUSIVE ? value : exclusive_of(lanes, fold, value);
}

/* The scratch area has two rows, each with a slot for every warp. */
static LLVMValueRef scratch_slot(const zest_lowering *lowering, unsigned row, LLVMValueRef index) {
    static const char name[] = "zest_scratch";
    LLVMValueRef scratch = LLVMGetNamedGlobal(lowering->module, name);
    if (!scratch) {
        LLVMTypeRef type = LLVMArrayType2(lowering->i8, ZEST_CUDA_SCRATCH_BYTES);
        scratch = LLVMAddGlobalInAddressSpace(lowering->module, type, name, ZEST_NVPTX_SHARED);
        LLVMSetInitializer(scratch, LLVMGetUndef(type));
        LLVMSetLinkage(scratch, LLVMInternalLinkage);
        LLVMSetAlignment(scratch, SLOT_BYTES);
    }
    index = BUILD(Add, index, I32(row * WARP));
    return BUILD(InBoundsGEP2, lowering->i64, scratch, &index, 1);
}

/* Stores where `condition` holds, and waits for the whole work-group. */
static void publish(const zest_lowering *lowering, LLVMValueRef condition, LLVMValueRef value,
                    LLVMValueRef slot) {
    LLVMTypeRef single = LLVMVectorType(LLVMTypeOf(value), 1);
    LLVMValueRef mask = BUILD(BitCast, condition, LLVMVectorType(lowering->i1, 1));
    value = BUILD(BitCast, value, single);
    zest_ir_intrinsic(lowering->builder, "llvm.masked.store", ZEST_TYPES(single, LLVMTypeOf(slot)),
                      ZEST_VALUES(value, slot, I32(SLOT_BYTES), mask));
    zest_nvptx_call(lowering, "barrier.cta.sync.aligned.all", I32(0));
}

/* Each warp publishes its total in row 0. The first warp, which is whole if there are others, folds
 * these into row 1. A row is written again only after a barrier that follows its last read. */
static LLVMValueRef fold_group(zest_lowering *lowering, zest_fold fold, zest_scan scan,
                               LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    team warp = team_of(lowering, WARP, NULL);
    LLVMValueRef lane = warp_lane(lowering), size = I32(1);
    LLVMValueRef warp_id = BUILD(UDiv, zest_nvptx_linear_local_id(lowering), I32(WARP));
    for (unsigned axis = 0; axis < 3; axis++)
        size = BUILD(NUWMul, size, zest_nvptx_local_size(lowering, axis));

    bool scans = scan != ZEST_SCAN_NONE;
    value = fold_lanes(&warp, fold, scans ? ZEST_SCAN_INCLUSIVE : ZEST_SCAN_NONE, value);
    LLVMValueRef holder = scans ? highest_bit(lowering, present_lanes(&warp)) : I32(0);
    publish(lowering, BUILD(ICmp, LLVMIntEQ, lane, holder), value,
            scratch_slot(lowering, 0, warp_id));

    LLVMValueRef totals =
        BUILD(Select, BUILD(ICmp, LLVMIntULT, BUILD(Mul, lane, I32(WARP)), size),
              BUILD(Load2, type, scratch_slot(lowering, 0, lane)), zest_fold_identity(fold, type));
    totals = fold_lanes(&warp, fold, scans ? ZEST_SCAN_EXCLUSIVE : ZEST_SCAN_NONE, totals);
    publish(lowering, BUILD(ICmp, LLVMIntEQ, warp_id, I32(0)), totals,
            scratch_slot(lowering, 1, lane));

    LLVMValueRef others = BUILD(Load2, type, scratch_slot(lowering, 1, warp_id));
    if (!scans) return others;
    if (scan == ZEST_SCAN_EXCLUSIVE) value = exclusive_of(&warp, fold, value);
    return zest_fold_combine(lowering->builder, fold, others, value);
}

static LLVMValueRef broadcast(const zest_lowering *lowering, LLVMValueRef value,
                              LLVMValueRef source) {
    LLVMValueRef slot = scratch_slot(lowering, 0, I32(0));
    LLVMValueRef chosen = BUILD(ICmp, LLVMIntEQ, zest_nvptx_linear_local_id(lowering), source);
    publish(lowering, chosen, value, slot);
    value = BUILD(Load2, LLVMTypeOf(value), slot);
    zest_nvptx_call(lowering, "barrier.cta.sync.aligned.all", I32(0));
    return value;
}

/* The operations whose last argument is their members. */
static LLVMValueRef lower_among_members(zest_lowering *lowering, LLVMValueRef call) {
    team lanes = team_of(lowering, lowering->target->sub_group_size,
                         LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1));
    switch (zest_primitive_of(call)) {
    case ZEST_PRIMITIVE_BALLOT: return own_bits(&lanes, ballot(&lanes, LLVMGetOperand(call, 0)));
    case ZEST_PRIMITIVE_SHUFFLE:
        return shuffle(&lanes, FROM_LANE, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1));
    case ZEST_PRIMITIVE_SUB_GROUP_FOLD:
        return fold_lanes(&lanes, (zest_fold)zest_ir_constant_argument(call, 0),
                          (zest_scan)zest_ir_constant_argument(call, 1), LLVMGetOperand(call, 2));
    default: zest_nvptx_call(lowering, "bar.warp.sync", lanes.mask); return NULL;
    }
}

LLVMValueRef zest_nvptx_lower_collective(zest_lowering *lowering, LLVMValueRef call) {
    unsigned width = lowering->target->sub_group_size;
    team sub_group = team_of(lowering, width, NULL);
    switch (zest_primitive_of(call)) {
    case ZEST_PRIMITIVE_LANE: return lane_within(lowering, width);
    case ZEST_PRIMITIVE_SUB_GROUP_ID:
        return BUILD(UDiv, zest_nvptx_linear_local_id(lowering), I32(width));
    case ZEST_PRIMITIVE_ACTIVE_LANES:
        return own_bits(&sub_group, zest_nvptx_call_bare(lowering, "activemask"));
    case ZEST_PRIMITIVE_BARRIER:
        zest_nvptx_call(lowering, "bar.warp.sync", sub_group.mask);
        return NULL;
    case ZEST_PRIMITIVE_GROUP_FOLD:
        return fold_group(lowering, (zest_fold)zest_ir_constant_argument(call, 0),
                          (zest_scan)zest_ir_constant_argument(call, 1), LLVMGetOperand(call, 2));
    case ZEST_PRIMITIVE_GROUP_BROADCAST:
        return broadcast(lowering, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1));
    default: return lower_among_members(lowering, call);
    }
}
