#include "compiler/ir.h"

#include "base/log.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>

static const char *const primitive_names[] = {"",
#define X(NAME, name) #name,
                                              ZEST_PRIMITIVES(X)
#undef X
};

static const char *const math_names[] = {
#define X(name, arity) #name,
    ZEST_MATH_FUNCTIONS(X)
#undef X
#define X(name) ("native_" #name),
        ZEST_NATIVE_MATH_FUNCTIONS(X)
#undef X
};

/* The position in `names` of the word after `prefix` in the callee's name, or `count`. */
static size_t find_callee(LLVMValueRef value, const char *prefix, const char *const *names,
                          size_t count) {
    if (LLVMIsACallInst(value)) value = LLVMGetCalledValue(value);
    if (!LLVMIsAFunction(value)) return count;
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    if (length <= strlen(prefix) || memcmp(name, prefix, strlen(prefix)) != 0) return count;
    name += strlen(prefix);
    length = strcspn(name, ".");
    size_t i = 0;
    while (i < count && (strncmp(names[i], name, length) != 0 || names[i][length])) i++;
    return i;
}

zest_primitive zest_primitive_of(LLVMValueRef value) {
    size_t found = find_callee(value, "zest.", primitive_names, ZEST_PRIMITIVE_COUNT);
    return found == ZEST_PRIMITIVE_COUNT ? ZEST_PRIMITIVE_NONE : (zest_primitive)found;
}

const char *zest_primitive_name(zest_primitive primitive) {
    return primitive_names[primitive];
}

zest_math zest_math_of(LLVMValueRef value) {
    return (zest_math)find_callee(value, "zest.math.", math_names, ZEST_MATH_COUNT);
}

const char *zest_math_name(zest_math function) {
    return math_names[function];
}

unsigned zest_ir_constant_argument(LLVMValueRef call, unsigned index) {
    return (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(call, index));
}

static LLVMModuleRef module_of(LLVMBuilderRef builder) {
    return LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
}

static LLVMValueRef call(LLVMBuilderRef builder, LLVMValueRef function, LLVMValueRef *arguments,
                         size_t count) {
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, arguments, count,
                          "");
}

LLVMValueRef zest_ir_intrinsic(LLVMBuilderRef builder, const char *name, LLVMTypeRef *types,
                               size_t type_count, LLVMValueRef *arguments, size_t argument_count) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    return call(builder, LLVMGetIntrinsicDeclaration(module_of(builder), id, types, type_count),
                arguments, argument_count);
}

LLVMValueRef zest_ir_call(LLVMBuilderRef builder, const char *name, LLVMTypeRef result,
                          LLVMValueRef *arguments, size_t argument_count) {
    LLVMValueRef function = LLVMGetNamedFunction(module_of(builder), name);
    if (!function) {
        LLVMTypeRef types[ZEST_IR_MAX_ARGUMENTS];
        for (size_t i = 0; i < argument_count; i++) types[i] = LLVMTypeOf(arguments[i]);
        function = LLVMAddFunction(module_of(builder), name,
                                   LLVMFunctionType(result, types, argument_count, false));
    }
    return call(builder, function, arguments, argument_count);
}

void zest_ir_add_attribute(LLVMValueRef function, int index, const char *name, uint64_t value) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(context, kind, value));
}

LLVMTypeRef zest_ir_scalar_type(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

bool zest_ir_is_float(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(zest_ir_scalar_type(type));
    return kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind || kind == LLVMFloatTypeKind ||
           kind == LLVMDoubleTypeKind;
}

static LLVMValueRef splat(LLVMTypeRef type, LLVMValueRef scalar) {
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind) return scalar;
    LLVMTypeRef i32 = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
    LLVMValueRef first = LLVMConstVector(&scalar, 1);
    return LLVMConstShuffleVector(first, first,
                                  LLVMConstNull(LLVMVectorType(i32, LLVMGetVectorSize(type))));
}

LLVMValueRef zest_ir_int(LLVMTypeRef type, int64_t value) {
    LLVMTypeRef scalar = zest_ir_scalar_type(type);
    unsigned bits = LLVMGetIntTypeWidth(scalar);
    uint64_t mask = bits < 64 ? (1ULL << bits) - 1 : ~0ULL;
    return splat(type, LLVMConstInt(scalar, (uint64_t)value & mask, bits > 64));
}

LLVMValueRef zest_ir_real(LLVMTypeRef type, double value) {
    return splat(type, LLVMConstReal(zest_ir_scalar_type(type), value));
}

LLVMValueRef zest_fold_identity(zest_fold fold, LLVMTypeRef type) {
    if (zest_ir_is_float(type)) {
        if (fold == ZEST_FOLD_MIN) return zest_ir_real(type, INFINITY);
        if (fold == ZEST_FOLD_MAX) return zest_ir_real(type, -INFINITY);
        return zest_ir_real(type, fold == ZEST_FOLD_MUL);
    }
    int64_t largest = INT64_MAX >> (64 - LLVMGetIntTypeWidth(zest_ir_scalar_type(type)));
    switch (fold) {
    case ZEST_FOLD_MUL: return zest_ir_int(type, 1);
    case ZEST_FOLD_MIN: return zest_ir_int(type, largest);
    case ZEST_FOLD_MAX: return zest_ir_int(type, ~largest);
    case ZEST_FOLD_UNSIGNED_MIN:
    case ZEST_FOLD_AND: return LLVMConstAllOnes(type);
    default: return LLVMConstNull(type);
    }
}

LLVMValueRef zest_fold_combine(LLVMBuilderRef builder, zest_fold fold, LLVMValueRef a,
                               LLVMValueRef b) {
    static const struct {
        LLVMOpcode opcode;
        const char *intrinsic;
    } steps[][2] = {
        /* For integers, then for floating point. */
        [ZEST_FOLD_ADD] = {{LLVMAdd}, {LLVMFAdd}},
        [ZEST_FOLD_MUL] = {{LLVMMul}, {LLVMFMul}},
        [ZEST_FOLD_MIN] = {{.intrinsic = "llvm.smin"}, {.intrinsic = "llvm.minnum"}},
        [ZEST_FOLD_MAX] = {{.intrinsic = "llvm.smax"}, {.intrinsic = "llvm.maxnum"}},
        [ZEST_FOLD_UNSIGNED_MIN] = {{.intrinsic = "llvm.umin"}},
        [ZEST_FOLD_UNSIGNED_MAX] = {{.intrinsic = "llvm.umax"}},
        [ZEST_FOLD_AND] = {{LLVMAnd}},
        [ZEST_FOLD_OR] = {{LLVMOr}},
        [ZEST_FOLD_XOR] = {{LLVMXor}},
    };
    LLVMTypeRef type = LLVMTypeOf(a);
    const __typeof__(**steps) *step = &steps[fold][zest_ir_is_float(type)];
    return step->intrinsic
               ? zest_ir_intrinsic(builder, step->intrinsic, ZEST_TYPES(type), ZEST_VALUES(a, b))
               : LLVMBuildBinOp(builder, step->opcode, a, b, "");
}

static _Thread_local jmp_buf *fatal_exit;

/* LLVM ends the process if this returns. */
static void on_fatal_error(const char *reason) {
    zest_log_error("LLVM failed: %s", reason);
    if (fatal_exit) longjmp(*fatal_exit, 1);
}

static void install_fatal_handler(void) {
    LLVMInstallFatalErrorHandler(on_fatal_error);
}

static void on_diagnostic(LLVMDiagnosticInfoRef info, void *failed) {
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError) return;
    char *text = LLVMGetDiagInfoDescription(info);
    *(bool *)failed = zest_fail(true, "LLVM failed: %s", text);
    LLVMDisposeMessage(text);
}

static ze_result_t run_in_context(zest_ir_work *work, void *state) {
    bool failed = false;
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, on_diagnostic, &failed);
    ze_result_t result = work(context, state);
    LLVMContextDispose(context);
    return failed ? ZE_RESULT_ERROR_MODULE_BUILD_FAILURE : result;
}

ze_result_t zest_ir_with_context(zest_ir_work *work, void *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fatal_handler);
    jmp_buf here, *outer = fatal_exit;
    volatile ze_result_t result = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    fatal_exit = &here;
    if (!setjmp(here)) result = run_in_context(work, state);
    fatal_exit = outer;
    return result;
}

ze_result_t zest_ir_run_passes(LLVMModuleRef module, const char *pipeline,
                               LLVMTargetMachineRef machine) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, pipeline, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error) return ZE_RESULT_SUCCESS;
    char *text = LLVMGetErrorMessage(error);
    zest_log_error("LLVM's passes failed: %s", text);
    LLVMDisposeErrorMessage(text);
    return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
}

ze_result_t zest_ir_verify(LLVMModuleRef module) {
    char *text = NULL;
    bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &text);
    if (broken) zest_log_error("the kernel is not valid: %s", text);
    LLVMDisposeMessage(text);
    return broken ? ZE_RESULT_ERROR_MODULE_BUILD_FAILURE : ZE_RESULT_SUCCESS;
}
