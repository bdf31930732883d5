#include "shim/cuda/contexts.h"

#include <utlist.h>

static struct {
    struct context *first;
    unsigned pauses;
    atomic_bool several, span_devices;
    unsigned created;
} contexts;

struct context *contexts_first(void)
{
    assert_held(LOCK_LEDGER);
    return contexts.first;
}

struct context *context_by_id(unsigned long long id)
{
    struct context *context;
    LL_SEARCH_SCALAR(contexts_first(), context, id, id);
    return context;
}

struct context *context_by_handle(CUcontext handle)
{
    struct context *context;
    LL_SEARCH_SCALAR(contexts_first(), context, handle, handle);
    return context;
}

void contexts_add(struct context *context)
{
    if (contexts_first())
        contexts.several = true;
    if (contexts.first && contexts.first->device != context->device)
        contexts.span_devices = true;
    context->number = ++contexts.created;
    LL_PREPEND(contexts.first, context);
}

void contexts_remove(struct context *context)
{
    LL_DELETE(contexts.first, context);
}

bool contexts_are_several(void)
{
    return atomic_load_explicit(&contexts.several, memory_order_relaxed);
}

bool contexts_span_devices(void)
{
    return atomic_load_explicit(&contexts.span_devices, memory_order_relaxed);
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

void contexts_pause(unsigned long long context_id)
{
    ledger_lock();
    contexts.pauses++;
    while (is_held(context_id))
        ledger_pause();
    ledger_unlock();
}

void contexts_resume(void)
{
    assert_held(LOCK_LEDGER);
    contexts.pauses--;
}

bool contexts_are_paused(void)
{
    assert_held(LOCK_LEDGER);
    return contexts.pauses;
}

bool context_can_cache(const struct context *context)
{
    return context && !context->closing && !context->failing && !contexts_are_paused();
}

bool context_hold(struct context *context)
{
    assert_held(LOCK_LEDGER);
    context->holds += !context->closing;
    return !context->closing;
}

void context_unhold(struct context *context)
{
    assert_held(LOCK_LEDGER);
    context->holds--;
}

struct context *context_hold_current(bool for_cache)
{
    unsigned long long id = driver_context_id(NULL);
    ledger_lock();
    struct context *context = context_by_id(id);
    bool held = context && (!for_cache || context_can_cache(context)) && context_hold(context);
    ledger_unlock();
    return held ? context : NULL;
}

struct context *context_hold_unless_ended(unsigned long long id)
{
    struct context *context;
    ledger_lock();
    while ((context = context_by_id(id)) && !context_hold(context))
        ledger_pause();
    ledger_unlock();
    return context;
}

void context_let_go(struct context *context)
{
    ledger_lock();
    context_unhold(context);
    ledger_unlock();
}

/* A held context stays in the list, so the walk survives letting go of the lock. */
struct context *contexts_hold_next(struct context *held)
{
    ledger_lock();
    struct context *next = held ? held->next : contexts.first;
    if (held)
        context_unhold(held);
    while (next && !context_hold(next))
        next = next->next;
    ledger_unlock();
    return next;
}

bool context_visit(const struct context *context, struct visit *visit)
{
    visit->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (driver()->cuThreadExchangeStreamCaptureMode(&visit->mode) != CUDA_SUCCESS)
        return false;
    if (driver()->cuCtxPushCurrent_v2(context->handle) == CUDA_SUCCESS)
        return true;
    driver()->cuThreadExchangeStreamCaptureMode(&visit->mode);
    return false;
}

void context_leave(struct visit *visit)
{
    CUcontext popped;
    driver()->cuCtxPopCurrent_v2(&popped);
    driver()->cuThreadExchangeStreamCaptureMode(&visit->mode);
}

CUstream context_fill_stream(struct context *context)
{
    CUstream made;
    if (!context->fill_stream &&
        driver()->cuStreamCreate(&made, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
        !atomic_compare_exchange_strong(&context->fill_stream, &(CUstream){NULL}, made))
        driver()->cuStreamDestroy_v2(made);
    return context->fill_stream;
}
