// The speed of varied kernels on the default device.
// usage: bench_kernels [ROW...]
#include "kernels.hpp"

#include <numeric>
#include <set>
#include <string>

using namespace sycl;

static void triad(bench &b) {
    constexpr size_t n = 1 << 24;
    float *x = b.random<float>(n), *y = b.random<float>(n), *out = b.zeros<float>(n);
    b.time([&] { b.queue.parallel_for(n, [=](id<1> i) { out[i] = x[i] + 3 * y[i]; }); });
    b.check(out, n, 1e-6, [&](size_t i) { return x[i] + 3 * y[i]; });
}

static void dot(bench &b) {
    constexpr size_t n = 1 << 22;
    double *x = b.random<double>(n), *y = b.random<double>(n), *out = b.zeros<double>(1);
    b.time([&] {
        auto sum = reduction(out, plus<>{}, property::reduction::initialize_to_identity{});
        b.queue.parallel_for(range{n}, sum, [=](id<1> i, auto &part) { part += x[i] * y[i]; });
    });
    b.check(out, 1, 1e-9, [&](size_t) { return sum_of(n, [&](size_t i) { return x[i] * y[i]; }); });
}

static void stencil(bench &b) {
    constexpr size_t n = 1026, inner = n - 2;
    float *in = b.random<float>(n * n), *out = b.zeros<float>(inner * inner);
    auto blur = [=](size_t y, size_t x) {
        const float *at = in + (y + 1) * n + x + 1;
        return 0.2f * (at[0] + at[-1] + at[1] + *(at - n) + at[n]);
    };
    b.time([&] {
        b.queue.parallel_for(range{inner, inner},
                             [=](item<2> i) { out[i.get_linear_id()] = blur(i[0], i[1]); });
    });
    b.check(out, inner * inner, 1e-5, [&](size_t i) { return blur(i / inner, i % inner); });
}

template <class T> static void check_product(bench &b, T *x, T *y, T *out, size_t n) {
    b.check(out, n * n, 1e-4, [&](size_t i) {
        return sum_of(n, [&](size_t k) { return x[i / n * n + k] * y[k * n + i % n]; });
    });
}

template <size_t Tile> static void tiled_product(bench &b) {
    size_t n = 512;
    float *x = b.random<float>(n * n), *y = b.random<float>(n * n), *out = b.zeros<float>(n * n);
    b.time([&] {
        b.queue.submit([&](handler &h) {
            local_accessor<float, 2> left{{Tile, Tile}, h}, right{{Tile, Tile}, h};
            h.parallel_for(nd_range<2>{{n, n}, {Tile, Tile}}, [=](nd_item<2> it) {
                size_t row = it.get_local_id(0), column = it.get_local_id(1);
                float sum = 0;
                for (size_t start = 0; start < n; start += Tile) {
                    left[row][column] = x[it.get_global_id(0) * n + start + column];
                    right[row][column] = y[(start + row) * n + it.get_global_id(1)];
                    group_barrier(it.get_group());
                    for (size_t k = 0; k < Tile; k++) sum += left[row][k] * right[k][column];
                    group_barrier(it.get_group());
                }
                out[it.get_global_linear_id()] = sum;
            });
        });
    });
    check_product(b, x, y, out, n);
}

static void n_body(bench &b) {
    size_t n = 4096;
    float *x = b.random<float>(n), *y = b.random<float>(n), *z = b.random<float>(n);
    float *out = b.zeros<float>(n);
    auto pull = [=](size_t i) {
        float ax = 0, ay = 0, az = 0;
        for (size_t j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            float inverse = sycl::rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
            float weight = inverse * inverse * inverse;
            ax += dx * weight, ay += dy * weight, az += dz * weight;
        }
        return ax * ax + ay * ay + az * az;
    };
    b.time([&] { b.queue.parallel_for(n, [=](id<1> i) { out[i] = pull(i); }); });
    b.check(out, n, 1e-2, pull);
}

static void mandelbrot(bench &b) {
    constexpr size_t n = 512;
    int *out = b.zeros<int>(n * n);
    auto escape = [](int row, int column) {
        float cx = float(column) * 2.5f / n - 2, cy = float(row) * 2.5f / n - 1.25f, x = 0, y = 0;
        int steps = 0;
        for (; steps < 256 && x * x + y * y < 4; steps++) {
            float next = x * x - y * y + cx;
            y = 2 * x * y + cy, x = next;
        }
        return steps;
    };
    b.time([&] {
        b.queue.parallel_for(range{n, n},
                             [=](item<2> i) { out[i.get_linear_id()] = escape(i[0], i[1]); });
    });
    // Single points depend on rounding, but whole rows hardly do.
    std::vector<double> rows(n);
    for (size_t i = 0; i < n * n; i++) rows[i / n] += out[i];
    b.check(rows.data(), n, 0.05,
            [&](size_t row) { return sum_of(n, [&](size_t i) { return escape(row, i); }); });
}

template <class T, class Function> static void elementwise(bench &b, double tolerance, Function f) {
    constexpr size_t n = 1 << 19;
    T *x = b.random<T>(n, 1, 4), *y = b.random<T>(n, 0.5, 2), *out = b.zeros<T>(n);
    b.time([&] { b.queue.parallel_for(n, [=](id<1> i) { out[i] = f(x[i], y[i]); }); });
    b.check(out, n, tolerance, [&](size_t i) { return f(x[i], y[i]); });
}

template <class T> static void black_scholes(bench &b) {
    elementwise<T>(b, 1e-4, [](T price, T years) {
        auto normal = [](T x) { return T(0.5) + T(0.5) * sycl::erf(x * T(0.70710678)); };
        T spread = T(0.3) * sycl::sqrt(years);
        T d = (sycl::log(price / 2) + T(0.065) * years) / spread;
        return price * normal(d) - 2 * sycl::exp(T(-0.02) * years) * normal(d - spread);
    });
}

static void waves(bench &b) {
    elementwise<float>(b, 1e-4, [](float x, float y) {
        return sycl::sin(x) * sycl::cos(y) + sycl::exp(-x * y) * sycl::log(x + y);
    });
}

static void powers(bench &b) {
    elementwise<float>(b, 1e-4, [](float x, float y) {
        return sycl::pow(x, y) + sycl::tanh(x - y) + sycl::atan2(y, x);
    });
}

static void halves(bench &b) {
    elementwise<half>(b, 1e-2, [](half x, half y) { return x * y + (x - y) * half(0.5f); });
}

static void sub_groups(bench &b) {
    constexpr size_t n = 1 << 20;
    int *in = b.random<int>(n, 0, 100), *out = b.zeros<int>(n);
    b.time([&] {
        b.queue.parallel_for(
            nd_range<1>{n, 128}, [=](nd_item<1> it) [[sycl::reqd_sub_group_size(16)]] {
                sub_group lanes = it.get_sub_group();
                int value = in[it.get_global_id(0)], most = value;
                for (unsigned step = 8; step; step /= 2)
                    most = sycl::max(most, permute_group_by_xor(lanes, most, step));
                out[it.get_global_id(0)] = most + reduce_over_group(lanes, value, plus<>{}) +
                                           inclusive_scan_over_group(lanes, value, plus<>{});
            });
    });
    b.check(out, n, 0, [&](size_t i) {
        const int *own = in + i / 16 * 16;
        auto at = [&](size_t lane) { return own[lane]; };
        return *std::max_element(own, own + 16) + sum_of(16, at) + sum_of(i % 16 + 1, at);
    });
}

static void histogram(bench &b) {
    constexpr size_t n = 1 << 22, bins = 256, each = 64;
    uint8_t *in = b.random<uint8_t>(n, 0, bins);
    int *out = b.zeros<int>(bins);
    b.time([&] {
        std::fill_n(out, bins, 0);
        b.queue.submit([&](handler &h) {
            local_accessor<int> counts{bins, h};
            h.parallel_for(nd_range<1>{n / each, bins}, [=](nd_item<1> it) {
                size_t own = it.get_local_id(0), first = it.get_group(0) * bins * each + own;
                counts[own] = 0;
                group_barrier(it.get_group());
                for (size_t i = 0; i < each; i++) relaxed<int, memory_scope::work_group> {
                        counts[in[first + i * bins]]
                    }
                ++;
                group_barrier(it.get_group());
                relaxed<int>{out[own]} += counts[own];
            });
        });
    });
    std::vector<int> expected(bins);
    for (size_t i = 0; i < n; i++) expected[in[i]]++;
    b.check(out, bins, 0, [&](size_t i) { return expected[i]; });
}

constexpr size_t group_size = 256;

// `kernel` gets an input, local memory for two groups of them, and gives an output.
template <class Kernel, class Expected>
static void in_groups(bench &b, Kernel kernel, Expected expected) {
    constexpr size_t n = 1 << 20;
    int *in = b.random<int>(n, 0, 100), *out = b.zeros<int>(n);
    b.time([&] {
        b.queue.submit([&](handler &h) {
            local_accessor<int> room{2 * group_size, h};
            h.parallel_for(nd_range<1>{n, group_size}, [=](nd_item<1> it) {
                out[it.get_global_id(0)] = kernel(it, in[it.get_global_id(0)], &room[0]);
            });
        });
    });
    b.check(out, n, 0, [&](size_t i) { return expected(in + i - i % group_size, i % group_size); });
}

static double sum_up_to(const int *values, size_t last) {
    return sum_of(last + 1, [&](size_t i) { return values[i]; });
}

static void scan(bench &b) {
    auto kernel = [](nd_item<1> it, int value, int *room) {
        unsigned own = it.get_local_id(0), size = it.get_local_range(0);
        room[own] = value;
        for (unsigned step = 1; step < size; step *= 2) {
            group_barrier(it.get_group());
            if (own >= step) value += room[own - step];
            group_barrier(it.get_group());
            room[own] = value;
        }
        return value;
    };
    in_groups(b, kernel, sum_up_to);
}

static void group_scan(bench &b) {
    auto kernel = [](nd_item<1> it, int value, int *) {
        return inclusive_scan_over_group(it.get_group(), value, plus<>{});
    };
    in_groups(b, kernel, sum_up_to);
}

static void tree_sum(bench &b) {
    auto kernel = [](nd_item<1> it, int value, int *room) {
        size_t own = it.get_local_id(0);
        room[own] = value;
        for (size_t half = it.get_local_range(0) / 2; half; half /= 2) {
            group_barrier(it.get_group());
            if (own < half) room[own] += room[own + half];
        }
        group_barrier(it.get_group());
        return room[0];
    };
    in_groups(b, kernel,
              [](const int *values, size_t) { return sum_up_to(values, group_size - 1); });
}

static void bitonic_sort(bench &b) {
    auto kernel = [](nd_item<1> it, int value, int *room) {
        unsigned own = it.get_local_id(0);
        for (unsigned run = 2; run <= group_size; run *= 2)
            for (unsigned step = run / 2; step; step /= 2) {
                room[own] = value;
                group_barrier(it.get_group());
                int other = room[own ^ step];
                bool keeps_least = !(own & run) == !(own & step);
                value = keeps_least ? sycl::min(value, other) : sycl::max(value, other);
                group_barrier(it.get_group());
            }
        return value;
    };
    in_groups(b, kernel, [](const int *values, size_t place) {
        std::vector<int> sorted(values, values + group_size);
        std::sort(sorted.begin(), sorted.end());
        return sorted[place];
    });
}

// Runs `f(i)` for each i of a range, on the device and on the host.
template <class T, class Function>
static void tabulate(bench &b, size_t n, double tolerance, Function f) {
    T *out = b.zeros<T>(n);
    b.time([&] { b.queue.parallel_for(n, [=](id<1> i) { out[i] = f(i[0]); }); });
    b.check(out, n, tolerance, f);
}

static void gather(bench &b) {
    constexpr size_t n = 1 << 21, entries = 1 << 16;
    int *places = b.random<int>(n, 0, entries);
    float *table = b.random<float>(entries);
    tabulate<float>(b, n, 0, [=](size_t i) { return 2 * table[places[i]]; });
}

static void sparse_product(bench &b) {
    constexpr size_t n = 1 << 16;
    int *starts = b.random<int>(n + 1, 4, 28);
    std::exclusive_scan(starts, starts + n + 1, starts, 0);
    int *columns = b.random<int>(starts[n], 0, n);
    float *values = b.random<float>(starts[n]), *x = b.random<float>(n);
    tabulate<float>(b, n, 1e-5, [=](size_t row) {
        float sum = 0;
        for (int i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
        return sum;
    });
}

static void row_sums(bench &b) {
    size_t n = 1024;
    float *matrix = b.random<float>(n * n), *x = b.random<float>(n);
    tabulate<float>(b, n, 1e-4, [=](size_t row) {
        float sum = 0;
        for (size_t i = 0; i < n; i++) sum += matrix[row * n + i] * x[i];
        return sum;
    });
}

static void clamped_blur(bench &b) {
    int width = 1000, height = 750;
    uint8_t *image = b.random<uint8_t>(width * height, 0, 256);
    tabulate<uint8_t>(b, width * height, 0, [=](int i) {
        int y = i / width, x = i % width, sum = 0;
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += image[sycl::clamp(y + dy, 0, height - 1) * width +
                             sycl::clamp(x + dx, 0, width - 1)];
        return uint8_t(sum / 9);
    });
}

static void random_walks(bench &b) {
    tabulate<int>(b, 1 << 16, 0, [](size_t i) {
        int visits[16] = {}, place = 0;
        for (uint32_t step = 0, state = i * 2654435761U + 1; step < 100; step++) {
            state ^= state << 13, state ^= state >> 17, state ^= state << 5;
            place = (place + int(state % 3) + 15) % 16;
            visits[place]++;
        }
        return *std::max_element(visits, visits + 16);
    });
}

static void binary_search(bench &b) {
    constexpr int entries = 1 << 14;
    int *sorted = b.random<int>(entries, 0, 1e6), *keys = b.random<int>(1 << 18, 0, 1e6);
    std::sort(sorted, sorted + entries);
    tabulate<int>(b, 1 << 18, 0, [=](size_t i) {
        return int(std::lower_bound(sorted, sorted + entries, keys[i]) - sorted);
    });
}

static void plain_product(bench &b) {
    size_t n = 384;
    double *x = b.random<double>(n * n), *y = b.random<double>(n * n),
           *out = b.zeros<double>(n * n);
    {
        buffer left{x, range{n, n}}, right{y, range{n, n}}, result{out, range{n, n}};
        b.time([&] {
            b.queue.submit([&](handler &h) {
                accessor l{left, h, read_only}, r{right, h, read_only};
                accessor to{result, h, write_only, no_init};
                h.parallel_for(range{n, n}, [=](id<2> i) {
                    double sum = 0;
                    for (size_t k = 0; k < n; k++) sum += l[i[0]][k] * r[k][i[1]];
                    to[i] = sum;
                });
            });
        });
    }
    check_product(b, x, y, out, n);
}

static void hierarchical_product(bench &b) {
    constexpr size_t n = 256, tile = 16;
    float *x = b.random<float>(n * n), *y = b.random<float>(n * n), *out = b.zeros<float>(n * n);
    b.time([&] {
        b.queue.submit([&](handler &h) {
            h.parallel_for_work_group(
                range{n / tile, n / tile}, range{tile, tile}, [=](group<2> g) {
                    float left[tile][tile];
                    private_memory<float, 2> sum{g};
                    g.parallel_for_work_item([&](h_item<2> it) { sum(it) = 0; });
                    for (size_t start = 0; start < n; start += tile) {
                        g.parallel_for_work_item([&](h_item<2> it) {
                            left[it.get_local_id(0)][it.get_local_id(1)] =
                                x[it.get_global_id(0) * n + start + it.get_local_id(1)];
                        });
                        g.parallel_for_work_item([&](h_item<2> it) {
                            for (size_t k = 0; k < tile; k++)
                                sum(it) += left[it.get_local_id(0)][k] *
                                           y[(start + k) * n + it.get_global_id(1)];
                        });
                    }
                    g.parallel_for_work_item(
                        [&](h_item<2> it) { out[it.get_global().get_linear_id()] = sum(it); });
                });
        });
    });
    check_product(b, x, y, out, n);
}

static void heat_3d(bench &b) {
    int n = 96;
    double *in = b.random<double>(n * n * n), *out = b.zeros<double>(n * n * n);
    auto next = [=](int z, int y, int x) {
        int i = (z * n + y) * n + x;
        if (!x || !y || !z || x == n - 1 || y == n - 1 || z == n - 1) return in[i];
        return 0.4 * in[i] + 0.1 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] +
                                    in[i + n * n]);
    };
    b.time([&] {
        b.queue.parallel_for(nd_range<3>{range<3>(n, n, n), {2, 4, 8}}, [=](nd_item<3> it) {
            auto along = [&](int axis) {
                return int(it.get_group(axis) * it.get_local_range(axis) + it.get_local_id(axis));
            };
            out[it.get_global_linear_id()] = next(along(0), along(1), along(2));
        });
    });
    b.check(out, n * n * n, 1e-12, [&](int i) { return next(i / n / n, i / n % n, i % n); });
}

static void particles(bench &b) {
    constexpr size_t n = 1 << 18;
    float *in = b.random<float>(4 * n), *out = b.zeros<float>(4 * n);
    auto moved = [=](size_t i) {
        float4 p = reinterpret_cast<const float4 *>(in)[i];
        return p * 0.5f + p / (1 + sycl::dot(p, p));
    };
    b.time([&] {
        b.queue.parallel_for(n, [=](id<1> i) { reinterpret_cast<float4 *>(out)[i] = moved(i); });
    });
    b.check(out, 4 * n, 1e-5, [&](size_t i) { return moved(i / 4)[i % 4]; });
}

static void transpose(bench &b) {
    size_t n = 1024;
    float *in = b.random<float>(n * n), *out = b.zeros<float>(n * n);
    b.time([&] {
        b.queue.submit([&](handler &h) {
            local_accessor<float, 2> tile{{16, 17}, h};
            h.parallel_for(nd_range<2>{{n, n}, {16, 16}}, [=](nd_item<2> it) {
                size_t y = it.get_local_id(0), x = it.get_local_id(1);
                tile[y][x] = in[it.get_global_linear_id()];
                group_barrier(it.get_group());
                out[(it.get_group(1) * 16 + y) * n + it.get_group(0) * 16 + x] = tile[x][y];
            });
        });
    });
    b.check(out, n * n, 0, [&](size_t i) { return in[i % n * n + i / n]; });
}

static void grid_stride(bench &b) {
    unsigned n = 3000001;
    float *x = b.random<float>(n), *out = b.zeros<float>(n);
    b.time([&] {
        b.queue.parallel_for(nd_range<1>{16384, 128}, [=](nd_item<1> it) {
            for (unsigned i = it.get_global_id(0); i < n; i += it.get_global_range(0))
                out[i] = 2 * x[i] + 1;
        });
    });
    b.check(out, n, 1e-6, [&](size_t i) { return 2 * x[i] + 1; });
}

int main(int argc, char **argv) {
    const std::pair<const char *, void (*)(bench &)> rows[] = {
        {"triad", triad},
        {"dot", dot},
        {"stencil", stencil},
        {"tiled_product", tiled_product<16>},
        {"n_body", n_body},
        {"mandelbrot", mandelbrot},
        {"black_scholes", black_scholes<float>},
        {"sub_groups", sub_groups},
        {"histogram", histogram},
        {"scan", scan},
        {"gather", gather},
        {"half", halves},
        {"waves", waves},
        {"powers", powers},
        {"black_scholes_double", black_scholes<double>},
        {"small_tiles", tiled_product<4>},
        {"plain_product", plain_product},
        {"hierarchical_product", hierarchical_product},
        {"group_scan", group_scan},
        {"tree_sum", tree_sum},
        {"bitonic_sort", bitonic_sort},
        {"sparse_product", sparse_product},
        {"row_sums", row_sums},
        {"clamped_blur", clamped_blur},
        {"random_walks", random_walks},
        {"binary_search", binary_search},
        {"heat_3d", heat_3d},
        {"particles", particles},
        {"transpose", transpose},
        {"grid_stride", grid_stride},
    };
    const std::set<std::string> chosen(argv + 1, argv + argc);
    queue ordered{property::queue::in_order{}};
    bool right = true;
    for (auto [name, run] : rows) {
        if (!chosen.empty() && !chosen.count(name)) continue;
        bench b{ordered};
        run(b);
        if (b.right)
            std::printf("%s %.1f us\n", name, b.microseconds);
        else
            std::fprintf(stderr, "%s gave a wrong result\n", name);
        right &= b.right;
    }
    return !right;
}
