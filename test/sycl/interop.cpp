// Programs that mix SYCL with Level Zero calls of their own.
#include "expect.hpp"

#include <level_zero/ze_api.h>
#include <sycl/ext/oneapi/backend/level_zero.hpp>

#define ZE(call) EXPECT((call) == ZE_RESULT_SUCCESS)

using sycl::ext::oneapi::level_zero::ownership;
constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;
constexpr int count = 256;

template <class Object> static auto native(const Object &object) {
    return sycl::get_native<level_zero>(object);
}

static void a_default_event_has_a_signalled_native_event(sycl::queue &queue) {
    sycl::event none;
    ZE(zeEventQueryStatus(native(none)));
    queue.ext_oneapi_submit_barrier({none}).wait();
}

static void a_native_event_holds_back_a_kernel(sycl::queue &queue) {
    ze_event_pool_desc_t pool_description{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                          ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_event_desc_t description{ZE_STRUCTURE_TYPE_EVENT_DESC};
    ze_event_pool_handle_t pool = nullptr;
    ze_event_handle_t gate = nullptr;
    ZE(zeEventPoolCreate(native(queue.get_context()), &pool_description, 0, nullptr, &pool));
    ZE(zeEventCreate(pool, &description, &gate));

    shared<int> values(2, queue);
    sycl::event copied = queue.single_task(
        sycl::make_event<level_zero>({gate, ownership::keep}, queue.get_context()),
        [values = values.data] { values[0] = values[1]; });
    EXPECT(zeEventHostSynchronize(native(copied), 10'000'000) == ZE_RESULT_NOT_READY);
    values[1] = 4;
    ZE(zeEventHostSignal(gate));
    ZE(zeEventHostSynchronize(native(copied), UINT64_MAX));
    EXPECT(values[0] == 4);
    queue.wait();
    ZE(zeEventDestroy(gate));
    ZE(zeEventPoolDestroy(pool));
}

static void count_on(sycl::queue queue, int *values) {
    sycl::event last = queue.memset(values, 0, count * sizeof(int));
    for (int step = 0; step < 100; step++)
        last = queue.parallel_for(count, last, [=](int i) { values[i] += i; });
    int results[count];
    queue.copy(values, results, count, last).wait();
    EXPECT_EACH(count, results[i] == 100 * int(i));
}

static void a_native_list_queue_and_allocation_carry_work(sycl::queue &model) {
    sycl::device device = model.get_device();
    sycl::context context = model.get_context();
    ze_command_queue_desc_t description{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    ze_device_mem_alloc_desc_t memory_description{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_command_list_handle_t list = nullptr;
    ze_command_queue_handle_t engine = nullptr;
    void *memory = nullptr;
    ZE(zeCommandListCreateImmediate(native(context), native(device), &description, &list));
    ZE(zeCommandQueueCreate(native(context), native(device), &description, &engine));
    ZE(zeMemAllocDevice(native(context), &memory_description, count * sizeof(int), 0,
                        native(device), &memory));

    auto *values = static_cast<int *>(memory);
    EXPECT(sycl::get_pointer_device(values + 1, context) == device);
    count_on(sycl::make_queue<level_zero>({list, device, ownership::transfer}, context), values);
    count_on(sycl::make_queue<level_zero>({engine, device, ownership::transfer}, context), values);
    sycl::free(values, context);
}

static void a_native_command_follows_the_kernel_that_wrote_its_buffer(sycl::queue &queue) {
    sycl::buffer<int> buffer(count);
    shared<int> results(count, queue);
    auto list = std::get<ze_command_list_handle_t>(native(queue));
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor values(buffer, handler, sycl::write_only);
        handler.parallel_for(count, [=](int i) { values[i] = 3 * i; });
    });
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor values(buffer, handler, sycl::read_only);
        handler.ext_codeplay_enqueue_native_command(
            [=, to = results.data](sycl::interop_handle in) {
                ZE(zeCommandListAppendMemoryCopy(list, to, in.get_native_mem<level_zero>(values),
                                                 count * sizeof(int), nullptr, 0, nullptr));
            });
    });
    queue.wait();
    EXPECT_EACH(count, results[i] == 3 * int(i));
}

int main() {
    return run_cases({
        CASE(a_default_event_has_a_signalled_native_event),
        CASE(a_native_event_holds_back_a_kernel),
        CASE(a_native_list_queue_and_allocation_carry_work),
        CASE(a_native_command_follows_the_kernel_that_wrote_its_buffer),
    });
}
