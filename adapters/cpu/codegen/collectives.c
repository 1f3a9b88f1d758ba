/* Barriers and collectives. A kernel with sub-group collectives has one sub-group in each gang. */
#include "cpu/codegen/gang.h"
#include "cpu/codegen/host.h"

static LLVMValueRef shifted_up(zest_build *build, LLVMValueRef vector, LLVMValueRef fill,
                               unsigned by) {
    return zest_build_pick(build, fill, vector, (int)(lanes_of(vector) - by), 1, lanes_of(vector));
}

static LLVMValueRef lane_value(zest_build *build, LLVMValueRef vector, unsigned lane) {
    return LLVMBuildExtractElement(build->ir, vector, zest_ir_int(build->i32, lane), "");
}

LLVMValueRef zest_fold_lanes(zest_gang *gang, zest_fold fold, zest_scan scan, LLVMValueRef vector,
                             LLVMValueRef mask) {
    zest_build *build = gang->build;
    LLVMValueRef identity = zest_fold_identity(fold, LLVMTypeOf(vector));
    vector = choose(build, mask, vector, identity);
    if (scan == ZEST_SCAN_NONE) {
        for (unsigned half = gang->lanes / 2; half; half /= 2) {
            LLVMValueRef low = zest_build_pick(build, vector, NULL, 0, 1, half);
            LLVMValueRef high = zest_build_pick(build, vector, NULL, (int)half, 1, half);
            vector = zest_fold_combine(build->ir, fold, low, high);
        }
        return lane_value(build, vector, 0);
    }
    for (unsigned by = 1; by < gang->lanes; by *= 2)
        vector =
            zest_fold_combine(build->ir, fold, shifted_up(build, vector, identity, by), vector);
    return scan == ZEST_SCAN_EXCLUSIVE ? shifted_up(build, vector, identity, 1) : vector;
}

static void wait_for(zest_gang *gang, zest_wait wait) {
    zest_build *build = gang->build;
    const zest_variant *variant = gang->variant;
    if (!variant->stepping) {
        uint32_t items = variant->group_size[0] * variant->group_size[1] * variant->group_size[2];
        if (items && zest_variant_gangs(variant, items) == 1) return;
        wait = ZEST_WAIT_GROUP;
    }
    zest_ir_call(build->ir, ZEST_WAIT_NAME, build->none,
                 ZEST_VALUES(zest_ir_int(build->i32, wait)));
    LLVMBasicBlockRef resume = zest_build_block(build);
    LLVMBuildBr(build->ir, resume);
    zest_build_enter(build, resume);
}

static void barrier(zest_gang *gang, unsigned scope) {
    switch (scope) {
    case ZEST_SCOPE_SUB_GROUP: break;
    case ZEST_SCOPE_GROUP: wait_for(gang, ZEST_WAIT_GROUP); break;
    case ZEST_SCOPE_CLUSTER: wait_for(gang, ZEST_WAIT_CLUSTER); break;
    case ZEST_SCOPE_YIELD: wait_for(gang, ZEST_WAIT_TURN); break;
    default: wait_for(gang, ZEST_WAIT_GRID);
    }
}

/* Between waits, the gangs of a work-group run in order. Each adds to a running total, and after
 * the wait the first puts it aside, so that the next collective can start at once. */
static LLVMValueRef group_fold(zest_gang *gang, LLVMValueRef call) {
    zest_build *build = gang->build;
    zest_fold fold = zest_ir_constant_argument(call, 0);
    zest_scan scan = zest_ir_constant_argument(call, 1);
    LLVMTypeRef type = LLVMTypeOf(call);
    if (gang->variant->stepping) wait_for(gang, ZEST_WAIT_GROUP); /* a yield breaks the order */
    LLVMValueRef running = LLVMGetParam(gang->function, ZEST_PARAMETER_SHARED);
    LLVMValueRef first =
        compare_to(build, LLVMIntEQ, LLVMGetParam(gang->function, ZEST_PARAMETER_GANG), 0);
    LLVMValueRef before =
        choose(build, first, zest_fold_identity(fold, type), load_from(build, type, running));
    LLVMValueRef operands = zest_vector_of(gang, LLVMGetOperand(call, 2)), own, result = NULL;
    if (scan == ZEST_SCAN_NONE) {
        own = zest_fold_lanes(gang, fold, scan, operands, gang->mask);
    } else {
        result = zest_fold_lanes(gang, fold, ZEST_SCAN_INCLUSIVE, operands, gang->mask);
        own = lane_value(build, result, gang->lanes - 1);
        if (scan == ZEST_SCAN_EXCLUSIVE)
            result = shifted_up(build, result, zest_fold_identity(fold, LLVMTypeOf(result)), 1);
        result = zest_fold_combine(build->ir, fold, zest_build_splat(build, before, gang->lanes),
                                   result);
    }
    LLVMBuildStore(build->ir, zest_fold_combine(build->ir, fold, before, own), running);
    wait_for(gang, ZEST_WAIT_GROUP);
    if (result) return result;

    LLVMValueRef total = advance_by(build, running, sizeof(uint64_t));
    result = load_from(build, type, choose(build, first, running, total));
    LLVMBuildStore(build->ir, result, total);
    return result;
}

/* The active lanes among those that an i64 names. */
static LLVMValueRef active_among(zest_gang *gang, LLVMValueRef members) {
    zest_build *build = gang->build;
    members = resize(build, members, LLVMIntTypeInContext(build->context, gang->lanes));
    return zest_active_where(gang, reinterpret(build, members, LLVMTypeOf(gang->mask)));
}

static LLVMValueRef fold_over(zest_gang *gang, LLVMValueRef call, LLVMValueRef members) {
    return zest_fold_lanes(
        gang, zest_ir_constant_argument(call, 0), zest_ir_constant_argument(call, 1),
        zest_vector_of(gang, LLVMGetOperand(call, 2)), active_among(gang, members));
}

/* Serves one set of members at a time, until each active lane has its result. */
static LLVMValueRef fold_each_set(zest_gang *gang, LLVMValueRef call, LLVMValueRef sets) {
    zest_build *build = gang->build;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(build->ir), loop = zest_build_block(build),
                      after = zest_build_block(build);
    LLVMBuildBr(build->ir, loop);
    zest_build_enter(build, loop);
    LLVMValueRef left = zest_build_phi(build, gang->mask, before);
    LLVMValueRef results =
        zest_build_phi(build, LLVMConstNull(zest_wide_type(gang, LLVMTypeOf(call))), before);
    LLVMValueRef lane = apply(
        build, "llvm.cttz", ZEST_VALUES(zest_mask_bits(gang, left), zest_ir_int(build->i1, true)));
    LLVMValueRef members = LLVMBuildExtractElement(build->ir, sets, lane, "");
    LLVMValueRef folded = fold_over(gang, call, members);
    if (LLVMTypeOf(folded) != LLVMTypeOf(results))
        folded = zest_build_splat(build, folded, gang->lanes);
    LLVMValueRef others =
        compare(build, LLVMIntNE, sets, zest_build_splat(build, members, gang->lanes));
    LLVMValueRef merged = choose(build, others, results, folded);
    LLVMValueRef rest = choose(build, left, others, left);
    zest_build_incoming(build, results, merged);
    zest_build_incoming(build, left, rest);
    LLVMBuildCondBr(build->ir, zest_any(gang, rest), loop, after);
    zest_build_enter(build, after);
    return merged;
}

static LLVMValueRef sub_group_fold(zest_gang *gang, LLVMValueRef call) {
    LLVMValueRef members = zest_narrowest_of(gang, LLVMGetOperand(call, 3));
    return is_kind(LLVMTypeOf(members), LLVMVectorTypeKind) ? fold_each_set(gang, call, members)
                                                            : fold_over(gang, call, members);
}

static LLVMValueRef ballot(zest_gang *gang, LLVMValueRef call) {
    zest_build *build = gang->build;
    LLVMValueRef votes = zest_active_where(gang, zest_vector_of(gang, LLVMGetOperand(call, 0)));
    LLVMValueRef members = zest_narrowest_of(gang, LLVMGetOperand(call, 1));
    votes = resize(build, zest_mask_bits(gang, votes), build->i64);
    if (LLVMTypeOf(members) != build->i64) votes = zest_build_splat(build, votes, gang->lanes);
    return operate(build, LLVMAnd, votes, members);
}

/* The instruction that permutes 32-bit lanes of one register, if that is what this takes. */
static const char *permute_instruction(const zest_gang *gang, LLVMTypeRef type) {
    if (size_of(gang->build, type) != 4 || 4 * gang->lanes > zest_host()->vector_bytes) return NULL;
    return gang->lanes == 16  ? "llvm.x86.avx512.permvar.si.512"
           : gang->lanes == 8 ? "llvm.x86.avx2.permd"
                              : NULL;
}

static LLVMValueRef shuffle(zest_gang *gang, LLVMValueRef call) {
    zest_build *build = gang->build;
    LLVMValueRef values =
        LLVMBuildFreeze(build->ir, zest_vector_of(gang, LLVMGetOperand(call, 0)), "");
    LLVMValueRef sources = zest_narrowest_of(gang, LLVMGetOperand(call, 1));
    sources = operate_by(build, LLVMAnd, LLVMBuildFreeze(build->ir, sources, ""), gang->lanes - 1);
    if (LLVMTypeOf(sources) == build->i32)
        return LLVMBuildExtractElement(build->ir, values, sources, "");

    const char *permute = permute_instruction(gang, LLVMTypeOf(call));
    if (permute) {
        LLVMValueRef words = reinterpret(build, values, LLVMTypeOf(sources));
        words = zest_ir_intrinsic(build->ir, permute, NULL, 0, ZEST_VALUES(words, sources));
        return reinterpret(build, words, LLVMTypeOf(values));
    }
    LLVMValueRef result = values;
    for (unsigned i = 0; i < gang->lanes; i++) {
        LLVMValueRef value =
            LLVMBuildExtractElement(build->ir, values, lane_value(build, sources, i), "");
        result = LLVMBuildInsertElement(build->ir, result, value, zest_ir_int(build->i32, i), "");
    }
    return result;
}

static LLVMValueRef collective(zest_gang *gang, LLVMValueRef call) {
    switch (zest_primitive_of(call)) {
    case ZEST_PRIMITIVE_BARRIER: barrier(gang, zest_ir_constant_argument(call, 0)); return NULL;
    case ZEST_PRIMITIVE_ACTIVE_LANES:
        return resize(gang->build, zest_mask_bits(gang, gang->mask), gang->build->i64);
    case ZEST_PRIMITIVE_BALLOT: return ballot(gang, call);
    case ZEST_PRIMITIVE_SHUFFLE: return shuffle(gang, call);
    case ZEST_PRIMITIVE_SUB_GROUP_FOLD: return sub_group_fold(gang, call);
    case ZEST_PRIMITIVE_GROUP_FOLD: return group_fold(gang, call);
    default: return NULL; /* lanes are in step already, and zest.stop is followed by the end */
    }
}

void zest_emit_collective(zest_gang *gang, LLVMValueRef call) {
    LLVMValueRef result = collective(gang, call);
    if (result && gang->lanes == 1 && is_kind(LLVMTypeOf(result), LLVMVectorTypeKind))
        result = lane_value(gang->build, result, 0);
    zest_define(gang, call, result);
}
