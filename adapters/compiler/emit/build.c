#include "compiler/emit/build.h"

#include <llvm-c/Target.h>
#include <stdio.h>

LLVMValueRef with_int(translator *t, LLVMOpcode opcode, LLVMValueRef a, int64_t b) {
    return binary(t, opcode, a, int_like(a, b));
}

LLVMValueRef with_real(translator *t, LLVMOpcode opcode, LLVMValueRef a, double b) {
    return binary(t, opcode, a, real_like(a, b));
}

LLVMValueRef int_is(translator *t, LLVMValueRef a, LLVMIntPredicate predicate, int64_t b) {
    return compare(t, predicate, a, int_like(a, b));
}

LLVMValueRef real_is(translator *t, LLVMValueRef a, LLVMRealPredicate predicate, double b) {
    return compare_real(t, predicate, a, real_like(a, b));
}

LLVMValueRef overloaded(translator *t, const char *name, LLVMValueRef *arguments, size_t count) {
    return zest_ir_intrinsic(t->builder, name, ZEST_TYPES(LLVMTypeOf(*arguments)), arguments,
                             count);
}

static void describe(LLVMValueRef function, zest_primitive which) {
    /* LLVM's encoding of memory(none) and memory(inaccessiblemem: readwrite). */
    enum { NO_MEMORY = 0, HIDDEN_MEMORY = 3 << 2, FUNCTION = LLVMAttributeFunctionIndex };
    zest_ir_add_attribute(function, FUNCTION, "nounwind", 0);
    if (which == ZEST_PRIMITIVE_STOP) return;
    zest_ir_add_attribute(function, FUNCTION, "willreturn", 0);
    if (which < ZEST_PRIMITIVE_BARRIER) {
        zest_ir_add_attribute(function, FUNCTION, "memory", NO_MEMORY);
        zest_ir_add_attribute(function, FUNCTION, "speculatable", 0);
        zest_ir_add_attribute(function, FUNCTION, "nosync", 0);
        return;
    }
    zest_ir_add_attribute(function, FUNCTION, "convergent", 0);
    zest_ir_add_attribute(function, FUNCTION, "nomerge", 0);
    if (which >= ZEST_PRIMITIVE_ACTIVE_LANES && which <= ZEST_PRIMITIVE_SUB_GROUP_FOLD)
        zest_ir_add_attribute(function, FUNCTION, "memory", HIDDEN_MEMORY);
}

static void note_use(translator *t, zest_primitive which) {
    switch (which) {
    case ZEST_PRIMITIVE_GLOBALS: t->info.uses_globals = true; break;
    case ZEST_PRIMITIVE_MESSAGES: t->info.uses_messages = true; break;
    case ZEST_PRIMITIVE_CLUSTER_SIZE:
    case ZEST_PRIMITIVE_CLUSTER_MAP:
    case ZEST_PRIMITIVE_CLUSTER_RANK_OF: t->info.uses_clusters = true; break;
    case ZEST_PRIMITIVE_BARRIER:
    case ZEST_PRIMITIVE_GROUP_FOLD:
    case ZEST_PRIMITIVE_GROUP_BROADCAST: t->info.uses_barriers = t->synchronises = true; break;
    case ZEST_PRIMITIVE_SUB_GROUP_BARRIER: t->info.uses_sub_groups = t->synchronises = true; break;
    case ZEST_PRIMITIVE_SUB_GROUP_ID:
    case ZEST_PRIMITIVE_LANE:
    case ZEST_PRIMITIVE_ACTIVE_LANES:
    case ZEST_PRIMITIVE_BALLOT:
    case ZEST_PRIMITIVE_SHUFFLE:
    case ZEST_PRIMITIVE_SUB_GROUP_FOLD: t->info.uses_sub_groups = true; break;
    default: break;
    }
}

static LLVMValueRef call_primitive(translator *t, zest_primitive which, const char *stem,
                                   LLVMTypeRef result, LLVMValueRef *arguments, size_t count) {
    bool has_suffix = which == ZEST_PRIMITIVE_MATH ||
                      (which >= ZEST_PRIMITIVE_SHUFFLE && which <= ZEST_PRIMITIVE_GROUP_BROADCAST);
    char name[64];
    int length = snprintf(name, sizeof name, "zest.%s%s%s", zest_primitive_name(which),
                          *stem ? "." : "", stem);
    if (has_suffix)
        snprintf(name + length, sizeof name - length, ".%c%u", zest_ir_is_float(result) ? 'f' : 'i',
                 type_bits(result));
    LLVMValueRef call = zest_ir_call(t->builder, name, result, arguments, count);
    LLVMValueRef function = LLVMGetCalledValue(call);
    if (!LLVMGetAttributeCountAtIndex(function, LLVMAttributeFunctionIndex))
        describe(function, which);
    note_use(t, which);
    return call;
}

LLVMValueRef primitive(translator *t, zest_primitive which, LLVMTypeRef result,
                       LLVMValueRef *arguments, size_t count) {
    return call_primitive(t, which, "", result, arguments, count);
}

LLVMValueRef math_call(translator *t, zest_math function, LLVMValueRef *arguments, size_t count) {
    return call_primitive(t, ZEST_PRIMITIVE_MATH, zest_math_name(function), LLVMTypeOf(*arguments),
                          arguments, count);
}

unsigned type_bits(LLVMTypeRef type) {
    type = zest_ir_scalar_type(type);
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind: return LLVMGetIntTypeWidth(type);
    case LLVMHalfTypeKind: return 16;
    case LLVMFloatTypeKind: return 32;
    default: return 64;
    }
}

unsigned bits_of(LLVMValueRef value) {
    return type_bits(LLVMTypeOf(value));
}

bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

unsigned component_count(LLVMTypeRef type) {
    return is_vector(type) ? LLVMGetVectorSize(type) : 1;
}

LLVMValueRef component(translator *t, LLVMValueRef value, unsigned index) {
    if (!is_vector(LLVMTypeOf(value))) return value;
    return LLVMBuildExtractElement(t->builder, value, zest_ir_int(t->i32, index), "");
}

LLVMValueRef with_component(translator *t, LLVMValueRef value, unsigned index, LLVMValueRef part) {
    if (!is_vector(LLVMTypeOf(value))) return part;
    return LLVMBuildInsertElement(t->builder, value, part, zest_ir_int(t->i32, index), "");
}

LLVMTypeRef shaped_like(LLVMTypeRef shape, LLVMTypeRef scalar) {
    return is_vector(shape) ? LLVMVectorType(scalar, LLVMGetVectorSize(shape)) : scalar;
}

LLVMTypeRef integers_like(LLVMTypeRef shape, unsigned bits) {
    return shaped_like(shape, LLVMIntTypeInContext(LLVMGetTypeContext(shape), bits));
}

LLVMValueRef broadcast(translator *t, LLVMValueRef scalar, LLVMTypeRef shape) {
    if (!is_vector(shape)) return scalar;
    LLVMValueRef empty = LLVMGetPoison(shaped_like(shape, LLVMTypeOf(scalar)));
    return LLVMBuildShuffleVector(t->builder, with_component(t, empty, 0, scalar), empty,
                                  LLVMConstNull(shaped_like(shape, t->i32)), "");
}

LLVMValueRef as_integer(translator *t, LLVMValueRef real) {
    return cast(t, LLVMBitCast, real, integers_like(LLVMTypeOf(real), bits_of(real)));
}

LLVMValueRef sign_is_set(translator *t, LLVMValueRef real) {
    return int_is(t, as_integer(t, real), LLVMIntSLT, 0);
}

LLVMValueRef reduce(translator *t, zest_fold fold, LLVMValueRef value) {
    LLVMValueRef result = component(t, value, 0);
    for (unsigned i = 1; i < component_count(LLVMTypeOf(value)); i++)
        result = zest_fold_combine(t->builder, fold, result, component(t, value, i));
    return result;
}

LLVMValueRef in_space(translator *t, LLVMValueRef pointer, unsigned space) {
    return LLVMBuildPointerCast(t->builder, pointer, LLVMPointerTypeInContext(t->context, space),
                                "");
}

LLVMValueRef element_at(translator *t, LLVMValueRef pointer, LLVMTypeRef type, LLVMValueRef index) {
    return LLVMBuildInBoundsGEP2(t->builder, type, pointer, &index, 1, "");
}

LLVMValueRef byte_at(translator *t, LLVMValueRef pointer, uint64_t offset) {
    return offset ? element_at(t, pointer, t->i8, zest_ir_int(t->i64, (int64_t)offset)) : pointer;
}

LLVMValueRef load(translator *t, LLVMTypeRef type, LLVMValueRef address, unsigned alignment) {
    LLVMValueRef access = LLVMBuildLoad2(t->builder, type, address, "");
    LLVMSetAlignment(access, alignment);
    return access;
}

LLVMValueRef store(translator *t, LLVMValueRef value, LLVMValueRef address, unsigned alignment) {
    LLVMValueRef access = LLVMBuildStore(t->builder, value, address);
    LLVMSetAlignment(access, alignment);
    return access;
}

LLVMValueRef private_variable(translator *t, const zest_type *type, uint64_t count,
                              unsigned alignment) {
    if (count > MAX_PRIVATE_BYTES || type->size * count > MAX_PRIVATE_BYTES)
        refuse(t, "a private variable exceeds %d MiB", MAX_PRIVATE_BYTES >> 20);
    LLVMTypeRef lowered = lower_type(t, type);
    if (type->scalar_count > type->size ||
        LLVMABISizeOfType(LLVMGetModuleDataLayout(t->module), lowered) != type->size)
        lowered = LLVMArrayType2(t->i8, type->size);
    LLVMBasicBlockRef here = LLVMGetInsertBlock(t->builder);
    LLVMPositionBuilderAtEnd(t->builder, t->prologue);
    LLVMValueRef variable =
        LLVMBuildAlloca(t->builder, count == 1 ? lowered : LLVMArrayType2(lowered, count), "");
    LLVMSetAlignment(variable, alignment);
    LLVMPositionBuilderAtEnd(t->builder, here);
    return variable;
}

LLVMValueRef literal(translator *t, const void *bytes, size_t size, unsigned alignment) {
    LLVMValueRef contents = LLVMConstStringInContext2(t->context, bytes, size, true);
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(t->module, LLVMTypeOf(contents), "literal",
                                                      t->target->global_space);
    LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, alignment);
    return global;
}

LLVMBasicBlockRef next_block(translator *t) {
    LLVMBasicBlockRef fresh = LLVMCreateBasicBlockInContext(t->context, "");
    LLVMInsertExistingBasicBlockAfterInsertBlock(t->builder, fresh);
    return fresh;
}

static void branch_or_skip(translator *t, LLVMValueRef condition, LLVMBasicBlockRef after) {
    LLVMBasicBlockRef body = next_block(t);
    LLVMBuildCondBr(t->builder, condition, body, after);
    LLVMPositionBuilderAtEnd(t->builder, body);
}

LLVMBasicBlockRef begin_if(translator *t, LLVMValueRef condition) {
    LLVMBasicBlockRef after = next_block(t);
    branch_or_skip(t, condition, after);
    return after;
}

void end_if(translator *t, LLVMBasicBlockRef after) {
    LLVMBuildBr(t->builder, after);
    LLVMPositionBuilderAtEnd(t->builder, after);
}

loop begin_loop(translator *t, LLVMValueRef first) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(t->builder), after = next_block(t);
    end_if(t, next_block(t));
    loop counted = {LLVMBuildPhi(t->builder, LLVMTypeOf(first), ""), after};
    LLVMAddIncoming(counted.counter, &first, &before, 1);
    return counted;
}

void loop_while(translator *t, const loop *counted, LLVMValueRef condition) {
    branch_or_skip(t, condition, counted->after);
}

void end_loop(translator *t, const loop *counted, LLVMValueRef step) {
    LLVMValueRef next = binary(t, LLVMAdd, counted->counter, step);
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(t->builder);
    LLVMAddIncoming(counted->counter, &next, &latch, 1);
    LLVMBuildBr(t->builder, LLVMGetInstructionParent(counted->counter));
    LLVMPositionBuilderAtEnd(t->builder, counted->after);
}
