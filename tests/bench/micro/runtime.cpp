// cudaMalloc and cudaFree: the bare runtime, or cupool under the preload.
#include "tests/bench/micro/allocator.hpp"
#include "tests/bench/micro/measure.hpp"

#include <cuda_runtime_api.h>

void *allocate(size_t bytes)
{
    void *block;
    check(cudaMalloc(&block, bytes));
    return block;
}

void release(void *block, size_t)
{
    check(cudaFree(block));
}

void reset_pool()
{
    trim_cupool();
}
