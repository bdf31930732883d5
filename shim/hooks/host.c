/* Pinned and registered host memory. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/release.h"

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_PINNED, bytes, address);
    a.request.flags = flags;
    while (allocation_pending(&a))
        a.result = driver()->cuMemHostAlloc(address, a.capacity, flags);
    return a.result;
}

CUresult cuMemAllocHost_v2(void **address, size_t bytes)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_PINNED, bytes, address);
    while (allocation_pending(&a))
        a.result = driver()->cuMemAllocHost_v2(address, a.capacity);
    return a.result;
}

CUresult cuMemFreeHost(void *address)
{
    ENTER_HOOK();
    struct release r = release_of(&call, KIND_BIT(KIND_PINNED), (uintptr_t)address);
    while (release_pending(&r))
        r.result = driver()->cuMemFreeHost((void *)r.address);
    return r.result;
}

static CUresult register_range(const struct call *call, __typeof__(cuMemHostRegister) *forward,
                               void *address, size_t bytes, unsigned flags)
{
    struct allocation a = allocation_of(call, KIND_REGISTERED, bytes, &address);
    a.request.flags = flags;
    while (allocation_pending(&a))
        a.result = forward(address, bytes, flags);
    return a.result;
}

CUresult cuMemHostRegister(void *address, size_t bytes, unsigned flags)
{
    ENTER_HOOK();
    return register_range(&call, driver()->cuMemHostRegister, address, bytes, flags);
}

CUresult cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags)
{
    ENTER_HOOK();
    return register_range(&call, driver()->cuMemHostRegister_v2, address, bytes, flags);
}

CUresult cuMemHostUnregister(void *address)
{
    ENTER_HOOK();
    struct release r = release_of(&call, KIND_BIT(KIND_REGISTERED), (uintptr_t)address);
    while (release_pending(&r))
        r.result = driver()->cuMemHostUnregister((void *)r.address);
    return r.result;
}
