#include "cpu/codegen/loader.h"

#include "base/array.h"
#include "base/log.h"
#include "cpu/codegen/host.h"

#include <dlfcn.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <pthread.h>
#include <string.h>

/* Conversions that the compiler's static runtime has, where dlsym cannot find them. */
#define CONVERSIONS(X) X(__extendhfsf2) X(__extendhfdf2) X(__truncsfhf2) X(__truncdfhf2)
#define X(name) void name(void);
CONVERSIONS(X)
#undef X

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LLVMOrcLLJITRef linker;
/* LLVM's C API can empty a library but not remove it, so empty ones are used again. */
static ZEST_ARRAY(LLVMOrcJITDylibRef) spare_libraries;

static uintptr_t find_function(const char *wanted) {
#define X(name)                                                                                    \
    if (strcmp(wanted, #name) == 0) return (uintptr_t)(name);
    CONVERSIONS(X)
#undef X
    return (uintptr_t)dlsym(RTLD_DEFAULT, wanted);
}

static LLVMErrorRef define_imports(LLVMOrcDefinitionGeneratorRef generator, void *context,
                                   LLVMOrcLookupStateRef *state, LLVMOrcLookupKind kind,
                                   LLVMOrcJITDylibRef library, LLVMOrcJITDylibLookupFlags flags,
                                   LLVMOrcCLookupSet imports, size_t count) {
    (void)generator, (void)context, (void)state, (void)kind, (void)flags;
    for (size_t i = 0; i < count; i++) {
        uintptr_t address = find_function(LLVMOrcSymbolStringPoolEntryStr(imports[i].Name));
        if (!address) continue;
        LLVMOrcRetainSymbolStringPoolEntry(imports[i].Name);
        LLVMOrcCSymbolMapPair symbol = {imports[i].Name,
                                        {address, {LLVMJITSymbolGenericFlagsExported}}};
        LLVMErrorRef error = LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(&symbol, 1));
        if (error) return error;
    }
    return NULL;
}

static void report(void *context, LLVMErrorRef error) {
    (void)context;
    char *text = LLVMGetErrorMessage(error);
    zest_log_error("the kernel's code cannot be loaded: %s", text);
    LLVMDisposeErrorMessage(text);
}

static LLVMErrorRef take_library_locked(LLVMOrcJITDylibRef *out_library) {
    if (!linker) {
        (void)zest_host();
        LLVMErrorRef error = LLVMOrcCreateLLJIT(&linker, NULL);
        if (error) return error;
        LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(linker), report,
                                                NULL);
    }
    if (spare_libraries.count) {
        *out_library = spare_libraries.items[--spare_libraries.count];
        return NULL;
    }
    *out_library =
        LLVMOrcExecutionSessionCreateBareJITDylib(LLVMOrcLLJITGetExecutionSession(linker), "");
    LLVMOrcJITDylibAddGenerator(*out_library,
                                LLVMOrcCreateCustomCAPIDefinitionGenerator(define_imports, 0, 0));
    return NULL;
}

static void release_library_locked(LLVMOrcJITDylibRef library) {
    LLVMErrorRef error = LLVMOrcJITDylibClear(library);
    if (error)
        LLVMConsumeError(error);
    else
        (void)zest_array_push(&spare_libraries, library);
}

static void receive_entry(LLVMErrorRef error, LLVMOrcCSymbolMapPairs symbols, size_t count,
                          void *code) {
    (void)count;
    if (error)
        report(NULL, error);
    else
        ((zest_code *)code)->entry = (void (*)(void))(uintptr_t)symbols[0].Sym.Address;
}

/* The linker has no threads of its own, so the answer comes before this returns. */
static void look_up_entry_locked(zest_code *code) {
    LLVMOrcCJITDylibSearchOrderElement order = {code->library,
                                                LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement entry = {LLVMOrcLLJITMangleAndIntern(linker, ZEST_ENTRY_NAME),
                                      LLVMOrcSymbolLookupFlagsRequiredSymbol};
    LLVMOrcExecutionSessionLookup(LLVMOrcLLJITGetExecutionSession(linker), LLVMOrcLookupKindStatic,
                                  &order, 1, &entry, 1, receive_entry, code);
}

ze_result_t zest_code_load(const void *object, size_t size, zest_code *out_code) {
    zest_code code = {0};
    pthread_mutex_lock(&lock);
    LLVMErrorRef error = take_library_locked(&code.library);
    if (!error)
        error = LLVMOrcLLJITAddObjectFile(
            linker, code.library, LLVMCreateMemoryBufferWithMemoryRangeCopy(object, size, ""));
    if (error)
        report(NULL, error);
    else
        look_up_entry_locked(&code);
    if (code.library && !code.entry) release_library_locked(code.library);
    pthread_mutex_unlock(&lock);
    *out_code = code;
    return code.entry ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
}

void zest_code_unload(const zest_code *code) {
    pthread_mutex_lock(&lock);
    release_library_locked(code->library);
    pthread_mutex_unlock(&lock);
}
