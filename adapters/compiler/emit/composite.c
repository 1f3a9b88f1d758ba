/* Vectors, arrays and structures as values. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

static uint64_t part_count(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMVectorTypeKind: return LLVMGetVectorSize(type);
    case LLVMArrayTypeKind: return LLVMGetArrayLength2(type);
    case LLVMStructTypeKind: return LLVMCountStructElementTypes(type);
    default: return 0;
    }
}

static LLVMTypeRef part_type(translator *t, LLVMTypeRef type, uint32_t index) {
    if (index >= part_count(type)) refuse(t, "the composite has no part %u", index);
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
}

static LLVMValueRef extract(translator *t, LLVMValueRef whole, uint32_t index) {
    part_type(t, LLVMTypeOf(whole), index);
    return is_vector(LLVMTypeOf(whole)) ? component(t, whole, index)
                                        : LLVMBuildExtractValue(t->builder, whole, index, "");
}

static LLVMValueRef insert(translator *t, LLVMValueRef whole, uint32_t index, LLVMValueRef part) {
    if (part_type(t, LLVMTypeOf(whole), index) != LLVMTypeOf(part))
        refuse(t, "part %u has the wrong type", index);
    /* LLVM copies a constant for each insertion. */
    if (LLVMIsConstant(whole)) spend(t, part_count(LLVMTypeOf(whole)) / 16);
    return is_vector(LLVMTypeOf(whole)) ? with_component(t, whole, index, part)
                                        : LLVMBuildInsertValue(t->builder, whole, part, index, "");
}

LLVMValueRef emit_construction(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_ANY);
    LLVMValueRef whole = LLVMGetUndef(type);
    uint32_t filled = 0;
    for (uint32_t i = 3; i < word_count(t); i++) {
        LLVMValueRef part = read_value(t, i, KIND_ANY);
        if (!is_vector(type))
            whole = insert(t, whole, filled++, part);
        else
            for (unsigned j = 0; j < component_count(LLVMTypeOf(part)); j++)
                whole = insert(t, whole, filled++, component(t, part, j));
    }
    if (filled != part_count(type)) refuse(t, "it does not fill its type");
    return whole;
}

static LLVMValueRef extract_path(translator *t) {
    LLVMValueRef value = read_value(t, 3, KIND_ANY);
    for (uint32_t i = 4; i < word_count(t); i++) value = extract(t, value, read_word(t, i));
    return value;
}

static LLVMValueRef insert_path(translator *t, LLVMValueRef whole, uint32_t word) {
    uint32_t index = read_word(t, word);
    LLVMValueRef part = word + 1 == word_count(t)
                            ? read_value(t, 3, KIND_ANY)
                            : insert_path(t, extract(t, whole, index), word + 1);
    return insert(t, whole, index, part);
}

static LLVMValueRef read_vector(translator *t, uint32_t index) {
    LLVMValueRef vector = read_value(t, index, KIND_SIMPLE);
    if (!is_vector(LLVMTypeOf(vector))) refuse(t, "%%%u is not a vector", read_word(t, index));
    return vector;
}

/* `vector`, with as many components as `count`. */
static LLVMValueRef widen(translator *t, LLVMValueRef vector, unsigned count) {
    LLVMValueRef mask[ZEST_MAX_COMPONENTS];
    unsigned given = component_count(LLVMTypeOf(vector));
    if (given == count) return vector;
    for (unsigned i = 0; i < count; i++) mask[i] = zest_ir_int(t->i32, i < given ? i : 0);
    return LLVMBuildShuffleVector(t->builder, vector, vector, LLVMConstVector(mask, count), "");
}

static LLVMValueRef shuffle(translator *t) {
    LLVMValueRef a = read_vector(t, 3), b = read_vector(t, 4), mask[ZEST_MAX_COMPONENTS];
    unsigned a_count = component_count(LLVMTypeOf(a)), b_count = component_count(LLVMTypeOf(b));
    unsigned width = a_count > b_count ? a_count : b_count;
    unsigned count = component_count(read_result_type(t, KIND_SIMPLE));
    if (LLVMGetElementType(LLVMTypeOf(a)) != LLVMGetElementType(LLVMTypeOf(b)))
        refuse(t, "its vectors have different components");
    for (unsigned i = 0; i < count; i++) {
        uint32_t source = read_word(t, 5 + i);
        if (source == UINT32_MAX) source = 0; /* any value will do, but not poison */
        if (source >= a_count + b_count) refuse(t, "its vectors have no component %u", source);
        mask[i] = zest_ir_int(t->i32, source < a_count ? source : source - a_count + width);
    }
    return LLVMBuildShuffleVector(t->builder, widen(t, a, width), widen(t, b, width),
                                  LLVMConstVector(mask, count), "");
}

static LLVMValueRef insert_dynamic(translator *t) {
    LLVMValueRef vector = read_vector(t, 3);
    return LLVMBuildInsertElement(t->builder, vector,
                                  read_typed(t, 4, LLVMGetElementType(LLVMTypeOf(vector))),
                                  read_unsigned(t, 5, t->i32), "");
}

static LLVMValueRef evaluate(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpUndef: return LLVMGetUndef(read_result_type(t, KIND_ANY));
    case SpvOpCopyObject:
    case SpvOpCopyLogical:
    case SpvOpFPGARegINTEL: return read_value(t, 3, KIND_ANY);
    case SpvOpCompositeConstruct: return emit_construction(t);
    case SpvOpCompositeExtract: return extract_path(t);
    case SpvOpCompositeInsert: return insert_path(t, read_value(t, 4, KIND_ANY), 5);
    case SpvOpVectorShuffle: return shuffle(t);
    case SpvOpVectorInsertDynamic: return insert_dynamic(t);
    case SpvOpVectorExtractDynamic:
        return LLVMBuildExtractElement(t->builder, read_vector(t, 3), read_unsigned(t, 4, t->i32),
                                       "");
    default: return NULL;
    }
}

bool emit_composite(translator *t) {
    LLVMValueRef result = evaluate(t);
    if (result) define(t, result);
    return result;
}
