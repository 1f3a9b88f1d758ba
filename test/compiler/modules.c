/* Linking, globals, function pointers, binaries, and modules that must be refused. */
#include "harness.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

static ze_module_desc_t describe_library(void) {
    ze_module_desc_t desc = describe_module("compiler_linking_library");
    desc.pBuildFlags = "-library-compilation -ze-take-global-address";
    return desc;
}

static ze_module_handle_t link_statically(const char *name) {
    ze_module_desc_t main = describe_module(name), library = describe_library();
    ze_module_program_exp_desc_t both = {
        ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
        NULL,
        2,
        (size_t[]){main.inputSize, library.inputSize},
        (const uint8_t *[]){main.pInputModule, library.pInputModule},
        (const char *[]){library.pBuildFlags, library.pBuildFlags}};
    main.pNext = &both;
    return build_module(&main);
}

/* `owner` defines the counter, which the kernel, the library and the host must all share. */
static void check_linked(ze_module_handle_t module, ze_module_handle_t owner) {
    int *out = BUFFER(int, 3), counter;
    for (int run = 0; run < 2; run++) {
        out[0] = 3;
        RUN(module, "use_library", line(1, 1), ARG(out));
        assert_int_equal(out[0], 109 + 10 * run);
        assert_int_equal(out[1], 110 + 10 * run);
        assert_int_equal(out[2], out[1] + 3 + run + 'x' + 7);
    }
    void *address;
    size_t size;
    assert_ze(zeModuleGetGlobalPointer(owner, "counter", &size, &address));
    assert_int_equal(size, sizeof counter);
    copy_memory(&counter, address, size);
    assert_int_equal(counter, 120);
}

static void static_linking_shares_functions_and_variables(void **state) {
    ze_module_handle_t module = link_statically(*state);
    check_linked(module, module);
}

static void dynamic_linking_shares_functions_and_variables(void **state) {
    ze_module_desc_t library = describe_library();
    ze_module_handle_t modules[] = {load_module(*state), build_module(&library)};
    ze_kernel_handle_t kernel;
    ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "use_library"};
    assert_int_equal(zeKernelCreate(modules[0], &desc, &kernel),
                     ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED);
    assert_int_equal(zeModuleDynamicLink(1, modules, NULL), ZE_RESULT_ERROR_MODULE_LINK_FAILURE);
    assert_ze(zeModuleDynamicLink(2, modules, NULL));
    check_linked(modules[0], modules[1]);
}

static void function_pointers_work_across_kernels_and_in_nested_calls(void **state) {
    enum { COUNT = 50 };
    ze_module_handle_t module = link_statically(*state);
    int *out = BUFFER(int, COUNT), next = 0;
    RUN(module, "call_steps", line(1, COUNT), ARG(out), ARG(next));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(out[i], ((int[]){i + 1, -i, 2 * i + 2})[i % 3]);
    assert_ze(try_kernel(module, "replace_step", line(1, 1), NULL, 0));
    RUN(module, "call_steps", line(1, COUNT), ARG(out), ARG(next));
    for (int i = 0; i < COUNT; i++) assert_int_equal(out[i], i % 3 == 2 ? -2 * i : -i);
}

static void recursion_through_a_pointer_fails_the_wait(void **state) {
    int *out = BUFFER(int, 3), next = 2;
    assert_int_not_equal(
        try_kernel(link_statically(*state), "call_steps", line(1, 3), ARGS(ARG(out), ARG(next))),
        ZE_RESULT_SUCCESS);
}

static void expect_refusal(const ze_module_desc_t *desc, ze_result_t result, const char *words) {
    ze_module_handle_t module;
    const char *log;
    assert_int_equal(try_module(desc, &module, &log), result);
    if (!strstr(log, words)) fail_msg("the log lacks '%s': %s", words, log);
}

static void a_binary_works_unless_it_is_stale_or_damaged(void **state) {
    enum { VERSION_BYTE = 8 };
    ze_module_desc_t desc = describe_binary(link_statically(*state));
    uint8_t *bytes = (uint8_t *)desc.pInputModule;
    bytes[VERSION_BYTE]++;
    expect_refusal(&desc, ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, "another version");
    bytes[VERSION_BYTE]--;
    bytes[desc.inputSize / 2]++;
    expect_refusal(&desc, ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, "damaged");
    bytes[desc.inputSize / 2]--;
    desc.inputSize -= 4;
    expect_refusal(&desc, ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, "damaged");
    desc.inputSize += 4;
    int *out = BUFFER(int, 3);
    RUN(build_module(&desc), "use_library", line(1, 1), ARG(out));
    assert_int_equal(out[1], 101);
}

static void a_faulty_kernel_names_its_instruction_and_spares_the_others(void **state) {
    static const char *const faults[][3] = {
        {"mixed_types", "OpIAdd", "wrong type"},
        {"type_as_value", "OpTypeInt", "used as a value"},
        {"foreign_value", "OpISub", "not defined"},
        {"foreign_label", "OpBranch", "not a label"},
        {"open_block", "OpFunctionEnd", "does not end"},
        {"missing_member", "OpCompositeExtract", "no part 2"},
        {"incomplete_phi", "OpPhi", "no value"},
        {"early_use", "OpLoad", "dominate"},
        {"recursion", "OpFunctionCall", "recurse"},
        {"image", "OpTypeImage", "not supported"},
        {"unsupported", "OpDPdx", "not supported"},
        {"endless_type", "OpTypeStruct", "malformed"},
        {"vast_variable", "OpVariable", "exceeds"},
        {"circular_constant", "OpSpecConstantOp", "nested"},
        {"integer_sine", "OpExtInst", "cannot have the type"},
    };
    ze_module_handle_t module = load_module(*state);
    for (size_t i = 0; i < ZEST_COUNT(faults); i++) {
        ze_kernel_handle_t kernel;
        ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = faults[i][0]};
        assert_int_equal(zeKernelCreate(module, &desc, &kernel),
                         ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
        const char *log = last_error();
        if (!strstr(log, faults[i][1]) || !strstr(log, faults[i][2]) || !strstr(log, " at word "))
            fail_msg("%s: %s", faults[i][0], log);
    }
    int *out = BUFFER(int, 1);
    RUN(module, "sound", line(1, 1), ARG(out));
    assert_int_equal(*out, 2);
}

static void a_broken_module_names_its_instruction(void **state) {
    enum { BOUND = 3, FIRST = 5 };
    ze_module_desc_t desc = describe_module(*state);
    uint32_t *words = (uint32_t *)desc.pInputModule;
    desc.inputSize -= 4;
    expect_refusal(&desc, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "does not end");
    desc.inputSize += 4;
    words[BOUND] = 20;
    expect_refusal(&desc, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "below the bound");
    words[FIRST] = SpvOpCapability;
    expect_refusal(&desc, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "OpCapability at word 5");
    words[0] = 0;
    expect_refusal(&desc, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "not SPIR-V");
}

int test_modules(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_EACH(static_linking_shares_functions_and_variables, "linking_main"),
        TEST_ON(dynamic_linking_shares_functions_and_variables, "linking_main"),
        TEST_ON_EACH(function_pointers_work_across_kernels_and_in_nested_calls, "linking_main"),
        TEST_ON(recursion_through_a_pointer_fails_the_wait, "linking_main"),
        TEST_ON(a_binary_works_unless_it_is_stale_or_damaged, "linking_main"),
        TEST_ON(a_faulty_kernel_names_its_instruction_and_spares_the_others, "faulty"),
        TEST_ON(a_broken_module_names_its_instruction, "faulty"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
