/* Random kernels give the same output on the CPU device as on the host.
 * usage: cpu_vectoriser [FIRST_SEED COUNT] */
#include "device.h"
#include "program.h"

#include <stdlib.h>
#include <string.h>

enum {
    LAUNCHES_PER_PROGRAM = 2,
    OUTPUT_BYTES = (COUNTERS + 27 * MAX_GROUP_ITEMS * WORDS_PER_ITEM) * sizeof(uint32_t),
};

static uint64_t first_seed = 1, seed_count = 40;
static uint8_t *input;
static uint32_t *output;

static int set_up(void **state) {
    open_device(state);
    input = allocate(8 * INPUT_ELEMENTS), output = allocate(OUTPUT_BYTES);
    for (unsigned i = 0; i < 8 * INPUT_ELEMENTS; i++) input[i] = i * i * 2654435761U >> 24;
    return 0;
}

static void run_on_device(const launch *shape) {
    memset(output, 0, OUTPUT_BYTES);
    SET(0, input), SET(1, output), SET(2, shape->argument);
    grid same = {0};
    for (unsigned i = 0; i < 3; i++)
        same.size[i] = shape->size[i], same.count[i] = shape->count[i],
        same.offset[i] = shape->offset[i];
    run_grid(&same);
}

static bool launch_agrees(const program *code, const launch *shape) {
    static uint32_t expected[OUTPUT_BYTES / sizeof(uint32_t)];
    memset(expected, 0, sizeof expected);
    interpret(code, shape, input, expected);
    run_on_device(shape);
    for (size_t i = 0; i < OUTPUT_BYTES / sizeof *output; i++) {
        if (output[i] == expected[i]) continue;
        print_error("groups of %u x %u x %u: word %zu is %u instead of %u\n", shape->size[0],
                    shape->size[1], shape->size[2], i, output[i], expected[i]);
        return false;
    }
    return true;
}

static bool program_agrees(uint64_t seed, unsigned launches) {
    static program code;
    generate_program(seed, &code);
    size_t size;
    const uint32_t *words = assemble(&code, &size);
    load_kernel(words, size, "random");
    bool agrees = true;
    for (unsigned i = 0; i < launches; i++) {
        launch shape = generate_launch(seed * 100 + i);
        agrees &= launch_agrees(&code, &shape);
    }

    if (!agrees) print_error("seed %llu differs\n", (unsigned long long)seed);
    return agrees;
}

static void random_kernels_agree_with_the_host(void **state) {
    (void)state;
    unsigned failures = 0;
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++)
        failures += !program_agrees(seed, LAUNCHES_PER_PROGRAM);
    assert_int_equal(failures, 0);
}

/* After a few sizes, a kernel is no longer compiled for each. */
static void they_agree_through_many_group_sizes(void **state) {
    (void)state;
    for (uint64_t seed = first_seed; seed <= first_seed + seed_count / 20; seed++)
        assert_true(program_agrees(seed, 12));
}

int main(int argc, char **argv) {
    if (argc == 3)
        first_seed = strtoull(argv[1], NULL, 10), seed_count = strtoull(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_kernels_agree_with_the_host),
        cmocka_unit_test(they_agree_through_many_group_sizes),
    };
    return cmocka_run_group_tests(tests, set_up, close_device);
}
