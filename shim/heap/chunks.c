#include "shim/heap/chunks.h"

#include <stdlib.h>
#include <utlist.h>

static struct chunk *new_chunk(struct cache *cache, uint64_t number, uint64_t live_bytes)
{
    struct chunk *chunk = malloc(sizeof *chunk);
    if (!chunk)
        return NULL;
    *chunk = (struct chunk){.number = number, .live_bytes = live_bytes};
    HASH_ADD(hh, cache->chunks, number, sizeof number, chunk);
    if (chunk->hh.tbl)
        return chunk;
    free(chunk);
    return NULL;
}

void chunk_join(struct block *block)
{
    uint64_t number = block->address / LARGE_GRAIN;
    HASH_FIND(hh, block->cache->chunks, &number, sizeof number, block->chunk);
    if (block->chunk)
        chunk_change_live(block->cache->heap, block->chunk, block->capacity);
    else
        block->chunk = new_chunk(block->cache, number, block->capacity);
    if (block->chunk)
        DL_APPEND2(block->chunk->blocks, block, previous_in_chunk, next_in_chunk);
}

void chunk_leave(struct block *block)
{
    struct chunk *chunk = block->chunk;
    DL_DELETE2(chunk->blocks, block, previous_in_chunk, next_in_chunk);
    if (!chunk->blocks) {
        HASH_DEL(block->cache->chunks, chunk);
        free(chunk);
    }
}
