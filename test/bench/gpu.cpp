// GPU kernels and launches in SYCL, on the default device. gpu.cu is the peer.
// usage: bench_gpu [ROW...]
#include "gpu.hpp"

#include <sycl/sycl.hpp>

#include <memory>

using namespace sycl;
namespace experimental = sycl::ext::oneapi::experimental;

struct adder {
    unsigned *sums, amount;
    void operator()(nd_item<1> item) const {
        sums[item.get_global_id(0)] += amount;
    }
};

struct sycl_device {
    queue q{property::queue::in_order{}};

    void *allocate(size_t bytes) {
        return malloc_device(bytes, q);
    }
    void copy(void *to, const void *from, size_t bytes) {
        q.memcpy(to, from, bytes).wait();
    }
    void clear(void *memory, size_t bytes) {
        q.memset(memory, 0, bytes);
    }
    void wait() {
        q.wait();
    }

    void triad(float *out, const float *a, const float *b, float scale) {
        q.parallel_for(nd_range<1>{cells, group_size}, [=](nd_item<1> item) {
            size_t i = item.get_global_id(0);
            out[i] = a[i] + scale * b[i];
        });
    }

    void reduction(float *out, const float *a, const float *b) {
        q.parallel_for(
            nd_range<1>{reduction_groups * group_size, group_size}, [=](nd_item<1> item) {
                float sum = 0;
                for (size_t i = item.get_global_id(0); i < cells; i += item.get_global_range(0))
                    sum += a[i] * b[i];
                sum = reduce_over_group(item.get_group(), sum, plus<>());
                if (item.get_local_id(0) == 0) out[item.get_group(0)] = sum;
            });
    }

    void stencil(float *out, const float *in, int n) {
        q.parallel_for(nd_range<2>{{side, side}, {8, 32}}, [=](nd_item<2> item) {
            int y = item.get_global_id(0), x = item.get_global_id(1), i = y * n + x;
            bool edge = x == 0 || y == 0 || x == n - 1 || y == n - 1;
            out[i] = edge ? in[i] : 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
        });
    }

    void transpose(float *out, const float *in, int n) {
        constexpr int width = transpose_tile, rows = transpose_rows;
        q.submit([&](handler &h) {
            local_accessor<float> block{width * (width + 1), h};
            nd_range<2> range{{side / width * rows, side}, {rows, width}};
            h.parallel_for(range, [=](nd_item<2> item) {
                int y = item.get_local_id(0), x = item.get_local_id(1);
                int top = item.get_group(0) * width, left = item.get_group(1) * width;
                for (int k = 0; k < width; k += rows)
                    block[(y + k) * (width + 1) + x] = in[(top + y + k) * n + left + x];
                group_barrier(item.get_group());
                for (int k = 0; k < width; k += rows)
                    out[(left + y + k) * n + top + x] = block[x * (width + 1) + y + k];
            });
        });
    }

    void gather(float *out, const float *weights, const unsigned *columns, const float *vector) {
        q.parallel_for(nd_range<1>{sparse_rows, group_size}, [=](nd_item<1> item) {
            int row = item.get_global_id(0);
            float sum = 0;
            for (int k = 0; k < row_length; k++) {
                int i = k * sparse_rows + row;
                sum += weights[i] * vector[columns[i] % sparse_rows];
            }
            out[row] = sum;
        });
    }

    void histogram(unsigned *counts, const unsigned *keys) {
        using counter = atomic_ref<unsigned, memory_order::relaxed, memory_scope::device>;
        q.submit([&](handler &h) {
            local_accessor<unsigned> bins{bin_count, h};
            h.parallel_for(
                nd_range<1>{reduction_groups * bin_count, bin_count}, [=](nd_item<1> item) {
                    int own = item.get_local_id(0);
                    bins[own] = 0;
                    group_barrier(item.get_group());
                    for (size_t i = item.get_global_id(0); i < cells; i += item.get_global_range(0))
                        counter {
                            bins[keys[i] % bin_count]
                        }
                    ++;
                    group_barrier(item.get_group());
                    counter{counts[own]} += bins[own];
                });
        });
    }

    void product(float *out, const float *a, const float *b, int n) {
        q.submit([&](handler &h) {
            local_accessor<float> left{tile * tile, h}, right{tile * tile, h};
            nd_range<2> range{{matrix_side, matrix_side}, {tile, tile}};
            h.parallel_for(range, [=](nd_item<2> item) {
                int y = item.get_local_id(0), x = item.get_local_id(1);
                int row = item.get_global_id(0), column = item.get_global_id(1);
                float sum = 0;
                for (int start = 0; start < n; start += tile) {
                    left[y * tile + x] = a[row * n + start + x];
                    right[y * tile + x] = b[(start + y) * n + column];
                    group_barrier(item.get_group());
                    for (int k = 0; k < tile; k++) sum += left[y * tile + k] * right[k * tile + x];
                    group_barrier(item.get_group());
                }
                out[row * n + column] = sum;
            });
        });
    }

    void n_body(float *out, const body *bodies, int n) {
        q.submit([&](handler &h) {
            local_accessor<body> near{group_size, h};
            h.parallel_for(nd_range<1>{body_count, group_size}, [=](nd_item<1> item) {
                int i = item.get_global_id(0), own = item.get_local_id(0);
                body self = bodies[i];
                float fx = 0, fy = 0, fz = 0;
                for (int start = 0; start < n; start += group_size) {
                    near[own] = bodies[start + own];
                    group_barrier(item.get_group());
                    for (int k = 0; k < group_size; k++) {
                        body other = near[k];
                        float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
                        float inverse = sycl::rsqrt(dx * dx + dy * dy + dz * dz + softening);
                        float pull = other.mass * inverse * inverse * inverse;
                        fx += dx * pull, fy += dy * pull, fz += dz * pull;
                    }
                    group_barrier(item.get_group());
                }
                out[i] = sycl::sqrt(fx * fx + fy * fy + fz * fz);
            });
        });
    }

    void black_scholes(float *out, const float *spots, const float *terms) {
        q.parallel_for(nd_range<1>{option_count, group_size}, [=](nd_item<1> item) {
            size_t i = item.get_global_id(0);
            float spot = spots[i] + 0.5f, years = terms[i] + 0.25f;
            float spread = volatility * sycl::sqrt(years);
            float d =
                (sycl::log(spot) + (interest + 0.5f * volatility * volatility) * years) / spread;
            out[i] =
                0.5f * (spot * sycl::erfc(-0.70710678f * d) -
                        sycl::exp(-interest * years) * sycl::erfc(-0.70710678f * (d - spread)));
        });
    }

    void mix_sub_groups(float *out, const float *in) {
        q.parallel_for(nd_range<1>{option_count, group_size},
                       [=](nd_item<1> item) [[sycl::reqd_sub_group_size(32)]] {
                           sub_group lanes = item.get_sub_group();
                           float value = in[item.get_global_id(0)];
                           for (int round = 0; round < mixing_rounds; round++) {
                               float sum = reduce_over_group(lanes, value, plus<>());
                               value = 0.99f * permute_group_by_xor(lanes, value, 1) + sum / 1024;
                           }
                           out[item.get_global_id(0)] = value;
                       });
    }

    void collatz(unsigned *out, const unsigned *keys) {
        q.parallel_for(nd_range<1>{option_count, group_size}, [=](nd_item<1> item) {
            size_t i = item.get_global_id(0);
            unsigned steps = 0;
            for (unsigned v = keys[i] % 65536 + 1; v != 1; steps++) v = v % 2 ? 3 * v + 1 : v / 2;
            out[i] = steps;
        });
    }

    const nd_range<1> small{small_items, group_size};

    void add(unsigned *sums, unsigned amount) {
        q.parallel_for(small, adder{sums, amount});
    }

    using executable = experimental::command_graph<experimental::graph_state::executable>;
    experimental::command_graph<> graph{q};
    experimental::dynamic_parameter<adder> parameter{graph, adder{}};
    std::vector<experimental::node> nodes;
    std::unique_ptr<executable> fixed, updatable;
    unsigned *graph_sums;

    void record(unsigned *sums) {
        graph_sums = sums;
        for (int i = 0; i < graph_nodes; i++) {
            nodes.push_back(graph.add([&](handler &h) {
                h.set_arg(0, parameter);
                h.parallel_for(small, adder{sums, 1});
            }));
            if (i) graph.make_edge(nodes[i - 1], nodes[i]);
        }
        parameter.update(adder{sums, 1});
        fixed = std::make_unique<executable>(graph.finalize());
        updatable = std::make_unique<executable>(
            graph.finalize(experimental::property::graph::updatable{}));
    }
    void replay() {
        q.ext_oneapi_graph(*fixed);
    }
    void update_and_replay(unsigned amount) {
        parameter.update(adder{graph_sums, amount});
        updatable->update(nodes);
        q.ext_oneapi_graph(*updatable);
    }
};

int main(int argc, char **argv) {
    return gpu_benchmark<sycl_device>{argc, argv}.run();
}
