#include "ur/info.h"

#include "base/log.h"

#include <string.h>

ur_result_t zest_answer(zest_query query, const void *value, size_t size) {
    if (query.value) {
        if (query.size < size)
            return zest_fail(UR_RESULT_ERROR_INVALID_SIZE,
                             "the answer takes %zu bytes, but there is room for %zu", size,
                             query.size);
        if (size) memcpy(query.value, value, size);
    }
    if (query.out_size) *query.out_size = size;
    return UR_RESULT_SUCCESS;
}

ur_result_t zest_answer_text(zest_query query, const char *text) {
    return zest_answer(query, text, strlen(text) + 1);
}

ur_result_t zest_answer_unknown(const char *object, int name) {
    zest_log(ZEST_LOG_INFO, "%s query %d is not supported", object, name);
    return UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION;
}
