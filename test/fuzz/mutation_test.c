/* A quick, seeded stand-in for the fuzzer. Arguments are the modules to start from. */
#include "exercise.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { MAX_WORDS = 1 << 16, MUTANTS_OF_EACH = 150 };

static void mutated_modules_are_translated_or_refused_with_a_reason(void **state) {
    static uint32_t original[MAX_WORDS], words[MAX_WORDS];
    for (char **path = *state; *path; path++) {
        FILE *file = fopen(*path, "rb");
        assert_non_null(file);
        size_t original_count = fread(original, sizeof *original, MAX_WORDS, file);
        fclose(file);
        outcome before = exercise((uint8_t *)original, original_count * sizeof *original);
        assert_int_not_equal(before.translated, 0);
        size_t harmed = 0;
        for (unsigned seed = 0; seed < MUTANTS_OF_EACH; seed++) {
            size_t count = original_count;
            memcpy(words, original, count * sizeof *words);
            for (unsigned i = 0; i <= seed % 3; i++)
                count = mutate(words, count, MAX_WORDS, seed * 3 + i);
            harmed +=
                exercise((uint8_t *)words, count * sizeof *words).translated < before.translated;
        }
        assert_uint_in_range(harmed, MUTANTS_OF_EACH / 10, MUTANTS_OF_EACH - 1);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(
        mutated_modules_are_translated_or_refused_with_a_reason, argv + 1)};
    return argc < 2 || cmocka_run_group_tests(tests, NULL, NULL);
}
