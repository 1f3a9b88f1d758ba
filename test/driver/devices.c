#include "driver/fixture.h"

#include <sched.h>
#include <string.h>

static void the_compute_group_has_several_engines_and_another_group_only_copies(void **state) {
    (void)state;
    ze_command_queue_group_properties_t groups[3] = {
        {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES},
        {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES},
        {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES}};
    uint32_t count = 3;
    OK(zeDeviceGetCommandQueueGroupProperties(device, &count, groups));
    assert_int_equal(count, 2);
    assert_true(groups[COMPUTE].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE);
    assert_true(groups[COMPUTE].numQueues >= 2);
    assert_int_equal(groups[COPY].flags, ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY);

    ze_command_list_handle_t list;
    ze_command_queue_handle_t queue;
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .ordinal = count};
    REFUSED(INVALID_ARGUMENT, zeCommandListCreateImmediate(context, device, &desc, &list));
    desc.ordinal = COMPUTE;
    desc.index = groups[COMPUTE].numQueues;
    REFUSED(INVALID_ARGUMENT, zeCommandQueueCreate(context, device, &desc, &queue));
    assert_last_error_has("no engine");
}

static void chained_properties_are_filled_in(void **state) {
    (void)state;
    zest_device_properties_t ours = {ZEST_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    ze_mutable_command_list_exp_properties_t mutation = {
        ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_PROPERTIES, &ours};
    ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, &mutation};
    OK(zeDeviceGetProperties(device, &properties));
    assert_ptr_equal(properties.pNext, &mutation);
    assert_int_equal(mutation.mutableCommandFlags, 0x7f);
    assert_true(strlen(properties.name) > 0);
    assert_true(!is_cpu || ours.maxClusterSize >= 16);

    ze_device_compute_properties_t compute = {ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    OK(zeDeviceGetComputeProperties(device, &compute));
    bool listed = false;
    for (uint32_t i = 0; i < compute.numSubGroupSizes; i++)
        listed |= compute.subGroupSizes[i] == ours.primarySubGroupSize;
    assert_true(listed);

    zest_free_memory_t available = {ZEST_STRUCTURE_TYPE_FREE_MEMORY};
    ze_device_memory_properties_t memory = {ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES, &available};
    OK(zeDeviceGetMemoryProperties(device, &(uint32_t){1}, &memory));
    assert_true(available.freeSize > 0 && available.freeSize <= memory.totalSize);
}

static void the_timer_resolution_is_a_period_or_a_frequency_by_version(void **state) {
    (void)state;
    ze_device_properties_t period = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    ze_device_properties_t frequency = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    OK(zeDeviceGetProperties(device, &period));
    OK(zeDeviceGetProperties(device, &frequency));
    assert_int_equal(period.timerResolution * frequency.timerResolution, 1000 * MILLISECOND);

    uint64_t before = now(), host, ticks;
    OK(zeDeviceGetGlobalTimestamps(device, &host, &ticks));
    assert_true(before <= host && host <= now());
}

static void sub_devices_run_their_parents_kernels_and_reach_each_other(void **state) {
    (void)state;
    cpu_set_t cores;
    assert_int_equal(sched_getaffinity(0, sizeof cores, &cores), 0);
    if (!is_cpu || CPU_COUNT(&cores) < 2) skip();
    ze_device_handle_t halves[2], root;
    uint32_t count = 2, *values = new_values(1);
    OK(zeDeviceGetSubDevices(device, &count, halves));
    assert_int_equal(count, 2);
    ze_bool_t reaches;
    OK(zeDeviceCanAccessPeer(halves[0], halves[1], &reaches));
    assert_true(reaches);

    ze_context_handle_t narrow;
    ze_context_desc_t context_desc = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    OK(zeContextCreateEx(driver, &context_desc, 1, halves, &narrow));
    destroy_later(zeContextDestroy, narrow);
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    ze_command_list_handle_t list;
    REFUSED(INVALID_ARGUMENT, zeCommandListCreateImmediate(narrow, halves[1], &desc, &list));

    for (uint32_t i = 0; i < count; i++) {
        ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
        OK(zeDeviceGetProperties(halves[i], &properties));
        assert_true(properties.flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE);
        assert_int_equal(properties.subdeviceId, i);
        assert_int_equal(properties.numSubslicesPerSlice, CPU_COUNT(&cores) / 2);
        OK(zeDeviceGetRootDevice(halves[i], &root));
        assert_ptr_equal(root, device);
        OK(zeCommandListCreateImmediate(context, halves[i], &desc, &list));
        OK(launch(destroy_later(zeCommandListDestroy, list), adding(values, 1), NULL, NULL));
        assert_int_equal(*values, i + 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_compute_group_has_several_engines_and_another_group_only_copies),
        TEST(chained_properties_are_filled_in),
        TEST(the_timer_resolution_is_a_period_or_a_frequency_by_version),
        TEST(sub_devices_run_their_parents_kernels_and_reach_each_other),
    };
    return RUN_TESTS(tests);
}
