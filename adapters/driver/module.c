#include "driver/module.h"

#include "base/array.h"
#include "driver/context.h"
#include "driver/driver.h"
#include "driver/entries.h"
#include "driver/imitation.h"
#include "driver/memory.h"
#include "driver/retire.h"
#include "spirv/reader.h"

#include <stdlib.h>
#include <string.h>

enum { GLOBALS_ALIGNMENT = 256 };

/* Gives the log of an operation that ended with `result`, if it is wanted, and returns `result`.
 * A log is just its text. */
static ze_result_t give_log(ze_result_t result, zest_build_log **out_log) {
    if (!out_log) return result;
    *out_log = (zest_build_log *)strdup(result == ZE_RESULT_SUCCESS ? "" : zest_last_error());
    return *out_log ? result : zest_out_of_memory();
}

ze_result_t zest_build_log_destroy(zest_build_log *log) {
    free(log);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_build_log_get_text(zest_build_log *log, size_t *size, char *out_text) {
    zest_give_text((const char *)log, size, out_text);
    return ZE_RESULT_SUCCESS;
}

static size_t kernel_count(const zest_module *module) {
    return module->library ? module->library->kernel_count
                           : zest_program_kernel_count(module->program);
}

static const char *kernel_name(const zest_module *module, size_t kernel) {
    return module->library ? module->library->kernels[kernel]->info->name
                           : zest_program_kernel_name(module->program, kernel);
}

static const char *missing_import(const zest_module *module) {
    if (module->hidden_import) return module->hidden_import;
    return module->program ? zest_program_missing_import(module->program) : NULL;
}

static ze_result_t require_linked(const zest_module *module, ze_result_t failure) {
    const char *import = missing_import(module);
    return import ? zest_fail(failure, "the module imports %s, which nothing defines", import)
                  : ZE_RESULT_SUCCESS;
}

static void free_module(void *object) {
    zest_module *module = object;
    zest_device *device = module->device;
    for (size_t i = 0; module->codes && i < kernel_count(module); i++)
        if (module->codes[i]) device->backend->code_destroy(device, module->codes[i]);
    if (module->globals) zest_memory_release(device->driver, module->globals);
    if (module->program) zest_program_destroy(module->program);
    if (module->library) device->backend->library_close(module->library);
    free(module->codes);
    free(module->binary);
    free(module->options);
    free(module->hidden_import);
    free(module);
}

static ze_result_t find_hidden_import(zest_module *module, const zest_program_input *input) {
    zest_spirv spirv;
    if (zest_spirv_read(input->spirv, input->size, &spirv) != ZEST_SPIRV_OK)
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY; /* the compiler has accepted it */
    const char *found = NULL;
    zest_spirv_each (instruction, &spirv) {
        if (zest_spirv_opcode(instruction) != SpvOpDecorate ||
            zest_spirv_word(instruction, 2) != SpvDecorationLinkageAttributes ||
            instruction[zest_spirv_length(instruction) - 1] != SpvLinkageTypeImport)
            continue;
        const char *name = zest_spirv_string(instruction, 3);
        if (name && strncmp(name, "__zest_", strlen("__zest_")) == 0) found = name;
    }
    bool kept = !found || module->hidden_import || (module->hidden_import = strdup(found));
    free(spirv.words);
    return kept ? ZE_RESULT_SUCCESS : zest_out_of_memory();
}

/* Kernels fail one by one, when created. But a module is of no use without its only one. */
static ze_result_t check_only_kernel(zest_program *program) {
    const zest_kernel_info *info;
    bool is_alone =
        zest_program_kernel_count(program) == 1 && !zest_program_missing_import(program);
    return is_alone ? zest_program_kernel_info(program, 0, &info) : ZE_RESULT_SUCCESS;
}

static ze_result_t build_inputs(zest_module *module, const zest_program_input *inputs,
                                size_t count) {
    ZEST_TRY(zest_program_create(inputs, count, &module->program));
    for (size_t i = 0; i < count && zest_hides_extensions; i++)
        ZEST_TRY(find_hidden_import(module, &inputs[i]));
    ZEST_TRY(check_only_kernel(module->program));
    module->options = strdup(inputs[0].options ? inputs[0].options : "");
    return module->options ? ZE_RESULT_SUCCESS : zest_out_of_memory();
}

static ze_result_t build_several(zest_module *module, const ze_module_desc_t *desc) {
    const ze_module_program_exp_desc_t *several = desc->pNext;
    if (several->stype != ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC || several->count == 0 ||
        desc->format != ZE_MODULE_FORMAT_IL_SPIRV)
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "a module's pNext can only be a list of SPIR-V modules to link");
    zest_program_input *inputs = calloc(several->count, sizeof *inputs);
    if (!inputs) return zest_out_of_memory();
    for (uint32_t i = 0; i < several->count; i++)
        inputs[i] =
            (zest_program_input){several->pInputModules[i], several->inputSizes[i],
                                 several->pBuildFlags ? several->pBuildFlags[i] : desc->pBuildFlags,
                                 several->pConstants ? several->pConstants[i] : NULL};
    ze_result_t result = build_inputs(module, inputs, several->count);
    free(inputs);
    return result;
}

static ze_result_t load_native(zest_module *module, const void *bytes, size_t size) {
    const zest_backend *backend = module->device->backend;
    if (backend->library_open)
        ZEST_TRY(backend->library_open(module->device, bytes, size, &module->library));
    if (!module->library) return zest_program_load(bytes, size, &module->program);
    module->binary = malloc(size);
    if (!module->binary) return zest_out_of_memory();
    memcpy(module->binary, bytes, size);
    module->binary_size = size;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t build(zest_module *module, const ze_module_desc_t *desc) {
    if (desc->pNext) return build_several(module, desc);
    if (!desc->pInputModule || desc->inputSize == 0)
        return zest_fail(ZE_RESULT_ERROR_INVALID_SIZE, "the module is empty");
    if (desc->format == ZE_MODULE_FORMAT_NATIVE)
        return load_native(module, desc->pInputModule, desc->inputSize);
    zest_program_input input = {desc->pInputModule, desc->inputSize, desc->pBuildFlags,
                                desc->pConstants};
    return build_inputs(module, &input, 1);
}

ze_result_t zest_module_create(zest_context *context, zest_device *device,
                               const ze_module_desc_t *desc, zest_module **out_module,
                               zest_build_log **out_log) {
    zest_module *module = calloc(1, sizeof *module);
    if (!module) return zest_out_of_memory();
    module->device = device;
    module->references = 1;
    module->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    ze_result_t result = zest_context_check_device(context, device);
    if (result == ZE_RESULT_SUCCESS) result = build(module, desc);
    result = give_log(result, out_log);
    if (result == ZE_RESULT_SUCCESS)
        *out_module = module;
    else
        free_module(module);
    return result;
}

void zest_module_release(zest_module *module) {
    if (--module->references == 0) zest_retire(free_module, module);
}

ze_result_t zest_module_destroy(zest_module *module) {
    ZEST_TRY(zest_imitate_teardown(module->references, "module", "kernels"));
    zest_module_release(module);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t place_globals_locked(zest_module *module) {
    size_t size = zest_program_globals_size(module->program);
    if (module->globals || size == 0) return ZE_RESULT_SUCCESS;
    zest_device *device = module->device;
    void *globals;
    ZEST_TRY(
        zest_memory_allocate(device, ZE_MEMORY_TYPE_DEVICE, size, GLOBALS_ALIGNMENT, &globals));
    void *image = calloc(1, size);
    ze_result_t result =
        image ? zest_program_globals_image(module->program, (uintptr_t)globals, image)
              : zest_out_of_memory();
    if (result == ZE_RESULT_SUCCESS) result = device->backend->upload(device, globals, image, size);
    free(image);
    if (result == ZE_RESULT_SUCCESS)
        module->globals = globals;
    else
        zest_memory_release(device->driver, globals);
    return result;
}

static ze_result_t place_globals(zest_module *module) {
    pthread_mutex_lock(&module->lock);
    ze_result_t result = place_globals_locked(module);
    pthread_mutex_unlock(&module->lock);
    return result;
}

/* A module reaches the variables that it imports by their addresses. */
static ze_result_t place_linked_globals(uint32_t count, zest_module **modules) {
    for (uint32_t i = 0; i < count; i++)
        if (modules[i]->program && !missing_import(modules[i])) ZEST_TRY(place_globals(modules[i]));
    return ZE_RESULT_SUCCESS;
}

static ze_result_t link_modules(uint32_t count, zest_module **modules) {
    ZEST_TRY(place_linked_globals(count, modules));
    ZEST_ARRAY(zest_program *) programs = {0};
    if (!zest_array_reserve(&programs, count)) return zest_out_of_memory();
    for (uint32_t i = 0; i < count; i++)
        if (modules[i]->program && (missing_import(modules[i]) || zest_imitate_exports(modules[i])))
            programs.items[programs.count++] = modules[i]->program;
    ze_result_t result = zest_program_link(programs.items, programs.count);
    free(programs.items);
    for (uint32_t i = 0; i < count && result == ZE_RESULT_SUCCESS; i++)
        result = require_linked(modules[i], ZE_RESULT_ERROR_MODULE_LINK_FAILURE);
    return result == ZE_RESULT_SUCCESS ? place_linked_globals(count, modules) : result;
}

ze_result_t zest_module_link(uint32_t count, zest_module **modules, zest_build_log **out_log) {
    return give_log(link_modules(count, modules), out_log);
}

static ze_result_t compile_locked(zest_module *module, size_t kernel) {
    if (!module->codes) module->codes = calloc(kernel_count(module), sizeof *module->codes);
    if (!module->codes) return zest_out_of_memory();
    if (module->codes[kernel]) return ZE_RESULT_SUCCESS;
    ZEST_TRY(place_globals_locked(module));
    zest_code_request request = {module->program, kernel, .globals = module->globals};
    ZEST_TRY(zest_program_kernel_info(module->program, kernel, &request.info));
    zest_code *code;
    ZEST_TRY(module->device->backend->code_create(module->device, &request, &code));
    code->info = request.info;
    module->codes[kernel] = code;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_module_find_code(zest_module *module, const char *name, zest_code **out_code) {
    ZEST_TRY(require_linked(module, ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED));
    size_t kernel = 0, count = kernel_count(module);
    while (kernel < count && strcmp(kernel_name(module, kernel), name) != 0) kernel++;
    if (kernel == count)
        return zest_fail(ZE_RESULT_ERROR_INVALID_KERNEL_NAME, "the module has no kernel %s", name);
    if (module->library) {
        *out_code = module->library->kernels[kernel];
        return ZE_RESULT_SUCCESS;
    }
    pthread_mutex_lock(&module->lock);
    ze_result_t result = compile_locked(module, kernel);
    if (result == ZE_RESULT_SUCCESS) *out_code = module->codes[kernel];
    pthread_mutex_unlock(&module->lock);
    return result;
}

ze_result_t zest_module_get_binary(zest_module *module, size_t *size, uint8_t *out_bytes) {
    pthread_mutex_lock(&module->lock);
    ze_result_t result = ZE_RESULT_SUCCESS;
    if (module->program && (!module->binary || !out_bytes)) {
        free(module->binary);
        module->binary = NULL;
        result = zest_program_save(module->program, &module->binary, &module->binary_size);
    }
    /* Intel's adapters pass a buffer of the right size, but leave `*size` unset. */
    if (result == ZE_RESULT_SUCCESS && out_bytes)
        memcpy(out_bytes, module->binary, module->binary_size);
    if (result == ZE_RESULT_SUCCESS) *size = module->binary_size;
    pthread_mutex_unlock(&module->lock);
    return result;
}

ze_result_t zest_module_get_global(zest_module *module, const char *name, size_t *out_size,
                                   void **out_pointer) {
    ZEST_TRY(require_linked(module, ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED));
    size_t offset, size;
    if (!module->program || !zest_program_find_global(module->program, name, &offset, &size))
        return zest_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the module has no global %s", name);
    ZEST_TRY(place_globals(module));
    if (out_size) *out_size = size;
    if (out_pointer) *out_pointer = (char *)module->globals + offset;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_module_get_kernel_names(zest_module *module, uint32_t *count,
                                         const char **out_names) {
    uint32_t wanted = zest_enumerate((uint32_t)kernel_count(module), count, out_names);
    for (uint32_t i = 0; i < wanted; i++) out_names[i] = kernel_name(module, i);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_module_get_properties(zest_module *module, ze_module_properties_t *properties) {
    properties->flags = missing_import(module) ? ZE_MODULE_PROPERTY_FLAG_IMPORTS : 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_module_get_function(zest_module *module, const char *name, void **out_function) {
    (void)module, (void)out_function;
    return zest_fail(ZE_RESULT_ERROR_INVALID_FUNCTION_NAME,
                     "%s has no address: functions are compiled into the kernels that call them",
                     name);
}
