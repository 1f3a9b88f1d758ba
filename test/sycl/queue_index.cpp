// Queues on different compute engines.
#include "expect.hpp"

using namespace sycl;
using ext::intel::property::queue::compute_index;

static int engine_count(const queue &q) {
    return q.get_device().get_info<ext::intel::info::device::max_compute_queue_indices>();
}

// Two kernels pass a counter to and fro, which can end only if both run at once.
static void two_engines_run_side_by_side(queue &any) {
    constexpr int passes = 20;
    EXPECT(engine_count(any) >= 2);
    int *ball = malloc_device<int>(1, any), result = 0;
    auto play = [ball](queue &q, int side, long patience) {
        return q.single_task([=] {
            atomic_ref<int, memory_order::relaxed, memory_scope::device> count{*ball};
            for (long i = 0; i < patience && count < passes; i++)
                if (int now = count; now < passes && now % 2 == side) count = now + 1;
        });
    };
    queue first{any.get_device(), compute_index{0}};
    queue last{any.get_device(), compute_index{engine_count(any) - 1}};
    play(first, 0, 0).wait(); // compiling must not use up the other kernel's patience
    first.memset(ball, 0, sizeof *ball).wait();
    event::wait({play(first, 0, 1L << 34), play(last, 1, 1L << 34)});
    first.copy(ball, &result, 1).wait();
    EXPECT(result == passes);
    free(ball, any);
}

static void an_index_past_the_last_engine_is_refused(queue &any) {
    EXPECT(fails_with(errc::invalid,
                      [&] { return queue{any.get_device(), compute_index{engine_count(any)}}; }));
}

int main() {
    return run_cases(
        {CASE(two_engines_run_side_by_side), CASE(an_index_past_the_last_engine_is_refused)});
}
