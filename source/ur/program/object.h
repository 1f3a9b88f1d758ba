/* What programs are made of. */
#pragma once

#include "spirv/constants.h"
#include "ur/program.h"
#include "ur/program/build.h"

typedef struct zest_constant_value {
    uint64_t value;
    bool is_set;
} zest_constant_value;

typedef struct ur_program_handle_t_ {
    zest_handle handle;
    zest_context *context;
    zest_spirv il; /* has no words unless the program was created from SPIR-V */

    /* Newest first. It only grows, since kernels may use any module, so it is read with no lock. */
    zest_build *_Atomic builds;

    pthread_mutex_t mutex; /* guards what follows, the builds' code, and adding builds */
    ZEST_ARRAY(zest_device *) devices;
    zest_spirv_constants constants;       /* read when the first is set */
    zest_constant_value *constant_values; /* beside them */
} zest_ur_program;

/* The newest build for the device or the nearest of its parents, or NULL. */
zest_build *zest_program_find_build(const zest_ur_program *program, const zest_device *device);

/* The newest build that has a module, for any device. NULL, with a message, if there is none. */
const zest_build *zest_program_any_executable(const zest_ur_program *program);
