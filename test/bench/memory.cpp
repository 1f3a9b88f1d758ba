// The cost of allocating, of buffers and of shaped transfers through SYCL, on the default device.
// usage: bench_memory [ROW...]
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

constexpr size_t small = 1 << 10, large = 1 << 23, side = 1 << 11; // ints

static std::set<std::string> chosen;
static bool all_right = true;

// Prints the median time of a call. The operation takes a number, and says whether it went right.
template <class Operation> static void row(const char *name, int calls, Operation operation) {
    if (!chosen.empty() && !chosen.count(name)) return;
    using clock = std::chrono::steady_clock;
    std::array<double, 9> times;
    int number = 0;
    for (double &time : times) {
        clock::time_point start = clock::now();
        for (int i = 0; i < calls; i++) all_right &= operation(++number);
        time = std::chrono::duration<double, std::micro>(clock::now() - start).count() / calls;
    }
    std::sort(times.begin(), times.end());
    std::printf("%s %.3f us\n", name, times[times.size() / 2]);
}

int main(int argc, char **argv) {
    chosen = {argv + 1, argv + argc};
    sycl::queue q{sycl::property::queue::in_order{}};
    auto read = [&](const int *cell) {
        int value;
        q.copy(cell, &value, 1).wait();
        return value;
    };
    auto temporary = [&](size_t count, int number) {
        int *cells = sycl::malloc_device<int>(count, q);
        q.parallel_for(count, [=](sycl::id<1> i) { cells[i] = number; });
        bool right = read(cells + count - 1) == number;
        sycl::free(cells, q);
        return right;
    };
    row("temporary_4_kb", 200, [&](int number) { return temporary(small, number); });
    row("temporary_32_mb", 3, [&](int number) { return temporary(large, number); });

    std::vector<int> host(large);
    auto set = [&](sycl::buffer<int> &buffer, int number) {
        q.submit([&](sycl::handler &h) {
            sycl::accessor cells{buffer, h};
            h.parallel_for(buffer.get_range(), [=](sycl::id<1> i) { cells[i] = number; });
        });
    };
    auto through_buffer = [&](size_t count, int number) {
        {
            sycl::buffer<int> buffer{host.data(), count};
            set(buffer, number);
        }
        return host[count - 1] == number;
    };
    row("buffer_4_kb", 200, [&](int number) { return through_buffer(small, number); });
    row("buffer_32_mb", 3, [&](int number) { return through_buffer(large, number); });

    sycl::buffer<int> kept{small};
    row("host_accessor", 200, [&](int number) {
        set(kept, number);
        return sycl::host_accessor{kept}[0] == number;
    });

    sycl::buffer<std::array<int, 3>> triples{large / 4};
    row("fill_12_byte_pattern_24_mb", 3, [&](int number) {
        q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{triples, h}, {1, 2, number}); });
        return sycl::host_accessor{triples, sycl::read_only}[large / 4 - 1][2] == number;
    });

    int *from = sycl::malloc_device<int>(large, q), *to = sycl::malloc_device<int>(large, q);
    size_t last = (side - 1) * 2 * side + side - 1;
    row("fill_and_copy_2d_16_mb", 3, [&](int number) {
        q.ext_oneapi_fill2d(from, 2 * side, number, side, side);
        q.ext_oneapi_copy2d(from, 2 * side, to, 2 * side, side, side);
        return read(to + last) == number;
    });
    sycl::free(from, q);
    sycl::free(to, q);

    if (!all_right) std::fputs("wrong results\n", stderr);
    return !all_right;
}
