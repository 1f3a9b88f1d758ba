/* The CPU's memory. Device, host and shared memory are all the process's own. */
#include "cpu/cpu.h"
#include "driver/handle.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    /* Arrays that all start on a huge page compete for the same cache sets when a kernel walks
     * them together, so each starts a few pages and lines further in. */
    STAGGER = 17 * 256,
    STAGGER_STEPS = 16,
};

struct zest_physical {
    int file;
    size_t size;
};

/* The system hands out more than it has, and ends the process when that is touched. */
static _Atomic uint64_t used_bytes;
static _Atomic uint32_t large_allocations;

static ze_result_t refuse(ze_memory_type_t type, size_t size) {
    return zest_fail(type == ZE_MEMORY_TYPE_HOST ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                 : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
                     "%zu bytes of memory are not available", size);
}

static ze_result_t system_failure(const char *action) {
    return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "%s failed: %s", action, strerror(errno));
}

static bool claim(const zest_device *device, size_t size) {
    uint64_t used = used_bytes;
    while (size <= device->facts.memory_bytes - used)
        if (atomic_compare_exchange_weak(&used_bytes, &used, used + size)) return true;
    return false;
}

uint64_t zest_cpu_free_bytes(zest_device *device) {
    return device->facts.memory_bytes - used_bytes;
}

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) & ~(unit - 1);
}

static void *map_huge_pages(size_t size, size_t alignment) {
    size_t offset = round_up((size_t)STAGGER * (large_allocations++ % STAGGER_STEPS), alignment);
    if (alignment >= HUGE_PAGE / STAGGER_STEPS) offset = 0;
    if (alignment < HUGE_PAGE) alignment = HUGE_PAGE;
    size_t length = round_up(offset + size, sysconf(_SC_PAGESIZE));
    char *wide =
        mmap(NULL, length + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED) return NULL;
    size_t lead = round_up((uintptr_t)wide, alignment) - (uintptr_t)wide;
    if (lead) munmap(wide, lead);
    munmap(wide + lead + length, alignment - lead);
    madvise(wide + lead, length, MADV_HUGEPAGE);
    return wide + lead + offset;
}

ze_result_t zest_cpu_allocate(zest_device *device, ze_memory_type_t type, size_t size,
                              size_t alignment, void **out_memory) {
    if (!claim(device, size)) return refuse(type, size);
    void *memory = NULL;
    if (size >= HUGE_PAGE)
        memory = map_huge_pages(size, alignment);
    else if (posix_memalign(&memory, alignment, size) != 0)
        memory = NULL;
    if (!memory) {
        used_bytes -= size;
        return refuse(type, size);
    }
    *out_memory = memory;
    return ZE_RESULT_SUCCESS;
}

void zest_cpu_release(zest_device *device, ze_memory_type_t type, void *memory, size_t size) {
    (void)device, (void)type;
    size_t offset = (uintptr_t)memory % HUGE_PAGE;
    if (size >= HUGE_PAGE)
        munmap((char *)memory - offset, offset + size);
    else
        free(memory);
    used_bytes -= size;
}

static void *map_nothing(const void *start, size_t size, int flags) {
    return mmap((void *)start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags,
                -1, 0);
}

ze_result_t zest_cpu_reserve(zest_device *device, const void *hint, size_t size, void **out_start) {
    (void)device;
    *out_start = map_nothing(hint, size, 0);
    return *out_start == MAP_FAILED ? system_failure("reserving addresses") : ZE_RESULT_SUCCESS;
}

void zest_cpu_unreserve(zest_device *device, void *start, size_t size) {
    (void)device;
    munmap(start, size);
}

ze_result_t zest_cpu_physical_create(zest_device *device, size_t size,
                                     zest_physical **out_physical) {
    zest_physical *physical = malloc(sizeof *physical);
    if (!physical || !claim(device, size)) {
        free(physical);
        return refuse(ZE_MEMORY_TYPE_DEVICE, size);
    }
    /* The size is claimed, so destroying works from here on. */
    *physical = (zest_physical){memfd_create("zest", MFD_CLOEXEC), size};
    if (physical->file < 0 || ftruncate(physical->file, (off_t)size) != 0) {
        ze_result_t result = system_failure("creating physical memory");
        zest_cpu_physical_destroy(device, physical);
        return result;
    }
    *out_physical = physical;
    return ZE_RESULT_SUCCESS;
}

void zest_cpu_physical_destroy(zest_device *device, zest_physical *physical) {
    (void)device;
    if (physical->file >= 0) close(physical->file);
    used_bytes -= physical->size;
    free(physical);
}

ze_result_t zest_cpu_map(zest_device *device, void *start, size_t size, zest_physical *physical,
                         size_t offset) {
    (void)device;
    void *mapped =
        mmap(start, size, PROT_NONE, MAP_SHARED | MAP_FIXED, physical->file, (off_t)offset);
    return mapped == MAP_FAILED ? system_failure("mapping") : ZE_RESULT_SUCCESS;
}

ze_result_t zest_cpu_unmap(zest_device *device, void *start, size_t size) {
    (void)device;
    return map_nothing(start, size, MAP_FIXED) == MAP_FAILED ? system_failure("unmapping")
                                                             : ZE_RESULT_SUCCESS;
}

ze_result_t zest_cpu_protect(zest_device *device, void *start, size_t size,
                             ze_memory_access_attribute_t access) {
    (void)device;
    int protection = access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE  ? PROT_READ | PROT_WRITE
                     : access == ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY ? PROT_READ
                                                                     : PROT_NONE;
    return mprotect(start, size, protection) ? system_failure("setting access") : ZE_RESULT_SUCCESS;
}
