/* Host functions in streams. */
#include "tests/sim/queue.h"

static CUresult call_program(const struct work *work, struct context *context)
{
    CUresult status = context_status(context);
    call_unlock();
    if (work->host.callback)
        work->host.callback(work->host.stream, status, work->host.data);
    else if (status == CUDA_SUCCESS)
        work->host.function(work->host.data);
    call_lock();
    return CUDA_SUCCESS;
}

static CUresult add(CUstream stream, CUhostFn function, CUstreamCallback callback, void *data)
{
    if (!function && !callback)
        return CUDA_ERROR_INVALID_VALUE;
    return submit(stream, (struct work){.run = call_program,
                                        .is_on_host = true,
                                        .host = {function, callback, stream, data}});
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    ENTER(NEEDS_DRIVER);
    return add(stream, function, NULL, data);
}

CUresult cuLaunchHostFunc_ptsz(CUstream stream, CUhostFn function, void *data)
{
    ENTER(NEEDS_DRIVER);
    return add(per_thread(stream), function, NULL, data);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned flags)
{
    ENTER(NEEDS_DRIVER);
    return flags ? CUDA_ERROR_INVALID_VALUE : add(stream, NULL, callback, data);
}

CUresult cuStreamAddCallback_ptsz(CUstream stream, CUstreamCallback callback, void *data,
                                  unsigned flags)
{
    ENTER(NEEDS_DRIVER);
    return flags ? CUDA_ERROR_INVALID_VALUE : add(per_thread(stream), NULL, callback, data);
}
