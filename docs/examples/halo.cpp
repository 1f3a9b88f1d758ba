// Heat in a rod that is split among MPI ranks, which exchange their edge cells after each step.
// Rank 0 prints the whole rod, which is the same for any number of ranks that divides its length.
//     mpirun -n 2 --bind-to core zest run ./halo
#include <mpi.h>
#include <sycl/sycl.hpp>

#include <cmath>
#include <cstdio>
#include <numeric>
#include <utility>
#include <vector>

constexpr int length = 240, steps = 200;

static std::vector<double> solve(int rank, int ranks) {
    // With several GPUs, ranks take turns; on the CPU, each uses the cores that it is bound to.
    std::vector<sycl::device> devices = sycl::device{}.get_platform().get_devices();
    sycl::queue queue{devices[rank % devices.size()], sycl::property::queue::in_order{}};
    const int mine = length / ranks;
    const int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks; // the rod is a ring

    double *now = sycl::malloc_device<double>(mine + 2, queue);
    double *next = sycl::malloc_device<double>(mine + 2, queue);
    queue.parallel_for(mine, [=](sycl::id<1> i) { now[i + 1] = (rank * mine + i[0]) % 100; });
    for (int step = 0; step < steps; step++) {
        double edge[2], halo[2];
        queue.copy(now + 1, &edge[0], 1);
        queue.copy(now + mine, &edge[1], 1).wait();
        MPI_Sendrecv(&edge[0], 1, MPI_DOUBLE, left, 0, &halo[1], 1, MPI_DOUBLE, right, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(&edge[1], 1, MPI_DOUBLE, right, 1, &halo[0], 1, MPI_DOUBLE, left, 1,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        queue.copy(&halo[0], now, 1);
        queue.copy(&halo[1], now + mine + 1, 1).wait();
        queue.parallel_for(mine, [=](sycl::id<1> i) {
            next[i + 1] = 0.5 * now[i + 1] + 0.25 * (now[i] + now[i + 2]);
        });
        std::swap(now, next);
    }
    std::vector<double> part(mine);
    queue.copy(now + 1, part.data(), mine).wait();
    sycl::free(now, queue);
    sycl::free(next, queue);
    return part;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (length % ranks) {
        std::fprintf(stderr, "the number of ranks must divide %d\n", length);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    std::vector<double> part = solve(rank, ranks), rod(length);
    MPI_Allgather(part.data(), length / ranks, MPI_DOUBLE, rod.data(), length / ranks, MPI_DOUBLE,
                  MPI_COMM_WORLD);
    MPI_Finalize();

    if (rank == 0)
        for (double cell : rod) std::printf("%.9f\n", cell);
    const double initial_heat = 2 * 4950 + 780; // 0..99 twice, then 0..39; a ring loses none
    return !(std::fabs(std::accumulate(rod.begin(), rod.end(), 0.0) - initial_heat) < 1e-6);
}
