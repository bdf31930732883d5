/* Device and managed memory. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/kind_device.h"
#include "shim/cuda/release.h"

/* Only to hold a request against CUPOOL_LIMIT before the driver has chosen. */
#define USUAL_PITCH 512

HOT_HOOK CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_DEVICE, bytes, address);
    return ALLOCATE(a, driver()->cuMemAlloc_v2(address, a.capacity));
}

static size_t area(size_t row_bytes, size_t height)
{
    size_t bytes;
    return __builtin_mul_overflow(row_bytes, height, &bytes) ? SIZE_MAX : bytes;
}

/* Once the driver has shown a width's pitch, such a block is an ordinary one of so many rows. */
CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                            unsigned element_bytes)
{
    ENTER_HOOK();
    if (!call.active || !address || !pitch || !height)
        return driver()->cuMemAllocPitch_v2(address, pitch, width, height, element_bytes);
    struct row_shape shape = {driver_current_device(), element_bytes, width};
    size_t known_pitch = settings.caching ? pitch_recall(shape) : 0;
    size_t likely_pitch = area(width / USUAL_PITCH + (width % USUAL_PITCH != 0), USUAL_PITCH);
    /* A guarded block is never the driver's own pitched one. */
    if (settings.guarding && (element_bytes == 4 || element_bytes == 8 || element_bytes == 16))
        known_pitch = likely_pitch;
    size_t bytes = area(known_pitch ? known_pitch : likely_pitch, height);
    struct allocation a = allocation_of(&call, KIND_DEVICE, bytes, address);
    if (known_pitch && bytes != SIZE_MAX) {
        if (ALLOCATE(a, driver()->cuMemAlloc_v2(address, a.capacity)) == CUDA_SUCCESS)
            *pitch = known_pitch;
        return a.result;
    }
    a.must_miss = true;
    a.unseen = settings.guarding; /* the driver is about to refuse it */
    while (allocation_pending(&a)) {
        a.result = driver()->cuMemAllocPitch_v2(address, pitch, width, height, element_bytes);
        if (a.result == CUDA_SUCCESS) {
            a.request.bytes = a.capacity = *pitch * height;
            pitch_learn(shape, *pitch);
        }
    }
    return a.result;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    ENTER_HOOK();
    struct allocation a = allocation_of(&call, KIND_MANAGED, bytes, address);
    _Static_assert(CU_MEM_ATTACH_GLOBAL == MANAGED_FLAGS, "only such blocks are kept");
    a.request.flags = flags;
    a.must_miss = flags != CU_MEM_ATTACH_GLOBAL;
    return ALLOCATE(a, driver()->cuMemAllocManaged(address, a.capacity, flags));
}

HOT_HOOK CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER_HOOK();
    struct release r = release_of(&call, DEVICE_POINTER_KINDS, address);
    return RELEASE(r, driver()->cuMemFree_v2(r.address));
}
