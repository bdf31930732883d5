/* Stream-ordered memory. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/default_pools.h"
#include "shim/cuda/graph_capture.h"
#include "shim/cuda/kind_async.h"
#include "shim/cuda/kind_graph.h"
#include "shim/cuda/objects.h"
#include "shim/cuda/release.h"
#include "shim/cuda/session.h"
#include "shim/hooks/streams.h"

static struct allocation ordered_on(CUstream stream, const struct call *call, size_t bytes,
                                    CUdeviceptr *address, CUmemoryPool pool)
{
    struct allocation a = allocation_of(call, KIND_ASYNC, bytes, address);
    a.stream = stream;
    if (pool && call->active && !driver_pool_takes_device_memory(pool))
        a.role = HEAP_HOST;
    if (call->active)
        driver_pools_note_use();
    /* A captured allocation is a node of the graph, which gets its memory when it is launched. */
    a.unseen = call->active && stream_is_capturing(stream);
    return a;
}

/* The stream or the pool decides the device, which need not be the current one. */
static CUresult settle(struct allocation *a, CUresult result)
{
    int device;
    if (result == CUDA_SUCCESS && a->unseen)
        graph_memory_requested(a->call, request_address(&a->request));
    else if (result == CUDA_SUCCESS && a->call->active && contexts_span_devices() &&
             driver()->cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                             *(CUdeviceptr *)a->request.out) == CUDA_SUCCESS &&
             session_open_device(device))
        a->device = device;
    return result;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(stream, &call, bytes, address, NULL);
    return ALLOCATE(a, settle(&a, driver()->cuMemAllocAsync(address, bytes, stream)));
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(per_thread(stream), &call, bytes, address, NULL);
    return ALLOCATE(a, settle(&a, driver()->cuMemAllocAsync_ptsz(address, bytes, stream)));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(stream, &call, bytes, address, pool);
    return ALLOCATE(a, settle(&a, driver()->cuMemAllocFromPoolAsync(address, bytes, pool, stream)));
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                      CUstream stream)
{
    ENTER_HOOK();
    struct allocation a = ordered_on(per_thread(stream), &call, bytes, address, pool);
    return ALLOCATE(
        a, settle(&a, driver()->cuMemAllocFromPoolAsync_ptsz(address, bytes, pool, stream)));
}

static CUresult free_on(CUstream stream, const struct call *call,
                        __typeof__(cuMemFreeAsync) *forward, CUdeviceptr address)
{
    if (call->active && graph_memory_is_in_use() && stream_is_capturing(stream))
        return forward(address, stream); /* it becomes a node */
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

static CUresult found_pool(const struct call *call, const CUmemoryPool *pool,
                           const CUmemLocation *location, const CUmemAllocationType *type,
                           CUresult result)
{
    if (call->active && result == CUDA_SUCCESS)
        driver_pool_note(*pool,
                         *type == CU_MEM_ALLOCATION_TYPE_PINNED ? location_device(*location) : -1);
    return result;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    ENTER_HOOK();
    CUresult result = CREATE(OBJECT_MEMORY_POOL, pool, driver()->cuMemPoolCreate(pool, properties));
    return properties
               ? found_pool(&call, pool, &properties->location, &properties->allocType, result)
               : result;
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location,
                                CUmemAllocationType type)
{
    ENTER_HOOK();
    return found_pool(&call, pool, location, &type,
                      driver()->cuMemGetDefaultMemPool(pool, location, type));
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    ENTER_HOOK();
    return found_pool(&call, pool, location, &type,
                      driver()->cuMemGetMemPool(pool, location, type));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_MEMORY_POOL, (uintptr_t)pool);
    int device = call.active ? driver_pool_forget(pool) : UNKNOWN_POOL;
    CUresult result = driver()->cuMemPoolDestroy(pool);
    if (result != CUDA_SUCCESS && device != UNKNOWN_POOL)
        driver_pool_note(pool, device);
    return result;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER_HOOK();
    return (call.active ? default_pool_set : driver()->cuMemPoolSetAttribute)(pool, attribute,
                                                                              value);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER_HOOK();
    return (call.active ? default_pool_get : driver()->cuMemPoolGetAttribute)(pool, attribute,
                                                                              value);
}
