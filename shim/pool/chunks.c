#include "shim/pool/chunks.h"

#include <stdlib.h>

static struct pool_chunk *new_chunk(struct pool_cache *cache, uint64_t number, uint64_t live_bytes)
{
    struct pool_chunk *chunk = malloc(sizeof *chunk);
    if (!chunk)
        return NULL;
    *chunk = (struct pool_chunk){.number = number, .live_bytes = (uint32_t)live_bytes};
    HASH_ADD(hh, cache->chunks, number, sizeof number, chunk);
    if (chunk->hh.tbl)
        return chunk;
    free(chunk);
    return NULL;
}

void pool_locate(struct pool_node *node, uint64_t address)
{
    struct pool_cache *cache = node->cache;
    uint64_t number = address / LARGE_GRAIN;
    if (!node->keepable || node->capacity > POOL_SMALL_MAX || cache->pool->limits.host)
        return;
    HASH_FIND(hh, cache->chunks, &number, sizeof number, node->chunk);
    if (node->chunk)
        chunk_add_live(cache->pool, node->chunk, node->capacity);
    else
        node->chunk = new_chunk(cache, number, node->capacity);
    if (node->chunk)
        node->chunk->blocks++;
}

void chunk_leave(struct pool_node *node)
{
    if (--node->chunk->blocks == 0) {
        HASH_DEL(node->cache->chunks, node->chunk);
        free(node->chunk);
    }
    node->chunk = NULL;
}
