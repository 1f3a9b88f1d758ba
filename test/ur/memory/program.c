/* Specialising, linking, saving and loading programs. */
#include "altered_driver.h"
#include "support.h"

static void expect_report(ur_program_handle_t program, long expected) {
    long *out;
    ur_kernel_handle_t kernel;
    OK(urUSMHostAlloc(the.context, NULL, NULL, sizeof *out, (void **)&out));
    OK(urKernelCreate(program, "report", &kernel));
    OK(urKernelSetArgPointer(kernel, 0, NULL, out));
    OK(urEnqueueKernelLaunch(the_queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, 0, NULL,
                             NULL));
    OK(urQueueFinish(the_queue));
    EXPECT_RESULT(*out, expected);
    OK(urKernelRelease(kernel));
    OK(urUSMFree(the.context, out));
}

static ur_result_t specialise(ur_program_handle_t program, uint32_t id, size_t size, long value) {
    return urProgramSetSpecializationConstants(
        program, 1, &(ur_specialization_constant_info_t){id, size, &value});
}

static const char *log_of(ur_program_handle_t program) {
    static char log[4096];
    OK(urProgramGetBuildInfo(program, the.device, UR_PROGRAM_BUILD_INFO_LOG, sizeof log, log,
                             NULL));
    return log;
}

typedef struct binary {
    uint8_t *bytes;
    size_t size;
} binary;

/* Also releases the program. */
static binary save(ur_program_handle_t program) {
    binary b;
    OK(urProgramGetInfo(program, UR_PROGRAM_INFO_BINARY_SIZES, sizeof b.size, &b.size, NULL));
    b.bytes = malloc(b.size);
    OK(urProgramGetInfo(program, UR_PROGRAM_INFO_BINARIES, sizeof b.bytes, &b.bytes, NULL));
    OK(urProgramRelease(program));
    return b;
}

static ur_result_t load(binary b, ur_program_handle_t *out_program) {
    return urProgramCreateWithBinary(the.context, 1, &the.device, &b.size,
                                     (const uint8_t **)&b.bytes, NULL, out_program);
}

static ur_program_handle_t compiled(const char *name) {
    ur_program_handle_t program = load_program(name);
    OK(urProgramCompile(the.context, program, NULL));
    return program;
}

static ur_program_handle_t linked(ur_program_handle_t callee) {
    ur_program_handle_t parts[] = {compiled("kernels/memory_caller.spv"), callee}, program;
    OK(urProgramLink(the.context, 2, parts, NULL, &program));
    for (size_t i = 0; i < ZEST_COUNT(parts); i++) OK(urProgramRelease(parts[i]));
    return program;
}

static void constants_are_checked_and_take_effect_at_each_build(UNUSED) {
    ur_program_handle_t program = load_program("kernels/memory_program.spv");
    assert_int_equal(specialise(program, 4, 8, 1), UR_RESULT_ERROR_INVALID_SPEC_ID);
    assert_int_equal(specialise(program, 7, 4, 1), UR_RESULT_ERROR_INVALID_VALUE);
    OK(urProgramBuild(the.context, program, NULL));
    expect_report(program, 100);
    OK(specialise(program, 7, 8, 1L << 40));
    OK(specialise(program, 3, 1, true));
    OK(urProgramBuild(the.context, program, NULL));
    expect_report(program, (1L << 40) + 1);
    OK(urProgramRelease(program));
}

static void linking_joins_modules_and_device_globals_persist(UNUSED) {
    ur_program_handle_t program = linked(compiled("kernels/memory_callee.spv"));
    expect_report(program, 10);
    long value = 21;
    OK(urEnqueueDeviceGlobalVariableWrite(the_queue, program, "total", false, 8, 0, &value, 0, NULL,
                                          NULL));
    expect_report(program, 42);
    OK(urEnqueueDeviceGlobalVariableRead(the_queue, program, "total", true, 8, 0, &value, 0, NULL,
                                         NULL));
    EXPECT_RESULT(value, 42);
    assert_int_equal(urEnqueueDeviceGlobalVariableRead(the_queue, program, "total", true, 8, 1,
                                                       &value, 0, NULL, NULL),
                     UR_RESULT_ERROR_INVALID_VALUE);
    assert_int_equal(urEnqueueDeviceGlobalVariableRead(the_queue, program, "absent", true, 8, 0,
                                                       &value, 0, NULL, NULL),
                     UR_RESULT_ERROR_INVALID_VALUE);
    OK(urProgramRelease(program));
}

static void a_released_program_outlasts_a_read_of_its_global(UNUSED) {
    ur_program_handle_t program = linked(compiled("kernels/memory_callee.spv"));
    uint32_t *value = make_words(2);
    ur_event_handle_t gate = hold_queue();
    OK(urEnqueueDeviceGlobalVariableRead(the_queue, program, "total", false, 8, 0, value, 0, NULL,
                                         NULL));
    OK(urProgramRelease(program));
    open_gate(gate);
    OK(urQueueFinish(the_queue));
    EXPECT_RESULT(*value, 5);
}

static void a_missing_import_is_named_in_the_log(UNUSED) {
    ur_program_handle_t program = compiled("kernels/memory_caller.spv"), failed;
    assert_int_equal(urProgramLink(the.context, 1, &program, NULL, &failed),
                     UR_RESULT_ERROR_PROGRAM_LINK_FAILURE);
    assert_non_null(strstr(log_of(failed), "twice"));
    assert_int_equal(urProgramBuild(the.context, program, NULL),
                     UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    assert_non_null(strstr(log_of(program), "twice"));
    OK(urProgramRelease(failed));
    OK(urProgramRelease(program));
}

static void a_binary_uses_its_native_code_or_else_is_rebuilt(UNUSED) {
    ur_program_handle_t program = load_program("kernels/memory_program.spv");
    OK(specialise(program, 7, 8, 55));
    OK(urProgramBuild(the.context, program, NULL));
    binary b = save(program);
    for (int stale = 0; stale < 2; stale++) {
        size_t before = altered_driver.native_modules;
        altered_driver.refuses_native_code = stale;
        OK(load(b, &program));
        OK(urProgramBuild(the.context, program, NULL));
        altered_driver.refuses_native_code = false;
        assert_int_equal(altered_driver.native_modules - before, !stale);
        expect_report(program, 55);
        OK(urProgramRelease(program));
    }
    free(b.bytes);
}

static void compiled_and_linked_programs_can_be_saved(UNUSED) {
    ur_program_handle_t program;
    binary object = save(compiled("kernels/memory_callee.spv"));
    OK(load(object, &program));
    binary whole = save(linked(program));
    OK(load(whole, &program));
    OK(urProgramBuild(the.context, program, NULL));
    expect_report(program, 10);
    OK(urProgramRelease(program));
    free(object.bytes);
    free(whole.bytes);
}

static void any_damage_to_a_binary_is_refused(UNUSED) {
    enum { MAGIC_BYTES = 8 }; /* without which the bytes are the driver's to judge */
    binary b = save(compiled("kernels/memory_program.spv"));
    ur_program_handle_t program;
    for (size_t i = MAGIC_BYTES; i < b.size; i += 7) {
        assert_int_equal(load((binary){b.bytes, i}, &program), UR_RESULT_ERROR_INVALID_BINARY);
        b.bytes[i] ^= 1;
        assert_int_equal(load(b, &program), UR_RESULT_ERROR_INVALID_BINARY);
        b.bytes[i] ^= 1;
    }
    b.bytes[0] ^= 1;
    OK(load(b, &program));
    assert_int_equal(urProgramBuild(the.context, program, NULL),
                     UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    OK(urProgramRelease(program));
    free(b.bytes);
}

static void a_native_module_is_borrowed(UNUSED) {
    ur_program_handle_t owner = load_program("kernels/memory_program.spv"), borrower;
    ur_native_handle_t native;
    assert_int_equal(urProgramGetNativeHandle(owner, &native), UR_RESULT_ERROR_INVALID_OPERATION);
    OK(urProgramBuild(the.context, owner, NULL));
    OK(urProgramGetNativeHandle(owner, &native));
    OK(urProgramCreateWithNativeHandle(native, the.context, NULL, &borrower));
    expect_report(borrower, 100);
    binary b = save(borrower);
    expect_report(owner, 100);
    OK(urProgramRelease(owner));
    OK(load(b, &owner));
    OK(urProgramBuild(the.context, owner, NULL));
    expect_report(owner, 100);
    OK(urProgramRelease(owner));
    free(b.bytes);
}

static void kernels_are_built_for_allocations_above_the_usual_limit(UNUSED) {
    NEEDS(device_is("low_limit"));
    ur_program_handle_t program = load_program("kernels/memory_program.spv");
    OK(urProgramBuild(the.context, program, NULL));
    assert_true(altered_driver.builds_for_large_buffers);
    OK(urProgramRelease(program));
}

RUN_SUITE(NULL, FRESH(kernels_are_built_for_allocations_above_the_usual_limit),
          FRESH(constants_are_checked_and_take_effect_at_each_build),
          FRESH(linking_joins_modules_and_device_globals_persist),
          FRESH(a_released_program_outlasts_a_read_of_its_global),
          FRESH(a_missing_import_is_named_in_the_log),
          FRESH(a_binary_uses_its_native_code_or_else_is_rebuilt),
          FRESH(compiled_and_linked_programs_can_be_saved),
          FRESH(any_damage_to_a_binary_is_refused), FRESH(a_native_module_is_borrowed))
