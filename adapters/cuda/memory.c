#include "cuda/memory.h"

#include "base/log.h"
#include "cuda/litter.h"

enum { CUDA_ALIGNMENT = 256 };

uint64_t zest_cuda_free_bytes(zest_device *device) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    zest_cuda_litter_sweep(zest_gpu_of(device), false);
    size_t free_bytes = 0, total_bytes;
    zest_cuda.cuMemGetInfo(&free_bytes, &total_bytes);
    return free_bytes;
}

static CUresult allocate(ze_memory_type_t type, size_t size, void **out_memory) {
    if (type == ZE_MEMORY_TYPE_HOST)
        return zest_cuda.cuMemHostAlloc(out_memory, size,
                                        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    CUdeviceptr address = 0;
    CUresult status = type == ZE_MEMORY_TYPE_SHARED
                          ? zest_cuda.cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL)
                          : zest_cuda.cuMemAlloc(&address, size);
    *out_memory = (void *)address;
    return status;
}

ze_result_t zest_cuda_allocate(zest_device *device, ze_memory_type_t type, size_t size,
                               size_t alignment, void **out_memory) {
    zest_gpu *gpu = zest_gpu_of(device);
    ZEST_GPU_ENTER(gpu);
    zest_cuda_litter_sweep(gpu, false);
    size_t padded = alignment > CUDA_ALIGNMENT ? size + alignment : size;
    void *memory;
    CUresult status = padded < size ? CUDA_ERROR_OUT_OF_MEMORY : allocate(type, padded, &memory);
    if (status == CUDA_ERROR_OUT_OF_MEMORY && padded >= size && zest_cuda_litter_sweep(gpu, true))
        status = allocate(type, padded, &memory);
    if (status == CUDA_ERROR_OUT_OF_MEMORY && type == ZE_MEMORY_TYPE_HOST)
        return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "cannot pin %zu bytes", size);
    if (status != CUDA_SUCCESS) return zest_cuda_failure(status, "allocate memory");
    *out_memory = (char *)memory + (-(uintptr_t)memory & (alignment - 1));
    return ZE_RESULT_SUCCESS;
}

void zest_cuda_release(zest_device *device, ze_memory_type_t type, void *memory, size_t size) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    /* Alignment may have moved the address from the start. */
    zest_cuda.cuPointerGetAttribute(&memory, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                    (CUdeviceptr)memory);
    zest_cuda_litter litter = {type == ZE_MEMORY_TYPE_HOST ? ZEST_CUDA_HOST_MEMORY
                                                           : ZEST_CUDA_DEVICE_MEMORY,
                               memory, size};
    zest_cuda_litter_drop(zest_gpu_of(device), litter);
}

ze_result_t zest_cuda_upload(zest_device *device, void *to, const void *from, size_t size) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    CUresult status =
        zest_cuda.cuMemcpyHtoDAsync((CUdeviceptr)to, from, size, CU_STREAM_PER_THREAD);
    if (status == CUDA_SUCCESS) status = zest_cuda.cuStreamSynchronize(CU_STREAM_PER_THREAD);
    return zest_cuda_check(status, "copy to the GPU");
}

void zest_cuda_advise(zest_device *device, const void *start, size_t size,
                      ze_memory_advice_t advice) {
    CUmemLocation place = {CU_MEM_LOCATION_TYPE_DEVICE, zest_gpu_of(device)->handle};
    CUmem_advise meaning = CU_MEM_ADVISE_SET_PREFERRED_LOCATION;
    switch (advice) {
    case ZE_MEMORY_ADVICE_SET_READ_MOSTLY: meaning = CU_MEM_ADVISE_SET_READ_MOSTLY; break;
    case ZE_MEMORY_ADVICE_CLEAR_READ_MOSTLY: meaning = CU_MEM_ADVISE_UNSET_READ_MOSTLY; break;
    case ZE_MEMORY_ADVICE_SET_PREFERRED_LOCATION: break;
    case ZE_MEMORY_ADVICE_SET_SYSTEM_MEMORY_PREFERRED_LOCATION:
        place = (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST};
        break;
    case ZE_MEMORY_ADVICE_CLEAR_PREFERRED_LOCATION:
    case ZE_MEMORY_ADVICE_CLEAR_SYSTEM_MEMORY_PREFERRED_LOCATION:
        meaning = CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION;
        break;
    default: return;
    }
    ZEST_GPU_ENTER(zest_gpu_of(device));
    zest_cuda.cuMemAdvise_v2((CUdeviceptr)start, size, meaning, place);
}
