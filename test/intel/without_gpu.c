/* Intel's driver is this library's dependency, so the loader finds its tables here. Only one is
 * changed: with no GPU, making memory resident answers UNINITIALIZED even for a valid call. */
#include <dlfcn.h>
#include <level_zero/ze_ddi.h>

static ze_context_dditable_t original;

static ze_result_t make_resident(ze_context_handle_t context, ze_device_handle_t device,
                                 void *memory, size_t size) {
    ze_result_t result = original.pfnMakeMemoryResident(context, device, memory, size);
    return result == ZE_RESULT_ERROR_UNINITIALIZED ? ZE_RESULT_SUCCESS : result;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t version, ze_context_dditable_t *table) {
    void *intel = dlopen("libze_intel_gpu.so.1", RTLD_LAZY | RTLD_NOLOAD);
    ze_result_t result = ((ze_pfnGetContextProcAddrTable_t)dlsym(intel, __func__))(version, table);
    original = *table;
    table->pfnMakeMemoryResident = make_resident;
    return result;
}
