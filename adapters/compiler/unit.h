/* A unit is one SPIR-V module, indexed by id. Indexing is one pass that needs no LLVM and does not
 * look into functions. It refuses only what breaks the whole module; a bad type or constant fails
 * the kernels that use it. Once made, a unit does not change and is safe from any thread. */
#pragma once

#include "base/array.h"
#include "compiler/program.h"
#include "spirv/reader.h"

#include <stdatomic.h>

enum {
    ZEST_MAX_NESTING = 128, /* of types, of constants and of calls */
    ZEST_MAX_COMPONENTS = 64,
    ZEST_MAX_INTEGER_BITS = 1024,
    ZEST_GLOBALS_ALIGNMENT = 256,
};
#define ZEST_MAX_OBJECT_BYTES (1ULL << 36)
#define ZEST_RELAXED_MATH_OPTION "-cl-fast-relaxed-math"

typedef enum zest_id_flag {
    ZEST_ID_IMPORTED = 1 << 0,
    ZEST_ID_EXPORTED = 1 << 1,
    ZEST_ID_LINK_ONCE = 1 << 2,
    ZEST_ID_BUILT_IN = 1 << 3,
    ZEST_ID_SPECIALISABLE = 1 << 4,
    ZEST_ID_CONSTANT = 1 << 5,
    ZEST_ID_PACKED = 1 << 6,
    ZEST_ID_SATURATED = 1 << 7,
    ZEST_ID_ROUNDED = 1 << 8,
    ZEST_ID_NO_SIGNED_WRAP = 1 << 9,
    ZEST_ID_NO_UNSIGNED_WRAP = 1 << 10,
    ZEST_ID_BY_VALUE = 1 << 11,
    ZEST_ID_NO_ALIAS = 1 << 12,
    ZEST_ID_NO_WRITE = 1 << 13,
    ZEST_ID_ADDRESSED = 1 << 14,     /* a constant holds the address of this variable or function */
    ZEST_ID_HOLDS_ADDRESS = 1 << 15, /* this constant, or this variable's initialiser, holds one */
    ZEST_ID_FOLDED = 1 << 16,        /* `detail` is its place in `scalars` */
    ZEST_ID_IN_GLOBALS = 1 << 17,    /* `detail` is its place in `variables` */
    ZEST_ID_TYPE = 1 << 18,          /* `detail` is its place in `types` */
    ZEST_ID_LINKED = ZEST_ID_IMPORTED | ZEST_ID_EXPORTED | ZEST_ID_LINK_ONCE,
} zest_id_flag;

/* What the module says of an id. `definition` and the names are word offsets, or 0. Ids that are
 * local to a function have only decorations. */
typedef struct zest_id {
    uint32_t definition, name, host_name;
    uint32_t flags, detail;
    uint32_t number; /* the built-in, specialisation id, rounding mode or fast-math mode */
    uint32_t alignment;
} zest_id;

/* Laid out as in OpenCL C. Whatever a type contains was declared before it. */
typedef struct zest_type {
    SpvOp opcode;
    uint32_t id;
    const uint32_t *culprit; /* the declaration that makes it unusable, or NULL */
    uint32_t element;        /* the id of the component, element, pointee or return type */
    SpvStorageClass storage;
    uint64_t count; /* of bits, components, elements or members */
    uint64_t size, scalar_count;
    uint32_t alignment, depth;
    size_t first_member;
    bool is_bfloat;
} zest_type;

typedef struct zest_member {
    uint32_t type;
    uint64_t offset;
} zest_member;

/* A constant of up to 64 bits, plus the address of the variable or function `base` if not 0. */
typedef struct zest_scalar {
    uint64_t bits;
    uint32_t base;
} zest_scalar;

typedef struct zest_variable {
    uint32_t id;
    uint64_t offset, size; /* in the module's part of the globals */
} zest_variable;

typedef struct zest_unit {
    atomic_uint references;
    zest_spirv spirv; /* with the specialisation constants written in */
    uint32_t bound;
    zest_id *ids;
    ZEST_ARRAY(zest_type) types;
    ZEST_ARRAY(zest_member) members;
    ZEST_ARRAY(zest_scalar) scalars;
    ZEST_ARRAY(zest_variable) variables;
    ZEST_ARRAY(uint32_t) symbols; /* ids of the functions and variables with linkage or addresses */
    ZEST_ARRAY(const uint32_t *) entry_points, modes;
    uint64_t globals_size;
    uint64_t globals_address; /* 0 until the program that made the unit has placed them */
    uint64_t fingerprint;     /* tells its unnamed functions from those of other units */
    bool from_opencl_c, relaxed_math;
} zest_unit;

ze_result_t zest_unit_create(const zest_program_input *input, zest_unit **out_unit);
void zest_unit_release(zest_unit *unit);

/* Logs an error about one instruction, with its name and offset. */
void zest_unit_blame(const zest_unit *unit, const uint32_t *instruction, const char *problem);

/* These accept any number. One that is no id has an empty record, no definition and no type. */
const zest_id *zest_unit_id(const zest_unit *unit, uint32_t id);
const uint32_t *zest_unit_definition(const zest_unit *unit, uint32_t id);
SpvOp zest_unit_opcode(const zest_unit *unit, uint32_t id); /* OpNop if undefined */
const char *zest_unit_name(const zest_unit *unit, uint32_t id);
const zest_type *zest_unit_type(const zest_unit *unit, uint32_t id);

/* The type of a constant or variable, or of what a variable holds. NULL if there is none. */
const zest_type *zest_unit_type_of(const zest_unit *unit, uint32_t id);
const zest_type *zest_unit_pointee_of(const zest_unit *unit, uint32_t id);

/* Whether kernels get their own copy of the variable, which the optimiser can read. */
bool zest_unit_is_literal(const zest_unit *unit, uint32_t variable);

static inline uint64_t zest_align_up(uint64_t offset, uint64_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

/* One step of the FNV-1a hash. */
static inline uint64_t zest_mix(uint64_t hash, uint64_t value) {
    return (hash ^ value) * 0x100000001b3;
}
