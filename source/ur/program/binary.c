#include "ur/program/binary.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, ALIGNMENT = 8 };

static const char magic[8] = {'Z', 'E', 'S', 'T', '-', 'U', 'R', '\n'};

typedef struct header {
    char magic[8];
    uint64_t version, checksum;
} header;

static size_t padding_after(size_t size) {
    return -size % ALIGNMENT;
}

bool zest_bytes_append(zest_bytes *bytes, const void *data, size_t size) {
    if (!zest_array_reserve(bytes, size)) return false;
    if (size) memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
    return true;
}

bool zest_records_append(zest_bytes *records, zest_record_kind kind, uint64_t tag, const void *data,
                         size_t size) {
    static const char zeroes[ALIGNMENT];
    zest_record record = {kind, tag, size};
    return zest_array_reserve(records, sizeof record + size + ALIGNMENT) &&
           zest_bytes_append(records, &record, sizeof record) &&
           zest_bytes_append(records, data, size) &&
           zest_bytes_append(records, zeroes, padding_after(size));
}

const zest_record *zest_records_next(const zest_bytes *records, const zest_record *record) {
    if (!records->count) return NULL;
    const uint8_t *next =
        record ? record->data + record->size + padding_after(record->size) : records->items;
    return next < records->items + records->count ? (const zest_record *)next : NULL;
}

uint64_t zest_hash(uint64_t seed, const void *data, size_t size) {
    uint64_t hash = seed ^ size;
    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;
        if (size - done >= sizeof word)
            memcpy(&word, (const char *)data + done, sizeof word);
        else
            memcpy(&word, (const char *)data + done, size - done);
        hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15); /* odd, so no change is lost */
        hash ^= hash >> 32;
    }
    return hash;
}

size_t zest_binary_size(const zest_bytes *records) {
    return sizeof(header) + records->count;
}

void zest_binary_save(const zest_bytes *records, uint8_t *binary) {
    header head = {.version = VERSION, .checksum = zest_hash(0, records->items, records->count)};
    memcpy(head.magic, magic, sizeof magic);
    memcpy(binary, &head, sizeof head);
    memcpy(binary + sizeof head, records->items, records->count);
}

static bool has_valid_data(const zest_record *record) {
    switch (record->kind) {
    case ZEST_RECORD_SPIRV: return true;
    case ZEST_RECORD_OPTIONS: return record->size && !record->data[record->size - 1];
    case ZEST_RECORD_CONSTANT: return record->size == sizeof(uint64_t) && record->tag <= UINT32_MAX;
    case ZEST_RECORD_NATIVE: return record->size;
    default: return false;
    }
}

static bool is_well_formed(const zest_bytes *records) {
    if (!records->count || records->count % ALIGNMENT) return false;
    uint64_t previous = 0;
    zest_records_each (record, records) {
        size_t left = (size_t)(records->items + records->count - (const uint8_t *)record);
        if (left < sizeof *record || record->size > left - sizeof *record ||
            !has_valid_data(record) || previous == ZEST_RECORD_NATIVE ||
            (!previous && record->kind != ZEST_RECORD_SPIRV))
            return false;
        previous = record->kind;
    }
    return true;
}

zest_binary_status zest_binary_load(const void *binary, size_t size, zest_bytes *records) {
    if (size < sizeof magic || memcmp(binary, magic, sizeof magic) != 0) return ZEST_BINARY_FOREIGN;
    header head;
    if (size < sizeof head)
        return zest_fail(ZEST_BINARY_INVALID, "the program binary is cut short");
    memcpy(&head, binary, sizeof head);
    if (head.version != VERSION)
        return zest_fail(ZEST_BINARY_INVALID,
                         "the program binary has version %llu of Zest's format, not %d",
                         (unsigned long long)head.version, VERSION);
    if (!zest_bytes_append(records, (const char *)binary + sizeof head, size - sizeof head))
        return zest_fail(ZEST_BINARY_OUT_OF_MEMORY, "no memory to copy the program binary");
    if (head.checksum == zest_hash(0, records->items, records->count) && is_well_formed(records))
        return ZEST_BINARY_OK;
    free(records->items);
    *records = (zest_bytes){0};
    return zest_fail(ZEST_BINARY_INVALID, "the program binary is damaged");
}
