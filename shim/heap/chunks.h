/* The driver packs small blocks into 2 MiB chunks, and one live block keeps its whole chunk. A
 * chunk that holds only idle blocks would be gone without the cache. Reusing one of them revives
 * it, and the rest of it is then slack: memory that no flush returns. Private to the heap. */
#pragma once

#include "shim/heap/block.h"

struct chunk {
    uint64_t live_bytes;
    bool revived;
    struct block *blocks;
    uint64_t number;
    UT_hash_handle hh;
};

static inline uint64_t chunk_slack(const struct chunk *chunk)
{
    return chunk->revived && chunk->live_bytes < LARGE_GRAIN ? LARGE_GRAIN - chunk->live_bytes : 0;
}

/* `bytes` is signed, in two's complement. */
static inline void chunk_change_live(struct heap *heap, struct chunk *chunk, uint64_t bytes)
{
    heap->revived_bytes -= chunk_slack(chunk);
    chunk->revived = !chunk->live_bytes || (chunk->revived && chunk->live_bytes + bytes);
    chunk->live_bytes += bytes;
    heap->revived_bytes += chunk_slack(chunk);
}

/* For a new live block. Without memory, it stays in no chunk. */
void chunk_join(struct block *block);
/* For a block that is no longer counted as live. */
void chunk_leave(struct block *block);
