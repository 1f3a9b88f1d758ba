// The cluster version of docs/examples/histogram.cpp in CUDA C.
// usage: bench_histogram_cuda [VALUES [CLUSTER_SIZE]]
#include "cuda_check.cuh"

#include <cooperative_groups.h>

#include <algorithm>
#include <chrono>
#include <vector>

constexpr unsigned share = 56 * 1024, group_size = 1024;

__global__ void count_in_clusters(const uint4 *values, size_t vectors, unsigned *bins) {
    extern __shared__ unsigned own[];
    cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    for (unsigned i = threadIdx.x; i < share; i += group_size) own[i] = 0;
    cluster.sync();
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < vectors;
         i += gridDim.x * blockDim.x) {
        uint4 four = values[i];
        for (unsigned bin : {four.x, four.y, four.z, four.w})
            atomicAdd(cluster.map_shared_rank(&own[bin % share], bin / share), 1);
    }
    cluster.sync();
    for (unsigned i = threadIdx.x; i < share; i += group_size)
        atomicAdd(&bins[cluster.block_rank() * share + i], own[i]);
}

int main(int argc, char **argv) {
    const size_t vectors = (argc > 1 ? std::atol(argv[1]) : 1 << 28) / 4;
    const unsigned shares = argc > 2 ? std::atoi(argv[2]) : 8;
    std::vector<unsigned> values(4 * vectors), expected(shares * share), got(expected.size());
    uint64_t random = 1;
    for (unsigned &value : values) {
        random = random * 6364136223846793005 + 1442695040888963407;
        expected[value = (random >> 32) * expected.size() >> 32]++;
    }
    uint4 *on_device;
    unsigned *bins;
    int units;
    check(cudaMalloc(&on_device, vectors * sizeof *on_device));
    check(cudaMalloc(&bins, got.size() * sizeof *bins));
    check(cudaMemcpy(on_device, values.data(), vectors * sizeof *on_device, cudaMemcpyDefault));
    check(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));

    constexpr size_t local_bytes = share * sizeof *bins;
    check(cudaFuncSetAttribute(count_in_clusters, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               local_bytes));
    check(
        cudaFuncSetAttribute(count_in_clusters, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {shares, 1, 1};
    cudaLaunchConfig_t launch = {
        4 * units / shares * shares, group_size, local_bytes, 0, &cluster, 1};

    std::chrono::duration<double, std::micro> times[5];
    for (auto &time : times) {
        check(cudaMemset(bins, 0, got.size() * sizeof *bins));
        check(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        check(cudaLaunchKernelEx(&launch, count_in_clusters, on_device, vectors, bins));
        check(cudaDeviceSynchronize());
        time = std::chrono::steady_clock::now() - start;
    }
    check(cudaMemcpy(got.data(), bins, got.size() * sizeof *bins, cudaMemcpyDefault));
    std::sort(std::begin(times), std::end(times));
    std::printf("clusters %.1f us%s\n", times[2].count(), got == expected ? "" : " WRONG");
    return got != expected;
}
