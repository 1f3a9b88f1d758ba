/* What the C examples share: a queue on the first device, and a program from a SPIR-V file. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <zest/ur.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        ur_result_t result = (call);                                                               \
        if (result != UR_RESULT_SUCCESS) {                                                         \
            fprintf(stderr, "%s gave error %d\n", #call, result);                                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

typedef struct example {
    ur_adapter_handle_t adapter;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    ur_program_handle_t program;
} example;

/* All but the program. */
static inline example example_open(void) {
    example e = {0};
    ur_platform_handle_t platform;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &e.adapter, NULL));
    CHECK(urPlatformGet(e.adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &e.device, NULL));
    CHECK(urContextCreate(1, &e.device, NULL, &e.context));
    CHECK(urQueueCreate(e.context, e.device, NULL, &e.queue));
    return e;
}

static inline example example_start(const char *spirv_path) {
    static char spirv[1 << 16];
    FILE *file = fopen(spirv_path, "rb");
    if (!file) {
        perror(spirv_path);
        exit(1);
    }
    size_t size = fread(spirv, 1, sizeof spirv, file);
    fclose(file);

    example e = example_open();
    CHECK(urProgramCreateWithIL(e.context, spirv, size, NULL, &e.program));
    CHECK(urProgramBuild(e.context, e.program, NULL));
    return e;
}

static inline void example_finish(example e) {
    CHECK(urProgramRelease(e.program));
    CHECK(urQueueRelease(e.queue));
    CHECK(urContextRelease(e.context));
    CHECK(urAdapterRelease(e.adapter));
    CHECK(urLoaderTearDown());
}
