// The work-groups of each cluster add their sums in the local memory of its first one.
#include <zest/sycl.hpp>

#include <cstdio>

namespace oneapi = sycl::ext::oneapi::experimental;
using counter =
    sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, zest::cluster_group<1>::fence_scope>;

int main() {
    constexpr unsigned clusters = 3, cluster_size = 4, group_size = 64;
    constexpr unsigned items = cluster_size * group_size;
    sycl::queue queue;
    unsigned *sums = sycl::malloc_shared<unsigned>(clusters, queue);

    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<unsigned> total{1, handler};
        oneapi::properties launch{oneapi::cuda::cluster_size<1>{sycl::range<1>{cluster_size}}};
        sycl::nd_range<1> range{clusters * items, group_size};
        handler.parallel_for(range, launch, [=](sycl::nd_item<1> item) {
            zest::cluster_group<1> cluster = zest::get_cluster_group(item);
            if (cluster.leader()) total[0] = 0;
            zest::group_barrier(cluster);
            counter{*cluster.map_cluster_local_pointer(&total[0], 0)} += item.get_global_id(0);
            zest::group_barrier(cluster);
            if (cluster.leader()) sums[item.get_group(0) / cluster_size] = total[0];
        });
    });
    queue.wait();

    int wrong = 0;
    for (unsigned i = 0; i < clusters; i++) {
        std::printf("cluster %u: %u\n", i, sums[i]);
        wrong += sums[i] != i * items * items + items * (items - 1) / 2;
    }
    sycl::free(sums, queue);
    return wrong != 0;
}
