/* The inside of a program: its units, and what their names refer to. */
#pragma once

#include "compiler/unit.h"

#include <pthread.h>

/* A function or variable: an id in one of the program's units. */
typedef struct zest_symbol {
    uint32_t unit, id;
} zest_symbol;

typedef struct zest_linked_unit {
    zest_unit *unit;
    uint64_t globals_offset; /* in the program's block, if the unit is its own */
} zest_linked_unit;

typedef struct zest_named_symbol {
    const char *name;
    zest_symbol symbol;
} zest_named_symbol;

/* A function whose address is taken. `number` stands for that address in every program. */
typedef struct zest_callee {
    uint64_t number;
    zest_symbol symbol;
} zest_callee;

typedef struct zest_program_kernel {
    const char *name;
    zest_symbol function;
    _Atomic(zest_kernel_info *) info; /* one allocation, made when first asked for */
} zest_program_kernel;

struct zest_program {
    ZEST_ARRAY(zest_linked_unit) units;
    size_t own_unit_count; /* the rest were borrowed by zest_program_link */
    ZEST_ARRAY(zest_named_symbol) exports;
    ZEST_ARRAY(zest_callee) callees;
    ZEST_ARRAY(zest_program_kernel) kernels;
    const char *missing_import;
    uint64_t globals_size;
    pthread_mutex_t hash_lock;
    bool hashed;
    uint8_t hash[ZEST_HASH_BYTES];
};

static inline const zest_unit *zest_unit_of(const zest_program *program, zest_symbol symbol) {
    return program->units.items[symbol.unit].unit;
}

/* Rebuilds the exports, callees and missing import from the units. False if memory ran out. */
bool zest_linker_index(zest_program *program);

/* The definition that `symbol` stands for, or `symbol` itself if there is no other. */
zest_symbol zest_linker_resolve(const zest_program *program, zest_symbol symbol);

uint64_t zest_linker_function_number(const zest_program *program, zest_symbol function);

/* Where a variable lies: `*out_place` is an offset in the program's globals, or an address if
 * another program owns it. False if it has no place. */
bool zest_linker_place(const zest_program *program, zest_symbol variable, uint64_t *out_place,
                       bool *out_is_address);
