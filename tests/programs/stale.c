/* Copies and memsets on a freed block, or past a block's end. */
#include "tests/programs/kit.h"

static char host[8 * KiB];

static void try_every_way(CUdeviceptr at, size_t bytes)
{
    CUstream stream = side_stream();
    CUdeviceptr good = take(sizeof host);
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .srcPitch = bytes / 2,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = at,
                          .dstPitch = bytes / 2,
                          .WidthInBytes = bytes / 2,
                          .Height = 2};
    SAY("to it", cuMemcpyHtoD(at, host, bytes));
    SAY("from it", cuMemcpyDtoHAsync(host, at, bytes, stream));
    SAY("from it, on the device", cuMemcpyDtoD(good, at, bytes));
    SAY("peer", cuMemcpyPeer(at, ctx, good, ctx, bytes));
    SAY("rows", cuMemcpy2DUnaligned(&rows));
    SAY("memset", cuMemsetD8(at, 1, bytes));
    SAY("memset of words", cuMemsetD32Async(at, 1, bytes / 4, stream));
    SAY("memset of rows", cuMemsetD2D16(at, bytes / 2, 1, bytes / 4, 2));
    SAY("no bytes", cuMemcpyHtoD(at, host, 0));
    MUST(cuCtxSynchronize());
}

static void try_in_a_capture(CUdeviceptr at)
{
    CUstream stream = side_stream();
    CUgraph graph;
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    SAY("captured copy", cuMemcpyDtoDAsync(at, at + 64, 64, stream));
    SAY("captured memset", cuMemsetD8Async(at, 1, 64, stream));
    SAY("the capture", cuStreamEndCapture(stream, &graph));
}

/* It prints the same bare. The argument is the block's size. */
static void every_way(void)
{
    size_t bytes = strtoul(scenario_arguments[0], NULL, 10);
    take(sizeof host); /* the blocks for try_every_way must not land on the freed one */
    CUdeviceptr live = reused(bytes), freed = take(bytes + 4 * MiB);
    puts("to the end");
    try_every_way(live + bytes - 64, 64);
    puts("past the end");
    try_every_way(live + bytes - 56, 64);
    MUST(cuMemFree(freed));
    puts("freed");
    try_every_way(freed, 64);
    puts("inside a freed block");
    try_every_way(freed + MiB, 64);
    try_in_a_capture(freed);
}

static void pinned(void)
{
    char *block;
    CUdeviceptr device = take(8 * KiB);
    MUST(cuMemAllocHost((void **)&block, 5000));
    SAY("past the end", cuMemcpyHtoD(device, block + 4000, 1004));
    MUST(cuMemFreeHost(block));
    SAY("memset of a freed one", cuMemsetD8((CUdeviceptr)block, 0, 8));
}

static void three_lines(void)
{
    CUdeviceptr block;
    MUST(cuMemAlloc(&block, 1000));                                         /* ALLOCATED */
    CHECK(cuMemcpyHtoD(block + 990, host, 11) == CUDA_ERROR_INVALID_VALUE); /* PASSED */
    MUST(cuMemFree(block));                                                 /* FREED */
    CHECK(cuMemsetD8(block + 16, 0, 8) == CUDA_ERROR_INVALID_VALUE);        /* USED */
}

const struct scenario SCENARIOS[] = {
    {"every_way", every_way}, {"pinned", pinned}, {"three_lines", three_lines}, {NULL, NULL}};
