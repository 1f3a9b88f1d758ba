/* What is known of each id of one module. */
#pragma once

#include "spirv/reader.h"

typedef struct zest_spirv_id {
    const uint32_t *definition; /* NULL if nothing defines the id */
    const char *name;           /* for linking, or else for debugging, or NULL */
    uint32_t size, alignment;   /* of a type, in bytes; 0 if the module does not settle them */
    uint32_t function;          /* a function's position in its zest_call_graph, or 0 */
    bool imported, exported, packed, has_host_name;
} zest_spirv_id;

/* Points into the module, which must outlive it. Free `ids` to end it. */
typedef struct zest_spirv_index {
    const zest_spirv *module;
    zest_spirv_id *ids;
    uint32_t bound;
} zest_spirv_index;

zest_spirv_status zest_spirv_index_init(zest_spirv_index *index, const zest_spirv *module);

/* Never NULL: an id that is out of range gives an entry with no definition. */
const zest_spirv_id *zest_spirv_lookup(const zest_spirv_index *index, uint32_t id);

/* The instruction that defines an id, or NULL unless it has this opcode. */
const uint32_t *zest_spirv_definition(const zest_spirv_index *index, uint32_t id, SpvOp opcode);

/* The value of an integer OpConstant, or 0 if it is anything else or exceeds 32 bits. */
uint32_t zest_spirv_constant(const zest_spirv_index *index, uint32_t id);

/* Logs what is wrong with an instruction, and where it is. */
zest_spirv_status zest_spirv_reject(const zest_spirv_index *index, const uint32_t *instruction,
                                    const char *problem);
zest_spirv_status zest_spirv_out_of_memory(void);
