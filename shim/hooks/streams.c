/* Streams, events, and every version of every call that starts or ends a stream capture. */
#include "shim/hooks/streams.h"
#include "shim/cuda/eviction.h"
#include "shim/cuda/graph_capture.h"
#include "shim/cuda/objects.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER_HOOK();
    return CREATE(OBJECT_STREAM, stream, WITH_RETRY(driver()->cuStreamCreate(stream, flags)));
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    ENTER_HOOK();
    return CREATE(OBJECT_STREAM, stream,
                  WITH_RETRY(driver()->cuStreamCreateWithPriority(stream, flags, priority)));
}

/* For a call that ends the stream's capture if it succeeds, as destroying the stream does. */
static CUresult end_on_success(const struct call *call, CUresult (*forward)(CUstream),
                               CUstream stream)
{
    struct graph_capture *capture = call->active ? graph_capture_before_end(stream) : NULL;
    CUresult result = forward(stream);
    if (capture)
        graph_capture_after_end(capture, result == CUDA_SUCCESS);
    return result;
}

CUresult cuStreamDestroy(CUstream stream)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_STREAM, (uintptr_t)stream);
    return end_on_success(&call, driver()->cuStreamDestroy, stream);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_STREAM, (uintptr_t)stream);
    return end_on_success(&call, driver()->cuStreamDestroy_v2, stream);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER_HOOK();
    return CREATE(OBJECT_EVENT, event, WITH_RETRY(driver()->cuEventCreate(event, flags)));
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_EVENT, (uintptr_t)event);
    return driver()->cuEventDestroy(event);
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_EVENT, (uintptr_t)event);
    return driver()->cuEventDestroy_v2(event);
}

#define BEGIN_CAPTURE(stream, driver_call) BEGIN_CAPTURE_INTO(NULL, stream, driver_call)
#define BEGIN_CAPTURE_INTO(graph, stream, driver_call)                                             \
    (graph_capture_before_begin(&call, stream),                                                    \
     graph_capture_after_begin(&call, stream, graph, driver_call))

CUresult cuStreamBeginCapture(CUstream stream)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE(stream, driver()->cuStreamBeginCapture(stream));
}

CUresult cuStreamBeginCapture_ptsz(CUstream stream)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE(per_thread(stream), driver()->cuStreamBeginCapture_ptsz(stream));
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE(stream, driver()->cuStreamBeginCapture_v2(stream, mode));
}

CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE(per_thread(stream), driver()->cuStreamBeginCapture_v2_ptsz(stream, mode));
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph,
                                     const CUgraphNode *dependencies, const CUgraphEdgeData *edges,
                                     size_t count, CUstreamCaptureMode mode)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE_INTO(
        graph, stream,
        driver()->cuStreamBeginCaptureToGraph(stream, graph, dependencies, edges, count, mode));
}

CUresult cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph,
                                          const CUgraphNode *dependencies,
                                          const CUgraphEdgeData *edges, size_t count,
                                          CUstreamCaptureMode mode)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE_INTO(graph, per_thread(stream),
                              driver()->cuStreamBeginCaptureToGraph_ptsz(
                                  stream, graph, dependencies, edges, count, mode));
}

CUresult cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
                                       CUgraphRecaptureCallback callback, void *data)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE_INTO(
        graph, stream,
        driver()->cuStreamBeginRecaptureToGraph(stream, mode, graph, callback, data));
}

CUresult cuStreamBeginRecaptureToGraph_ptsz(CUstream stream, CUstreamCaptureMode mode,
                                            CUgraph graph, CUgraphRecaptureCallback callback,
                                            void *data)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE_INTO(
        graph, per_thread(stream),
        driver()->cuStreamBeginRecaptureToGraph_ptsz(stream, mode, graph, callback, data));
}

CUresult cuStreamBeginCaptureToCig(CUstream stream, CUstreamCigCaptureParams *parameters)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE(stream, driver()->cuStreamBeginCaptureToCig(stream, parameters));
}

CUresult cuStreamBeginCaptureToCig_ptsz(CUstream stream, CUstreamCigCaptureParams *parameters)
{
    ENTER_HOOK();
    return BEGIN_CAPTURE(per_thread(stream),
                         driver()->cuStreamBeginCaptureToCig_ptsz(stream, parameters));
}

CUresult cuStreamEndCaptureToCig(CUstream stream)
{
    ENTER_HOOK();
    return end_on_success(&call, driver()->cuStreamEndCaptureToCig, stream);
}

CUresult cuStreamEndCaptureToCig_ptsz(CUstream stream)
{
    ENTER_HOOK();
    return end_on_success(&call, driver()->cuStreamEndCaptureToCig_ptsz, per_thread(stream));
}

/* Some errors end the capture and some do not, so the driver is asked. */
static CUresult end_capture(const struct call *call, __typeof__(cuStreamEndCapture) *forward,
                            CUstream stream, CUgraph *graph)
{
    struct graph_capture *capture = call->active ? graph_capture_before_end(stream) : NULL;
    CUresult result = forward(stream, graph);
    if (capture && graph_capture_makes_its_graph(capture))
        objects_created(&(struct creation){call, OBJECT_GRAPH, false, -1, -1}, graph, result);
    if (capture)
        graph_capture_after_end(capture, result == CUDA_SUCCESS || !stream_is_capturing(stream));
    return result;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER_HOOK();
    return end_capture(&call, driver()->cuStreamEndCapture, stream, graph);
}

CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph)
{
    ENTER_HOOK();
    return end_capture(&call, driver()->cuStreamEndCapture_ptsz, per_thread(stream), graph);
}
