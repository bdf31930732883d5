/* The records that a heap is made of. docs/architecture.md has the glossary. */
#pragma once

#include "tracker/sites.h"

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

#define SMALL_MAX ((uint64_t)1 << 20) /* up to here, the driver packs blocks into chunks */
#define SMALL_GRAIN ((uint64_t)512)
#define LARGE_GRAIN ((uint64_t)2 << 20)
#define AUTO_MAX_IDLE (UINT64_MAX - 1)
#define FLAG_SETS 8 /* a block is reused only with the same flags, which must be below this */

enum block_state {
    BLOCK_LIVE,
    BLOCK_FREEING, /* the program's free is waiting for the GPU */
    BLOCK_IDLE,
    BLOCK_EVICTING, /* on its way from the cache to the driver */
};

struct block {
    UT_hash_handle hh;
    uint64_t address; /* or handle */
    uint8_t space, kind, state, device, flags;
    bool listed : 1;         /* in a table */
    bool has_range : 1;      /* in the ledger's index by address */
    bool for_framework : 1;  /* a framework's own pool holds it, or last did */
    bool exposed : 1;        /* something outside knows this very block, so it is never reused */
    bool past_fence : 1;     /* exposed, and no earlier work can touch it any more */
    bool guarded : 1;        /* its bytes include red zones */
    bool quarantined : 1;    /* idle, but not offered yet */
    uint16_t context_number; /* for the trace */
    uint64_t bytes;          /* as requested */
    uint64_t capacity;       /* what the driver set aside */
    struct cache *cache;
    struct tracker_entry entry;

    uint64_t idle_since;           /* in the caller's nanoseconds; unique within a heap */
    struct block *older, *newer;   /* the cache's idle blocks */
    struct block *previous, *next; /* the idle blocks of one size class */
    unsigned size_class : 24, pooled : 1, keepable : 1, shelved : 1;
    union {
        uint32_t shortfall; /* pooled: set aside by the driver but not asked for, so out of reach */
        uint32_t references; /* virtual memory: handles and mappings; an import: opens */
        int watch;           /* registered memory */
    };
    struct chunk *chunk; /* of a small pooled device block */
    struct block *previous_in_chunk, *next_in_chunk;
};

/* One context's share of a heap. */
struct cache {
    struct heap *heap;
    struct context *context; /* the caller's; NULL for blocks that no known context owns */
    struct block *oldest, *newest;
    struct block
        *front; /* the newest, kept off the shelves: a loop will ask for it again at once */
    struct block *oldest_quarantined; /* all newer ones are too */
    uint64_t quarantined_bytes;
    uint64_t blocks;
    bool closed; /* its context has ended, and it goes with its last block */
    struct cache *next;
    struct chunk *chunks;
    struct shelf *shelves[FLAG_SETS];
};

struct account {
    struct account *parent; /* which counts everything that this one does; or NULL */
    uint64_t live_bytes, live_blocks, peak_live_bytes, hits, misses;
    struct pool_totals pool;
    uint64_t reserved_bytes, peak_reserved_bytes;
};

enum heap_role { HEAP_DEVICE, HEAP_HOST, HEAP_REGISTERED, HEAP_ROLE_COUNT };

struct heap_limits {
    enum heap_role role;
    uint64_t total;    /* bytes of the device, or of RAM */
    uint64_t max_live; /* or NO_LIMIT */
    uint64_t max_idle; /* or AUTO_MAX_IDLE */
    uint64_t max_idle_blocks, max_block, max_slack;
    uint64_t zones;      /* of a guarded block, which do not count as live bytes */
    uint64_t quarantine; /* bytes of each cache's newest idle blocks that are not reused */
};

struct heap {
    struct heap_limits limits;
    struct account account;
    struct cache *caches;
    uint64_t charged_bytes;                   /* against max_live: live, or being allocated */
    uint64_t pooled_bytes, peak_pooled_bytes; /* the capacities of live pooled blocks */
    uint64_t idle_large_bytes;                /* of idle blocks that share no chunk */
    uint64_t slack_bytes;    /* of live blocks, beyond what the driver would have used */
    uint64_t revived_bytes;  /* more slack: see chunks.h */
    uint64_t unpooled_bytes; /* of other blocks, but for the uncounted kinds */
    uint64_t graph_bytes;    /* of those, the graphs' */
    uint64_t outside_bytes;  /* of the device, in no block; the caller's figure */
    uint64_t last_idle_since;
    struct {
        uint64_t gave_at; /* 0 if it has allocated since */
        uint64_t took_back_at;
        unsigned habit; /* times running that it took memory straight back */
    } framework;
};

/* What the driver sets aside for a request of pooled memory. */
static inline uint64_t driver_size(uint64_t bytes)
{
    uint64_t grain = bytes > SMALL_MAX ? LARGE_GRAIN : SMALL_GRAIN;
    return bytes > UINT64_MAX - grain ? bytes : (bytes + grain - 1) & ~(grain - 1);
}

/* Of a pooled block: the size that the driver knows it by. */
static inline uint64_t block_usable_bytes(const struct block *block)
{
    return block->capacity - block->shortfall;
}
