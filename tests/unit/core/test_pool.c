#include "shim/pool/shelf.h"

#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define MiB ((uint64_t)1 << 20)
#define GiB ((uint64_t)1 << 30)
#define NODES 300

static void classes_cover_every_size_tightly(void **state)
{
    (void)state;
    for (uint32_t size_class = 0; size_class < CLASS_COUNT; size_class++) {
        assert_int_equal(class_above(class_size(size_class)), size_class);
        assert_int_equal(class_above(size_class ? class_size(size_class - 1) + 1 : 1), size_class);
    }
    for (uint64_t size = 4097; size <= MiB; size += 61)
        assert_true(class_size(class_above(size)) <= size + size / 8);
    assert_int_equal(class_size(class_above(MiB + 1)), 2 * MiB);
    assert_int_equal(class_size(class_above(GiB + GiB / 10)), 1128 * MiB);
}

static struct {
    struct pool pool;
    struct pool_cache caches[2];
    struct pool_node nodes[NODES];
    uint64_t next_address;
    unsigned seed, hits;
} world;

static uint64_t below(uint64_t limit)
{
    return ((uint64_t)rand_r(&world.seed) << 31 | (uint64_t)rand_r(&world.seed)) % limit;
}

/* By looking at every block. */
static uint64_t best_capacity(const struct pool_cache *cache, unsigned variant, uint64_t size)
{
    uint64_t best = 0;
    for (const struct pool_node *node = world.nodes; node < world.nodes + NODES; node++)
        if (node->cache == cache && node->idle && node->variant == variant &&
            node->capacity >= size && node->capacity <= 2 * pool_driver_size(size) &&
            (!best || node->capacity < best))
            best = node->capacity;
    return best;
}

static void allocate(struct pool_node *unused)
{
    struct pool_cache *cache = &world.caches[below(2)];
    unsigned variant = (unsigned)below(2);
    uint64_t size = 1 + below((uint64_t)1 << (8 + below(23)));
    uint64_t best = best_capacity(cache, variant, size);
    struct pool_node *node = pool_take(cache, variant, size);
    if (world.pool.limits.max_slack == UINT64_MAX)
        assert_int_equal(node ? node->capacity : 0, best);
    if (node) {
        assert_true(node->cache == cache && node->variant == variant && !node->idle);
        assert_true(pool_usable_bytes(node) >= size);
        world.hits++;
        return;
    }
    pool_adopt(cache, unused, variant, size, pool_capacity_for(&world.pool, size));
    if (world.pool.limits.max_slack != UINT64_MAX)
        pool_locate(unused, world.next_address);
    world.next_address += unused->capacity;
}

static void release(struct pool_node *node, uint64_t now)
{
    const struct pool_cache *cache = node->cache;
    if (pool_may_keep(node))
        pool_release(node, now);
    else
        pool_forget(node);
    while ((node = pool_victim(cache)))
        pool_forget(node);
    uint64_t cap = world.pool.limits.max_idle;
    assert_true(world.pool.idle_bytes <= (cap == POOL_AUTO ? world.pool.limits.total / 4 : cap));
}

static void run_at_random(uint64_t max_idle, uint64_t max_slack)
{
    struct pool_cache *caches[] = {&world.caches[0], &world.caches[1]};
    pool_init(&world.pool, (struct pool_limits){false, 16 * GiB, max_idle, UINT64_MAX, max_slack});
    pool_cache_init(caches[0], &world.pool);
    pool_cache_init(caches[1], &world.pool);
    world.hits = 0;
    for (uint64_t step = 0; step < 5000; step++) {
        struct pool_node *node = &world.nodes[below(NODES)];
        if (!node->cache)
            allocate(node);
        else if (!node->idle)
            release(node, step);
        else if (below(4) == 0)
            pool_forget(node);
        assert_null(pool_check(&world.pool, caches, 2));
        assert_true(world.pool.slack_bytes <= max_slack);
    }
    assert_true(world.hits > 10);
    for (struct pool_node *node = world.nodes; node < world.nodes + NODES; node++)
        if (node->cache)
            pool_forget(node);
    assert_int_equal(world.pool.live_bytes + world.pool.idle_bytes + world.pool.revived_bytes, 0);
    pool_cache_destroy(caches[0]);
    pool_cache_destroy(caches[1]);
}

static void random_use_keeps_the_invariants(void **state)
{
    (void)state;
    run_at_random(POOL_AUTO, UINT64_MAX);
    run_at_random(POOL_AUTO, 10 * MiB);
    run_at_random(GiB, 0);
}

static void the_checker_notices_damage(void **state)
{
    struct pool pool;
    struct pool_cache cache, *caches[] = {&cache};
    struct pool_node node;
    (void)state;
    pool_init(&pool, (struct pool_limits){false, GiB, POOL_AUTO, UINT64_MAX, 0});
    pool_cache_init(&cache, &pool);
    pool_adopt(&cache, &node, 0, MiB, MiB);
    pool_release(&node, 0);
    pool.idle_bytes++;
    assert_non_null(pool_check(&pool, caches, 1));
    pool_forget(&node);
    pool_cache_destroy(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_cover_every_size_tightly),
        cmocka_unit_test(random_use_keeps_the_invariants),
        cmocka_unit_test(the_checker_notices_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
