/* Runs kernels on the first device through the Level Zero loader. Any error fails the test at hand,
 * and what a test makes is released when it ends. */
#pragma once

#include "base/array.h"

#include <level_zero/ze_api.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_ze(call) assert_int_equal(call, ZE_RESULT_SUCCESS)

/* A test whose state is the name of a module in kernels/, and one for each way to compile it. */
#define TEST_ON(test, module) {#test " (" module ")", test, NULL, release_all, "compiler_" module}
#define TEST_ON_EACH(test, module)                                                                 \
    TEST_ON(test, module), TEST_ON(test, module "_O0"), TEST_ON(test, module "_g")

int open_device(void **state);
int close_device(void **state);
int release_all(void **state);

/* Zeroed shared memory. */
void *buffer(size_t size);
#define BUFFER(type, count) ((type *)buffer(sizeof(type) * (count)))

/* Seeded anew for each test. */
uint64_t random_bits(void);

ze_device_compute_properties_t compute_properties(void);

/* Describe kernels/NAME.spv, and the binary of a module. The bytes may be changed. */
ze_module_desc_t describe_module(const char *name);
ze_module_desc_t describe_binary(ze_module_handle_t module);

/* The log lasts until the next call. */
ze_result_t try_module(const ze_module_desc_t *desc, ze_module_handle_t *out_module,
                       const char **out_log);
ze_module_handle_t build_module(const ze_module_desc_t *desc);
ze_module_handle_t load_module(const char *name);

/* The driver's words for this thread's last failure. */
const char *last_error(void);

void copy_memory(void *target, const void *source, size_t size);

/* Sizes of 0 count as 1. */
typedef struct grid {
    uint32_t groups[3], size[3], offset[3];
} grid;

typedef struct argument {
    size_t size;
    const void *value;
} argument;

#define ARG(variable) {sizeof(variable), &(variable)}
#define LOCAL(size) {size, NULL}
#define ARGS(...) (argument[]){__VA_ARGS__}, ZEST_COUNT(((argument[]){__VA_ARGS__}))

/* Gives the result of the wait. */
ze_result_t try_kernel(ze_module_handle_t module, const char *name, grid shape,
                       const argument *arguments, size_t count);
#define RUN(module, name, shape, ...) assert_ze(try_kernel(module, name, shape, ARGS(__VA_ARGS__)))

static inline grid line(uint32_t groups, uint32_t size) {
    return (grid){{groups}, {size}};
}

/* The suites, each of which returns the number of failures. */
int test_collectives(void), test_conversions(void), test_instructions(void), test_integers(void),
    test_language(void), test_math(void), test_memory(void), test_modules(void), test_print(void);
