/* Virtual memory, which is only tracked. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/kind_async.h"
#include "shim/cuda/kind_virtual.h"
#include "shim/cuda/release.h"

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_VIRTUAL, bytes, handle);
    a.unseen = !properties;
    if (properties) {
        a.device = location_device(properties->location);
        a.device_chosen = a.device >= 0;
        a.role = a.device_chosen ? HEAP_DEVICE : HEAP_HOST;
    }
    return ALLOCATE(a, driver()->cuMemCreate(handle, bytes, properties, flags));
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    ENTER_HOOK();
    CUresult result = driver()->cuMemRetainAllocationHandle(handle, address);
    if (result == CUDA_SUCCESS && call_has_blocks(&call))
        mappings_retained(*handle);
    return result;
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    ENTER_HOOK();
    CUresult result = WITH_RETRY(driver()->cuMemMap(address, bytes, offset, handle, flags));
    if (result == CUDA_SUCCESS && call_has_blocks(&call))
        mappings_mapped(address, bytes, handle);
    return result;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER_HOOK();
    struct mapping *taken = call_has_blocks(&call) ? mappings_take_handle(handle) : NULL;
    CUresult result = driver()->cuMemRelease(handle);
    mappings_settle(&call, taken, was_freed(result));
    return result;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    ENTER_HOOK();
    struct mapping *taken = call_has_blocks(&call) ? mappings_take_range(address, bytes) : NULL;
    CUresult result = driver()->cuMemUnmap(address, bytes);
    mappings_settle(&call, taken, was_freed(result));
    return result;
}
