#include "shim/heap/heap.h"

#include "shim/heap/chunks.h"
#include "shim/heap/pool.h"
#include "shim/heap/shelf.h"

#include <stdlib.h>
#include <utlist.h>

#define AUTO_MIN_ALLOWANCE ((uint64_t)1 << 30)
#define AUTO_DEVICE_SHARE 4 /* a quarter */
#define AUTO_HOST_SHARE 20
#define HEADROOM_SHARE 20
#define STRAIGHT_BACK_NS ((uint64_t)1000000000)
#define HABIT 2

#define FOR_EACH_ACCOUNT(each, heap)                                                               \
    for (struct account *each = &(heap)->account; each; each = each->parent) /* NOLINT */

struct heap_limits heap_limits_from(const struct options *options, enum heap_role role,
                                    uint64_t total)
{
    const struct size_option max_idle[HEAP_ROLE_COUNT] = {
        options->max_cached, options->max_cached_host, options->max_cached_registered};
    return (struct heap_limits){
        .role = role,
        .total = total,
        .max_live = role == HEAP_DEVICE ? options_bytes(options->limit, total, 0) : NO_LIMIT,
        .max_idle =
            options_cache(options) ? options_bytes(max_idle[role], total, AUTO_MAX_IDLE) : 0,
        .max_idle_blocks = role == HEAP_REGISTERED ? MAX_IDLE_REGISTRATIONS : NO_LIMIT,
        .max_block = options_bytes(options->max_block, total, 0),
        .zones = options_zone_before(options, role == HEAP_HOST) + options->guard_after,
        .quarantine = options_guard(options) && role != HEAP_REGISTERED
                          ? options_bytes(options->quarantine, total, 0)
                          : 0,
        .max_slack = options_bytes(options->max_slack, total, 0),
    };
}

void heap_init(struct heap *heap, struct heap_limits limits, struct account *parent)
{
    *heap = (struct heap){.limits = limits, .account.parent = parent};
}

struct cache *cache_open(struct heap *heap, struct context *context)
{
    struct cache *cache = malloc(sizeof *cache);
    if (cache) {
        *cache = (struct cache){.heap = heap, .context = context};
        LL_PREPEND(heap->caches, cache);
    }
    return cache;
}

void cache_close(struct cache *cache)
{
    cache->closed = true;
    cache->context = NULL;
    if (cache->blocks)
        return;
    LL_DELETE(cache->heap->caches, cache);
    for (unsigned flags = 0; flags < FLAG_SETS; flags++)
        shelf_destroy(cache->shelves[flags]);
    free(cache);
}

static void raise_to(uint64_t *peak, uint64_t value)
{
    if (value > *peak)
        *peak = value;
}

/* `live` and `idle` are the changes in the number of such blocks: 1, 0 or -1. */
static void count(const struct block *block, uint64_t live, uint64_t idle)
{
    struct heap *heap = block->cache->heap;
    const uint64_t bytes = block->bytes, capacity = block->capacity;
    const bool pooled = block->pooled, is_hit = live == 1 && idle;
    FOR_EACH_ACCOUNT (account, heap) {
        account->live_blocks += live;
        account->live_bytes += live * (block->guarded ? bytes - heap->limits.zones : bytes);
        account->pool.idle_blocks += idle;
        account->pool.idle_bytes += idle * capacity;
        account->hits += is_hit;
        if (live == 1)
            raise_to(&account->peak_live_bytes, account->live_bytes);
    }
    const bool resident = !kind_is(block->kind, UNCOUNTED);
    heap->idle_large_bytes += resident && capacity > SMALL_MAX ? idle * capacity : 0;
    heap->charged_bytes += resident ? live * bytes : 0;
    if (!pooled || !live)
        return;
    heap->slack_bytes += live * (capacity - driver_size(bytes));
    heap->pooled_bytes += resident ? live * capacity : 0;
    if (live == 1)
        raise_to(&heap->peak_pooled_bytes, heap->pooled_bytes);
    if (block->chunk)
        chunk_change_live(heap, block->chunk, live * capacity);
}

static void count_reserved(const struct block *block, uint64_t sign)
{
    struct heap *heap = block->cache->heap;
    FOR_EACH_ACCOUNT (account, heap) {
        account->reserved_bytes += sign * block->capacity;
        raise_to(&account->peak_reserved_bytes, account->reserved_bytes);
    }
    if (!block->pooled && !kind_is(block->kind, UNCOUNTED))
        heap->unpooled_bytes += sign * block->capacity;
    heap->graph_bytes += block->kind == KIND_GRAPH ? sign * block->capacity : 0;
    block->cache->blocks += sign;
}

static void enter_idle(struct block *block, uint64_t now)
{
    struct heap *heap = block->cache->heap;
    heap->last_idle_since = now > heap->last_idle_since ? now : heap->last_idle_since + 1;
    block->state = BLOCK_IDLE;
    pool_put(block, heap->last_idle_since);
}

static bool limit_admits(const struct heap *heap, uint64_t bytes)
{
    uint64_t limit = heap->limits.max_live;
    return limit == NO_LIMIT || (bytes <= limit && heap->charged_bytes <= limit - bytes);
}

void heap_reuse(struct block *block, uint64_t bytes)
{
    pool_remove(block);
    block->state = BLOCK_LIVE;
    block->bytes = bytes;
    count(block, 1, -1);
}

struct block *heap_take(struct cache *cache, unsigned flags, uint64_t bytes)
{
    struct block *block = limit_admits(cache->heap, bytes) ? pool_find(cache, flags, bytes) : NULL;
    if (block)
        heap_reuse(block, bytes);
    return block;
}

bool heap_charge(struct heap *heap, enum memory_kind kind, uint64_t bytes)
{
    if (kind_is(kind, UNCOUNTED))
        return true;
    bool admitted = limit_admits(heap, bytes);
    heap->charged_bytes += admitted ? bytes : 0;
    return admitted;
}

void heap_uncharge(struct heap *heap, enum memory_kind kind, uint64_t bytes)
{
    heap->charged_bytes -= kind_is(kind, UNCOUNTED) ? 0 : bytes;
}

uint64_t heap_capacity_for(const struct heap *heap, enum memory_kind kind, uint64_t bytes)
{
    return heap_pools(kind, bytes) ? pool_capacity_for(heap, bytes) : bytes;
}

void heap_add(struct cache *cache, struct block *block, uint64_t asked_bytes, bool missed)
{
    block->cache = cache;
    block->state = BLOCK_LIVE;
    block->pooled = heap_pools(block->kind, block->bytes) && cache->context;
    block->capacity = block->pooled ? driver_size(asked_bytes) : block->bytes;
    if (block->pooled)
        block->shortfall = (uint32_t)(block->capacity - asked_bytes);
    pool_admit(block, asked_bytes);
    count_reserved(block, 1);
    count(block, 1, 0);
    if (block->keepable && block->capacity <= SMALL_MAX && block->kind == KIND_DEVICE)
        chunk_join(block);
    FOR_EACH_ACCOUNT (account, cache->heap)
        account->misses += missed;
}

static uint64_t max_idle_bytes(const struct heap_limits *limits)
{
    if (limits->max_idle != AUTO_MAX_IDLE)
        return limits->max_idle;
    return limits->role == HEAP_DEVICE ? limits->total / AUTO_DEVICE_SHARE
                                       : limits->total / AUTO_HOST_SHARE;
}

uint64_t heap_idle_room(const struct heap *heap)
{
    uint64_t most = max_idle_bytes(&heap->limits), idle = heap->account.pool.idle_bytes;
    return most > idle ? most - idle : 0;
}

void heap_framework_takes(struct block *block, uint64_t now)
{
    struct heap *heap = block->cache->heap;
    block->for_framework = true;
    if (!heap->framework.gave_at)
        return;
    bool straight_back = now <= heap->framework.gave_at + STRAIGHT_BACK_NS;
    heap->framework.habit = straight_back ? heap->framework.habit + 1 : 0;
    heap->framework.took_back_at = now;
    heap->framework.gave_at = 0;
}

void heap_framework_gives(struct block *block, uint64_t now)
{
    struct heap *heap = block->cache->heap;
    if (now > heap->framework.took_back_at + STRAIGHT_BACK_NS)
        heap->framework.habit = 0;
    heap->framework.gave_at = now | 1;
}

/* A block that exceeds the cap by itself would drive out every other before its own turn came. */
bool heap_may_keep(const struct block *block)
{
    return block->keepable && !block->exposed &&
           (!block->for_framework || block->cache->heap->framework.habit >= HABIT) &&
           block->capacity <= max_idle_bytes(&block->cache->heap->limits);
}

void heap_keep(struct block *block, uint64_t now)
{
    count(block, -1, 1);
    enter_idle(block, now);
}

void heap_untake(struct block *block, uint64_t now)
{
    FOR_EACH_ACCOUNT (account, block->cache->heap)
        account->hits--;
    heap_keep(block, now);
}

void heap_remove(struct block *block)
{
    if (block->state == BLOCK_IDLE)
        heap_begin_eviction(block);
    else if (block->state != BLOCK_EVICTING)
        count(block, -1, 0);
    if (block->chunk)
        chunk_leave(block);
    count_reserved(block, -1);
    if (block->cache->closed)
        cache_close(block->cache);
}

static uint64_t footprint(const struct heap *heap)
{
    return heap->pooled_bytes + heap->unpooled_bytes + heap->account.pool.idle_bytes;
}

bool heap_is_short(const struct heap *heap, uint64_t bytes)
{
    uint64_t total = heap->limits.total;
    return heap->limits.role == HEAP_DEVICE &&
           heap->outside_bytes + footprint(heap) + bytes > total - total / HEADROOM_SHARE;
}

/* A small request may fit a hole in any chunk. The driver's stream-ordered pool holds spare memory
 * of its own, which lies outside every block. */
bool heap_flush_may_help(const struct heap *heap, enum memory_kind kind, uint64_t bytes)
{
    uint64_t room = heap->limits.total + heap->idle_large_bytes;
    if (heap->limits.role != HEAP_DEVICE || bytes <= SMALL_MAX || kind_is(kind, UNCOUNTED))
        return true;
    for (const struct cache *cache = heap->caches; cache; cache = cache->next)
        for (const struct chunk *chunk = cache->chunks; chunk; chunk = chunk->hh.next)
            room += chunk->live_bytes ? 0 : LARGE_GRAIN;
    return bytes <= heap->limits.total &&
           (kind == KIND_ASYNC ? 0 : heap->outside_bytes) + footprint(heap) + bytes <= room;
}

static bool is_over_cap(const struct heap *heap)
{
    const struct pool_totals *pool = &heap->account.pool;
    uint64_t peak = heap->peak_pooled_bytes;
    uint64_t allowance = peak > AUTO_MIN_ALLOWANCE ? peak : AUTO_MIN_ALLOWANCE;
    return pool->idle_bytes > max_idle_bytes(&heap->limits) ||
           pool->idle_blocks > heap->limits.max_idle_blocks ||
           (heap->limits.max_idle == AUTO_MAX_IDLE &&
            heap->pooled_bytes + pool->idle_bytes > peak + allowance);
}

/* No eviction helps a request that exceeds the device. */
static bool must_shrink(const struct heap *heap, uint64_t room)
{
    return room <= heap->limits.total &&
           (heap_is_short(heap, room) || footprint(heap) + room > heap->limits.max_live ||
            (!room && is_over_cap(heap)));
}

struct victim cache_victim(const struct cache *cache, struct demand demand)
{
    struct block *oldest = cache->oldest;
    if (!oldest || demand.decayed_until == FLUSH)
        return (struct victim){oldest, VICTIM_FLUSHED};
    if (oldest->idle_since == STRANDED || must_shrink(cache->heap, demand.room))
        return (struct victim){oldest, VICTIM_EVICTED};
    return (struct victim){oldest->idle_since <= demand.decayed_until ? oldest : NULL,
                           VICTIM_DECAYED};
}

struct victim heap_victim(const struct heap *heap, struct demand demand)
{
    const struct cache *first = NULL;
    for (const struct cache *cache = heap->caches; cache; cache = cache->next)
        if (cache->oldest && (!first || cache->oldest->idle_since < first->oldest->idle_since))
            first = cache;
    return first ? cache_victim(first, demand) : (struct victim){0};
}

void heap_begin_eviction(struct block *block)
{
    pool_remove(block);
    block->state = BLOCK_EVICTING;
    count(block, 0, -1);
}

void heap_end_eviction(struct victim victim, bool gone)
{
    if (!gone) {
        count(victim.block, 0, 1);
        enter_idle(victim.block, 0);
        return;
    }
    FOR_EACH_ACCOUNT (account, victim.block->cache->heap) {
        account->pool.evicted += victim.reason == VICTIM_EVICTED;
        account->pool.decayed += victim.reason == VICTIM_DECAYED;
        account->pool.flushed += victim.reason == VICTIM_FLUSHED;
    }
    heap_remove(victim.block);
}
