/* When each lane accesses its own element of an array, one wide access serves the whole row. If the
 * elements are records, it also serves the neighbouring accesses to their other fields. */
#pragma once

#include "cpu/codegen/graph.h"

enum { ZEST_MAX_FIELDS = 8 };

/* Its fields are all as large as the access. */
typedef struct zest_record {
    LLVMValueRef fields[ZEST_MAX_FIELDS]; /* the access to each, or NULL */
    unsigned field_count, access_count;
    unsigned own_field;  /* of the access that was asked about */
    LLVMValueRef leader; /* where they can all happen: the first load or the last store */
} zest_record;

/* False if the lanes' addresses are too far apart. Loads must be asked about in order, and not
 * after an earlier one has claimed them. */
bool zest_find_record(const zest_graph *graph, LLVMValueRef access, zest_record *out_record);
