/* A cache's idle blocks, in order of age and of size, and which one serves a request. Blocks are
 * whole driver allocations, and are never carved. Private to the heap. */
#pragma once

#include "shim/heap/block.h"

/* The idle_since of a block that can serve no request, and so is the first to go. */
#define STRANDED 0

/* Sets `keepable`, and what is needed to keep a new block of the given size. */
void pool_admit(struct block *block, uint64_t usable_bytes);

void pool_put(struct block *block, uint64_t idle_since);
void pool_remove(struct block *block);

/* The idle block that is to serve the request; or NULL. */
struct block *pool_find(struct cache *cache, unsigned flags, uint64_t bytes);

/* How much to ask of the driver on a miss. */
uint64_t pool_capacity_for(const struct heap *heap, uint64_t bytes);
