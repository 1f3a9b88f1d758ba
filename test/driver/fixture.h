/* The first device of the first driver, through the real loader. What the helpers make lasts until
 * the end of the test, when it is destroyed in reverse order. */
#pragma once

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <zest/level_zero.h>

#define OK(call)                                                                                   \
    do {                                                                                           \
        ze_result_t outcome = (call);                                                              \
        if (outcome != ZE_RESULT_SUCCESS) assert_int_equal(outcome, ZE_RESULT_SUCCESS);            \
    } while (0)
#define REFUSED(error, call) assert_int_equal(call, ZE_RESULT_ERROR_##error)
#define NOT_READY(call) assert_int_equal(call, ZE_RESULT_NOT_READY)
#define TEST(function) cmocka_unit_test_teardown(function, end_test)
#define RUN_TESTS(tests) cmocka_run_group_tests(tests, start_tests, end_tests)

#define FOREVER UINT64_MAX
#define MILLISECOND UINT64_C(1000000)
/* Long enough for anything that is going to happen, on a busy machine. */
#define PATIENCE (20000 * MILLISECOND)

enum { COMPUTE, COPY }; /* the ordinals of the queue groups */
typedef enum event_kind { ORDINARY, TIMED, COUNTER, TIMED_COUNTER, REGULAR_COUNTER } event_kind;

extern ze_driver_handle_t driver;
extern ze_device_handle_t device;
extern ze_context_handle_t context;
extern ze_module_handle_t module; /* kernels.cl */
extern bool is_cpu;

int start_tests(void **state);
int end_tests(void **state);
int end_test(void **state);

/* Destroys the handle at the end of the test. */
#define destroy_later(destroy, handle) keep((void (*)(void))(destroy), handle)
void *keep(void (*destroy)(void), void *handle);

ze_command_list_handle_t immediate_list(uint32_t group, uint32_t index);
ze_command_list_handle_t regular_list(void);
ze_command_list_handle_t mutable_list(void);
ze_command_queue_handle_t new_queue(void);
ze_event_pool_handle_t new_pool(event_kind kind, uint32_t count);
ze_event_handle_t new_event(event_kind kind);
ze_kernel_handle_t kernel_of(ze_module_handle_t from, const char *name);
/* Zeroed host memory of the driver's, and device memory that is not. */
uint32_t *new_values(size_t count);
void *new_device_memory(size_t size);

/* The description holds the file's bytes. */
ze_module_desc_t read_module(const char *path, ze_module_format_t format);
#define SPIRV(name) read_module("kernels/driver_" name ".spv", ZE_MODULE_FORMAT_IL_SPIRV)
ze_module_handle_t new_module(ze_module_desc_t desc);

#define SET(kernel, index, value)                                                                  \
    OK(zeKernelSetArgumentValue(kernel, index, sizeof(value), &(value)))
/* Kernels with their arguments set. */
ze_kernel_handle_t adding(uint32_t *values, uint32_t amount);
ze_kernel_handle_t multiplying(uint32_t *values, uint32_t factor);
ze_kernel_handle_t waiting_at(uint32_t *gate);

/* One work-group. Either event may be NULL. */
ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                   ze_event_handle_t signal, ze_event_handle_t wait);
void finish(ze_command_list_handle_t list);
/* Runs a closed regular list to its end. */
void run_list(ze_command_list_handle_t list);

/* A gate is two words: the host sets the first, and a kernel that has started the second. */
void open_gate(uint32_t *gate);
/* Makes no call to the driver. */
void await_value(const uint32_t *value, uint32_t expected);
/* From another thread, which the caller joins. */
pthread_t signal_soon(ze_event_handle_t event);
uint64_t now(void);
void assert_last_error_has(const char *text);
