/* Generated modules that are large, deep or explosive: each is translated or refused at once. */
#include "base/array.h"
#include "base/log.h"
#include "compiler/program.h"
#include "spirv/reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { KERNEL = 1, VOID, PLAIN, INT, ONE, TWO, FIRST_FREE_ID };

static ZEST_ARRAY(uint32_t) words;
static uint32_t bound;

static void append(const uint32_t *given, size_t count) {
    assert_true(zest_array_push(&words, (uint32_t)count << SpvWordCountShift | *given));
    for (size_t i = 1; i < count; i++) assert_true(zest_array_push(&words, given[i]));
}
#define OP(name, ...)                                                                              \
    append((uint32_t[]){SpvOp##name, __VA_ARGS__}, ZEST_COUNT(((uint32_t[]){0, __VA_ARGS__})))

static void begin_module(void) {
    assert_true(zest_array_reserve(&words, ZEST_SPIRV_HEADER_WORDS));
    memcpy(words.items, (uint32_t[]){SpvMagicNumber, 0x10000, 0, 0, 0}, sizeof(uint32_t[5]));
    words.count = ZEST_SPIRV_HEADER_WORDS;
    bound = FIRST_FREE_ID;
    OP(EntryPoint, SpvExecutionModelKernel, KERNEL, 'k');
    OP(TypeVoid, VOID);
    OP(TypeFunction, PLAIN, VOID);
    OP(TypeInt, INT, 32, 0);
    OP(Constant, INT, ONE, 1);
    OP(Constant, INT, TWO, 2);
}

static void begin_function(uint32_t id) {
    OP(Function, VOID, id, 0, PLAIN);
    OP(Label, bound++);
}

static void end_function(void) {
    OP(Return, );
    OP(FunctionEnd, );
}

/* `refusal` is part of the expected message, or NULL for success. */
static void expect(const char *refusal) {
    words.items[ZEST_SPIRV_BOUND_WORD] = bound;
    zest_program *program;
    const zest_kernel_info *info;
    zest_program_input input = {words.items, words.count * sizeof *words.items};
    assert_int_equal(zest_program_create(&input, 1, &program), ZE_RESULT_SUCCESS);
    ze_result_t result = zest_program_kernel_info(program, 0, &info);
    zest_program_destroy(program);
    if (refusal ? !result || !strstr(zest_last_error(), refusal) : result)
        fail_msg("result %x: %s", result, zest_last_error());
}

static void make_calls(uint32_t depth, unsigned calls_each) {
    begin_module();
    for (uint32_t level = 1, callee = 0; level <= depth; level++) {
        uint32_t function = level == depth ? KERNEL : bound++;
        begin_function(function);
        for (unsigned i = 0; callee && i < calls_each; i++) OP(FunctionCall, VOID, bound++, callee);
        end_function();
        callee = function;
    }
}

static void calls_nest_128_deep_and_cannot_explode(void **state) {
    (void)state;
    make_calls(128, 1);
    expect(NULL);
    make_calls(129, 1);
    expect("nested over 128");
    make_calls(20000, 1);
    expect("nested over 128");
    make_calls(100, 2);
    expect("with its calls inlined");
}

/* Each level of a constant's type holds the one before once or twice. */
static void make_constant(uint32_t depth, bool doubles) {
    begin_module();
    uint32_t type = INT, value = ONE;
    for (uint32_t level = 0; level < depth; level++, type = bound++, value = bound++) {
        OP(TypeArray, bound, type, doubles ? TWO : ONE);
        if (doubles)
            OP(ConstantComposite, bound, bound + 1, value, value);
        else
            OP(ConstantComposite, bound, bound + 1, value);
    }
    uint32_t pointer = bound++, variable = bound++;
    OP(TypePointer, pointer, SpvStorageClassUniformConstant, type);
    OP(Variable, pointer, variable, SpvStorageClassUniformConstant, value);
    begin_function(KERNEL);
    OP(CopyObject, pointer, bound++, variable);
    end_function();
}

static void types_nest_128_deep_and_constants_cannot_explode(void **state) {
    (void)state;
    make_constant(128, false);
    expect(NULL);
    make_constant(100000, false);
    expect("nested too deeply");
    make_constant(16, true);
    expect(NULL);
    make_constant(30, true);
    expect("exceeds 64 MiB");
    make_constant(100, true);
    expect("too large");
}

/* Work that grew with the square of this size would run into the test's time limit. */
static void a_kernel_of_200000_blocks_is_translated(void **state) {
    (void)state;
    begin_module();
    begin_function(KERNEL);
    for (uint32_t i = 0, label = bound - 1, value = ONE; i < 200000;
         i++, label = bound, value = bound + 2, bound += 3) {
        OP(Branch, bound);
        OP(Label, bound);
        OP(Phi, INT, bound + 1, value, label);
        OP(IAdd, INT, bound + 2, bound + 1, TWO);
    }
    end_function();
    expect(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_nest_128_deep_and_cannot_explode),
        cmocka_unit_test(types_nest_128_deep_and_constants_cannot_explode),
        cmocka_unit_test(a_kernel_of_200000_blocks_is_translated),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free(words.items);
    return failures != 0;
}
