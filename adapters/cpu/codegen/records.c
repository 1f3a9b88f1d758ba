#include "cpu/codegen/records.h"

#include <stdlib.h>

bool zest_find_record(const zest_graph *graph, LLVMValueRef access, zest_record *out_record) {
    zest_shape address = zest_shape_of(graph, zest_address_of(access));
    int64_t size = (int64_t)size_of(graph->build, zest_accessed_type(access));
    int64_t fields = address.stride ? llabs(address.stride) / size : 1;
    if (address.varying || address.stride % size || fields > ZEST_MAX_FIELDS ||
        (!address.stride && LLVMIsAStoreInst(access)))
        return false;
    *out_record = (zest_record){{access}, fields, 1, 0, access};
    return true;
}
