/* The host's processor as a device, with each half of its cores as a sub-device. Work runs on the
 * thread that hands it over, with the workers. */
#include "base/settings.h"
#include "base/threads.h"
#include "cpu/codegen/kernel.h"
#include "cpu/cpu.h"
#include "driver/handle.h"

#include <cpuid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xmmintrin.h>

enum {
    COMPUTE_ENGINES = 4,
    COPY_ENGINES = 2,
    HALVES = 2,
    USUAL_CACHE_BYTES = 16 << 20,
    /* MXCSR: round to nearest, keep denormals, trap on nothing; the low bits only record. */
    DEFAULT_FLOAT_MODE = 0x1F80,
    FLOAT_FLAGS = 0x3F,
};

/* A stream needs no state of its own, so all of a device's streams are the same one. */
struct zest_stream {
    zest_cores cores;
};

typedef struct cpu_device {
    zest_device device;
    zest_stream stream;
} cpu_device;

typedef struct compiled_code {
    zest_cpu_code base;
    zest_cpu_kernel *kernel;
    void *globals;
} compiled_code;

size_t zest_cpu_cache_bytes;

static void read_name(char name[ZE_MAX_DEVICE_NAME]) {
    unsigned words[13] = {0};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2],
                    &words[4 * i + 3]);
    const char *brand = (const char *)words + strspn((const char *)words, " ");
    int length = (int)strlen(brand);
    while (length > 0 && brand[length - 1] == ' ') length--;
    snprintf(name, ZE_MAX_DEVICE_NAME, "%.*s", length ? length : 3, length ? brand : "CPU");
}

static uint32_t read_megahertz(void) {
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return 0;
    char line[256];
    unsigned long megahertz = 0;
    while (!megahertz && fgets(line, sizeof line, file))
        if (strncmp(line, "cpu MHz", strlen("cpu MHz")) == 0 && strchr(line, ':'))
            megahertz = strtoul(strchr(line, ':') + 1, NULL, 10);
    fclose(file);
    return (uint32_t)megahertz;
}

static zest_device_facts read_facts(void) {
    long cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (cache <= 0) cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
    zest_device_facts facts = {
        .uuid = "zest cpu",
        .type =
            zest_setting_number(ZEST_SETTING_CPU_AS_GPU) ? ZE_DEVICE_TYPE_GPU : ZE_DEVICE_TYPE_CPU,
        .flags = ZE_DEVICE_PROPERTY_FLAG_INTEGRATED | ZE_DEVICE_PROPERTY_FLAG_ONDEMANDPAGING,
        .vendor_id = __builtin_cpu_is("intel") ? 0x8086
                     : __builtin_cpu_is("amd") ? 0x1022
                                               : 0,
        .clock_megahertz = read_megahertz(),
        .compute_units = zest_workers_core_count(),
        .threads_per_unit = 1,
        .simd_width = __builtin_cpu_supports("avx512f") ? 16
                      : __builtin_cpu_supports("avx2")  ? 8
                                                        : 4,
        .compute_engines = COMPUTE_ENGINES,
        .copy_engines = COPY_ENGINES,
        .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
        .cache_bytes = cache > 0 ? cache : 0,
        .memory_bus_bits = 64,
        .page_bytes = sysconf(_SC_PAGESIZE),
        .system_memory = true,
        .host_atomics = true,
        .max_group_size = ZEST_CPU_MAX_GROUP_SIZE,
        .max_group_sizes = {ZEST_CPU_MAX_GROUP_SIZE, ZEST_CPU_MAX_GROUP_SIZE,
                            ZEST_CPU_MAX_GROUP_SIZE},
        .max_group_counts = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
        .max_local_bytes = ZEST_CPU_MAX_LOCAL_BYTES,
        .max_cluster_size = ZEST_CPU_MAX_CLUSTER_SIZE,
        .min_sub_group_size = ZEST_CPU_MIN_SUB_GROUP_SIZE,
        .max_sub_group_size = ZEST_CPU_MAX_SUB_GROUP_SIZE,
        .primary_sub_group_size = ZEST_CPU_PRIMARY_SUB_GROUP_SIZE,
    };
    read_name(facts.name);
    return facts;
}

static uint32_t discover(zest_device *const **out_devices) {
    static cpu_device whole, halves[HALVES];
    static zest_device *roots[] = {&whole.device};
    static zest_device *sub_devices[] = {&halves[0].device, &halves[1].device};

    zest_device_facts facts = read_facts();
    zest_cpu_cache_bytes = facts.cache_bytes ? facts.cache_bytes : USUAL_CACHE_BYTES;
    uint32_t cores = facts.compute_units;
    whole = (cpu_device){{.backend = &zest_cpu_backend,
                          .facts = facts,
                          .sub_devices = sub_devices,
                          .sub_device_count = cores >= HALVES ? HALVES : 0},
                         {{0, cores}}};
    facts.compute_units = cores / HALVES;
    for (uint32_t i = 0; i < HALVES; i++) {
        facts.uuid[ZE_MAX_DEVICE_UUID_SIZE - 1] = i + 1;
        halves[i] = (cpu_device){{.backend = &zest_cpu_backend, .facts = facts},
                                 {{i * facts.compute_units, facts.compute_units}}};
    }
    *out_devices = roots;
    return 1;
}

static ze_result_t read_clock(zest_device *device, uint64_t *out_time) {
    (void)device;
    *out_time = zest_now();
    return ZE_RESULT_SUCCESS;
}

static ze_result_t upload(zest_device *device, void *to, const void *from, size_t size) {
    (void)device;
    memcpy(to, from, size);
    return ZE_RESULT_SUCCESS;
}

static inline zest_cpu_launch request_for(const zest_launch *launch) {
    const uint32_t *offset = launch->global_offset, *size = launch->group_size;
    const uint32_t *count = launch->group_count, *cluster = launch->cluster_size;
    return (zest_cpu_launch){.arguments = launch->arguments,
                             .globals = ((const compiled_code *)launch->code)->globals,
                             .messages = launch->messages,
                             .global_offset = {offset[0], offset[1], offset[2]},
                             .group_size = {size[0], size[1], size[2]},
                             .group_count = {count[0], count[1], count[2]},
                             .cluster_size = {cluster[0], cluster[1], cluster[2]},
                             .local_bytes = launch->local_bytes,
                             .cooperative = launch->cooperative};
}

static ze_result_t run_compiled(const zest_launch *launch) {
    zest_cpu_launch request = request_for(launch);
    return zest_cpu_kernel_run(((const compiled_code *)launch->code)->kernel, &request);
}

static ze_result_t code_create(zest_device *device, const zest_code_request *request,
                               zest_code **out_code) {
    zest_cpu_kernel *kernel;
    ZEST_TRY(zest_cpu_kernel_create(request->program, request->kernel, &kernel));
    compiled_code *code = malloc(sizeof *code);
    if (!code) {
        zest_cpu_kernel_destroy(kernel);
        return zest_out_of_memory();
    }
    *code = (compiled_code){{{.sub_group_size = zest_cpu_kernel_sub_group_size(kernel),
                              .max_group_size = device->facts.max_group_size,
                              .private_bytes = zest_cpu_kernel_private_bytes(kernel)},
                             run_compiled},
                            kernel,
                            request->globals};
    *out_code = &code->base.code;
    return ZE_RESULT_SUCCESS;
}

static void code_destroy(zest_device *device, zest_code *code) {
    (void)device;
    zest_cpu_kernel_destroy(((compiled_code *)code)->kernel);
    free(code);
}

/* NULL for a C kernel. */
static zest_cpu_kernel *compiled_kernel(const zest_code *code) {
    const compiled_code *compiled = (const compiled_code *)code;
    return ((const zest_cpu_code *)code)->run == run_compiled ? compiled->kernel : NULL;
}

static void prepare(zest_device *device, const zest_launch *launch) {
    (void)device;
    zest_cpu_kernel *kernel = compiled_kernel(launch->code);
    if (!kernel) return;
    zest_cpu_launch request = request_for(launch);
    (void)zest_cpu_kernel_prepare(kernel, &request);
}

static void suggest_group_size(zest_device *device, const zest_code *code,
                               const uint32_t global_size[3], uint32_t out_size[3]) {
    const zest_cpu_kernel *kernel = compiled_kernel(code);
    if (kernel)
        zest_cpu_kernel_suggest_group_size(kernel, global_size, out_size);
    else
        zest_c_kernel_suggest_group_size(device, global_size, out_size);
}

static uint32_t cooperative_limit(zest_device *device, const zest_code *code, uint32_t group_size,
                                  uint32_t local_bytes) {
    (void)device;
    const zest_cpu_kernel *kernel = compiled_kernel(code);
    return kernel ? zest_cpu_kernel_cooperative_limit(kernel, group_size, local_bytes) : 1;
}

static ze_result_t stream_create(zest_device *device, const zest_stream_request *request,
                                 zest_stream **out_stream) {
    (void)request;
    *out_stream = &((cpu_device *)device)->stream;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t run_commands(zest_run run) {
    zest_run_each (command, run) {
        const zest_launch *launch = (const zest_launch *)command;
        switch (command->kind) {
        case ZEST_COMMAND_LAUNCH: ZEST_TRY(((zest_cpu_code *)launch->code)->run(launch)); break;
        case ZEST_COMMAND_COPY: zest_cpu_copy((const zest_copy *)command); break;
        case ZEST_COMMAND_FILL: zest_cpu_fill((const zest_fill *)command); break;
        case ZEST_COMMAND_TIMESTAMP: *((const zest_timestamp *)command)->to = zest_now(); break;
        case ZEST_COMMAND_REPLAY:
            ZEST_TRY(run_commands(((const zest_replay *)command)->run));
            break;
        default: break;
        }
    }
    return ZE_RESULT_SUCCESS;
}

/* Kernels must not depend on which thread runs them, and programs do change its float mode. */
static ze_result_t run(zest_stream *stream, zest_run commands) {
    unsigned mode = _mm_getcsr();
    bool unusual = (mode & ~FLOAT_FLAGS) != DEFAULT_FLOAT_MODE;
    if (unusual) _mm_setcsr(DEFAULT_FLOAT_MODE | (mode & FLOAT_FLAGS));
    zest_workers_confine(stream->cores);
    ze_result_t result = run_commands(commands);
    if (unusual) _mm_setcsr(mode);
    return result;
}

const zest_backend zest_cpu_backend = {
    .discover = discover,
    .read_clock = read_clock,
    .free_bytes = zest_cpu_free_bytes,
    .allocate = zest_cpu_allocate,
    .release = zest_cpu_release,
    .upload = upload,
    .reserve = zest_cpu_reserve,
    .unreserve = zest_cpu_unreserve,
    .physical_create = zest_cpu_physical_create,
    .physical_destroy = zest_cpu_physical_destroy,
    .map = zest_cpu_map,
    .unmap = zest_cpu_unmap,
    .protect = zest_cpu_protect,
    .code_create = code_create,
    .code_destroy = code_destroy,
    .prepare = prepare,
    .suggest_group_size = suggest_group_size,
    .cooperative_limit = cooperative_limit,
    .stream_create = stream_create,
    .run = run,
    .library_open = zest_cpu_library_open,
    .library_close = zest_cpu_library_close,
};
