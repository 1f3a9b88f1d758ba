/* The times of a command, on its device's clock. */
#include "ur/info.h"
#include "ur/queue/lane.h"
#include "ur/result.h"

static ur_result_t submission_time(zest_event *event, uint64_t *out_time) {
    uint64_t time = 0, unknown = 0;
    if (!event->submitted_on_device) {
        ZEST_TRY(
            zest_clock_at(&event->lane->engine.device->clock, event->submitted_on_host, &time));
        atomic_compare_exchange_strong(&event->submitted_on_device, &unknown, time);
    }
    *out_time = event->submitted_on_device;
    return UR_RESULT_SUCCESS;
}

static ur_result_t running_times(zest_event *event, uint64_t submitted, uint64_t *out_start,
                                 uint64_t *out_end) {
    const zest_clock *clock = &event->lane->engine.device->clock;
    ze_kernel_timestamp_result_t own, first;
    ZEST_TRY(ZEST_ZE(zeEventQueryKernelTimestamp, event->ze, &own));
    uint64_t start = event->manner & ZEST_INSTANT ? own.global.kernelEnd : own.global.kernelStart;
    if (event->partner) {
        ZEST_TRY(ZEST_ZE(zeEventQueryKernelTimestamp, event->partner->ze, &first));
        start = first.global.kernelEnd;
    }
    *out_start = zest_clock_kernel_time(clock, start, submitted);
    *out_end = zest_clock_kernel_time(clock, own.global.kernelEnd, *out_start);
    return UR_RESULT_SUCCESS;
}

static ur_result_t answer_time(zest_event *event, ur_profiling_info_t name, zest_query query) {
    if (!event || !(event->manner & ZEST_TIMED))
        return zest_fail(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
                         "the event comes from no queue or graph with profiling enabled");
    if (!query.value) return ZEST_ANSWER(query, uint64_t, 0);
    if (query.size < sizeof(uint64_t))
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "a time takes 8 bytes");

    uint64_t submitted, start = UINT64_MAX, end = UINT64_MAX;
    ZEST_TRY(submission_time(event, &submitted));
    bool is_complete = zest_event_status(event) == UR_EVENT_STATUS_COMPLETE;
    if (is_complete) ZEST_TRY(running_times(event, submitted, &start, &end));
    if (name == UR_PROFILING_INFO_COMMAND_QUEUED || name == UR_PROFILING_INFO_COMMAND_SUBMIT)
        return ZEST_ANSWER(query, uint64_t, submitted < start ? submitted : start);
    if (!is_complete)
        return zest_fail(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
                         "the event's command is not complete");
    return ZEST_ANSWER(query, uint64_t, name == UR_PROFILING_INFO_COMMAND_START ? start : end);
}

ur_result_t urEventGetProfilingInfo(ur_event_handle_t event, ur_profiling_info_t name, size_t size,
                                    void *value, size_t *out_size) {
    if (name > UR_PROFILING_INFO_COMMAND_COMPLETE) return zest_answer_unknown("profiling", name);
    zest_event *resolved = zest_event_resolve(event);
    ur_result_t result = answer_time(resolved, name, (zest_query){size, value, out_size});
    zest_event_drop(resolved);
    return result;
}
