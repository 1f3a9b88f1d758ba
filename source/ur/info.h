/* Answers to urXGetInfo:
 *     zest_query query = {size, value, out_size};
 *     case UR_X_INFO_COUNT: return ZEST_ANSWER(query, uint32_t, x->count);
 *     default: return zest_answer_unknown("x", name); */
#pragma once

#include "zest/ur.h"

typedef struct zest_query {
    size_t size;
    void *value;
    size_t *out_size;
} zest_query;

#define ZEST_ANSWER(query, type, ...) zest_answer(query, &(type){__VA_ARGS__}, sizeof(type))

ur_result_t zest_answer(zest_query query, const void *value, size_t size);
ur_result_t zest_answer_text(zest_query query, const char *text);

/* UNSUPPORTED_ENUMERATION. Runtimes probe for optional queries, so this is not logged as an error.
 */
ur_result_t zest_answer_unknown(const char *object, int name);
