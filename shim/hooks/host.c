/* Pinned and registered host memory. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/release.h"

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_PINNED, bytes, address);
    a.request.flags = flags;
    return ALLOCATE(a, driver()->cuMemHostAlloc(address, a.capacity, flags));
}

CUresult cuMemAllocHost_v2(void **address, size_t bytes)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_PINNED, bytes, address);
    return ALLOCATE(a, driver()->cuMemAllocHost_v2(address, a.capacity));
}

CUresult cuMemFreeHost(void *address)
{
    ENTER_HOOK();
    struct release r = release_of(&call, KIND_BIT(KIND_PINNED), (uintptr_t)address);
    return RELEASE(r, driver()->cuMemFreeHost((void *)r.address));
}

static CUresult register_range(const struct call *call, __typeof__(cuMemHostRegister) *forward,
                               void *address, size_t bytes, unsigned flags)
{
    struct allocation a = allocation_of(call, KIND_REGISTERED, bytes, &address);
    a.request.flags = flags;
    return ALLOCATE(a, forward(address, bytes, flags));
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
    return RELEASE(r, driver()->cuMemHostUnregister((void *)r.address));
}
