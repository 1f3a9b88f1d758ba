/* Setting a kernel's arguments. They reach the driver only with a launch. */
#include "ur/kernel/kernel.h"
#include "ur/result.h"

#include <string.h>

enum { MAX_ARGUMENT_BYTES = 1 << 30 };

bool zest_kernel_accepts(const zest_kernel *kernel, uint32_t index, const zest_argument *argument) {
    if (!kernel->facts) return true;
    const zest_parameter *parameter = &kernel->facts->parameters[index];
    if ((parameter->kind == ZEST_PARAMETER_LOCAL) != (argument->kind == ZEST_ARGUMENT_LOCAL))
        return false;
    return argument->kind == ZEST_ARGUMENT_LOCAL || !parameter->size ||
           parameter->size == argument->size;
}

static ur_result_t refuse(const zest_kernel *kernel, uint32_t index, size_t size, bool is_local) {
    const zest_parameter *parameter = kernel->facts ? &kernel->facts->parameters[index] : NULL;
    ur_result_t code = UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
    if (parameter && is_local != (parameter->kind == ZEST_PARAMETER_LOCAL))
        return zest_fail(code, "argument %u of kernel %s must%s be local memory", index,
                         kernel->name, is_local ? " not" : "");
    if (parameter && parameter->size && !is_local)
        return zest_fail(code, "argument %u of kernel %s has %u bytes, not %zu", index,
                         kernel->name, parameter->size, size);
    return zest_fail(code, "argument %u of kernel %s cannot have %zu bytes", index, kernel->name,
                     size);
}

static inline uint64_t read_word(const void *value, size_t size) {
    uint64_t word = 0;
    uint32_t half;
    if (size == sizeof word)
        memcpy(&word, value, sizeof word);
    else if (size == sizeof half)
        word = *(uint32_t *)memcpy(&half, value, sizeof half);
    else
        for (size_t i = 0; i < size; i++) word |= (uint64_t)((const uint8_t *)value)[i] << 8 * i;
    return word;
}

ur_result_t zest_kernel_describe(const zest_kernel *kernel, uint32_t index, size_t size,
                                 const void *value, zest_argument *out_argument) {
    if (index >= kernel->parameter_count)
        return zest_fail(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
                         "kernel %s has no argument %u: it takes %u", kernel->name, index,
                         kernel->parameter_count);
    bool is_local = !value && !(kernel->facts &&
                                kernel->facts->parameters[index].kind == ZEST_PARAMETER_POINTER &&
                                size == sizeof(void *));
    if (is_local)
        *out_argument = (zest_argument){{0}, size ? (uint32_t)size : 1, ZEST_ARGUMENT_LOCAL};
    else if (size <= sizeof(uint64_t))
        *out_argument = (zest_argument){
            {value ? read_word(value, size) : 0}, (uint32_t)size, ZEST_ARGUMENT_WORD};
    else
        *out_argument =
            (zest_argument){.bytes = (void *)value, (uint32_t)size, ZEST_ARGUMENT_BYTES};
    if (!out_argument->size || size > MAX_ARGUMENT_BYTES ||
        !zest_kernel_accepts(kernel, index, out_argument))
        return refuse(kernel, index, size, is_local);
    return UR_RESULT_SUCCESS;
}

zest_buffer_use zest_describe_use(ur_mem_handle_t buffer,
                                  const ur_kernel_arg_mem_obj_properties_t *properties) {
    return (zest_buffer_use){buffer,
                             !properties || properties->memoryAccess != UR_MEM_FLAG_READ_ONLY};
}

/* Other adapters let a program pass a size_t for an int. That is accepted if no bit is lost. */
static size_t narrow(const zest_kernel *kernel, uint32_t index, size_t size, const void *value) {
    bool fits = value && size == sizeof(uint64_t) && read_word(value, size) <= UINT32_MAX &&
                kernel->facts && index < kernel->parameter_count &&
                kernel->facts->parameters[index].size == sizeof(uint32_t);
    return fits ? sizeof(uint32_t) : size;
}

__attribute__((noinline)) static ur_result_t set(zest_kernel *kernel, uint32_t index, size_t size,
                                                 const void *value, zest_buffer_use use) {
    zest_argument argument;
    ZEST_TRY(zest_kernel_describe(kernel, index, size, value, &argument));
    if (use.buffer) argument.kind = ZEST_ARGUMENT_BUFFER;
    zest_lock_acquire(&kernel->lock);
    zest_argument *slot = &kernel->arguments[index];
    kernel->is_settled &= slot->kind == argument.kind;
    kernel->has_buffers |= use.buffer != NULL;
    kernel->uses[index] = use;
    bool is_set = zest_argument_assign(slot, &argument);
    kernel->is_settled &= is_set;
    zest_lock_release(&kernel->lock);
    return is_set ? UR_RESULT_SUCCESS : zest_out_of_memory();
}

/* A word of the size that the argument has already needs no checks. This makes no calls, so that
 * its callers need no stack frame. */
static inline bool replace_word(zest_kernel *kernel, uint32_t index, size_t size, uint64_t word) {
    if (ZEST_UNLIKELY(index >= kernel->parameter_count)) return false;
    _Atomic bool *seat = zest_lock_try_biased(&kernel->lock);
    if (ZEST_UNLIKELY(!seat)) return false;
    zest_argument *slot = &kernel->arguments[index];
    bool fits = slot->kind == ZEST_ARGUMENT_WORD && slot->size == size;
    if (ZEST_LIKELY(fits)) slot->word = word;
    zest_lock_leave(seat);
    return fits;
}

__attribute__((noinline)) static ur_result_t set_value(zest_kernel *kernel, uint32_t index,
                                                       size_t size, const void *value) {
    return set(kernel, index, narrow(kernel, index, size, value), value, (zest_buffer_use){0});
}

ur_result_t urKernelSetArgValue(ur_kernel_handle_t kernel, uint32_t index, size_t size,
                                const ur_kernel_arg_value_properties_t *properties,
                                const void *value) {
    (void)properties;
    if (ZEST_LIKELY(value && size <= sizeof(uint64_t) &&
                    replace_word(kernel, index, size, read_word(value, size))))
        return UR_RESULT_SUCCESS;
    return set_value(kernel, index, size, value);
}

__attribute__((noinline)) static ur_result_t set_pointer(zest_kernel *kernel, uint32_t index,
                                                         const void *pointer, zest_buffer_use use) {
    return set(kernel, index, sizeof pointer, &pointer, use);
}

ur_result_t urKernelSetArgPointer(ur_kernel_handle_t kernel, uint32_t index,
                                  const ur_kernel_arg_pointer_properties_t *properties,
                                  const void *pointer) {
    (void)properties;
    if (ZEST_LIKELY(replace_word(kernel, index, sizeof pointer, (uintptr_t)pointer)))
        return UR_RESULT_SUCCESS;
    return set_pointer(kernel, index, pointer, (zest_buffer_use){0});
}

ur_result_t urKernelSetArgLocal(ur_kernel_handle_t kernel, uint32_t index, size_t size,
                                const ur_kernel_arg_local_properties_t *properties) {
    (void)properties;
    return set(kernel, index, size, NULL, (zest_buffer_use){0});
}

ur_result_t urKernelSetArgMemObj(ur_kernel_handle_t kernel, uint32_t index,
                                 const ur_kernel_arg_mem_obj_properties_t *properties,
                                 ur_mem_handle_t buffer) {
    return set_pointer(kernel, index, NULL, zest_describe_use(buffer, properties));
}
