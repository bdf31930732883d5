/* Drives the library's own heaps as its hooks do, with counters in place of the driver. The GPU is
 * taken to be idle whenever a block has to go. */
#include "tools/replay/replay.h"

#include "shim/heap/heap.h"
#include "shim/heap/table.h"
#include "tools/base/arena.h"
#include "tools/replay/late_frees.h"

#include <stdlib.h>

enum { HOST = TRACE_MAX_DEVICES, PROGRESS_ROWS = 1 << 21 };

struct context {
    struct context_key {
        uint64_t number, heap;
    } key;
    struct cache *cache;
    UT_hash_handle hh;
};

struct replay {
    const struct replay_settings *settings;
    struct trace *trace;
    struct replay_result *result;
    struct replay_pass *pass;
    struct heap heaps[HOST + 1];
    struct account total;
    struct context *contexts;
    struct block *live; /* by the trace's pointer; one with no cache is an allocation that failed */
    struct late_frees late_frees;
    uint64_t now, uncached_bytes;
    uint64_t unpooled_bytes; /* they count against a limit, but are left out of the peaks */
};

static struct cache *cache_for(struct replay *replay, const struct trace_row *row)
{
    struct context_key key = {row->context, kind_is(row->kind, ON_HOST) ? HOST : row->device};
    struct context *context;
    HASH_FIND(hh, replay->contexts, &key, sizeof key, context);
    if (!context && HASH_COUNT(replay->contexts) < REPLAY_MAX_CONTEXTS) {
        context = must_have(calloc(1, sizeof *context));
        context->key = key;
        context->cache = must_have(cache_open(&replay->heaps[key.heap], context));
        HASH_ADD(hh, replay->contexts, key, sizeof key, context);
        must_have(context->hh.tbl);
    }
    return context ? context->cache : NULL;
}

static void discard(struct block *block)
{
    heap_remove(block);
    free(block);
}

static void evict(struct replay *replay, struct heap *heap, struct demand demand)
{
    for (struct victim victim; (victim = heap_victim(heap, demand)).block; free(victim.block)) {
        heap_begin_eviction(victim.block);
        heap_end_eviction(victim, true);
        replay->pass->driver_frees++;
    }
}

/* The heaps' clock is ahead by the decay time, so that no time in it is negative. */
static uint64_t heap_time(const struct replay *replay)
{
    uint64_t decay_ns = replay->settings->options->decay_ns;
    return replay->now + (decay_ns == OPTION_NEVER ? 0 : decay_ns);
}

static void decay(struct replay *replay)
{
    if (replay->settings->options->decay_ns != OPTION_NEVER && trace_has_times(replay->trace))
        for (struct context *context = replay->contexts; context; context = context->hh.next)
            if (cache_victim(context->cache, (struct demand){0, replay->now}).block)
                evict(replay, context->cache->heap, (struct demand){0, replay->now});
}

static bool fits(const struct heap *heap, uint64_t bytes)
{
    return heap->account.reserved_bytes + driver_size(bytes) <= heap->limits.total;
}

/* What the driver grants on a miss, once room has been made; 0 for out-of-memory. */
static uint64_t ask_driver(struct replay *replay, struct heap *heap, const struct trace_row *row)
{
    if (!heap_charge(heap, row->kind, row->size))
        return 0;
    uint64_t capacity = heap_capacity_for(heap, row->kind, row->size);
    evict(replay, heap, (struct demand){.room = capacity});
    if (!fits(heap, capacity))
        capacity = row->size;
    if (!fits(heap, capacity) && heap_flush_may_help(heap, row->kind, capacity))
        evict(replay, heap, (struct demand){.decayed_until = FLUSH});
    heap_uncharge(heap, row->kind, row->size);
    return fits(heap, capacity) ? capacity : 0;
}

/* A trace does not say whether the host had a managed block's pages. */
static bool is_pooled(enum memory_kind kind)
{
    return kind_is(kind, POOLED) && kind != KIND_MANAGED;
}

static struct block *obtain(struct replay *replay, struct cache *cache, const struct trace_row *row)
{
    bool pooled = is_pooled(row->kind);
    uint8_t flags = row->kind == KIND_PINNED ? (uint8_t)row->flags : 0;
    struct block *block = pooled ? heap_take(cache, flags, row->size) : NULL;
    if (block)
        return block;
    block = must_have(malloc(sizeof *block));
    *block = (struct block){
        .address = row->pointer, .kind = (uint8_t)row->kind, .flags = flags, .bytes = row->size};
    uint64_t capacity = ask_driver(replay, cache->heap, row);
    if (capacity)
        heap_add(cache, block, capacity, pooled);
    replay->pass->out_of_memory += !capacity;
    return block;
}

static void raise_to(uint64_t *peak, uint64_t value)
{
    if (value > *peak)
        *peak = value;
}

static void count_live(struct replay *replay, const struct block *block, uint64_t sign)
{
    struct replay_result *result = replay->result;
    if (!block->pooled) {
        replay->unpooled_bytes += sign * block->bytes;
        return;
    }
    replay->uncached_bytes += sign * driver_size(block->bytes);
    raise_to(&result->peak_uncached_bytes, replay->uncached_bytes);
}

static bool allocate(struct replay *replay, const struct trace_row *row)
{
    const struct account *total = &replay->total;
    struct cache *cache = cache_for(replay, row);
    if (!cache)
        return trace_refuse(replay->trace, "past the limit of %d contexts", REPLAY_MAX_CONTEXTS);
    if (HASH_COUNT(replay->live) + total->pool.idle_blocks >= REPLAY_MAX_BLOCKS)
        return trace_refuse(replay->trace, "past the limit of %d blocks at once",
                            REPLAY_MAX_BLOCKS);
    struct block *block = obtain(replay, cache, row);
    block->address = row->pointer;
    must_have(table_add_block(&replay->live, block) ? block : NULL);
    block->for_framework = false;
    if (block->pooled && row->flags & TRACE_FOR_FRAMEWORK)
        heap_framework_takes(block, heap_time(replay));
    if (block->cache)
        count_live(replay, block, 1);
    raise_to(&replay->result->peak_live_bytes, total->live_bytes - replay->unpooled_bytes);
    raise_to(&replay->result->peak_reserved_bytes, total->reserved_bytes - replay->unpooled_bytes);
    return true;
}

static void discard_idle(struct cache *cache)
{
    while (cache->oldest)
        discard(cache->oldest); /* NOLINT(clang-analyzer-unix.Malloc): that changes `oldest` */
}

static void end_life(struct replay *replay, struct block *block, enum trace_action action)
{
    struct cache *cache = block->cache;
    table_remove_block(&replay->live, block);
    if (!cache) {
        free(block);
        return;
    }
    count_live(replay, block, -1);
    if (action == TRACE_RECLAIM) {
        discard(block);
        discard_idle(cache);
        return;
    }
    replay->pass->frees += block->pooled;
    if (block->for_framework)
        heap_framework_gives(block, heap_time(replay));
    if (heap_may_keep(block)) {
        heap_keep(block, heap_time(replay));
    } else {
        replay->pass->driver_frees += block->pooled;
        discard(block);
    }
    evict(replay, cache->heap, (struct demand){0});
}

static bool replay_row(struct replay *replay, const struct trace_row *row)
{
    struct replay_result *result = replay->result;
    bool pooled = is_pooled(row->kind), counted = pooled && replay->pass == result->passes;
    result->unpooled_rows += !pooled && replay->pass == result->passes;
    /* RMM logs requests for no bytes, and their frees, at a null pointer. */
    bool empty = row->size == 0 && (row->action == TRACE_ALLOCATE || row->pointer == 0);
    if (row->action == TRACE_FAILURE || empty ||
        (!pooled && kind_is(row->kind, ON_HOST | UNCOUNTED)))
        return true;

    if (row->action == TRACE_FREE && late_frees_settle(&replay->late_frees, row)) {
        result->missing_frees -= counted;
        return true;
    }
    struct block *block = table_find_block(replay->live, kind_space(row->kind), row->pointer);
    if (row->action != TRACE_ALLOCATE) {
        result->unmatched_frees += counted && !block;
    } else if (block) {
        result->missing_frees += counted;
        late_frees_expect(&replay->late_frees, row, block->bytes);
    }
    if (block)
        end_life(replay, block, row->action);
    return row->action != TRACE_ALLOCATE || allocate(replay, row);
}

static void replay_pass(struct replay *replay, unsigned number)
{
    struct replay_pass *pass = replay->pass = &replay->result->passes[number];
    const struct account before = replay->total, *after = &replay->total;
    uint64_t start = replay->now, rows = 0;
    replay->late_frees.count = 0;
    for (struct trace_row row; trace_next(replay->trace, &row);) {
        replay->now = start + row.time_ns;
        decay(replay);
        if (!replay_row(replay, &row))
            break;
        if (++rows % PROGRESS_ROWS == 0 && replay->settings->progress)
            replay->settings->progress(number + 1, rows);
    }
    while (replay->live)
        end_life(replay, replay->live, TRACE_FREE);
    pass->hits = after->hits - before.hits;
    pass->driver_allocs = after->misses - before.misses;
    pass->allocs = pass->hits + pass->driver_allocs;
    pass->evicted = after->pool.evicted - before.pool.evicted;
    pass->decayed = after->pool.decayed - before.pool.decayed;
    pass->flushed = after->pool.flushed - before.pool.flushed;
}

bool replay_trace(struct trace *trace, const struct replay_settings *settings,
                  struct replay_result *result)
{
    *result = (struct replay_result){0};
    struct replay replay = {.settings = settings, .trace = trace, .result = result};
    for (unsigned i = 0; i <= HOST; i++)
        heap_init(&replay.heaps[i],
                  i == HOST
                      ? heap_limits_from(settings->options, HEAP_HOST, settings->host_bytes)
                      : heap_limits_from(settings->options, HEAP_DEVICE, settings->device_bytes),
                  &replay.total);

    for (unsigned pass = 0; pass < settings->passes && !trace_problem(trace); pass++)
        if (settings->passes == 1 || trace_rewind(trace))
            replay_pass(&replay, pass);

    struct context *context = replay.contexts;
    HASH_CLEAR(hh, replay.contexts);
    for (struct context *next; context; context = next) {
        next = context->hh.next;
        discard_idle(context->cache);
        cache_close(context->cache);
        free(context);
    }
    return !trace_problem(trace);
}
