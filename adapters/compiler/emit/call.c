/* Calls: to the module's functions, through pointers, and to the functions that we supply. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

#include <string.h>

enum { FIRST_ARGUMENT = 4, MAX_INDIRECT_DEPTH = 4 };

static LLVMTypeRef return_type(translator *t, uint32_t id) {
    const zest_type *type = find_type(t, id);
    return type->opcode == SpvOpTypeVoid ? t->void_type : value_type(t, type);
}

static LLVMTypeRef signature_of(translator *t, zest_symbol function) {
    slot *known = slot_in(t, function);
    if (known->llvm_type) return known->llvm_type;
    const uint32_t *caller = t->instruction;
    uint32_t caller_unit = t->unit_index;
    enter(t, function);
    const zest_type *type = find_type(t, read_word(t, 4));
    if (type->opcode != SpvOpTypeFunction) refuse(t, "%%%u is not a function type", type->id);
    t->instruction = zest_unit_definition(t->unit, type->id);
    LLVMTypeRef returned = return_type(t, read_word(t, 2));
    uint32_t count = word_count(t) - 3;
    spend(t, count);
    LLVMTypeRef *parameters = arena_allocate(t, count, sizeof(LLVMTypeRef));
    for (uint32_t i = 0; i < count; i++)
        parameters[i] = value_type(t, find_type(t, read_word(t, 3 + i)));
    enter(t, (zest_symbol){caller_unit});
    t->instruction = caller;
    return known->llvm_type = LLVMFunctionType(returned, parameters, count, false);
}

instance *emit_instance(translator *t, zest_symbol function, const chain *path) {
    slot *known = slot_in(t, function);
    for (instance *made = known->instances; made; made = made->next_of_function) {
        spend(t, 1);
        if (made->chain == path) return made;
    }
    instance *fresh = arena_allocate(t, 1, sizeof *fresh);
    *fresh = (instance){.next_of_function = known->instances, .symbol = function, .chain = path};
    fresh->function = LLVMAddFunction(t->module, "function", signature_of(t, function));
    LLVMSetLinkage(fresh->function, LLVMInternalLinkage);
    static const char *const attributes[] = {"alwaysinline", "convergent", "nounwind"};
    for (size_t i = 0; i < ZEST_COUNT(attributes); i++)
        zest_ir_add_attribute(fresh->function, LLVMAttributeFunctionIndex, attributes[i], 0);
    *(t->last_instance ? &t->last_instance->next : &t->first_instance) = fresh;
    return known->instances = t->last_instance = fresh;
}

typedef struct call {
    LLVMTypeRef signature;
    LLVMValueRef *arguments;
    unsigned count;
} call;

static call read_call(translator *t) {
    read_word(t, 3);
    unsigned count = word_count(t) - FIRST_ARGUMENT;
    LLVMValueRef *arguments = arena_allocate(t, count, sizeof(LLVMValueRef));
    LLVMTypeRef *types = arena_allocate(t, count, sizeof(LLVMTypeRef));
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i] = read_value(t, FIRST_ARGUMENT + i, KIND_ANY));
    return (call){LLVMFunctionType(return_type(t, read_word(t, 1)), types, count, false), arguments,
                  count};
}

static LLVMValueRef call_instance(translator *t, const call *made, instance *callee) {
    call_site *site = arena_allocate(t, 1, sizeof *site);
    *site = (call_site){t->instance->calls, callee, t->instruction};
    t->instance->calls = site;
    return LLVMBuildCall2(t->builder, made->signature, callee->function, made->arguments,
                          made->count, "");
}

static void expect_arguments(translator *t, const call *made, LLVMTypeRef *types, size_t count) {
    if (made->signature !=
        LLVMFunctionType(LLVMGetReturnType(made->signature), types, count, false))
        refuse(t, "its arguments do not match the function's parameters");
}

static LLVMValueRef fail_assert(translator *t, const call *made) {
    expect_arguments(t, made,
                     ZEST_TYPES(t->pointer, t->pointer, t->i32, t->pointer, t->i64, t->i64, t->i64,
                                t->i64, t->i64, t->i64));
    const LLVMValueRef *given = made->arguments;
    emit_failure(t,
                 "%s:%d: %s: global id: [%lu,%lu,%lu], local id: [%lu,%lu,%lu] "
                 "Assertion `%s` failed.\n",
                 ZEST_VALUES(given[1], given[2], given[3], given[4], given[5], given[6], given[7],
                             given[8], given[9], given[0]));
    return NULL;
}

/* The device sanitizers call it once they have written a report. */
static LLVMValueRef end_work_item(translator *t, const call *made) {
    expect_arguments(t, made, NULL, 0);
    primitive(t, ZEST_PRIMITIVE_STOP, t->void_type, NULL, 0);
    return NULL;
}

static LLVMValueRef do_nothing(translator *t, const call *made) {
    (void)t, (void)made;
    return NULL;
}

static LLVMValueRef cluster_size(translator *t, const call *made) {
    expect_arguments(t, made, ZEST_TYPES(t->i32));
    LLVMValueRef size = zest_ir_int(t->i32, 1);
    for (unsigned axis = 0; axis < 3; axis++)
        size = choose(t, int_is(t, made->arguments[0], LLVMIntEQ, axis),
                      emit_position(t, ZEST_PRIMITIVE_CLUSTER_SIZE, axis), size);
    return size;
}

static LLVMValueRef cluster_barrier(translator *t, const call *made) {
    expect_arguments(t, made, NULL, 0);
    emit_barrier(t, ZEST_SCOPE_CLUSTER);
    return NULL;
}

static LLVMValueRef cluster_map(translator *t, const call *made) {
    expect_arguments(t, made, ZEST_TYPES(t->pointer, t->i32));
    return primitive(t, ZEST_PRIMITIVE_CLUSTER_MAP, t->pointer, made->arguments, 2);
}

static LLVMValueRef cluster_rank_of(translator *t, const call *made) {
    expect_arguments(t, made, ZEST_TYPES(t->pointer));
    return primitive(t, ZEST_PRIMITIVE_CLUSTER_RANK_OF, t->i32, made->arguments, 1);
}

/* Intel's fallback math library leaves these two intrinsics of LLVM as imports. */
static LLVMValueRef subtract_saturating(translator *t, const call *made) {
    LLVMTypeRef type = read_result_type(t, KIND_INTEGER);
    expect_arguments(t, made, ZEST_TYPES(type, type));
    return overloaded(t, "llvm.usub.sat", made->arguments, 2);
}

static LLVMValueRef classify(translator *t, const call *made) {
    enum { ALL_CLASSES = 0x3ff };
    (void)made;
    return INTRINSIC(
        t, "llvm.is.fpclass", read_value(t, FIRST_ARGUMENT, KIND_FLOAT),
        zest_ir_int(t->i32, (int64_t)read_constant(t, FIRST_ARGUMENT + 1) & ALL_CLASSES));
}

/* These replace any function whose name starts so, whether the module defines it or not. */
static const struct supplied {
    const char *prefix;
    LLVMValueRef (*emit)(translator *t, const call *made);
} supplied[] = {
    {"__devicelib_assert_fail", fail_assert},
    {"__devicelib_exit", end_work_item},
    {"__itt_offload_", do_nothing},
    {"__zest_cluster_size", cluster_size},
    {"__zest_cluster_barrier", cluster_barrier},
    {"__zest_cluster_map", cluster_map},
    {"__zest_cluster_rank_of", cluster_rank_of},
    {"llvm.usub.sat.", subtract_saturating},
    {"llvm.is.fpclass.", classify},
};

static LLVMValueRef call_directly(translator *t, const call *made) {
    zest_symbol callee = {t->unit_index, read_word(t, 3)};
    if (zest_unit_opcode(t->unit, callee.id) != SpvOpFunction)
        refuse(t, "%%%u is not a function", callee.id);
    const char *name = zest_unit_name(t->unit, callee.id);
    for (size_t i = 0; i < ZEST_COUNT(supplied); i++)
        if (!strncmp(name, supplied[i].prefix, strlen(supplied[i].prefix)))
            return supplied[i].emit(t, made);
    callee = zest_linker_resolve(t->program, callee);
    if (zest_unit_of(t->program, callee)->ids[callee.id].flags & ZEST_ID_IMPORTED)
        refuse(t, "no module defines the function '%s'", name);
    if (signature_of(t, callee) != made->signature)
        refuse(t, "it does not match the type of the function '%s'", name);
    return call_instance(t, made, emit_instance(t, callee, t->instance->chain));
}

/* The chain at hand with `callee` added; NULL if that would recurse or go too deep. */
static const chain *extended_chain(translator *t, zest_symbol callee) {
    const chain *outer = t->instance->chain;
    if (outer && outer->length == MAX_INDIRECT_DEPTH) return NULL;
    for (const chain *link = outer; link; link = link->outer)
        if (link->function.unit == callee.unit && link->function.id == callee.id) return NULL;
    for (const instance *made = slot_in(t, callee)->instances; made;
         made = made->next_of_function) {
        spend(t, 1);
        const chain *path = made->chain;
        if (path && path->outer == outer && path->function.unit == callee.unit &&
            path->function.id == callee.id)
            return path;
    }
    chain *fresh = arena_allocate(t, 1, sizeof *fresh);
    *fresh = (chain){outer, callee, outer ? outer->length + 1 : 1};
    return fresh;
}

/* A switch over the functions of this type whose address is taken. Device code may not recurse, so
 * those already on the chain are left out, and calling one fails like an assert. */
static LLVMValueRef call_through_pointer(translator *t, const call *made) {
    LLVMValueRef address = cast(t, LLVMPtrToInt, read_value(t, 3, KIND_POINTER), t->i64);
    LLVMBasicBlockRef after = next_block(t), otherwise = next_block(t);
    LLVMValueRef branch = LLVMBuildSwitch(t->builder, address, otherwise, 0);
    LLVMTypeRef returned = LLVMGetReturnType(made->signature);
    LLVMPositionBuilderAtEnd(t->builder, after);
    LLVMValueRef phi = returned == t->void_type ? NULL : LLVMBuildPhi(t->builder, returned, "");
    bool left_out = false;
    spend(t, t->program->callees.count);
    zest_array_each (callee, &t->program->callees) {
        if (signature_of(t, callee->symbol) != made->signature) continue;
        const chain *path = extended_chain(t, callee->symbol);
        left_out |= !path;
        if (!path) continue;
        LLVMBasicBlockRef arm = LLVMInsertBasicBlockInContext(t->context, otherwise, "");
        LLVMAddCase(branch, zest_ir_int(t->i64, (int64_t)callee->number), arm);
        LLVMPositionBuilderAtEnd(t->builder, arm);
        spend(t, made->count);
        LLVMValueRef result = call_instance(t, made, emit_instance(t, callee->symbol, path));
        if (phi) LLVMAddIncoming(phi, &result, &arm, 1);
        LLVMBuildBr(t->builder, after);
    }
    LLVMPositionBuilderAtEnd(t->builder, otherwise);
    if (left_out)
        emit_failure(t, "A call through a function pointer recurses or is nested over %d deep.\n",
                     ZEST_VALUES(zest_ir_int(t->i32, MAX_INDIRECT_DEPTH)));
    otherwise = LLVMGetInsertBlock(t->builder);
    if (phi) LLVMAddIncoming(phi, (LLVMValueRef[]){LLVMConstNull(returned)}, &otherwise, 1);
    end_if(t, after);
    return phi;
}

bool emit_call(translator *t) {
    bool direct = opcode_at_hand(t) == SpvOpFunctionCall;
    if (!direct && opcode_at_hand(t) != SpvOpFunctionPointerCallINTEL) return false;
    call made = read_call(t);
    LLVMValueRef result = direct ? call_directly(t, &made) : call_through_pointer(t, &made);
    if (LLVMGetReturnType(made.signature) == t->void_type) return true;
    if (!result) refuse(t, "the function returns nothing");
    define(t, result);
    return true;
}
