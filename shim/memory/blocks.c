#include "shim/memory/blocks.h"

#define KEY_BYTES (offsetof(struct block, kind) - offsetof(struct block, address))

/* Shorter chains than uthash's own: with a million blocks each link is a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 8U

static struct block *table;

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
