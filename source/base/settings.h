/* Every environment variable that Zest defines. The table also feeds `zest --help`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* X(name after ZEST_, kind, default, help). Kinds: SWITCH (0 or 1), NUMBER, TEXT, or
 * CHOICE("a|b"), whose number is the position of the chosen word. */
#define ZEST_SETTINGS(X)                                                                           \
    X(LOG, CHOICE("debug|info|warning|error|quiet"), "quiet",                                      \
      "The least severe messages to print to standard error")                                      \
    X(DEVICE, CHOICE("all|cpu|nvidia"), "all", "The devices that Zest's driver exposes")           \
    X(CPU_AS_GPU, SWITCH, "0", "The CPU device reports type GPU")                                  \
    X(CPU_ISA, CHOICE("sse2|sse4|avx2|avx512"), "avx512",                                          \
      "The widest instruction set that kernels may use on the CPU")                                \
    X(HIDE_EXTENSIONS, SWITCH, "0",                                                                \
      "The driver hides its optional extensions, so that the plugin's fallbacks run")              \
    X(IMITATE_INTEL, SWITCH, "0",                                                                  \
      "The driver takes on the limits of Intel's GPUs, and refuses what goes wrong on them")       \
    X(PRIMARY_BY_DEFAULT, SWITCH, "0",                                                             \
      "Kernels that name no sub-group size run at the primary size")                               \
    X(BATCH, SWITCH, "1",                                                                          \
      "A busy queue gathers launches, on drivers that do not do so themselves")                    \
    X(POOL_MEGABYTES, NUMBER, "256",                                                               \
      "The unused memory that each pool keeps; 0 turns pooling off")                               \
    X(CACHE_DIR, TEXT, "", "The kernel cache's folder, in place of $XDG_CACHE_HOME/zest")          \
    X(CACHE_MEGABYTES, NUMBER, "512", "The kernel cache's size limit; 0 turns the cache off")

typedef enum zest_setting {
#define X(name, ...) ZEST_SETTING_##name,
    ZEST_SETTINGS(X)
#undef X
        ZEST_SETTING_COUNT
} zest_setting;

typedef struct zest_setting_row {
    const char *variable;
    const char *values; /* words separated by '|', or "NUMBER", or "TEXT" */
    const char *fallback;
    const char *help;
} zest_setting_row;

extern const zest_setting_row zest_setting_rows[ZEST_SETTING_COUNT];

/* The environment is read once, at the first of these calls, from any thread.
 * A setting with a bad value has its default. */
uint64_t zest_setting_number(zest_setting setting);
const char *zest_setting_text(zest_setting setting);

/* A message that names the first bad value, or NULL. Initialisation must fail with it. */
const char *zest_settings_problem(void);
