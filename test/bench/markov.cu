// The cluster version of docs/examples/markov.cpp in CUDA C.
#include "../../docs/examples/markov.hpp"
#include "cuda_check.cuh"

#include <cooperative_groups.h>

#include <chrono>

constexpr int chains = 256, width = states / 4, lanes = 32, group_size = 640;
constexpr int warps = group_size / lanes, team_size = width / warps;
constexpr int share = states / team_size * width;

__device__ float4 multiply(const float4 *rows, const float4 *state) {
    float sums[4] = {};
    for (int k = 0; k < width / lanes; k++) {
        int column = k * lanes + threadIdx.x % lanes;
        float4 part = state[column];
        for (int row = 0; row < 4; row++) {
            float4 cells = rows[row * width + column];
            sums[row] += cells.x * part.x + cells.y * part.y + cells.z * part.z + cells.w * part.w;
        }
    }
    for (float &sum : sums)
        for (int distance = 16; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    return {sums[0], sums[1], sums[2], sums[3]};
}

__global__ void __cluster_dims__(team_size, 1, 1)
    by_clusters(const float4 *matrices, float4 *results, int steps) {
    extern __shared__ float4 own[];
    float4 *state = own + share;
    cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    int id = threadIdx.x, row = id / lanes, lane = id % lanes;
    int i = cluster.block_rank() * warps + row;
    for (int k = id; k < share; k += group_size) own[k] = matrices[size_t(blockIdx.x) * share + k];
    if (id < width) state[id] = {float(id == 0), 0, 0, 0};
    cluster.sync();
    for (int step = 0; step < steps; step++) {
        float4 next = multiply(&own[4 * row * width], &state[step % 2 * width]);
        if (lane < team_size)
            *cluster.map_shared_rank(&state[(step + 1) % 2 * width + i], lane) = next;
        cluster.sync();
    }
    if (lane == 0) results[blockIdx.x / team_size * width + i] = state[steps % 2 * width + i];
}

int main() {
    constexpr int steps = 200, local_bytes = (share + 2 * width) * sizeof(float4);
    std::vector<float> matrices = make_matrices(chains), results(chains * states);
    float4 *on_device, *outputs;
    check(cudaMalloc(&on_device, matrices.size() * sizeof(float)));
    check(cudaMalloc(&outputs, results.size() * sizeof(float)));
    check(
        cudaMemcpy(on_device, matrices.data(), matrices.size() * sizeof(float), cudaMemcpyDefault));
    check(cudaFuncSetAttribute(by_clusters, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               local_bytes));

    std::chrono::duration<double, std::micro> times[5];
    for (auto &time : times) {
        auto started = std::chrono::steady_clock::now();
        by_clusters<<<chains * team_size, group_size, local_bytes>>>(on_device, outputs, steps);
        check(cudaDeviceSynchronize());
        time = std::chrono::steady_clock::now() - started;
    }
    check(cudaMemcpy(results.data(), outputs, results.size() * sizeof(float), cudaMemcpyDefault));
    bool right = true;
    for (size_t chain : {0, chains - 1})
        right &= is_right(&matrices[chain * states * states], steps, &results[chain * states]);
    std::sort(std::begin(times), std::end(times));
    std::printf("clusters %.1f us%s\n", times[2].count(), right ? "" : " WRONG");
    return !right;
}
