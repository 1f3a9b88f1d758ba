/* The adapter, its platforms and devices, and what they say of themselves. */
#include "fixture/fixture.h"

#include <stdio.h>
#include <string.h>

static void every_query_is_answered_or_declined(UNUSED) {
    uint32_t answered = 0;
    for (uint32_t name = 0; name <= UR_DEVICE_INFO_NODE_MASK; name++) {
        char value[1024];
        size_t size = SIZE_MAX;
        ur_result_t result = urDeviceGetInfo(the.device, name, 0, NULL, &size);
        if (result == UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION) continue;
        OK(result);
        assert_true(size <= sizeof value);
        if (size) OK(urDeviceGetInfo(the.device, name, size, value, NULL));
        if (size > 1)
            FAILS(INVALID_SIZE, "room for",
                  urDeviceGetInfo(the.device, name, size - 1, value, NULL));
        answered++;
    }
    assert_true(answered >= 110);
}

static void the_base_alignment_fits_a_vector_of_sixteen_longs(UNUSED) {
    assert_true(device_number(UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN) >= 16 * 64);
}

static void the_primary_size_is_listed_and_named_for_sycl(UNUSED) {
    uint32_t primary = device_number(ZEST_DEVICE_INFO_PRIMARY_SUB_GROUP_SIZE), sizes[8] = {0},
             i = 0;
    OK(urDeviceGetInfo(the.device, UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes,
                       NULL));
    while (i < ZEST_COUNT(sizes) && sizes[i] != primary) i++;
    assert_true(primary && i < ZEST_COUNT(sizes));

    char extensions[1024], words[128];
    uint32_t cluster = device_number(ZEST_DEVICE_INFO_MAX_CLUSTER_SIZE);
    snprintf(words, sizeof words, "zest_primary_sub_group_size=%u zest_max_cluster_size=%u",
             primary, cluster);
    OK(urDeviceGetInfo(the.device, UR_DEVICE_INFO_EXTENSIONS, sizeof extensions, extensions, NULL));
    assert_non_null(strstr(extensions, words));
    assert_int_equal(!cluster, !(device_number(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES) &
                                 UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION));
}

static void spirv_is_picked_from_a_fat_binary(UNUSED) {
    const ur_device_binary_t images[] = {
        {UR_STRUCTURE_TYPE_DEVICE_BINARY, NULL, UR_DEVICE_BINARY_TARGET_NVPTX64},
        {UR_STRUCTURE_TYPE_DEVICE_BINARY, NULL, UR_DEVICE_BINARY_TARGET_SPIRV64_X86_64},
        {UR_STRUCTURE_TYPE_DEVICE_BINARY, NULL, UR_DEVICE_BINARY_TARGET_SPIRV64}};
    uint32_t index;
    OK(urDeviceSelectBinary(the.device, images, 3, &index));
    assert_int_equal(index, 2);
    FAILS(INVALID_BINARY, "-fsycl-targets", urDeviceSelectBinary(the.device, images, 2, &index));
}

static void sub_devices_have_queues_in_their_parents_context(UNUSED) {
    ur_device_partition_property_t how = {UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                                          .value.affinity_domain =
                                              UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA};
    ur_device_partition_properties_t properties = {UR_STRUCTURE_TYPE_DEVICE_PARTITION_PROPERTIES,
                                                   NULL, &how, 1};
    ur_device_handle_t part, parent, found;
    if (!device_number(UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES)) {
        FAILS(DEVICE_PARTITION_FAILED, "no sub-devices",
              urDevicePartition(the.device, &properties, 1, &part, NULL));
        return;
    }
    OK(urDevicePartition(the.device, &properties, 1, &part, NULL));
    OK(urDeviceGetInfo(part, UR_DEVICE_INFO_PARENT_DEVICE, sizeof parent, &parent, NULL));
    assert_ptr_equal(parent, the.device);
    ur_native_handle_t native;
    OK(urDeviceGetNativeHandle(part, &native));
    OK(urDeviceCreateWithNativeHandle(native, the.adapter, NULL, &found));
    assert_ptr_equal(found, part);
    OK(urDeviceRelease(found));

    ur_queue_handle_t queue;
    uint32_t *word = make_words(1);
    OK(urQueueCreate(the.context, part, NULL, &queue));
    OK(urEnqueueUSMFill(queue, word, 4, &(uint32_t){5}, 4, 0, NULL, NULL));
    OK(urQueueRelease(queue));
    EXPECT_RESULT(*word, 5);
    OK(urDeviceRelease(part));
}

static void keep_message(ur_logger_level_t level, const char *message, void *kept) {
    snprintf(kept, 256, "%d %s", level, message);
}

static void an_unsupported_function_is_named_to_the_logger(UNUSED) {
    static char kept[256];
    ur_sampler_desc_t sampler = {UR_STRUCTURE_TYPE_SAMPLER_DESC};
    OK(urAdapterSetLoggerCallback(the.adapter, keep_message, kept, UR_LOGGER_LEVEL_ERROR));
    FAILS(UNSUPPORTED_FEATURE, "urSamplerCreate",
          urSamplerCreate(the.context, &sampler, &(ur_sampler_handle_t){0}));
    assert_string_equal(kept, "3 Zest does not support urSamplerCreate");
    *kept = 0;
    OK(urAdapterSetLoggerCallbackLevel(the.adapter, UR_LOGGER_LEVEL_QUIET));
    FAILS(UNSUPPORTED_FEATURE, "",
          urSamplerCreate(the.context, &sampler, &(ur_sampler_handle_t){0}));
    assert_string_equal(kept, "");
}

RUN_SUITE(NULL, TEST(every_query_is_answered_or_declined),
          TEST(the_base_alignment_fits_a_vector_of_sixteen_longs),
          TEST(the_primary_size_is_listed_and_named_for_sycl),
          TEST(spirv_is_picked_from_a_fat_binary),
          TEST(sub_devices_have_queues_in_their_parents_context),
          TEST(an_unsupported_function_is_named_to_the_logger))
