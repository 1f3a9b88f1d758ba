/* The size and layout of SPIR-V types. */
#pragma once

#include "compiler/unit.h"

/* Records a type while its module is indexed. False only if memory ran out. */
bool zest_type_declare(zest_unit *unit, const uint32_t *instruction);

/* The type of part `index` of a vector, array or structure, and where it lies. NULL for other types
 * and past a structure's end; C lets an address run past the end of an array. */
const zest_type *zest_type_part(const zest_unit *unit, const zest_type *type, uint64_t index,
                                uint64_t *out_offset);

/* The alignment of an object of this type with these decorations. */
uint32_t zest_type_alignment(const zest_type *type, const zest_id *object);
