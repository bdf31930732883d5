/* The registration cache, against every way in which pages can change under it. Each scenario
 * fails if a copy reads pages that the program no longer has. */
#include "tests/programs/kit.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define BYTES (256 * KiB)

static CUdeviceptr device;

/* One frame of a program: fill, register, copy, unregister. */
static void send(char *host, size_t bytes, char value)
{
    if (!device)
        device = take(4 * BYTES);
    memset(host, value, bytes);
    MUST(cuMemHostRegister(host, bytes, 0));
    MUST(cuMemcpyHtoD(device, host, bytes));
    MUST(cuMemHostUnregister(host));
    CHECK_EQUAL(first_byte(device), value);
    CHECK_EQUAL(first_byte(device + bytes - 1), value);
}

static char *cached_range(size_t mapped)
{
    char *host = host_pages(mapped);
    send(host, BYTES, 1);
    CHECK_EQUAL(stats(CUPOOL_HOST).idle_bytes, BYTES);
    return host;
}

static void map_at(char *host, size_t bytes)
{
    CHECK(mmap(host, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0) == host);
}

static void hits(void)
{
    char *host = cached_range(2 * BYTES);
    for (char i = 2; i < 12; i++)
        send(host, BYTES, i);
    CHECK_EQUAL(stats(CUPOOL_HOST).hits, 10);
    CHECK_EQUAL(cuMemHostUnregister(host), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    send(host, 2 * BYTES, 20);
    send(host + 4096, BYTES, 21);
    MUST(cuMemHostRegister(host + 4096, BYTES, CU_MEMHOSTREGISTER_PORTABLE));
    CHECK_EQUAL(stats(CUPOOL_HOST).hits, 10);
}

/* With room for two ranges. */
static void cap(void)
{
    for (int i = 0; i < 5; i++)
        send(host_pages(BYTES), BYTES, 1);
    CHECK_EQUAL(stats(CUPOOL_HOST).idle_bytes, 2 * BYTES);
}

static void free_and_malloc(void)
{
    mallopt(M_MMAP_THRESHOLD, BYTES / 2);
    for (char i = 1; i < 20; i++) {
        char *host = malloc(BYTES);
        send(host, BYTES, i);
        free(host);
    }
}

static void raw_munmap(void)
{
    char *host = secluded_pages(BYTES);
    send(host, BYTES, 1);
    CHECK_EQUAL(stats(CUPOOL_HOST).idle_bytes, BYTES);
    CHECK_EQUAL(syscall(SYS_munmap, host, BYTES), 0);
    send(secluded_pages(BYTES), BYTES, 2);
}

static void discard(void)
{
    char *host = cached_range(BYTES);
    CHECK_EQUAL(madvise(host + BYTES - 4096, 4096, MADV_DONTNEED), 0);
    send(host, BYTES, 2);
}

static void discard_while_registered(void)
{
    char *host = host_pages(BYTES);
    MUST(cuMemHostRegister(host, BYTES, 0));
    CHECK_EQUAL(madvise(host, BYTES, MADV_DONTNEED), 0);
    MUST(cuMemHostUnregister(host));
    send(host, BYTES, 2);
}

static void map_fixed(void)
{
    char *host = cached_range(BYTES);
    map_at(host + BYTES - 4096, 4096);
    send(host, BYTES, 2);
}

static void move_away(void)
{
    char *host = cached_range(BYTES), *target = host_pages(BYTES);
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    CHECK(mremap(host, BYTES, BYTES, flags | MREMAP_DONTUNMAP, target) == target);
    send(host, BYTES, 2);
    send(target, BYTES, 3);
    CHECK(mremap(target, BYTES, BYTES, flags, host) == host);
    send(host, BYTES, 4);
}

static void grow_by_realloc(void)
{
    mallopt(M_MMAP_THRESHOLD, BYTES / 2);
    char *host = malloc(BYTES);
    for (char i = 1; i < 20; i++) {
        send(host, BYTES, i);
        host = realloc(host, i % 2 ? 40 * BYTES : BYTES);
        CHECK(host && memchr(host + BYTES - 1, i, 1));
    }
    free(host);
}

static void forked(void)
{
    char *host = cached_range(BYTES);
    int status;
    if (fork() == 0)
        _exit(host[0] != 1 || munmap(host, BYTES) != 0);
    send(host, BYTES, 2);
    CHECK(wait(&status) > 0 && status == 0);
    CHECK_EQUAL(stats(CUPOOL_HOST).hits, 0);
}

static void shared_page(void)
{
    char *page = host_pages(4096);
    unsigned flags;
    send(page + 8, 100, 1);
    send(page + 200, 100, 2);
    CHECK_EQUAL(stats(CUPOOL_HOST).idle_blocks, 2);
    CHECK(cuMemHostGetFlags(&flags, page + 8) != CUDA_SUCCESS); /* ends the first of them */
    send(page + 200, 100, 3);
    CHECK_EQUAL(stats(CUPOOL_HOST).hits, 1);
    CHECK_EQUAL(madvise(page, 4096, MADV_DONTNEED), 0);
    send(page + 8, 100, 4);
    send(page + 200, 100, 5);
}

/* The watcher's thread loses the processor just after it has read an event. */
static void one_cpu(void)
{
    char *host = cached_range(BYTES);
    for (int i = 0; i < 2000; i++) {
        CHECK_EQUAL(madvise(host, 4096, MADV_DONTNEED), 0);
        send(host, 4096, (char)(i % 100 + 1));
    }
}

static atomic_bool reads_are_slow;

/* Stands in for the C library's, so that the same happens every time. */
ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t result = syscall(SYS_read, fd, buffer, size);
    if (reads_are_slow && result > 0 && syscall(SYS_gettid) != getpid())
        usleep(50000);
    return result;
}

static void slow_watcher(void)
{
    char *host = cached_range(BYTES);
    reads_are_slow = true;
    CHECK_EQUAL(madvise(host, BYTES, MADV_DONTNEED), 0);
    send(host, BYTES, 2);
}

static void shared_memory(void)
{
    int file = memfd_create("frames", 0);
    CHECK_EQUAL(ftruncate(file, BYTES), 0);
    char *host = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    send(host, BYTES, 1);
    CHECK(ftruncate(file, 0) == 0 && ftruncate(file, BYTES) == 0);
    send(host, BYTES, 2);
}

static void copy_across_the_end(void)
{
    char *host = cached_range(2 * BYTES);
    MUST(cuMemcpyHtoD(device, host, 2 * BYTES));
    send(host, BYTES, 2);
    MUST(cuMemcpyDtoH(host + 100, device, BYTES));
    send(host, BYTES, 3);
    MUST(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                     .srcHost = host,
                                     .srcPitch = 4096,
                                     .srcY = 1,
                                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                     .dstDevice = device,
                                     .dstPitch = 4096,
                                     .WidthInBytes = 4096,
                                     .Height = BYTES / 4096}));
}

static void source_overwritten(void)
{
    CUstream stream = side_stream();
    char *host = cached_range(BYTES);
    host[0] = 5;
    MUST(spin(stream, 100));
    MUST(cuMemcpyHtoDAsync(device, host, 16 * KiB, stream));
    host[0] = 6;
    MUST(cuStreamSynchronize(stream));
    CHECK_EQUAL(first_byte(device), 5);
}

static void plain_copy_after_unmap(void)
{
    char *host = cached_range(BYTES);
    map_at(host, BYTES);
    host[0] = 9;
    MUST(cuMemcpy(device, (CUdeviceptr)host, 1));
    CHECK_EQUAL(first_byte(device), 9);
}

static void repeats(void)
{
    char *host = host_pages(BYTES);
    for (char i = 1; i <= 50; i++)
        send(host, BYTES, i);
}

/* Starts again as `repeats`, as in a container whose rules forbid userfaultfd. */
static void refused(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}), 0);
    CHECK(execl("/proc/self/exe", "registering", "repeats", (char *)NULL) == 0);
}

/* Prints why the other scenarios would show nothing here. */
static void obstacle(void)
{
    char *host = host_pages(BYTES);
    device = take(4 * BYTES);
    MUST(cuMemHostRegister(host, BYTES, 0));
    map_at(host, BYTES);
    MUST(cuMemcpyHtoD(device, host, BYTES));
    MUST(cuMemHostUnregister(host));
    if (first_byte(device) != 1)
        puts("the simulator cannot pin pages here");
    send(host, BYTES, 2);
    if (!stats(CUPOOL_HOST).idle_blocks)
        puts("no userfaultfd");
}

const struct scenario SCENARIOS[] = {
    {"hits", hits},
    {"cap", cap},
    {"free_and_malloc", free_and_malloc},
    {"raw_munmap", raw_munmap},
    {"discard", discard},
    {"discard_while_registered", discard_while_registered},
    {"map_fixed", map_fixed},
    {"move_away", move_away},
    {"grow_by_realloc", grow_by_realloc},
    {"forked", forked},
    {"shared_page", shared_page},
    {"one_cpu", one_cpu},
    {"slow_watcher", slow_watcher},
    {"shared_memory", shared_memory},
    {"copy_across_the_end", copy_across_the_end},
    {"source_overwritten", source_overwritten},
    {"plain_copy_after_unmap", plain_copy_after_unmap},
    {"repeats", repeats},
    {"refused", refused},
    {"obstacle", obstacle},
    {NULL, NULL},
};
