#include "driver/fixture.h"

#include <stdlib.h>
#include <string.h>

static const ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
static const ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};

static ze_memory_allocation_properties_t properties_of(const void *pointer) {
    ze_memory_allocation_properties_t properties = {ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    OK(zeMemGetAllocProperties(context, pointer, &properties, NULL));
    return properties;
}

static void copy(ze_command_list_handle_t list, void *to, const void *from, size_t size) {
    OK(zeCommandListAppendMemoryCopy(list, to, from, size, NULL, 0, NULL));
}

static void allocations_are_aligned_and_found_from_any_of_their_bytes(void **state) {
    (void)state;
    for (size_t size = 1; size < 100 << 20; size = size * 47 + 1)
        for (size_t alignment = 1; alignment <= 8 << 20; alignment *= 16) {
            void *memory[4], *start;
            OK(zeMemAllocHost(context, &on_host, size, alignment, &memory[ZE_MEMORY_TYPE_HOST]));
            OK(zeMemAllocDevice(context, &on_device, size, alignment, device,
                                &memory[ZE_MEMORY_TYPE_DEVICE]));
            OK(zeMemAllocShared(context, &on_device, &on_host, size, alignment, device,
                                &memory[ZE_MEMORY_TYPE_SHARED]));
            for (ze_memory_type_t type = ZE_MEMORY_TYPE_HOST; type <= ZE_MEMORY_TYPE_SHARED;
                 type++) {
                char *last = (char *)memory[type] + size - 1;
                size_t found_size;
                assert_int_equal((uintptr_t)memory[type] % alignment, 0);
                assert_int_equal(properties_of(last).type, type);
                OK(zeMemGetAddressRange(context, last, &start, &found_size));
                assert_ptr_equal(start, memory[type]);
                assert_int_equal(found_size, size);
                OK(zeMemFree(context, memory[type]));
                assert_int_equal(properties_of(last).type, ZE_MEMORY_TYPE_UNKNOWN);
            }
        }
}

static void impossible_sizes_and_foreign_pointers_are_refused(void **state) {
    (void)state;
    ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    OK(zeDeviceGetProperties(device, &properties));
    size_t too_much = properties.maxMemAllocSize + 1;
    void *memory;
    REFUSED(UNSUPPORTED_SIZE, zeMemAllocDevice(context, &on_device, 0, 0, device, &memory));
    REFUSED(UNSUPPORTED_SIZE, zeMemAllocDevice(context, &on_device, too_much, 0, device, &memory));
    ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, NULL,
        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_device_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, &relaxed};
    REFUSED(OUT_OF_DEVICE_MEMORY, zeMemAllocDevice(context, &desc, too_much, 0, device, &memory));
    REFUSED(INVALID_ARGUMENT, zeMemFree(context, &properties));
    REFUSED(INVALID_ARGUMENT, zeMemFree(context, new_values(2) + 1));
}

static void a_free_leaves_memory_to_the_work_that_uses_it(void **state) {
    (void)state;
    uint32_t *memory, seen = 0;
    OK(zeMemAllocHost(context, &on_host, 4 << 20, 0, (void **)&memory));
    *memory = 9;
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(zeCommandListAppendMemoryCopy(list, &seen, memory, sizeof seen, NULL, 1, &hold));
    OK(zeMemFree(context, memory));
    OK(zeEventHostSignal(hold));
    finish(list);
    assert_int_equal(seen, 9);
}

static void an_allocation_waits_for_freed_memory_that_work_still_holds(void **state) {
    (void)state;
    if (!is_cpu) skip();
    ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    OK(zeDeviceGetProperties(device, &properties));
    size_t most = properties.maxMemAllocSize / 100 * 51;
    void *memory;
    if (zeMemAllocDevice(context, &on_device, most, 0, device, &memory)) skip();
    ze_event_handle_t hold = new_event(ORDINARY);
    OK(launch(immediate_list(COMPUTE, 0), adding(memory, 1), NULL, hold));
    OK(zeMemFree(context, memory));
    pthread_t thread = signal_soon(hold);
    new_device_memory(most);
    pthread_join(thread, NULL);
}

static void copies_of_ordinary_memory_are_ordered_and_do_not_block(void **state) {
    (void)state;
    uint32_t first = 0, second = 0, result = 0;
    uint32_t *values = new_device_memory(sizeof *values);
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    OK(zeCommandListAppendMemoryCopy(list, values, &first, sizeof first, NULL, 1, &hold));
    OK(launch(list, adding(values, 1), NULL, NULL));
    copy(list, &second, values, sizeof second);
    OK(launch(list, adding(values, 100), NULL, NULL));
    copy(list, values, &second, sizeof second);
    copy(list, &result, values, sizeof result);
    first = 5;
    OK(zeEventHostSignal(hold));
    finish(list);
    assert_int_equal(result, 6);
}

enum { LARGE = 65 << 20, GUARD = 64 };

static void fills_and_copies_write_exactly_their_bytes(void **state) {
    (void)state;
    unsigned seed = 1;
    unsigned char pattern[128];
    char *first = new_device_memory(LARGE + 4 * GUARD);
    unsigned char *seen = (unsigned char *)new_values(LARGE / 4 + GUARD);
    for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = 1 + i;
    ze_command_list_handle_t lists[] = {immediate_list(COMPUTE, 0), immediate_list(COPY, 0)};
    for (int trial = 0; trial < 200; trial++) {
        ze_command_list_handle_t list = lists[trial % 2];
        size_t width = 1U << rand_r(&seed) % 8, shift = rand_r(&seed) % GUARD;
        size_t size = trial < 2 ? LARGE - shift : rand_r(&seed) % (2U << rand_r(&seed) % 20);
        unsigned char *to = seen + rand_r(&seed) % GUARD;
        char *from = first + shift;
        OK(zeCommandListAppendMemoryFill(list, from, "", 1, size + 2 * GUARD, NULL, 0, NULL));
        OK(zeCommandListAppendMemoryFill(list, from + GUARD, pattern, width, size, NULL, 0, NULL));
        to[size + 2 * GUARD] = 0xEE;
        copy(list, to, from, size + 2 * GUARD);
        finish(list);
        size_t wrong = to[size + 2 * GUARD] != 0xEE;
        for (size_t i = 0; i < size + 2 * GUARD; i++)
            wrong += to[i] != (i - GUARD < size ? pattern[(i - GUARD) & (width - 1)] : 0);
        assert_int_equal(wrong, 0);
    }
    REFUSED(INVALID_SIZE,
            zeCommandListAppendMemoryFill(lists[0], first, pattern, 3, 9, NULL, 0, NULL));
}

static void a_region_copy_moves_a_box_between_different_pitches(void **state) {
    (void)state;
    enum { PITCH = 1000, ROWS = 100, SLICES = 6, TO_PITCH = 900, SIZE = PITCH * ROWS * SLICES };
    unsigned char *from = (unsigned char *)new_values(SIZE / 4);
    for (size_t i = 0; i < SIZE; i++) from[i] = i % 251 + 1;
    ze_command_list_handle_t list = immediate_list(COPY, 0);
    for (uint32_t depth = 0; depth <= 4; depth += 4) {
        unsigned char *to = (unsigned char *)new_values(SIZE / 4);
        ze_copy_region_t source = {3, 2, 1, 777, 90, depth}, target = {5, 1, 2, 777, 90, depth};
        OK(zeCommandListAppendMemoryCopyRegion(list, to, &target, TO_PITCH, TO_PITCH * ROWS, from,
                                               &source, PITCH, PITCH * ROWS, NULL, 0, NULL));
        finish(list);
        size_t wrong = 0;
        for (size_t i = 0; i < SIZE; i++) {
            size_t x = i % TO_PITCH - 5, y = i / TO_PITCH % ROWS - 1;
            size_t z = i / TO_PITCH / ROWS - (depth ? 2 : 0);
            bool inside = x < 777 && y < 90 && z < (depth ? depth : 1);
            wrong += to[i] != (inside ? from[x + 3 + (y + 2 + (z + !!depth) * ROWS) * PITCH] : 0);
        }
        assert_int_equal(wrong, 0);
    }
}

static void an_empty_copy_still_waits_and_signals(void **state) {
    (void)state;
    uint32_t *values = new_values(2);
    ze_event_handle_t hold = new_event(ORDINARY), done = new_event(COUNTER);
    OK(zeCommandListAppendMemoryCopy(immediate_list(COPY, 0), values, values + 1, 0, done, 1,
                                     &hold));
    NOT_READY(zeEventHostSynchronize(done, MILLISECOND));
    OK(zeEventHostSignal(hold));
    OK(zeEventHostSynchronize(done, FOREVER));
}

static void assert_access(const char *start, size_t size, ze_memory_access_attribute_t expected,
                          size_t expected_size) {
    ze_memory_access_attribute_t access;
    size_t same;
    OK(zeVirtualMemGetAccessAttribute(context, start, size, &access, &same));
    assert_int_equal(access, expected);
    assert_int_equal(same, expected_size);
}

static void physical_memory_keeps_its_content_between_mappings(void **state) {
    (void)state;
    const ze_memory_access_attribute_t writable = ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
    size_t page;
    char *range;
    OK(zeVirtualMemQueryPageSize(context, device, 1, &page));
    REFUSED(UNSUPPORTED_SIZE, zeVirtualMemReserve(context, NULL, page + 1, (void **)&range));
    OK(zeVirtualMemReserve(context, NULL, 4 * page, (void **)&range));
    ze_physical_mem_desc_t desc = {ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, .size = 2 * page};
    ze_physical_mem_handle_t physical;
    OK(zePhysicalMemCreate(context, device, &desc, &physical));
    OK(zeVirtualMemMap(context, range, 2 * page, physical, 0, writable));
    REFUSED(INVALID_ARGUMENT, zeVirtualMemMap(context, range + page, page, physical, 0, writable));
    REFUSED(INVALID_ARGUMENT,
            zeVirtualMemMap(context, range + 3 * page, 2 * page, physical, 0, writable));
    assert_access(range, 4 * page, writable, 2 * page);

    uint32_t value = 41;
    ze_command_list_handle_t list = immediate_list(COMPUTE, 0);
    copy(list, range + page, &value, sizeof value);
    OK(launch(list, adding((uint32_t *)(range + page), 1), NULL, NULL));
    finish(list);
    OK(zeVirtualMemSetAccessAttribute(context, range + page, page,
                                      ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY));
    assert_access(range, 4 * page, writable, page);
    assert_access(range + page, 3 * page, ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY, page);
    REFUSED(INVALID_ARGUMENT, zeVirtualMemUnmap(context, range, page));
    OK(zeVirtualMemUnmap(context, range, 2 * page));
    assert_access(range, 4 * page, ZE_MEMORY_ACCESS_ATTRIBUTE_NONE, 4 * page);

    OK(zeVirtualMemMap(context, range + 2 * page, 2 * page, physical, 0, writable));
    copy(list, &value, range + 3 * page, sizeof value);
    finish(list);
    assert_int_equal(value, 42);
    OK(zeVirtualMemUnmap(context, range + 2 * page, 2 * page));
    OK(zePhysicalMemDestroy(context, physical));
    OK(zeVirtualMemFree(context, range, 4 * page));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(allocations_are_aligned_and_found_from_any_of_their_bytes),
        TEST(impossible_sizes_and_foreign_pointers_are_refused),
        TEST(a_free_leaves_memory_to_the_work_that_uses_it),
        TEST(an_allocation_waits_for_freed_memory_that_work_still_holds),
        TEST(copies_of_ordinary_memory_are_ordered_and_do_not_block),
        TEST(fills_and_copies_write_exactly_their_bytes),
        TEST(a_region_copy_moves_a_box_between_different_pitches),
        TEST(an_empty_copy_still_waits_and_signals),
        TEST(physical_memory_keeps_its_content_between_mappings),
    };
    return RUN_TESTS(tests);
}
