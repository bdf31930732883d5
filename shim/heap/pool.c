#include "shim/heap/pool.h"

#include "shim/heap/chunks.h"
#include "shim/heap/shelf.h"

static bool is_cacheable(const struct heap *heap, uint64_t bytes)
{
    return bytes && bytes <= heap->limits.max_block && bytes <= LARGEST_CLASS_SIZE &&
           heap->limits.max_idle;
}

static bool has_slack_for(const struct heap *heap, uint64_t slack)
{
    return !slack || heap->slack_bytes + heap->revived_bytes + slack <= heap->limits.max_slack;
}

/* The chunk itself is not held against the budget: the driver would have taken a new one. */
static bool may_revive_chunk(const struct heap *heap, const struct block *block)
{
    return !block->chunk || block->chunk->live_bytes || !heap->revived_bytes ||
           heap->slack_bytes + heap->revived_bytes <= heap->limits.max_slack;
}

uint64_t pool_capacity_for(const struct heap *heap, uint64_t bytes)
{
    if (!is_cacheable(heap, bytes))
        return bytes;
    uint64_t needed = driver_size(bytes), rounded = class_size(class_above(bytes));
    return has_slack_for(heap, rounded - needed) ? rounded : needed;
}

void pool_admit(struct block *block, uint64_t usable_bytes)
{
    struct cache *cache = block->cache;
    if (!is_cacheable(cache->heap, block->bytes))
        return;
    if (!block->pooled) {
        block->keepable = cache->context && cache->heap->limits.role == HEAP_REGISTERED;
    } else if (usable_bytes >= SMALL_GRAIN && block->flags < FLAG_SETS) {
        block->size_class = class_above(usable_bytes);
        block->size_class -= class_size(block->size_class) > usable_bytes;
        block->keepable = shelf_prepare(&cache->shelves[block->flags], block->size_class);
    }
}

static void shelve_front(struct cache *cache)
{
    if (cache->front)
        shelf_put(cache->shelves[cache->front->flags], cache->front);
    cache->front = NULL;
}

static void leave_quarantine(struct block *block)
{
    struct cache *cache = block->cache;
    block->quarantined = false;
    cache->quarantined_bytes -= block->capacity;
    if (cache->oldest_quarantined == block)
        cache->oldest_quarantined = block->newer;
}

/* The newest stays even if it is larger than the quarantine. */
__attribute__((noinline)) static void quarantine(struct block *block)
{
    struct cache *cache = block->cache;
    block->quarantined = true;
    cache->quarantined_bytes += block->capacity;
    if (!cache->oldest_quarantined)
        cache->oldest_quarantined = block;
    for (struct block *oldest; (oldest = cache->oldest_quarantined) != block &&
                               cache->quarantined_bytes > cache->heap->limits.quarantine;) {
        leave_quarantine(oldest);
        shelf_put(cache->shelves[oldest->flags], oldest);
    }
}

void pool_put(struct block *block, uint64_t idle_since)
{
    struct cache *cache = block->cache;
    block->idle_since = idle_since;
    block->older = idle_since == STRANDED ? NULL : cache->newest;
    block->newer = idle_since == STRANDED ? cache->oldest : NULL;
    *(block->older ? &block->older->newer : &cache->oldest) = block;
    *(block->newer ? &block->newer->older : &cache->newest) = block;
    if (!block->pooled || idle_since == STRANDED)
        return;
    shelve_front(cache);
    if (cache->heap->limits.quarantine)
        quarantine(block);
    else
        cache->front = block;
}

void pool_remove(struct block *block)
{
    struct cache *cache = block->cache;
    if (block == cache->front)
        cache->front = NULL;
    else if (block->shelved)
        shelf_remove(cache->shelves[block->flags], block);
    else if (block->quarantined)
        leave_quarantine(block);
    *(block->older ? &block->older->newer : &cache->oldest) = block->newer;
    *(block->newer ? &block->newer->older : &cache->newest) = block->older;
}

static struct block *smallest_fit(struct cache *cache, unsigned flags, uint64_t bytes)
{
    uint32_t size_class = class_above(bytes);
    struct block *block = cache->front;
    if (block && block->size_class == size_class && block->flags == flags &&
        block->capacity == driver_size(bytes))
        return block;
    shelve_front(cache);
    const struct shelf *shelf = cache->shelves[flags];
    if (!shelf)
        return NULL;
    /* A block that could not be rounded up when it was made lies in the class below. */
    block = size_class ? shelf_newest(shelf, size_class - 1) : NULL;
    return block && block_usable_bytes(block) >= bytes ? block
                                                       : shelf_first_from(shelf, size_class);
}

/* If a chunk that may not be revived stayed, each miss would add to the reserved memory. It goes
 * whole, since the driver would fill a hole in it and so revive it all the same. */
__attribute__((noinline)) static void strand(const struct chunk *chunk)
{
    for (struct block *block = chunk->blocks; block; block = block->next_in_chunk)
        if (block->state == BLOCK_IDLE && !block->quarantined) {
            pool_remove(block);
            pool_put(block, STRANDED);
        }
}

struct block *pool_find(struct cache *cache, unsigned flags, uint64_t bytes)
{
    if (!is_cacheable(cache->heap, bytes) || flags >= FLAG_SETS)
        return NULL;
    uint64_t needed = driver_size(bytes);
    struct block *block = smallest_fit(cache, flags, bytes);
    if (!block || block->capacity > 2 * needed)
        return NULL;
    if (may_revive_chunk(cache->heap, block))
        return has_slack_for(cache->heap, block->capacity - needed) ? block : NULL;
    strand(block->chunk);
    return NULL;
}
