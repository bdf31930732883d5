/* crowd ENDING MILLISECONDS PLUGIN: 32 threads do all that can race, at once. With the ending
 * `join` they stop and free everything; with `exit` the process ends under them. */
#include "tests/stress/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#define THREADS 32
#define SLOTS 128
#define RANGE_BYTES (8 * KiB)
#define EXIT_STATUS 7
#define LIVE(call) live(#call, call)

enum kind { DEVICE, PINNED, MANAGED, ASYNC, KINDS };

struct block {
    CUdeviceptr address;
    enum kind kind;
    uint32_t value;
};

static _Atomic(struct block *) slots[SLOTS];
static atomic_bool stopping, exiting;
static pthread_barrier_t all_ready; /* so that the exit meets no thread's set-up */
static _Thread_local CUstream stream;

/* Once the driver has shut down, the thread goes on calling it until the process ends. */
static void live(const char *call, CUresult result)
{
    for (CUdeviceptr address; result == CUDA_ERROR_DEINITIALIZED && exiting; usleep(500))
        if (cuMemAlloc(&address, KiB) == CUDA_SUCCESS)
            cuMemFree(address);
    if (result != CUDA_SUCCESS) {
        printf("FAILED %s: error %d\n", call, result);
        fflush(stdout);
        _exit(1);
    }
}

static void rest(unsigned longest_ms)
{
    usleep((useconds_t)random_below(longest_ms * 1000ULL));
}

static struct block *make_block(void)
{
    struct block *block = malloc(sizeof *block);
    size_t bytes = one_in(32) ? 2 * MiB : 64U << random_below(6);
    CHECK(block);
    block->kind = one_in(2) ? DEVICE : (enum kind)random_below(KINDS);
    block->value = (uint32_t)random_below(UINT32_MAX);
    if (block->kind == DEVICE)
        LIVE(cuMemAlloc(&block->address, bytes));
    else if (block->kind == PINNED)
        LIVE(cuMemAllocHost((void **)&block->address, bytes));
    else if (block->kind == MANAGED)
        LIVE(cuMemAllocManaged(&block->address, bytes, CU_MEM_ATTACH_GLOBAL));
    else
        LIVE(cuMemAllocAsync(&block->address, bytes, stream));
    LIVE(store(stream, block->address, 4, block->value, 0));
    LIVE(cuStreamSynchronize(stream));
    return block;
}

static uint32_t word_at(CUdeviceptr address)
{
    uint32_t word;
    LIVE(cuMemcpyDtoHAsync(&word, address, sizeof word, stream));
    LIVE(cuStreamSynchronize(stream));
    return word;
}

static void end_block(struct block *block)
{
    if (!block)
        return;
    CHECK_EQUAL(word_at(block->address), block->value);
    if (one_in(8))
        LIVE(store(stream, block->address, 4, 0, 0.05));
    if (block->kind == PINNED)
        LIVE(cuMemFreeHost((void *)block->address));
    else if (block->kind == ASYNC)
        LIVE(cuMemFreeAsync(block->address, stream));
    else
        LIVE(cuMemFree(block->address));
    free(block);
}

static void trade(void)
{
    end_block(atomic_exchange(&slots[random_below(SLOTS)], make_block()));
}

static void *trade_and_end(void *borrowed)
{
    random_seed((uintptr_t)borrowed);
    stream = borrowed;
    LIVE(cuCtxSetCurrent(ctx));
    trade();
    return NULL;
}

static void churn_threads(void)
{
    pthread_join(start_thread(trade_and_end, (uintptr_t)stream), NULL);
    rest(2);
}

static void leave_idle_blocks(void)
{
    CUdeviceptr address;
    void *host;
    for (int i = 0; i < 2; i++) {
        LIVE(cuMemAlloc(&address, 2 * MiB));
        LIVE(cuMemAllocHost(&host, KiB));
        LIVE(cuMemsetD8Async(address, 1, KiB, CU_STREAM_PER_THREAD));
        LIVE(cuMemFreeHost(host));
        LIVE(cuMemFree(address));
    }
    rest(4); /* so that decay and trim find them */
}

static void churn_contexts(void)
{
    CUcontext context;
    LIVE(create_context(&context, 0));
    leave_idle_blocks();
    LIVE(one_in(2) ? cuCtxDestroy(context) : cuCtxDetach(context));
    LIVE(cuCtxSetCurrent(ctx));
}

/* With a second device, these threads' releases really end its primary context now and then. */
static void churn_primary(void)
{
    CUcontext primary;
    int devices;
    LIVE(cuDeviceGetCount(&devices));
    LIVE(cuDevicePrimaryCtxRetain(&primary, devices - 1));
    LIVE(cuCtxSetCurrent(primary));
    leave_idle_blocks();
    LIVE(cuCtxSetCurrent(ctx));
    LIVE(cuDevicePrimaryCtxRelease(devices - 1));
    rest(8);
}

static void register_and_remap(void)
{
    uint32_t *range = (uint32_t *)host_pages(RANGE_BYTES);
    for (int i = 0; i < 8; i++) {
        if (one_in(4))
            renew_pages(range, RANGE_BYTES);
        *range = (uint32_t)random_below(UINT32_MAX);
        LIVE(cuMemHostRegister(range, RANGE_BYTES, 0));
        CHECK_EQUAL(word_at((uintptr_t)range), *range);
        LIVE(cuMemHostUnregister(range));
    }
    munmap(range, RANGE_BYTES);
}

/* Nothing that the other threads call forbids these modes, so only the library could spoil one. */
static void capture(void)
{
    CUgraph graph;
    LIVE(cuStreamBeginCapture(stream, one_in(2) ? CU_STREAM_CAPTURE_MODE_RELAXED
                                                : CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    LIVE(spin(stream, 0));
    rest(2);
    LIVE(cuStreamEndCapture(stream, &graph));
    LIVE(cuGraphDestroy(graph));
    rest(20);
}

static void snapshot(void)
{
    CHECK(!cupool_snapshot || cupool_snapshot("snapshot.json") != EINVAL);
    rest(30);
}

static void trim(void)
{
    CHECK(!cupool_trim || cupool_trim(CUPOOL_ALL) == 0);
    rest(30);
}

static void inspect(void)
{
    size_t available, total;
    LIVE(cuMemGetInfo(&available, &total));
    CHECK(available <= total);
    if (cupool_get_stats) {
        struct cupool_stats now = stats(CUPOOL_ALL);
        CHECK(now.live_bytes + now.idle_bytes <= now.reserved_bytes);
    }
    rest(2);
}

static void fork_a_child(void)
{
    CUdeviceptr address;
    int status;
    if (getenv("CROWD_NO_FORKS")) {
        rest(50);
        return;
    }
    pid_t child = fork();
    if (child == 0) {
        alarm(60); /* if it hangs, the test's shorter time limit shows that, and no orphan stays */
        _exit(cuMemAlloc(&address, KiB) == CUDA_SUCCESS);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    rest(exiting ? 2 : 50);
}

static void load_and_unload(void)
{
    void *plugin = dlopen(scenario_arguments[1], RTLD_NOW);
    CHECK(plugin);
    CUresult (*work)(void) = dlsym(plugin, "plugin_work");
    LIVE(work());
    CHECK(dlclose(plugin) == 0);
    rest(4);
}

/* The first stops before an exit: glibc itself cannot unload a library during one. */
static void (*const ROLES[])(void) = {load_and_unload,    churn_contexts, churn_contexts,
                                      churn_primary,      churn_primary,  register_and_remap,
                                      register_and_remap, capture,        capture,
                                      snapshot,           trim,           inspect,
                                      fork_a_child,       churn_threads};

static void *play(void *argument)
{
    uintptr_t index = (uintptr_t)argument;
    void (*role)(void) = index < COUNT_OF(ROLES) ? ROLES[index] : trade;
    random_seed(index + (uint64_t)getpid());
    MUST(cuCtxSetCurrent(ctx));
    stream = side_stream();
    pthread_barrier_wait(&all_ready);
    do
        role();
    while (!stopping && !(exiting && index == 0));
    return NULL;
}

static void let_them_run(pthread_t *threads)
{
    pthread_barrier_init(&all_ready, NULL, THREADS + 1);
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(play, i);
    pthread_barrier_wait(&all_ready);
    for (uint64_t left = number_argument(0); left; left--)
        usleep(1000);
}

static void join(void)
{
    pthread_t threads[THREADS];
    let_them_run(threads);
    stopping = true;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    stream = side_stream();
    for (size_t i = 0; i < SLOTS; i++)
        end_block(slots[i]);
    check_invariants();
}

static void exit_under_them(void)
{
    pthread_t threads[THREADS];
    let_them_run(threads);
    exiting = true;
    pthread_join(threads[0], NULL);
    exit(EXIT_STATUS);
}

const struct scenario SCENARIOS[] = {{"join", join}, {"exit", exit_under_them}, {NULL, NULL}};
