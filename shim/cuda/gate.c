#include "shim/cuda/gate.h"

#include "shim/cuda/contexts.h"
#include "shim/cuda/guard.h"
#include "shim/system/lock.h"

#include <pthread.h>

#define CLOSED (1U << 31)
/* An idle context takes a moment to pass an event. */
#define IDLE_WAIT (50 * MICROSECOND)
#define LONGEST_WAIT SECOND
#define SPINS_BEFORE_NAP 1000

static struct {
    _Alignas(64) atomic_uint calls; /* inside or waiting, and CLOSED */
    int cancel_state;               /* of the thread that closed it */
} gate;

/* A library between this one and the driver may make the free wait for a lock that the caller
 * holds. So the wait has an end. */
__attribute__((noinline)) static void wait_until_open(void)
{
    uint64_t deadline = clock_monotonic() + LONGEST_WAIT;
    for (unsigned spins = 0; gate.calls & CLOSED; spins++)
        if (spins < SPINS_BEFORE_NAP)
            cpu_relax();
        else if (clock_monotonic() < deadline)
            clock_sleep(LOCK_NAP_NS);
        else
            return;
}

bool gate_enter(const struct call *call)
{
    if (!call->active || !settings.caching)
        return false;
    if (gate.calls++ & CLOSED)
        wait_until_open();
    if (settings.guarding)
        guard_before_work();
    return true;
}

void gate_leave(const bool *entered)
{
    if (*entered)
        gate.calls--;
}

bool gate_has_waiters(void)
{
    return gate.calls != CLOSED;
}

static bool passes_an_event(const struct context *context, uint64_t patient_until)
{
    CUevent event = context->idle_event;
    if (!event || driver()->cuCtxRecordEvent(context->handle, event) != CUDA_SUCCESS)
        return false;
    uint64_t deadline = clock_monotonic() + IDLE_WAIT;
    for (;;) {
        uint64_t now = clock_monotonic();
        bool last_try = now > patient_until && (now > deadline || gate_has_waiters());
        CUresult result = driver()->cuEventQuery(event);
        if (result != CUDA_ERROR_NOT_READY || last_try)
            return result == CUDA_SUCCESS;
    }
}

/* The hold does not keep off a capture in another context, which a query outside a visit spoils. */
static bool is_idle(const struct context *context, uint64_t patient_until)
{
    struct visit visit;
    if (!context_visit(context, &visit))
        return false;
    bool idle = passes_an_event(context, patient_until);
    context_leave(&visit);
    return idle;
}

/* Asking would spoil a capture. A context that fails has nothing running. */
static bool all_contexts_are_idle(uint64_t patient_until)
{
    ledger_lock();
    struct context *context = contexts_first();
    bool idle = true;
    for (; idle && context; context = context->next) {
        if (context->failing)
            continue;
        if (contexts_are_paused() || !context_hold(context))
            break;
        ledger_unlock();
        idle = is_idle(context, patient_until);
        ledger_lock();
        context_unhold(context);
    }
    ledger_unlock();
    return idle && !context;
}

bool gate_close_if_idle(uint64_t patient_until)
{
    while (!atomic_compare_exchange_strong(&gate.calls, &(unsigned){0}, CLOSED))
        if (clock_monotonic() < patient_until)
            clock_sleep(LOCK_NAP_NS);
        else
            return false;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &gate.cancel_state);
    if (all_contexts_are_idle(patient_until))
        return true;
    gate_open();
    return false;
}

void gate_open(void)
{
    int cancel_state = gate.cancel_state;
    gate.calls &= ~CLOSED;
    pthread_setcancelstate(cancel_state, NULL);
}
