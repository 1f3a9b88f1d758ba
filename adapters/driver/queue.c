/* Command queues and their fences. */
#include "driver/context.h"
#include "driver/entries.h"
#include "driver/list.h"
#include "driver/wait.h"

#include <stdlib.h>

struct _ze_command_queue_handle_t {
    zest_context *context;
    zest_ring *ring;
    pthread_mutex_t writer_lock;
    uint32_t group, index;
    bool synchronous;
};

struct _ze_fence_handle_t {
    zest_queue *queue;
    _Atomic zest_mark mark;
};

ze_result_t zest_queue_create(zest_context *context, zest_device *device,
                              const ze_command_queue_desc_t *desc, zest_queue **out_queue) {
    ZEST_TRY(zest_context_check_device(context, device));
    zest_queue *queue = calloc(1, sizeof *queue);
    if (!queue) return zest_out_of_memory();
    ze_result_t result = zest_engine_take_ring(device, desc, &queue->ring);
    if (result != ZE_RESULT_SUCCESS) {
        free(queue);
        return result;
    }
    queue->context = context;
    queue->writer_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    queue->group = desc->ordinal;
    queue->index = desc->index;
    queue->synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    zest_context_retain(context);
    *out_queue = queue;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_queue_destroy(zest_queue *queue) {
    zest_submit_finish(queue->ring);
    zest_context_release(queue->context);
    free(queue);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t submit_fence(zest_ring *ring, zest_fence *fence) {
    zest_command nothing = {.size = sizeof nothing, .kind = ZEST_COMMAND_NOTHING, .observed = true};
    ZEST_TRY(zest_submit_reserve(ring, 0, sizeof nothing));
    *(zest_command *)zest_submit_open(ring, NULL) = nothing;
    zest_submit_close(ring, sizeof nothing, NULL);
    fence->mark = ring->origin | ring->written;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t execute_locked(zest_ring *ring, uint32_t count, zest_list **lists,
                                  zest_fence *fence) {
    ZEST_TRY(zest_lists_check(ring, count, lists));
    ze_result_t result = zest_lists_submit(ring, count, lists);
    if (result == ZE_RESULT_SUCCESS && fence) result = submit_fence(ring, fence);
    zest_submit_publish(ring);
    return result;
}

ze_result_t zest_queue_execute(zest_queue *queue, uint32_t count, zest_list **lists,
                               zest_fence *fence) {
    if (fence && fence->queue != queue)
        return zest_fail(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                         "the fence belongs to another queue");
    pthread_mutex_lock(&queue->writer_lock);
    ze_result_t result = execute_locked(queue->ring, count, lists, fence);
    pthread_mutex_unlock(&queue->writer_lock);
    if (result != ZE_RESULT_SUCCESS || !queue->synchronous) return result;
    return zest_queue_synchronize(queue, ZEST_FOREVER);
}

ze_result_t zest_queue_synchronize(zest_queue *queue, uint64_t timeout) {
    return zest_synchronize((zest_condition){.mark = zest_ring_end(queue->ring)}, timeout);
}

ze_result_t zest_queue_get_ordinal(zest_queue *queue, uint32_t *out_ordinal) {
    *out_ordinal = queue->group;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_queue_get_index(zest_queue *queue, uint32_t *out_index) {
    *out_index = queue->index;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_fence_create(zest_queue *queue, const ze_fence_desc_t *desc,
                              zest_fence **out_fence) {
    zest_fence *fence = calloc(1, sizeof *fence);
    if (!fence) return zest_out_of_memory();
    fence->queue = queue;
    fence->mark = desc->flags & ZE_FENCE_FLAG_SIGNALED ? ZEST_REACHED : ZEST_UNBOUND;
    *out_fence = fence;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_fence_destroy(zest_fence *fence) {
    free(fence);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_fence_host_synchronize(zest_fence *fence, uint64_t timeout) {
    zest_mark mark = fence->mark;
    if (mark == ZEST_UNBOUND) return ZE_RESULT_NOT_READY;
    return zest_synchronize((zest_condition){.mark = mark}, timeout);
}

ze_result_t zest_fence_query_status(zest_fence *fence) {
    return zest_query((zest_condition){.mark = fence->mark});
}

ze_result_t zest_fence_reset(zest_fence *fence) {
    fence->mark = ZEST_UNBOUND;
    return ZE_RESULT_SUCCESS;
}
