/* Each device's primary context, and the green contexts that live inside it. */
#include "tests/sim/context.h"
#include "tests/sim/queue.h"

/* The start of a CUdevResource, which is all that the simulator fills. */
struct resource {
    int type;
    unsigned char internal[92];
    unsigned multiprocessors;
};

static CUresult find_primary(CUdevice device, struct context **primary)
{
    static struct context *primaries[MAX_DEVICES];
    TRY(device_check(device));
    if (!primaries[device]) {
        primaries[device] = context_new(device);
        primaries[device]->is_primary = true;
    }
    *primary = primaries[device];
    return CUDA_SUCCESS;
}

static CUresult retain(CUdevice device, struct context **primary)
{
    TRY(find_primary(device, primary));
    if (!(*primary)->is_active)
        TRY(context_activate(*primary));
    (*primary)->references++;
    return CUDA_SUCCESS;
}

static CUresult release(CUdevice device)
{
    struct context *primary;
    TRY(find_primary(device, &primary));
    if (!primary->references)
        return CUDA_ERROR_INVALID_CONTEXT;
    /* Another thread may retain it while its work is waited for. */
    while (primary->references == 1 && queue_is_busy(primary))
        queue_wait_for_context(primary);
    if (primary->references && --primary->references == 0)
        context_tear_down(primary);
    return CUDA_SUCCESS;
}

static CUresult reset(CUdevice device)
{
    struct context *primary;
    TRY(find_primary(device, &primary));
    context_tear_down(primary);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *retained, CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    struct context *primary;
    if (!retained)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(retain(device, &primary));
    *retained = (CUcontext)primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    return release(device);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    return release(device);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    return reset(device);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    return reset(device);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER(NEEDS_INIT);
    struct context *primary;
    if (!flags || !active)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(find_primary(device, &primary));
    *flags = primary->flags;
    *active = primary->is_active;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags)
{
    ENTER(NEEDS_DRIVER);
    struct context *primary;
    TRY(find_primary(device, &primary));
    primary->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type)
{
    ENTER(NEEDS_DRIVER);
    if (!resource)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(device_check(device));
    memcpy(resource, &(struct resource){.type = (int)type, .multiprocessors = MULTIPROCESSORS},
           sizeof(struct resource));
    return CUDA_SUCCESS;
}

/* Multiprocessors are not modelled, so a description need only differ from NULL. */
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *description, CUdevResource *resources,
                                   unsigned count)
{
    ENTER(NEEDS_DRIVER);
    if (!description || !resources || !count)
        return CUDA_ERROR_INVALID_VALUE;
    *description = (CUdevResourceDesc)resources;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *created, CUdevResourceDesc description, CUdevice device,
                          unsigned flags)
{
    ENTER(NEEDS_DRIVER);
    struct context *primary;
    if (!created || !description)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(retain(device, &primary));
    struct context *green = context_new(device);
    green->parent = primary;
    green->flags = flags;
    *created = (CUgreenCtx)green;
    return context_activate(green);
}

static CUresult find_green(CUgreenCtx handle, struct context **green)
{
    *green = handle ? context_named((CUcontext)handle) : NULL;
    return *green && (*green)->parent ? context_alive(*green) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx handle)
{
    ENTER(NEEDS_DRIVER);
    struct context *green;
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(find_green(handle, &green));
    *context = (CUcontext)green;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle)
{
    ENTER(NEEDS_DRIVER);
    struct context *green;
    TRY(find_green(handle, &green));
    context_tear_down(green);
    return release(green->device);
}
