/* Programs that call the driver from unusual places, or end in unusual ways. */
#include "tests/stress/support.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#define EXIT_STATUS 7
#define ROUNDS 10
#define OTHER_STACK_BYTES (64 * KiB)

static void leak_and_cycle(void)
{
    CUdeviceptr address;
    MUST(cuMemAlloc(&address, 1234)); /* the leak */
    for (int i = 0; i < ROUNDS; i++)
        cycle(KiB);
}

static void cycle_through(__typeof__(cuMemAlloc) *allocate)
{
    CUdeviceptr address;
    for (int i = 0; i < ROUNDS; i++) {
        MUST(allocate(&address, KiB));
        MUST(cuMemFree(address));
    }
}

static void every_route(void)
{
    void *resolved;
    cycle_through(cuMemAlloc);
    cycle_through(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2"));
    cycle_through(dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
    MUST(cuGetProcAddress("cuMemAlloc", &resolved, 12000, 0, NULL));
    cycle_through(resolved);
}

static void *outlive_main(void *unused)
{
    usleep(50 * 1000);
    MUST(cuCtxSetCurrent(ctx));
    leak_and_cycle();
    printf("done\n");
    return unused;
}

static void main_thread_exits(void)
{
    cycle(KiB);
    pthread_detach(start_thread(outlive_main, 0));
    pthread_exit(NULL);
}

static void exit_now(int number)
{
    (void)number;
    exit(EXIT_STATUS); /* NOLINT(bugprone-signal-handler): unsafe, but programs do it */
}

/* The loop spends most of its time inside the hooks, so that is where the signal lands. */
static void exit_from_handler(void)
{
    leak_and_cycle();
    printf("done\n");
    signal(SIGALRM, exit_now);
    for (uint64_t round = 0;; round++) {
        cycle(KiB);
        if (round ==
            ROUNDS) /* by now the loop calls malloc no more, which exit could not survive */
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
    }
}

static void *do_everything(void *unused)
{
    CUdeviceptr address;
    MUST(cuCtxSetCurrent(ctx));
    leak_and_cycle();
    MUST(cuMemHostRegister(host_pages(KiB), KiB, 0));
    CHECK_EQUAL(cuMemAlloc(&address, (size_t)1 << 50), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(cuMemFree(cycle(KiB)), CUDA_ERROR_INVALID_VALUE);
    CHECK(!cupool_trim || cupool_trim(CUPOOL_ALL) == 0);
    exit(EXIT_STATUS);
    return unused;
}

static void small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, do_everything, NULL) == 0);
    pthread_join(thread, NULL);
}

static void *allocate_until_cancelled(void *unused)
{
    MUST(cuCtxSetCurrent(ctx));
    pthread_cancel(pthread_self());
    leak_and_cycle();
    CHECK_EQUAL(cuMemFree(cycle(KiB)), CUDA_ERROR_INVALID_VALUE);
    void *range = host_pages(KiB);
    MUST(cuMemHostRegister(range, KiB, 0));
    MUST(cuMemHostUnregister(range));
    return unused;
}

/* A hook that acted on a cancellation would leave its records half made. */
static void pending_cancellation(void)
{
    void *result;
    pthread_join(start_thread(allocate_until_cancelled, 0), &result);
    CHECK(result != PTHREAD_CANCELED);
}

/* Calls its argument from a frame that has no unwind information and a spoilt frame pointer. */
#ifdef __x86_64__
static const uint8_t CALLER[] = {
    0x55,                   /* push rbp */
    0xbd, 0x08, 0, 0, 0x00, /* mov ebp, 8 */
    0xff, 0xd7,             /* call rdi */
    0x5d,                   /* pop rbp */
    0xc3,                   /* ret */
};
#else
static const uint32_t CALLER[] = {
    0xa9bf7bfd, /* stp x29, x30, [sp, -16]! */
    0xd280011d, /* mov x29, 8 */
    0xd63f0000, /* blr x0 */
    0xa8c17bfd, /* ldp x29, x30, [sp], 16 */
    0xd65f03c0, /* ret */
};
#endif

static void generated_code(void)
{
    char *page = memcpy(host_pages(KiB), CALLER, sizeof CALLER);
    CHECK(mprotect(page, KiB, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(page, page + sizeof CALLER);
    ((void (*)(void (*)(void)))page)(leak_and_cycle);
    munmap(page, KiB);
}

static void switched_stack(void)
{
    static ucontext_t home, away;
    cycle(KiB);
    CHECK(getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = host_pages(OTHER_STACK_BYTES), .ss_size = OTHER_STACK_BYTES};
    away.uc_link = &home;
    makecontext(&away, leak_and_cycle, 0);
    CHECK(swapcontext(&home, &away) == 0);
    munmap(away.uc_stack.ss_sp, OTHER_STACK_BYTES);
    cycle(KiB);
}

static void leak_in_handler(int number)
{
    (void)number;
    leak_and_cycle();
}

static void signal_stack(void)
{
    stack_t stack = {.ss_sp = host_pages(OTHER_STACK_BYTES), .ss_size = OTHER_STACK_BYTES};
    struct sigaction action = {.sa_handler = leak_in_handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
}

const struct scenario SCENARIOS[] = {
    {"every_route", every_route},
    {"main_thread_exits", main_thread_exits},
    {"exit_from_handler", exit_from_handler},
    {"small_stack", small_stack},
    {"pending_cancellation", pending_cancellation},
    {"generated_code", generated_code},
    {"switched_stack", switched_stack},
    {"signal_stack", signal_stack},
    {NULL, NULL},
};
