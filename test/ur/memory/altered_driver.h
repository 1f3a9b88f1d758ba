/* Stands between the plugin and the Level Zero loader, to count allocations and to make the device
 * look like others that the plugin must suit. The variable TEST_DEVICE may hold these words:
 *     discrete    no device shares the host's memory
 *     no_peers    no device reaches another's memory
 *     low_limit   allocations above a mebibyte need the relaxed limit, as Intel's do above 4 GiB
 *     byte_fills  fill patterns are one byte long, as on the copy engines of Intel's GPUs */
#pragma once

#include <stdbool.h>
#include <stddef.h>

extern struct altered_driver {
    _Atomic size_t allocations; /* calls that succeeded */
    _Atomic size_t held_bytes;
    _Atomic size_t budget; /* allocations that would hold more than this fail; 0 for none */
    _Atomic size_t copied_bytes, native_modules;
    _Atomic bool refuses_native_code;
    _Atomic bool builds_for_large_buffers; /* the latest module */
} altered_driver;

bool device_is(const char *word);
