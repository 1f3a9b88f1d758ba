#include "driver/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_KEPT = 1 << 14, MAX_MODULE_BYTES = 4 << 20 };

ze_driver_handle_t driver;
ze_device_handle_t device;
ze_context_handle_t context;
ze_module_handle_t module;
bool is_cpu;

static struct {
    void (*destroy)(void);
    void *handle;
} kept[MAX_KEPT];
static size_t kept_count;
/* They end first, so that no work is running when the rest does. */
static ze_command_list_handle_t immediate_lists[MAX_KEPT];
static size_t immediate_count;

void *keep(void (*destroy)(void), void *handle) {
    assert_true(kept_count < MAX_KEPT);
    kept[kept_count].destroy = destroy;
    return kept[kept_count++].handle = handle;
}

int end_test(void **state) {
    (void)state;
    while (immediate_count) OK(zeCommandListDestroy(immediate_lists[--immediate_count]));
    while (kept_count) {
        kept_count--;
        OK(((ze_result_t (*)(void *))kept[kept_count].destroy)(kept[kept_count].handle));
    }
    return 0;
}

static ze_result_t free_host(void *memory) {
    free(memory);
    return ZE_RESULT_SUCCESS;
}

ze_module_desc_t read_module(const char *path, ze_module_format_t format) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    uint8_t *bytes = destroy_later(free_host, malloc(MAX_MODULE_BYTES));
    size_t size = fread(bytes, 1, MAX_MODULE_BYTES, file);
    fclose(file);
    return (ze_module_desc_t){ZE_STRUCTURE_TYPE_MODULE_DESC, NULL, format, size, bytes};
}

ze_module_handle_t new_module(ze_module_desc_t desc) {
    ze_module_handle_t made;
    OK(zeModuleCreate(context, device, &desc, &made, NULL));
    return destroy_later(zeModuleDestroy, made);
}

int start_tests(void **state) {
    uint32_t one = 1;
    OK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    OK(zeDriverGet(&one, &driver));
    OK(zeDeviceGet(driver, &one, &device));
    OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    OK(zeDeviceGetProperties(device, &properties));
    is_cpu = properties.type == ZE_DEVICE_TYPE_CPU;
    ze_module_desc_t desc = SPIRV("kernels");
    OK(zeModuleCreate(context, device, &desc, &module, NULL));
    return end_test(state);
}

int end_tests(void **state) {
    (void)state;
    OK(zeModuleDestroy(module));
    OK(zeContextDestroy(context));
    return 0;
}

ze_command_list_handle_t immediate_list(uint32_t group, uint32_t index) {
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .ordinal = group,
                                    .index = index, .flags = ZE_COMMAND_QUEUE_FLAG_IN_ORDER,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    assert_true(immediate_count < MAX_KEPT);
    OK(zeCommandListCreateImmediate(context, device, &desc, &immediate_lists[immediate_count]));
    return immediate_lists[immediate_count++];
}

static ze_command_list_handle_t list_with(const void *next) {
    ze_command_list_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, next, COMPUTE,
                                   ZE_COMMAND_LIST_FLAG_IN_ORDER};
    ze_command_list_handle_t list;
    OK(zeCommandListCreate(context, device, &desc, &list));
    return destroy_later(zeCommandListDestroy, list);
}

ze_command_list_handle_t regular_list(void) {
    return list_with(NULL);
}

ze_command_list_handle_t mutable_list(void) {
    return list_with(
        &(ze_mutable_command_list_exp_desc_t){ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC});
}

ze_command_queue_handle_t new_queue(void) {
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_command_queue_handle_t queue;
    OK(zeCommandQueueCreate(context, device, &desc, &queue));
    return destroy_later(zeCommandQueueDestroy, queue);
}

ze_event_pool_handle_t new_pool(event_kind kind, uint32_t count) {
    ze_event_pool_counter_based_exp_desc_t counter = {
        ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC,
        .flags = kind == REGULAR_COUNTER ? ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_NON_IMMEDIATE
                                         : ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_IMMEDIATE};
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                 kind >= COUNTER ? &counter : NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                 count};
    if (kind == TIMED || kind == TIMED_COUNTER) desc.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    ze_event_pool_handle_t pool;
    OK(zeEventPoolCreate(context, &desc, 1, &device, &pool));
    return destroy_later(zeEventPoolDestroy, pool);
}

ze_event_handle_t new_event(event_kind kind) {
    ze_event_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_DESC, .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    ze_event_handle_t event;
    OK(zeEventCreate(new_pool(kind, 1), &desc, &event));
    return destroy_later(zeEventDestroy, event);
}

ze_kernel_handle_t kernel_of(ze_module_handle_t from, const char *name) {
    ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    ze_kernel_handle_t kernel;
    OK(zeKernelCreate(from, &desc, &kernel));
    return destroy_later(zeKernelDestroy, kernel);
}

static ze_result_t free_memory(void *memory) {
    return zeMemFree(context, memory);
}

uint32_t *new_values(size_t count) {
    ze_host_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *memory;
    OK(zeMemAllocHost(context, &desc, count * sizeof(uint32_t), 0, &memory));
    return destroy_later(free_memory, memset(memory, 0, count * sizeof(uint32_t)));
}

void *new_device_memory(size_t size) {
    ze_device_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    void *memory;
    OK(zeMemAllocDevice(context, &desc, size, 0, device, &memory));
    return destroy_later(free_memory, memory);
}

ze_kernel_handle_t adding(uint32_t *values, uint32_t amount) {
    ze_kernel_handle_t kernel = kernel_of(module, "add");
    SET(kernel, 0, values);
    SET(kernel, 1, amount);
    return kernel;
}

ze_kernel_handle_t multiplying(uint32_t *values, uint32_t factor) {
    ze_kernel_handle_t kernel = kernel_of(module, "multiply");
    SET(kernel, 0, factor);
    SET(kernel, 2, values);
    return kernel;
}

ze_kernel_handle_t waiting_at(uint32_t *gate) {
    ze_kernel_handle_t kernel = kernel_of(module, "wait_at_gate");
    SET(kernel, 0, gate);
    return kernel;
}

ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                   ze_event_handle_t signal, ze_event_handle_t wait) {
    return zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){1, 1, 1}, signal,
                                           wait != NULL, wait ? &wait : NULL);
}

void finish(ze_command_list_handle_t list) {
    OK(zeCommandListHostSynchronize(list, FOREVER));
}

void run_list(ze_command_list_handle_t list) {
    ze_command_queue_handle_t queue = new_queue();
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    OK(zeCommandQueueSynchronize(queue, FOREVER));
}

void open_gate(uint32_t *gate) {
    __atomic_store_n(gate, 1, __ATOMIC_SEQ_CST);
}

static void *sleep_and_signal(void *event) {
    usleep(20000);
    zeEventHostSignal(event);
    return NULL;
}

pthread_t signal_soon(ze_event_handle_t event) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, sleep_and_signal, event), 0);
    return thread;
}

uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

void await_value(const uint32_t *value, uint32_t expected) {
    for (uint64_t start = now(); __atomic_load_n(value, __ATOMIC_SEQ_CST) != expected; usleep(50))
        assert_true(now() - start < PATIENCE);
}

void assert_last_error_has(const char *text) {
    const char *message;
    OK(zeDriverGetLastErrorDescription(driver, &message));
    if (!strstr(message, text)) fail_msg("\"%s\" is not in \"%s\"", text, message);
}
