/* Events, in streams and as fences over a whole context. */
#include "tests/sim/capture.h"

struct event {
    struct handle handle;
    unsigned flags;
    struct signal *signal; /* of its latest record */
    uint64_t capture_id;   /* if that record was captured */
};

static void destroy_event(void *object)
{
    struct event *event = object;
    signal_release(event->signal);
    free(event);
}

static CUresult event_find(CUevent handle, struct event **event)
{
    *event = handle_find(handle, HANDLE_EVENT);
    return *event ? context_status((*event)->handle.owner) : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult find_uncaptured(CUevent handle, struct event **event)
{
    TRY(event_find(handle, event));
    return (*event)->capture_id ? CUDA_ERROR_CAPTURED_EVENT : CUDA_SUCCESS;
}

static void set_event(struct event *event, struct signal *signal, uint64_t capture_id)
{
    signal_release(event->signal);
    event->signal = signal;
    event->capture_id = capture_id;
}

CUresult cuEventCreate(CUevent *created, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (!created ||
        flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
        return CUDA_ERROR_INVALID_VALUE;
    struct event *event =
        handle_create(HANDLE_EVENT, sizeof *event, context_current(), 0, destroy_event);
    event->flags = flags;
    *created = (CUevent)event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(event, HANDLE_EVENT);
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(event, HANDLE_EVENT);
}

static CUresult record(CUevent handle, CUstream stream_handle)
{
    struct stream *stream;
    struct event *event;
    TRY(stream_for_work(stream_handle, &stream));
    TRY(event_find(handle, &event));
    if (context_root(event->handle.owner) != context_root(stream->context))
        return CUDA_ERROR_INVALID_HANDLE;
    if (stream->capture)
        set_event(event, NULL, stream->capture->id);
    else
        set_event(event, signal_after_stream(stream), 0);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return record(event, stream);
}

CUresult cuEventRecord_ptsz(CUevent event, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return record(event, per_thread(stream));
}

static CUresult wait_in_stream(CUstream stream_handle, CUevent handle, unsigned flags)
{
    struct stream *stream;
    struct event *event;
    if (flags > CU_EVENT_WAIT_EXTERNAL)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_for_work(stream_handle, &stream));
    TRY(event_find(handle, &event));
    if (event->capture_id) {
        struct capture *capture = capture_with_id(event->capture_id);
        return capture ? capture_join(capture, stream) : CUDA_ERROR_CAPTURED_EVENT;
    }
    if (!stream->capture)
        queue_push_wait(stream, event->signal);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER(NEEDS_DRIVER);
    return wait_in_stream(stream, event, flags);
}

CUresult cuStreamWaitEvent_ptsz(CUstream stream, CUevent event, unsigned flags)
{
    ENTER(NEEDS_DRIVER);
    return wait_in_stream(per_thread(stream), event, flags);
}

CUresult cuEventQuery(CUevent handle)
{
    ENTER(NEEDS_DRIVER);
    struct event *event;
    TRY(find_uncaptured(handle, &event));
    TRY(capture_forbid_unsafe_call());
    return signal_has_fired(event->signal) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent handle)
{
    ENTER(NEEDS_DRIVER);
    struct event *event;
    TRY(find_uncaptured(handle, &event));
    TRY(capture_forbid_unsafe_call());
    if (event->signal)
        event->signal->references++;
    TRY(queue_wait(event->signal, event->handle.owner));
    pools_release_excess();
    return CUDA_SUCCESS;
}

static CUresult time_of(CUevent handle, uint64_t *time)
{
    struct event *event;
    TRY(find_uncaptured(handle, &event));
    if (!event->signal || event->flags & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    *time = event->signal->fired_at;
    return signal_has_fired(event->signal) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult elapsed(float *milliseconds, CUevent first, CUevent second)
{
    uint64_t from, to;
    if (!milliseconds)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(time_of(first, &from));
    TRY(time_of(second, &to));
    *milliseconds = (float)(int64_t)(to - from) / 1e6F;
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent first, CUevent second)
{
    ENTER(NEEDS_DRIVER);
    return elapsed(milliseconds, first, second);
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent first, CUevent second)
{
    ENTER(NEEDS_DRIVER);
    return elapsed(milliseconds, first, second);
}

CUresult cuCtxRecordEvent(CUcontext context_handle, CUevent handle)
{
    ENTER(NEEDS_DRIVER);
    struct context *context = context_named(context_handle);
    struct event *event;
    TRY(context_status(context));
    TRY(event_find(handle, &event));
    if (context_root(event->handle.owner) != context_root(context))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(capture_forbid_context_wait(context));
    set_event(event, signal_after_context(context), 0);
    return CUDA_SUCCESS;
}

CUresult cuCtxWaitEvent(CUcontext context_handle, CUevent handle)
{
    ENTER(NEEDS_DRIVER);
    struct context *context = context_named(context_handle);
    struct event *event;
    TRY(context_status(context));
    TRY(find_uncaptured(handle, &event));
    TRY(capture_forbid_context_wait(context));
    queue_push_wait(fence_of(context), event->signal);
    return CUDA_SUCCESS;
}
