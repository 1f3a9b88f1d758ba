/* The memory operations of zest_backend: device, pinned and managed memory, and virtual memory. */
#pragma once

#include "cuda/gpu.h"

uint64_t zest_cuda_free_bytes(zest_device *device);
ze_result_t zest_cuda_allocate(zest_device *device, ze_memory_type_t type, size_t size,
                               size_t alignment, void **out_memory);
void zest_cuda_release(zest_device *device, ze_memory_type_t type, void *memory, size_t size);
ze_result_t zest_cuda_upload(zest_device *device, void *to, const void *from, size_t size);
void zest_cuda_advise(zest_device *device, const void *start, size_t size,
                      ze_memory_advice_t advice);

ze_result_t zest_cuda_reserve(zest_device *device, const void *hint, size_t size, void **out_start);
void zest_cuda_unreserve(zest_device *device, void *start, size_t size);
ze_result_t zest_cuda_physical_create(zest_device *device, size_t size,
                                      zest_physical **out_physical);
void zest_cuda_physical_destroy(zest_device *device, zest_physical *physical);
ze_result_t zest_cuda_map(zest_device *device, void *start, size_t size, zest_physical *physical,
                          size_t offset);
ze_result_t zest_cuda_unmap(zest_device *device, void *start, size_t size);
ze_result_t zest_cuda_protect(zest_device *device, void *start, size_t size,
                              ze_memory_access_attribute_t access);
