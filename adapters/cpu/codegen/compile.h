/* The two stages of compiling a kernel. Each result is bytes, which the cache keeps. */
#pragma once

#include "cpu/codegen/variant.h"

/* A zest_facts and then bitcode, or a zest_frame and then an object file. The owner frees `bytes`.
 */
typedef struct zest_compiled {
    char *bytes;
    size_t size;
} zest_compiled;

/* What all variants share. */
ze_result_t zest_compile_kernel(zest_program *program, size_t kernel, zest_compiled *out_kernel);

ze_result_t zest_compile_variant(zest_program *program, size_t kernel, const zest_compiled *shared,
                                 const zest_variant *variant, zest_compiled *out_variant);
