#include "ur/adapter.h"

#include "base/array.h"
#include "base/lock.h"
#include "base/settings.h"
#include "ur/info.h"
#include "ur/logger.h"
#include "ur/result.h"

#include <stdlib.h>

/* The conformance suite excuses versions 1 and 2, Intel's adapters, from many of its tests. */
enum { ADAPTER_VERSION = 3, MAX_DRIVERS = 32 };

static struct ur_adapter_handle_t_ {
    zest_handle handle;
    pthread_mutex_t mutex; /* guards the search for platforms */
    bool searched;
    uint32_t platform_count;
    zest_platform *platforms[MAX_DRIVERS];
} the_adapter = {{zest_dispatch}, PTHREAD_MUTEX_INITIALIZER};

ur_adapter_handle_t zest_adapter(void) {
    return &the_adapter;
}

static ur_result_t add_platforms(void) {
    ze_result_t started = zeInit(ZE_INIT_FLAG_GPU_ONLY);
    if (started == ZE_RESULT_ERROR_UNINITIALIZED) return UR_RESULT_SUCCESS;
    ZEST_TRY(zest_translate(started, "zeInit"));

    ze_driver_handle_t drivers[MAX_DRIVERS];
    uint32_t count = 0;
    ZEST_TRY(ZEST_ZE(zeDriverGet, &count, NULL));
    if (count > MAX_DRIVERS) count = MAX_DRIVERS;
    if (count) ZEST_TRY(ZEST_ZE(zeDriverGet, &count, drivers));
    for (uint32_t i = 0; i < count; i++) {
        zest_platform *platform;
        ZEST_TRY(zest_platform_create(drivers[i], &platform));
        if (platform) the_adapter.platforms[the_adapter.platform_count++] = platform;
    }
    return UR_RESULT_SUCCESS;
}

/* A failure does not say which driver it came from, so ask only where there is no doubt. */
static ze_driver_handle_t driver_that_explains(void) {
    for (uint32_t i = 0; the_adapter.platform_count > 1 && i < the_adapter.platform_count; i++)
        if (!the_adapter.platforms[i]->has.zest) return NULL;
    return the_adapter.platforms[0]->ze;
}

static ur_result_t search(void) {
    ur_result_t result = add_platforms();
    if (result != UR_RESULT_SUCCESS) {
        while (the_adapter.platform_count)
            zest_platform_destroy(the_adapter.platforms[--the_adapter.platform_count]);
        return result;
    }
    the_adapter.searched = true;
    if (the_adapter.platform_count)
        zest_results_start(driver_that_explains());
    else
        zest_log_error("Level Zero has no device: start the program with `zest run`, and ask "
                       "`zest devices` why one is absent");
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_adapter_platforms(zest_platform *const **out_platforms, uint32_t *out_count) {
    pthread_mutex_lock(&the_adapter.mutex);
    ur_result_t result = the_adapter.searched ? UR_RESULT_SUCCESS : search();
    *out_platforms = the_adapter.platforms;
    *out_count = the_adapter.platform_count;
    pthread_mutex_unlock(&the_adapter.mutex);
    return result;
}

ur_result_t urAdapterGet(uint32_t room, ur_adapter_handle_t *out_adapters, uint32_t *out_count) {
    if (out_count) *out_count = 0;
    if (!zest_logger_start()) return UR_RESULT_ERROR_INVALID_VALUE;
    if (zest_settings_problem()) {
        zest_logger_refuse(zest_settings_problem());
        return UR_RESULT_ERROR_INVALID_VALUE;
    }
    zest_locks_prepare();
    if (out_adapters && room) {
        zest_handle_retain(&the_adapter.handle);
        *out_adapters = &the_adapter;
    }
    if (out_count) *out_count = 1;
    return UR_RESULT_SUCCESS;
}

ur_result_t urAdapterRetain(ur_adapter_handle_t adapter) {
    zest_handle_retain(&adapter->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t urAdapterRelease(ur_adapter_handle_t adapter) {
    adapter->handle.references--;
    return UR_RESULT_SUCCESS;
}

ur_result_t urAdapterGetLastError(ur_adapter_handle_t adapter, const char **out_message,
                                  int32_t *out_error) {
    (void)adapter;
    *out_message = zest_last_error();
    *out_error = (int32_t)zest_last_level_zero_result();
    return UR_RESULT_SUCCESS;
}

ur_result_t urAdapterGetInfo(ur_adapter_handle_t adapter, ur_adapter_info_t name, size_t size,
                             void *value, size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_ADAPTER_INFO_BACKEND: return ZEST_ANSWER(query, ur_backend_t, UR_BACKEND_LEVEL_ZERO);
    case UR_ADAPTER_INFO_VERSION: return ZEST_ANSWER(query, uint32_t, ADAPTER_VERSION);
    case UR_ADAPTER_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&adapter->handle));
    default: return zest_answer_unknown("adapter", name);
    }
}
