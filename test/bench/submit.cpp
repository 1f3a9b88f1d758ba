// The cost of submitting small work through SYCL, on the default device.
// usage: bench_submit [--no-results] [ROW...]     --no-results is for drivers that execute nothing
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <set>
#include <string>
#include <thread>

namespace oneapi = sycl::ext::oneapi::experimental;
using clock_type = std::chrono::steady_clock;

constexpr int items = 256, batch = 1000;

// Six arguments, like the kernel of bench_ur.
struct accumulate {
    long *cells;
    const long *zeros, *more_zeros;
    long a, b, c;
    void operator()(sycl::nd_item<1> item) const {
        size_t i = item.get_global_id(0);
        cells[i] += zeros[i] + more_zeros[i] + a + b + c;
    }
};

// A queue, and an array whose cells must all end as the sum of what was launched.
struct lane {
    explicit lane(const sycl::property_list &properties = {sycl::property::queue::in_order{}})
        : queue(properties), cells(sycl::malloc_device<long>(4 * items, queue)) {
        queue.memset(cells, 0, 4 * items * sizeof *cells).wait();
    }
    lane(const lane &) = delete;
    ~lane() {
        sycl::free(cells, queue);
    }
    accumulate adding(long amount) const {
        return {cells, cells + 2 * items, cells + 3 * items, 0, 0, amount};
    }
    void launch(long amount) {
        oneapi::nd_launch(queue, range, adding(amount));
        total += amount;
    }
    sycl::event launch_with_event(long amount) {
        total += amount;
        return queue.parallel_for(range, adding(amount));
    }
    bool right() {
        long host[items];
        queue.wait();
        queue.copy(cells, host, items).wait();
        return std::count(host, host + items, total) == items;
    }

    sycl::queue queue;
    long *cells, total = 0;
    sycl::nd_range<1> range{items, 64};
};

static double nanoseconds_since(clock_type::time_point start) {
    return std::chrono::duration<double, std::nano>(clock_type::now() - start).count();
}

int main(int argc, char **argv) {
    const clock_type::time_point started = clock_type::now();
    std::set<std::string> chosen(argv + 1, argv + argc);
    const bool check = !chosen.erase("--no-results");
    auto wanted = [&](const char *name) { return chosen.empty() || chosen.count(name); };

    lane ordered;
    ordered.launch(1);
    ordered.queue.wait();
    if (wanted("first_kernel"))
        std::printf("first_kernel %.1f us\n", nanoseconds_since(started) / 1e3);

    // The median time of one operation, over batches that each end in a wait.
    auto row = [&](const char *name, const std::function<void()> &run_batch) {
        if (!wanted(name)) return;
        double times[15];
        for (double &time : times) {
            clock_type::time_point start = clock_type::now();
            run_batch();
            time = nanoseconds_since(start) / batch;
        }
        std::sort(std::begin(times), std::end(times));
        std::printf("%s %.1f ns\n", name, times[std::size(times) / 2]);
    };
    auto repeat = [](lane &on, auto operation) {
        return [&on, operation] {
            for (int i = 0; i < batch; i++) operation(i);
            on.queue.wait();
        };
    };

    lane unordered{{}}, second;
    sycl::queue &queue = ordered.queue;
    long *spare = ordered.cells + items;
    row("launch", repeat(ordered, [&](int i) { ordered.launch(i); }));
    row("launch_with_event", repeat(ordered, [&](int i) { ordered.launch_with_event(i); }));
    row("launch_and_wait", repeat(ordered, [&](int i) { ordered.launch_with_event(i).wait(); }));
    row("launch_and_wait_out_of_order",
        repeat(unordered, [&](int i) { unordered.launch_with_event(i).wait(); }));
    row("launch_two_threads", [&] {
        std::thread other(repeat(second, [&](int i) { second.launch(i); }));
        repeat(ordered, [&](int i) { ordered.launch(i); })();
        other.join();
    });
    row("copy", repeat(ordered, [&](int) { oneapi::copy(queue, ordered.cells, spare, items); }));
    row("memset", repeat(ordered, [&](int i) { oneapi::memset(queue, spare, i, items); }));
    row("malloc_and_free", repeat(ordered, [&](int i) {
            sycl::free(sycl::malloc_device(64 << i % 10, queue), queue);
        }));

    if (check && !(ordered.right() && unordered.right() && second.right())) {
        std::fputs("wrong results\n", stderr);
        return 1;
    }
}
