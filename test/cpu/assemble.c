/* A program as SPIR-V. Registers are variables, as in code that was not optimised. */
#include "program.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

typedef struct section {
    uint32_t words[MAX_STEPS * 40];
    size_t count;
} section;

static const struct {
    SpvBuiltIn which;
    unsigned bits, axes;
} built_ins[] = {
    {SpvBuiltInGlobalInvocationId, 64, 3}, {SpvBuiltInLocalInvocationId, 64, 3},
    {SpvBuiltInWorkgroupId, 64, 3},        {SpvBuiltInWorkgroupSize, 64, 3},
    {SpvBuiltInGlobalLinearId, 64, 1},     {SpvBuiltInLocalInvocationIndex, 64, 1},
    {SpvBuiltInSubgroupId, 32, 1},         {SpvBuiltInSubgroupLocalInvocationId, 32, 1},
    {SpvBuiltInSubgroupSize, 32, 1},
};
enum { BUILT_INS = sizeof built_ins / sizeof *built_ins };

/* Fixed ids. Integer types and global pointers to them are offset by their size in bytes. */
enum {
    KERNEL = 1,
    KERNEL_TYPE,
    VOID,
    BOOL,
    TRIPLE,
    TRIPLE_INPUT,
    LONG_INPUT,
    WORD_INPUT,
    PRIVATE_TYPE,
    PRIVATE_ARRAY_POINTER,
    PRIVATE_POINTER,
    PRIVATE_ARRAY,
    LOCAL_TYPE,
    LOCAL_ARRAY_POINTER,
    LOCAL_POINTER,
    LOCAL_ARRAY,
    INPUT_PARAMETER,
    OUTPUT_PARAMETER,
    ARGUMENT_PARAMETER,
    INTEGER,
    WORD = INTEGER + 4,
    LONG = INTEGER + 8,
    POINTER,
    BUILT_IN = POINTER + 9,
    REGISTER = BUILT_IN + BUILT_INS,
    FIRST_LABEL = REGISTER + REGISTERS,
    FIRST_FREE = FIRST_LABEL + MAX_STEPS,
};

static section head, body;
static uint32_t next_id;

static void put(section *to, SpvOp opcode, const uint32_t *operands, size_t count) {
    to->words[to->count++] = (uint32_t)(count + 1) << 16 | opcode;
    for (size_t i = 0; i < count; i++) to->words[to->count++] = operands[i];
}

static uint32_t put_value(section *to, SpvOp opcode, uint32_t *operands, size_t count) {
    operands[1] = next_id++;
    put(to, opcode, operands, count);
    return operands[1];
}

#define WORDS(...) (uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__} / 4
#define DECLARE(opcode, ...) put(&head, opcode, WORDS(__VA_ARGS__))
#define DO(opcode, ...) put(&body, opcode, WORDS(__VA_ARGS__))
#define VALUE(opcode, type, ...) put_value(&body, opcode, WORDS(type, 0, __VA_ARGS__))

static uint32_t constant(uint32_t value) {
    return put_value(&head, SpvOpConstant, WORDS(WORD, 0, value));
}

static void declare_types(void) {
    for (uint32_t size = 1; size <= 8; size *= 2) {
        DECLARE(SpvOpTypeInt, INTEGER + size, 8 * size, 0);
        DECLARE(SpvOpTypePointer, POINTER + size, SpvStorageClassCrossWorkgroup, INTEGER + size);
    }
    DECLARE(SpvOpTypeVoid, VOID);
    DECLARE(SpvOpTypeBool, BOOL);
    DECLARE(SpvOpTypeFunction, KERNEL_TYPE, VOID, POINTER + 1, POINTER + 4, WORD);
    DECLARE(SpvOpTypeVector, TRIPLE, LONG, 3);
    DECLARE(SpvOpTypePointer, TRIPLE_INPUT, SpvStorageClassInput, TRIPLE);
    DECLARE(SpvOpTypePointer, LONG_INPUT, SpvStorageClassInput, LONG);
    DECLARE(SpvOpTypePointer, WORD_INPUT, SpvStorageClassInput, WORD);
    DECLARE(SpvOpTypeArray, PRIVATE_TYPE, WORD, constant(PRIVATE_WORDS));
    DECLARE(SpvOpTypePointer, PRIVATE_ARRAY_POINTER, SpvStorageClassFunction, PRIVATE_TYPE);
    DECLARE(SpvOpTypePointer, PRIVATE_POINTER, SpvStorageClassFunction, WORD);
    DECLARE(SpvOpTypeArray, LOCAL_TYPE, WORD, constant(MAX_GROUP_ITEMS));
    DECLARE(SpvOpTypePointer, LOCAL_ARRAY_POINTER, SpvStorageClassWorkgroup, LOCAL_TYPE);
    DECLARE(SpvOpTypePointer, LOCAL_POINTER, SpvStorageClassWorkgroup, WORD);
    DECLARE(SpvOpVariable, LOCAL_ARRAY_POINTER, LOCAL_ARRAY, SpvStorageClassWorkgroup);
    for (uint32_t i = 0; i < BUILT_INS; i++)
        DECLARE(SpvOpVariable,
                built_ins[i].axes == 3    ? TRIPLE_INPUT
                : built_ins[i].bits == 64 ? LONG_INPUT
                                          : WORD_INPUT,
                BUILT_IN + i, SpvStorageClassInput);
}

static void declare_module(const program *code) {
    static const SpvCapability capabilities[] = {SpvCapabilityAddresses,
                                                 SpvCapabilityKernel,
                                                 SpvCapabilityInt8,
                                                 SpvCapabilityInt16,
                                                 SpvCapabilityInt64,
                                                 SpvCapabilityGroups,
                                                 SpvCapabilitySubgroupDispatch,
                                                 SpvCapabilityGroupNonUniformShuffle};
    for (size_t i = 0; i < sizeof capabilities / sizeof *capabilities; i++)
        DECLARE(SpvOpCapability, capabilities[i]);
    DECLARE(SpvOpMemoryModel, SpvAddressingModelPhysical64, SpvMemoryModelOpenCL);
    uint32_t entry[4 + BUILT_INS] = {SpvExecutionModelKernel, KERNEL};
    memcpy(entry + 2, "random", sizeof "random");
    for (uint32_t i = 0; i < BUILT_INS; i++) entry[4 + i] = BUILT_IN + i;
    put(&head, SpvOpEntryPoint, entry, 4 + BUILT_INS);
    if (code->sub_group_size)
        DECLARE(SpvOpExecutionMode, KERNEL, SpvExecutionModeSubgroupSize, code->sub_group_size);
    for (uint32_t i = 0; i < BUILT_INS; i++)
        DECLARE(SpvOpDecorate, BUILT_IN + i, SpvDecorationBuiltIn, built_ins[i].which);
    declare_types();
}

static uint32_t position(const step *now) {
    uint32_t i = 0;
    while (built_ins[i].which != now->number) i++;
    if (built_ins[i].bits == 32) return VALUE(SpvOpLoad, WORD, BUILT_IN + i);
    uint32_t value = VALUE(SpvOpLoad, built_ins[i].axes == 3 ? TRIPLE : LONG, BUILT_IN + i);
    if (built_ins[i].axes == 3) value = VALUE(SpvOpCompositeExtract, LONG, value, now->axis);
    return VALUE(SpvOpUConvert, WORD, value);
}

static uint32_t input(const step *now, uint32_t index) {
    uint32_t pointer = POINTER + now->number;
    uint32_t base =
        now->number == 1 ? INPUT_PARAMETER : VALUE(SpvOpBitcast, pointer, INPUT_PARAMETER);
    index = VALUE(now->axis ? SpvOpSConvert : SpvOpUConvert, LONG, index);
    uint32_t value =
        VALUE(SpvOpLoad, INTEGER + now->number, VALUE(SpvOpPtrAccessChain, pointer, base, index));
    return now->number == 4 ? value : VALUE(SpvOpUConvert, WORD, value);
}

static uint32_t word_address(const step *now, uint32_t index) {
    index = VALUE(SpvOpUConvert, LONG, index);
    if (now->operation == OUTPUT || now->operation == COUNT)
        return VALUE(SpvOpPtrAccessChain, POINTER + 4, OUTPUT_PARAMETER, index);
    return now->number == SpvStorageClassFunction
               ? VALUE(SpvOpAccessChain, PRIVATE_POINTER, PRIVATE_ARRAY, index)
               : VALUE(SpvOpAccessChain, LOCAL_POINTER, LOCAL_ARRAY, index);
}

static uint32_t broadcast(uint32_t value, uint32_t member) {
    uint32_t size = VALUE(SpvOpLoad, TRIPLE, BUILT_IN + 3), ids[3];
    member = VALUE(SpvOpUConvert, LONG, member);
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t length = VALUE(SpvOpCompositeExtract, LONG, size, axis);
        ids[axis] = VALUE(SpvOpUMod, LONG, member, length);
        member = VALUE(SpvOpUDiv, LONG, member, length);
    }
    return VALUE(SpvOpGroupBroadcast, WORD, constant(SpvScopeWorkgroup), value,
                 VALUE(SpvOpCompositeConstruct, TRIPLE, ids[0], ids[1], ids[2]));
}

static uint32_t is_true(uint32_t value) {
    return VALUE(SpvOpINotEqual, BOOL, value, constant(0));
}

static void jump_if(uint32_t condition, uint32_t label) {
    uint32_t otherwise = next_id++;
    DO(SpvOpBranchConditional, is_true(condition), label, otherwise);
    DO(SpvOpLabel, otherwise);
}

/* Gives the value for the step's register, or 0. */
static uint32_t assemble_step(const program *code, const step *now) {
    uint32_t a = VALUE(SpvOpLoad, WORD, REGISTER + now->a),
             b = VALUE(SpvOpLoad, WORD, REGISTER + now->b);
    switch (now->operation) {
    case CONSTANT: return constant(now->number);
    case POSITION: return position(now);
    case ARGUMENT: return ARGUMENT_PARAMETER;
    case BINARY:
        if (now->number < SpvOpIEqual || now->number > SpvOpSLessThan)
            return VALUE(now->number, WORD, a, b);
        return VALUE(SpvOpSelect, WORD, VALUE(now->number, BOOL, a, b), constant(1), constant(0));
    case SELECT:
        return VALUE(SpvOpSelect, WORD, is_true(a), b, VALUE(SpvOpLoad, WORD, REGISTER + now->to));
    case INPUT: return input(now, a);
    case GET: return VALUE(SpvOpLoad, WORD, word_address(now, a));
    case SUM: return VALUE(SpvOpGroupIAdd, WORD, constant(now->axis), now->number, a);
    case FETCH:
        if (now->axis == SpvScopeWorkgroup) return broadcast(a, b);
        return VALUE(SpvOpGroupNonUniformShuffle, WORD, constant(now->axis), a, b);
    case OUTPUT:
    case PUT: DO(SpvOpStore, word_address(now, a), b); break;
    case COUNT:
    case ADD_LOCAL:
        VALUE(SpvOpAtomicIAdd, WORD, word_address(now, a), constant(SpvScopeDevice), constant(0),
              b);
        break;
    case LABEL:
        DO(SpvOpBranch, FIRST_LABEL + now->number);
        DO(SpvOpLabel, FIRST_LABEL + now->number);
        break;
    case JUMP: jump_if(a, FIRST_LABEL + now->number); break;
    case RETURN: jump_if(a, FIRST_LABEL + code->label_count); break;
    case BARRIER:
        DO(SpvOpControlBarrier, constant(now->axis), constant(now->axis),
           constant(SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask));
    }
    return 0;
}

static void begin_kernel(void) {
    DO(SpvOpFunction, VOID, KERNEL, 0, KERNEL_TYPE);
    DO(SpvOpFunctionParameter, POINTER + 1, INPUT_PARAMETER);
    DO(SpvOpFunctionParameter, POINTER + 4, OUTPUT_PARAMETER);
    DO(SpvOpFunctionParameter, WORD, ARGUMENT_PARAMETER);
    DO(SpvOpLabel, next_id);
    next_id++;
    uint32_t zeros = next_id++;
    DECLARE(SpvOpConstantNull, PRIVATE_TYPE, zeros);
    DO(SpvOpVariable, PRIVATE_ARRAY_POINTER, PRIVATE_ARRAY, SpvStorageClassFunction, zeros);
    for (uint32_t i = 0; i < REGISTERS; i++)
        DO(SpvOpVariable, PRIVATE_POINTER, REGISTER + i, SpvStorageClassFunction, constant(0));
}

const uint32_t *assemble(const program *code, size_t *out_bytes) {
    head.count = 5, body.count = 0, next_id = FIRST_FREE;
    declare_module(code);
    begin_kernel();
    for (const step *now = code->steps; now < code->steps + code->step_count; now++) {
        uint32_t value = assemble_step(code, now);
        if (value) DO(SpvOpStore, REGISTER + now->to, value);
    }
    assemble_step(code, &(step){LABEL, .number = code->label_count});
    put(&body, SpvOpReturn, NULL, 0);
    put(&body, SpvOpFunctionEnd, NULL, 0);
    memcpy(head.words, (uint32_t[]){SpvMagicNumber, 0x10300, 0, next_id, 0},
           5 * sizeof *head.words);
    memcpy(head.words + head.count, body.words, body.count * sizeof *body.words);
    *out_bytes = (head.count + body.count) * sizeof *head.words;
    return head.words;
}
