#include "ur/clock.h"

#include "base/threads.h"
#include "ur/result.h"

/* Reading a GPU's clock takes tens of microseconds. Two clocks drift apart by less in this time. */
enum { READING_LIFE = 10 * ZEST_MILLISECOND, SECOND = 1000 * ZEST_MILLISECOND };

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
    return (uint64_t)((unsigned __int128)value * numerator / denominator);
}

/* The first time with these low bits, from an eighth of the counter's period before `earliest`. */
static uint64_t unwrap(const zest_clock *clock, uint64_t ticks, uint32_t bits, uint64_t earliest) {
    if (bits && bits < 64) {
        uint64_t mask = (UINT64_C(1) << bits) - 1;
        uint64_t base = scale(earliest, clock->ticks_per_second, SECOND);
        base -= base < mask / 8 ? base : mask / 8;
        ticks = base + ((ticks - base) & mask);
    }
    return scale(ticks, SECOND, clock->ticks_per_second);
}

static ur_result_t read_locked(zest_clock *clock, uint64_t *out_host_time) {
    uint64_t ticks = 0;
    ZEST_TRY(ZEST_ZE(zeDeviceGetGlobalTimestamps, clock->device, out_host_time, &ticks));
    uint64_t now = zest_now();
    uint64_t expected = clock->host_time ? clock->device_time + (now - clock->host_time) : 0;
    clock->device_time = unwrap(clock, ticks, clock->bits, expected);
    clock->host_time = now;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_clock_read(zest_clock *clock, uint64_t *out_device_time, uint64_t *out_host_time) {
    pthread_mutex_lock(&clock->mutex);
    ur_result_t result = read_locked(clock, out_host_time);
    *out_device_time = clock->device_time;
    pthread_mutex_unlock(&clock->mutex);
    return result;
}

ur_result_t zest_clock_at(zest_clock *clock, uint64_t host_time, uint64_t *out_device_time) {
    ur_result_t result = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&clock->mutex);
    if (!clock->host_time || host_time > clock->host_time + READING_LIFE)
        result = read_locked(clock, &(uint64_t){0});
    uint64_t sum = clock->device_time + host_time;
    *out_device_time = sum > clock->host_time ? sum - clock->host_time : 0;
    pthread_mutex_unlock(&clock->mutex);
    return result;
}

uint64_t zest_clock_kernel_time(const zest_clock *clock, uint64_t ticks, uint64_t earliest) {
    return unwrap(clock, ticks, clock->kernel_bits, earliest);
}
