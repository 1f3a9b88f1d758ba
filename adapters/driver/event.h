/* Events and their pools. */
#pragma once

#include "driver/handle.h"
#include "driver/ring.h"

struct _ze_event_handle_t {
    zest_flag flag;
    ze_kernel_timestamp_data_t *times; /* the device writes them; NULL if the pool has none */
    /* A counter-based event is only the mark of the latest work that signals it. */
    ze_event_pool_counter_based_exp_flags_t counter_based;
    _Atomic bool attached;        /* some list has been given it to signal */
    _Atomic bool in_regular_list; /* the latest such list is a regular one */
    ze_event_scope_flags_t signal_scope, wait_scope;
    zest_event_pool *pool;
};

/* What waiting for the event means, as of now. */
static inline zest_condition zest_event_condition(zest_event *event) {
    return event->counter_based ? (zest_condition){.mark = event->flag.mark}
                                : (zest_condition){.flag = &event->flag};
}

ze_result_t zest_event_require_times(const zest_event *event);
