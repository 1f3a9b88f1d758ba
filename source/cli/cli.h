/* What the parts of the `zest` command share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ZEST_INTEL_DRIVER "libze_intel_gpu.so.1"

/* The exit statuses of env(1), which leave the low ones to the program. */
enum { ZEST_EXIT_FAILED = 125, ZEST_EXIT_CANNOT_RUN = 126, ZEST_EXIT_NOT_FOUND = 127 };

typedef struct zest_options {
    const char *device; /* NULL: all */
    bool validate, trace, json;
} zest_options;

typedef struct zest_environment {
    const char *names[24]; /* of the variables that were set */
    size_t count;
} zest_environment;

/* Sets the variables that make a program run on Zest, in this process. */
zest_environment zest_environment_apply(const zest_options *options);

/* The Level Zero loader that programs will find, or NULL after saying what to do. */
void *zest_open_loader(void);

int zest_list_devices(const zest_options *options);
