/* When each lane accesses its own element of an array, one wide access serves the whole row. If the
 * elements are records, it also serves the neighbouring accesses to their other fields. */
#pragma once

#include "cpu/codegen/graph.h"

enum { ZEST_MAX_FIELDS = 8 };

/* Its fields are all as large as the access. */
typedef struct zest_record {
    LLVMValueRef fields[ZEST_MAX_FIELDS]; /* the access to each, or NULL */
    unsigned field_count, access_count;
    unsigned own_field; /* of the access that was asked about */
    LLVMValueRef last;  /* of the accesses. Stores can all happen there, and loads at the first. */
} zest_record;

/* Looks for further accesses after this one, unless it has to be `alone`.
 * False if the lanes' addresses are too far apart. */
bool zest_find_record(const zest_graph *graph, LLVMValueRef access, bool alone,
                      zest_record *out_record);

/* Whether one instruction can gather or scatter it. */
bool zest_gathers_natively(const zest_build *build, LLVMValueRef access);

/* Whether an access moves only a little from one turn of its loop to the next. */
bool zest_walks_in_loop(const zest_graph *graph, LLVMValueRef access);

/* Whether an access comes soon after one to an address next to its own. */
bool zest_follows_neighbour(const zest_graph *graph, LLVMValueRef access);

/* Whether an access looks like the first to a stream of data, and not one to data that is reused.
 */
bool zest_starts_stream(const zest_graph *graph, LLVMValueRef access);

/* Whether lanes store next to each other, in an array that the kernel does not read. */
bool zest_is_pure_output(const zest_graph *graph, LLVMValueRef store);
