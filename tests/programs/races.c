/* Races inside the library, each forced at its exact point. They need the simulator. */
#include "tests/programs/kit.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>

static pthread_barrier_t both;

static void meet(void)
{
    pthread_barrier_wait(&both);
}

static void *retain(void *unused)
{
    CUcontext context;
    MUST(cuDevicePrimaryCtxRetain(&context, 1));
    return unused;
}

/* With two devices, and FILL. */
static void retained_twice_at_once(void)
{
    pthread_barrier_init(&both, NULL, 2);
    driver_runs_before("cuEventCreate", meet);
    pthread_t other = in_thread(retain, NULL);
    retain(NULL);
    pthread_join(other, NULL);
    CHECK_EQUAL(driver_calls("cuEventCreate") - driver_calls("cuEventDestroy_v2"), 2);
    CHECK_EQUAL(driver_calls("cuStreamCreate") - driver_calls("cuStreamDestroy_v2"), 2);
}

static CUdeviceptr freed_late;

static void *free_late(void *unused)
{
    MUST(cuMemFree(freed_late));
    return unused;
}

static void free_before_the_retry(void)
{
    static int tries;
    if (++tries == 2)
        pthread_join(in_thread(free_late, NULL), NULL);
}

/* What is freed between a flush and its retry is for the retry, not for the cache. */
static void freed_during_a_flush(void)
{
    freed_late = take(200 * MiB);
    cycle(100 * MiB);
    driver_fails("cuModuleLoadData", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    driver_runs_before("cuModuleLoadData", free_before_the_retry);
    load_spin();
    CHECK_EQUAL(stats(0).reserved_bytes, 0);
}

static _Thread_local bool slow_visitor;
static atomic_bool visiting;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* they call it too early */
/* The library calls this in place of glibc's, which holds a lock that a fork leaves locked. */
int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
    static __typeof__(dl_iterate_phdr) *_Atomic next;
    if (!next)
        next = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    if (slow_visitor) {
        slow_visitor = false;
        visiting = true;
        usleep(200000);
        visiting = false;
    }
    return next(visit, data);
}
#endif

static void *allocate_slowly(void *unused)
{
    MUST(cuCtxSetCurrent(ctx));
    slow_visitor = true;
    cycle(MiB);
    return unused;
}

static bool is_visiting(void)
{
    return visiting;
}

static void fork_during_a_stack_walk(void)
{
    int status;
    pthread_t walker = in_thread(allocate_slowly, NULL);
    CHECK(eventually(is_visiting));
    pid_t child = fork();
    if (!child)
        _exit(visiting);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    pthread_join(walker, NULL);
}

static bool watch_the_exit;

/* Runs after the library's exit handlers that the first context registered. */
static void expect_no_driver_calls(void)
{
    if (!watch_the_exit)
        return;
    uint64_t calls = driver_calls(NULL);
    usleep(100000);
    if (driver_calls(NULL) != calls)
        _exit(1);
}

__attribute__((constructor)) static void register_first(void)
{
    atexit(expect_no_driver_calls);
}

/* With a short DECAY. */
static void upkeep_at_exit(void)
{
    watch_the_exit = true;
    cycle(MiB);
}

/* Prints the hits of ten pairs after a wait that failed once. */
static void one_wait_fails(void)
{
    driver_fails("cuCtxSynchronize_v2", 1, 1, (CUresult)strtol(scenario_arguments[0], NULL, 10));
    cycle(8 * MiB);
    for (int i = 0; i < 10; i++)
        cycle(8 * MiB);
    printf("%d\n", (int)stats(0).hits);
}

static void a_kernel_fails(void)
{
    CUdeviceptr block = take(MiB);
    MUST(store(NULL, 4096, 4, 0, 0));
    CHECK_EQUAL(cuMemFree(block), CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_EQUAL(cuMemFree(block), CUDA_ERROR_ILLEGAL_ADDRESS);
}

const struct scenario SCENARIOS[] = {
    {"retained_twice_at_once", retained_twice_at_once},
    {"freed_during_a_flush", freed_during_a_flush},
    {"fork_during_a_stack_walk", fork_during_a_stack_walk},
    {"upkeep_at_exit", upkeep_at_exit},
    {"one_wait_fails", one_wait_fails},
    {"a_kernel_fails", a_kernel_fails},
    {NULL, NULL},
};
