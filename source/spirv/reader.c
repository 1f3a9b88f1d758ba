#define SPV_ENABLE_UTILITY_CODE
#include "spirv/reader.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

/* spirv.h has only inline definitions of these; C needs one external definition as well. */
extern inline const char *SpvOpToString(SpvOp value);
extern inline void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

static bool well_formed(const zest_spirv *module) {
    if (module->words[0] != SpvMagicNumber)
        return zest_fail(false, "the module is not SPIR-V: it starts with 0x%08x",
                         module->words[0]);
    if (module->words[ZEST_SPIRV_BOUND_WORD] > ZEST_SPIRV_MAX_IDS)
        return zest_fail(false, "the module has %u ids; the limit is %d",
                         module->words[ZEST_SPIRV_BOUND_WORD], ZEST_SPIRV_MAX_IDS);
    zest_spirv_each (instruction, module) {
        size_t offset = (size_t)(instruction - module->words);
        uint32_t length = zest_spirv_length(instruction);
        if (!length || length > module->count - offset)
            return zest_fail(false, "%s at word %zu has a length of %u words, with %zu left",
                             zest_spirv_opcode_name(zest_spirv_opcode(instruction)), offset, length,
                             module->count - offset);
    }
    return true;
}

zest_spirv_status zest_spirv_read(const void *bytes, size_t size, zest_spirv *out_module) {
    if (size % 4 || size / 4 < ZEST_SPIRV_HEADER_WORDS || size > ZEST_SPIRV_MAX_BYTES)
        return zest_fail(ZEST_SPIRV_MALFORMED,
                         "a SPIR-V module is a header and whole words, up to 1 GiB, not %zu bytes",
                         size);
    zest_spirv module = {malloc(size), size / 4};
    if (!module.words) return zest_fail(ZEST_SPIRV_OUT_OF_MEMORY, "no memory to copy the module");
    memcpy(module.words, bytes, size);
    if (module.words[0] == __builtin_bswap32(SpvMagicNumber))
        for (size_t i = 0; i < module.count; i++)
            module.words[i] = __builtin_bswap32(module.words[i]);
    if (!well_formed(&module)) {
        free(module.words);
        return ZEST_SPIRV_MALFORMED;
    }
    *out_module = module;
    return ZEST_SPIRV_OK;
}

const char *zest_spirv_string(const uint32_t *instruction, uint32_t index) {
    uint32_t length = zest_spirv_length(instruction);
    if (index >= length || !memchr(instruction + index, 0, (length - index) * sizeof *instruction))
        return NULL;
    return (const char *)(instruction + index);
}

uint32_t zest_spirv_string_words(const char *text) {
    return (uint32_t)(strlen(text) / 4 + 1);
}

const char *zest_spirv_opcode_name(SpvOp opcode) {
    return SpvOpToString(opcode);
}

void zest_spirv_opcode_results(SpvOp opcode, bool *out_has_type, bool *out_has_result) {
    SpvHasResultAndType(opcode, out_has_result, out_has_type);
}
