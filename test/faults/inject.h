/* Stands between Zest and both the Level Zero loader and malloc, to count calls and fail them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_CALL,        /* Level Zero call number `at` fails */
    FAULT_LOST_DEVICE, /* that call and all later ones find the device lost */
    FAULT_MISSING,     /* the driver lacks function number `at` */
    FAULT_ALLOCATION,  /* Zest's allocation number `at` fails */
} fault_kind;

enum { MAX_FUNCTIONS = 256 };

/* In memory that a trial shares with its parent. */
typedef struct trial {
    fault_kind kind;
    long at;
    atomic_long calls, allocations;
    atomic_long live_objects, live_allocations; /* Level Zero's, and the plugin's */
    atomic_bool function_used[MAX_FUNCTIONS];
    atomic_bool injected;
    char victim[128];
    bool reported_error, right_results;
} trial;

/* LLVM cannot survive a failed allocation, so only those of the driver's C functions fail. This
 * reads their places from a list in the format of `nm -S`. False if there is none. */
bool inject_learn_driver(const char *path);

void inject_start(trial *shared);
