/* What recent and future drivers add. The simulator must be set to a version that has it. */
#include "tests/sim/api.h"

#include "tests/programs/kit.h"

#include <dlfcn.h>

static CUdeviceptr take_8_mib(void)
{
    CUdeviceptr address;
    MUST(cuMemAlloc_v2(&address, 8 * MiB));
    return address;
}

static CUcontext make_green(CUgreenCtx *green)
{
    _Alignas(16) char resource[512];
    CUdevResourceDesc description;
    CUcontext context;
    MUST(cuDeviceGetDevResource(0, (CUdevResource *)resource, (CUdevResourceType)1));
    MUST(cuDevResourceGenerateDesc(&description, (CUdevResource *)resource, 1));
    MUST(cuGreenCtxCreate(green, description, 0, 1));
    MUST(cuCtxFromGreenCtx(&context, *green));
    return context;
}

/* The green context holds the last reference to the primary one. */
static void green_context_ends_the_primary(void)
{
    CUgreenCtx green;
    cycle(8 * MiB);
    MUST(cuCtxSetCurrent(make_green(&green)));
    take_8_mib();
    MUST(cuDevicePrimaryCtxRelease_v2(0));
    CHECK_EQUAL(stats(0).reserved_bytes, 16 * MiB);
    MUST(cuGreenCtxDestroy(green));
    CHECK_EQUAL(stats(0).reserved_bytes, 0);
}

static void green_context_ends_its_capture(void)
{
    CUgreenCtx green;
    MUST(cuCtxSetCurrent(make_green(&green)));
    MUST(cuStreamBeginCapture_v2(side_stream(), CU_STREAM_CAPTURE_MODE_RELAXED));
    MUST(cuGreenCtxDestroy(green));
    MUST(cuCtxSetCurrent(ctx));
    cycle(8 * MiB);
    CHECK_EQUAL(stats(0).idle_bytes, 8 * MiB);
}

static void checkpoint(void)
{
    cycle(8 * MiB);
    MUST(cuCheckpointProcessLock(getpid(), NULL));
    CHECK_EQUAL(stats(0).reserved_bytes, 0);
    MUST(cuCheckpointProcessUnlock(getpid(), NULL));
    cycle(8 * MiB);
    CHECK_EQUAL(stats(0).idle_bytes, 8 * MiB);
}

/* With two devices. */
static void locality_domain(void)
{
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = (CUmemLocationType)LOCALITY_DOMAIN, .id = 3 << 8 | 1}};
    MUST(cuMemCreate(&handle, 2 * MiB, &properties, 0));
    CHECK_EQUAL(stats(1).live_bytes, 2 * MiB);
}

/* With a LIMIT of 1 MiB, which is for the device alone. */
static void host_pool(void)
{
    CUmemLocation host = {.type = (CUmemLocationType)ON_THE_HOST};
    CUmemoryPool pools[2];
    CUdeviceptr address;
    MUST(cuMemPoolCreate(&pools[0], &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                      .location = host}));
    MUST(cuMemGetDefaultMemPool(&pools[1], &host, CU_MEM_ALLOCATION_TYPE_PINNED));
    for (int i = 0; i < 2; i++)
        MUST(cuMemAllocFromPoolAsync(&address, 8 * MiB, pools[i], NULL));
    CHECK_EQUAL(stats(0).live_bytes, 0);
    CHECK_EQUAL(stats(CUPOOL_HOST).live_bytes, 16 * MiB);
}

static void free_inside_the_capture(CUstream stream, CUdeviceptr block)
{
    CUgraph graph;
    MUST(cuMemFree_v2(block));
    MUST(cuStreamEndCapture(stream, &graph));
}

static void future_function(void)
{
    __typeof__(cuStreamBeginFutureCapture) *begin;
    CUstream stream = side_stream();
    if (strcmp(scenario_arguments[0], "dlsym") == 0)
        begin = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamBeginFutureCapture");
    else
        MUST(cuGetProcAddress_v2("cuStreamBeginFutureCapture", (void **)&begin, 14000, 0, NULL));
    cycle(8 * MiB);
    CUdeviceptr block = take_8_mib();
    CHECK_EQUAL(stats(0).hits, 1);
    MUST(begin(stream, 1, 2, 3, 4, 5, 6, 7, 8, 36));
    free_inside_the_capture(stream, block);
}

/* With libfuture.so loaded. */
static void future_import(void)
{
    CUresult (*begin)(CUstream) = dlsym(RTLD_DEFAULT, "begin_future_capture");
    CUstream stream = side_stream();
    CUdeviceptr block = take_8_mib();
    MUST(begin(stream));
    free_inside_the_capture(stream, block);
}

const struct scenario SCENARIOS[] = {
    {"green_context_ends_the_primary", green_context_ends_the_primary},
    {"green_context_ends_its_capture", green_context_ends_its_capture},
    {"checkpoint", checkpoint},
    {"locality_domain", locality_domain},
    {"host_pool", host_pool},
    {"future_function", future_function},
    {"future_import", future_import},
    {NULL, NULL},
};
