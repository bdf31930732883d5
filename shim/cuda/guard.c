#include "shim/cuda/guard.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "shim/cuda/graph_capture.h"
#include "shim/cuda/ledger.h"
#include "shim/cuda/waits.h"
#include "shim/cuda/watches.h"
#include "shim/output/recorder.h"
#include "shim/system/lock.h"

/* Checks at the program's waits take at most this share of the time. */
#define SHORTEST_PAUSE (20 * MILLISECOND)
#define PAUSE_PER_CHECK 50
/* A kernel may be waiting for the caller, and keep a check from running. So waits have an end. */
#define LONGEST_WAIT (250 * MILLISECOND)
#define WAIT_BEHIND_ANOTHER_LAUNCH MILLISECOND
#define LONGEST_LAST_WAIT (10 * SECOND)
#define MAX_TRIES 1000

/* The mutex is held across driver calls, and taken after a hold and before any other lock. No block
 * that is watched goes back to the driver while it is held. */
struct guard {
    pthread_mutex_t mutex;
    struct watches *watches;
    _Atomic uint64_t next_check;
    struct visit visit;
};

struct guard *guard_create(void)
{
    struct guard *guard = calloc(1, sizeof *guard);
    if (guard && (guard->watches = watches_create())) {
        pthread_mutex_init(&guard->mutex, NULL);
        return guard;
    }
    free(guard);
    recorder_add_notice("The guard could not start in some context, whose blocks are not checked.");
    return NULL;
}

void guard_destroy(struct guard *guard, bool has_context)
{
    if (!guard)
        return;
    watches_destroy(guard->watches, has_context);
    free(guard);
}

/* With a hold. NULL if the context has no guard, or cannot be visited, or if `lock` fails. */
static struct guard *enter_by(const struct context *context, int (*lock)(pthread_mutex_t *))
{
    struct guard *guard = context ? context->guard : NULL;
    struct visit visit;
    if (!guard || !context_visit(context, &visit))
        return NULL;
    if (lock(&guard->mutex) != 0) {
        context_leave(&visit);
        return NULL;
    }
    guard->visit = visit;
    return guard;
}

static struct guard *enter(const struct context *context)
{
    return enter_by(context, pthread_mutex_lock);
}

static void leave(struct guard *guard)
{
    struct visit visit = guard->visit;
    pthread_mutex_unlock(&guard->mutex);
    context_leave(&visit);
}

static struct finder finder_of(const struct call *call)
{
    return call ? (struct finder){call->name, call_stack(call)} : NO_FINDER;
}

static bool is_shared(const struct context *context)
{
    ledger_lock();
    bool shared = context->shared;
    ledger_unlock();
    return shared;
}

/* With a hold. Under FREE=fence the host waits for the guard's work no more than for the program's.
 * But the host and a peer can reach memory past a fence, and one would spoil a graph capture. */
static bool may_run_ahead(const struct context *context, enum memory_kind kind)
{
    ledger_lock();
    bool may = context->fence_event && kind == KIND_DEVICE && !context->shared &&
               context_can_cache(context);
    ledger_unlock();
    return may;
}

/* With a hold. A watch that outlived its block's state would have the guard read memory that is
 * gone, or paint over a new owner's data. So it goes even if the context cannot be visited. */
static void abandon(struct guard *guard, uint64_t address)
{
    pthread_mutex_lock(&guard->mutex);
    watches_abandon(guard->watches, address);
    pthread_mutex_unlock(&guard->mutex);
}

__attribute__((noinline)) bool guard_covers(unsigned long long context_id, enum memory_kind kind)
{
    ledger_lock();
    const struct context *context = context_by_id(context_id);
    bool covered = (kind == KIND_DEVICE || kind == KIND_PINNED) && context && context->guard;
    ledger_unlock();
    return covered;
}

__attribute__((noinline)) void guard_allocated(const struct call *call, struct stack *stack,
                                               unsigned long long context_id,
                                               const struct block *block)
{
    struct context *context = context_hold_unless_ended(context_id);
    if (!context)
        return;
    if (enter(context)) {
        struct watches *watches = context->guard->watches;
        watches_allocated(watches, block, (struct finder){call->name, stack});
        if (!may_run_ahead(context, block->kind) || !watches_send(watches, context->handle))
            watches_finish(watches);
        leave(context->guard);
    } else {
        abandon(context->guard, block->address);
    }
    context_let_go(context);
}

__attribute__((noinline)) uint64_t guard_block_address(unsigned kinds, uint64_t address)
{
    enum memory_kind kind = kinds & 1U << KIND_PINNED ? KIND_PINNED : KIND_DEVICE;
    ledger_lock();
    const struct block *block = ledger_find(SPACE_POINTER, address - zone_before(kind));
    const struct block *zone = ledger_find(SPACE_POINTER, address);
    if (kinds & 1U << kind && block && block->guarded && block->kind == kind)
        address = block->address;
    else if (zone && zone->guarded && kinds & 1U << zone->kind)
        address = NOWHERE;
    ledger_unlock();
    return address;
}

/* Behind a fence the paint is put off, so that one kernel serves several frees and an allocation.
 */
__attribute__((noinline)) bool guard_paint_over(const struct call *call, struct stack *stack,
                                                const struct context *context, uint64_t address,
                                                bool fenced)
{
    struct guard *guard = enter(context);
    if (!guard)
        return false;
    watches_freed(guard->watches, address, true, (struct finder){call->name, stack});
    if (!fenced || watches_are_crowded(guard->watches))
        watches_finish(guard->watches);
    bool painted = watches_have(guard->watches, address);
    leave(guard);
    return painted;
}

__attribute__((noinline)) void guard_forget(const struct call *call, const struct context *context,
                                            uint64_t address)
{
    struct finder finder = finder_of(call);
    if (enter(context)) {
        watches_freed(context->guard->watches, address, false, finder);
        watches_finish(context->guard->watches);
        leave(context->guard);
    } else {
        abandon(context->guard, address);
    }
}

/* The mutex's holder may go on to wait behind the fence, but it sends first. Paint that stays
 * unsent, as during a graph capture, can only make the guard miss a write. */
__attribute__((noinline)) void guard_before_work(void)
{
    struct context *context = waits_use_fences() ? context_hold_current(true) : NULL;
    struct guard *guard = context ? context->guard : NULL;
    for (int tries = 0; guard && watches_have_unsent(guard->watches) && tries < MAX_TRIES; tries++)
        if (enter_by(context, pthread_mutex_trylock)) {
            watches_send(guard->watches, context->handle);
            leave(guard);
        } else {
            sched_yield();
        }
    if (context)
        context_let_go(context);
}

void guard_finish(const struct context *context)
{
    struct guard *guard = enter(context);
    if (!guard)
        return;
    watches_finish(guard->watches);
    leave(guard);
}

void guard_check_before_ending(const struct context *context)
{
    struct guard *guard = enter(context);
    if (!guard)
        return;
    watches_check_all(guard->watches, true, NO_FINDER, LONGEST_LAST_WAIT);
    leave(guard);
}

void guard_check_at_exit(void)
{
    if (!settings.guarding)
        return;
    inside_hook = true;
    for (struct context *each = NULL; (each = contexts_hold_next(each));)
        guard_check_before_ending(each);
    inside_hook = false;
}

/* The program's wait may be for less than a fence is, or than another thread in the guard is. */
static void check_if_nothing_holds_it_up(const struct call *call, const struct context *context)
{
    struct finder finder = finder_of(call);
    struct guard *guard = enter_by(context, pthread_mutex_trylock);
    if (!guard)
        return;
    uint64_t start = clock_monotonic();
    if (!context->fence_event || driver()->cuEventQuery(context->fence_event) == CUDA_SUCCESS)
        watches_check_all(guard->watches, true, finder, LONGEST_WAIT);
    uint64_t end = clock_monotonic();
    guard->next_check = end + SHORTEST_PAUSE + PAUSE_PER_CHECK * (end - start);
    leave(guard);
}

CUresult guard_after_wait(const struct call *call, CUresult result)
{
    if (!settings.guarding || result != CUDA_SUCCESS || !call_has_blocks(call))
        return result;
    struct context *context = context_hold_current(false);
    if (context && context->guard && clock_monotonic() >= context->guard->next_check)
        check_if_nothing_holds_it_up(call, context);
    if (context)
        context_let_go(context);
    return result;
}

uint64_t guard_before_launch(const struct call *call, CUfunction kernel, CUstream stream)
{
    uint64_t ticket = 0;
    if (!settings.guarding || !call_has_blocks(call) || stream_is_capturing(stream))
        return 0;
    struct stack *stack = call_stack(call);
    struct context *context = context_hold_current(false);
    struct guard *guard = enter(context);
    if (guard) {
        struct suspects *suspects = watches_suspects(guard->watches);
        suspects->incomplete = is_shared(context);
        ticket = 1 + suspects_add(suspects, kernel, stack);
        leave(guard);
    }
    if (context)
        context_let_go(context);
    return ticket;
}

/* Other threads may use the guard meanwhile. */
static void wait_for_launch(struct guard *guard, CUevent event, uint64_t longest)
{
    uint64_t deadline = clock_monotonic() + longest;
    struct visit visit = guard->visit;
    pthread_mutex_unlock(&guard->mutex);
    while (driver()->cuEventQuery(event) == CUDA_ERROR_NOT_READY && clock_monotonic() < deadline)
        cpu_relax();
    pthread_mutex_lock(&guard->mutex);
    guard->visit = visit;
}

CUresult guard_after_launch(const struct call *call, uint64_t ticket, CUstream stream,
                            CUresult result)
{
    struct finder finder = finder_of(call);
    struct context *context = context_hold_current(false);
    struct guard *guard = enter(context);
    if (guard) {
        struct suspects *suspects = watches_suspects(guard->watches);
        CUevent event = suspects_launched(suspects, ticket - 1, stream, result);
        if (event)
            wait_for_launch(guard, event,
                            suspects_are_running(suspects, ticket - 1) ? WAIT_BEHIND_ANOTHER_LAUNCH
                                                                       : LONGEST_WAIT);
        watches_check_all(guard->watches, false, finder, LONGEST_WAIT);
        leave(guard);
    }
    if (context)
        context_let_go(context);
    return result;
}
