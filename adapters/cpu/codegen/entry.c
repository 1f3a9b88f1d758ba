/* The loops around the gang's function: over units, over regions and over a work-group's gangs. */
#include "cpu/codegen/host.h"
#include "cpu/codegen/item.h"
#include "cpu/codegen/loader.h"

typedef struct entry {
    zest_build *build;
    const zest_variant *variant;
    const zest_regions *regions;
    uint64_t private_bytes;
    zest_frame frame;
    LLVMValueRef gang, function;
    LLVMValueRef arguments[ZEST_PARAMETER_COUNT];
} entry;

/* A counted loop that runs at least once. */
typedef struct loop {
    LLVMBasicBlockRef head;
    LLVMValueRef index;
} loop;

static loop begin_loop(zest_build *build, LLVMValueRef first) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(build->ir), head = zest_build_block(build);
    LLVMBuildBr(build->ir, head);
    zest_build_enter(build, head);
    return (loop){head, zest_build_phi(build, first, before)};
}

static void end_loop_at(zest_build *build, loop running, LLVMValueRef next, LLVMValueRef end) {
    LLVMBasicBlockRef after = zest_build_block(build);
    zest_build_incoming(build, running.index, next);
    LLVMBuildCondBr(build->ir, compare(build, LLVMIntNE, next, end), running.head, after);
    zest_build_enter(build, after);
}

static void end_loop(zest_build *build, loop running, LLVMValueRef end) {
    LLVMValueRef next = LLVMBuildNUWAdd(build->ir, running.index, constant_like(end, 1), "");
    end_loop_at(build, running, next, end);
}

static void begin_function(entry *at, LLVMTypeRef result, LLVMTypeRef *types, size_t count) {
    zest_build *build = at->build;
    at->function = LLVMAddFunction(build->module, ZEST_ENTRY_NAME,
                                   LLVMFunctionType(result, types, count, false));
    zest_ir_add_attribute(at->function, LLVMAttributeFunctionIndex, "nounwind", 0);
    zest_ir_add_attribute(at->function, 1, "noalias", 0);
    zest_ir_add_attribute(at->function, 1, "align", _Alignof(zest_cpu_launch));
    zest_ir_add_attribute(at->function, 1, "dereferenceable", sizeof(zest_cpu_launch));
    LLVMAddTargetDependentFunctionAttr(at->function, "prefer-vector-width", "512");
    LLVMAddTargetDependentFunctionAttr(at->function, "tune-cpu", zest_host()->tuning);
    LLVMAddTargetDependentFunctionAttr(at->function, "probe-stack", "inline-asm");
    LLVMPositionBuilderAtEnd(build->ir,
                             LLVMAppendBasicBlockInContext(build->context, at->function, ""));
    at->arguments[ZEST_PARAMETER_LAUNCH] = LLVMGetParam(at->function, 0);
}

static void choose_gang(entry *at, LLVMValueRef index) {
    zest_build *build = at->build;
    LLVMValueRef frame = advance_by(build, at->arguments[ZEST_PARAMETER_SHARED], ZEST_SHARED_BYTES);
    if (at->frame.per_gang)
        frame = advance(
            build, frame,
            operate_by(build, LLVMMul, resize(build, index, build->i64), (int64_t)at->frame.bytes));
    at->arguments[ZEST_PARAMETER_GANG] = index;
    at->arguments[ZEST_PARAMETER_PRIVATE] = frame;
    at->arguments[ZEST_PARAMETER_SPILLS] = advance_by(build, frame, (int64_t)at->private_bytes);
}

static LLVMValueRef call_gang(entry *at, LLVMValueRef state) {
    at->arguments[ZEST_PARAMETER_STATE] = state;
    return LLVMBuildCall2(at->build->ir, LLVMGlobalGetValueType(at->gang), at->gang, at->arguments,
                          ZEST_PARAMETER_COUNT, "");
}

static LLVMValueRef gang_count(const entry *at) {
    zest_build *build = at->build;
    const uint16_t *size = at->variant->group_size;
    if (size[0])
        return zest_ir_int(build->i32,
                           zest_variant_gangs(at->variant, size[0] * size[1] * size[2]));
    LLVMValueRef items = zest_ir_int(build->i32, 1), launch = at->arguments[ZEST_PARAMETER_LAUNCH];
    for (unsigned axis = 0; axis < 3; axis++)
        items =
            operate(build, LLVMMul, items, ZEST_READ_LAUNCH(build, launch, i32, group_size, axis));
    unsigned lanes = zest_variant_lanes(at->variant);
    return operate_by(build, LLVMUDiv, operate_by(build, LLVMAdd, items, lanes - 1), lanes);
}

/* Runs the gangs that are in `state`, as all are but those that ended early. Gives the next state.
 */
static LLVMValueRef run_region(entry *at, LLVMValueRef state) {
    zest_build *build = at->build;
    LLVMValueRef count = gang_count(at);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(build->ir);
    loop gangs = begin_loop(build, zest_ir_int(build->i32, 0));
    LLVMValueRef least = zest_build_phi(build, constant_like(state, ZEST_STATE_ENDED), before);
    choose_gang(at, gangs.index);
    LLVMValueRef saved = at->arguments[ZEST_PARAMETER_SPILLS];
    LLVMValueRef old = choose(build, compare_to(build, LLVMIntEQ, state, 0), state,
                              load_from(build, build->i32, saved));
    zest_fork fork = zest_build_fork(build, compare(build, LLVMIntEQ, old, state));
    LLVMValueRef reached = call_gang(at, state);
    LLVMBuildStore(build->ir, reached, saved);
    zest_build_otherwise(build, &fork);
    zest_build_join(build, &fork);
    LLVMValueRef now = zest_build_merge(build, &fork, reached, old);
    LLVMValueRef next = apply(build, "llvm.umin", ZEST_VALUES(least, now));
    zest_build_incoming(build, least, next);
    end_loop(build, gangs, count);
    return next;
}

/* Inlining the gang's function with a constant state leaves only that region. */
static LLVMValueRef run_cloned_region(entry *at, LLVMValueRef state) {
    zest_build *build = at->build;
    LLVMValueRef next = zest_build_variable(build, build->i32);
    LLVMBasicBlockRef first = zest_build_block(build), after = zest_build_block(build);
    LLVMValueRef dispatch = LLVMBuildSwitch(build->ir, state, first, at->regions->count);
    for (unsigned i = 0; i < at->regions->count; i++) {
        LLVMBasicBlockRef region = i ? zest_build_block(build) : first;
        LLVMValueRef known = constant_like(state, i ? 8 * i + ZEST_WAIT_GROUP : 0);
        if (i) LLVMAddCase(dispatch, known, region);
        zest_build_enter(build, region);
        LLVMBuildStore(build->ir, run_region(at, known), next);
        LLVMBuildBr(build->ir, after);
    }
    zest_build_enter(build, after);
    return read_variable(build, next);
}

static void run_unit(entry *at) {
    zest_build *build = at->build;
    LLVMValueRef zero = zest_ir_int(build->i32, 0);
    if (at->regions->count == 1) {
        LLVMValueRef count = at->variant->flat ? constant_like(zero, 1) : gang_count(at);
        loop gangs = begin_loop(build, zero);
        choose_gang(at, gangs.index);
        call_gang(at, zero);
        end_loop(build, gangs, count);
        return;
    }
    loop states = begin_loop(build, zero);
    LLVMValueRef next = at->regions->worth_cloning ? run_cloned_region(at, states.index)
                                                   : run_region(at, states.index);
    end_loop_at(build, states, next, constant_like(zero, ZEST_STATE_ENDED));
}

static LLVMValueRef unit_count(const entry *at, unsigned axis) {
    zest_build *build = at->build;
    LLVMValueRef launch = at->arguments[ZEST_PARAMETER_LAUNCH];
    LLVMValueRef count =
        resize(build, ZEST_READ_LAUNCH(build, launch, i32, group_count, axis), build->i64);
    if (!at->variant->flat) return count;
    count =
        operate(build, LLVMMul, count,
                resize(build, ZEST_READ_LAUNCH(build, launch, i32, group_size, axis), build->i64));
    unsigned step = zest_variant_step(at->variant, axis);
    return operate_by(build, LLVMUDiv, operate_by(build, LLVMAdd, count, step - 1), step);
}

/* The inner loop goes along one line of units, so that what depends on the others is hoisted. */
static void run_units(entry *at, LLVMValueRef begin, LLVMValueRef end) {
    zest_build *build = at->build;
    unsigned x = at->variant->flat ? at->variant->axis : 0, y = (x + 1) % 3, z = (x + 2) % 3;
    LLVMValueRef *unit = at->arguments + ZEST_PARAMETER_UNIT;
    LLVMValueRef width = unit_count(at, x), height = unit_count(at, y);
    LLVMValueRef line = operate(build, LLVMUDiv, begin, width);
    LLVMValueRef start[] = {operate(build, LLVMURem, begin, width),
                            operate(build, LLVMURem, line, height),
                            operate(build, LLVMUDiv, line, height)};
    LLVMBasicBlockRef before = LLVMGetInsertBlock(build->ir);
    loop lines = begin_loop(build, begin);
    LLVMValueRef first = zest_build_phi(build, start[0], before);
    unit[y] = zest_build_phi(build, start[1], before);
    unit[z] = zest_build_phi(build, start[2], before);
    LLVMValueRef length = apply(build, "llvm.umin",
                                ZEST_VALUES(operate(build, LLVMSub, width, first),
                                            operate(build, LLVMSub, end, lines.index)));
    LLVMValueRef last = operate(build, LLVMAdd, first, length);

    loop along = begin_loop(build, first);
    unit[x] = along.index;
    run_unit(at);
    end_loop(build, along, last);

    LLVMValueRef next_y = operate_by(build, LLVMAdd, unit[y], 1), zero = constant_like(first, 0);
    LLVMValueRef carries = compare(build, LLVMIntEQ, next_y, height);
    zest_build_incoming(build, first, zero);
    zest_build_incoming(build, unit[y], choose(build, carries, zero, next_y));
    zest_build_incoming(build, unit[z],
                        operate(build, LLVMAdd, unit[z], resize(build, carries, build->i64)));
    end_loop_at(build, lines, operate(build, LLVMAdd, lines.index, length), end);
}

/* The argument block is a parameter, because only a parameter can promise that nothing aliases it.
 */
static void add_run_function(entry *at, uint32_t argument_bytes) {
    zest_build *build = at->build;
    begin_function(
        at, build->none,
        ZEST_TYPES(build->ptr, build->ptr, build->i64, build->i64, build->ptr, build->ptr));
    at->arguments[ZEST_PARAMETER_LOCAL] = at->arguments[ZEST_PARAMETER_CLUSTER_LOCAL] =
        LLVMGetParam(at->function, 4);
    at->arguments[ZEST_PARAMETER_SHARED] = LLVMGetParam(at->function, 5);
    at->arguments[ZEST_PARAMETER_ARGUMENTS] = LLVMGetParam(at->function, 1);
    zest_ir_add_attribute(at->function, 2, "noalias", 0);
    zest_ir_add_attribute(at->function, 2, "align", ZEST_ARGUMENT_ALIGNMENT);
    if (argument_bytes) zest_ir_add_attribute(at->function, 2, "dereferenceable", argument_bytes);
    zest_ir_add_attribute(at->function, 5, "noalias", 0);
    zest_ir_add_attribute(at->function, 5, "align", ZEST_LOCAL_ALIGNMENT);
    zest_ir_add_attribute(at->function, 6, "noalias", 0);
    zest_ir_add_attribute(at->function, 6, "align", ZEST_FRAME_ALIGNMENT);
    run_units(at, LLVMGetParam(at->function, 2), LLVMGetParam(at->function, 3));
    LLVMBuildRetVoid(build->ir);
}

static void add_step_function(entry *at) {
    zest_build *build = at->build;
    begin_function(at, build->i32, ZEST_TYPES(build->ptr, build->ptr, build->i32, build->i32));
    LLVMValueRef place = LLVMGetParam(at->function, 1), *arguments = at->arguments;
#define READ(type, field, index)                                                                   \
    zest_build_constant_load(build, build->type, place,                                            \
                             offsetof(zest_place, field) + 8 * (size_t)(index))
    arguments[ZEST_PARAMETER_ARGUMENTS] =
        ZEST_READ_LAUNCH(build, arguments[ZEST_PARAMETER_LAUNCH], ptr, arguments, 0);
    arguments[ZEST_PARAMETER_LOCAL] = READ(ptr, local, 0);
    arguments[ZEST_PARAMETER_CLUSTER_LOCAL] = READ(ptr, cluster_local, 0);
    arguments[ZEST_PARAMETER_SHARED] = READ(ptr, storage, 0);
    for (unsigned axis = 0; axis < 3; axis++)
        arguments[ZEST_PARAMETER_UNIT + axis] = READ(i64, group_id, axis);
#undef READ
    choose_gang(at, LLVMGetParam(at->function, 2));
    LLVMBuildRet(build->ir, call_gang(at, LLVMGetParam(at->function, 3)));
}

zest_frame zest_add_entry(zest_build *build, LLVMValueRef gang, const zest_facts *facts,
                          const zest_variant *variant, uint64_t private_bytes,
                          const zest_regions *regions) {
    entry at = {build,
                variant,
                regions,
                private_bytes,
                {private_bytes + regions->spill_bytes, regions->count > 1},
                gang};
    LLVMSetLinkage(gang, LLVMInternalLinkage);
    zest_ir_add_attribute(gang, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    if (regions->count > 1) zest_ir_add_attribute(gang, ZEST_PARAMETER_SPILLS + 1, "noalias", 0);
    if (variant->stepping)
        add_step_function(&at);
    else
        add_run_function(&at, facts->argument_bytes);
    return at.frame;
}
