#include "program.h"

#include <spirv/unified1/spirv.h>

/* Which work-items agree on a value, or on the way through some code. */
typedef enum level { BY_GROUP, BY_SUB_GROUP, BY_ITEM } level;

/* Registers 0 and 1 are BY_GROUP, 2 and 3 BY_SUB_GROUP, and the other variables BY_ITEM. */
enum { VARIABLES = 8, MAX_DEPTH = 3, FUEL = VARIABLES, ITEM = FUEL + MAX_DEPTH, LOCAL_ID, SCRATCH };

typedef struct generator {
    uint64_t state;
    program *code;
    unsigned scratch, budget;
    bool sees_groups;
} generator;

static uint32_t below(generator *g, uint32_t limit) {
    g->state = g->state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(g->state >> 33) % limit;
}

#define ONE_OF(g, ...) (uint32_t[]){__VA_ARGS__}[below(g, sizeof(uint32_t[]){__VA_ARGS__} / 4)]

static void add(generator *g, step added) {
    g->code->steps[g->code->step_count++] = added;
}

/* The result lasts for about ten more. */
static uint8_t compute(generator *g, step added) {
    added.to = SCRATCH + g->scratch++ % (REGISTERS - SCRATCH);
    add(g, added);
    return added.to;
}

static uint8_t constant(generator *g, uint32_t value) {
    return compute(g, (step){CONSTANT, .number = value});
}

static uint8_t binary(generator *g, SpvOp opcode, uint8_t a, uint8_t b) {
    return compute(g, (step){BINARY, .a = a, .b = b, .number = opcode});
}

static uint8_t with(generator *g, SpvOp opcode, uint8_t a, uint32_t b) {
    return binary(g, opcode, a, constant(g, b));
}

static uint8_t position(generator *g, SpvBuiltIn which, unsigned axis) {
    return compute(g, (step){POSITION, .axis = axis, .number = which});
}

static void assign(generator *g, uint8_t to, uint8_t value) {
    add(g, (step){BINARY, to, value, value, .number = SpvOpBitwiseOr});
}

static uint8_t variable_from(generator *g, level least) {
    return 2 * least + below(g, VARIABLES - 2 * least);
}

static uint8_t leaf(generator *g, level most) {
    unsigned axis = below(g, 2) ? 0 : below(g, 3);
    if (below(g, 2)) return below(g, most == BY_ITEM ? VARIABLES : 2 * most + 2);
    switch (below(g, most + 1) + below(g, most + 1)) {
    case 0: return compute(g, (step){ARGUMENT});
    case 1:
        if (g->code->sub_group_size) return position(g, SpvBuiltInSubgroupId, 0);
        break;
    case 2:
        if (most == BY_ITEM) return position(g, SpvBuiltInGlobalInvocationId, axis);
        break;
    default:
        if (g->code->sub_group_size && !below(g, 3))
            return position(g, SpvBuiltInSubgroupLocalInvocationId, 0);
        return g->sees_groups ? position(g, SpvBuiltInLocalInvocationId, axis) : ITEM;
    }
    return position(g, g->sees_groups ? SpvBuiltInWorkgroupId : SpvBuiltInWorkgroupSize, axis);
}

static uint8_t comparison(generator *g, uint8_t a, uint8_t b) {
    return binary(g, ONE_OF(g, SpvOpULessThan, SpvOpSLessThan, SpvOpSGreaterThan, SpvOpIEqual), a,
                  b);
}

static uint8_t transform(generator *g, uint8_t value, level most) {
    switch (below(g, 8)) {
    case 0: return with(g, SpvOpIAdd, value, ONE_OF(g, 1, 16, -1U, -5U, 0x7ffffff0, -40U));
    case 1: return with(g, SpvOpIMul, value, ONE_OF(g, 2, 3, 4, 8, -1U, -2U, 0x10001));
    case 2:
        return with(g, ONE_OF(g, SpvOpShiftRightLogical, SpvOpShiftRightArithmetic), value,
                    below(g, 8));
    case 3:
        return with(g, ONE_OF(g, SpvOpBitwiseAnd, SpvOpBitwiseXor), value,
                    ONE_OF(g, 1, 15, 64, 127, -32U));
    case 4: {
        uint8_t divisor =
            below(g, 2)
                ? constant(g, below(g, 100) + 1)
                : with(g, SpvOpIAdd, with(g, SpvOpBitwiseAnd, leaf(g, below(g, most + 1)), 127), 1);
        return binary(g, ONE_OF(g, SpvOpUDiv, SpvOpSDiv, SpvOpUMod, SpvOpSRem), value, divisor);
    }
    case 5: {
        uint8_t other = leaf(g, below(g, most + 1)),
                result = binary(g, SpvOpBitwiseOr, value, value);
        add(g, (step){SELECT, result, comparison(g, value, below(g, 2) ? other : leaf(g, most)),
                      other});
        return result;
    }
    default:
        return binary(
            g,
            ONE_OF(g, SpvOpIAdd, SpvOpIAdd, SpvOpISub, SpvOpIMul, SpvOpBitwiseXor, SpvOpBitwiseAnd),
            value, leaf(g, below(g, most + 1)));
    }
}

static uint8_t expression(generator *g, level most) {
    uint8_t value = leaf(g, most);
    for (unsigned count = below(g, 3); count; count--) value = transform(g, value, most);
    return value;
}

static uint8_t condition(generator *g, level most) {
    uint8_t value = expression(g, below(g, 3) ? most : below(g, most + 1));
    if (below(g, 2)) return with(g, SpvOpBitwiseAnd, value, ONE_OF(g, 1, 2, 3, 32));
    return comparison(g, value, constant(g, below(g, 70)));
}

static void read_input(generator *g, level where) {
    level own = where + below(g, 2) * (BY_ITEM - where);
    uint8_t to = variable_from(g, own), index = expression(g, own);
    step label = {LABEL, .number = g->code->label_count++};
    if (below(g, 2))
        add(g, (step){JUMP,
                      .a = with(g, SpvOpIEqual, with(g, SpvOpULessThan, index, INPUT_ELEMENTS), 0),
                      .number = label.number});
    else
        index = with(g, SpvOpUMod, index, ONE_OF(g, INPUT_ELEMENTS, INPUT_ELEMENTS - 12));
    add(g, (step){INPUT, to, index, .axis = below(g, 2), .number = ONE_OF(g, 1, 2, 4, 4, 8)});
    add(g, label);
}

static uint8_t own_word(generator *g, uint8_t word) {
    return with(g, SpvOpIAdd, binary(g, SpvOpIAdd, with(g, SpvOpIMul, ITEM, WORDS_PER_ITEM), word),
                COUNTERS);
}

static uint8_t group_items(generator *g) {
    uint8_t area = binary(g, SpvOpIMul, position(g, SpvBuiltInWorkgroupSize, 0),
                          position(g, SpvBuiltInWorkgroupSize, 1));
    return binary(g, SpvOpIMul, area, position(g, SpvBuiltInWorkgroupSize, 2));
}

static uint8_t some_member(generator *g, level most) {
    uint8_t value = expression(g, most);
    return binary(g, SpvOpUMod, value, group_items(g));
}

static void exchange(generator *g) {
    const step barrier = {BARRIER, .axis = SpvScopeWorkgroup};
    add(g, (step){PUT, .a = LOCAL_ID, .b = expression(g, BY_ITEM),
                  .number = SpvStorageClassWorkgroup});
    add(g, barrier);
    if (!below(g, 3)) {
        add(g,
            (step){ADD_LOCAL, .a = some_member(g, below(g, 3)), .b = variable_from(g, BY_GROUP)});
        add(g, barrier);
    }
    uint8_t to = variable_from(g, BY_ITEM);
    add(g, (step){GET, to, some_member(g, BY_ITEM), .number = SpvStorageClassWorkgroup});
    add(g, barrier);
}

static void collective(generator *g, level among) {
    uint8_t scope = among == BY_GROUP ? SpvScopeWorkgroup : SpvScopeSubgroup;
    uint8_t to = variable_from(g, BY_ITEM), value = variable_from(g, BY_GROUP);
    if (below(g, 3)) {
        uint32_t kind = below(g, 3);
        add(g, (step){SUM, kind == SpvGroupOperationReduce ? variable_from(g, among) : to, value, 0,
                      scope, kind});
    } else if (among == BY_GROUP) {
        add(g, (step){FETCH, to, value, some_member(g, BY_GROUP), scope});
    } else {
        uint8_t source = expression(g, BY_ITEM);
        add(g, (step){FETCH, to, value,
                      binary(g, SpvOpUMod, source, position(g, SpvBuiltInSubgroupSize, 0)), scope});
    }
}

static void tangle(generator *g, level where, unsigned depth, bool may_return);

static void statement(generator *g, level where, unsigned depth) {
    uint8_t source = variable_from(g, BY_GROUP), to = variable_from(g, where);
    switch (below(g, 14)) {
    case 0:
    case 1:
    case 2: read_input(g, where); break;
    case 3:
        add(g,
            (step){OUTPUT, .a = own_word(g, constant(g, below(g, WORDS_PER_ITEM))), .b = source});
        break;
    case 4:
        add(g, (step){COUNT, .a = with(g, SpvOpUMod, expression(g, below(g, 3)), COUNTERS),
                      .b = source});
        break;
    case 5:
        to = variable_from(g, BY_ITEM);
        add(g, (step){below(g, 2) ? GET : PUT, to,
                      with(g, SpvOpUMod, expression(g, below(g, 3)), PRIVATE_WORDS), source,
                      .number = SpvStorageClassFunction});
        break;
    case 6:
        if (where == BY_GROUP && g->sees_groups) exchange(g);
        break;
    case 7:
        if (where == BY_GROUP && g->sees_groups) collective(g, BY_GROUP);
        break;
    case 8:
        if (where != BY_ITEM && g->code->sub_group_size) collective(g, BY_SUB_GROUP);
        break;
    case 9:
    case 10:
        if (depth < MAX_DEPTH) tangle(g, where + below(g, BY_ITEM + 1 - where), depth, false);
        break;
    default: assign(g, to, expression(g, to < 4 ? to / 2 : BY_ITEM));
    }
}

/* Blocks that jump to each other at random, which makes all kinds of loops, irreducible ones too.
 * A jump back needs fuel. */
static void tangle(generator *g, level where, unsigned depth, bool may_return) {
    uint32_t blocks = 1 + below(g, 5), first = g->code->label_count;
    uint8_t fuel = FUEL + depth;
    g->code->label_count += blocks + 1;
    assign(g, fuel, with(g, SpvOpBitwiseAnd, expression(g, below(g, where + 1)), 7));
    for (uint32_t block = 0; block < blocks; block++) {
        add(g, (step){LABEL, .number = first + block});
        for (unsigned count = below(g, 4); count && g->budget; count--)
            g->budget--, statement(g, where, depth + 1);
        uint32_t target = below(g, blocks + 1);
        uint8_t taken = with(g, SpvOpIEqual, condition(g, where), 0);
        if (target <= block) {
            if (below(g, 2)) taken = constant(g, 1);
            assign(g, fuel, with(g, SpvOpISub, fuel, 1));
            taken = binary(g, SpvOpBitwiseAnd, taken, with(g, SpvOpSGreaterThan, fuel, 0));
        }
        add(g, (step){may_return && !below(g, 5) ? RETURN : JUMP, .a = taken,
                      .number = first + target});
    }
    add(g, (step){LABEL, .number = first + blocks});
}

void generate_program(uint64_t seed, program *out_program) {
    generator *g = &(generator){seed * 0x9e3779b97f4a7c15U, out_program, .budget = 40};
    *out_program = (program){0};
    g->sees_groups = below(g, 3);
    if (g->sees_groups && below(g, 2)) out_program->sub_group_size = 4U << below(g, 5);
    assign(g, ITEM, position(g, SpvBuiltInGlobalLinearId, 0));
    if (g->sees_groups) assign(g, LOCAL_ID, position(g, SpvBuiltInLocalInvocationIndex, 0));
    for (unsigned i = 0; i < VARIABLES; i++) assign(g, i, expression(g, i < 4 ? i / 2 : BY_ITEM));
    for (unsigned count = 2; count; count--)
        tangle(g, below(g, 2) ? BY_GROUP : below(g, 3), 0, false);
    if (below(g, 2)) tangle(g, BY_ITEM, 0, true);
    for (unsigned word = 0, words = 1 + below(g, WORDS_PER_ITEM); word < words; word++) {
        uint8_t value = binary(g, SpvOpIAdd, VARIABLES - 1 - word, below(g, VARIABLES));
        add(g, (step){OUTPUT, .a = own_word(g, constant(g, word)), .b = value});
    }
}

launch generate_launch(uint64_t seed) {
    static const uint32_t sizes[][3] = {{1, 1, 1},   {7, 1, 1},   {16, 1, 1},  {64, 1, 1},
                                        {100, 1, 1}, {256, 1, 1}, {16, 16, 1}, {8, 8, 1},
                                        {4, 4, 4},   {32, 3, 2},  {5, 3, 3},   {1, 48, 1},
                                        {24, 5, 1},  {2, 9, 1},   {1, 1, 33},  {1, 8, 6}};
    generator *g = &(generator){seed * 0xd1342543de82ef95U};
    launch shape = {.argument = below(g, 200)};
    const uint32_t *size = sizes[below(g, sizeof sizes / sizeof *sizes)];
    bool has_offset = !below(g, 3);
    for (unsigned axis = 0; axis < 3; axis++) {
        shape.size[axis] = size[axis];
        shape.count[axis] = size[axis] > 1 || !below(g, 4) ? 1 + below(g, 3) : 1;
        shape.offset[axis] = has_offset ? ONE_OF(g, 3, 64, 0x7ffffff5, 0xfffffff5) : 0;
    }
    return shape;
}
