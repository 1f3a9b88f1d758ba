/* Runs a graph, and without waiting changes its launch's kernel and dimensions. */
#include "example.h"

enum { WIDTH = 16, HEIGHT = 4 };

int main(void) {
    example e = example_start("kernels/example_scale.spv");
    int *values;
    ur_kernel_handle_t number, scale;
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, WIDTH * HEIGHT * sizeof *values, (void **)&values));
    CHECK(urKernelCreate(e.program, "number_tiles", &number));
    CHECK(urKernelCreate(e.program, "scale", &scale));
    CHECK(urKernelSetArgPointer(number, 0, NULL, values));

    ur_exp_command_buffer_desc_t updatable = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
                                              .isUpdatable = true};
    ur_exp_command_buffer_handle_t graph;
    ur_exp_command_buffer_command_handle_t node;
    size_t offset[] = {0, 0}, plane[] = {WIDTH, HEIGHT}, line = WIDTH * HEIGHT;
    CHECK(urCommandBufferCreateExp(e.context, e.device, &updatable, &graph));
    CHECK(urCommandBufferAppendKernelLaunchExp(graph, number, 2, offset, plane, NULL, 1, &scale, 0,
                                               NULL, 0, NULL, NULL, NULL, &node));
    CHECK(urCommandBufferFinalizeExp(graph));
    CHECK(urEnqueueCommandBufferExp(e.queue, graph, 0, NULL, NULL));

    int factor = 10;
    ur_exp_command_buffer_update_value_arg_desc_t argument = {
        UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_VALUE_ARG_DESC, .argIndex = 1,
        .argSize = sizeof factor, .pNewValueArg = &factor};
    ur_exp_command_buffer_update_kernel_launch_desc_t update = {
        UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_KERNEL_LAUNCH_DESC,
        .hCommand = node,
        .hNewKernel = scale,
        .numNewValueArgs = 1,
        .pNewValueArgList = &argument,
        .newWorkDim = 1,
        .pNewGlobalWorkOffset = offset,
        .pNewGlobalWorkSize = &line};
    CHECK(urCommandBufferUpdateKernelLaunchExp(graph, 1, &update));
    CHECK(urEnqueueCommandBufferExp(e.queue, graph, 0, NULL, NULL));
    CHECK(urQueueFinish(e.queue));

    int wrong = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        wrong += values[i] != factor * (i / WIDTH / 2 * (WIDTH / 8) + i % WIDTH / 8);
    printf("the last value is %d\n", values[WIDTH * HEIGHT - 1]);
    CHECK(urCommandBufferReleaseExp(graph));
    CHECK(urKernelRelease(number));
    CHECK(urKernelRelease(scale));
    CHECK(urUSMFree(e.context, values));
    example_finish(e);
    return wrong != 0;
}
