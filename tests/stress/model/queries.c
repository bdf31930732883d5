/* Steps that ask about addresses, and those that pass what the driver must refuse. */
#include "tests/stress/model/model.h"

#define MAX_BUFFER_IDS (1 << 24)

static int index_of(CUcontext handle)
{
    for (int i = 0; i < CONTEXTS; i++)
        if (contexts[i].handle == handle)
            return i;
    return -1;
}

static void query_attributes(CUdeviceptr address, CUdeviceptr base)
{
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS};
    CUcontext owner = NULL;
    CUdeviceptr start = 0, host = 0;
    size_t size = 0;
    int type = 0, device = 0, synchronous = 0;
    void *results[] = {&owner, &type, &start, &size, &host, &device, &synchronous};
    OBSERVE(cuPointerGetAttributes(COUNT_OF(attributes), attributes, results, address));
    printf("context %d, type %d, base %d, size %zu, host %d, device %d, synchronous %d\n",
           index_of(owner), type, start == base, size, host == address, device, synchronous);
}

void query_address(CUdeviceptr address, CUdeviceptr base)
{
    CUdeviceptr start = 0, mapped = 0;
    size_t range_size = 0, size = 0;
    unsigned flags = 0;
    query_attributes(address, base);
    OBSERVE(cuMemGetAddressRange_v2(&start, &range_size, address));
    OBSERVE(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address));
    OBSERVE(cuMemHostGetFlags(&flags, (void *)address));
    OBSERVE(cuMemHostGetDevicePointer_v2(&mapped, (void *)address, 0));
    if (size <= MiB) /* the driver gives the portable flag of a small block's chunk */
        flags &= ~CU_MEMHOSTALLOC_PORTABLE;
    printf("base %d, sizes %zu and %zu, flags %u, mapped %d\n", start == base, range_size, size,
           flags, mapped == address);
}

/* Past a block's end may lie another, unless the driver's rounding leaves a gap. */
void step_query(void)
{
    const struct block *block = random_block(VIRTUAL);
    if (!block)
        return;
    bool has_gap = block->kind == DEVICE && block->bytes % 512;
    size_t offset = has_gap && one_in(4) ? block->bytes : random_below(block->bytes);
    enter_any();
    query_address(block->address + offset, block->address);
}

static void read_buffer_id(CUdeviceptr address)
{
    static bool seen[MAX_BUFFER_IDS];
    unsigned long long id;
    MUST(cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address));
    CHECK(id < MAX_BUFFER_IDS);
    FACT("the id was seen before", seen[id]);
    seen[id] = true;
}

void step_identify(void)
{
    const struct block *block = random_block(REGISTERED);
    CUipcMemHandle handle;
    int on = 1, fd;
    if (!block)
        return;
    enter(block->context);
    switch (random_below(4)) {
    case 0:
        read_buffer_id(block->address);
        break;
    case 1:
        OBSERVE(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, block->address));
        break;
    case 2:
        OBSERVE(cuIpcGetMemHandle(&handle, block->address));
        break;
    default: /* only large blocks are sure to start a page */
        if (block->bytes > MiB &&
            OBSERVE(cuMemGetHandleForAddressRange(&fd, block->address, MiB,
                                                  CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0)))
            close(fd);
    }
}

void step_bad_arguments(void)
{
    static const size_t absurd[] = {(size_t)1 << 50, SIZE_MAX / 2, SIZE_MAX - 100, SIZE_MAX};
    size_t size = ONE_OF(absurd), pitch;
    CUdeviceptr address;
    CUarray array;
    CUmemGenericAllocationHandle physical;
    void *host;
    MUST(cuCtxSetCurrent(one_in(4) ? NULL : ONE_OF(contexts).handle));
    OBSERVE(cuMemAlloc_v2(&address, 0));
    OBSERVE(cuMemAlloc_v2(NULL, 4 * KiB));
    OBSERVE(cuMemAlloc_v2(&address, size));
    OBSERVE(cuMemAllocPitch_v2(&address, &pitch, size, 1000, 4));
    OBSERVE(cuMemAllocPitch_v2(&address, &pitch, 501, size, 4));
    OBSERVE(cuMemAllocPitch_v2(&address, &pitch, 501, 1, 3));
    OBSERVE(cuMemAllocPitch_v2(&address, NULL, 501, 1, 4));
    OBSERVE(cuMemAllocManaged(&address, 4 * KiB, 0));
    OBSERVE(cuMemAllocAsync(&address, size, NULL));
    OBSERVE(cuMemAllocHost_v2(&host, size));
    OBSERVE(cuMemAllocHost_v2(&host, 0));
    OBSERVE(cuMemHostAlloc(NULL, 4 * KiB, 0));
    OBSERVE(cuMemHostAlloc(&host, 4 * KiB, 256));
    OBSERVE(cuMemHostRegister_v2(NULL, 4 * KiB, 0));
    OBSERVE(cuMemHostRegister_v2(ONE_OF(ranges), 0, 0));
    OBSERVE(cuMemHostRegister_v2(ONE_OF(ranges), 4 * KiB, 256));
    OBSERVE(cuMemCreate(&physical, 2 * MiB, NULL, 0));
    OBSERVE(cuMemUnmap(4096, size));
    OBSERVE(cuArrayCreate_v2(&array, NULL));
    OBSERVE(cuMemGetInfo_v2(NULL, NULL));
    OBSERVE(cuMemFree_v2(0));
    OBSERVE(cuMemFreeHost(NULL));
    OBSERVE(cuMemcpy2D_v2(NULL));
    OBSERVE(cuPointerGetAttributes(1, NULL, NULL, 4096));
    OBSERVE(cuCtxDestroy_v2(NULL));
    OBSERVE(cuDevicePrimaryCtxReset_v2(99));
}

static CUresult free_wrongly(const struct block *block)
{
    CUdeviceptr inside = block->address + 2;
    if (block->kind == PINNED)
        return one_in(2) ? cuMemFreeHost((void *)inside) : cuMemFree_v2(block->address);
    if (block->kind == REGISTERED)
        return one_in(2) ? cuMemHostUnregister((void *)inside)
                         : cuMemFreeHost((void *)block->address);
    return one_in(2) ? cuMemFree_v2(inside) : cuMemHostUnregister((void *)block->address);
}

void step_bad_free(void)
{
    const struct block *block = random_block(ASYNC);
    if (block && !OBSERVE(free_wrongly(block)))
        tally.invalid_frees++;
}
