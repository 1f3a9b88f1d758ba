/* Collects new SPIR-V instructions. Running out of memory is remembered, and checked at the end. */
#pragma once

#include "base/array.h"
#include "spirv/reader.h"

/* Zeroed memory is an empty section; free `words.items` to end it. */
typedef struct zest_spirv_section {
    ZEST_ARRAY(uint32_t) words;
    bool failed;
} zest_spirv_section;

void zest_spirv_append(zest_spirv_section *section, const uint32_t *words, size_t count);
void zest_spirv_append_section(zest_spirv_section *section, const zest_spirv_section *other);

/* Appends an instruction made of an opcode and its operands. */
#define zest_spirv_emit(section, ...)                                                              \
    zest_spirv_emit_words(section, (const uint32_t[]){__VA_ARGS__},                                \
                          ZEST_COUNT(((const uint32_t[]){__VA_ARGS__})))
void zest_spirv_emit_words(zest_spirv_section *section, const uint32_t *words, size_t count);

/* Adds an operand to the last instruction, which starts at word `start` of the section. */
void zest_spirv_extend(zest_spirv_section *section, size_t start, uint32_t operand);
