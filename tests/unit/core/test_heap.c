#include "shim/heap/check.h"
#include "shim/heap/heap.h"
#include "shim/heap/shelf.h"
#include "shim/heap/table.h"

#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define MiB ((uint64_t)1 << 20)
#define GiB ((uint64_t)1 << 30)
#define BLOCKS 300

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

struct context {
    struct cache *cache;
};

static struct {
    struct heap heap;
    struct context contexts[2];
    struct block blocks[BLOCKS], *table;
    uint64_t next_address;
    unsigned seed;
} world;

static uint64_t below(uint64_t limit)
{
    return ((uint64_t)rand_r(&world.seed) << 31 | (uint64_t)rand_r(&world.seed)) % limit;
}

static void begin(uint64_t max_idle, uint64_t max_slack)
{
    heap_init(&world.heap,
              (struct heap_limits){HEAP_DEVICE, 64 * GiB, NO_LIMIT, max_idle, NO_LIMIT, NO_LIMIT,
                                   max_slack, 0, 0},
              NULL);
    for (int i = 0; i < 2; i++)
        world.contexts[i].cache = cache_open(&world.heap, &world.contexts[i]);
}

static void discard(struct block *block)
{
    table_remove_block(&world.table, block);
    heap_remove(block);
}

static void end(void)
{
    while (world.table)
        discard(world.table);
    assert_null(heap_check(&world.heap, NULL));
    cache_close(world.contexts[0].cache);
    cache_close(world.contexts[1].cache);
    assert_null(world.heap.caches);
}

/* By looking at every block. */
static uint64_t best_capacity(const struct cache *cache, unsigned flags, uint64_t bytes)
{
    uint64_t best = 0;
    for (const struct block *block = world.table; block; block = block->hh.next)
        if (block->cache == cache && block->state == BLOCK_IDLE && block->flags == flags &&
            block->capacity >= bytes && block->capacity <= 2 * driver_size(bytes) &&
            (!best || block->capacity < best))
            best = block->capacity;
    return best;
}

static void add(struct block *unused, struct cache *cache, unsigned flags, uint64_t bytes)
{
    *unused =
        (struct block){.address = world.next_address, .flags = (uint8_t)flags, .bytes = bytes};
    heap_add(cache, unused, heap_capacity_for(&world.heap, KIND_DEVICE, bytes), true);
    assert_true(table_add_block(&world.table, unused));
    world.next_address += unused->capacity;
}

static void allocate(struct block *unused)
{
    struct cache *cache = world.contexts[below(2)].cache;
    unsigned flags = (unsigned)below(2);
    uint64_t bytes = 1 + below((uint64_t)1 << (8 + below(23)));
    uint64_t best = best_capacity(cache, flags, bytes);
    struct block *block = heap_take(cache, flags, bytes);
    if (world.heap.limits.max_slack == NO_LIMIT)
        assert_int_equal(block ? block->capacity : 0, best);
    if (block)
        assert_true(block->cache == cache && block->flags == flags && block->state == BLOCK_LIVE &&
                    block_usable_bytes(block) >= bytes);
    else
        add(unused, cache, flags, bytes);
}

static void release(struct block *block)
{
    if (heap_may_keep(block))
        heap_keep(block, 0);
    else
        discard(block);
    for (struct victim victim; (victim = heap_victim(&world.heap, (struct demand){0})).block;) {
        bool refused = below(8) == 0;
        heap_begin_eviction(victim.block);
        if (!refused)
            table_remove_block(&world.table, victim.block);
        heap_end_eviction(victim, !refused);
    }
    uint64_t cap = world.heap.limits.max_idle;
    assert_true(world.heap.account.pool.idle_bytes <= (cap == AUTO_MAX_IDLE ? 16 * GiB : cap));
}

static void run_at_random(uint64_t max_idle, uint64_t max_slack)
{
    begin(max_idle, max_slack);
    for (uint64_t step = 0; step < 5000; step++) {
        struct block *block = &world.blocks[below(BLOCKS)];
        if (!block->listed)
            allocate(block);
        else if (block->state == BLOCK_LIVE)
            release(block);
        else if (below(4) == 0)
            discard(block);
        assert_null(heap_check(&world.heap, world.table));
        assert_true(world.heap.slack_bytes <= max_slack);
    }
    assert_true(world.heap.account.hits > 10);
    end();
}

static void random_use_keeps_the_invariants(void **state)
{
    (void)state;
    run_at_random(AUTO_MAX_IDLE, NO_LIMIT);
    run_at_random(AUTO_MAX_IDLE, 10 * MiB);
    run_at_random(GiB, 0);
}

static void the_oldest_block_of_any_context_goes_first(void **state)
{
    (void)state;
    begin(8 * MiB, 0);
    for (int i = 0; i < 3; i++) {
        assert_null(heap_victim(&world.heap, (struct demand){0}).block);
        add(&world.blocks[i], world.contexts[i != 0].cache, 0, 4 * MiB);
        heap_keep(&world.blocks[i], 7);
    }
    assert_ptr_equal(heap_victim(&world.heap, (struct demand){0}).block, &world.blocks[0]);
    assert_ptr_equal(cache_victim(world.contexts[1].cache, (struct demand){0}).block,
                     &world.blocks[1]);
    end();
}

static void the_checker_notices_damage(void **state)
{
    (void)state;
    begin(AUTO_MAX_IDLE, 0);
    add(world.blocks, world.contexts->cache, 0, MiB);
    heap_keep(world.blocks, 0);
    world.heap.account.pool.idle_bytes++;
    assert_non_null(heap_check(&world.heap, world.table));
    world.heap.account.pool.idle_bytes--;
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_cover_every_size_tightly),
        cmocka_unit_test(random_use_keeps_the_invariants),
        cmocka_unit_test(the_oldest_block_of_any_context_goes_first),
        cmocka_unit_test(the_checker_notices_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
