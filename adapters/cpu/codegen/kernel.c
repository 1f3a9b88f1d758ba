#include "cpu/codegen/kernel.h"

#include "base/log.h"
#include "cpu/codegen/compile.h"
#include "cpu/codegen/launch.h"
#include "cpu/workers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A program that keeps changing the group size gets general code, and no more compilations.
     * The limit is higher for sizes that fill whole vectors, which programs choose on purpose. */
    MAX_SPECIALISED = 4,
    MAX_SPECIALISED_ROUND = 24,
    SUGGESTED_GROUP_SIZE = 1024,
    MAX_COOPERATIVE_GROUPS = 1024,
    COOPERATIVE_MEMORY = 256 << 20,
};

typedef struct loaded {
    zest_executable executable;
    struct loaded *next;
} loaded;

struct zest_cpu_kernel {
    zest_program *program;
    size_t index;
    zest_compiled shared;
    zest_facts facts;
    _Atomic(loaded *) variants; /* only grows, and is read without the lock */
    atomic_uint variant_count;
    pthread_mutex_t compiling;
};

ze_result_t zest_cpu_kernel_create(zest_program *program, size_t index,
                                   zest_cpu_kernel **out_kernel) {
    zest_cpu_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for the kernel");
    *kernel = (zest_cpu_kernel){program, index, .compiling = PTHREAD_MUTEX_INITIALIZER};
    ze_result_t result = zest_compile_kernel(program, index, &kernel->shared);
    if (result != ZE_RESULT_SUCCESS) {
        zest_cpu_kernel_destroy(kernel);
        return result;
    }
    memcpy(&kernel->facts, kernel->shared.bytes, sizeof kernel->facts);
    *out_kernel = kernel;
    return ZE_RESULT_SUCCESS;
}

void zest_cpu_kernel_destroy(zest_cpu_kernel *kernel) {
    if (!kernel) return;
    for (loaded *variant = kernel->variants, *next; variant; variant = next) {
        next = variant->next;
        zest_code_unload(&variant->executable.code);
        free(variant);
    }
    free(kernel->shared.bytes);
    free(kernel);
}

uint32_t zest_cpu_kernel_sub_group_size(const zest_cpu_kernel *kernel) {
    return kernel->facts.sub_group_size;
}

uint32_t zest_cpu_kernel_private_bytes(const zest_cpu_kernel *kernel) {
    return kernel->facts.private_bytes;
}

/* The largest divisor of `size` up to `limit`, preferring those that fill vectors. */
static uint32_t best_divisor(uint32_t size, uint32_t limit) {
    uint32_t power = size & -size;
    if (power >= 16 || power >= limit)
        return power < limit ? power : 1U << (31 - __builtin_clz(limit));
    uint32_t divisor = size < limit ? size : limit;
    while (size % divisor) divisor--;
    return divisor;
}

void zest_cpu_kernel_suggest_group_size(const zest_cpu_kernel *kernel,
                                        const uint32_t global_size[3], uint32_t out_size[3]) {
    uint64_t room = SUGGESTED_GROUP_SIZE,
             share = zest_volume(global_size) / 8 / zest_workers_count();
    if (share < room) room = share > 64 ? share : 64;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t size = global_size[axis] ? global_size[axis] : 1, power = size & -size;
        /* Speed does not depend on the choice if the kernel cannot see it. */
        out_size[axis] = best_divisor(kernel->facts.sees_groups ? size : power, room);
        room /= out_size[axis];
    }
}

uint32_t zest_cpu_kernel_cooperative_limit(const zest_cpu_kernel *kernel, uint32_t group_size,
                                           uint32_t local_bytes) {
    uint64_t bytes = 1 + local_bytes + (uint64_t)group_size * (kernel->facts.private_bytes + 64);
    uint64_t groups = COOPERATIVE_MEMORY / bytes;
    return groups > MAX_COOPERATIVE_GROUPS ? MAX_COOPERATIVE_GROUPS : groups ? groups : 1;
}

static zest_executable *find_variant(const zest_cpu_kernel *kernel, const zest_variant *variant) {
    for (loaded *each = kernel->variants; each; each = each->next)
        if (memcmp(&each->executable.variant, variant, sizeof *variant) == 0)
            return &each->executable;
    return NULL;
}

static ze_result_t add_variant_locked(zest_cpu_kernel *kernel, const zest_variant *variant) {
    loaded *added = calloc(1, sizeof *added);
    if (!added) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for the kernel");
    zest_executable *executable = &added->executable;
    zest_compiled compiled = {0};
    ze_result_t result =
        zest_compile_variant(kernel->program, kernel->index, &kernel->shared, variant, &compiled);
    if (result == ZE_RESULT_SUCCESS) {
        executable->variant = *variant;
        memcpy(&executable->frame, compiled.bytes, sizeof executable->frame);
        result = zest_code_load(compiled.bytes + sizeof executable->frame,
                                compiled.size - sizeof executable->frame, &executable->code);
    }
    free(compiled.bytes);
    if (result != ZE_RESULT_SUCCESS) {
        free(added);
        return result;
    }
    added->next = kernel->variants;
    kernel->variants = added;
    kernel->variant_count++;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_variant(zest_cpu_kernel *kernel, const zest_cpu_launch *launch,
                               zest_executable **out_executable) {
    zest_variant variant = zest_variant_for(&kernel->facts, launch, true);
    if ((*out_executable = find_variant(kernel, &variant))) return ZE_RESULT_SUCCESS;
    if (kernel->variant_count >=
        (zest_volume(launch->group_size) % 16 ? MAX_SPECIALISED : MAX_SPECIALISED_ROUND)) {
        variant = zest_variant_for(&kernel->facts, launch, false);
        if ((*out_executable = find_variant(kernel, &variant))) return ZE_RESULT_SUCCESS;
    }
    pthread_mutex_lock(&kernel->compiling);
    ze_result_t result =
        find_variant(kernel, &variant) ? ZE_RESULT_SUCCESS : add_variant_locked(kernel, &variant);
    pthread_mutex_unlock(&kernel->compiling);
    *out_executable = find_variant(kernel, &variant);
    return result;
}

ze_result_t zest_cpu_kernel_prepare(zest_cpu_kernel *kernel, const zest_cpu_launch *launch) {
    zest_executable *executable;
    return get_variant(kernel, launch, &executable);
}

ze_result_t zest_cpu_kernel_run(zest_cpu_kernel *kernel, const zest_cpu_launch *launch) {
    if (!launch->group_count[0] || !launch->group_count[1] || !launch->group_count[2])
        return ZE_RESULT_SUCCESS;
    zest_executable *executable;
    ze_result_t result = get_variant(kernel, launch, &executable);
    if (result != ZE_RESULT_SUCCESS) return result;
    return executable->variant.stepping ? zest_run_teams(executable, launch)
                                        : zest_run_units(executable, &kernel->facts, launch);
}
