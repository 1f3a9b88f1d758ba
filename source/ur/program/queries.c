/* What can be asked of a program. */
#include "ur/info.h"
#include "ur/program/object.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

/* Gives the names, joined by semicolons, or else only their number. */
static ur_result_t list_kernels(const zest_ur_program *program, zest_bytes *names,
                                uint32_t *out_count) {
    const zest_build *build = zest_program_any_executable(program);
    if (!build) return UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE;
    *out_count = 0;
    ZEST_TRY(ZEST_ZE(zeModuleGetKernelNames, build->module, out_count, NULL));
    if (!names) return UR_RESULT_SUCCESS;
    const char **list = calloc(*out_count + 1, sizeof *list);
    if (!list) return zest_out_of_memory();
    ur_result_t result = ZEST_ZE(zeModuleGetKernelNames, build->module, out_count, list);
    for (uint32_t i = 0; !result && i < *out_count; i++)
        if (!zest_bytes_append(names, ";", i != 0) ||
            !zest_bytes_append(names, list[i], strlen(list[i])))
            result = zest_out_of_memory();
    free(list);
    return result || zest_bytes_append(names, "", 1) ? result : zest_out_of_memory();
}

static ur_result_t answer_kernel_names(const zest_ur_program *program, zest_query query) {
    zest_bytes names = {0};
    uint32_t count;
    ur_result_t result = list_kernels(program, &names, &count);
    if (!result) result = zest_answer(query, names.items, names.count);
    free(names.items);
    return result;
}

/* A device with no code has a size of 0. `binary` may be NULL. */
static ur_result_t save_locked(zest_build *build, size_t *out_size, uint8_t *binary) {
    *out_size = 0;
    if (!build || build->type == UR_PROGRAM_BINARY_TYPE_NONE) return UR_RESULT_SUCCESS;
    ZEST_TRY(zest_build_add_native_code(build));
    *out_size = build->is_foreign ? build->code.count : zest_binary_size(&build->code);
    if (!binary || !*out_size) return UR_RESULT_SUCCESS;
    if (build->is_foreign)
        memcpy(binary, build->code.items, *out_size);
    else
        zest_binary_save(&build->code, binary);
    return UR_RESULT_SUCCESS;
}

/* The answer has a size_t for each device, or the caller's pointer to fill for each. */
static ur_result_t answer_binaries_locked(zest_ur_program *program, zest_query query,
                                          bool sizes_only) {
    size_t count = program->devices.count, needed = count * sizeof(size_t);
    if (query.out_size) *query.out_size = needed;
    if (!query.value) return UR_RESULT_SUCCESS;
    if (query.size < needed)
        return zest_fail(UR_RESULT_ERROR_INVALID_SIZE, "the answer takes %zu bytes, not %zu",
                         needed, query.size);
    for (size_t i = 0; i < count; i++) {
        size_t size;
        ZEST_TRY(save_locked(zest_program_find_build(program, program->devices.items[i]), &size,
                             sizes_only ? NULL : ((uint8_t **)query.value)[i]));
        if (sizes_only) ((size_t *)query.value)[i] = size;
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t answer_locked(zest_ur_program *program, ur_program_info_t name,
                                 zest_query query) {
    uint32_t count;
    switch (name) {
    case UR_PROGRAM_INFO_REFERENCE_COUNT:
        return ZEST_ANSWER(query, uint32_t, zest_handle_references(&program->handle));
    case UR_PROGRAM_INFO_CONTEXT: return ZEST_ANSWER(query, ur_context_handle_t, program->context);
    case UR_PROGRAM_INFO_NUM_DEVICES:
        return ZEST_ANSWER(query, uint32_t, (uint32_t)program->devices.count);
    case UR_PROGRAM_INFO_DEVICES:
        return zest_answer(query, program->devices.items,
                           program->devices.count * sizeof *program->devices.items);
    case UR_PROGRAM_INFO_IL:
        return zest_answer(query, program->il.words ? (void *)program->il.words : "",
                           program->il.count * sizeof *program->il.words);
    case UR_PROGRAM_INFO_BINARY_SIZES: return answer_binaries_locked(program, query, true);
    case UR_PROGRAM_INFO_BINARIES: return answer_binaries_locked(program, query, false);
    case UR_PROGRAM_INFO_NUM_KERNELS:
        ZEST_TRY(list_kernels(program, NULL, &count));
        return ZEST_ANSWER(query, size_t, count);
    case UR_PROGRAM_INFO_KERNEL_NAMES: return answer_kernel_names(program, query);
    default: return zest_answer_unknown("program", name);
    }
}

ur_result_t urProgramGetInfo(ur_program_handle_t program, ur_program_info_t name, size_t size,
                             void *value, size_t *out_size) {
    pthread_mutex_lock(&program->mutex);
    ur_result_t result = answer_locked(program, name, (zest_query){size, value, out_size});
    pthread_mutex_unlock(&program->mutex);
    return result;
}

ur_result_t urProgramGetBuildInfo(ur_program_handle_t program, ur_device_handle_t device,
                                  ur_program_build_info_t name, size_t size, void *value,
                                  size_t *out_size) {
    static const zest_build unbuilt = {.status = UR_PROGRAM_BUILD_STATUS_NONE};
    zest_query query = {size, value, out_size};
    const zest_build *build = zest_program_find_build(program, device);
    if (!build) build = &unbuilt;
    switch (name) {
    case UR_PROGRAM_BUILD_INFO_STATUS:
        return ZEST_ANSWER(query, ur_program_build_status_t, build->status);
    case UR_PROGRAM_BUILD_INFO_OPTIONS:
        return zest_answer_text(query, build->options ? build->options : "");
    case UR_PROGRAM_BUILD_INFO_LOG: return zest_answer_text(query, build->log ? build->log : "");
    case UR_PROGRAM_BUILD_INFO_BINARY_TYPE:
        return ZEST_ANSWER(query, ur_program_binary_type_t, build->type);
    default: return zest_answer_unknown("build", name);
    }
}

ur_result_t urProgramGetNativeHandle(ur_program_handle_t program, ur_native_handle_t *out_native) {
    const zest_build *build = zest_program_any_executable(program);
    if (!build) return UR_RESULT_ERROR_INVALID_OPERATION;
    *out_native = (ur_native_handle_t)build->module;
    return UR_RESULT_SUCCESS;
}

static ur_result_t find_module(zest_ur_program *program, zest_device *device,
                               ze_module_handle_t *out_module) {
    if ((*out_module = zest_program_module(program, device))) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE, "the program is not built for %s",
                     device->properties.name);
}

static bool is_unknown_name(ze_result_t result) {
    return result == ZE_RESULT_ERROR_INVALID_ARGUMENT ||
           result == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE ||
           result == ZE_RESULT_ERROR_INVALID_GLOBAL_NAME ||
           result == ZE_RESULT_ERROR_INVALID_FUNCTION_NAME;
}

ur_result_t urProgramGetGlobalVariablePointer(ur_device_handle_t device,
                                              ur_program_handle_t program, const char *name,
                                              size_t *out_size, void **out_address) {
    ze_module_handle_t module;
    ZEST_TRY(find_module(program, device, &module));
    size_t size;
    ze_result_t result = zeModuleGetGlobalPointer(module, name, &size, out_address);
    if (is_unknown_name(result))
        return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "the program has no device global %s",
                         name);
    if (!result && out_size) *out_size = size;
    return zest_translate(result, "zeModuleGetGlobalPointer");
}

ur_result_t urProgramGetFunctionPointer(ur_device_handle_t device, ur_program_handle_t program,
                                        const char *name, void **out_function) {
    ze_module_handle_t module;
    ZEST_TRY(find_module(program, device, &module));
    ze_result_t result = zeModuleGetFunctionPointer(module, name, out_function);
    if (!is_unknown_name(result)) return zest_translate(result, "zeModuleGetFunctionPointer");
    *out_function = NULL;
    if (zest_program_kernel_facts(program, device, name))
        return zest_fail(UR_RESULT_ERROR_FUNCTION_ADDRESS_NOT_AVAILABLE,
                         "%s is a kernel, whose address cannot be taken", name);
    return zest_fail(UR_RESULT_ERROR_INVALID_KERNEL_NAME, "the program exports no function %s",
                     name);
}
