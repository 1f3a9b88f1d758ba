/* Kernels can overwrite the buffer, so nothing in it is trusted. */
#include "compiler/program.h"
#include "compiler/record.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FIELD = 4096 };

static int read_field(const char **text, const char *end) {
    if (*text < end && **text == '*') return ++*text, ZEST_FORMAT_FROM_ARGUMENT;
    int value = ZEST_FORMAT_ABSENT;
    for (; *text < end && isdigit((unsigned char)**text); ++*text) {
        value = (value < 0 ? 0 : value * 10) + **text - '0';
        if (value > MAX_FIELD) value = MAX_FIELD;
    }
    return value;
}

static bool skip(const char **text, const char *end, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(end - *text) < length || memcmp(*text, word, length) != 0) return false;
    *text += length;
    return true;
}

const char *zest_conversion_read(const char *text, const char *end,
                                 zest_conversion *out_conversion) {
    static const struct {
        const char *word;
        unsigned bits;
    } lengths[] = {{"hh", 8}, {"hl", 32}, {"h", 16}, {"ll", 64},
                   {"l", 64}, {"z", 64},  {"j", 64}, {"t", 64}};
    zest_conversion conversion = {.precision = ZEST_FORMAT_ABSENT};
    for (; text < end && *text && strchr("-+ #0", *text); text++)
        if (!strchr(conversion.flags, *text)) conversion.flags[strlen(conversion.flags)] = *text;
    conversion.width = read_field(&text, end);
    if (skip(&text, end, ".")) {
        conversion.precision = read_field(&text, end);
        if (conversion.precision == ZEST_FORMAT_ABSENT) conversion.precision = 0;
    }
    if (skip(&text, end, "v")) read_field(&text, end); /* the argument knows its own size */
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths && !conversion.bits; i++)
        if (skip(&text, end, lengths[i].word)) conversion.bits = lengths[i].bits;
    if (text < end) conversion.letter = *text++;
    *out_conversion = conversion;
    return text;
}

typedef struct reader {
    const char *next, *end;
} reader;

typedef struct argument {
    zest_item item;
    const char *values, *string;
} argument;

static bool read_argument(reader *record, argument *out_argument) {
    zest_item item;
    size_t left = record->end - record->next;
    if (left < sizeof item) return false;
    memcpy(&item, record->next, sizeof item);
    size_t values = item.count * sizeof(uint64_t);
    size_t size = sizeof item + values + (((size_t)item.string_length + 7) & ~7UL);
    if (size > left || !item.count || !item.bits || item.bits > 64) return false;
    const char *start = record->next + sizeof item;
    *out_argument = (argument){item, start, start + values};
    record->next += size;
    return true;
}

static void take_field(reader *record, int *field) {
    argument given;
    if (*field != ZEST_FORMAT_FROM_ARGUMENT) return;
    *field = 0;
    if (read_argument(record, &given)) memcpy(field, given.values, sizeof *field);
    if (*field > MAX_FIELD || *field < -MAX_FIELD) *field = *field < 0 ? -MAX_FIELD : MAX_FIELD;
}

/* The format is rebuilt from checked parts, and the C library formats each value. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static void print_value(FILE *stream, const zest_conversion *conversion, const argument *given,
                        size_t index) {
    union {
        uint64_t bits;
        double real;
    } value;
    memcpy(&value, given->values + index * sizeof value, sizeof value);
    char letter = conversion->letter, format[16];
    int width = conversion->width, precision = conversion->precision;
    bool is_integer = strchr("diouxX", letter);
    snprintf(format, sizeof format, "%%%s*.*%s%c", conversion->flags, is_integer ? "ll" : "",
             letter);
    if (is_integer) {
        unsigned bits = conversion->bits ? conversion->bits : 32;
        unsigned unused = 64 - (given->item.bits < bits ? given->item.bits : bits);
        value.bits <<= unused;
        if (strchr("di", letter))
            fprintf(stream, format, width, precision, (long long)value.bits >> unused);
        else
            fprintf(stream, format, width, precision, (unsigned long long)value.bits >> unused);
    } else if (letter == 's') {
        int length = (int)given->item.string_length;
        if (precision < 0 || precision > length) precision = length;
        fprintf(stream, format, width, value.bits ? precision : -1,
                value.bits ? given->string : "(null)");
    } else if (letter == 'c') {
        fprintf(stream, format, width, -1, (int)value.bits);
    } else if (letter == 'p') {
        fprintf(stream, format, width, -1, (void *)value.bits);
    } else {
        fprintf(stream, format, width, precision, value.real);
    }
}

static bool print_conversion(FILE *stream, reader *record, zest_conversion *conversion) {
    if (conversion->letter == '%') return fputc('%', stream);
    if (!conversion->letter || !strchr("diouxXfFeEgGaAcsp", conversion->letter)) return false;
    if (conversion->width == ZEST_FORMAT_ABSENT) conversion->width = 0;
    take_field(record, &conversion->width);
    take_field(record, &conversion->precision);
    argument given;
    if (!read_argument(record, &given)) return false;
    for (size_t i = 0; i < given.item.count; i++) {
        if (i) fputc(',', stream);
        print_value(stream, conversion, &given, i);
    }
    return true;
}

static void print_record(FILE *stream, reader record) {
    argument format;
    if (!read_argument(&record, &format)) return;
    const char *text = format.string, *end = text + format.item.string_length;
    flockfile(stream);
    for (const char *percent; (percent = memchr(text, '%', end - text));) {
        fwrite(text, 1, percent - text, stream);
        zest_conversion conversion;
        text = zest_conversion_read(percent + 1, end, &conversion);
        if (!print_conversion(stream, &record, &conversion))
            fwrite(percent, 1, text - percent, stream);
    }
    fwrite(text, 1, end - text, stream);
    funlockfile(stream);
}

bool zest_messages_flush(zest_messages *messages) {
    bool failed = messages->assert_failed;
    if (!messages->used && !failed) return false;
    char *records = (char *)(messages + 1);
    size_t used = messages->used < messages->capacity ? messages->used : messages->capacity;
    size_t offset = 0;
    for (zest_record record; used - offset >= sizeof record; offset += record.size) {
        memcpy(&record, records + offset, sizeof record);
        if (record.size < sizeof record || record.size > used - offset) break;
        print_record(record.is_assert ? stderr : stdout,
                     (reader){records + offset + sizeof record, records + offset + record.size});
    }
    fflush(stdout);
    if (offset < messages->used)
        fprintf(stderr, "zest: kernel output was lost: it filled the buffer of %u bytes\n",
                messages->capacity);
    memset(records, 0, used);
    messages->used = messages->assert_failed = 0;
    return failed;
}
