/* Streams as programs name them, and waits for streams and contexts. */
#include "tests/sim/capture.h"

#define STREAM_COST (64 * KiB)

/* Work already queued still runs, and the queue then frees the stream. */
static void destroy_stream(void *object)
{
    struct stream *stream = object;
    struct context *context = stream->context;
    capture_drop_stream(stream);
    if (stream == context->legacy)
        context->legacy = NULL;
    if (stream == context->fence)
        context->fence = NULL;
    if (stream->thread)
        HASH_DEL(context->per_thread, stream);
    stream->is_destroyed = true;
    if (!stream->queue)
        free(stream);
}

static struct stream *new_stream(struct context *context, unsigned flags, size_t cost)
{
    struct stream *stream =
        handle_create(HANDLE_STREAM, sizeof *stream, context, cost, destroy_stream);
    if (stream) {
        stream->context = context;
        stream->flags = flags;
    }
    return stream;
}

struct stream *fence_of(struct context *context)
{
    if (!context->fence)
        context->fence = new_stream(context, CU_STREAM_NON_BLOCKING, 0);
    return context->fence;
}

static struct stream *legacy_stream(struct context *context)
{
    if (!context->legacy)
        context->legacy = new_stream(context, CU_STREAM_DEFAULT, 0);
    return context->legacy;
}

static struct stream *thread_stream(struct context *context)
{
    uint64_t thread = thread_serial();
    struct stream *stream;
    HASH_FIND(hh, context->per_thread, &thread, sizeof thread, stream);
    if (!stream) {
        stream = new_stream(context, CU_STREAM_DEFAULT, 0);
        stream->thread = thread;
        HASH_ADD(hh, context->per_thread, thread, sizeof thread, stream);
    }
    return stream;
}

CUstream per_thread(CUstream handle)
{
    return handle ? handle : CU_STREAM_PER_THREAD;
}

CUresult stream_find(CUstream handle, struct stream **stream)
{
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        *stream = handle_find(handle, HANDLE_STREAM);
        return *stream ? context_status((*stream)->context) : CUDA_ERROR_INVALID_HANDLE;
    }
    struct context *context = context_current();
    TRY(context_status(context));
    *stream = handle == CU_STREAM_PER_THREAD ? thread_stream(context) : legacy_stream(context);
    return CUDA_SUCCESS;
}

CUresult stream_for_work(CUstream handle, struct stream **stream)
{
    TRY(stream_find(handle, stream));
    if (context_root((*stream)->context)->frees_waiting) {
        queue_wait_for_frees((*stream)->context);
        TRY(stream_find(handle, stream));
    }
    return capture_forbid_implicit_join(*stream);
}

CUresult stream_submit(struct stream *stream, struct work work)
{
    if (stream->capture)
        return capture_record(stream->capture, work);
    queue_push(stream, work);
    return CUDA_SUCCESS;
}

CUresult submit(CUstream handle, struct work work)
{
    struct stream *stream;
    TRY(stream_for_work(handle, &stream));
    return stream_submit(stream, work);
}

static CUresult create(CUstream *created, unsigned flags, int priority)
{
    if (!created || flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    struct stream *stream = new_stream(context_current(), flags, STREAM_COST);
    if (!stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stream->priority = priority;
    *created = (CUstream)stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *created, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return create(created, flags, 0);
}

CUresult cuStreamCreateWithPriority(CUstream *created, unsigned flags, int priority)
{
    ENTER(NEEDS_CONTEXT);
    return create(created, flags, priority);
}

CUresult cuStreamDestroy(CUstream handle)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(handle, HANDLE_STREAM);
}

CUresult cuStreamDestroy_v2(CUstream handle)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(handle, HANDLE_STREAM);
}

static CUresult find_for_query(CUstream handle, const void *answer, struct stream **stream)
{
    return answer ? stream_find(handle, stream) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_context(CUstream handle, CUcontext *context)
{
    struct stream *stream;
    TRY(find_for_query(handle, context, &stream));
    *context = (CUcontext)stream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    ENTER(NEEDS_DRIVER);
    return get_context(handle, context);
}

CUresult cuStreamGetCtx_ptsz(CUstream handle, CUcontext *context)
{
    ENTER(NEEDS_DRIVER);
    return get_context(per_thread(handle), context);
}

static CUresult get_contexts(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    if (context)
        *context = (CUcontext)context_root(stream->context);
    if (green)
        *green = stream->context->parent ? (CUgreenCtx)stream->context : NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    ENTER(NEEDS_DRIVER);
    return get_contexts(handle, context, green);
}

CUresult cuStreamGetCtx_v2_ptsz(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    ENTER(NEEDS_DRIVER);
    return get_contexts(per_thread(handle), context, green);
}

CUresult cuStreamGetFlags(CUstream handle, unsigned *flags)
{
    ENTER(NEEDS_DRIVER);
    struct stream *stream;
    TRY(find_for_query(handle, flags, &stream));
    *flags = stream->flags;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream handle, int *priority)
{
    ENTER(NEEDS_DRIVER);
    struct stream *stream;
    TRY(find_for_query(handle, priority, &stream));
    *priority = stream->priority;
    return CUDA_SUCCESS;
}

static CUresult find_for_wait(CUstream handle, struct stream **stream)
{
    TRY(stream_find(handle, stream));
    return capture_forbid_stream_wait(*stream);
}

static CUresult query(CUstream handle)
{
    struct stream *stream;
    TRY(find_for_wait(handle, &stream));
    return queue_is_done(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery(CUstream handle)
{
    ENTER(NEEDS_DRIVER);
    return query(handle);
}

CUresult cuStreamQuery_ptsz(CUstream handle)
{
    ENTER(NEEDS_DRIVER);
    return query(per_thread(handle));
}

static CUresult synchronize_stream(CUstream handle)
{
    struct stream *stream;
    TRY(find_for_wait(handle, &stream));
    TRY(queue_wait_for_stream(stream));
    pools_release_excess();
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle)
{
    ENTER(NEEDS_DRIVER);
    return synchronize_stream(handle);
}

CUresult cuStreamSynchronize_ptsz(CUstream handle)
{
    ENTER(NEEDS_DRIVER);
    return synchronize_stream(per_thread(handle));
}

static CUresult synchronize_context(struct context *context)
{
    TRY(context_status(context));
    TRY(capture_forbid_context_wait(context));
    context->synchronizing++;
    queue_wait_for_context(context);
    context->synchronizing--;
    pools_release_excess();
    return context_status(context);
}

CUresult cuCtxSynchronize(void)
{
    ENTER(NEEDS_DRIVER);
    return synchronize_context(context_current());
}

CUresult cuCtxSynchronize_v2(CUcontext handle)
{
    ENTER(NEEDS_DRIVER);
    return synchronize_context(context_named(handle));
}
