/* Creating, compiling, linking and building programs. */
#include "ur/program/object.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>

ur_context_handle_t zest_program_context(ur_program_handle_t program) {
    return program->context;
}

zest_build *zest_program_find_build(const zest_ur_program *program, const zest_device *device) {
    for (; device; device = device->parent)
        for (zest_build *build = program->builds; build; build = build->older)
            if (build->device == device || !build->device) return build;
    return NULL;
}

const zest_build *zest_program_any_executable(const zest_ur_program *program) {
    for (const zest_build *build = program->builds; build; build = build->older)
        if (build->module) return build;
    return zest_fail(NULL, "the program is not built");
}

ze_module_handle_t zest_program_module(ur_program_handle_t program, ur_device_handle_t device) {
    const zest_build *build = zest_program_find_build(program, device);
    return build ? build->module : NULL;
}

const zest_kernel_facts *zest_program_kernel_facts(ur_program_handle_t program,
                                                   ur_device_handle_t device, const char *name) {
    const zest_build *build = zest_program_find_build(program, device);
    return build && build->module ? zest_kernel_set_find(&build->kernels, name) : NULL;
}

static bool add_device(zest_ur_program *program, zest_device *device) {
    zest_array_each (known, &program->devices)
        if (*known == device) return true;
    return zest_array_push(&program->devices, device);
}

static ur_result_t check_devices(const zest_context *context, uint32_t count,
                                 const ur_device_handle_t *devices) {
    if (!count) return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "no device is given");
    for (uint32_t i = 0; i < count; i++)
        if (!devices[i] || devices[i]->platform != context->platform)
            return zest_fail(UR_RESULT_ERROR_INVALID_DEVICE,
                             "device %u is not of the context's platform", i);
    return UR_RESULT_SUCCESS;
}

static ur_result_t create(zest_context *context, uint32_t device_count,
                          const ur_device_handle_t *devices, zest_ur_program **out_program) {
    ZEST_TRY(check_devices(context, device_count, devices));
    zest_ur_program *program = calloc(1, sizeof *program);
    if (!program || !zest_array_reserve(&program->devices, device_count)) {
        free(program);
        return zest_out_of_memory();
    }
    zest_handle_init(&program->handle);
    pthread_mutex_init(&program->mutex, NULL);
    urContextRetain(context);
    program->context = context;
    for (uint32_t i = 0; i < device_count; i++) add_device(program, devices[i]);
    *out_program = program;
    return UR_RESULT_SUCCESS;
}

static ur_result_t hand_out(zest_ur_program *program, ur_result_t result,
                            ur_program_handle_t *out_program) {
    if (result)
        urProgramRelease(program);
    else
        *out_program = program;
    return result;
}

ur_result_t urProgramRetain(ur_program_handle_t program) {
    zest_handle_retain(&program->handle);
    return UR_RESULT_SUCCESS;
}

ur_result_t urProgramRelease(ur_program_handle_t program) {
    if (!zest_handle_release(&program->handle)) return UR_RESULT_SUCCESS;
    for (zest_build *build = program->builds, *older; build; build = older) {
        older = build->older;
        zest_build_destroy(build);
    }
    atomic_fetch_add(&zest_usm_generation, 1); /* its device globals are gone */
    zest_context *context = program->context;
    pthread_mutex_destroy(&program->mutex);
    free(program->il.words);
    free(program->devices.items);
    free(program->constants.items);
    free(program->constant_values);
    free(program);
    return urContextRelease(context);
}

static void publish(zest_ur_program *program, zest_build *build) {
    build->older = program->builds;
    program->builds = build;
}

static ur_result_t result_of_reading(zest_spirv_status status) {
    if (status == ZEST_SPIRV_OUT_OF_MEMORY) return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    return status ? UR_RESULT_ERROR_INVALID_BINARY : UR_RESULT_SUCCESS;
}

ur_result_t urProgramCreateWithIL(ur_context_handle_t context, const void *il, size_t size,
                                  const ur_program_properties_t *properties,
                                  ur_program_handle_t *out_program) {
    (void)properties; /* the metadata only repeats what the module says */
    zest_ur_program *program;
    ZEST_TRY(create(context, context->device_count, context->devices, &program));
    return hand_out(program, result_of_reading(zest_spirv_read(il, size, &program->il)),
                    out_program);
}

static ur_result_t load_binary(zest_build *build, const uint8_t *binary, size_t size) {
    if (!binary || !size) return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "a binary is empty");
    switch (zest_binary_load(binary, size, &build->code)) {
    case ZEST_BINARY_OK:
        zest_records_each (record, &build->code)
            build->has_native_code = record->kind == ZEST_RECORD_NATIVE;
        break;
    case ZEST_BINARY_FOREIGN:
        build->is_foreign = build->has_native_code = true;
        if (!zest_bytes_append(&build->code, binary, size)) return zest_out_of_memory();
        break;
    case ZEST_BINARY_INVALID: return UR_RESULT_ERROR_INVALID_BINARY;
    case ZEST_BINARY_OUT_OF_MEMORY: return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    build->type = build->has_native_code ? UR_PROGRAM_BINARY_TYPE_EXECUTABLE
                                         : UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
    return UR_RESULT_SUCCESS;
}

ur_result_t urProgramCreateWithBinary(ur_context_handle_t context, uint32_t device_count,
                                      ur_device_handle_t *devices, size_t *sizes,
                                      const uint8_t **binaries,
                                      const ur_program_properties_t *properties,
                                      ur_program_handle_t *out_program) {
    (void)properties;
    zest_ur_program *program;
    ZEST_TRY(create(context, device_count, devices, &program));
    ur_result_t result = UR_RESULT_SUCCESS;
    for (uint32_t i = 0; !result && i < device_count; i++) {
        zest_build *build = zest_build_create(devices[i], NULL);
        result = build ? load_binary(build, binaries[i], sizes[i]) : zest_out_of_memory();
        if (build) publish(program, build);
    }
    return hand_out(program, result, out_program);
}

ur_result_t urProgramCreateWithNativeHandle(ur_native_handle_t native, ur_context_handle_t context,
                                            const ur_program_native_properties_t *properties,
                                            ur_program_handle_t *out_program) {
    if (!native) return zest_fail(UR_RESULT_ERROR_INVALID_VALUE, "the native module is null");
    zest_ur_program *program;
    ZEST_TRY(create(context, context->device_count, context->devices, &program));
    zest_build *build = zest_build_create(NULL, NULL);
    if (!build) return hand_out(program, zest_out_of_memory(), out_program);
    build->module = (ze_module_handle_t)native;
    build->owns_module = properties && properties->isNativeHandleOwned;
    build->is_foreign = true;
    build->status = UR_PROGRAM_BUILD_STATUS_SUCCESS;
    build->type = UR_PROGRAM_BINARY_TYPE_EXECUTABLE;
    publish(program, build);
    return hand_out(program, UR_RESULT_SUCCESS, out_program);
}

static ur_result_t read_constants_locked(zest_ur_program *program) {
    if (program->constant_values) return UR_RESULT_SUCCESS;
    if (!program->il.words)
        return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                         "only a program that is created from SPIR-V can be specialised");
    free(program->constants.items);
    ZEST_TRY(result_of_reading(zest_spirv_read_constants(&program->il, &program->constants)));
    program->constant_values = calloc(program->constants.count + 1, sizeof(zest_constant_value));
    return program->constant_values ? UR_RESULT_SUCCESS : zest_out_of_memory();
}

static ur_result_t set_constants_locked(zest_ur_program *program, uint32_t count,
                                        const ur_specialization_constant_info_t *infos) {
    ZEST_TRY(read_constants_locked(program));
    for (const ur_specialization_constant_info_t *info = infos; info < infos + count; info++) {
        const zest_spirv_constant_info *constant =
            zest_spirv_find_constant(&program->constants, info->id);
        if (!constant)
            return zest_fail(UR_RESULT_ERROR_INVALID_SPEC_ID,
                             "the module has no specialisation constant %u", info->id);
        if (!info->pValue || info->size != constant->size || info->size > sizeof(uint64_t))
            return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                             "specialisation constant %u needs a value of %u bytes", info->id,
                             constant->size);
    }
    for (const ur_specialization_constant_info_t *info = infos; info < infos + count; info++) {
        ptrdiff_t i =
            zest_spirv_find_constant(&program->constants, info->id) - program->constants.items;
        program->constant_values[i] = (zest_constant_value){.is_set = true};
        memcpy(&program->constant_values[i].value, info->pValue, info->size);
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t urProgramSetSpecializationConstants(ur_program_handle_t program, uint32_t count,
                                                const ur_specialization_constant_info_t *infos) {
    pthread_mutex_lock(&program->mutex);
    ur_result_t result = set_constants_locked(program, count, infos);
    pthread_mutex_unlock(&program->mutex);
    return result;
}

static bool append_options(zest_bytes *code, const char *options) {
    return !options || !*options ||
           zest_records_append(code, ZEST_RECORD_OPTIONS, 0, options, strlen(options) + 1);
}

static bool append_il_locked(zest_build *build, const zest_ur_program *program) {
    bool ok = zest_records_append(&build->code, ZEST_RECORD_SPIRV, 0, program->il.words,
                                  program->il.count * sizeof *program->il.words) &&
              append_options(&build->code, build->options);
    for (size_t i = 0; ok && program->constant_values && i < program->constants.count; i++)
        if (program->constant_values[i].is_set)
            ok = zest_records_append(&build->code, ZEST_RECORD_CONSTANT,
                                     program->constants.items[i].id,
                                     &program->constant_values[i].value, sizeof(uint64_t));
    return ok;
}

/* A new build with the program's SPIR-V, or else with the code of an earlier one. */
static ur_result_t start_build_locked(zest_ur_program *program, zest_device *device,
                                      const char *options, zest_build **out_build) {
    const zest_build *earlier = zest_program_find_build(program, device);
    if (!program->il.words && (!earlier || !earlier->code.count))
        return zest_fail(UR_RESULT_ERROR_INVALID_DEVICE, "the program has no code for %s",
                         device->properties.name);
    zest_build *build = zest_build_create(device, options);
    if (!build) return zest_out_of_memory();
    bool ok = program->il.words
                  ? append_il_locked(build, program)
                  : zest_bytes_append(&build->code, earlier->code.items, earlier->code.count);
    if (!ok || !add_device(program, device)) {
        zest_build_destroy(build);
        return zest_out_of_memory();
    }
    build->is_foreign = !program->il.words && earlier->is_foreign;
    build->has_native_code = !program->il.words && earlier->has_native_code;
    *out_build = build;
    return UR_RESULT_SUCCESS;
}

/* Whether `built` came from the same units as `fresh`, which has no native code yet. */
static bool has_same_units(const zest_build *built, const zest_build *fresh) {
    size_t size = built->code.count;
    zest_records_each (record, &built->code)
        if (record->kind == ZEST_RECORD_NATIVE)
            size = (size_t)((const uint8_t *)record - built->code.items);
    return size == fresh->code.count && !memcmp(built->code.items, fresh->code.items, size);
}

/* Building the same code again keeps the module, and so the values of its device globals. */
static ur_result_t build_locked(zest_ur_program *program, zest_device *device,
                                const char *options) {
    const zest_build *earlier = zest_program_find_build(program, device);
    bool is_built = earlier && earlier->module;
    if (is_built && !program->il.words) return UR_RESULT_SUCCESS;
    zest_build *build;
    ZEST_TRY(start_build_locked(program, device, options, &build));
    if (is_built && has_same_units(earlier, build)) {
        zest_build_destroy(build);
        return UR_RESULT_SUCCESS;
    }
    ur_result_t result =
        zest_build_make_module(build, program->context, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    publish(program, build);
    return result;
}

/* Level Zero cannot compile without linking, so this only fixes the options and constants. */
static ur_result_t compile_locked(zest_ur_program *program, zest_device *device,
                                  const char *options) {
    if (!program->il.words)
        return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                         "only a program that is created from SPIR-V can be compiled");
    zest_build *build;
    ZEST_TRY(start_build_locked(program, device, options, &build));
    build->status = UR_PROGRAM_BUILD_STATUS_SUCCESS;
    build->type = UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
    publish(program, build);
    return UR_RESULT_SUCCESS;
}

static ur_result_t for_devices(zest_ur_program *program, uint32_t count,
                               const ur_device_handle_t *devices, const char *options,
                               ur_result_t (*step)(zest_ur_program *, zest_device *,
                                                   const char *)) {
    pthread_mutex_lock(&program->mutex);
    if (!devices) { /* every step then finds its device listed, so the array stays where it is */
        count = (uint32_t)program->devices.count;
        devices = program->devices.items;
    }
    ur_result_t result = check_devices(program->context, count, devices);
    for (uint32_t i = 0; !result && i < count; i++) result = step(program, devices[i], options);
    pthread_mutex_unlock(&program->mutex);
    return result;
}

ur_result_t urProgramBuildExp(ur_program_handle_t program, uint32_t device_count,
                              ur_device_handle_t *devices, const char *options) {
    return for_devices(program, device_count, devices, options, build_locked);
}

ur_result_t urProgramBuild(ur_context_handle_t context, ur_program_handle_t program,
                           const char *options) {
    (void)context;
    return urProgramBuildExp(program, 0, NULL, options);
}

ur_result_t urProgramCompileExp(ur_program_handle_t program, uint32_t device_count,
                                ur_device_handle_t *devices, const char *options) {
    return for_devices(program, device_count, devices, options, compile_locked);
}

ur_result_t urProgramCompile(ur_context_handle_t context, ur_program_handle_t program,
                             const char *options) {
    (void)context;
    return urProgramCompileExp(program, 0, NULL, options);
}

/* The link options go with every unit, since that is where a driver reads them. */
static ur_result_t append_object(zest_build *build, const zest_ur_program *input,
                                 uint32_t position) {
    const zest_build *object = zest_program_find_build(input, build->device);
    if (!object || object->type != UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT)
        return zest_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                         "program %u is not a compiled object for %s", position,
                         build->device->properties.name);
    bool ok = zest_bytes_append(&build->code, object->code.items, object->code.count) &&
              append_options(&build->code, build->options);
    return ok ? UR_RESULT_SUCCESS : zest_out_of_memory();
}

static ur_result_t link_for_device(zest_ur_program *program, zest_device *device, uint32_t count,
                                   const ur_program_handle_t *inputs, const char *options) {
    zest_build *build = zest_build_create(device, options);
    if (!build) return zest_out_of_memory();
    publish(program, build);
    for (uint32_t i = 0; i < count; i++) ZEST_TRY(append_object(build, inputs[i], i));
    return zest_build_make_module(build, program->context, UR_RESULT_ERROR_PROGRAM_LINK_FAILURE);
}

ur_result_t urProgramLinkExp(ur_context_handle_t context, uint32_t device_count,
                             ur_device_handle_t *devices, uint32_t count,
                             const ur_program_handle_t *inputs, const char *options,
                             ur_program_handle_t *out_program) {
    *out_program = NULL;
    if (!count) return zest_fail(UR_RESULT_ERROR_INVALID_SIZE, "there is nothing to link");
    zest_ur_program *program;
    ZEST_TRY(create(context, device_count, devices, &program));
    ur_result_t result = UR_RESULT_SUCCESS;
    for (size_t i = 0; !result && i < program->devices.count; i++)
        result = link_for_device(program, program->devices.items[i], count, inputs, options);
    if (result != UR_RESULT_ERROR_PROGRAM_LINK_FAILURE)
        return hand_out(program, result, out_program);
    *out_program = program; /* for its log */
    return result;
}

ur_result_t urProgramLink(ur_context_handle_t context, uint32_t count,
                          const ur_program_handle_t *inputs, const char *options,
                          ur_program_handle_t *out_program) {
    return urProgramLinkExp(context, context->device_count, context->devices, count, inputs,
                            options, out_program);
}
