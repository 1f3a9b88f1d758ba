#include "exercise.h"

#include "spirv/reader.h"

#include <stdlib.h>
#include <string.h>

/* NULL if no whole instruction follows the header. */
static uint32_t *pick_instruction(uint32_t *words, size_t count, unsigned *seed) {
    uint32_t *picked = NULL;
    for (size_t at = ZEST_SPIRV_HEADER_WORDS, seen = 0, length; at < count; at += length) {
        length = zest_spirv_length(words + at);
        if (!length || length > count - at) break;
        if (rand_r(seed) % ++seen == 0) picked = words + at;
    }
    return picked;
}

static uint32_t pick_operand(uint32_t old, uint32_t bound, unsigned *seed) {
    static const uint32_t edges[] = {0, 1, 2, 3, 4, 8, 16, 32, 64, 128, 1 << 16, 1U << 31, ~0U};
    switch (rand_r(seed) % 4) {
    case 0: return edges[rand_r(seed) % (sizeof edges / sizeof *edges)];
    case 1: return old + rand_r(seed) % 9 - 4;
    default: return rand_r(seed) % (bound | 1);
    }
}

/* Opens or closes a gap of `change` words at `place`. */
static size_t resize_at(uint32_t *words, size_t count, uint32_t *place, ptrdiff_t change) {
    memmove(place + change, place, (words + count - place) * sizeof *words);
    return count + change;
}

size_t mutate(uint32_t *words, size_t count, size_t room, unsigned seed) {
    enum { LAST_CORE_OPCODE = 403, ONE_WORD = 1 << SpvWordCountShift };
    uint32_t *target = pick_instruction(words, count, &seed);
    if (!target) return count;
    uint32_t *other = pick_instruction(words, count, &seed);
    uint32_t length = zest_spirv_length(target), copied = zest_spirv_length(other);
    uint32_t bound = words[ZEST_SPIRV_BOUND_WORD], choice = rand_r(&seed) % 12;
    if (choice == 0) return resize_at(words, count, target + length, -(ptrdiff_t)length);
    if (choice == 1 && count + copied <= room) {
        count = resize_at(words, count, target, copied);
        memmove(target, other >= target ? other + copied : other, copied * sizeof *words);
        if (copied > 2 && rand_r(&seed) % 2) target[2] = words[ZEST_SPIRV_BOUND_WORD]++;
    } else if (choice == 2 && length > 1) {
        *target -= ONE_WORD;
        count = resize_at(words, count, target + length, -1);
    } else if (choice == 3 && count < room) {
        *target += ONE_WORD;
        count = resize_at(words, count, target + length, 1);
        target[length] = pick_operand(0, bound, &seed);
    } else if (choice <= 5 || length == 1) {
        uint32_t opcode = choice == 4 ? rand_r(&seed) % (LAST_CORE_OPCODE + 1U)
                                      : pick_operand(zest_spirv_opcode(other), 0, &seed);
        *target = length * ONE_WORD | (opcode & SpvOpCodeMask);
    } else {
        uint32_t *word = target + 1 + rand_r(&seed) % (length - 1);
        *word = choice == 6 ? other[rand_r(&seed) % copied] : pick_operand(*word, bound, &seed);
    }
    return count;
}
