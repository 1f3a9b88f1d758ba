#include "driver/kernel.h"

#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zest/level_zero.h>

static void place_local_arguments(zest_launch *launch, const uint32_t *local_sizes) {
    const zest_kernel_info *info = launch->code->info;
    uint64_t end = info->local_bytes;
    for (uint32_t i = 0; i < info->argument_count; i++) {
        const zest_argument *argument = &info->arguments[i];
        if (argument->kind != ZEST_ARGUMENT_LOCAL) continue;
        /* SYCL passes local accessors as pointers to bytes, whatever they hold. */
        uint32_t natural = local_sizes[i] & -local_sizes[i];
        uint32_t alignment = natural < 128 ? natural : 128;
        if (alignment < argument->alignment) alignment = argument->alignment;
        if (alignment) end = (end + alignment - 1) / alignment * alignment;
        uint32_t offset = (uint32_t)end;
        memcpy(launch->arguments + argument->offset, &offset, sizeof offset);
        end += local_sizes[i];
    }
    launch->local_bytes = end < UINT32_MAX ? (uint32_t)end : UINT32_MAX;
}

static ze_result_t refuse_size(const zest_kernel_info *info, uint32_t index, size_t size) {
    return zest_fail(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
                     "argument %u of %s has %u bytes, not %zu", index, info->name,
                     info->arguments[index].size, size);
}

ze_result_t zest_launch_set_argument(zest_launch *launch, uint32_t *local_sizes, uint32_t index,
                                     size_t size, const void *value) {
    const zest_kernel_info *info = launch->code->info;
    if (index >= info->argument_count)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "%s has no argument %u", info->name,
                         index);
    const zest_argument *argument = &info->arguments[index];
    unsigned char *place = launch->arguments + argument->offset;
    if (argument->kind == ZEST_ARGUMENT_LOCAL) {
        uint32_t bytes = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
        if (local_sizes[index] == bytes) return ZE_RESULT_SUCCESS;
        local_sizes[index] = bytes;
        place_local_arguments(launch, local_sizes);
    } else if (value && size == argument->size) {
        /* The common sizes are copied without a call. */
        if (size == sizeof(uint64_t))
            memcpy(place, value, sizeof(uint64_t));
        else if (size == sizeof(uint32_t))
            memcpy(place, value, sizeof(uint32_t));
        else
            memcpy(place, value, size);
    } else {
        if (value && launch->code->checks_sizes) return refuse_size(info, index, size);
        memset(place, 0, argument->size);
        if (value) memcpy(place, value, size < argument->size ? size : argument->size);
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_launch_check_group_size(const zest_device *device, const zest_code *code,
                                         const uint32_t size[3]) {
    const zest_kernel_info *info = code->info;
    const uint32_t *required = info->required_group_size;
    if (!size[0] || !size[1] || !size[2])
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "a group size is 0");
    if (required[0] && memcmp(size, required, sizeof info->required_group_size) != 0)
        return zest_fail(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                         "%s requires groups of %u x %u x %u, not %u x %u x %u", info->name,
                         required[0], required[1], required[2], size[0], size[1], size[2]);
    bool fits = true;
    for (int axis = 0; axis < 3; axis++)
        fits &= size[axis] <= device->facts.max_group_sizes[axis] &&
                (!info->max_group_size[axis] || size[axis] <= info->max_group_size[axis]);
    if (fits && (uint64_t)size[0] * size[1] * size[2] <= code->max_group_size)
        return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                     "a group of %u x %u x %u is too large for %s, which allows %u work-items",
                     size[0], size[1], size[2], info->name, code->max_group_size);
}

static uint32_t cooperative_limit(zest_device *device, const zest_launch *launch) {
    const uint32_t *size = launch->group_size;
    return device->backend->cooperative_limit(device, launch->code, size[0] * size[1] * size[2],
                                              launch->local_bytes);
}

static ze_result_t check_grid_barrier(zest_device *device, const zest_launch *launch,
                                      const uint32_t counts[3], bool cooperative) {
    const char *name = launch->code->info->name;
    if (!cooperative)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "%s uses the grid barrier, so its launch must be cooperative", name);
    uint32_t limit = cooperative_limit(device, launch);
    if ((double)counts[0] * counts[1] * counts[2] <= limit) return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                     "a cooperative launch of %s has at most %u work-groups, not %u x %u x %u",
                     name, limit, counts[0], counts[1], counts[2]);
}

ze_result_t zest_launch_check_grid(zest_device *device, const zest_launch *launch,
                                   const uint32_t counts[3], bool cooperative) {
    const zest_device_facts *facts = &device->facts;
    if (launch->local_bytes > facts->max_local_bytes)
        return zest_fail(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
                         "%s needs %u bytes of local memory, and the device has %u",
                         launch->code->info->name, launch->local_bytes, facts->max_local_bytes);
    for (int axis = 0; axis < 3; axis++) {
        uint32_t cluster = launch->cluster_size[axis];
        if (counts[axis] > facts->max_group_counts[axis])
            return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "axis %d has %u work-groups, and the limit is %u", axis, counts[axis],
                             facts->max_group_counts[axis]);
        if (cluster > 1 && counts[axis] % cluster != 0)
            return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "clusters of %u do not divide the %u work-groups on axis %d", cluster,
                             counts[axis], axis);
    }
    if (!launch->code->info->uses_grid_barrier) return ZE_RESULT_SUCCESS;
    return check_grid_barrier(device, launch, counts, cooperative);
}

ze_result_t zest_launch_check(zest_device *device, const zest_launch *launch) {
    ZEST_TRY(zest_launch_check_group_size(device, launch->code, launch->group_size));
    return zest_launch_check_grid(device, launch, launch->group_count, launch->cooperative);
}

ze_result_t zest_kernel_create(zest_module *module, const ze_kernel_desc_t *desc,
                               zest_kernel **out_kernel) {
    zest_code *code;
    ZEST_TRY(zest_module_find_code(module, desc->pKernelName, &code));
    const zest_kernel_info *info = code->info;
    size_t head = zest_command_size(sizeof(zest_kernel));
    uint32_t size = zest_command_size(sizeof(zest_launch) + info->argument_bytes);
    zest_kernel *kernel = calloc(
        1, head + size +
               info->argument_count * (sizeof *kernel->bound_ids + sizeof *kernel->local_sizes));
    if (!kernel) return zest_out_of_memory();
    kernel->launch = (zest_launch *)((char *)kernel + head);
    kernel->bound_ids = (uint64_t *)((char *)kernel + head + size);
    kernel->local_sizes = (uint32_t *)(kernel->bound_ids + info->argument_count);
    kernel->module = module;
    kernel->device = module->device;

    *kernel->launch = (zest_launch){{.size = size, .kind = ZEST_COMMAND_LAUNCH},
                                    code,
                                    .group_size = {1, 1, 1},
                                    .cluster_size = {1, 1, 1}};
    if (info->required_group_size[0])
        memcpy(kernel->launch->group_size, info->required_group_size,
               sizeof info->required_group_size);
    place_local_arguments(kernel->launch, kernel->local_sizes);
    ze_result_t result =
        zest_launch_check_group_size(kernel->device, code, kernel->launch->group_size);
    if (result != ZE_RESULT_SUCCESS) {
        free(kernel);
        return result;
    }
    module->references++;
    *out_kernel = kernel;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_destroy(zest_kernel *kernel) {
    zest_module_release(kernel->module);
    free(kernel);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_set_argument(zest_kernel *kernel, uint32_t index, size_t size,
                                     const void *value) {
    ZEST_TRY(zest_launch_set_argument(kernel->launch, kernel->local_sizes, index, size, value));
    return zest_imitates_intel ? zest_imitate_binding(kernel, index) : ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_set_group_size(zest_kernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
    uint32_t *current = kernel->launch->group_size;
    if (x == current[0] && y == current[1] && z == current[2]) return ZE_RESULT_SUCCESS;
    uint32_t size[3] = {x, y, z};
    ZEST_TRY(zest_launch_check_group_size(kernel->device, kernel->launch->code, size));
    memcpy(current, size, sizeof size);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_set_global_offset(zest_kernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
    memcpy(kernel->launch->global_offset, (uint32_t[]){x, y, z},
           sizeof kernel->launch->global_offset);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_hint_scheduling(zest_kernel *kernel, ze_scheduling_hint_exp_desc_t *hint) {
    const zest_cluster_desc_t *cluster =
        zest_chained(hint->pNext, ZEST_STRUCTURE_TYPE_CLUSTER_DESC);
    if (!cluster) return ZE_RESULT_SUCCESS;
    ZEST_TRY(zest_require_extension(ZEST_EXTENSION_NAME));
    uint32_t size[3] = {cluster->clusterSizeX, cluster->clusterSizeY, cluster->clusterSizeZ};
    double groups = (double)size[0] * size[1] * size[2];
    uint32_t limit = kernel->device->facts.max_cluster_size;
    if (groups != 1 && (groups == 0 || groups > limit))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "the device's clusters have up to %u work-groups, not %u x %u x %u", limit,
                         size[0], size[1], size[2]);
    memcpy(kernel->launch->cluster_size, size, sizeof size);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_suggest_group_size(zest_kernel *kernel, uint32_t x, uint32_t y, uint32_t z,
                                           uint32_t *out_x, uint32_t *out_y, uint32_t *out_z) {
    if (!x || !y || !z)
        return zest_fail(ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION, "a global size is 0");
    const zest_code *code = kernel->launch->code;
    uint32_t size[3];
    memcpy(size, code->info->required_group_size, sizeof size);
    if (!size[0])
        kernel->device->backend->suggest_group_size(kernel->device, code, (uint32_t[]){x, y, z},
                                                    size);
    for (int axis = 0; axis < 3; axis++) {
        uint32_t limit = code->info->max_group_size[axis];
        if (!limit || size[axis] <= limit) continue;
        while (size[axis] % limit != 0) limit--;
        size[axis] = limit;
    }
    *out_x = size[0];
    *out_y = size[1];
    *out_z = size[2];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_suggest_cooperative_count(zest_kernel *kernel, uint32_t *out_count) {
    *out_count = cooperative_limit(kernel->device, kernel->launch);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_set_indirect_access(zest_kernel *kernel,
                                            ze_kernel_indirect_access_flags_t flags) {
    kernel->indirect_access |= flags;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_get_indirect_access(zest_kernel *kernel,
                                            ze_kernel_indirect_access_flags_t *out_flags) {
    *out_flags = kernel->indirect_access;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_set_cache_config(zest_kernel *kernel, ze_cache_config_flags_t flags) {
    (void)kernel, (void)flags; /* a hint, and devices size their caches by the launch */
    return ZE_RESULT_SUCCESS;
}

static uint32_t required_sub_group_size(const zest_code *code) {
    return code->info->required_sub_group_size ? code->sub_group_size : 0;
}

ze_result_t zest_kernel_get_attributes(zest_kernel *kernel, uint32_t *size, char **out_text) {
    const zest_code *code = kernel->launch->code;
    const uint32_t *group = code->info->required_group_size;
    char text[128] = "";
    int length = 0;
    if (group[0])
        length = snprintf(text, sizeof text, "reqd_work_group_size(%u,%u,%u)", group[0], group[1],
                          group[2]);
    if (required_sub_group_size(code))
        snprintf(text + length, sizeof text - length, "%sintel_reqd_sub_group_size(%u)",
                 length ? " " : "", code->sub_group_size);
    size_t room = *size;
    zest_give_text(text, &room, out_text ? *out_text : NULL);
    *size = (uint32_t)room;
    if (out_text && !*out_text && !(*out_text = strdup(text))) return zest_out_of_memory();
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_get_properties(zest_kernel *kernel, ze_kernel_properties_t *properties) {
    const zest_code *code = kernel->launch->code;
    const zest_kernel_info *info = code->info;
    zest_describe(properties, .numKernelArgs = info->argument_count,
                  .requiredGroupSizeX = info->required_group_size[0],
                  .requiredGroupSizeY = info->required_group_size[1],
                  .requiredGroupSizeZ = info->required_group_size[2],
                  .requiredSubgroupSize = required_sub_group_size(code),
                  .maxSubgroupSize = code->sub_group_size,
                  .maxNumSubgroups = (code->max_group_size - 1) / code->sub_group_size + 1,
                  .localMemSize = info->local_bytes, .privateMemSize = code->private_bytes);

    ze_kernel_preferred_group_size_properties_t *preferred =
        zest_chained(properties->pNext, ZE_STRUCTURE_TYPE_KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES);
    if (preferred) preferred->preferredMultiple = code->sub_group_size;
    ze_kernel_max_group_size_properties_ext_t *largest =
        zest_chained(properties->pNext, ZE_STRUCTURE_TYPE_KERNEL_MAX_GROUP_SIZE_EXT_PROPERTIES);
    if (largest) largest->maxGroupSize = code->max_group_size;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_kernel_get_name(zest_kernel *kernel, size_t *size, char *out_name) {
    zest_give_text(kernel->launch->code->info->name, size, out_name);
    return ZE_RESULT_SUCCESS;
}
