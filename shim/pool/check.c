/* The pool's invariants, for tests. */
#include "shim/pool/chunks.h"

struct sums {
    uint64_t listed, shelved, bytes, large_bytes, revived_bytes;
};

static const char *check_age_list(const struct pool_cache *cache, struct sums *sums)
{
    const struct pool_node *older = NULL;
    for (const struct pool_node *node = cache->oldest; node; older = node, node = node->newer) {
        if (!node->idle || !node->keepable || node->cache != cache)
            return "a listed block is not an idle block of its cache";
        if (node->older != older)
            return "the age list's links disagree";
        sums->listed++;
        sums->bytes += node->capacity;
        sums->large_bytes += node->capacity > POOL_SMALL_MAX ? node->capacity : 0;
    }
    if (cache->unshelved && cache->unshelved != older)
        return "an older block is on no shelf";
    sums->shelved += cache->unshelved != NULL;
    return cache->newest == older ? NULL : "the age list ends elsewhere";
}

static const char *check_class(const struct pool_node *node, unsigned variant, uint32_t size_class,
                               struct sums *sums)
{
    for (const struct pool_node *previous = NULL; node; previous = node, node = node->next) {
        if (!node->idle || node->previous != previous)
            return "a class's links disagree";
        if (node->variant != variant || node->size_class != size_class ||
            pool_usable_bytes(node) < class_size(size_class) ||
            pool_usable_bytes(node) >= class_size(size_class + 1))
            return "a block lies in the wrong class";
        sums->shelved++;
    }
    return NULL;
}

static const char *check_shelf(const struct pool_shelf *shelf, unsigned variant, struct sums *sums)
{
    for (uint32_t g = 0; g < SHELF_GROUPS; g++) {
        const struct shelf_group *group = shelf->groups[g];
        if ((shelf->occupied[g / 64] >> g % 64 & 1) != (group && group->occupied))
            return "a group's bit is wrong";
        for (uint32_t i = 0; group && i < 64; i++) {
            if ((group->occupied >> i & 1) != (group->newest[i] != NULL))
                return "a class's bit is wrong";
            const char *problem = check_class(group->newest[i], variant, g * 64 + i, sums);
            if (problem)
                return problem;
        }
    }
    return NULL;
}

const char *pool_check(const struct pool *pool, struct pool_cache *const *caches, unsigned count)
{
    struct sums sums = {0};
    for (unsigned i = 0; i < count; i++) {
        for (const struct pool_chunk *chunk = caches[i]->chunks; chunk; chunk = chunk->hh.next)
            sums.revived_bytes += chunk_slack(chunk);
        const char *problem = check_age_list(caches[i], &sums);
        for (unsigned variant = 0; !problem && variant < POOL_VARIANTS; variant++)
            if (caches[i]->shelves[variant])
                problem = check_shelf(caches[i]->shelves[variant], variant, &sums);
        if (problem)
            return problem;
    }
    if (sums.listed != pool->idle_blocks || sums.shelved != pool->idle_blocks)
        return "the count of idle blocks is wrong";
    if (sums.bytes != pool->idle_bytes || sums.large_bytes != pool->idle_large_bytes)
        return "the idle bytes are wrong";
    if (sums.revived_bytes != pool->revived_bytes)
        return "the slack of revived chunks is wrong";
    if (pool->slack_bytes > pool->live_bytes || pool->live_bytes > pool->peak_live_bytes)
        return "the live bytes are wrong";
    return NULL;
}
