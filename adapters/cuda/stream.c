/* A stream tells the host how far it is by writing tickets to pinned memory. Such a write holds up
 * the GPU for a microsecond or two, and a graph cannot make one. So where a kernel comes next, that
 * kernel stores the ticket in device memory instead, and the host fetches it from there only when
 * it has heard nothing for a while. */
#include "cuda/stream.h"

#include "base/log.h"
#include "base/threads.h"
#include "cuda/batch.h"
#include "cuda/graph.h"
#include "cuda/memory.h"

#include <stdlib.h>

enum { SILENCE = 100 * ZEST_MICROSECOND };

typedef struct pinned_tickets {
    _Atomic uint64_t written, fetched;
} pinned_tickets;

struct zest_stream {
    zest_cuda_sink sink;
    zest_cuda_batcher *batcher;
    CUdeviceptr progress;
    uint64_t issued;
    zest_cuda_express express;

    _Alignas(ZEST_CACHE_LINE) pinned_tickets *tickets;
    _Atomic uint64_t left_to_kernel; /* the last observed ticket that was not written */
    _Atomic uint64_t heard, heard_at;
    _Atomic uint64_t abandoned; /* tickets up to this one will never be written */
    _Atomic uint64_t handed;    /* the last ticket of the last run */
};

static CUresult create_cuda_stream(zest_gpu *gpu, ze_command_queue_priority_t priority,
                                   CUstream *out_stream) {
    /* CUDA's default is its lowest priority, and lower numbers are higher. */
    int lowest = 0, highest = 0;
    zest_cuda.cuCtxGetStreamPriorityRange(&lowest, &highest);
    int level = priority == ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW    ? lowest
                : priority == ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH ? highest
                                                                      : (lowest + highest) / 2;
    CUresult status =
        zest_cuda.cuStreamCreateWithPriority(out_stream, CU_STREAM_NON_BLOCKING, level);
    if (status != CUDA_SUCCESS) return status;
    pthread_mutex_lock(&gpu->lock);
    bool listed = zest_array_push(&gpu->streams, *out_stream);
    pthread_mutex_unlock(&gpu->lock);
    if (listed) return CUDA_SUCCESS;
    zest_cuda.cuStreamDestroy(*out_stream);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

ze_result_t zest_cuda_stream_create(zest_device *device, const zest_stream_request *request,
                                    zest_stream **out_stream) {
    zest_gpu *gpu = zest_gpu_of(device);
    ZEST_GPU_ENTER(gpu);
    zest_stream *stream = aligned_alloc(ZEST_CACHE_LINE, sizeof *stream);
    if (!stream) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for a stream");
    void *tickets = NULL, *progress = NULL;
    CUstream handle = NULL;
    ze_result_t result =
        zest_cuda_allocate(device, ZE_MEMORY_TYPE_HOST, ZEST_CACHE_LINE, ZEST_CACHE_LINE, &tickets);
    if (result == ZE_RESULT_SUCCESS)
        result = zest_cuda_allocate(device, ZE_MEMORY_TYPE_DEVICE, ZEST_CACHE_LINE, ZEST_CACHE_LINE,
                                    &progress);
    if (result == ZE_RESULT_SUCCESS)
        result = zest_cuda_upload(device, progress, &(uint64_t){0}, sizeof(uint64_t));
    if (result == ZE_RESULT_SUCCESS)
        result =
            zest_cuda_check(create_cuda_stream(gpu, request->priority, &handle), "create a stream");
    if (result != ZE_RESULT_SUCCESS) {
        if (tickets) zest_cuda_release(device, ZE_MEMORY_TYPE_HOST, tickets, ZEST_CACHE_LINE);
        if (progress) zest_cuda_release(device, ZE_MEMORY_TYPE_DEVICE, progress, ZEST_CACHE_LINE);
        free(stream);
        return result;
    }
    *stream = (zest_stream){{gpu, handle}, .progress = (CUdeviceptr)progress, .tickets = tickets};
    *stream->tickets = (pinned_tickets){0};
    *out_stream = stream;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t write_ticket(zest_stream *stream, uint64_t ticket) {
    stream->sink.after_chainable = false;
    return zest_cuda_check(zest_cuda.cuStreamWriteValue64(stream->sink.stream,
                                                          (CUdeviceptr)&stream->tickets->written,
                                                          ticket, CU_STREAM_WRITE_VALUE_DEFAULT),
                           "report progress");
}

/* Issues a batch or one command, and gives the command after it. */
static ze_result_t issue_some(zest_stream *stream, zest_run run, const zest_command **out_next) {
    zest_cuda_report report = {stream->progress, stream->issued};
    ze_result_t result = zest_cuda_batch(&stream->batcher, &stream->sink, run, report, out_next);
    if (*out_next != run.first) return result;
    *out_next = zest_command_next(run.first);
    return run.first->kind == ZEST_COMMAND_REPLAY
               ? zest_cuda_graph_replay(&stream->sink, (const zest_replay *)run.first)
               : zest_cuda_issue(&stream->sink, run.first, report);
}

/* Sees to it that the host learns of the commands just issued. */
static ze_result_t announce(zest_stream *stream, zest_run issued, const zest_command *end) {
    zest_run_each (command, issued) {
        stream->issued = command->ticket;
        const zest_command *next = zest_command_next(command);
        if (next == end || (command->observed && next->kind != ZEST_COMMAND_LAUNCH))
            return write_ticket(stream, command->ticket);
        if (command->observed)
            atomic_store_explicit(&stream->left_to_kernel, command->ticket, memory_order_relaxed);
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_cuda_stream_run(zest_stream *stream, zest_run run) {
    ZEST_GPU_ENTER(stream->sink.gpu);
    stream->sink.express = stream->tickets->written == stream->issued ? &stream->express : NULL;
    ze_result_t result = ZE_RESULT_SUCCESS;
    for (zest_run rest = run; rest.first != run.end && result == ZE_RESULT_SUCCESS;) {
        zest_run issued = {rest.first};
        result = issue_some(stream, rest, &issued.end);
        if (result == ZE_RESULT_SUCCESS) result = announce(stream, issued, run.end);
        rest.first = issued.end;
        stream->sink.express = NULL;
    }
    if (result != ZE_RESULT_SUCCESS) {
        /* The driver takes the run to be over, so what did start must end, and followers go on. */
        zest_run_each (command, run) stream->issued = command->ticket;
        zest_cuda.cuStreamSynchronize(stream->sink.stream);
        zest_cuda_upload(&stream->sink.gpu->device, (void *)stream->progress, &stream->issued,
                         sizeof stream->issued);
        stream->tickets->written = stream->issued;
    }
    atomic_store_explicit(&stream->handed, stream->issued, memory_order_release);
    return result;
}

/* True at most once in each period of silence, for one of the threads that ask. */
static bool is_silent(zest_stream *stream, uint64_t ticket) {
    uint64_t now = zest_now(), since = stream->heard_at;
    if (atomic_exchange(&stream->heard, ticket) != ticket) {
        stream->heard_at = now;
        return false;
    }
    return now > since + SILENCE && atomic_compare_exchange_strong(&stream->heard_at, &since, now);
}

static ze_result_t inquire(zest_stream *stream, uint64_t ticket) {
    zest_gpu *gpu = stream->sink.gpu;
    ZEST_GPU_ENTER(gpu);
    uint64_t handed = stream->handed;
    CUresult status = zest_cuda.cuStreamQuery(stream->sink.stream);
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY) {
        stream->abandoned = handed;
        return zest_cuda_failure(status, "finish a kernel or a copy");
    }
    if (ticket < stream->left_to_kernel && zest_cuda.cuStreamQuery(gpu->courier) == CUDA_SUCCESS)
        zest_cuda.cuMemcpyAsync((CUdeviceptr)&stream->tickets->fetched, stream->progress,
                                sizeof(uint64_t), gpu->courier);
    return ZE_RESULT_SUCCESS;
}

static uint64_t greatest_ticket(const zest_stream *stream) {
    uint64_t written = stream->tickets->written, fetched = stream->tickets->fetched;
    uint64_t greatest = written > fetched ? written : fetched, abandoned = stream->abandoned;
    return greatest > abandoned ? greatest : abandoned;
}

ze_result_t zest_cuda_stream_reached(zest_stream *stream, bool check, uint64_t *out_ticket) {
    *out_ticket = greatest_ticket(stream);
    if (!check) return ZE_RESULT_SUCCESS;
    bool busy = *out_ticket < stream->handed || *out_ticket < stream->left_to_kernel;
    if (!busy || !is_silent(stream, *out_ticket)) return ZE_RESULT_SUCCESS;
    ze_result_t result = inquire(stream, *out_ticket);
    *out_ticket = greatest_ticket(stream);
    return result;
}

bool zest_cuda_stream_follow(zest_stream *stream, zest_stream *other, uint64_t ticket) {
    if (other->sink.gpu != stream->sink.gpu || ticket > other->handed) return false;
    ZEST_GPU_ENTER(stream->sink.gpu);
    CUdeviceptr word =
        ticket <= other->left_to_kernel ? other->progress : (CUdeviceptr)&other->tickets->written;
    stream->sink.after_chainable = false;
    return zest_cuda.cuStreamWaitValue64(stream->sink.stream, word, ticket,
                                         CU_STREAM_WAIT_VALUE_GEQ) == CUDA_SUCCESS;
}
