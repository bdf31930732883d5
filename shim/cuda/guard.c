#include "shim/cuda/guard.h"

#include <pthread.h>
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
/* A kernel may be waiting for a later launch, so the wait for it has an end. */
#define LAUNCH_WAIT (250 * MILLISECOND)
#define LAUNCH_WAIT_BEHIND_ANOTHER MILLISECOND

/* The mutex is held across driver calls, and taken after a hold and before any other lock. No block
 * that is watched goes back to the driver while it is held. */
struct guard {
    pthread_mutex_t mutex;
    struct watches *watches;
    bool has_unsent;
    _Atomic uint64_t next_check;
    struct visit visit;
};

static atomic_int guards_with_unsent;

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
    guards_with_unsent -= guard->has_unsent;
    watches_destroy(guard->watches, has_context);
    free(guard);
}

/* With a hold. NULL if the context has no guard, or cannot be visited. */
static struct guard *enter(const struct context *context)
{
    struct guard *guard = context ? context->guard : NULL;
    struct visit visit;
    if (!guard || !context_visit(context, &visit))
        return NULL;
    pthread_mutex_lock(&guard->mutex);
    guard->visit = visit;
    return guard;
}

static void leave(struct guard *guard)
{
    struct visit visit = guard->visit;
    bool has_unsent = watches_have_unsent(guard->watches);
    guards_with_unsent += has_unsent - guard->has_unsent;
    guard->has_unsent = has_unsent;
    pthread_mutex_unlock(&guard->mutex);
    context_leave(&visit);
}

static struct finder finder_of(const struct call *call)
{
    return call ? (struct finder){call->name, call_stack(call)} : NO_FINDER;
}

/* With a hold. Under FREE=fence the host waits for the guard's work no more than for the program's.
 * The host and a peer can reach memory past the fence. */
static bool may_run_ahead(const struct context *context, enum memory_kind kind)
{
    ledger_lock();
    bool may = context->fence_event && kind == KIND_DEVICE && !context->shared &&
               context_can_cache(context);
    ledger_unlock();
    return may;
}

/* With a hold. */
static void dispatch(const struct context *context, enum memory_kind kind)
{
    if (may_run_ahead(context, kind))
        watches_send(context->guard->watches, context->handle);
    else
        watches_finish(context->guard->watches);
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
        watches_allocated(context->guard->watches, block, (struct finder){call->name, stack});
        dispatch(context, block->kind);
        leave(context->guard);
    } else {
        abandon(context->guard, block->address);
    }
    context_let_go(context);
}

/* With a hold. Returns whether the block is painted over, or will be before any later work. Behind
 * a fence that is put off, so that one kernel serves several frees and the next allocation. */
static bool paint_over(const struct context *context, uint64_t address, bool kept, bool fenced,
                       struct finder finder)
{
    struct guard *guard = enter(context);
    if (!guard)
        return false;
    watches_freed(guard->watches, address, kept, finder);
    if (!kept || !fenced || watches_are_crowded(guard->watches))
        watches_finish(guard->watches);
    bool painted = watches_have(guard->watches, address);
    leave(guard);
    return painted;
}

static enum memory_kind guarded_kind(unsigned kinds)
{
    return kinds & 1U << KIND_PINNED ? KIND_PINNED : KIND_DEVICE;
}

static struct block *guarded_block_at(uint64_t address, unsigned kinds)
{
    enum memory_kind kind = guarded_kind(kinds);
    struct block *block = ledger_find(SPACE_POINTER, address - zone_before(kind));
    return kinds & 1U << kind && block && block->guarded && block->kind == kind ? block : NULL;
}

/* Only a block that will be kept is painted over: a free that fails must leave the data. One that
 * is not painted must not be reused, so it is marked as exposed. */
__attribute__((noinline)) uint64_t guard_before_free(const struct call *call, struct stack *stack,
                                                     unsigned kinds, uint64_t address,
                                                     bool may_wait)
{
    ledger_lock();
    struct block *block = guarded_block_at(address, kinds);
    const struct block *zone = block ? NULL : ledger_find(SPACE_POINTER, address);
    struct context *context = block && block->state == BLOCK_LIVE ? block->cache->context : NULL;
    may_wait = may_wait && context_can_cache(context);
    bool held = context && context_hold(context), kept = may_wait && heap_may_keep(block);
    if (block)
        address = block->address;
    else if (zone && zone->guarded && kinds & 1U << zone->kind)
        address = NOWHERE;
    ledger_unlock();
    if (!held)
        return address;
    bool fenced = kept && may_run_ahead(context, guarded_kind(kinds));
    if (may_wait && (fenced ? fence_context(context) : wait_for_context(context)) != CUDA_SUCCESS)
        kept = false;
    bool painted = paint_over(context, address, kept, fenced, (struct finder){call->name, stack});
    ledger_lock();
    if (!painted && (block = ledger_find(SPACE_POINTER, address)))
        block->exposed = true;
    context_unhold(context);
    ledger_unlock();
    return address;
}

__attribute__((noinline)) void guard_forget(const struct context *context, uint64_t address)
{
    if (enter(context)) {
        watches_freed(context->guard->watches, address, false, NO_FINDER);
        watches_finish(context->guard->watches);
        leave(context->guard);
    } else {
        abandon(context->guard, address);
    }
}

__attribute__((noinline)) void guard_before_work(void)
{
    if (!guards_with_unsent)
        return;
    for (struct context *each = NULL; (each = contexts_hold_next(each));) {
        struct guard *guard = enter(each);
        if (guard && guard->has_unsent)
            dispatch(each, KIND_DEVICE);
        if (guard)
            leave(guard);
    }
}

void guard_finish(const struct context *context)
{
    struct guard *guard = enter(context);
    if (!guard)
        return;
    watches_finish(guard->watches);
    leave(guard);
}

void guard_check(const struct call *call, struct context *context)
{
    struct finder finder = finder_of(call);
    struct guard *guard = enter(context);
    if (!guard)
        return;
    uint64_t start = clock_monotonic();
    watches_check_all(guard->watches, true, finder);
    uint64_t end = clock_monotonic();
    guard->next_check = end + SHORTEST_PAUSE + PAUSE_PER_CHECK * (end - start);
    leave(guard);
}

void guard_check_at_exit(void)
{
    if (!settings.guarding)
        return;
    inside_hook = true;
    for (struct context *each = NULL; (each = contexts_hold_next(each));)
        guard_check(NULL, each);
    inside_hook = false;
}

CUresult guard_after_wait(const struct call *call, CUresult result)
{
    if (!settings.guarding || result != CUDA_SUCCESS || !call_has_blocks(call))
        return result;
    struct context *context = context_hold_current(false);
    if (context && context->guard && clock_monotonic() >= context->guard->next_check)
        guard_check(call, context);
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
        ticket = 1 + suspects_add(watches_suspects(guard->watches), kernel, stack);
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
                            suspects_are_running(suspects, ticket - 1) ? LAUNCH_WAIT_BEHIND_ANOTHER
                                                                       : LAUNCH_WAIT);
        watches_check_all(guard->watches, false, finder);
        leave(guard);
    }
    if (context)
        context_let_go(context);
    return result;
}
