/* Large pageable copies. Each scenario begins with enough of them for the ring to be made. */
#include "tests/programs/kit.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#define MOST (21 * MiB)
#define GUARD_BYTE 0x5A

struct buffers {
    char *in, *out;
    CUdeviceptr device;
};

static struct buffers prepare(void)
{
    struct buffers b = {host_pages(MOST), host_pages(MOST), take(MOST)};
    for (size_t i = 0; i < MOST / 4; i++)
        ((uint32_t *)b.in)[i] = (uint32_t)(i * 2654435761U + (uintptr_t)b.in / KiB);
    for (int i = 0; i < 4; i++)
        MUST(cuMemcpyHtoD(b.device, b.in, MOST)); /* WARMING */
    return b;
}

/* Nothing beside the bytes asked for may change. */
static void round_trip(struct buffers b, size_t bytes, size_t shift, CUstream stream)
{
    char *in = b.in + shift, *out = b.out + 1 + 3 * shift;
    CUdeviceptr device = b.device + 1 + 2 * shift;
    MUST(cuMemsetD8Async(b.device, GUARD_BYTE, MOST, stream));
    memset(b.out, GUARD_BYTE, MOST);
    if (!stream) {
        MUST(cuMemcpy(device, (CUdeviceptr)in, bytes));
        MUST(cuMemcpyDtoH(out, device, bytes));
    } else {
        MUST(cuMemcpyHtoDAsync(device, in, bytes, stream));
        MUST(cuMemcpyAsync((CUdeviceptr)out, device, bytes, stream));
    }
    CHECK(memcmp(in, out, bytes) == 0);
    CHECK(out[-1] == GUARD_BYTE && out[bytes] == GUARD_BYTE);
    CHECK(first_byte(device - 1) == GUARD_BYTE && first_byte(device + bytes) == GUARD_BYTE);
}

static void odd_sizes(void)
{
    static const size_t sizes[] = {4 * MiB - 1,  4 * MiB,      4 * MiB + 1,    5 * MiB + 63,
                                   16 * MiB - 1, 16 * MiB + 7, 20 * MiB + 4097};
    struct buffers b = prepare();
    CUstream streams[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, side_stream()};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        round_trip(b, sizes[i], i * 37, streams[i % 4]);
}

static void mappings(void)
{
    struct buffers b = prepare();
    int file = open("data", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, MOST) == 0);
    char *shared = mmap(NULL, MOST, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *read_only = mmap(NULL, MOST, PROT_READ, MAP_PRIVATE, file, 0);
    char *untouched =
        mmap(NULL, 2 * MOST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(cuMemcpyDtoH(shared, b.device, MOST));
    MUST(cuMemcpyHtoD(b.device, untouched, MOST));
    CHECK(holds_words(b.device, MOST, 0));
    MUST(cuMemcpyHtoD(b.device, read_only, MOST));
    MUST(cuMemcpyDtoH(untouched + MOST, b.device, MOST));
    CHECK(memcmp(untouched + MOST, b.in, MOST) == 0);
}

static void *copy_in_a_thread(void *unused)
{
    MUST(cuCtxSetCurrent(ctx));
    struct buffers b = prepare();
    for (size_t i = 0; i < 3; i++)
        round_trip(b, 17 * MiB, i, CU_STREAM_PER_THREAD);
    return unused;
}

static void threads(void)
{
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        all[i] = in_thread(copy_in_a_thread, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

static void across_a_fork(void)
{
    struct buffers b = prepare();
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(cuMemcpyDtoH(b.out, b.device, MOST) == CUDA_SUCCESS);
    round_trip(b, 16 * MiB, 0, NULL);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void on_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    round_trip(prepare(), 16 * MiB, 0, NULL);
}

static void in_a_new_context(void)
{
    prepare();
    MUST(cuDevicePrimaryCtxReset(0));
    start();
    round_trip(prepare(), 16 * MiB, 0, NULL);
}

static void with_a_failing_call(void)
{
    struct buffers b = prepare();
    driver_fails("cuEventRecord", 3, 1, CUDA_ERROR_UNKNOWN);
    round_trip(b, 16 * MiB, 0, NULL);
}

static void with_no_ring(void)
{
    driver_fails("cuMemHostRegister_v2", 1, -1, CUDA_ERROR_OUT_OF_MEMORY);
    round_trip(prepare(), 16 * MiB, 0, NULL);
}

/* The driver takes a small copy into its own buffers, and returns. */
static void behind_a_waiting_kernel(void)
{
    struct buffers b = prepare();
    volatile uint32_t *flag;
    CUstream stream = side_stream();
    MUST(cuMemHostAlloc((void **)&flag, 8, CU_MEMHOSTALLOC_DEVICEMAP));
    flag[0] = flag[1] = 0;
    MUST(await(stream, (CUdeviceptr)flag, 1));
    MUST(cuMemcpyHtoDAsync(b.device, b.in, strtoull(scenario_arguments[0], NULL, 10), stream));
    set_flag(flag, 1);
    MUST(cuCtxSynchronize());
    printf("the kernel gave up: %u\n", flag[1]);
}

static bool ring_has_decayed(void)
{
    /* NOLINTNEXTLINE(cert-env33-c) */
    int found = system("grep -qs cupool-copy /proc/$PPID/task/*/comm");
    return found != 0 && driver_calls("cuMemHostUnregister") == 1;
}

static void decaying(void)
{
    struct buffers b = prepare();
    CHECK(eventually(ring_has_decayed));
    round_trip(b, 16 * MiB, 0, NULL);
    CHECK_EQUAL(driver_calls("cuMemHostRegister_v2"), 1);
}

const struct scenario SCENARIOS[] = {{"odd_sizes", odd_sizes},
                                     {"mappings", mappings},
                                     {"threads", threads},
                                     {"across_a_fork", across_a_fork},
                                     {"on_one_cpu", on_one_cpu},
                                     {"in_a_new_context", in_a_new_context},
                                     {"with_a_failing_call", with_a_failing_call},
                                     {"with_no_ring", with_no_ring},
                                     {"behind_a_waiting_kernel", behind_a_waiting_kernel},
                                     {"decaying", decaying},
                                     {0}};
