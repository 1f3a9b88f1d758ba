/* The state of the vectoriser while it writes a gang's function, and the parts that share it.
 * "Value" and "instruction" mean those of the work-item's function. Inactive lanes may hold poison,
 * but masks never do. */
#pragma once

#include "cpu/codegen/graph.h"
#include "cpu/codegen/item.h"

/* A value in the gang's function. Varying values have only the vector; the others have the bases,
 * and get a vector where one is asked for. */
typedef struct zest_form {
    LLVMValueRef bases[ZEST_MAX_ROWS];
    LLVMValueRef holds; /* i1: whether a guessed stride is right */
    LLVMValueRef vector;
    LLVMBasicBlockRef vector_block; /* the only one where the vector may be used, or NULL */
    bool emitted;                   /* along with another instruction */
    LLVMValueRef first_store;       /* of the ones that were put off until this store */
} zest_form;

enum { ZEST_STAGES = 4 };

typedef struct zest_gang {
    zest_build *build;
    const zest_variant *variant;
    zest_graph graph;
    zest_form *forms; /* by node */
    unsigned columns, rows, lanes;
    LLVMValueRef function;
    LLVMValueRef mask;                /* the active lanes; a constant only if they all are */
    LLVMValueRef stages[ZEST_STAGES]; /* stack room for a vector each, to index it by lane */
} zest_gang;

static inline zest_shape shape_of(const zest_gang *gang, LLVMValueRef value) {
    return zest_shape_of(&gang->graph, value);
}

static inline zest_form *form_of(const zest_gang *gang, LLVMValueRef value) {
    return &gang->forms[zest_node_of(&gang->graph, value) - gang->graph.nodes];
}

static inline unsigned base_count(const zest_gang *gang, zest_shape shape) {
    return shape.varying ? 0 : shape.per_row ? gang->rows : 1;
}

static inline bool all_active(const zest_gang *gang) {
    return LLVMIsConstant(gang->mask);
}

/* Inactive lanes that have to access something use this. */
static inline LLVMValueRef harmless_address(const zest_gang *gang) {
    return gang->stages[0];
}

/* values.c */

/* A vector with an element per lane. An aggregate or vector becomes an aggregate of those. */
LLVMTypeRef zest_wide_type(const zest_gang *gang, LLVMTypeRef type);
LLVMValueRef zest_vector_of(zest_gang *gang, LLVMValueRef value);
LLVMValueRef zest_base_of(const zest_gang *gang, LLVMValueRef value, unsigned row);
LLVMValueRef zest_holds(const zest_gang *gang, LLVMValueRef value);

/* A scalar if the value is uniform, and a vector otherwise. */
LLVMValueRef zest_narrowest_of(zest_gang *gang, LLVMValueRef value);

/* Gives an instruction its result: a scalar or vector, as its shape demands. */
void zest_define(zest_gang *gang, LLVMValueRef instruction, LLVMValueRef result);

/* These work on wide values of any type. */
LLVMValueRef zest_blend(zest_gang *gang, LLVMValueRef mask, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef zest_get_lane(zest_gang *gang, LLVMTypeRef type, LLVMValueRef wide, LLVMValueRef lane);
LLVMValueRef zest_set_lane(zest_gang *gang, LLVMValueRef wide, LLVMValueRef lane,
                           LLVMValueRef value);

/* A mask as an integer, and its lanes where a condition is true. */
LLVMValueRef zest_mask_bits(zest_gang *gang, LLVMValueRef mask);
LLVMValueRef zest_any(zest_gang *gang, LLVMValueRef mask);
LLVMValueRef zest_all(zest_gang *gang, LLVMValueRef mask);
LLVMValueRef zest_active_where(zest_gang *gang, LLVMValueRef condition);
LLVMValueRef zest_row_of(zest_gang *gang, LLVMValueRef vector, unsigned row);

/* lanes.c */

/* A copy of an instruction that the caller gives operands, at the builder's position. */
LLVMValueRef zest_copy_instruction(zest_gang *gang, LLVMValueRef instruction);

/* Does an instruction's work for one lane, given a copy of it with that lane's operands. */
typedef LLVMValueRef zest_lane_work(zest_gang *gang, LLVMValueRef copy);

/* Runs any instruction for each active lane in turn, and gives the wide result. `work` may be NULL.
 */
LLVMValueRef zest_for_each_lane(zest_gang *gang, LLVMValueRef instruction, zest_lane_work *work);

/* strides.c: an instruction that is not varying. */
void zest_emit_bases(zest_gang *gang, LLVMValueRef instruction);
LLVMValueRef zest_copy_for_row(zest_gang *gang, LLVMValueRef instruction, unsigned row);

/* arithmetic.c: the vector form of a pure instruction, or NULL if it has none. Adds no blocks. */
LLVMValueRef zest_widen(zest_gang *gang, LLVMValueRef instruction);

/* gather.c: a plain load or store of a type that packs plainly, at any addresses. */
LLVMValueRef zest_gather_or_scatter(zest_gang *gang, LLVMValueRef access);

/* math.c, memory.c, atomics.c and collectives.c: instructions of any shape. */
void zest_emit_math(zest_gang *gang, LLVMValueRef call);
void zest_emit_access(zest_gang *gang, LLVMValueRef access);
void zest_emit_atomic(zest_gang *gang, LLVMValueRef atomic);
void zest_emit_collective(zest_gang *gang, LLVMValueRef call);

/* Over the lanes in `mask`: a scalar if there is no scan, and a vector otherwise. */
LLVMValueRef zest_fold_lanes(zest_gang *gang, zest_fold fold, zest_scan scan, LLVMValueRef vector,
                             LLVMValueRef mask);
