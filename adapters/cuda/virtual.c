/* Virtual and physical memory. */
#include "base/log.h"
#include "cuda/litter.h"
#include "cuda/memory.h"

#include <stdlib.h>

/* CUDA maps an allocation only whole, and protects only whole mappings, while Level Zero does both
 * page by page. So each page is an allocation of its own. */
struct zest_physical {
    size_t page_count;
    CUmemGenericAllocationHandle pages[];
};

ze_result_t zest_cuda_reserve(zest_device *device, const void *hint, size_t size,
                              void **out_start) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    size_t page = device->facts.page_bytes;
    CUdeviceptr start = 0;
    CUresult status =
        zest_cuda.cuMemAddressReserve(&start, size, page, (CUdeviceptr)hint / page * page, 0);
    *out_start = (void *)start;
    return zest_cuda_check(status, "reserve addresses");
}

void zest_cuda_unreserve(zest_device *device, void *start, size_t size) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    zest_cuda.cuMemAddressFree((CUdeviceptr)start, size);
}

ze_result_t zest_cuda_physical_create(zest_device *device, size_t size,
                                      zest_physical **out_physical) {
    zest_gpu *gpu = zest_gpu_of(device);
    ZEST_GPU_ENTER(gpu);
    if (size > zest_cuda_free_bytes(device)) zest_cuda_litter_sweep(gpu, true);
    if (size > zest_cuda_free_bytes(device))
        return zest_cuda_failure(CUDA_ERROR_OUT_OF_MEMORY, "allocate physical memory");
    size_t page = device->facts.page_bytes, page_count = size / page;
    zest_physical *physical = calloc(1, sizeof *physical + page_count * sizeof *physical->pages);
    if (!physical) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "out of memory");
    CUmemAllocationProp pinned = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu->handle}};
    for (; physical->page_count < page_count; physical->page_count++) {
        CUresult status =
            zest_cuda.cuMemCreate(&physical->pages[physical->page_count], page, &pinned, 0);
        if (status == CUDA_SUCCESS) continue;
        zest_cuda_physical_destroy(device, physical);
        return zest_cuda_failure(status, "allocate physical memory");
    }
    *out_physical = physical;
    return ZE_RESULT_SUCCESS;
}

void zest_cuda_physical_destroy(zest_device *device, zest_physical *physical) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    for (size_t i = 0; i < physical->page_count; i++) zest_cuda.cuMemRelease(physical->pages[i]);
    free(physical);
}

ze_result_t zest_cuda_map(zest_device *device, void *start, size_t size, zest_physical *physical,
                          size_t offset) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    size_t page = device->facts.page_bytes;
    for (size_t mapped = 0; mapped < size; mapped += page) {
        CUresult status = zest_cuda.cuMemMap((CUdeviceptr)start + mapped, page, 0,
                                             physical->pages[(offset + mapped) / page], 0);
        if (status == CUDA_SUCCESS) continue;
        if (mapped) zest_cuda.cuMemUnmap((CUdeviceptr)start, mapped);
        return zest_cuda_failure(status, "map memory");
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zest_cuda_unmap(zest_device *device, void *start, size_t size) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    return zest_cuda_check(zest_cuda.cuMemUnmap((CUdeviceptr)start, size), "unmap memory");
}

ze_result_t zest_cuda_protect(zest_device *device, void *start, size_t size,
                              ze_memory_access_attribute_t access) {
    ZEST_GPU_ENTER(zest_gpu_of(device));
    CUmemAccessDesc rights = {
        .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
        .flags = access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                 : access == ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                                                 : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    for (zest_gpu *gpu = zest_gpus; gpu < zest_gpus + zest_gpu_count; gpu++) {
        if (!zest_gpu_reaches(&gpu->device, device)) continue;
        rights.location.id = gpu->handle;
        CUresult status = zest_cuda.cuMemSetAccess((CUdeviceptr)start, size, &rights, 1);
        if (status != CUDA_SUCCESS) return zest_cuda_failure(status, "set access to memory");
    }
    return ZE_RESULT_SUCCESS;
}
