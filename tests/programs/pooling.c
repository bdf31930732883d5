/* What the cache serves, and how much it keeps. */
#include "tests/programs/kit.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>

static void reuse(void)
{
    CUdeviceptr first = cycle(16 * MiB), address;
    size_t pitch;
    void *host;
    for (int i = 0; i < 100; i++) {
        CHECK_EQUAL(cycle(16 * MiB), first);
        MUST(cuMemAllocPitch(&address, &pitch, 5000, 1001, 4));
        CHECK_EQUAL(pitch, 5120);
        MUST(cuMemFree(address));
        MUST(i % 2 ? cuMemHostAlloc(&host, 300001, 0) : cuMemAllocHost(&host, 300001));
        MUST(cuMemFreeHost(host));
    }
    CHECK_EQUAL(stats(CUPOOL_ALL).misses, 3);
    CHECK_EQUAL(stats(CUPOOL_ALL).hits, 298);
    if (on_simulator())
        CHECK_EQUAL(driver_calls("cuMemFree_v2") + driver_calls("cuMemFreeHost"), 0);
}

static void best_fit(void)
{
    CUdeviceptr large = take(32 * MiB), medium = take(20 * MiB);
    MUST(cuMemFree(medium));
    MUST(cuMemFree(large));
    CHECK_EQUAL(take(16 * MiB), medium);
    CHECK(take(14 * MiB) != large);
    CHECK_EQUAL(take(15 * MiB), large);
}

static void pinned_flags(void)
{
    void *plain, *combined;
    MUST(cuMemHostAlloc(&plain, 4 * MiB, 0));
    MUST(cuMemFreeHost(plain));
    MUST(cuMemHostAlloc(&combined, 4 * MiB, CU_MEMHOSTALLOC_WRITECOMBINED));
    CHECK(combined != plain);
}

static void pinned_rounds(void)
{
    size_t sizes[] = {64, 32000000};
    CUdeviceptr device = take(sizes[1]);
    for (int i = 0; i < 4000; i++) {
        unsigned char *host;
        MUST(cuMemHostAlloc((void **)&host, sizes[i / 2000], 0));
        host[0] = (unsigned char)i;
        MUST(cuMemcpyHtoD(device, host, 64));
        MUST(cuMemFreeHost(host));
        CHECK_EQUAL(first_byte(device), i % 256);
    }
    CHECK_EQUAL(stats(CUPOOL_HOST).misses, 2);
    void *large;
    size_t bytes = GiB + GiB / 10, before = stats(CUPOOL_HOST).reserved_bytes;
    MUST(cuMemHostAlloc(&large, bytes, 0));
    CHECK(stats(CUPOOL_HOST).reserved_bytes - before < bytes + 2 * MiB);
}

/* Prints what is idle after eight blocks of 4 MiB and one of 16 MiB, of each kind. */
static void idle_after_frees(void)
{
    CUdeviceptr device[9];
    void *host[9];
    for (int i = 0; i < 9; i++) {
        device[i] = take(i ? 4 * MiB : 16 * MiB);
        MUST(cuMemHostAlloc(&host[i], i ? 4 * MiB : 16 * MiB, 0));
    }
    for (int i = 0; i < 9; i++) {
        MUST(cuMemFree(device[i]));
        MUST(cuMemFreeHost(host[i]));
    }
    printf("%zu %zu\n", (size_t)stats(0).idle_bytes / MiB,
           (size_t)stats(CUPOOL_HOST).idle_bytes / MiB);
}

static void automatic_cap(void)
{
    size_t quarter = (free_bytes() + driver_used_bytes(0)) / 4;
    for (size_t bytes = 2 * MiB; bytes < 900 * MiB; bytes += bytes / 8) {
        cycle(bytes);
        CHECK(stats(0).idle_bytes <= quarter);
        CHECK(stats(0).idle_bytes <= stats(0).peak_live_bytes + GiB + 2 * MiB);
    }
    CHECK(stats(0).idle_bytes > quarter / 100);
}

/* With MAX_SLACK=10M. */
static void slack(void)
{
    CUdeviceptr blocks[4];
    for (int i = 0; i < 4; i++)
        blocks[i] = take(20 * MiB);
    for (int i = 0; i < 4; i++)
        MUST(cuMemFree(blocks[i]));
    for (int i = 0; i < 4; i++)
        take(16 * MiB);
    CHECK_EQUAL(stats(0).hits, 2);
}

/* With MAX_SLACK=0. */
static void no_slack(void)
{
    for (int i = 0; i < 10; i++)
        cycle(100000);
    CHECK_EQUAL(stats(0).hits, 9);
    CHECK_EQUAL(stats(0).reserved_bytes, 100352);
}

static bool nothing_is_idle(void)
{
    return stats(CUPOOL_ALL).reserved_bytes == stats(CUPOOL_ALL).live_bytes;
}

static void leave_blocks_idle(void)
{
    void *host;
    MUST(cuMemHostAlloc(&host, 8 * MiB, 0));
    MUST(cuMemFreeHost(host));
    cycle(64 * MiB);
}

static void decay(void)
{
    uint64_t before = on_simulator() ? driver_used_bytes(0) : 0;
    CUcontext other;
    cuDevicePrimaryCtxRetain(&other, 1); /* if there is a second device */
    leave_blocks_idle();
    CHECK(eventually(nothing_is_idle));
    CHECK(!on_simulator() || driver_used_bytes(0) == before);
}

static void no_decay_while_busy(void)
{
    CUstream stream = side_stream();
    size_t before = free_bytes();
    cycle(64 * MiB);
    MUST(spin(stream, 1000));
    usleep(600000);
    CHECK_EQUAL(stats(0).idle_bytes, 64 * MiB);
    CHECK_EQUAL(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    while (!nothing_is_idle())
        CHECK(!on_simulator() || free_bytes() == before);
}

/* Where the library may not free unasked, and DECAY is short. */
static void decay_in_frees(void)
{
    CUdeviceptr kept = take(2 * MiB);
    leave_blocks_idle();
    usleep(400000);
    CHECK_EQUAL(stats(CUPOOL_ALL).idle_bytes, 72 * MiB);
    MUST(cuMemFree(kept));
    CHECK_EQUAL(stats(CUPOOL_ALL).idle_bytes, 2 * MiB);
}

static bool capture_is_saved(void)
{
    glob_t found;
    bool saved = glob("cupool.*.json", 0, NULL, &found) == 0;
    globfree(&found);
    return saved;
}

static void signal_flushes(void)
{
    leave_blocks_idle();
    take(2 * MiB);
    raise(SIGUSR2);
    CHECK(eventually(nothing_is_idle));
    CHECK(eventually(capture_is_saved));
    raise(SIGKILL);
}

/* With LIMIT=64M. */
static void limit(void)
{
    CUdeviceptr address, held = take(40 * MiB);
    size_t available, total, pitch;
    MUST(cuMemGetInfo(&available, &total));
    CHECK_EQUAL(total, 64 * MiB);
    CHECK_EQUAL(available, 24 * MiB);
    CHECK_EQUAL(cuMemAlloc(&address, 24 * MiB + 1), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(cuMemAllocAsync(&address, 25 * MiB, NULL), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(cuMemAllocPitch(&address, &pitch, 4, 1000000, 4), CUDA_ERROR_OUT_OF_MEMORY);
    cycle(24 * MiB);
    MUST(cuMemFree(held));
    take(64 * MiB);
    CHECK_EQUAL(stats(0).reserved_bytes, 64 * MiB);
    CHECK_EQUAL(free_bytes(), 0);
}

static void interface(void)
{
    struct cupool_stats now;
    CUdeviceptr address;
    leave_blocks_idle();
    take(1000);
    now = stats(0);
    CHECK(now.live_bytes == 1000 && now.live_blocks == 1 && now.peak_live_bytes == 64 * MiB);
    CHECK(now.idle_bytes == 64 * MiB && now.idle_blocks == 1 && now.misses == 2);
    CHECK(now.reserved_bytes == 64 * MiB + 1024 && now.limit_bytes == CUPOOL_UNLIMITED);
    CHECK_EQUAL(cupool_trim(0), 0);
    CHECK_EQUAL(stats(CUPOOL_ALL).idle_bytes, 8 * MiB);
    CHECK_EQUAL(cupool_trim(CUPOOL_HOST), 0);
    CHECK_EQUAL(stats(CUPOOL_ALL).idle_bytes, 0);

    CHECK_EQUAL(cupool_set_limit(0, MiB), 0);
    CHECK_EQUAL(stats(0).limit_bytes, MiB);
    CHECK_EQUAL(cuMemAlloc(&address, MiB), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(cupool_set_limit(CUPOOL_ALL, CUPOOL_UNLIMITED), 0);
    CHECK_EQUAL(cupool_set_max_cached(CUPOOL_ALL, 0), 0);
    leave_blocks_idle();
    CHECK_EQUAL(stats(CUPOOL_ALL).idle_bytes, 0);

    errno = EDOM;
    CHECK_EQUAL(cupool_snapshot("moment.json"), 0);
    CHECK_EQUAL(cupool_snapshot("absent/moment.json"), ENOENT);
    CHECK_EQUAL(cupool_trim(-3), EINVAL);
    CHECK_EQUAL(cupool_set_limit(CUPOOL_HOST, 1), EINVAL);
    CHECK_EQUAL(cupool_get_stats(0, NULL, 8), EINVAL);
    CHECK_EQUAL(errno, EDOM);
    now.live_blocks = 77; /* a program built when the struct had one field */
    CHECK(cupool_get_stats(0, &now, sizeof now.live_bytes) == 0 && now.live_blocks == 77);
    CHECK(cupool_check() == NULL);
}

const struct scenario SCENARIOS[] = {
    {"reuse", reuse},
    {"best_fit", best_fit},
    {"pinned_flags", pinned_flags},
    {"pinned_rounds", pinned_rounds},
    {"idle_after_frees", idle_after_frees},
    {"automatic_cap", automatic_cap},
    {"slack", slack},
    {"no_slack", no_slack},
    {"decay", decay},
    {"no_decay_while_busy", no_decay_while_busy},
    {"decay_in_frees", decay_in_frees},
    {"signal_flushes", signal_flushes},
    {"limit", limit},
    {"interface", interface},
    {NULL, NULL},
};
