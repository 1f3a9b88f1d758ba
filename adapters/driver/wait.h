/* The host's side of waiting. Timeouts are in nanoseconds. Safe from any thread. */
#pragma once

#include "driver/ring.h"

/* Whether the condition is met in time. With no time limit the thread runs the work itself. */
bool zest_wait_for(zest_condition condition, uint64_t timeout);

/* A host wait of the API: it also prints kernels' messages and reports their failures. */
ze_result_t zest_synchronize(zest_condition condition, uint64_t timeout);

/* A status query of the API, which does neither. */
ze_result_t zest_query(zest_condition condition);
