#include "faults/inject.h"

#include "base/array.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

enum { DEVICE_LOST = 0x70000001, OUT_OF_HOST_MEMORY = 0x70000002, UNSUPPORTED = 0x78000003 };

static trial *current;
static struct {
    uintptr_t start, size;
} driver_functions[8192];
static size_t driver_function_count;

bool inject_learn_driver(const char *path) {
    FILE *list = fopen(path, "r");
    if (!list) return false;
    char line[256], *rest;
    while (driver_function_count < ZEST_COUNT(driver_functions) && fgets(line, sizeof line, list)) {
        driver_functions[driver_function_count].start = strtoul(line, &rest, 16);
        driver_functions[driver_function_count++].size = strtoul(rest, NULL, 16);
    }
    fclose(list);
    return driver_function_count > 0;
}

void inject_start(trial *shared) {
    current = shared;
}

/* Level Zero. Its functions take at most this many arguments, all in integer registers or words. */
#define PARAMETERS                                                                                 \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l

enum {
#define X(name) NUMBER_##name,
#include "level_zero_functions.def"
#undef X
    FUNCTION_COUNT
};
_Static_assert((int)FUNCTION_COUNT <= (int)MAX_FUNCTIONS, "the trial has a flag for each function");

static int failure_of(int function) {
    long call = current->calls++;
    current->function_used[function] = true;
    if (current->kind == FAULT_CALL && call == current->at) return OUT_OF_HOST_MEMORY;
    if (current->kind == FAULT_LOST_DEVICE && call >= current->at) return DEVICE_LOST;
    return current->kind == FAULT_MISSING && function == current->at ? UNSUPPORTED : 0;
}

static int intercept(int function, const char *name, PARAMETERS) {
    int failure = failure_of(function);
    if (failure && !atomic_exchange(&current->injected, true))
        snprintf(current->victim, sizeof current->victim, "%s", name);

    /* Nothing can be done about a failed release, so it happens all the same and only says not. */
    bool releases = strstr(name, "Destroy") || strstr(name, "MemFree");
    /* A lost device runs nothing more, which for a real one means waiting for what it has. */
    bool settles = failure == DEVICE_LOST && strstr(name, "Synchronize");
    if (failure && !releases && !settles) return failure;

    void *loader = dlopen("libze_loader.so.1", RTLD_LAZY | RTLD_NOLOAD);
    int (*real)(PARAMETERS) = dlsym(loader, name);
    int result = real(ARGUMENTS);
    if (!result && (strstr(name, "Create") || strstr(name, "MemAlloc") == name + 2))
        current->live_objects++;
    if (!strcmp(name, "zeModuleCreate") && e && *(void **)e) // NOLINT(performance-no-int-to-ptr)
        current->live_objects++;                             /* its build log */
    if (releases) current->live_objects--;
    return failure ? failure : result;
}

#define X(name)                                                                                    \
    EXPORT int name(PARAMETERS);                                                                   \
    int name(PARAMETERS) {                                                                         \
        return intercept(NUMBER_##name, #name, ARGUMENTS);                                         \
    }
#include "level_zero_functions.def"
#undef X

/* Allocation. */

void *__libc_realloc(void *old, size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static const char *library_of(void *code, uintptr_t *out_offset) {
    struct dl_find_object found;
    if (!current || _dl_find_object(code, &found)) return "";
    *out_offset = (uintptr_t)code - found.dlfo_link_map->l_addr;
    const char *slash = strrchr(found.dlfo_link_map->l_name, '/');
    return slash ? slash + 1 : "";
}

static bool is_plugin(const char *library) {
    return !strcmp(library, "libur_adapter_zest.so");
}

static bool is_driver(const char *library, uintptr_t offset) {
    if (strcmp(library, "libze_zest.so") != 0) return false;
    for (size_t i = 0; i < driver_function_count; i++)
        if (offset - driver_functions[i].start < driver_functions[i].size) return true;
    return false;
}

static bool must_fail(void *caller) {
    uintptr_t offset = 0;
    const char *library = library_of(caller, &offset);
    if (!is_plugin(library) && !is_driver(library, offset)) return false;
    if (current->allocations++ != current->at || current->kind != FAULT_ALLOCATION) return false;
    snprintf(current->victim, sizeof current->victim, "%s+0x%zx", library, (size_t)offset);
    current->injected = true;
    errno = ENOMEM;
    return true;
}

static void *_Atomic plugin_blocks[1024];

static bool swap_block(void *from, void *to) {
    for (size_t i = 0; i < ZEST_COUNT(plugin_blocks); i++) {
        void *expected = from;
        if (plugin_blocks[i] == from &&
            atomic_compare_exchange_strong(&plugin_blocks[i], &expected, to))
            return true;
    }
    return false;
}

static void *track(void *block, void *caller) {
    uintptr_t offset;
    if (block && is_plugin(library_of(caller, &offset))) {
        swap_block(NULL, block);
        current->live_allocations++;
    }
    return block;
}

static void untrack(void *block) {
    if (block && current && current->live_allocations && swap_block(block, NULL))
        current->live_allocations--;
}

static void *resize(void *old, size_t size, void *caller) {
    if (must_fail(caller)) return NULL;
    untrack(old);
    return track(__libc_realloc(old, size), caller);
}

EXPORT void *malloc(size_t size) {
    return resize(NULL, size, CALLER);
}

EXPORT void *realloc(void *ptr, size_t size) {
    return resize(ptr, size, CALLER);
}

EXPORT void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    return __builtin_mul_overflow(nmemb, size, &size) ? NULL : resize(ptr, size, CALLER);
}

EXPORT void *calloc(size_t nmemb, size_t size) {
    return must_fail(CALLER) ? NULL : track(__libc_calloc(nmemb, size), CALLER);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return must_fail(CALLER) ? NULL : track(__libc_memalign(alignment, size), CALLER);
}

EXPORT void free(void *ptr) {
    untrack(ptr);
    __libc_free(ptr);
}
