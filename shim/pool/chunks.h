/* The driver packs small blocks into 2 MiB chunks, and one live block keeps its whole chunk. A
 * chunk that holds only idle blocks would be gone without the pool. Reusing one of them revives it,
 * and the rest of it is then slack: memory that no flush returns. Private to the pool. */
#pragma once

#include "shim/pool/shelf.h"

#include <uthash.h>

struct pool_chunk {
    uint32_t live_bytes, blocks;
    bool revived;
    uint64_t number;
    UT_hash_handle hh;
};

static inline uint64_t chunk_slack(const struct pool_chunk *chunk)
{
    return chunk->revived && chunk->live_bytes < LARGE_GRAIN ? LARGE_GRAIN - chunk->live_bytes : 0;
}

static inline void chunk_add_live(struct pool *pool, struct pool_chunk *chunk, uint64_t bytes)
{
    pool->revived_bytes -= chunk_slack(chunk);
    chunk->revived |= !chunk->live_bytes;
    chunk->live_bytes += (uint32_t)bytes;
    pool->revived_bytes += chunk_slack(chunk);
}

static inline void chunk_remove_live(struct pool *pool, struct pool_chunk *chunk, uint64_t bytes)
{
    pool->revived_bytes -= chunk_slack(chunk);
    chunk->live_bytes -= (uint32_t)bytes;
    chunk->revived &= chunk->live_bytes != 0;
    pool->revived_bytes += chunk_slack(chunk);
}

/* For a node that is no longer counted as live. */
void chunk_leave(struct pool_node *node);
