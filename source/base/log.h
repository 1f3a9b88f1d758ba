/* Messages. Each library has its own copy of this state. Safe from any thread. */
#pragma once

/* In the order of ZEST_LOG's words and of ur_logger_level_t. */
typedef enum zest_log_level {
    ZEST_LOG_DEBUG,
    ZEST_LOG_INFO,
    ZEST_LOG_WARNING,
    ZEST_LOG_ERROR,
    ZEST_LOG_QUIET
} zest_log_level;

/* Prints to standard error if ZEST_LOG asks for it, and passes the message to the listener. */
__attribute__((format(printf, 2, 3))) void zest_log(zest_log_level level, const char *format, ...);

/* Logs an error where it arises, keeps it as this thread's last, and gives `code`:
 *     return zest_fail(UR_RESULT_ERROR_INVALID_SIZE, "the pattern has %zu bytes", size);
 * The arguments may include zest_last_error(). */
#define zest_fail(code, ...) (zest_log_error(__VA_ARGS__), (code))
__attribute__((cold, noinline, format(printf, 1, 2))) void zest_log_error(const char *format, ...);

/* Keeps a reason that is no fault, such as absent hardware, as the last error. Logs it as info. */
void zest_log_reason(const char *subject, const char *reason);

/* This thread's last error, or "". Valid until its next. */
const char *zest_last_error(void);

/* Receives every message, whatever ZEST_LOG says. NULL removes the listener. */
typedef void zest_log_listener(zest_log_level level, const char *message);
void zest_log_listen(zest_log_listener *listener);
