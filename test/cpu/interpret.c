/* The meaning of a program: each work-item runs alone until it has to wait for others. */
#include "program.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

typedef struct item {
    uint32_t registers[REGISTERS], private_words[PRIVATE_WORDS];
    uint32_t next;
} item;

typedef struct group {
    const program *code;
    const launch *shape;
    const uint8_t *input;
    uint32_t *output;
    uint32_t id[3], item_count, local_words[MAX_GROUP_ITEMS];
    item items[MAX_GROUP_ITEMS];
} group;

static uint32_t binary(SpvOp opcode, uint32_t a, uint32_t b) {
    switch (opcode) {
    case SpvOpIAdd: return a + b;
    case SpvOpISub: return a - b;
    case SpvOpIMul: return a * b;
    case SpvOpUDiv: return a / b;
    case SpvOpUMod: return a % b;
    case SpvOpSDiv: return (int32_t)a / (int32_t)b;
    case SpvOpSRem: return (int32_t)a % (int32_t)b;
    case SpvOpBitwiseAnd: return a & b;
    case SpvOpBitwiseOr: return a | b;
    case SpvOpBitwiseXor: return a ^ b;
    case SpvOpShiftRightLogical: return a >> b;
    case SpvOpShiftRightArithmetic: return (int32_t)a >> b;
    case SpvOpULessThan: return a < b;
    case SpvOpSLessThan: return (int32_t)a < (int32_t)b;
    case SpvOpSGreaterThan: return (int32_t)a > (int32_t)b;
    default: return a == b;
    }
}

static uint32_t position(const group *at, uint32_t index, SpvBuiltIn which, unsigned axis) {
    const uint32_t *size = at->shape->size, *count = at->shape->count;
    uint32_t local[] = {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
    uint32_t global[3], lanes = at->code->sub_group_size;
    for (unsigned i = 0; i < 3; i++) global[i] = at->id[i] * size[i] + local[i];
    switch (which) {
    case SpvBuiltInGlobalInvocationId: return global[axis] + at->shape->offset[axis];
    case SpvBuiltInGlobalLinearId:
        return global[0] + size[0] * count[0] * (global[1] + size[1] * count[1] * global[2]);
    case SpvBuiltInLocalInvocationId: return local[axis];
    case SpvBuiltInLocalInvocationIndex: return index;
    case SpvBuiltInWorkgroupId: return at->id[axis];
    case SpvBuiltInWorkgroupSize: return size[axis];
    case SpvBuiltInSubgroupId: return index / lanes;
    case SpvBuiltInSubgroupLocalInvocationId: return index % lanes;
    default: return index / lanes < at->item_count / lanes ? lanes : at->item_count % lanes;
    }
}

static uint32_t find_label(const program *code, uint32_t label) {
    uint32_t i = 0;
    while (code->steps[i].operation != LABEL || code->steps[i].number != label) i++;
    return i;
}

static void run_alone(group *at, uint32_t index) {
    item *own = &at->items[index];
    const program *code = at->code;
    while (own->next < code->step_count && code->steps[own->next].operation < BARRIER) {
        const step *now = &code->steps[own->next++];
        uint32_t a = own->registers[now->a], b = own->registers[now->b],
                 *to = &own->registers[now->to];
        uint32_t *array =
            now->number == SpvStorageClassFunction ? own->private_words : at->local_words;
        switch (now->operation) {
        case CONSTANT: *to = now->number; break;
        case POSITION: *to = position(at, index, now->number, now->axis); break;
        case ARGUMENT: *to = at->shape->argument; break;
        case BINARY: *to = binary(now->number, a, b); break;
        case SELECT: *to = a ? b : *to; break;
        case INPUT:
            *to = 0;
            memcpy(to, at->input + a * now->number, now->number < 4 ? now->number : 4);
            break;
        case OUTPUT: at->output[a] = b; break;
        case COUNT: at->output[a] += b; break;
        case GET: *to = array[a]; break;
        case PUT: array[a] = b; break;
        case ADD_LOCAL: array[a] += b; break;
        case JUMP: own->next = a ? find_label(code, now->number) : own->next; break;
        case RETURN: own->next = a ? code->step_count : own->next; break;
        default: break;
        }
    }
}

/* Lets the members go on if they wait at this scope. They all wait at the same step. */
static bool meet(group *at, uint32_t first, uint32_t count, SpvScope scope) {
    item *members = at->items + first;
    if (members->next == at->code->step_count) return false;
    const step *now = &at->code->steps[members->next];
    if (now->axis != scope) return false;
    uint32_t values[MAX_GROUP_ITEMS], total = 0, before = 0;
    for (uint32_t i = 0; i < count; i++) total += values[i] = members[i].registers[now->a];
    for (uint32_t i = 0; i < count; before += values[i++]) {
        uint32_t *registers = members[i].registers, sums[] = {total, before + values[i], before};
        if (now->operation == SUM) registers[now->to] = sums[now->number];
        if (now->operation == FETCH) registers[now->to] = values[registers[now->b]];
        members[i].next++;
    }
    return true;
}

static void run_group(group *at) {
    uint32_t lanes = at->code->sub_group_size;
    memset(at->items, 0, sizeof at->items);
    for (bool goes_on = true; goes_on;) {
        for (uint32_t i = 0; i < at->item_count; i++) run_alone(at, i);
        goes_on = false;
        for (uint32_t first = 0; lanes && first < at->item_count; first += lanes)
            goes_on |=
                meet(at, first, position(at, first, SpvBuiltInSubgroupSize, 0), SpvScopeSubgroup);
        if (!goes_on) goes_on = meet(at, 0, at->item_count, SpvScopeWorkgroup);
    }
}

void interpret(const program *code, const launch *shape, const uint8_t *input, uint32_t *output) {
    group at = {code, shape, input, output,
                .item_count = shape->size[0] * shape->size[1] * shape->size[2]};
    for (at.id[2] = 0; at.id[2] < shape->count[2]; at.id[2]++)
        for (at.id[1] = 0; at.id[1] < shape->count[1]; at.id[1]++)
            for (at.id[0] = 0; at.id[0] < shape->count[0]; at.id[0]++) run_group(&at);
}
