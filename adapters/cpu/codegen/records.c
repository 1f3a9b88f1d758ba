#include "cpu/codegen/records.h"

#include "cpu/codegen/host.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 8, MAX_DEPTH = 8, MAX_DISTANCE = 200 };
enum { NEAR = 32 };                   /* bytes, so likely in the same cache line */
enum { MAX_STREAMING_VALUES = 2000 }; /* a larger kernel does not wait for memory */

typedef struct term {
    LLVMValueRef value;
    uint64_t factor;
    uint64_t extension; /* LLVMSExt, LLVMZExt or 0; as wide as the others, to compare as bytes */
} term;

/* An address as a sum. Two that have the same terms are a known distance apart. */
typedef struct sum {
    term terms[MAX_TERMS];
    unsigned count; /* more than fit, if it is too long */
    uint64_t constant;
} sum;

static void add_term(const zest_build *build, sum *total, term added, unsigned depth);

static void add_element_pointer(const zest_build *build, sum *total, LLVMValueRef pointer,
                                unsigned depth) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(pointer);
    add_term(build, total, (term){LLVMGetOperand(pointer, 0), 1}, depth);
    for (unsigned i = 1; i < zest_operand_count(pointer); i++) {
        LLVMValueRef index = LLVMGetOperand(pointer, i);
        if (i > 1 && is_kind(type, LLVMStructTypeKind)) {
            unsigned member = LLVMConstIntGetZExtValue(index);
            total->constant +=
                LLVMOffsetOfElement(LLVMGetModuleDataLayout(build->module), type, member);
            type = LLVMStructGetTypeAtIndex(type, member);
            continue;
        }
        if (i > 1) type = LLVMGetElementType(type);
        add_term(
            build, total,
            (term){index, size_of(build, type), LLVMTypeOf(index) == build->i64 ? 0 : LLVMSExt},
            depth);
    }
}

static bool adds_exactly(term added, LLVMOpcode opcode) {
    if (opcode == LLVMOr) return LLVMGetIsDisjoint(added.value);
    if (opcode != LLVMAdd) return false;
    return !added.extension || (added.extension == LLVMSExt ? LLVMGetNSW : LLVMGetNUW)(added.value);
}

static void add_term(const zest_build *build, sum *total, term added, unsigned depth) {
    LLVMValueRef value = added.value;
    LLVMOpcode opcode = depth++ < MAX_DEPTH ? LLVMGetInstructionOpcode(value) : 0;
    if (LLVMIsAConstantInt(value) && size_of(build, LLVMTypeOf(value)) <= 8) {
        total->constant += added.factor * (added.extension == LLVMZExt
                                               ? LLVMConstIntGetZExtValue(value)
                                               : (uint64_t)LLVMConstIntGetSExtValue(value));
    } else if (opcode == LLVMGetElementPtr) {
        add_element_pointer(build, total, value, depth);
    } else if ((opcode == LLVMSExt || opcode == LLVMZExt) && !added.extension) {
        if (opcode == LLVMZExt && LLVMGetNNeg(value)) opcode = LLVMSExt;
        add_term(build, total, (term){LLVMGetOperand(value, 0), added.factor, opcode}, depth);
    } else if (adds_exactly(added, opcode)) {
        for (unsigned i = 0; i < 2; i++)
            add_term(build, total, (term){LLVMGetOperand(value, i), added.factor, added.extension},
                     depth);
    } else if (total->count++ < MAX_TERMS) {
        total->terms[total->count - 1] = added;
    }
}

static bool has_same_terms(const sum *a, const sum *b) {
    return a->count == b->count && a->count <= MAX_TERMS &&
           memcmp(a->terms, b->terms, sizeof a->terms) == 0;
}

static sum address_sum(const zest_build *build, LLVMValueRef access) {
    sum total = {0};
    add_term(build, &total, (term){zest_address_of(access), 1}, 0);
    return total;
}

/* Fields are numbered from the first access, which is in the middle. */
typedef struct search {
    const zest_build *build;
    LLVMValueRef first, last;
    sum address;
    int64_t size, lowest, highest, field_count;
    LLVMValueRef fields[2 * ZEST_MAX_FIELDS];
    bool written[2 * ZEST_MAX_FIELDS];
} search;

/* False if the access may overlap any field. */
static bool find_field(const search *at, LLVMValueRef access, int64_t *out_field) {
    sum other = address_sum(at->build, access);
    int64_t offset = (int64_t)(other.constant - at->address.constant);
    *out_field = ZEST_MAX_FIELDS + offset / at->size;
    return has_same_terms(&other, &at->address) &&
           (int64_t)size_of(at->build, zest_accessed_type(access)) == at->size &&
           offset % at->size == 0 && *out_field >= 0 && *out_field < 2 * ZEST_MAX_FIELDS;
}

static bool take_field(search *at, LLVMValueRef access, int64_t field) {
    int64_t lowest = field < at->lowest ? field : at->lowest,
            highest = field > at->highest ? field : at->highest;
    if (at->fields[field] || at->written[field] || highest - lowest >= at->field_count ||
        !zest_packs_plainly(at->build, zest_accessed_type(access)))
        return false;
    at->fields[field] = at->last = access;
    at->lowest = lowest, at->highest = highest;
    return true;
}

/* False if later loads cannot move up past this instruction, or earlier stores down. */
static bool pass(search *at, LLVMValueRef instruction) {
    if (!zest_touches_memory(instruction) || zest_is_constant_load(instruction)) return true;
    if (!zest_is_plain_access(instruction)) return false;
    bool stores = LLVMIsAStoreInst(instruction);
    int64_t field;
    if (!find_field(at, instruction, &field)) return !stores && LLVMIsALoadInst(at->first);
    if (LLVMIsAStoreInst(at->first))
        return stores ? take_field(at, instruction, field) : !at->fields[field];
    if (stores)
        at->written[field] = true;
    else
        take_field(at, instruction, field);
    return true;
}

bool zest_find_record(const zest_graph *graph, LLVMValueRef access, bool alone,
                      zest_record *out_record) {
    zest_shape address = zest_shape_of(graph, zest_address_of(access));
    search at = {graph->build,
                 access,
                 access,
                 .size = (int64_t)size_of(graph->build, zest_accessed_type(access)),
                 .lowest = ZEST_MAX_FIELDS,
                 .highest = ZEST_MAX_FIELDS};
    at.field_count = address.stride ? llabs(address.stride) / at.size : 1;
    if (address.varying || address.stride % at.size || at.field_count > ZEST_MAX_FIELDS ||
        (!address.stride && LLVMIsAStoreInst(access)))
        return false;
    at.fields[ZEST_MAX_FIELDS] = access;
    if (at.field_count > 1 && !alone) {
        at.address = address_sum(graph->build, access);
        LLVMValueRef next = LLVMGetNextInstruction(access);
        for (int i = 0; i < MAX_DISTANCE && next && pass(&at, next); i++)
            next = LLVMGetNextInstruction(next);
    }
    *out_record = (zest_record){
        .field_count = at.field_count, .own_field = ZEST_MAX_FIELDS - at.lowest, .last = at.last};
    for (int64_t field = at.lowest; field <= at.highest; field++)
        out_record->access_count += !!(out_record->fields[field - at.lowest] = at.fields[field]);
    return true;
}

bool zest_gathers_natively(const zest_build *build, LLVMValueRef access) {
    return zest_host()->isa == ZEST_ISA_AVX512 && size_of(build, zest_accessed_type(access)) >= 4;
}

/* What a loop's phi gains each time round, or 0 if that is not constant. */
static int64_t step_of(const zest_build *build, LLVMValueRef phi) {
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        sum next = {0};
        add_term(build, &next, (term){LLVMGetIncomingValue(phi, i), 1}, 0);
        if (next.count == 1 && next.terms[0].value == phi) return (int64_t)next.constant;
    }
    return 0;
}

bool zest_walks_in_loop(const zest_graph *graph, LLVMValueRef access) {
    int loop = graph->blocks[zest_node_of(graph, access)->block].loop;
    sum address = address_sum(graph->build, access);
    for (unsigned i = 0; i < address.count && i < MAX_TERMS; i++) {
        LLVMValueRef value = address.terms[i].value;
        if (LLVMGetInstructionOpcode(value) == LLVMAdd) /* one that may wrap */
            value = LLVMGetOperand(value, !LLVMIsAPHINode(LLVMGetOperand(value, 0)));
        if (!LLVMIsAPHINode(value) || zest_node_of(graph, value)->block != loop) continue;
        uint64_t step = address.terms[i].factor * (uint64_t)step_of(graph->build, value);
        if (step && step + NEAR <= 2 * NEAR) return true;
    }
    return false;
}

/* Lanes that share a load are multiplying matrices, or the like. */
static bool is_shared_load(const zest_graph *graph, const zest_node *node) {
    return LLVMIsALoadInst(node->value) && !node->shape.varying &&
           !zest_is_constant_load(node->value) && graph->blocks[node->block].loop != ZEST_NO_BLOCK;
}

bool zest_follows_neighbour(const zest_graph *graph, LLVMValueRef access) {
    sum address = address_sum(graph->build, access);
    for (int i = 0; i < MAX_DISTANCE && (access = LLVMGetPreviousInstruction(access)); i++) {
        if (!zest_address_of(access)) continue;
        sum other = address_sum(graph->build, access);
        if (has_same_terms(&other, &address) &&
            other.constant - address.constant + NEAR <= 2 * NEAR)
            return true;
    }
    return false;
}

bool zest_starts_stream(const zest_graph *graph, LLVMValueRef access) {
    if (graph->node_count > MAX_STREAMING_VALUES ||
        zest_shape_of(graph, zest_address_of(access)).owned)
        return false;
    int loop = graph->blocks[zest_node_of(graph, access)->block].loop;
    for (const zest_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (graph->blocks[node->block].loop == loop && is_shared_load(graph, node)) return false;
    return !zest_follows_neighbour(graph, access);
}

bool zest_is_pure_output(const zest_graph *graph, LLVMValueRef store) {
    LLVMValueRef address = zest_address_of(store);
    zest_shape shape = zest_shape_of(graph, address);
    if (graph->node_count > MAX_STREAMING_VALUES || !zest_is_plain_access(store) || shape.owned ||
        shape.varying || shape.stride <= 0 ||
        (uint64_t)shape.stride > ZEST_MAX_FIELDS * size_of(graph->build, zest_accessed_type(store)))
        return false;
    LLVMValueRef array = address_sum(graph->build, store).terms[0].value;
    for (int i = 0; i < graph->node_count; i++) {
        LLVMValueRef load = LLVMIsALoadInst(graph->nodes[i].value);
        if (load && address_sum(graph->build, load).terms[0].value == array) return false;
    }
    return true;
}
