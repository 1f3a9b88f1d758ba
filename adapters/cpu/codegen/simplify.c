/* Optimises the code of one work-item, and breaks it down into scalars, which the vectoriser can
 * spread over lanes. The pipelines are short because the first launch waits for them. */
#include "cpu/codegen/item.h"

#include <stdio.h>

static const char inline_passes[] = "function(sroa,simplifycfg),always-inline,"
                                    "function(sroa,early-cse," ZEST_COMBINE ",simplifycfg,sroa)";
static const char scalar_passes[] =
    "always-inline,function(loop-mssa(licm,loop-rotate)," ZEST_UNROLL
    ",sroa,scalarizer<load-store>)";
static const char final_passes[] = "function(early-cse<memssa>," ZEST_COMBINE
                                   ",simplifycfg,instsimplify,loop-mssa(licm),adce),globaldce";

enum { MAX_UNROLLED_ELEMENTS = 32 };

static LLVMValueRef allocation_of(LLVMValueRef pointer) {
    while (LLVMIsAGetElementPtrInst(pointer)) pointer = LLVMGetOperand(pointer, 0);
    return LLVMIsAAllocaInst(pointer);
}

/* The size of the first scalar in a variable, which is likely that of its other accesses. */
static uint64_t leaf_size(const zest_build *build, LLVMTypeRef type) {
    if (is_kind(type, LLVMArrayTypeKind) || is_kind(type, LLVMVectorTypeKind))
        return leaf_size(build, LLVMGetElementType(type));
    if (is_kind(type, LLVMStructTypeKind) && LLVMCountStructElementTypes(type))
        return leaf_size(build, LLVMStructGetTypeAtIndex(type, 0));
    return size_of(build, type);
}

static unsigned argument_alignment(LLVMValueRef call, unsigned index) {
    LLVMAttributeRef alignment =
        LLVMGetCallSiteEnumAttribute(call, index + 1, LLVMGetEnumAttributeKindForName("align", 5));
    return alignment ? LLVMGetEnumAttributeValue(alignment) : 1;
}

typedef struct transfer {
    LLVMValueRef to, from; /* `from` is a byte if this fills */
    LLVMTypeRef element;
    unsigned size;
} transfer;

static void move_element(zest_build *build, const transfer *move, LLVMValueRef offset) {
    LLVMValueRef value = move->from;
    if (LLVMTypeOf(value) == build->i8)
        value = operate_by(build, LLVMMul, resize(build, value, move->element), 0x0101010101010101);
    else
        value = aligned(load_from(build, move->element, advance(build, value, offset)), move->size);
    aligned(LLVMBuildStore(build->ir, value, advance(build, move->to, offset)), move->size);
}

/* A function with the loop saves splitting the caller's block: the inliner does that. */
static void call_moving_loop(zest_build *build, LLVMValueRef call, transfer move, uint64_t bytes) {
    char name[32];
    snprintf(name, sizeof name, "%s.%u", LLVMIsAMemSetInst(call) ? "fill" : "copy", move.size);
    LLVMValueRef function = LLVMGetCalledValue(
        zest_ir_call(build->ir, name, build->none,
                     ZEST_VALUES(move.to, move.from, zest_ir_int(build->i64, bytes))));
    if (!LLVMIsDeclaration(function)) return;
    LLVMSetLinkage(function, LLVMInternalLinkage);
    zest_ir_add_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(build->context, function, "");
    LLVMPositionBuilderAtEnd(build->ir, entry);
    LLVMBasicBlockRef loop = zest_build_block(build), done = zest_build_block(build);
    LLVMBuildBr(build->ir, loop);
    zest_build_enter(build, loop);
    LLVMValueRef offset = zest_build_phi(build, zest_ir_int(build->i64, 0), entry);
    move.to = LLVMGetParam(function, 0), move.from = LLVMGetParam(function, 1);
    move_element(build, &move, offset);
    LLVMValueRef next = operate_by(build, LLVMAdd, offset, move.size);
    zest_build_incoming(build, offset, next);
    LLVMBuildCondBr(build->ir, compare(build, LLVMIntULT, next, LLVMGetParam(function, 2)), loop,
                    done);
    zest_build_enter(build, done);
    LLVMBuildRetVoid(build->ir);
}

/* Short copies and fills, and all those of private variables, become loads and stores. */
static void expand_transfer(zest_build *build, LLVMValueRef call) {
    if (!LLVMIsAConstantInt(LLVMGetOperand(call, 2))) return;
    uint64_t bytes = LLVMConstIntGetZExtValue(LLVMGetOperand(call, 2));
    transfer move = {LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)};
    LLVMValueRef variable =
        allocation_of(move.to) ? allocation_of(move.to) : allocation_of(move.from);
    uint64_t limits = bytes | argument_alignment(call, 0) | 8;
    if (LLVMIsAMemCpyInst(call)) limits |= argument_alignment(call, 1);
    if (variable) {
        uint64_t leaf = leaf_size(build, LLVMGetAllocatedType(variable));
        limits |= leaf > 1 ? leaf : 4;
    }
    move.size = limits & -limits;
    move.element = LLVMIntTypeInContext(build->context, 8 * move.size);
    if (bytes / move.size <= MAX_UNROLLED_ELEMENTS)
        for (uint64_t offset = 0; offset < bytes; offset += move.size)
            move_element(build, &move, zest_ir_int(build->i64, (int64_t)offset));
    else if (variable)
        call_moving_loop(build, call, move, bytes);
    else
        return;
    LLVMInstructionEraseFromParent(call);
}

static LLVMTypeRef integer_like(const zest_build *build, LLVMTypeRef type) {
    return LLVMIntTypeInContext(build->context,
                                LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(build->module), type));
}

static LLVMValueRef pack(zest_build *build, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value), whole = integer_like(build, type);
    if (!is_kind(type, LLVMVectorTypeKind)) return reinterpret(build, value, whole);
    LLVMTypeRef part = integer_like(build, LLVMGetElementType(type));
    LLVMValueRef bits = LLVMConstNull(whole);
    for (unsigned i = 0; i < lanes_of(value); i++) {
        LLVMValueRef element =
            LLVMBuildExtractElement(build->ir, value, zest_ir_int(build->i32, i), "");
        element = resize(build, reinterpret(build, element, part), whole);
        element = LLVMBuildFreeze(build->ir, element, "");
        bits = operate(build, LLVMOr, bits,
                       operate_by(build, LLVMShl, element, i * LLVMGetIntTypeWidth(part)));
    }
    return bits;
}

static LLVMValueRef unpack(zest_build *build, LLVMValueRef bits, LLVMTypeRef type) {
    if (!is_kind(type, LLVMVectorTypeKind)) return reinterpret(build, bits, type);
    LLVMTypeRef part = integer_like(build, LLVMGetElementType(type));
    LLVMValueRef vector = LLVMGetPoison(type);
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++) {
        LLVMValueRef element = operate_by(build, LLVMLShr, bits, i * LLVMGetIntTypeWidth(part));
        element = reinterpret(build, resize(build, element, part), LLVMGetElementType(type));
        vector = LLVMBuildInsertElement(build->ir, vector, element, zest_ir_int(build->i32, i), "");
    }
    return vector;
}

/* LLVM's scalariser leaves casts between vectors and scalars. */
static void expand_vector_cast(zest_build *build, LLVMValueRef cast) {
    LLVMValueRef source = LLVMGetOperand(cast, 0);
    if (is_kind(LLVMTypeOf(cast), LLVMVectorTypeKind) ||
        is_kind(LLVMTypeOf(source), LLVMVectorTypeKind))
        zest_replace(cast, unpack(build, pack(build, source), LLVMTypeOf(cast)));
}

/* Conditions of which one is true. */
typedef struct alternatives {
    LLVMValueRef conditions[4];
    unsigned count; /* more than fit, if there are too many */
} alternatives;

static void list_alternatives(LLVMValueRef condition, alternatives *list, unsigned depth) {
    bool is_select =
        LLVMIsASelectInst(condition) && LLVMGetOperand(condition, 1) == constant_like(condition, 1);
    if ((is_select || LLVMGetInstructionOpcode(condition) == LLVMOr) &&
        depth < ZEST_COUNT(list->conditions)) {
        list_alternatives(LLVMGetOperand(condition, 0), list, depth + 1);
        list_alternatives(LLVMGetOperand(condition, 1 + is_select), list, depth + 1);
    } else if (list->count++ < ZEST_COUNT(list->conditions)) {
        list->conditions[list->count - 1] = condition;
    }
}

/* A chain of selects without the case where no alternative is true. */
static LLVMValueRef without_last_case(zest_build *build, LLVMValueRef value, alternatives left) {
    alternatives tested = {0};
    if (LLVMIsASelectInst(value)) list_alternatives(LLVMGetOperand(value, 0), &tested, 0);
    unsigned before = left.count;
    for (unsigned i = 0; i < tested.count && i < ZEST_COUNT(tested.conditions); i++)
        for (unsigned j = left.count; j--;)
            if (left.conditions[j] == tested.conditions[i])
                left.conditions[j] = left.conditions[--left.count];
    if (left.count == before) return value;
    if (!left.count) return LLVMGetOperand(value, 1);
    LLVMValueRef rest = without_last_case(build, LLVMGetOperand(value, 2), left);
    return rest == LLVMGetOperand(value, 2)
               ? value
               : choose(build, LLVMGetOperand(value, 0), LLVMGetOperand(value, 1), rest);
}

/* A loop that counts like an odometer, as SYCL's rounded ranges do, resets its last digit only when
 * it ends. Without that case, lanes are seen to count in step. */
static void simplify_odometer(zest_build *build, LLVMValueRef phi) {
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef branch =
            LLVMIsABranchInst(LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, i)));
        if (!branch || !LLVMIsConditional(branch) ||
            LLVMGetSuccessor(branch, 1) == LLVMGetInstructionParent(phi))
            continue;
        alternatives list = {0};
        list_alternatives(LLVMGetCondition(branch), &list, 0);
        LLVMPositionBuilderBefore(build->ir, branch);
        if (list.count <= ZEST_COUNT(list.conditions))
            LLVMSetOperand(phi, i, without_last_case(build, LLVMGetIncomingValue(phi, i), list));
    }
}

static bool is_position(LLVMValueRef value, zest_primitive primitive, unsigned axis) {
    if (LLVMIsAZExtInst(value)) value = LLVMGetOperand(value, 0);
    return zest_primitive_of(value) == primitive && zest_ir_constant_argument(value, 0) == axis;
}

bool zest_is_times_local_size(LLVMValueRef value, zest_primitive primitive, unsigned axis) {
    for (unsigned i = 0; i < 2 && LLVMGetInstructionOpcode(value) == LLVMMul; i++)
        if (is_position(LLVMGetOperand(value, i), ZEST_PRIMITIVE_LOCAL_SIZE, axis) &&
            is_position(LLVMGetOperand(value, !i), primitive, axis))
            return true;
    return false;
}

/* Code from CUDA computes its global id. If that is all it wants groups for, they can be ignored.
 */
static void recover_global_id(zest_build *build, LLVMValueRef sum) {
    for (unsigned axis = 0; axis < 3; axis++)
        for (unsigned i = 0; i < 2; i++) {
            if (!is_position(LLVMGetOperand(sum, i), ZEST_PRIMITIVE_LOCAL_ID, axis) ||
                !zest_is_times_local_size(LLVMGetOperand(sum, !i), ZEST_PRIMITIVE_GROUP_ID, axis))
                continue;
            LLVMValueRef index = zest_ir_int(build->i32, axis);
            LLVMValueRef id = zest_ir_call(build->ir, "zest.global_id", build->i64, &index, 1);
            LLVMValueRef offset =
                zest_ir_call(build->ir, "zest.global_offset", build->i64, &index, 1);
            zest_declare_pure(LLVMGetCalledValue(id)),
                zest_declare_pure(LLVMGetCalledValue(offset));
            zest_replace(sum, resize(build, operate(build, LLVMSub, id, offset), LLVMTypeOf(sum)));
            return;
        }
}

/* So that the optimiser ends the work-item's code at each call. */
static void mark_stop_as_final(zest_build *build) {
    LLVMValueRef stop = LLVMGetNamedFunction(build->module, "zest.stop");
    if (stop) zest_ir_add_attribute(stop, LLVMAttributeFunctionIndex, "noreturn", 0);
}

ze_result_t zest_simplify(zest_build *build, LLVMTargetMachineRef machine,
                          const zest_kernel_info *info) {
    LLVMValueRef kernel = LLVMGetNamedFunction(build->module, ZEST_KERNEL_NAME);
    mark_stop_as_final(build);
    ze_result_t result = zest_ir_run_passes(build->module, inline_passes, machine);
    if (result != ZE_RESULT_SUCCESS) return result;

    zest_each_instruction (instruction, kernel) {
        LLVMPositionBuilderBefore(build->ir, instruction);
        if (LLVMIsAMemCpyInst(instruction) || LLVMIsAMemSetInst(instruction))
            expand_transfer(build, instruction);
        else if (LLVMGetInstructionOpcode(instruction) == LLVMAdd && !info->uses_barriers &&
                 !info->uses_sub_groups)
            recover_global_id(build, instruction);
    }
    result = zest_ir_run_passes(build->module, scalar_passes, machine);
    if (result != ZE_RESULT_SUCCESS) return result;

    zest_each_instruction (instruction, kernel) {
        LLVMPositionBuilderBefore(build->ir, instruction);
        if (LLVMIsABitCastInst(instruction))
            expand_vector_cast(build, instruction);
        else if (zest_is_intrinsic(instruction, "lifetime assume experimental.noalias"))
            LLVMInstructionEraseFromParent(instruction);
        else if (zest_is_intrinsic(instruction, "expect"))
            zest_replace(instruction, LLVMGetOperand(instruction, 0));
    }
    result = zest_ir_run_passes(build->module, final_passes, machine);
    zest_each_instruction (instruction, kernel)
        if (LLVMIsAPHINode(instruction)) simplify_odometer(build, instruction);
    return result;
}
