/* The smallest C harness: it finds a device, lists its queue groups and fills some memory. */
#include <stdio.h>
#include <stdlib.h>
#include <zest/ur.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        ur_result_t result = (call);                                                               \
        if (result != UR_RESULT_SUCCESS) {                                                         \
            fprintf(stderr, "%s gave error %d\n", #call, result);                                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

int main(void) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_device_handle_t device;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &adapter, NULL));
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));

    zest_queue_group_t groups[8];
    size_t bytes;
    CHECK(urDeviceGetInfo(device, ZEST_DEVICE_INFO_QUEUE_GROUPS, sizeof groups, groups, &bytes));
    for (size_t i = 0; i < bytes / sizeof *groups; i++)
        printf("group %zu: %s, engines: %u\n", i, groups[i].compute ? "compute" : "copy",
               groups[i].engines);

    ur_context_handle_t context;
    ur_queue_handle_t queue;
    int *numbers, seven = 7;
    CHECK(urContextCreate(1, &device, NULL, &context));
    CHECK(urQueueCreate(context, device, NULL, &queue));
    CHECK(urUSMHostAlloc(context, NULL, NULL, 100 * sizeof seven, (void **)&numbers));
    CHECK(
        urEnqueueUSMFill(queue, numbers, sizeof seven, &seven, 100 * sizeof seven, 0, NULL, NULL));
    CHECK(urQueueFinish(queue));
    bool right = numbers[0] == 7 && numbers[99] == 7;

    CHECK(urUSMFree(context, numbers));
    CHECK(urQueueRelease(queue));
    CHECK(urContextRelease(context));
    CHECK(urAdapterRelease(adapter));
    CHECK(urLoaderTearDown());
    return !right;
}
