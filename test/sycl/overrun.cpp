// Built with DPC++'s device address sanitizer. With an argument, one work-item writes too far.
#include <sycl/sycl.hpp>

int main(int argc, char **) {
    constexpr int count = 64;
    sycl::queue queue;
    int *values = sycl::malloc_shared<int>(count, queue);
    queue.parallel_for(count, [=](int i) { values[i + argc - 1] = i; }).wait();
    bool is_right = values[count - 1] == count - 1;
    sycl::free(values, queue);
    return !is_right;
}
