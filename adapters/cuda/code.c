#include "cuda/code.h"

#include "base/log.h"
#include "cuda/express.h"
#include "cuda/litter.h"
#include "cuda/module.h"

#include <stdlib.h>
#include <string.h>

typedef struct gpu_code {
    zest_code code;
    zest_gpu *gpu;
    zest_cuda_request request; /* its variant is the one that was compiled first */
    void *globals;
    uint32_t registers;
    pthread_mutex_t compiling;
    struct {
        atomic_bool loaded;
        zest_cuda_function function;
    } variants[ZEST_CUDA_VARIANT_COUNT];
} gpu_code;

static uint32_t attribute(CUfunction function, CUfunction_attribute which) {
    int value = 0;
    zest_cuda.cuFuncGetAttribute(&value, which, function);
    return (uint32_t)value;
}

/* Large local memory and large clusters have to be asked for. */
static CUresult find_entry(const zest_gpu *gpu, CUmodule module, const char *name,
                           CUfunction *out_entry) {
    const zest_device_facts *facts = &gpu->device.facts;
    CUresult status = zest_cuda.cuModuleGetFunction(out_entry, module, name);
    if (status == CUDA_SUCCESS)
        status = zest_cuda.cuFuncSetAttribute(
            *out_entry, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, facts->max_local_bytes);
    if (status == CUDA_SUCCESS && facts->max_cluster_size)
        status = zest_cuda.cuFuncSetAttribute(
            *out_entry, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, true);
    return status;
}

static ze_result_t load(zest_gpu *gpu, const zest_cuda_request *request,
                        zest_cuda_function *out_function) {
    static _Atomic uint64_t next_serial = ZEST_CUDA_FIRST_KERNEL_SERIAL;
    zest_cuda_function function = {next_serial++};
    zest_cuda_entries entries;
    ze_result_t result = zest_cuda_module_load(request, &entries, &function.module);
    if (result != ZE_RESULT_SUCCESS) return result;
    function.needs_whole_warps = entries.needs_whole_warps;
    CUresult status = find_entry(gpu, function.module, entries.name, &function.direct);
    if (status == CUDA_SUCCESS && *entries.batched_name)
        status = find_entry(gpu, function.module, entries.batched_name, &function.batched);
    if (status != CUDA_SUCCESS) {
        zest_cuda_litter_drop(gpu, (zest_cuda_litter){ZEST_CUDA_MODULE, function.module});
        return zest_cuda_failure(status, "load a kernel");
    }
    CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    function.max_group_size = attribute(function.direct, limit);
    if (function.batched && attribute(function.batched, limit) < function.max_group_size)
        function.batched = NULL;
    *out_function = function;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t compile(gpu_code *code, unsigned variant) {
    zest_cuda_request request = code->request;
    request.variant = variant;
    ze_result_t result = load(code->gpu, &request, &code->variants[variant].function);
    code->variants[variant].loaded = result == ZE_RESULT_SUCCESS;
    return result;
}

static ze_result_t get_variant(gpu_code *code, unsigned variant,
                               const zest_cuda_function **out_function) {
    ze_result_t result = ZE_RESULT_SUCCESS;
    if (!code->variants[variant].loaded) {
        pthread_mutex_lock(&code->compiling);
        if (!code->variants[variant].loaded) result = compile(code, variant);
        pthread_mutex_unlock(&code->compiling);
    }
    *out_function = &code->variants[variant].function;
    return result;
}

static ze_result_t select_variant(gpu_code *code, uint32_t group_size, bool wide,
                                  const zest_cuda_function **out_function) {
    unsigned variant = code->request.variant;
    if (code->variants[variant].function.needs_whole_warps && group_size % ZEST_CUDA_WARP_SIZE)
        variant |= ZEST_CUDA_RAGGED;
    if (wide) variant |= ZEST_CUDA_WIDE;
    ze_result_t result = get_variant(code, variant, out_function);
    if (result != ZE_RESULT_SUCCESS || group_size <= (*out_function)->max_group_size) return result;
    return get_variant(code, variant | ZEST_CUDA_CROWDED, out_function);
}

ze_result_t zest_cuda_code_select(const zest_launch *launch,
                                  const zest_cuda_function **out_function) {
    const uint32_t *size = launch->group_size;
    bool wide = false;
    for (unsigned axis = 0; axis < 3; axis++)
        wide |= (uint64_t)launch->group_count[axis] * size[axis] + launch->global_offset[axis] >
                INT32_MAX;
    return select_variant((gpu_code *)launch->code, size[0] * size[1] * size[2], wide,
                          out_function);
}

void zest_cuda_prepare(zest_device *device, const zest_launch *launch) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    const zest_cuda_function *function;
    (void)zest_cuda_code_select(launch, &function);
}

void zest_cuda_code_parameters(const zest_launch *launch, zest_cuda_parameters *out_parameters) {
    const gpu_code *code = (const gpu_code *)launch->code;
    memset(out_parameters, 0, zest_cuda_parameter_bytes(code->request.info));
    out_parameters->globals = (uint64_t)code->globals;
    out_parameters->messages = (uint64_t)launch->messages;
    memcpy(out_parameters->global_offset, launch->global_offset, sizeof launch->global_offset);
    memcpy(out_parameters->group_count, launch->group_count, sizeof launch->group_count);
    memcpy(out_parameters->arguments, launch->arguments, code->request.info->argument_bytes);
}

ze_result_t zest_cuda_code_create(zest_device *device, const zest_code_request *request,
                                  zest_code **out_code) {
    const zest_kernel_info *info = request->info;
    gpu_code *code = calloc(1, sizeof *code);
    if (!code) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for a kernel");
    code->gpu = zest_gpu_of(device);
    code->globals = request->globals;
    const uint32_t *required = info->required_group_size;
    bool ragged = required[0] * required[1] * required[2] % ZEST_CUDA_WARP_SIZE;
    code->request = (zest_cuda_request){request->program, request->kernel, info,
                                        code->gpu->architecture, ragged ? ZEST_CUDA_RAGGED : 0};
    pthread_mutex_init(&code->compiling, NULL);

    ZEST_GPU_ENTER(code->gpu);
    const zest_cuda_function *function;
    ze_result_t result = get_variant(code, code->request.variant, &function);
    if (result != ZE_RESULT_SUCCESS) {
        zest_cuda_code_destroy(device, &code->code);
        return result;
    }
    code->registers = attribute(function->direct, CU_FUNC_ATTRIBUTE_NUM_REGS);
    code->code.sub_group_size = zest_cuda_sub_group_size(info);
    code->code.max_group_size = ZEST_CUDA_MAX_GROUP_SIZE;
    code->code.private_bytes = attribute(function->direct, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    *out_code = &code->code;
    return ZE_RESULT_SUCCESS;
}

void zest_cuda_code_destroy(zest_device *device, zest_code *code) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    gpu_code *own = (gpu_code *)code;
    for (unsigned variant = 0; variant < ZEST_CUDA_VARIANT_COUNT; variant++) {
        CUmodule module = own->variants[variant].function.module;
        if (module) zest_cuda_litter_drop(own->gpu, (zest_cuda_litter){ZEST_CUDA_MODULE, module});
    }
    pthread_mutex_destroy(&own->compiling);
    free(own);
}

/* The largest divisor up to `limit`, unless a smaller one fills its warps and is not tiny. */
static uint32_t best_divisor(uint32_t number, uint32_t limit) {
    for (uint32_t size = limit & -ZEST_CUDA_WARP_SIZE; size >= 2 * ZEST_CUDA_WARP_SIZE;
         size -= ZEST_CUDA_WARP_SIZE)
        if (number % size == 0) return size;
    uint32_t size = limit < number ? limit : number;
    while (size > 1 && number % size) size--;
    return size ?: 1;
}

/* Light kernels start work-groups faster than the GPU can hand them out unless these are large.
 * Heavy ones pack better in small groups, and so do launches too small to fill the GPU. */
void zest_cuda_suggest_group_size(zest_device *device, const zest_code *code,
                                  const uint32_t global_size[3], uint32_t out_size[3]) {
    enum { LIGHT_REGISTERS = 32, LARGE = 512, USUAL = 256, SMALL = 128, GROUPS_PER_UNIT = 4 };
    uint32_t room = ((const gpu_code *)code)->registers <= LIGHT_REGISTERS ? LARGE : USUAL;
    double items = (double)global_size[0] * global_size[1] * global_size[2];
    while (room > SMALL && items < room * GROUPS_PER_UNIT * device->facts.compute_units) room /= 2;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t limit = device->facts.max_group_sizes[axis];
        out_size[axis] = best_divisor(global_size[axis], room < limit ? room : limit);
        room /= out_size[axis];
    }
}

uint32_t zest_cuda_cooperative_limit(zest_device *device, const zest_code *code,
                                     uint32_t group_size, uint32_t local_bytes) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    const zest_cuda_function *function;
    int groups_per_unit = 0;
    if (select_variant((gpu_code *)code, group_size, false, &function) == ZE_RESULT_SUCCESS)
        zest_cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor(&groups_per_unit, function->direct,
                                                              (int)group_size, local_bytes);
    return groups_per_unit * device->facts.compute_units;
}
