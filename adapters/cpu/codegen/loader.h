/* Makes an object file executable in this process. Safe from any thread. */
#pragma once

#include <level_zero/ze_api.h>
#include <llvm-c/Orc.h>

#define ZEST_ENTRY_NAME "zest.entry"

typedef struct zest_code {
    void (*entry)(void);
    LLVMOrcJITDylibRef library;
} zest_code;

/* Copies the object, which defines ZEST_ENTRY_NAME. */
ze_result_t zest_code_load(const void *object, size_t size, zest_code *out_code);
void zest_code_unload(const zest_code *code);
