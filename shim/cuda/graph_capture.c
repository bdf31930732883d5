#include "shim/cuda/graph_capture.h"

#include "shim/cuda/contexts.h"
#include "shim/cuda/frameworks.h"
#include "shim/output/log.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

struct graph_capture {
    struct graph_capture *next;
    CUstream stream;
    unsigned long long context;
    pthread_t thread;
    CUgraph into; /* the program's own graph; or NULL */
};

static struct graph_capture *open_captures;

static unsigned long long context_of(CUstream stream)
{
    CUcontext context = NULL;
    driver()->cuStreamGetCtx(stream, &context);
    return context ? driver_context_id(context) : 0;
}

void graph_capture_before_begin(const struct call *call, CUstream stream)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!call->active)
        return;
    /* JAX keeps its graphs' memory alive itself. */
    if (settings.options.see_through && stack_framework(stack_walk(call->origin)) != JAX &&
        !atomic_flag_test_and_set(&warned))
        log_line("this program captures a CUDA graph, which needs its framework's own pool: "
                 "--see-through cannot serve it. Run it without that flag.");
    contexts_pause(context_of(stream));
}

/* Without memory for its record, a capture counts as open for good, which is slow but safe. */
CUresult graph_capture_after_begin(const struct call *call, CUstream stream, CUgraph into,
                                   CUresult result)
{
    if (!call->active)
        return result;
    struct graph_capture *capture = result == CUDA_SUCCESS ? malloc(sizeof *capture) : NULL;
    if (capture)
        *capture = (struct graph_capture){NULL, stream, context_of(stream), pthread_self(), into};
    ledger_lock();
    if (capture)
        LL_PREPEND(open_captures, capture);
    if (result != CUDA_SUCCESS)
        contexts_resume();
    ledger_unlock();
    return result;
}

/* Taken off the list first: once destroyed, the stream's handle can name a new stream at once. */
struct graph_capture *graph_capture_before_end(CUstream stream)
{
    bool per_thread = stream == CU_STREAM_PER_THREAD;
    unsigned long long context = per_thread ? context_of(stream) : 0;
    struct graph_capture *capture;
    ledger_lock();
    LL_FOREACH (open_captures, capture)
        if (capture->stream == stream &&
            (!per_thread ||
             (capture->context == context && pthread_equal(capture->thread, pthread_self()))))
            break;
    if (capture)
        LL_DELETE(open_captures, capture);
    ledger_unlock();
    return capture;
}

void graph_capture_after_end(struct graph_capture *capture, bool ended)
{
    ledger_lock();
    if (ended) {
        contexts_resume();
        free(capture);
    } else {
        LL_PREPEND(open_captures, capture);
    }
    ledger_unlock();
}

bool graph_capture_makes_its_graph(const struct graph_capture *capture)
{
    return !capture->into;
}

bool stream_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;
    return driver()->cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void graph_captures_forget(unsigned long long context_id)
{
    for (struct graph_capture **link = &open_captures, *capture; (capture = *link);)
        if (capture->context == context_id) {
            *link = capture->next;
            contexts_resume();
            free(capture);
        } else {
            link = &capture->next;
        }
}
