/* Buffers: mapping, native handles, and moving between the devices of a context. */
#include "altered_driver.h"
#include "support.h"

enum { PART = 4096, PARTS = 4, SIZE = PART * PARTS };

static ur_mem_handle_t create(ur_context_handle_t context, ur_mem_flags_t flags, void *host) {
    ur_buffer_properties_t properties = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL, host};
    ur_mem_handle_t buffer;
    OK(urMemBufferCreate(context, flags, SIZE, &properties, &buffer));
    return buffer;
}

static ur_mem_handle_t part_of(ur_mem_handle_t buffer, size_t offset, size_t size) {
    ur_buffer_region_t region = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, offset, size};
    ur_mem_handle_t part;
    OK(urMemBufferPartition(buffer, 0, UR_BUFFER_CREATE_TYPE_REGION, &region, &part));
    return part;
}

static char *map(ur_queue_handle_t queue, ur_mem_handle_t buffer, ur_map_flags_t flags,
                 size_t offset, size_t size) {
    void *memory;
    OK(urEnqueueMemBufferMap(queue, buffer, true, flags, offset, size, 0, NULL, NULL, &memory));
    return memory;
}

static void expect_contents(ur_queue_handle_t queue, ur_mem_handle_t buffer, const char *expected,
                            size_t size) {
    static char seen[SIZE];
    OK(urEnqueueMemBufferRead(queue, buffer, true, 0, size, seen, 0, NULL, NULL));
    EXPECT_BYTES(seen, expected, size);
}

static void mappings_read_and_write_every_kind_of_buffer(UNUSED) {
    static const ur_mem_flags_t kinds[] = {UR_MEM_FLAG_USE_HOST_POINTER,
                                           UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER};
    uint64_t seed = 6;
    for (size_t kind = 0; kind < ZEST_COUNT(kinds); kind++) {
        char host[SIZE], expected[SIZE];
        scramble(&seed, host, SIZE);
        memcpy(expected, host, SIZE);
        ur_mem_handle_t buffer = create(the.context, kinds[kind], host);
        ur_mem_handle_t part = part_of(buffer, PART, 2 * PART);
        for (int round = 0; round < 50; round++) {
            size_t offset = below(&seed, PART), size = 1 + below(&seed, PART);
            ur_map_flags_t flags = 1U << below(&seed, 3);
            char *memory = map(the_queue, part, flags, offset, size),
                 *model = expected + PART + offset;
            if (kinds[kind] == UR_MEM_FLAG_USE_HOST_POINTER)
                assert_ptr_equal(memory, host + PART + offset);
            if (flags != UR_MAP_FLAG_WRITE_INVALIDATE_REGION) EXPECT_BYTES(memory, model, size);
            if (flags != UR_MAP_FLAG_READ) {
                scramble(&seed, model, size);
                memcpy(memory, model, size);
            }
            OK(urEnqueueMemUnmap(the_queue, part, memory, 0, NULL, NULL));
            OK(urEnqueueMemBufferFill(the_queue, part, &round, 1, offset, 1, 0, NULL, NULL));
            *model = (char)round;
            expect_contents(the_queue, buffer, expected, SIZE);
        }
        assert_int_equal(urEnqueueMemUnmap(the_queue, part, expected, 0, NULL, NULL),
                         UR_RESULT_ERROR_INVALID_VALUE);
        OK(urMemRelease(buffer));
        expect_contents(the_queue, part, expected + PART, 2 * PART);
        OK(urMemRelease(part));
    }
}

static size_t bytes_copied_to_map(ur_mem_flags_t flags, char *host) {
    size_t before = altered_driver.copied_bytes;
    ur_mem_handle_t buffer = create(the.context, flags, host);
    OK(urEnqueueMemBufferFill(the_queue, buffer, "z", 1, 0, SIZE, 0, NULL, NULL));
    char *memory = map(the_queue, buffer, UR_MAP_FLAG_WRITE, 0, SIZE);
    EXPECT_RESULT(memory[SIZE - 1], 'z');
    OK(urEnqueueMemUnmap(the_queue, buffer, memory, 0, NULL, NULL));
    OK(urQueueFinish(the_queue));
    OK(urMemRelease(buffer));
    return altered_driver.copied_bytes - before;
}

static void a_device_that_shares_host_memory_copies_nothing(UNUSED) {
    bool unified = device_number(UR_DEVICE_INFO_HOST_UNIFIED_MEMORY);
    assert_int_equal(bytes_copied_to_map(0, NULL), unified ? 0 : 2 * SIZE);
    char host[SIZE] = {0};
    size_t copied = bytes_copied_to_map(UR_MEM_FLAG_USE_HOST_POINTER, host);
    assert_int_equal(copied == 0,
                     unified && device_number(UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT));
}

static void a_released_buffer_outlasts_its_work(UNUSED) {
    char written[SIZE], seen[SIZE] = {0};
    memset(written, 'a', SIZE);
    ur_mem_handle_t buffer = create(the.context, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, written),
                    later[20];
    char *pinned;
    OK(urUSMHostAlloc(the.context, NULL, NULL, SIZE, (void **)&pinned));
    ur_event_handle_t gate = hold_queue();
    OK(urEnqueueMemBufferRead(the_queue, buffer, false, 0, SIZE, pinned, 0, NULL, NULL));
    OK(urMemRelease(buffer));
    for (size_t i = 0; i < ZEST_COUNT(later); i++)
        later[i] = create(the.context, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, seen);
    open_gate(gate);
    OK(urQueueFinish(the_queue));
    EXPECT_BYTES(pinned, written, SIZE);
    for (size_t i = 0; i < ZEST_COUNT(later); i++) OK(urMemRelease(later[i]));
    OK(urUSMFree(the.context, pinned));
}

/* A context of two devices of the platform, or else of two parts of its only one. */
typedef struct pair {
    ur_device_handle_t devices[2];
    ur_context_handle_t context;
    ur_queue_handle_t queues[2];
} pair;

static void find_two_devices(ur_device_handle_t devices[2]) {
    uint32_t count = 0;
    OK(urDeviceGet(the.platform, UR_DEVICE_TYPE_ALL, 0, NULL, &count));
    if (count > 1) {
        OK(urDeviceGet(the.platform, UR_DEVICE_TYPE_ALL, 2, devices, NULL));
        return;
    }
    ur_device_partition_property_t by_domain = {
        UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        .value.affinity_domain = UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE};
    ur_device_partition_properties_t properties = {UR_STRUCTURE_TYPE_DEVICE_PARTITION_PROPERTIES,
                                                   NULL, &by_domain, 1};
    NEEDS(!urDevicePartition(the.device, &properties, 0, NULL, &count) && count > 1);
    OK(urDevicePartition(the.device, &properties, 2, devices, NULL));
}

static pair start_pair(void) {
    pair p;
    find_two_devices(p.devices);
    OK(urContextCreate(2, p.devices, NULL, &p.context));
    for (int i = 0; i < 2; i++) OK(urQueueCreate(p.context, p.devices[i], NULL, &p.queues[i]));
    return p;
}

static void finish_pair(pair *p) {
    for (int i = 0; i < 2; i++) OK(urQueueRelease(p->queues[i]));
    OK(urContextRelease(p->context));
    for (int i = 0; i < 2; i++) OK(urDeviceRelease(p->devices[i]));
}

static void contents_follow_random_commands_across_devices(UNUSED) {
    pair p = start_pair();
    uint64_t seed = 7;
    char expected[SIZE];
    scramble(&seed, expected, SIZE);
    ur_mem_handle_t buffer = create(p.context, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, expected),
                    parts[PARTS];
    for (size_t i = 0; i < PARTS; i++) parts[i] = part_of(buffer, i * PART, PART);
    ur_event_handle_t last, next;
    OK(urEnqueueEventsWait(p.queues[0], 0, NULL, &last));
    for (int round = 0; round < 400; round++) {
        ur_queue_handle_t queue = p.queues[below(&seed, 2)];
        size_t to = below(&seed, PARTS), from = (to + 1 + below(&seed, PARTS - 1)) % PARTS;
        size_t size = 1 + below(&seed, PART), start = to * PART;
        if (below(&seed, 2)) {
            memmove(expected + start, expected + from * PART, size);
            OK(urEnqueueMemBufferCopy(queue, parts[from], parts[to], 0, 0, size, 1, &last, &next));
        } else {
            memset(expected + start, round, size);
            bool whole = !below(&seed, 4);
            OK(urEnqueueMemBufferFill(queue, whole ? buffer : parts[to], &round, 1,
                                      whole ? start : 0, size, 1, &last, &next));
        }
        OK(urEventRelease(last));
        last = next;
        if (round % 20 != 19) continue;
        OK(urEventWait(1, &last));
        expect_contents(p.queues[below(&seed, 2)], buffer, expected, SIZE);
    }
    OK(urEventRelease(last));
    for (size_t i = 0; i < PARTS; i++) OK(urMemRelease(parts[i]));
    OK(urMemRelease(buffer));
    finish_pair(&p);
}

static void devices_write_separate_sub_buffers_at_once(UNUSED) {
    pair p = start_pair();
    char expected[SIZE];
    ur_mem_handle_t buffer = create(p.context, 0, NULL), halves[2];
    for (size_t i = 0; i < 2; i++) halves[i] = part_of(buffer, i * SIZE / 2, SIZE / 2);
    size_t before = altered_driver.copied_bytes;
    for (int round = 0; round < 10; round++) {
        memset(expected + round % 2 * SIZE / 2, round, SIZE / 2);
        OK(urEnqueueMemBufferFill(p.queues[round % 2], halves[round % 2], &round, 1, 0, SIZE / 2, 0,
                                  NULL, NULL));
    }
    for (size_t i = 0; i < 2; i++) OK(urQueueFinish(p.queues[i]));
    assert_int_equal(altered_driver.copied_bytes, before);
    for (size_t i = 0; i < 2; i++) {
        expect_contents(p.queues[i], buffer, expected, SIZE);
        OK(urMemRelease(halves[i]));
    }
    OK(urMemRelease(buffer));
    finish_pair(&p);
}

static void a_graph_fetches_its_buffers_before_each_run(UNUSED) {
    pair p = start_pair();
    ur_mem_handle_t buffer = create(p.context, 0, NULL);
    ur_exp_command_buffer_desc_t desc = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC};
    ur_exp_command_buffer_handle_t graph;
    OK(urCommandBufferCreateExp(p.context, p.devices[1], &desc, &graph));
    OK(urCommandBufferAppendMemBufferCopyExp(graph, buffer, buffer, 0, 4, 4, 0, NULL, 0, NULL, NULL,
                                             NULL, NULL));
    OK(urCommandBufferFinalizeExp(graph));
    for (int round = 1; round < 4; round++) {
        OK(urEnqueueMemBufferWrite(p.queues[0], buffer, true, 0, 4, &round, 0, NULL, NULL));
        OK(urEnqueueCommandBufferExp(p.queues[1], graph, 0, NULL, NULL));
        OK(urQueueFinish(p.queues[1]));
        expect_contents(p.queues[0], buffer, (const char *)(int[]){round, round}, 8);
    }
    OK(urCommandBufferReleaseExp(graph));
    OK(urMemRelease(buffer));
    finish_pair(&p);
}

static void native_memory_has_the_latest_contents(UNUSED) {
    pair p = start_pair();
    char *memory, seen[4];
    OK(urUSMDeviceAlloc(p.context, p.devices[1], NULL, NULL, SIZE, (void **)&memory));
    ur_mem_handle_t buffer;
    OK(urMemBufferCreateWithNativeHandle((ur_native_handle_t)memory, p.context, NULL, &buffer));
    OK(urEnqueueMemBufferWrite(p.queues[0], buffer, false, 0, 4, "one", 0, NULL, NULL));
    OK(urQueueFinish(p.queues[0]));
    ur_native_handle_t native;
    OK(urMemGetNativeHandle(buffer, p.devices[1], &native));
    assert_int_equal(native, (ur_native_handle_t)memory);
    OK(urUSMContextMemcpyExp(p.context, seen, memory, 4));
    EXPECT_RESULT(strcmp(seen, "one"), 0);
    OK(urEnqueueMemBufferWrite(p.queues[0], buffer, false, 0, 4, "two", 0, NULL, NULL));
    OK(urMemRelease(buffer));
    OK(urUSMContextMemcpyExp(p.context, seen, memory, 4));
    EXPECT_RESULT(strcmp(seen, "two"), 0);

    ur_mem_native_properties_t owned = {UR_STRUCTURE_TYPE_MEM_NATIVE_PROPERTIES, NULL, true};
    OK(urMemBufferCreateWithNativeHandle(native, p.context, &owned, &buffer));
    OK(urMemRelease(buffer));
    assert_int_equal(urUSMFree(p.context, memory), UR_RESULT_ERROR_INVALID_VALUE);
    finish_pair(&p);
}

static void peer_access_is_enabled_only_where_it_exists(UNUSED) {
    pair p = start_pair();
    int reaches;
    OK(urUsmP2PPeerAccessGetInfoExp(p.devices[0], p.devices[1],
                                    UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT, sizeof reaches,
                                    &reaches, NULL));
    assert_false(reaches && device_is("no_peers"));
    assert_int_equal(urUsmP2PEnablePeerAccessExp(p.devices[0], p.devices[1]),
                     reaches ? UR_RESULT_SUCCESS : UR_RESULT_ERROR_INVALID_OPERATION);
    finish_pair(&p);
}

RUN_SUITE(NULL, FRESH(mappings_read_and_write_every_kind_of_buffer),
          FRESH(a_device_that_shares_host_memory_copies_nothing),
          FRESH(a_released_buffer_outlasts_its_work),
          FRESH(contents_follow_random_commands_across_devices),
          FRESH(devices_write_separate_sub_buffers_at_once),
          FRESH(a_graph_fetches_its_buffers_before_each_run),
          FRESH(native_memory_has_the_latest_contents),
          FRESH(peer_access_is_enabled_only_where_it_exists))
