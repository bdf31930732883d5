/* Managed blocks, and the default stream-ordered pool. */
#include "tests/programs/kit.h"

#include <sys/syscall.h>

static bool host_has_pages;

/* The simulator keeps all managed memory on the host, so there the scenario says who has it. */
int mincore(void *start, size_t bytes, unsigned char *present)
{
    if (!on_simulator())
        return (int)syscall(SYS_mincore, start, bytes, present);
    memset(present, host_has_pages, (bytes + 4095) / 4096);
    return 0;
}

static CUdeviceptr managed(size_t bytes, unsigned flags)
{
    CUdeviceptr address;
    MUST(cuMemAllocManaged(&address, bytes, flags));
    return address;
}

static void managed_step(size_t bytes, unsigned flags)
{
    CUdeviceptr address = managed(bytes, flags);
    size_t size;
    MUST(cuMemGetAddressRange(NULL, &size, address));
    CHECK_EQUAL(size, bytes);
    CHECK(holds_words(address, bytes, 0));
    MUST(store(NULL, address, bytes, 7, 0));
    MUST(cuMemFree(address));
}

static void managed_on_the_gpu(void)
{
    for (size_t i = 0; i < 20; i++)
        managed_step(4 * MiB + 4 * i + 4, CU_MEM_ATTACH_GLOBAL);
    int is_managed = 1;
    MUST(cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, take(4 * MiB)));
    CHECK(!is_managed);
    CHECK(*(volatile char *)managed(4 * MiB, CU_MEM_ATTACH_GLOBAL) == 0);
}

static void managed_in_other_ways(void)
{
    CUdeviceptr address = managed(4 * MiB, CU_MEM_ATTACH_GLOBAL);
    MUST(cuStreamAttachMemAsync(side_stream(), address, 0, CU_MEM_ATTACH_SINGLE));
    MUST(cuMemFree(address));
    MUST(cuMemFree(managed(4 * MiB, CU_MEM_ATTACH_HOST)));
    MUST(cuMemFree(managed(MiB, CU_MEM_ATTACH_GLOBAL)));
    MUST(cuMemFree(managed(65 * MiB, CU_MEM_ATTACH_GLOBAL)));
    address = managed(4 * MiB, CU_MEM_ATTACH_GLOBAL);
    memset((void *)address, host_has_pages = true, 4 * MiB);
    MUST(cuMemFree(address));
    CHECK_EQUAL(stats(0).idle_blocks, 0);
    cycle(4 * MiB);
    CHECK_EQUAL(cuMemAllocManaged(&address, 4 * MiB, 0), CUDA_ERROR_INVALID_VALUE);
}

static void managed_not_cleared(void)
{
    managed_step(4 * MiB, CU_MEM_ATTACH_GLOBAL);
    driver_fails("cuStreamQuery", 2, -1, CUDA_ERROR_NOT_READY);
    managed_step(4 * MiB, CU_MEM_ATTACH_GLOBAL);
    CHECK(stats(0).hits == 0 && !cupool_check());
}

static CUmemoryPool pool;

static uint64_t pool_figure(CUmemPool_attribute attribute)
{
    cuuint64_t value;
    MUST(cuMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

static void ordered_step(size_t bytes)
{
    CUdeviceptr address;
    MUST(cuDeviceGetDefaultMemPool(&pool, 0));
    MUST(cuMemAllocAsync(&address, bytes, NULL));
    MUST(cuMemFreeAsync(address, NULL));
    MUST(cuStreamSynchronize(NULL));
}

static void pool_looks_the_same(void)
{
    ordered_step(MiB);
    size_t before = free_bytes();
    ordered_step(256 * MiB);
    CHECK(stats(0).idle_bytes >= 256 * MiB);
    CHECK_EQUAL(pool_figure(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), 0);
    CHECK_EQUAL(pool_figure(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
    ordered_step(256 * MiB);
    CHECK_EQUAL(free_bytes(), before);
    ordered_step(256 * MiB);
    CHECK(cupool_trim(0) == 0 && stats(0).idle_bytes == 0);
    ordered_step(256 * MiB);
    take(before - 64 * MiB);
}

static void pool_within_the_cap(void)
{
    ordered_step(256 * MiB);
    CHECK(stats(0).idle_bytes <= 64 * MiB);
}

static bool spike_has_decayed(void)
{
    ordered_step(MiB);
    return stats(0).idle_bytes <= 64 * MiB;
}

static bool all_has_decayed(void)
{
    return stats(0).idle_bytes == 0;
}

static void pool_decays(void)
{
    ordered_step(256 * MiB);
    CHECK(stats(0).idle_bytes >= 256 * MiB);
    CHECK(eventually(spike_has_decayed) && eventually(all_has_decayed));
}

static void pool_tuned(void)
{
    cuuint64_t threshold = strtoull(scenario_arguments[0], NULL, 10);
    MUST(cuDeviceGetDefaultMemPool(&pool, 0));
    if (scenario_arguments[1])
        ordered_step(256 * MiB);
    MUST(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    ordered_step(64 * MiB);
    CHECK(cupool_trim(0) == 0 && stats(0).idle_bytes == 0);
    CHECK_EQUAL(pool_figure(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), threshold);
    CHECK_EQUAL(pool_figure(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), threshold ? 64 * MiB : 0);
}

const struct scenario SCENARIOS[] = {{"managed_on_the_gpu", managed_on_the_gpu},
                                     {"managed_in_other_ways", managed_in_other_ways},
                                     {"managed_not_cleared", managed_not_cleared},
                                     {"pool_looks_the_same", pool_looks_the_same},
                                     {"pool_within_the_cap", pool_within_the_cap},
                                     {"pool_decays", pool_decays},
                                     {"pool_tuned", pool_tuned},
                                     {0}};
