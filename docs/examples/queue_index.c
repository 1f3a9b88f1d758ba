/* Lists the queue groups, and runs a kernel or a copy on every engine of each. */
#include "example.h"

int main(void) {
    example e = example_start("kernels/example_scale.spv");
    zest_queue_group_t groups[16];
    size_t size, one = 1;
    int *values, expected = 1;
    ur_kernel_handle_t kernel;
    CHECK(urDeviceGetInfo(e.device, ZEST_DEVICE_INFO_QUEUE_GROUPS, sizeof groups, groups, &size));
    CHECK(urUSMHostAlloc(e.context, NULL, NULL, 2 * sizeof *values, (void **)&values));
    CHECK(urKernelCreate(e.program, "scale", &kernel));
    CHECK(urKernelSetArgPointer(kernel, 0, NULL, values));
    CHECK(urKernelSetArgValue(kernel, 1, sizeof(int), NULL, &(int){2}));
    values[0] = 1;

    int wrong = 0;
    for (uint32_t group = 0; group < size / sizeof *groups; group++) {
        printf("group %u: %u %s engines\n", group, groups[group].engines,
               groups[group].compute ? "compute" : "copy");
        for (uint32_t index = 0; index < groups[group].engines; index++) {
            zest_queue_engine_properties_t engine = {ZEST_STRUCTURE_TYPE_QUEUE_ENGINE_PROPERTIES,
                                                     NULL, group, index};
            ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, &engine};
            ur_queue_handle_t queue;
            CHECK(urQueueCreate(e.context, e.device, &properties, &queue));
            if (groups[group].compute) {
                CHECK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &one, NULL, 0, NULL, 0, NULL,
                                            NULL));
                expected *= 2;
            }
            values[1] = 0;
            CHECK(
                urEnqueueUSMMemcpy(queue, true, values + 1, values, sizeof *values, 0, NULL, NULL));
            wrong += values[1] != expected;
            CHECK(urQueueRelease(queue));
        }
    }
    CHECK(urKernelRelease(kernel));
    CHECK(urUSMFree(e.context, values));
    example_finish(e);
    return wrong != 0;
}
