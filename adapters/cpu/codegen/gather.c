/* Accesses whose lanes have unrelated addresses. */
#include "cpu/codegen/gang.h"
#include "cpu/codegen/records.h"

#include <stdlib.h>

enum { REGISTER_BYTES = 64, PAGE_BYTES = 4096, FAR = 1 << 20, MAX_DEPTH = 10 };

static uint64_t at_most(uint64_t value, uint64_t limit) {
    return value < limit ? value : limit;
}

/* An estimate of how far apart a value is in this many neighbouring lanes. */
static uint64_t spread_of(const zest_gang *gang, LLVMValueRef value, unsigned lanes,
                          unsigned depth) {
    zest_shape shape = shape_of(gang, value);
    if (zest_is_strided(shape)) return at_most(llabs(shape.stride), FAR) * (lanes - 1);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (depth > MAX_DEPTH || opcode == LLVMPHI || opcode == LLVMLoad) return FAR;
    unsigned count = zest_operand_count(value), first = opcode == LLVMSelect;
    uint64_t a = count ? spread_of(gang, LLVMGetOperand(value, first), lanes, depth + 1) : FAR;
    if (LLVMIsACastInst(value)) return a;
    if (count != first + 2) return FAR;
    LLVMValueRef other = LLVMGetOperand(value, first + 1);
    uint64_t b = spread_of(gang, other, lanes, depth + 2);
    uint64_t constant = LLVMIsAConstantInt(other) && size_of(gang->build, LLVMTypeOf(other)) <= 8
                            ? at_most(LLVMConstIntGetZExtValue(other), FAR)
                            : FAR;
    switch (opcode) {
    case LLVMGetElementPtr:
        return at_most(
            a + b * at_most(size_of(gang->build, LLVMGetGEPSourceElementType(value)), FAR), FAR);
    case LLVMMul: return at_most((a + b) * constant, FAR);
    case LLVMShl: return at_most((a + b) << at_most(constant, 20), FAR);
    case LLVMAnd:
    case LLVMURem: return at_most(a + b, constant);
    case LLVMCall:
    case LLVMSelect: return a > b ? a : b;
    default: return at_most(a + b, FAR);
    }
}

/* Loads the two registers' worth of memory around the first lane's address, and picks from them. */
typedef struct window {
    LLVMValueRef start, places, fits;
} window;

static window find_window(zest_gang *gang, LLVMValueRef addresses, unsigned first, unsigned lanes) {
    zest_build *build = gang->build;
    unsigned size = REGISTER_BYTES / lanes;
    LLVMValueRef mask = zest_build_pick(build, gang->mask, NULL, (int)first, 1, lanes);
    LLVMValueRef own = LLVMBuildFreeze(
        build->ir, zest_build_pick(build, addresses, NULL, (int)first, 1, lanes), "");
    LLVMValueRef start =
        advance_by(build, LLVMBuildExtractElement(build->ir, own, zest_ir_int(build->i32, 0), ""),
                   -REGISTER_BYTES);
    LLVMValueRef origin = LLVMBuildPtrToInt(build->ir, start, build->i64, "");
    LLVMValueRef offsets =
        operate(build, LLVMSub, LLVMBuildPtrToInt(build->ir, own, shaped_like(build->i64, own), ""),
                zest_build_splat(build, origin, lanes));
    LLVMValueRef outside =
        compare_to(build, LLVMIntNE,
                   operate_by(build, LLVMAnd, offsets, ~(int64_t)(2 * REGISTER_BYTES - size)), 0);
    /* A page that holds one valid address can be read anywhere. */
    LLVMValueRef fits =
        compare_to(build, LLVMIntULE, operate_by(build, LLVMAnd, origin, PAGE_BYTES - 1),
                   PAGE_BYTES - 2 * REGISTER_BYTES);
    fits = operate(build, LLVMAnd, fits, zest_any(gang, mask));
    fits = operate(
        build, LLVMAnd, fits,
        LLVMBuildNot(build->ir, zest_any(gang, operate(build, LLVMAnd, mask, outside)), ""));
    offsets = resize(build, offsets,
                     LLVMVectorType(LLVMIntTypeInContext(build->context, 8 * size), lanes));
    return (window){start, operate_by(build, LLVMLShr, offsets, __builtin_ctz(size)), fits};
}

static LLVMValueRef pick_from(zest_build *build, window from) {
    LLVMTypeRef type = LLVMTypeOf(from.places);
    LLVMValueRef low = aligned(load_from(build, type, from.start), 1);
    LLVMValueRef high =
        aligned(load_from(build, type, advance_by(build, from.start, REGISTER_BYTES)), 1);
    return zest_ir_intrinsic(build->ir,
                             lanes_of(low) == 16 ? "llvm.x86.avx512.vpermi2var.d.512"
                                                 : "llvm.x86.avx512.vpermi2var.q.512",
                             NULL, 0, ZEST_VALUES(low, from.places, high));
}

static LLVMValueRef gather(zest_build *build, LLVMValueRef load, LLVMValueRef addresses,
                           LLVMValueRef mask) {
    LLVMTypeRef type = shaped_like(LLVMTypeOf(load), addresses);
    return zest_ir_intrinsic(build->ir, "llvm.masked.gather",
                             ZEST_TYPES(type, LLVMTypeOf(addresses)),
                             ZEST_VALUES(addresses, zest_ir_int(build->i32, LLVMGetAlignment(load)),
                                         mask, LLVMGetPoison(type)));
}

/* Shuffled neighbours and small tables take a fifth of a gather's time this way. */
static LLVMValueRef gather_nearby(zest_gang *gang, LLVMValueRef load, LLVMValueRef addresses,
                                  unsigned lanes) {
    zest_build *build = gang->build;
    LLVMValueRef parts[ZEST_MAX_LANES / 8];
    for (unsigned first = 0; first < gang->lanes; first += lanes) {
        window near = find_window(gang, addresses, first, lanes);
        zest_fork fork = zest_build_fork(build, near.fits);
        LLVMValueRef picked = zest_build_convert(build, pick_from(build, near), LLVMTypeOf(load));
        zest_build_otherwise(build, &fork);
        LLVMValueRef own = zest_build_pick(build, addresses, NULL, (int)first, 1, lanes);
        LLVMValueRef gathered = gather(
            build, load, own, zest_build_pick(build, gang->mask, NULL, (int)first, 1, lanes));
        zest_build_join(build, &fork);
        parts[first / lanes] = zest_build_merge(build, &fork, picked, gathered);
    }
    return zest_build_concatenate(build, parts, gang->lanes / lanes);
}

LLVMValueRef zest_gather_or_scatter(zest_gang *gang, LLVMValueRef access) {
    zest_build *build = gang->build;
    bool is_native = zest_gathers_natively(gang->build, access);
    if (!is_native && LLVMIsAStoreInst(access)) return zest_for_each_lane(gang, access, NULL);
    LLVMValueRef addresses = zest_vector_of(gang, zest_address_of(access)), mask = gang->mask;
    if (LLVMIsAStoreInst(access)) {
        LLVMValueRef values = zest_vector_of(gang, LLVMGetOperand(access, 0));
        return zest_ir_intrinsic(
            build->ir, "llvm.masked.scatter", ZEST_TYPES(LLVMTypeOf(values), LLVMTypeOf(addresses)),
            ZEST_VALUES(values, addresses, zest_ir_int(build->i32, LLVMGetAlignment(access)),
                        mask));
    }
    unsigned lanes = REGISTER_BYTES / size_of(build, LLVMTypeOf(access));
    if (is_native && lanes <= gang->columns &&
        spread_of(gang, zest_address_of(access), lanes, 0) < REGISTER_BYTES)
        return gather_nearby(gang, access, addresses, lanes);
    if (!is_native && !all_active(gang)) { /* LLVM would branch around each lane */
        addresses = choose(build, mask, addresses,
                           zest_build_splat(build, harmless_address(gang), gang->lanes));
        mask = LLVMConstAllOnes(LLVMTypeOf(mask));
    }
    return gather(build, access, addresses, mask);
}
