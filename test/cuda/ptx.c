/* Writes the PTX of every kernel in a SPIR-V module, with no GPU.
 * usage: cuda_ptx MODULE ARCHITECTURE VARIANT PREFIX       the files are PREFIX.NUMBER.ptx */
#include "base/log.h"
#include "cuda/codegen/codegen.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static zest_program_input read_module(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status)) err(EXIT_FAILURE, "%s", path);
    void *words = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (words == MAP_FAILED) err(EXIT_FAILURE, "%s", path);
    return (zest_program_input){words, status.st_size};
}

static bool write_kernel(const zest_cuda_request *request, const char *prefix) {
    zest_cuda_entries entries;
    char *ptx, path[PATH_MAX];
    if (zest_cuda_generate(request, &entries, &ptx) != ZE_RESULT_SUCCESS) {
        warnx("%s: %s", request->info->name, zest_last_error());
        return false;
    }
    snprintf(path, sizeof path, "%s.%zu.ptx", prefix, request->kernel);
    FILE *file = fopen(path, "w");
    if (!file || fputs(ptx, file) < 0 || fclose(file)) err(EXIT_FAILURE, "%s", path);
    free(ptx);
    return true;
}

int main(int argc, char **argv) {
    if (argc != 5) errx(EXIT_FAILURE, "usage: cuda_ptx MODULE ARCHITECTURE VARIANT PREFIX");
    zest_program_input input = read_module(argv[1]);
    zest_cuda_request request = {.architecture = strtoul(argv[2], NULL, 10),
                                 .variant = strtoul(argv[3], NULL, 10)};
    /* Some modules exist to be refused or to be linked, on any device. */
    if (zest_program_create(&input, 1, &request.program) != ZE_RESULT_SUCCESS) {
        printf("passed over %s: %s\n", argv[1], zest_last_error());
        return EXIT_SUCCESS;
    }
    bool written = true;
    for (; request.kernel < zest_program_kernel_count(request.program); request.kernel++) {
        if (zest_program_kernel_info(request.program, request.kernel, &request.info) !=
            ZE_RESULT_SUCCESS)
            printf("passed over a kernel of %s: %s\n", argv[1], zest_last_error());
        else if (zest_cuda_sub_group_size(request.info))
            written &= write_kernel(&request, argv[4]);
    }
    zest_program_destroy(request.program);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
