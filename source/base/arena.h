/* Many small allocations that all end together. Zeroed memory is an empty arena. */
#pragma once

#include <stddef.h>

typedef struct zest_arena {
    struct zest_arena_block *blocks;
    char *next;
    size_t left, block_size;
} zest_arena;

void *zest_arena_grow(zest_arena *arena, size_t size);

/* Uninitialised, and aligned to 8 bytes. NULL if memory ran out. */
static inline void *zest_arena_take(zest_arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->left) return zest_arena_grow(arena, size);
    arena->left -= size;
    arena->next += size;
    return arena->next - size;
}

void zest_arena_finish(zest_arena *arena);
