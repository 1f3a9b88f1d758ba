/* With ZEST_IMITATE_INTEL=1 the driver takes on the tightest limits of Intel's GPUs, and refuses
 * what would silently go wrong on them. That lets tests here guard code that is meant for them. */
#pragma once

#include "driver/engine.h"
#include "driver/handle.h"

/* Set once, before any handle exists. */
extern bool zest_imitates_intel;
extern struct zest_limits {
    size_t max_pattern_bytes[ZEST_GROUP_COUNT];
    uint64_t max_allocation;
    uint32_t timestamp_bits, kernel_timestamp_bits;
    ze_mutable_command_exp_flags_t mutable_flags;
} zest_limits;

void zest_imitation_start(void);

static inline bool zest_reaches_system_memory(const zest_device *device) {
    return device->facts.system_memory && !zest_imitates_intel;
}

static inline uint64_t zest_max_allocation(const zest_device *device) {
    uint64_t bytes = device->facts.memory_bytes;
    return bytes < zest_limits.max_allocation ? bytes : zest_limits.max_allocation;
}

/* Before a handle is destroyed. Objects here outlast their handles for as long as others need
 * them, but on Intel's driver they do not. `references` counts the handle too. */
ze_result_t zest_imitate_teardown(uint32_t references, const char *owner, const char *dependants);

/* Whether other modules can link to this one's functions. */
bool zest_imitate_exports(const zest_module *module);

/* These are only for the imitation: after an argument is set, before a launch is appended, and
 * before the host looks at an ordinary event. */
ze_result_t zest_imitate_binding(zest_kernel *kernel, uint32_t index);
ze_result_t zest_imitate_residency(const zest_kernel *kernel);
ze_result_t zest_imitate_host_scope(ze_event_pool_flags_t pool_flags,
                                    ze_event_scope_flags_t signal_scope);
