/* What waits for what, and where calls are forbidden. */
#include "tests/contract/groups.h"

#define WAITS(label, call)                                                                         \
    do {                                                                                           \
        MUST(spin(s, 150));                                                                        \
        MUST(call);                                                                                \
        FACT(label " waits for a non-blocking stream", cuStreamQuery(s) == CUDA_SUCCESS);          \
        MUST(cuCtxSynchronize());                                                                  \
    } while (0)

void waiting(void)
{
    CUstream s = side_stream();
    CUdeviceptr p, neighbour;
    void *h = host_pages(MiB), *pinned;
    size_t free_bytes, total;
    WAITS("alloc", cuMemAlloc(&p, 8 * MiB));
    WAITS("free of 8 MiB", cuMemFree(p));
    MUST(cuMemAlloc(&neighbour, 256));
    MUST(cuMemAlloc(&p, 256));
    WAITS("free of 256 bytes", cuMemFree(p));
    WAITS("free of 0", cuMemFree(0));
    WAITS("host alloc", cuMemHostAlloc(&pinned, 8 * MiB, 0));
    WAITS("host free", cuMemFreeHost(pinned));
    WAITS("register", cuMemHostRegister(h, MiB, 0));
    WAITS("unregister", cuMemHostUnregister(h));
    WAITS("cuMemGetInfo", cuMemGetInfo(&free_bytes, &total));
}

static CUresult do_alloc(CUdeviceptr p)
{
    return cuMemAlloc(&p, 8 * MiB);
}
static CUresult do_free(CUdeviceptr p)
{
    return cuMemFree(p);
}
static CUresult do_sync(CUdeviceptr p)
{
    (void)p;
    return cuCtxSynchronize();
}

struct errand {
    CUresult (*call)(CUdeviceptr);
    CUdeviceptr block;
    CUresult result;
};

static void *run_errand(void *arg)
{
    struct errand *e = arg;
    cuCtxSetCurrent(ctx);
    e->result = e->call(e->block);
    return NULL;
}

void capture(void)
{
    const char *modes[] = {"global", "thread-local", "relaxed"},
               *names[] = {"alloc", "free", "cuCtxSynchronize"};
    CUresult (*calls[])(CUdeviceptr) = {do_alloc, do_free, do_sync};
    for (int call = 0; call < 3; call++)
        for (int mode = 0; mode < 3; mode++)
            for (int elsewhere = 0; elsewhere < 2; elsewhere++) {
                CUstream s = side_stream();
                CUgraph graph;
                pthread_t thread;
                struct errand e = {calls[call], reused(8 * MiB), CUDA_SUCCESS};
                MUST(cuMemFree(reused(8 * MiB)));
                MUST(cuStreamBeginCapture(s, (CUstreamCaptureMode)mode));
                MUST(spin(s, 0));
                if (elsewhere) {
                    pthread_create(&thread, NULL, run_errand, &e);
                    pthread_join(thread, NULL);
                } else {
                    run_errand(&e);
                }
                printf("%s in %s capture, %s thread: %s", names[call], modes[mode],
                       elsewhere ? "another" : "same", err(e.result));
                printf(", capture ends with %s\n", err(cuStreamEndCapture(s, &graph)));
            }
}

void relaxed(void)
{
    CUstream s = side_stream(), other = side_stream();
    CUdeviceptr p = reused(8 * MiB), q = reused(8 * MiB), r;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUgraph graph;
    size_t free_bytes, total;
    void *h = host_pages(MiB), *pinned;
    MUST(cuMemHostRegister(h, MiB, 0));
    MUST(cuMemHostAlloc(&pinned, MiB, 0));
    MUST(cuStreamBeginCapture(s, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(spin(s, 0));
    SAY("cuMemGetInfo in global capture", cuMemGetInfo(&free_bytes, &total));
    MUST(cuThreadExchangeStreamCaptureMode(&mode));
    SAY("relaxed alloc", cuMemAlloc(&r, 8 * MiB));
    SAY("relaxed stream creation", cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    SAY("relaxed memset on another stream", cuMemsetD8Async(r, 1, MiB, other));
    SAY("relaxed wait for that stream", cuStreamSynchronize(other));
    SAY("relaxed free", cuMemFree(p));
    SAY("relaxed host free", cuMemFreeHost(pinned));
    SAY("relaxed unregister", cuMemHostUnregister(h));
    MUST(cuThreadExchangeStreamCaptureMode(&mode));
    SAY("the capture's end", cuStreamEndCapture(s, &graph));
    MUST(cuStreamBeginCapture(s, CU_STREAM_CAPTURE_MODE_GLOBAL));
    SAY("free in global capture", cuMemFree(q));
    SAY("the capture's end", cuStreamEndCapture(s, &graph));
    SAY("the same free afterwards", cuMemFree(q));
}

static void call_from_callback(void *argument)
{
    CUdeviceptr p;
    SAY("alloc in a host callback", cuMemAlloc(&p, 8 * MiB));
    SAY("free in a host callback", cuMemFree(*(CUdeviceptr *)argument));
    unsigned long long id;
    SAY("cuCtxGetId in a host callback", cuCtxGetId(NULL, &id));
}

void callbacks(void)
{
    CUstream s = side_stream();
    CUdeviceptr p = reused(8 * MiB);
    MUST(cuMemFree(reused(8 * MiB)));
    MUST(cuLaunchHostFunc(s, call_from_callback, &p));
    MUST(cuStreamSynchronize(s));
    SAY("the same free afterwards", cuMemFree(p));
}

void fence(void)
{
#if CUDA_VERSION >= 12050
    CUstream s = side_stream(), later;
    CUevent event;
    MUST(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    MUST(spin(s, 150));
    SAY("cuCtxRecordEvent", cuCtxRecordEvent(ctx, event));
    SAY("  the event while a stream is busy", cuEventQuery(event));
    SAY("cuCtxWaitEvent", cuCtxWaitEvent(ctx, event));
    FACT("  blocks the host", cuStreamQuery(s) == CUDA_SUCCESS);
    later = side_stream();
    MUST(spin(later, 0));
    MUST(cuStreamSynchronize(later));
    FACT("  holds back a stream made afterwards", cuStreamQuery(s) == CUDA_SUCCESS);
#endif
}
