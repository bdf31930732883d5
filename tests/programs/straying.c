/* Stray writes, for the guard to find. */
#include "tests/programs/kit.h"

#include <sys/syscall.h>

static const char POKE_PTX[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                               ".visible .entry poke(.param .u64 address) {\n"
                               ".reg .u64 a; ld.param.u64 a, [address];\n"
                               "st.global.u8 [a], 0; ret; }\n";

static CUfunction poke_kernel(void)
{
    static CUfunction kernel;
    CUmodule module;
    if (!kernel) {
        MUST(cuModuleLoadData(&module, POKE_PTX));
        MUST(cuModuleGetFunction(&kernel, module, "poke"));
    }
    return kernel;
}

/* Writes one byte. A macro, so that the launch has its caller's line. */
#define POKE(stream, at)                                                                           \
    MUST(cuLaunchKernel(poke_kernel(), 1, 1, 1, 1, 1, 1, 0, stream,                                \
                        (void *[]){&(CUdeviceptr){at}}, NULL))

static bool is(int argument, const char *word)
{
    return strcmp(scenario_arguments[argument], word) == 0;
}

static long number(int argument)
{
    return strtol(scenario_arguments[argument], NULL, 10);
}

static CUdeviceptr allocate(void)
{
    CUdeviceptr address;
    size_t bytes = (size_t)number(1), pitch;
    if (is(0, "pinned"))
        MUST(cuMemAllocHost((void **)&address, bytes)); /* MADE pinned */
    else if (is(0, "pitched"))
        MUST(cuMemAllocPitch(&address, &pitch, 500, bytes / 512, 4)); /* MADE pitched */
    else
        MUST(cuMemAlloc(&address, bytes)); /* MADE device */
    return address;
}

static void release(CUdeviceptr address)
{
    MUST(is(0, "pinned") ? cuMemFreeHost((void *)address) : cuMemFree(address)); /* FREED */
}

/* KIND BYTES OFFSET live|freed WHEN raw|exit. A raw ending brings no further check. */
static void one_byte(void)
{
    CUdeviceptr address = allocate();
    if (is(3, "freed"))
        release(address);
    MUST(spin(NULL, 0));
    POKE(NULL, address + (CUdeviceptr)number(2)); /* POKED */
    if (is(4, "free"))
        release(address);
    while (!is(4, "wait") && !is(4, "free") && cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY)
        continue;
    if (is(4, "reuse"))
        CHECK(allocate() == address);
    if (is(4, "wait") && usleep(300000) == 0) /* for a check to fall due */
        MUST(cuCtxSynchronize());
    if (is(4, "trim"))
        CHECK(cupool_trim(CUPOOL_ALL) == 0);
    if (is(4, "context"))
        MUST(cuDevicePrimaryCtxReset(0));
    if (is(4, "exit") || is(5, "exit"))
        exit(0);
    syscall(SYS_exit_group, 0);
}

static void whole_blocks(void)
{
    CUdeviceptr live = take(1000), freed = cycle(3 * MiB);
    MUST(store(NULL, live - 8, 1100, 0, 0));
    MUST(store(NULL, freed + 4, 3 * MiB - 4, 0, 0));
}

static void from_the_host(void)
{
    char *address = (char *)allocate();
    address[number(1)] = 0;
    release((CUdeviceptr)address);
}

static void from_a_graph(void)
{
    CUstream stream = side_stream();
    CUgraph graph;
    CUgraphExec executable;
    CUdeviceptr address = take(MiB);
    poke_kernel();
    cycle(MiB); /* whose paint may be put off until the capture */
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    POKE(stream, address + 100);
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(cuGraphLaunch(executable, stream));
    MUST(cuMemFree(address));
    CHECK(take(MiB) != address);
    MUST(cuGraphLaunch(executable, stream)); /* REPLAYED */
    MUST(cuCtxSynchronize());
}

/* The first kernel waits for the second. */
static void two_at_once(void)
{
    CUdeviceptr flag = take(8), address = take(100);
    CUstream first = side_stream(), second = side_stream();
    poke_kernel();
    MUST(store(first, flag, 8, 0, 0));
    MUST(await(first, flag, 1));
    POKE(second, address + 100);
    MUST(store(second, flag, 4, 1, 0));
    CHECK(holds_words(flag + 4, 4, 0));
}

/* Every byte of every block is written, and the zones do not show. */
static void correct(void)
{
    for (size_t i = 0; i < 300; i++) {
        size_t bytes = 1 + i * i * 37 % (2 * MiB), size;
        CUdeviceptr address = take(bytes), base;
        MUST(cuMemsetD8(address, 1, bytes));
        POKE(NULL, address + bytes - 1);
        MUST(cuMemGetAddressRange(&base, &size, address + bytes / 2));
        CHECK(base == address && size == bytes && address % 512 == 0);
        MUST(cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address));
        CHECK(base == address && cuMemFree(address - 512) != CUDA_SUCCESS);
        MUST(cuMemFree(address));
    }
    CHECK(stats(0).hits > 0 && !cupool_check());
}

/* With FREE=fence. The first kernel ends only once the host has got past the free and the reuse. */
static void ahead_of_the_gpu(void)
{
    volatile uint32_t *flag;
    CUdeviceptr data = take(MiB), wrong = take(4), other = take(MiB);
    CUstream first = side_stream(), second = side_stream();
    MUST(cuMemAllocHost((void **)&flag, 8));
    flag[0] = flag[1] = 0;
    MUST(store(first, wrong, 4, 0, 0));
    MUST(store(first, data, MiB, 7, 0));
    MUST(verify(first, data, MiB, 7, wrong));
    MUST(await(first, (CUdeviceptr)flag, 1));
    MUST(verify(first, data, MiB, 7, wrong));
    MUST(cuMemFree(other));
    MUST(cuMemFree(data));
    CHECK(take(MiB) == data);
    MUST(store(second, data, MiB, 9, 0));
    set_flag(flag, 1);
    CHECK(holds_words(data, MiB, 9) && holds_words(wrong, 4, 0) && !flag[1]);
}

/* Each round's damage is read long after its block has gone to another owner. */
static void in_later_lives(void)
{
    CUdeviceptr spoilt, stale;
    MUST(cuMemAlloc(&spoilt, 900)); /* SPOILT */
    MUST(cuMemAlloc(&stale, 800));  /* STALE */
    POKE(NULL, spoilt + 901);
    MUST(cuMemFree(spoilt));
    MUST(cuMemFree(stale)); /* GONE */
    POKE(NULL, stale + 3);
    for (long i = 0; i < number(0); i++) {
        CUdeviceptr first = take(1000), second = take(1000);
        MUST(store(NULL, first, 1000, 0, 0));
        MUST(cuMemFree(first));
        MUST(cuMemFree(second));
    }
}

/* The next launch in the block's own context is not the one to blame. */
static void from_a_peer(void)
{
    CUcontext peer;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr address = allocate() + (CUdeviceptr)number(1);
    MUST(create_context(&peer, 1));
    if (is(0, "device"))
        MUST(cuCtxEnablePeerAccess(ctx, 0));
    MUST(cuModuleLoadData(&module, POKE_PTX));
    MUST(cuModuleGetFunction(&kernel, module, "poke"));
    MUST(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address}, NULL));
    MUST(cuCtxSetCurrent(ctx));
    MUST(spin(NULL, 0));
}

static void short_of_memory(void)
{
    for (int i = 0; i < 8; i++)
        cycle(24 * MiB);
    CHECK_EQUAL(stats(0).hits, 0);
    take(48 * MiB);
}

static void sharing(void)
{
    CUipcMemHandle handle;
    puts(err(cuIpcGetMemHandle(&handle, take(MiB))));
}

const struct scenario SCENARIOS[] = {{"one_byte", one_byte},
                                     {"whole_blocks", whole_blocks},
                                     {"from_the_host", from_the_host},
                                     {"from_a_graph", from_a_graph},
                                     {"two_at_once", two_at_once},
                                     {"correct", correct},
                                     {"from_a_peer", from_a_peer},
                                     {"ahead_of_the_gpu", ahead_of_the_gpu},
                                     {"in_later_lives", in_later_lives},
                                     {"sharing", sharing},
                                     {"short_of_memory", short_of_memory},
                                     {0}};
