/* The floating-point functions of OpenCL.std that no target supplies, built from those that it
 * does. Each takes the scalars x, y and z, which are floats or doubles unless it says otherwise. A
 * function with a second result leaves it in `second`. */
#pragma once

#include "compiler/emit/translator.h"

typedef struct formula_values {
    LLVMValueRef x, y, z, second;
} formula_values;

typedef LLVMValueRef formula(translator *t, formula_values *v);

/* Transcendental functions. */
formula formula_acospi, formula_asinpi, formula_atanpi, formula_atan2pi, formula_sinpi,
    formula_cospi, formula_tanpi, formula_sincos, formula_pow, formula_powr, formula_remquo,
    formula_lgamma_r;
/* These take a 32-bit integer y. */
formula formula_pown, formula_rootn, formula_ldexp;

/* Fast functions of floats. */
formula formula_native_exp, formula_native_exp10, formula_native_log, formula_native_log10,
    formula_native_powr, formula_native_tan, formula_half_log, formula_half_log2,
    formula_half_log10;

/* These take halves too. */
formula formula_fdim, formula_fract, formula_modf, formula_maxmag, formula_minmag,
    formula_nextafter, formula_clamp, formula_step, formula_sign;

/* The rest. Those that divide or take a root may approximate. */
formula formula_frexp, formula_ilogb, formula_logb, formula_degrees, formula_radians, formula_mix,
    formula_smoothstep, formula_divide, formula_recip, formula_sqrt;
