/* What all Level Zero objects share. Each object is the struct that its handle type points to.
 * Handles carry no tables for the loader, whose layout for those changed after version 1.12. */
#pragma once

#include "base/log.h"

#include <level_zero/ze_ddi.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct _ze_driver_handle_t zest_driver;
typedef struct _ze_context_handle_t zest_context;
typedef struct _ze_command_list_handle_t zest_list;
typedef struct _ze_command_queue_handle_t zest_queue;
typedef struct _ze_fence_handle_t zest_fence;
typedef struct _ze_event_pool_handle_t zest_event_pool;
typedef struct _ze_event_handle_t zest_event;
typedef struct _ze_module_handle_t zest_module;
typedef struct _ze_module_build_log_handle_t zest_build_log;
typedef struct _ze_kernel_handle_t zest_kernel;

#define ZEST_TRY(call)                                                                             \
    do {                                                                                           \
        ze_result_t tried = (call);                                                                \
        if (__builtin_expect(tried != ZE_RESULT_SUCCESS, 0)) return tried;                         \
    } while (0)

#define zest_out_of_memory() zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "out of host memory")

/* The struct of that type in a pNext chain, or NULL. */
void *zest_chained(const void *next, ze_structure_type_t type);

/* Level Zero's two-call protocol: sets `*count`, and returns how many items to write. */
uint32_t zest_enumerate(uint32_t available, uint32_t *count, const void *out_items);

/* The same for a string, whose size includes its terminator. */
void zest_give_text(const char *text, size_t *size, char *out_text);

/* Assigns a struct of properties, keeping the caller's stype and pNext. */
#define zest_describe(properties, ...)                                                             \
    (*(properties) = (__typeof__(*(properties))){                                                  \
         .stype = (properties)->stype, .pNext = (properties)->pNext, __VA_ARGS__})
