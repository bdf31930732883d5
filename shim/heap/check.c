#include "shim/heap/check.h"

#include "shim/heap/chunks.h"
#include "shim/heap/pool.h"
#include "shim/heap/shelf.h"

static bool class_is_sound(const struct block *block, unsigned flags, uint32_t size_class,
                           uint64_t *shelved)
{
    for (const struct block *previous = NULL; block; previous = block, block = block->next) {
        if (!block->shelved || block->previous != previous || block->flags != flags ||
            block->size_class != size_class || block_usable_bytes(block) < class_size(size_class) ||
            block_usable_bytes(block) >= class_size(size_class + 1))
            return false;
        ++*shelved;
    }
    return true;
}

static bool shelf_is_sound(const struct shelf *shelf, unsigned flags, uint64_t *shelved)
{
    for (uint32_t g = 0; shelf && g < SHELF_GROUPS; g++) {
        const struct shelf_group *group = shelf->groups[g];
        if ((shelf->occupied[g / 64] >> g % 64 & 1) != (group && group->occupied))
            return false;
        for (uint32_t i = 0; group && i < 64; i++)
            if ((group->occupied >> i & 1) != (group->newest[i] != NULL) ||
                !class_is_sound(group->newest[i], flags, g * 64 + i, shelved))
                return false;
    }
    return true;
}

static const char *check_cache(const struct cache *cache, uint64_t *listed)
{
    uint64_t offered = 0, quarantined = 0, shelved = cache->front != NULL;
    const struct block *older = NULL;
    for (const struct block *block = cache->oldest; block; older = block, block = block->newer) {
        if (block->state != BLOCK_IDLE || !block->keepable || block->cache != cache)
            return "a block in the age list is not an idle block of its cache";
        if (block->older != older || (older && older->idle_since > block->idle_since))
            return "the age list is out of order";
        offered += block->pooled && block->idle_since != STRANDED && !block->quarantined;
        quarantined += block->quarantined ? block->capacity : 0;
        ++*listed;
    }
    if (cache->newest != older || (cache->front && cache->front != older))
        return "the age list ends elsewhere";
    if (quarantined != cache->quarantined_bytes)
        return "the quarantine's bytes are wrong";
    for (unsigned flags = 0; flags < FLAG_SETS; flags++)
        if (!shelf_is_sound(cache->shelves[flags], flags, &shelved))
            return "a shelf is damaged";
    return offered == shelved ? NULL : "an idle block is on no shelf";
}

/* Takes the block off a copy of its heap's figures, which must end at zero. */
static void subtract(struct heap *rest, const struct block *block)
{
    bool resident = !kind_is(block->kind, UNCOUNTED);
    rest->account.reserved_bytes -= block->capacity;
    rest->unpooled_bytes -= !block->pooled && resident ? block->capacity : 0;
    if (block->state == BLOCK_IDLE) {
        rest->account.pool.idle_bytes -= block->capacity;
        rest->account.pool.idle_blocks--;
        rest->idle_large_bytes -= resident && block->capacity > SMALL_MAX ? block->capacity : 0;
        return;
    }
    rest->account.live_bytes -= block->bytes - (block->guarded ? rest->limits.zones : 0);
    rest->account.live_blocks--;
    rest->charged_bytes -= resident ? block->bytes : 0;
    rest->pooled_bytes -= block->pooled && resident ? block->capacity : 0;
    rest->slack_bytes -= block->pooled ? block->capacity - driver_size(block->bytes) : 0;
}

const char *heap_check(const struct heap *heap, const struct block *table)
{
    struct heap rest = *heap;
    uint64_t listed = 0;
    for (const struct cache *cache = heap->caches; cache; cache = cache->next) {
        for (const struct chunk *chunk = cache->chunks; chunk; chunk = chunk->hh.next)
            rest.revived_bytes -= chunk_slack(chunk);
        const char *problem = check_cache(cache, &listed);
        if (problem)
            return problem;
    }
    for (const struct block *block = table; block; block = block->hh.next)
        if (block->cache->heap == heap)
            subtract(&rest, block);
    if (listed != heap->account.pool.idle_blocks || rest.account.pool.idle_blocks ||
        rest.account.pool.idle_bytes || rest.idle_large_bytes)
        return "a heap's idle figures are not those of its blocks";
    if (rest.account.live_bytes || rest.account.live_blocks || rest.pooled_bytes ||
        rest.charged_bytes)
        return "a heap's live figures are not those of its blocks";
    if (rest.slack_bytes || rest.revived_bytes)
        return "a heap's slack is wrong";
    return rest.account.reserved_bytes || rest.unpooled_bytes ? "the reserved bytes are wrong"
                                                              : NULL;
}
