/* A kernel's life, its bindings and its queries. */
#include "ur/kernel/kernel.h"

#include "ur/info.h"
#include "ur/program.h"
#include "ur/progress.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

static ur_result_t apply_hints(const zest_kernel *kernel, zest_binding *binding) {
    ur_result_t result = UR_RESULT_SUCCESS;
    zest_lock_acquire(&binding->lock);
    if (kernel->indirect_access)
        result = ZEST_ZE(zeKernelSetIndirectAccess, binding->ze, kernel->indirect_access);
    if (!result && kernel->cache_config) {
        ze_result_t set = zeKernelSetCacheConfig(binding->ze, kernel->cache_config);
        if (set != ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
            result = zest_translate(set, "zeKernelSetCacheConfig");
    }
    zest_lock_release(&binding->lock);
    return result;
}

static ur_result_t create_binding(ur_program_handle_t program, const char *name,
                                  zest_device *device, zest_binding **out_binding) {
    ze_module_handle_t module = device ? zest_program_module(program, device) : NULL;
    if (!module)
        return zest_fail(UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                         "the program of kernel %s is not built for %s", name,
                         device ? device->properties.name : "any device");
    const zest_kernel_facts *facts = zest_program_kernel_facts(program, device, name);
    if (facts && facts->refusal)
        return zest_fail(UR_RESULT_ERROR_ADAPTER_SPECIFIC, "on %s, %s", device->properties.name,
                         facts->refusal);

    ze_kernel_desc_t description = {ZE_STRUCTURE_TYPE_KERNEL_DESC, NULL, 0, name};
    ze_kernel_handle_t ze;
    ur_result_t result = ZEST_ZE(zeKernelCreate, module, &description, &ze);
    if (result == UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE) return UR_RESULT_ERROR_ADAPTER_SPECIFIC;
    ZEST_TRY(result);
    result = zest_binding_create(zest_program_context(program), device, ze, facts, out_binding);
    if (result)
        zeKernelDestroy(ze);
    else
        (*out_binding)->owns_ze = true;
    return result;
}

__attribute__((noinline)) static ur_result_t add_binding(zest_kernel *kernel, zest_device *device,
                                                         zest_binding **out_binding) {
    zest_binding *first = kernel->bindings, *binding;
    ZEST_TRY(create_binding(kernel->program, kernel->name, device, &binding));
    ur_result_t result = apply_hints(kernel, binding);
    if (!result && binding->argument_count != first->argument_count)
        result = zest_fail(UR_RESULT_ERROR_INVALID_KERNEL,
                           "kernel %s has other parameters on %s than on %s", kernel->name,
                           device->properties.name, first->device->properties.name);
    if (result) {
        zest_binding_destroy(binding);
        return result;
    }
    binding->next = first->next;
    *out_binding = first->next = binding;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_kernel_binding_locked(zest_kernel *kernel, zest_device *device,
                                       zest_binding **out_binding) {
    zest_binding *binding = kernel->bindings;
    while (ZEST_UNLIKELY(binding->device != device))
        if (!(binding = binding->next)) return add_binding(kernel, device, out_binding);
    *out_binding = binding;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_kernel_binding(zest_kernel *kernel, zest_device *device,
                                zest_binding **out_binding) {
    zest_lock_acquire(&kernel->lock);
    ur_result_t result =
        zest_kernel_binding_locked(kernel, device ?: kernel->bindings->device, out_binding);
    zest_lock_release(&kernel->lock);
    return result;
}

static zest_device *find_built_device(ur_program_handle_t program, zest_device *const *devices,
                                      uint32_t count) {
    zest_device *found = NULL;
    for (uint32_t i = 0; !found && i < count; i++)
        found =
            zest_program_module(program, devices[i])
                ? devices[i]
                : find_built_device(program, devices[i]->sub_devices, devices[i]->sub_device_count);
    return found;
}

static zest_device *first_device(ur_program_handle_t program) {
    const zest_context *context = zest_program_context(program);
    return find_built_device(program, context->devices, context->device_count);
}

/* Takes over the binding, also if this fails. */
static ur_result_t create(ur_program_handle_t program, const char *name,
                          const zest_kernel_facts *facts, zest_binding *binding,
                          zest_kernel **out_kernel) {
    size_t count = binding->argument_count, name_size = strlen(name) + 1;
    zest_kernel *kernel = calloc(
        1, sizeof *kernel + count * (sizeof(zest_argument) + sizeof(zest_buffer_use)) + name_size);
    if (!kernel) {
        zest_binding_destroy(binding);
        return zest_out_of_memory();
    }
    zest_handle_init(&kernel->handle);
    kernel->context = binding->context;
    kernel->program = program;
    kernel->facts = facts;
    kernel->parameter_count = facts ? facts->parameter_count : (uint32_t)count;
    kernel->bindings = binding;
    kernel->uses = (zest_buffer_use *)(kernel->arguments + count);
    kernel->name = memcpy(kernel->uses + count, name, name_size);
    urProgramRetain(program);
    *out_kernel = kernel;
    return UR_RESULT_SUCCESS;
}

ur_result_t urKernelCreate(ur_program_handle_t program, const char *name,
                           ur_kernel_handle_t *out_kernel) {
    zest_device *device = first_device(program);
    zest_binding *binding;
    ZEST_TRY(create_binding(program, name, device, &binding));
    return create(program, name, zest_program_kernel_facts(program, device, name), binding,
                  out_kernel);
}

ur_result_t urKernelCreateWithNativeHandle(ur_native_handle_t native, ur_context_handle_t context,
                                           ur_program_handle_t program,
                                           const ur_kernel_native_properties_t *properties,
                                           ur_kernel_handle_t *out_kernel) {
    if (!native || !program)
        return zest_fail(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "a native kernel needs its program");
    ze_kernel_handle_t ze = (ze_kernel_handle_t)native;
    size_t name_size = 0;
    ZEST_TRY(ZEST_ZE(zeKernelGetName, ze, &name_size, NULL));
    char *name = calloc(name_size + 1, 1);
    if (!name) return zest_out_of_memory();
    zest_binding *binding;
    ur_result_t result = ZEST_ZE(zeKernelGetName, ze, &name_size, name);
    if (!result)
        result = zest_binding_create(context, first_device(program) ?: context->devices[0], ze,
                                     NULL, &binding);
    if (!result) result = create(program, name, NULL, binding, out_kernel);
    free(name);
    ZEST_TRY(result);
    binding->exposed = true;
    binding->owns_ze = properties && properties->isNativeHandleOwned;
    return UR_RESULT_SUCCESS;
}

/* The program may set the handle's state at once, so no batch may be left to do so later. */
ur_result_t urKernelGetNativeHandle(ur_kernel_handle_t kernel, ur_native_handle_t *out_native) {
    kernel->bindings->exposed = true;
    zest_context_flush(kernel->context);
    *out_native = (ur_native_handle_t)kernel->bindings->ze;
    return UR_RESULT_SUCCESS;
}

ur_result_t urKernelRetain(ur_kernel_handle_t kernel) {
    zest_handle_retain(&kernel->handle);
    return UR_RESULT_SUCCESS;
}

static void destroy(void *data) {
    zest_kernel *kernel = data;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        zest_argument_clear(&kernel->arguments[i]);
    for (zest_binding *binding = kernel->bindings, *next; binding; binding = next) {
        next = binding->next;
        zest_binding_destroy(binding);
    }
    urProgramRelease(kernel->program);
    free(kernel);
}

ur_result_t urKernelRelease(ur_kernel_handle_t kernel) {
    if (zest_handle_release(&kernel->handle))
        zest_context_defer(kernel->context, (zest_cleanup){destroy, kernel});
    return UR_RESULT_SUCCESS;
}

static ze_cache_config_flags_t cache_flags(ur_kernel_cache_config_t config) {
    if (config == UR_KERNEL_CACHE_CONFIG_LARGE_SLM) return ZE_CACHE_CONFIG_FLAG_LARGE_SLM;
    return config == UR_KERNEL_CACHE_CONFIG_LARGE_DATA ? ZE_CACHE_CONFIG_FLAG_LARGE_DATA : 0;
}

ur_result_t urKernelSetExecInfo(ur_kernel_handle_t kernel, ur_kernel_exec_info_t name, size_t size,
                                const ur_kernel_exec_info_properties_t *properties,
                                const void *value) {
    (void)size, (void)properties;
    if (name > UR_KERNEL_EXEC_INFO_CACHE_CONFIG) return zest_answer_unknown("execution", name);
    zest_lock_acquire(&kernel->lock);
    if (name == UR_KERNEL_EXEC_INFO_CACHE_CONFIG)
        kernel->cache_config = cache_flags(*(const ur_kernel_cache_config_t *)value);
    else if (name == UR_KERNEL_EXEC_INFO_USM_PTRS || *(const ur_bool_t *)value)
        kernel->indirect_access = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST |
                                  ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                                  ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
    ur_result_t result = UR_RESULT_SUCCESS;
    for (zest_binding *binding = kernel->bindings; binding && !result; binding = binding->next)
        result = apply_hints(kernel, binding);
    zest_lock_release(&kernel->lock);
    return result;
}

static ur_result_t answer_attributes(ze_kernel_handle_t kernel, zest_query query) {
    uint32_t size = 0;
    ZEST_TRY(ZEST_ZE(zeKernelGetSourceAttributes, kernel, &size, NULL));
    char *text = calloc(size + 1, 1);
    if (!text) return zest_out_of_memory();
    ur_result_t result = size ? ZEST_ZE(zeKernelGetSourceAttributes, kernel, &size, &(char *){text})
                              : UR_RESULT_SUCCESS;
    if (!result) result = zest_answer_text(query, text);
    free(text);
    return result;
}

static ur_result_t answer_spills(zest_kernel *kernel, zest_query query) {
    const zest_context *context = kernel->context;
    uint32_t sizes[context->device_count];
    for (uint32_t i = 0; i < context->device_count; i++) {
        zest_binding *binding = NULL;
        if (zest_program_module(kernel->program, context->devices[i]))
            ZEST_TRY(zest_kernel_binding(kernel, context->devices[i], &binding));
        sizes[i] = binding ? binding->properties.spillMemSize : 0;
    }
    return zest_answer(query, sizes, sizeof sizes);
}

ur_result_t urKernelGetInfo(ur_kernel_handle_t kernel, ur_kernel_info_t name, size_t size,
                            void *value, size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_KERNEL_INFO_FUNCTION_NAME: return zest_answer_text(query, kernel->name);
    case UR_KERNEL_INFO_NUM_ARGS: return ZEST_ANSWER(query, uint32_t, kernel->parameter_count);
    case UR_KERNEL_INFO_CONTEXT: return ZEST_ANSWER(query, ur_context_handle_t, kernel->context);
    case UR_KERNEL_INFO_PROGRAM: return ZEST_ANSWER(query, ur_program_handle_t, kernel->program);
    case UR_KERNEL_INFO_ATTRIBUTES: return answer_attributes(kernel->bindings->ze, query);
    case UR_KERNEL_INFO_SPILL_MEM_SIZE: return answer_spills(kernel, query);
    case UR_KERNEL_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&kernel->handle));
    default: return zest_answer_unknown("kernel", name);
    }
}

static ur_result_t answer_sizes(zest_query query, const uint32_t sizes[3]) {
    return zest_answer(query, (size_t[]){sizes[0], sizes[1], sizes[2]}, 3 * sizeof(size_t));
}

static uint32_t required_sub_group_size(const zest_kernel *kernel, const zest_binding *binding) {
    const zest_kernel_facts *facts =
        kernel->facts ? zest_program_kernel_facts(kernel->program, binding->device, kernel->name)
                      : NULL;
    return facts && facts->sub_group_size ? facts->sub_group_size
                                          : binding->properties.requiredSubgroupSize;
}

ur_result_t urKernelGetGroupInfo(ur_kernel_handle_t kernel, ur_device_handle_t device,
                                 ur_kernel_group_info_t name, size_t size, void *value,
                                 size_t *out_size) {
    zest_query query = {size, value, out_size};
    zest_binding *binding;
    ZEST_TRY(zest_kernel_binding(kernel, device, &binding));
    const ze_kernel_properties_t *properties = &binding->properties;
    switch (name) {
    case UR_KERNEL_GROUP_INFO_GLOBAL_WORK_SIZE: {
        size_t sizes[3];
        for (int axis = 0; axis < 3; axis++)
            sizes[axis] = (size_t)binding->max_size[axis] * binding->max_groups[axis];
        return zest_answer(query, sizes, sizeof sizes);
    }
    case UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE:
        return ZEST_ANSWER(query, size_t, binding->max_total_size);
    case UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE:
        return answer_sizes(query, binding->required_size);
    case UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE:
        return answer_sizes(query,
                            kernel->facts ? kernel->facts->max_group_size : (uint32_t[3]){0});
    case UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE:
        return ZEST_ANSWER(query, size_t, properties->localMemSize);
    case UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE:
        return ZEST_ANSWER(query, size_t, properties->privateMemSize);
    case UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return ZEST_ANSWER(query, size_t, properties->maxSubgroupSize);
    default: return zest_answer_unknown("work-group", name);
    }
}

ur_result_t urKernelGetSubGroupInfo(ur_kernel_handle_t kernel, ur_device_handle_t device,
                                    ur_kernel_sub_group_info_t name, size_t size, void *value,
                                    size_t *out_size) {
    zest_query query = {size, value, out_size};
    zest_binding *binding;
    ZEST_TRY(zest_kernel_binding(kernel, device, &binding));
    const ze_kernel_properties_t *properties = &binding->properties;
    switch (name) {
    case UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE:
        return ZEST_ANSWER(query, uint32_t, properties->maxSubgroupSize);
    case UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS:
        return ZEST_ANSWER(query, uint32_t, properties->maxNumSubgroups);
    case UR_KERNEL_SUB_GROUP_INFO_COMPILE_NUM_SUB_GROUPS:
        return ZEST_ANSWER(query, uint32_t, properties->requiredNumSubGroups);
    case UR_KERNEL_SUB_GROUP_INFO_SUB_GROUP_SIZE_INTEL:
        return ZEST_ANSWER(query, uint32_t, required_sub_group_size(kernel, binding));
    default: return zest_answer_unknown("sub-group", name);
    }
}
