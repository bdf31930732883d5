#include "tools/report/model/pools.h"

#include "tools/report/symbols/rules.h"

#include <string.h>

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count && strcmp(names[count - 1], name) != 0)
        count--;
    return count;
}

struct pool_finder pool_finder_for(const struct capture *capture, struct resolver *resolver,
                                   struct arena *arena)
{
    enum { MAX_POOLS = 256 };
    struct pool_finder finder = {resolver, arena, capture, NULL, 0};
    for (size_t i = 0; i < capture->site_count && finder.seen_count < MAX_POOLS; i++) {
        const char *pool = capture->sites[i].pool;
        if (pool && !is_among(pool, finder.seen, finder.seen_count))
            *APPEND(capture->arena, finder.seen, finder.seen_count) = pool;
    }
    return finder;
}

static bool is_off(const struct capture *capture, const char *pool)
{
    static const char *const switchable[] = {"PyTorch", "CuPy", "JAX"};
    return is_among(pool, capture->pools_off, capture->pools_off_count) ||
           (process_has_on(&capture->process, "SEE_THROUGH") &&
            is_among(pool, switchable, COUNT_OF(switchable)));
}

/* With stream-ordered memory it is the driver that pools, and each of its blocks is one array. */
static const char *framework_pool(const struct pool_finder *finder, const struct site *site)
{
    const char *pool = kind_is(site->kind, ON_HOST) ? NULL : pool_behind(&site->stack);
    if (!pool || is_among(pool, finder->seen, finder->seen_count))
        return pool;
    return site->kind == KIND_ASYNC || is_off(finder->capture, pool) ? NULL : pool;
}

void find_pool(const struct pool_finder *finder, const struct captured_site *captured,
               struct site *site)
{
    if (captured->pool) {
        site->pool = site->stack.holder = captured->pool;
        locate_pools_caller(&site->stack);
        return;
    }
    const char *pool = framework_pool(finder, site);
    site->backs = pool ? arena_intern(finder->arena, pool) : captured->backs;
    site->unseen = site->backs && !is_among(site->backs, finder->seen, finder->seen_count);
    /* An older capture cannot say whether the pool was on, so its lines go only from an alarm. */
    bool unblamed = finder->capture->tells_of_pools || captured->rise.count;
    if (site->backs && unblamed && (pool || site->stack.holder)) {
        site->stack.where =
            resolve_label(finder->resolver, arena_printf(finder->arena, "%s's pool", site->backs));
        site->stack.where_index = site->stack.count;
        site->stack.library_frame = NULL;
        site->stack.holder = site->backs;
    }
}
