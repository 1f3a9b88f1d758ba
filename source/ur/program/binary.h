/* Zest's program binary, which is also how a program holds its code.
 *
 * It is a list of records. Each SPIR-V record starts a unit, to which the options and constants
 * that follow belong, so linking is concatenation. The driver's native code may come last. That
 * only saves time: when it is stale, the units are built again. A saved binary starts with a header
 * that has a version and a checksum. */
#pragma once

#include "base/array.h"

#include <stdint.h>

/* Free `items` to end it. */
typedef ZEST_ARRAY(uint8_t) zest_bytes;

typedef enum zest_record_kind {
    ZEST_RECORD_SPIRV = 1,
    ZEST_RECORD_OPTIONS,  /* text with its terminator */
    ZEST_RECORD_CONSTANT, /* a uint64_t; the tag is its SpecId */
    ZEST_RECORD_NATIVE,   /* the tag is a hash of what the driver was given to make it */
} zest_record_kind;

/* Starts at a multiple of 8 bytes, and its data follow it. */
typedef struct zest_record {
    uint64_t kind, tag, size;
    uint8_t data[];
} zest_record;

/* These give false if memory ran out. */
bool zest_bytes_append(zest_bytes *bytes, const void *data, size_t size);
bool zest_records_append(zest_bytes *records, zest_record_kind kind, uint64_t tag, const void *data,
                         size_t size);

/* The record after `record`, or the first if that is NULL. NULL at the end. */
const zest_record *zest_records_next(const zest_bytes *records, const zest_record *record);

#define zest_records_each(record, records)                                                         \
    for (const zest_record *record = NULL; ((record) = zest_records_next(records, record));)

/* Detects damage and change, and is no defence against forgery. Start with a seed of 0. */
uint64_t zest_hash(uint64_t seed, const void *data, size_t size);

size_t zest_binary_size(const zest_bytes *records);
void zest_binary_save(const zest_bytes *records, uint8_t *binary);

typedef enum zest_binary_status {
    ZEST_BINARY_OK,
    ZEST_BINARY_FOREIGN, /* not Zest's, so perhaps the driver's */
    ZEST_BINARY_INVALID, /* zest_last_error() explains */
    ZEST_BINARY_OUT_OF_MEMORY,
} zest_binary_status;

/* Checks untrusted bytes, and copies their records to an empty list. */
zest_binary_status zest_binary_load(const void *binary, size_t size, zest_bytes *records);
