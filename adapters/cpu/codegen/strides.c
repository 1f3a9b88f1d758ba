/* Values that are not varying are computed in scalars, once for each row that needs it, together
 * with the checks of their guessed strides. */
#include "cpu/codegen/gang.h"

/* The first lane may be inactive, and then it breaks the promises that the flags make. */
static void drop_promises(LLVMValueRef copy) {
    switch (LLVMGetInstructionOpcode(copy)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMTrunc: LLVMSetNSW(copy, false), LLVMSetNUW(copy, false); break;
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMLShr:
    case LLVMAShr: LLVMSetExact(copy, false); break;
    case LLVMGetElementPtr: LLVMGEPSetNoWrapFlags(copy, 0); break;
    default: break;
    }
}

/* Lanes that are not active must not trap either. */
static void guard_divisor(zest_build *build, LLVMValueRef copy) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(copy);
    bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
    if (!is_signed && opcode != LLVMUDiv && opcode != LLVMURem) return;
    LLVMValueRef dividend = LLVMGetOperand(copy, 0), divisor = LLVMGetOperand(copy, 1);
    if (LLVMIsConstant(divisor) || !is_kind(LLVMTypeOf(copy), LLVMIntegerTypeKind)) return;
    LLVMPositionBuilderBefore(build->ir, copy);
    divisor = LLVMBuildFreeze(build->ir, divisor, "");
    LLVMValueRef traps = compare_to(build, LLVMIntEQ, divisor, 0);
    if (is_signed) {
        LLVMValueRef one = constant_like(dividend, 1);
        LLVMValueRef least =
            operate_by(build, LLVMShl, one, LLVMGetIntTypeWidth(LLVMTypeOf(one)) - 1);
        LLVMValueRef overflows = operate(build, LLVMAnd, compare(build, LLVMIntEQ, dividend, least),
                                         compare_to(build, LLVMIntEQ, divisor, -1));
        traps = operate(build, LLVMOr, traps, LLVMBuildFreeze(build->ir, overflows, ""));
    }
    LLVMSetOperand(copy, 1, choose(build, traps, constant_like(divisor, 1), divisor));
    LLVMPositionBuilderAtEnd(build->ir, LLVMGetInstructionParent(copy));
}

LLVMValueRef zest_copy_for_row(zest_gang *gang, LLVMValueRef instruction, unsigned row) {
    LLVMValueRef copy = zest_copy_instruction(gang, instruction);
    for (unsigned i = 0; i < zest_operand_count(instruction); i++)
        LLVMSetOperand(copy, i, zest_base_of(gang, LLVMGetOperand(instruction, i), row));
    return copy;
}

static bool has_uniform_operands(const zest_gang *gang, LLVMValueRef instruction) {
    for (unsigned i = 0; i < zest_operand_count(instruction); i++)
        if (!zest_is_uniform(shape_of(gang, LLVMGetOperand(instruction, i)))) return false;
    return true;
}

static LLVMValueRef sign_extended_base(zest_gang *gang, LLVMValueRef value, unsigned row,
                                       LLVMTypeRef type) {
    zest_shape shape = shape_of(gang, value);
    if (shape.no_signed_wrap || !shape.widens)
        return LLVMBuildIntCast2(gang->build->ir, zest_base_of(gang, value, row), type, true, "");
    LLVMValueRef a = sign_extended_base(gang, LLVMGetOperand(value, 0), row, type);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode == LLVMTrunc) return a;
    return operate(gang->build, opcode == LLVMOr ? LLVMAdd : opcode, a,
                   sign_extended_base(gang, LLVMGetOperand(value, 1), row, type));
}

/* The instruction for a row, with `replacement` for an operand unless it is NULL. */
static LLVMValueRef evaluate(zest_gang *gang, LLVMValueRef instruction, unsigned row,
                             unsigned operand, LLVMValueRef replacement) {
    zest_build *build = gang->build;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    bool is_uniform = has_uniform_operands(gang, instruction);
    LLVMValueRef copy = zest_copy_for_row(gang, instruction, row), other = NULL;
    if (replacement) LLVMSetOperand(copy, operand, replacement);
    guard_divisor(build, copy);
    if (is_uniform) return copy;

    if (opcode == LLVMOr && LLVMGetIsDisjoint(copy))
        other = operate(build, LLVMAdd, LLVMGetOperand(copy, 0), LLVMGetOperand(copy, 1));
    if (opcode == LLVMSExt || (opcode == LLVMZExt && LLVMGetNNeg(copy)))
        other = sign_extended_base(gang, LLVMGetOperand(instruction, 0), row, LLVMTypeOf(copy));
    if (other)
        LLVMInstructionEraseFromParent(copy);
    else
        drop_promises(copy);
    return other ? other : copy;
}

static LLVMValueRef both(zest_gang *gang, LLVMValueRef a, LLVMValueRef b) {
    if (LLVMIsAConstantInt(a)) return LLVMIsNull(a) ? a : b;
    return operate(gang->build, LLVMAnd, a, b);
}

static LLVMValueRef last_of_row(zest_gang *gang, LLVMValueRef first, zest_shape shape) {
    return operate_by(gang->build, LLVMAdd, first, shape.stride * (gang->columns - 1));
}

static LLVMValueRef check_bits(zest_gang *gang, const zest_node *node, LLVMValueRef differing,
                               LLVMValueRef mask) {
    zest_build *build = gang->build;
    LLVMValueRef unchanged =
        apply(build, "llvm.ctlz", ZEST_VALUES(differing, zest_ir_int(build->i1, false)));
    LLVMValueRef changing = operate(build, LLVMLShr, constant_like(mask, -1), unchanged);
    if (LLVMGetInstructionOpcode(node->value) == LLVMAnd && node->shape.stride)
        mask = LLVMBuildNot(build->ir, mask, "");
    return compare_to(build, LLVMIntEQ, operate(build, LLVMAnd, mask, changing), 0);
}

static LLVMValueRef check_row(zest_gang *gang, const zest_node *node, unsigned row) {
    zest_build *build = gang->build;
    unsigned index = !shape_of(gang, LLVMGetOperand(node->value, 0)).stride;
    LLVMValueRef operand = LLVMGetOperand(node->value, index);
    zest_shape shape = shape_of(gang, operand);
    LLVMValueRef first = zest_base_of(gang, operand, row), last = last_of_row(gang, first, shape);
    if (node->check == ZEST_CHECK_BITS)
        return check_bits(gang, node, operate(build, LLVMXor, first, last),
                          zest_base_of(gang, LLVMGetOperand(node->value, !index), row));

    LLVMValueRef holds = zest_ir_int(build->i1, true);
    if (!(node->check_is_signed ? shape.no_signed_wrap : shape.no_unsigned_wrap))
        holds = compare(build, node->check_is_signed ? LLVMIntSLT : LLVMIntULT,
                        shape.stride > 0 ? first : last, shape.stride > 0 ? last : first);
    if (node->check == ZEST_CHECK_WRAP) return holds;
    LLVMValueRef expected = last_of_row(gang, zest_base_of(gang, node->value, row), node->shape);
    LLVMValueRef actual = evaluate(gang, node->value, row, index, last);
    return both(gang, holds, compare(build, LLVMIntEQ, actual, expected));
}

static bool has_stride_of(const zest_gang *gang, LLVMValueRef operand, zest_shape result) {
    zest_shape shape = shape_of(gang, operand);
    return !shape.varying && shape.stride == result.stride;
}

static void emit_choice(zest_gang *gang, const zest_node *node) {
    zest_build *build = gang->build;
    zest_form *form = form_of(gang, node->value);
    LLVMValueRef condition = zest_narrowest_of(gang, LLVMGetOperand(node->value, 0));
    LLVMValueRef arms[2] = {LLVMGetOperand(node->value, 1), LLVMGetOperand(node->value, 2)};
    LLVMValueRef holds[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef dissent = i ? condition : LLVMBuildNot(build->ir, condition, "");
        if (LLVMTypeOf(dissent) != build->i1)
            dissent = zest_any(gang, zest_active_where(gang, dissent));
        LLVMValueRef agreed = LLVMBuildNot(build->ir, dissent, "");
        holds[i] = has_stride_of(gang, arms[i], node->shape)
                       ? choose(build, agreed, zest_holds(gang, arms[i]), agreed)
                       : zest_ir_int(build->i1, false);
    }
    for (unsigned i = 0; i < 2; i++)
        if (!has_stride_of(gang, arms[i], node->shape)) arms[i] = arms[!i];
    form->holds = operate(build, LLVMOr, holds[0], holds[1]);
    for (unsigned row = 0; row < base_count(gang, node->shape); row++)
        form->bases[row] = choose(build, holds[0], zest_base_of(gang, arms[0], row),
                                  zest_base_of(gang, arms[1], row));
}

void zest_emit_bases(zest_gang *gang, LLVMValueRef instruction) {
    const zest_node *node = zest_node_of(&gang->graph, instruction);
    zest_form *form = form_of(gang, instruction);
    if (node->check == ZEST_CHECK_CHOICE) {
        emit_choice(gang, node);
        return;
    }
    unsigned count = base_count(gang, node->shape);
    for (unsigned row = 0; row < count; row++)
        form->bases[row] = evaluate(gang, instruction, row, 0, NULL);
    if (!node->shape.guessed) return;

    form->holds = zest_ir_int(gang->build->i1, true);
    for (unsigned i = 0; i < zest_operand_count(instruction); i++)
        form->holds = both(gang, form->holds, zest_holds(gang, LLVMGetOperand(instruction, i)));
    for (unsigned row = 0; row < count && node->check != ZEST_CHECK_NOTHING; row++)
        form->holds = both(gang, form->holds, check_row(gang, node, row));
}
