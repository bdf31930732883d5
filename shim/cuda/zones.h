/* Where the program's bytes lie in a guarded block: between its two red zones. */
#pragma once

#include "shim/heap/block.h"
#include "shim/options/settings.h"

static inline uint64_t zone_before(enum memory_kind kind)
{
    return options_zone_before(&settings.options, kind == KIND_PINNED);
}

static inline uint64_t zones_bytes(enum memory_kind kind)
{
    return zone_before(kind) + settings.options.guard_after;
}

/* The block as the program knows it. */
static inline uint64_t block_start(const struct block *block)
{
    return block->guarded ? block->address + zone_before(block->kind) : block->address;
}

static inline uint64_t block_length(const struct block *block)
{
    return block->guarded ? block->bytes - zones_bytes(block->kind) : block->bytes;
}
