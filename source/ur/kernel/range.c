/* From the sizes that a program gives to the shape of a launch. */
#include "ur/kernel/launch.h"
#include "ur/queue.h"
#include "ur/result.h"

#define SIZES "%zu x %zu x %zu"
#define AXES(array) (size_t)(array)[0], (size_t)(array)[1], (size_t)(array)[2]

static inline void pad(const size_t *given, uint32_t dimensions, size_t rest, size_t out_sizes[3]) {
    out_sizes[0] = given[0];
    out_sizes[1] = dimensions > 1 ? given[1] : rest;
    out_sizes[2] = dimensions > 2 ? given[2] : rest;
}

ur_result_t zest_check_dimensions(uint32_t dimensions) {
    if (ZEST_LIKELY(dimensions >= 1 && dimensions <= 3)) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
                     "a range has 1 to 3 dimensions, not %u", dimensions);
}

static ur_result_t choose_size(zest_binding *binding, const size_t global[3], size_t out_size[3]) {
    uint32_t suggestion[3];
    const uint32_t *size = binding->required_size;
    if (!size[0]) {
        ZEST_TRY(zest_binding_suggest(binding, global, suggestion));
        size = suggestion;
    }
    for (int axis = 0; axis < 3; axis++) out_size[axis] = size[axis];
    return UR_RESULT_SUCCESS;
}

static inline bool is_within_limits(const zest_binding *binding, const size_t size[3]) {
    return size[0] - 1 < binding->max_size[0] && size[1] - 1 < binding->max_size[1] &&
           size[2] - 1 < binding->max_size[2] &&
           size[0] * size[1] * size[2] <= binding->max_total_size;
}

static inline bool is_as_required(const zest_binding *binding, const size_t size[3]) {
    const uint32_t *required = binding->required_size;
    return !required[0] ||
           (size[0] == required[0] && size[1] == required[1] && size[2] == required[2]);
}

__attribute__((cold, noinline)) static ur_result_t refuse_size(const zest_binding *binding,
                                                               const zest_kernel *kernel,
                                                               const size_t global[3],
                                                               const size_t size[3]) {
    ur_result_t code = UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE;
    if (!is_as_required(binding, size))
        return zest_fail(code, "the work-group size is " SIZES ", but " SIZES " is required by %s",
                         AXES(size), AXES(binding->required_size), kernel->name);
    if (!is_within_limits(binding, size))
        return zest_fail(code,
                         "the work-group size is " SIZES ", but at most " SIZES
                         ", and from 1 to %u work-items in all, is allowed for %s",
                         AXES(size), AXES(binding->max_size), binding->max_total_size,
                         kernel->name);
    if (global[0] % size[0] || global[1] % size[1] || global[2] % size[2])
        return zest_fail(code,
                         "the work-group size " SIZES " does not divide the range " SIZES " of %s",
                         AXES(size), AXES(global), kernel->name);
    return zest_fail(code, "the range " SIZES " has more than " SIZES " work-groups of " SIZES,
                     AXES(global), AXES(binding->max_groups), AXES(size));
}

static inline bool divide(size_t global, size_t size, uint32_t limit, uint32_t *out_groups) {
    size_t groups = size & (size - 1) ? global / size : global >> __builtin_ctzl(size);
    *out_groups = (uint32_t)groups;
    return groups * size == global && groups <= limit;
}

__attribute__((noinline)) static ur_result_t set_offset(zest_launch *launch,
                                                        const size_t offset[3]) {
    if ((offset[0] | offset[1] | offset[2]) > UINT32_MAX)
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                         "the offset " SIZES " does not fit Level Zero's 32 bits", AXES(offset));
    if (!launch->binding->device->platform->has.global_offset)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "the driver has no global offsets");
    for (int axis = 0; axis < 3; axis++) launch->shape.offset[axis] = (uint32_t)offset[axis];
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_launch_set_range(zest_launch *launch, const zest_kernel *kernel,
                                  const zest_range *range) {
    ZEST_TRY(zest_check_dimensions(range->dimensions));
    zest_binding *binding = launch->binding;
    zest_shape *shape = &launch->shape;
    *shape = (zest_shape){.group_size = {1, 1, 1}, .cluster = {1, 1, 1}};
    size_t global[3], size[3], offset[3];
    if (range->offset) {
        pad(range->offset, range->dimensions, 0, offset);
        if (offset[0] | offset[1] | offset[2]) ZEST_TRY(set_offset(launch, offset));
    }
    pad(range->global, range->dimensions, 1, global);
    if (ZEST_UNLIKELY(!global[0] || !global[1] || !global[2])) return UR_RESULT_SUCCESS;
    if (range->local)
        pad(range->local, range->dimensions, 1, size);
    else
        ZEST_TRY(choose_size(binding, global, size));

    if (ZEST_UNLIKELY(!is_within_limits(binding, size) || !is_as_required(binding, size) ||
                      !divide(global[0], size[0], binding->max_groups[0], &shape->groups[0]) ||
                      !divide(global[1], size[1], binding->max_groups[1], &shape->groups[1]) ||
                      !divide(global[2], size[2], binding->max_groups[2], &shape->groups[2])))
        return refuse_size(binding, kernel, global, size);
    shape->group_size[0] = (uint32_t)size[0];
    shape->group_size[1] = (uint32_t)size[1];
    shape->group_size[2] = (uint32_t)size[2];
    return UR_RESULT_SUCCESS;
}

ur_result_t urKernelGetSuggestedLocalWorkSize(ur_kernel_handle_t kernel, ur_queue_handle_t queue,
                                              uint32_t dimensions, const size_t *offset,
                                              const size_t *global, size_t *out_size) {
    (void)offset;
    ZEST_TRY(zest_check_dimensions(dimensions));
    zest_binding *binding;
    ZEST_TRY(zest_kernel_binding(kernel, zest_queue_device(queue), &binding));
    size_t padded[3], size[3] = {1, 1, 1};
    pad(global, dimensions, 1, padded);
    if (padded[0] && padded[1] && padded[2]) ZEST_TRY(choose_size(binding, padded, size));
    for (uint32_t axis = 0; axis < dimensions; axis++) out_size[axis] = size[axis];
    return UR_RESULT_SUCCESS;
}
