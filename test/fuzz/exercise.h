/* What the fuzzer and the seeded mutation test do with their input. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct outcome {
    size_t translated, refused; /* kernels, and modules that were refused whole */
} outcome;

/* Gives the bytes to the reader, the patcher, the translator and the loaders of both binary
 * formats. Aborts if one of them breaks a promise. */
outcome exercise(const uint8_t *bytes, size_t size);

/* Changes one instruction of a SPIR-V module, mostly leaving it readable. Returns the new count of
 * words, which is at most `room`. */
size_t mutate(uint32_t *words, size_t count, size_t room, unsigned seed);
