/* The values of SPIR-V constants as the host needs them: for array lengths, scopes and the initial
 * contents of variables. */
#pragma once

#include "compiler/unit.h"

/* These two run while a module is indexed. The first writes the caller's value, if there is one,
 * into the instruction. The second evaluates an OpSpecConstantOp on integers and addresses, and is
 * false only if memory ran out. */
void zest_constant_specialise(const zest_unit *unit, uint32_t *instruction, uint32_t spec_id,
                              const ze_module_constants_t *constants);
bool zest_constant_fold(zest_unit *unit, const uint32_t *instruction);

/* False if `id` is not a known scalar of up to 64 bits, or is an address. */
bool zest_constant_integer(const zest_unit *unit, uint32_t id, uint64_t *out_value);

/* Gives the address of a variable or the number of a function. */
typedef struct zest_locator {
    bool (*locate)(const struct zest_locator *locator, uint32_t id, uint64_t *out_address);
} zest_locator;

/* Writes a variable's initialiser over zeroed `bytes`. `locator` may be NULL if it holds no
 * address. zest_last_error() explains a failure. */
bool zest_constant_write_initialiser(const zest_unit *unit, uint32_t variable,
                                     const zest_locator *locator, uint8_t *bytes);
