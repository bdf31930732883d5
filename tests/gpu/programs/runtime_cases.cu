// Small uses of the runtime API, built against each flavour of cudart.
#include "tests/gpu/programs/check.hpp"

#include <algorithm>
#include <string>
#include <vector>

constexpr int COUNT = 1 << 20;
constexpr size_t BYTES = COUNT * sizeof(int);

__global__ void fill(int *data, int value, long long delay_cycles)
{
    for (long long start = clock64(); clock64() - start < delay_cycles;) {
    }
    for (int i = threadIdx.x; i < COUNT; i += blockDim.x)
        data[i] = value;
}

static long count_equal(const int *data, int value)
{
    std::vector<int> host(COUNT);
    check(cudaMemcpy(host.data(), data, BYTES, cudaMemcpyDeviceToHost));
    return std::count(host.begin(), host.end(), value);
}

static void leak()
{
    for (int round = 0; round < 3; round++) {
        int *freed, *lost;
        check(cudaMalloc(&freed, BYTES));
        check(cudaMalloc(&lost, 1234567)); // the planted leak
        fill<<<1, 256>>>(freed, round, 0);
        std::printf("%ld\n", count_equal(freed, round));
        check(cudaFree(freed));
    }
}

// A slow kernel still writes to a block when it is freed. Its next owner must not see that.
static void reuse()
{
    cudaStream_t other;
    check(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    for (int round = 0; round < 100; round++) {
        int *first, *second;
        check(cudaMalloc(&first, BYTES));
        fill<<<1, 256, 0, round % 2 ? other : nullptr>>>(first, -1, 2000000);
        check(cudaFree(first));
        check(cudaMalloc(&second, BYTES));
        fill<<<1, 256, 0, round % 2 ? nullptr : other>>>(second, round, 0);
        check(cudaDeviceSynchronize());
        std::printf("%ld\n", count_equal(second, round));
        check(cudaFree(second));
    }
    check(cudaStreamDestroy(other));
}

static void streams()
{
    for (int i = 0; i < 2000; i++) {
        cudaStream_t stream;
        check(cudaStreamCreate(&stream));
    }
}

int main(int argc, char **argv)
{
    std::string name = argc == 2 ? argv[1] : "";
    if (name == "leak") {
        leak();
    } else if (name == "reuse") {
        reuse();
    } else if (name == "streams") {
        streams();
    } else {
        std::fprintf(stderr, "usage: %s leak|reuse|streams\n", argv[0]);
        return 2;
    }
}
