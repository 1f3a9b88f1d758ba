#include "base/log.h"
#include "compiler/linker.h"

#include <stdlib.h>

static ze_result_t out_of_memory(void) {
    return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for the program");
}

static ze_result_t add_unit(zest_program *program, const zest_program_input *input) {
    if (!zest_array_reserve(&program->units, 1)) return out_of_memory();
    zest_unit *unit;
    ze_result_t result = zest_unit_create(input, &unit);
    if (result != ZE_RESULT_SUCCESS) return result;
    uint32_t index = (uint32_t)program->own_unit_count++;
    uint64_t offset = zest_align_up(program->globals_size, ZEST_GLOBALS_ALIGNMENT);
    program->units.items[program->units.count++] = (zest_linked_unit){unit, offset};
    if (unit->globals_size) program->globals_size = offset + unit->globals_size;
    zest_array_each (entry_point, &unit->entry_points) {
        zest_program_kernel kernel = {zest_spirv_string(*entry_point, 3),
                                      {index, (*entry_point)[2]}};
        if (zest_unit_opcode(unit, kernel.function.id) != SpvOpFunction) {
            zest_unit_blame(unit, *entry_point, "it names no function");
            return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
        }
        if (!zest_array_push(&program->kernels, kernel)) return out_of_memory();
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_program_create(const zest_program_input *inputs, size_t count,
                                zest_program **out_program) {
    zest_program *program = calloc(1, sizeof *program);
    if (!program) return out_of_memory();
    pthread_mutex_init(&program->hash_lock, NULL);
    ze_result_t result = ZE_RESULT_SUCCESS;
    for (size_t i = 0; i < count && result == ZE_RESULT_SUCCESS; i++)
        result = add_unit(program, &inputs[i]);
    if (result == ZE_RESULT_SUCCESS && !zest_linker_index(program)) result = out_of_memory();
    if (result == ZE_RESULT_SUCCESS)
        *out_program = program;
    else
        zest_program_destroy(program);
    return result;
}

void zest_program_destroy(zest_program *program) {
    if (!program) return;
    zest_array_each (linked, &program->units) zest_unit_release(linked->unit);
    zest_array_each (kernel, &program->kernels) free(kernel->info);
    free(program->units.items);
    free(program->exports.items);
    free(program->callees.items);
    free(program->kernels.items);
    pthread_mutex_destroy(&program->hash_lock);
    free(program);
}

size_t zest_program_kernel_count(const zest_program *program) {
    return program->kernels.count;
}

const char *zest_program_kernel_name(const zest_program *program, size_t kernel) {
    return program->kernels.items[kernel].name;
}
