// PyTorch's caching allocator, called from C++ so that no tensor or interpreter is timed.
#include "tests/bench/micro/allocator.hpp"

#include <c10/cuda/CUDACachingAllocator.h>

namespace pool = c10::cuda::CUDACachingAllocator;

void *allocate(size_t bytes)
{
    return pool::raw_alloc(bytes);
}

void release(void *block, size_t)
{
    pool::raw_delete(block);
}

void reset_pool()
{
    pool::init(c10::cuda::device_count());
    pool::emptyCache();
}
