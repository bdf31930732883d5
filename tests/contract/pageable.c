/* Large copies between pageable memory and the device: when they return, in what order, and how
 * they fail. */
#include "tests/contract/groups.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE (16 * MiB + 3)

static char *host;
static CUdeviceptr block;

/* Enough copies for whoever speeds them up to have begun. */
static void warm_up(void)
{
    host = host_pages(SIZE);
    MUST(cuMemAlloc(&block, SIZE));
    for (int i = 0; i < 5; i++)
        MUST(cuMemcpyHtoD(block, host, SIZE));
    MUST(cuCtxSynchronize());
}

static char on_device(size_t offset)
{
    char value;
    MUST(cuCtxSynchronize());
    MUST(cuMemcpyDtoH(&value, block + offset, 1));
    return value;
}

static void write_late(void *unused)
{
    (void)unused;
    usleep(50000);
    host[SIZE - 1] = 7;
}

static CUresult to_device(CUstream stream)
{
    return stream ? cuMemcpyHtoDAsync(block, host, SIZE, stream) : cuMemcpyHtoD(block, host, SIZE);
}

static CUresult from_device(CUstream stream)
{
    return stream ? cuMemcpyDtoHAsync(host, block, SIZE, stream) : cuMemcpyDtoH(host, block, SIZE);
}

static const char *waits_for(CUstream busy, CUresult (*copy)(CUstream), CUstream stream)
{
    CUevent done;
    MUST(cuEventCreate(&done, CU_EVENT_DISABLE_TIMING));
    MUST(spin(busy, 150));
    MUST(cuEventRecord(done, busy));
    MUST(copy(stream));
    const char *answer = cuEventQuery(done) == CUDA_SUCCESS ? "yes" : "no";
    MUST(cuCtxSynchronize());
    MUST(cuEventDestroy(done));
    return answer;
}

static void order_in(const char *name, CUstream stream)
{
    CUstream own = stream ? stream : CU_STREAM_LEGACY, blocking, side = side_stream();
    MUST(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    for (int out = 0; out < 2; out++) {
        CUresult (*copy)(CUstream) = out ? from_device : to_device;
        printf("%s, %s the device, waits for", name, out ? "from" : "to");
        printf(" its stream: %s,", waits_for(own, copy, stream));
        printf(" a blocking one: %s,", waits_for(blocking, copy, stream));
        printf(" a non-blocking one: %s\n", waits_for(side, copy, stream));
    }
    memset(host, 2, SIZE);
    MUST(cuLaunchHostFunc(own, write_late, NULL));
    MUST(to_device(stream));
    FACT("  its end has what an earlier host function wrote", on_device(SIZE - 1) == 7);
    MUST(to_device(stream));
    host[SIZE - 1] = 3;
    FACT("  the source is free once it returns", on_device(SIZE - 1) == 7);
    MUST(cuMemsetD8Async(block, 4, SIZE, own));
    MUST(from_device(stream));
    FACT("  the destination is whole once it returns", host[SIZE - 1] == 4 && host[0] == 4);
}

void pageable_order(void)
{
    CUstream blocking;
    warm_up();
    MUST(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    order_in("synchronous", NULL);
    order_in("legacy stream", CU_STREAM_LEGACY);
    order_in("per-thread stream", CU_STREAM_PER_THREAD);
    order_in("blocking stream", blocking);
    order_in("non-blocking stream", side_stream());
}

static void copy_from_callback(void *unused)
{
    (void)unused;
    SAY("in a host callback", to_device(NULL));
}

static void partly_pinned(const char *name, size_t offset)
{
    MUST(cuMemHostRegister(host + offset, MiB, 0));
    printf("pinned %s: %s", name, err(to_device(NULL)));
    printf(", %s\n", err(from_device(NULL)));
    MUST(cuMemHostUnregister(host + offset));
}

static _Thread_local volatile sig_atomic_t faults;

static void open_the_page(int signal)
{
    (void)signal;
    faults++;
    /* NOLINTNEXTLINE(bugprone-signal-handler): on Linux it is a plain system call */
    mprotect(host + 8 * MiB, 4 * KiB, PROT_READ | PROT_WRITE);
}

void pageable_errors(void)
{
    CUstream stream = side_stream();
    CUgraph graph;
    size_t nodes = 0;
    warm_up();
    memset(host, 5, SIZE);
    SAY("to a block that is too small", cuMemcpyHtoD(block + 8 * MiB, host, SIZE));
    FACT("  it is untouched", on_device(8 * MiB) == 1);
    SAY("from a block that is too small", cuMemcpyDtoH(host, block + 8 * MiB, SIZE));
    FACT("  the host is untouched", host[0] == 5);
    partly_pinned("at the start", 0);
    partly_pinned("in the middle", 8 * MiB);
    partly_pinned("at the end", 15 * MiB);
    MUST(cuLaunchHostFunc(stream, copy_from_callback, NULL));
    MUST(cuStreamSynchronize(stream));

    signal(SIGSEGV, open_the_page);
    mprotect(host + 8 * MiB, 4 * KiB, PROT_NONE);
    SAY("from a page that a handler opens", to_device(NULL));
    mprotect(host + 8 * MiB, 4 * KiB, PROT_READ);
    SAY("to such a page", from_device(NULL));
    printf("  faults on the calling thread: %d\n", (int)faults);

    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    SAY("captured, to the device", to_device(stream));
    SAY("captured, from the device", from_device(stream));
    SAY("  the capture's end", cuStreamEndCapture(stream, &graph));
    cuGraphGetNodes(graph, NULL, &nodes);
    printf("  nodes: %zu\n", nodes);
}
