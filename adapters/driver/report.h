/* What work leaves for the next host wait: failures, and the printf and assert records of kernels.
 * Safe from any thread. */
#pragma once

#include "driver/ring.h"

enum { ZEST_MESSAGE_BYTES = 1 << 20 };

/* Keeps the first failure, with this thread's last error, for the next wait. */
void zest_report_failure(zest_ring *ring, ze_result_t result);
/* The same for a fault that ends the device. Every later wait fails. */
void zest_report_loss(zest_ring *ring, ze_result_t result);
/* Returns the ring's failure, once. */
ze_result_t zest_report_take(zest_ring *ring);

/* For the writer: gives the ring its message buffer. */
ze_result_t zest_report_prepare_messages(zest_ring *ring);
/* Prints what kernels have written. False if there is something, but they may still be writing.
 * Otherwise `next_writer`, unless it is 0, is the ticket of work that is about to write. */
bool zest_report_print_messages(zest_ring *ring, uint64_t next_writer);
