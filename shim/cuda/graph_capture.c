#include "shim/cuda/graph_capture.h"

#include "shim/cuda/contexts.h"
#include "shim/output/log.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

struct graph_capture {
    struct graph_capture *next;
    CUstream stream;
    unsigned long long context;
    pthread_t thread;
};

static struct graph_capture *open_captures;

static unsigned long long context_of(CUstream stream)
{
    CUcontext context = NULL;
    driver()->cuStreamGetCtx(stream, &context);
    return context ? driver_context_id(context) : 0;
}

/* A wait in another context does no harm, and may be for a kernel that needs this thread's next
 * launch. An unknown context may be a green one, which any other's wait may include. */
static bool is_held(unsigned long long context_id)
{
    const struct context *own = context_by_id(context_id);
    for (const struct context *context = contexts_first(); context; context = context->next)
        if (context->holds && (!own || context == own))
            return true;
    return false;
}

void graph_capture_before_begin(const struct call *call, CUstream stream)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!call->active)
        return;
    if (settings.options.see_through && !atomic_flag_test_and_set(&warned))
        log_line("this program captures a CUDA graph, which needs its framework's own pool: "
                 "--see-through cannot serve it. Run it without that flag.");
    unsigned long long context = context_of(stream);
    ledger_lock();
    contexts_count_captures(1);
    while (is_held(context))
        ledger_pause();
    ledger_unlock();
}

/* Without memory for its record, a capture counts as open for good, which is slow but safe. */
CUresult graph_capture_after_begin(const struct call *call, CUstream stream, CUresult result)
{
    if (!call->active)
        return result;
    struct graph_capture *capture = result == CUDA_SUCCESS ? malloc(sizeof *capture) : NULL;
    if (capture)
        *capture = (struct graph_capture){NULL, stream, context_of(stream), pthread_self()};
    ledger_lock();
    if (capture)
        LL_PREPEND(open_captures, capture);
    contexts_count_captures(result == CUDA_SUCCESS ? 0 : -1);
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
        contexts_count_captures(-1);
        free(capture);
    } else {
        LL_PREPEND(open_captures, capture);
    }
    ledger_unlock();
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
            contexts_count_captures(-1);
            free(capture);
        } else {
            link = &capture->next;
        }
}
