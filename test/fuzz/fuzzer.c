/* The entry points of libFuzzer. scripts/fuzz builds and runs it. */
#include "exercise.h"

#include <spirv/unified1/spirv.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    uint32_t *words = (uint32_t *)bytes;
    if (seed % 8 == 0 || size < sizeof *words || *words != SpvMagicNumber)
        return LLVMFuzzerMutate(bytes, size, room);
    return mutate(words, size / sizeof *words, room / sizeof *words, seed) * sizeof *words;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    exercise(bytes, size);
    return 0;
}
