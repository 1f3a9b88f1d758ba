/* Random kernels for a small register machine, with a meaning on the host and a form in SPIR-V.
 * They have no data races and no undefined behaviour, so both must give the same output. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REGISTERS = 24,
    INPUT_ELEMENTS = 512, /* of up to 8 bytes */
    PRIVATE_WORDS = 8,
    MAX_GROUP_ITEMS = 256,
    COUNTERS = 16,      /* words at the start of the output, which are updated atomically */
    WORDS_PER_ITEM = 8, /* of the rest */
    MAX_STEPS = 4000,
};

/* `to`, `a` and `b` are registers of 32 bits. */
typedef enum operation {
    CONSTANT,  /* to = number */
    POSITION,  /* to = the built-in variable `number`, along `axis` */
    ARGUMENT,  /* to = the kernel's argument */
    BINARY,    /* to = a OP b, where `number` is the SPIR-V opcode; comparisons give 0 or 1 */
    SELECT,    /* if (a) to = b */
    INPUT,     /* to = input[a], as elements of `number` bytes; `axis` says if a is signed */
    OUTPUT,    /* output[a] = b */
    COUNT,     /* output[a] += b, atomically */
    GET,       /* to = array[a], where `number` is the array's storage class */
    PUT,       /* array[a] = b */
    ADD_LOCAL, /* local[a] += b, atomically */
    LABEL,     /* number */
    JUMP,      /* if (a) goto label `number` */
    RETURN,    /* if (a) return */
    BARRIER,   /* This and the rest wait for the SPIR-V scope in `axis`. */
    SUM,       /* to = the group operation `number` of a */
    FETCH,     /* to = a of member b: a broadcast in a work-group, a shuffle in a sub-group */
} operation;

typedef struct step {
    operation operation;
    uint8_t to, a, b, axis;
    uint32_t number;
} step;

typedef struct program {
    step steps[MAX_STEPS];
    uint32_t step_count, label_count;
    uint32_t sub_group_size; /* 0 if it does not use sub-groups */
} program;

typedef struct launch {
    uint32_t size[3], count[3], offset[3];
    uint32_t argument;
} launch;

void generate_program(uint64_t seed, program *out_program);
launch generate_launch(uint64_t seed);

void interpret(const program *code, const launch *shape, const uint8_t *input, uint32_t *output);

/* The kernel is `void random(input, output, argument)`. The words last until the next call. */
const uint32_t *assemble(const program *code, size_t *out_bytes);
