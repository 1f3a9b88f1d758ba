/* A function of one work-item, analysed for running a gang of them in SIMD lanes.
 *
 * Blocks are numbered so that edges go forward, but for those to loop headers, and so that each
 * loop, and all that a block dominates, is one run of numbers. The gang runs the lowest block that
 * some of its lanes wait at. This is Moll and Hack's partial linearisation (PLDI 2018): branches
 * that all lanes take alike stay branches. */
#pragma once

#include "cpu/codegen/build.h"
#include "cpu/codegen/variant.h"

/* How a value differs between the active lanes. Unless it is varying, the lane in column c of a row
 * holds that row's base plus c times `stride`. */
typedef struct zest_shape {
    int64_t stride;
    bool known, varying;
    bool per_row; /* rows have different bases */
    bool guessed; /* the stride holds only when a check passes at run time */
    bool no_signed_wrap, no_unsigned_wrap; /* along a row */
    bool widens;   /* sign-extending its operands first gives the active lanes' values */
    bool owned;    /* it points to local or private memory, which no other thread touches */
    uint8_t zeros; /* low bits of each base that are 0 */
    uint8_t depth; /* of the expression that was guessed, or that widens */
} zest_shape;

/* What has to hold, beyond its operands' own checks, for a value to have its stride. */
typedef enum zest_check {
    ZEST_CHECK_NOTHING,
    ZEST_CHECK_WRAP,   /* the strided operand does not wrap around */
    ZEST_CHECK_ENDS,   /* that, and the last lane's result is where the stride puts it */
    ZEST_CHECK_BITS,   /* the other operand treats all the bits that differ between lanes alike */
    ZEST_CHECK_CHOICE, /* all lanes of a select choose the same strided operand */
} zest_check;

/* A parameter, or an instruction that is not a terminator. */
typedef struct zest_node {
    LLVMValueRef value;
    zest_shape shape;
    zest_check check;
    bool check_is_signed;
    int block;
} zest_node;

typedef struct zest_edge {
    int target;
    int next;    /* the block that the gang goes to when it takes this edge */
    bool blends; /* other lanes may be waiting at the target already */
} zest_edge;

enum { ZEST_NO_BLOCK = -1 };

/* Besides the function's own blocks, one ends each loop and one ends the function. */
typedef struct zest_block {
    LLVMBasicBlockRef source; /* NULL for those */
    int parent;               /* the closest dominator that is in no loop that this is not in */
    int first_child, next_sibling;
    int loop;     /* the header of the innermost loop around it, which may be itself */
    int loop_end; /* of a header */
    zest_edge edges[2];
    unsigned edge_count;

    bool loop_diverges; /* of a header: lanes may leave the loop at different times */
    bool joins;         /* some edge to it blends */
    int same_lanes_as;  /* an earlier block that has exactly its lanes */
    bool may_be_empty;
    int skip; /* where the gang goes instead if no lane is here, unless it is cheaper to go on */
} zest_block;

/* Numbers for pointers. */
typedef struct zest_index {
    struct zest_index_slot {
        const void *key;
        int number;
    } *slots;
    size_t mask;
} zest_index;

bool zest_index_init(zest_index *index, size_t capacity); /* free `slots` to end it */
void zest_index_set(zest_index *index, const void *key, int number);
int zest_index_find(const zest_index *index, const void *key); /* or -1 */

typedef struct zest_graph {
    zest_build *build;
    unsigned columns, rows;
    zest_block *blocks;
    zest_node *nodes;
    int block_count, node_count;
    zest_index index;
} zest_graph;

/* First gives each loop of the function one entry, one latch and exits of its own. The graph has to
 * be finished even if this fails. */
ze_result_t zest_graph_init(zest_graph *graph, zest_build *build, LLVMValueRef function);
void zest_graph_finish(zest_graph *graph);

/* Finds the shapes and the schedule, which depend on each other. */
ze_result_t zest_graph_analyse(zest_graph *graph, unsigned columns, unsigned rows);

/* One pass over the values. Returns whether a shape changed. */
bool zest_graph_update_shapes(zest_graph *graph);

/* NULL for a constant. */
zest_node *zest_node_of(const zest_graph *graph, LLVMValueRef value);
zest_shape zest_shape_of(const zest_graph *graph, LLVMValueRef value);

/* The operands of an instruction, without the callee of a call. */
unsigned zest_operand_count(LLVMValueRef instruction);

/* The loop around a header's own. */
static inline int zest_outer_loop(const zest_graph *graph, int header) {
    return graph->blocks[graph->blocks[header].parent].loop;
}

static inline bool zest_is_strided(zest_shape shape) {
    return !shape.varying && !shape.guessed;
}

static inline bool zest_is_row_uniform(zest_shape shape) {
    return zest_is_strided(shape) && !shape.stride;
}

static inline bool zest_is_uniform(zest_shape shape) {
    return zest_is_row_uniform(shape) && !shape.per_row;
}
