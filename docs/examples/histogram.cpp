// A histogram with too many bins for one work-group's local memory, counted in three ways.
// usage: histogram [VALUES [CLUSTER_SIZE]]
#include <zest/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace oneapi = sycl::ext::oneapi::experimental;
using counter =
    sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, zest::cluster_group<1>::fence_scope>;

// One work-group holds a share of the bins: 224 KB, all that a Hopper multiprocessor has.
constexpr unsigned share = 56 * 1024, group_size = 1024;

struct problem {
    const sycl::uint4 *values; // each is the number of a bin
    size_t vectors;
    unsigned *bins;
    unsigned shares, teams; // a team is one work-group for each share

    template <class Count> void each_value(size_t first, size_t stride, Count count) const {
        for (size_t i = first; i < vectors; i += stride) {
            sycl::uint4 four = values[i];
            for (int k = 0; k < 4; k++) count(four[k]);
        }
    }
    void clear(sycl::nd_item<1> item, unsigned *own) const {
        for (unsigned i = item.get_local_id(0); i < share; i += group_size) own[i] = 0;
    }
    void flush(sycl::nd_item<1> item, const unsigned *own, unsigned rank) const {
        for (unsigned i = item.get_local_id(0); i < share; i += group_size)
            counter{bins[rank * share + i]} += own[i];
    }
    sycl::nd_range<1> range() const {
        return {size_t{teams} * shares * group_size, group_size};
    }
};

// Every value is an atomic on global memory.
static void count_globally(sycl::queue &queue, problem p) {
    queue.parallel_for(p.range(), [=](sycl::nd_item<1> item) {
        p.each_value(item.get_global_id(0), item.get_global_range(0), [&](unsigned bin) {
            counter {
                p.bins[bin]
            }
            ++;
        });
    });
}

// Every work-group of a team reads all of the team's values, and counts those in its share.
static void count_in_passes(sycl::queue &queue, problem p) {
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<unsigned> own{share, handler};
        handler.parallel_for(p.range(), [=](sycl::nd_item<1> item) {
            unsigned group = item.get_group(0), rank = group % p.shares, team = group / p.shares;
            p.clear(item, &own[0]);
            sycl::group_barrier(item.get_group());
            p.each_value(team * group_size + item.get_local_id(0), p.teams * group_size,
                         [&](unsigned bin) {
                             if (bin - rank * share < share) counter {
                                     own[bin - rank * share]
                                 }
                             ++;
                         });
            sycl::group_barrier(item.get_group());
            p.flush(item, &own[0], rank);
        });
    });
}

// A team is a cluster. Each value is read once, and counted in the work-group that has its bin.
static void count_in_clusters(sycl::queue &queue, problem p) {
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<unsigned> own{share, handler};
        oneapi::properties launch{oneapi::cuda::cluster_size<1>{sycl::range<1>{p.shares}}};
        handler.parallel_for(p.range(), launch, [=](sycl::nd_item<1> item) {
            zest::cluster_group<1> cluster = zest::get_cluster_group(item);
            p.clear(item, &own[0]);
            zest::group_barrier(cluster);
            p.each_value(item.get_global_id(0), item.get_global_range(0), [&](unsigned bin) {
                counter {
                    *cluster.map_cluster_local_pointer(&own[bin % share], bin / share)
                }
                ++;
            });
            zest::group_barrier(cluster);
            p.flush(item, &own[0], cluster.get_group_linear_id());
        });
    });
}

int main(int argc, char **argv) {
    const size_t vectors = (argc > 1 ? std::atol(argv[1]) : 1 << 28) / 4;
    const unsigned shares = argc > 2 ? std::atoi(argv[2]) : 8;
    sycl::queue queue{sycl::property::queue::in_order{}};
    if (zest::max_cluster_group_size(queue.get_device()) < shares) {
        std::printf("this device has no clusters of %u work-groups\n", shares);
        return 77;
    }

    std::vector<unsigned> values(4 * vectors), expected(shares * share), got(expected.size());
    uint64_t random = 1;
    for (unsigned &value : values) {
        random = random * 6364136223846793005 + 1442695040888963407;
        expected[value = (random >> 32) * expected.size() >> 32]++;
    }
    auto *on_device = sycl::malloc_device<sycl::uint4>(vectors, queue);
    queue.memcpy(on_device, values.data(), vectors * sizeof *on_device);
    unsigned units = queue.get_device().get_info<sycl::info::device::max_compute_units>();
    problem p{on_device, vectors, sycl::malloc_device<unsigned>(got.size(), queue), shares,
              std::max(1u, 4 * units / shares)};

    bool right = true;
    for (auto [name, count] : {std::pair{"global_atomics", &count_globally},
                               {"passes", &count_in_passes},
                               {"clusters", &count_in_clusters}}) {
        std::chrono::duration<double, std::micro> times[5];
        for (auto &time : times) {
            queue.memset(p.bins, 0, got.size() * sizeof *p.bins).wait();
            auto start = std::chrono::steady_clock::now();
            count(queue, p);
            queue.wait();
            time = std::chrono::steady_clock::now() - start;
        }
        queue.copy(p.bins, got.data(), got.size()).wait();
        right &= got == expected;
        std::sort(std::begin(times), std::end(times));
        std::printf("%s %.1f us%s\n", name, times[2].count(), got == expected ? "" : " WRONG");
    }
    sycl::free(on_device, queue);
    sycl::free(p.bins, queue);
    return !right;
}
