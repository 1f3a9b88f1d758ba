#include "ur/kernel/binding.h"

#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

bool zest_arguments_equal(const zest_argument *a, const zest_argument *b) {
    if (a->size != b->size || a->kind != b->kind) return false;
    return a->kind == ZEST_ARGUMENT_BYTES ? memcmp(a->bytes, b->bytes, a->size) == 0
                                          : a->word == b->word;
}

void zest_argument_clear(zest_argument *owner) {
    if (owner->kind == ZEST_ARGUMENT_BYTES) free(owner->bytes);
    *owner = (zest_argument){0};
}

bool zest_argument_assign(zest_argument *owner, const zest_argument *value) {
    if (value->kind != ZEST_ARGUMENT_BYTES) {
        zest_argument_clear(owner);
        *owner = *value;
        return true;
    }
    if (owner->kind != ZEST_ARGUMENT_BYTES || owner->size != value->size) {
        zest_argument_clear(owner);
        void *bytes = malloc(value->size);
        if (!bytes) return false;
        *owner = (zest_argument){.bytes = bytes, value->size, ZEST_ARGUMENT_BYTES};
    }
    memcpy(owner->bytes, value->bytes, value->size);
    return true;
}

static void set_limits(zest_binding *binding, const zest_kernel_facts *facts, uint32_t max_total) {
    const ze_device_compute_properties_t *compute = &binding->device->compute;
    const ze_kernel_properties_t *properties = &binding->properties;
    uint32_t sizes[] = {compute->maxGroupSizeX, compute->maxGroupSizeY, compute->maxGroupSizeZ};
    uint32_t groups[] = {compute->maxGroupCountX, compute->maxGroupCountY, compute->maxGroupCountZ};
    uint32_t required[] = {properties->requiredGroupSizeX, properties->requiredGroupSizeY,
                           properties->requiredGroupSizeZ};
    for (int axis = 0; axis < 3; axis++) {
        uint32_t own = facts ? facts->max_group_size[axis] : 0;
        binding->max_size[axis] = own && own < sizes[axis] ? own : sizes[axis];
        binding->max_groups[axis] = groups[axis];
        binding->required_size[axis] = facts && facts->required_group_size[0]
                                           ? facts->required_group_size[axis]
                                           : required[axis];
        binding->shape.cluster[axis] = 1;
    }
    binding->max_total_size = max_total && max_total < compute->maxTotalGroupSize
                                  ? max_total
                                  : compute->maxTotalGroupSize;
}

ur_result_t zest_binding_create(zest_context *context, zest_device *device, ze_kernel_handle_t ze,
                                const zest_kernel_facts *facts, zest_binding **out_binding) {
    ze_kernel_max_group_size_properties_ext_t largest = {
        ZE_STRUCTURE_TYPE_KERNEL_MAX_GROUP_SIZE_EXT_PROPERTIES};
    ze_kernel_properties_t properties = {ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES, &largest};
    ZEST_TRY(ZEST_ZE(zeKernelGetProperties, ze, &properties));
    properties.pNext = NULL;

    uint32_t count = facts ? facts->parameter_count + (facts->emulates_clusters ? 2 : 0)
                           : properties.numKernelArgs;
    zest_binding *binding = calloc(1, sizeof *binding + count * sizeof(zest_argument));
    if (!binding) return zest_out_of_memory();
    binding->ze = ze;
    binding->context = context;
    binding->device = device;
    binding->properties = properties;
    binding->argument_count = count;
    set_limits(binding, facts, largest.maxGroupSize);
    *out_binding = binding;
    return UR_RESULT_SUCCESS;
}

static void forget_arguments(zest_binding *binding) {
    for (uint32_t i = 0; i < binding->argument_count; i++)
        zest_argument_clear(&binding->arguments[i]);
}

void zest_binding_destroy(zest_binding *binding) {
    if (binding->owns_ze) ZEST_ZE_DESTROY(zeKernelDestroy, binding->ze);
    forget_arguments(binding);
    free(binding);
}

/* The driver takes 32 bits. A divisor of the size serves as well, since it too is divided evenly.
 */
static uint32_t narrow(size_t size) {
    for (size_t factor = 2; size > UINT32_MAX && factor < 1 << 16;)
        if (size % factor == 0)
            size /= factor;
        else
            factor++;
    return size > UINT32_MAX ? 1 : (uint32_t)size;
}

ur_result_t zest_binding_suggest(zest_binding *binding, const size_t global[3],
                                 uint32_t out_size[3]) {
    ur_result_t result = UR_RESULT_SUCCESS;
    zest_lock_acquire(&binding->lock);
    uint32_t *size = binding->suggestion;
    size_t *known = binding->suggested_for;
    if (ZEST_UNLIKELY(known[0] != global[0] || known[1] != global[1] || known[2] != global[2])) {
        result = ZEST_ZE(zeKernelSuggestGroupSize, binding->ze, narrow(global[0]),
                         narrow(global[1]), narrow(global[2]), &size[0], &size[1], &size[2]);
        for (int axis = 0; axis < 3; axis++) {
            known[axis] = result ? 0 : global[axis];
            if (size[axis] > binding->max_size[axis]) size[axis] = binding->max_size[axis];
            while (size[axis] > 1 && global[axis] % size[axis]) size[axis]--;
        }
    }
    memcpy(out_size, size, sizeof binding->suggestion);
    zest_lock_release(&binding->lock);
    return result;
}

static bool differ(const uint32_t a[3], const uint32_t b[3]) {
    return (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]);
}

__attribute__((noinline)) static ur_result_t bind_shape(zest_binding *binding,
                                                        const zest_shape *shape) {
    zest_shape *bound = &binding->shape;
    if (differ(bound->group_size, shape->group_size)) {
        bound->group_size[0] = 0; /* a driver may keep a size that it refuses */
        ZEST_TRY(ZEST_ZE(zeKernelSetGroupSize, binding->ze, ZEST_AXES(shape->group_size)));
        memcpy(bound->group_size, shape->group_size, sizeof bound->group_size);
    }
    if (differ(bound->offset, shape->offset)) {
        ZEST_TRY(ZEST_ZE(zeKernelSetGlobalOffsetExp, binding->ze, ZEST_AXES(shape->offset)));
        memcpy(bound->offset, shape->offset, sizeof bound->offset);
    }
    if (differ(bound->cluster, shape->cluster)) {
        zest_cluster_desc_t cluster = {ZEST_STRUCTURE_TYPE_CLUSTER_DESC, NULL,
                                       ZEST_AXES(shape->cluster)};
        ze_scheduling_hint_exp_desc_t hint = {ZE_STRUCTURE_TYPE_SCHEDULING_HINT_EXP_DESC, &cluster};
        ZEST_TRY(ZEST_ZE(zeKernelSchedulingHintExp, binding->ze, &hint));
        memcpy(bound->cluster, shape->cluster, sizeof bound->cluster);
    }
    return UR_RESULT_SUCCESS;
}

__attribute__((noinline)) static ur_result_t bind_rare(zest_binding *binding, uint32_t index,
                                                       const zest_argument *argument) {
    zest_argument *bound = &binding->arguments[index];
    if (argument->kind == ZEST_ARGUMENT_UNSET || zest_arguments_equal(bound, argument))
        return UR_RESULT_SUCCESS;
    ur_result_t result = ZEST_ZE(zeKernelSetArgumentValue, binding->ze, index, argument->size,
                                 zest_argument_value(argument));
    if (result || !zest_argument_assign(bound, argument)) zest_argument_clear(bound);
    return result;
}

static inline ur_result_t bind(zest_binding *binding, const zest_launch *launch) {
    /* Setting a pointer binds its allocation, and the same address may now be another one. */
    uint64_t generation = atomic_load_explicit(&zest_usm_generation, memory_order_relaxed);
    if (ZEST_UNLIKELY(generation != binding->usm_generation || binding->context->exposed ||
                      binding->exposed)) {
        for (uint32_t i = 0; i < binding->argument_count; i++)
            if (binding->exposed || binding->arguments[i].size == sizeof(void *))
                zest_argument_clear(&binding->arguments[i]);
        if (binding->exposed) binding->shape.group_size[0] = 0;
        binding->usm_generation = generation;
    }

    const zest_argument *argument = launch->arguments;
    zest_argument *bound = binding->arguments;
    for (uint32_t i = 0, count = binding->argument_count; i < count; i++, argument++, bound++) {
        if (ZEST_UNLIKELY(argument->kind != bound->kind || argument->size != bound->size ||
                          argument->kind == ZEST_ARGUMENT_BYTES)) {
            ZEST_TRY(bind_rare(binding, i, argument));
        } else if (argument->word != bound->word) {
            ZEST_TRY(
                ZEST_ZE(zeKernelSetArgumentValue, binding->ze, i, argument->size, &argument->word));
            bound->word = argument->word;
        }
    }
    const zest_shape *shape = &launch->shape;
    if (ZEST_LIKELY(!(differ(binding->shape.group_size, shape->group_size) |
                      differ(binding->shape.offset, shape->offset) |
                      differ(binding->shape.cluster, shape->cluster))))
        return UR_RESULT_SUCCESS;
    return bind_shape(binding, shape);
}

ur_result_t zest_launch_bind(const zest_launch *launch) {
    zest_lock_acquire(&launch->binding->lock);
    ur_result_t result = bind(launch->binding, launch);
    zest_lock_release(&launch->binding->lock);
    return result;
}

__attribute__((noinline)) ur_result_t zest_launch_cooperative_limit(const zest_launch *launch,
                                                                    uint32_t *out_limit) {
    zest_binding *binding = launch->binding;
    zest_lock_acquire(&binding->lock);
    ur_result_t result = bind(binding, launch);
    if (!result) result = ZEST_ZE(zeKernelSuggestMaxCooperativeGroupCount, binding->ze, out_limit);
    zest_lock_release(&binding->lock);
    return result;
}

ur_result_t zest_launch_append(const zest_launch *launch, ze_command_list_handle_t list,
                               const zest_sync *sync) {
    zest_binding *binding = launch->binding;
    ze_group_count_t groups = {ZEST_AXES(launch->shape.groups)};
    zest_lock_acquire(&binding->lock);
    ur_result_t result = bind(binding, launch);
    if (ZEST_LIKELY(!result && !launch->is_cooperative))
        result = ZEST_ZE(zeCommandListAppendLaunchKernel, list, binding->ze, &groups, sync->signal,
                         sync->wait_count, sync->waits);
    else if (!result)
        result = ZEST_ZE(zeCommandListAppendLaunchCooperativeKernel, list, binding->ze, &groups,
                         sync->signal, sync->wait_count, sync->waits);
    zest_lock_release(&binding->lock);
    return result;
}

size_t zest_launch_size(const zest_launch *launch) {
    uint32_t count = launch->binding->argument_count;
    size_t size = sizeof *launch + count * sizeof(zest_argument);
    for (uint32_t i = 0; i < count; i++)
        if (launch->arguments[i].kind == ZEST_ARGUMENT_BYTES)
            size += zest_whole_words(launch->arguments[i].size);
    return size;
}

zest_launch *zest_launch_copy(const zest_launch *launch, void *payload) {
    uint32_t count = launch->binding->argument_count;
    zest_launch *copy = payload;
    *copy = *launch;
    copy->arguments = (zest_argument *)(copy + 1);
    char *bytes = (char *)(copy->arguments + count);
    for (uint32_t i = 0; i < count; i++) {
        const zest_argument *argument = &launch->arguments[i];
        copy->arguments[i] = (zest_argument){{argument->word}, argument->size, argument->kind};
        if (argument->kind != ZEST_ARGUMENT_BYTES) continue;
        copy->arguments[i].bytes = memcpy(bytes, argument->bytes, argument->size);
        bytes += zest_whole_words(argument->size);
    }
    return copy;
}
