#include "spirv/constants.h"

#include "spirv/index.h"

#include <stdlib.h>

static int compare_ids(const void *a, const void *b) {
    uint32_t left = ((const zest_spirv_constant_info *)a)->id;
    uint32_t right = ((const zest_spirv_constant_info *)b)->id;
    return (left > right) - (left < right);
}

static uint32_t size_of_constant(const zest_spirv_index *index, uint32_t id) {
    const uint32_t *number = zest_spirv_definition(index, id, SpvOpSpecConstant);
    return number ? zest_spirv_lookup(index, number[1])->size : 1;
}

zest_spirv_status zest_spirv_read_constants(const zest_spirv *module, zest_spirv_constants *out) {
    *out = (zest_spirv_constants){0};
    zest_spirv_index index;
    zest_spirv_status status = zest_spirv_index_init(&index, module);
    zest_spirv_each (decoration, module) {
        if (status || zest_spirv_opcode(decoration) != SpvOpDecorate ||
            zest_spirv_word(decoration, 2) != SpvDecorationSpecId)
            continue;
        zest_spirv_constant_info constant = {zest_spirv_word(decoration, 3),
                                             size_of_constant(&index, decoration[1])};
        if (!zest_array_push(out, constant)) status = zest_spirv_out_of_memory();
    }
    free(index.ids);
    if (status) {
        free(out->items);
        *out = (zest_spirv_constants){0};
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_ids);
    return status;
}

const zest_spirv_constant_info *zest_spirv_find_constant(const zest_spirv_constants *constants,
                                                         uint32_t id) {
    zest_spirv_constant_info key = {id};
    if (!constants->count) return NULL;
    return bsearch(&key, constants->items, constants->count, sizeof key, compare_ids);
}
