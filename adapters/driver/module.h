/* Modules. A kernel is compiled when it is first created. Safe from any thread. */
#pragma once

#include "driver/backend.h"
#include "driver/handle.h"

#include <pthread.h>

struct _ze_module_handle_t {
    zest_device *device;
    zest_program *program; /* either this */
    zest_library *library; /* or this, with its bytes */
    void *binary;
    size_t binary_size;
    char *options;
    char *hidden_import;         /* a function of our extension, while that is hidden */
    _Atomic uint32_t references; /* its handle and its kernels */

    pthread_mutex_t lock;
    zest_code **codes; /* by kernel; NULL until compiled */
    void *globals;
};

void zest_module_release(zest_module *module);

/* The code lives as long as the module. */
ze_result_t zest_module_find_code(zest_module *module, const char *name, zest_code **out_code);
