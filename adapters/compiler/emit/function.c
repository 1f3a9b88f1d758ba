/* A function's blocks and control flow. A block is translated after one that branches to it, so
 * definitions come before their uses in whatever order the module lists the blocks, and blocks that
 * nothing reaches are dropped. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"
#include "compiler/type.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct edge {
    struct edge *next;
    block *source;
} edge;

struct block {
    const uint32_t *label;
    LLVMBasicBlockRef first, last; /* an instruction may add blocks of its own */
    block *next, *next_reached;
    edge *edges;
    LLVMValueRef loop_hints;
    const uint32_t *phi;   /* the last that gave a value for this block, */
    LLVMValueRef incoming; /* and that value */
    bool reached;
};

typedef struct flow {
    block *first, *current, *last_reached;
    LLVMValueRef branch_hints;
} flow;

static void advance(translator *t) {
    t->instruction += word_count(t);
}

static block *read_block(translator *t, uint32_t index) {
    slot *known = slot_of(t, read_word(t, index));
    if (known->owner != t->instance || !known->block)
        refuse(t, "%%%u is not a label of this function", t->instruction[index]);
    return known->block;
}

static LLVMBasicBlockRef read_target(translator *t, flow *f, uint32_t index) {
    block *target = read_block(t, index);
    if (target == f->first) refuse(t, "it branches to the function's first block");
    edge *taken = arena_allocate(t, 1, sizeof *taken);
    *taken = (edge){target->edges, f->current};
    target->edges = taken;
    if (target->loop_hints) f->branch_hints = target->loop_hints;
    if (!target->reached) f->last_reached = f->last_reached->next_reached = target;
    target->reached = true;
    return target->first;
}

/* Metadata for the loop controls that start at word `index`, or NULL. */
static LLVMValueRef read_loop_hints(translator *t, uint32_t index) {
    enum { WITH_OPERAND = SpvLoopControlPartialCountMask - SpvLoopControlDependencyLengthMask };
    uint32_t controls = read_word(t, index);
    const char *name = controls & SpvLoopControlDontUnrollMask     ? "llvm.loop.unroll.disable"
                       : controls & SpvLoopControlPartialCountMask ? "llvm.loop.unroll.count"
                       : controls & SpvLoopControlUnrollMask       ? "llvm.loop.unroll.enable"
                                                                   : NULL;
    if (!name) return NULL;
    LLVMMetadataRef hint[2] = {LLVMMDStringInContext2(t->context, name, strlen(name))};
    if (strstr(name, "count")) {
        uint32_t count = read_word(t, index + 1 + __builtin_popcount(controls & WITH_OPERAND));
        if (!count) return NULL;
        hint[1] = LLVMValueAsMetadata(zest_ir_int(t->i32, count));
    }
    LLVMMetadataRef self = LLVMTemporaryMDNode(t->context, NULL, 0);
    LLVMMetadataRef parts[] = {self, LLVMMDNodeInContext2(t->context, hint, hint[1] ? 2 : 1)};
    LLVMMetadataRef hints = LLVMMDNodeInContext2(t->context, parts, 2);
    LLVMMetadataReplaceAllUsesWith(self, hints);
    return LLVMMetadataAsValue(t->context, hints);
}

static LLVMValueRef multiway_branch(translator *t, flow *f) {
    LLVMValueRef selector = read_value(t, 1, KIND_INTEGER | KIND_SCALAR);
    if (bits_of(selector) > 64) refuse(t, "its selector is wider than 64 bits");
    uint32_t words = bits_of(selector) > 32 ? 2 : 1;
    LLVMValueRef branch = LLVMBuildSwitch(t->builder, selector, read_target(t, f, 2), 0);
    for (uint32_t i = 3; i < word_count(t); i += words + 1) {
        uint64_t value = read_word(t, i) | (words == 2 ? (uint64_t)read_word(t, i + 1) << 32 : 0);
        LLVMAddCase(branch, int_like(selector, (int64_t)value), read_target(t, f, i + words));
    }
    return branch;
}

/* NULL if the instruction does not end a block. */
static LLVMValueRef terminator(translator *t, flow *f) {
    LLVMTypeRef returned = LLVMGetReturnType(LLVMGlobalGetValueType(t->instance->function));
    switch (opcode_at_hand(t)) {
    case SpvOpBranch: return LLVMBuildBr(t->builder, read_target(t, f, 1));
    case SpvOpBranchConditional: {
        LLVMValueRef condition = read_typed(t, 1, t->i1);
        LLVMBasicBlockRef yes = read_target(t, f, 2), no = read_target(t, f, 3);
        return LLVMBuildCondBr(t->builder, condition, yes, no);
    }
    case SpvOpSwitch: return multiway_branch(t, f);
    case SpvOpReturn:
        if (returned != t->void_type) refuse(t, "the function must return a value");
        return LLVMBuildRetVoid(t->builder);
    case SpvOpReturnValue: return LLVMBuildRet(t->builder, read_typed(t, 1, returned));
    case SpvOpUnreachable: return LLVMBuildUnreachable(t->builder);
    case SpvOpLabel:
    case SpvOpFunctionEnd: refuse(t, "the block before it does not end");
    default: return NULL;
    }
}

void emit_instruction(translator *t) {
    static bool (*const families[])(translator *) = {
        emit_memory, emit_conversion, emit_arithmetic, emit_composite, emit_extended,
        emit_call,   emit_atomic,     emit_collective, emit_integer};
    for (size_t i = 0; i < ZEST_COUNT(families); i++)
        if (families[i](t)) return;
    refuse(t, "this instruction is not supported");
}

/* Debugging information, and hints that we have no use for. */
static bool is_remark(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpNop:
    case SpvOpLine:
    case SpvOpNoLine:
    case SpvOpSelectionMerge:
    case SpvOpExtInstWithForwardRefsKHR:
    case SpvOpAliasDomainDeclINTEL:
    case SpvOpAliasScopeDeclINTEL:
    case SpvOpAliasScopeListDeclINTEL: return true;
    case SpvOpExtInst: {
        const char *set = read_instruction_set(t);
        return strstr(set, "NonSemantic.") == set || strstr(set, "Debug") || strstr(set, "debug");
    }
    default: return false;
    }
}

static void translate_block(translator *t, flow *f) {
    LLVMPositionBuilderAtEnd(t->builder, f->current->first);
    t->instruction = f->current->label;
    f->branch_hints = NULL;
    LLVMValueRef end;
    for (advance(t); !(end = terminator(t, f)); advance(t)) {
        if (is_remark(t)) continue;
        t->instance->size++;
        if (opcode_at_hand(t) == SpvOpLoopMerge) {
            f->current->loop_hints = read_loop_hints(t, 3);
        } else if (opcode_at_hand(t) == SpvOpLoopControlINTEL) {
            f->branch_hints = read_loop_hints(t, 1);
        } else if (opcode_at_hand(t) == SpvOpPhi) {
            LLVMValueRef previous = LLVMGetLastInstruction(LLVMGetInsertBlock(t->builder));
            if (LLVMGetInsertBlock(t->builder) != f->current->first ||
                (previous && !LLVMIsAPHINode(previous)))
                refuse(t, "it must come first in its block");
            define(t, LLVMBuildPhi(t->builder, read_result_type(t, KIND_ANY), ""));
        } else {
            emit_instruction(t);
        }
    }
    t->instance->size++;
    f->current->last = LLVMGetInsertBlock(t->builder);
    if (f->branch_hints && LLVMIsABranchInst(end))
        LLVMSetMetadata(end, LLVMGetMDKindIDInContext(t->context, "llvm.loop", strlen("llvm.loop")),
                        f->branch_hints);
}

/* LLVM wants a value for each edge, and a switch may give several from one block. */
static void complete_phi(translator *t, const block *home) {
    LLVMValueRef phi = read_operand(t, 2, KIND_ANY).value;
    for (uint32_t i = 3; i < word_count(t); i += 2) {
        block *source = read_block(t, i + 1);
        if (!source->reached) continue;
        read_operand(t, i, KIND_ANY); /* making a constant moves the builder */
        LLVMPositionBuilderBefore(t->builder, LLVMGetBasicBlockTerminator(source->last));
        source->incoming = read_typed(t, i, LLVMTypeOf(phi));
        source->phi = t->instruction;
    }
    if (!home->edges) refuse(t, "nothing branches to its block");
    for (const edge *taken = home->edges; taken; taken = taken->next) {
        block *source = taken->source;
        spend(t, 1);
        if (source->phi != t->instruction) refuse(t, "it has no value for %%%u", source->label[1]);
        LLVMAddIncoming(phi, &source->incoming, &source->last, 1);
    }
}

static void complete_block(translator *t, const block *home) {
    if (!home->reached) {
        LLVMDeleteBasicBlock(home->first);
        return;
    }
    t->instruction = home->label;
    for (LLVMValueRef phi = LLVMGetFirstInstruction(home->first); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi)) {
        do advance(t);
        while (opcode_at_hand(t) != SpvOpPhi);
        complete_phi(t, home);
    }
}

static void define_parameter(translator *t, unsigned index) {
    LLVMValueRef function = t->instance->function;
    if (index >= LLVMCountParams(function)) refuse(t, "the function's type has fewer parameters");
    operand *parameter = &define(t, LLVMGetParam(function, index))->operand;
    const zest_id *decorations = result_decorations(t);
    /* A kernel's own arguments are copies already. */
    if (!(decorations->flags & ZEST_ID_BY_VALUE) || decorations->flags & ZEST_ID_NO_WRITE ||
        t->instance == t->first_instance)
        return;
    const zest_type *type = pointee_of(t, parameter->type);
    unsigned given = decorations->alignment ? decorations->alignment : type->alignment;
    parameter->value =
        emit_copy(t, parameter->value, given, type, zest_type_alignment(type, decorations));
}

static block *declare_parameters_and_blocks(translator *t) {
    block *first = NULL, **link = &first;
    unsigned parameters = 0;
    for (advance(t); opcode_at_hand(t) != SpvOpFunctionEnd; advance(t)) {
        spend(t, 1 + word_count(t) / 8);
        if (opcode_at_hand(t) == SpvOpLabel) {
            *link = claim(t, read_word(t, 1))->block = arena_allocate(t, 1, sizeof(block));
            (*link)->label = t->instruction;
            (*link)->first = LLVMAppendBasicBlockInContext(t->context, t->instance->function, "");
            label(t, LLVMBasicBlockAsValue((*link)->first));
            link = &(*link)->next;
        } else if (!first && opcode_at_hand(t) == SpvOpFunctionParameter) {
            define_parameter(t, parameters++);
        } else if (!first && !is_remark(t)) {
            refuse(t, "it is outside any block");
        }
    }
    if (!first) refuse(t, "the function has no body");
    if (parameters != LLVMCountParams(t->instance->function))
        refuse(t, "the function's type has more parameters");
    return first;
}

void emit_function(translator *t, instance *function) {
    t->instance = function;
    enter(t, function->symbol);
    t->prologue = LLVMAppendBasicBlockInContext(t->context, function->function, "");
    LLVMPositionBuilderAtEnd(t->builder, t->prologue);
    flow f = {declare_parameters_and_blocks(t)};
    f.first->reached = true;
    for (f.current = f.last_reached = f.first; f.current; f.current = f.current->next_reached)
        translate_block(t, &f);
    for (const block *each = f.first; each; each = each->next) complete_block(t, each);
    LLVMPositionBuilderAtEnd(t->builder, t->prologue);
    LLVMBuildBr(t->builder, f.first->first);
}
