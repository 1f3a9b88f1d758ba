/* Queues. Safe from any thread. A queue keeps its context alive, and its last release waits for its
 * work. */
#pragma once

#include "ur/context.h"

zest_context *zest_queue_context(ur_queue_handle_t queue);
zest_device *zest_queue_device(ur_queue_handle_t queue);
size_t zest_queue_max_fill_pattern(ur_queue_handle_t queue);

/* Checks the wait list and submits. Large copies go to a copy engine. */
ur_result_t zest_queue_submit(ur_queue_handle_t queue, const zest_work *work);

/* The same, and then waits for the work. */
ur_result_t zest_queue_submit_and_wait(ur_queue_handle_t queue, const zest_work *work);

/* `manner` is of zest_manner, and `after` is one more event to wait for, with a lane, or NULL. */
ur_result_t zest_queue_submit_as(ur_queue_handle_t queue, const zest_work *work, uint32_t manner,
                                 ur_event_handle_t after);

/* The same, but first brings these buffers to the queue's device. */
ur_result_t zest_queue_submit_using(ur_queue_handle_t queue, const zest_work *work, uint32_t manner,
                                    ur_event_handle_t after, const zest_buffer_use *uses,
                                    size_t use_count);
