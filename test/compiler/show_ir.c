/* A tool for developers: links SPIR-V modules and prints their kernels as the targets receive them.
 * usage: show-ir [-p PASSES] [-k PART_OF_KERNEL_NAME] [-q] MODULE... */
#include "base/log.h"
#include "compiler/ir.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct request {
    zest_program *program;
    size_t kernel;
    const char *passes;
    bool quiet;
} request;

static ze_result_t show(LLVMContextRef context, void *state) {
    static const zest_target target = {"nvptx64-nvidia-cuda",
                                       "e-i64:64-i128:128-v16:16-v32:32-n16:32:64",
                                       1,
                                       3,
                                       {"block", "block", "cluster", "device", ""},
                                       32};
    const request *asked = state;
    LLVMModuleRef module;
    ze_result_t result =
        zest_translate_kernel(asked->program, asked->kernel, &target, context, &module);
    if (result == ZE_RESULT_SUCCESS && asked->passes)
        result = zest_ir_run_passes(module, asked->passes, NULL);
    if (result != ZE_RESULT_SUCCESS || asked->quiet) return result;
    char *text = LLVMPrintModuleToString(module);
    printf("; %s\n%s", zest_program_kernel_name(asked->program, asked->kernel), text);
    LLVMDisposeMessage(text);
    return result;
}

static bool map_file(const char *path, zest_program_input *out_input) {
    int file = open(path, O_RDONLY);
    if (file < 0) return zest_fail(false, "cannot open %s", path);
    out_input->size = lseek(file, 0, SEEK_END);
    out_input->spirv = mmap(NULL, out_input->size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return out_input->spirv != MAP_FAILED || zest_fail(false, "cannot read %s", path);
}

static int report(void) {
    fprintf(stderr, "show-ir: %s\n", zest_last_error());
    return 1;
}

int main(int argc, char **argv) {
    request asked = {0};
    const char *wanted = "";
    for (int option; (option = getopt(argc, argv, "p:k:q")) != -1;) {
        if (option == 'p') asked.passes = optarg;
        if (option == 'k') wanted = optarg;
        if (option == 'q') asked.quiet = true;
        if (option == '?') return 2;
    }
    zest_program_input inputs[16] = {0};
    size_t count = 0;
    for (; optind < argc && count < sizeof inputs / sizeof *inputs; optind++)
        if (!map_file(argv[optind], &inputs[count++])) return report();
    if (zest_program_create(inputs, count, &asked.program) != ZE_RESULT_SUCCESS) return report();
    int status = 0;
    for (; asked.kernel < zest_program_kernel_count(asked.program); asked.kernel++)
        if (strstr(zest_program_kernel_name(asked.program, asked.kernel), wanted) &&
            zest_ir_with_context(show, &asked) != ZE_RESULT_SUCCESS)
            status = report();
    zest_program_destroy(asked.program);
    return status;
}
