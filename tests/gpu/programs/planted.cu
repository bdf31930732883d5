// planted NAME: one of twenty memory bugs of the kinds that people make. With no name, it lists
// them.
#include <cuda_runtime.h>

#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>

namespace
{

constexpr int N = 1000, THREADS = 256, BLOCKS = (N + THREADS - 1) / THREADS;

__device__ int thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

template <typename T> __global__ void fill(T *out, int count, int shift = 0)
{
    if (thread_index() < count)
        out[thread_index() + shift] = T{};
}

__global__ void fill_unchecked(float *out)
{
    out[thread_index()] = 1;
}

__global__ void fill_rows(char *out, size_t pitch, int width, int height)
{
    for (int row = 0; row < height && thread_index() < width; row++)
        reinterpret_cast<float *>(out + row * pitch)[thread_index()] = 1;
}

__global__ void histogram(int *bins, int bin_count)
{
    if (thread_index() <= N)
        atomicAdd(&bins[thread_index() * bin_count / N], 1);
}

__global__ void keep_even(int *out, int *count)
{
    if (thread_index() < N && thread_index() % 2 == 0)
        out[atomicAdd(count, 1)] = thread_index();
}

__global__ void smooth(const float *in, float *out)
{
    if (thread_index() < N)
        out[thread_index()] = in[thread_index()] + in[thread_index() + 1];
}

__global__ void through_shared(float *out, int shift)
{
    __shared__ float tile[THREADS];
    tile[threadIdx.x + shift] = 1;
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
}

template <typename T = float> T *allocate(size_t bytes = N * sizeof(T))
{
    T *block;
    cudaMalloc(&block, bytes);
    return block;
}

float *pinned()
{
    float *block;
    cudaMallocHost(&block, N * sizeof(float));
    return block;
}

cudaStream_t new_stream()
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

void wrong_pitch()
{
    char *image;
    size_t pitch;
    cudaMallocPitch(&image, &pitch, 100 * sizeof(float), 64);
    fill_rows<<<1, 128>>>(image, pitch * sizeof(float), 100, 64);
}

void graph_into_freed()
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    float *workspace = allocate();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    fill<<<BLOCKS, THREADS, 0, stream>>>(workspace, N);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaFree(workspace);
    allocate(2 * N * sizeof(float));
    cudaGraphLaunch(executable, stream);
}

void race_with_a_free()
{
    float *block = allocate();
    cudaStream_t stream = new_stream();
    fill<<<BLOCKS, THREADS, 0, stream>>>(block, N);
    std::thread([&] { cudaFree(block); }).join();
    fill<<<BLOCKS, THREADS, 0, stream>>>(block, N);
}

void stale_after_growing()
{
    float *buffer = allocate(), *view = buffer + 500;
    cudaFree(buffer);
    allocate();
    fill<<<BLOCKS, THREADS>>>(view, 500);
}

void append_past_capacity()
{
    int *count = allocate<int>(sizeof(int));
    cudaMemset(count, 0, sizeof(int));
    keep_even<<<BLOCKS, THREADS>>>(allocate<int>(N / 4 * sizeof(int)), count);
}

void freed_staging_buffer()
{
    float *neighbour = pinned(), *staging = pinned();
    cudaFreeHost(staging);
    fill<<<BLOCKS, THREADS>>>(staging, N);
    neighbour[0] = 0;
}

const std::map<std::string, std::function<void()>> BUGS = {
    {"no_bounds_check", [] { fill_unchecked<<<BLOCKS, THREADS>>>(allocate()); }},
    {"off_by_one", [] { fill<<<BLOCKS, THREADS>>>(allocate(), N + 1); }},
    {"count_for_size", [] { fill<<<BLOCKS, THREADS>>>(allocate(N), N); }},
    {"wrong_pitch", wrong_pitch},
    {"index_of_minus_one", [] { fill<<<BLOCKS, THREADS>>>(allocate(), N, -1); }},
    {"graph_into_freed", graph_into_freed},
    {"race_with_a_free", race_with_a_free},
    {"wrong_element_type",
     [] { fill<<<BLOCKS, THREADS>>>(allocate<double>(N * sizeof(float)), N); }},
    {"no_room_for_the_terminator", [] { fill<<<1, 32>>>(allocate<char>(11), 12); }},
    {"swapped_dimensions",
     [] { fill_rows<<<1, 128>>>(allocate<char>(30 * 100 * sizeof(float)), 400, 30, 100); }},
    {"histogram_of_the_maximum", [] { histogram<<<BLOCKS, THREADS>>>(allocate<int>(64), 16); }},
    {"vector_tail", [] { fill<<<1, THREADS>>>(allocate<float4>(1001 * sizeof(float)), 251); }},
    {"append_past_capacity", append_past_capacity},
    {"stale_after_growing", stale_after_growing},
    {"pinned_overrun_by_the_host", [] { pinned()[N] = 0; }},
    {"pinned_overrun_by_a_kernel", [] { fill_unchecked<<<BLOCKS, THREADS>>>(pinned()); }},
    {"freed_staging_buffer", freed_staging_buffer},
    {"read_past_the_end", [] { smooth<<<BLOCKS, THREADS>>>(allocate(), allocate()); }},
    {"far_past_the_end", [] { fill<<<1, 1>>>(allocate(), 1, 100 * N); }},
    {"shared_memory_overrun", [] { through_shared<<<1, THREADS>>>(allocate(), 1); }},
};

} // namespace

int main(int argc, char **argv)
{
    if (argc < 2) {
        for (const auto &bug : BUGS)
            std::puts(bug.first.c_str());
        return 0;
    }
    BUGS.at(argv[1])();
    std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
