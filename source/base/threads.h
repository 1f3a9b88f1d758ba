/* Time, spinning, sleeping and background threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ZEST_CACHE_LINE = 64, ZEST_MICROSECOND = 1000, ZEST_MILLISECOND = 1000 * 1000 };

#define ZEST_FOREVER UINT64_MAX

/* Nanoseconds on CLOCK_MONOTONIC_RAW, the host clock of Level Zero. */
uint64_t zest_now(void);

/* A much cheaper clock, with its own origin, that moves every 1 to 10 milliseconds. */
uint64_t zest_coarse_now(void);

/* One turn of a spinning loop that has lasted `spun` nanoseconds. After the first moments it gives
 * the core to any thread that has work. */
void zest_spin(uint64_t spun);

/* A bell lets threads sleep until a condition may have changed. A sleeper reads the bell, tests its
 * condition and then sleeps on what it read, so it cannot miss a ring in between. Each bit of
 * `tones` is a reason to wake. Zeroed memory is a bell. */
typedef _Atomic uint32_t zest_bell;

#define ZEST_ALL_TONES UINT32_MAX

/* May return early. `timeout` is in nanoseconds. */
void zest_bell_sleep(zest_bell *bell, uint32_t seen, uint32_t tones, uint64_t timeout);
void zest_bell_ring(zest_bell *bell, uint32_t tones);

/* Starts a detached thread that receives none of the program's signals. */
bool zest_thread_start(const char *name, void *(*main)(void *), void *argument);
