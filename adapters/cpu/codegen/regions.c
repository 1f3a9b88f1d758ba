/* A gang that waits returns to its caller, and later resumes. A value that outlives a wait is
 * computed again if that is cheap, and kept in the gang's frame otherwise. */
#include "cpu/codegen/graph.h"
#include "cpu/codegen/item.h"

#include <stdlib.h>

/* Much of a scalar expression is the same for all gangs, and is hoisted out of their loop. */
enum { RECOMPUTE_BUDGET = 40, VECTOR_COST = 6, MAX_CLONED_REGIONS = 48 };

typedef struct region_block {
    LLVMBasicBlockRef source;
    unsigned size;
    int reached_in;             /* the number of the last search that reached it */
    LLVMValueRef copy_of, copy; /* the last value that was brought back here */
} region_block;

typedef struct splitter {
    zest_build *build;
    LLVMValueRef function, dispatch;
    zest_index numbers;
    region_block *blocks;
    int block_count, *stack, search;
    uint64_t spill_bytes;
} splitter;

static region_block *block_of(const splitter *at, LLVMBasicBlockRef block) {
    return &at->blocks[zest_index_find(&at->numbers, block)];
}

/* Adds to the current search what `start` leads to. Gives the number of instructions added. */
static unsigned reach(splitter *at, LLVMBasicBlockRef start) {
    unsigned size = 0;
    int depth = 0;
    for (LLVMValueRef branch = NULL;;
         branch = LLVMGetBasicBlockTerminator(at->blocks[at->stack[--depth]].source)) {
        for (unsigned i = 0; i < (branch ? LLVMGetNumSuccessors(branch) : 1); i++) {
            region_block *next = block_of(at, branch ? LLVMGetSuccessor(branch, i) : start);
            if (next->reached_in == at->search) continue;
            next->reached_in = at->search;
            size += next->size;
            at->stack[depth++] = (int)(next - at->blocks);
        }
        if (!depth) return size;
    }
}

static void return_at_waits(splitter *at, LLVMValueRef wait) {
    zest_build *build = at->build;
    LLVMValueRef start = LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(at->function));
    LLVMPositionBuilderBefore(build->ir, start);
    at->dispatch = LLVMBuildSwitch(build->ir, LLVMGetParam(at->function, ZEST_PARAMETER_STATE),
                                   LLVMGetSuccessor(start, 0), 0);
    LLVMInstructionEraseFromParent(start);
    for (LLVMUseRef use; (use = LLVMGetFirstUse(wait));) {
        LLVMValueRef call = LLVMGetUser(use), branch = LLVMGetNextInstruction(call);
        LLVMValueRef state = zest_ir_int(build->i32, 8 * LLVMGetNumSuccessors(at->dispatch) +
                                                         zest_ir_constant_argument(call, 0));
        LLVMAddCase(at->dispatch, state, LLVMGetSuccessor(branch, 0));
        LLVMPositionBuilderBefore(build->ir, call);
        LLVMBuildRet(build->ir, state);
        LLVMInstructionEraseFromParent(call);
        LLVMInstructionEraseFromParent(branch);
    }
}

static bool is_vector(LLVMValueRef value) {
    return is_kind(LLVMTypeOf(value), LLVMVectorTypeKind);
}

/* Uses up `budget`. A vector may be rebuilt from any scalars, which are cheaper to keep than it. */
static bool is_recomputable(LLVMValueRef value, int *budget) {
    if (!LLVMIsAInstruction(value)) return true;
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMICmp:
    case LLVMSelect:
    case LLVMBitCast:
    case LLVMGetElementPtr:
    case LLVMInsertElement:
    case LLVMShuffleVector: break;
    default:
        if (!zest_is_constant_load(value)) return false;
    }
    if ((*budget -= is_vector(value) ? VECTOR_COST : 1) < 0) return false;
    for (unsigned i = 0; i < zest_operand_count(value); i++) {
        LLVMValueRef operand = LLVMGetOperand(value, i);
        if ((!is_vector(value) || is_vector(operand)) && !is_recomputable(operand, budget))
            return false;
    }
    return true;
}

/* Such addresses share one base, and their offsets cost nothing. */
static bool is_at_fixed_offset(LLVMValueRef value) {
    return LLVMIsAGetElementPtrInst(value) && LLVMGetNumOperands(value) == 2 &&
           LLVMIsConstant(LLVMGetOperand(value, 1));
}

static LLVMValueRef first_after_phis(LLVMValueRef instruction) {
    while (LLVMIsAPHINode(instruction)) instruction = LLVMGetNextInstruction(instruction);
    return instruction;
}

static LLVMValueRef spill_address(const splitter *at, uint64_t offset) {
    return advance_by(at->build, LLVMGetParam(at->function, ZEST_PARAMETER_SPILLS),
                      (int64_t)offset);
}

static unsigned spill_alignment(const splitter *at, LLVMValueRef value) {
    uint64_t limits = size_of(at->build, LLVMTypeOf(value)) | 64;
    return limits & -limits;
}

static uint64_t spill(splitter *at, LLVMValueRef value) {
    uint64_t offset = round_up(at->spill_bytes, spill_alignment(at, value));
    at->spill_bytes = offset + size_of(at->build, LLVMTypeOf(value));
    LLVMPositionBuilderBefore(at->build->ir, first_after_phis(LLVMGetNextInstruction(value)));
    aligned(LLVMBuildStore(at->build->ir, value, spill_address(at, offset)),
            spill_alignment(at, value));
    return offset;
}

/* `offset` is where the value is spilled, or 0 until it is. */
static LLVMValueRef bring_back(splitter *at, LLVMValueRef value, region_block *block,
                               uint64_t *offset) {
    zest_build *build = at->build;
    if (block->copy_of == value) return block->copy;
    bool recomputes = is_at_fixed_offset(value) || is_recomputable(value, &(int){RECOMPUTE_BUDGET});
    if (!recomputes && !*offset) *offset = spill(at, value);
    LLVMPositionBuilderBefore(build->ir, first_after_phis(LLVMGetFirstInstruction(block->source)));
    block->copy_of = value;
    if (recomputes)
        LLVMInsertIntoBuilder(build->ir, block->copy = LLVMInstructionClone(value));
    else
        block->copy = aligned(load_from(build, LLVMTypeOf(value), spill_address(at, *offset)),
                              spill_alignment(at, value));
    return block->copy;
}

static void repair_uses(splitter *at, LLVMValueRef value) {
    uint64_t offset = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(value), next; use; use = next) {
        next = LLVMGetNextUse(use);
        LLVMValueRef user = LLVMGetUser(use);
        unsigned index = 0;
        while (LLVMGetOperandUse(user, index) != use) index++;
        LLVMBasicBlockRef where = LLVMIsAPHINode(user) ? LLVMGetIncomingBlock(user, index)
                                                       : LLVMGetInstructionParent(user);
        region_block *block = block_of(at, where);
        if (where != LLVMGetInstructionParent(value) && block->reached_in == at->search)
            LLVMSetOperand(user, index, bring_back(at, value, block, &offset));
    }
}

/* A use needs repair if the gang can resume and get to it without passing the definition. Copies
 * make new uses of earlier values, so this goes backwards. */
static void repair_block(splitter *at, region_block *block) {
    block->reached_in = ++at->search;
    for (unsigned i = 1; i < LLVMGetNumSuccessors(at->dispatch); i++)
        reach(at, LLVMGetSuccessor(at->dispatch, i));
    for (LLVMValueRef value = LLVMGetLastInstruction(block->source); value;
         value = LLVMGetPreviousInstruction(value))
        repair_uses(at, value);
}

static void split(splitter *at, LLVMValueRef wait, zest_regions *regions) {
    return_at_waits(at, wait);
    uint64_t size = 0, cloned_size = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(at->function); block;
         block = LLVMGetNextBasicBlock(block)) {
        zest_index_set(&at->numbers, block, at->block_count);
        region_block *own = &at->blocks[at->block_count++];
        own->source = block;
        zest_each_in_block (instruction, block) own->size++, size++;
    }
    regions->count = LLVMGetNumSuccessors(at->dispatch);
    for (unsigned i = 0; i < regions->count; i++) {
        at->search++;
        cloned_size += reach(at, LLVMGetSuccessor(at->dispatch, i));
    }
    for (int i = at->block_count - 1; i > 0; i--) repair_block(at, &at->blocks[i]);
    regions->worth_cloning = regions->count <= MAX_CLONED_REGIONS && cloned_size <= 2 * size + 500;
    regions->spill_bytes = round_up(at->spill_bytes, ZEST_FRAME_ALIGNMENT);
}

ze_result_t zest_split_regions(zest_build *build, LLVMValueRef gang, zest_regions *out_regions) {
    *out_regions = (zest_regions){.count = 1};
    LLVMValueRef wait = LLVMGetNamedFunction(build->module, ZEST_WAIT_NAME);
    if (!wait || !LLVMGetFirstUse(wait)) return ZE_RESULT_SUCCESS;
    size_t count = LLVMCountBasicBlocks(gang);
    splitter at = {build, gang, .blocks = calloc(count, sizeof(region_block)),
                   .stack = calloc(count, sizeof(int)), .spill_bytes = sizeof(uint32_t)};
    bool allocated = zest_index_init(&at.numbers, count) && at.blocks && at.stack;
    if (allocated) split(&at, wait, out_regions);
    free(at.numbers.slots);
    free(at.blocks);
    free(at.stack);
    return allocated ? ZE_RESULT_SUCCESS : zest_build_out_of_memory();
}
