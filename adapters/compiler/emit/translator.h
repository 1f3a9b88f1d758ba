/* The state of one kernel's translation, and checked access to the instruction at hand.
 *
 * Every id passes through a `read_` function, which checks its range, kind and type. A failed check
 * calls `refuse`, which names the instruction and jumps out; the arena then frees everything.
 *
 * Every SPIR-V pointer is LLVM's generic `ptr` wherever it is stored, passed or compared. Until
 * then it keeps the address space that it was made in, and each access narrows it to its storage
 * class. */
#pragma once

#include "compiler/ir.h"
#include "compiler/linker.h"

#include <setjmp.h>

enum {
    MAX_INSTRUCTIONS = 1 << 21, /* in a kernel, with every call inlined */
    MAX_VALUE_SCALARS = 1 << 12,
    MAX_PRIVATE_BYTES = 1 << 26,
    MAX_LOCAL_ALIGNMENT = 128, /* that of zest.local_memory() */
};

typedef struct block block;
typedef struct instance instance;

typedef struct operand {
    LLVMValueRef value;
    const zest_type *type;
    bool is_built_in; /* it points to a private copy, whatever its storage class says */
} operand;

/* What an id has become. */
typedef struct slot {
    operand operand;
    const instance *owner; /* the function that `operand` or `block` belongs to */
    block *block;
    instance *instances;       /* of a function */
    LLVMTypeRef llvm_type;     /* of a type */
    LLVMValueRef literal;      /* of a constant variable */
    LLVMValueRef local_offset; /* of a variable in local memory */
} slot;

/* The functions that were entered through pointers on the way to a call, innermost first. */
typedef struct chain {
    const struct chain *outer;
    zest_symbol function;
    unsigned length;
} chain;

typedef struct call_site {
    struct call_site *next;
    instance *callee;
    const uint32_t *instruction;
} call_site;

/* A function as translated for one chain. */
struct instance {
    instance *next, *next_of_function;
    zest_symbol symbol;
    const chain *chain;
    LLVMValueRef function;
    call_site *calls;
    uint64_t size; /* in instructions; with its callees' once `height` is known */
    unsigned height;
    bool on_stack;
};

typedef struct translator {
    const zest_program *program;
    const zest_target *target;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef void_type, i1, i8, i16, i32, i64, f16, f32, f64, pointer;

    zest_kernel_info info; /* gathered on the way */
    bool contracts;
    bool labels_results; /* with their instructions, for the verifier to show */
    bool synchronises;   /* work-items may talk to each other through memory */
    slot ***slots;       /* by unit, page and id */
    instance *first_instance, *last_instance;

    instance *instance;
    uint32_t unit_index;
    const zest_unit *unit;
    const uint32_t *instruction;
    LLVMBasicBlockRef prologue; /* of the instance; it holds variables and computed constants */
    const uint32_t *constant;   /* the innermost that is being made, which takes the blame */
    unsigned nesting;

    uint64_t work;
    struct chunk *arena;
    jmp_buf exit;
    ze_result_t failure;
} translator;

_Noreturn __attribute__((format(printf, 2, 3))) void refuse(translator *t, const char *format, ...);

/* Ends the translation when the error is already logged. */
_Noreturn void give_up(translator *t, ze_result_t failure);

/* Zeroed memory that lasts until arena_free. */
void *arena_allocate(translator *t, size_t count, size_t size);
void arena_free(translator *t);

/* Counts work towards the limit, so that no module takes long to refuse. */
void spend(translator *t, uint64_t work);

/* Makes the definition of a function or variable the instruction at hand. */
void enter(translator *t, zest_symbol symbol);

slot *slot_in(translator *t, zest_symbol symbol);
slot *slot_of(translator *t, uint32_t id);

static inline SpvOp opcode_at_hand(const translator *t) {
    return zest_spirv_opcode(t->instruction);
}

static inline uint32_t word_count(const translator *t) {
    return zest_spirv_length(t->instruction);
}

/* `index` counts the words of the instruction at hand. */
uint32_t read_word(translator *t, uint32_t index);
bool read_if_constant(translator *t, uint32_t index, uint64_t *out_value);
uint64_t read_constant(translator *t, uint32_t index);
const char *read_instruction_set(translator *t); /* of an OpExtInst */

/* Kinds of scalar, or of a vector's components. */
typedef enum kind {
    KIND_BOOL = 1,
    KIND_INTEGER = 2,
    KIND_FLOAT = 4,
    KIND_POINTER = 8,
    KIND_BFLOAT = 16, /* held as 16-bit integers, and only converted */
    KIND_OTHER = 32,
    KIND_NUMBER = KIND_INTEGER | KIND_FLOAT,
    KIND_BITS = KIND_INTEGER | KIND_BOOL, /* compilers use booleans as integers of one bit */
    KIND_SIMPLE = KIND_OTHER - 1,
    KIND_ANY = KIND_SIMPLE | KIND_OTHER,
    KIND_SCALAR = 64, /* with the others: and not a vector */
} kind;

const zest_type *find_type(translator *t, uint32_t id);
kind kind_of(translator *t, const zest_type *type);
LLVMTypeRef lower_type(translator *t, const zest_type *type);
LLVMTypeRef value_type(translator *t, const zest_type *type); /* refuses huge ones too */
LLVMTypeRef read_result_type(translator *t, kind kinds);
const zest_type *pointee_of(translator *t, const zest_type *pointer);

operand read_operand(translator *t, uint32_t index, kind kinds);

/* These give pointers as generic ones. */
LLVMValueRef read_value(translator *t, uint32_t index, kind kinds);
LLVMValueRef read_typed(translator *t, uint32_t index, LLVMTypeRef type);
LLVMValueRef read_shaped(translator *t, uint32_t index, kind kinds, LLVMTypeRef shape);

/* A scalar integer of any width, zero-extended or truncated. */
LLVMValueRef read_unsigned(translator *t, uint32_t index, LLVMTypeRef type);

/* A pointer, narrowed to its storage class for an access. */
LLVMValueRef read_address(translator *t, uint32_t index);

/* The same, checking what it points to. */
LLVMValueRef read_address_of(translator *t, uint32_t index, LLVMTypeRef pointee);

const zest_id *result_decorations(translator *t);

/* Gives an id to the function at hand. `define` does so for the result, and checks its type. */
slot *claim(translator *t, uint32_t id);
slot *define(translator *t, LLVMValueRef value);
void label(translator *t, LLVMValueRef result);

/* Finds the row of a table whose first field is `key`; NULL if there is none. */
#define FIND_ROW(table, wanted)                                                                    \
    ((const __typeof__(*(table)) *)find_row(table, ZEST_COUNT(table), sizeof *(table), wanted))
const void *find_row(const void *rows, size_t count, size_t row_size, uint32_t key);
