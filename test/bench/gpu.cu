// The kernels and launches of gpu.cpp in CUDA C.
// usage: bench_gpu_cuda [ROW...]
#include "cuda_check.cuh"
#include "gpu.hpp"

__device__ float warp_sum(float value) {
    for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

__global__ void triad_kernel(float *out, const float *a, const float *b, float scale) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = a[i] + scale * b[i];
}

__global__ void reduction_kernel(float *out, const float *a, const float *b) {
    __shared__ float sums[32];
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < cells; i += gridDim.x * blockDim.x)
        sum += a[i] * b[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = warp_sum(threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void stencil_kernel(float *out, const float *in, int n) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    int i = y * n + x;
    bool edge = x == 0 || y == 0 || x == n - 1 || y == n - 1;
    out[i] = edge ? in[i] : 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__global__ void transpose_kernel(float *out, const float *in, int n) {
    constexpr int width = transpose_tile, rows = transpose_rows;
    __shared__ float block[width][width + 1];
    int y = threadIdx.y, x = threadIdx.x, top = blockIdx.y * width, left = blockIdx.x * width;
    for (int k = 0; k < width; k += rows) block[y + k][x] = in[(top + y + k) * n + left + x];
    __syncthreads();
    for (int k = 0; k < width; k += rows) out[(left + y + k) * n + top + x] = block[x][y + k];
}

__global__ void gather_kernel(float *out, const float *weights, const unsigned *columns,
                              const float *vector) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < row_length; k++) {
        int i = k * sparse_rows + row;
        sum += weights[i] * vector[columns[i] % sparse_rows];
    }
    out[row] = sum;
}

__global__ void histogram_kernel(unsigned *counts, const unsigned *keys) {
    __shared__ unsigned bins[bin_count];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < cells; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[keys[i] % bin_count], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

__global__ void product_kernel(float *out, const float *a, const float *b, int n) {
    __shared__ float left[tile][tile], right[tile][tile];
    int y = threadIdx.y, x = threadIdx.x;
    int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
    float sum = 0;
    for (int start = 0; start < n; start += tile) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < tile; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    out[row * n + column] = sum;
}

__global__ void n_body_kernel(float *out, const body *bodies, int n) {
    __shared__ body near[group_size];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    body self = bodies[i];
    float fx = 0, fy = 0, fz = 0;
    for (int start = 0; start < n; start += group_size) {
        near[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < group_size; k++) {
            body other = near[k];
            float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = other.mass * inverse * inverse * inverse;
            fx += dx * pull, fy += dy * pull, fz += dz * pull;
        }
        __syncthreads();
    }
    out[i] = sqrtf(fx * fx + fy * fy + fz * fz);
}

__global__ void black_scholes_kernel(float *out, const float *spots, const float *terms) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float spot = spots[i] + 0.5f, years = terms[i] + 0.25f;
    float spread = volatility * sqrtf(years);
    float d = (logf(spot) + (interest + 0.5f * volatility * volatility) * years) / spread;
    out[i] = 0.5f * (spot * erfcf(-0.70710678f * d) -
                     expf(-interest * years) * erfcf(-0.70710678f * (d - spread)));
}

__global__ void mix_kernel(float *out, const float *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = in[i];
    for (int round = 0; round < mixing_rounds; round++) {
        float sum = warp_sum(value);
        value = 0.99f * __shfl_xor_sync(~0u, value, 1) + sum / 1024;
    }
    out[i] = value;
}

__global__ void collatz_kernel(unsigned *out, const unsigned *keys) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned steps = 0;
    for (unsigned v = keys[i] % 65536 + 1; v != 1; steps++) v = v % 2 ? 3 * v + 1 : v / 2;
    out[i] = steps;
}

__global__ void add_kernel(unsigned *sums, unsigned amount) {
    sums[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

struct cuda_device {
    cudaStream_t stream;

    cuda_device() {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    void *allocate(size_t bytes) {
        void *memory;
        check(cudaMalloc(&memory, bytes));
        return memory;
    }
    void copy(void *to, const void *from, size_t bytes) {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
        wait();
    }
    void clear(void *memory, size_t bytes) {
        check(cudaMemsetAsync(memory, 0, bytes, stream));
    }
    void wait() {
        check(cudaStreamSynchronize(stream));
    }

    void triad(float *out, const float *a, const float *b, float scale) {
        triad_kernel<<<cells / group_size, group_size, 0, stream>>>(out, a, b, scale);
    }
    void reduction(float *out, const float *a, const float *b) {
        reduction_kernel<<<reduction_groups, group_size, 0, stream>>>(out, a, b);
    }
    void stencil(float *out, const float *in, int n) {
        stencil_kernel<<<dim3(n / 32, n / 8), dim3(32, 8), 0, stream>>>(out, in, n);
    }
    void transpose(float *out, const float *in, int n) {
        dim3 grid(n / transpose_tile, n / transpose_tile), block(transpose_tile, transpose_rows);
        transpose_kernel<<<grid, block, 0, stream>>>(out, in, n);
    }
    void gather(float *out, const float *weights, const unsigned *columns, const float *vector) {
        gather_kernel<<<sparse_rows / group_size, group_size, 0, stream>>>(out, weights, columns,
                                                                           vector);
    }
    void histogram(unsigned *counts, const unsigned *keys) {
        histogram_kernel<<<reduction_groups, bin_count, 0, stream>>>(counts, keys);
    }
    void product(float *out, const float *a, const float *b, int n) {
        product_kernel<<<dim3(n / tile, n / tile), dim3(tile, tile), 0, stream>>>(out, a, b, n);
    }
    void n_body(float *out, const body *bodies, int n) {
        n_body_kernel<<<n / group_size, group_size, 0, stream>>>(out, bodies, n);
    }
    void black_scholes(float *out, const float *spots, const float *terms) {
        black_scholes_kernel<<<option_count / group_size, group_size, 0, stream>>>(out, spots,
                                                                                   terms);
    }
    void mix_sub_groups(float *out, const float *in) {
        mix_kernel<<<option_count / group_size, group_size, 0, stream>>>(out, in);
    }
    void collatz(unsigned *out, const unsigned *keys) {
        collatz_kernel<<<option_count / group_size, group_size, 0, stream>>>(out, keys);
    }
    void add(unsigned *sums, unsigned amount) {
        add_kernel<<<small_items / group_size, group_size, 0, stream>>>(sums, amount);
    }

    cudaGraphExec_t fixed, updatable;
    cudaGraphNode_t nodes[graph_nodes];
    unsigned *graph_sums;

    void record(unsigned *sums) {
        cudaGraph_t graph;
        size_t count = graph_nodes;
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int i = 0; i < graph_nodes; i++) add(sums, 1);
        check(cudaStreamEndCapture(stream, &graph));
        check(cudaGraphGetNodes(graph, nodes, &count));
        check(cudaGraphInstantiate(&fixed, graph));
        check(cudaGraphInstantiate(&updatable, graph));
        graph_sums = sums;
    }
    void replay() {
        check(cudaGraphLaunch(fixed, stream));
    }
    void update_and_replay(unsigned amount) {
        void *arguments[] = {&graph_sums, &amount};
        cudaKernelNodeParams launch = {reinterpret_cast<void *>(add_kernel),
                                       small_items / group_size, group_size, 0, arguments};
        for (cudaGraphNode_t node : nodes)
            check(cudaGraphExecKernelNodeSetParams(updatable, node, &launch));
        check(cudaGraphLaunch(updatable, stream));
    }
};

int main(int argc, char **argv) {
    return gpu_benchmark<cuda_device>{argc, argv}.run();
}
