/* Virtual memory, which is only tracked. */
#include "shim/driver.h"
#include "shim/memory/allocation.h"
#include "shim/memory/mappings.h"
#include "shim/memory/release.h"

static bool has_blocks(const struct call *call)
{
    return call->active && session.state == SESSION_RUNNING;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_VIRTUAL, bytes, handle);
    a.unseen = !properties;
    if (properties) {
        a.on_host = properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
        a.device_chosen = !a.on_host;
        a.device = properties->location.id;
    }
    while (allocation_pending(&a))
        a.result = driver()->cuMemCreate(handle, bytes, properties, flags);
    return a.result;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    ENTER_HOOK();
    CUresult result = driver()->cuMemRetainAllocationHandle(handle, address);
    if (result == CUDA_SUCCESS && has_blocks(&call))
        mappings_retained(*handle);
    return result;
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuMemMap(address, bytes, offset, handle, flags);
    if (retry.result == CUDA_SUCCESS && has_blocks(&call))
        mappings_mapped(address, bytes, handle);
    return retry.result;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER_HOOK();
    struct mapping *taken = has_blocks(&call) ? mappings_take_handle(handle) : NULL;
    CUresult result = driver()->cuMemRelease(handle);
    mappings_settle(&call, taken, was_freed(result));
    return result;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    ENTER_HOOK();
    struct mapping *taken = has_blocks(&call) ? mappings_take_range(address, bytes) : NULL;
    CUresult result = driver()->cuMemUnmap(address, bytes);
    mappings_settle(&call, taken, was_freed(result));
    return result;
}
