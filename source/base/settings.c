#include "base/settings.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SWITCH "0|1"
#define NUMBER "NUMBER"
#define TEXT "TEXT"
#define CHOICE(words) words

const zest_setting_row zest_setting_rows[ZEST_SETTING_COUNT] = {
#define X(name, values, fallback, help) {"ZEST_" #name, values, fallback, help},
    ZEST_SETTINGS(X)
#undef X
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static const char *texts[ZEST_SETTING_COUNT];
static uint64_t numbers[ZEST_SETTING_COUNT];
static char problem[256];

static bool parse(const char *values, const char *text, uint64_t *out_number) {
    if (!strcmp(values, TEXT)) return true;
    if (!strcmp(values, NUMBER)) {
        char *end;
        errno = 0;
        *out_number = strtoull(text, &end, 10);
        return isdigit((unsigned char)*text) && !*end && !errno && *out_number <= UINT32_MAX;
    }
    for (*out_number = 0; *values; ++*out_number) {
        size_t length = strcspn(values, "|");
        if (length == strlen(text) && !strncmp(values, text, length)) return true;
        values += length + (values[length] == '|');
    }
    return false;
}

static void read_environment(void) {
    for (int i = 0; i < ZEST_SETTING_COUNT; i++) {
        const zest_setting_row *row = &zest_setting_rows[i];
        texts[i] = getenv(row->variable);
        if (texts[i] && *texts[i]) {
            if (parse(row->values, texts[i], &numbers[i])) continue;
            if (!*problem)
                snprintf(problem, sizeof problem, "%s is \"%.64s\"; expected %s", row->variable,
                         texts[i], row->values);
        }
        texts[i] = row->fallback;
        parse(row->values, texts[i], &numbers[i]);
    }
}

uint64_t zest_setting_number(zest_setting setting) {
    pthread_once(&once, read_environment);
    return numbers[setting];
}

const char *zest_setting_text(zest_setting setting) {
    pthread_once(&once, read_environment);
    return texts[setting];
}

const char *zest_settings_problem(void) {
    pthread_once(&once, read_environment);
    return *problem ? problem : NULL;
}
