/* Atomics, fences and barriers. A scope or an order that is not a constant counts as the strongest.
 */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

#include <string.h>

static const struct {
    SpvOp key;
    LLVMAtomicRMWBinOp operation;
    kind kinds;
} updates[] = {
    {SpvOpAtomicExchange, LLVMAtomicRMWBinOpXchg, KIND_NUMBER | KIND_POINTER},
    {SpvOpAtomicIAdd, LLVMAtomicRMWBinOpAdd, KIND_INTEGER},
    {SpvOpAtomicISub, LLVMAtomicRMWBinOpSub, KIND_INTEGER},
    {SpvOpAtomicIIncrement, LLVMAtomicRMWBinOpAdd, KIND_INTEGER},
    {SpvOpAtomicIDecrement, LLVMAtomicRMWBinOpSub, KIND_INTEGER},
    {SpvOpAtomicSMin, LLVMAtomicRMWBinOpMin, KIND_INTEGER},
    {SpvOpAtomicSMax, LLVMAtomicRMWBinOpMax, KIND_INTEGER},
    {SpvOpAtomicUMin, LLVMAtomicRMWBinOpUMin, KIND_INTEGER},
    {SpvOpAtomicUMax, LLVMAtomicRMWBinOpUMax, KIND_INTEGER},
    {SpvOpAtomicAnd, LLVMAtomicRMWBinOpAnd, KIND_INTEGER},
    {SpvOpAtomicOr, LLVMAtomicRMWBinOpOr, KIND_INTEGER},
    {SpvOpAtomicXor, LLVMAtomicRMWBinOpXor, KIND_INTEGER},
    {SpvOpAtomicFAddEXT, LLVMAtomicRMWBinOpFAdd, KIND_FLOAT},
    {SpvOpAtomicFMinEXT, LLVMAtomicRMWBinOpFMin, KIND_FLOAT},
    {SpvOpAtomicFMaxEXT, LLVMAtomicRMWBinOpFMax, KIND_FLOAT},
};

unsigned emit_sync_scope(translator *t, zest_scope scope) {
    const char *name = t->target->sync_scopes[scope];
    return LLVMGetSyncScopeID(t->context, name, strlen(name));
}

static zest_scope read_scope(translator *t, uint32_t index) {
    uint64_t scope;
    if (!read_if_constant(t, index, &scope)) return ZEST_SCOPE_SYSTEM;
    switch (scope) {
    case SpvScopeInvocation:
    case SpvScopeSubgroup: return ZEST_SCOPE_SUB_GROUP;
    case SpvScopeWorkgroup: return ZEST_SCOPE_GROUP;
    case SpvScopeDevice: return ZEST_SCOPE_DEVICE;
    default: return ZEST_SCOPE_SYSTEM;
    }
}

static LLVMAtomicOrdering read_order(translator *t, uint32_t index, bool reads, bool writes) {
    enum { BOTH = SpvMemorySemanticsAcquireReleaseMask };
    uint64_t order;
    if (!read_if_constant(t, index, &order) || order & SpvMemorySemanticsSequentiallyConsistentMask)
        return LLVMAtomicOrderingSequentiallyConsistent;
    bool acquires = reads && order & (SpvMemorySemanticsAcquireMask | BOTH);
    bool releases = writes && order & (SpvMemorySemanticsReleaseMask | BOTH);
    if (acquires) return releases ? LLVMAtomicOrderingAcquireRelease : LLVMAtomicOrderingAcquire;
    return releases ? LLVMAtomicOrderingRelease : LLVMAtomicOrderingMonotonic;
}

/* The three operands that every atomic starts with. */
typedef struct atomic {
    LLVMValueRef address;
    unsigned scope, alignment;
    LLVMAtomicOrdering order;
} atomic;

static atomic read_atomic(translator *t, uint32_t index, LLVMTypeRef type, bool reads,
                          bool writes) {
    unsigned bits = type_bits(type);
    if (bits < 8 || bits > 64 || bits & (bits - 1)) refuse(t, "no atomic has %u bits", bits);
    zest_scope scope = read_scope(t, index + 1);
    /* OpenCL 1.2's atomic functions are translated with work-group scope, yet span the device. */
    if (t->unit->from_opencl_c && scope == ZEST_SCOPE_GROUP &&
        read_operand(t, index, KIND_POINTER).type->storage != SpvStorageClassWorkgroup)
        scope = ZEST_SCOPE_DEVICE;
    atomic how = {read_address(t, index), emit_sync_scope(t, scope), bits / 8,
                  read_order(t, index + 2, reads, writes)};
    t->synchronises |= how.order != LLVMAtomicOrderingMonotonic;
    return how;
}

static LLVMValueRef make_atomic(LLVMValueRef access, const atomic *how) {
    LLVMSetOrdering(access, how->order);
    LLVMSetAtomicSyncScopeID(access, how->scope);
    return access;
}

static LLVMValueRef load_atomically(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_NUMBER | KIND_POINTER | KIND_SCALAR);
    atomic how = read_atomic(t, 3, type, true, false);
    return make_atomic(load(t, type, how.address, how.alignment), &how);
}

static void store_atomically(translator *t, LLVMValueRef value) {
    atomic how = read_atomic(t, 1, LLVMTypeOf(value), false, true);
    make_atomic(store(t, value, how.address, how.alignment), &how);
}

static LLVMValueRef update(translator *t, LLVMAtomicRMWBinOp operation, LLVMValueRef value) {
    atomic how = read_atomic(t, 3, LLVMTypeOf(value), true, true);
    return LLVMBuildAtomicRMWSyncScope(t->builder, operation, how.address, value, how.order,
                                       how.scope);
}

static LLVMValueRef compare_and_exchange(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER | KIND_POINTER | KIND_SCALAR);
    atomic how = read_atomic(t, 3, type, true, true);
    LLVMValueRef desired = read_typed(t, 7, type), expected = read_typed(t, 8, type);
    LLVMValueRef outcome =
        LLVMBuildAtomicCmpXchgSyncScope(t->builder, how.address, expected, desired, how.order,
                                        read_order(t, 6, true, false), how.scope);
    return LLVMBuildExtractValue(t->builder, outcome, 0, "");
}

static void fence(translator *t, zest_scope scope, LLVMAtomicOrdering order) {
    if (order == LLVMAtomicOrderingMonotonic) return;
    t->synchronises = true;
    LLVMBuildFenceSyncScope(t->builder, order, emit_sync_scope(t, scope), "");
}

void emit_barrier(translator *t, zest_scope scope) {
    t->info.uses_clusters |= scope == ZEST_SCOPE_CLUSTER;
    t->info.uses_grid_barrier |= scope == ZEST_SCOPE_DEVICE;
    if (scope == ZEST_SCOPE_SUB_GROUP)
        primitive(t, ZEST_PRIMITIVE_SUB_GROUP_BARRIER, t->void_type,
                  ZEST_VALUES(LLVMConstAllOnes(t->i64)));
    else
        primitive(t, ZEST_PRIMITIVE_BARRIER, t->void_type, ZEST_VALUES(zest_ir_int(t->i32, scope)));
}

static void control_barrier(translator *t) {
    if (read_constant(t, 1) == SpvScopeInvocation) return;
    zest_scope execution = read_scope(t, 1), memory = read_scope(t, 2);
    if (execution == ZEST_SCOPE_SYSTEM) refuse(t, "a barrier cannot span devices");
    bool reaches_further =
        memory > execution && read_order(t, 3, true, true) != LLVMAtomicOrderingMonotonic;
    if (reaches_further) fence(t, memory, LLVMAtomicOrderingAcquireRelease);
    emit_barrier(t, execution);
    if (reaches_further) fence(t, memory, LLVMAtomicOrderingAcquireRelease);
}

static void memory_barrier(translator *t) {
    zest_scope scope = read_scope(t, 1);
    fence(t, scope, read_order(t, 2, true, true));
    /* DPC++ makes the barrier of a non-uniform group from this, counting on lockstep. */
    if (scope == ZEST_SCOPE_SUB_GROUP)
        primitive(t, ZEST_PRIMITIVE_SUB_GROUP_BARRIER, t->void_type,
                  ZEST_VALUES(primitive(t, ZEST_PRIMITIVE_ACTIVE_LANES, t->i64, NULL, 0)));
}

static bool tabulated(translator *t) {
    SpvOp opcode = opcode_at_hand(t);
    __auto_type row = FIND_ROW(updates, opcode);
    if (!row) return false;
    LLVMTypeRef type = read_result_type(t, row->kinds | KIND_SCALAR);
    bool by_one = opcode == SpvOpAtomicIIncrement || opcode == SpvOpAtomicIDecrement;
    define(t, update(t, row->operation, by_one ? zest_ir_int(type, 1) : read_typed(t, 6, type)));
    return true;
}

bool emit_atomic(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpAtomicLoad: define(t, load_atomically(t)); break;
    case SpvOpAtomicStore:
        store_atomically(t, read_value(t, 4, KIND_NUMBER | KIND_POINTER | KIND_SCALAR));
        break;
    case SpvOpAtomicCompareExchange:
    case SpvOpAtomicCompareExchangeWeak: define(t, compare_and_exchange(t)); break;
    case SpvOpAtomicFlagTestAndSet:
        define(t,
               int_is(t, update(t, LLVMAtomicRMWBinOpXchg, zest_ir_int(t->i32, 1)), LLVMIntNE, 0));
        break;
    case SpvOpAtomicFlagClear: store_atomically(t, LLVMConstNull(t->i32)); break;
    case SpvOpMemoryBarrier: memory_barrier(t); break;
    /* Waiting for all to reach the wait is more than a split barrier asks. */
    case SpvOpControlBarrierArriveINTEL: break;
    case SpvOpControlBarrierWaitINTEL:
    case SpvOpControlBarrier: control_barrier(t); break;
    case SpvOpReadClockKHR: {
        LLVMValueRef ticks =
            zest_ir_intrinsic(t->builder, "llvm.readcyclecounter", NULL, 0, NULL, 0);
        bool is_split = is_vector(read_result_type(t, KIND_INTEGER));
        define(t, is_split ? cast(t, LLVMBitCast, ticks, LLVMVectorType(t->i32, 2)) : ticks);
        break;
    }
    default: return tabulated(t);
    }
    return true;
}
