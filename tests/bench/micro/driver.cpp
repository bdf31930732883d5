// cuMemAlloc and cuMemFree: the bare driver, or cupool under the preload.
#include "tests/bench/micro/allocator.hpp"
#include "tests/bench/micro/measure.hpp"

void *allocate(size_t bytes)
{
    CUdeviceptr block;
    check(cuMemAlloc(&block, bytes));
    return reinterpret_cast<void *>(block);
}

void release(void *block, size_t)
{
    check(cuMemFree(reinterpret_cast<CUdeviceptr>(block)));
}

void reset_pool()
{
    trim_cupool();
}
