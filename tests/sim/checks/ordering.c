/* Checks of what waits for what. */
#include "tests/sim/checks/checks.h"

#include <semaphore.h>

static sem_t release;

static void wait_for_release(void *unused)
{
    (void)unused;
    sem_wait(&release);
}

/* Keeps a stream busy until `release` is posted, however slow the machine. */
static void hold(CUstream stream)
{
    sem_init(&release, 0, 0);
    OK(cuLaunchHostFunc(stream, wait_for_release, NULL));
}

void stream_order(void)
{
    CUstream blocking = new_stream(0), apart = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr block = allocate(4 * KiB), errors = allocate(4);
    CUevent event;
    OK(launch("store", blocking, block, 1024, 1, 20 * MS));
    EXPECT(word_at(block) == 1);

    hold(apart);
    OK(launch("store", apart, block, 1000, 2, 0));
    EXPECT(word_at(block) == 1);
    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, apart));
    OK(cuStreamWaitEvent_ptsz(NULL, event, 0));
    OK(launch("verify", CU_STREAM_PER_THREAD, block, 1024, 2, errors));
    OK(cuStreamQuery(blocking));
    GIVES(NOT_READY, cuStreamQuery(NULL));
    OK(cuStreamDestroy_v2(apart));
    sem_post(&release);
    EXPECT(word_at(errors) == 24);
}

void illegal_address(void)
{
    CUdeviceptr block = allocate(400);
    OK(launch("store", NULL, block, 100, 1, 0));
    OK(launch("anything else", NULL, block, 101, 1, 0));
    OK(cuCtxSynchronize());
    OK(launch("store", NULL, block, 101, 1, 0));
    GIVES(ILLEGAL_ADDRESS, cuCtxSynchronize());
    GIVES(ILLEGAL_ADDRESS, cuMemAlloc_v2(&block, 4));
    OK(cuDevicePrimaryCtxReset_v2(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSynchronize());
}

void graphs(void)
{
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr errors = allocate(4), scratch;
    uint64_t used = cusim_used_bytes(0);
    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemAllocAsync(&scratch, 20, stream));
    OK(cuMemsetD32Async(scratch, 1, 5, stream));
    OK(launch("verify", stream, scratch, 5, 2, errors));
    OK(cuMemFreeAsync(scratch, stream));
    OK(cuStreamEndCapture(stream, &graph));
    EXPECT(word_at(errors) == 0);
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    hold(stream);
    for (int i = 0; i < 3; i++)
        OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    sem_post(&release);
    OK(cuStreamSynchronize(stream));
    cuuint64_t kept;
    OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &kept));
    EXPECT(word_at(errors) == 15 && kept && cusim_used_bytes(0) == used + kept);
}

static void *synchronize(void *unused)
{
    OK(cuCtxSynchronize_v2(primary));
    return unused;
}

static void *free_block(void *block)
{
    OK(cuMemFree_v2(*(CUdeviceptr *)block));
    return NULL;
}

/* A call is counted under the lock that it keeps until it waits. */
static pthread_t start_waiting_in(const char *name, void *(*call)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, call, argument);
    while (!cusim_calls(name))
        usleep(100);
    return thread;
}

void racing_waits(void)
{
    CUstream busy = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr block = allocate(4);
    CUgraph graph;
    hold(busy);
    pthread_t thread = start_waiting_in("cuCtxSynchronize_v2", synchronize, NULL);
    OK(launch("spin", other, 0, 0, 0, 0));
    OK(cuStreamBeginCapture_v2(other, CU_STREAM_CAPTURE_MODE_RELAXED));
    GIVES(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(other, &graph));
    sem_post(&release);
    pthread_join(thread, NULL);

    OK(launch("spin", busy, 100 * MS, 0, 0, 0));
    thread = start_waiting_in("cuMemFree_v2", free_block, &block);
    OK(launch("spin", other, 0, 0, 0, 0));
    OK(cuStreamQuery(busy));
    pthread_join(thread, NULL);
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

/* Callbacks run although nobody calls the driver. */
void blocking_callback(void)
{
    static sem_t done;
    sem_init(&done, 0, 0);
    hold(NULL);
    OK(launch("spin", NULL, 5 * MS, 0, 0, 0));
    OK(cuLaunchHostFunc(NULL, post, &done));
    EXPECT(sem_trywait(&done) != 0);
    sem_post(&release);
    EXPECT(sem_wait(&done) == 0);
}

static void *churn(void *errors)
{
    unsigned seed = (unsigned)pthread_self();
    for (uint32_t round = 0; round < 200; round++) {
        CUcontext own = NULL;
        OK(round % 50 ? cuCtxSetCurrent(primary) : cuCtxCreate_v2(&own, 0, 0));
        size_t words = 1 + (size_t)rand_r(&seed) % 2000;
        CUdeviceptr block = allocate(words * 4);
        OK(launch("store", CU_STREAM_PER_THREAD, block, words, seed, 20000));
        OK(launch("verify", CU_STREAM_PER_THREAD, block, words, seed, (uintptr_t)errors));
        OK(own ? cuCtxDestroy_v2(own) : cuMemFree_v2(block));
    }
    return NULL;
}

void threads(void)
{
    pthread_t workers[32];
    uint32_t *errors;
    uint64_t used = cusim_used_bytes(0);
    OK(cuMemAllocHost_v2((void **)&errors, sizeof *errors));
    for (int i = 0; i < 32; i++)
        pthread_create(&workers[i], NULL, churn, errors);
    for (int i = 0; i < 32; i++)
        pthread_join(workers[i], NULL);
    EXPECT(*errors == 0 && cusim_used_bytes(0) == used);
}
