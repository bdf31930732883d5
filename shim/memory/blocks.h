/* The one table of blocks, live and idle. Hold the ledger's lock. */
#pragma once

#include "shim/pool/pool.h"
#include "tracker/events.h"

#include <stddef.h>
#include <string.h>

/* Every key begins with an address, which is all that needs mixing. */
static inline unsigned hash_address(const void *key)
{
    uint64_t address;
    memcpy(&address, key, sizeof address);
    return (unsigned)(address * 0x9E3779B97F4A7C15U >> 32);
}

#define HASH_FUNCTION(key, length, hash) ((hash) = hash_address(key))
#include <uthash.h>

/* What a block's address is: the same number can be in each space at once. */
enum block_space { SPACE_POINTER, SPACE_REGISTERED, SPACE_HANDLE, SPACE_ARRAY };

enum block_state {
    BLOCK_LIVE,
    BLOCK_WAITING, /* its free is waiting for the GPU */
    BLOCK_IDLE,
};

struct block {
    UT_hash_handle hh;
    uint64_t address; /* or handle */
    uint8_t space, kind, state;
    bool exposed; /* something outside the pool knows this very block, so that it is never reused */
    bool on_host, listed;
    uint8_t device, flags;
    uint64_t bytes;          /* as requested */
    struct context *context; /* NULL if it outlives contexts, or its context is unknown */
    struct tracker_entry entry;
    union {
        struct pool_node node; /* device and pinned blocks of a known context */
        struct {
            int watch;
            uint64_t idle_since;
        } registration;
        uint64_t references; /* virtual memory: handles and mappings */
    };
};

static inline bool block_has_node(const struct block *block)
{
    return block->context && (block->kind == KIND_DEVICE || block->kind == KIND_PINNED);
}

static inline uint64_t block_reserved_bytes(const struct block *block)
{
    return block_has_node(block) ? block->node.capacity : block->bytes;
}

static inline struct block *block_of(struct pool_node *node)
{
    return node ? (struct block *)(void *)((char *)node - offsetof(struct block, node)) : NULL;
}

static inline struct event_block block_in_event(const struct block *block)
{
    return (struct event_block){block->entry.site, block->address, block->bytes, NULL};
}

static inline enum block_space space_of(enum memory_kind kind)
{
    switch (kind) {
    case KIND_REGISTERED:
        return SPACE_REGISTERED;
    case KIND_VIRTUAL:
        return SPACE_HANDLE;
    case KIND_ARRAY:
        return SPACE_ARRAY;
    default:
        return SPACE_POINTER;
    }
}

struct block *blocks_find(enum block_space space, uint64_t address);
/* False without memory. */
bool blocks_add(struct block *block);
/* Does nothing if the block is not listed. */
void blocks_remove(struct block *block);

struct block *blocks_first(void);

static inline struct block *blocks_next(const struct block *block)
{
    return block->hh.next;
}
