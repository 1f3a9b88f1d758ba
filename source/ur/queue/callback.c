/* Event callbacks. Level Zero has none, so one thread polls the events, while there are any. */
#include "base/threads.h"
#include "ur/queue/lane.h"
#include "ur/result.h"

#include <stdlib.h>

enum { SHORTEST_NAP = 20 * ZEST_MICROSECOND, LONGEST_NAP = ZEST_MILLISECOND };

typedef struct callback {
    zest_event *event; /* retained */
    ur_execution_info_t status;
    ur_event_callback_t function;
    void *data;
    struct callback *next;
} callback;

/* The thread calls the driver only under the mutex, and the program only outside it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static callback *waiting, **end_of_waiting = &waiting;
static bool is_started, is_stopped;
static zest_bell bell;

/* Moves those whose events are over to a list of their own, in order. */
static callback *take_due(void) {
    callback *due = NULL, **end_of_due = &due, **link = &waiting;
    const zest_event *unfinished = NULL; /* nothing after it on its lane needs to be asked about */
    while (*link) {
        callback *next = *link;
        const zest_event *event = next->event;
        bool is_later = unfinished && event->lane && event->lane == unfinished->lane &&
                        event->position >= unfinished->position;
        if (is_later || zest_event_status(next->event) == UR_EVENT_STATUS_SUBMITTED) {
            if (!is_later) unfinished = event;
            link = &next->next;
            continue;
        }
        *link = next->next;
        next->next = NULL;
        *end_of_due = next;
        end_of_due = &next->next;
    }
    end_of_waiting = link;
    return due;
}

static void *run(void *unused) {
    for (uint64_t nap = SHORTEST_NAP;;) {
        uint32_t seen = bell;
        pthread_mutex_lock(&mutex);
        bool stops = is_stopped;
        callback *due = stops ? NULL : take_due();
        bool has_more = waiting;
        pthread_mutex_unlock(&mutex);
        if (stops) return unused;

        if (!due) zest_bell_sleep(&bell, seen, ZEST_ALL_TONES, has_more ? nap : ZEST_FOREVER);
        nap = due || !has_more ? SHORTEST_NAP : nap < LONGEST_NAP ? nap + nap / 4 : nap;
        for (callback *next; due; due = next) {
            next = due->next;
            due->function(due->event, due->status, due->data);
            urEventRelease(due->event);
            free(due);
        }
    }
}

static void stop(void) {
    pthread_mutex_lock(&mutex);
    is_stopped = true;
    pthread_mutex_unlock(&mutex);
}

static ur_result_t add(callback *added) {
    pthread_mutex_lock(&mutex);
    if (!is_started)
        is_started = atexit(stop) == 0 && zest_thread_start("zest-callbacks", run, NULL);
    bool is_added = is_started, was_empty = !waiting;
    if (is_added) {
        urEventRetain(added->event);
        *end_of_waiting = added;
        end_of_waiting = &added->next;
    }
    pthread_mutex_unlock(&mutex);
    if (!is_added) {
        free(added);
        return zest_fail(UR_RESULT_ERROR_OUT_OF_RESOURCES,
                         "the thread for callbacks did not start");
    }
    if (was_empty) zest_bell_ring(&bell, ZEST_ALL_TONES);
    return UR_RESULT_SUCCESS;
}

/* Level Zero does not tell when a command starts, so RUNNING is reported once it is complete. */
ur_result_t urEventSetCallback(ur_event_handle_t event, ur_execution_info_t status,
                               ur_event_callback_t function, void *data) {
    if (status == UR_EXECUTION_INFO_QUEUED)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                         "there is no callback for the state in which every event starts");
    if (status == UR_EXECUTION_INFO_SUBMITTED || zest_event_is_known_complete(event)) {
        function(event, status, data);
        return UR_RESULT_SUCCESS;
    }
    callback *added = malloc(sizeof *added);
    if (!added) return zest_out_of_memory();
    *added = (callback){event, status, function, data};
    return add(added);
}
