/* Launches the kernel of clusters.cl as two clusters of four work-groups. */
#include "example.h"

enum { GROUPS = 8, CLUSTER_SIZE = 4, GROUP_SIZE = 32 };

int main(void) {
    example e = example_start("kernels/example_clusters.spv");
    uint32_t *out;
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, GROUPS * sizeof *out, (void **)&out));

    ur_kernel_handle_t kernel;
    size_t global = GROUPS * GROUP_SIZE, local = GROUP_SIZE;
    ur_kernel_launch_property_t cluster = {UR_KERNEL_LAUNCH_PROPERTY_ID_CLUSTER_DIMENSION,
                                           .value.clusterDim = {CLUSTER_SIZE, 1, 1}};
    CHECK(urKernelCreate(e.program, "rotate_values", &kernel));
    CHECK(urKernelSetArgPointer(kernel, 0, NULL, out));
    CHECK(urEnqueueKernelLaunch(e.queue, kernel, 1, NULL, &global, &local, 1, &cluster, 0, NULL,
                                NULL));
    CHECK(urQueueFinish(e.queue));

    int wrong = 0;
    for (uint32_t group = 0; group < GROUPS; group++) {
        printf("work-group %u read %u\n", group, out[group]);
        wrong += out[group] != 10 * (group - group % CLUSTER_SIZE + (group + 1) % CLUSTER_SIZE);
    }
    CHECK(urKernelRelease(kernel));
    CHECK(urUSMFree(e.context, out));
    example_finish(e);
    return wrong != 0;
}
