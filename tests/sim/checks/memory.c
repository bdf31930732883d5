/* Checks of each kind of memory. */
#include "tests/sim/checks/checks.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

static size_t free_bytes(void)
{
    size_t bytes;
    OK(cuMemGetInfo_v2(&bytes, NULL));
    return bytes;
}

void capacity(void)
{
    size_t room = free_bytes();
    CUdeviceptr all = allocate(room), more;
    CUcontext context;
    CUstream stream;
    CUmodule module;
    GIVES(OUT_OF_MEMORY, cuMemAlloc_v2(&more, 1));
    GIVES(OUT_OF_MEMORY, cuMemAllocAsync(&more, 1, NULL));
    GIVES(OUT_OF_MEMORY, cuCtxCreate_v2(&context, 0, 0));
    GIVES(OUT_OF_MEMORY, cuStreamCreate(&stream, 0));
    GIVES(OUT_OF_MEMORY, cuModuleLoadData(&module, ""));
    EXPECT(cusim_take_memory(0, 1) == -1 && cusim_take_memory(0, -1) == -1);
    OK(cuMemFree_v2(all));
    EXPECT(cusim_take_memory(0, MiB) == 0 && free_bytes() == room - MiB);
    GIVES(OUT_OF_MEMORY, cuMemAlloc_v2(&more, room));
    EXPECT(cusim_take_memory(0, -(int64_t)MiB) == 0 && allocate(room) == all);
    OK(cuDevicePrimaryCtxReset(0));
    EXPECT(cusim_used_bytes(0) == 0);
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

void laziness(void)
{
    long before = peak_kib();
    CUdeviceptr block = allocate(70 * GiB);
    OK(cuMemsetD8_v2(block, 0, 70 * GiB));
    OK(cuMemsetD16_v2(block + 69 * GiB, 0x1234, 2));
    EXPECT(word_at(block + 69 * GiB) == 0x12341234 && word_at(block) == 0);
    EXPECT(peak_kib() - before < 256 * 1024);
}

/* Each block holds its own number, through frees and reuse in between its neighbours. */
void crowd(void)
{
    enum { COUNT = 100000 };
    static CUdeviceptr blocks[COUNT];
    uint64_t before = cusim_used_bytes(0);
    unsigned seed = 1;
    for (unsigned step = 1; step <= 3; step += 2) {
        for (unsigned i = 0; i < COUNT; i += step) {
            OK(cuMemFree_v2(blocks[i]));
            blocks[i] = allocate(4 + (size_t)rand_r(&seed) % 1500);
            OK(cuMemsetD32_v2(blocks[i], i, 1));
        }
    }
    EXPECT(cusim_used_bytes(0) - before < COUNT * (size_t)1200);
    for (unsigned i = 0; i < COUNT; i++) {
        EXPECT(word_at(blocks[i]) == i);
        OK(cuMemFree_v2(blocks[i]));
    }
    EXPECT(cusim_used_bytes(0) == before);
}

static uint32_t *map_pages(void *at, size_t size)
{
    void *pages = mmap(at, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    EXPECT(pages != MAP_FAILED);
    return pages;
}

enum change { REPLACE, DISCARD, MOVE, CHANGES };

static void change_mapping(enum change change, void *pages, size_t size)
{
    if (change == MOVE)
        EXPECT(mremap(pages, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(NULL, size)) !=
               MAP_FAILED);
    if (change == DISCARD)
        EXPECT(madvise(pages, size, MADV_DONTNEED) == 0);
    else
        map_pages(pages, size);
}

void old_pages(void)
{
    const size_t size = 2 * MiB, last = size / 4 - 1, used = size - 4;
    if (!cusim_keeps_old_pages(size))
        exit(CANNOT_PIN);
    CUdeviceptr block = allocate(size);
    for (enum change change = 0; change < CHANGES; change++) {
        uint32_t *pages = map_pages(NULL, size);
        OK(cuMemHostRegister_v2(pages + 1, used, 0));
        if (fork() == 0)
            _exit(0);
        wait(NULL);
        pages[last] = 1;
        OK(cuMemcpyHtoD_v2(block, pages + 1, used));
        EXPECT(word_at(block + used - 4) == 1);
        OK(cuMemsetD32_v2(block, 2, size / 4));
        OK(cuMemcpyDtoH_v2(pages + 1, block, used));
        EXPECT(pages[0] == 0 && pages[1] == 2 && pages[last] == 2);

        change_mapping(change, pages, size);
        pages[last] = 3;
        OK(cuMemcpyHtoD_v2(block, &pages[last], 4));
        EXPECT(word_at(block) == 2);
        OK(cuMemcpyDtoH_v2(pages + 1, block, used));
        EXPECT(pages[1] == 0 && pages[last] == 3);
        OK(cuMemHostUnregister(pages + 1));
    }
}

void exporter(void)
{
    CUdeviceptr blocks[] = {allocate(100), allocate(100)};
    CUipcMemHandle handles[2], interior;
    for (unsigned i = 0; i < 2; i++) {
        OK(cuMemsetD32_v2(blocks[i], 10 + i, 25));
        OK(cuIpcGetMemHandle(&handles[i], blocks[i]));
    }
    OK(cuIpcGetMemHandle(&interior, blocks[1] + 40));
    EXPECT(memcmp(&interior, &handles[1], sizeof interior) == 0);
    int ends[2], status;
    EXPECT(pipe(ends) == 0 && write(ends[1], handles, sizeof handles) == sizeof handles);
    if (fork() == 0) {
        dup2(ends[0], STDIN_FILENO);
        execl("/proc/self/exe", "sim_checks", "importer", NULL);
        _exit(1);
    }
    EXPECT(wait(&status) > 0 && status == 0);
    EXPECT(word_at(blocks[0]) == 20 && word_at(blocks[1]) == 21);
}

void importer(void)
{
    CUipcMemHandle handle;
    CUdeviceptr block;
    for (unsigned i = 0; i < 2; i++) {
        EXPECT(read(STDIN_FILENO, &handle, sizeof handle) == sizeof handle);
        OK(cuIpcOpenMemHandle_v2(&block, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
        EXPECT(word_at(block) == 10 + i);
        OK(cuMemsetD32_v2(block, 20 + i, 1));
        OK(cuIpcCloseMemHandle(block));
    }
}

/* Under CUSIM_DEVICES=2. A free does not wait for a peer, whose write lands in the next block. */
void peers(void)
{
    CUdeviceptr neighbour = allocate(4), block = allocate(4);
    CUcontext other;
    OK(cuCtxCreate_v2(&other, 0, 1));
    OK(cuCtxEnablePeerAccess(primary, 0));
    OK(launch("store", NULL, block, 1, 7, 300 * MS));
    OK(cuCtxSetCurrent(primary));
    OK(cuMemFree_v2(block));
    EXPECT(allocate(4) == block && word_at(block) == 0);
    OK(cuCtxSetCurrent(other));
    CUdeviceptr copy = allocate(4);
    OK(cuMemcpyPeer(copy, other, block, primary, 4));
    EXPECT(word_at(copy) == 7);
    OK(cuCtxDisablePeerAccess(primary));
    OK(launch("store", NULL, neighbour, 1, 7, 0));
    GIVES(ILLEGAL_ADDRESS, cuCtxSynchronize());
}

void virtual_memory(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc grant = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle physical;
    CUdeviceptr range;
    size_t before = free_bytes();
    OK(cuMemAddressReserve(&range, 4 * MiB, 0, 0, 0));
    OK(cuMemCreate(&physical, 2 * MiB, &properties, 0));
    OK(cuMemMap(range, 2 * MiB, 0, physical, 0));
    OK(cuMemMap(range + 2 * MiB, 2 * MiB, 0, physical, 0));
    OK(cuMemRelease(physical));
    GIVES(INVALID_VALUE, cuMemsetD8_v2(range, 1, 1));
    OK(cuMemSetAccess(range, 4 * MiB, &grant, 1));
    OK(cuMemsetD32_v2(range + 2 * MiB - 4, 5, 2));
    EXPECT(word_at(range) == 5 && word_at(range + 4 * MiB - 4) == 5);
    EXPECT(free_bytes() == before - 2 * MiB);
    OK(cuMemUnmap(range, 4 * MiB));
    OK(cuMemAddressFree(range, 4 * MiB));
    EXPECT(free_bytes() == before);
}

void pools(void)
{
    CUmemoryPool pool;
    CUdeviceptr block;
    size_t before = free_bytes();
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    for (cuuint64_t kept = 0; kept <= 8 * MiB; kept += 8 * MiB) {
        OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept));
        OK(cuMemAllocAsync(&block, 8 * MiB, NULL));
        OK(launch("store", NULL, block, 1, 7, 10 * MS));
        OK(cuMemFreeAsync(block, NULL));
        GIVES(INVALID_VALUE, cuMemFreeAsync(block, NULL));
        EXPECT(free_bytes() == before - 8 * MiB);
        OK(cuStreamSynchronize(NULL));
        EXPECT(free_bytes() == before - kept);
    }
    OK(cuMemPoolTrimTo(pool, 0));
    EXPECT(free_bytes() == before);
}

void arrays(void)
{
    CUDA_ARRAY3D_DESCRIPTOR layout = {1024, 1024, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    CUmipmappedArray mipmap;
    CUarray level;
    uint32_t rows[2][2] = {{1, 2}, {3, 4}}, back[2];
    size_t before = free_bytes();
    OK(cuMipmappedArrayCreate(&mipmap, &layout, 99));
    EXPECT(free_bytes() == before - 6 * MiB);
    OK(cuMipmappedArrayGetLevel(&level, mipmap, 9));
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = rows,
                          .srcPitch = sizeof *rows,
                          .srcY = 1,
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = level,
                          .WidthInBytes = sizeof *rows,
                          .Height = 1};
    OK(cuMemcpy2D_v2(&copy));
    OK(cuMemcpyAtoH_v2(back, level, 0, sizeof back));
    EXPECT(back[0] == 3 && back[1] == 4);
    copy.dstY = 2;
    GIVES(INVALID_VALUE, cuMemcpy2D_v2(&copy));
    OK(cuMipmappedArrayDestroy(mipmap));
    EXPECT(free_bytes() == before);
}
