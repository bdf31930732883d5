/* The program's own waits, after which the guard may look. */
#include "shim/cuda/guard.h"

CUresult cuCtxSynchronize(void)
{
    ENTER_HOOK();
    return guard_after_wait(&call, driver()->cuCtxSynchronize());
}

CUresult cuCtxSynchronize_v2(CUcontext context)
{
    ENTER_HOOK();
    return guard_after_wait(&call, driver()->cuCtxSynchronize_v2(context));
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER_HOOK();
    return guard_after_wait(&call, driver()->cuStreamSynchronize(stream));
}

CUresult cuStreamSynchronize_ptsz(CUstream stream)
{
    ENTER_HOOK();
    return guard_after_wait(&call, driver()->cuStreamSynchronize_ptsz(stream));
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER_HOOK();
    return guard_after_wait(&call, driver()->cuEventSynchronize(event));
}
