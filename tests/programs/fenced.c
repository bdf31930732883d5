/* With FREE=fence and the guard: its work lies behind a fence, while other threads and contexts go
 * on. A kernel that gives up waiting stands for a deadlock. */
#include "tests/programs/kit.h"

static CUcontext other;
static CUdeviceptr block, others_block;
static volatile uint32_t *flag;

static bool is(const char *word)
{
    return strcmp(scenario_arguments[0], word) == 0;
}

static void make_other_context(void)
{
    MUST(create_context(&other, 0));
    others_block = take(1);
    MUST(cuCtxSetCurrent(ctx));
}

/* The second comes while the first is waiting. */
static void *copy_a_word(void *index)
{
    static const uint32_t word = 7;
    MUST(cuCtxSetCurrent(other));
    usleep(index ? 100000 : 0);
    MUST(cuMemcpyHtoD(block + (uintptr_t)index * sizeof word, &word, sizeof word));
    MUST(cuCtxSynchronize());
    return NULL;
}

static void linger(void)
{
    usleep(300000);
}

/* "together", or "closing": during a release that is not the last. */
static void copies_from_outside(void)
{
    make_other_context();
    block = take(4096);
    MUST(spin(side_stream(), 500));
    MUST(cuMemFree(block));
    CHECK_EQUAL(take(4096), block);
    pthread_t late = in_thread(copy_a_word, (void *)1);
    if (is("closing")) {
        MUST(cuDevicePrimaryCtxRetain(&ctx, 0));
        driver_runs_before("cuDevicePrimaryCtxRelease_v2", linger);
        MUST(cuDevicePrimaryCtxRelease(0));
    }
    pthread_join(in_thread(copy_a_word, NULL), NULL);
    pthread_join(late, NULL);
    CHECK(holds_words(block, 8, 7));
}

static void start_waiting_kernel(CUstream stream)
{
    MUST(cuMemHostAlloc((void **)&flag, 8, CU_MEMHOSTALLOC_PORTABLE));
    flag[0] = flag[1] = 0;
    block = take(4096);
    MUST(await(stream, (CUdeviceptr)flag, 1));
}

static void *copy_then_set_the_flag(void *unused)
{
    MUST(cuCtxSetCurrent(other));
    linger();
    MUST(cuMemcpyHtoD(others_block, "", 1));
    set_flag(flag, 1);
    return unused;
}

/* The freeing thread goes on to "allocate" pinned memory, which waits, or to "capture". */
static void work_in_another_context(void)
{
    void *pinned;
    CUgraph graph;
    CUstream stream = side_stream();
    make_other_context();
    start_waiting_kernel(side_stream());
    pthread_t thread = in_thread(copy_then_set_the_flag, NULL);
    MUST(cuMemFree(block));
    MUST(is("capture") ? cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED)
                       : cuMemAllocHost(&pinned, 64));
    pthread_join(thread, NULL);
    if (is("capture"))
        MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuCtxSynchronize());
    CHECK(!flag[1]);
}

static void an_unrelated_wait(void)
{
    CUevent event;
    CUstream stream = side_stream();
    MUST(cuEventCreate(&event, 0));
    MUST(cuEventRecord(event, stream));
    start_waiting_kernel(stream);
    MUST(cuMemFree(block));
    linger(); /* for a check to fall due */
    MUST(cuEventSynchronize(event));
    set_flag(flag, 1);
    MUST(cuCtxSynchronize());
    CHECK(!flag[1]);
}

const struct scenario SCENARIOS[] = {{"copies_from_outside", copies_from_outside},
                                     {"work_in_another_context", work_in_another_context},
                                     {"an_unrelated_wait", an_unrelated_wait},
                                     {0}};
