#include "shim/memory/blocks.h"

#define KEY_BYTES (offsetof(struct block, kind) - offsetof(struct block, address))

static struct block *table;

/* uthash doubles its buckets when a chain reaches this length. Addresses hash so evenly that every
 * chain would grow that long first, and in a large table each link is a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH (HASH_COUNT(table) > table->hh.tbl->num_buckets ? 1U : 10U)

struct block *blocks_find(enum block_space space, uint64_t address)
{
    struct {
        uint64_t address;
        uint8_t space;
    } key = {address, (uint8_t)space};
    struct block *block;
    HASH_FIND(hh, table, &key, KEY_BYTES, block);
    return block;
}

bool blocks_add(struct block *block)
{
    HASH_ADD(hh, table, address, KEY_BYTES, block);
    block->listed = block->hh.tbl != NULL;
    return block->listed;
}

void blocks_remove(struct block *block)
{
    if (block->listed)
        HASH_DEL(table, block);
    block->listed = false;
}

struct block *blocks_first(void)
{
    return table;
}
