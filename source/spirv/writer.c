#include "spirv/writer.h"

#include <string.h>

void zest_spirv_append(zest_spirv_section *section, const uint32_t *words, size_t count) {
    if (!count || section->failed) return;
    section->failed = !zest_array_reserve(&section->words, count);
    if (section->failed) return;
    memcpy(section->words.items + section->words.count, words, count * sizeof *words);
    section->words.count += count;
}

void zest_spirv_append_section(zest_spirv_section *section, const zest_spirv_section *other) {
    section->failed |= other->failed;
    zest_spirv_append(section, other->words.items, other->words.count);
}

void zest_spirv_emit_words(zest_spirv_section *section, const uint32_t *words, size_t count) {
    uint32_t first = words[0] | (uint32_t)count << SpvWordCountShift;
    zest_spirv_append(section, &first, 1);
    zest_spirv_append(section, words + 1, count - 1);
}

void zest_spirv_extend(zest_spirv_section *section, size_t start, uint32_t operand) {
    zest_spirv_append(section, &operand, 1);
    if (section->failed) return;
    section->failed = zest_spirv_length(&section->words.items[start]) == UINT16_MAX;
    section->words.items[start] += 1 << SpvWordCountShift;
}
