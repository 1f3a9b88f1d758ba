/* The floating-point functions of OpenCL.std, as tables: LLVM's intrinsics, the target's functions,
 * and our formulas. The last two run on each component, and on halves as floats. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"
#include "compiler/emit/formulas.h"

#include <math.h>
#include <spirv/unified1/OpenCL.std.h>
#include <string.h>

enum { FIRST = FIRST_EXTENDED_OPERAND };

static const struct {
    uint32_t key;
    unsigned arity;
    const char *name;
} intrinsics[] = {
    {OpenCLstd_Fabs, 1, "llvm.fabs"},
    {OpenCLstd_Sqrt, 1, "llvm.sqrt"},
    {OpenCLstd_Ceil, 1, "llvm.ceil"},
    {OpenCLstd_Floor, 1, "llvm.floor"},
    {OpenCLstd_Trunc, 1, "llvm.trunc"},
    {OpenCLstd_Rint, 1, "llvm.rint"},
    {OpenCLstd_Round, 1, "llvm.round"},
    {OpenCLstd_Copysign, 2, "llvm.copysign"},
    {OpenCLstd_Fmin, 2, "llvm.minnum"},
    {OpenCLstd_Fmax, 2, "llvm.maxnum"},
    {OpenCLstd_FMin_common, 2, "llvm.minnum"},
    {OpenCLstd_FMax_common, 2, "llvm.maxnum"},
    {OpenCLstd_Fma, 3, "llvm.fma"},
    {OpenCLstd_Mad, 3, "llvm.fmuladd"},
};

typedef struct function {
    uint32_t key;
    /* A letter for each operand: x like the result, n an integer, X or N a pointer to one. */
    const char *operands;
    zest_math supplied;
    formula *formula; /* if the target does not supply it */
    bool takes_halves;
} function;

#define SUPPLIED(Name, name, operands) {OpenCLstd_##Name, operands, ZEST_MATH_##name}
#define FORMULA(Name, name, operands) {OpenCLstd_##Name, operands, .formula = formula_##name}
#define EXACT(Name, name, operands) {OpenCLstd_##Name, operands, .formula = formula_##name, true}

// clang-format off
static const function functions[] = {
    SUPPLIED(Acos, acos, "x"), SUPPLIED(Acosh, acosh, "x"), FORMULA(Acospi, acospi, "x"),
    SUPPLIED(Asin, asin, "x"), SUPPLIED(Asinh, asinh, "x"), FORMULA(Asinpi, asinpi, "x"),
    SUPPLIED(Atan, atan, "x"), SUPPLIED(Atanh, atanh, "x"), FORMULA(Atanpi, atanpi, "x"),
    SUPPLIED(Atan2, atan2, "xx"), FORMULA(Atan2pi, atan2pi, "xx"), FORMULA(Sincos, sincos, "xX"),
    SUPPLIED(Cos, cos, "x"), SUPPLIED(Cosh, cosh, "x"), FORMULA(Cospi, cospi, "x"),
    SUPPLIED(Sin, sin, "x"), SUPPLIED(Sinh, sinh, "x"), FORMULA(Sinpi, sinpi, "x"),
    SUPPLIED(Tan, tan, "x"), SUPPLIED(Tanh, tanh, "x"), FORMULA(Tanpi, tanpi, "x"),

    SUPPLIED(Exp, exp, "x"), SUPPLIED(Exp2, exp2, "x"), SUPPLIED(Exp10, exp10, "x"),
    SUPPLIED(Log, log, "x"), SUPPLIED(Log2, log2, "x"), SUPPLIED(Log10, log10, "x"),
    SUPPLIED(Expm1, expm1, "x"), SUPPLIED(Log1p, log1p, "x"), SUPPLIED(Hypot, hypot, "xx"),
    FORMULA(Pow, pow, "xx"), FORMULA(Pown, pown, "xn"), FORMULA(Powr, powr, "xx"),
    SUPPLIED(Rsqrt, rsqrt, "x"), SUPPLIED(Cbrt, cbrt, "x"), FORMULA(Rootn, rootn, "xn"),
    SUPPLIED(Erf, erf, "x"), SUPPLIED(Erfc, erfc, "x"), SUPPLIED(Tgamma, tgamma, "x"),
    SUPPLIED(Lgamma, lgamma, "x"), FORMULA(Lgamma_r, lgamma_r, "xN"),

    SUPPLIED(Fmod, fmod, "xx"), SUPPLIED(Remainder, remainder, "xx"), FORMULA(Remquo, remquo, "xxN"),
    FORMULA(Frexp, frexp, "xN"), FORMULA(Ldexp, ldexp, "xn"), FORMULA(Ilogb, ilogb, "x"),
    FORMULA(Logb, logb, "x"), EXACT(Fract, fract, "xX"), EXACT(Modf, modf, "xX"),
    EXACT(Fdim, fdim, "xx"), EXACT(Maxmag, maxmag, "xx"), EXACT(Minmag, minmag, "xx"),
    EXACT(Nextafter, nextafter, "xx"), EXACT(FClamp, clamp, "xxx"), EXACT(Step, step, "xx"),
    EXACT(Sign, sign, "x"), FORMULA(Degrees, degrees, "x"), FORMULA(Radians, radians, "x"),
    FORMULA(Mix, mix, "xxx"), FORMULA(Smoothstep, smoothstep, "xxx"),

    SUPPLIED(Native_cos, native_cos, "x"), SUPPLIED(Native_sin, native_sin, "x"),
    FORMULA(Native_tan, native_tan, "x"), FORMULA(Native_powr, native_powr, "xx"),
    SUPPLIED(Native_exp2, native_exp2, "x"), FORMULA(Native_exp, native_exp, "x"),
    FORMULA(Native_exp10, native_exp10, "x"), SUPPLIED(Native_log2, native_log2, "x"),
    FORMULA(Native_log, native_log, "x"), FORMULA(Native_log10, native_log10, "x"),
    SUPPLIED(Native_rsqrt, native_rsqrt, "x"), FORMULA(Native_sqrt, sqrt, "x"),
    FORMULA(Native_divide, divide, "xx"), FORMULA(Native_recip, recip, "x"),

    /* The half_ forms have bounds over the whole range, which not every native form meets. */
    SUPPLIED(Half_cos, cos, "x"), SUPPLIED(Half_sin, sin, "x"), SUPPLIED(Half_tan, tan, "x"),
    SUPPLIED(Half_exp2, native_exp2, "x"), FORMULA(Half_exp, native_exp, "x"),
    FORMULA(Half_exp10, native_exp10, "x"), FORMULA(Half_log2, half_log2, "x"),
    FORMULA(Half_log, half_log, "x"), FORMULA(Half_log10, half_log10, "x"),
    FORMULA(Half_powr, powr, "xx"), SUPPLIED(Half_rsqrt, rsqrt, "x"), FORMULA(Half_sqrt, sqrt, "x"),
    FORMULA(Half_divide, divide, "xx"), FORMULA(Half_recip, recip, "x"),
};
// clang-format on

static LLVMValueRef evaluate_scalar(translator *t, const function *row, formula_values *v) {
    LLVMTypeRef type = LLVMTypeOf(v->x);
    LLVMValueRef *given[] = {&v->x, &v->y, &v->z};
    bool widens = type == t->f16 && !row->takes_halves;
    for (size_t i = 0; widens && i < ZEST_COUNT(given); i++)
        if (*given[i] && LLVMTypeOf(*given[i]) == type)
            *given[i] = cast(t, LLVMFPExt, *given[i], t->f32);
    LLVMValueRef result =
        row->formula ? row->formula(t, v)
                     : math_call(t, row->supplied, (LLVMValueRef[]){v->x, v->y}, v->y ? 2 : 1);
    if (widens && v->second && LLVMTypeOf(v->second) == t->f32)
        v->second = cast(t, LLVMFPTrunc, v->second, type);
    return widens && LLVMTypeOf(result) == t->f32 ? cast(t, LLVMFPTrunc, result, type) : result;
}

static LLVMValueRef gather(translator *t, LLVMValueRef whole, LLVMTypeRef shape, unsigned index,
                           LLVMValueRef part) {
    if (!whole) whole = LLVMGetPoison(shaped_like(shape, LLVMTypeOf(part)));
    return with_component(t, whole, index, part);
}

static LLVMValueRef evaluate(translator *t, const function *row, formula_values *whole) {
    LLVMTypeRef shape = LLVMTypeOf(whole->x);
    LLVMValueRef result = NULL;
    spend(t, 8UL * component_count(shape));
    for (unsigned i = 0; i < component_count(shape); i++) {
        formula_values v = {component(t, whole->x, i), whole->y ? component(t, whole->y, i) : NULL,
                            whole->z ? component(t, whole->z, i) : NULL};
        result = gather(t, result, shape, i, evaluate_scalar(t, row, &v));
        if (v.second) whole->second = gather(t, whole->second, shape, i, v.second);
    }
    return result;
}

LLVMValueRef emit_remainder(translator *t, LLVMValueRef x, LLVMValueRef y) {
    return evaluate(t, FIND_ROW(functions, OpenCLstd_Fmod), &(formula_values){x, y});
}

/* Compilers pass a scalar for a vector where OpenCL C allows one, as in fmax(v, 0.0f). */
static LLVMValueRef read_broadcast(translator *t, uint32_t index, LLVMTypeRef type) {
    if (is_vector(LLVMTypeOf(read_value(t, index, KIND_NUMBER)))) return read_typed(t, index, type);
    return broadcast(t, read_typed(t, index, zest_ir_scalar_type(type)), type);
}

/* Only floats have fast forms. */
static uint32_t accurate_form(uint32_t number) {
    static const uint32_t forms[] = {OpenCLstd_Cos,   OpenCLstd_Native_divide,
                                     OpenCLstd_Exp,   OpenCLstd_Exp2,
                                     OpenCLstd_Exp10, OpenCLstd_Log,
                                     OpenCLstd_Log2,  OpenCLstd_Log10,
                                     OpenCLstd_Powr,  OpenCLstd_Native_recip,
                                     OpenCLstd_Rsqrt, OpenCLstd_Sin,
                                     OpenCLstd_Sqrt,  OpenCLstd_Tan};
    if (number < OpenCLstd_Half_cos || number > OpenCLstd_Native_tan) return number;
    return forms[(number - OpenCLstd_Half_cos) % ZEST_COUNT(forms)];
}

static LLVMValueRef call_function(translator *t, const function *row) {
    LLVMTypeRef type = row->key == OpenCLstd_Ilogb ? LLVMTypeOf(read_value(t, FIRST, KIND_FLOAT))
                                                   : read_result_type(t, KIND_FLOAT);
    LLVMValueRef given[3] = {0};
    uint32_t count = strspn(row->operands, "xn");
    for (uint32_t i = 0; i < count; i++)
        given[i] = read_broadcast(t, FIRST + i,
                                  row->operands[i] == 'x' ? type : shaped_like(type, t->i32));
    formula_values values = {given[0], given[1], given[2]};
    LLVMValueRef result = evaluate(t, row, &values);
    if (values.second)
        store(t, values.second, read_address(t, FIRST + count), bits_of(values.second) / 8);
    return result;
}

static LLVMValueRef quiet_nan(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_FLOAT);
    LLVMValueRef bits = as_integer(t, zest_ir_real(type, NAN));
    LLVMValueRef code =
        resize(t, read_shaped(t, FIRST, KIND_INTEGER, type), LLVMTypeOf(bits), false);
    return cast(t, LLVMBitCast, binary(t, LLVMOr, bits, code), type);
}

LLVMValueRef emit_opencl_math(translator *t, uint32_t number) {
    if (number == OpenCLstd_Nan) return quiet_nan(t);
    if (type_bits(read_result_type(t, KIND_NUMBER)) == 64) number = accurate_form(number);
    __auto_type intrinsic = FIND_ROW(intrinsics, number);
    if (intrinsic) {
        LLVMValueRef given[3];
        for (unsigned i = 0; i < intrinsic->arity; i++)
            given[i] = read_broadcast(t, FIRST + i, read_result_type(t, KIND_FLOAT));
        return emit_relaxed(t, overloaded(t, intrinsic->name, given, intrinsic->arity));
    }
    const function *row = FIND_ROW(functions, number);
    return row ? call_function(t, row) : NULL;
}
