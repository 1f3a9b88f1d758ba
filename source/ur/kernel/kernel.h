/* Kernels. Safe from any thread. A launch holds no reference to its kernel: instead, a released
 * kernel lives on until the work that its context had been given is complete. */
#pragma once

#include "ur/kernel/binding.h"

typedef struct ur_kernel_handle_t_ {
    zest_handle handle;
    zest_lock lock;
    zest_context *context;
    ur_program_handle_t program;
    char *name;
    const zest_kernel_facts *facts; /* NULL if only the driver knows the kernel */
    uint32_t parameter_count;       /* without hidden ones */

    /* The lock guards the rest. */
    zest_binding *bindings; /* the first is made with the kernel, the others when needed */
    ze_kernel_indirect_access_flags_t indirect_access;
    ze_cache_config_flags_t cache_config;
    bool is_settled;       /* every argument is set, and none is a buffer or local memory */
    bool has_buffers;      /* ever */
    zest_buffer_use *uses; /* one for each argument; most have no buffer */
    zest_argument arguments[];
} zest_kernel;

/* With the kernel locked. The binding lasts as long as the kernel. */
ur_result_t zest_kernel_binding_locked(zest_kernel *kernel, zest_device *device,
                                       zest_binding **out_binding);

/* The same with the kernel unlocked. Any device will do if it is NULL. */
ur_result_t zest_kernel_binding(zest_kernel *kernel, zest_device *device,
                                zest_binding **out_binding);

static inline bool zest_kernel_uses(const zest_kernel *kernel, zest_kernel_use use) {
    return kernel->facts && (kernel->facts->uses & use);
}

/* Whether the argument suits the parameter, as far as that is known. */
bool zest_kernel_accepts(const zest_kernel *kernel, uint32_t index, const zest_argument *argument);

/* Checks a value for a parameter, and describes it without copying its bytes. With no value, it is
 * local memory of that size, or else a null pointer. */
ur_result_t zest_kernel_describe(const zest_kernel *kernel, uint32_t index, size_t size,
                                 const void *value, zest_argument *out_argument);

zest_buffer_use zest_describe_use(ur_mem_handle_t buffer,
                                  const ur_kernel_arg_mem_obj_properties_t *properties);
