#include "base/log.h"
#include "compiler/constant.h"
#include "compiler/linker.h"

#include <string.h>

typedef struct image_locator {
    zest_locator base;
    const zest_program *program;
    uint32_t unit;
    uint64_t address;
} image_locator;

static bool locate(const zest_locator *base, uint32_t id, uint64_t *out_address) {
    const image_locator *locator = (const image_locator *)base;
    zest_symbol symbol = {locator->unit, id};
    const zest_unit *unit = zest_unit_of(locator->program, symbol);
    if (zest_unit_opcode(unit, id) == SpvOpFunction) {
        *out_address = zest_linker_function_number(locator->program, symbol);
        return true;
    }
    bool is_address;
    if (!zest_linker_place(locator->program, symbol, out_address, &is_address)) return false;
    if (!is_address) *out_address += locator->address;
    return true;
}

size_t zest_program_globals_size(const zest_program *program) {
    return program->globals_size;
}

ze_result_t zest_program_globals_image(const zest_program *program, uint64_t address, void *image) {
    if (!program->globals_size) return ZE_RESULT_SUCCESS;
    memset(image, 0, program->globals_size);
    for (uint32_t i = 0; i < program->own_unit_count; i++) {
        const zest_linked_unit *own = &program->units.items[i];
        image_locator locator = {{locate}, program, i, address};
        own->unit->globals_address = address + own->globals_offset;
        zest_array_each (variable, &own->unit->variables) {
            uint8_t *bytes = (uint8_t *)image + own->globals_offset + variable->offset;
            if (!zest_constant_write_initialiser(own->unit, variable->id, &locator.base, bytes))
                return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
        }
    }
    return ZE_RESULT_SUCCESS;
}

static bool has_name(const zest_unit *unit, uint32_t id, const char *name) {
    uint32_t host_name = unit->ids[id].host_name;
    return (host_name && !strcmp((const char *)(unit->spirv.words + host_name), name)) ||
           (unit->ids[id].name && !strcmp(zest_unit_name(unit, id), name));
}

bool zest_program_find_global(const zest_program *program, const char *name, size_t *out_offset,
                              size_t *out_size) {
    for (uint32_t i = 0; i < program->own_unit_count; i++) {
        const zest_unit *unit = program->units.items[i].unit;
        zest_array_each (variable, &unit->variables) {
            uint64_t place;
            bool is_address;
            if (!has_name(unit, variable->id, name) ||
                !zest_linker_place(program, (zest_symbol){i, variable->id}, &place, &is_address) ||
                is_address || place + variable->size > program->globals_size)
                continue;
            *out_offset = place;
            *out_size = variable->size;
            return true;
        }
    }
    return false;
}
