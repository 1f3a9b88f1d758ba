#include "driver/report.h"

#include "driver/handle.h"

#include <stdio.h>
#include <string.h>

static void keep_failure_locked(zest_ring *ring, ze_result_t result, const char *text) {
    if (ring->failure != ZE_RESULT_SUCCESS) return;
    snprintf(ring->failure_text, sizeof ring->failure_text, "%s", text);
    ring->failure = result;
}

void zest_report_failure(zest_ring *ring, ze_result_t result) {
    pthread_mutex_lock(&ring->report_lock);
    keep_failure_locked(ring, result, zest_last_error());
    pthread_mutex_unlock(&ring->report_lock);
}

void zest_report_loss(zest_ring *ring, ze_result_t result) {
    if (atomic_exchange(&ring->device->status, result) == ZE_RESULT_SUCCESS)
        zest_report_failure(ring, result);
}

ze_result_t zest_report_take(zest_ring *ring) {
    ze_result_t result = ring->device->status;
    if (ring->failure == ZE_RESULT_SUCCESS)
        return result == ZE_RESULT_SUCCESS ? result
                                           : zest_fail(result, "the device was lost to a fault");
    pthread_mutex_lock(&ring->report_lock);
    ze_result_t failure = atomic_exchange(&ring->failure, ZE_RESULT_SUCCESS);
    if (failure != ZE_RESULT_SUCCESS) result = zest_fail(failure, "%s", ring->failure_text);
    pthread_mutex_unlock(&ring->report_lock);
    return result;
}

ze_result_t zest_report_prepare_messages(zest_ring *ring) {
    if (ring->messages) return ZE_RESULT_SUCCESS;
    size_t size = sizeof(zest_messages) + ZEST_MESSAGE_BYTES;
    void *memory;
    ZEST_TRY(ring->device->backend->allocate(ring->device, ZE_MEMORY_TYPE_HOST, size,
                                             ZEST_CACHE_LINE, &memory));
    zest_messages *messages = memset(memory, 0, size);
    messages->capacity = ZEST_MESSAGE_BYTES;
    ring->messages = messages;
    return ZE_RESULT_SUCCESS;
}

static bool is_being_written(zest_ring *ring) {
    uint64_t reached = ring->completed;
    if (reached < ring->messages_ticket && ring->asynchronous &&
        ring->device->backend->reached(ring->stream, false, &reached) != ZE_RESULT_SUCCESS)
        return false;
    return reached < ring->messages_ticket;
}

bool zest_report_print_messages(zest_ring *ring, uint64_t next_writer) {
    zest_messages *messages = ring->messages;
    pthread_mutex_lock(&ring->report_lock);
    bool busy = is_being_written(ring);
    bool empty = !__atomic_load_n(&messages->used, __ATOMIC_RELAXED) &&
                 !__atomic_load_n(&messages->assert_failed, __ATOMIC_RELAXED);
    if (!empty && !busy && zest_messages_flush(messages))
        keep_failure_locked(ring, ZE_RESULT_ERROR_UNKNOWN, "an assert failed in a kernel");
    if ((empty || !busy) && next_writer) ring->messages_ticket = next_writer;
    pthread_mutex_unlock(&ring->report_lock);
    return empty || !busy;
}
