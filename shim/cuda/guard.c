#include "shim/cuda/guard.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "shim/cuda/graph_capture.h"
#include "shim/cuda/incidents.h"
#include "shim/cuda/ledger.h"
#include "shim/cuda/scanner.h"
#include "shim/cuda/suspects.h"
#include "shim/cuda/waits.h"
#include "shim/output/recorder.h"
#include "shim/system/lock.h"

/* Checks at the program's waits take at most this share of the time. */
#define SHORTEST_PAUSE (20 * MILLISECOND)
#define PAUSE_PER_CHECK 50
/* A kernel may be waiting for a later launch, so the wait for it has an end. */
#define LAUNCH_WAIT (250 * MILLISECOND)
#define LAUNCH_WAIT_BEHIND_ANOTHER MILLISECOND
/* After a launch, only the latest freed blocks are checked, and of most only the start. */
#define RECENT_BLOCKS 128
#define RECENT_BYTES ((uint64_t)8 << 20)
#define HEAD_BYTES ((uint64_t)16 << 10)

enum side { BEFORE, INSIDE, AFTER, SIDE_COUNT };

struct watched {
    UT_hash_handle hh;
    uint64_t address, end; /* of the driver's block */
    struct event_block block;
    struct guard *guard;
    int device;
    bool freed, on_host;
    uint64_t checked_at, head_checked_at; /* scans that found no damage */
    struct extent {
        uint64_t first, end;
    } damage[SIDE_COUNT];
    bool damaged;
    struct watched *prev, *next, *next_damaged;
};

/* The mutex is held across driver calls, and taken after a hold and before any other lock. No block
 * that is watched goes back to the driver while it is held. */
struct guard {
    pthread_mutex_t mutex;
    struct scanner *scanner;
    struct watched *table, *live, *freed, *damaged; /* the freed ones newest first */
    struct suspects suspects;
    uint64_t scans;
    _Atomic uint64_t next_check;
    struct visit visit;
};

static void note_damage(void *owner, uint64_t first, uint64_t last)
{
    struct watched *w = owner;
    uint64_t start = w->block.address;
    struct extent *extent = &w->damage[w->freed ? INSIDE : first < start ? BEFORE : AFTER];
    if (!extent->end || first < extent->first)
        extent->first = first;
    extent->end = last < extent->end ? extent->end : last + 1;
    if (!w->damaged)
        LL_PREPEND2(w->guard->damaged, w, next_damaged);
    w->damaged = true;
}

struct guard *guard_create(void)
{
    struct guard *guard = calloc(1, sizeof *guard);
    if (guard && (guard->scanner = scanner_create(note_damage))) {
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
    HASH_CLEAR(hh, guard->table);
    DL_CONCAT(guard->live, guard->freed);
    for (struct watched *each = guard->live, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    scanner_destroy(guard->scanner, has_context);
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
    pthread_mutex_unlock(&guard->mutex);
    context_leave(&visit);
}

static struct watched *find(const struct guard *guard, uint64_t address)
{
    struct watched *w;
    HASH_FIND(hh, guard->table, &address, sizeof address, w);
    return w;
}

static void drop(struct guard *guard, struct watched *w)
{
    struct watched **list = w->freed ? &guard->freed : &guard->live;
    DL_DELETE(*list, w);
    HASH_DEL(guard->table, w);
    free(w);
}

static uint64_t zone_end(const struct watched *w)
{
    return w->block.address + w->block.bytes + settings.options.guard_after;
}

static uint64_t head_end(const struct watched *w)
{
    return w->end - w->block.address < HEAD_BYTES ? w->end : w->block.address + HEAD_BYTES;
}

static void queue_check(struct watched *w)
{
    scanner_check(w->guard->scanner, w->address, w->freed ? w->end : w->block.address, w);
    if (!w->freed)
        scanner_check(w->guard->scanner, w->block.address + w->block.bytes, zone_end(w), w);
}

static void begin_scan(struct guard *guard)
{
    suspects_begin_scan(&guard->suspects, ++guard->scans);
}

/* With no call, the block, its context or the process is about to end. */
static void report(const struct call *call, const struct watched *w, enum side side)
{
    static const enum event_type types[] = {EVENT_UNDERFLOW, EVENT_USE_AFTER_FREE, EVENT_OVERFLOW};
    struct stack *no_stack = (struct stack *)stacks_get(0);
    struct extent extent = w->damage[side];
    struct event event = {.type = types[side],
                          .stack = call ? call_stack(call) : no_stack,
                          .address = extent.first,
                          .bytes = extent.end - extent.first,
                          .device = w->device,
                          .block = w->block};
    suspects_since(&w->guard->suspects,
                   extent.first < head_end(w) ? w->head_checked_at : w->checked_at, &event);
    if (w->on_host && event.suspect_count == MAX_SUSPECTS)
        event.suspect_count = 0;
    if (w->on_host && event.suspect_count)
        event.suspects[event.suspect_count++] = (struct suspect){"the host", no_stack};
    incident_of_guard(call ? call->name : "", event);
}

/* Runs the checks that are queued, and reports what they find. False if the driver failed. */
static bool finish_scan(struct guard *guard, const struct call *call)
{
    bool sound = scanner_finish(guard->scanner);
    for (struct watched *w = guard->damaged; w; w = w->next_damaged)
        if (w->freed) /* for the whole extent, if only its start was checked */
            queue_check(w);
    if (guard->damaged)
        scanner_finish(guard->scanner);
    for (struct watched *w; (w = guard->damaged); guard->damaged = w->next_damaged) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            if (w->damage[side].end)
                report(call, w, side);
            w->damage[side].end = 0;
        }
        w->damaged = false;
    }
    return sound;
}

static bool check_one(struct watched *w, const struct call *call)
{
    begin_scan(w->guard);
    queue_check(w);
    bool sound = finish_scan(w->guard, call);
    w->checked_at = w->head_checked_at = w->guard->scans;
    return sound;
}

__attribute__((noinline)) bool guard_covers(enum memory_kind kind)
{
    unsigned long long id = driver_context_id(NULL);
    ledger_lock();
    const struct context *context = context_by_id(id);
    bool covered = (kind == KIND_DEVICE || kind == KIND_PINNED) && context && context->guard;
    ledger_unlock();
    return covered;
}

/* A freed block that is sound is painted whole, and so has its new zones already. */
static void watch(struct guard *guard, const struct call *call, const struct block *block)
{
    struct watched *w = find(guard, block->address);
    bool painted = w && w->freed && check_one(w, call);
    if (w)
        drop(guard, w);
    if (!(w = malloc(sizeof *w)))
        return;
    *w = (struct watched){.address = block->address,
                          .end = block->address + block_usable_bytes(block),
                          .block = block_in_event(block),
                          .guard = guard,
                          .device = block->device,
                          .on_host = block->kind == KIND_PINNED,
                          .checked_at = guard->scans,
                          .head_checked_at = guard->scans};
    if (!painted) {
        scanner_paint(guard->scanner, w->address, w->block.address);
        scanner_paint(guard->scanner, w->block.address + w->block.bytes, zone_end(w));
    }
    if (painted || scanner_finish(guard->scanner))
        HASH_ADD(hh, guard->table, address, sizeof w->address, w);
    if (w->hh.tbl)
        DL_PREPEND(guard->live, w);
    else
        free(w);
}

__attribute__((noinline)) void guard_allocated(const struct call *call, const struct block *block)
{
    struct context *context = context_hold_current(false);
    struct guard *guard = enter(context);
    if (guard) {
        watch(guard, call, block);
        leave(guard);
    }
    if (context)
        context_let_go(context);
}

/* Its data is painted over only if the block will be kept: a free that fails must leave it. */
static bool retire(struct watched *w, const struct call *call, struct stack *stack, bool kept)
{
    struct guard *guard = w->guard;
    if (kept) {
        scanner_paint(guard->scanner, w->block.address, w->block.address + w->block.bytes);
        scanner_paint(guard->scanner, zone_end(w), w->end);
    }
    if (!check_one(w, call) || !kept) {
        drop(guard, w);
        return false;
    }
    DL_DELETE(guard->live, w);
    DL_PREPEND(guard->freed, w);
    w->freed = true;
    w->block.freed_by = stack;
    return true;
}

static struct block *guarded_block_at(uint64_t address, unsigned kinds)
{
    enum memory_kind kind = kinds & 1U << KIND_PINNED ? KIND_PINNED : KIND_DEVICE;
    struct block *block = ledger_find(SPACE_POINTER, address - zone_before(kind));
    return kinds & 1U << kind && block && block->guarded && block->kind == kind ? block : NULL;
}

/* A block that is not painted must not be reused, so it is marked as exposed. */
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
    address = block                                               ? block->address
              : zone && zone->guarded && kinds & 1U << zone->kind ? NOWHERE
                                                                  : address;
    ledger_unlock();
    if (!held)
        return address;
    kept = may_wait && wait_for_context(context) == CUDA_SUCCESS && kept;
    struct guard *guard = enter(context);
    struct watched *w = guard ? find(guard, address) : NULL;
    bool painted = w && (w->freed || retire(w, call, stack, kept));
    if (guard)
        leave(guard);
    ledger_lock();
    if (!painted && (block = ledger_find(SPACE_POINTER, address)))
        block->exposed = true;
    context_unhold(context);
    ledger_unlock();
    return address;
}

/* The record must go even if the context cannot be visited. */
__attribute__((noinline)) void guard_forget(const struct context *context, uint64_t address)
{
    struct guard *guard = context->guard, *visited = enter(context);
    if (!visited)
        pthread_mutex_lock(&guard->mutex);
    struct watched *w = find(guard, address);
    if (w && visited)
        check_one(w, NULL);
    if (w)
        drop(guard, w);
    if (visited)
        leave(guard);
    else
        pthread_mutex_unlock(&guard->mutex);
}

/* With `whole` false, as after a launch. */
static void check_all(struct guard *guard, const struct call *call, bool whole)
{
    struct watched *w, *first_head = NULL;
    uint64_t bytes = 0, count = 0;
    begin_scan(guard);
    for (w = guard->live; w; w = w->next)
        queue_check(w);
    for (w = guard->freed; w && (whole || count++ < RECENT_BLOCKS); w = w->next) {
        bytes += w->end - w->address;
        first_head = whole || first_head || bytes <= RECENT_BYTES ? first_head : w;
        if (first_head)
            scanner_check(guard->scanner, w->address, head_end(w), w);
        else
            queue_check(w);
    }
    const struct watched *first_unchecked = w;
    if (!finish_scan(guard, call))
        return;
    for (w = guard->live; w; w = w->next)
        w->checked_at = w->head_checked_at = guard->scans;
    for (w = guard->freed; w && w != first_unchecked; w = w->next)
        w->head_checked_at = guard->scans;
    for (w = guard->freed; w && w != (first_head ? first_head : first_unchecked); w = w->next)
        w->checked_at = guard->scans;
}

void guard_check(const struct call *call, struct context *context)
{
    struct guard *guard = enter(context);
    if (!guard)
        return;
    uint64_t start = clock_monotonic();
    check_all(guard, call, true);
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
        ticket = 1 + suspects_add(&guard->suspects, kernel, stack);
        leave(guard);
    }
    if (context)
        context_let_go(context);
    return ticket;
}

CUresult guard_after_launch(const struct call *call, uint64_t ticket, CUstream stream,
                            CUresult result)
{
    struct context *context = context_hold_current(false);
    struct guard *guard = enter(context);
    if (guard) {
        CUevent event = suspects_launched(&guard->suspects, ticket - 1, stream, result);
        uint64_t deadline = clock_monotonic() + (suspects_are_running(&guard->suspects, ticket - 1)
                                                     ? LAUNCH_WAIT_BEHIND_ANOTHER
                                                     : LAUNCH_WAIT);
        struct visit visit = guard->visit;
        pthread_mutex_unlock(&guard->mutex);
        while (event && driver()->cuEventQuery(event) == CUDA_ERROR_NOT_READY &&
               clock_monotonic() < deadline)
            cpu_relax();
        pthread_mutex_lock(&guard->mutex);
        guard->visit = visit;
        check_all(guard, call, false);
        leave(guard);
    }
    if (context)
        context_let_go(context);
    return result;
}
