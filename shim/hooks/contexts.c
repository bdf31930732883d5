/* Every version of every call that makes or ends a context. */
#include "shim/cuda/context_life.h"
#include "shim/cuda/eviction.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/objects.h"
#include "shim/cuda/pointers.h"
#include "shim/cuda/survey.h"

static CUresult opened(const struct creation *creation, const CUcontext *context, bool primary,
                       CUresult result)
{
    if (creation->call->active && result == CUDA_SUCCESS)
        context_opened(*context, creation->device, primary);
    return objects_created(creation, context, result);
}

CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device)
{
    ENTER_HOOK();
    struct creation creation = objects_before_creating(&call, OBJECT_CONTEXT, device);
    return opened(&creation, context, false,
                  WITH_RETRY(driver()->cuCtxCreate(context, flags, device)));
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    ENTER_HOOK();
    struct creation creation = objects_before_creating(&call, OBJECT_CONTEXT, device);
    return opened(&creation, context, false,
                  WITH_RETRY(driver()->cuCtxCreate_v2(context, flags, device)));
}

CUresult cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int affinity_count,
                        unsigned flags, CUdevice device)
{
    ENTER_HOOK();
    struct creation creation = objects_before_creating(&call, OBJECT_CONTEXT, device);
    return opened(
        &creation, context, false,
        WITH_RETRY(driver()->cuCtxCreate_v3(context, affinities, affinity_count, flags, device)));
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                        CUdevice device)
{
    ENTER_HOOK();
    struct creation creation = objects_before_creating(&call, OBJECT_CONTEXT, device);
    return opened(&creation, context, false,
                  WITH_RETRY(driver()->cuCtxCreate_v4(context, parameters, flags, device)));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER_HOOK();
    struct creation creation = {&call, OBJECT_CONTEXT, false, device, -1};
    return opened(&creation, context, true,
                  WITH_RETRY(driver()->cuDevicePrimaryCtxRetain(context, device)));
}

CUresult cuCtxAttach(CUcontext *context, unsigned flags)
{
    ENTER_HOOK();
    CUresult result = driver()->cuCtxAttach(context, flags);
    if (call.active && result == CUDA_SUCCESS)
        context_attached(*context);
    return result;
}

static CUresult end_context(const struct call *call, enum ending ending,
                            CUresult (*forward)(CUcontext), CUcontext handle)
{
    struct context *context = call->active ? context_before_ending(ending, handle, 0) : NULL;
    return context_after_ending(context, ending, forward(handle));
}

static CUresult end_primary(const struct call *call, enum ending ending,
                            CUresult (*forward)(CUdevice), CUdevice device)
{
    struct context *context = call->active ? context_before_ending(ending, NULL, device) : NULL;
    return context_after_ending(context, ending, forward(device));
}

CUresult cuCtxDetach(CUcontext handle)
{
    ENTER_HOOK();
    return end_context(&call, ENDING_DETACH, driver()->cuCtxDetach, handle);
}

CUresult cuCtxDestroy(CUcontext handle)
{
    ENTER_HOOK();
    return end_context(&call, ENDING_DESTROY, driver()->cuCtxDestroy, handle);
}

CUresult cuCtxDestroy_v2(CUcontext handle)
{
    ENTER_HOOK();
    return end_context(&call, ENDING_DESTROY, driver()->cuCtxDestroy_v2, handle);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER_HOOK();
    return end_primary(&call, ENDING_RELEASE, driver()->cuDevicePrimaryCtxRelease, device);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER_HOOK();
    return end_primary(&call, ENDING_RELEASE, driver()->cuDevicePrimaryCtxRelease_v2, device);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    ENTER_HOOK();
    return end_primary(&call, ENDING_RESET, driver()->cuDevicePrimaryCtxReset, device);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER_HOOK();
    return end_primary(&call, ENDING_RESET, driver()->cuDevicePrimaryCtxReset_v2, device);
}

CUresult cuGreenCtxCreate(CUgreenCtx *green, CUdevResourceDesc resources, CUdevice device,
                          unsigned flags)
{
    ENTER_HOOK();
    CUresult result = WITH_RETRY(driver()->cuGreenCtxCreate(green, resources, device, flags));
    if (call.active && result == CUDA_SUCCESS)
        green_context_opened(device);
    return result;
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle)
{
    ENTER_HOOK();
    struct green_context green =
        call.active ? green_context_identify(handle) : (struct green_context){0};
    struct context *primary =
        green.id ? context_before_ending(ENDING_RELEASE, NULL, green.device) : NULL;
    CUresult result = driver()->cuGreenCtxDestroy(handle);
    if (green.id && result == CUDA_SUCCESS)
        green_context_ended(green);
    return context_after_ending(primary, ENDING_RELEASE, result);
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event)
{
    ENTER_GATED_HOOK();
    return driver()->cuCtxWaitEvent(context, event);
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    ENTER_HOOK();
    CUresult result = WITH_RETRY(driver()->cuCtxEnablePeerAccess(peer, flags));
    if (call.active && result == CUDA_SUCCESS)
        pointers_share_context(peer);
    return result;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER_HOOK();
    CUresult result = WITH_RETRY(driver()->cuCtxSetLimit(limit, value));
    if (result == CUDA_SUCCESS && limit == CU_LIMIT_STACK_SIZE && call_has_blocks(&call))
        survey_note_stack_limit(call_stack(&call));
    return result;
}
