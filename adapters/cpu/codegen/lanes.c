/* What has no vector form runs in a loop over the active lanes. */
#include "cpu/codegen/gang.h"

#include <alloca.h>

enum { UNROLLED_LANES = 8 }; /* of an atomic update, which is what histograms spend their time on */

LLVMValueRef zest_copy_instruction(zest_gang *gang, LLVMValueRef instruction) {
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    LLVMInsertIntoBuilder(gang->build->ir, copy);
    return copy;
}

/* Where a wide value is indexed in memory, which is much cheaper than in registers; or NULL. */
static LLVMValueRef stage_for(const zest_gang *gang, LLVMTypeRef type, unsigned stage) {
    return stage < ZEST_STAGES && zest_packs_plainly(gang->build, type) ? gang->stages[stage]
                                                                        : NULL;
}

static LLVMValueRef element_at(zest_gang *gang, LLVMTypeRef type, LLVMValueRef stage,
                               LLVMValueRef lane) {
    return LLVMBuildGEP2(gang->build->ir, type, stage, &lane, 1, "");
}

static bool differs_by_lane(const zest_gang *gang, LLVMValueRef value) {
    return !zest_is_uniform(shape_of(gang, value));
}

/* Stage 0 is for the result. */
static void stage_operands(zest_gang *gang, LLVMValueRef instruction, LLVMValueRef *operands) {
    for (unsigned i = 0; i < zest_operand_count(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        operands[i] = zest_narrowest_of(gang, operand);
        if (!differs_by_lane(gang, operand)) continue;
        LLVMValueRef stage = stage_for(gang, LLVMTypeOf(operand), i + 1);
        if (stage) aligned(LLVMBuildStore(gang->build->ir, operands[i], stage), 8);
    }
}

static void read_lane(zest_gang *gang, LLVMValueRef instruction, const LLVMValueRef *wide,
                      LLVMValueRef lane, LLVMValueRef *operands) {
    for (unsigned i = 0; i < zest_operand_count(instruction); i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, i));
        LLVMValueRef stage = stage_for(gang, type, i + 1);
        if (!differs_by_lane(gang, LLVMGetOperand(instruction, i)))
            operands[i] = wide[i];
        else if (stage)
            operands[i] = load_from(gang->build, type, element_at(gang, type, stage, lane));
        else
            operands[i] = zest_get_lane(gang, type, wide[i], lane);
    }
}

typedef struct lane_loop {
    zest_gang *gang;
    LLVMValueRef instruction, *operands;
    zest_lane_work *work;
    LLVMValueRef stage, result; /* one of them takes the results, if they are used */
} lane_loop;

static void run_lane(lane_loop *at, LLVMValueRef lane, const LLVMValueRef *operands) {
    zest_gang *gang = at->gang;
    LLVMValueRef value = zest_copy_instruction(gang, at->instruction);
    for (unsigned i = 0; i < zest_operand_count(value); i++) LLVMSetOperand(value, i, operands[i]);
    if (at->work) value = at->work(gang, value);
    if (at->stage)
        LLVMBuildStore(gang->build->ir, value,
                       element_at(gang, LLVMTypeOf(value), at->stage, lane));
    if (at->result) at->result = zest_set_lane(gang, at->result, lane, value);
}

/* Runs some of the lanes whose bits are set, and gives the rest. */
static LLVMValueRef run_lanes(lane_loop *at, LLVMValueRef left) {
    zest_build *build = at->gang->build;
    LLVMValueRef lane = apply(build, "llvm.cttz", ZEST_VALUES(left, zest_ir_int(build->i1, true)));
    bool unrolls = LLVMIsAAtomicRMWInst(at->instruction) && all_active(at->gang) &&
                   at->gang->lanes >= UNROLLED_LANES;
    unsigned count = unrolls ? UNROLLED_LANES : 1, each = zest_operand_count(at->instruction);
    LLVMValueRef *operands = alloca(count * each * sizeof *operands);
    /* Reading ahead keeps each lane's loads from waiting for the stores of the last. */
    for (unsigned i = 0; i < count; i++)
        read_lane(at->gang, at->instruction, at->operands, operate_by(build, LLVMAdd, lane, i),
                  operands + i * each);
    for (unsigned i = 0; i < count; i++)
        run_lane(at, operate_by(build, LLVMAdd, lane, i), operands + i * each);
    LLVMValueRef later =
        count > 1 ? operate_by(build, LLVMShl, left, count) : operate_by(build, LLVMSub, left, 1);
    return operate(build, LLVMAnd, left, later);
}

LLVMValueRef zest_for_each_lane(zest_gang *gang, LLVMValueRef instruction, zest_lane_work *work) {
    zest_build *build = gang->build;
    lane_loop at = {gang, instruction,
                    alloca(zest_operand_count(instruction) * sizeof(LLVMValueRef)), work};
    stage_operands(gang, instruction, at.operands);
    LLVMValueRef active = resize(build, zest_mask_bits(gang, gang->mask), build->i64);
    LLVMTypeRef type = LLVMTypeOf(instruction);
    LLVMTypeRef wide = LLVMGetFirstUse(instruction) ? zest_wide_type(gang, type) : NULL;
    at.stage = wide ? stage_for(gang, type, 0) : NULL;

    LLVMBasicBlockRef before = LLVMGetInsertBlock(build->ir), loop = zest_build_block(build),
                      body = zest_build_block(build), after = zest_build_block(build);
    LLVMBuildBr(build->ir, loop);
    zest_build_enter(build, loop);
    LLVMValueRef left = zest_build_phi(build, active, before);
    LLVMValueRef result = at.result =
        wide && !at.stage ? zest_build_phi(build, LLVMConstNull(wide), before) : NULL;
    LLVMBuildCondBr(build->ir, compare_to(build, LLVMIntNE, left, 0), body, after);

    zest_build_enter(build, body);
    zest_build_incoming(build, left, run_lanes(&at, left));
    if (result) zest_build_incoming(build, result, at.result);
    LLVMBuildBr(build->ir, loop);

    zest_build_enter(build, after);
    return at.stage ? aligned(load_from(build, wide, at.stage), 8) : result;
}
