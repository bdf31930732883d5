/* Stream capture. A capture that a forbidden call has invalidated stays open until it is ended. */
#include "tests/sim/capture.h"

#include <utlist.h>

static struct capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUresult invalidate(struct capture *capture, CUresult error)
{
    capture->is_invalidated = true;
    return error;
}

static bool binds_this_thread(const struct capture *capture)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (capture->thread == thread_serial())
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult capture_forbid_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (binds_this_thread(capture))
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult capture_forbid_context_wait(const struct context *context)
{
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (capture->origin->context == context || capture->origin->context->parent == context)
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

static bool blocks_legacy_stream(const struct capture *capture, const struct stream *stream)
{
    return stream == capture->origin->context->legacy &&
           !(capture->origin->flags & CU_STREAM_NON_BLOCKING);
}

CUresult capture_forbid_implicit_join(const struct stream *stream)
{
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (blocks_legacy_stream(capture, stream))
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return result;
}

CUresult capture_forbid_stream_wait(const struct stream *stream)
{
    if (stream->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    TRY(capture_forbid_implicit_join(stream));
    return capture_forbid_unsafe_call();
}

CUresult capture_record(struct capture *capture, struct work work)
{
    if (capture->is_invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    graph_add(capture->graph, work);
    return CUDA_SUCCESS;
}

struct capture *capture_with_id(uint64_t id)
{
    struct capture *capture;
    DL_SEARCH_SCALAR(captures, capture, id, id);
    return capture;
}

CUresult capture_join(struct capture *capture, struct stream *stream)
{
    if (stream->capture == capture)
        return CUDA_SUCCESS;
    if (stream->capture)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    if (stream == stream->context->legacy)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    stream->capture = capture;
    LL_PREPEND2(capture->streams, stream, next_captured);
    return CUDA_SUCCESS;
}

static void close_capture(struct capture *capture)
{
    for (struct stream *stream = capture->streams; stream; stream = stream->next_captured)
        stream->capture = NULL;
    if (capture->is_invalidated && capture->owns_graph)
        handle_destroy(capture->graph, HANDLE_GRAPH);
    graph_release(capture->graph);
    DL_DELETE(captures, capture);
    free(capture);
}

void capture_drop_stream(struct stream *stream)
{
    struct capture *capture = stream->capture;
    if (capture && capture->origin == stream) {
        capture->is_invalidated = true;
        close_capture(capture);
    } else if (capture) {
        LL_DELETE2(capture->streams, stream, next_captured);
    }
}

/* Without a graph, the capture makes its own. */
static CUresult begin(CUstream handle, CUstreamCaptureMode mode, CUgraph into)
{
    static uint64_t last_id;
    struct stream *stream;
    TRY(stream_for_work(handle, &stream));
    struct graph *graph = handle_find(into, HANDLE_GRAPH);
    if ((unsigned)mode > CU_STREAM_CAPTURE_MODE_RELAXED || (into && !graph))
        return CUDA_ERROR_INVALID_VALUE;
    if (stream == stream->context->legacy)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    struct capture *capture = must_allocate(sizeof *capture);
    *capture = (struct capture){.id = ++last_id,
                                .thread = thread_serial(),
                                .mode = mode,
                                .is_invalidated = stream->context->synchronizing > 0,
                                .owns_graph = !graph,
                                .graph = graph ? graph : graph_new(),
                                .origin = stream};
    capture->graph->references++;
    DL_APPEND(captures, capture);
    return capture_join(capture, stream);
}

CUresult cuStreamBeginCapture(CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, NULL);
}

CUresult cuStreamBeginCapture_ptsz(CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return begin(per_thread(stream), CU_STREAM_CAPTURE_MODE_GLOBAL, NULL);
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_DRIVER);
    return begin(stream, mode, NULL);
}

CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_DRIVER);
    return begin(per_thread(stream), mode, NULL);
}

/* New work goes behind all that the graph has, which honours any dependencies. */
CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode)
{
    ENTER(NEEDS_DRIVER);
    (void)edges;
    return !graph || (count && !after) ? CUDA_ERROR_INVALID_VALUE : begin(stream, mode, graph);
}

CUresult cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                          const CUgraphEdgeData *edges, size_t count,
                                          CUstreamCaptureMode mode)
{
    ENTER(NEEDS_DRIVER);
    (void)edges;
    return !graph || (count && !after) ? CUDA_ERROR_INVALID_VALUE
                                       : begin(per_thread(stream), mode, graph);
}

CUresult cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
                                       CUgraphRecaptureCallback callback, void *data)
{
    ENTER(NEEDS_DRIVER);
    (void)callback, (void)data;
    return graph ? begin(stream, mode, graph) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamBeginRecaptureToGraph_ptsz(CUstream stream, CUstreamCaptureMode mode,
                                            CUgraph graph, CUgraphRecaptureCallback callback,
                                            void *data)
{
    ENTER(NEEDS_DRIVER);
    (void)callback, (void)data;
    return graph ? begin(per_thread(stream), mode, graph) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamBeginCaptureToCig(CUstream stream, CUstreamCigCaptureParams *parameters)
{
    ENTER(NEEDS_DRIVER);
    (void)parameters;
    return begin(stream, CU_STREAM_CAPTURE_MODE_RELAXED, NULL);
}

CUresult cuStreamBeginCaptureToCig_ptsz(CUstream stream, CUstreamCigCaptureParams *parameters)
{
    ENTER(NEEDS_DRIVER);
    (void)parameters;
    return begin(per_thread(stream), CU_STREAM_CAPTURE_MODE_RELAXED, NULL);
}

/* Stands for whatever a later CUDA adds. Some of its arguments come on the stack. */
CUresult cuStreamBeginFutureCapture(CUstream stream, long a, long b, long c, long d, long e, long f,
                                    long g, long h, double sum)
{
    ENTER(NEEDS_DRIVER);
    return (double)(a + b + c + d + e + f + g + h) == sum
               ? begin(stream, CU_STREAM_CAPTURE_MODE_RELAXED, NULL)
               : CUDA_ERROR_INVALID_VALUE;
}

static CUresult end(CUstream handle, CUgraph *graph)
{
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    struct capture *capture = stream->capture;
    if (!capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (capture->origin != stream)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != thread_serial())
        result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    else if (capture->is_invalidated)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (graph)
        *graph = result == CUDA_SUCCESS ? (CUgraph)capture->graph : NULL;
    close_capture(capture);
    return result;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER(NEEDS_DRIVER);
    return end(stream, graph);
}

CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph)
{
    ENTER(NEEDS_DRIVER);
    return end(per_thread(stream), graph);
}

CUresult cuStreamEndCaptureToCig(CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return end(stream, NULL);
}

CUresult cuStreamEndCaptureToCig_ptsz(CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return end(per_thread(stream), NULL);
}

static CUresult get_status(CUstream handle, CUstreamCaptureStatus *status)
{
    struct stream *stream;
    if (!status)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_find(handle, &stream));
    for (const struct capture *capture = captures; capture; capture = capture->next)
        if (blocks_legacy_stream(capture, stream))
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (!stream->capture)
        *status = CU_STREAM_CAPTURE_STATUS_NONE;
    else if (stream->capture->is_invalidated)
        *status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    else
        *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER(NEEDS_DRIVER);
    return get_status(stream, status);
}

CUresult cuStreamIsCapturing_ptsz(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER(NEEDS_DRIVER);
    return get_status(per_thread(stream), status);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(NEEDS_INIT);
    if (!mode || (unsigned)*mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
