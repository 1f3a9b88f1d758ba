#include "ur/context.h"

#include "ur/adapter.h"
#include "ur/info.h"
#include "ur/list.h"
#include "ur/queue/lane.h"
#include "ur/result.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static ur_result_t destroy(zest_context *context) {
    zest_array_each (deleter, &context->deleters) deleter->function(deleter->data);
    zest_lists_destroy(context);
    zest_usm_destroy(context->usm);
    zest_lanes_destroy(context);
    ur_result_t result = UR_RESULT_SUCCESS;
    if (context->owns_ze) result = ZEST_ZE_DESTROY(zeContextDestroy, context->ze);
    free(context->deleters.items);
    free(context->devices);
    free(context);
    return result;
}

static ur_result_t set_devices(zest_context *context, uint32_t count,
                               const ur_device_handle_t *devices) {
    if (!count) return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "a context needs a device");
    context->platform = devices[0]->platform;
    context->devices = calloc(count, sizeof *context->devices);
    if (!context->devices) return zest_out_of_memory();
    for (uint32_t i = 0; i < count; i++) {
        if (devices[i]->platform != context->platform)
            return zest_fail(UR_RESULT_ERROR_INVALID_DEVICE,
                             "the devices of a context must be of one platform");
        uint32_t earlier = 0;
        while (devices[earlier] != devices[i]) earlier++;
        if (earlier == i) context->devices[context->device_count++] = devices[i];
    }
    return UR_RESULT_SUCCESS;
}

/* `native` is NULL to make a Level Zero context. The caller keeps it if this fails. */
static ur_result_t create(uint32_t count, const ur_device_handle_t *devices,
                          ze_context_handle_t native, zest_context **out_context) {
    zest_context *context = malloc(sizeof *context);
    if (!context) return zest_out_of_memory();
    *context = (zest_context){.ze = native, .exposed = native, .mutex = PTHREAD_MUTEX_INITIALIZER};
    zest_handle_init(&context->handle);
    ur_result_t result = set_devices(context, count, devices);
    if (!result && !native) {
        ze_context_desc_t description = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
        result = ZEST_ZE(zeContextCreate, context->platform->ze, &description, &context->ze);
        context->owns_ze = !result;
    }
    if (!result) result = zest_usm_create(context, &context->usm);
    if (result)
        destroy(context);
    else
        *out_context = context;
    return result;
}

bool zest_context_has_device(const zest_context *context, const zest_device *device) {
    for (uint32_t i = 0; i < context->device_count; i++)
        if (zest_device_is_within(device, context->devices[i])) return true;
    return false;
}

ur_result_t urContextCreate(uint32_t count, const ur_device_handle_t *devices,
                            const ur_context_properties_t *properties,
                            ur_context_handle_t *out_context) {
    (void)properties;
    return create(count, devices, NULL, out_context);
}

ur_result_t urContextCreateWithNativeHandle(ur_native_handle_t native, ur_adapter_handle_t adapter,
                                            uint32_t count, const ur_device_handle_t *devices,
                                            const ur_context_native_properties_t *properties,
                                            ur_context_handle_t *out_context) {
    (void)adapter;
    if (!native) return zest_fail(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the context is null");
    if (!count) { /* Level Zero does not say whose a context is */
        zest_platform *const *platforms;
        uint32_t platform_count;
        ZEST_TRY(zest_adapter_platforms(&platforms, &platform_count));
        if (platform_count == 1) {
            count = platforms[0]->device_count;
            devices = platforms[0]->devices;
        }
    }
    ZEST_TRY(create(count, devices, (ze_context_handle_t)native, out_context));
    (*out_context)->owns_ze = properties && properties->isNativeHandleOwned;
    return UR_RESULT_SUCCESS;
}

ur_result_t urContextRetain(ur_context_handle_t context) {
    zest_handle_retain(&context->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t urContextRelease(ur_context_handle_t context) {
    return zest_handle_release(&context->handle) ? destroy(context) : UR_RESULT_SUCCESS;
}

static int is_sycl_runtime(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size, (void)data;
    return strstr(library->dlpi_name, "libsycl") != NULL;
}

ur_result_t urContextGetInfo(ur_context_handle_t context, ur_context_info_t name, size_t size,
                             void *value, size_t *out_size) {
    zest_query query = {size, value, out_size};
    switch (name) {
    case UR_CONTEXT_INFO_NUM_DEVICES: return ZEST_ANSWER(query, uint32_t, context->device_count);
    case UR_CONTEXT_INFO_DEVICES:
        return zest_answer(query, context->devices,
                           context->device_count * sizeof *context->devices);
    case UR_CONTEXT_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&context->handle));
    case UR_CONTEXT_INFO_USM_MEMCPY2D_SUPPORT: return ZEST_ANSWER(query, ur_bool_t, true);
    case UR_CONTEXT_INFO_USM_FILL2D_SUPPORT:
        /* The SYCL runtime would give the pitch and width in elements, where bytes are due. If it
         * is told no, it runs a kernel of its own. */
        return ZEST_ANSWER(query, ur_bool_t, !dl_iterate_phdr(is_sycl_runtime, NULL));
    default: return zest_answer_unknown("context", name);
    }
}

ur_result_t urContextGetNativeHandle(ur_context_handle_t context, ur_native_handle_t *out_native) {
    context->exposed = true;
    *out_native = (ur_native_handle_t)context->ze;
    return UR_RESULT_SUCCESS;
}

ur_result_t urContextSetExtendedDeleter(ur_context_handle_t context,
                                        ur_context_extended_deleter_t deleter, void *data) {
    pthread_mutex_lock(&context->mutex);
    bool added = zest_array_push(&context->deleters, (zest_cleanup){deleter, data});
    pthread_mutex_unlock(&context->mutex);
    return added ? UR_RESULT_SUCCESS : zest_out_of_memory();
}
