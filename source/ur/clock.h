/* A device's clock, in nanoseconds that never wrap although its counter does.
 * Safe from any thread. */
#pragma once

#include "zest/ur.h"

#include <level_zero/ze_api.h>
#include <pthread.h>

typedef struct zest_clock {
    ze_device_handle_t device;
    uint64_t ticks_per_second;
    uint32_t bits, kernel_bits; /* that are valid in the counter, and in a kernel's timestamps */

    pthread_mutex_t mutex;
    uint64_t host_time, device_time; /* at the last reading; 0 before the first */
} zest_clock;

/* Reads the device's clock, and the driver's host clock with it. */
ur_result_t zest_clock_read(zest_clock *clock, uint64_t *out_device_time, uint64_t *out_host_time);

/* The device's time at a moment of zest_now(). */
ur_result_t zest_clock_at(zest_clock *clock, uint64_t host_time, uint64_t *out_device_time);

/* The time of a kernel timestamp that was taken after `earliest`, or shortly before. */
uint64_t zest_clock_kernel_time(const zest_clock *clock, uint64_t ticks, uint64_t earliest);
