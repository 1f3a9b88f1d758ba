/* Runs kernels on the CPU device through Level Zero. Any failure fails the test. */
#pragma once

#include <level_zero/ze_api.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, ZE_RESULT_SUCCESS)

/* For cmocka_run_group_tests. */
int open_device(void **state);
int close_device(void **state);

/* Zeroed memory that lasts until the device is closed. */
void *allocate(size_t size);

/* One kernel is loaded at a time. */
void load_kernel(const void *spirv, size_t size, const char *name);
void load_kernel_from(const char *path, const char *name);

void set_argument(uint32_t index, size_t size, const void *value);
#define SET(index, value) set_argument(index, sizeof(value), &(__typeof__(value)){value})

typedef struct grid {
    uint32_t size[3], count[3], offset[3];
    bool cooperative;
} grid;

void run_grid(const grid *shape);
void run(uint32_t groups, uint32_t group_size);
