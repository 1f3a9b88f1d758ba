/* Buffers and sub-buffers. Safe from any thread.
 * A command on a queue need not hold its buffers, since their memory outlasts submitted work
 * (usm.h). A graph must hold them, with urMemRetain. */
#pragma once

#include "zest/ur.h"

/* The buffer's address on a device, which never changes. Moves no data. */
ur_result_t zest_buffer_address(ur_mem_handle_t buffer, ur_device_handle_t device,
                                void **out_address);

/* Whether the devices of the context keep separate copies. This never changes, and if it is false
 * there is no need to call zest_buffer_migrate(). */
bool zest_buffer_migrates(ur_mem_handle_t buffer);

/* Brings the contents to the queue's device for a command that is about to be submitted there with
 * this wait list. The command must also wait for `*out_ready` unless that is NULL, and the caller
 * releases it. This submits to queues, so hold no queue's lock. */
ur_result_t zest_buffer_migrate(ur_mem_handle_t buffer, ur_queue_handle_t queue, bool writes,
                                uint32_t wait_count, const ur_event_handle_t *waits,
                                ur_event_handle_t *out_ready);
