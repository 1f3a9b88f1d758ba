/* A program's binary form is its specialised SPIR-V, so it suits every device and every build of
 * the driver. The kernel cache is what saves compiling it again. */
#include "base/log.h"
#include "compiler/linker.h"

#include <llvm-c/blake3.h>
#include <stdlib.h>
#include <string.h>

enum { BINARY_VERSION = 1 };

typedef struct binary_header {
    char magic[8];
    uint32_t version, unit_count;
    uint8_t checksum[ZEST_HASH_BYTES]; /* of all that follows */
} binary_header;

/* Followed by the words. */
typedef struct unit_header {
    uint32_t size, relaxed_math;
} unit_header;

static const char magic[8] = "ZestSPV";

static void take_checksum(const uint8_t *binary, size_t size, uint8_t *out_checksum) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    llvm_blake3_hasher_update(&hasher, binary + sizeof(binary_header),
                              size - sizeof(binary_header));
    llvm_blake3_hasher_finalize(&hasher, out_checksum, ZEST_HASH_BYTES);
}

ze_result_t zest_program_save(const zest_program *program, void **out_bytes, size_t *out_size) {
    binary_header header = {.version = BINARY_VERSION, .unit_count = program->own_unit_count};
    size_t size = sizeof header;
    for (size_t i = 0; i < header.unit_count; i++)
        size += sizeof(unit_header) + program->units.items[i].unit->spirv.count * sizeof(uint32_t);
    uint8_t *bytes = malloc(size), *cursor = bytes;
    if (!bytes) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for the binary");
    cursor += sizeof header;
    for (size_t i = 0; i < header.unit_count; i++) {
        const zest_unit *unit = program->units.items[i].unit;
        unit_header part = {unit->spirv.count * sizeof(uint32_t), unit->relaxed_math};
        cursor = mempcpy(mempcpy(cursor, &part, sizeof part), unit->spirv.words, part.size);
    }
    memcpy(header.magic, magic, sizeof magic);
    take_checksum(bytes, size, header.checksum);
    memcpy(bytes, &header, sizeof header);
    *out_bytes = bytes;
    *out_size = size;
    return ZE_RESULT_SUCCESS;
}

static bool split(const uint8_t *cursor, const uint8_t *end, zest_program_input *inputs,
                  size_t count) {
    for (size_t i = 0; i < count; i++) {
        unit_header part;
        if ((size_t)(end - cursor) < sizeof part) return false;
        memcpy(&part, cursor, sizeof part);
        cursor += sizeof part;
        if ((size_t)(end - cursor) < part.size) return false;
        inputs[i] = (zest_program_input){cursor, part.size,
                                         part.relaxed_math ? ZEST_RELAXED_MATH_OPTION : NULL};
        cursor += part.size;
    }
    return cursor == end;
}

static ze_result_t invalid(const char *problem) {
    return zest_fail(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, "the program binary %s", problem);
}

ze_result_t zest_program_load(const void *bytes, size_t size, zest_program **out_program) {
    const uint8_t *start = bytes;
    binary_header header;
    if (size < sizeof header || memcmp(bytes, magic, sizeof magic) != 0)
        return invalid("was not made by Zest's driver");
    memcpy(&header, bytes, sizeof header);
    if (header.version != BINARY_VERSION)
        return invalid("is from another version of Zest; build the program again");
    uint8_t checksum[ZEST_HASH_BYTES];
    take_checksum(start, size, checksum);
    if (memcmp(checksum, header.checksum, sizeof checksum) != 0 || !header.unit_count ||
        header.unit_count > size / sizeof(unit_header))
        return invalid("is damaged");
    zest_program_input *inputs = calloc(header.unit_count, sizeof *inputs);
    if (!inputs) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for the binary");
    ze_result_t result = split(start + sizeof header, start + size, inputs, header.unit_count)
                             ? zest_program_create(inputs, header.unit_count, out_program)
                             : invalid("is damaged");
    free(inputs);
    return result == ZE_RESULT_ERROR_MODULE_BUILD_FAILURE ? ZE_RESULT_ERROR_INVALID_NATIVE_BINARY
                                                          : result;
}
