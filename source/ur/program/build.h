/* One state of a program on one device: code that is waiting to be built, a module, or a failure.
 * Once it is in its program's list, only zest_build_add_native_code() changes it. */
#pragma once

#include "spirv/facts.h"
#include "ur/context.h"
#include "ur/program/binary.h"

typedef struct zest_build {
    struct zest_build *older;
    zest_device *device; /* NULL for a module that the program made with Level Zero */
    ur_program_build_status_t status;
    ur_program_binary_type_t type;
    char *options, *log; /* either may be NULL */

    zest_bytes code; /* records, unless it is foreign */
    bool is_foreign; /* native code that only the driver understands */
    bool has_native_code;

    ze_module_handle_t module;
    bool owns_module;
    uint64_t input_hash; /* of what the driver was given */
    zest_kernel_set kernels;
} zest_build;

/* NULL if memory ran out. */
zest_build *zest_build_create(zest_device *device, const char *options);
void zest_build_destroy(zest_build *build);

/* Makes a module of the build's code, and sets its status and log. `failure` is the result for code
 * that the driver or the plugin rejects. */
ur_result_t zest_build_make_module(zest_build *build, zest_context *context, ur_result_t failure);

/* Completes the code of a build that has a module, so that it can be saved. */
ur_result_t zest_build_add_native_code(zest_build *build);
