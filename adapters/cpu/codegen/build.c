#include "cpu/codegen/build.h"

#include "base/log.h"

#include <string.h>

void zest_build_init(zest_build *build, LLVMModuleRef module) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMContextSetDiscardValueNames(context, true);
    *build = (zest_build){
        .context = context,
        .module = module,
        .ir = LLVMCreateBuilderInContext(context),
        .i1 = LLVMInt1TypeInContext(context),
        .i8 = LLVMInt8TypeInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
        .ptr = LLVMPointerTypeInContext(context, 0),
        .none = LLVMVoidTypeInContext(context),
    };
}

void zest_build_finish(zest_build *build) {
    LLVMDisposeBuilder(build->ir);
    LLVMDisposeModule(build->module);
}

ze_result_t zest_build_out_of_memory(void) {
    return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory to compile the kernel");
}

static LLVMValueRef current_function(zest_build *build) {
    return LLVMGetBasicBlockParent(LLVMGetInsertBlock(build->ir));
}

LLVMBasicBlockRef zest_build_block(zest_build *build) {
    return LLVMAppendBasicBlockInContext(build->context, current_function(build), "");
}

void zest_build_enter(zest_build *build, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(build->ir));
    LLVMPositionBuilderAtEnd(build->ir, block);
}

zest_fork zest_build_fork(zest_build *build, LLVMValueRef condition) {
    static const char name[] = "branch_weights";
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(build->context, name, sizeof name - 1),
                                 LLVMValueAsMetadata(zest_ir_int(build->i32, 2000)),
                                 LLVMValueAsMetadata(zest_ir_int(build->i32, 1))};
    zest_fork fork = {zest_build_block(build), zest_build_block(build), zest_build_block(build)};
    condition = LLVMBuildFreeze(build->ir, condition, "");
    zest_build_annotate(build, LLVMBuildCondBr(build->ir, condition, fork.likely, fork.unlikely),
                        "prof", weights, ZEST_COUNT(weights));
    zest_build_enter(build, fork.likely);
    return fork;
}

void zest_build_otherwise(zest_build *build, zest_fork *fork) {
    fork->likely = LLVMGetInsertBlock(build->ir);
    LLVMBuildBr(build->ir, fork->after);
    zest_build_enter(build, fork->unlikely);
}

void zest_build_join(zest_build *build, zest_fork *fork) {
    fork->unlikely = LLVMGetInsertBlock(build->ir);
    LLVMBuildBr(build->ir, fork->after);
    zest_build_enter(build, fork->after);
}

LLVMValueRef zest_build_merge(zest_build *build, const zest_fork *fork, LLVMValueRef likely,
                              LLVMValueRef unlikely) {
    LLVMValueRef phi = zest_build_phi(build, likely, fork->likely);
    LLVMAddIncoming(phi, &unlikely, &(LLVMBasicBlockRef){fork->unlikely}, 1);
    return phi;
}

LLVMValueRef zest_build_variable(zest_build *build, LLVMTypeRef type) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(build->ir);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(current_function(build));
    LLVMPositionBuilder(build->ir, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef variable = LLVMBuildAlloca(build->ir, type, "");
    LLVMPositionBuilderAtEnd(build->ir, here);
    return variable;
}

LLVMValueRef zest_build_phi(zest_build *build, LLVMValueRef value, LLVMBasicBlockRef from) {
    LLVMValueRef phi = LLVMBuildPhi(build->ir, LLVMTypeOf(value), "");
    LLVMAddIncoming(phi, &value, &from, 1);
    return phi;
}

void zest_build_incoming(zest_build *build, LLVMValueRef phi, LLVMValueRef value) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(build->ir);
    LLVMAddIncoming(phi, &value, &here, 1);
}

static unsigned metadata_kind(LLVMValueRef value, const char *name) {
    return LLVMGetMDKindIDInContext(LLVMGetValueContext(value), name, strlen(name));
}

void zest_build_annotate(zest_build *build, LLVMValueRef instruction, const char *kind,
                         LLVMMetadataRef *operands, size_t count) {
    LLVMMetadataRef node = LLVMMDNodeInContext2(build->context, operands, count);
    LLVMSetMetadata(instruction, metadata_kind(instruction, kind),
                    LLVMMetadataAsValue(build->context, node));
}

void zest_build_mark_constant(zest_build *build, LLVMValueRef load) {
    zest_build_annotate(build, load, "invariant.load", NULL, 0);
}

bool zest_is_constant_load(LLVMValueRef instruction) {
    return LLVMIsALoadInst(instruction) &&
           LLVMGetMetadata(instruction, metadata_kind(instruction, "invariant.load"));
}

LLVMValueRef zest_build_constant_load(zest_build *build, LLVMTypeRef type, LLVMValueRef base,
                                      size_t offset) {
    LLVMValueRef load = load_from(build, type, advance_by(build, base, (int64_t)offset));
    zest_build_mark_constant(build, load);
    return load;
}

LLVMValueRef zest_build_shuffle(zest_build *build, LLVMValueRef a, LLVMValueRef b, const int *lanes,
                                unsigned count) {
    LLVMValueRef mask[ZEST_MAX_VECTOR];
    for (unsigned i = 0; i < count; i++)
        mask[i] = lanes[i] < 0 ? LLVMGetPoison(build->i32) : zest_ir_int(build->i32, lanes[i]);
    return LLVMBuildShuffleVector(build->ir, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, count), "");
}

LLVMValueRef zest_build_pick(zest_build *build, LLVMValueRef a, LLVMValueRef b, int first, int step,
                             unsigned count) {
    if (first == 0 && step == 1 && count == lanes_of(a)) return a;
    int lanes[ZEST_MAX_VECTOR];
    for (unsigned i = 0; i < count; i++) lanes[i] = first + (int)i * step;
    return zest_build_shuffle(build, a, b, lanes, count);
}

LLVMValueRef zest_build_splat(zest_build *build, LLVMValueRef scalar, unsigned count) {
    LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));
    vector = LLVMBuildInsertElement(build->ir, vector, scalar, zest_ir_int(build->i64, 0), "");
    return zest_build_pick(build, vector, NULL, 0, 0, count);
}

LLVMValueRef zest_build_convert(zest_build *build, LLVMValueRef vector, LLVMTypeRef element) {
    LLVMTypeRef type = shaped_like(element, vector), bits = shaped_like(build->i64, vector);
    if (LLVMTypeOf(vector) == type) return vector;
    if (is_kind(zest_ir_scalar_type(LLVMTypeOf(vector)), LLVMPointerTypeKind))
        vector = LLVMBuildPtrToInt(build->ir, vector, bits, "");
    if (!is_kind(element, LLVMPointerTypeKind)) return reinterpret(build, vector, type);
    return LLVMBuildIntToPtr(build->ir, reinterpret(build, vector, bits), type, "");
}

LLVMValueRef zest_build_concatenate(zest_build *build, LLVMValueRef *parts, unsigned count) {
    for (; count > 1; count /= 2)
        for (unsigned i = 0; i < count; i += 2)
            parts[i / 2] =
                zest_build_pick(build, parts[i], parts[i + 1], 0, 1, 2 * lanes_of(parts[i]));
    return parts[0];
}

LLVMValueRef zest_build_steps(LLVMTypeRef element, int64_t step, unsigned count) {
    LLVMValueRef lanes[ZEST_MAX_VECTOR];
    for (unsigned i = 0; i < count; i++)
        lanes[i] = zest_ir_int(element, (int64_t)(i * (uint64_t)step));
    return LLVMConstVector(lanes, count);
}

void zest_declare_pure(LLVMValueRef function) {
    static const char *const attributes[] = {"memory", "nounwind", "willreturn"};
    for (size_t i = 0; i < ZEST_COUNT(attributes); i++)
        zest_ir_add_attribute(function, LLVMAttributeFunctionIndex, attributes[i], 0);
}

void zest_replace(LLVMValueRef instruction, LLVMValueRef value) {
    LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

void zest_copy_float_flags(LLVMValueRef to, LLVMValueRef from) {
    if (LLVMIsAInstruction(to) && LLVMCanValueUseFastMathFlags(to) &&
        LLVMCanValueUseFastMathFlags(from))
        LLVMSetFastMathFlags(to, LLVMGetFastMathFlags(from));
}

bool zest_is_intrinsic(LLVMValueRef value, const char *names) {
    if (!LLVMIsAIntrinsicInst(value)) return false;
    size_t size;
    const char *name = LLVMGetValueName2(LLVMGetCalledValue(value), &size) + strlen("llvm.");
    while (*names) {
        size_t length = strcspn(names, " ");
        if (strncmp(name, names, length) == 0 && (!name[length] || name[length] == '.'))
            return true;
        names += length + (names[length] == ' ');
    }
    return false;
}

LLVMValueRef zest_address_of(LLVMValueRef value) {
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMStore: return LLVMGetOperand(value, 1);
    case LLVMLoad:
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg: return LLVMGetOperand(value, 0);
    default: return NULL;
    }
}

LLVMTypeRef zest_accessed_type(LLVMValueRef access) {
    if (LLVMIsALoadInst(access)) return LLVMTypeOf(access);
    return LLVMTypeOf(LLVMGetOperand(access, LLVMIsAStoreInst(access) ? 0 : 1));
}

bool zest_is_plain_access(LLVMValueRef value) {
    return (LLVMIsALoadInst(value) || LLVMIsAStoreInst(value)) && !LLVMGetVolatile(value) &&
           LLVMGetOrdering(value) == LLVMAtomicOrderingNotAtomic;
}

bool zest_touches_memory(LLVMValueRef instruction) {
    return zest_address_of(instruction) || LLVMIsAFenceInst(instruction) ||
           LLVMIsAMemIntrinsic(instruction) ||
           zest_primitive_of(instruction) >= ZEST_PRIMITIVE_BARRIER;
}

bool zest_packs_plainly(const zest_build *build, LLVMTypeRef type) {
    uint64_t size = size_of(build, type);
    return !is_kind(type, LLVMStructTypeKind) && !is_kind(type, LLVMArrayTypeKind) &&
           !is_kind(type, LLVMVectorTypeKind) && size <= 8 &&
           LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(build->module), type) == 8 * size;
}
