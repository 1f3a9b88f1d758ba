/* printf and assert append a record (record.h) to the launch's messages. Strings are copied into
 * it, since the host may be unable to read them. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"
#include "compiler/record.h"

#include <string.h>

typedef struct item {
    LLVMValueRef value;
    bool is_string;
    LLVMValueRef length; /* of a string */
} item;

typedef struct message {
    item items[1 + ZEST_MAX_PRINTED_ARGUMENTS]; /* the format comes first */
    size_t count;
    bool is_assert;
} message;

/* The text that a pointer to a whole literal has, or NULL. */
static const char *known_text(LLVMValueRef pointer, size_t *out_length) {
    if (!LLVMIsAGlobalVariable(pointer)) return NULL;
    LLVMValueRef contents = LLVMGetInitializer(pointer);
    *out_length = 0;
    if (!LLVMIsAConstantDataArray(contents)) return "";
    const char *text = LLVMGetAsString(contents, out_length);
    *out_length = strnlen(text, *out_length);
    return text;
}

/* With a format that is known now, only what it prints with %s is read as a string. */
static void find_strings(message *m) {
    size_t length, next = 1;
    const char *text = known_text(m->items[0].value, &length);
    if (!text) return;
    for (size_t i = 1; i < m->count; i++) m->items[i].is_string = false;
    for (const char *end = text + length; (text = memchr(text, '%', end - text));) {
        zest_conversion conversion;
        text = zest_conversion_read(text + 1, end, &conversion);
        if (conversion.letter == '%') continue;
        next += (conversion.width == ZEST_FORMAT_FROM_ARGUMENT) +
                (conversion.precision == ZEST_FORMAT_FROM_ARGUMENT);
        if (next >= m->count) break;
        item *argument = &m->items[next++];
        argument->is_string = conversion.letter == 's' &&
                              LLVMGetTypeKind(LLVMTypeOf(argument->value)) == LLVMPointerTypeKind;
    }
}

static LLVMValueRef string_length(translator *t, LLVMValueRef string) {
    size_t length;
    if (known_text(string, &length))
        return zest_ir_int(t->i32, length < ZEST_MAX_PRINTED_STRING ? (int64_t)length
                                                                    : ZEST_MAX_PRINTED_STRING);
    LLVMValueRef limit = choose(t, LLVMBuildIsNull(t->builder, string, ""), LLVMConstNull(t->i32),
                                zest_ir_int(t->i32, ZEST_MAX_PRINTED_STRING));
    loop each = begin_loop(t, LLVMConstNull(t->i32));
    loop_while(t, &each, compare(t, LLVMIntULT, each.counter, limit));
    LLVMValueRef character = load(t, t->i8, element_at(t, string, t->i8, each.counter), 1);
    loop_while(t, &each, int_is(t, character, LLVMIntNE, 0));
    end_loop(t, &each, zest_ir_int(t->i32, 1));
    return each.counter;
}

static LLVMValueRef item_size(translator *t, const item *each) {
    size_t fixed = sizeof(zest_item) + component_count(LLVMTypeOf(each->value)) * sizeof(uint64_t);
    return with_int(t, LLVMAnd, with_int(t, LLVMAdd, each->length, (int64_t)fixed + 7), -8);
}

static LLVMValueRef widened(translator *t, LLVMValueRef scalar) {
    LLVMTypeRef type = LLVMTypeOf(scalar);
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return cast(t, LLVMPtrToInt, in_space(t, scalar, 0), t->i64);
    return zest_ir_is_float(type) ? LLVMBuildFPCast(t->builder, scalar, t->f64, "")
                                  : resize(t, scalar, t->i64, false);
}

static void write_item(translator *t, LLVMValueRef place, const item *each) {
    LLVMTypeRef type = LLVMTypeOf(each->value);
    zest_item header = {each->is_string          ? ZEST_ITEM_STRING
                        : zest_ir_is_float(type) ? ZEST_ITEM_DOUBLE
                                                 : ZEST_ITEM_INTEGER,
                        type_bits(type) < 64 ? type_bits(type) : 64, component_count(type)};
    uint32_t first_word;
    memcpy(&first_word, &header, sizeof first_word);
    store(t, zest_ir_int(t->i32, first_word), place, 8);
    store(t, each->length, byte_at(t, place, offsetof(zest_item, string_length)), 4);
    size_t offset = sizeof header;
    for (unsigned i = 0; i < header.count; i++, offset += sizeof(uint64_t))
        store(t, widened(t, component(t, each->value, i)), byte_at(t, place, offset), 8);
    if (each->is_string)
        LLVMBuildMemCpy(t->builder, byte_at(t, place, offset), 8, each->value, 1, each->length);
}

/* Reserves `size` bytes and gives their offset. Once the buffer is full its count stops growing, so
 * that it cannot wrap round. */
static LLVMValueRef reserve(translator *t, LLVMValueRef buffer, LLVMValueRef capacity,
                            LLVMValueRef size) {
    LLVMValueRef used = byte_at(t, buffer, offsetof(zest_messages, used));
    unsigned scope = emit_sync_scope(t, ZEST_SCOPE_DEVICE);
    LLVMValueRef so_far = load(t, t->i32, used, 4);
    LLVMSetOrdering(so_far, LLVMAtomicOrderingMonotonic);
    LLVMSetAtomicSyncScopeID(so_far, scope);
    size = choose(t, compare(t, LLVMIntULE, so_far, capacity), size, int_like(size, 0));
    return LLVMBuildAtomicRMWSyncScope(t->builder, LLVMAtomicRMWBinOpAdd, used, size,
                                       LLVMAtomicOrderingMonotonic, scope);
}

/* Returns whether the record fitted. */
static LLVMValueRef append(translator *t, message *m) {
    spend(t, 32 * m->count);
    t->instance->size += 8 * m->count;
    find_strings(m);
    LLVMValueRef size = zest_ir_int(t->i32, sizeof(zest_record));
    for (item *each = m->items; each < m->items + m->count; each++) {
        each->length = each->is_string ? string_length(t, each->value) : LLVMConstNull(t->i32);
        size = binary(t, LLVMAdd, size, item_size(t, each));
    }
    LLVMTypeRef global = LLVMPointerTypeInContext(t->context, t->target->global_space);
    LLVMValueRef buffer = primitive(t, ZEST_PRIMITIVE_MESSAGES, global, NULL, 0);
    if (m->is_assert)
        LLVMSetOrdering(store(t, zest_ir_int(t->i32, 1),
                              byte_at(t, buffer, offsetof(zest_messages, assert_failed)), 4),
                        LLVMAtomicOrderingMonotonic);
    LLVMValueRef capacity =
        load(t, t->i32, byte_at(t, buffer, offsetof(zest_messages, capacity)), 4);
    LLVMValueRef offset = reserve(t, buffer, capacity, size);
    LLVMValueRef fits =
        compare(t, LLVMIntULE, INTRINSIC(t, "llvm.uadd.sat", offset, size), capacity);
    LLVMBasicBlockRef after = begin_if(t, fits);
    LLVMValueRef place = element_at(t, byte_at(t, buffer, sizeof(zest_messages)), t->i8,
                                    resize(t, offset, t->i64, false));
    store(t, size, place, 8);
    store(t, zest_ir_int(t->i32, m->is_assert), byte_at(t, place, offsetof(zest_record, is_assert)),
          4);
    place = byte_at(t, place, sizeof(zest_record));
    for (const item *each = m->items; each < m->items + m->count; each++) {
        write_item(t, place, each);
        place = element_at(t, place, t->i8, item_size(t, each));
    }
    end_if(t, after);
    return fits;
}

LLVMValueRef emit_printf(translator *t) {
    message m = {{{read_operand(t, FIRST_EXTENDED_OPERAND, KIND_POINTER).value, true}}, 1};
    for (uint32_t i = FIRST_EXTENDED_OPERAND + 1; i < word_count(t); i++) {
        if (m.count == ZEST_COUNT(m.items))
            refuse(t, "printf takes %d arguments at most", ZEST_MAX_PRINTED_ARGUMENTS);
        operand given = read_operand(t, i, KIND_SIMPLE);
        bool may_be_string =
            given.type->opcode == SpvOpTypePointer && pointee_of(t, given.type)->alignment == 1;
        m.items[m.count++] = (item){given.value, may_be_string};
    }
    return choose(t, append(t, &m), LLVMConstNull(t->i32), zest_ir_int(t->i32, -1));
}

void emit_failure(translator *t, const char *format, LLVMValueRef *arguments, size_t count) {
    message m = {{{literal(t, format, strlen(format), 1), true}}, 1 + count, true};
    for (size_t i = 0; i < count; i++) m.items[1 + i].value = arguments[i];
    append(t, &m);
    primitive(t, ZEST_PRIMITIVE_STOP, t->void_type, NULL, 0);
}
