// The same kernel at a numbered sub-group size and at the device's primary size.
#include <zest/sycl.hpp>

#include <cstdio>

int main() {
    sycl::queue queue{sycl::property::queue::in_order{}};
    unsigned *members = sycl::malloc_shared<unsigned>(2, queue);
    auto count = [](sycl::nd_item<1> item, unsigned *out) {
        unsigned sum = sycl::reduce_over_group(item.get_sub_group(), 1u, sycl::plus<>{});
        if (item.get_global_id(0) == 0) *out = sum;
    };

    sycl::nd_range<1> range{256, 64};
    queue.parallel_for(range, [=](sycl::nd_item<1> item)
                                  [[sycl::reqd_sub_group_size(16)]] { count(item, members); });
    queue.parallel_for(range, zest::with_sub_group_size(zest::primary, [=](sycl::nd_item<1> item) {
                           count(item, members + 1);
                       }));
    queue.wait();

    std::printf("required: %u, primary: %u\n", members[0], members[1]);
    bool right = members[0] == 16 && members[1] == zest::primary_sub_group_size(queue.get_device());
    sycl::free(members, queue);
    return !right;
}
