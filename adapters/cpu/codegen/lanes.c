/* What has no vector form runs in a loop over the active lanes. */
#include "cpu/codegen/gang.h"

#include <alloca.h>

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

static LLVMValueRef copy_for_lane(zest_gang *gang, LLVMValueRef instruction, LLVMValueRef *operands,
                                  LLVMValueRef lane) {
    unsigned count = zest_operand_count(instruction);
    for (unsigned i = 0; i < count; i++) {
        if (!differs_by_lane(gang, LLVMGetOperand(instruction, i))) continue;
        LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, i));
        LLVMValueRef stage = stage_for(gang, type, i + 1);
        operands[i] = stage ? load_from(gang->build, type, element_at(gang, type, stage, lane))
                            : zest_get_lane(gang, type, operands[i], lane);
    }
    LLVMValueRef copy = zest_copy_instruction(gang, instruction);
    for (unsigned i = 0; i < count; i++) LLVMSetOperand(copy, i, operands[i]);
    return copy;
}

LLVMValueRef zest_for_each_lane(zest_gang *gang, LLVMValueRef instruction, zest_lane_work *work) {
    zest_build *build = gang->build;
    LLVMValueRef *operands = alloca(zest_operand_count(instruction) * sizeof *operands);
    stage_operands(gang, instruction, operands);
    LLVMValueRef active = resize(build, zest_mask_bits(gang, gang->mask), build->i64);
    LLVMTypeRef type = LLVMTypeOf(instruction);
    LLVMTypeRef wide = LLVMGetFirstUse(instruction) ? zest_wide_type(gang, type) : NULL;
    LLVMValueRef stage = wide ? stage_for(gang, type, 0) : NULL;

    LLVMBasicBlockRef before = LLVMGetInsertBlock(build->ir), loop = zest_build_block(build),
                      body = zest_build_block(build), after = zest_build_block(build);
    LLVMBuildBr(build->ir, loop);
    zest_build_enter(build, loop);
    LLVMValueRef left = zest_build_phi(build, active, before);
    LLVMValueRef result =
        wide && !stage ? zest_build_phi(build, LLVMConstNull(wide), before) : NULL;
    LLVMBuildCondBr(build->ir, compare_to(build, LLVMIntNE, left, 0), body, after);

    zest_build_enter(build, body);
    LLVMValueRef lane = apply(build, "llvm.cttz", ZEST_VALUES(left, zest_ir_int(build->i1, true)));
    LLVMValueRef value = copy_for_lane(gang, instruction, operands, lane);
    if (work) value = work(gang, value);
    if (stage) LLVMBuildStore(build->ir, value, element_at(gang, type, stage, lane));
    if (result) zest_build_incoming(build, result, zest_set_lane(gang, result, lane, value));
    zest_build_incoming(build, left,
                        operate(build, LLVMAnd, left, operate_by(build, LLVMSub, left, 1)));
    LLVMBuildBr(build->ir, loop);

    zest_build_enter(build, after);
    return stage ? aligned(load_from(build, wide, stage), 8) : result;
}
