/* Programs that go past the tracker's limits, or on for very long. */
#include "tests/stress/support.h"

#include <inttypes.h>

#define LIVE_BLOCKS 256
#define SITE_BYTES 100

/* Two calls on each level, so each number has a stack of its own. Every thousandth leaks. */
static void allocate_by_path(uint64_t number, uint64_t path)
{
    CUdeviceptr address;
    if (path == 1) {
        MUST(cuMemAlloc(&address, SITE_BYTES));
        if (number % 1000)
            MUST(cuMemFree(address));
        return;
    }
    if (path % 2) {
        allocate_by_path(number, path / 2);
        return;
    }
    allocate_by_path(number, path / 2);
}

/* callsites COUNT */
static void callsites(void)
{
    for (uint64_t number = 0; number < number_argument(0); number++)
        allocate_by_path(number, number + 1);
    check_invariants();
}

static uint64_t resident_kib(void)
{
    char text[128];
    FILE *file = fopen("/proc/self/statm", "re");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtoull(strchr(text, ' '), NULL, 10) * (uint64_t)getpagesize() / KiB;
}

/* All else that the library keeps a record of. */
static void *make_and_end_objects(void *unused)
{
    CUcontext context;
    CUdeviceptr address;
    CUgraph graph;
    void *pinned, *range = host_pages(KiB);
    MUST(create_context(&context, 0));
    CUstream stream = side_stream();
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphDestroy(graph));
    MUST(cuMemAllocHost(&pinned, KiB));
    MUST(cuMemFreeHost(pinned));
    MUST(cuMemHostRegister(range, KiB, 0));
    MUST(cuMemHostUnregister(range));
    CHECK_EQUAL(cuMemAlloc(&address, (size_t)1 << 50), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(cuMemFree(cycle(KiB)), CUDA_ERROR_INVALID_VALUE);
    MUST(cuCtxDestroy(context));
    munmap(range, KiB);
    return unused;
}

/* calls COUNT: prints the resident KiB after each tenth of that many allocations and frees. */
static void calls(void)
{
    static CUdeviceptr live[LIVE_BLOCKS];
    uint64_t rounds = number_argument(0) / 2;
    for (uint64_t round = 1; round <= rounds; round++) {
        CUdeviceptr *slot = &live[random_below(LIVE_BLOCKS)];
        MUST(cuMemFree(*slot));
        *slot = take(1 + random_below(one_in(8) ? 8 * MiB : 64 * KiB));
        if (round % 1000 == 0)
            run_threads(1, make_and_end_objects);
        if (round % (rounds / 10) == 0)
            printf("%" PRIu64 "\n", resident_kib());
    }
    check_invariants();
}

const struct scenario SCENARIOS[] = {{"callsites", callsites}, {"calls", calls}, {NULL, NULL}};
