// A kernel that needs 4 x 8 work-groups gets them, and any other size is refused.
#include <sycl/sycl.hpp>

#include <cstdio>

int main() {
    sycl::queue queue;
    size_t *seen = sycl::malloc_shared<size_t>(1, queue);
    auto kernel = [=](sycl::nd_item<2> item) [[sycl::reqd_work_group_size(4, 8)]] {
        if (item.get_global_linear_id() == 0) *seen = item.get_local_range(1);
    };

    bool refused = false;
    try {
        queue.parallel_for(sycl::nd_range<2>{{16, 16}, {8, 4}}, kernel);
    } catch (const sycl::exception &error) {
        std::printf("refused: %s\n", error.what());
        refused = error.code() == sycl::errc::nd_range;
    }
    queue.parallel_for(sycl::nd_range<2>{{16, 16}, {4, 8}}, kernel).wait();

    bool right = refused && *seen == 8;
    sycl::free(seen, queue);
    return !right;
}
