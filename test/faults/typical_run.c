#include "faults/typical_run.h"

#include <stdio.h>
#include <zest/ur.h>

enum { CELLS = 64, BYTES = CELLS * sizeof(int), STREAM = 12 };

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if ((call) != UR_RESULT_SUCCESS) return false;                                             \
    } while (0)

typedef struct objects {
    ur_adapter_handle_t adapter;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_queue_handle_t ordered, unordered;
    ur_program_handle_t program;
    ur_kernel_handle_t kernel;
    ur_mem_handle_t buffer;
    ur_exp_command_buffer_handle_t graph;
    ur_event_handle_t events[4];
    void *on_device, *on_host;
    int from_usm[CELLS], from_buffer[CELLS];
} objects;

static const size_t origin = 0, cells = CELLS;

static bool open_device(objects *o) {
    ur_platform_handle_t platform = NULL;
    uint32_t count = 0;
    TRY(urLoaderInit(0, NULL));
    TRY(urAdapterGet(1, &o->adapter, NULL));
    if (!o->adapter) return false;
    TRY(urPlatformGet(o->adapter, 1, &platform, &count));
    if (!count) return false;
    TRY(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &o->device, &count));
    if (!count) return false;
    TRY(urContextCreate(1, &o->device, NULL, &o->context));
    ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL,
                                        UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE |
                                            UR_QUEUE_FLAG_PROFILING_ENABLE};
    TRY(urQueueCreate(o->context, o->device, NULL, &o->ordered));
    TRY(urQueueCreate(o->context, o->device, &properties, &o->unordered));
    TRY(urUSMDeviceAlloc(o->context, o->device, NULL, NULL, BYTES, &o->on_device));
    TRY(urUSMHostAlloc(o->context, NULL, NULL, BYTES, &o->on_host));
    TRY(urMemBufferCreate(o->context, UR_MEM_FLAG_READ_WRITE, BYTES, NULL, &o->buffer));
    return true;
}

static ur_result_t add(objects *o, ur_queue_handle_t queue, int amount, ur_event_handle_t *after,
                       ur_event_handle_t *done) {
    ur_result_t result = urKernelSetArgValue(o->kernel, 1, sizeof amount, NULL, &amount);
    return result ? result
                  : urEnqueueKernelLaunch(queue, o->kernel, 1, &origin, &cells, NULL, 0, NULL,
                                          after != NULL, after, done);
}

static bool compile(objects *o) {
    static char spirv[1 << 14];
    FILE *file = fopen("kernels/faults.spv", "rb");
    if (!file) return false;
    size_t size = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    TRY(urProgramCreateWithIL(o->context, spirv, size, NULL, &o->program));
    TRY(urProgramBuild(o->context, o->program, ""));
    TRY(urKernelCreate(o->program, "add", &o->kernel));
    TRY(urKernelSetArgPointer(o->kernel, 0, NULL, o->on_device));
    TRY(add(o, o->ordered, 0, NULL, NULL));
    TRY(urQueueFinish(o->ordered));
    return true;
}

static bool use_queues(objects *o) {
    uint64_t end;
    TRY(urEnqueueUSMFill(o->ordered, o->on_device, sizeof(int), &(int){1}, BYTES, 0, NULL, NULL));
    for (int i = 0; i < STREAM; i++) TRY(add(o, o->ordered, 1, NULL, NULL));
    TRY(add(o, o->ordered, 20, NULL, &o->events[0]));
    TRY(add(o, o->unordered, 300, &o->events[0], &o->events[1]));
    TRY(urEnqueueEventsWaitWithBarrier(o->unordered, 0, NULL, &o->events[2]));
    TRY(urEventWait(1, &o->events[2]));
    TRY(urEventGetProfilingInfo(o->events[1], UR_PROFILING_INFO_COMMAND_END, sizeof end, &end,
                                NULL));
    return true;
}

static bool use_graph(objects *o) {
    ur_exp_command_buffer_desc_t updatable = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC, NULL,
                                              true};
    ur_exp_command_buffer_sync_point_t added;
    ur_exp_command_buffer_update_value_arg_desc_t amount = {
        UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_VALUE_ARG_DESC,
        NULL,
        1,
        sizeof(int),
        NULL,
        &(int){4000}};
    ur_exp_command_buffer_update_kernel_launch_desc_t update = {
        UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_KERNEL_LAUNCH_DESC, .newWorkDim = 1,
        .numNewValueArgs = 1, .pNewValueArgList = &amount};
    TRY(urCommandBufferCreateExp(o->context, o->device, &updatable, &o->graph));
    TRY(urCommandBufferAppendKernelLaunchExp(o->graph, o->kernel, 1, &origin, &cells, NULL, 0, NULL,
                                             0, NULL, 0, NULL, &added, NULL, &update.hCommand));
    TRY(urCommandBufferAppendUSMMemcpyExp(o->graph, o->on_host, o->on_device, BYTES, 1, &added, 0,
                                          NULL, NULL, NULL, NULL));
    TRY(urCommandBufferFinalizeExp(o->graph));
    TRY(urEnqueueCommandBufferExp(o->ordered, o->graph, 0, NULL, NULL));
    TRY(urCommandBufferUpdateKernelLaunchExp(o->graph, 1, &update));
    TRY(urEnqueueCommandBufferExp(o->ordered, o->graph, 0, NULL, &o->events[3]));
    TRY(urEnqueueUSMMemcpy(o->unordered, true, o->from_usm, o->on_host, BYTES, 1, &o->events[3],
                           NULL));
    return true;
}

static bool use_buffer(objects *o) {
    TRY(urEnqueueMemBufferWrite(o->ordered, o->buffer, false, 0, BYTES, o->from_usm, 0, NULL,
                                NULL));
    TRY(urKernelSetArgMemObj(o->kernel, 0, NULL, o->buffer));
    TRY(add(o, o->ordered, 50000, NULL, NULL));
    TRY(urEnqueueMemBufferRead(o->ordered, o->buffer, true, 0, BYTES, o->from_buffer, 0, NULL,
                               NULL));
    TRY(urQueueFinish(o->ordered));
    TRY(urQueueFinish(o->unordered));
    return true;
}

/* Errors no longer matter here: a release must let go whatever happens. */
static void release(objects *o) {
    for (size_t i = 0; i < sizeof o->events / sizeof *o->events; i++)
        if (o->events[i]) urEventRelease(o->events[i]);
    if (o->graph) urCommandBufferReleaseExp(o->graph);
    if (o->kernel) urKernelRelease(o->kernel);
    if (o->program) urProgramRelease(o->program);
    if (o->buffer) urMemRelease(o->buffer);
    if (o->on_device) urUSMFree(o->context, o->on_device);
    if (o->on_host) urUSMFree(o->context, o->on_host);
    if (o->ordered) urQueueRelease(o->ordered);
    if (o->unordered) urQueueRelease(o->unordered);
    if (o->context) urContextRelease(o->context);
    if (o->device) urDeviceRelease(o->device);
    if (o->adapter) urAdapterRelease(o->adapter);
}

void typical_run(trial *outcome) {
    static objects o;
    outcome->reported_error =
        !(open_device(&o) && compile(&o) && use_queues(&o) && use_graph(&o) && use_buffer(&o));
    outcome->right_results = true;
    for (size_t i = 0; i < CELLS; i++)
        outcome->right_results &= o.from_buffer[i] == 1 + STREAM + 20 + 2 * 300 + 4000 + 50000;
    release(&o);
}
