/* Plain C functions from a shared object as kernels. See <zest/c_kernel.h>. */
#include "cpu/cpu.h"
#include "driver/handle.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <ffi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zest/c_kernel.h>

enum {
    MAX_PARAMETERS = 64,
    SLOT_BYTES = 8, /* each argument has a slot of this size */
    GRAINS_PER_THREAD = 16,
    SUGGESTED_GROUPS_PER_CORE = 8,
    LEAST_SUGGESTED_SIZE = 1024,
};

typedef struct c_kernel {
    zest_cpu_code base;
    zest_kernel_info info;
    void (*function)(void);
    ffi_cif call;
    ffi_type *types[1 + MAX_PARAMETERS];
    zest_argument arguments[MAX_PARAMETERS];
} c_kernel;

typedef struct c_library {
    zest_library base;
    int file; /* it stays open, because the dynamic loader knows the object by its path */
    void *object;
    c_kernel *kernels;
} c_library;

typedef struct running {
    const zest_launch *launch;
    _Atomic bool out_of_memory;
} running;

static void call_groups(void *context, uint64_t begin, uint64_t end) {
    running *job = context;
    const zest_launch *launch = job->launch;
    c_kernel *kernel = (c_kernel *)launch->code;
    char *local_memory = zest_workers_scratch(launch->local_bytes);
    if (!local_memory) {
        job->out_of_memory = true;
        return;
    }

    zest_work_group_t group, *group_pointer = &group;
    void *values[1 + MAX_PARAMETERS], *locals[MAX_PARAMETERS];
    values[0] = &group_pointer;
    for (uint32_t i = 0; i < kernel->info.argument_count; i++) {
        values[1 + i] = (void *)(launch->arguments + kernel->arguments[i].offset);
        if (kernel->arguments[i].kind != ZEST_ARGUMENT_LOCAL) continue;
        locals[i] = local_memory + *(const uint32_t *)values[1 + i];
        values[1 + i] = &locals[i];
    }
    for (uint64_t index = begin; index < end; index++) {
        uint64_t rest = index;
        for (int axis = 0; axis < 3; axis++) {
            group.size[axis] = launch->group_size[axis];
            group.count[axis] = launch->group_count[axis];
            group.id[axis] = rest % group.count[axis];
            group.first[axis] = launch->global_offset[axis] + group.id[axis] * group.size[axis];
            rest /= group.count[axis];
        }
        ffi_call(&kernel->call, kernel->function, NULL, values);
    }
}

/* Nothing says how long a group takes, so any two may be worth sharing. */
static ze_result_t run(const zest_launch *launch) {
    const uint32_t *counts = launch->group_count;
    uint64_t groups = (uint64_t)counts[0] * counts[1] * counts[2];
    running job = {launch};
    zest_workers_run(groups, groups / (GRAINS_PER_THREAD * zest_workers_count()) + 1, call_groups,
                     &job);
    return job.out_of_memory ? zest_out_of_memory() : ZE_RESULT_SUCCESS;
}

void zest_c_kernel_suggest_group_size(const zest_device *device, const uint32_t global_size[3],
                                      uint32_t out_size[3]) {
    uint64_t items = (uint64_t)global_size[0] * global_size[1] * global_size[2];
    uint64_t room = items / (SUGGESTED_GROUPS_PER_CORE * device->facts.compute_units);
    if (room < LEAST_SUGGESTED_SIZE) room = LEAST_SUGGESTED_SIZE;
    if (room > device->facts.max_group_size) room = device->facts.max_group_size;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t size = global_size[axis] < room ? global_size[axis] : (uint32_t)room;
        while (global_size[axis] % size != 0) size--;
        out_size[axis] = size;
        room /= size;
    }
}

static ffi_type *type_of(char letter) {
    static const char letters[] = "pmcsilCSILfd";
    static ffi_type *const types[] = {&ffi_type_pointer, &ffi_type_pointer, &ffi_type_sint8,
                                      &ffi_type_sint16,  &ffi_type_sint32,  &ffi_type_sint64,
                                      &ffi_type_uint8,   &ffi_type_uint16,  &ffi_type_uint32,
                                      &ffi_type_uint64,  &ffi_type_float,   &ffi_type_double};
    const char *found = strchr(letters, letter);
    return found ? types[found - letters] : NULL;
}

#define refuse(...) zest_fail(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, __VA_ARGS__)

static ze_result_t declare(const zest_device *device, const zest_c_kernel_t *row,
                           c_kernel *kernel) {
    if (!row->name || !row->function || !row->signature)
        return refuse("a C kernel lacks its name, function or signature");
    size_t count = strlen(row->signature);
    if (count > MAX_PARAMETERS)
        return refuse("C kernel %s has more than %d parameters", row->name, MAX_PARAMETERS);
    kernel->types[0] = &ffi_type_pointer;
    for (uint32_t i = 0; i < count; i++) {
        char letter = row->signature[i];
        ffi_type *type = kernel->types[1 + i] = type_of(letter);
        if (!type)
            return refuse("'%c' in the signature of C kernel %s is not a type", letter, row->name);
        zest_argument_kind kind = letter == 'p'   ? ZEST_ARGUMENT_POINTER
                                  : letter == 'm' ? ZEST_ARGUMENT_LOCAL
                                                  : ZEST_ARGUMENT_VALUE;
        kernel->arguments[i] =
            (zest_argument){kind, i * SLOT_BYTES, type->size, _Alignof(max_align_t)};
    }
    if (ffi_prep_cif(&kernel->call, FFI_DEFAULT_ABI, 1 + count, &ffi_type_void, kernel->types) !=
        FFI_OK)
        return refuse("C kernel %s cannot be called", row->name);
    kernel->function = row->function;
    kernel->info = (zest_kernel_info){row->name, kernel->arguments, count, count * SLOT_BYTES};
    kernel->base = (zest_cpu_code){{.info = &kernel->info,
                                    .sub_group_size = 1,
                                    .max_group_size = device->facts.max_group_size,
                                    .checks_sizes = true},
                                   run};
    return ZE_RESULT_SUCCESS;
}

/* The dynamic loader maps segments without checking that the file holds them. */
static bool is_whole(const char *bytes, size_t size) {
    Elf64_Ehdr header;
    if (size < sizeof header) return false;
    memcpy(&header, bytes, sizeof header);
    if (header.e_phoff > size || header.e_phnum * sizeof(Elf64_Phdr) > size - header.e_phoff)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, bytes + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset) return false;
    }
    return true;
}

enum { PATH_BYTES = 32 };

static char *path_of(const c_library *library, char path[PATH_BYTES]) {
    snprintf(path, PATH_BYTES, "/proc/self/fd/%d", library->file);
    return path;
}

static ze_result_t load(const zest_device *device, const void *bytes, size_t size,
                        c_library *library) {
    if (!is_whole(bytes, size)) return refuse("the shared object is cut short");
    library->file = memfd_create("zest-kernels", MFD_CLOEXEC);
    if (library->file < 0 || write(library->file, bytes, size) != (ssize_t)size)
        return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "cannot hold the shared object: %s",
                         strerror(errno));
    library->object = dlopen(path_of(library, (char[PATH_BYTES]){0}), RTLD_NOW | RTLD_LOCAL);
    if (!library->object) return refuse("cannot load the shared object: %s", dlerror());
    const zest_c_kernels_t *table = dlsym(library->object, "zest_c_kernels");
    if (!table) return refuse("the shared object does not use ZEST_C_KERNELS");
    if (table->version != ZEST_C_KERNEL_VERSION)
        return refuse("the shared object was built for version %u of <zest/c_kernel.h>, not %d",
                      table->version, ZEST_C_KERNEL_VERSION);

    library->kernels = calloc(table->count, sizeof *library->kernels);
    library->base.kernels = calloc(table->count, sizeof *library->base.kernels);
    if (!library->kernels || !library->base.kernels) return zest_out_of_memory();
    library->base.kernel_count = table->count;
    for (uint32_t i = 0; i < table->count; i++) {
        ZEST_TRY(declare(device, &table->kernels[i], &library->kernels[i]));
        library->base.kernels[i] = &library->kernels[i].base.code;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_cpu_library_open(zest_device *device, const void *bytes, size_t size,
                                  zest_library **out_library) {
    if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0) return ZE_RESULT_SUCCESS;
    c_library *library = calloc(1, sizeof *library);
    if (!library) return zest_out_of_memory();
    library->file = -1;
    ze_result_t result = load(device, bytes, size, library);
    if (result == ZE_RESULT_SUCCESS)
        *out_library = &library->base;
    else
        zest_cpu_library_close(&library->base);
    return result;
}

void zest_cpu_library_close(zest_library *base) {
    c_library *library = (c_library *)base;
    void *remains = NULL;
    if (library->object) {
        dlclose(library->object);
        /* An object that refuses to be unloaded keeps its path, so no other may get it. */
        remains = dlopen(path_of(library, (char[PATH_BYTES]){0}), RTLD_NOW | RTLD_NOLOAD);
    }
    if (library->file >= 0 && !remains) close(library->file);
    free(library->kernels);
    free(library->base.kernels);
    free(library);
}
