#include "shim/cuda/waits.h"

#include "shim/options/settings.h"
#include "shim/output/log.h"
#include "shim/system/clock.h"
#include "shim/system/lock.h"

/* Some tens of microseconds: enough for an idle context's wait, which is what sharing is for. */
#define SHARED_WAIT_SPINS 400

#define NAP_NS (50 * MICROSECOND)
#define CROWDED 6
#define CROWDED_WAITS 8

static bool direct_wait, fencing;
/* Rises by 2 when this thread's free meets another's short wait, and falls by 1 when not. */
static _Thread_local unsigned crowding;

void waits_start(void)
{
    bool wanted = settings.caching && settings.options.guard != GUARD_LAUNCH &&
                  settings.options.free_mode == FREE_FENCE;
    direct_wait = driver_has_direct_wait();
    fencing = wanted && driver_has_fence();
    if (wanted && !fencing)
        log_line("CUPOOL_FREE=fence needs a driver for CUDA 12.5 or later; frees wait instead");
}

bool waits_use_fences(void)
{
    return fencing;
}

CUresult wait_for_context(const struct context *context)
{
    const struct driver *functions = driver();
    if (direct_wait)
        return functions->cuCtxSynchronize_v2(context->handle);
    CUcontext current;
    CUresult result = functions->cuCtxGetCurrent(&current);
    if (result != CUDA_SUCCESS)
        return result;
    if (current == context->handle)
        return functions->cuCtxSynchronize();
    result = functions->cuCtxPushCurrent_v2(context->handle);
    if (result != CUDA_SUCCESS)
        return result;
    result = functions->cuCtxSynchronize();
    functions->cuCtxPopCurrent_v2(&current);
    return result;
}

static bool is_under_way(const struct context *context)
{
    return atomic_load_explicit(&context->shared_wait.under_way, memory_order_relaxed);
}

/* The driver serves waits one at a time, so threads share them. A wait serves a free only if it
 * began after that free did: one that is under way may have missed the caller's last launch. */
static bool is_served(const struct wait *wait)
{
    return wait->context->shared_wait.finished > wait->too_early;
}

static void try_to_lead(struct wait *wait)
{
    assert_held(LOCK_LEDGER);
    if (is_under_way(wait->context))
        return;
    wait->number = ++wait->context->shared_wait.begun;
    atomic_store_explicit(&wait->context->shared_wait.under_way, true, memory_order_relaxed);
}

struct wait wait_begin(struct context *context, bool may_fence)
{
    struct wait wait = {context, may_fence && context->fence_event, 0, context->shared_wait.begun};
    if (wait.fence)
        context->fenced = true;
    else
        try_to_lead(&wait);
    crowding -= wait.number && crowding;
    return wait;
}

/* A thread whose frees keep colliding with other threads' waits sleeps for 50 us, as it would on
 * the driver's own lock. Passing the ledger between cores costs more than running at once gains. */
static void nap_if_crowded(const struct wait *wait)
{
    if (crowding < CROWDED)
        return;
    clock_sleep(NAP_NS);
    if (wait->context->shared_wait.finished < wait->too_early + CROWDED_WAITS)
        crowding = 0;
}

/* False if this thread must wait itself: as the next leader, or alone since the GPU is busy. */
__attribute__((noinline)) static bool join_later_wait(struct wait *wait)
{
    for (unsigned spins = 0; !wait->number;) {
        nap_if_crowded(wait);
        while (is_under_way(wait->context) && !is_served(wait) && ++spins < SHARED_WAIT_SPINS)
            cpu_relax();
        if (spins >= SHARED_WAIT_SPINS) {
            crowding = 0;
            return false;
        }
        if (crowding < 2 * CROWDED)
            crowding += 2;
        if (is_served(wait))
            return true;
        ledger_lock();
        if (!is_served(wait))
            try_to_lead(wait);
        ledger_unlock();
    }
    return false;
}

/* Threads share the event: recording it again only makes a fence stricter. */
static CUresult fence_context(const struct context *context)
{
    CUresult result = driver()->cuCtxRecordEvent(context->handle, context->fence_event);
    return result == CUDA_SUCCESS ? driver()->cuCtxWaitEvent(context->handle, context->fence_event)
                                  : result;
}

CUresult wait_run(struct wait *wait)
{
    if (wait->fence)
        return fence_context(wait->context);
    return !wait->number && join_later_wait(wait) ? CUDA_SUCCESS : wait_for_context(wait->context);
}

void wait_end(const struct wait *wait, CUresult result)
{
    struct context *context = wait->context;
    assert_held(LOCK_LEDGER);
    if (wait->number && result == CUDA_SUCCESS)
        atomic_store_explicit(&context->shared_wait.finished, wait->number, memory_order_release);
    if (wait->number)
        atomic_store_explicit(&context->shared_wait.under_way, false, memory_order_relaxed);
    /* A refusal in a host callback says nothing about the context. */
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_PERMITTED)
        context->failing = true;
}
