/* Questions about memory, answered as if there were no cache. */
#include "shim/cuda/default_pools.h"
#include "shim/cuda/devices.h"
#include "shim/cuda/pointers.h"
#include "shim/cuda/session.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    ENTER_HOOK();
    int device = call.active ? driver_current_device() : -1;
    if (!session_open_device(device))
        return driver()->cuMemGetInfo_v2(free_bytes, total_bytes);
    default_pools_trim(device);
    return device_memory_info(device, free_bytes, total_bytes);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, address, POINTER_LOCATE);
    CUresult result = driver()->cuMemGetAddressRange_v2(base, bytes, view.address);
    if (result == CUDA_SUCCESS && bytes && view.bytes)
        *bytes = view.bytes;
    if (result == CUDA_SUCCESS && base)
        *base += view.offset;
    return result;
}

static enum pointer_use use_of(const CUpointer_attribute *attributes, unsigned count)
{
    enum pointer_use use = POINTER_READ;
    for (unsigned i = 0; attributes && i < count; i++)
        if (attributes[i] == CU_POINTER_ATTRIBUTE_BUFFER_ID ||
            attributes[i] == CU_POINTER_ATTRIBUTE_P2P_TOKENS)
            return POINTER_IDENTIFY;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            use = POINTER_LOCATE;
    return use;
}

static void correct(void *value, CUpointer_attribute attribute, CUdeviceptr address,
                    struct pointer_view view)
{
    if (value && attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE && view.bytes)
        *(size_t *)value = view.bytes;
    if (value && attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(CUdeviceptr *)value += view.offset;
    /* The driver takes an unknown address for a host pointer, and gives it back. */
    if (value && attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && view.address != address &&
        *(CUdeviceptr *)value == view.address)
        *(CUdeviceptr *)value = address;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, address, use_of(&attribute, 1));
    CUresult result = driver()->cuPointerGetAttribute(value, attribute, view.address);
    if (result == CUDA_SUCCESS)
        correct(value, attribute, address, view);
    return result;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, address, use_of(attributes, count));
    CUresult result = driver()->cuPointerGetAttributes(count, attributes, values, view.address);
    for (unsigned i = 0; result == CUDA_SUCCESS && attributes && values && i < count; i++)
        correct(values[i], attributes[i], address, view);
    return result;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, address, POINTER_IDENTIFY);
    return driver()->cuPointerSetAttribute(value, attribute, view.address);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *mapped, void *address, unsigned flags)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, (uintptr_t)address, POINTER_READ);
    return driver()->cuMemHostGetDevicePointer_v2(mapped, (void *)view.address, flags);
}

CUresult cuMemHostGetFlags(unsigned *flags, void *address)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, (uintptr_t)address, POINTER_READ);
    CUresult result = driver()->cuMemHostGetFlags(flags, (void *)view.address);
    /* The driver answers for a small block's whole chunk, which an idle block may have kept. */
    if (result == CUDA_SUCCESS && view.bytes)
        *flags = (*flags & ~CU_MEMHOSTALLOC_PORTABLE) | (view.flags & CU_MEMHOSTALLOC_PORTABLE);
    return result;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, address, POINTER_IDENTIFY);
    if (view.offset) {
        static const char why[] = "A guarded block cannot be shared, since the other process would "
                                  "see it shifted. Set CUPOOL_GUARD_BEFORE=0.";
        log_line("cuIpcGetMemHandle is refused. %s", why);
        recorder_add_notice(why);
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return driver()->cuIpcGetMemHandle(handle, view.address);
}

CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr address, size_t bytes,
                                       CUmemRangeHandleType type, unsigned long long flags)
{
    ENTER_HOOK();
    struct pointer_view view = pointer_inspect(&call, address, POINTER_IDENTIFY);
    return driver()->cuMemGetHandleForAddressRange(handle, view.address, bytes, type, flags);
}
