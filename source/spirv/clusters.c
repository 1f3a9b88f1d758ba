#include "spirv/clusters.h"

#include "base/log.h"

#include <string.h>

enum {
    AXIS_BITS = 16,    /* of each axis in the shape */
    ARRIVAL_BITS = 16, /* a counter's low bits count arrivals, and the rest count barriers */
    LOW_BITS = 0xFFFF,
    ALL_MEMORY = SpvMemorySemanticsWorkgroupMemoryMask | SpvMemorySemanticsCrossWorkgroupMemoryMask,
    FENCE = ALL_MEMORY | SpvMemorySemanticsSequentiallyConsistentMask,
    ACQUIRE = ALL_MEMORY | SpvMemorySemanticsAcquireMask,
    VERSION_WITH_FULL_INTERFACES = 0x10400,
};

static uint32_t new_id(const zest_cluster_code *code) {
    return (*code->next_id)++;
}

/* Emits an instruction, given without its result id, and returns that id. */
static uint32_t define(const zest_cluster_code *code, zest_spirv_section *section,
                       uint32_t id_position, const uint32_t *words, size_t count) {
    size_t start = section->words.count;
    uint32_t id = new_id(code);
    zest_spirv_emit_words(section, words, id_position);
    zest_spirv_extend(section, start, id);
    for (size_t i = id_position; i < count; i++) zest_spirv_extend(section, start, words[i]);
    return id;
}

/* The operands are evaluated first, so these nest. */
#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, ZEST_COUNT(((const uint32_t[]){__VA_ARGS__}))
#define GLOBAL(...) define(code, &code->globals, 2, WORDS(__VA_ARGS__))
#define VALUE(...) define(code, &code->functions, 2, WORDS(__VA_ARGS__))
#define INT(opcode, ...) VALUE(opcode, code->int_type, __VA_ARGS__)
#define TEST(opcode, ...) VALUE(opcode, code->bool_type, __VA_ARGS__)
#define DO(...) zest_spirv_emit(&code->functions, __VA_ARGS__)
#define NEW_TYPE(...) define(code, &code->globals, 1, WORDS(__VA_ARGS__))
#define TYPE(...) find_type(code, WORDS(__VA_ARGS__))

/* A module may declare a scalar or vector type only once. */
static uint32_t find_type(zest_cluster_code *code, const uint32_t *words, size_t count) {
    zest_spirv_each (type, code->index->module)
        if (zest_spirv_opcode(type) == words[0] && zest_spirv_length(type) == count + 1 &&
            !memcmp(type + 2, words + 1, (count - 1) * sizeof *words))
            return type[1];
    return define(code, &code->globals, 1, words, count);
}

static uint32_t number(zest_cluster_code *code, uint32_t value) {
    return GLOBAL(SpvOpConstant, code->int_type, value);
}

static uint32_t variable(zest_cluster_code *code, SpvStorageClass storage, uint32_t type) {
    return GLOBAL(SpvOpVariable, NEW_TYPE(SpvOpTypePointer, storage, type), storage);
}

/* The module's variable for a built-in, or a new one. 0 if the module's has another type. */
static uint32_t built_in(zest_cluster_code *code, SpvBuiltIn name, uint32_t type) {
    const zest_spirv_index *index = code->index;
    zest_spirv_each (decoration, index->module) {
        if (zest_spirv_opcode(decoration) != SpvOpDecorate ||
            zest_spirv_word(decoration, 2) != SpvDecorationBuiltIn ||
            zest_spirv_word(decoration, 3) != name)
            continue;
        const uint32_t *found = zest_spirv_definition(index, decoration[1], SpvOpVariable);
        const uint32_t *pointer =
            found ? zest_spirv_definition(index, found[1], SpvOpTypePointer) : NULL;
        return pointer && zest_spirv_word(pointer, 3) == type ? decoration[1] : 0;
    }
    uint32_t id = variable(code, SpvStorageClassInput, type);
    zest_spirv_emit(&code->decorations, SpvOpDecorate, id, SpvDecorationBuiltIn, name);
    zest_spirv_emit(&code->decorations, SpvOpDecorate, id, SpvDecorationConstant);
    return id;
}

zest_spirv_status zest_cluster_code_declare(zest_cluster_code *code) {
    code->bool_type = TYPE(SpvOpTypeBool);
    code->int_type = TYPE(SpvOpTypeInt, 32, 0);
    code->long_type = TYPE(SpvOpTypeInt, 64, 0);
    code->long3_type = TYPE(SpvOpTypeVector, code->long_type, 3);
    code->counter_pointer_type =
        NEW_TYPE(SpvOpTypePointer, SpvStorageClassCrossWorkgroup, code->int_type);
    code->shape = variable(code, SpvStorageClassWorkgroup, code->long_type);
    code->counters = variable(code, SpvStorageClassWorkgroup, code->counter_pointer_type);
    code->local_index = built_in(code, SpvBuiltInLocalInvocationIndex, code->long_type);
    code->group_id = built_in(code, SpvBuiltInWorkgroupId, code->long3_type);
    code->group_count = built_in(code, SpvBuiltInNumWorkgroups, code->long3_type);
    if (code->local_index && code->group_id && code->group_count) return ZEST_SPIRV_OK;
    return zest_fail(ZEST_SPIRV_MALFORMED, "cluster functions need 64-bit work-item built-ins");
}

static uint32_t cluster_size(zest_cluster_code *code, uint32_t axis) {
    uint32_t shape = VALUE(SpvOpLoad, code->long_type, code->shape);
    uint32_t bits = INT(SpvOpIMul, axis, number(code, AXIS_BITS));
    uint32_t shift = VALUE(SpvOpUConvert, code->long_type, bits);
    uint32_t shifted = VALUE(SpvOpShiftRightLogical, code->long_type, shape, shift);
    uint32_t narrowed = INT(SpvOpUConvert, shifted);
    return INT(SpvOpBitwiseAnd, narrowed, number(code, LOW_BITS));
}

/* One axis of a built-in that counts work-groups, in clusters. */
static uint32_t in_clusters(zest_cluster_code *code, uint32_t built_in_variable, uint32_t axis,
                            uint32_t size) {
    uint32_t axes = VALUE(SpvOpLoad, code->long3_type, built_in_variable);
    uint32_t groups = VALUE(SpvOpCompositeExtract, code->long_type, axes, axis);
    return INT(SpvOpUDiv, INT(SpvOpUConvert, groups), size);
}

static uint32_t own_counter(zest_cluster_code *code, const uint32_t sizes[3]) {
    uint32_t cluster = number(code, 0);
    for (uint32_t axis = 3; axis--;) {
        uint32_t count = in_clusters(code, code->group_count, axis, sizes[axis]);
        uint32_t id = in_clusters(code, code->group_id, axis, sizes[axis]);
        cluster = INT(SpvOpIAdd, INT(SpvOpIMul, cluster, count), id);
    }
    uint32_t offset = VALUE(SpvOpUConvert, code->long_type, cluster);
    uint32_t counters = VALUE(SpvOpLoad, code->counter_pointer_type, code->counters);
    return VALUE(SpvOpInBoundsPtrAccessChain, code->counter_pointer_type, counters, offset);
}

/* Between two work-group barriers, one work-item of each work-group arrives at the cluster's
 * counter. The last to arrive clears the arrivals and counts the barrier, which frees the others.
 */
static void define_barrier(zest_cluster_code *code) {
    uint32_t arrive = new_id(code), release = new_id(code), spin = new_id(code),
             done = new_id(code);
    uint32_t group = number(code, SpvScopeWorkgroup), device = number(code, SpvScopeDevice);
    uint32_t fence = number(code, FENCE), one = number(code, 1);
    uint32_t arrival_bits = number(code, ARRIVAL_BITS);

    DO(SpvOpControlBarrier, group, device, fence);
    uint32_t sizes[3], members = one;
    for (uint32_t axis = 0; axis < 3; axis++) {
        sizes[axis] = cluster_size(code, number(code, axis));
        members = INT(SpvOpIMul, members, sizes[axis]);
    }
    uint32_t item = INT(SpvOpUConvert, VALUE(SpvOpLoad, code->long_type, code->local_index));
    uint32_t leads = TEST(SpvOpULessThan, item, one);
    uint32_t has_company = TEST(SpvOpUGreaterThan, members, one);
    DO(SpvOpBranchConditional, TEST(SpvOpLogicalAnd, leads, has_company), arrive, done);

    DO(SpvOpLabel, arrive);
    uint32_t counter = own_counter(code, sizes);
    uint32_t before = INT(SpvOpAtomicIAdd, counter, device, fence, one);
    uint32_t passed = INT(SpvOpShiftRightLogical, before, arrival_bits);
    uint32_t earlier = INT(SpvOpBitwiseAnd, before, number(code, LOW_BITS));
    uint32_t arrived = INT(SpvOpIAdd, earlier, one);
    DO(SpvOpBranchConditional, TEST(SpvOpIEqual, arrived, members), release, spin);

    DO(SpvOpLabel, release);
    uint32_t carry = INT(SpvOpISub, number(code, 1 << ARRIVAL_BITS), members);
    INT(SpvOpAtomicIAdd, counter, device, fence, carry);
    DO(SpvOpBranch, done);

    DO(SpvOpLabel, spin);
    uint32_t now = INT(SpvOpAtomicLoad, counter, device, number(code, ACQUIRE));
    uint32_t passed_now = INT(SpvOpShiftRightLogical, now, arrival_bits);
    DO(SpvOpBranchConditional, TEST(SpvOpIEqual, passed_now, passed), spin, done);

    DO(SpvOpLabel, done);
    DO(SpvOpControlBarrier, group, device, fence);
    DO(SpvOpReturn);
}

static bool has_right_signature(const zest_cluster_code *code, const zest_function *import,
                                const uint32_t *signature) {
    if (!signature || zest_spirv_length(signature) != 3 + import->parameter_count ||
        signature[2] != import->start[1])
        return false;
    bool returns_nothing = zest_spirv_definition(code->index, signature[2], SpvOpTypeVoid);
    switch (import->role) {
    case ZEST_ROLE_CLUSTER_SIZE:
        return import->parameter_count == 1 && signature[2] == code->int_type &&
               signature[3] == code->int_type;
    case ZEST_ROLE_CLUSTER_BARRIER: return !import->parameter_count && returns_nothing;
    default: return !returns_nothing;
    }
}

zest_spirv_status zest_cluster_code_define(zest_cluster_code *code, const zest_function *import) {
    const uint32_t *start = import->start;
    const uint32_t *signature = zest_spirv_definition(code->index, start[4], SpvOpTypeFunction);
    if (!has_right_signature(code, import, signature))
        return zest_spirv_reject(code->index, start,
                                 "declares a cluster function of the wrong type");
    DO(SpvOpFunction, start[1], start[2], SpvFunctionControlInlineMask, start[4]);
    uint32_t parameter = 0;
    for (uint32_t i = 0; i < import->parameter_count; i++)
        parameter = VALUE(SpvOpFunctionParameter, signature[3 + i]);
    DO(SpvOpLabel, new_id(code));
    switch (import->role) {
    case ZEST_ROLE_CLUSTER_SIZE: DO(SpvOpReturnValue, cluster_size(code, parameter)); break;
    case ZEST_ROLE_CLUSTER_BARRIER: define_barrier(code); break;
    default: /* kernels that map memory are refused, so this only has to compile */
        DO(SpvOpReturnValue, GLOBAL(SpvOpConstantNull, start[1]));
    }
    DO(SpvOpFunctionEnd);
    return ZEST_SPIRV_OK;
}

static bool lists_variable(const uint32_t *entry, uint32_t id) {
    uint32_t first = 3 + zest_spirv_string_words(zest_spirv_string(entry, 3));
    for (uint32_t i = first; i < zest_spirv_length(entry); i++)
        if (entry[i] == id) return true;
    return false;
}

void zest_cluster_code_entry_point(const zest_cluster_code *code, const uint32_t *entry,
                                   zest_spirv_section *out) {
    size_t start = out->words.count;
    zest_spirv_append(out, entry, zest_spirv_length(entry));
    uint32_t built_ins[] = {code->local_index, code->group_id, code->group_count};
    for (size_t i = 0; i < ZEST_COUNT(built_ins); i++)
        if (!lists_variable(entry, built_ins[i])) zest_spirv_extend(out, start, built_ins[i]);
    if (code->index->module->words[ZEST_SPIRV_VERSION_WORD] < VERSION_WITH_FULL_INTERFACES) return;
    zest_spirv_extend(out, start, code->shape);
    zest_spirv_extend(out, start, code->counters);
}

void zest_cluster_code_kernel(zest_cluster_code *code, const zest_function *kernel,
                              zest_spirv_section *out) {
    const uint32_t *start = kernel->start;
    const uint32_t *signature = zest_spirv_definition(code->index, start[4], SpvOpTypeFunction);
    /* A pointer type of its own keeps the new signature from repeating another. */
    code->parameter_type =
        NEW_TYPE(SpvOpTypePointer, SpvStorageClassCrossWorkgroup, code->int_type);
    size_t position = code->globals.words.count;
    uint32_t longer = NEW_TYPE(SpvOpTypeFunction);
    for (uint32_t i = 2; i < zest_spirv_length(signature); i++)
        zest_spirv_extend(&code->globals, position, signature[i]);
    zest_spirv_extend(&code->globals, position, code->long_type);
    zest_spirv_extend(&code->globals, position, code->parameter_type);
    zest_spirv_emit(out, SpvOpFunction, start[1], start[2], start[3], longer);
}

void zest_cluster_code_parameters(zest_cluster_code *code, zest_spirv_section *out) {
    code->shape_parameter = define(code, out, 2, WORDS(SpvOpFunctionParameter, code->long_type));
    code->counters_parameter =
        define(code, out, 2, WORDS(SpvOpFunctionParameter, code->parameter_type));
}

void zest_cluster_code_prologue(const zest_cluster_code *code, zest_spirv_section *out) {
    uint32_t counters = define(
        code, out, 2, WORDS(SpvOpBitcast, code->counter_pointer_type, code->counters_parameter));
    zest_spirv_emit(out, SpvOpStore, code->shape, code->shape_parameter);
    zest_spirv_emit(out, SpvOpStore, code->counters, counters);
}
