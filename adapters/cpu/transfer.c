/* Copies and fills. Large ones run on all cores, and those that would only wash through the cache
 * write past it, which saves reading each line that is about to be overwritten. */
#include "cpu/cpu.h"

#include <emmintrin.h>
#include <string.h>

enum {
    LINE = 64,
    GRAIN_BYTES = 128 << 10,    /* a few microseconds: about what sharing work costs */
    MAX_CACHE_BYTES = 64 << 20, /* a larger cache is shared with many other cores */
    STREAMING_WIDTH = 1024,
    PERIOD = 2 * LINE, /* every pattern repeats in this many bytes */
};

_Static_assert(PERIOD % ZEST_MAX_PATTERN_BYTES == 0, "a pattern divides the period");

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool overflows_cache(uint64_t bytes) {
    return bytes > least(zest_cpu_cache_bytes, MAX_CACHE_BYTES);
}

/* The caller fences. */
static void stream_line(char *to, const char *from) {
#pragma GCC unroll 4
    for (int part = 0; part < 4; part++)
        _mm_stream_si128((__m128i *)to + part, _mm_loadu_si128((const __m128i *)from + part));
}

static void stream(char *to, const char *from, size_t size) {
    size_t done = least(-(uintptr_t)to % LINE, size);
    memcpy(to, from, done);
    for (; done + LINE <= size; done += LINE) stream_line(to + done, from + done);
    memcpy(to + done, from + done, size - done);
}

static uint64_t copy_bytes(const zest_copy *copy) {
    return (uint64_t)copy->width * copy->height * copy->depth;
}

/* The range counts the bytes of the box as if its rows lay end to end. */
static void copy_range(void *context, uint64_t begin, uint64_t end) {
    const zest_copy *copy = context;
    bool streaming = overflows_cache(2 * copy_bytes(copy)) && copy->width >= STREAMING_WIDTH;
    size_t x = begin % copy->width, row = begin / copy->width;
    size_t y = row % copy->height, z = row / copy->height;
    while (begin < end) {
        size_t size = least(copy->width - x, end - begin);
        char *to = (char *)copy->to + x + y * copy->to_pitch + z * copy->to_slice_pitch;
        const char *from =
            (const char *)copy->from + x + y * copy->from_pitch + z * copy->from_slice_pitch;
        if (streaming)
            stream(to, from, size);
        else
            memmove(to, from, size);
        begin += size;
        x = 0;
        if (++y == copy->height) {
            y = 0;
            z++;
        }
    }
    if (streaming) _mm_sfence();
}

void zest_cpu_copy(const zest_copy *copy) {
    uint64_t size = copy_bytes(copy);
    uintptr_t to = (uintptr_t)copy->to, from = (uintptr_t)copy->from;
    bool overlaps = (to > from ? to - from : from - to) < size;
    if (size == copy->width && (size <= GRAIN_BYTES || overlaps))
        memmove(copy->to, copy->from, size);
    else
        zest_workers_run(size, GRAIN_BYTES, copy_range, (void *)copy);
}

/* Ranges start at a multiple of the pattern's size. */
static void fill_range(void *context, uint64_t begin, uint64_t end) {
    const zest_fill *fill = context;
    char *to = (char *)fill->to + begin;
    size_t size = end - begin;
    bool streaming = overflows_cache(fill->size);
    if (!streaming && memcmp(fill->pattern, fill->pattern + 1, fill->pattern_size - 1) == 0) {
        memset(to, fill->pattern[0], size);
        return;
    }

    /* The period, turned so that it starts on a line of the destination. */
    size_t head = least(-(uintptr_t)to % LINE, size), done = head, mask = fill->pattern_size - 1;
    for (size_t i = 0; i < head; i++) to[i] = (char)fill->pattern[i & mask];
    char period[PERIOD];
    for (size_t i = 0; i < least(PERIOD, size - head); i++)
        period[i] = (char)fill->pattern[(head + i) & mask];
    for (; streaming && done + PERIOD <= size; done += PERIOD) {
        stream_line(to + done, period);
        stream_line(to + done + LINE, period + LINE);
    }
    for (; done + PERIOD <= size; done += PERIOD) memcpy(to + done, period, PERIOD);
    memcpy(to + done, period, size - done);
    if (streaming) _mm_sfence();
}

void zest_cpu_fill(const zest_fill *fill) {
    zest_workers_run(fill->size, 2 * GRAIN_BYTES, fill_range, (void *)fill);
}
