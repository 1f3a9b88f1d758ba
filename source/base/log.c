#include "base/log.h"

#include "base/settings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 1024 };

static _Thread_local char last_error[MESSAGE_BYTES];
static zest_log_listener *_Atomic current_listener;

static void publish(zest_log_level level, const char *message) {
    static const char *const names[] = {"debug", "info", "warning", "error"};
    if (level >= zest_setting_number(ZEST_SETTING_LOG))
        fprintf(stderr, "zest: %s: %s\n", names[level], message);
    zest_log_listener *listener = current_listener;
    if (listener) listener(level, message);
}

void zest_log(zest_log_level level, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    publish(level, message);
}

void zest_log_error(const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
    publish(ZEST_LOG_ERROR, message);
}

void zest_log_reason(const char *subject, const char *reason) {
    snprintf(last_error, sizeof last_error, "%s", reason);
    zest_log(ZEST_LOG_INFO, "%s: %s", subject, reason);
}

const char *zest_last_error(void) {
    return last_error;
}

void zest_log_listen(zest_log_listener *listener) {
    current_listener = listener;
}
