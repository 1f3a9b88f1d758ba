/* Walks the words of a SPIR-V module. The input is untrusted. */
#pragma once

#include <spirv/unified1/spirv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ZEST_SPIRV_HEADER_WORDS = 5,
    ZEST_SPIRV_VERSION_WORD = 1,
    ZEST_SPIRV_BOUND_WORD = 3,
    ZEST_SPIRV_MAX_BYTES = 1 << 30,
    ZEST_SPIRV_MAX_IDS = 1 << 22, /* the specification's universal limit */
};

/* Owns `words`, in host byte order; free them to end it. Every instruction lies inside them. */
typedef struct zest_spirv {
    uint32_t *words;
    size_t count;
} zest_spirv;

typedef enum zest_spirv_status {
    ZEST_SPIRV_OK,
    ZEST_SPIRV_MALFORMED,
    ZEST_SPIRV_OUT_OF_MEMORY
} zest_spirv_status;

/* Copies a module and checks its header and instruction lengths. zest_last_error() explains a
 * failure. */
zest_spirv_status zest_spirv_read(const void *bytes, size_t size, zest_spirv *out_module);

/* An instruction is a pointer to its first word. */
static inline SpvOp zest_spirv_opcode(const uint32_t *instruction) {
    return (SpvOp)(*instruction & SpvOpCodeMask);
}

static inline uint32_t zest_spirv_length(const uint32_t *instruction) {
    return *instruction >> SpvWordCountShift;
}

/* Word `index` of the instruction, or 0 past its end. No id is 0. */
static inline uint32_t zest_spirv_word(const uint32_t *instruction, uint32_t index) {
    return index < zest_spirv_length(instruction) ? instruction[index] : 0;
}

#define zest_spirv_each(instruction, module)                                                       \
    for (uint32_t *instruction = (module)->words + ZEST_SPIRV_HEADER_WORDS;                        \
         (instruction) < (module)->words + (module)->count;                                        \
         (instruction) += zest_spirv_length(instruction))

/* The literal string that starts at word `index`, or NULL if it does not end in the instruction. */
const char *zest_spirv_string(const uint32_t *instruction, uint32_t index);

/* The number of words that a literal string takes. */
uint32_t zest_spirv_string_words(const char *text);

const char *zest_spirv_opcode_name(SpvOp opcode);

/* Whether instructions with this opcode start with a result type, and have a result id. */
void zest_spirv_opcode_results(SpvOp opcode, bool *out_has_type, bool *out_has_result);
