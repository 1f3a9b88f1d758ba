/* Launches on a queue, with clusters and cooperation. */
#include "ur/kernel/launch.h"

#include "ur/buffer.h"
#include "ur/cluster_fallback.h"
#include "ur/queue/state.h"
#include "ur/result.h"

#include <string.h>

#define SIZES "%u x %u x %u"

static uint64_t volume(const uint32_t sizes[3]) {
    uint64_t product;
    return __builtin_mul_overflow((uint64_t)sizes[0] * sizes[1], sizes[2], &product) ? UINT64_MAX
                                                                                     : product;
}

ur_result_t zest_launch_check_arguments(const zest_launch *launch, const zest_kernel *kernel) {
    const zest_binding *binding = launch->binding;
    uint64_t local_bytes = binding->properties.localMemSize;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const zest_argument *argument = &launch->arguments[i];
        if (argument->kind == ZEST_ARGUMENT_LOCAL) local_bytes += argument->size;
        if (argument->kind == ZEST_ARGUMENT_UNSET && kernel->facts && !binding->exposed)
            return zest_fail(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
                             "argument %u of kernel %s is not set", i, kernel->name);
    }
    uint32_t limit = binding->device->compute.maxSharedLocalMemory;
    if (local_bytes <= limit) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_OUT_OF_RESOURCES,
                     "the device has %u bytes of local memory, but %lu are needed by %s", limit,
                     local_bytes, kernel->name);
}

ur_result_t zest_launch_check_cooperation(const zest_launch *launch, const zest_kernel *kernel) {
    if (!launch->is_cooperative || zest_launch_is_empty(launch)) return UR_RESULT_SUCCESS;
    uint32_t limit = 0;
    ZEST_TRY(zest_launch_cooperative_limit(launch, &limit));
    if (volume(launch->shape.groups) <= limit) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_ADAPTER_SPECIFIC,
                     "at most %u work-groups can run together, but " SIZES
                     " must for the barrier in %s",
                     limit, ZEST_AXES(launch->shape.groups), kernel->name);
}

void zest_launch_hide_clusters(const uint32_t cluster[3], void *counters,
                               zest_argument out_hidden[2]) {
    out_hidden[0] = (zest_argument){{zest_cluster_shape(cluster)}, 8, ZEST_ARGUMENT_WORD};
    out_hidden[1] = (zest_argument){{(uintptr_t)counters}, sizeof counters, ZEST_ARGUMENT_WORD};
}

/* What a settled kernel does not need. A kernel with the grid barrier is always cooperative. */
__attribute__((noinline)) static ur_result_t settle(zest_kernel *kernel, zest_launch *launch) {
    ZEST_TRY(zest_launch_check_arguments(launch, kernel));
    launch->is_cooperative = zest_kernel_uses(kernel, ZEST_USES_GRID_BARRIER);
    bool is_plain = !launch->is_cooperative && !kernel->bindings->next;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        zest_argument *argument = &kernel->arguments[i];
        is_plain &= argument->kind == ZEST_ARGUMENT_WORD || argument->kind == ZEST_ARGUMENT_BYTES;
        if (argument->kind == ZEST_ARGUMENT_BUFFER)
            ZEST_TRY(zest_buffer_address(kernel->uses[i].buffer, launch->binding->device,
                                         &argument->bytes));
    }
    if (kernel->facts && kernel->facts->emulates_clusters) {
        zest_launch_hide_clusters(launch->shape.cluster, NULL,
                                  kernel->arguments + kernel->parameter_count);
        is_plain = false;
    }
    kernel->is_settled = is_plain;
    return zest_launch_check_cooperation(launch, kernel);
}

ur_result_t zest_launch_describe(zest_kernel *kernel, zest_device *device, const zest_range *range,
                                 zest_launch *out_launch) {
    ZEST_TRY(zest_kernel_binding_locked(kernel, device, &out_launch->binding));
    out_launch->arguments = kernel->arguments;
    out_launch->is_cooperative = false;
    ZEST_TRY(zest_launch_set_range(out_launch, kernel, range));
    return ZEST_LIKELY(kernel->is_settled) ? UR_RESULT_SUCCESS : settle(kernel, out_launch);
}

static inline ur_result_t submit_work(zest_queue *queue, const zest_kernel *kernel,
                                      const zest_work *work) {
    if (ZEST_LIKELY(kernel->is_settled || !kernel->has_buffers))
        return zest_queue_submit(queue, work);
    return zest_queue_submit_using(queue, work, 0, NULL, kernel->uses, kernel->parameter_count);
}

static inline ur_result_t submit(zest_queue *queue, const zest_kernel *kernel,
                                 const zest_launch *launch, zest_work work) {
    zest_command command;
    command.kind = ZEST_COMMAND_LAUNCH;
    command.launch = launch;
    work.commands = &command;
    return submit_work(queue, kernel, &work);
}

typedef struct options {
    uint32_t cluster[3];
    bool is_cooperative;
} options;

/* SYCL reverses a range's axes for us, but not a cluster's. */
static ur_result_t read_options(const ur_kernel_launch_property_t *properties, uint32_t count,
                                uint32_t dimensions, options *out_options) {
    *out_options = (options){{1, 1, 1}};
    for (const ur_kernel_launch_property_t *next = properties; next < properties + count; next++) {
        switch (next->id) {
        case UR_KERNEL_LAUNCH_PROPERTY_ID_CLUSTER_DIMENSION:
            for (uint32_t axis = 0; axis < 3 && dimensions <= 3; axis++)
                out_options->cluster[axis] = axis < dimensions
                                                 ? next->value.clusterDim[dimensions - 1 - axis]
                                                 : next->value.clusterDim[axis] ?: 1;
            break;
        case UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE:
            out_options->is_cooperative = next->value.cooperative;
            break;
        case UR_KERNEL_LAUNCH_PROPERTY_ID_WORK_GROUP_MEMORY:
            if (!next->value.workgroup_mem_size) break;
            return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                             "Level Zero takes work-group memory only as a kernel's argument");
        case UR_KERNEL_LAUNCH_PROPERTY_ID_IGNORE:
        case UR_KERNEL_LAUNCH_PROPERTY_ID_OPPORTUNISTIC_QUEUE_SERIALIZE: break;
        default:
            return zest_fail(UR_RESULT_ERROR_INVALID_ENUMERATION, "launch property %d is unknown",
                             next->id);
        }
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t check_cluster_size(const zest_device *device, const uint32_t cluster[3]) {
    uint32_t limit =
        device->platform->has.zest ? device->zest.maxClusterSize : ZEST_MAX_EMULATED_CLUSTER_SIZE;
    if (volume(cluster) == 1 || (volume(cluster) && volume(cluster) <= limit))
        return UR_RESULT_SUCCESS;
    if (!limit)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "%s has no clusters",
                         device->properties.name);
    return zest_fail(UR_RESULT_ERROR_ADAPTER_SPECIFIC,
                     "a cluster has 1 to %u work-groups, not " SIZES " (fastest axis first)", limit,
                     ZEST_AXES(cluster));
}

/* With no group size given, one is chosen for a cluster's share of the range. */
static ur_result_t describe_clusters(zest_kernel *kernel, zest_queue *queue, zest_range range,
                                     const uint32_t cluster[3], zest_launch *launch) {
    size_t share[3], size[3];
    if (!range.local && range.dimensions <= 3) {
        for (uint32_t axis = 0; axis < range.dimensions; axis++)
            share[axis] =
                range.global[axis] / (range.global[axis] % cluster[axis] ? 1 : cluster[axis]);
        ZEST_TRY(zest_kernel_binding_locked(kernel, queue->engine.device, &launch->binding));
        ZEST_TRY(
            zest_launch_set_range(launch, kernel, &(zest_range){range.dimensions, NULL, share}));
        for (int axis = 0; axis < 3; axis++) size[axis] = launch->shape.group_size[axis];
        range.local = size;
    }
    ZEST_TRY(zest_launch_describe(kernel, queue->engine.device, &range, launch));
    const uint32_t *groups = launch->shape.groups;
    if (groups[0] % cluster[0] || groups[1] % cluster[1] || groups[2] % cluster[2])
        return zest_fail(UR_RESULT_ERROR_ADAPTER_SPECIFIC,
                         "a cluster of " SIZES " does not divide " SIZES
                         " work-groups (fastest axis first)",
                         ZEST_AXES(cluster), ZEST_AXES(groups));
    return UR_RESULT_SUCCESS;
}

/* Without Zest's extension, clusters are a matter of hidden arguments, and their barrier needs a
 * cooperative launch. */
static ur_result_t submit_emulated(zest_queue *queue, zest_kernel *kernel, zest_launch *launch,
                                   const uint32_t cluster[3], const zest_work *work) {
    zest_argument *hidden = kernel->arguments + kernel->parameter_count;
    if (!zest_kernel_uses(kernel, ZEST_USES_CLUSTER_BARRIER) || volume(cluster) == 1 ||
        zest_launch_is_empty(launch)) {
        zest_launch_hide_clusters(cluster, NULL, hidden);
        return submit(queue, kernel, launch, *work);
    }
    launch->is_cooperative = true;
    ZEST_TRY(zest_launch_check_cooperation(launch, kernel));
    void *counters;
    size_t size = volume(launch->shape.groups) / volume(cluster) * sizeof(uint32_t);
    ZEST_TRY(zest_usm_allocate(queue->context, queue->engine.device, UR_USM_TYPE_DEVICE, size,
                               &counters));
    zest_launch_hide_clusters(cluster, counters, hidden);
    zest_command commands[] = {{ZEST_COMMAND_FILL, .fill = {counters, "", 1, size}},
                               {ZEST_COMMAND_LAUNCH, .launch = launch}};
    zest_work both = *work;
    both.commands = commands;
    both.command_count = ZEST_COUNT(commands);
    ur_result_t result = submit_work(queue, kernel, &both);
    zest_usm_free(queue->context, counters);
    return result;
}

__attribute__((noinline)) static ur_result_t
launch_with_options(zest_queue *queue, zest_kernel *kernel, const zest_range *range,
                    const ur_kernel_launch_property_t *properties, uint32_t count,
                    const zest_work *work) {
    zest_device *device = queue->engine.device;
    options chosen;
    zest_launch launch;
    if (!properties)
        return zest_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the launch properties are null");
    ZEST_TRY(read_options(properties, count, range->dimensions, &chosen));
    ZEST_TRY(check_cluster_size(device, chosen.cluster));
    ZEST_TRY(describe_clusters(kernel, queue, *range, chosen.cluster, &launch));
    launch.is_cooperative |= chosen.is_cooperative;
    if (kernel->facts && kernel->facts->emulates_clusters)
        return submit_emulated(queue, kernel, &launch, chosen.cluster, work);
    if (device->platform->has.zest)
        memcpy(launch.shape.cluster, chosen.cluster, sizeof chosen.cluster);
    return submit(queue, kernel, &launch, *work);
}

__attribute__((cold)) static ur_result_t refuse_queue(const zest_queue *queue) {
    if (queue->runs_kernels)
        return zest_fail(UR_RESULT_ERROR_INVALID_CONTEXT, "the kernel is of another context");
    return zest_fail(UR_RESULT_ERROR_INVALID_QUEUE,
                     "the queue is on a copy engine (group %u), which runs no kernels",
                     queue->engine.group);
}

__attribute__((flatten)) ur_result_t urEnqueueKernelLaunch(
    ur_queue_handle_t queue, ur_kernel_handle_t kernel, uint32_t dimensions, const size_t *offset,
    const size_t *global, const size_t *local, uint32_t property_count,
    const ur_kernel_launch_property_t *properties, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_event_handle_t *out_event) {
    if (ZEST_UNLIKELY(!queue->runs_kernels || kernel->context->ze != queue->context->ze))
        return refuse_queue(queue);
    zest_range range = {dimensions, offset, global, local};
    zest_work work = {UR_COMMAND_KERNEL_LAUNCH, 1, NULL, wait_count, waits, out_event};
    zest_launch launch;
    ur_result_t result;
    zest_lock_acquire(&kernel->lock);
    if (ZEST_UNLIKELY(property_count))
        result = launch_with_options(queue, kernel, &range, properties, property_count, &work);
    else
        result = zest_launch_describe(kernel, queue->engine.device, &range, &launch)
                     ?: submit(queue, kernel, &launch, work);
    zest_lock_release(&kernel->lock);
    return result;
}

/* Memory that the caller will add goes to the kernel's first local argument, if it has one. */
static ur_result_t count_cooperating(zest_kernel *kernel, zest_launch *launch, size_t local_bytes,
                                     uint32_t *out_count) {
    zest_argument arguments[launch->binding->argument_count + 1];
    memset(arguments, 0, sizeof arguments);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        bool is_local = kernel->facts ? kernel->facts->parameters[i].kind == ZEST_PARAMETER_LOCAL
                                      : kernel->arguments[i].kind == ZEST_ARGUMENT_LOCAL;
        if (!is_local) continue;
        uint32_t size = local_bytes ? (uint32_t)local_bytes : kernel->arguments[i].size;
        arguments[i] = (zest_argument){{0}, size ?: 1, ZEST_ARGUMENT_LOCAL};
        local_bytes = local_bytes ? 1 : 0;
    }
    launch->arguments = arguments;
    return zest_launch_cooperative_limit(launch, out_count);
}

ur_result_t urKernelSuggestMaxCooperativeGroupCount(ur_kernel_handle_t kernel,
                                                    ur_device_handle_t device, uint32_t dimensions,
                                                    const size_t *local, size_t local_bytes,
                                                    uint32_t *out_count) {
    zest_launch launch = {0};
    ZEST_TRY(zest_kernel_binding(kernel, device, &launch.binding));
    ZEST_TRY(zest_launch_set_range(&launch, kernel, &(zest_range){dimensions, NULL, local, local}));
    *out_count = 0;
    if (local_bytes > device->compute.maxSharedLocalMemory) return UR_RESULT_SUCCESS;
    zest_lock_acquire(&kernel->lock);
    ur_result_t result = count_cooperating(kernel, &launch, local_bytes, out_count);
    zest_lock_release(&kernel->lock);
    return result;
}
