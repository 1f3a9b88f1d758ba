/* What the files of the translator offer each other, in the order of the folder. Each function
 * named after a family of instructions translates the one at hand, or returns false if it is not
 * theirs. */
#pragma once

#include "compiler/emit/translator.h"

/* arithmetic.c */
bool emit_arithmetic(translator *t);
/* Gives a floating-point instruction the fast-math flags of the result at hand. */
LLVMValueRef emit_relaxed(translator *t, LLVMValueRef value);
LLVMValueRef emit_dot(translator *t, LLVMValueRef a, LLVMValueRef b);

/* atomic.c */
bool emit_atomic(translator *t);
void emit_barrier(translator *t, zest_scope scope);
unsigned emit_sync_scope(translator *t, zest_scope scope);

/* call.c */
bool emit_call(translator *t);
/* The function as reached by `path`. It is translated later. */
instance *emit_instance(translator *t, zest_symbol function, const chain *path);

/* collective.c */
bool emit_collective(translator *t);

/* composite.c */
bool emit_composite(translator *t);
LLVMValueRef emit_construction(translator *t);

/* conversion.c */
bool emit_conversion(translator *t);
LLVMValueRef emit_saturation(translator *t, LLVMValueRef value, bool from_signed, LLVMTypeRef type,
                             bool to_signed);
LLVMValueRef emit_float_conversion(translator *t, LLVMValueRef value, LLVMTypeRef type,
                                   uint32_t rounding);

/* function.c */
void emit_function(translator *t, instance *function);
void emit_instruction(translator *t);

/* geometry.c, integer.c, math.c and opencl.c. `number` is an instruction of OpenCL.std, and the
 * result is NULL if it is not theirs. */
LLVMValueRef emit_opencl_geometry(translator *t, uint32_t number);
LLVMValueRef emit_opencl_integer(translator *t, uint32_t number);
LLVMValueRef emit_opencl_math(translator *t, uint32_t number);
bool emit_extended(translator *t);
bool emit_integer(translator *t);
LLVMValueRef emit_remainder(translator *t, LLVMValueRef x, LLVMValueRef y);
enum { FIRST_EXTENDED_OPERAND = 5 };

/* memory.c */
bool emit_memory(translator *t);
/* A private copy of what `source` points to. */
LLVMValueRef emit_copy(translator *t, LLVMValueRef source, unsigned source_alignment,
                       const zest_type *type, unsigned alignment);

/* position.c */
LLVMValueRef emit_position(translator *t, zest_primitive which, unsigned axis);
LLVMValueRef emit_lane(translator *t);
LLVMValueRef emit_sub_group_size(translator *t); /* the largest, as a constant */
LLVMValueRef emit_group_size(translator *t);
LLVMValueRef emit_linear_local_id(translator *t);
/* A ballot as SPIR-V has it, four 32-bit words. */
LLVMValueRef emit_ballot_vector(translator *t, LLVMValueRef lanes);
LLVMValueRef emit_built_in(translator *t, SpvBuiltIn which, LLVMTypeRef type);

/* print.c */
LLVMValueRef emit_printf(translator *t);
/* Prints like printf to standard error, fails the launch and stops the work-item. */
void emit_failure(translator *t, const char *format, LLVMValueRef *arguments, size_t count);

/* value.c: makes a constant or variable of the module available to the function at hand. */
void emit_module_value(translator *t, uint32_t id);
