/* Copies and fills. Large ones run on all cores, and those that would only wash through the cache
 * write past it, which saves reading each line that is about to be overwritten. */
#include "cpu/cpu.h"

#include <emmintrin.h>
#include <string.h>

enum {
    LINE = 64,
    GRAIN_BYTES = 128 << 10, /* a few microseconds: about what sharing work costs */
    STREAMING_BYTES = 16 << 20,
    BLOCK_BYTES = 8 * ZEST_MAX_PATTERN_BYTES,
};

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The caller fences. */
static void stream(char *to, const char *from, size_t size) {
    size_t done = least(-(uintptr_t)to % LINE, size);
    memcpy(to, from, done);
    for (; done + LINE <= size; done += LINE) {
        const __m128i *source = (const __m128i *)(from + done);
        __m128i *line = (__m128i *)(to + done);
        _mm_stream_si128(line, _mm_loadu_si128(source));
        _mm_stream_si128(line + 1, _mm_loadu_si128(source + 1));
        _mm_stream_si128(line + 2, _mm_loadu_si128(source + 2));
        _mm_stream_si128(line + 3, _mm_loadu_si128(source + 3));
    }
    memcpy(to + done, from + done, size - done);
}

static uint64_t copy_bytes(const zest_copy *copy) {
    return (uint64_t)copy->width * copy->height * copy->depth;
}

/* The range counts the bytes of the box as if its rows lay end to end. */
static void copy_range(void *context, uint64_t begin, uint64_t end) {
    const zest_copy *copy = context;
    bool streaming = copy_bytes(copy) >= STREAMING_BYTES && copy->width >= BLOCK_BYTES;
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
    bool streaming = fill->size >= STREAMING_BYTES;
    if (!streaming && memcmp(fill->pattern, fill->pattern + 1, fill->pattern_size - 1) == 0) {
        memset(to, fill->pattern[0], size);
        return;
    }

    char block[2 * BLOCK_BYTES];
    memcpy(block, fill->pattern, fill->pattern_size);
    for (size_t have = fill->pattern_size; have < least(size, sizeof block); have *= 2)
        memcpy(block + have, block, have);
    size_t head = least(-(uintptr_t)to % LINE, size);
    memcpy(to, block, head);
    for (size_t done = head; done < size; done += BLOCK_BYTES) {
        if (streaming)
            stream(to + done, block + head, least(BLOCK_BYTES, size - done));
        else
            memcpy(to + done, block + head, least(BLOCK_BYTES, size - done));
    }
    if (streaming) _mm_sfence();
}

void zest_cpu_fill(const zest_fill *fill) {
    zest_workers_run(fill->size, 2 * GRAIN_BYTES, fill_range, (void *)fill);
}
