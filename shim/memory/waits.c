#include "shim/memory/waits.h"

#include "shim/driver.h"
#include "shim/system/clock.h"

/* Some tens of microseconds: long enough for an idle context's wait, which is what sharing is for.
 */
#define SHARED_WAIT_SPINS 400
#define IDLE_POLLS 4

#define NAP_NS (50 * MICROSECOND)
#define CROWDED 6
#define CROWDED_WAITS 8

static bool direct_wait;
/* Rises by 2 when this thread's free meets another's short wait, and falls by 1 when not. */
static _Thread_local unsigned crowding;

void waits_start(void)
{
    direct_wait = driver_has_direct_wait();
}

static CUresult synchronize(const struct context *context)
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

/* A refusal in a host callback says nothing about the context. */
static CUresult note_failure(struct context *context, CUresult result)
{
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_PERMITTED)
        context->broken = true;
    return result;
}

static bool is_under_way(const struct context *context)
{
    return atomic_load_explicit(&context->shared_wait.under_way, memory_order_relaxed);
}

/* With the lock let go. Threads that free in a tight loop lose more by passing the ledger between
 * their caches than they gain by running at once. So one that keeps meeting short waits sleeps
 * through a few dozen of another's, as it would on the driver's own lock. */
static void step_aside(const struct context *context, uint64_t too_early)
{
    clock_sleep(NAP_NS);
    if (context->shared_wait.finished < too_early + CROWDED_WAITS)
        crowding = 0;
}

/* Waits in the driver are served one at a time, so threads share them. A wait serves a free only if
 * it began after that free did: one that is under way may have missed the caller's last launch. */
__attribute__((noinline)) static bool join_later_wait(struct context *context)
{
    uint64_t too_early = context->shared_wait.begun;
    for (unsigned spins = 0; is_under_way(context);) {
        ledger_unlock();
        if (crowding >= CROWDED)
            step_aside(context, too_early);
        while (is_under_way(context) && context->shared_wait.finished <= too_early &&
               ++spins < SHARED_WAIT_SPINS)
            cpu_relax();
        ledger_lock();
        if (spins >= SHARED_WAIT_SPINS) { /* the GPU is busy */
            crowding = 0;
            return false;
        }
        if (crowding < 2 * CROWDED)
            crowding += 2;
        if (context->shared_wait.finished > too_early)
            return true;
    }
    return false;
}

CUresult wait_for_context(struct context *context)
{
    if (!is_under_way(context))
        crowding -= crowding > 0;
    else if (join_later_wait(context))
        return CUDA_SUCCESS;
    uint64_t number = is_under_way(context) ? 0 : ++context->shared_wait.begun;
    if (number)
        atomic_store_explicit(&context->shared_wait.under_way, true, memory_order_relaxed);
    ledger_unlock();
    CUresult result = synchronize(context);
    ledger_lock();
    if (number && result == CUDA_SUCCESS)
        atomic_store_explicit(&context->shared_wait.finished, number, memory_order_relaxed);
    if (number)
        atomic_store_explicit(&context->shared_wait.under_way, false, memory_order_relaxed);
    return note_failure(context, result);
}

/* Threads share the event: recording it again only makes a fence stricter. */
CUresult fence_context(struct context *context)
{
    context->fenced = true;
    ledger_unlock();
    CUresult result = driver()->cuCtxRecordEvent(context->handle, context->event);
    if (result == CUDA_SUCCESS)
        result = driver()->cuCtxWaitEvent(context->handle, context->event);
    ledger_lock();
    return note_failure(context, result);
}

void wait_out_fence(struct context *context)
{
    struct visit visit;
    if (!context->fenced || !context_hold(context))
        return;
    ledger_unlock();
    if (context_visit(context, &visit)) {
        driver()->cuEventSynchronize(context->event);
        context_leave(&visit);
    }
    ledger_lock();
    context_unhold(context);
}

bool context_is_idle(const struct context *context)
{
    if (!context->event ||
        driver()->cuCtxRecordEvent(context->handle, context->event) != CUDA_SUCCESS)
        return false;
    for (int poll = 1;; poll++) {
        CUresult result = driver()->cuEventQuery(context->event);
        if (result != CUDA_ERROR_NOT_READY || poll == IDLE_POLLS)
            return result == CUDA_SUCCESS;
        clock_sleep(50 * MICROSECOND);
    }
}
