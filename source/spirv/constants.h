/* The specialisation constants that a module declares. */
#pragma once

#include "base/array.h"
#include "spirv/reader.h"

typedef struct zest_spirv_constant_info {
    uint32_t id;   /* its SpecId */
    uint32_t size; /* in bytes; a bool takes one */
} zest_spirv_constant_info;

/* Sorted by id. Free `items` to end it. */
typedef ZEST_ARRAY(zest_spirv_constant_info) zest_spirv_constants;

zest_spirv_status zest_spirv_read_constants(const zest_spirv *module, zest_spirv_constants *out);

/* NULL if there is none with this id. */
const zest_spirv_constant_info *zest_spirv_find_constant(const zest_spirv_constants *constants,
                                                         uint32_t id);
