/* Short ways to build IR. Unless they say otherwise, they take scalars and vectors alike. */
#pragma once

#include "compiler/emit/translator.h"

static inline LLVMValueRef binary(translator *t, LLVMOpcode opcode, LLVMValueRef a,
                                  LLVMValueRef b) {
    return LLVMBuildBinOp(t->builder, opcode, a, b, "");
}

static inline LLVMValueRef compare(translator *t, LLVMIntPredicate predicate, LLVMValueRef a,
                                   LLVMValueRef b) {
    return LLVMBuildICmp(t->builder, predicate, a, b, "");
}

static inline LLVMValueRef compare_real(translator *t, LLVMRealPredicate predicate, LLVMValueRef a,
                                        LLVMValueRef b) {
    return LLVMBuildFCmp(t->builder, predicate, a, b, "");
}

static inline LLVMValueRef choose(translator *t, LLVMValueRef condition, LLVMValueRef yes,
                                  LLVMValueRef no) {
    return LLVMBuildSelect(t->builder, condition, yes, no, "");
}

static inline LLVMValueRef cast(translator *t, LLVMOpcode opcode, LLVMValueRef value,
                                LLVMTypeRef type) {
    return LLVMBuildCast(t->builder, opcode, value, type, "");
}

static inline LLVMValueRef resize(translator *t, LLVMValueRef value, LLVMTypeRef type,
                                  bool is_signed) {
    return LLVMBuildIntCast2(t->builder, value, type, is_signed, "");
}

static inline LLVMValueRef invert(translator *t, LLVMValueRef value) {
    return LLVMBuildNot(t->builder, value, "");
}

/* Constants with the type of `model`. */
static inline LLVMValueRef int_like(LLVMValueRef model, int64_t value) {
    return zest_ir_int(LLVMTypeOf(model), value);
}

static inline LLVMValueRef real_like(LLVMValueRef model, double value) {
    return zest_ir_real(LLVMTypeOf(model), value);
}

/* The operations above, with a number on the right. */
LLVMValueRef with_int(translator *t, LLVMOpcode opcode, LLVMValueRef a, int64_t b);
LLVMValueRef with_real(translator *t, LLVMOpcode opcode, LLVMValueRef a, double b);
LLVMValueRef int_is(translator *t, LLVMValueRef a, LLVMIntPredicate predicate, int64_t b);
LLVMValueRef real_is(translator *t, LLVMValueRef a, LLVMRealPredicate predicate, double b);

/* An intrinsic that is overloaded on the type of its first argument. */
#define INTRINSIC(t, name, ...) overloaded(t, name, ZEST_VALUES(__VA_ARGS__))
LLVMValueRef overloaded(translator *t, const char *name, LLVMValueRef *arguments, size_t count);

/* Calls a primitive of translate.h, and notes what the kernel uses. */
LLVMValueRef primitive(translator *t, zest_primitive which, LLVMTypeRef result,
                       LLVMValueRef *arguments, size_t count);
LLVMValueRef math_call(translator *t, zest_math function, LLVMValueRef *arguments, size_t count);

/* The width of an integer or floating-point scalar, or of a component. */
unsigned type_bits(LLVMTypeRef type);
unsigned bits_of(LLVMValueRef value);

/* A scalar has one component, itself. */
bool is_vector(LLVMTypeRef type);
unsigned component_count(LLVMTypeRef type);
LLVMValueRef component(translator *t, LLVMValueRef value, unsigned index);
LLVMValueRef with_component(translator *t, LLVMValueRef value, unsigned index, LLVMValueRef part);

/* `scalar`, or a vector of it if `shape` is a vector. */
LLVMTypeRef shaped_like(LLVMTypeRef shape, LLVMTypeRef scalar);
LLVMTypeRef integers_like(LLVMTypeRef shape, unsigned bits);
LLVMValueRef broadcast(translator *t, LLVMValueRef scalar, LLVMTypeRef shape);

/* The bits of floating-point values as integers, and whether the sign is set. */
LLVMValueRef as_integer(translator *t, LLVMValueRef real);
LLVMValueRef sign_is_set(translator *t, LLVMValueRef real);

/* Combines the components from first to last. */
LLVMValueRef reduce(translator *t, zest_fold fold, LLVMValueRef value);

LLVMValueRef in_space(translator *t, LLVMValueRef pointer, unsigned space);
LLVMValueRef element_at(translator *t, LLVMValueRef pointer, LLVMTypeRef type, LLVMValueRef index);
LLVMValueRef byte_at(translator *t, LLVMValueRef pointer, uint64_t offset);
LLVMValueRef load(translator *t, LLVMTypeRef type, LLVMValueRef address, unsigned alignment);
LLVMValueRef store(translator *t, LLVMValueRef value, LLVMValueRef address, unsigned alignment);

/* Private memory for `count` objects, in the function's prologue. */
LLVMValueRef private_variable(translator *t, const zest_type *type, uint64_t count,
                              unsigned alignment);

/* Constant bytes in global memory. */
LLVMValueRef literal(translator *t, const void *bytes, size_t size, unsigned alignment);

/* A block that follows the one being built. */
LLVMBasicBlockRef next_block(translator *t);

/* Code between these runs only if `condition` holds. */
LLVMBasicBlockRef begin_if(translator *t, LLVMValueRef condition);
void end_if(translator *t, LLVMBasicBlockRef after);

/* A loop whose `counter` runs from `first` by `step`, until loop_while's condition fails. */
typedef struct loop {
    LLVMValueRef counter;
    LLVMBasicBlockRef after;
} loop;
loop begin_loop(translator *t, LLVMValueRef first);
void loop_while(translator *t, const loop *counted, LLVMValueRef condition);
void end_loop(translator *t, const loop *counted, LLVMValueRef step);
