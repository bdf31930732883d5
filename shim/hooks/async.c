/* Stream-ordered memory. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/graph_capture.h"
#include "shim/cuda/release.h"
#include "shim/cuda/session.h"
#include "shim/hooks/streams.h"

static struct allocation ordered_on(CUstream stream, const struct call *call, size_t bytes,
                                    CUdeviceptr *address)
{
    struct allocation a = allocation_of(call, KIND_ASYNC, bytes, address);
    a.stream = stream;
    /* A captured allocation is a node of the graph, which gets its memory when it is launched. */
    a.unseen = call->active && stream_is_capturing(stream);
    return a;
}

/* The stream or the pool decides the device, which need not be the current one. */
static CUresult settle(struct allocation *a, CUresult result)
{
    int device;
    if (result == CUDA_SUCCESS && a->call->active && contexts_span_devices() &&
        driver()->cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                        *(CUdeviceptr *)a->request.out) == CUDA_SUCCESS &&
        session_open_device(device))
        a->device = device;
    return result;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(stream, &call, bytes, address);
    return ALLOCATE(a, settle(&a, driver()->cuMemAllocAsync(address, bytes, stream)));
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(per_thread(stream), &call, bytes, address);
    return ALLOCATE(a, settle(&a, driver()->cuMemAllocAsync_ptsz(address, bytes, stream)));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(stream, &call, bytes, address);
    return ALLOCATE(a, settle(&a, driver()->cuMemAllocFromPoolAsync(address, bytes, pool, stream)));
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                      CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(per_thread(stream), &call, bytes, address);
    return ALLOCATE(
        a, settle(&a, driver()->cuMemAllocFromPoolAsync_ptsz(address, bytes, pool, stream)));
}

static CUresult free_on(CUstream stream, const struct call *call,
                        __typeof__(cuMemFreeAsync) *forward, CUdeviceptr address)
{
    struct release r = release_of(call, DEVICE_POINTER_KINDS, address);
    r.stream = stream;
    r.stream_ordered = true;
    return RELEASE(r, forward(r.address, stream));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    ENTER_HOOK();
    return free_on(stream, &call, driver()->cuMemFreeAsync, address);
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    ENTER_HOOK();
    return free_on(per_thread(stream), &call, driver()->cuMemFreeAsync_ptsz, address);
}
