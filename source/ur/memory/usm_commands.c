/* The commands on unified shared memory and device globals, for queues and for graphs. */
#include "ur/memory/allocator.h"
#include "ur/memory/transfer.h"
#include "ur/progress.h"
#include "ur/result.h"

__attribute__((flatten)) ur_result_t urEnqueueUSMMemcpy(ur_queue_handle_t queue, bool blocking,
                                                        void *to, const void *from, size_t size,
                                                        uint32_t wait_count,
                                                        const ur_event_handle_t *waits,
                                                        ur_event_handle_t *out_event) {
    return zest_transfer_copy(ZEST_ON_QUEUE(UR_COMMAND_USM_MEMCPY, blocking), to, from, size);
}

ur_result_t urCommandBufferAppendUSMMemcpyExp(
    ur_exp_command_buffer_handle_t graph, void *to, const void *from, size_t size,
    uint32_t dependency_count, const ur_exp_command_buffer_sync_point_t *dependencies,
    uint32_t wait_count, const ur_event_handle_t *waits,
    ur_exp_command_buffer_sync_point_t *out_sync_point, ur_event_handle_t *out_event,
    ur_exp_command_buffer_command_handle_t *out_node) {
    return zest_transfer_copy(ZEST_IN_GRAPH(UR_COMMAND_USM_MEMCPY), to, from, size);
}

__attribute__((flatten)) ur_result_t urEnqueueUSMFill(ur_queue_handle_t queue, void *to,
                                                      size_t pattern_size, const void *pattern,
                                                      size_t size, uint32_t wait_count,
                                                      const ur_event_handle_t *waits,
                                                      ur_event_handle_t *out_event) {
    return zest_transfer_fill(ZEST_ON_QUEUE(UR_COMMAND_USM_FILL, false), to, pattern, pattern_size,
                              size);
}

ur_result_t urCommandBufferAppendUSMFillExp(ur_exp_command_buffer_handle_t graph, void *to,
                                            const void *pattern, size_t pattern_size, size_t size,
                                            uint32_t dependency_count,
                                            const ur_exp_command_buffer_sync_point_t *dependencies,
                                            uint32_t wait_count, const ur_event_handle_t *waits,
                                            ur_exp_command_buffer_sync_point_t *out_sync_point,
                                            ur_event_handle_t *out_event,
                                            ur_exp_command_buffer_command_handle_t *out_node) {
    return zest_transfer_fill(ZEST_IN_GRAPH(UR_COMMAND_USM_FILL), to, pattern, pattern_size, size);
}

static ur_result_t check_pitch(size_t pitch, size_t width, size_t height) {
    size_t size;
    if (pitch >= width && !__builtin_mul_overflow(pitch, height, &size)) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_SIZE,
                     "a pitch of %zu bytes does not suit %zu rows of %zu", pitch, height, width);
}

ur_result_t urEnqueueUSMMemcpy2D(ur_queue_handle_t queue, bool blocking, void *to, size_t to_pitch,
                                 const void *from, size_t from_pitch, size_t width, size_t height,
                                 uint32_t wait_count, const ur_event_handle_t *waits,
                                 ur_event_handle_t *out_event) {
    ZEST_TRY(check_pitch(to_pitch, width, height));
    ZEST_TRY(check_pitch(from_pitch, width, height));
    return zest_transfer_copy_box(ZEST_ON_QUEUE(UR_COMMAND_USM_MEMCPY_2D, blocking),
                                  (zest_box){to, to_pitch}, (zest_box){(char *)from, from_pitch},
                                  (ur_rect_region_t){width, height, 1});
}

ur_result_t urEnqueueUSMFill2D(ur_queue_handle_t queue, void *to, size_t pitch, size_t pattern_size,
                               const void *pattern, size_t width, size_t height,
                               uint32_t wait_count, const ur_event_handle_t *waits,
                               ur_event_handle_t *out_event) {
    ZEST_TRY(check_pitch(pitch, width, height));
    return zest_transfer_fill_rows(ZEST_ON_QUEUE(UR_COMMAND_USM_FILL_2D, false), to, pitch, pattern,
                                   pattern_size, width, height);
}

/* Only shared memory moves, so a hint about any other only waits and signals. */
static ur_result_t submit_hints(zest_request *request, const zest_command *hints, size_t count) {
    const char *memory = hints->range.memory;
    size_t size = hints->range.size;
    zest_allocation allocation;
    ZEST_TRY(zest_allocator_describe(zest_request_context(request)->usm, memory, &allocation));
    size_t offset = (uintptr_t)memory - (uintptr_t)allocation.base;
    if (allocation.base && (offset > allocation.size || size > allocation.size - offset))
        return zest_fail(UR_RESULT_ERROR_INVALID_SIZE,
                         "%zu bytes at offset %zu exceed an allocation of %zu", size, offset,
                         allocation.size);
    return zest_request_submit(request, hints,
                               size && allocation.type == UR_USM_TYPE_SHARED ? count : 0);
}

static ur_result_t prefetch(zest_request *request, const void *memory, size_t size) {
    return submit_hints(request, &(zest_command){ZEST_COMMAND_PREFETCH, .range = {memory, size}},
                        1);
}

ur_result_t urEnqueueUSMPrefetch(ur_queue_handle_t queue, const void *memory, size_t size,
                                 ur_usm_migration_flags_t flags, uint32_t wait_count,
                                 const ur_event_handle_t *waits, ur_event_handle_t *out_event) {
    (void)flags;
    return prefetch(ZEST_ON_QUEUE(UR_COMMAND_USM_PREFETCH, false), memory, size);
}

ur_result_t urCommandBufferAppendUSMPrefetchExp(
    ur_exp_command_buffer_handle_t graph, const void *memory, size_t size,
    ur_usm_migration_flags_t flags, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    (void)flags;
    return prefetch(ZEST_IN_GRAPH(UR_COMMAND_USM_PREFETCH), memory, size);
}

static ur_result_t advise(zest_request *request, const void *memory, size_t size,
                          ur_usm_advice_flags_t flags) {
    static const struct {
        ur_usm_advice_flags_t flag;
        ze_memory_advice_t advice;
    } known[] = {
        {UR_USM_ADVICE_FLAG_SET_READ_MOSTLY, ZE_MEMORY_ADVICE_SET_READ_MOSTLY},
        {UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY, ZE_MEMORY_ADVICE_CLEAR_READ_MOSTLY},
        {UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION, ZE_MEMORY_ADVICE_SET_PREFERRED_LOCATION},
        {UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION, ZE_MEMORY_ADVICE_CLEAR_PREFERRED_LOCATION},
        {UR_USM_ADVICE_FLAG_SET_NON_ATOMIC_MOSTLY, ZE_MEMORY_ADVICE_SET_NON_ATOMIC_MOSTLY},
        {UR_USM_ADVICE_FLAG_CLEAR_NON_ATOMIC_MOSTLY, ZE_MEMORY_ADVICE_CLEAR_NON_ATOMIC_MOSTLY},
        {UR_USM_ADVICE_FLAG_BIAS_CACHED, ZE_MEMORY_ADVICE_BIAS_CACHED},
        {UR_USM_ADVICE_FLAG_BIAS_UNCACHED, ZE_MEMORY_ADVICE_BIAS_UNCACHED},
    };
    zest_command hints[ZEST_COUNT(known)] = {{.range = {memory, size}}};
    size_t count = 0;
    for (size_t i = 0; i < ZEST_COUNT(known); i++)
        if (flags & known[i].flag)
            hints[count++] =
                (zest_command){ZEST_COMMAND_ADVISE, .range = {memory, size, known[i].advice}};
    return submit_hints(request, hints, count);
}

ur_result_t urEnqueueUSMAdvise(ur_queue_handle_t queue, const void *memory, size_t size,
                               ur_usm_advice_flags_t flags, ur_event_handle_t *out_event) {
    zest_request request = {queue, .work = {UR_COMMAND_USM_ADVISE, .out_event = out_event}};
    return advise(&request, memory, size, flags);
}

ur_result_t urCommandBufferAppendUSMAdviseExp(
    ur_exp_command_buffer_handle_t graph, const void *memory, size_t size,
    ur_usm_advice_flags_t flags, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    return advise(ZEST_IN_GRAPH(UR_COMMAND_USM_ADVISE), memory, size, flags);
}

static void release_program(void *program) {
    urProgramRelease(program);
}

/* One side is NULL, and stands for the global. The program outlasts the copy. */
static ur_result_t copy_global(zest_request *request, ur_program_handle_t program, const char *name,
                               size_t size, size_t offset, void *to, const void *from) {
    size_t total;
    void *start;
    ZEST_TRY(urProgramGetGlobalVariablePointer(zest_request_device(request), program, name, &total,
                                               &start));
    if (offset > total || size > total - offset)
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                         "%zu bytes at offset %zu exceed the %zu bytes of device global %s", size,
                         offset, total, name);
    char *global = (char *)start + offset;
    ur_result_t result = zest_transfer_copy(request, to ? to : global, from ? from : global, size);
    urProgramRetain(program);
    zest_context_defer(zest_request_context(request), (zest_cleanup){release_program, program});
    return result;
}

ur_result_t urEnqueueDeviceGlobalVariableWrite(ur_queue_handle_t queue, ur_program_handle_t program,
                                               const char *name, bool blocking, size_t size,
                                               size_t offset, const void *from, uint32_t wait_count,
                                               const ur_event_handle_t *waits,
                                               ur_event_handle_t *out_event) {
    return copy_global(ZEST_ON_QUEUE(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE, blocking), program,
                       name, size, offset, NULL, from);
}

ur_result_t urEnqueueDeviceGlobalVariableRead(ur_queue_handle_t queue, ur_program_handle_t program,
                                              const char *name, bool blocking, size_t size,
                                              size_t offset, void *to, uint32_t wait_count,
                                              const ur_event_handle_t *waits,
                                              ur_event_handle_t *out_event) {
    return copy_global(ZEST_ON_QUEUE(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ, blocking), program,
                       name, size, offset, to, NULL);
}
