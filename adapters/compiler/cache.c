/* An entry is a file named by its key, holding a checksum and the code. It appears by rename, so a
 * reader sees all of it or none. The file zest-ledger grows by a byte for each block stored;
 * appending is atomic, so processes share the count with no lock, and list the folder only when it
 * is full. */
#include "compiler/cache.h"

#include "base/log.h"
#include "base/settings.h"
#include "compiler/linker.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <llvm-c/blake3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCK_BYTES = 4096, KEY_DIGITS = 2 * ZEST_HASH_BYTES, NAME_BYTES = KEY_DIGITS + 16 };

static void hash_sized(llvm_blake3_hasher *hasher, const void *bytes, size_t size) {
    llvm_blake3_hasher_update(hasher, &size, sizeof size);
    llvm_blake3_hasher_update(hasher, bytes, size);
}

static bool holds_this_code(const struct dl_phdr_info *object) {
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)holds_this_code - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

/* The notes of our own library hold its build id. */
static int hash_notes(struct dl_phdr_info *object, size_t size, void *hasher) {
    (void)size;
    if (!holds_this_code(object)) return 0;
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_NOTE)
            hash_sized(hasher, (const void *)(object->dlpi_addr + part->p_vaddr), part->p_memsz);
    return 1;
}

static void hash_program(zest_program *program) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    dl_iterate_phdr(hash_notes, &hasher);
    for (size_t i = 0; i < program->units.count; i++) {
        const zest_unit *unit = program->units.items[i].unit;
        bool borrowed = i >= program->own_unit_count;
        uint64_t facts[] = {unit->relaxed_math, borrowed,
                            borrowed && unit->globals_size ? unit->globals_address : 0};
        hash_sized(&hasher, facts, sizeof facts);
        hash_sized(&hasher, unit->spirv.words, unit->spirv.count * sizeof(uint32_t));
    }
    llvm_blake3_hasher_finalize(&hasher, program->hash, sizeof program->hash);
    program->hashed = true;
}

static uint64_t block_limit(void) {
    uint64_t megabytes = zest_setting_number(ZEST_SETTING_CACHE_MEGABYTES);
    return (megabytes < UINT32_MAX ? megabytes : UINT32_MAX) * ((1 << 20) / BLOCK_BYTES);
}

zest_cache_key zest_cache_key_of(zest_program *program, size_t kernel, const char *target) {
    zest_cache_key key = {{0}};
    if (!block_limit()) return key;
    pthread_mutex_lock(&program->hash_lock);
    if (!program->hashed) hash_program(program);
    pthread_mutex_unlock(&program->hash_lock);
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init_keyed(&hasher, program->hash);
    hash_sized(&hasher, &kernel, sizeof kernel);
    hash_sized(&hasher, target, strlen(target));
    llvm_blake3_hasher_finalize(&hasher, key.bytes, sizeof key.bytes);
    return key;
}

static void take_checksum(const zest_cache_key *key, const void *bytes, size_t size,
                          uint8_t *out_checksum) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init_keyed(&hasher, key->bytes);
    llvm_blake3_hasher_update(&hasher, bytes, size);
    llvm_blake3_hasher_finalize(&hasher, out_checksum, ZEST_HASH_BYTES);
}

static bool find_folder(char path[PATH_MAX]) {
    const char *chosen = zest_setting_text(ZEST_SETTING_CACHE_DIR);
    const char *xdg = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    int length = *chosen                ? snprintf(path, PATH_MAX, "%s", chosen)
                 : xdg && *xdg == '/'   ? snprintf(path, PATH_MAX, "%s/zest", xdg)
                 : home && *home == '/' ? snprintf(path, PATH_MAX, "%s/.cache/zest", home)
                                        : 0;
    return length > 0 && length < PATH_MAX;
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

/* A descriptor, or -1. */
static int open_folder(bool create) {
    char path[PATH_MAX];
    if (!block_limit() || !find_folder(path)) return -1;
    if (create && access(path, F_OK)) make_folders(path);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void name_entry(const zest_cache_key *key, char name[NAME_BYTES]) {
    for (size_t i = 0; i < sizeof key->bytes; i++) snprintf(name + 2 * i, 3, "%02x", key->bytes[i]);
}

static bool read_entry(int file, const zest_cache_key *key, void **out_bytes, size_t *out_size) {
    struct stat status;
    /* An entry is code that we run, so it must be the user's own. */
    if (fstat(file, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        status.st_size <= ZEST_HASH_BYTES || status.st_size > INT_MAX)
        return false;
    uint8_t stored[ZEST_HASH_BYTES], actual[ZEST_HASH_BYTES];
    size_t size = status.st_size - sizeof stored;
    void *bytes = malloc(size);
    struct iovec parts[] = {{stored, sizeof stored}, {bytes, size}};
    bool whole = bytes && readv(file, parts, ZEST_COUNT(parts)) == status.st_size;
    if (whole) take_checksum(key, bytes, size, actual);
    if (!whole || memcmp(stored, actual, sizeof stored) != 0) {
        free(bytes);
        return false;
    }
    futimens(file, NULL); /* eviction goes by last use */
    *out_bytes = bytes;
    *out_size = size;
    return true;
}

bool zest_cache_load(const zest_cache_key *key, void **out_bytes, size_t *out_size) {
    int folder = open_folder(false);
    if (folder < 0) return false;
    char name[NAME_BYTES];
    name_entry(key, name);
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    close(folder);
    if (file < 0) return false;
    bool found = read_entry(file, key, out_bytes, out_size);
    close(file);
    zest_log(ZEST_LOG_DEBUG, "cache entry %s is %s", name, found ? "used" : "damaged");
    return found;
}

static uint64_t blocks_for(uint64_t size) {
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

typedef struct entry {
    struct timespec used;
    uint64_t blocks;
    char name[NAME_BYTES];
} entry;

static int compare_ages(const void *left, const void *right) {
    const struct timespec *a = &((const entry *)left)->used, *b = &((const entry *)right)->used;
    if (a->tv_sec != b->tv_sec) return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* Entries and the drafts of writers that died are ours. The folder may hold other files. */
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           (!name[KEY_DIGITS] || !strncmp(name + KEY_DIGITS, ".new", strlen(".new"))) &&
           strlen(name) < NAME_BYTES;
}

/* Removes the least recently used entries if there are too many. Returns the blocks left. */
static uint64_t evict(int folder) {
    DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!listing) return 0;
    ZEST_ARRAY(entry) entries = {0};
    uint64_t total = 0, keep = block_limit() - block_limit() / 4;
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat status;
        if (!is_ours(file->d_name) || fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        entry found = {status.st_mtim, blocks_for(status.st_size)};
        memcpy(found.name, file->d_name, strlen(file->d_name));
        if (zest_array_push(&entries, found)) total += found.blocks;
    }
    closedir(listing);
    if (total > keep) qsort(entries.items, entries.count, sizeof(entry), compare_ages);
    zest_array_each (oldest, &entries)
        if (total > keep && (!unlinkat(folder, oldest->name, 0) || errno == ENOENT))
            total -= oldest->blocks;
    free(entries.items);
    return total;
}

static bool count_blocks(int ledger, uint64_t blocks) {
    static const char marks[BLOCK_BYTES];
    for (ssize_t written; blocks; blocks -= written)
        if ((written = write(ledger, marks, blocks < sizeof marks ? blocks : sizeof marks)) <= 0)
            return false;
    return true;
}

static void account_for(int folder, uint64_t blocks) {
    int ledger = openat(folder, "zest-ledger",
                        O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    off_t total = count_blocks(ledger, blocks) ? lseek(ledger, 0, SEEK_END) : -1;
    /* A ledger that starts with this entry is new or was lost, so it is counted afresh too. */
    if (total <= (off_t)blocks || (uint64_t)total > block_limit()) {
        bool emptied = !ftruncate(ledger, 0);
        uint64_t left = evict(folder);
        if (emptied) count_blocks(ledger, left);
    }
    if (ledger >= 0) close(ledger);
}

static bool write_entry(int folder, const zest_cache_key *key, const void *bytes, size_t size) {
    char name[NAME_BYTES], draft[NAME_BYTES];
    name_entry(key, name);
    name_entry(key, draft);
    snprintf(draft + KEY_DIGITS, sizeof draft - KEY_DIGITS, ".new%d", gettid());
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return false;
    uint8_t checksum[ZEST_HASH_BYTES];
    take_checksum(key, bytes, size, checksum);
    struct iovec parts[] = {{checksum, sizeof checksum}, {(void *)bytes, size}};
    bool whole = writev(file, parts, ZEST_COUNT(parts)) == (ssize_t)(sizeof checksum + size);
    if (!close(file) && whole && !renameat(folder, draft, folder, name)) return true;
    unlinkat(folder, draft, 0);
    return false;
}

void zest_cache_store(const zest_cache_key *key, const void *bytes, size_t size) {
    uint64_t blocks = blocks_for(ZEST_HASH_BYTES + size);
    int folder = blocks <= block_limit() / 2 ? open_folder(true) : -1;
    if (folder < 0) return;
    if (write_entry(folder, key, bytes, size)) account_for(folder, blocks);
    close(folder);
}
