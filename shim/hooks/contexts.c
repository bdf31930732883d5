/* Every version of every call that makes or ends a context. */
#include "shim/driver.h"
#include "shim/memory/eviction.h"
#include "shim/memory/pointers.h"
#include "shim/session.h"

static CUresult opened(const struct call *call, const CUcontext *context, CUdevice device,
                       bool primary, CUresult result)
{
    if (call->active && result == CUDA_SUCCESS)
        contexts_opened(*context, device, primary);
    return result;
}

CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuCtxCreate(context, flags, device);
    return opened(&call, context, device, false, retry.result);
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuCtxCreate_v2(context, flags, device);
    return opened(&call, context, device, false, retry.result);
}

CUresult cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int affinity_count,
                        unsigned flags, CUdevice device)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuCtxCreate_v3(context, affinities, affinity_count, flags, device);
    return opened(&call, context, device, false, retry.result);
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                        CUdevice device)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuCtxCreate_v4(context, parameters, flags, device);
    return opened(&call, context, device, false, retry.result);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuDevicePrimaryCtxRetain(context, device);
    return opened(&call, context, device, true, retry.result);
}

CUresult cuCtxAttach(CUcontext *context, unsigned flags)
{
    ENTER_HOOK();
    CUresult result = driver()->cuCtxAttach(context, flags);
    if (call.active && result == CUDA_SUCCESS)
        contexts_attached(*context);
    return result;
}

CUresult cuCtxDetach(CUcontext handle)
{
    ENTER_HOOK();
    struct context *context = call.active ? contexts_before_ending(handle) : NULL;
    return contexts_after_ending(context, ENDING_DETACH, driver()->cuCtxDetach(handle));
}

CUresult cuCtxDestroy(CUcontext handle)
{
    ENTER_HOOK();
    struct context *context = call.active ? contexts_before_ending(handle) : NULL;
    return contexts_after_ending(context, ENDING_DESTROY, driver()->cuCtxDestroy(handle));
}

CUresult cuCtxDestroy_v2(CUcontext handle)
{
    ENTER_HOOK();
    struct context *context = call.active ? contexts_before_ending(handle) : NULL;
    return contexts_after_ending(context, ENDING_DESTROY, driver()->cuCtxDestroy_v2(handle));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER_HOOK();
    struct context *context = call.active ? contexts_before_ending_primary(device) : NULL;
    return contexts_after_ending(context, ENDING_RELEASE,
                                 driver()->cuDevicePrimaryCtxRelease(device));
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER_HOOK();
    struct context *context = call.active ? contexts_before_ending_primary(device) : NULL;
    return contexts_after_ending(context, ENDING_RELEASE,
                                 driver()->cuDevicePrimaryCtxRelease_v2(device));
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    ENTER_HOOK();
    struct context *context = call.active ? contexts_before_ending_primary(device) : NULL;
    return contexts_after_ending(context, ENDING_RESET, driver()->cuDevicePrimaryCtxReset(device));
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER_HOOK();
    struct context *context = call.active ? contexts_before_ending_primary(device) : NULL;
    return contexts_after_ending(context, ENDING_RESET,
                                 driver()->cuDevicePrimaryCtxReset_v2(device));
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuCtxEnablePeerAccess(peer, flags);
    if (call.active && retry.result == CUDA_SUCCESS)
        pointers_share_context(peer);
    return retry.result;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuCtxSetLimit(limit, value);
    return retry.result;
}
