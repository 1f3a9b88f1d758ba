// One queue on each compute engine, each filling its own part of an array.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <vector>

namespace intel = sycl::ext::intel;

int main() {
    sycl::device device;
    const int engines = device.get_info<intel::info::device::max_compute_queue_indices>();
    std::vector<sycl::queue> queues;
    for (int i = 0; i < engines; i++)
        queues.emplace_back(device, intel::property::queue::compute_index{i});

    const int part = 4096;
    int *owner = sycl::malloc_shared<int>(engines * part, queues[0]);
    for (int i = 0; i < engines; i++)
        queues[i].parallel_for(part, [=](sycl::id<1> j) { owner[i * part + j] = i + 1; });
    for (sycl::queue &queue : queues) queue.wait();

    int wrong = 0;
    for (int j = 0; j < engines * part; j++) wrong += owner[j] != j / part + 1;
    sycl::free(owner, queues[0]);
    std::printf("%d engines, %d wrong values\n", engines, wrong);
    return wrong != 0;
}
