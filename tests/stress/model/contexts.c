/* Steps that end contexts, and those that allocate where the driver has rules against it. */
#include "tests/stress/model/model.h"

struct context *enter(struct context *context)
{
    MUST(cuCtxSetCurrent(context->handle));
    return context;
}

struct context *enter_any(void)
{
    return enter(&ONE_OF(contexts));
}

static CUresult create(struct context *context)
{
    switch (random_below(4)) {
    case 0:
        return cuCtxCreate(&context->handle, 0, context->device);
    case 1:
        return cuCtxCreate_v2(&context->handle, 0, context->device);
    case 2:
        return cuCtxCreate_v3(&context->handle, NULL, 0, 0, context->device);
    default:
        return cuCtxCreate_v4(&context->handle, NULL, 0, context->device);
    }
}

void context_open(struct context *context)
{
    MUST(cuCtxSetCurrent(NULL));
    if (context->primary)
        MUST(cuDevicePrimaryCtxRetain(&context->handle, context->device));
    else if (create(context) != CUDA_SUCCESS) /* an older driver lacks the newest */
        MUST(cuCtxCreate_v2(&context->handle, 0, context->device));
    enter(context);
    context->stream = side_stream();
}

static void end_primary(CUdevice device)
{
    CUcontext again;
    if (one_in(2)) {
        OBSERVE(cuDevicePrimaryCtxRetain(&again, device));
        OBSERVE(cuDevicePrimaryCtxRelease(device));
    }
    if (one_in(2))
        OBSERVE(EITHER(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2)(device));
    OBSERVE(EITHER(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2)(device));
}

static void end_created(CUcontext handle)
{
    static CUresult (*const endings[])(CUcontext) = {cuCtxDestroy, cuCtxDestroy_v2, cuCtxDetach};
    CUcontext again;
    if (one_in(2)) {
        OBSERVE(cuCtxAttach(&again, 0));
        OBSERVE(cuCtxDetach(handle));
    }
    OBSERVE(ONE_OF(endings)(handle));
}

void step_renew_context(void)
{
    struct context *context = enter_any();
    CUdeviceptr address;
    OBSERVE(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 2 * MiB));
    if (context->primary)
        end_primary(context->device);
    else
        end_created(context->handle);
    blocks_die_with(context);
    OBSERVE(cuMemAlloc_v2(&address, KiB));
    context_open(context);
}

void step_enable_peer(void)
{
    enter_any();
    OBSERVE(cuCtxEnablePeerAccess(ONE_OF(contexts).handle, 0));
}

static CUresult begin_capture(CUstream stream, CUgraph *graph)
{
    CUstreamCaptureMode mode = (CUstreamCaptureMode)random_below(3);
    switch (random_below(5)) {
    case 3:
        return EITHER(cuStreamBeginCaptureToCig, cuStreamBeginCaptureToCig_ptsz)(stream, NULL);
    case 4:
        MUST(cuGraphCreate(graph, 0));
        return EITHER(cuStreamBeginRecaptureToGraph,
                      cuStreamBeginRecaptureToGraph_ptsz)(stream, mode, *graph, NULL, NULL);
    case 0:
        return EITHER(cuStreamBeginCapture, cuStreamBeginCapture_ptsz)(stream);
    case 1:
        return EITHER(cuStreamBeginCapture_v2, cuStreamBeginCapture_v2_ptsz)(stream, mode);
    default:
        MUST(cuGraphCreate(graph, 0));
        return EITHER(cuStreamBeginCaptureToGraph,
                      cuStreamBeginCaptureToGraph_ptsz)(stream, *graph, NULL, NULL, 0, mode);
    }
}

void step_capture(void)
{
    struct context *context = enter_any();
    CUstream stream = side_stream();
    CUgraph given = NULL, made = NULL;
    OBSERVE(begin_capture(stream, &given));
    for (uint64_t calls = random_below(3); calls; calls--)
        EITHER(allocate_any, free_any)(REGISTERED);
    enter(context);
    if (one_in(5))
        OBSERVE(EITHER(cuStreamEndCaptureToCig, cuStreamEndCaptureToCig_ptsz)(stream));
    else if (!one_in(4)) /* else the stream's end is the capture's */
        OBSERVE(EITHER(cuStreamEndCapture, cuStreamEndCapture_ptsz)(stream, &made));
    MUST(cuStreamDestroy_v2(stream));
    if (given || made)
        MUST(cuGraphDestroy(given ? given : made));
}

static void call_from_callback(void *block)
{
    CUdeviceptr address;
    OBSERVE(cuMemAlloc_v2(&address, ((struct block *)block)->bytes));
    OBSERVE(cuMemFree_v2(((struct block *)block)->address));
}

void step_callback(void)
{
    struct block *block = random_block(MANAGED);
    if (!block)
        return;
    CUstream stream = enter_any()->stream;
    MUST(cuLaunchHostFunc(stream, call_from_callback, block));
    MUST(cuStreamSynchronize(stream));
}

void step_green_context(void)
{
    _Alignas(16) char resource[512];
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUevent event;
    struct context *context = enter_any();
    MUST(cuDeviceGetDevResource(context->device, (CUdevResource *)resource, (CUdevResourceType)1));
    MUST(cuDevResourceGenerateDesc(&description, (CUdevResource *)resource, 1));
    if (OBSERVE(cuGreenCtxCreate(&green, description, context->device, 1)))
        OBSERVE(cuGreenCtxDestroy(green));
    MUST(cuEventCreate(&event, 0));
    OBSERVE(cuCtxWaitEvent(context->handle, event));
    OBSERVE(EITHER(cuStreamWaitEvent, cuStreamWaitEvent_ptsz)(context->stream, event, 0));
    MUST(cuEventDestroy_v2(event));
}

void step_checkpoint(void)
{
    OBSERVE(cuCheckpointProcessLock(getpid(), NULL));
    OBSERVE(cuCheckpointProcessUnlock(getpid(), NULL));
}
