// Dense Markov chains, each advanced by many steps, in three ways. A chain's matrix is too large
// for one work-group's local memory but fits in that of eight, and each step needs all of the last.
// usage: markov [CHAINS [STEPS]]
#include "markov.hpp"

#include <zest/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace oneapi = sycl::ext::oneapi::experimental;
using sycl::float4;

// A team of work-groups shares the rows of a matrix, and a sub-group takes four rows at a time.
constexpr int width = states / 4; // of a row, in vectors
constexpr int lanes = 32, group_size = 640, sub_groups = group_size / lanes;
constexpr int team_size = width / sub_groups, share = states / team_size * width;

struct problem {
    const float4 *matrices;
    float4 *results, *exchange; // one state for each chain, and two for each team
    int chains, steps, teams;
};

// Four rows times the state. Every lane gets the result.
static float4 multiply(sycl::sub_group sub_group, const float4 *rows, const float4 *state) {
    float4 sums{0};
    for (int k = 0; k < width / lanes; k++) {
        int column = k * lanes + sub_group.get_local_linear_id();
        float4 part = state[column];
        for (int row = 0; row < 4; row++) sums[row] += sycl::dot(rows[row * width + column], part);
    }
    for (int row = 0; row < 4; row++)
        sums[row] = sycl::reduce_over_group(sub_group, sums[row], sycl::plus<>());
    return sums;
}

// Every chain starts in state 0.
static void start(sycl::nd_item<1> item, float4 *state) {
    int i = item.get_local_id(0);
    if (i < width) state[i] = {i == 0, 0, 0, 0};
}

static void load_share(sycl::nd_item<1> item, const problem &p, size_t chain, float4 *own) {
    const float4 *from = p.matrices + (chain * team_size + item.get_group(0) % team_size) * share;
    for (int i = item.get_local_id(0); i < share; i += group_size) own[i] = from[i];
}

// One work-group for each chain reads the matrix from global memory at every step.
static void by_streaming(sycl::queue &queue, problem p) {
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<float4> state{2 * width, handler};
        sycl::nd_range<1> range{size_t(p.chains) * group_size, group_size};
        handler.parallel_for(
            range, [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(lanes)]] {
                sycl::sub_group sub_group = item.get_sub_group();
                const float4 *matrix = p.matrices + item.get_group(0) * states * width;
                start(item, &state[0]);
                for (int step = 0; step < p.steps; step++) {
                    sycl::group_barrier(item.get_group());
                    for (int i = sub_group.get_group_linear_id(); i < width; i += sub_groups) {
                        float4 next =
                            multiply(sub_group, matrix + 4 * i * width, &state[step % 2 * width]);
                        if (!sub_group.leader()) continue;
                        state[(step + 1) % 2 * width + i] = next;
                        if (step == p.steps - 1) p.results[item.get_group(0) * width + i] = next;
                    }
                }
            });
    });
}

// A team holds the matrix in local memory. The state goes through global memory, and the only
// barrier between work-groups is the one for the whole grid.
struct cooperative_kernel {
    problem p;
    sycl::local_accessor<float4> own, state;

    void operator()(sycl::nd_item<1> item) const {
        sycl::sub_group sub_group = item.get_sub_group();
        int team = item.get_group(0) / team_size, row = sub_group.get_group_linear_id();
        int i = item.get_group(0) % team_size * sub_groups + row, id = item.get_local_id(0);
        for (int first = 0; first < p.chains; first += p.teams) {
            int chain = std::min(first + team, p.chains - 1);
            load_share(item, p, chain, &own[0]);
            start(item, &state[0]);
            for (int step = 0; step < p.steps; step++) {
                sycl::group_barrier(item.get_group());
                float4 next = multiply(sub_group, &own[4 * row * width], &state[0]);
                float4 *shared = p.exchange + (2 * team + step % 2) * width;
                bool last = step == p.steps - 1;
                if (sub_group.leader() && first + team < p.chains)
                    (last ? p.results + chain * width : shared)[i] = next;
                sycl::group_barrier(item.ext_oneapi_get_root_group());
                if (!last && id < width) state[id] = shared[id];
            }
        }
    }
    auto get(oneapi::properties_tag) const {
        return oneapi::properties{oneapi::use_root_sync, oneapi::sub_group_size<lanes>};
    }
};

static void by_cooperation(sycl::queue &queue, problem p) {
    queue.submit([&](sycl::handler &handler) {
        sycl::nd_range<1> range{size_t(p.teams) * team_size * group_size, group_size};
        handler.parallel_for(range, cooperative_kernel{p, {share, handler}, {width, handler}});
    });
}

// A team is a cluster. Each work-group writes its part of the state straight into the others.
static void by_clusters(sycl::queue &queue, problem p) {
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<float4> own{share, handler}, state{2 * width, handler};
        sycl::nd_range<1> range{size_t(p.chains) * team_size * group_size, group_size};
        oneapi::properties launch{oneapi::cuda::cluster_size<1>{sycl::range<1>{team_size}},
                                  oneapi::sub_group_size<lanes>};
        handler.parallel_for(range, launch, [=](sycl::nd_item<1> item) {
            zest::cluster_group<1> cluster = zest::get_cluster_group(item);
            sycl::sub_group sub_group = item.get_sub_group();
            int chain = item.get_group(0) / team_size, row = sub_group.get_group_linear_id();
            int i = cluster.get_group_linear_id() * sub_groups + row;
            int lane = sub_group.get_local_linear_id();
            load_share(item, p, chain, &own[0]);
            start(item, &state[0]);
            zest::group_barrier(cluster);
            for (int step = 0; step < p.steps; step++) {
                float4 next = multiply(sub_group, &own[4 * row * width], &state[step % 2 * width]);
                if (lane < team_size)
                    *cluster.map_cluster_local_pointer(&state[(step + 1) % 2 * width + i], lane) =
                        next;
                zest::group_barrier(cluster);
            }
            if (lane == 0) p.results[chain * width + i] = state[p.steps % 2 * width + i];
        });
    });
}

int main(int argc, char **argv) {
    const int chains = argc > 1 ? std::atoi(argv[1]) : 256;
    const int steps = argc > 2 ? std::atoi(argv[2]) : 200;
    sycl::queue queue{sycl::property::queue::in_order{}};
    if (zest::max_cluster_group_size(queue.get_device()) < team_size) {
        std::printf("this device has no clusters of %d work-groups\n", team_size);
        return 77;
    }
    std::vector<float> matrices = make_matrices(chains), results(size_t(chains) * states);
    int units = queue.get_device().get_info<sycl::info::device::max_compute_units>();
    int teams = std::clamp(units / team_size, 1, chains);
    auto *on_device = sycl::malloc_device<float4>(matrices.size() / 4, queue);
    auto *outputs = sycl::malloc_device<float4>((chains + 2 * teams) * width, queue);
    queue.memcpy(on_device, matrices.data(), matrices.size() * sizeof(float));
    problem p{on_device, outputs, outputs + chains * width, chains, steps, teams};

    int wrong = 0;
    for (auto [name, advance] : {std::pair{"streaming", &by_streaming},
                                 {"cooperative", &by_cooperation},
                                 {"clusters", &by_clusters}}) {
        std::chrono::duration<double, std::micro> times[5];
        for (auto &time : times) {
            queue.memset(p.results, 0, results.size() * sizeof(float)).wait();
            auto started = std::chrono::steady_clock::now();
            advance(queue, p);
            queue.wait();
            time = std::chrono::steady_clock::now() - started;
        }
        queue.memcpy(results.data(), p.results, results.size() * sizeof(float)).wait();
        bool right = true;
        for (size_t chain : {0, chains - 1})
            right &= is_right(&matrices[chain * states * states], steps, &results[chain * states]);
        wrong += !right;
        std::sort(std::begin(times), std::end(times));
        std::printf("%s %.1f us%s\n", name, times[2].count(), right ? "" : " WRONG");
    }
    sycl::free(on_device, queue);
    sycl::free(outputs, queue);
    return wrong != 0;
}
