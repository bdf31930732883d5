/* The policy: how sizes are rounded, which block serves a request, and how much may lie idle. */
#include "shim/pool/pool.h"

#include "shim/pool/chunks.h"

#define AUTO_MIN_ALLOWANCE ((uint64_t)1 << 30)
#define AUTO_DEVICE_SHARE 4 /* a quarter */
#define AUTO_HOST_SHARE 20
#define HEADROOM_SHARE 20

void pool_init(struct pool *pool, struct pool_limits limits)
{
    *pool = (struct pool){.limits = limits};
}

void pool_cache_init(struct pool_cache *cache, struct pool *pool)
{
    *cache = (struct pool_cache){.pool = pool};
}

void pool_cache_destroy(struct pool_cache *cache)
{
    for (unsigned variant = 0; variant < POOL_VARIANTS; variant++) {
        shelf_destroy(cache->shelves[variant]);
        cache->shelves[variant] = NULL;
    }
}

uint64_t pool_driver_size(uint64_t size)
{
    uint64_t grain = size > POOL_SMALL_MAX ? LARGE_GRAIN : SMALL_GRAIN;
    return size > UINT64_MAX - grain ? size : (size + grain - 1) & ~(grain - 1);
}

static uint64_t most_idle_bytes(const struct pool_limits *limits)
{
    if (limits->max_idle != POOL_AUTO)
        return limits->max_idle;
    return limits->host ? limits->total / AUTO_HOST_SHARE : limits->total / AUTO_DEVICE_SHARE;
}

static bool is_cacheable(const struct pool *pool, uint64_t size)
{
    return size && size <= pool->limits.max_block && size <= LARGEST_CLASS_SIZE &&
           pool->limits.max_idle;
}

static bool has_slack_for(const struct pool *pool, uint64_t slack)
{
    return !slack || pool->slack_bytes + pool->revived_bytes + slack <= pool->limits.max_slack;
}

/* The chunk itself is not held against the budget: the driver would have taken a new one. */
static bool may_revive_chunk(const struct pool *pool, const struct pool_node *node)
{
    return !node->chunk || node->chunk->live_bytes || !pool->revived_bytes ||
           pool->slack_bytes + pool->revived_bytes <= pool->limits.max_slack;
}

static void count_live(struct pool *pool, struct pool_node *node, uint64_t size)
{
    node->slack = node->capacity - pool_driver_size(size);
    pool->slack_bytes += node->slack;
    if (node->chunk)
        chunk_add_live(pool, node->chunk, node->capacity);
    pool->live_bytes += node->capacity;
    if (pool->live_bytes > pool->peak_live_bytes)
        pool->peak_live_bytes = pool->live_bytes;
}

static void uncount_live(struct pool *pool, const struct pool_node *node)
{
    pool->slack_bytes -= node->slack;
    if (node->chunk)
        chunk_remove_live(pool, node->chunk, node->capacity);
    pool->live_bytes -= node->capacity;
}

static uint64_t large_bytes(const struct pool_node *node)
{
    return node->capacity > POOL_SMALL_MAX ? node->capacity : 0;
}

static void remove_idle(struct pool_cache *cache, struct pool_node *node)
{
    if (node == cache->unshelved)
        cache->unshelved = NULL;
    else
        shelf_remove(cache->shelves[node->variant], node);
    *(node->older ? &node->older->newer : &cache->oldest) = node->newer;
    *(node->newer ? &node->newer->older : &cache->newest) = node->older;
    node->idle = false;
    cache->pool->idle_bytes -= node->capacity;
    cache->pool->idle_large_bytes -= large_bytes(node);
    cache->pool->idle_blocks--;
}

static void shelve_newest(struct pool_cache *cache)
{
    if (cache->unshelved)
        shelf_put(cache->shelves[cache->unshelved->variant], cache->unshelved);
    cache->unshelved = NULL;
}

static struct pool_node *smallest_fit(struct pool_cache *cache, unsigned variant, uint64_t size)
{
    uint32_t size_class = class_above(size);
    struct pool_node *node = cache->unshelved;
    if (node && node->size_class == size_class && node->variant == variant &&
        node->capacity == pool_driver_size(size))
        return node;
    shelve_newest(cache);
    const struct pool_shelf *shelf = cache->shelves[variant];
    if (!shelf)
        return NULL;
    /* A block that could not be rounded up when it was made lies in the class below. */
    node = size_class ? shelf_newest(shelf, size_class - 1) : NULL;
    return node && pool_usable_bytes(node) >= size ? node : shelf_first_from(shelf, size_class);
}

struct pool_node *pool_take(struct pool_cache *cache, unsigned variant, uint64_t size)
{
    if (!is_cacheable(cache->pool, size))
        return NULL;
    uint64_t needed = pool_driver_size(size);
    struct pool_node *node = smallest_fit(cache, variant, size);
    if (!node || node->capacity > 2 * needed ||
        !has_slack_for(cache->pool, node->capacity - needed) ||
        !may_revive_chunk(cache->pool, node))
        return NULL;
    remove_idle(cache, node);
    count_live(cache->pool, node, size);
    return node;
}

uint64_t pool_capacity_for(const struct pool *pool, uint64_t size)
{
    if (!is_cacheable(pool, size))
        return size;
    uint64_t needed = pool_driver_size(size), rounded = class_size(class_above(size));
    return has_slack_for(pool, rounded - needed) ? rounded : needed;
}

void pool_adopt(struct pool_cache *cache, struct pool_node *node, unsigned variant, uint64_t size,
                uint64_t capacity)
{
    *node = (struct pool_node){
        .cache = cache, .capacity = pool_driver_size(capacity), .variant = variant};
    node->shortfall = (uint32_t)(node->capacity - capacity);
    if (is_cacheable(cache->pool, size) && capacity >= SMALL_GRAIN) {
        node->size_class = class_above(capacity);
        if (class_size(node->size_class) > capacity)
            node->size_class--;
        node->keepable = shelf_prepare(&cache->shelves[variant], node->size_class);
    }
    count_live(cache->pool, node, size);
}

/* A block that exceeds the cap by itself would drive out every other before its own turn came. */
bool pool_may_keep(const struct pool_node *node)
{
    return node->keepable && node->capacity <= most_idle_bytes(&node->cache->pool->limits);
}

void pool_release(struct pool_node *node, uint64_t now)
{
    struct pool_cache *cache = node->cache;
    uncount_live(cache->pool, node);
    shelve_newest(cache);
    cache->unshelved = node;
    node->idle = true;
    node->idle_since = now;
    node->older = cache->newest;
    node->newer = NULL;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = node;
    cache->newest = node;
    cache->pool->idle_bytes += node->capacity;
    cache->pool->idle_large_bytes += large_bytes(node);
    cache->pool->idle_blocks++;
}

void pool_forget(struct pool_node *node)
{
    if (node->idle)
        remove_idle(node->cache, node);
    else
        uncount_live(node->cache->pool, node);
    if (node->chunk)
        chunk_leave(node);
    node->cache = NULL;
}

bool pool_is_short(const struct pool *pool, uint64_t capacity)
{
    uint64_t total = pool->limits.total;
    /* No eviction helps a request that exceeds the device. */
    if (pool->limits.host || !pool->idle_bytes || capacity > total)
        return false;
    return pool->outside_bytes + pool->live_bytes + pool->idle_bytes + capacity >
           total - total / HEADROOM_SHARE;
}

static bool is_over_cap(const struct pool *pool)
{
    uint64_t peak = pool->peak_live_bytes;
    uint64_t allowance = peak > AUTO_MIN_ALLOWANCE ? peak : AUTO_MIN_ALLOWANCE;
    return pool->idle_bytes > most_idle_bytes(&pool->limits) ||
           (pool->limits.max_idle == POOL_AUTO &&
            pool->live_bytes + pool->idle_bytes > peak + allowance);
}

struct pool_node *pool_victim(const struct pool_cache *cache)
{
    return is_over_cap(cache->pool) || pool_is_short(cache->pool, 0) ? cache->oldest : NULL;
}
