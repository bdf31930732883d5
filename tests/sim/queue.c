/* The simulated GPU's clock and scheduler, and the thread that runs host callbacks. */
#include "tests/sim/queue.h"

#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <utlist.h>

#define POLL_NS 100000

static bool polling; /* some running work may end early */
static struct stream *busy;
static uint64_t gpu_clock;        /* when the latest work finished */
static uint64_t next_due = NEVER; /* when the earliest running work will */
static size_t callbacks_queued;
static bool has_callback_thread;
static _Thread_local bool is_callback_thread;

bool in_host_callback(void)
{
    return is_callback_thread;
}

bool signal_has_fired(const struct signal *signal)
{
    return !signal || !signal->pending;
}

void signal_release(struct signal *signal)
{
    if (signal && --signal->references == 0)
        free(signal);
}

static void finish_first(struct stream *stream, uint64_t time)
{
    struct work *work = stream->queue;
    gpu_clock = MAX(gpu_clock, time);
    if (work->fires && --work->fires->pending == 0)
        work->fires->fired_at = gpu_clock;
    signal_release(work->fires);
    signal_release(work->awaits);
    DL_DELETE(stream->queue, work);
    free(work->staging);
    free(work);
    if (!stream->queue) {
        DL_DELETE(busy, stream);
        if (stream->is_destroyed)
            free(stream);
    }
    call_wake();
}

/* Starts what can start, and returns the stream whose work will finish first. */
static struct stream *schedule(void)
{
    struct stream *first = NULL;
    polling = false;
    for (struct stream *stream = busy; stream; stream = stream->next) {
        struct work *work = stream->queue;
        if (work->is_on_host || !signal_has_fired(work->awaits))
            continue;
        uint64_t start = MAX(gpu_clock, work->queued_at);
        if (context_root(stream->context)->error)
            work->due = start;
        else if (!work->due)
            work->due = start + MIN(work->duration, NEVER / 2);
        uint64_t now = work->ends_early ? now_ns() : 0;
        if (work->ends_early && work->due > now && work->ends_early(work, stream->context))
            work->due = now;
        polling |= work->ends_early != NULL;
        if (!first || work->due < first->queue->due)
            first = stream;
    }
    next_due = first ? first->queue->due : NEVER;
    return first;
}

static void run_due_work(void)
{
    for (struct stream *stream; (stream = schedule()) && next_due <= now_ns();) {
        const struct work *work = stream->queue;
        struct context *root = context_root(stream->context);
        if (work->is_cleanup)
            work->run(work, stream->context);
        else if (work->run && !root->error)
            root->error = work->run(work, stream->context);
        finish_first(stream, work->due);
    }
}

void queue_advance(void)
{
    if (polling || (next_due != NEVER && next_due <= now_ns()))
        run_due_work();
}

static void pass_time(void)
{
    call_sleep(polling ? MIN(next_due, now_ns() + POLL_NS) : next_due);
    queue_advance();
}

/* A callback may block, or be waited for outside the driver, so it cannot borrow a caller's
 * thread. This one lives only while callbacks are queued. */
static void *run_callbacks(void *unused)
{
    is_callback_thread = true;
    call_lock();
    while (callbacks_queued && !driver_has_shut_down()) {
        struct stream *stream = busy;
        while (stream && !stream->queue->is_on_host)
            stream = stream->next;
        if (!stream) {
            pass_time();
            continue;
        }
        stream->queue->run(stream->queue, stream->context);
        callbacks_queued--;
        finish_first(stream, now_ns());
        run_due_work();
    }
    has_callback_thread = false;
    call_unlock();
    return unused;
}

static void start_callback_thread(void)
{
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run_callbacks, NULL) != 0)
        die("cannot go on", "no thread for host callbacks");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_detach(thread);
    has_callback_thread = true;
}

static void append(struct stream *stream, struct work description)
{
    struct work *work = must_allocate(sizeof *work);
    *work = description;
    work->queued_at = now_ns();
    if (!stream->queue)
        DL_APPEND(busy, stream);
    DL_APPEND(stream->queue, work);
}

static struct signal *new_signal(void)
{
    struct signal *signal = must_allocate(sizeof *signal);
    signal->references = 1;
    return signal;
}

static struct work firing(struct signal *signal)
{
    signal->references++;
    signal->pending++;
    return (struct work){.fires = signal};
}

static bool is_blocking(const struct stream *stream)
{
    return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

static bool comes_before(const struct stream *other, const struct stream *stream)
{
    const struct context *context = stream->context;
    if (other == stream)
        return false;
    if (other == context->fence || (context->parent && other == context->parent->fence))
        return true;
    return other->context == context && is_blocking(other) && is_blocking(stream) &&
           (other == context->legacy || stream == context->legacy);
}

void queue_push(struct stream *stream, struct work work)
{
    struct signal *earlier = NULL;
    for (struct stream *other = busy; other; other = other->next) {
        if (comes_before(other, stream)) {
            earlier = earlier ? earlier : new_signal();
            append(other, firing(earlier));
        }
    }
    if (earlier)
        append(stream, (struct work){.awaits = earlier});
    append(stream, work);
    callbacks_queued += work.is_on_host;
    if (callbacks_queued && !has_callback_thread)
        start_callback_thread();
    run_due_work();
    call_wake();
}

void queue_push_wait(struct stream *stream, struct signal *signal)
{
    if (signal_has_fired(signal))
        return;
    signal->references++;
    queue_push(stream, (struct work){.awaits = signal});
}

struct signal *signal_after_stream(struct stream *stream)
{
    struct signal *signal = new_signal();
    queue_push(stream, firing(signal));
    return signal;
}

static bool belongs_to(const struct stream *stream, const struct context *context)
{
    return stream->context == context || stream->context->parent == context;
}

struct signal *signal_after_context(const struct context *context)
{
    struct signal *signal = new_signal();
    signal->fired_at = now_ns();
    for (struct stream *stream = busy; stream; stream = stream->next)
        if (belongs_to(stream, context))
            append(stream, firing(signal));
    return signal;
}

bool queue_is_busy(const struct context *context)
{
    for (const struct stream *stream = busy; stream; stream = stream->next)
        if (belongs_to(stream, context))
            return true;
    return false;
}

/* The legacy stream is not done before the streams that block it are. */
bool queue_is_done(const struct stream *stream)
{
    if (stream == stream->context->legacy)
        for (const struct stream *other = busy; other; other = other->next)
            if (comes_before(other, stream))
                return false;
    return !stream->queue;
}

CUresult queue_wait(struct signal *signal, struct context *context)
{
    context->holders++;
    while (!signal_has_fired(signal))
        pass_time();
    context->holders--;
    signal_release(signal);
    return context_root(context)->error;
}

CUresult queue_wait_for_stream(struct stream *stream)
{
    struct context *context = stream->context;
    return queue_wait(queue_is_done(stream) ? NULL : signal_after_stream(stream), context);
}

void queue_wait_for_context(struct context *context)
{
    if (queue_is_busy(context))
        queue_wait(signal_after_context(context), context);
}

void queue_wait_for_frees(struct context *context)
{
    while (context_root(context)->frees_waiting)
        pass_time();
}
