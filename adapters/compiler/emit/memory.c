/* Private variables, addresses, loads, stores and copies. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"
#include "compiler/type.h"

typedef struct access {
    unsigned alignment;
    bool is_volatile;
} access;

/* Reads the optional memory operands at `*index`, and steps past them. */
static access read_access(translator *t, uint32_t *index, unsigned natural_alignment) {
    enum {
        WITH_OPERAND = SpvMemoryAccessAlignedMask | SpvMemoryAccessMakePointerAvailableMask |
                       SpvMemoryAccessMakePointerVisibleMask |
                       SpvMemoryAccessAliasScopeINTELMaskMask | SpvMemoryAccessNoAliasINTELMaskMask
    };
    uint32_t mask = zest_spirv_word(t->instruction, *index);
    uint32_t alignment = mask & SpvMemoryAccessAlignedMask ? read_word(t, *index + 1) : 0;
    if (alignment & (alignment - 1)) refuse(t, "an alignment is a power of two");
    *index += 1 + __builtin_popcount(mask & WITH_OPERAND);
    return (access){alignment ? alignment : natural_alignment, mask & SpvMemoryAccessVolatileMask};
}

static const zest_type *read_pointee(translator *t, uint32_t index) {
    return pointee_of(t, read_operand(t, index, KIND_POINTER).type);
}

static void load_value(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_ANY);
    access how = read_access(t, &(uint32_t){4}, read_pointee(t, 3)->alignment);
    LLVMValueRef value = load(t, type, read_address_of(t, 3, type), how.alignment);
    LLVMSetVolatile(value, how.is_volatile && !read_operand(t, 3, KIND_POINTER).is_built_in);
    define(t, value);
}

static void store_value(translator *t) {
    LLVMValueRef value = read_value(t, 2, KIND_ANY);
    access how = read_access(t, &(uint32_t){3}, read_pointee(t, 1)->alignment);
    LLVMSetVolatile(store(t, value, read_address_of(t, 1, LLVMTypeOf(value)), how.alignment),
                    how.is_volatile);
}

static void copy_memory(translator *t) {
    bool sized = opcode_at_hand(t) == SpvOpCopyMemorySized;
    LLVMValueRef size = sized ? read_unsigned(t, 3, t->i64)
                              : zest_ir_int(t->i64, (int64_t)read_pointee(t, 1)->size);
    uint32_t index = sized ? 4 : 3;
    unsigned natural = sized ? 1 : read_pointee(t, 1)->alignment;
    access to = read_access(t, &index, natural);
    access from = index < word_count(t) ? read_access(t, &index, natural) : to;
    LLVMValueRef target = read_address(t, 1), source = read_address(t, 2);
    /* SPIR-V has no memset, so compilers copy from constant zeroes. */
    LLVMValueRef copy =
        LLVMIsAGlobalVariable(source) && LLVMIsNull(LLVMGetInitializer(source))
            ? LLVMBuildMemSet(t->builder, target, LLVMConstNull(t->i8), size, to.alignment)
            : LLVMBuildMemCpy(t->builder, target, to.alignment, source, from.alignment, size);
    LLVMSetOperand(copy, 3, zest_ir_int(t->i1, to.is_volatile || from.is_volatile));
}

LLVMValueRef emit_copy(translator *t, LLVMValueRef source, unsigned source_alignment,
                       const zest_type *type, unsigned alignment) {
    LLVMValueRef copy = private_variable(t, type, 1, alignment);
    LLVMBuildMemCpy(t->builder, copy, alignment, source, source_alignment,
                    zest_ir_int(t->i64, (int64_t)type->size));
    return copy;
}

static LLVMValueRef allocate(translator *t, uint64_t count) {
    const zest_type *type = pointee_of(t, find_type(t, read_word(t, 1)));
    LLVMValueRef variable =
        private_variable(t, type, count, zest_type_alignment(type, result_decorations(t)));
    define(t, variable);
    return variable;
}

static void variable(translator *t) {
    if (read_word(t, 3) != SpvStorageClassFunction)
        refuse(t, "a function's variables must be private");
    LLVMValueRef address = allocate(t, 1);
    if (word_count(t) > 4)
        store(t, read_typed(t, 4, lower_type(t, read_pointee(t, 2))), address,
              LLVMGetAlignment(address));
}

static LLVMValueRef step(translator *t, LLVMValueRef pointer, const zest_type *type,
                         LLVMValueRef index, bool in_bounds) {
    if (LLVMIsNull(index)) return pointer;
    bool is_plain = !type->depth && type->count == type->size * 8 && type->size;
    LLVMTypeRef stride = is_plain ? lower_type(t, type) : LLVMArrayType2(t->i8, type->size);
    return LLVMBuildGEPWithNoWrapFlags(t->builder, stride, pointer, &index, 1, "",
                                       in_bounds ? LLVMGEPFlagInBounds : 0);
}

static void access_chain(translator *t, bool steps_over_base, bool in_bounds) {
    operand base = read_operand(t, 3, KIND_POINTER);
    const zest_type *type = pointee_of(t, base.type);
    LLVMValueRef address = base.value;
    for (uint32_t i = 4; i < word_count(t); i++) {
        uint64_t offset;
        bool descends = i > 4 || !steps_over_base;
        bool is_member = descends && type->opcode == SpvOpTypeStruct;
        if (descends)
            type = zest_type_part(t->unit, type, is_member ? read_constant(t, i) : 0, &offset);
        if (!type) refuse(t, "word %u indexes nothing", i);
        if (is_member) {
            LLVMValueRef bytes = zest_ir_int(t->i64, (int64_t)offset);
            if (offset)
                address = LLVMBuildGEPWithNoWrapFlags(t->builder, t->i8, address, &bytes, 1, "",
                                                      in_bounds ? LLVMGEPFlagInBounds : 0);
        } else {
            LLVMValueRef index = read_value(t, i, KIND_INTEGER | KIND_SCALAR);
            address = step(t, address, type, resize(t, index, t->i64, true), in_bounds);
        }
    }
    read_result_type(t, KIND_POINTER);
    define(t, address)->operand.is_built_in = base.is_built_in;
}

static LLVMValueRef pointer_difference(translator *t) {
    LLVMValueRef a = cast(t, LLVMPtrToInt, read_value(t, 3, KIND_POINTER), t->i64);
    LLVMValueRef b = cast(t, LLVMPtrToInt, read_value(t, 4, KIND_POINTER), t->i64);
    uint64_t size = read_pointee(t, 3)->size;
    LLVMValueRef count = with_int(t, LLVMSDiv, binary(t, LLVMSub, a, b), size ? (int64_t)size : 1);
    return resize(t, count, read_result_type(t, KIND_INTEGER | KIND_SCALAR), true);
}

static void mark_lifetime(translator *t, const char *intrinsic) {
    operand pointer = read_operand(t, 1, KIND_POINTER);
    if (LLVMIsAAllocaInst(pointer.value) && !pointer.is_built_in)
        zest_ir_intrinsic(t->builder, intrinsic, ZEST_TYPES(t->pointer),
                          ZEST_VALUES(zest_ir_int(t->i64, -1), pointer.value));
}

/* Each work-item copies its share at once, so waiting for the event is a barrier. */
static void copy_as_group(translator *t) {
    if (read_constant(t, 3) != SpvScopeWorkgroup) refuse(t, "only a work-group can copy");
    const zest_type *type = read_pointee(t, 4);
    LLVMTypeRef element = value_type(t, type);
    LLVMValueRef target = read_address(t, 4), source = read_address_of(t, 5, element);
    LLVMValueRef count = read_unsigned(t, 6, t->i64), stride = read_unsigned(t, 7, t->i64);
    bool gathers = read_operand(t, 4, KIND_POINTER).type->storage == SpvStorageClassWorkgroup;
    loop each = begin_loop(t, resize(t, emit_linear_local_id(t), t->i64, false));
    loop_while(t, &each, compare(t, LLVMIntULT, each.counter, count));
    LLVMValueRef strided = binary(t, LLVMMul, each.counter, stride);
    source = step(t, source, type, gathers ? strided : each.counter, true);
    target = step(t, target, type, gathers ? each.counter : strided, true);
    store(t, load(t, element, source, type->alignment), target, type->alignment);
    end_loop(t, &each, resize(t, emit_group_size(t), t->i64, false));
    define(t, LLVMConstNull(read_result_type(t, KIND_ANY)));
}

/* Component i of a lane lies i sub-groups further on. */
static LLVMValueRef block_address(translator *t, uint32_t index, LLVMTypeRef type, unsigned i) {
    if (type_bits(type) % 8) refuse(t, "its elements are not whole bytes");
    LLVMValueRef position = LLVMBuildNUWAdd(t->builder, emit_lane(t),
                                            with_int(t, LLVMMul, emit_sub_group_size(t), i), "");
    return element_at(t, read_address(t, index), zest_ir_scalar_type(type),
                      resize(t, position, t->i64, false));
}

static unsigned element_alignment(LLVMTypeRef type) {
    unsigned bytes = (type_bits(type) + 7) / 8;
    return bytes & -bytes;
}

static void read_block(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_NUMBER);
    LLVMValueRef value = LLVMGetPoison(type);
    for (unsigned i = 0; i < component_count(type); i++)
        value = with_component(t, value, i,
                               load(t, zest_ir_scalar_type(type), block_address(t, 3, type, i),
                                    element_alignment(type)));
    define(t, value);
}

static void write_block(translator *t) {
    LLVMValueRef value = read_value(t, 2, KIND_NUMBER);
    LLVMTypeRef type = LLVMTypeOf(value);
    for (unsigned i = 0; i < component_count(type); i++)
        store(t, component(t, value, i), block_address(t, 1, type, i), element_alignment(type));
}

bool emit_memory(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpLoad: load_value(t); break;
    case SpvOpStore: store_value(t); break;
    case SpvOpCopyMemory:
    case SpvOpCopyMemorySized: copy_memory(t); break;
    case SpvOpVariable: variable(t); break;
    case SpvOpAccessChain: access_chain(t, false, false); break;
    case SpvOpInBoundsAccessChain: access_chain(t, false, true); break;
    case SpvOpPtrAccessChain: access_chain(t, true, false); break;
    case SpvOpInBoundsPtrAccessChain: access_chain(t, true, true); break;
    case SpvOpPtrDiff: define(t, pointer_difference(t)); break;
    case SpvOpSizeOf: define(t, zest_ir_int(t->i32, (int64_t)read_pointee(t, 3)->size)); break;
    case SpvOpLifetimeStart: mark_lifetime(t, "llvm.lifetime.start"); break;
    case SpvOpLifetimeStop: mark_lifetime(t, "llvm.lifetime.end"); break;
    /* Only lengths that are known by now work, so there is no stack to save. */
    case SpvOpVariableLengthArrayINTEL: allocate(t, read_constant(t, 3)); break;
    case SpvOpSaveMemoryINTEL: define(t, LLVMConstNull(t->pointer)); break;
    case SpvOpRestoreMemoryINTEL:
    case SpvOpSubgroupBlockPrefetchINTEL: break;
    case SpvOpGroupAsyncCopy: copy_as_group(t); break;
    case SpvOpGroupWaitEvents: emit_barrier(t, ZEST_SCOPE_GROUP); break;
    case SpvOpSubgroupBlockReadINTEL: read_block(t); break;
    case SpvOpSubgroupBlockWriteINTEL: write_block(t); break;
    default: return false;
    }
    return true;
}
