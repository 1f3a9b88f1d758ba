/* Plain C functions as kernels for the CPU device. Build them into a shared object, and pass its
 * bytes to urProgramCreateWithBinary, or to zeModuleCreate as a native module:
 *
 *     static void scale(const zest_work_group_t *group, float *values, float factor) { ... }
 *     ZEST_C_KERNELS(ZEST_C_KERNEL(scale, "pf"));
 *
 * A kernel is called once per work-group, from several threads at once, and loops over the group's
 * work-items itself. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ZEST_C_KERNEL_VERSION 1

/* Axis 0 varies fastest. Unused axes have a size and count of 1. */
typedef struct zest_work_group_t {
    size_t first[3]; /* the global id of its first work-item, with the offset */
    size_t size[3];
    size_t id[3], count[3];
} zest_work_group_t;

/* The signature has one letter for each parameter after the work-group:
 *     p  a pointer to device, host or shared memory
 *     m  a pointer to local memory, whose size the launch gives
 *     c  s  i  l   signed integers of 8, 16, 32 and 64 bits
 *     C  S  I  L   unsigned integers of those sizes
 *     f  d         float and double */
typedef struct zest_c_kernel_t {
    const char *name;
    void (*function)(void);
    const char *signature;
} zest_c_kernel_t;

typedef struct zest_c_kernels_t {
    uint32_t version, count;
    const zest_c_kernel_t *kernels;
} zest_c_kernels_t;

#define ZEST_C_KERNEL(function, signature) {#function, (void (*)(void))(function), (signature)}

/* Declares the shared object's kernels. Use it once, at file scope. */
#define ZEST_C_KERNELS(...)                                                                        \
    static const zest_c_kernel_t zest_c_kernel_rows[] = {__VA_ARGS__};                             \
    __attribute__((visibility("default"))) const zest_c_kernels_t zest_c_kernels = {               \
        ZEST_C_KERNEL_VERSION, sizeof zest_c_kernel_rows / sizeof *zest_c_kernel_rows,             \
        zest_c_kernel_rows}
