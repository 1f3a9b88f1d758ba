// Heat spreads through a square plate whose edges are held at zero. Plain SYCL; nothing of Zest's.
// usage: heat [SIZE [STEPS]]
#include <sycl/sycl.hpp>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

constexpr double rate = 0.2; // diffusivity * time step / spacing^2; stable up to 0.25

int main(int argc, char **argv) {
    const size_t size = argc > 1 ? std::stoul(argv[1]) : 1024;
    const int steps = argc > 2 ? std::stoi(argv[2]) : 2000;
    const size_t pitch = size + 2, cells = pitch * pitch;

    // A sine wave keeps its shape and decays by a known factor at each step: the exact answer.
    const double wave = 4 * M_PI / double(size + 1);
    const double decay = std::pow(1 - 4 * rate * (1 - std::cos(wave)), steps);
    std::vector<double> start(cells), end(cells);
    for (size_t y = 1; y <= size; y++)
        for (size_t x = 1; x <= size; x++)
            start[y * pitch + x] = std::sin(wave * double(y)) * std::sin(wave * double(x));

    sycl::queue queue{sycl::property::queue::in_order{}};
    double *now = sycl::malloc_device<double>(cells, queue);
    double *next = sycl::malloc_device<double>(cells, queue);
    auto step = [&] {
        queue.parallel_for(sycl::range<2>{size, size}, [=](sycl::id<2> cell) {
            size_t i = (cell[0] + 1) * pitch + cell[1] + 1;
            double around = now[i - 1] + now[i + 1] + now[i - pitch] + now[i + pitch];
            next[i] = now[i] + rate * (around - 4 * now[i]);
        });
    };
    queue.copy(start.data(), now, cells);
    queue.copy(start.data(), next, cells);
    step(); // compiles the kernel; the first timed step overwrites its result
    queue.wait();

    auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < steps; i++) step(), std::swap(now, next);
    queue.wait();
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
    queue.copy(now, end.data(), cells).wait();
    sycl::free(now, queue);
    sycl::free(next, queue);

    size_t wrong = 0;
    for (size_t i = 0; i < cells; i++) wrong += !(std::fabs(end[i] - decay * start[i]) < 1e-10);
    std::printf("device  %s\n", queue.get_device().get_info<sycl::info::device::name>().c_str());
    std::printf("work    %zu x %zu cells, %d steps, %.3f s\n", size, size, steps, seconds.count());
    std::printf("speed   %.2f billion cell updates a second\n",
                double(size * size) * steps / seconds.count() / 1e9);
    std::printf("result  %zu cells differ from the exact solution\n", wrong);
    return wrong != 0;
}
