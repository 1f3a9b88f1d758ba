/* Loads the shared object made from c_kernel_library.c, and launches its kernels on the CPU. */
#include "example.h"

enum { ITEMS = 1 << 16, GROUP_SIZE = 1024, GROUPS = ITEMS / GROUP_SIZE };

static ur_program_handle_t load(example e, const char *path) {
    static uint8_t bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    ur_program_handle_t program;
    CHECK(urProgramCreateWithBinary(e.context, 1, &e.device, &size, &(const uint8_t *){bytes}, NULL,
                                    &program));
    CHECK(urProgramBuild(e.context, program, NULL));
    return program;
}

static void launch_and_wait(example e, ur_kernel_handle_t kernel) {
    CHECK(urEnqueueKernelLaunch(e.queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP_SIZE},
                                0, NULL, 0, NULL, NULL));
    CHECK(urQueueFinish(e.queue));
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: c_kernel_harness SHARED_OBJECT\n", stderr);
        return 2;
    }
    example e = example_open();
    e.program = load(e, arguments[1]);

    float *x, *y, a = 3;
    double *sums, total = 0;
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, ITEMS * sizeof *x, (void **)&x));
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, ITEMS * sizeof *y, (void **)&y));
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, GROUPS * sizeof *sums, (void **)&sums));
    for (int i = 0; i < ITEMS; i++) {
        x[i] = (float)(i % 2);
        y[i] = 1;
    }

    ur_kernel_handle_t saxpy, sum_groups;
    CHECK(urKernelCreate(e.program, "saxpy", &saxpy));
    CHECK(urKernelSetArgValue(saxpy, 0, sizeof a, NULL, &a));
    CHECK(urKernelSetArgPointer(saxpy, 1, NULL, x));
    CHECK(urKernelSetArgPointer(saxpy, 2, NULL, y));
    launch_and_wait(e, saxpy);

    CHECK(urKernelCreate(e.program, "sum_groups", &sum_groups));
    CHECK(urKernelSetArgPointer(sum_groups, 0, NULL, y));
    CHECK(urKernelSetArgPointer(sum_groups, 1, NULL, sums));
    launch_and_wait(e, sum_groups);

    for (int group = 0; group < GROUPS; group++) total += sums[group];
    printf("the mean is %g\n", total / ITEMS);
    CHECK(urKernelRelease(saxpy));
    CHECK(urKernelRelease(sum_groups));
    CHECK(urUSMFree(e.context, x));
    CHECK(urUSMFree(e.context, y));
    CHECK(urUSMFree(e.context, sums));
    example_finish(e);
    return total != 2.5 * ITEMS;
}
