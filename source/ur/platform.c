#include "ur/platform.h"

#include "base/array.h"
#include "ur/adapter.h"
#include "ur/device.h"
#include "ur/info.h"
#include "ur/result.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXTENSION(field, name, minor)                                                              \
    {name, ZE_MAKE_VERSION(1, minor), offsetof(zest_extensions, field)}

static const struct {
    const char *name;
    uint32_t least_version;
    size_t offset;
} known_extensions[] = {
    EXTENSION(zest, ZEST_EXTENSION_NAME, 0),
    EXTENSION(global_offset, ZE_GLOBAL_OFFSET_EXP_NAME, 0),
    EXTENSION(module_program, ZE_MODULE_PROGRAM_EXP_NAME, 0),
    EXTENSION(relaxed_allocation_limits, ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, 0),
    EXTENSION(counter_events, ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME, 0),
    EXTENSION(append_lists, ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME, 0),
    EXTENSION(mutable_lists, ZE_MUTABLE_COMMAND_LIST_EXP_NAME, 1),
    EXTENSION(copy_offload, "ZEX_intel_experimental_queue_copy_operations_offload_hint", 0),
    EXTENSION(bfloat16, ZE_BFLOAT16_CONVERSIONS_EXT_NAME, 0),
    EXTENSION(pci, ZE_PCI_PROPERTIES_EXT_NAME, 0),
    EXTENSION(eu_count, ZE_EU_COUNT_EXT_NAME, 0),
    EXTENSION(ip_version, ZE_DEVICE_IP_VERSION_EXT_NAME, 0),
};

static ur_result_t read_extensions(zest_platform *platform) {
    uint32_t count = 0;
    ZEST_TRY(ZEST_ZE(zeDriverGetExtensionProperties, platform->ze, &count, NULL));
    ze_driver_extension_properties_t *listed = calloc(count + 1, sizeof *listed);
    if (!listed) return zest_out_of_memory();
    ur_result_t result = ZEST_ZE(zeDriverGetExtensionProperties, platform->ze, &count, listed);
    for (uint32_t i = 0; i < count; i++)
        for (size_t k = 0; k < ZEST_COUNT(known_extensions); k++)
            if (strcmp(listed[i].name, known_extensions[k].name) == 0 &&
                listed[i].version >= known_extensions[k].least_version)
                ((bool *)&platform->has)[known_extensions[k].offset] = true;
    free(listed);
    return result;
}

static ur_result_t read_versions(zest_platform *platform) {
    ze_api_version_t api;
    ze_driver_properties_t properties = {ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    ZEST_TRY(ZEST_ZE(zeDriverGetApiVersion, platform->ze, &api));
    ZEST_TRY(ZEST_ZE(zeDriverGetProperties, platform->ze, &properties));
    snprintf(platform->version, sizeof platform->version, "%d.%d", ZE_MAJOR_VERSION(api),
             ZE_MINOR_VERSION(api));
    uint32_t driver = properties.driverVersion;
    snprintf(platform->driver_version, sizeof platform->driver_version, "%u.%u.%u", driver >> 24,
             driver >> 16 & 0xFF, driver & 0xFFFF);
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_platform_create(ze_driver_handle_t driver, zest_platform **out_platform) {
    zest_platform *platform = calloc(1, sizeof *platform);
    if (!platform) return zest_out_of_memory();
    zest_handle_init(&platform->handle);
    platform->ze = driver;
    const char *tracing = getenv("ZE_ENABLE_TRACING_LAYER");
    platform->traced = tracing && strcmp(tracing, "1") == 0;
    ur_result_t result = read_extensions(platform);
    if (!result) result = read_versions(platform);
    if (!result)
        result = zest_devices_create(platform, NULL, &platform->devices, &platform->device_count);
    if (result || !platform->device_count) {
        zest_platform_destroy(platform);
        platform = NULL;
    }
    *out_platform = platform;
    return result;
}

void zest_platform_destroy(zest_platform *platform) {
    zest_devices_destroy(platform->devices, platform->device_count);
    free(platform);
}

ur_result_t urPlatformGet(ur_adapter_handle_t adapter, uint32_t room,
                          ur_platform_handle_t *out_platforms, uint32_t *out_count) {
    (void)adapter;
    zest_platform *const *platforms;
    uint32_t count;
    ZEST_TRY(zest_adapter_platforms(&platforms, &count));
    for (uint32_t i = 0; out_platforms && i < count && i < room; i++)
        out_platforms[i] = platforms[i];
    if (out_count) *out_count = count;
    return UR_RESULT_SUCCESS;
}

ur_result_t urPlatformGetInfo(ur_platform_handle_t platform, ur_platform_info_t name, size_t size,
                              void *value, size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_PLATFORM_INFO_NAME: return zest_answer_text(query, "Zest over Level Zero");
    case UR_PLATFORM_INFO_VENDOR_NAME: return zest_answer_text(query, "Zest");
    case UR_PLATFORM_INFO_VERSION: return zest_answer_text(query, platform->version);
    case UR_PLATFORM_INFO_EXTENSIONS: return zest_answer_text(query, ZEST_COMMON_EXTENSIONS);
    case UR_PLATFORM_INFO_PROFILE: return zest_answer_text(query, "FULL_PROFILE");
    case UR_PLATFORM_INFO_BACKEND: return ZEST_ANSWER(query, ur_backend_t, UR_BACKEND_LEVEL_ZERO);
    case UR_PLATFORM_INFO_ADAPTER: return ZEST_ANSWER(query, ur_adapter_handle_t, zest_adapter());
    default: return zest_answer_unknown("platform", name);
    }
}

ur_result_t urPlatformGetApiVersion(ur_platform_handle_t platform, ur_api_version_t *out_version) {
    (void)platform;
    *out_version = UR_API_VERSION_CURRENT;
    return UR_RESULT_SUCCESS;
}

ur_result_t urPlatformGetNativeHandle(ur_platform_handle_t platform,
                                      ur_native_handle_t *out_native) {
    *out_native = (ur_native_handle_t)platform->ze;
    return UR_RESULT_SUCCESS;
}

ur_result_t urPlatformCreateWithNativeHandle(ur_native_handle_t native, ur_adapter_handle_t adapter,
                                             const ur_platform_native_properties_t *properties,
                                             ur_platform_handle_t *out_platform) {
    (void)adapter, (void)properties;
    zest_platform *const *platforms;
    uint32_t count;
    ZEST_TRY(zest_adapter_platforms(&platforms, &count));
    for (uint32_t i = 0; i < count; i++) {
        if ((ur_native_handle_t)platforms[i]->ze != native) continue;
        *out_platform = platforms[i];
        return UR_RESULT_SUCCESS;
    }
    return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "the handle is not that of a driver");
}

ur_result_t urPlatformGetBackendOption(ur_platform_handle_t platform, const char *option,
                                       const char **out_option) {
    static const char *const options[][2] = {
        {"", ""},
        {"-O0", "-ze-opt-disable"},
        {"-O1", "-ze-opt-level=2"},
        {"-O2", "-ze-opt-level=2"},
        {"-O3", "-ze-opt-level=2"},
        {"-ftarget-compile-fast", ""},
        {"-foffload-fp32-prec-div", "-ze-fp32-correctly-rounded-divide-sqrt"},
        {"-foffload-fp32-prec-sqrt", "-ze-fp32-correctly-rounded-divide-sqrt"},
    };
    (void)platform;
    for (size_t i = 0; i < ZEST_COUNT(options); i++) {
        if (strcmp(option, options[i][0]) != 0) continue;
        *out_option = options[i][1];
        return UR_RESULT_SUCCESS;
    }
    return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "the option %s is unknown", option);
}
