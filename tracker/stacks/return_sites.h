/* What is known of each return address: its frame id and its unwind rule. One cache serves all
 * threads, and is read with no lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tracker/stacks/unwind_rule.h"

struct return_site {
    struct unwind_rule rule;
    uint32_t frame; /* NO_FRAME past the limits or without memory */
    bool lasting;   /* false for code in no module, which may be replaced unannounced */
};

/* A slot of another generation counts as empty, so a new generation empties the cache at once.
 * The stamp is cleared while the slot is rewritten, and readers check it before and after. */
struct site_slot {
    _Atomic uint64_t stamp; /* generation << 32 | frame id */
    _Atomic uintptr_t address;
    _Atomic uint64_t rule;
};

/* Open addressing, at most half full. */
struct site_cache {
    struct site_cache *outgrown; /* kept, since a reader may still be in it */
    uint32_t mask;
    struct site_slot slots[];
};

extern struct site_cache *_Atomic return_sites_cache;

/* Works a site out from the loader's tables, and caches it if it is lasting. */
struct return_site return_sites_resolve(uintptr_t address, uint32_t generation);

static inline uint32_t return_sites_hash(uintptr_t address)
{
    return (uint32_t)((address * 0x9e3779b97f4a7c15) >> 40);
}

/* `generation` comes from modules_generation. Call with no lock held. */
static inline struct return_site return_sites_get(uintptr_t address, uint32_t generation)
{
    struct site_cache *cache = atomic_load_explicit(&return_sites_cache, memory_order_acquire);
    for (uint32_t at = return_sites_hash(address); cache; at++) {
        struct site_slot *slot = &cache->slots[at & cache->mask];
        uint64_t stamp = atomic_load_explicit(&slot->stamp, memory_order_acquire);
        if (stamp >> 32 != generation)
            break;
        if (atomic_load_explicit(&slot->address, memory_order_acquire) != address)
            continue;
        uint64_t rule = atomic_load_explicit(&slot->rule, memory_order_acquire);
        if (atomic_load_explicit(&slot->stamp, memory_order_relaxed) != stamp)
            break;
        struct return_site site = {.frame = (uint32_t)stamp, .lasting = true};
        memcpy(&site.rule, &rule, sizeof site.rule);
        return site;
    }
    return return_sites_resolve(address, generation);
}
