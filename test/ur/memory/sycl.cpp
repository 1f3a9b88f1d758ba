// Memory and programs as the SYCL runtime uses them.
#include "../../sycl/expect.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool.hpp>

#include <vector>

using namespace sycl;

constexpr size_t items = 1000;
constexpr specialization_id<int> factor{2};
struct padded {
    long wide;
    char narrow;
};
constexpr specialization_id<padded> pair{padded{1, 2}};

static void queue_ordered_memory_comes_from_its_pool(queue &q) {
    if (!q.is_in_order()) return;
    oneapi::memory_pool pool{
        q, usm::alloc::device,
        oneapi::properties{oneapi::initial_threshold{4096}, oneapi::zero_init{}}};
    shared<int> out{items, q};
    for (int round = 0; round < 3; round++) {
        int *scratch =
            static_cast<int *>(oneapi::async_malloc_from_pool(q, items * sizeof(int), pool));
        EXPECT(pool.get_used_size_current() == items * sizeof(int));
        q.parallel_for(items, [=, out = out.data](id<1> i) {
            out[i] += round ? scratch[i] = round : scratch[i];
        });
        oneapi::async_free(q, scratch);
    }
    oneapi::async_free(q, oneapi::async_malloc(q, usm::alloc::device, 1 << 20));
    q.wait();
    EXPECT_EACH(items, out[i] == 3);
    pool.increase_threshold_to(8192);
    EXPECT(pool.get_threshold() == 8192 && pool.get_used_size_current() == 0);
}

static void pointers_know_their_kind_and_device(queue &q) {
    for (usm::alloc kind : {usm::alloc::host, usm::alloc::device, usm::alloc::shared}) {
        char *memory = static_cast<char *>(aligned_alloc(4096, items, q, kind));
        EXPECT(reinterpret_cast<uintptr_t>(memory) % 4096 == 0);
        EXPECT(get_pointer_type(memory + items - 1, q.get_context()) == kind);
        EXPECT(get_pointer_device(memory, q.get_context()) == q.get_device());
        free(memory, q);
    }
    EXPECT(get_pointer_type(&q, q.get_context()) == usm::alloc::unknown);
    EXPECT(!malloc_device(size_t{1} << 60, q));
}

static void rows_are_copied_and_filled(queue &q) {
    shared<short> from{items, q}, to{items, q};
    q.ext_oneapi_fill2d(from.data, 10, short{7}, 5, 20).wait();
    q.ext_oneapi_copy2d(from.data, 10, to.data, 8, 6, 20).wait();
    EXPECT_EACH(items, to[i] == (i / 8 < 20 && i % 8 < 5 ? 7 : 0));
}

static void sub_buffers_and_ranges_write_through(queue &q) {
    std::vector<int> host(64 * 64), corner(4, 9);
    {
        buffer<int, 2> whole{host.data(), {64, 64}};
        buffer<int, 2> lower{whole, {32, 0}, {32, 64}};
        q.submit([&](handler &h) { h.fill(accessor{lower, h}, 5); });
        q.submit([&](handler &h) {
            h.copy(corner.data(), accessor{whole, h, range<2>{2, 2}, id<2>{1, 1}});
        });
        EXPECT(host_accessor{whole}[63][63] == 5);
    }
    EXPECT_EACH(host.size(), host[i] == (i >= 32 * 64                       ? 5
                                         : i / 64 - 1 < 2 && i % 64 - 1 < 2 ? 9
                                                                            : 0));
}

static void virtual_memory_holds_a_kernels_results(queue &q) {
    size_t page = oneapi::get_mem_granularity(q.get_device(), q.get_context());
    uintptr_t start = oneapi::reserve_virtual_mem(page, q.get_context());
    oneapi::physical_mem physical{q, page};
    int *cells =
        static_cast<int *>(physical.map(start, page, oneapi::address_access_mode::read_write));
    int last = 0;
    q.copy(cells + items - 1, &last, 1, q.parallel_for(items, [=](id<1> i) {
         cells[i] = i;
     })).wait();
    EXPECT(last == items - 1);
    oneapi::unmap(cells, page, q.get_context());
    oneapi::free_virtual_mem(start, page, q.get_context());
}

static void a_bundle_is_specialised_compiled_and_linked(queue &q) {
    shared<long> out{1, q};
    for (int value : {3, 4}) {
        auto input = get_kernel_bundle<class Scaled, bundle_state::input>(q.get_context());
        input.set_specialization_constant<factor>(value);
        input.set_specialization_constant<pair>({10, 1});
        auto executable = value == 3 ? build(input) : link(compile(input));
        q.submit([&](handler &h) {
             h.use_kernel_bundle(executable);
             h.single_task<Scaled>([out = out.data](kernel_handler constants) {
                 padded p = constants.get_specialization_constant<pair>();
                 *out = constants.get_specialization_constant<factor>() * p.wide + p.narrow;
             });
         }).wait();
        EXPECT(out[0] == value * 10 + 1);
    }
}

int main() {
    return run_cases({CASE(queue_ordered_memory_comes_from_its_pool),
                      CASE(pointers_know_their_kind_and_device), CASE(rows_are_copied_and_filled),
                      CASE(sub_buffers_and_ranges_write_through),
                      CASE(virtual_memory_holds_a_kernels_results),
                      CASE(a_bundle_is_specialised_compiled_and_linked)});
}
