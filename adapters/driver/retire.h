/* Ends objects that submitted work may still use. Safe from any thread. */
#pragma once

/* Waits for all that has been submitted to any ring. */
void zest_wait_for_everything(void);

/* Calls `destroy` once all that has been submitted to any ring is complete: now, or in a later call
 * of these two. It waits only if memory runs out. */
void zest_retire(void (*destroy)(void *), void *object);
void zest_collect_retired(void);
