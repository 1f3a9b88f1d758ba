#include "driver/imitation.h"

#include "base/settings.h"
#include "driver/kernel.h"
#include "driver/memory.h"
#include "driver/module.h"

#include <string.h>

enum {
    NO_ARGUMENTS_OR_KERNELS =
        ZE_MUTABLE_COMMAND_EXP_FLAG_GROUP_COUNT | ZE_MUTABLE_COMMAND_EXP_FLAG_GROUP_SIZE |
        ZE_MUTABLE_COMMAND_EXP_FLAG_GLOBAL_OFFSET | ZE_MUTABLE_COMMAND_EXP_FLAG_SIGNAL_EVENT |
        ZE_MUTABLE_COMMAND_EXP_FLAG_WAIT_EVENTS,
    ALL_MUTATIONS = NO_ARGUMENTS_OR_KERNELS | ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_ARGUMENTS |
                    ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_INSTRUCTION,
};

bool zest_imitates_intel;
struct zest_limits zest_limits = {
    .max_pattern_bytes = {ZEST_MAX_PATTERN_BYTES, ZEST_MAX_PATTERN_BYTES},
    .max_allocation = UINT64_MAX,
    .timestamp_bits = 64,
    .kernel_timestamp_bits = 64,
    .mutable_flags = ALL_MUTATIONS,
};

void zest_imitation_start(void) {
    zest_imitates_intel = zest_setting_number(ZEST_SETTING_IMITATE_INTEL);
    if (!zest_imitates_intel) return;
    zest_limits = (struct zest_limits){
        .max_pattern_bytes = {ZEST_MAX_PATTERN_BYTES, 1},
        .max_allocation = (UINT64_C(4) << 30) - 8192,
        .timestamp_bits = 36,
        .kernel_timestamp_bits = 32,
        .mutable_flags = NO_ARGUMENTS_OR_KERNELS,
    };
}

ze_result_t zest_imitate_teardown(uint32_t references, const char *owner, const char *dependants) {
    if (!zest_imitates_intel || references == 1) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, "the %s still has %u %s", owner,
                     references - 1, dependants);
}

/* A native binary does not show how it was built. */
static bool may_have_option(const zest_module *module, const char *option) {
    return !module->options || strstr(module->options, option);
}

bool zest_imitate_exports(const zest_module *module) {
    return !zest_imitates_intel || may_have_option(module, "-library-compilation");
}

static zest_allocation pointed_to(const zest_kernel *kernel, uint32_t offset) {
    void *pointer;
    memcpy(&pointer, kernel->launch->arguments + offset, sizeof pointer);
    return zest_memory_find(kernel->device->driver, pointer);
}

ze_result_t zest_imitate_binding(zest_kernel *kernel, uint32_t index) {
    static const char large[] = "-ze-opt-greater-than-4GB-buffer-required";
    const zest_argument *argument = &kernel->launch->code->info->arguments[index];
    if (argument->kind != ZEST_ARGUMENT_POINTER) return ZE_RESULT_SUCCESS;
    zest_allocation found = pointed_to(kernel, argument->offset);
    kernel->bound_ids[index] = found.id;
    if (found.size <= UINT32_MAX || may_have_option(kernel->module, large))
        return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                     "argument %u has over 4 GB, and the module was built without %s", index,
                     large);
}

static bool is_reachable(const zest_kernel *kernel, zest_allocation found) {
    static const ze_kernel_indirect_access_flags_t flags[] = {
        [ZE_MEMORY_TYPE_HOST] = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST,
        [ZE_MEMORY_TYPE_DEVICE] = ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE,
        [ZE_MEMORY_TYPE_SHARED] = ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED};
    if (!found.id || found.resident || kernel->indirect_access & flags[found.type]) return true;
    for (uint32_t i = 0; i < kernel->launch->code->info->argument_count; i++)
        if (kernel->bound_ids[i] == found.id) return true;
    return false;
}

ze_result_t zest_imitate_residency(const zest_kernel *kernel) {
    const zest_kernel_info *info = kernel->launch->code->info;
    for (uint32_t i = 0; i < info->argument_count; i++) {
        const zest_argument *argument = &info->arguments[i];
        if (argument->kind == ZEST_ARGUMENT_POINTER &&
            pointed_to(kernel, argument->offset).id != kernel->bound_ids[i])
            return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "argument %u of %s was freed, and has not been set again", i,
                             info->name);
        for (uint32_t at = 0; at + sizeof(void *) <= argument->size; at += sizeof(void *))
            if (!is_reachable(kernel, pointed_to(kernel, argument->offset + at)))
                return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                                 "argument %u of %s holds a pointer to memory that is not resident",
                                 i, info->name);
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_imitate_host_scope(ze_event_pool_flags_t pool_flags,
                                    ze_event_scope_flags_t signal_scope) {
    if (pool_flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE && signal_scope & ZE_EVENT_SCOPE_FLAG_HOST)
        return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                     "an event that the host waits for needs a host-visible pool and host scope");
}
