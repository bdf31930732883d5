// The driver's stream-ordered pool, told never to give memory back.
#include "tests/bench/micro/allocator.hpp"
#include "tests/gpu/programs/check.hpp"

#include <cuda_runtime_api.h>

#include <cstdint>

void *allocate(size_t bytes)
{
    void *block;
    check(cudaMallocAsync(&block, bytes, nullptr));
    return block;
}

void release(void *block, size_t)
{
    check(cudaFreeAsync(block, nullptr));
}

void reset_pool()
{
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX;
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    check(cudaDeviceSynchronize());
    check(cudaMemPoolTrimTo(pool, 0));
}
