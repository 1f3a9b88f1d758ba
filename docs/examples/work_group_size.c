/* A kernel that requires 8 x 2 work-items refuses another size, and needs none to be given. */
#include "example.h"

enum { WIDTH = 16, HEIGHT = 4 };

int main(void) {
    example e = example_start("kernels/example_scale.spv");
    int *values;
    ur_kernel_handle_t kernel;
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, WIDTH * HEIGHT * sizeof *values, (void **)&values));
    CHECK(urKernelCreate(e.program, "number_tiles", &kernel));
    CHECK(urKernelSetArgPointer(kernel, 0, NULL, values));

    size_t global[] = {WIDTH, HEIGHT}, square[] = {4, 4};
    int wrong = urEnqueueKernelLaunch(e.queue, kernel, 2, NULL, global, square, 0, NULL, 0, NULL,
                                      NULL) != UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE;
    const char *message;
    CHECK(urAdapterGetLastError(e.adapter, &message, &(int32_t){0}));
    printf("refused: %s\n", message);

    CHECK(urEnqueueKernelLaunch(e.queue, kernel, 2, NULL, global, NULL, 0, NULL, 0, NULL, NULL));
    CHECK(urQueueFinish(e.queue));
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        wrong += values[i] != i / WIDTH / 2 * (WIDTH / 8) + i % WIDTH / 8;
    CHECK(urKernelRelease(kernel));
    CHECK(urUSMFree(e.context, values));
    example_finish(e);
    return wrong != 0;
}
