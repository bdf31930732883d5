/* Correct programs with a kernel that waits for the host or for a later launch, and others that the
 * library must neither hold up nor keep memory from. */
#include "tests/programs/framework.h"
#include "tests/programs/kit.h"

#include <signal.h>
#include <stdatomic.h>

static volatile uint32_t *flag;
static CUstream waiting_stream, setting_stream;

static void prepare(void)
{
    MUST(cuMemHostAlloc((void **)&flag, 8, CU_MEMHOSTALLOC_DEVICEMAP));
    flag[0] = flag[1] = 0;
    waiting_stream = side_stream();
    setting_stream = side_stream();
    MUST(await(waiting_stream, (uintptr_t)flag, 0)); /* loading a kernel waits for the GPU */
    MUST(store(setting_stream, (uintptr_t)flag, 4, 0, 0));
    MUST(cuCtxSynchronize());
}

static void start_waiting(void)
{
    MUST(await(waiting_stream, (uintptr_t)flag, flag[0] + 1));
}

static void end_waiting(void)
{
    MUST(store(setting_stream, (uintptr_t)flag, 4, flag[0] + 1, 0));
    MUST(cuStreamSynchronize(waiting_stream));
    MUST(cuStreamSynchronize(setting_stream));
    CHECK_EQUAL(flag[1], 0);
}

/* For as many seconds as the argument says, with blocks always falling due. */
static void handshake(void)
{
    enum { BATCH = 16 };
    CUdeviceptr blocks[BATCH];
    unsigned pairs = 0;
    prepare();
    for (time_t end = time(NULL) + strtol(scenario_arguments[0], NULL, 10); time(NULL) <= end;
         pairs++) {
        bool refill = !stats(0).idle_blocks;
        for (int i = 0; refill && i < BATCH; i++)
            blocks[i] = take(4 * MiB);
        for (int i = 0; refill && i < BATCH; i++)
            MUST(cuMemFree(blocks[i]));
        start_waiting();
        end_waiting();
        usleep(pairs % 300);
    }
    printf("%u pairs, %d blocks decayed\n", pairs, (int)(stats(0).misses - stats(0).idle_blocks));
    CHECK(stats(0).misses > BATCH);
}

static atomic_bool about_to_free;

static void pause_before_the_free(void)
{
    about_to_free = true;
    usleep(100000);
}

static bool is_about_to_free(void)
{
    return about_to_free;
}

/* The kernel is launched after the library saw the GPU idle, and before its free. */
static void launch_in_the_gap(void)
{
    prepare();
    driver_runs_before("cuMemFree_v2", pause_before_the_free);
    cycle(4 * MiB);
    CHECK(eventually(is_about_to_free));
    start_waiting();
    usleep(200000);
    end_waiting();
}

/* It fits beside the idle block, but only in the device's headroom. */
static void nearly_full(void)
{
    prepare();
    size_t before = free_bytes();
    cycle(before / 64);
    start_waiting();
    take(before - before / 32);
    end_waiting();
}

static void more_than_there_is(void)
{
    CUdeviceptr address;
    prepare();
    size_t before = free_bytes();
    cycle(before / 64);
    cycle(KiB);
    start_waiting();
    CHECK_EQUAL(cuMemAlloc(&address, before + 8 * MiB), CUDA_ERROR_OUT_OF_MEMORY);
    end_waiting();
}

static void *free_block(void *address)
{
    MUST(cuMemFree((CUdeviceptr)address));
    return NULL;
}

static void release_during_a_free(void)
{
    CUcontext again;
    prepare();
    void *block = (void *)take(8 * MiB);
    start_waiting();
    pthread_t freer = in_thread(free_block, block);
    usleep(100000);
    MUST(cuDevicePrimaryCtxRetain(&again, 0));
    MUST(cuDevicePrimaryCtxRelease(0));
    set_flag(flag, flag[0] + 1);
    pthread_join(freer, NULL);
    CHECK_EQUAL(flag[1], 0);
}

static bool nothing_is_idle(void)
{
    return !stats(0).idle_bytes;
}

/* With SIGNAL=USR2 and DECAY=off. */
static void signal_while_waiting(void)
{
    prepare();
    cycle(8 * MiB);
    start_waiting();
    raise(SIGUSR2);
    usleep(50000);
    end_waiting();
    CHECK(eventually(nothing_is_idle));
}

/* With FREE=fence. A network card is about to write to the block. */
static void range_of_a_reused_block(void)
{
    CUstream stream = side_stream();
    CUdeviceptr old = take(8 * MiB), base;
    MUST(store(stream, old, 4, 1, 200));
    MUST(cuMemFree(old));
    CHECK_EQUAL(take(8 * MiB), old);
    CHECK_EQUAL(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    if (scenario_arguments[0])
        MUST(cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, old));
    else
        MUST(cuMemGetAddressRange(&base, NULL, old));
    CHECK_EQUAL(cuStreamQuery(stream), CUDA_SUCCESS);
}

/* With DECAY=off. */
static void framework_empties_its_cache(void)
{
    MUST(cuMemFree(framework_take(64 * MiB)));
    CHECK_EQUAL(stats(0).reserved_bytes, 0);
    for (int step = 0; step < 10; step++)
        MUST(cuMemFree(framework_take(64 * MiB)));
    CHECK_EQUAL(stats(0).hits, 8);
    CUdeviceptr last = framework_take(64 * MiB);
    usleep(1600000);
    MUST(cuMemFree(last));
    CHECK_EQUAL(stats(0).reserved_bytes, 0);
    cycle(64 * MiB);
    CHECK_EQUAL(stats(0).idle_bytes, 64 * MiB);
}

const struct scenario SCENARIOS[] = {
    {"handshake", handshake},
    {"launch_in_the_gap", launch_in_the_gap},
    {"nearly_full", nearly_full},
    {"more_than_there_is", more_than_there_is},
    {"release_during_a_free", release_during_a_free},
    {"signal_while_waiting", signal_while_waiting},
    {"range_of_a_reused_block", range_of_a_reused_block},
    {"framework_empties_its_cache", framework_empties_its_cache},
    {NULL, NULL},
};
