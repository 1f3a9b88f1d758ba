/* How a kernel writes a printf or a failed assert into zest_messages. A record is a header and
 * items, of which the first is the format. An item is a header, `count` 64-bit values, and for a
 * string its characters; each item is padded to 8 bytes. */
#pragma once

#include <stdint.h>

enum { ZEST_MAX_PRINTED_STRING = 1 << 14, ZEST_MAX_PRINTED_ARGUMENTS = 128 };

typedef struct zest_record {
    uint32_t size; /* with the items; 0 where a record did not fit */
    uint32_t is_assert;
} zest_record;

typedef enum zest_item_kind {
    ZEST_ITEM_INTEGER, /* zero-extended from `bits`; pointers too */
    ZEST_ITEM_DOUBLE,
    ZEST_ITEM_STRING /* its one value is its address */
} zest_item_kind;

typedef struct zest_item {
    uint8_t kind, bits;
    uint16_t count;
    uint32_t string_length;
} zest_item;

/* One conversion of an OpenCL printf format: %[flags][width][.precision][vN][length]letter. */
enum { ZEST_FORMAT_ABSENT = -1, ZEST_FORMAT_FROM_ARGUMENT = -2 };
typedef struct zest_conversion {
    char flags[6];
    int width, precision;
    unsigned bits; /* that the length asks for; 0 if there is none */
    char letter;   /* 0 if the format ends first */
} zest_conversion;

/* Reads the conversion that follows a '%', and returns where it ends. */
const char *zest_conversion_read(const char *text, const char *end,
                                 zest_conversion *out_conversion);
