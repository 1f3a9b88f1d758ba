#include "ur/cluster_fallback.h"

#include "ur/memory/transfer.h"
#include "ur/result.h"

ur_result_t zest_cluster_counters_create(ur_context_handle_t context, ur_device_handle_t device,
                                         size_t cluster_count, void **out_counters) {
    size_t size = cluster_count * sizeof(uint32_t);
    ZEST_TRY(zest_usm_allocate(context, device, UR_USM_TYPE_DEVICE, size, out_counters));
    ur_result_t result = zest_zero_now(context, device, *out_counters, size);
    if (result) zest_usm_free(context, *out_counters);
    return result;
}
