/* Errors. Each is translated and logged once, where it appears; callers only pass it on. */
#pragma once

#include "base/log.h"
#include "zest/ur.h"

#include <level_zero/ze_api.h>

#define ZEST_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ZEST_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Returns from the caller if `call` fails. */
#define ZEST_TRY(call)                                                                             \
    do {                                                                                           \
        ur_result_t tried = (call);                                                                \
        if (ZEST_UNLIKELY(tried != UR_RESULT_SUCCESS)) return tried;                               \
    } while (0)

/* Calls Level Zero and gives a ur_result_t: ZEST_ZE(zeCommandListClose, list). */
#define ZEST_ZE(function, ...) zest_translate(function(__VA_ARGS__), #function)

/* For calls that destroy or free. At exit the driver may be gone, and then nothing is called. */
#define ZEST_ZE_DESTROY(function, ...)                                                             \
    (zest_driver_is_gone() ? UR_RESULT_SUCCESS : ZEST_ZE(function, __VA_ARGS__))

#define zest_out_of_memory() zest_fail(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, "out of host memory")

__attribute__((cold, noinline)) ur_result_t zest_level_zero_failed(ze_result_t result,
                                                                   const char *function);

static inline ur_result_t zest_translate(ze_result_t result, const char *function) {
    if (ZEST_LIKELY(result == ZE_RESULT_SUCCESS)) return UR_RESULT_SUCCESS;
    return zest_level_zero_failed(result, function);
}

/* For steps that all run although one fails. */
static inline void zest_keep_first(ur_result_t *first, ur_result_t result) {
    if (!*first) *first = result;
}

/* The code behind this thread's last Level Zero failure. */
ze_result_t zest_last_level_zero_result(void);

bool zest_driver_is_gone(void);

/* Call once Level Zero has started. Messages then include `driver`'s own, unless it is NULL. */
void zest_results_start(ze_driver_handle_t driver);
