/* Finds how each value differs between lanes. Shapes start unknown and only ever get weaker. */
#include "cpu/codegen/graph.h"
#include "cpu/codegen/item.h"

#include <stdlib.h>
#include <string.h>

/* A guess that is deeper is not worth its checks, and is recomputed in full when they fail. */
enum { MAX_GUESS_DEPTH = 12 };

static const zest_shape varying = {.known = true, .varying = true};
static const zest_shape uniform = {.known = true, .no_signed_wrap = true, .no_unsigned_wrap = true};

/* 0 for a type that cannot have a stride. */
static unsigned bits_of(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (is_kind(type, LLVMPointerTypeKind)) return 64;
    unsigned bits = is_kind(type, LLVMIntegerTypeKind) ? LLVMGetIntTypeWidth(type) : 0;
    return bits > 1 && bits <= 64 ? bits : 0;
}

static bool read_constant(LLVMValueRef value, uint64_t *out_value) {
    if (!LLVMIsAConstantInt(value) || !bits_of(value)) return false;
    *out_value = LLVMConstIntGetZExtValue(value);
    return true;
}

static unsigned least(unsigned a, unsigned b) {
    return a < b ? a : b;
}

zest_shape zest_shape_of(const zest_graph *graph, LLVMValueRef value) {
    const zest_node *node = zest_node_of(graph, value);
    if (node) return node->shape;
    zest_shape shape = uniform;
    uint64_t constant;
    if (read_constant(value, &constant)) shape.zeros = constant ? __builtin_ctzll(constant) : 64;
    return shape;
}

/* The shape of a value that has either of two shapes, the same one in all lanes of a row. */
static zest_shape either(zest_shape a, zest_shape b) {
    if (!a.known || !b.known) return a.known ? a : b;
    zest_shape result = varying;
    if (!a.varying && !b.varying && a.stride == b.stride)
        result = (zest_shape){.known = true,
                              .stride = a.stride,
                              .per_row = a.per_row || b.per_row,
                              .guessed = a.guessed || b.guessed,
                              .no_signed_wrap = a.no_signed_wrap && b.no_signed_wrap,
                              .no_unsigned_wrap = a.no_unsigned_wrap && b.no_unsigned_wrap,
                              .widens = a.widens && b.widens,
                              .zeros = least(a.zeros, b.zeros),
                              .depth = a.depth > b.depth ? a.depth : b.depth};
    result.owned = a.owned && b.owned;
    return result;
}

/* An instruction with the shapes of its first two operands, and its own so far. */
typedef struct step {
    const zest_graph *graph;
    zest_node *node;
    LLVMValueRef value;
    zest_shape a, b, result;
} step;

/* How far the last lane of a row is from the first, or more than any type holds. */
static uint64_t span_of(const zest_graph *graph, zest_shape shape) {
    int64_t span;
    if (__builtin_mul_overflow(shape.stride, (int64_t)graph->columns - 1, &span) ||
        span == INT64_MIN)
        return UINT64_MAX;
    return (uint64_t)llabs(span);
}

/* Whether lanes differ only in low bits that are 0 in the base, so that nothing carries. */
static bool is_aligned(const zest_graph *graph, zest_shape shape) {
    return shape.stride >= 0 && span_of(graph, shape) >> least(shape.zeros, 63) == 0;
}

static zest_shape guess(step *at, int64_t stride, zest_check check, bool is_signed) {
    at->result.stride = stride;
    at->result.guessed = true;
    at->node->check = check;
    at->node->check_is_signed = is_signed;
    return at->result;
}

static bool cannot_wrap(zest_shape shape, bool is_signed) {
    return is_signed ? shape.no_signed_wrap : shape.no_unsigned_wrap;
}

/* The flags speak of active lanes, but the base is the first lane's. Without a sign it is the
 * least, so it cannot overflow where they do not. With one it can, and has to be computed wider. */
static zest_shape linear(step *at, uint64_t stride, bool nsw, bool nuw) {
    at->result.stride = (int64_t)stride;
    at->result.widens = nsw && at->result.depth < MAX_GUESS_DEPTH / 2 &&
                        (at->a.no_signed_wrap || at->a.widens) &&
                        (at->b.no_signed_wrap || at->b.widens);
    at->result.no_unsigned_wrap = nuw && at->a.stride >= 0 && at->b.stride >= 0 &&
                                  at->a.no_unsigned_wrap && at->b.no_unsigned_wrap;
    return at->result;
}

static zest_shape product(step *at, bool shifts) {
    uint64_t factor = 0;
    bool constant = read_constant(LLVMGetOperand(at->value, 1), &factor);
    if (at->b.stride || (at->a.stride && !constant) || (shifts && factor > 63)) return varying;
    at->result.zeros = least(at->a.zeros + (shifts ? factor : at->b.zeros), 64);
    return linear(at, (uint64_t)at->a.stride * (shifts ? 1ULL << factor : factor),
                  LLVMGetNSW(at->value), LLVMGetNUW(at->value) && (int64_t)factor >= 0);
}

static zest_shape extension(step *at, bool is_signed) {
    at->result = at->a;
    at->result.widens = false;
    at->result.no_signed_wrap = bits_of(at->value) == 64 || !at->a.widens;
    at->result.no_unsigned_wrap = !is_signed;
    if (cannot_wrap(at->a, is_signed) || (is_signed && at->a.widens)) return at->result;
    return guess(at, at->a.stride, ZEST_CHECK_WRAP, is_signed);
}

static zest_shape right_shift(step *at, bool is_signed) {
    uint64_t count = 0;
    bool constant = read_constant(LLVMGetOperand(at->value, 1), &count);
    if (at->b.stride || count > 62) return varying;
    at->result.zeros = constant && at->a.zeros > count ? at->a.zeros - count : 0;
    if (!at->a.stride) return at->result;
    if (constant && at->a.stride % (1LL << count) == 0) {
        at->result.stride = at->a.stride / (1LL << count);
        at->result.no_signed_wrap = is_signed || count;
        at->result.no_unsigned_wrap = !is_signed;
        if (cannot_wrap(at->a, is_signed)) return at->result;
        return guess(at, at->result.stride, ZEST_CHECK_WRAP, is_signed);
    }
    if (!constant || span_of(at->graph, at->a) >> count) return varying;
    return is_aligned(at->graph, at->a) ? at->result : guess(at, 0, ZEST_CHECK_ENDS, is_signed);
}

static zest_shape bitwise(step *at, LLVMOpcode opcode) {
    bool clears = opcode == LLVMAnd;
    at->result.zeros = clears && at->a.zeros < at->b.zeros   ? at->b.zeros
                       : clears || at->a.zeros < at->b.zeros ? at->a.zeros
                                                             : at->b.zeros;
    zest_shape strided = at->a.stride ? at->a : at->b;
    if (!strided.stride) return at->result;
    if (at->a.stride && at->b.stride) return varying;
    uint64_t mask;
    if (!read_constant(LLVMGetOperand(at->value, 1), &mask))
        return guess(at, strided.stride, ZEST_CHECK_BITS, false);
    if (opcode == LLVMXor && mask == UINT64_MAX >> (64 - bits_of(at->value)))
        return linear(at, -(uint64_t)strided.stride, false, false);

    uint64_t changing = UINT64_MAX >> __builtin_clzll(span_of(at->graph, strided) | 1);
    changing &= UINT64_MAX << __builtin_ctzll(strided.stride);
    bool keeps = ((clears ? ~mask : mask) & changing) == 0;
    if (!keeps && !(clears && (mask & changing) == 0)) return varying;
    at->result.stride = keeps ? strided.stride : 0;
    if (is_aligned(at->graph, strided)) return at->result;
    bool keeps_low_bits = clears && keeps && (mask & (mask + 1)) == 0;
    at->result.no_unsigned_wrap = true;
    at->result.no_signed_wrap = keeps_low_bits;
    return guess(at, at->result.stride, keeps_low_bits ? ZEST_CHECK_ENDS : ZEST_CHECK_BITS, false);
}

/* Neighbours mostly have one quotient, as when a linear id is split into coordinates. */
static zest_shape division(step *at, bool is_signed, bool remainder) {
    uint64_t divisor = UINT64_MAX;
    read_constant(LLVMGetOperand(at->value, 1), &divisor);
    if (at->b.stride) return varying;
    if (remainder) at->result.zeros = least(at->a.zeros, at->b.zeros);
    if (!at->a.stride) return at->result;
    if (divisor <= span_of(at->graph, at->a)) return varying;
    at->result.no_signed_wrap = is_signed, at->result.no_unsigned_wrap = !is_signed;
    return guess(at, remainder ? at->a.stride : 0, ZEST_CHECK_ENDS, is_signed);
}

/* Most rows are clear of the limit that an index is clamped to, or mirrored at. */
static zest_shape clamp(step *at, bool is_signed) {
    if (at->a.stride && at->b.stride) return varying;
    if (!at->a.stride && !at->b.stride) return at->result;
    at->result.no_signed_wrap = is_signed, at->result.no_unsigned_wrap = !is_signed;
    return guess(at, at->a.stride + at->b.stride, ZEST_CHECK_ENDS, is_signed);
}

/* Lanes mostly choose an operand that counts upwards: the other is for an edge or an odd case. */
static zest_shape selection(step *at) {
    zest_shape other = zest_shape_of(at->graph, LLVMGetOperand(at->value, 2));
    zest_shape both = either(at->b, other);
    both.per_row |= at->a.per_row;
    if (zest_is_row_uniform(at->a) && !both.varying) return both;
    at->result = !both.varying ? both : at->b.stride > 0 ? at->b : other;
    if (at->result.stride <= 0) at->result = varying;
    at->result.owned = both.owned;
    return at->result.varying ? at->result : guess(at, at->result.stride, ZEST_CHECK_CHOICE, false);
}

static zest_shape element_pointer(step *at) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(at->value);
    uint64_t stride = (uint64_t)at->a.stride;
    for (unsigned i = 1; i < zest_operand_count(at->value); i++) {
        LLVMValueRef index = LLVMGetOperand(at->value, i);
        if (i > 1 && is_kind(type, LLVMStructTypeKind)) {
            type = LLVMStructGetTypeAtIndex(type, LLVMConstIntGetZExtValue(index));
            continue;
        }
        if (i > 1) type = LLVMGetElementType(type);
        int64_t steps = zest_shape_of(at->graph, index).stride;
        if (steps && bits_of(index) != 64) return varying;
        stride += (uint64_t)steps * size_of(at->graph->build, type);
    }
    return linear(at, stride, false, false);
}

static zest_shape collective(const step *at, zest_primitive primitive) {
    unsigned count = zest_operand_count(at->value);
    bool one_set =
        count && zest_is_uniform(zest_shape_of(at->graph, LLVMGetOperand(at->value, count - 1)));
    switch (primitive) {
    case ZEST_PRIMITIVE_BALLOT: return one_set ? uniform : varying;
    case ZEST_PRIMITIVE_SHUFFLE: return zest_is_uniform(at->b) ? uniform : varying;
    case ZEST_PRIMITIVE_SUB_GROUP_FOLD:
    case ZEST_PRIMITIVE_GROUP_FOLD:
        one_set |= primitive == ZEST_PRIMITIVE_GROUP_FOLD;
        return one_set && zest_ir_constant_argument(at->value, 1) == ZEST_SCAN_NONE ? uniform
                                                                                    : varying;
    default: return uniform;
    }
}

static zest_shape merge(const step *at) {
    zest_shape shape = {0};
    for (unsigned i = 0; i < LLVMCountIncoming(at->value); i++)
        shape = either(shape, zest_shape_of(at->graph, LLVMGetIncomingValue(at->value, i)));
    shape.depth = 0;
    shape.varying |= at->graph->blocks[at->node->block].joins;
    return shape;
}

/* The rules for integers and pointers, given that no operand is varying. */
static zest_shape arithmetic(step *at, LLVMOpcode opcode) {
    LLVMValueRef value = at->value;
    uint64_t a = (uint64_t)at->a.stride, b = (uint64_t)at->b.stride;
    bool disjoint = opcode == LLVMOr && LLVMGetIsDisjoint(value);
    if (opcode == LLVMAdd || opcode == LLVMSub || disjoint) {
        at->result.zeros = least(at->a.zeros, at->b.zeros);
        return linear(at, opcode == LLVMSub ? a - b : a + b, disjoint || LLVMGetNSW(value),
                      disjoint || (opcode == LLVMAdd && LLVMGetNUW(value)));
    }
    switch (opcode) {
    case LLVMMul:
    case LLVMShl: return product(at, opcode == LLVMShl);
    case LLVMTrunc:
        at->result.zeros = at->a.zeros;
        return linear(at, a, LLVMGetNSW(value), LLVMGetNUW(value));
    case LLVMSExt:
    case LLVMZExt: return extension(at, opcode == LLVMSExt || LLVMGetNNeg(value));
    case LLVMLShr:
    case LLVMAShr: return right_shift(at, opcode == LLVMAShr);
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor: return bitwise(at, opcode);
    case LLVMUDiv:
    case LLVMSDiv: return division(at, opcode == LLVMSDiv, false);
    case LLVMURem:
    case LLVMSRem: return division(at, opcode == LLVMSRem, true);
    case LLVMGetElementPtr: return element_pointer(at);
    case LLVMPtrToInt:
    case LLVMIntToPtr:
    case LLVMFreeze:
        if (bits_of(value) == bits_of(LLVMGetOperand(value, 0))) return at->a;
        break;
    default:
        if (zest_is_intrinsic(value, "smin smax abs")) return clamp(at, true);
        if (zest_is_intrinsic(value, "umin umax")) return clamp(at, false);
    }
    return (zest_shape){0};
}

static zest_shape position(const zest_graph *graph, bool is_column) {
    zest_shape shape = uniform;
    shape.stride = is_column && graph->columns > 1;
    shape.zeros = is_column ? 64 : 0;
    shape.per_row = !is_column && graph->rows > 1;
    return shape;
}

static zest_shape transfer(step *at) {
    LLVMValueRef value = at->value;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode == LLVMPHI) return merge(at);
    bool any_varying = false, any_stride = false;
    for (unsigned i = 0; i < zest_operand_count(value); i++) {
        zest_shape operand = zest_shape_of(at->graph, LLVMGetOperand(value, i));
        if (i < 2) *(i ? &at->b : &at->a) = operand;
        any_varying |= operand.varying, any_stride |= operand.stride != 0;
        at->result.per_row |= operand.per_row, at->result.guessed |= operand.guessed;
        if (operand.depth > at->result.depth) at->result.depth = operand.depth;
    }
    if (opcode == LLVMSelect) return selection(at);
    if (opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg) return varying;
    if (opcode == LLVMCall) {
        zest_primitive primitive = zest_primitive_of(value);
        if (primitive >= ZEST_PRIMITIVE_BARRIER) return collective(at, primitive);
        if (zest_is_call_to(value, ZEST_COLUMN_NAME)) return position(at->graph, true);
        if (zest_is_call_to(value, ZEST_ROW_NAME)) return position(at->graph, false);
    }
    if (any_varying) return varying;
    zest_shape shape = bits_of(value) ? arithmetic(at, opcode) : (zest_shape){0};
    if (shape.known) return shape;
    if (any_stride || at->result.guessed) return varying;
    /* Rows share addresses and loads, but the rest is no cheaper in scalars. */
    bool cheap = opcode == LLVMLoad || is_kind(LLVMTypeOf(value), LLVMIntegerTypeKind);
    return at->result.per_row && !cheap ? varying : at->result;
}

static zest_shape normalise(const zest_graph *graph, LLVMValueRef value, zest_shape shape) {
    unsigned bits = bits_of(value);
    if (shape.stride && bits)
        shape.stride = (int64_t)((uint64_t)shape.stride << (64 - bits)) >> (64 - bits);
    if (!LLVMIsABinaryOperator(value) && !LLVMIsATruncInst(value)) shape.widens = false;
    shape.depth = (shape.guessed || (shape.widens && shape.stride)) && !LLVMIsAPHINode(value)
                      ? shape.depth + 1
                      : 0;
    if (shape.depth > MAX_GUESS_DEPTH || (bits && span_of(graph, shape) >> (bits - 1)))
        shape.varying = true;
    if (shape.varying) return (zest_shape){.known = true, .varying = true, .owned = shape.owned};
    if (is_aligned(graph, shape)) shape.no_signed_wrap = shape.no_unsigned_wrap = true;
    return shape;
}

static zest_shape parameter_shape(int number) {
    zest_shape shape = uniform;
    shape.owned = number == ZEST_PARAMETER_PRIVATE || number == ZEST_PARAMETER_LOCAL ||
                  number == ZEST_PARAMETER_CLUSTER_LOCAL;
    return shape;
}

static zest_shape instruction_shape(const zest_graph *graph, zest_node *node) {
    step at = {graph, node, node->value, uniform, uniform, {.known = true}};
    node->check = ZEST_CHECK_NOTHING;
    zest_shape shape = transfer(&at);
    if (LLVMIsAGetElementPtrInst(node->value)) shape.owned = at.a.owned;
    if (graph->columns * graph->rows == 1) shape.varying = false;
    return normalise(graph, node->value, shape);
}

static bool same_shape(zest_shape a, zest_shape b) {
    size_t compared = offsetof(zest_shape, depth) + sizeof a.depth;
    return memcmp(&a, &b, compared) == 0; /* there is no padding before that */
}

bool zest_graph_update_shapes(zest_graph *graph) {
    bool changed = false;
    for (int i = 0; i < graph->node_count; i++) {
        zest_node *node = &graph->nodes[i];
        zest_shape shape =
            either(node->shape,
                   i < ZEST_PARAMETER_COUNT ? parameter_shape(i) : instruction_shape(graph, node));
        changed |= !same_shape(shape, node->shape);
        node->shape = shape;
    }
    return changed;
}
