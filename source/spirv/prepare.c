#include "spirv/prepare.h"

#include "spirv/kernels.h"
#include "spirv/patch.h"

#include <stdlib.h>
#include <string.h>

static bool exports_plain_variables(const zest_spirv_index *index) {
    zest_spirv_each (instruction, index->module) {
        if (zest_spirv_opcode(instruction) != SpvOpVariable) continue;
        const zest_spirv_id *variable = &index->ids[instruction[2]];
        if (variable->exported && !variable->has_host_name &&
            zest_spirv_word(instruction, 3) == SpvStorageClassCrossWorkgroup)
            return true;
    }
    return false;
}

zest_spirv_status zest_spirv_prepare(const zest_spirv *modules, size_t count,
                                     const zest_spirv_device *device,
                                     zest_spirv_prepared *out_modules,
                                     zest_kernel_set *out_kernels) {
    zest_spirv_index *indexes = calloc(count, sizeof *indexes);
    if (!indexes) return zest_spirv_out_of_memory();
    memset(out_modules, 0, count * sizeof *out_modules);
    *out_kernels = (zest_kernel_set){0};
    zest_call_graph graph = {0};

    zest_spirv_status status = ZEST_SPIRV_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = zest_spirv_index_init(&indexes[i], &modules[i]);
    if (!status) status = zest_call_graph_init(&graph, indexes, count);
    for (size_t i = 0; !status && i < count; i++) {
        out_modules[i].exports_plain_variables = exports_plain_variables(&indexes[i]);
        status = zest_spirv_read_kernels(&indexes[i], &graph, device, out_kernels);
        if (!status)
            status = zest_spirv_patch(&indexes[i], &graph, !device->defines_cluster_functions,
                                      &out_modules[i].patched);
    }

    for (size_t i = 0; i < count; i++) {
        free(indexes[i].ids);
        if (!status) continue;
        free(out_modules[i].patched.words);
        out_modules[i].patched = (zest_spirv){0};
    }
    free(indexes);
    zest_call_graph_finish(&graph);
    if (status) zest_kernel_set_finish(out_kernels);
    zest_kernel_set_sort(out_kernels);
    return status;
}
