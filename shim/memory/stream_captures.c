#include "shim/memory/stream_captures.h"

#include "shim/driver.h"
#include "shim/memory/contexts.h"
#include "shim/output/log.h"
#include "shim/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

struct stream_capture {
    struct stream_capture *next;
    CUstream stream;
    unsigned long long context;
    pthread_t thread;
};

static struct stream_capture *open_captures;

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
    const struct context *context = context_by_id(context_id);
    return context ? context->holds : ledger.holds;
}

void stream_captures_before_begin(const struct call *call, CUstream stream)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!call->active)
        return;
    if (session.options.see_through && !atomic_flag_test_and_set(&warned))
        log_line("this program captures a CUDA graph, which needs its framework's own pool: "
                 "--see-through cannot serve it. Run it without that flag.");
    unsigned long long context = context_of(stream);
    ledger_lock();
    ledger.stream_captures++;
    while (is_held(context))
        lock_pause(&ledger.lock);
    ledger_unlock();
}

/* Without memory for its record, a capture counts as open for good, which is slow but safe. */
CUresult stream_captures_after_begin(const struct call *call, CUstream stream, CUresult result)
{
    if (!call->active)
        return result;
    struct stream_capture *capture = result == CUDA_SUCCESS ? malloc(sizeof *capture) : NULL;
    if (capture)
        *capture = (struct stream_capture){NULL, stream, context_of(stream), pthread_self()};
    ledger_lock();
    if (capture)
        LL_PREPEND(open_captures, capture);
    ledger.stream_captures -= result != CUDA_SUCCESS;
    ledger_unlock();
    return result;
}

/* Taken off the list first: once destroyed, the stream's handle can name a new stream at once. */
struct stream_capture *stream_captures_before_end(CUstream stream)
{
    bool per_thread = stream == CU_STREAM_PER_THREAD;
    unsigned long long context = per_thread ? context_of(stream) : 0;
    struct stream_capture *capture;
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

void stream_captures_after_end(struct stream_capture *capture, bool ended)
{
    ledger_lock();
    if (ended) {
        ledger.stream_captures--;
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

void stream_captures_forget(unsigned long long context_id)
{
    for (struct stream_capture **link = &open_captures, *capture; (capture = *link);)
        if (capture->context == context_id) {
            *link = capture->next;
            ledger.stream_captures--;
            free(capture);
        } else {
            link = &capture->next;
        }
}
