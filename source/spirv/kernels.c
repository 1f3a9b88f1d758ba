#include "spirv/kernels.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How DPC++ spells the primary size as a number. */
#define PRIMARY_AS_NUMBER UINT32_MAX

enum { NAMED_SIZE_PRIMARY = 0, LANE_MAPPING_WRAP = 0 };

static void read_mode(const zest_spirv_index *index, const uint32_t *instruction,
                      zest_kernel_modes *modes) {
    uint32_t operands[3];
    for (uint32_t i = 0; i < 3; i++) {
        operands[i] = zest_spirv_word(instruction, 3 + i);
        if (zest_spirv_opcode(instruction) == SpvOpExecutionModeId)
            operands[i] = zest_spirv_constant(index, operands[i]);
    }
    switch (zest_spirv_word(instruction, 2)) {
    case SpvExecutionModeLocalSize:
    case SpvExecutionModeLocalSizeId:
        if (operands[0] && operands[1] && operands[2])
            memcpy(modes->required_group_size, operands, sizeof operands);
        break;
    case SpvExecutionModeMaxWorkgroupSizeINTEL:
        memcpy(modes->max_group_size, operands, sizeof operands);
        break;
    case SpvExecutionModeSubgroupSize:
        if (operands[0] == PRIMARY_AS_NUMBER) {
            modes->primary = true;
        } else {
            modes->has_sub_group_size = true;
            modes->sub_group_size = operands[0];
        }
        break;
    case ZEST_MODE_NAMED_SUB_GROUP_SIZE:
        modes->primary = true;
        if (operands[0] != NAMED_SIZE_PRIMARY)
            modes->unsupported = "a named sub-group size other than primary";
        break;
    case ZEST_MODE_SUB_GROUP_LANE_MAPPING:
        if (operands[0] != LANE_MAPPING_WRAP)
            modes->unsupported = "a sub-group lane mapping other than Wrap";
        break;
    default: break;
    }
}

static zest_parameter parameter_of_type(const zest_spirv_index *index, uint32_t id) {
    const zest_spirv_id *type = zest_spirv_lookup(index, id);
    SpvOp opcode = type->definition ? zest_spirv_opcode(type->definition) : SpvOpNop;
    switch (opcode) {
    case SpvOpTypeImage:
    case SpvOpTypeSampler:
    case SpvOpTypeSampledImage:
    case SpvOpTypePipe: return (zest_parameter){ZEST_PARAMETER_OTHER, 0};
    case SpvOpTypePointer:
    case SpvOpTypeUntypedPointerKHR: break;
    default: return (zest_parameter){ZEST_PARAMETER_VALUE, type->size};
    }
    switch (zest_spirv_word(type->definition, 2)) {
    case SpvStorageClassWorkgroup: return (zest_parameter){ZEST_PARAMETER_LOCAL, 0};
    case SpvStorageClassFunction: /* a structure that is passed by value */
        return (zest_parameter){
            ZEST_PARAMETER_VALUE,
            zest_spirv_lookup(index, zest_spirv_word(type->definition, 3))->size};
    default: return (zest_parameter){ZEST_PARAMETER_POINTER, type->size};
    }
}

static bool read_parameters(const zest_spirv_index *index, const zest_function *function,
                            zest_kernel_facts *kernel) {
    const uint32_t *signature = zest_spirv_definition(index, function->start[4], SpvOpTypeFunction);
    kernel->parameters = calloc(function->parameter_count + 1, sizeof *kernel->parameters);
    if (!kernel->parameters) return false;
    kernel->parameter_count = function->parameter_count;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        kernel->parameters[i] = parameter_of_type(index, signature[3 + i]);
    return true;
}

/* Keeps the first reason. False if memory ran out. */
__attribute__((format(printf, 2, 3))) static bool refuse(zest_kernel_facts *kernel,
                                                         const char *format, ...) {
    if (kernel->refusal) return true;
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (asprintf(&kernel->refusal, "kernel %s %s", kernel->name, reason) < 0)
        kernel->refusal = NULL;
    return kernel->refusal;
}

static bool require_sub_group_size(zest_kernel_facts *kernel, const zest_spirv_device *device,
                                   uint32_t size) {
    char listed[128] = "";
    for (uint32_t i = 0; i < device->sub_group_size_count; i++) {
        if (size && device->sub_group_sizes[i] == size) {
            kernel->sub_group_size = size;
            return true;
        }
        size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, " %u", device->sub_group_sizes[i]);
    }
    return refuse(kernel, "requires a sub-group size of %u, but the device's sizes are:%s", size,
                  listed);
}

static bool resolve_sub_group_size(zest_kernel_facts *kernel, const zest_kernel_modes *modes,
                                   const zest_spirv_device *device) {
    bool primary = modes->primary || kernel->uses & ZEST_USES_PRIMARY_MARKER;
    bool automatic = kernel->uses & ZEST_USES_AUTOMATIC_MARKER;
    if (modes->unsupported) return refuse(kernel, "asks for %s", modes->unsupported);
    if (primary + automatic + modes->has_sub_group_size > 1)
        return refuse(kernel, "may have only one of a numbered, the primary and the automatic "
                              "sub-group size");
    if (modes->has_sub_group_size)
        return require_sub_group_size(kernel, device, modes->sub_group_size);
    if (primary || (device->primary_by_default && !automatic))
        return require_sub_group_size(kernel, device, device->primary_sub_group_size);
    return true;
}

static bool resolve_clusters(zest_kernel_facts *kernel, const zest_function *function,
                             const zest_spirv_device *device) {
    if (device->defines_cluster_functions || !(kernel->uses & ZEST_USES_CLUSTERS)) return true;
    const char *problem = NULL;
    if (function->called) problem = "uses cluster functions and is called by another kernel";
    if (kernel->uses & ZEST_USES_LINKED_CLUSTERS)
        problem = "uses cluster functions by way of another module";
    if (kernel->uses & ZEST_USES_CLUSTER_MAP) problem = "maps another work-group's local memory";
    kernel->emulates_clusters = !problem;
    return !problem ||
           refuse(kernel, "%s, which needs a driver with Zest's cluster extension", problem);
}

static bool describe_kernel(const zest_spirv_index *index, zest_function *function,
                            const zest_spirv_device *device, zest_kernel_facts *kernel) {
    const zest_kernel_modes *modes = &function->modes;
    memcpy(kernel->required_group_size, modes->required_group_size,
           sizeof modes->required_group_size);
    memcpy(kernel->max_group_size, modes->max_group_size, sizeof modes->max_group_size);
    kernel->uses = function->uses;
    if (!kernel->name || !read_parameters(index, function, kernel) ||
        !resolve_sub_group_size(kernel, modes, device) ||
        !resolve_clusters(kernel, function, device))
        return false;
    function->resolved_sub_group_size = kernel->sub_group_size;
    function->emulates_clusters = kernel->emulates_clusters;
    return true;
}

static bool has_signature(const zest_spirv_index *index, const zest_function *function) {
    const uint32_t *signature = zest_spirv_definition(index, function->start[4], SpvOpTypeFunction);
    return signature && zest_spirv_length(signature) == 3 + function->parameter_count;
}

zest_spirv_status zest_spirv_read_kernels(const zest_spirv_index *index, zest_call_graph *graph,
                                          const zest_spirv_device *device,
                                          zest_kernel_set *kernels) {
    zest_spirv_each (instruction, index->module) {
        SpvOp opcode = zest_spirv_opcode(instruction);
        if (opcode != SpvOpExecutionMode && opcode != SpvOpExecutionModeId) continue;
        zest_function *kernel = zest_call_graph_find(graph, index, zest_spirv_word(instruction, 1));
        if (!kernel) return zest_spirv_reject(index, instruction, "does not name a function");
        read_mode(index, instruction, &kernel->modes);
    }
    size_t parameter_total = 0;
    zest_spirv_each (entry, index->module) {
        if (zest_spirv_opcode(entry) != SpvOpEntryPoint) continue;
        zest_function *function = zest_call_graph_find(graph, index, zest_spirv_word(entry, 2));
        const char *name = zest_spirv_string(entry, 3);
        if (!name || !function || !has_signature(index, function))
            return zest_spirv_reject(index, entry, "lacks a name or a well-formed function");
        parameter_total += function->parameter_count;
        if (parameter_total > index->module->count)
            return zest_spirv_reject(index, entry, "gives one function too many names");
        function->kernel_name = name;
        if (!zest_array_reserve(kernels, 1)) return zest_spirv_out_of_memory();
        zest_kernel_facts *kernel = &kernels->items[kernels->count++];
        *kernel = (zest_kernel_facts){.name = strdup(name)};
        if (!describe_kernel(index, function, device, kernel)) return zest_spirv_out_of_memory();
    }
    return ZEST_SPIRV_OK;
}
