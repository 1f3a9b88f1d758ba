// Numbered sub-group sizes: each that the device lists works, and the others are refused.
#include "expect.hpp"

#include <algorithm>

using namespace sycl;

struct observed {
    unsigned size, members, first, previous, before, votes, rounds;
};

template <unsigned Size> static void collectives_cover_a_short_last_sub_group(queue &q) {
    constexpr unsigned tail = 3, group = 2 * Size + tail, count = 2 * group;
    shared<observed> out(count, q);
    auto launch = [&, out = out.data] {
        q.parallel_for(nd_range<1>{count, group}, [=](nd_item<1> it) [[sycl::reqd_sub_group_size(
                                                      Size)]] {
             sub_group lanes = it.get_sub_group();
             unsigned id = it.get_global_id(0), rounds = 0;
             for (unsigned i = lanes.get_group_linear_id(); i < 3; i++)
                 rounds += reduce_over_group(lanes, i, maximum<>{});
             out[id] = {unsigned(lanes.get_max_local_range()[0]),
                        unsigned(lanes.get_local_range()[0]),
                        group_broadcast(lanes, id),
                        shift_group_right(lanes, id),
                        exclusive_scan_over_group(lanes, 2u, plus<>{}),
                        any_of_group(lanes, it.get_local_id(0) == Size) +
                            2u * all_of_group(lanes, id < group),
                        rounds};
         }).wait();
    };
    std::vector<size_t> listed = q.get_device().get_info<info::device::sub_group_sizes>();
    if (!std::count(listed.begin(), listed.end(), Size)) {
        EXPECT(Size != 8 && Size != 16 && Size != 32);
        EXPECT(fails_with(errc::kernel_not_supported, launch));
        return;
    }
    launch();
    auto lane = [](size_t i) { return i % group % Size; };
    auto sub_group_of = [](size_t i) { return i % group / Size; };
    EXPECT_EACH(count,
                out[i].size == Size && out[i].members == (sub_group_of(i) < 2 ? Size : tail));
    EXPECT_EACH(count, out[i].first == i - lane(i) && out[i].before == 2 * lane(i));
    EXPECT_EACH(count, lane(i) == 0 || out[i].previous == i - 1);
    EXPECT_EACH(count, out[i].votes == (sub_group_of(i) == 1) + 2u * (i < group));
    EXPECT_EACH(count, out[i].rounds == (sub_group_of(i) < 2 ? 3 : 2));
}

int main() {
    return run_cases({CASE(collectives_cover_a_short_last_sub_group<4>),
                      CASE(collectives_cover_a_short_last_sub_group<8>),
                      CASE(collectives_cover_a_short_last_sub_group<12>),
                      CASE(collectives_cover_a_short_last_sub_group<16>),
                      CASE(collectives_cover_a_short_last_sub_group<32>),
                      CASE(collectives_cover_a_short_last_sub_group<64>)});
}
