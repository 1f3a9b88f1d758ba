/* Runs the kernel of sub_groups.cl, which asks for the primary sub-group size. */
#include "example.h"

int main(void) {
    example e = example_start("kernels/example_sub_groups.spv");
    uint32_t primary, *counts;
    CHECK(urDeviceGetInfo(e.device, ZEST_DEVICE_INFO_PRIMARY_SUB_GROUP_SIZE, sizeof primary,
                          &primary, NULL));
    size_t items = 4 * primary;
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, items * sizeof *counts, (void **)&counts));

    ur_kernel_handle_t kernel;
    CHECK(urKernelCreate(e.program, "count", &kernel));
    CHECK(urKernelSetArgPointer(kernel, 0, NULL, counts));
    CHECK(urEnqueueKernelLaunch(e.queue, kernel, 1, NULL, &items, &items, 0, NULL, 0, NULL, NULL));
    CHECK(urQueueFinish(e.queue));

    printf("the primary size is %u, and the kernel ran at %u\n", primary, counts[0]);
    bool right = counts[0] == primary && counts[items - 1] == primary;
    CHECK(urKernelRelease(kernel));
    CHECK(urUSMFree(e.context, counts));
    example_finish(e);
    return !right;
}
