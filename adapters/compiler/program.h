/* A program is one or more SPIR-V modules, linked by name, with their specialisation constants.
 * This header is what the driver sees of the compiler; it needs no LLVM.
 * Once linked, a program does not change and is safe from any thread.
 * zest_last_error() explains each failure and names the instruction at fault. */
#pragma once

#include <level_zero/ze_api.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct zest_program zest_program;

enum {
    ZEST_MAX_ARGUMENT_BYTES = 4000, /* CUDA passes 4096 bytes, and a launch needs some itself */
    ZEST_HASH_BYTES = 32,
};

typedef struct zest_program_input {
    const void *spirv;
    size_t size;
    const char *options;                    /* may be NULL */
    const ze_module_constants_t *constants; /* may be NULL */
} zest_program_input;

typedef enum zest_argument_kind {
    ZEST_ARGUMENT_VALUE,
    ZEST_ARGUMENT_POINTER,
    ZEST_ARGUMENT_LOCAL, /* a uint32_t: its offset in the work-group's local memory */
} zest_argument_kind;

/* Where an argument lies in the argument block, which is 16-byte aligned. */
typedef struct zest_argument {
    zest_argument_kind kind;
    uint32_t offset, size;
    uint32_t alignment; /* of the memory that a local argument points to */
} zest_argument;

/* What is known of a kernel without compiling it. Sizes that the module does not ask for are 0. */
typedef struct zest_kernel_info {
    const char *name;
    const zest_argument *arguments;
    uint32_t argument_count, argument_bytes;
    uint32_t required_group_size[3], max_group_size[3];
    uint32_t required_sub_group_size; /* ZEST_PRIMARY_SUB_GROUP_SIZE if it is named */
    uint32_t local_bytes;             /* of its variables; local arguments lie after them */
    bool uses_sub_groups, uses_barriers, uses_clusters, uses_grid_barrier;
    bool uses_messages; /* printf or assert */
    bool uses_globals;
} zest_kernel_info;

#define ZEST_PRIMARY_SUB_GROUP_SIZE UINT32_MAX

/* Copies the inputs. Imports that no input defines leave the program unlinked. */
ze_result_t zest_program_create(const zest_program_input *inputs, size_t count,
                                zest_program **out_program);
void zest_program_destroy(zest_program *program);

/* The name of an import that nothing defines, or NULL. */
const char *zest_program_missing_import(const zest_program *program);

/* Resolves the imports of each program from the others. Each keeps what it needs of them. */
ze_result_t zest_program_link(zest_program *const *programs, size_t count);

/* The versioned binary form, for zeModuleGetNativeBinary. The caller frees `*out_bytes`.
 * A stale or damaged binary gives ZE_RESULT_ERROR_INVALID_NATIVE_BINARY. */
ze_result_t zest_program_save(const zest_program *program, void **out_bytes, size_t *out_size);
ze_result_t zest_program_load(const void *bytes, size_t size, zest_program **out_program);

size_t zest_program_kernel_count(const zest_program *program);
const char *zest_program_kernel_name(const zest_program *program, size_t kernel);

/* The result lives as long as the program. One kernel may fail while the others work. */
ze_result_t zest_program_kernel_info(zest_program *program, size_t kernel,
                                     const zest_kernel_info **out_info);

/* Device globals lie in one block of device memory, aligned to 256 bytes, which all the kernels
 * of a program share. The driver allocates it and fills it with the image made for its address.
 * Programs that link to this one later reach its globals at that address. The image needs a linked
 * program, and the images of those whose variables its initialisers point to. */
size_t zest_program_globals_size(const zest_program *program);
ze_result_t zest_program_globals_image(const zest_program *program, uint64_t address, void *image);
bool zest_program_find_global(const zest_program *program, const char *name, size_t *out_offset,
                              size_t *out_size);

/* Kernels append printf and assert records to a buffer that the host can read. It starts as
 * zeroes but for `capacity`, and the records follow this header. */
typedef struct zest_messages {
    uint32_t used, capacity; /* bytes of records */
    uint32_t assert_failed;
    uint32_t reserved;
} zest_messages;

/* Prints the records and empties the buffer, while no kernel writes to it.
 * Returns whether an assert failed. */
bool zest_messages_flush(zest_messages *messages);
