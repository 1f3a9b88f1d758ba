#include "base/arena.h"

#include <stdlib.h>

enum { FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 64 << 10 };

typedef struct zest_arena_block {
    struct zest_arena_block *next;
    char bytes[];
} zest_arena_block;

void *zest_arena_grow(zest_arena *arena, size_t size) {
    if (arena->block_size < LARGEST_BLOCK)
        arena->block_size = arena->block_size ? 4 * arena->block_size : FIRST_BLOCK;
    zest_arena_block *block = malloc(sizeof *block + size + arena->block_size);
    if (!block) return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->next = block->bytes + size;
    arena->left = arena->block_size;
    return block->bytes;
}

void zest_arena_finish(zest_arena *arena) {
    for (zest_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
}
