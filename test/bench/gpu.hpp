// What the GPU benchmark's two versions share: sizes, inputs, checks and timing. gpu.cpp supplies
// the kernels in SYCL, and gpu.cu the same algorithms in CUDA C.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <set>
#include <string>
#include <vector>

constexpr int group_size = 256;
constexpr int side = 8192, cells = side * side; // the large arrays, also seen as squares
constexpr int reduction_groups = 4096, bin_count = 256;
constexpr int matrix_side = 2048, tile = 16, transpose_tile = 32, transpose_rows = 8;
constexpr int body_count = 1 << 17, option_count = 1 << 24;
constexpr int sparse_rows = 1 << 20, row_length = 32;
constexpr int mixing_rounds = 32;
constexpr int small_items = 1024, small_launches = 10000, graph_nodes = 100;
constexpr float softening = 0.01f, interest = 0.02f, volatility = 0.3f;

struct alignas(16) body {
    float x, y, z, mass;
};

inline unsigned noise(unsigned i) {
    i = (i ^ i >> 16) * 0x45d9f3b;
    i = (i ^ i >> 16) * 0x45d9f3b;
    return i ^ i >> 16;
}

inline double call_price(double spot, double years) {
    auto normal = [](double d) { return 0.5 * std::erfc(-d / std::sqrt(2.0)); };
    double spread = volatility * std::sqrt(years);
    double d = (std::log(spot) + (interest + 0.5 * volatility * volatility) * years) / spread;
    return spot * normal(d) - std::exp(-interest * years) * normal(d - spread);
}

// A Device has allocate, copy, wait and a function for each row.
template <class Device> class gpu_benchmark {
  public:
    gpu_benchmark(int argc, char **argv) : chosen(argv + 1, argv + argc), host(2 * cells) {
        for (size_t i = 0; i < host.size(); i++) host[i] = float(noise(i) % 4096 + 1) / 4096;
        std::vector<unsigned> random(cells);
        for (int i = 0; i < cells; i++) random[i] = noise(i);
        a = upload(host), b = a + cells, keys = upload(random);
        out = static_cast<float *>(device.allocate(cells * sizeof(float)));
        counts = reinterpret_cast<unsigned *>(out);
    }

    int run() {
        memory_bound_rows();
        compute_bound_rows();
        launch_bound_rows();
        return failures != 0;
    }

  private:
    template <class T> T *upload(const std::vector<T> &values) {
        void *memory = device.allocate(values.size() * sizeof(T));
        device.copy(memory, values.data(), values.size() * sizeof(T));
        return static_cast<T *>(memory);
    }

    template <class T> T download(const T *address) {
        T value;
        device.copy(&value, address, sizeof value);
        return value;
    }

    // Prints the median time of `work`, shared among its `operations`. Then it clears the output,
    // runs `work` once more, and compares a sample of `count` results with `expected`.
    template <class Work, class T, class Expected>
    void row(const char *name, int operations, Work work, const T *results, int count,
             Expected expected) {
        if (!chosen.empty() && !chosen.count(name)) return;
        double times[11];
        for (double &time : times) {
            auto start = std::chrono::steady_clock::now();
            work();
            device.wait();
            std::chrono::duration<double, std::micro> span =
                std::chrono::steady_clock::now() - start;
            time = span.count() / operations;
        }
        std::sort(std::begin(times), std::end(times));
        device.clear(out, cells * sizeof(float));
        work();
        for (unsigned sample = 0; sample < 64; sample++) {
            int i = sample < 2 ? sample * (count - 1) : noise(sample) % count;
            double got = download(results + i), want = expected(i);
            if (std::is_integral_v<T> ? got == want
                                      : std::fabs(got - want) <= 1e-3 * std::fabs(want) + 1e-5)
                continue;
            std::fprintf(stderr, "%s: result %d is %g, not %g\n", name, i, got, want);
            failures++;
            return;
        }
        std::printf("%s %.3f us\n", name, times[std::size(times) / 2]);
    }

    template <class Launch, class... Check>
    void kernel_row(const char *name, Launch launch, Check... check) {
        constexpr int repeats = 10;
        auto work = [&] {
            for (int i = 0; i < repeats; i++) launch();
        };
        row(name, repeats, work, check...);
    }

    void memory_bound_rows() {
        const float *x = host.data(), *y = x + cells;
        kernel_row(
            "triad", [&] { device.triad(out, a, b, 3); }, out, cells,
            [&](int i) { return x[i] + 3 * y[i]; });
        kernel_row(
            "reduction", [&] { device.reduction(out, a, b); }, out, reduction_groups,
            [&](int group) {
                double sum = 0;
                for (int i = group * group_size; i < cells; i += reduction_groups * group_size)
                    sum = std::inner_product(x + i, x + i + group_size, y + i, sum);
                return sum;
            });
        kernel_row(
            "stencil", [&] { device.stencil(out, a, side); }, out, cells,
            [&](int i) {
                if (i / side % (side - 1) == 0 || i % side % (side - 1) == 0) return x[i];
                return 0.2f * (x[i] + x[i - 1] + x[i + 1] + x[i - side] + x[i + side]);
            });
        kernel_row(
            "transpose", [&] { device.transpose(out, a, side); }, out, cells,
            [&](int i) { return x[i % side * side + i / side]; });
        kernel_row(
            "gather", [&] { device.gather(out, a, keys, b); }, out, sparse_rows,
            [&](int i) {
                double sum = 0;
                for (int k = i; k < row_length * sparse_rows; k += sparse_rows)
                    sum += x[k] * y[noise(k) % sparse_rows];
                return sum;
            });
        std::vector<unsigned> bins(bin_count);
        for (int i = 0; i < cells; i++) bins[noise(i) % bin_count]++;
        kernel_row(
            "atomics",
            [&] {
                device.clear(counts, bin_count * sizeof *counts);
                device.histogram(counts, keys);
            },
            counts, bin_count, [&](int i) { return bins[i]; });
    }

    void compute_bound_rows() {
        const float *x = host.data(), *y = x + cells;
        constexpr int n = matrix_side;
        kernel_row(
            "tiled_product", [&] { device.product(out, a, b, n); }, out, n * n,
            [&](int i) {
                double sum = 0;
                for (int k = 0; k < n; k++) sum += x[i / n * n + k] * y[k * n + i % n];
                return sum;
            });
        const body *bodies = reinterpret_cast<const body *>(x);
        row(
            "n_body", 1, [&] { device.n_body(out, reinterpret_cast<body *>(a), body_count); }, out,
            body_count,
            [&](int i) {
                double force[3] = {};
                for (const body *other = bodies; other < bodies + body_count; other++) {
                    double d[] = {other->x - bodies[i].x, other->y - bodies[i].y,
                                  other->z - bodies[i].z};
                    double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening;
                    for (int k = 0; k < 3; k++)
                        force[k] += d[k] * other->mass / (square * std::sqrt(square));
                }
                return std::hypot(force[0], force[1], force[2]);
            });
        kernel_row(
            "black_scholes", [&] { device.black_scholes(out, a, b); }, out, option_count,
            [&](int i) { return call_price(x[i] + 0.5, y[i] + 0.25); });
        kernel_row(
            "sub_group", [&] { device.mix_sub_groups(out, a); }, out, option_count,
            [&](int i) {
                std::vector<double> lanes(x + i / 32 * 32, x + i / 32 * 32 + 32), next(32);
                for (int round = 0; round < mixing_rounds; round++, lanes.swap(next)) {
                    double sum = std::accumulate(lanes.begin(), lanes.end(), 0.0);
                    for (int k = 0; k < 32; k++) next[k] = 0.99 * lanes[k ^ 1] + sum / 1024;
                }
                return lanes[i % 32];
            });
        kernel_row(
            "divergent_loop", [&] { device.collatz(counts, keys); }, counts, option_count,
            [](int i) {
                unsigned steps = 0;
                for (unsigned v = noise(i) % 65536 + 1; v != 1; steps++)
                    v = v % 2 ? 3 * v + 1 : v / 2;
                return steps;
            });
    }

    // Each launch adds its amount to every cell of a small array.
    template <class Step> void launch_row(const char *name, int steps, int per_step, Step step) {
        unsigned total;
        auto work = [&] {
            total = 0;
            for (int i = 0; i < steps; i++) total += step(i) * per_step;
        };
        row(name, steps * per_step, work, counts, small_items, [&](int) { return total; });
    }

    void launch_bound_rows() {
        launch_row("launch_fixed", small_launches, 1,
                   [&](int) { return device.add(counts, 1), 1; });
        launch_row("launch_changing", small_launches, 1,
                   [&](int i) { return device.add(counts, i), i; });
        launch_row("launch_and_wait", small_launches / 10, 1,
                   [&](int i) { return device.add(counts, i), device.wait(), i; });
        device.record(counts);
        launch_row("graph_replay", 100, graph_nodes, [&](int) { return device.replay(), 1; });
        launch_row("graph_update", 100, graph_nodes,
                   [&](int i) { return device.update_and_replay(i), i; });
    }

    Device device;
    std::set<std::string> chosen;
    std::vector<float> host;
    float *a, *b, *out;
    unsigned *keys, *counts;
    int failures = 0;
};
