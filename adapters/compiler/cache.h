/* Compiled kernels on disk: bounded in size, checksummed, and safe with concurrent processes.
 * The cache never causes a failure: whatever goes wrong is a miss. */
#pragma once

#include "compiler/program.h"

typedef struct zest_cache_key {
    uint8_t bytes[ZEST_HASH_BYTES];
} zest_cache_key;

/* Covers the program, the kernel and this build of the driver. `target` is text that describes
 * all else that affects the code, such as the processor and the variant. */
zest_cache_key zest_cache_key_of(zest_program *program, size_t kernel, const char *target);

/* On a hit, the caller frees `*out_bytes`. */
bool zest_cache_load(const zest_cache_key *key, void **out_bytes, size_t *out_size);
void zest_cache_store(const zest_cache_key *key, const void *bytes, size_t size);
