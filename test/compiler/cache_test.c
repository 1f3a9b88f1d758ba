/* The kernel cache, in a folder of its own with a limit of 1 MiB. */
#include "compiler/cache.h"
#include "spirv/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { LIMIT = 1 << 20, ENTRY_BYTES = 30000 };

static char root[] = "cache-test-XXXXXX", folder[64];

static zest_cache_key key_for(unsigned number) {
    zest_cache_key key = {{0}};
    memcpy(key.bytes, &number, sizeof number);
    return key;
}

static void store(unsigned number) {
    static uint8_t bytes[ENTRY_BYTES];
    zest_cache_key key = key_for(number);
    zest_cache_store(&key, memset(bytes, (int)number, sizeof bytes), sizeof bytes);
}

/* -1 for a hit with the wrong contents. */
static int load(unsigned number) {
    zest_cache_key key = key_for(number);
    uint8_t *bytes;
    size_t size, same = 0;
    if (!zest_cache_load(&key, (void **)&bytes, &size)) return 0;
    while (same < size && bytes[same] == (uint8_t)number) same++;
    free(bytes);
    return size == ENTRY_BYTES && same == size ? 1 : -1;
}

static const char *path_of(unsigned number) {
    static char path[256];
    snprintf(path, sizeof path, "%s/%02x%062d", folder, number, 0);
    return path;
}

static size_t folder_bytes(bool remove) {
    size_t total = 0;
    DIR *listing = opendir(folder);
    if (!listing) return 0;
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat status;
        if (!fstatat(dirfd(listing), file->d_name, &status, 0) && S_ISREG(status.st_mode))
            total += status.st_size;
        if (remove) unlinkat(dirfd(listing), file->d_name, 0);
    }
    closedir(listing);
    return total;
}

static int remove_folder(void **state) {
    (void)state;
    folder_bytes(true);
    rmdir(folder);
    return 0;
}

static void an_entry_comes_back_under_its_key_alone(void **state) {
    (void)state;
    assert_int_equal(load(1), 0);
    store(1);
    assert_int_equal(load(1), 1);
    char *first = strdup(path_of(1));
    assert_int_equal(rename(first, path_of(2)), 0);
    free(first);
    assert_int_equal(load(2), 0);
}

static void a_damaged_entry_is_a_miss_and_is_replaced(void **state) {
    (void)state;
    store(1);
    int file = open(path_of(1), O_WRONLY);
    assert_int_equal(pwrite(file, "x", 1, 999), 1);
    close(file);
    assert_int_equal(load(1), 0);
    static const off_t sizes[] = {0, 31, 32, ENTRY_BYTES, 2L * ENTRY_BYTES};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        store(1);
        assert_int_equal(load(1), 1);
        assert_int_equal(truncate(path_of(1), sizes[i]), 0);
        assert_int_equal(load(1), 0);
    }
}

static void the_least_recently_used_go_and_other_files_stay(void **state) {
    (void)state;
    store(0);
    char other[128];
    snprintf(other, sizeof other, "%s/notes", folder);
    close(open(other, O_WRONLY | O_CREAT, 0600));
    for (unsigned i = 1; i < 200; i++) {
        store(i);
        /* File times are coarser than this loop. */
        assert_int_equal(utimensat(AT_FDCWD, path_of(i), (struct timespec[]){{i}, {i}}, 0), 0);
        assert_int_equal(utimensat(AT_FDCWD, path_of(0), (struct timespec[]){{0}, {0}}, 0), 0);
        assert_int_equal(load(0), 1);
        assert_uint_in_range(folder_bytes(false), 0, LIMIT);
    }
    assert_int_equal(load(1), 0);
    assert_uint_in_range(folder_bytes(false), LIMIT / 2, LIMIT);
    assert_int_equal(access(other, F_OK), 0);
}

static void concurrent_processes_see_whole_entries_or_none(void **state) {
    (void)state;
    enum { PROCESSES = 4, ROUNDS = 300, KEYS = 50 };
    for (unsigned seed = 0; seed < PROCESSES; seed++) {
        if (fork()) continue;
        int hits = 0;
        for (int round = 0; round < ROUNDS; round++) {
            store(rand_r(&seed) % KEYS);
            int found = load(rand_r(&seed) % KEYS);
            if (found < 0) _exit(1);
            hits += found;
        }
        _exit(hits == 0);
    }
    for (int status; wait(&status) > 0;) assert_int_equal(status, 0);
    assert_uint_in_range(folder_bytes(false), 1, LIMIT + PROCESSES * ENTRY_BYTES);
}

static void a_folder_that_cannot_be_made_gives_misses(void **state) {
    (void)state;
    close(open(folder, O_WRONLY | O_CREAT, 0600));
    store(1);
    assert_int_equal(load(1), 0);
    assert_int_equal(unlink(folder), 0);
}

static zest_cache_key key_of(uint32_t value, const char *options, size_t kernel,
                             const char *target) {
    static const uint32_t words[] = {SpvMagicNumber,
                                     0x10000,
                                     0,
                                     3,
                                     0,
                                     4 << 16 | SpvOpDecorate,
                                     2,
                                     SpvDecorationSpecId,
                                     0,
                                     4 << 16 | SpvOpTypeInt,
                                     1,
                                     32,
                                     0,
                                     4 << 16 | SpvOpSpecConstant,
                                     1,
                                     2,
                                     0};
    ze_module_constants_t constants = {1, &(uint32_t){0}, (const void *[]){&value}};
    zest_program *program;
    assert_int_equal(
        zest_program_create(&(zest_program_input){words, sizeof words, options, &constants}, 1,
                            &program),
        0);
    zest_cache_key key = zest_cache_key_of(program, kernel, target);
    zest_program_destroy(program);
    return key;
}

static void a_key_covers_all_that_affects_the_code(void **state) {
    (void)state;
    const zest_cache_key keys[] = {
        key_of(1, "", 0, "a"), key_of(1, NULL, 0, "a"),
        key_of(2, "", 0, "a"), key_of(1, "-cl-fast-relaxed-math", 0, "a"),
        key_of(1, "", 1, "a"), key_of(1, "", 0, "b")};
    assert_memory_equal(&keys[0], &keys[1], sizeof *keys);
    for (size_t i = 2; i < sizeof keys / sizeof *keys; i++)
        assert_memory_not_equal(&keys[0], &keys[i], sizeof *keys);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_entry_comes_back_under_its_key_alone, remove_folder),
        cmocka_unit_test_teardown(a_damaged_entry_is_a_miss_and_is_replaced, remove_folder),
        cmocka_unit_test_teardown(the_least_recently_used_go_and_other_files_stay, remove_folder),
        cmocka_unit_test_teardown(concurrent_processes_see_whole_entries_or_none, remove_folder),
        cmocka_unit_test(a_folder_that_cannot_be_made_gives_misses),
        cmocka_unit_test(a_key_covers_all_that_affects_the_code),
    };
    if (!mkdtemp(root)) return 1;
    snprintf(folder, sizeof folder, "%s/cache", root);
    setenv("ZEST_CACHE_DIR", folder, true);
    setenv("ZEST_CACHE_MEGABYTES", "1", true);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(root) || failures;
}
