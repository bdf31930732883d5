/* Reuse never shows: not to kernels, captures, other processes, contexts or devices. */
#include "tests/programs/kit.h"

#include <stdatomic.h>

static void overwrite_after_free(CUstream slow, CUstream fast)
{
    CUdeviceptr first = take(4 * MiB);
    MUST(store(slow, first, 4 * MiB, 1, 100));
    MUST(cuMemFree(first));
    CUdeviceptr second = take(4 * MiB);
    CHECK_EQUAL(second, first);
    MUST(store(fast, second, 4 * MiB, 2, 0));
    CHECK(holds_words(second, 4 * MiB, 2));
    MUST(cuMemFree(second));
}

static void slow_kernel(void)
{
    overwrite_after_free(side_stream(), side_stream());
    overwrite_after_free(CU_STREAM_PER_THREAD, side_stream());
    overwrite_after_free(side_stream(), CU_STREAM_PER_THREAD);
}

static void *free_after_own_kernel(void *argument)
{
    MUST(cuCtxSetCurrent(ctx));
    CUstream stream = side_stream();
    for (int i = 0; i < 200; i++) {
        CUdeviceptr block = take(MiB);
        MUST(spin(stream, 0.02));
        MUST(cuMemFree(block));
        CHECK_EQUAL(cuStreamQuery(stream), CUDA_SUCCESS);
    }
    return argument;
}

static void shared_waits(void)
{
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, free_after_own_kernel, NULL);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
}

/* Prints whether a free of each kind waited. */
static void which_frees_wait(void)
{
    CUstream stream = side_stream();
    CUdeviceptr device = take(MiB);
    void *host;
    MUST(cuMemHostAlloc(&host, MiB, 0));
    MUST(spin(stream, 300));
    MUST(cuMemFree(device));
    FACT("device", cuStreamQuery(stream) == CUDA_SUCCESS);
    MUST(cuMemFreeHost(host));
    FACT("host", cuStreamQuery(stream) == CUDA_SUCCESS);
}

static void export_waits_out_fence(void)
{
    CUstream stream = side_stream();
    CUipcMemHandle handle;
    CUdeviceptr block = take(4 * MiB);
    MUST(store(stream, block, 4 * MiB, 1, 200));
    MUST(cuMemFree(block));
    CHECK_EQUAL(take(4 * MiB), block);
    MUST(cuIpcGetMemHandle(&handle, block));
    CHECK_EQUAL(cuStreamQuery(stream), CUDA_SUCCESS);
}

/* With FREE=fence, which holds back only the block's own context. */
static void copy_from_another_context(void)
{
    CUcontext other;
    CUdeviceptr block = take(4 * MiB);
    MUST(create_context(&other, 0));
    CUdeviceptr source = take(4 * MiB);
    MUST(cuMemsetD32(source, 2, MiB));
    MUST(cuCtxSetCurrent(ctx));
    MUST(store(side_stream(), block, 4 * MiB, 1, 200));
    MUST(cuMemFree(block));
    CHECK_EQUAL(take(4 * MiB), block);
    MUST(cuCtxSetCurrent(other));
    MUST(cuMemcpyAsync(block, source, 4 * MiB, side_stream()));
    MUST(cuCtxSynchronize());
    MUST(cuCtxSetCurrent(ctx));
    CHECK(holds_words(block, 4 * MiB, 2));
}

static atomic_bool done;

static void *churn(void *argument)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    MUST(cuCtxSetCurrent(ctx));
    MUST(cuThreadExchangeStreamCaptureMode(&mode));
    while (!done)
        cycle(64 * KiB);
    return argument;
}

static void captures_race_frees(void)
{
    CUstream stream = side_stream();
    pthread_t threads[3];
    take(256);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < 300; i++) {
        CUgraph graph;
        MUST(cuStreamBeginCapture(stream, (CUstreamCaptureMode)(i % 3)));
        MUST(spin(stream, 0));
        usleep(50);
        MUST(cuStreamEndCapture(stream, &graph));
        MUST(cuGraphDestroy(graph));
        usleep(50);
    }
    done = true;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    CHECK(stats(0).hits > 0);
}

static void check_pool_is_on(void)
{
    uint64_t hits = stats(0).hits;
    cycle(8 * MiB);
    cycle(8 * MiB);
    CHECK(stats(0).hits > hits);
}

static void every_end_of_a_capture(void)
{
    CUstream stream = side_stream();
    CUcontext other;
    CUgraph graph;
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) != CUDA_SUCCESS);
    CHECK(cuCtxSynchronize() != CUDA_SUCCESS);
    CHECK(cuStreamEndCapture(stream, &graph) != CUDA_SUCCESS);
    check_pool_is_on();
    MUST(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_RELAXED));
    MUST(cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph));
    check_pool_is_on();
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    MUST(cuStreamDestroy(stream));
    check_pool_is_on();
    MUST(create_context(&other, 0));
    MUST(cuStreamBeginCapture(side_stream(), CU_STREAM_CAPTURE_MODE_RELAXED));
    MUST(cuCtxDestroy(other));
    MUST(cuCtxSetCurrent(ctx));
    check_pool_is_on();
}

static atomic_bool asking, capturing;

static bool is_asking(void)
{
    return asking;
}

static bool is_capturing(void)
{
    return capturing;
}

static bool has_asked(void)
{
    return driver_calls("cuEventQuery") > 0;
}

static void ask_during_the_capture(void)
{
    asking = true;
    CHECK(eventually(is_capturing));
}

/* With a short DECAY. The library asks first whether the newest context is idle. */
static void capture_beside_an_idle_check(void)
{
    CUstream stream = side_stream();
    CUcontext other;
    CUgraph graph;
    MUST(create_context(&other, 0));
    driver_runs_before("cuEventQuery", ask_during_the_capture);
    cycle(4 * MiB);
    MUST(cuCtxSetCurrent(ctx));
    CHECK(eventually(is_asking));
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    capturing = true;
    CHECK(eventually(has_asked));
    MUST(cuStreamEndCapture(stream, &graph));
}

static void exported_blocks(void)
{
    CUdeviceptr blocks[2] = {reused(1000), reused(1000)};
    CUipcMemHandle handles[2];
    int status;
    for (int i = 0; i < 2; i++) {
        MUST(cuMemsetD8(blocks[i], (unsigned char)(i + 1), 1000));
        MUST(cuIpcGetMemHandle(&handles[i], blocks[i]));
    }
    MUST(cuCtxSynchronize());
    FILE *file = fopen("handles", "w");
    CHECK(file && fwrite(handles, sizeof handles, 1, file) == 1 && fclose(file) == 0);
    if (fork() == 0) {
        unsetenv("LD_PRELOAD");
        execl("/proc/self/exe", "safety", "import_blocks", (char *)NULL);
        _exit(1);
    }
    CHECK(wait(&status) > 0 && status == 0);
    MUST(cuMemFree(blocks[0]));
    CHECK_EQUAL(stats(0).idle_blocks, 0);
}

static void import_blocks(void)
{
    CUipcMemHandle handles[2];
    FILE *file = fopen("handles", "r");
    CHECK(!cupool_version && file && fread(handles, sizeof handles, 1, file) == 1);
    fclose(file);
    for (int i = 0; i < 2; i++) {
        CUdeviceptr block;
        MUST(cuIpcOpenMemHandle(&block, handles[i], CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
        CHECK_EQUAL(first_byte(block), i + 1);
    }
}

static void contexts_come_and_go(void)
{
    uint64_t before = on_simulator() ? driver_used_bytes(0) : 0;
    for (long i = strtol(scenario_arguments[0], NULL, 10); i > 0; i--) {
        CUcontext context;
        MUST(create_context(&context, 0));
        MUST(cuMemsetD8(take(3 * MiB), 1, 3 * MiB));
        cycle(3 * MiB);
        MUST(cuCtxDetach(context));
    }
    CHECK(!on_simulator() || driver_used_bytes(0) == before);
    MUST(cuCtxSetCurrent(ctx));
    cycle(3 * MiB);
    MUST(cuDevicePrimaryCtxReset(0));
    MUST(cuDevicePrimaryCtxRetain(&ctx, 0));
    MUST(cuMemsetD8(reused(3 * MiB), 1, 3 * MiB));
    CHECK_EQUAL(stats(0).reserved_bytes, 4 * MiB);
}

/* Prints what a program that forgets to clear its memory would find there. */
static void contents(void)
{
    CUstream busy = side_stream();
    unsigned char *host;
    for (int round = 0; round < 2; round++) {
        MUST(spin(busy, 200));
        CUdeviceptr device = take(8 * MiB);
        MUST(cuMemHostAlloc((void **)&host, 8 * MiB, 0));
        CHECK_EQUAL(cuStreamQuery(busy), CUDA_ERROR_NOT_READY);
        printf("%d %d\n", first_byte(device + 8 * MiB - 1), host[8 * MiB - 1]);
        MUST(cuMemsetD8(device, 7, 8 * MiB));
        memset(host, 7, 8 * MiB);
        MUST(cuMemFree(device));
        MUST(cuMemFreeHost(host));
    }
}

static void fork_while_allocating(void)
{
    CUdeviceptr block = take(4 * MiB), other;
    pthread_t thread;
    int status;
    pthread_create(&thread, NULL, churn, NULL);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            CHECK_EQUAL(cuMemFree(block), CUDA_ERROR_NOT_INITIALIZED);
            CHECK_EQUAL(cuMemAlloc(&other, 64 * KiB), CUDA_ERROR_NOT_INITIALIZED);
            exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    done = true;
    pthread_join(thread, NULL);
    MUST(cuMemFree(block));
}

/* The rest need two devices. */

static CUcontext second_device(void)
{
    CUcontext context;
    MUST(cuDevicePrimaryCtxRetain(&context, 1));
    MUST(cuCtxSetCurrent(context));
    return context;
}

static void devices_are_apart(void)
{
    CUdeviceptr first = cycle(4 * MiB);
    void *host;
    second_device();
    CHECK(reused(4 * MiB) != first);
    CHECK(stats(0).idle_bytes == 4 * MiB && stats(1).hits == 1);
    MUST(cuMemHostAlloc(&host, MiB, CU_MEMHOSTALLOC_PORTABLE));
    MUST(cuMemFreeHost(host));
    CHECK_EQUAL(stats(CUPOOL_HOST).idle_blocks, 0);
}

static void peer_access(void)
{
    CUdeviceptr block = take(4 * MiB);
    cycle(64 * MiB);
    second_device();
    MUST(cuCtxEnablePeerAccess(ctx, 0));
    usleep(200000);
    MUST(cuMemFree(block));
    CHECK_EQUAL(stats(0).idle_blocks, 0);
}

static void peer_copies(void)
{
    CUdeviceptr copied = take(4 * MiB), unified = take(4 * MiB), untouched = take(6 * MiB);
    MUST(cuMemcpyDtoD(untouched, copied, MiB));
    CUcontext second = second_device();
    CUdeviceptr target = take(4 * MiB);
    MUST(cuMemcpyPeerAsync(target, second, copied + 512, ctx, MiB, side_stream()));
    MUST(cuMemcpy(target, unified, MiB));
    MUST(cuCtxSynchronize());
    MUST(cuMemFree(copied));
    MUST(cuMemFree(unified));
    MUST(cuMemFree(untouched));
    CHECK_EQUAL(stats(0).idle_bytes, 6 * MiB);
}

static void *free_block(void *block)
{
    MUST(cuMemFree(*(CUdeviceptr *)block));
    return NULL;
}

static void capture_beside_a_wait(void)
{
    CUstream busy = side_stream();
    CUdeviceptr block = take(MiB);
    CUgraph graph;
    pthread_t thread;
    MUST(spin(busy, 700));
    second_device();
    CUstream stream = side_stream();
    pthread_create(&thread, NULL, free_block, &block);
    usleep(50000);
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    MUST(cuStreamEndCapture(stream, &graph));
    CHECK_EQUAL(cuStreamQuery(busy), CUDA_ERROR_NOT_READY);
    pthread_join(thread, NULL);
}

static void green_context(void)
{
#if CUDA_VERSION >= 12040
    CUdevResource resource;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    CUdeviceptr idle = cycle(4 * MiB);
    MUST(cuDeviceGetDevResource(0, &resource, CU_DEV_RESOURCE_TYPE_SM));
    MUST(cuDevResourceGenerateDesc(&description, &resource, 1));
    MUST(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    MUST(cuCtxFromGreenCtx(&context, green));
    MUST(cuCtxSetCurrent(context));
    CHECK(cycle(4 * MiB) != idle);
    CHECK(stats(0).hits == 0 && stats(0).idle_blocks == 1);
#endif
}

const struct scenario SCENARIOS[] = {
    {"slow_kernel", slow_kernel},
    {"shared_waits", shared_waits},
    {"which_frees_wait", which_frees_wait},
    {"export_waits_out_fence", export_waits_out_fence},
    {"copy_from_another_context", copy_from_another_context},
    {"captures_race_frees", captures_race_frees},
    {"every_end_of_a_capture", every_end_of_a_capture},
    {"capture_beside_an_idle_check", capture_beside_an_idle_check},
    {"exported_blocks", exported_blocks},
    {"import_blocks", import_blocks},
    {"contexts_come_and_go", contexts_come_and_go},
    {"contents", contents},
    {"fork_while_allocating", fork_while_allocating},
    {"devices_are_apart", devices_are_apart},
    {"peer_access", peer_access},
    {"peer_copies", peer_copies},
    {"capture_beside_a_wait", capture_beside_a_wait},
    {"green_context", green_context},
    {NULL, NULL},
};
