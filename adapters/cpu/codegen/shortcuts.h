/* Inline forms of the commonest math functions, for ordinary arguments. SLEEF's are either far more
 * accurate than OpenCL asks, and five times slower, or cost as much again to call as to run. */
#pragma once

#include "cpu/codegen/build.h"

typedef struct zest_shortcut {
    LLVMValueRef result;
    LLVMValueRef ordinary; /* the lanes where the result is right, or NULL for all */
} zest_shortcut;

/* The arguments are vectors of floats or doubles, and the processor has fused multiply-add.
 * The result is NULL for a function that has no shortcut. */
zest_shortcut zest_take_shortcut(zest_build *build, zest_math function,
                                 const LLVMValueRef *arguments);
