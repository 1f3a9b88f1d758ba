// The core of SYCL 2020, as ordinary programs use it.
#include "expect.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <vector>

using namespace sycl;

constexpr size_t count = 4099;
constexpr specialization_id<long> scale{2};
oneapi::device_global<int[4]> table;

static void events_order_kernels_copies_and_host_tasks(queue &q) {
    std::vector<int> input(count), output(count);
    std::iota(input.begin(), input.end(), 0);
    int *on_device = malloc_device<int>(count, q), *pinned = malloc_host<int>(count, q);
    event last = q.copy(input.data(), on_device, count);
    last = q.parallel_for(count, last, [=](id<1> i) { pinned[i] = 3 * on_device[i]; });
    last = q.submit([&](handler &h) {
        h.depends_on(last);
        h.host_task([=] { std::reverse(pinned, pinned + count); });
    });
    last = q.copy(pinned, on_device, count, last);
    q.copy(on_device, output.data(), count, last).wait();
    EXPECT_EACH(count, size_t(output[i]) == 3 * (count - 1 - i));
    EXPECT(get_pointer_type(pinned + 1, q.get_context()) == usm::alloc::host);
    free(on_device, q);
    free(pinned, q);
}

static void fills_take_any_pattern(queue &q) {
    using pattern = std::array<short, 5>;
    shared<pattern> cells(count, q);
    event filled = q.fill(cells.data, pattern{1, 2, 3, 4, 5}, count);
    q.memset(cells.data + 7, 0, sizeof(pattern), filled).wait();
    EXPECT_EACH(count, cells[i] == (i == 7 ? pattern{} : pattern{1, 2, 3, 4, 5}));
}

static void buffers_follow_their_accessors(queue &q) {
    std::vector<int> host(64 * 24, 1);
    {
        buffer<int, 2> grid{host.data(), {64, 24}};
        q.submit([&](handler &h) {
            accessor cell{grid, h};
            h.parallel_for(grid.get_range(), [=](item<2> i) { cell[i] += i.get_linear_id(); });
        });
        q.submit([&](handler &h) { h.fill(accessor{grid, h, range<2>{2, 3}, id<2>{1, 4}}, -1); });
        EXPECT(host_accessor{grid, read_only}[2][6] == -1);
        buffer<int, 2> lower_half{grid, {32, 0}, {32, 24}};
        q.submit([&](handler &h) {
            accessor cell{lower_half, h};
            h.parallel_for(lower_half.get_range(), [=](id<2> i) { cell[i] *= 2; });
        });
    }
    EXPECT_EACH(host.size(), i / 24 - 1 < 2 && i % 24 - 4 < 3
                                 ? host[i] == -1
                                 : size_t(host[i]) == (i + 1) * (i / 24 < 32 ? 1 : 2));
}

static void sub_buffers_start_at_the_stated_alignment_or_anywhere(queue &q) {
    size_t aligned = q.get_device().get_info<info::device::mem_base_addr_align>() / 8 / sizeof(int);
    for (size_t offset : {aligned, size_t(3)}) {
        std::vector<int> values(count);
        {
            buffer whole(values);
            buffer part(whole, id(offset), range(5));
            q.submit([&](handler &h) {
                accessor cells(part, h, write_only);
                h.parallel_for(5, [=](id<1> i) { cells[i] = 1; });
            });
        }
        EXPECT_EACH(count, values[i] == (i >= offset && i < offset + 5));
    }
}

static void local_memory_and_barriers_reverse_each_group(queue &q) {
    constexpr size_t group = 48;
    shared<size_t> out(5 * group, q);
    q.submit([&, out = out.data](handler &h) {
         local_accessor<size_t> tile{group, h};
         h.parallel_for(nd_range<1>{5 * group, group}, [=](nd_item<1> it) {
             tile[it.get_local_id(0)] = it.get_global_id(0);
             group_barrier(it.get_group());
             out[it.get_global_id(0)] = tile[group - 1 - it.get_local_id(0)];
         });
     }).wait();
    EXPECT_EACH(5 * group, out[i] == i / group * group + group - 1 - i % group);
}

static void reductions_and_atomics_count_every_item(queue &q) {
    shared<long> totals(3, q);
    q.parallel_for(count, reduction(totals.data, plus<>{}), reduction(totals.data + 1, maximum<>{}),
                   [odd = totals.data + 2](id<1> i, auto &sum, auto &largest) {
                       sum += long(i[0]);
                       largest.combine(long(i[0] % 1000));
                       atomic_ref<long, memory_order::relaxed, memory_scope::device>{ *odd} +=
                           long(i[0] & 1);
                   })
        .wait();
    EXPECT(totals[0] == count * (count - 1) / 2 && totals[1] == 999 && totals[2] == count / 2);
}

static void math_matches_the_host(queue &q) {
    shared<float> out(count, q);
    q.parallel_for(count, [out = out.data](id<1> i) {
         float x = float(i[0]) / 512;
         out[i] = sycl::exp(-x) * sycl::cos(x) + std::log1p(x) + float(half(0.5f) * half(3));
     }).wait();
    auto exact = [](double x) { return std::exp(-x) * std::cos(x) + std::log1p(x) + 1.5; };
    EXPECT_EACH(count, std::fabs(out[i] - exact(double(i) / 512)) < 2e-6);
}

static void constants_and_globals_reach_the_kernel(queue &q) {
    const int rows[4] = {5, 6, 7, 8};
    shared<long> out(4, q);
    q.memcpy(table, rows).wait();
    for (long value : {-3L, 1L << 40}) {
        q.submit([&, out = out.data](handler &h) {
             h.set_specialization_constant<scale>(value);
             h.parallel_for(4, [=](item<1> i, kernel_handler constants) {
                 out[i] = table[i[0]] * constants.get_specialization_constant<scale>();
             });
         }).wait();
        EXPECT_EACH(4, out[i] == rows[i] * value);
    }
}

static void profiled_commands_follow_each_other_in_time(queue &plain) {
    queue q{plain.get_device(), property::queue::enable_profiling{}};
    shared<int> out(count, q);
    event first = q.fill(out.data, 1, count);
    event second = q.fill(out.data, 2, count, first);
    using namespace info::event_profiling;
    EXPECT(first.get_profiling_info<command_submit>() <= first.get_profiling_info<command_start>());
    EXPECT(first.get_profiling_info<command_end>() <= second.get_profiling_info<command_start>());
    EXPECT(second.get_profiling_info<command_start>() < second.get_profiling_info<command_end>());
}

int main() {
    return run_cases({CASE(events_order_kernels_copies_and_host_tasks),
                      CASE(fills_take_any_pattern), CASE(buffers_follow_their_accessors),
                      CASE(sub_buffers_start_at_the_stated_alignment_or_anywhere),
                      CASE(local_memory_and_barriers_reverse_each_group),
                      CASE(reductions_and_atomics_count_every_item), CASE(math_matches_the_host),
                      CASE(constants_and_globals_reach_the_kernel),
                      CASE(profiled_commands_follow_each_other_in_time)});
}
