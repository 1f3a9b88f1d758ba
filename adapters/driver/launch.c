/* Appends launches. */
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/kernel.h"
#include "driver/list.h"
#include "driver/memory.h"
#include "driver/mutable.h"
#include "driver/report.h"

#include <string.h>

static const zest_device *root_of(const zest_device *device) {
    return device->parent ? device->parent : device;
}

static ze_result_t admit(zest_list *list, const zest_kernel *kernel, const uint32_t counts[3],
                         bool cooperative) {
    const zest_kernel_info *info = kernel->launch->code->info;
    if (list->group != ZEST_COMPUTE_GROUP)
        return zest_fail(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
                         "a copy-only list cannot run kernel %s", info->name);
    if (kernel->device != list->device && root_of(kernel->device) != root_of(list->device))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "%s was built for another device",
                         info->name);
    ZEST_TRY(zest_launch_check_grid(list->device, kernel->launch, counts, cooperative));
    if (zest_imitates_intel) ZEST_TRY(zest_imitate_residency(kernel));
    if (!info->uses_messages) return ZE_RESULT_SUCCESS;
    list->recording.prints = true;
    return list->ring ? zest_report_prepare_messages(list->ring) : ZE_RESULT_SUCCESS;
}

static ze_result_t append(zest_list *list, const zest_kernel *kernel,
                          const ze_group_count_t *counts, bool cooperative,
                          const zest_events *events) {
    ZEST_TRY(admit(list, kernel,
                   (uint32_t[]){counts->groupCountX, counts->groupCountY, counts->groupCountZ},
                   cooperative));
    uint32_t size = kernel->launch->header.size;
    if (list->is_mutable) ZEST_TRY(zest_mutable_prepare(list, kernel, &size));
    void *place;
    ZEST_TRY(zest_list_begin(list, size, events, &place));
    zest_launch *launch = memcpy(place, kernel->launch, kernel->launch->header.size);
    launch->header.size = size;
    launch->cooperative = cooperative;
    zest_launch_set_counts(launch, counts);
    zest_launch_prepare(list->device, launch, events->signal);
    if (list->is_mutable) zest_mutable_bind(list, kernel);
    return zest_list_end(list, size, events);
}

ze_result_t zest_append_launch(zest_list *list, zest_kernel *kernel, const ze_group_count_t *counts,
                               zest_event *signal, uint32_t wait_count, zest_event **waits) {
    return append(list, kernel, counts, false, &(zest_events){signal, wait_count, waits});
}

ze_result_t zest_append_cooperative_launch(zest_list *list, zest_kernel *kernel,
                                           const ze_group_count_t *counts, zest_event *signal,
                                           uint32_t wait_count, zest_event **waits) {
    return append(list, kernel, counts, true, &(zest_events){signal, wait_count, waits});
}

static ze_result_t require_host_access(const zest_list *list, const void *pointer) {
    if (list->device->facts.system_memory ||
        zest_memory_find(list->device->driver, pointer).type != ZE_MEMORY_TYPE_DEVICE)
        return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                     "the counts of an indirect launch must be in host or shared memory");
}

ze_result_t zest_append_indirect_launches(zest_list *list, uint32_t count, zest_kernel **kernels,
                                          const uint32_t *launch_count,
                                          const ze_group_count_t *counts, zest_event *signal,
                                          uint32_t wait_count, zest_event **waits) {
    ZEST_TRY(require_host_access(list, launch_count));
    ZEST_TRY(require_host_access(list, counts));
    ZEST_TRY(zest_mutable_refuse_pending_id(list));
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        /* The counts are not known yet, so this refuses clusters and the grid barrier. */
        ZEST_TRY(admit(list, kernels[i], (uint32_t[]){1, 1, 1}, false));
        size += sizeof(zest_read_counts) + kernels[i]->launch->header.size;
    }
    zest_events events = {signal, wait_count, waits};
    void *place;
    ZEST_TRY(zest_list_begin(list, size, &events, &place));
    for (uint32_t i = 0; i < count; i++) {
        zest_read_counts *read = place;
        *read = (zest_read_counts){
            {.size = sizeof *read, .kind = ZEST_COMMAND_READ_COUNTS}, &counts[i], launch_count, i};
        place = mempcpy(read + 1, kernels[i]->launch, kernels[i]->launch->header.size);
    }
    return zest_list_end(list, size, &events);
}

ze_result_t zest_append_indirect_launch(zest_list *list, zest_kernel *kernel,
                                        const ze_group_count_t *counts, zest_event *signal,
                                        uint32_t wait_count, zest_event **waits) {
    return zest_append_indirect_launches(list, 1, &kernel, NULL, counts, signal, wait_count, waits);
}
