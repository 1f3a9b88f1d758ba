/* printf and assert. */
#include "harness.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char printed[1 << 16];

/* Runs a kernel with one of the standard streams going to `printed`. */
static ze_result_t capture(int stream, ze_module_handle_t module, const char *name, grid shape,
                           const argument *arguments, size_t count) {
    int file = memfd_create("printed", 0), saved = dup(stream);
    fflush(NULL);
    dup2(file, stream);
    ze_result_t result = try_kernel(module, name, shape, arguments, count);
    dup2(saved, stream);
    ssize_t length = pread(file, printed, sizeof printed - 1, 0);
    assert_true(length >= 0);
    printed[length] = 0;
    close(file);
    close(saved);
    return result;
}

static void printf_formats_scalars_vectors_and_strings(void **state) {
    int n = 42, *out = BUFFER(int, 1);
    float x = 1.5f;
    *out = 1;
    assert_ze(capture(STDOUT_FILENO, load_module(*state), "formats", line(1, 1),
                      ARGS(ARG(n), ARG(x), ARG(out))));
    assert_string_equal(printed, "plain 100%\n"
                                 "-42|   42|42   |0x2a|52|+042|C\n"
                                 "-46|65494|-46179488366592|FFFFFFFFFFFFFFFF\n"
                                 "1.500000|1.50e+00|       1.5|0x1.8p+0|INF\n"
                                 "1,-2,3,42|0xa,0x2a|42,-1,0|42,18446744073709551615\n"
                                 "1.5,1.0,2.0,3.0|1.5,-1.5\n"
                                 "one|     two|th  |chosen|\n"
                                 "0x120\n");
    assert_int_equal(*out, 0);
}

static void each_work_item_prints_a_whole_line_once(void **state) {
    enum { GROUPS = 9, SIZE = 50, COUNT = GROUPS * SIZE };
    assert_ze(
        capture(STDOUT_FILENO, load_module(*state), "each_item", line(GROUPS, SIZE), NULL, 0));
    char expected[32];
    for (int i = 0; i < COUNT; i++) {
        snprintf(expected, sizeof expected, "<%04d %s>\n", i, i % 2 ? "odd" : "eve");
        assert_int_equal(strstr(printed, expected) != NULL, i % 3 != 0);
    }
    assert_int_equal(strlen(printed), strlen(expected) * COUNT * 2 / 3);
}

static void printf_fails_when_the_buffer_is_full_and_then_works_again(void **state) {
    ze_module_handle_t module = load_module(*state);
    int *refused = BUFFER(int, 1);
    assert_ze(capture(STDOUT_FILENO, module, "flood", line(1024, 64), ARGS(ARG(refused))));
    assert_int_equal(*refused, 1);
    assert_int_equal(strspn(printed, "0,"), sizeof printed - 1);
    assert_ze(capture(STDOUT_FILENO, module, "each_item", line(1, 2), NULL, 0));
    assert_string_equal(printed, "<0001 odd>\n");
}

static void a_failed_assert_is_printed_and_fails_the_wait(void **state) {
    enum { SIZE = 40, COUNT = 3 * SIZE };
    ze_module_handle_t module = load_module(*state);
    int *out = BUFFER(int, COUNT);
    uint32_t failing = COUNT;
    RUN(module, "checked", line(3, SIZE), ARG(out), ARG(failing));
    for (size_t i = 0; i < COUNT; i++) assert_int_equal(out[i]--, 1);
    failing = SIZE + 7;
    assert_int_not_equal(
        capture(STDERR_FILENO, module, "checked", line(3, SIZE), ARGS(ARG(out), ARG(failing))),
        ZE_RESULT_SUCCESS);
    assert_non_null(strstr(printed, "file.cl:12: (null): global id: [47,0,0], local id: [7,0,0] "
                                    "Assertion `id != failing` failed.\n"));
    assert_int_equal(out[failing], 0);
}

int test_print(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_EACH(printf_formats_scalars_vectors_and_strings, "print"),
        TEST_ON_EACH(each_work_item_prints_a_whole_line_once, "print"),
        TEST_ON(printf_fails_when_the_buffer_is_full_and_then_works_again, "print"),
        TEST_ON_EACH(a_failed_assert_is_printed_and_fails_the_wait, "print"),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
