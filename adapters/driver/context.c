#include "driver/context.h"

#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/retire.h"

#include <stdlib.h>
#include <string.h>

ze_result_t zest_context_create_for(zest_driver *driver, const ze_context_desc_t *desc,
                                    uint32_t count, zest_device **devices,
                                    zest_context **out_context) {
    (void)desc;
    if (count == 0) {
        count = driver->device_count;
        devices = driver->devices;
    }
    for (uint32_t i = 0; i < count; i++)
        if (devices[i]->driver != driver)
            return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "device %u is of another driver", i);
    zest_context *context = calloc(1, sizeof *context + count * sizeof *devices);
    if (!context) return zest_out_of_memory();
    context->driver = driver;
    context->references = 1;
    context->device_count = count;
    memcpy(context->devices, devices, count * sizeof *devices);
    *out_context = context;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_context_create(zest_driver *driver, const ze_context_desc_t *desc,
                                zest_context **out_context) {
    return zest_context_create_for(driver, desc, 0, NULL, out_context);
}

void zest_context_retain(zest_context *context) {
    context->references++;
}

void zest_context_release(zest_context *context) {
    if (--context->references == 0) free(context);
}

ze_result_t zest_context_destroy(zest_context *context) {
    ZEST_TRY(zest_imitate_teardown(context->references, "context", "lists or queues"));
    zest_collect_retired();
    zest_context_release(context);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_context_check_device(const zest_context *context, const zest_device *device) {
    for (uint32_t i = 0; i < context->device_count; i++)
        if (context->devices[i] == device || context->devices[i] == device->parent)
            return ZE_RESULT_SUCCESS;
    return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the device is not in the context");
}

ze_result_t zest_context_get_status(zest_context *context) {
    for (uint32_t i = 0; i < context->device_count; i++)
        ZEST_TRY(zest_device_get_status(context->devices[i]));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_context_system_barrier(zest_context *context, zest_device *device) {
    return zest_context_check_device(context, device); /* complete work is already visible */
}
