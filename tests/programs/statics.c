/* Blocks and threads that outlive main. */
#include "tests/programs/kit.h"

#include <signal.h>

static CUdeviceptr global;

__attribute__((destructor)) static void free_global(void)
{
    if (global)
        cuMemFree(global);
}

static void freed_by_destructors(void)
{
    global = take(5 * MiB);
    for (size_t bytes = KiB; bytes < 64 * MiB; bytes *= 3)
        cycle(bytes);
    printf("done\n");
    exit(7);
}

static void after_driver_shutdown(void)
{
    global = take(5 * MiB);
    driver_fails("*", 1, -1, CUDA_ERROR_DEINITIALIZED);
}

static void *work_until_an_error(void *unused)
{
    CUdeviceptr address;
    MUST(cuCtxSetCurrent(ctx));
    while (cuMemAlloc(&address, MiB) == CUDA_SUCCESS && cuMemFree(address) == CUDA_SUCCESS)
        usleep(300000);
    abort();
    return unused;
}

/* Run with a slow command, so that the thread wakes during the report. */
static void thread_outlives_main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_until_an_error, NULL);
    usleep(50000);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    (void)number;
    alarms++;
}

__attribute__((constructor)) static void take_alarms(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL);
}

/* With SIGNAL=ALRM. */
static void own_handler(void)
{
    int ends[2];
    char byte;
    CHECK_EQUAL(pipe(ends), 0);
    ualarm(20000, 20000);
    CHECK_EQUAL(read(ends[0], &byte, 1), -1);
    ualarm(0, 0);
    CHECK(alarms > 0);
}

const struct scenario SCENARIOS[] = {
    {"freed_by_destructors", freed_by_destructors},
    {"after_driver_shutdown", after_driver_shutdown},
    {"thread_outlives_main", thread_outlives_main},
    {"own_handler", own_handler},
    {NULL, NULL},
};
