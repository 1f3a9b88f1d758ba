/* Private variables that did not become registers live in the gang's frame, never on the stack.
 * If all accesses to one are in sight, the lanes' copies are interleaved: then lanes that use the
 * same index touch consecutive memory. */
#include "base/log.h"
#include "cpu/codegen/graph.h"
#include "cpu/codegen/item.h"

#include <stdlib.h>

enum { MAX_PRIVATE_BYTES = 64 << 20, VARIABLE_ALIGNMENT = 64 };

typedef struct placement {
    zest_build *build;
    unsigned lanes;
    LLVMValueRef base, lane;
    uint64_t bytes;
    zest_index derived_from; /* the number of the last variable that each pointer came from */
    ZEST_ARRAY(LLVMValueRef) pointers; /* into the current variable, with room for any number */
    int variable;
} placement;

static void add_pointer(placement *at, LLVMValueRef pointer) {
    if (zest_index_find(&at->derived_from, pointer) == at->variable) return;
    zest_index_set(&at->derived_from, pointer, at->variable);
    at->pointers.items[at->pointers.count++] = pointer;
}

static bool mixes_in_other_memory(const placement *at, LLVMValueRef pointer) {
    if (!LLVMIsAPHINode(pointer) && !LLVMIsASelectInst(pointer)) return false;
    for (int i = !!LLVMIsASelectInst(pointer); i < LLVMGetNumOperands(pointer); i++)
        if (zest_index_find(&at->derived_from, LLVMGetOperand(pointer, i)) != at->variable)
            return true;
    return false;
}

/* The size of the pieces to interleave, which no access straddles; or 0 if there is none. */
static uint64_t find_granule(placement *at, LLVMValueRef variable) {
    uint64_t granule = 1;
    at->pointers.count = 0;
    add_pointer(at, variable);
    for (size_t i = 0; i < at->pointers.count; i++) {
        LLVMValueRef pointer = at->pointers.items[i];
        for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
            LLVMValueRef user = LLVMGetUser(use);
            if (LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user)) {
                add_pointer(at, user);
            } else if (zest_is_plain_access(user) &&
                       (LLVMIsALoadInst(user) || LLVMGetOperand(user, 0) != pointer)) {
                uint64_t size = size_of(at->build, zest_accessed_type(user));
                if (size & (size - 1) || size > LLVMGetAlignment(user) ||
                    size > LLVMGetAlignment(variable))
                    return 0;
                if (size > granule) granule = size;
            } else if (!LLVMIsAICmpInst(user)) {
                return 0;
            }
        }
    }
    zest_array_each (pointer, &at->pointers)
        if (mixes_in_other_memory(at, *pointer)) return 0;
    return granule;
}

static void interleave_access(placement *at, LLVMValueRef access, LLVMValueRef variable,
                              uint64_t granule) {
    zest_build *build = at->build;
    LLVMPositionBuilderBefore(build->ir, access);
    LLVMValueRef offset = distance(build, variable, zest_address_of(access));
    uint64_t size = size_of(build, zest_accessed_type(access));
    LLVMValueRef within = operate_by(build, LLVMAnd, offset, (int64_t)(granule - 1));
    if (size == granule) within = constant_like(offset, 0);
    LLVMValueRef address =
        advance(build, variable, operate_by(build, LLVMMul, at->lane, (int64_t)granule));
    address =
        advance(build, advance(build, address, within),
                operate_by(build, LLVMMul, operate(build, LLVMSub, offset, within), at->lanes));
    LLVMSetOperand(access, !!LLVMIsAStoreInst(access), address);
    LLVMSetAlignment(access, size);
}

static void interleave(placement *at, LLVMValueRef variable, uint64_t granule) {
    zest_array_each (pointer, &at->pointers) {
        /* New uses go to the front of the list, so this does not meet them. */
        for (LLVMUseRef use = LLVMGetFirstUse(*pointer), next; use; use = next) {
            next = LLVMGetNextUse(use);
            if (zest_address_of(LLVMGetUser(use)))
                interleave_access(at, LLVMGetUser(use), variable, granule);
        }
    }
}

static ze_result_t place_variable(placement *at, LLVMValueRef variable, LLVMValueRef entry_end) {
    zest_build *build = at->build;
    if (!LLVMIsAConstantInt(LLVMGetOperand(variable, 0)))
        return zest_fail(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
                         "the CPU device has no private arrays of variable length");
    uint64_t size, alignment = LLVMGetAlignment(variable);
    if (__builtin_mul_overflow(size_of(build, LLVMGetAllocatedType(variable)),
                               LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0)), &size) ||
        size > MAX_PRIVATE_BYTES || at->bytes / at->lanes + size > MAX_PRIVATE_BYTES)
        return zest_fail(
            ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
            "a work-item needs more than the %d MiB of private memory that it can have",
            MAX_PRIVATE_BYTES >> 20);
    at->variable++;
    uint64_t granule = at->lanes > 1 ? find_granule(at, variable) : 0;
    if (granule) interleave(at, variable, granule);

    size = round_up(size, alignment);
    at->bytes = round_up(at->bytes, VARIABLE_ALIGNMENT);
    LLVMPositionBuilderBefore(build->ir, entry_end);
    LLVMValueRef address = advance_by(build, at->base, (int64_t)at->bytes);
    if (alignment > VARIABLE_ALIGNMENT) {
        LLVMValueRef excess = distance(build, address, LLVMConstNull(build->ptr));
        address =
            advance(build, address, operate_by(build, LLVMAnd, excess, (int64_t)alignment - 1));
        at->bytes += alignment;
    }
    if (!granule)
        address = advance(build, address, operate_by(build, LLVMMul, at->lane, (int64_t)size));
    at->bytes += size * at->lanes;
    LLVMReplaceAllUsesWith(variable, address);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t place_all(placement *at, LLVMValueRef item, const zest_variant *variant) {
    zest_build *build = at->build;
    LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(item));
    LLVMPositionBuilderBefore(build->ir, first);
    LLVMValueRef row = zest_build_position(build, ZEST_ROW_NAME, variant->rows);
    at->lane = resize(build,
                      operate(build, LLVMAdd, operate_by(build, LLVMMul, row, variant->columns),
                              zest_build_position(build, ZEST_COLUMN_NAME, variant->columns)),
                      build->i64);
    zest_each_instruction (instruction, item) {
        if (!LLVMIsAAllocaInst(instruction)) continue;
        ze_result_t result = place_variable(at, instruction, first);
        if (result != ZE_RESULT_SUCCESS) return result;
    }
    zest_each_instruction (instruction, item) {
        if (zest_primitive_of(instruction) != ZEST_PRIMITIVE_IS_PRIVATE) continue;
        LLVMPositionBuilderBefore(build->ir, instruction);
        LLVMValueRef offset = distance(build, at->base, LLVMGetOperand(instruction, 0));
        zest_replace(instruction, compare_to(build, LLVMIntULT, offset, (int64_t)at->bytes));
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_place_privates(zest_build *build, LLVMValueRef item, const zest_variant *variant,
                                uint64_t *out_bytes) {
    placement at = {build, zest_variant_lanes(variant), LLVMGetParam(item, ZEST_PARAMETER_PRIVATE)};
    size_t count = 0;
    zest_each_instruction (instruction, item) count++;
    bool allocated =
        zest_index_init(&at.derived_from, count) && zest_array_reserve(&at.pointers, count);
    ze_result_t result = allocated ? place_all(&at, item, variant) : zest_build_out_of_memory();
    free(at.derived_from.slots);
    free(at.pointers.items);
    *out_bytes = round_up(at.bytes, ZEST_FRAME_ALIGNMENT);
    return result;
}
