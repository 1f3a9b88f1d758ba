#include "ur/result.h"

#include "base/array.h"

#include <stdlib.h>

/* The loader's own header for this is C++. */
bool zelCheckIsLoaderInTearDown(void);

#define SAME(name) {ZE_RESULT_ERROR_##name, UR_RESULT_ERROR_##name, #name}
#define BECOMES(name, other) {ZE_RESULT_ERROR_##name, UR_RESULT_ERROR_##other, #name}

/* Anything else is ADAPTER_SPECIFIC, the one code whose message SYCL shows. */
static const struct translation {
    ze_result_t from;
    ur_result_t to;
    const char *name;
} translations[] = {
    SAME(DEVICE_LOST),
    SAME(DEVICE_REQUIRES_RESET),
    SAME(DEVICE_IN_LOW_POWER_STATE),
    SAME(OUT_OF_HOST_MEMORY),
    SAME(OUT_OF_DEVICE_MEMORY),
    SAME(UNINITIALIZED),
    SAME(UNSUPPORTED_VERSION),
    SAME(UNSUPPORTED_FEATURE),
    SAME(UNSUPPORTED_SIZE),
    SAME(UNSUPPORTED_ALIGNMENT),
    SAME(UNSUPPORTED_ENUMERATION),
    SAME(INVALID_ARGUMENT),
    SAME(INVALID_NULL_HANDLE),
    SAME(INVALID_NULL_POINTER),
    SAME(INVALID_SIZE),
    SAME(INVALID_ENUMERATION),
    SAME(INVALID_GLOBAL_NAME),
    SAME(INVALID_KERNEL_NAME),
    SAME(INVALID_KERNEL_ARGUMENT_INDEX),
    SAME(INVALID_KERNEL_ARGUMENT_SIZE),
    SAME(INVALID_KERNEL_ATTRIBUTE_VALUE),
    SAME(INVALID_GLOBAL_WIDTH_DIMENSION),
    SAME(HANDLE_OBJECT_IN_USE),
    SAME(OVERLAPPING_REGIONS),
    BECOMES(MODULE_BUILD_FAILURE, PROGRAM_BUILD_FAILURE),
    BECOMES(MODULE_LINK_FAILURE, PROGRAM_LINK_FAILURE),
    BECOMES(INVALID_MODULE_UNLINKED, INVALID_PROGRAM_EXECUTABLE),
    BECOMES(INVALID_NATIVE_BINARY, INVALID_BINARY),
    BECOMES(INVALID_FUNCTION_NAME, FUNCTION_ADDRESS_NOT_AVAILABLE),
    BECOMES(INVALID_GROUP_SIZE_DIMENSION, INVALID_WORK_GROUP_SIZE),
    BECOMES(INVALID_SYNCHRONIZATION_OBJECT, INVALID_EVENT),
    BECOMES(UNKNOWN, ADAPTER_SPECIFIC),
};

static _Thread_local ze_result_t last_result;
static _Atomic ze_driver_handle_t explainer;
static _Atomic bool exiting;

ur_result_t zest_level_zero_failed(ze_result_t result, const char *function) {
    struct translation found = {result, UR_RESULT_ERROR_ADAPTER_SPECIFIC, "an error"};
    for (size_t i = 0; i < ZEST_COUNT(translations); i++)
        if (translations[i].from == result) found = translations[i];

    const char *detail = NULL;
    if (explainer && !zest_driver_is_gone()) zeDriverGetLastErrorDescription(explainer, &detail);
    if (!detail) detail = "";
    last_result = result;
    return zest_fail(found.to, "%s gave %s (%#x)%s%s", function, found.name, result,
                     *detail ? ": " : "", detail);
}

ze_result_t zest_last_level_zero_result(void) {
    return last_result;
}

bool zest_driver_is_gone(void) {
    return exiting && zelCheckIsLoaderInTearDown();
}

static void note_exit(void) {
    exiting = true;
}

void zest_results_start(ze_driver_handle_t driver) {
    explainer = driver;
    if (atexit(note_exit) != 0) exiting = true;
}
