/* No out-of-memory that the bare program lacks. The simulated device has 1 GiB. */
#include "tests/programs/kit.h"

/* Fills the device but for the room that a call needs, and lets the cache have that room. */
static void crowd(size_t room)
{
    cycle(room);
    CHECK_EQUAL(stats(0).idle_bytes, room);
    rival_takes(0, (int64_t)(GiB - driver_used_bytes(0)));
}

static CUresult take_device(void)
{
    CUdeviceptr address;
    return cuMemAlloc(&address, 30 * MiB);
}

static CUresult take_pitched(void)
{
    CUdeviceptr address;
    size_t pitch;
    return cuMemAllocPitch(&address, &pitch, 4000, 4000, 4);
}

static CUresult take_async(void)
{
    CUdeviceptr address;
    return cuMemAllocAsync(&address, 30 * MiB, NULL);
}

static CUresult take_virtual(void)
{
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    return cuMemCreate(&handle, 30 * MiB, &properties, 0);
}

static CUresult take_array(void)
{
    CUarray array;
    return cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){2048, 2048, CU_AD_FORMAT_FLOAT, 1});
}

static CUresult take_context(void)
{
    CUcontext context;
    return create_context(&context, 0);
}

static CUresult take_module(void)
{
    CUmodule module;
    return cuModuleLoadData(&module, ".version 7.0");
}

static CUresult take_stream(void)
{
    CUstream stream;
    return cuStreamCreate(&stream, 0);
}

static CUgraph graph;

static CUresult take_graph(void)
{
    CUgraphExec executable;
    return cuGraphInstantiateWithFlags(&executable, graph, 0);
}

static CUresult take_launch(void)
{
    driver_fails("cuLaunchKernel", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    return spin(NULL, 0);
}

static CUresult take_pinned(void)
{
    void *host;
    driver_fails("cuMemHostAlloc", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    return cuMemHostAlloc(&host, MiB, 0);
}

static void flush_for(void)
{
    static const struct {
        const char *name;
        CUresult (*call)(void);
    } takers[] = {{"device", take_device},   {"pitched", take_pitched}, {"async", take_async},
                  {"virtual", take_virtual}, {"array", take_array},     {"context", take_context},
                  {"module", take_module},   {"stream", take_stream},   {"graph", take_graph},
                  {"launch", take_launch},   {"pinned", take_pinned}};
    CUstream stream = side_stream();
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(spin(stream, 0));
    MUST(cuStreamEndCapture(stream, &graph));
    crowd(100 * MiB);
    for (size_t i = 0; i < sizeof takers / sizeof *takers; i++)
        if (strcmp(takers[i].name, scenario_arguments[0]) == 0)
            MUST(takers[i].call());
    CHECK_EQUAL(stats(0).idle_bytes, 0);
}

static void flush_during_capture(void)
{
    CUstream stream = side_stream();
    crowd(100 * MiB);
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    MUST(take_device());
    MUST(cuStreamEndCapture(stream, &graph));
}

static void exact_size_last(void)
{
    driver_fails("cuMemAlloc_v2", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    take(100000);
    CHECK_EQUAL(stats(0).reserved_bytes, 100352);
}

static void real_failure_is_passed_on(void)
{
    driver_fails("cuMemAlloc_v2", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(take_device(), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(driver_calls("cuMemAlloc_v2"), 1);
}

/* Also for a real device. */
static void most_of_the_device(void)
{
    size_t before = free_bytes(), part = before / 5;
    CUdeviceptr parts[4];
    for (int i = 0; i < 4; i++)
        parts[i] = take(part);
    for (int i = 0; i < 4; i++)
        MUST(cuMemFree(parts[i]));
    CHECK_EQUAL(free_bytes(), before);
    cycle(before - before / 50);
    cycle(part);
    take(before - part - before / 25);
    MUST(take_context());
}

static void headroom(void)
{
    CUdeviceptr blocks[100];
    for (int i = 0; i < 100; i++)
        blocks[i] = take(10 * MiB);
    for (int i = 0; i < 20; i++) {
        MUST(cuMemFree(blocks[i]));
        CHECK(!stats(0).idle_bytes || driver_used_bytes(0) <= GiB - GiB / 20);
    }
    CHECK(stats(0).idle_bytes >= 100 * MiB);
    take(60 * MiB);
    CHECK(driver_used_bytes(0) <= GiB - GiB / 20);
}

static bool nothing_is_idle(void)
{
    return !stats(0).idle_bytes;
}

static void rival_needs_room(void)
{
    crowd(100 * MiB);
    CHECK(eventually(nothing_is_idle));
}

/* One reused block from each of the driver's chunks would keep them all. */
static void scattered_small_blocks(void)
{
    enum { CHUNKS = 100, PER_CHUNK = 32 };
    static CUdeviceptr blocks[CHUNKS * PER_CHUNK];
    for (int i = 0; i < CHUNKS * PER_CHUNK; i++)
        blocks[i] = take(64 * KiB);
    for (int i = 0; i < CHUNKS * PER_CHUNK; i++)
        MUST(cuMemFree(blocks[i % CHUNKS * PER_CHUNK + i / CHUNKS]));
    for (int i = 0; i < CHUNKS; i++)
        take(64 * KiB);
    take(980 * MiB);
}

static void stream_of_another_device(void)
{
    CUcontext second;
    CUdeviceptr address;
    MUST(create_context(&second, 1));
    CUstream stream = side_stream();
    cycle(200 * MiB);
    MUST(cuCtxSetCurrent(ctx));
    MUST(cuMemAllocAsync(&address, 900 * MiB, stream));
}

const struct scenario SCENARIOS[] = {
    {"flush_for", flush_for},
    {"flush_during_capture", flush_during_capture},
    {"exact_size_last", exact_size_last},
    {"real_failure_is_passed_on", real_failure_is_passed_on},
    {"most_of_the_device", most_of_the_device},
    {"headroom", headroom},
    {"rival_needs_room", rival_needs_room},
    {"scattered_small_blocks", scattered_small_blocks},
    {"stream_of_another_device", stream_of_another_device},
    {NULL, NULL},
};
