// A program may end with work in flight and with static SYCL objects alive.
#include <sycl/sycl.hpp>

static sycl::queue queue{sycl::property::queue::in_order{}};
static sycl::event last;

int main() {
    constexpr size_t count = 1 << 20;
    float *cells = sycl::malloc_device<float>(count, queue);
    for (int i = 0; i < 200; i++)
        last =
            queue.parallel_for(count, [=](sycl::id<1> j) { cells[j] = sycl::sin(float(j + i)); });
}
