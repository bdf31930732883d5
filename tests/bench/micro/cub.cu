// CUB's caching allocator with bins at powers of two and no limit: its defaults cache nothing
// above 2 MiB.
#include "tests/bench/micro/allocator.hpp"
#include "tests/gpu/programs/check.hpp"

#include <cub/util_allocator.cuh>

static cub::CachingDeviceAllocator pool(2U, 8U);

void *allocate(size_t bytes)
{
    void *block;
    check(pool.DeviceAllocate(&block, bytes));
    return block;
}

void release(void *block, size_t)
{
    check(pool.DeviceFree(block));
}

void reset_pool()
{
    check(pool.FreeAllCached());
}
