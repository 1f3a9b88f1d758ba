/* Conversions between numbers, with saturation and rounding modes, and between pointers. */
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"

static bool saturates(translator *t) {
    return result_decorations(t)->flags & ZEST_ID_SATURATED;
}

static uint32_t rounding_or(translator *t, SpvFPRoundingMode usual) {
    const zest_id *decorations = result_decorations(t);
    return decorations->flags & ZEST_ID_ROUNDED ? decorations->number : usual;
}

static void check_rounding(translator *t, uint32_t rounding) {
    if (rounding > SpvFPRoundingModeRTN) refuse(t, "%u is not a rounding mode", rounding);
}

LLVMValueRef emit_saturation(translator *t, LLVMValueRef value, bool from_signed, LLVMTypeRef type,
                             bool to_signed) {
    if (from_signed && !to_signed) value = INTRINSIC(t, "llvm.smax", value, int_like(value, 0));
    LLVMValueRef largest = with_int(t, LLVMLShr, LLVMConstAllOnes(type), to_signed);
    if (type_bits(type) - to_signed < bits_of(value) - from_signed) {
        largest = resize(t, largest, LLVMTypeOf(value), false);
        value = INTRINSIC(t, from_signed ? "llvm.smin" : "llvm.umin", value, largest);
        if (from_signed && to_signed) value = INTRINSIC(t, "llvm.smax", value, invert(t, largest));
    }
    return resize(t, value, type, from_signed);
}

static LLVMValueRef between_integers(translator *t, bool from_signed, bool to_signed) {
    LLVMTypeRef type = read_result_type(t, KIND_BITS);
    LLVMValueRef value = read_shaped(t, 3, KIND_BITS, type);
    return saturates(t) || from_signed != to_signed
               ? emit_saturation(t, value, from_signed, type, to_signed)
               : resize(t, value, type, from_signed);
}

static LLVMValueRef saturating_integer(translator *t, LLVMValueRef real, LLVMTypeRef type,
                                       bool is_signed) {
    return zest_ir_intrinsic(t->builder, is_signed ? "llvm.fptosi.sat" : "llvm.fptoui.sat",
                             ZEST_TYPES(type, LLVMTypeOf(real)), &real, 1);
}

static LLVMValueRef float_to_integer(translator *t, bool is_signed) {
    static const char *const roundings[] = {[SpvFPRoundingModeRTE] = "llvm.rint",
                                            [SpvFPRoundingModeRTP] = "llvm.ceil",
                                            [SpvFPRoundingModeRTN] = "llvm.floor"};
    LLVMTypeRef type = read_result_type(t, KIND_BITS);
    LLVMValueRef value = read_shaped(t, 3, KIND_FLOAT, type);
    uint32_t rounding = rounding_or(t, SpvFPRoundingModeRTZ);
    check_rounding(t, rounding);
    if (bits_of(value) == 16) value = cast(t, LLVMFPExt, value, shaped_like(type, t->f32));
    if (roundings[rounding]) value = INTRINSIC(t, roundings[rounding], value);
    if (saturates(t)) return saturating_integer(t, value, type, is_signed);
    /* Out of range, the result is some value; in LLVM it would be poison. */
    return LLVMBuildFreeze(t->builder, cast(t, is_signed ? LLVMFPToSI : LLVMFPToUI, value, type),
                           "");
}

/* Turns a result that was rounded to nearest into one for a directed rounding, knowing whether it
 * lies above or below the exact value. Neighbouring floats have neighbouring bits. */
static LLVMValueRef redirect(translator *t, LLVMValueRef nearest, LLVMValueRef above,
                             LLVMValueRef below, uint32_t rounding) {
    LLVMValueRef negative = sign_is_set(t, nearest), bits = as_integer(t, nearest);
    LLVMValueRef wrong = rounding == SpvFPRoundingModeRTP   ? below
                         : rounding == SpvFPRoundingModeRTN ? above
                                                            : choose(t, negative, below, above);
    LLVMValueRef too_large = choose(t, negative, below, above);
    LLVMValueRef step = choose(t, too_large, int_like(bits, -1), int_like(bits, 1));
    return cast(t, LLVMBitCast, choose(t, wrong, binary(t, LLVMAdd, bits, step), bits),
                LLVMTypeOf(nearest));
}

static LLVMValueRef narrow(translator *t, LLVMValueRef value, LLVMTypeRef type, uint32_t rounding) {
    LLVMValueRef nearest = cast(t, LLVMFPTrunc, value, type);
    if (rounding == SpvFPRoundingModeRTE) return nearest;
    LLVMValueRef back = cast(t, LLVMFPExt, nearest, LLVMTypeOf(value));
    return redirect(t, nearest, compare_real(t, LLVMRealOGT, back, value),
                    compare_real(t, LLVMRealOLT, back, value), rounding);
}

/* A float that rounds to any narrower type just as the double does: its last bit is set if it is
 * inexact. Processors have no direct way from double to half. */
static LLVMValueRef round_to_odd(translator *t, LLVMValueRef value) {
    LLVMTypeRef type = shaped_like(LLVMTypeOf(value), t->f32);
    LLVMValueRef cut = narrow(t, value, type, SpvFPRoundingModeRTZ), bits = as_integer(t, cut);
    LLVMValueRef inexact =
        compare_real(t, LLVMRealONE, cast(t, LLVMFPExt, cut, LLVMTypeOf(value)), value);
    return cast(t, LLVMBitCast,
                binary(t, LLVMOr, bits, resize(t, inexact, LLVMTypeOf(bits), false)), type);
}

LLVMValueRef emit_float_conversion(translator *t, LLVMValueRef value, LLVMTypeRef type,
                                   uint32_t rounding) {
    check_rounding(t, rounding);
    if (bits_of(value) <= type_bits(type)) return LLVMBuildFPCast(t->builder, value, type, "");
    if (bits_of(value) == 64 && type_bits(type) == 16) value = round_to_odd(t, value);
    return narrow(t, value, type, rounding);
}

static LLVMValueRef round_integer(translator *t, LLVMValueRef value, bool is_signed,
                                  LLVMTypeRef type, uint32_t rounding) {
    LLVMValueRef nearest = cast(t, is_signed ? LLVMSIToFP : LLVMUIToFP, value, type);
    if (rounding == SpvFPRoundingModeRTE || bits_of(value) <= (type_bits(type) == 32 ? 24 : 53))
        return nearest;
    /* Rounding up may leave the integer's range, and then the way back saturates. */
    LLVMValueRef back = saturating_integer(t, nearest, LLVMTypeOf(value), is_signed);
    LLVMValueRef largest = with_int(t, LLVMLShr, int_like(value, -1), is_signed);
    LLVMValueRef above =
        binary(t, LLVMOr, compare(t, is_signed ? LLVMIntSGT : LLVMIntUGT, back, value),
               compare(t, LLVMIntEQ, back, largest));
    return redirect(t, nearest, above, compare(t, is_signed ? LLVMIntSLT : LLVMIntULT, back, value),
                    rounding);
}

static LLVMValueRef integer_to_float(translator *t, bool is_signed) {
    LLVMTypeRef type = read_result_type(t, KIND_FLOAT);
    uint32_t rounding = rounding_or(t, SpvFPRoundingModeRTE);
    check_rounding(t, rounding);
    /* A float holds exactly every integer within the range of half. */
    LLVMTypeRef wide = type_bits(type) == 16 ? shaped_like(type, t->f32) : type;
    LLVMValueRef value =
        round_integer(t, read_shaped(t, 3, KIND_BITS, type), is_signed, wide, rounding);
    return emit_float_conversion(t, value, type, rounding);
}

/* The bits of a float, rounded to nearest even so that the lowest `dropped` can go. */
static LLVMValueRef round_off(translator *t, LLVMValueRef value, unsigned dropped) {
    enum { QUIET = 1 << 22 };
    LLVMValueRef bits = as_integer(t, value);
    LLVMValueRef odd = with_int(t, LLVMAnd, with_int(t, LLVMLShr, bits, dropped), 1);
    LLVMValueRef rounded =
        binary(t, LLVMAdd, with_int(t, LLVMAdd, bits, (1 << (dropped - 1)) - 1), odd);
    return choose(t, real_is(t, value, LLVMRealUNO, 0), with_int(t, LLVMOr, bits, QUIET), rounded);
}

static LLVMValueRef to_bfloat(translator *t, LLVMValueRef value) {
    LLVMTypeRef shape = LLVMTypeOf(value);
    value = bits_of(value) == 64
                ? round_to_odd(t, value)
                : LLVMBuildFPCast(t->builder, value, shaped_like(shape, t->f32), "");
    return resize(t, with_int(t, LLVMLShr, round_off(t, value, 16), 16), shaped_like(shape, t->i16),
                  false);
}

static LLVMValueRef from_bfloat(translator *t, LLVMTypeRef shape) {
    LLVMValueRef bits = read_typed(t, 3, shaped_like(shape, t->i16));
    bits = with_int(t, LLVMShl, resize(t, bits, shaped_like(shape, t->i32), false), 16);
    return cast(t, LLVMBitCast, bits, shaped_like(shape, t->f32));
}

static LLVMValueRef between_floats(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_FLOAT | KIND_BFLOAT);
    LLVMValueRef value = read_shaped(t, 3, KIND_FLOAT | KIND_BFLOAT, type);
    uint32_t rounding = rounding_or(t, SpvFPRoundingModeRTE);
    if (!zest_ir_is_float(LLVMTypeOf(value))) value = from_bfloat(t, type);
    if (zest_ir_is_float(type)) return emit_float_conversion(t, value, type, rounding);
    if (rounding != SpvFPRoundingModeRTE) refuse(t, "bfloat16 rounds only to nearest");
    return to_bfloat(t, value);
}

static LLVMValueRef to_tensor_float(translator *t) {
    enum { DROPPED = 13 };
    LLVMTypeRef type = shaped_like(read_result_type(t, KIND_FLOAT), t->f32);
    LLVMValueRef bits = round_off(t, read_typed(t, 3, type), DROPPED);
    return cast(t, LLVMBitCast, with_int(t, LLVMAnd, bits, -(1 << DROPPED)), type);
}

static LLVMValueRef reinterpret(translator *t) {
    LLVMTypeRef type = read_result_type(t, KIND_SIMPLE);
    LLVMValueRef value = read_value(t, 3, KIND_SIMPLE);
    if (LLVMTypeOf(value) == t->pointer) value = cast(t, LLVMPtrToInt, value, t->i64);
    if (bits_of(value) * component_count(LLVMTypeOf(value)) !=
        type_bits(type) * component_count(type))
        refuse(t, "its operand and result differ in size");
    if (type != t->pointer) return cast(t, LLVMBitCast, value, type);
    return cast(t, LLVMIntToPtr, cast(t, LLVMBitCast, value, t->i64), type);
}

static LLVMValueRef points_into(translator *t, LLVMValueRef pointer, uint32_t storage) {
    if (storage == SpvStorageClassWorkgroup)
        return primitive(t, ZEST_PRIMITIVE_IS_LOCAL, t->i1, &pointer, 1);
    if (storage == SpvStorageClassFunction)
        return primitive(t, ZEST_PRIMITIVE_IS_PRIVATE, t->i1, &pointer, 1);
    return invert(t, binary(t, LLVMOr, points_into(t, pointer, SpvStorageClassWorkgroup),
                            points_into(t, pointer, SpvStorageClassFunction)));
}

static LLVMValueRef checked_cast(translator *t) {
    LLVMValueRef pointer = read_value(t, 3, KIND_POINTER);
    return choose(t, points_into(t, pointer, read_word(t, 4)), pointer, LLVMConstNull(t->pointer));
}

static LLVMValueRef fence_for_pointer(translator *t) {
    return choose(t, points_into(t, read_value(t, 3, KIND_POINTER), SpvStorageClassWorkgroup),
                  zest_ir_int(t->i32, SpvMemorySemanticsWorkgroupMemoryMask),
                  zest_ir_int(t->i32, SpvMemorySemanticsCrossWorkgroupMemoryMask));
}

static LLVMValueRef convert(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpUConvert: return between_integers(t, false, false);
    case SpvOpSConvert: return between_integers(t, true, true);
    case SpvOpSatConvertSToU: return between_integers(t, true, false);
    case SpvOpSatConvertUToS: return between_integers(t, false, true);
    case SpvOpConvertFToU: return float_to_integer(t, false);
    case SpvOpConvertFToS: return float_to_integer(t, true);
    case SpvOpConvertUToF: return integer_to_float(t, false);
    case SpvOpConvertSToF: return integer_to_float(t, true);
    case SpvOpFConvert: return between_floats(t);
    case SpvOpConvertFToBF16INTEL: return to_bfloat(t, read_value(t, 3, KIND_FLOAT));
    case SpvOpConvertBF16ToFINTEL: return from_bfloat(t, read_result_type(t, KIND_FLOAT));
    case SpvOpRoundFToTF32INTEL: return to_tensor_float(t);
    case SpvOpBitcast: return reinterpret(t);
    case SpvOpConvertPtrToU:
        return cast(t, LLVMPtrToInt, read_value(t, 3, KIND_POINTER),
                    read_result_type(t, KIND_INTEGER | KIND_SCALAR));
    case SpvOpConvertUToPtr: return cast(t, LLVMIntToPtr, read_unsigned(t, 3, t->i64), t->pointer);
    case SpvOpGenericCastToPtrExplicit: return checked_cast(t);
    case SpvOpGenericPtrMemSemantics: return fence_for_pointer(t);
    default: return NULL;
    }
}

/* These change only what SPIR-V says of a pointer. */
static bool is_pointer_cast(translator *t) {
    switch (opcode_at_hand(t)) {
    case SpvOpPtrCastToGeneric:
    case SpvOpGenericCastToPtr:
    case SpvOpPtrCastToCrossWorkgroupINTEL:
    case SpvOpCrossWorkgroupCastToPtrINTEL: return true;
    case SpvOpBitcast:
        return read_result_type(t, KIND_ANY) == t->pointer &&
               read_operand(t, 3, KIND_ANY).type->opcode == SpvOpTypePointer;
    default: return false;
    }
}

bool emit_conversion(translator *t) {
    if (is_pointer_cast(t)) {
        operand pointer = read_operand(t, 3, KIND_POINTER);
        /* Narrowing tells the target what the cast forgets. Null survives it only as a global. */
        bool is_global = opcode_at_hand(t) == SpvOpPtrCastToGeneric &&
                         pointer.type->storage == SpvStorageClassCrossWorkgroup;
        LLVMValueRef value =
            is_global && !LLVMIsConstant(pointer.value) ? read_address(t, 3) : pointer.value;
        read_result_type(t, KIND_POINTER);
        define(t, value)->operand.is_built_in = pointer.is_built_in;
        return true;
    }
    LLVMValueRef result = convert(t);
    if (result) define(t, result);
    return result;
}
