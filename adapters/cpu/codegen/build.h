/* An IR builder with the types and the shorthand that the whole code generator uses. */
#pragma once

#include "base/array.h"
#include "compiler/ir.h"

#include <llvm-c/Target.h>

typedef struct zest_build {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef ir;
    LLVMTypeRef i1, i8, i32, i64, ptr, none;
} zest_build;

/* Takes the module, and zest_build_finish() disposes of it. */
void zest_build_init(zest_build *build, LLVMModuleRef module);
void zest_build_finish(zest_build *build);

/* Logs a failed allocation, and gives its code. */
ze_result_t zest_build_out_of_memory(void);

/* Visits the instructions of a block or a function. The body may erase the current one. */
#define zest_each_in_block(instruction, block)                                                     \
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block), instruction##_next;            \
         (instruction) && (instruction##_next = LLVMGetNextInstruction(instruction), true);        \
         (instruction) = instruction##_next)
#define zest_each_instruction(instruction, function)                                               \
    for (LLVMBasicBlockRef instruction##_block = LLVMGetFirstBasicBlock(function);                 \
         instruction##_block; instruction##_block = LLVMGetNextBasicBlock(instruction##_block))    \
        zest_each_in_block (instruction, instruction##_block)

/* A block that zest_build_enter() has yet to place. Blocks lie in the order they were entered. */
LLVMBasicBlockRef zest_build_block(zest_build *build);
void zest_build_enter(zest_build *build, LLVMBasicBlockRef block);

/* An if and an else, whose condition is mostly true. Call these in order, and zest_build_merge()
 * for each value that both ways give. */
typedef struct zest_fork {
    LLVMBasicBlockRef likely, unlikely, after;
} zest_fork;
zest_fork zest_build_fork(zest_build *build, LLVMValueRef condition);
void zest_build_otherwise(zest_build *build, zest_fork *fork);
void zest_build_join(zest_build *build, zest_fork *fork);
LLVMValueRef zest_build_merge(zest_build *build, const zest_fork *fork, LLVMValueRef likely,
                              LLVMValueRef unlikely);

/* A stack variable of the current function. */
LLVMValueRef zest_build_variable(zest_build *build, LLVMTypeRef type);

/* A phi with its first incoming value, and a further one from the current block. */
LLVMValueRef zest_build_phi(zest_build *build, LLVMValueRef value, LLVMBasicBlockRef from);
void zest_build_incoming(zest_build *build, LLVMValueRef phi, LLVMValueRef value);

void zest_build_annotate(zest_build *build, LLVMValueRef instruction, const char *kind,
                         LLVMMetadataRef *operands, size_t count);

/* Reads memory that does not change during a launch. */
LLVMValueRef zest_build_constant_load(zest_build *build, LLVMTypeRef type, LLVMValueRef base,
                                      size_t offset);
void zest_build_mark_constant(zest_build *build, LLVMValueRef load);
bool zest_is_constant_load(LLVMValueRef instruction);

/* Lane i of the result is lane `first + i * step` of `a` followed by `b`, which may be NULL. */
LLVMValueRef zest_build_pick(zest_build *build, LLVMValueRef a, LLVMValueRef b, int first, int step,
                             unsigned count);
LLVMValueRef zest_build_shuffle(zest_build *build, LLVMValueRef a, LLVMValueRef b, const int *lanes,
                                unsigned count); /* a negative lane is unused */
LLVMValueRef zest_build_splat(zest_build *build, LLVMValueRef scalar, unsigned count);

/* The same bits, as a vector of another type of the same size. */
LLVMValueRef zest_build_convert(zest_build *build, LLVMValueRef vector, LLVMTypeRef element);

/* Joins a power of two of equal vectors, overwriting `parts`. */
LLVMValueRef zest_build_concatenate(zest_build *build, LLVMValueRef *parts, unsigned count);

/* The constant vector {0, step, 2 * step, ...}. */
LLVMValueRef zest_build_steps(LLVMTypeRef element, int64_t step, unsigned count);

void zest_declare_pure(LLVMValueRef function);
void zest_replace(LLVMValueRef instruction, LLVMValueRef value);
void zest_copy_float_flags(LLVMValueRef to, LLVMValueRef from);

/* Whether this calls an intrinsic whose name, after "llvm.", is one of the words in `names`. */
bool zest_is_intrinsic(LLVMValueRef value, const char *names);

/* The pointer of a load, store or atomic, or NULL for any other value; and the type it moves. */
LLVMValueRef zest_address_of(LLVMValueRef value);
LLVMTypeRef zest_accessed_type(LLVMValueRef access);

/* Whether a load or store is neither atomic nor volatile. */
bool zest_is_plain_access(LLVMValueRef value);

/* Whether an instruction may access memory, or order accesses. */
bool zest_touches_memory(LLVMValueRef instruction);

/* Whether this is a scalar type whose vectors lie in memory as its arrays do. */
bool zest_packs_plainly(const zest_build *build, LLVMTypeRef type);

enum { ZEST_MAX_VECTOR = 512 }; /* lanes in the longest shuffle */

static inline unsigned lanes_of(LLVMValueRef vector) {
    return LLVMGetVectorSize(LLVMTypeOf(vector));
}

static inline bool is_kind(LLVMTypeRef type, LLVMTypeKind kind) {
    return LLVMGetTypeKind(type) == kind;
}

/* The type of `element`s that has as many lanes as `model`, or none. */
static inline LLVMTypeRef shaped_like(LLVMTypeRef element, LLVMValueRef model) {
    return is_kind(LLVMTypeOf(model), LLVMVectorTypeKind) ? LLVMVectorType(element, lanes_of(model))
                                                          : element;
}

static inline uint64_t size_of(const zest_build *build, LLVMTypeRef type) {
    return LLVMABISizeOfType(LLVMGetModuleDataLayout(build->module), type);
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

static inline LLVMValueRef constant_like(LLVMValueRef model, int64_t value) {
    return zest_ir_int(LLVMTypeOf(model), value);
}

static inline LLVMValueRef operate(zest_build *build, LLVMOpcode opcode, LLVMValueRef a,
                                   LLVMValueRef b) {
    return LLVMBuildBinOp(build->ir, opcode, a, b, "");
}

static inline LLVMValueRef operate_by(zest_build *build, LLVMOpcode opcode, LLVMValueRef a,
                                      int64_t b) {
    return operate(build, opcode, a, constant_like(a, b));
}

static inline LLVMValueRef compare(zest_build *build, LLVMIntPredicate predicate, LLVMValueRef a,
                                   LLVMValueRef b) {
    return LLVMBuildICmp(build->ir, predicate, a, b, "");
}

static inline LLVMValueRef compare_to(zest_build *build, LLVMIntPredicate predicate, LLVMValueRef a,
                                      int64_t b) {
    return compare(build, predicate, a, constant_like(a, b));
}

static inline LLVMValueRef choose(zest_build *build, LLVMValueRef condition, LLVMValueRef a,
                                  LLVMValueRef b) {
    return LLVMBuildSelect(build->ir, condition, a, b, "");
}

/* Zero-extends or truncates. */
static inline LLVMValueRef resize(zest_build *build, LLVMValueRef value, LLVMTypeRef type) {
    return LLVMBuildIntCast2(build->ir, value, type, false, "");
}

static inline LLVMValueRef reinterpret(zest_build *build, LLVMValueRef value, LLVMTypeRef type) {
    return LLVMBuildBitCast(build->ir, value, type, "");
}

static inline LLVMValueRef advance(zest_build *build, LLVMValueRef pointer, LLVMValueRef bytes) {
    return LLVMBuildGEP2(build->ir, build->i8, pointer, &bytes, 1, "");
}

static inline LLVMValueRef advance_by(zest_build *build, LLVMValueRef pointer, int64_t bytes) {
    return bytes ? advance(build, pointer, zest_ir_int(build->i64, bytes)) : pointer;
}

static inline LLVMValueRef distance(zest_build *build, LLVMValueRef from, LLVMValueRef to) {
    return operate(build, LLVMSub, LLVMBuildPtrToInt(build->ir, to, build->i64, ""),
                   LLVMBuildPtrToInt(build->ir, from, build->i64, ""));
}

static inline LLVMValueRef load_from(zest_build *build, LLVMTypeRef type, LLVMValueRef pointer) {
    return LLVMBuildLoad2(build->ir, type, pointer, "");
}

static inline LLVMValueRef read_variable(zest_build *build, LLVMValueRef variable) {
    return load_from(build, LLVMGetAllocatedType(variable), variable);
}

static inline LLVMValueRef aligned(LLVMValueRef access, unsigned alignment) {
    LLVMSetAlignment(access, alignment);
    return access;
}

/* Calls an intrinsic that is overloaded on the type of its first argument alone. */
static inline LLVMValueRef apply(zest_build *build, const char *name, LLVMValueRef *arguments,
                                 size_t count) {
    return zest_ir_intrinsic(build->ir, name, ZEST_TYPES(LLVMTypeOf(arguments[0])), arguments,
                             count);
}
