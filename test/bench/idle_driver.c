/* A Level Zero driver on which all work is complete at once, because none runs. What remains to be
 * timed is the adapter above it. It poses as a GPU, since Intel's adapters accept nothing else. */
#include <level_zero/ze_ddi.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 1 << 16, HANDLE_BYTES = 64 };

static char driver[HANDLE_BYTES], device[HANDLE_BYTES];

static ze_result_t succeed(void) {
    return ZE_RESULT_SUCCESS;
}

static ze_result_t make(void **out) {
    if (out) *out = calloc(1, HANDLE_BYTES);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(void *handle) {
    free(handle);
    return ZE_RESULT_SUCCESS;
}

/* The rest ignore most of their parameters, and many differ only in where the result goes. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static ze_result_t create_3(void *a, void *b, void **out) {
    return make(out);
}

static ze_result_t create_4(void *a, void *b, void *c, void **out) {
    return make(out);
}

static ze_result_t create_5(void *a, void *b, void *c, void *d, void **out) {
    return make(out);
}

static ze_result_t create_module(void *a, void *b, void *c, void **module, void **log) {
    make(log);
    return make(module);
}

static ze_result_t list(uint32_t *count, void *out, const void *all, uint32_t have, size_t size) {
    if (!*count || *count > have) *count = have;
    if (out) memcpy(out, all, *count * size);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_drivers(uint32_t *count, void *out) {
    return list(count, out, &(void *){driver}, 1, sizeof(void *));
}

static ze_result_t get_devices(void *handle, uint32_t *count, void *out) {
    return list(count, out, &(void *){device}, 1, sizeof(void *));
}

static ze_result_t get_none(void *handle, uint32_t *count) {
    *count = 0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_null(void *handle, void **out) {
    *out = NULL;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_empty_text(void *handle, size_t *size, char *text) {
    *size = 1;
    if (text) *text = 0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t refuse(void) {
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

static ze_result_t get_version(void *handle, ze_api_version_t *version) {
    *version = ZE_API_VERSION_1_12;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t describe_driver(void *handle, ze_driver_properties_t *properties) {
    properties->driverVersion = 1 << 24 | 6 << 16 | 40000; /* new enough for every fast path */
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extensions(void *handle, uint32_t *count, void *out) {
    static const ze_driver_extension_properties_t all[] = {
        {ZE_MUTABLE_COMMAND_LIST_EXP_NAME, ZE_MAKE_VERSION(1, 1)},
        {ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME, ZE_MAKE_VERSION(1, 0)},
        {ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME, ZE_MAKE_VERSION(1, 0)},
        {ZE_MODULE_PROGRAM_EXP_NAME, ZE_MAKE_VERSION(1, 0)},
        {ZE_GLOBAL_OFFSET_EXP_NAME, ZE_MAKE_VERSION(1, 0)}};
    return list(count, out, all, sizeof all / sizeof *all, sizeof *all);
}

static void *find_in_chain(void *start, ze_structure_type_t type) {
    ze_base_properties_t *link = start;
    while (link && link->stype != type) link = link->pNext;
    return link;
}

static ze_result_t describe_device(void *handle, ze_device_properties_t *out) {
    *out = (ze_device_properties_t){out->stype,
                                    out->pNext,
                                    .type = ZE_DEVICE_TYPE_GPU,
                                    .name = "Idle",
                                    .maxMemAllocSize = 1U << 31,
                                    .numSlices = 1,
                                    .numSubslicesPerSlice = 32,
                                    .numEUsPerSubslice = 8,
                                    .numThreadsPerEU = 8,
                                    .physicalEUSimdWidth = 16,
                                    .timerResolution = 1,
                                    .timestampValidBits = 64,
                                    .kernelTimestampValidBits = 64};
    ze_mutable_command_list_exp_properties_t *mutation =
        find_in_chain(out, ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_PROPERTIES);
    if (mutation)
        mutation->mutableCommandFlags = 2 * ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_INSTRUCTION - 1;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t describe_compute(void *handle, ze_device_compute_properties_t *out) {
    out->maxTotalGroupSize = out->maxGroupSizeX = out->maxGroupSizeY = out->maxGroupSizeZ = 512;
    out->maxGroupCountX = out->maxGroupCountY = out->maxGroupCountZ = UINT32_MAX;
    out->maxSharedLocalMemory = PAGE;
    out->numSubGroupSizes = 1;
    out->subGroupSizes[0] = 16;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t describe_modules(void *handle, ze_device_module_properties_t *out) {
    *out = (ze_device_module_properties_t){out->stype, out->pNext, ZE_MAKE_VERSION(1, 5),
                                           .maxArgumentsSize = 2048};
    return ZE_RESULT_SUCCESS;
}

static ze_result_t describe_groups(void *handle, uint32_t *count, void *out) {
    static const ze_command_queue_group_properties_t all[] = {
        {.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE |
                  ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY,
         .maxMemoryFillPatternSize = 128,
         .numQueues = 2},
        {.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY,
         .maxMemoryFillPatternSize = 1,
         .numQueues = 1}};
    return list(count, out, all, 2, sizeof *all);
}

static ze_result_t describe_memory(void *handle, uint32_t *count, void *out) {
    ze_device_memory_properties_t only = {.totalSize = 1ULL << 33};
    return list(count, out, &only, 1, sizeof only);
}

static ze_result_t describe_access(void *handle, ze_device_memory_access_properties_t *out) {
    out->hostAllocCapabilities = out->deviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    out->sharedSingleDeviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t describe_module(void *handle, ze_module_properties_t *out) {
    out->flags = 0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t describe_kernel(void *handle, ze_kernel_properties_t *out) {
    *out = (ze_kernel_properties_t){out->stype, out->pNext, .numKernelArgs = 8,
                                    .maxSubgroupSize = 16, .maxNumSubgroups = 32};
    ze_kernel_max_group_size_properties_ext_t *limit =
        find_in_chain(out, ZE_STRUCTURE_TYPE_KERNEL_MAX_GROUP_SIZE_EXT_PROPERTIES);
    if (limit) limit->maxGroupSize = 512;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t suggest_group(void *kernel, uint32_t width, uint32_t height, uint32_t depth,
                                 uint32_t *x, uint32_t *y, uint32_t *z) {
    *x = width % 64 ? 1 : 64;
    *y = *z = 1;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t next_id(uint64_t *command_list, void *desc, uint64_t *id) {
    *id = ++*command_list;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t next_id_with_kernels(uint64_t *command_list, void *desc, uint32_t count,
                                        void *kernels, uint64_t *id) {
    return next_id(command_list, desc, id);
}

/* Memory is real, because adapters ask what a pointer is. */
typedef struct block {
    char *start;
    size_t size;
    ze_memory_type_t type;
} block;

static void *blocks;
static pthread_mutex_t blocks_mutex = PTHREAD_MUTEX_INITIALIZER;

static int compare_blocks(const void *first, const void *second) {
    const block *a = first, *b = second;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

static ze_result_t allocate(ze_memory_type_t type, size_t size, size_t alignment, void **out) {
    block *made = malloc(sizeof *made);
    if (!made || posix_memalign(out, alignment > PAGE ? alignment : PAGE, size)) {
        free(made);
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    *made = (block){*out, size, type};
    pthread_mutex_lock(&blocks_mutex);
    tsearch(made, &blocks, compare_blocks);
    pthread_mutex_unlock(&blocks_mutex);
    return ZE_RESULT_SUCCESS;
}

static block *find_block(void *pointer) {
    pthread_mutex_lock(&blocks_mutex);
    block **node = tfind(&(block){pointer, 1}, &blocks, compare_blocks),
          *found = node ? *node : NULL;
    pthread_mutex_unlock(&blocks_mutex);
    return found;
}

static ze_result_t allocate_host(void *context, void *desc, size_t size, size_t alignment,
                                 void **out) {
    return allocate(ZE_MEMORY_TYPE_HOST, size, alignment, out);
}

static ze_result_t allocate_device(void *context, void *desc, size_t size, size_t alignment,
                                   void *owner, void **out) {
    return allocate(ZE_MEMORY_TYPE_DEVICE, size, alignment, out);
}

static ze_result_t allocate_shared(void *context, void *desc, void *host_desc, size_t size,
                                   size_t alignment, void *owner, void **out) {
    return allocate(ZE_MEMORY_TYPE_SHARED, size, alignment, out);
}

static ze_result_t free_memory(void *context, void *pointer) {
    block *found = find_block(pointer);
    if (!found) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    pthread_mutex_lock(&blocks_mutex);
    tdelete(found, &blocks, compare_blocks);
    pthread_mutex_unlock(&blocks_mutex);
    free(found->start);
    return destroy(found);
}

static ze_result_t free_with_policy(void *context, void *policy, void *pointer) {
    return free_memory(context, pointer);
}

static ze_result_t describe_pointer(void *context, void *pointer,
                                    ze_memory_allocation_properties_t *out, void **owner) {
    block *found = find_block(pointer);
    out->type = found ? found->type : ZE_MEMORY_TYPE_UNKNOWN;
    out->pageSize = PAGE;
    if (owner) *owner = found && found->type != ZE_MEMORY_TYPE_HOST ? device : NULL;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_range(void *context, void *pointer, void **start, size_t *size) {
    block *found = find_block(pointer);
    if (!found) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    if (start) *start = found->start;
    if (size) *size = found->size;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_page_size(void *context, void *owner, size_t size, size_t *page) {
    *page = PAGE;
    return ZE_RESULT_SUCCESS;
}

/* Each slot of a table succeeds and does nothing, but for those that are set. */
#define SET(slot, function) (table->pfn##slot = (void *)(function))
#define TABLE(Name, name, ...)                                                                     \
    ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version,                               \
                                           ze_##name##_dditable_t *table) {                        \
        for (size_t i = 0; i < sizeof *table / sizeof(void *); i++)                                \
            ((void **)table)[i] = (void *)succeed;                                                 \
        __VA_ARGS__;                                                                               \
        return ZE_RESULT_SUCCESS;                                                                  \
    }

TABLE(Global, global, SET(InitDrivers, get_drivers))
TABLE(Driver, driver, SET(Get, get_drivers), SET(GetApiVersion, get_version),
      SET(GetProperties, describe_driver), SET(GetExtensionProperties, get_extensions),
      SET(GetExtensionFunctionAddress, refuse))
TABLE(Device, device, SET(Get, get_devices), SET(GetSubDevices, get_none),
      SET(GetRootDevice, get_null), SET(GetProperties, describe_device),
      SET(GetComputeProperties, describe_compute), SET(GetModuleProperties, describe_modules),
      SET(GetCommandQueueGroupProperties, describe_groups),
      SET(GetMemoryProperties, describe_memory), SET(GetMemoryAccessProperties, describe_access),
      SET(GetCacheProperties, get_none))
TABLE(Context, context, SET(Create, create_3), SET(CreateEx, create_5), SET(Destroy, destroy))
TABLE(CommandQueue, command_queue, SET(Create, create_4), SET(Destroy, destroy))
TABLE(CommandList, command_list, SET(Create, create_4), SET(CreateImmediate, create_4),
      SET(Destroy, destroy))
TABLE(CommandListExp, command_list_exp, SET(GetNextCommandIdExp, next_id),
      SET(GetNextCommandIdWithKernelsExp, next_id_with_kernels))
TABLE(Fence, fence, SET(Create, create_3), SET(Destroy, destroy))
TABLE(EventPool, event_pool, SET(Create, create_5), SET(Destroy, destroy))
TABLE(Event, event, SET(Create, create_3), SET(Destroy, destroy))
TABLE(Module, module, SET(Create, create_module), SET(Destroy, destroy),
      SET(GetProperties, describe_module), SET(GetKernelNames, get_none))
TABLE(ModuleBuildLog, module_build_log, SET(GetString, get_empty_text), SET(Destroy, destroy))
TABLE(Kernel, kernel, SET(Create, create_3), SET(Destroy, destroy), SET(GetName, get_empty_text),
      SET(GetProperties, describe_kernel), SET(SuggestGroupSize, suggest_group),
      SET(GetSourceAttributes, get_none))
TABLE(KernelExp, kernel_exp, (void)0)
TABLE(Mem, mem, SET(AllocHost, allocate_host), SET(AllocDevice, allocate_device),
      SET(AllocShared, allocate_shared), SET(Free, free_memory), SET(FreeExt, free_with_policy),
      SET(GetAllocProperties, describe_pointer), SET(GetAddressRange, get_range))
TABLE(VirtualMem, virtual_mem, SET(QueryPageSize, get_page_size))
