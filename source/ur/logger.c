#include "ur/logger.h"

#include "base/array.h"
#include "base/log.h"
#include "base/settings.h"
#include "zest/ur.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct subscriber {
    ur_logger_callback_t callback;
    void *data;
    ur_logger_level_t level;
} subscriber;

static pthread_mutex_t subscriber_mutex = PTHREAD_MUTEX_INITIALIZER;
static subscriber current_subscriber;

static zest_log_level print_level = ZEST_LOG_QUIET, flush_level = ZEST_LOG_ERROR;
static FILE *output;
static bool variable_is_good = true;

static void listen(zest_log_level level, const char *message) {
    static const char *const names[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    if (level >= print_level) {
        fprintf(output, "<LEVEL_ZERO>[%s]: %s\n", names[level], message);
        if (level >= flush_level) fflush(output);
    }
    pthread_mutex_lock(&subscriber_mutex);
    subscriber copy = current_subscriber;
    pthread_mutex_unlock(&subscriber_mutex);
    if (copy.callback && (ur_logger_level_t)level >= copy.level)
        copy.callback((ur_logger_level_t)level, message, copy.data);
}

static bool parse_level(const char *word, zest_log_level *out_level) {
    static const char *const words[] = {"debug", "info", "warning", "error", "quiet"};
    for (size_t i = 0; i < ZEST_COUNT(words); i++) {
        if (strcmp(word, words[i]) != 0) continue;
        *out_level = (zest_log_level)i;
        return true;
    }
    return false;
}

static bool parse_output(const char *word) {
    FILE *file = NULL;
    if (strcmp(word, "stdout") == 0) file = stdout;
    if (strcmp(word, "stderr") == 0) file = stderr;
    if (strncmp(word, "file,", 5) == 0) file = fopen(word + 5, "we");
    if (file) output = file;
    return file;
}

static bool parse_option(char *option) {
    const char *name = strsep(&option, ":");
    if (!option) return !*name;
    if (strcmp(name, "level") == 0) return parse_level(option, &print_level);
    if (strcmp(name, "flush") == 0) return parse_level(option, &flush_level);
    return strcmp(name, "output") == 0 && parse_output(option);
}

static void read_variable(void) {
    output = stderr;
    const char *value = getenv("UR_LOG_LEVEL_ZERO");
    char text[4096];
    snprintf(text, sizeof text, "%s", value ? value : "");
    for (char *rest = text; rest && variable_is_good;)
        variable_is_good = parse_option(strsep(&rest, ";"));
    if (!variable_is_good) {
        snprintf(text, sizeof text,
                 "UR_LOG_LEVEL_ZERO=%s is not of the form level:LEVEL;flush:LEVEL;"
                 "output:stdout|stderr|file,PATH, or its file cannot be written",
                 value);
        zest_logger_refuse(text);
    }
    zest_log_listen(listen);
}

bool zest_logger_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_variable);
    return variable_is_good;
}

void zest_logger_refuse(const char *reason) {
    zest_log_error("%s", reason);
    if (zest_setting_number(ZEST_SETTING_LOG) == ZEST_LOG_QUIET)
        fprintf(stderr, "zest: error: %s\n", reason);
}

ur_result_t urAdapterSetLoggerCallback(ur_adapter_handle_t adapter, ur_logger_callback_t callback,
                                       void *data, ur_logger_level_t level) {
    (void)adapter;
    pthread_mutex_lock(&subscriber_mutex);
    current_subscriber = (subscriber){callback, data, level};
    pthread_mutex_unlock(&subscriber_mutex);
    return UR_RESULT_SUCCESS;
}

ur_result_t urAdapterSetLoggerCallbackLevel(ur_adapter_handle_t adapter, ur_logger_level_t level) {
    (void)adapter;
    pthread_mutex_lock(&subscriber_mutex);
    current_subscriber.level = level;
    pthread_mutex_unlock(&subscriber_mutex);
    return UR_RESULT_SUCCESS;
}
