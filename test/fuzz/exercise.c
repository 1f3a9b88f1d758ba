#include "exercise.h"

#include "base/log.h"
#include "compiler/ir.h"
#include "spirv/prepare.h"
#include "ur/program/binary.h"

#include <llvm-c/blake3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IMAGE_BYTES = 1 << 22 };

#define PROMISE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "broken: %s\n%s\n", #condition, zest_last_error()), abort()))

typedef struct translation {
    zest_program *program;
    size_t kernel;
} translation;

static ze_result_t translate(LLVMContextRef context, void *state) {
    static const zest_target target = {"nvptx64-nvidia-cuda",
                                       "e-p3:32:32-i64:64-i128:128",
                                       1,
                                       3,
                                       {"block", "block", "cluster", "device", ""},
                                       64};
    const translation *asked = state;
    LLVMModuleRef module;
    return zest_translate_kernel(asked->program, asked->kernel, &target, context, &module);
}

static void exercise_program(zest_program *program, outcome *counts) {
    size_t size = zest_program_globals_size(program);
    if (size && size <= MAX_IMAGE_BYTES) {
        void *image = malloc(size);
        size_t offset, length;
        if (image) zest_program_globals_image(program, 1 << 20, image);
        if (zest_program_find_global(program, "counter", &offset, &length))
            PROMISE(offset + length <= size);
        free(image);
    }
    for (size_t i = 0; i < zest_program_kernel_count(program); i++) {
        if (zest_ir_with_context(translate, &(translation){program, i}) != ZE_RESULT_SUCCESS) {
            PROMISE(strstr(zest_last_error(), " at word "));
            counts->refused++;
            continue;
        }
        const zest_kernel_info *info;
        if (!counts->translated++ &&
            zest_program_kernel_info(program, i, &info) == ZE_RESULT_SUCCESS)
            PROMISE(info->argument_bytes <= ZEST_MAX_ARGUMENT_BYTES);
    }
}

static void check_round_trip(const zest_program *program) {
    void *binary;
    size_t size;
    zest_program *copy;
    PROMISE(zest_program_save(program, &binary, &size) == ZE_RESULT_SUCCESS);
    PROMISE(zest_program_load(binary, size, &copy) == ZE_RESULT_SUCCESS);
    PROMISE(zest_program_kernel_count(copy) == zest_program_kernel_count(program));
    zest_program_destroy(copy);
    free(binary);
}

static void exercise_compiler(const void *bytes, size_t size, outcome *counts) {
    static const uint32_t ids[] = {0, 1, 2};
    static const uint64_t value = 3;
    const ze_module_constants_t constants = {3, ids, (const void *[]){&value, &value, &value}};
    zest_program *program;
    if (zest_program_create(&(zest_program_input){bytes, size, NULL, &constants}, 1, &program)) {
        counts->refused++;
        return;
    }
    exercise_program(program, counts);
    check_round_trip(program);
    zest_program_destroy(program);
}

static void exercise_patcher(const zest_spirv *module, bool has_extension) {
    static const uint32_t sizes[] = {8, 16, 32};
    const zest_spirv_device device = {sizes, 3, 16, has_extension, has_extension};
    zest_spirv_prepared prepared = {0};
    zest_kernel_set kernels = {0};
    if (zest_spirv_prepare(module, 1, &device, &prepared, &kernels) != ZEST_SPIRV_OK) return;
    zest_spirv again = {0};
    if (prepared.patched.words)
        PROMISE(zest_spirv_read(prepared.patched.words, prepared.patched.count * sizeof(uint32_t),
                                &again) == ZEST_SPIRV_OK);
    free(again.words);
    free(prepared.patched.words);
    zest_kernel_set_finish(&kernels);
}

static void load_plugin_binary(const void *binary, size_t size) {
    zest_bytes records = {0};
    if (zest_binary_load(binary, size, &records) != ZEST_BINARY_OK) return;
    zest_records_each (record, &records)
        PROMISE(record->data + record->size <= records.items + records.count);
    free(records.items);
}

static void load_driver_binary(const void *binary, size_t size, outcome *counts) {
    zest_program *program;
    if (zest_program_load(binary, size, &program) != ZE_RESULT_SUCCESS) return;
    exercise_program(program, counts);
    zest_program_destroy(program);
}

/* No fuzzer guesses a checksum, so the bytes are also tried behind each format's valid header. */
static void exercise_binaries(const uint8_t *bytes, size_t size, outcome *counts) {
    load_plugin_binary(bytes, size);
    load_driver_binary(bytes, size, counts);
    struct {
        char magic[8];
        uint32_t version, unit_count;
        uint8_t checksum[ZEST_HASH_BYTES];
    } header = {"ZestSPV", 1, 1 + size / 4 % 2};
    zest_bytes records = {(uint8_t *)bytes, size};
    uint8_t *sealed = size ? malloc(zest_binary_size(&records) + sizeof header) : NULL;
    if (!sealed) return;
    zest_binary_save(&records, sealed);
    load_plugin_binary(sealed, zest_binary_size(&records));
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    llvm_blake3_hasher_update(&hasher, bytes, size);
    llvm_blake3_hasher_finalize(&hasher, header.checksum, sizeof header.checksum);
    memcpy(mempcpy(sealed, &header, sizeof header), bytes, size);
    load_driver_binary(sealed, sizeof header + size, counts);
    free(sealed);
}

outcome exercise(const uint8_t *bytes, size_t size) {
    outcome counts = {0};
    zest_spirv module;
    if (zest_spirv_read(bytes, size, &module) != ZEST_SPIRV_OK) {
        exercise_binaries(bytes, size, &counts);
        counts.refused++;
        return counts;
    }
    exercise_patcher(&module, false);
    exercise_patcher(&module, true);
    free(module.words);
    exercise_compiler(bytes, size, &counts);
    return counts;
}
