/* The blocks of one device, or of the host: their accounts, their limits, and the whole policy of
 * the cache. A heap only decides. It has no driver, clock, lock or global, so the library and
 * `cupool replay` run the same code:
 *
 *   allocate:  heap_take. On a miss heap_charge, evict what heap_victim names for the capacity, ask
 *              the driver, heap_uncharge and heap_add.
 *   free:      heap_keep if heap_may_keep, else heap_remove. Then evict what heap_victim names.
 *   evict:     heap_begin_eviction, free the memory, heap_end_eviction. */
#pragma once

#include "shim/heap/block.h"
#include "shim/options/options.h"

/* Leaves page watches for live ranges. */
#define MAX_IDLE_REGISTRATIONS 512

static inline enum heap_role heap_role_of(enum memory_kind kind)
{
    if (kind_space(kind) == SPACE_REGISTERED)
        return HEAP_REGISTERED;
    return kind_is(kind, ON_HOST) ? HEAP_HOST : HEAP_DEVICE;
}

/* A reused managed block is cleared, which brings all its pages to the GPU. For a small one that
 * costs more than it saves if the host then writes it, and a large one may be sparse. */
#define SMALLEST_MANAGED ((uint64_t)4 << 20)
#define LARGEST_MANAGED ((uint64_t)64 << 20)
/* Managed blocks share a device's heap, and are kept apart by these flags. */
#define MANAGED_FLAGS 1

static inline bool heap_pools(enum memory_kind kind, uint64_t bytes)
{
    return kind_is(kind, POOLED) &&
           (kind != KIND_MANAGED || (bytes >= SMALLEST_MANAGED && bytes <= LARGEST_MANAGED));
}

struct heap_limits heap_limits_from(const struct options *options, enum heap_role role,
                                    uint64_t total);
void heap_init(struct heap *heap, struct heap_limits limits, struct account *parent);

/* NULL without memory. */
struct cache *cache_open(struct heap *heap, struct context *context);
/* It must hold no idle block. It is freed with the last of the others. */
void cache_close(struct cache *cache);

/* The best idle block for the request, now live; or NULL. */
struct block *heap_take(struct cache *cache, unsigned flags, uint64_t bytes);
/* The same for an idle block that the caller chose. */
void heap_reuse(struct block *block, uint64_t bytes);

/* Takes back a hit that the caller could not use. */
void heap_untake(struct block *block, uint64_t now);

/* Holds a request against the limit while the driver is asked. False if the limit refuses. */
bool heap_charge(struct heap *heap, enum memory_kind kind, uint64_t bytes);
void heap_uncharge(struct heap *heap, enum memory_kind kind, uint64_t bytes);
/* How much to ask of the driver: more than `bytes` if that makes the block easier to reuse. */
uint64_t heap_capacity_for(const struct heap *heap, enum memory_kind kind, uint64_t bytes);
/* A new live block, with its address, kind, flags and bytes set, for which the driver was asked
 * for `asked_bytes`. `missed`: the cache might have served it. */
void heap_add(struct cache *cache, struct block *block, uint64_t asked_bytes, bool missed);

/* A framework's pool that gives memory back usually means it, so its blocks are not kept until it
 * has shown that it takes them straight back. Call these for such a block: after heap_take or
 * heap_add, and before heap_may_keep. */
void heap_framework_takes(struct block *block, uint64_t now);
void heap_framework_gives(struct block *block, uint64_t now);

bool heap_may_keep(const struct block *block);
void heap_keep(struct block *block, uint64_t now);
/* The memory of a live or idle block is gone. The caller frees the record. */
void heap_remove(struct block *block);

/* What a heap is to give up. With both at 0, it is only what exceeds a cap. */
struct demand {
    uint64_t room;          /* bytes about to be taken from the driver; caps can wait meanwhile */
    uint64_t decayed_until; /* blocks that fell idle by then; FLUSH for all */
};

#define FLUSH UINT64_MAX

struct victim {
    struct block *block; /* NULL if nothing has to go */
    enum { VICTIM_EVICTED, VICTIM_DECAYED, VICTIM_FLUSHED } reason;
};

/* The idle block that is to go next: from any of the heap's caches, or from just one. */
struct victim heap_victim(const struct heap *heap, struct demand demand);
struct victim cache_victim(const struct cache *cache, struct demand demand);

void heap_begin_eviction(struct block *block);
/* If the memory is `gone` the caller frees the record; if not, the block is idle again. */
void heap_end_eviction(struct victim victim, bool gone);

/* Whether a request that the driver refused might fit once every idle block is gone. */
bool heap_flush_may_help(const struct heap *heap, enum memory_kind kind, uint64_t bytes);

/* What MAX_CACHED leaves for idle memory outside the heap. */
uint64_t heap_idle_room(const struct heap *heap);

/* Whether idle blocks would eat into the device's headroom once `bytes` more are taken. */
bool heap_is_short(const struct heap *heap, uint64_t bytes);
