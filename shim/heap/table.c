#include "shim/heap/table.h"

#define KEY_BYTES (offsetof(struct block, kind) - offsetof(struct block, address))

/* uthash doubles its buckets when a chain reaches this length. Addresses hash so evenly that every
 * chain would grow that long first, and in a large table each link is a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH (HASH_COUNT(*table) > (*table)->hh.tbl->num_buckets ? 1U : 10U)

struct block *table_find_block(struct block *table, enum address_space space, uint64_t address)
{
    struct {
        uint64_t address;
        uint8_t space;
    } key = {address, (uint8_t)space};
    struct block *block;
    HASH_FIND(hh, table, &key, KEY_BYTES, block);
    return block;
}

bool table_add_block(struct block **table, struct block *block)
{
    block->space = (uint8_t)kind_space(block->kind);
    HASH_ADD(hh, *table, address, KEY_BYTES, block);
    return block->listed = block->hh.tbl != NULL;
}

void table_remove_block(struct block **table, struct block *block)
{
    if (block->listed)
        HASH_DEL(*table, block);
    block->listed = false;
}
