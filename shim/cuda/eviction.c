#include "shim/cuda/eviction.h"

#include "shim/cuda/default_pools.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/kind.h"
#include "shim/cuda/ring.h"

#define PATIENCE (100 * MILLISECOND)

static struct {
    _Atomic uint64_t now, decayed_until;
    unsigned flushes;
} eviction;

void eviction_set_clock(uint64_t now, uint64_t decayed_until)
{
    eviction.now = now;
    eviction.decayed_until = decayed_until;
}

uint64_t eviction_clock(void)
{
    return atomic_load_explicit(&eviction.now, memory_order_relaxed);
}

static struct demand what_is_due(void)
{
    return (struct demand){0, atomic_load_explicit(&eviction.decayed_until, memory_order_relaxed)};
}

bool eviction_begin(struct victim victim)
{
    if (!context_hold(victim.block->cache->context))
        return false;
    ledger_begin_eviction(victim.block);
    return true;
}

bool eviction_finish(struct victim victim)
{
    struct context *context = victim.block->cache->context;
    struct visit visit;
    CUresult result = CUDA_ERROR_NOT_PERMITTED;
    if (victim.block->guarded)
        guard_forget(NULL, context, victim.block->address);
    if (context_visit(context, &visit)) {
        result = kind_of(victim.block->kind)->give_back(victim.block->address);
        context_leave(&visit);
    }
    /* The two errors mean that it was freed out of the hooks' sight. */
    bool gone = result == CUDA_SUCCESS || result == CUDA_ERROR_INVALID_VALUE ||
                result == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    uint64_t now = now_if_tracking();
    ledger_lock();
    ledger_end_eviction(victim, gone, now);
    context_unhold(context);
    ledger_unlock();
    return gone;
}

/* The caller holds the cache's context, and may wait for it. */
static void evict_from_cache(const struct cache *cache, struct demand demand)
{
    for (bool more = true; more;) {
        ledger_lock();
        struct victim victim = cache_victim(cache, demand);
        more = victim.block && eviction_begin(victim);
        ledger_unlock();
        more = more && eviction_finish(victim);
    }
}

struct manner {
    const struct context *waited_for; /* its blocks need no gate */
    bool gives_way;                   /* to a launch that waits at the gate */
    uint64_t patient_until;           /* see gate_close_if_idle */
};

/* Oldest first. */
static void evict_from_heap(const struct heap *heap, struct demand demand, struct manner manner)
{
    bool closed = false;
    for (bool more = true; more && !(closed && manner.gives_way && gate_has_waiters());) {
        ledger_lock();
        struct victim victim = heap_victim(heap, demand);
        bool needs_gate =
            victim.block && !closed && victim.block->cache->context != manner.waited_for;
        more = victim.block && !needs_gate && eviction_begin(victim);
        ledger_unlock();
        if (needs_gate)
            more = closed = gate_close_if_idle(manner.patient_until);
        else
            more = more && eviction_finish(victim);
    }
    if (closed)
        gate_open();
}

bool eviction_is_due(const struct context *context)
{
    assert_held(LOCK_LEDGER);
    for (enum heap_role role = 0; role < HEAP_ROLE_COUNT; role++)
        if (context->caches[role]->oldest &&
            cache_victim(context->caches[role], what_is_due()).block)
            return true;
    return false;
}

/* If an older block's context is busy, this one's go in its place. */
__attribute__((noinline)) void evict_after_free(struct context *context)
{
    for (enum heap_role role = 0; role < HEAP_ROLE_COUNT; role++) {
        evict_from_heap(context->caches[role]->heap, (struct demand){0},
                        (struct manner){.waited_for = context});
        evict_from_cache(context->caches[role], what_is_due());
    }
    context_let_go(context);
}

void evict_if_idle(struct heap *heap, struct demand demand)
{
    evict_from_heap(heap, demand, (struct manner){0});
}

static void evict_from_all_heaps(struct demand demand, struct manner manner)
{
    for (struct context *context = NULL; (context = contexts_hold_next(context));)
        for (enum heap_role role = 0; role < HEAP_ROLE_COUNT; role++)
            evict_from_heap(context->caches[role]->heap, demand, manner);
}

void evict_due_if_idle(void)
{
    evict_from_all_heaps(what_is_due(), (struct manner){.gives_way = true});
    default_pools_tend(eviction_clock(), what_is_due().decayed_until);
    if (ring_is_due(what_is_due().decayed_until) && gate_close_if_idle(0)) {
        ring_give_back();
        gate_open();
    }
}

void evict_all_if_idle(void)
{
    default_pools_trim(CUPOOL_ALL);
    evict_from_all_heaps((struct demand){0, FLUSH},
                         (struct manner){.patient_until = clock_monotonic() + PATIENCE});
}

static bool is_flushed(const struct context *context, enum heap_role role, int device)
{
    return role == HEAP_DEVICE ? device == CUPOOL_ALL || device == context->device : device < 0;
}

void flush_begin(int device)
{
    if (default_pools_trim(device))
        ledger_note_return();
    if (device < 0)
        ring_give_back();
    ledger_lock();
    eviction.flushes++;
    /* A context that refuses is passed over. One that is closing is waited for, since either its
     * memory is about to come back, or it stays and can be flushed. */
    for (struct context *context = contexts_first(); context;) {
        enum heap_role role = 0;
        while (role < HEAP_ROLE_COUNT &&
               !(is_flushed(context, role, device) && context->caches[role]->oldest))
            role++;
        if (role == HEAP_ROLE_COUNT) {
            context = context->next;
        } else if (context_hold(context)) {
            ledger_unlock();
            for (; role < HEAP_ROLE_COUNT; role++)
                if (is_flushed(context, role, device))
                    evict_from_cache(context->caches[role], (struct demand){0, FLUSH});
            ledger_lock();
            context_unhold(context);
            context = context->next;
        } else {
            ledger_pause();
            context = contexts_first();
        }
    }
    while (ledger_evictions())
        ledger_pause();
    ledger_unlock();
}

void flush_end(void)
{
    ledger_lock();
    eviction.flushes--;
    ledger_unlock();
}

bool flush_is_under_way(void)
{
    assert_held(LOCK_LEDGER);
    return eviction.flushes;
}

bool retry_begin(const struct call *call, CUresult result, uint64_t returns_before)
{
    if (result != CUDA_ERROR_OUT_OF_MEMORY || !call->active || !settings.caching)
        return false;
    flush_begin(CUPOOL_ALL); /* a stream, a graph or a library may belong to any device */
    if (ledger_returns() != returns_before)
        return true;
    flush_end();
    return false;
}
