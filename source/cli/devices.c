/* `zest devices`: what the Level Zero loader offers, as text or JSON. */
#include "base/array.h"
#include "cli/cli.h"

#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zest/level_zero.h>

enum { MAX_DRIVERS = 16, MAX_DEVICES = 256, MAX_GROUPS = 16, INTEL_VENDOR = 0x8086 };

/* The loader is opened at run time, so that its absence gets a message and not a link error. */
#define FUNCTIONS(X)                                                                               \
    X(zeInitDrivers)                                                                               \
    X(zeDriverGetProperties)                                                                       \
    X(zeDeviceGet)                                                                                 \
    X(zeDeviceGetProperties)                                                                       \
    X(zeDeviceGetComputeProperties)                                                                \
    X(zeDeviceGetMemoryProperties)                                                                 \
    X(zeDeviceGetCommandQueueGroupProperties)

static struct {
#define X(name) __typeof__(name) *name;
    FUNCTIONS(X)
#undef X
} api;

#define CALL(name, ...)                                                                            \
    do {                                                                                           \
        ze_result_t result = api.name(__VA_ARGS__);                                                \
        if (result) errx(ZEST_EXIT_FAILED, #name " failed with 0x%x", result);                     \
    } while (0)

typedef struct device {
    ze_device_properties_t core;
    zest_device_properties_t zest;
    ze_device_compute_properties_t compute;
    ze_device_memory_properties_t memory;
    ze_command_queue_group_properties_t groups[MAX_GROUPS];
    uint32_t group_count;
} device;

typedef struct survey {
    ZEST_ARRAY(device) devices;
    ZEST_ARRAY(char *) notes;
    const char *no_nvidia;
    bool has_intel;
} survey;

static device describe(ze_device_handle_t handle) {
    device found = {.core = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, &found.zest},
                    .zest = {ZEST_STRUCTURE_TYPE_DEVICE_PROPERTIES},
                    .compute = {ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES},
                    .memory = {ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES},
                    .group_count = MAX_GROUPS};
    for (size_t i = 0; i < MAX_GROUPS; i++)
        found.groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    CALL(zeDeviceGetProperties, handle, &found.core);
    CALL(zeDeviceGetComputeProperties, handle, &found.compute);
    CALL(zeDeviceGetMemoryProperties, handle, &(uint32_t){1}, &found.memory);
    CALL(zeDeviceGetCommandQueueGroupProperties, handle, &found.group_count, found.groups);
    found.core.pNext = NULL;
    return found;
}

static void survey_driver(survey *all, ze_driver_handle_t driver) {
    zest_driver_properties_t ours = {ZEST_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    ze_driver_properties_t properties = {ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES, &ours};
    CALL(zeDriverGetProperties, driver, &properties);
    if (ours.absentDevices) all->no_nvidia = ours.absentDevices;

    ze_device_handle_t handles[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    CALL(zeDeviceGet, driver, &count, handles);
    for (uint32_t i = 0; i < count; i++) {
        device found = describe(handles[i]);
        all->has_intel |= found.core.vendorId == INTEL_VENDOR && !found.zest.primarySubGroupSize &&
                          found.core.type == ZE_DEVICE_TYPE_GPU;
        if (!zest_array_push(&all->devices, found)) err(ZEST_EXIT_FAILED, NULL);
    }
}

#define NOTE(all, ...)                                                                             \
    do {                                                                                           \
        char *note;                                                                                \
        if (asprintf(&note, __VA_ARGS__) < 0 || !zest_array_push(&(all)->notes, note))             \
            err(ZEST_EXIT_FAILED, NULL);                                                           \
    } while (0)

static void explain_absences(survey *all) {
    if (all->no_nvidia) NOTE(all, "No NVIDIA GPU: %s", all->no_nvidia);
    if (!all->has_intel)
        NOTE(all, "No Intel GPU: %s",
             dlopen(ZEST_INTEL_DRIVER, RTLD_LAZY)
                 ? "its driver found none; check that you may open /dev/dri/renderD*"
                 : "its driver, " ZEST_INTEL_DRIVER ", is not installed");
    static const char *const filters[] = {"ZEST_DEVICE", "ZE_AFFINITY_MASK",
                                          "CUDA_VISIBLE_DEVICES"};
    for (size_t i = 0; i < ZEST_COUNT(filters); i++)
        if (getenv(filters[i])) NOTE(all, "%s=%s may hide devices", filters[i], getenv(filters[i]));
    static const char *const sycl_filters[] = {"ONEAPI_DEVICE_SELECTOR", "SYCL_DEVICE_ALLOWLIST"};
    for (size_t i = 0; i < ZEST_COUNT(sycl_filters); i++)
        if (getenv(sycl_filters[i]))
            NOTE(all, "%s=%s may hide these devices from SYCL programs", sycl_filters[i],
                 getenv(sycl_filters[i]));
}

static const char *type_of(const device *shown) {
    if (shown->core.type == ZE_DEVICE_TYPE_CPU) return "cpu";
    return shown->core.type == ZE_DEVICE_TYPE_GPU ? "gpu" : "other";
}

static const char *kind_of(const ze_command_queue_group_properties_t *group) {
    return group->flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE ? "compute" : "copy";
}

static void print_sub_group_sizes(const device *shown) {
    for (uint32_t i = 0; i < shown->compute.numSubGroupSizes; i++)
        printf("%s%u", i ? ", " : "", shown->compute.subGroupSizes[i]);
}

static void print_text(const survey *all) {
    zest_array_each (shown, &all->devices) {
        printf("%td: %s (%s)\n", shown - all->devices.items, shown->core.name, type_of(shown));
        printf("   memory           %.1f GiB\n", (double)shown->memory.totalSize / (1 << 30));
        printf("   sub-group sizes  ");
        print_sub_group_sizes(shown);
        if (shown->zest.primarySubGroupSize)
            printf(" (primary %u)", shown->zest.primarySubGroupSize);
        putchar('\n');
        if (shown->zest.maxClusterSize)
            printf("   clusters         up to %u work-groups\n", shown->zest.maxClusterSize);
        for (uint32_t i = 0; i < shown->group_count; i++)
            printf("   queue group %u    %s, %u engine%s\n", i, kind_of(&shown->groups[i]),
                   shown->groups[i].numQueues, shown->groups[i].numQueues == 1 ? "" : "s");
    }
    if (!all->devices.count) puts("No devices.");
    zest_array_each (note, &all->notes) puts(*note);
}

static void print_json_string(const char *text) {
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            printf("\\u%04x", *c);
        else
            putchar(*c);
    }
    putchar('"');
}

static void print_json(const survey *all) {
    printf("{\"devices\": [");
    zest_array_each (shown, &all->devices) {
        printf("%s\n  {\"name\": ", shown == all->devices.items ? "" : ",");
        print_json_string(shown->core.name);
        printf(", \"type\": \"%s\", \"vendor_id\": %u, \"memory_bytes\": %" PRIu64
               ", \"sub_group_sizes\": [",
               type_of(shown), shown->core.vendorId, shown->memory.totalSize);
        print_sub_group_sizes(shown);
        printf("], \"primary_sub_group_size\": %u, \"max_cluster_size\": %u, \"queue_groups\": [",
               shown->zest.primarySubGroupSize, shown->zest.maxClusterSize);
        for (uint32_t i = 0; i < shown->group_count; i++)
            printf("%s{\"kind\": \"%s\", \"engines\": %u}", i ? ", " : "",
                   kind_of(&shown->groups[i]), shown->groups[i].numQueues);
        printf("]}");
    }
    printf("],\n \"notes\": [");
    zest_array_each (note, &all->notes) {
        printf("%s\n  ", note == all->notes.items ? "" : ",");
        print_json_string(*note);
    }
    puts("]}");
}

int zest_list_devices(const zest_options *options) {
    void *loader = zest_open_loader();
    if (!loader) return ZEST_EXIT_FAILED;
#define X(name)                                                                                    \
    if (!(api.name = dlsym(loader, #name)))                                                        \
        errx(ZEST_EXIT_FAILED, "the Level Zero loader lacks " #name ": install 1.20 or later");
    FUNCTIONS(X)
#undef X

    static survey all;
    ze_driver_handle_t drivers[MAX_DRIVERS];
    uint32_t count = 0;
    ze_init_driver_type_desc_t wanted = {ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC, NULL,
                                         ZE_INIT_DRIVER_TYPE_FLAG_GPU};
    if (!api.zeInitDrivers(&count, NULL, &wanted) && count) {
        if (count > MAX_DRIVERS) count = MAX_DRIVERS;
        CALL(zeInitDrivers, &count, drivers, &wanted);
        for (uint32_t i = 0; i < count; i++) survey_driver(&all, drivers[i]);
    }
    explain_absences(&all);
    (options->json ? print_json : print_text)(&all);
    return !all.devices.count;
}
