/* Allocating and freeing unified shared memory. */
#include "altered_driver.h"
#include "support.h"

#include <pthread.h>

enum { MEBIBYTE = 1 << 20, POOL_LIMIT = 256 * MEBIBYTE };

static void *allocate(ur_usm_type_t type, ur_usm_pool_handle_t pool, size_t size,
                      uint32_t alignment) {
    ur_usm_desc_t desc = {UR_STRUCTURE_TYPE_USM_DESC, .align = alignment};
    void *memory;
    if (type == UR_USM_TYPE_HOST)
        OK(urUSMHostAlloc(the.context, &desc, pool, size, &memory));
    else if (type == UR_USM_TYPE_DEVICE)
        OK(urUSMDeviceAlloc(the.context, the.device, &desc, pool, size, &memory));
    else
        OK(urUSMSharedAlloc(the.context, the.device, &desc, pool, size, &memory));
    return memory;
}

static void *on_device(size_t size) {
    return allocate(UR_USM_TYPE_DEVICE, NULL, size, 0);
}

#define ALLOCATION_INFO(memory, name, out)                                                         \
    OK(urUSMGetMemAllocInfo(the.context, memory, UR_USM_ALLOC_INFO_##name, sizeof *(out), out,     \
                            NULL))

static size_t figure(ur_usm_pool_handle_t pool, ur_usm_pool_info_t name) {
    size_t bytes;
    OK(urUSMPoolGetInfoExp(pool, name, &bytes, NULL));
    return bytes;
}

typedef struct live {
    char *memory;
    size_t size;
    ur_usm_type_t type;
} live;

static void expect_described(const live *block, size_t offset) {
    live seen;
    ur_device_handle_t device;
    ALLOCATION_INFO(block->memory + offset, BASE_PTR, &seen.memory);
    ALLOCATION_INFO(block->memory + offset, SIZE, &seen.size);
    ALLOCATION_INFO(block->memory + offset, TYPE, &seen.type);
    ALLOCATION_INFO(block->memory + offset, DEVICE, &device);
    assert_ptr_equal(seen.memory, block->memory);
    assert_int_equal(seen.size, block->size);
    assert_int_equal(seen.type, block->type);
    assert_ptr_equal(device, block->type == UR_USM_TYPE_HOST ? NULL : the.device);
}

static void random_allocations_are_aligned_apart_and_described(UNUSED) {
    uint64_t seed = 1;
    live blocks[200] = {0};
    for (int step = 0; step < 6000; step++) {
        live *block = &blocks[below(&seed, ZEST_COUNT(blocks))];
        if (block->memory) OK(urUSMFree(the.context, block->memory));
        uint32_t alignment = below(&seed, 4) ? 0 : 1U << below(&seed, 17);
        block->size = 1 + below(&seed, (size_t)1 << below(&seed, 21));
        block->type = (ur_usm_type_t)(UR_USM_TYPE_HOST + below(&seed, 3));
        block->memory = allocate(block->type, NULL, block->size, alignment);
        assert_int_equal((uintptr_t)block->memory % (block->size > 128 ? 256 : 64), 0);
        assert_int_equal((uintptr_t)block->memory % (alignment ? alignment : 1), 0);
        expect_described(block, block->size - 1);
        for (const live *other = blocks; other < blocks + ZEST_COUNT(blocks); other++)
            assert_true(other == block || other->memory + other->size <= block->memory ||
                        block->memory + block->size <= other->memory);
    }
    for (size_t i = 0; i < ZEST_COUNT(blocks); i++) OK(urUSMFree(the.context, blocks[i].memory));
}

static void repeated_allocation_stops_calling_the_driver(UNUSED) {
    size_t calls = 0;
    for (int round = 0; round < 300; round++) {
        if (round == 1) calls = altered_driver.allocations;
        void *blocks[20];
        for (size_t i = 0; i < ZEST_COUNT(blocks); i++) blocks[i] = on_device((size_t)16 << i);
        for (size_t i = 0; i < ZEST_COUNT(blocks); i++) OK(urUSMFree(the.context, blocks[i]));
    }
    assert_int_equal(altered_driver.allocations, calls);
}

static void unused_memory_is_bounded(UNUSED) {
    size_t before = altered_driver.held_bytes;
    void *blocks[12];
    for (size_t i = 0; i < ZEST_COUNT(blocks); i++) blocks[i] = on_device(40 * MEBIBYTE);
    for (size_t i = 0; i < ZEST_COUNT(blocks); i++) OK(urUSMFree(the.context, blocks[i]));
    assert_uint_in_range(altered_driver.held_bytes - before, 1, POOL_LIMIT);
    size_t kept = altered_driver.held_bytes;
    OK(urUSMFree(the.context, on_device(POOL_LIMIT + 1)));
    assert_int_equal(altered_driver.held_bytes, kept);
}

static void a_shortage_empties_the_pools_and_is_then_reported(UNUSED) {
    altered_driver.budget = altered_driver.held_bytes + 25 * MEBIBYTE;
    void *busy = on_device(10 * MEBIBYTE), *memory;
    OK(urUSMFree(the.context, on_device(12 * MEBIBYTE)));
    OK(urEnqueueUSMFill(the_queue, busy, 1, "", 10 * MEBIBYTE, 0, NULL, NULL));
    OK(urUSMFree(the.context, busy));
    void *large = on_device(20 * MEBIBYTE);
    assert_int_equal(urUSMDeviceAlloc(the.context, the.device, NULL, NULL, 20 * MEBIBYTE, &memory),
                     UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_null(memory);
    OK(urEnqueueUSMFill(the_queue, large, 1, "", 20 * MEBIBYTE, 0, NULL, NULL));
    OK(urUSMFree(the.context, large));
    OK(urUSMFree(the.context, on_device(100)));
    altered_driver.budget = 0;
}

static void an_impossible_size_is_an_error(UNUSED) {
    void *memory;
    assert_int_equal(urUSMHostAlloc(the.context, NULL, NULL, 0, &memory),
                     UR_RESULT_ERROR_INVALID_USM_SIZE);
    for (size_t size = SIZE_MAX; size > (size_t)1 << 50; size /= 16) {
        assert_int_not_equal(urUSMDeviceAlloc(the.context, the.device, NULL, NULL, size, &memory),
                             UR_RESULT_SUCCESS);
        assert_null(memory);
    }
}

static void memory_in_use_is_not_reused_until_its_work_is_complete(UNUSED) {
    static const size_t sizes[] = {64, 100000, 2 * MEBIBYTE};
    for (size_t i = 0; i < ZEST_COUNT(sizes); i++) {
        char *old = allocate(UR_USM_TYPE_HOST, NULL, sizes[i], 0), *fresh[1100];
        size_t count = i ? 20 : ZEST_COUNT(fresh);
        ur_event_handle_t gate = hold_queue();
        OK(urEnqueueUSMFill(the_queue, old, 1, "x", sizes[i], 0, NULL, NULL));
        OK(urUSMFree(the.context, old));
        for (size_t j = 0; j < count; j++)
            *(fresh[j] = allocate(UR_USM_TYPE_HOST, NULL, sizes[i], 0)) = 'y';
        open_gate(gate);
        OK(urQueueFinish(the_queue));
        for (size_t j = 0; j < count; j++) {
            assert_int_equal(*fresh[j], 'y');
            OK(urUSMFree(the.context, fresh[j]));
        }
    }
}

static void freed_memory_comes_back_on_a_queue_that_is_never_finished(UNUSED) {
    size_t before = altered_driver.held_bytes;
    for (int round = 0; round < 3000; round++) {
        void *memory = on_device(200000);
        OK(urEnqueueUSMFill(the_queue, memory, 1, "", 64, 0, NULL, NULL));
        OK(urUSMFree(the.context, memory));
    }
    assert_true(altered_driver.held_bytes - before < POOL_LIMIT + POOL_LIMIT / 4);
}

static void a_bad_free_is_an_error_and_changes_nothing(UNUSED) {
    char *freed = on_device(1000), *kept = on_device(1000), local;
    OK(urUSMFree(the.context, freed));
    assert_int_equal(urUSMFree(the.context, freed), UR_RESULT_ERROR_INVALID_VALUE);
    assert_int_equal(urUSMFree(the.context, kept + 8), UR_RESULT_ERROR_INVALID_VALUE);
    assert_int_equal(urUSMFree(the.context, &local), UR_RESULT_ERROR_INVALID_VALUE);
    ur_usm_type_t type;
    ALLOCATION_INFO(freed, TYPE, &type);
    assert_int_equal(type, UR_USM_TYPE_UNKNOWN);
    expect_described(&(live){kept, 1000, UR_USM_TYPE_DEVICE}, 0);
    OK(urUSMFree(the.context, kept));
}

static void memory_from_level_zero_is_described_and_freed(UNUSED) {
    size_t before = altered_driver.held_bytes;
    void *memory;
    ze_host_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    OK(zeMemAllocHost(native_context(), &desc, 1 << 16, 0, &memory));
    expect_described(&(live){memory, 1 << 16, UR_USM_TYPE_HOST}, 100);
    OK(urUSMFree(the.context, memory));
    assert_int_equal(altered_driver.held_bytes, before);
}

static void a_released_pool_lasts_until_its_memory_is_freed(UNUSED) {
    size_t before = altered_driver.held_bytes;
    ur_usm_pool_desc_t desc = {UR_STRUCTURE_TYPE_USM_POOL_DESC, NULL,
                               UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK};
    ur_usm_pool_handle_t pool, owner;
    OK(urUSMPoolCreate(the.context, &desc, &pool));
    char *memory = allocate(UR_USM_TYPE_HOST, pool, 2 * MEBIBYTE, 0);
    ALLOCATION_INFO(memory, POOL, &owner);
    assert_ptr_equal(owner, pool);
    OK(urUSMPoolRelease(pool));
    for (size_t i = 0; i < 2 * MEBIBYTE; i++) EXPECT_RESULT(memory[i]++, 0);
    OK(urUSMFree(the.context, memory));
    assert_int_equal(altered_driver.held_bytes, before);
}

static void a_device_pool_keeps_its_limit_and_its_figures(UNUSED) {
    ur_usm_pool_limits_desc_t limits = {UR_STRUCTURE_TYPE_USM_POOL_LIMITS_DESC, NULL, 3 * MEBIBYTE,
                                        77};
    ur_usm_pool_desc_t desc = {UR_STRUCTURE_TYPE_USM_POOL_DESC, &limits};
    ur_usm_pool_handle_t pool, current, standard;
    OK(urUSMPoolCreateExp(the.context, the.device, &desc, &pool));
    OK(urUSMPoolSetDevicePoolExp(the.context, the.device, pool));
    void *memory, *more;
    OK(urEnqueueUSMDeviceAllocExp(the_queue, NULL, 2 * MEBIBYTE, NULL, 0, NULL, &memory, NULL));
    assert_int_equal(
        urEnqueueUSMDeviceAllocExp(the_queue, pool, 2 * MEBIBYTE, NULL, 0, NULL, &more, NULL),
        UR_RESULT_ERROR_OUT_OF_RESOURCES);
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_USED_CURRENT_EXP), 2 * MEBIBYTE);
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP), 77);
    OK(urEnqueueUSMFreeExp(the_queue, pool, memory, 0, NULL, NULL));
    OK(urQueueFinish(the_queue));
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_USED_CURRENT_EXP), 0);
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_RESERVED_CURRENT_EXP), 2 * MEBIBYTE);
    OK(urUSMPoolTrimToExp(the.context, the.device, pool, 0));
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_RESERVED_CURRENT_EXP), 0);
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_USED_HIGH_EXP), 2 * MEBIBYTE);
    OK(urUSMPoolSetInfoExp(pool, UR_USM_POOL_INFO_USED_HIGH_EXP, &(size_t){0}, sizeof(size_t)));
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_USED_HIGH_EXP), 0);

    OK(urUSMPoolDestroyExp(the.context, the.device, pool));
    OK(urUSMPoolGetDevicePoolExp(the.context, the.device, &current));
    OK(urUSMPoolGetDefaultDevicePoolExp(the.context, the.device, &standard));
    assert_ptr_equal(current, standard);
}

static void only_the_freeing_queue_reuses_memory_at_once(UNUSED) {
    NEEDS(the.executes);
    ur_queue_handle_t other;
    OK(urQueueCreate(the.context, the.device, NULL, &other));
    void *first, *elsewhere, *again;
    OK(urEnqueueUSMDeviceAllocExp(the_queue, NULL, MEBIBYTE, NULL, 0, NULL, &first, NULL));
    ur_event_handle_t gate = hold_queue();
    OK(urEnqueueUSMFreeExp(the_queue, NULL, first, 0, NULL, NULL));
    OK(urEnqueueUSMDeviceAllocExp(other, NULL, MEBIBYTE, NULL, 0, NULL, &elsewhere, NULL));
    OK(urEnqueueUSMDeviceAllocExp(the_queue, NULL, MEBIBYTE, NULL, 0, NULL, &again, NULL));
    open_gate(gate);
    assert_ptr_not_equal(elsewhere, first);
    assert_ptr_equal(again, first);
    OK(urUSMFree(the.context, elsewhere));
    OK(urUSMFree(the.context, again));
    OK(urQueueRelease(other));
}

/* Gives NULL if every block kept what this thread's queue wrote to it. */
static void *churn(void *number) {
    uint64_t seed = (uintptr_t)number;
    ur_queue_handle_t queue;
    bool wrong = urQueueCreate(the.context, the.device, NULL, &queue);
    for (int round = 0; !wrong && round < 1000; round++) {
        unsigned *memory, mark = next_random(&seed);
        size_t size = sizeof mark << below(&seed, 18);
        wrong = urUSMHostAlloc(the.context, NULL, NULL, size, (void **)&memory) ||
                urEnqueueUSMFill(queue, memory, sizeof mark, &mark, sizeof mark, 0, NULL, NULL);
        if (!wrong && round % 8 == 0)
            wrong = urQueueFinish(queue) || (the.executes && *memory != mark);
        wrong = wrong || urUSMFree(the.context, memory);
    }
    return wrong || urQueueRelease(queue) ? &the : NULL;
}

static void threads_share_the_pools(UNUSED) {
    pthread_t threads[4];
    for (size_t i = 0; i < ZEST_COUNT(threads); i++)
        assert_false(pthread_create(&threads[i], NULL, churn, (void *)i));
    for (size_t i = 0; i < ZEST_COUNT(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
}

static void context_copies_need_no_queue_and_imports_keep_the_data(UNUSED) {
    static _Alignas(4096) char text[4096] = "there and back", back[4096];
    void *memory = on_device(sizeof text);
    OK(urUSMImportExp(the.context, text, sizeof text));
    OK(urUSMContextMemcpyExp(the.context, memory, text, sizeof text));
    OK(urUSMReleaseExp(the.context, text));
    OK(urUSMContextMemcpyExp(the.context, back, memory, sizeof text));
    EXPECT_RESULT(strcmp(back, "there and back"), 0);
    OK(urUSMFree(the.context, memory));
}

static void physical_memory_keeps_its_contents_at_another_address(UNUSED) {
    size_t page;
    OK(urVirtualMemGranularityGetInfo(the.context, NULL, 1, UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM,
                                      sizeof page, &page, NULL));
    ur_physical_mem_handle_t physical;
    assert_int_equal(urPhysicalMemCreate(the.context, the.device, page + 1, NULL, &physical),
                     UR_RESULT_ERROR_INVALID_SIZE);
    NEEDS(the.executes); /* Intel's driver maps nothing without a GPU */
    OK(urPhysicalMemCreate(the.context, the.device, page, NULL, &physical));
    char *range, last = 0;
    OK(urVirtualMemReserve(the.context, NULL, 2 * page, (void **)&range));
    OK(urVirtualMemMap(the.context, range, page, physical, 0,
                       UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE));
    OK(urEnqueueUSMFill(the_queue, range, 1, "v", page, 0, NULL, NULL));
    OK(urVirtualMemUnmap(the.context, range, page));
    OK(urVirtualMemMap(the.context, range + page, page, physical, 0,
                       UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY));
    OK(urEnqueueUSMMemcpy(the_queue, true, &last, range + 2 * page - 1, 1, 0, NULL, NULL));
    EXPECT_RESULT(last, 'v');
    OK(urVirtualMemUnmap(the.context, range + page, page));
    OK(urVirtualMemFree(the.context, range, 2 * page));
    OK(urPhysicalMemRelease(physical));
}

RUN_SUITE(NULL, FRESH(random_allocations_are_aligned_apart_and_described),
          FRESH(repeated_allocation_stops_calling_the_driver), FRESH(unused_memory_is_bounded),
          FRESH(a_shortage_empties_the_pools_and_is_then_reported),
          FRESH(an_impossible_size_is_an_error),
          FRESH(memory_in_use_is_not_reused_until_its_work_is_complete),
          FRESH(freed_memory_comes_back_on_a_queue_that_is_never_finished),
          FRESH(a_bad_free_is_an_error_and_changes_nothing),
          FRESH(memory_from_level_zero_is_described_and_freed),
          FRESH(a_released_pool_lasts_until_its_memory_is_freed),
          FRESH(a_device_pool_keeps_its_limit_and_its_figures),
          FRESH(only_the_freeing_queue_reuses_memory_at_once), FRESH(threads_share_the_pools),
          FRESH(context_copies_need_no_queue_and_imports_keep_the_data),
          FRESH(physical_memory_keeps_its_contents_at_another_address))
