#include "compiler/linker.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_symbols(zest_symbol a, zest_symbol b) {
    return a.unit != b.unit ? compare_numbers(a.unit, b.unit) : compare_numbers(a.id, b.id);
}

static int compare_exports(const void *left, const void *right) {
    const zest_named_symbol *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : compare_symbols(a->symbol, b->symbol);
}

static int compare_callees(const void *left, const void *right) {
    const zest_callee *a = left, *b = right;
    int order = compare_numbers(a->number, b->number);
    return order ? order : compare_symbols(a->symbol, b->symbol);
}

/* Of several definitions, the earliest wins. */
static bool find_export(const zest_program *program, const char *name, zest_symbol *out_symbol) {
    size_t low = 0, high = program->exports.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(program->exports.items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == program->exports.count || strcmp(program->exports.items[low].name, name) != 0)
        return false;
    *out_symbol = program->exports.items[low].symbol;
    return true;
}

zest_symbol zest_linker_resolve(const zest_program *program, zest_symbol symbol) {
    const zest_unit *unit = zest_unit_of(program, symbol);
    uint32_t flags = zest_unit_id(unit, symbol.id)->flags;
    SpvOp opcode = zest_unit_opcode(unit, symbol.id);
    /* Units may each define a variable, as DPC++'s do a device_global, but must share one copy. */
    bool shared = flags & ZEST_ID_IMPORTED || (flags & ZEST_ID_LINKED && opcode == SpvOpVariable);
    zest_symbol found;
    if (!shared || !find_export(program, zest_unit_name(unit, symbol.id), &found)) return symbol;
    return zest_unit_opcode(zest_unit_of(program, found), found.id) == opcode ? found : symbol;
}

uint64_t zest_linker_function_number(const zest_program *program, zest_symbol function) {
    const zest_unit *unit = zest_unit_of(program, function);
    uint64_t hash = 0xcbf29ce484222325;
    if (zest_unit_id(unit, function.id)->flags & ZEST_ID_LINKED)
        for (const char *name = zest_unit_name(unit, function.id); *name; name++)
            hash = zest_mix(hash, (uint8_t)*name);
    else
        hash = zest_mix(unit->fingerprint, function.id);
    /* Never null, and even: C++ marks pointers to virtual members with the low bit. */
    return hash << 2 | 2;
}

bool zest_linker_place(const zest_program *program, zest_symbol variable, uint64_t *out_place,
                       bool *out_is_address) {
    zest_symbol found = zest_linker_resolve(program, variable);
    if (zest_unit_id(zest_unit_of(program, found), found.id)->flags & ZEST_ID_IN_GLOBALS)
        variable = found;
    const zest_linked_unit *home = &program->units.items[variable.unit];
    const zest_id *record = zest_unit_id(home->unit, variable.id);
    if (!(record->flags & ZEST_ID_IN_GLOBALS)) return false;
    *out_is_address = variable.unit >= program->own_unit_count;
    *out_place = home->unit->variables.items[record->detail].offset +
                 (*out_is_address ? home->unit->globals_address : home->globals_offset);
    return !*out_is_address || home->unit->globals_address;
}

/* The translator supplies these, or refuses the kernels that reach them. */
static bool is_compiler_import(const zest_unit *unit, uint32_t id) {
    static const char *const prefixes[] = {"__zest_cluster_",
                                           "__devicelib_assert_fail",
                                           "__devicelib_exit",
                                           "__itt_offload_",
                                           "__spirv_",
                                           "__builtin_IB_",
                                           "llvm."};
    for (size_t i = 0; i < ZEST_COUNT(prefixes); i++)
        if (!strncmp(zest_unit_name(unit, id), prefixes[i], strlen(prefixes[i]))) return true;
    return zest_unit_id(unit, id)->flags & ZEST_ID_BUILT_IN;
}

static bool index_exports(zest_program *program, zest_symbol symbol) {
    const zest_unit *unit = zest_unit_of(program, symbol);
    uint32_t flags = unit->ids[symbol.id].flags;
    return !(flags & ZEST_ID_LINKED) || flags & ZEST_ID_IMPORTED ||
           zest_array_push(&program->exports,
                           (zest_named_symbol){zest_unit_name(unit, symbol.id), symbol});
}

static bool index_uses(zest_program *program, zest_symbol symbol) {
    const zest_unit *unit = zest_unit_of(program, symbol);
    uint32_t flags = unit->ids[symbol.id].flags;
    bool undefined =
        flags & ZEST_ID_IMPORTED && !compare_symbols(zest_linker_resolve(program, symbol), symbol);
    if (undefined && !is_compiler_import(unit, symbol.id) && !program->missing_import &&
        symbol.unit < program->own_unit_count)
        program->missing_import = zest_unit_name(unit, symbol.id);
    if (undefined || !(flags & ZEST_ID_ADDRESSED) ||
        zest_unit_opcode(unit, symbol.id) != SpvOpFunction)
        return true;
    return zest_array_push(&program->callees,
                           (zest_callee){zest_linker_function_number(program, symbol),
                                         zest_linker_resolve(program, symbol)});
}

static bool visit_symbols(zest_program *program, bool (*visit)(zest_program *, zest_symbol)) {
    for (uint32_t i = 0; i < program->units.count; i++)
        zest_array_each (id, &program->units.items[i].unit->symbols)
            if (!visit(program, (zest_symbol){i, *id})) return false;
    return true;
}

bool zest_linker_index(zest_program *program) {
    program->exports.count = program->callees.count = 0;
    program->missing_import = NULL;
    program->hashed = false;
    if (!visit_symbols(program, index_exports)) return false;
    if (program->exports.count)
        qsort(program->exports.items, program->exports.count, sizeof(zest_named_symbol),
              compare_exports);
    if (!visit_symbols(program, index_uses)) return false;
    if (program->callees.count)
        qsort(program->callees.items, program->callees.count, sizeof(zest_callee), compare_callees);
    size_t kept = 0;
    zest_array_each (callee, &program->callees)
        if (!kept || callee->number != program->callees.items[kept - 1].number)
            program->callees.items[kept++] = *callee;
    program->callees.count = kept;
    return true;
}

const char *zest_program_missing_import(const zest_program *program) {
    return program->missing_import;
}

static bool borrow(zest_program *program, zest_unit *unit) {
    zest_array_each (linked, &program->units)
        if (linked->unit == unit) return true;
    if (!zest_array_push(&program->units, (zest_linked_unit){unit})) return false;
    unit->references++;
    return true;
}

ze_result_t zest_program_link(zest_program *const *programs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *missing = programs[i]->missing_import;
        if (!missing) continue;
        bool success = true;
        for (size_t j = 0; j < count; j++)
            for (size_t k = 0; k < programs[j]->units.count; k++)
                success = success && borrow(programs[i], programs[j]->units.items[k].unit);
        if (!success || !zest_linker_index(programs[i])) {
            programs[i]->missing_import = missing;
            return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory to link the modules");
        }
    }
    for (size_t i = 0; i < count; i++)
        if (programs[i]->missing_import)
            return zest_fail(ZE_RESULT_ERROR_MODULE_LINK_FAILURE, "no module defines %s",
                             programs[i]->missing_import);
    return ZE_RESULT_SUCCESS;
}
