/* Moves a buffer's contents between its replicas. Ownership is kept by extent, so devices can write
 * to separate sub-buffers at the same time. */
#include "ur/memory/buffer_object.h"
#include "ur/memory/peer.h"
#include "ur/memory/transfer.h"
#include "ur/progress.h"
#include "ur/queue.h"
#include "ur/result.h"

#include <string.h>

bool zest_buffer_migrates(ur_mem_handle_t buffer) {
    return buffer->root->replica_count > 1;
}

static bool split_at(zest_buffer *root, size_t offset) {
    size_t i = 0;
    while (root->extents.items[i].end < offset) i++;
    if (!offset || root->extents.items[i].end == offset) return true;
    if (!zest_array_reserve(&root->extents, 1)) return false;
    zest_extent *extent = &root->extents.items[i];
    memmove(extent + 1, extent, (root->extents.count++ - i) * sizeof *extent);
    extent->end = offset;
    return true;
}

static void join_equal_extents(zest_buffer *root) {
    zest_extent *last = root->extents.items;
    zest_array_each (extent, &root->extents) {
        if (extent->holders != last->holders) last++;
        *last = *extent;
    }
    root->extents.count = (size_t)(last + 1 - root->extents.items);
}

typedef struct migration {
    zest_buffer *root;
    ur_queue_handle_t queue;
    uint32_t target;
    zest_work after;           /* the wait list of the command that needs the contents */
    ur_event_handle_t started; /* follows that list; made for the first copy */
} migration;

/* Without peer access the contents pass through the host, and this thread waits for them. */
static ur_result_t copy_through_host(migration *m, zest_work *work, zest_device *owner, char *to,
                                     const char *from, size_t size) {
    zest_context *context = m->root->context;
    void *staging;
    ZEST_TRY(urEventWait(work->wait_count, work->waits));
    ZEST_TRY(zest_usm_allocate(context, NULL, UR_USM_TYPE_HOST, size, &staging));
    ur_result_t result = zest_copy_now(context, owner, staging, from, size);
    if (!result)
        result = zest_transfer_copy(&(zest_request){m->queue, .work = *work}, to, staging, size);
    zest_usm_free(context, staging);
    return result;
}

static ur_result_t fetch(migration *m, uint32_t source, size_t offset, size_t size) {
    zest_replica *to = &m->root->replicas[m->target], *from = &m->root->replicas[source];
    if (!m->started) {
        m->after.out_event = &m->started;
        ZEST_TRY(zest_queue_submit(m->queue, &m->after));
    }
    ur_event_handle_t waits[3] = {m->started}, done;
    zest_work work = {UR_COMMAND_USM_MEMCPY, .wait_count = 1, .waits = waits, .out_event = &done};
    if (from->ready) waits[work.wait_count++] = from->ready;
    if (to->ready) waits[work.wait_count++] = to->ready;

    zest_device *owner = m->root->context->devices[source];
    if (zest_device_reaches(zest_queue_device(m->queue), owner))
        ZEST_TRY(zest_transfer_copy(&(zest_request){m->queue, .work = work}, to->memory + offset,
                                    from->memory + offset, size));
    else
        ZEST_TRY(
            copy_through_host(m, &work, owner, to->memory + offset, from->memory + offset, size));
    if (to->ready) urEventRelease(to->ready);
    to->ready = done;
    return UR_RESULT_SUCCESS;
}

static ur_result_t migrate_locked(migration *m, size_t start, size_t end, bool writes) {
    zest_buffer *root = m->root;
    if (!split_at(root, start) || !split_at(root, end)) return zest_out_of_memory();
    uint64_t target = UINT64_C(1) << m->target;
    size_t offset = 0;
    zest_array_each (extent, &root->extents) {
        if (offset >= start && offset < end) {
            if (extent->holders && !(extent->holders & target)) {
                ZEST_TRY(fetch(m, (uint32_t)__builtin_ctzll(extent->holders), offset,
                               extent->end - offset));
                extent->holders |= target;
            }
            if (writes) extent->holders = target;
        }
        offset = extent->end;
    }
    join_equal_extents(root);
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_buffer_migrate(ur_mem_handle_t buffer, ur_queue_handle_t queue, bool writes,
                                uint32_t wait_count, const ur_event_handle_t *waits,
                                ur_event_handle_t *out_ready) {
    *out_ready = NULL;
    if (!zest_buffer_migrates(buffer)) return UR_RESULT_SUCCESS;
    if (wait_count && !waits)
        return zest_fail(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST, "the wait list is missing");
    zest_buffer *root = buffer->root;
    zest_device *device = zest_queue_device(queue);
    void *address;
    ZEST_TRY(zest_buffer_address(buffer, device, &address));
    migration m = {root,
                   queue,
                   zest_buffer_replica_of(root, device),
                   {UR_COMMAND_EVENTS_WAIT, .wait_count = wait_count, .waits = waits}};

    pthread_mutex_lock(&root->mutex);
    ur_result_t result = migrate_locked(&m, buffer->offset, buffer->offset + buffer->size, writes);
    if (!result && (*out_ready = root->replicas[m.target].ready)) urEventRetain(*out_ready);
    pthread_mutex_unlock(&root->mutex);
    if (m.started) urEventRelease(m.started);
    return result;
}

static bool is_elsewhere(zest_buffer *root, const zest_device *device) {
    uint64_t others = ~(UINT64_C(1) << zest_buffer_replica_of(root, device)), holders = 0;
    pthread_mutex_lock(&root->mutex);
    zest_array_each (extent, &root->extents) holders |= extent->holders;
    pthread_mutex_unlock(&root->mutex);
    return holders & others;
}

ur_result_t zest_buffer_move_now(zest_buffer *buffer, zest_device *device) {
    if (!zest_buffer_migrates(buffer)) return UR_RESULT_SUCCESS;
    if (is_elsewhere(buffer->root, device)) ZEST_TRY(zest_context_finish(buffer->context));
    ur_queue_handle_t queue;
    ZEST_TRY(urQueueCreate(buffer->context, device, NULL, &queue));
    ur_event_handle_t ready;
    ur_result_t result = zest_buffer_migrate(buffer, queue, true, 0, NULL, &ready);
    if (ready) urEventRelease(ready);
    if (!result) result = urQueueFinish(queue);
    urQueueRelease(queue);
    return result;
}
