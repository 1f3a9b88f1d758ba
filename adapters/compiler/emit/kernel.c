/* A kernel as a whole: its requirements, its arguments and its call graph. */
#include "base/log.h"
#include "compiler/constant.h"
#include "compiler/emit/build.h"
#include "compiler/emit/emit.h"
#include "compiler/type.h"

#include <llvm-c/Analysis.h>
#include <stdlib.h>
#include <string.h>

enum {
    MODE_NAMED_SUB_GROUP_SIZE = 6446, /* SPV_INTEL_subgroup_requirements is still a draft */
    BLOCK_ALIGNMENT = 16,
};

static void read_sizes(translator *t, uint32_t *sizes, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        uint64_t size = read_word(t, 3 + i);
        if (opcode_at_hand(t) == SpvOpExecutionModeId &&
            !zest_constant_integer(t->unit, (uint32_t)size, &size))
            refuse(t, "word %u must name a constant", 3 + i);
        if (!size || size > UINT32_MAX) refuse(t, "%lu is not a valid size", size);
        sizes[i] = (uint32_t)size;
    }
}

static void read_modes(translator *t, zest_symbol kernel) {
    bool named_size = false;
    t->contracts = true;
    zest_array_each (mode, &t->unit->modes) {
        if (zest_spirv_word(*mode, 1) != kernel.id) continue;
        t->instruction = *mode;
        switch (read_word(t, 2)) {
        case SpvExecutionModeLocalSize:
        case SpvExecutionModeLocalSizeId: read_sizes(t, t->info.required_group_size, 3); break;
        case SpvExecutionModeMaxWorkgroupSizeINTEL: read_sizes(t, t->info.max_group_size, 3); break;
        case SpvExecutionModeSubgroupSize:
            read_sizes(t, &t->info.required_sub_group_size, 1);
            break;
        case SpvExecutionModeContractionOff: t->contracts = false; break;
        case MODE_NAMED_SUB_GROUP_SIZE: named_size = true; break;
        default: break;
        }
    }
    if (named_size) t->info.required_sub_group_size = ZEST_PRIMARY_SUB_GROUP_SIZE;
}

static LLVMValueRef load_argument(translator *t, LLVMTypeRef type, LLVMValueRef address,
                                  unsigned alignment) {
    LLVMValueRef value = load(t, type, address, alignment);
    unsigned invariant =
        LLVMGetMDKindIDInContext(t->context, "invariant.load", strlen("invariant.load"));
    LLVMSetMetadata(value, invariant,
                    LLVMMetadataAsValue(t->context, LLVMMDNodeInContext2(t->context, NULL, 0)));
    return value;
}

/* The host can only pass addresses of global memory, which targets with address spaces like to
 * know. */
static LLVMValueRef load_pointer(translator *t, LLVMValueRef address, unsigned alignment) {
    LLVMTypeRef global = LLVMPointerTypeInContext(t->context, t->target->global_space);
    return in_space(t, load_argument(t, global, address, alignment), 0);
}

static unsigned block_alignment(unsigned wanted) {
    return wanted < BLOCK_ALIGNMENT ? wanted : BLOCK_ALIGNMENT;
}

static LLVMValueRef place_argument(translator *t, LLVMValueRef block_start, zest_argument *argument,
                                   uint64_t size, unsigned alignment) {
    uint64_t offset = zest_align_up(t->info.argument_bytes, block_alignment(alignment));
    if (offset + size > ZEST_MAX_ARGUMENT_BYTES)
        refuse(t, "the kernel's arguments exceed %d bytes", ZEST_MAX_ARGUMENT_BYTES);
    argument->offset = (uint32_t)offset;
    argument->size = (uint32_t)size;
    t->info.argument_bytes = (uint32_t)(offset + size);
    return byte_at(t, block_start, offset);
}

static LLVMValueRef structure_argument(translator *t, LLVMValueRef block_start,
                                       zest_argument *argument, const zest_type *type) {
    unsigned alignment = zest_type_alignment(type, result_decorations(t));
    LLVMValueRef source = place_argument(t, block_start, argument, type->size, alignment);
    return emit_copy(t, source, block_alignment(alignment), type, alignment);
}

static LLVMValueRef local_argument(translator *t, LLVMValueRef block_start, zest_argument *argument,
                                   const zest_type *type) {
    /* The pointee is often a byte that stands for anything. */
    unsigned alignment = zest_type_alignment(type, result_decorations(t));
    if (alignment > MAX_LOCAL_ALIGNMENT)
        refuse(t, "local memory is aligned to %d bytes at most", MAX_LOCAL_ALIGNMENT);
    argument->kind = ZEST_ARGUMENT_LOCAL;
    argument->alignment = alignment > BLOCK_ALIGNMENT ? alignment : BLOCK_ALIGNMENT;
    LLVMValueRef offset =
        load_argument(t, t->i32, place_argument(t, block_start, argument, 4, 4), 4);
    LLVMTypeRef local = LLVMPointerTypeInContext(t->context, t->target->local_space);
    LLVMValueRef memory = primitive(t, ZEST_PRIMITIVE_LOCAL_MEMORY, local, NULL, 0);
    /* The mask changes nothing, but shows the optimiser the alignment. */
    offset = with_int(t, LLVMAnd, offset, INT32_MAX & -(int64_t)argument->alignment);
    return in_space(t, element_at(t, memory, t->i8, offset), 0);
}

static LLVMValueRef read_argument(translator *t, LLVMValueRef block_start,
                                  zest_argument *argument) {
    const zest_type *type = find_type(t, read_word(t, 1));
    if (type->opcode != SpvOpTypePointer)
        return load_argument(t, value_type(t, type),
                             place_argument(t, block_start, argument, type->size, type->alignment),
                             block_alignment(type->alignment));
    if (result_decorations(t)->flags & ZEST_ID_BY_VALUE)
        return structure_argument(t, block_start, argument, pointee_of(t, type));
    if (type->storage == SpvStorageClassWorkgroup)
        return local_argument(t, block_start, argument, pointee_of(t, type));
    if (type->storage == SpvStorageClassFunction)
        refuse(t, "a kernel cannot take a private pointer");
    argument->kind = ZEST_ARGUMENT_POINTER;
    return load_pointer(t, place_argument(t, block_start, argument, 8, 8), 8);
}

/* LLVM would move accesses through a `noalias` pointer across barriers, which is only safe if
 * nothing writes through it. */
static bool may_be_unaliased(translator *t, const zest_argument *argument) {
    uint32_t flags = result_decorations(t)->flags;
    return argument->kind == ZEST_ARGUMENT_POINTER && flags & ZEST_ID_NO_ALIAS &&
           (!t->synchronises || flags & ZEST_ID_NO_WRITE);
}

static void emit_entry(translator *t, const instance *kernel) {
    LLVMValueRef entry = LLVMAddFunction(t->module, "zest.kernel",
                                         LLVMFunctionType(t->void_type, &t->pointer, 1, false));
    t->prologue = LLVMAppendBasicBlockInContext(t->context, entry, "");
    LLVMPositionBuilderAtEnd(t->builder, t->prologue);
    uint32_t count = LLVMCountParams(kernel->function);
    zest_argument *arguments = arena_allocate(t, count, sizeof *arguments);
    LLVMValueRef *values = arena_allocate(t, count, sizeof(LLVMValueRef));
    enter(t, kernel->symbol);
    if (LLVMGetReturnType(LLVMGlobalGetValueType(kernel->function)) != t->void_type)
        refuse(t, "a kernel cannot return a value");
    for (uint32_t i = 0; i < count; i++) {
        do t->instruction += word_count(t);
        while (opcode_at_hand(t) != SpvOpFunctionParameter);
        values[i] = read_argument(t, LLVMGetParam(entry, 0), &arguments[i]);
        if (may_be_unaliased(t, &arguments[i]))
            zest_ir_add_attribute(kernel->function, (int)i + 1, "noalias", 0);
    }
    LLVMBuildCall2(t->builder, LLVMGlobalGetValueType(kernel->function), kernel->function, values,
                   count, "");
    LLVMBuildRetVoid(t->builder);
    t->info.arguments = arguments;
    t->info.argument_count = count;
    zest_ir_add_attribute(entry, LLVMAttributeFunctionIndex, "convergent", 0);
    zest_ir_add_attribute(entry, LLVMAttributeFunctionIndex, "nounwind", 0);
    zest_ir_add_attribute(entry, 1, "noalias", 0);
    zest_ir_add_attribute(entry, 1, "readonly", 0);
    zest_ir_add_attribute(entry, 1, "align", BLOCK_ALIGNMENT);
    if (t->info.argument_bytes)
        zest_ir_add_attribute(entry, 1, "dereferenceable", t->info.argument_bytes);
}

/* Makes sure that inlining ends, and ends small enough. */
static void measure(translator *t, instance *caller, unsigned depth) {
    caller->on_stack = true;
    caller->height = 1;
    for (const call_site *site = caller->calls; site; site = site->next) {
        instance *callee = site->callee;
        if (!callee->height && depth < ZEST_MAX_NESTING) measure(t, callee, depth + 1);
        enter(t, caller->symbol);
        t->instruction = site->instruction;
        if (callee->on_stack) refuse(t, "device code may not recurse");
        if (!callee->height || depth + callee->height > ZEST_MAX_NESTING)
            refuse(t, "calls are nested over %d deep", ZEST_MAX_NESTING);
        if (callee->height >= caller->height) caller->height = callee->height + 1;
        if ((caller->size += callee->size) > MAX_INSTRUCTIONS)
            refuse(t, "with its calls inlined, the kernel exceeds %d instructions",
                   MAX_INSTRUCTIONS);
    }
    caller->on_stack = false;
}

static void emit_kernel(translator *t, zest_symbol function) {
    enter(t, function);
    t->slots = arena_allocate(t, t->program->units.count, sizeof *t->slots);
    read_modes(t, function);
    instance *kernel = emit_instance(t, function, NULL);
    for (instance *each = kernel; each; each = each->next) emit_function(t, each);
    measure(t, kernel, 1);
    emit_entry(t, kernel);
}

static ze_result_t try_kernel(translator *t, zest_symbol function) {
    if (setjmp(t->exit)) return t->failure;
    emit_kernel(t, function);
    return ZE_RESULT_SUCCESS;
}

/* The caller frees the arena, and disposes of the module. */
static ze_result_t translate(translator *t, size_t index) {
    const zest_program_kernel *kernel = &t->program->kernels.items[index];
    LLVMContextRef context = t->context;
    t->void_type = LLVMVoidTypeInContext(context);
    t->i1 = LLVMInt1TypeInContext(context);
    t->i8 = LLVMInt8TypeInContext(context);
    t->i16 = LLVMInt16TypeInContext(context);
    t->i32 = LLVMInt32TypeInContext(context);
    t->i64 = LLVMInt64TypeInContext(context);
    t->f16 = LLVMHalfTypeInContext(context);
    t->f32 = LLVMFloatTypeInContext(context);
    t->f64 = LLVMDoubleTypeInContext(context);
    t->pointer = LLVMPointerTypeInContext(context, 0);
    t->info.name = kernel->name;
    t->module = LLVMModuleCreateWithNameInContext("kernel", context);
    LLVMSetTarget(t->module, t->target->triple);
    LLVMSetDataLayout(t->module, t->target->data_layout);
    t->builder = LLVMCreateBuilderInContext(context);
    ze_result_t result = try_kernel(t, kernel->function);
    LLVMDisposeBuilder(t->builder);
    return result;
}

/* Only the verifier finds a use that its definition does not dominate, or a repeated case. Labels
 * cost time, so a second translation adds them once it has found fault. */
static ze_result_t explain_fault(translator *t, size_t kernel) {
    t->labels_results = true;
    if (translate(t, kernel) == ZE_RESULT_SUCCESS) zest_ir_verify(t->module);
    arena_free(t);
    LLVMDisposeModule(t->module);
    return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
}

ze_result_t zest_translate_kernel(zest_program *program, size_t kernel, const zest_target *target,
                                  LLVMContextRef context, LLVMModuleRef *out_module) {
    translator t = {program, target, context};
    ze_result_t result = translate(&t, kernel);
    arena_free(&t);
    if (result == ZE_RESULT_SUCCESS && !LLVMVerifyModule(t.module, LLVMReturnStatusAction, NULL)) {
        *out_module = t.module;
        return result;
    }
    LLVMDisposeModule(t.module);
    return result == ZE_RESULT_SUCCESS
               ? explain_fault(&(translator){program, target, context}, kernel)
               : result;
}

typedef struct survey {
    zest_program *program;
    size_t kernel;
} survey;

static ze_result_t publish_info(zest_program_kernel *kernel, const zest_kernel_info *gathered) {
    size_t size = gathered->argument_count * sizeof(zest_argument);
    zest_kernel_info *info = malloc(sizeof *info + size), *earlier = NULL;
    if (!info) return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for the kernel");
    *info = *gathered;
    info->arguments = memcpy(info + 1, gathered->arguments, size);
    if (!atomic_compare_exchange_strong(&kernel->info, &earlier, info)) free(info);
    return ZE_RESULT_SUCCESS;
}

/* Translating is cheap beside compiling, and only it knows exactly what a kernel uses. */
static ze_result_t survey_kernel(LLVMContextRef context, void *state) {
    static const zest_target any_target = {"", "e-i64:64-i128:128", 0, 0, {"", "", "", "", ""}, 32};
    const survey *asked = state;
    translator t = {asked->program, &any_target, context};
    ze_result_t result = translate(&t, asked->kernel);
    if (result == ZE_RESULT_SUCCESS)
        result = publish_info(&asked->program->kernels.items[asked->kernel], &t.info);
    arena_free(&t);
    LLVMDisposeModule(t.module);
    return result;
}

ze_result_t zest_program_kernel_info(zest_program *program, size_t kernel,
                                     const zest_kernel_info **out_info) {
    zest_program_kernel *wanted = &program->kernels.items[kernel];
    ze_result_t result = wanted->info
                             ? ZE_RESULT_SUCCESS
                             : zest_ir_with_context(survey_kernel, &(survey){program, kernel});
    if (result == ZE_RESULT_SUCCESS) *out_info = wanted->info;
    return result;
}
