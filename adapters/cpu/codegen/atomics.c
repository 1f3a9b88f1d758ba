/* Atomic updates. Lanes that update one address combine their operands first, and memory that one
 * thread owns needs no locked instructions. */
#include "cpu/codegen/gang.h"

/* The fold that two updates in a row amount to. */
static bool fold_of(LLVMValueRef atomic, zest_fold *out_fold) {
    static const struct {
        LLVMAtomicRMWBinOp operation;
        zest_fold fold;
    } folds[] = {
        {LLVMAtomicRMWBinOpAdd, ZEST_FOLD_ADD},
        {LLVMAtomicRMWBinOpSub, ZEST_FOLD_ADD},
        {LLVMAtomicRMWBinOpFAdd, ZEST_FOLD_ADD},
        {LLVMAtomicRMWBinOpFSub, ZEST_FOLD_ADD},
        {LLVMAtomicRMWBinOpAnd, ZEST_FOLD_AND},
        {LLVMAtomicRMWBinOpOr, ZEST_FOLD_OR},
        {LLVMAtomicRMWBinOpXor, ZEST_FOLD_XOR},
        {LLVMAtomicRMWBinOpMin, ZEST_FOLD_MIN},
        {LLVMAtomicRMWBinOpMax, ZEST_FOLD_MAX},
        {LLVMAtomicRMWBinOpFMin, ZEST_FOLD_MIN},
        {LLVMAtomicRMWBinOpFMax, ZEST_FOLD_MAX},
        {LLVMAtomicRMWBinOpUMin, ZEST_FOLD_UNSIGNED_MIN},
        {LLVMAtomicRMWBinOpUMax, ZEST_FOLD_UNSIGNED_MAX},
    };
    for (size_t i = 0; LLVMIsAAtomicRMWInst(atomic) && i < ZEST_COUNT(folds); i++) {
        *out_fold = folds[i].fold;
        if (folds[i].operation == LLVMGetAtomicRMWBinOp(atomic)) return true;
    }
    return false;
}

static LLVMValueRef updated(zest_build *build, LLVMValueRef atomic, zest_fold fold,
                            LLVMValueRef old, LLVMValueRef operand) {
    switch (LLVMGetAtomicRMWBinOp(atomic)) {
    case LLVMAtomicRMWBinOpSub: return operate(build, LLVMSub, old, operand);
    case LLVMAtomicRMWBinOpFSub: return operate(build, LLVMFSub, old, operand);
    default: return zest_fold_combine(build->ir, fold, old, operand);
    }
}

/* Replaces a scalar atomic, the last instruction so far, with a load and a store. */
static LLVMValueRef without_lock(zest_gang *gang, LLVMValueRef atomic) {
    zest_build *build = gang->build;
    zest_fold fold;
    bool folds = fold_of(atomic, &fold), compares = LLVMIsAAtomicCmpXchgInst(atomic);
    if (!folds && !compares && LLVMGetAtomicRMWBinOp(atomic) != LLVMAtomicRMWBinOpXchg)
        return atomic;
    LLVMValueRef address = LLVMGetOperand(atomic, 0), value = LLVMGetOperand(atomic, 1);
    LLVMValueRef old = load_from(build, LLVMTypeOf(value), address), result = old;
    if (folds) value = updated(build, atomic, fold, old, value);
    if (compares) {
        LLVMValueRef equal = compare(build, LLVMIntEQ, old, value);
        value = choose(build, equal, LLVMGetOperand(atomic, 2), old);
        result = LLVMBuildInsertValue(build->ir, LLVMGetPoison(LLVMTypeOf(atomic)), old, 0, "");
        result = LLVMBuildInsertValue(build->ir, result, equal, 1, "");
    }
    LLVMBuildStore(build->ir, value, address);
    LLVMInstructionEraseFromParent(atomic);
    return result;
}

static LLVMValueRef combined(zest_gang *gang, LLVMValueRef atomic, zest_fold fold, bool owned) {
    zest_build *build = gang->build;
    LLVMValueRef operands = zest_vector_of(gang, LLVMGetOperand(atomic, 1));
    LLVMValueRef total = zest_fold_lanes(gang, fold, ZEST_SCAN_NONE, operands, gang->mask);
    LLVMValueRef old = zest_copy_instruction(gang, atomic);
    LLVMSetOperand(old, 0, zest_base_of(gang, zest_address_of(atomic), 0));
    LLVMSetOperand(old, 1, total);
    if (owned) old = without_lock(gang, old);
    if (!LLVMGetFirstUse(atomic)) return NULL;
    return updated(build, atomic, fold, zest_build_splat(build, old, gang->lanes),
                   zest_fold_lanes(gang, fold, ZEST_SCAN_EXCLUSIVE, operands, gang->mask));
}

void zest_emit_atomic(zest_gang *gang, LLVMValueRef atomic) {
    zest_shape address = shape_of(gang, zest_address_of(atomic));
    zest_fold fold;
    LLVMValueRef result;
    if (gang->lanes == 1) {
        result = zest_copy_for_row(gang, atomic, 0);
        if (address.owned) result = without_lock(gang, result);
    } else if (zest_is_uniform(address) && fold_of(atomic, &fold)) {
        result = combined(gang, atomic, fold, address.owned);
    } else {
        result = zest_for_each_lane(gang, atomic, address.owned ? without_lock : NULL);
    }
    zest_define(gang, atomic, result);
}
