/* Which idle block to reuse or evict. Pure bookkeeping: no driver, clock or lock.
 *
 * A pool is the budget of one device, or of pinned host memory. A cache holds one context's idle
 * blocks within a pool. The caller embeds a node in its record of each block, and drives it so:
 *
 *   allocate:  pool_take(); on a miss, while pool_is_short() evict pool_oldest(), then get
 *              pool_capacity_for() bytes from the driver and pool_adopt() them
 *   free:      if pool_may_keep(), pool_release(), else pool_forget(); then evict each
 * pool_victim() decay:     evict pool_oldest() while its idle_since is old enough
 *
 * To evict a node, pool_forget() it and free its memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define POOL_AUTO (UINT64_MAX - 1)
#define POOL_VARIANTS 8 /* blocks are only reused within a variant: the pinned-memory flags */
#define POOL_SMALL_MAX ((uint64_t)1 << 20)

struct pool_limits {
    bool host;          /* pinned memory: `total` is RAM, and no headroom is kept */
    uint64_t total;     /* bytes of the device */
    uint64_t max_idle;  /* or POOL_AUTO */
    uint64_t max_block; /* larger requests are never cached */
    uint64_t max_slack;
};

struct pool {
    struct pool_limits limits;
    /* Capacities, as taken from the driver. */
    uint64_t live_bytes, idle_bytes, peak_live_bytes;
    uint64_t idle_large_bytes; /* of blocks above POOL_SMALL_MAX, which share no chunk */
    uint64_t slack_bytes;      /* of live blocks, beyond what the driver would have used */
    uint64_t revived_bytes;    /* more slack: see chunks.h */
    uint64_t idle_blocks;
    uint64_t
        outside_bytes; /* of the device, in use by anything but this pool; the caller's figure */
};

struct pool_shelf;

struct pool_cache {
    struct pool *pool;
    struct pool_node *oldest, *newest;
    struct pool_node *unshelved; /* the newest, which a loop is likely to ask for again at once */
    struct pool_shelf *shelves[POOL_VARIANTS];
    struct pool_chunk *chunks;
};

struct pool_node {
    struct pool_cache *cache; /* NULL while the node is in no pool */
    uint64_t capacity;
    union {
        uint64_t slack;      /* while live */
        uint64_t idle_since; /* in the caller's unit */
    };
    struct pool_node *older, *newer;   /* the cache's idle blocks */
    struct pool_node *previous, *next; /* idle blocks of one size class */
    struct pool_chunk *chunk;          /* of a small device block whose address is known */
    uint32_t shortfall; /* set aside by the driver but not asked for, so out of reach */
    unsigned size_class : 24, variant : 3, idle : 1, keepable : 1;
};

static inline uint64_t pool_usable_bytes(const struct pool_node *node)
{
    return node->capacity - node->shortfall;
}

void pool_init(struct pool *pool, struct pool_limits limits);
void pool_cache_init(struct pool_cache *cache, struct pool *pool);
/* Every node of the cache must have been forgotten. */
void pool_cache_destroy(struct pool_cache *cache);

/* What the driver itself sets aside for a request. */
uint64_t pool_driver_size(uint64_t size);

/* The best idle block for `size` bytes, now live; or NULL. */
struct pool_node *pool_take(struct pool_cache *cache, unsigned variant, uint64_t size);

/* How much to ask of the driver on a miss: `size` itself for a block that will not be cached. */
uint64_t pool_capacity_for(const struct pool *pool, uint64_t size);

/* Counts a new live block, for which the driver was asked for `capacity` bytes. */
void pool_adopt(struct pool_cache *cache, struct pool_node *node, unsigned variant, uint64_t size,
                uint64_t capacity);

/* After pool_adopt, for a caller that knows where the block lies. */
void pool_locate(struct pool_node *node, uint64_t address);

bool pool_may_keep(const struct pool_node *node);
void pool_release(struct pool_node *node, uint64_t now);
/* Takes a live or idle node out of its pool. */
void pool_forget(struct pool_node *node);

/* The block to evict from this cache while its pool is over a cap; else NULL. */
struct pool_node *pool_victim(const struct pool_cache *cache);

static inline struct pool_node *pool_oldest(const struct pool_cache *cache)
{
    return cache->oldest;
}

/* Whether idle blocks would eat into the device's headroom once `capacity` more is taken. */
bool pool_is_short(const struct pool *pool, uint64_t capacity);

/* NULL if the pool's figures agree with all its caches; else the broken invariant. */
const char *pool_check(const struct pool *pool, struct pool_cache *const *caches, unsigned count);
