#include "shim/cuda/ledger.h"

#include "shim/cuda/frameworks.h"
#include "shim/heap/table.h"
#include "shim/options/settings.h"
#include "shim/output/trace.h"
#include "shim/system/clock.h"
#include "shim/system/page_watch.h"

#include <search.h>
#include <stdlib.h>

#define STUCK_WAIT (200 * MILLISECOND)

enum chore { FLUSH_TRACE = 1, SWEEP_WATCHES = 2 };

static _Alignas(64) struct {
    struct lock lock;
    unsigned chores; /* left by the lock's holder */
    unsigned evictions;
    struct block *table;
    void *ranges; /* a search tree of the listed blocks that are pointers */
    struct account total;
    struct site *pytorch_site;
    _Atomic uint64_t returns;
} ledger = {.lock.rank = LOCK_LEDGER};

void ledger_lock(void)
{
    if (trace_is_on())
        trace_prepare();
    lock_acquire(&ledger.lock);
}

__attribute__((noinline)) static void unlock_and_do_chores(void)
{
    unsigned chores = ledger.chores;
    ledger.chores = 0;
    lock_release(&ledger.lock);
    if (chores & SWEEP_WATCHES)
        page_watch_sweep();
    if (chores & FLUSH_TRACE)
        trace_flush();
}

void ledger_unlock(void)
{
    if (ledger.chores)
        unlock_and_do_chores();
    else
        lock_release(&ledger.lock);
}

void ledger_pause(void)
{
    ledger_unlock();
    clock_sleep(LOCK_NAP_NS);
    ledger_lock();
}

void ledger_start_trace(void)
{
    trace_start(&ledger.lock);
}

bool ledger_is_stuck(void)
{
    uint64_t deadline = clock_monotonic() + STUCK_WAIT;
    while (ledger.lock.held && clock_monotonic() < deadline)
        clock_sleep(10 * MICROSECOND);
    return clock_monotonic() >= deadline;
}

struct account *ledger_total(void)
{
    assert_held(LOCK_LEDGER);
    return &ledger.total;
}

struct block *ledger_find(enum address_space space, uint64_t address)
{
    assert_held(LOCK_LEDGER);
    return table_find_block(ledger.table, space, address);
}

struct block *ledger_first(void)
{
    assert_held(LOCK_LEDGER);
    return ledger.table;
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *first, const void *second)
{
    const struct block *a = first, *b = second;
    if (a->address < b->address)
        return b->address - a->address < block_usable_bytes(a) ? 0 : -1;
    return a->address - b->address < block_usable_bytes(b) ? 0 : 1;
}

struct block *ledger_find_around(uint64_t address)
{
    struct block key; /* not cleared, since every copy comes here */
    key.address = address;
    key.capacity = 1;
    key.shortfall = 0;
    assert_held(LOCK_LEDGER);
    struct block **found = tfind(&key, &ledger.ranges, compare_ranges);
    return found ? *found : NULL;
}

static void remove_range(struct block *block)
{
    if (block->has_range)
        tdelete(block, &ledger.ranges, compare_ranges);
    block->has_range = false;
}

/* A range in the way is that of a block freed out of the hooks' sight. */
static void add_range(struct block *block)
{
    struct block **node;
    while ((node = tsearch(block, &ledger.ranges, compare_ranges)) && *node != block)
        remove_range(*node);
    block->has_range = node != NULL;
}

void ledger_unlist(struct block *block)
{
    assert_held(LOCK_LEDGER);
    remove_range(block);
    table_remove_block(&ledger.table, block);
}

/* A record that has the same address is of a block that was freed out of the hooks' sight. */
static bool list(struct block *block, uint64_t now)
{
    struct block *stale = ledger_find(kind_space(block->kind), block->address);
    if (stale && stale->state == BLOCK_FREEING)
        ledger_unlist(stale); /* its free ends it */
    else if (stale)
        ledger_lost(stale, now);
    if (kind_space(block->kind) == SPACE_POINTER)
        add_range(block);
    return table_add_block(&ledger.table, block);
}

void ledger_relist(struct block *block, uint64_t now)
{
    if (block->cache->closed || !list(block, now))
        ledger_lost(block, now);
}

/* For a block that has left its heap. */
static void free_record(struct block *block)
{
    ledger_unlist(block);
    if (block->kind == KIND_REGISTERED && block->watch != NOT_WATCHED) {
        page_watch_retire(block->watch);
        ledger.chores |= SWEEP_WATCHES;
    }
    free(block);
}

static void trace(enum trace_action action, const struct block *block, const void *stream, bool hit)
{
    const struct site *site = block->entry.site;
    if (trace_is_on() &&
        trace_add(&(struct trace_row){
            action, block->kind, block->address, block->bytes, stream, block->device,
            block->context_number, block->flags | (block->for_framework ? TRACE_FOR_FRAMEWORK : 0),
            site ? (int64_t)site->id : -1, hit, ledger.total.live_bytes,
            ledger.total.pool.idle_bytes}))
        ledger.chores |= FLUSH_TRACE;
}

void ledger_trace_failure(const struct block *wanted, const void *stream)
{
    trace(TRACE_FAILURE, wanted, stream, false);
}

static struct tracker_call for_tracker(const struct block *block, const struct call_record *call)
{
    assert_held(LOCK_LEDGER);
    return (struct tracker_call){call->stack, block_start(block), block_length(block),
                                 call->now,   call->driver_ns,    ledger.total.pool.idle_bytes,
                                 false};
}

static void track_allocation(struct block *block, enum cache_outcome outcome,
                             const struct call_record *call)
{
    if (!settings.tracking)
        return;
    struct tracker_call tracked = for_tracker(block, call);
    if (outcome != CACHE_HIT || block->for_framework)
        tracked.for_tensors = sources_count() > 1 && stack_framework(call->stack) != NO_FRAMEWORK;
    tracker_allocated(&block->entry, &tracked,
                      (struct site_key){DRIVER_SOURCE, block->kind, block->device}, outcome);
    if ((outcome != CACHE_HIT || block->for_framework) &&
        stack_framework(call->stack) == PYTORCH_POOL)
        ledger.pytorch_site = block->entry.site;
    trace(TRACE_ALLOCATE, block, call->stream, outcome == CACHE_HIT);
}

static void track_end(const struct block *block, enum trace_action action,
                      const struct call_record *call)
{
    if (!settings.tracking)
        return;
    struct tracker_call tracked = for_tracker(block, call);
    if (action == TRACE_FREE)
        tracker_freed(&block->entry, &tracked);
    else
        tracker_reclaimed(&block->entry, &tracked);
    events_block_ended((struct event_block){block->entry.site, block_start(block),
                                            block_length(block), call->stack});
    trace(action, block, call->stream, false);
}

static void track_return(uint64_t now)
{
    ledger.returns++;
    if (settings.tracking)
        tracker_idle_changed(DRIVER_SOURCE, now, ledger.total.pool.idle_bytes);
}

bool ledger_add(struct block *block, enum cache_outcome outcome, const struct call_record *call)
{
    if (list(block, call->now)) {
        track_allocation(block, outcome, call);
        return true;
    }
    heap_remove(block);
    free_record(block);
    return false;
}

void ledger_reused(struct block *block, const struct call_record *call)
{
    track_allocation(block, CACHE_HIT, call);
}

void ledger_keep(struct block *block, uint64_t idle_since, const struct call_record *call)
{
    heap_keep(block, idle_since);
    track_end(block, TRACE_FREE, call);
}

void ledger_freed(struct block *block, const struct call_record *call)
{
    ledger.total.pool.uncached += settings.caching && block->pooled;
    heap_remove(block);
    track_end(block, TRACE_FREE, call);
    free_record(block);
}

void ledger_lost(struct block *block, uint64_t now)
{
    bool idle = block->state == BLOCK_IDLE;
    heap_remove(block);
    if (idle)
        track_return(now);
    else
        track_end(block, TRACE_RECLAIM, &(struct call_record){.now = now});
    free_record(block);
}

void ledger_begin_eviction(struct block *block)
{
    ledger_unlist(block);
    heap_begin_eviction(block);
    ledger.evictions++;
}

void ledger_end_eviction(struct victim victim, bool gone, uint64_t now)
{
    ledger.evictions--;
    heap_end_eviction(victim, gone);
    if (gone) {
        track_return(now);
        free_record(victim.block);
    } else {
        ledger_relist(victim.block, now);
    }
}

struct site *ledger_pytorch_site(void)
{
    return ledger.pytorch_site;
}

unsigned ledger_evictions(void)
{
    assert_held(LOCK_LEDGER);
    return ledger.evictions;
}

uint64_t ledger_returns(void)
{
    return atomic_load_explicit(&ledger.returns, memory_order_relaxed);
}

void ledger_note_return(void)
{
    ledger.returns++;
}
