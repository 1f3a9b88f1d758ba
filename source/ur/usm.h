/* A context's unified shared memory. Safe from any thread.
 * Freed memory is neither reused nor returned to the driver until all the work that the context's
 * queues had been given by then is complete. Allocating and freeing may therefore submit markers to
 * queues, so hold no queue's lock. */
#pragma once

#include "zest/ur.h"

#include <stdatomic.h>

typedef struct zest_usm zest_usm;

/* Create it once the context has its devices and its Level Zero handle. Destroy it when no work is
 * left, before the context's events and its Level Zero handle go. NULL may be destroyed. */
ur_result_t zest_usm_create(ur_context_handle_t context, zest_usm **out_usm);
void zest_usm_destroy(zest_usm *usm);

/* `device` is NULL for host memory. */
ur_result_t zest_usm_allocate(ur_context_handle_t context, ur_device_handle_t device,
                              ur_usm_type_t type, size_t size, void **out_memory);
ur_result_t zest_usm_free(ur_context_handle_t context, void *memory);

/* Changes whenever an address may come to mean another allocation of the driver's, in any context.
 * Pointer arguments that were set before then must be set again, even if they are equal. */
extern _Atomic uint64_t zest_usm_generation;
