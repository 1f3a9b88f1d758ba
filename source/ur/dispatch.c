/* The tables through which the loader calls, and the library's only exports. */
#include "base/array.h"
#include "base/log.h"
#include "ur/handle.h"
#include "ur/logger.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

/* ur_api_funcs.def lists the slots of these tables in order, and then the loader's functions. */
#define TABLES(X)                                                                                  \
    X(Adapter, 7)                                                                                  \
    X(Platform, 6)                                                                                 \
    X(Context, 7)                                                                                  \
    X(Event, 8)                                                                                    \
    X(Program, 14)                                                                                 \
    X(ProgramExp, 3)                                                                               \
    X(Kernel, 17)                                                                                  \
    X(Queue, 8)                                                                                    \
    X(Sampler, 6)                                                                                  \
    X(Mem, 10)                                                                                     \
    X(PhysicalMem, 4)                                                                              \
    X(Enqueue, 26)                                                                                 \
    X(EnqueueExp, 7)                                                                               \
    X(USM, 9)                                                                                      \
    X(USMExp, 12)                                                                                  \
    X(BindlessImagesExp, 23)                                                                       \
    X(CommandBufferExp, 22)                                                                        \
    X(MemoryExportExp, 3)                                                                          \
    X(UsmP2PExp, 3)                                                                                \
    X(VirtualMem, 7)                                                                               \
    X(Device, 9)

typedef void (*slot)(void);

enum {
#define X(table, slots) FIRST_OF_##table, LAST_OF_##table = FIRST_OF_##table + (slots) - 1,
    TABLES(X)
#undef X
        SLOT_COUNT
};

/* A function that no file defines is null, and its slot gets a refusal that names it. */
#define _UR_API(name)                                                                              \
    extern __typeof__(name) name __attribute__((weak)); /* NOLINT */                               \
    static ur_result_t refuse_##name(void) {                                                       \
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "Zest does not support %s", #name);  \
    }
#include <ur_api_funcs.def>
#undef _UR_API

static const struct {
    const char *name;
    slot implementation, refusal;
} functions[] = {
#define _UR_API(name) {#name, (slot)(name), (slot)refuse_##name},
#include <ur_api_funcs.def>
#undef _UR_API
};

enum { LOADER_FUNCTIONS = 9 };
_Static_assert(ZEST_COUNT(functions) == SLOT_COUNT + LOADER_FUNCTIONS,
               "these Unified Runtime headers are not those of oneAPI 2025.3");

/* The loader that Intel ships has one slot that its headers leave out, before the last of
 * EnqueueExp. */
enum { PRIVATE_SLOT = LAST_OF_EnqueueExp, PRIVATE_FUNCTION = 292 };

slot zest_dispatch[SLOT_COUNT + 1];
static bool loader_matches, has_private_slot;

static size_t place_of(size_t function) {
    return function + (has_private_slot && function >= PRIVATE_SLOT);
}

static ur_result_t refuse_private(void) {
    return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "Zest has no unpublished functions");
}

static bool names_private_function(void *loader) {
    ur_result_t (*print)(int, char *, size_t, size_t *) = dlsym(loader, "urPrintFunction");
    char name[128] = "";
    if (print) print(PRIVATE_FUNCTION, name, sizeof name, NULL);
    return strcmp(name, "UR_FUNCTION_ENQUEUE_KERNEL_LAUNCH_EXP") == 0;
}

/* The API functions that a library exports, leaving out its printers and table getters. */
static size_t count_functions(void *library) {
    const struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return 0;
    const char *names = NULL;
    size_t size = 0, count = 0;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB) names = (const char *)entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
    for (const char *name = names; name && name < names + size; name += strlen(name) + 1)
        count += strncmp(name, "ur", 2) == 0 && strncmp(name, "urPrint", 7) != 0 &&
                 !strstr(name, "ProcAddrTable") && dlsym(library, name);
    return count;
}

/* Every release reports the same version, but each has its own set of functions. One of them,
 * urDeviceGetSelected, is not in the list. */
static bool is_our_release(void *loader) {
    for (size_t i = 0; i < ZEST_COUNT(functions); i++)
        if (!dlsym(loader, functions[i].name)) return false;
    return count_functions(loader) <= ZEST_COUNT(functions) + 1;
}

static void set_up(void) {
    void *loader = dlopen("libur_loader.so.0", RTLD_LAZY | RTLD_NOLOAD);
    loader_matches = !loader || is_our_release(loader);
    has_private_slot = loader && names_private_function(loader);
    if (loader) dlclose(loader);

    zest_dispatch[PRIVATE_SLOT] = (slot)refuse_private;
    for (size_t i = 0; i < SLOT_COUNT; i++)
        zest_dispatch[place_of(i)] = functions[i].implementation ?: functions[i].refusal;
    if (!loader_matches)
        zest_logger_refuse("this program's Unified Runtime loader is not that of oneAPI 2025.3, "
                           "the release that Zest was built for: use that runtime");
}

static ur_result_t get_table(ur_api_version_t version, slot *table, size_t first, size_t last) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!table) return UR_RESULT_ERROR_INVALID_NULL_POINTER;
    pthread_once(&once, set_up);
    if (!loader_matches) return UR_RESULT_ERROR_UNSUPPORTED_VERSION;
    if (version != UR_API_VERSION_CURRENT)
        return zest_fail(UR_RESULT_ERROR_UNSUPPORTED_VERSION,
                         "the loader asks for version %d.%d of Unified Runtime",
                         UR_MAJOR_VERSION(version), UR_MINOR_VERSION(version));
    memcpy(table, zest_dispatch + place_of(first),
           (place_of(last) - place_of(first) + 1) * sizeof *table);
    return UR_RESULT_SUCCESS;
}

#define X(name, slots)                                                                             \
    __attribute__((visibility("default"))) ur_result_t urGet##name##ProcAddrTable(                 \
        ur_api_version_t version, slot *table);                                                    \
    ur_result_t urGet##name##ProcAddrTable(ur_api_version_t version, slot *table) {                \
        return get_table(version, table, FIRST_OF_##name, LAST_OF_##name);                         \
    }
TABLES(X)
