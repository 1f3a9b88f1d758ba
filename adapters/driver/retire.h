/* Ends objects that submitted work may still use. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Waits for all that has been submitted to any ring, and gives up at the first ring that takes
 * over `timeout` nanoseconds. */
void zest_wait_for_everything(uint64_t timeout);

/* Calls `destroy` once all that has been submitted to any ring is complete: now, or in a later call
 * of these two. It waits only if memory runs out. */
void zest_retire(void (*destroy)(void *), void *object);
/* Returns whether any object is left. */
bool zest_collect_retired(void);
