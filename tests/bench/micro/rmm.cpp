// RMM's pool over cudaMalloc, growing from nothing as the others do. Written for librmm 26.10.
#include "tests/bench/micro/allocator.hpp"

#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include <optional>

static std::optional<rmm::mr::pool_memory_resource> pool;
static const cuda::stream_ref stream{cudaStream_t{}};

void *allocate(size_t bytes)
{
    return pool->allocate(stream, bytes, rmm::CUDA_ALLOCATION_ALIGNMENT);
}

void release(void *block, size_t bytes)
{
    pool->deallocate(stream, block, bytes, rmm::CUDA_ALLOCATION_ALIGNMENT);
}

void reset_pool()
{
    pool.emplace(rmm::mr::cuda_memory_resource{}, 0);
}
