/* Random kernels give the same output on the CPU device as on the host.
 * usage: cpu_vectoriser [FIRST_SEED COUNT] */
#include "program.h"

#include <level_zero/ze_api.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, ZE_RESULT_SUCCESS)

enum {
    LAUNCHES_PER_PROGRAM = 2,
    OUTPUT_BYTES = (COUNTERS + 27 * MAX_GROUP_ITEMS * WORDS_PER_ITEM) * sizeof(uint32_t),
};

static uint64_t first_seed = 1, seed_count = 40;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list;
static uint8_t *input;
static uint32_t *output;

static int open_device(void **state) {
    (void)state;
    ze_driver_handle_t driver;
    OK(zeInit(0));
    OK(zeDriverGet(&(uint32_t){1}, &driver));
    OK(zeDeviceGet(driver, &(uint32_t){1}, &device));
    OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    OK(zeCommandListCreateImmediate(context, device, &queue, &list));
    ze_host_mem_alloc_desc_t memory = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    OK(zeMemAllocHost(context, &memory, 8 * INPUT_ELEMENTS, 8, (void **)&input));
    OK(zeMemAllocHost(context, &memory, OUTPUT_BYTES, 8, (void **)&output));
    for (unsigned i = 0; i < 8 * INPUT_ELEMENTS; i++) input[i] = i * i * 2654435761U >> 24;
    return 0;
}

static int close_device(void **state) {
    (void)state;
    OK(zeMemFree(context, input));
    OK(zeMemFree(context, output));
    OK(zeCommandListDestroy(list));
    OK(zeContextDestroy(context));
    return 0;
}

static void run_on_device(ze_kernel_handle_t kernel, const launch *shape) {
    memset(output, 0, OUTPUT_BYTES);
    OK(zeKernelSetArgumentValue(kernel, 0, sizeof input, &input));
    OK(zeKernelSetArgumentValue(kernel, 1, sizeof output, &output));
    OK(zeKernelSetArgumentValue(kernel, 2, sizeof shape->argument, &shape->argument));
    OK(zeKernelSetGroupSize(kernel, shape->size[0], shape->size[1], shape->size[2]));
    OK(zeKernelSetGlobalOffsetExp(kernel, shape->offset[0], shape->offset[1], shape->offset[2]));
    ze_group_count_t count = {shape->count[0], shape->count[1], shape->count[2]};
    OK(zeCommandListAppendLaunchKernel(list, kernel, &count, NULL, 0, NULL));
}

static bool launch_agrees(const program *code, ze_kernel_handle_t kernel, const launch *shape) {
    static uint32_t expected[OUTPUT_BYTES / sizeof(uint32_t)];
    memset(expected, 0, sizeof expected);
    interpret(code, shape, input, expected);
    run_on_device(kernel, shape);
    for (size_t i = 0; i < OUTPUT_BYTES / sizeof *output; i++) {
        if (output[i] == expected[i]) continue;
        print_error("groups of %u x %u x %u: word %zu is %u instead of %u\n", shape->size[0],
                    shape->size[1], shape->size[2], i, output[i], expected[i]);
        return false;
    }
    return true;
}

static bool program_agrees(uint64_t seed, unsigned launches) {
    static program code;
    generate_program(seed, &code);
    ze_module_desc_t source = {ZE_STRUCTURE_TYPE_MODULE_DESC, .format = ZE_MODULE_FORMAT_IL_SPIRV};
    source.pInputModule = (const uint8_t *)assemble(&code, &source.inputSize);
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    OK(zeModuleCreate(context, device, &source, &module, NULL));
    OK(zeKernelCreate(module,
                      &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "random"},
                      &kernel));
    bool agrees = true;
    for (unsigned i = 0; i < launches; i++) {
        launch shape = generate_launch(seed * 100 + i);
        agrees &= launch_agrees(&code, kernel, &shape);
    }
    OK(zeKernelDestroy(kernel));
    OK(zeModuleDestroy(module));
    if (!agrees) print_error("seed %llu differs\n", (unsigned long long)seed);
    return agrees;
}

static void random_kernels_agree_with_the_host(void **state) {
    (void)state;
    unsigned failures = 0;
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++)
        failures += !program_agrees(seed, LAUNCHES_PER_PROGRAM);
    assert_int_equal(failures, 0);
}

/* After a few sizes, a kernel is no longer compiled for each. */
static void they_agree_through_many_group_sizes(void **state) {
    (void)state;
    for (uint64_t seed = first_seed; seed <= first_seed + seed_count / 20; seed++)
        assert_true(program_agrees(seed, 12));
}

int main(int argc, char **argv) {
    if (argc == 3)
        first_seed = strtoull(argv[1], NULL, 10), seed_count = strtoull(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_kernels_agree_with_the_host),
        cmocka_unit_test(they_agree_through_many_group_sizes),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
