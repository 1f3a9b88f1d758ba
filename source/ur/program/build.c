#include "ur/program/build.h"

#include "base/settings.h"
#include "spirv/prepare.h"
#include "ur/result.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

zest_build *zest_build_create(zest_device *device, const char *options) {
    zest_build *build = calloc(1, sizeof *build);
    if (!build) return NULL;
    build->device = device;
    build->owns_module = true;
    if (!options || (build->options = strdup(options))) return build;
    free(build);
    return NULL;
}

static void destroy_module(zest_build *build) {
    if (build->module && build->owns_module) ZEST_ZE_DESTROY(zeModuleDestroy, build->module);
    build->module = NULL;
}

void zest_build_destroy(zest_build *build) {
    destroy_module(build);
    zest_kernel_set_finish(&build->kernels);
    free(build->code.items);
    free(build->options);
    free(build->log);
    free(build);
}

/* The units of a build, as the arrays that Level Zero takes. */
typedef struct units {
    uint32_t count;
    zest_spirv *modules;
    zest_spirv_prepared *prepared;
    size_t *sizes;
    const uint8_t **bytes;
    char **flags;
    ze_module_constants_t *constants;
    const ze_module_constants_t **constant_pointers;
    uint32_t *constant_ids;
    const void **constant_values;
    const zest_record *native; /* or NULL */
} units;

static void finish_units(units *u) {
    for (uint32_t i = 0; i < u->count; i++) {
        free(u->modules[i].words);
        free(u->prepared[i].patched.words);
        free(u->flags[i]);
    }
    void *arrays[] = {
        u->modules,   u->prepared,          u->sizes,        u->bytes,          u->flags,
        u->constants, u->constant_pointers, u->constant_ids, u->constant_values};
    for (size_t i = 0; i < ZEST_COUNT(arrays); i++) free(arrays[i]);
}

#define ALLOCATE(array, count) ((array) = calloc(count, sizeof *(array)))

static bool allocate_units(units *u, const zest_bytes *records) {
    size_t most = 1; /* bounds the units and the constants alike */
    zest_records_each (record, records) most++;
    return ALLOCATE(u->modules, most) && ALLOCATE(u->prepared, most) && ALLOCATE(u->sizes, most) &&
           ALLOCATE(u->bytes, most) && ALLOCATE(u->flags, most) && ALLOCATE(u->constants, most) &&
           ALLOCATE(u->constant_pointers, most) && ALLOCATE(u->constant_ids, most) &&
           ALLOCATE(u->constant_values, most);
}

static bool add_flag(char **flags, const char *flag) {
    char *longer;
    if (asprintf(&longer, "%s%s%s", *flags ? *flags : "", *flags && **flags ? " " : "", flag) < 0)
        return false;
    free(*flags);
    *flags = longer;
    return true;
}

static zest_spirv_status read_units(units *u, const zest_bytes *records) {
    size_t constants = 0;
    zest_records_each (record, records) {
        if (record->kind == ZEST_RECORD_SPIRV) {
            u->constants[u->count] = (ze_module_constants_t){0, u->constant_ids + constants,
                                                             u->constant_values + constants};
            zest_spirv_status status =
                zest_spirv_read(record->data, record->size, &u->modules[u->count]);
            if (status) return status;
            u->count++;
        } else if (record->kind == ZEST_RECORD_OPTIONS) {
            if (!add_flag(&u->flags[u->count - 1], (const char *)record->data))
                return zest_fail(ZEST_SPIRV_OUT_OF_MEMORY, "out of host memory");
        } else if (record->kind == ZEST_RECORD_CONSTANT) {
            u->constant_ids[constants] = (uint32_t)record->tag;
            u->constant_values[constants++] = record->data;
            u->constants[u->count - 1].numConstants++;
        } else {
            u->native = record;
        }
    }
    return ZEST_SPIRV_OK;
}

/* Intel's compiler otherwise uses 32-bit offsets on devices whose usual limit is 4 GiB. */
static bool may_exceed_usual_limit(const zest_device *device) {
    uint64_t limit = device->properties.maxMemAllocSize;
    return device->platform->has.relaxed_allocation_limits && limit <= UINT32_MAX &&
           device->memory_bytes > limit;
}

static bool complete_unit(units *u, uint32_t i, const zest_build *build) {
    const zest_spirv *module =
        u->prepared[i].patched.words ? &u->prepared[i].patched : &u->modules[i];
    u->bytes[i] = (const uint8_t *)module->words;
    u->sizes[i] = module->count * sizeof *module->words;
    u->constant_pointers[i] = &u->constants[i];
    return (u->flags[i] || add_flag(&u->flags[i], "")) &&
           (!u->prepared[i].exports_plain_variables ||
            add_flag(&u->flags[i], "-ze-take-global-address")) &&
           (!may_exceed_usual_limit(build->device) ||
            add_flag(&u->flags[i], "-ze-opt-greater-than-4GB-buffer-required"));
}

static ur_result_t prepare_units(units *u, zest_build *build, ur_result_t failure) {
    const zest_device *device = build->device;
    zest_spirv_device target = {.sub_group_sizes = device->compute.subGroupSizes,
                                .sub_group_size_count = device->compute.numSubGroupSizes,
                                .primary_sub_group_size = device->zest.primarySubGroupSize,
                                .primary_by_default =
                                    zest_setting_number(ZEST_SETTING_PRIMARY_BY_DEFAULT),
                                .defines_cluster_functions = device->platform->has.zest};
    if (!allocate_units(u, &build->code)) return zest_out_of_memory();
    zest_spirv_status status = read_units(u, &build->code);
    if (!status)
        status = zest_spirv_prepare(u->modules, u->count, &target, u->prepared, &build->kernels);
    if (status)
        return status == ZEST_SPIRV_MALFORMED ? failure : UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; i < u->count; i++) {
        if (!complete_unit(u, i, build)) return zest_out_of_memory();
        build->input_hash = zest_hash(build->input_hash, u->bytes[i], u->sizes[i]);
        build->input_hash = zest_hash(build->input_hash, u->flags[i], strlen(u->flags[i]));
    }
    return UR_RESULT_SUCCESS;
}

/* Replaces the build's log, and destroys the driver's. */
static void take_log(zest_build *build, ze_module_build_log_handle_t log) {
    free(build->log);
    build->log = NULL;
    if (!log) return;
    size_t size = 0;
    if (!zeModuleBuildLogGetString(log, &size, NULL) && (build->log = calloc(size + 1, 1)) && size)
        zeModuleBuildLogGetString(log, &size, build->log);
    zeModuleBuildLogDestroy(log);
}

/* A module with imports that nothing defines is created all the same, but is of no use. */
static ze_result_t create_module(zest_build *build, const zest_context *context,
                                 const ze_module_desc_t *desc) {
    ze_module_build_log_handle_t log = NULL;
    ze_result_t result = zeModuleCreate(context->ze, build->device->ze, desc, &build->module, &log);
    take_log(build, log);
    if (result) {
        build->module = NULL;
        return result;
    }
    ze_module_properties_t properties = {ZE_STRUCTURE_TYPE_MODULE_PROPERTIES};
    result = zeModuleGetProperties(build->module, &properties);
    if (!result && properties.flags & ZE_MODULE_PROPERTY_FLAG_IMPORTS) {
        log = NULL;
        result = zeModuleDynamicLink(1, &build->module, &log);
        take_log(build, log);
    }
    if (result) destroy_module(build);
    return result;
}

static ze_result_t load_native(zest_build *build, const zest_context *context, const uint8_t *code,
                               size_t size) {
    ze_module_desc_t desc = {
        ZE_STRUCTURE_TYPE_MODULE_DESC,       NULL, ZE_MODULE_FORMAT_NATIVE, size, code,
        build->options ? build->options : ""};
    return create_module(build, context, &desc);
}

static ze_result_t compile_units(zest_build *build, const zest_context *context, const units *u) {
    ze_module_program_exp_desc_t all = {ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
                                        .count = u->count,
                                        .inputSizes = u->sizes,
                                        .pInputModules = u->bytes,
                                        .pBuildFlags = (const char **)u->flags,
                                        .pConstants = u->constant_pointers};
    ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .pNext = u->count > 1 ? &all : NULL,
                             .format = ZE_MODULE_FORMAT_IL_SPIRV,
                             .inputSize = u->sizes[0],
                             .pInputModule = u->bytes[0],
                             .pBuildFlags = u->flags[0],
                             .pConstants = u->constants->numConstants ? u->constants : NULL};
    return create_module(build, context, &desc);
}

static ur_result_t explain(ze_result_t result, const zest_build *build, ur_result_t failure) {
    const char *log = build->log && *build->log ? build->log : "the driver gave no log";
    switch (result) {
    case ZE_RESULT_ERROR_MODULE_BUILD_FAILURE:
    case ZE_RESULT_ERROR_MODULE_LINK_FAILURE:
    case ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED:
    case ZE_RESULT_ERROR_INVALID_NATIVE_BINARY:
    case ZE_RESULT_ERROR_INVALID_ARGUMENT:
        return zest_fail(failure, "the program cannot be built for %s: %s",
                         build->device->properties.name, log);
    default: return zest_translate(result, "zeModuleCreate");
    }
}

static ur_result_t make_module_of_units(zest_build *build, zest_context *context, units *u,
                                        ur_result_t failure) {
    ZEST_TRY(prepare_units(u, build, failure));
    if (u->native && u->native->tag == build->input_hash &&
        !load_native(build, context, u->native->data, u->native->size))
        return UR_RESULT_SUCCESS;
    if (u->native) build->code.count = (size_t)((const uint8_t *)u->native - build->code.items);
    build->has_native_code = false;
    if (u->count > 1 && !context->platform->has.module_program)
        return zest_fail(failure, "the driver lacks " ZE_MODULE_PROGRAM_EXP_NAME
                                  ", so it cannot link several modules");
    return explain(compile_units(build, context, u), build, failure);
}

ur_result_t zest_build_make_module(zest_build *build, zest_context *context, ur_result_t failure) {
    units u = {0};
    ur_result_t result =
        build->is_foreign
            ? explain(load_native(build, context, build->code.items, build->code.count), build,
                      failure)
            : make_module_of_units(build, context, &u, failure);
    finish_units(&u);
    build->status = result ? UR_PROGRAM_BUILD_STATUS_ERROR : UR_PROGRAM_BUILD_STATUS_SUCCESS;
    build->type = result ? UR_PROGRAM_BINARY_TYPE_NONE : UR_PROGRAM_BINARY_TYPE_EXECUTABLE;
    if (result && (!build->log || !*build->log)) {
        free(build->log);
        build->log = strdup(zest_last_error());
    }
    return result;
}

ur_result_t zest_build_add_native_code(zest_build *build) {
    if (!build->module || build->has_native_code) return UR_RESULT_SUCCESS;
    size_t size = 0;
    ZEST_TRY(ZEST_ZE(zeModuleGetNativeBinary, build->module, &size, NULL));
    if (!size) return UR_RESULT_SUCCESS;
    uint8_t *native = malloc(size);
    if (!native) return zest_out_of_memory();
    ur_result_t result = ZEST_ZE(zeModuleGetNativeBinary, build->module, &size, native);
    if (!result) {
        build->has_native_code = build->is_foreign
                                     ? zest_bytes_append(&build->code, native, size)
                                     : zest_records_append(&build->code, ZEST_RECORD_NATIVE,
                                                           build->input_hash, native, size);
        if (!build->has_native_code) result = zest_out_of_memory();
    }
    free(native);
    return result;
}
