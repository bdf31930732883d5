/* The record of each stack, source, kind and device that allocated. */
#pragma once

#include "tracker/floor.h"
#include "tracker/histogram.h"
#include "tracker/moments.h"
#include "tracker/rise.h"
#include "tracker/schema.h"
#include "tracker/sources.h"
#include "tracker/stacks/stacks.h"

struct site_key {
    uint8_t source, kind;
    int16_t device;
};

struct site {
    struct site *sibling; /* of the same stack */
    uint32_t id, stack;
    struct site_key key;
    uint8_t backs; /* the source that carves this site's blocks; or DRIVER_SOURCE */
    /* counts.at_peak_bytes is for the source's peak numbered peak_seen. If there has been a later
     * peak, the site has not changed since, so it held its live bytes then. */
    uint64_t peak_seen;
    struct levels levels;
    struct histogram sizes, lifetimes_us;
    struct rise rise;
    struct floor floor;
    struct site_counts counts; /* but for live_blocks, which only a snapshot works out */
    uint64_t fastest_alloc_ns, last_range;
    struct site *preserved; /* see snapshot.h */
};

#define CHUNK_SITES 256
#define MAX_SITE_CHUNKS 2048

struct sites {
    struct site first_chunk[CHUNK_SITES]; /* which keeps room for the sites of last resort */
    struct site *chunks[MAX_SITE_CHUNKS]; /* but for the first */
    uint32_t count;
};

extern struct sites *site_table;

/* Whether its bytes count as in use: see moments.h. */
static inline bool site_is_in_use(const struct site *site)
{
    return site->key.source < OBJECT_SOURCE && site->backs == DRIVER_SOURCE &&
           !kind_is(site->key.kind, ON_HOST);
}

/* The tracker's part of a block's record. */
struct tracker_entry {
    struct site *site;
    uint64_t born;
};

/* Never NULL: without memory it is a site of the "other" stack. */
struct site *sites_create(struct stack *stack, struct site_key key);

/* The fields that a hit and its free touch. With many sites each line is a cache miss. */
static inline void site_prefetch(const struct site *site)
{
    for (size_t offset = 0; offset < offsetof(struct site, counts.misses); offset += 64)
        __builtin_prefetch((const void *)((uintptr_t)site + offset));
}

/* And what they point to. Only for a caller whose caches are cold: it slows a hot loop. */
static inline void site_prefetch_tables(const struct site *site)
{
    __builtin_prefetch(site->sizes.counts);
    __builtin_prefetch(site->lifetimes_us.counts);
    __builtin_prefetch(site->floor.steps);
}

static inline struct site *sites_find(struct stack *stack, struct site_key key)
{
    site_prefetch(stack->sites);
    for (struct site *site = stack->sites; site; site = site->sibling)
        if (site->key.source == key.source && site->key.kind == key.kind &&
            site->key.device == key.device)
            return site;
    return sites_create(stack, key);
}

uint32_t sites_count(void);
struct site *sites_get(uint32_t id);

static inline uint64_t site_live_blocks(const struct site *site)
{
    return site->counts.allocs - site->counts.frees - site->counts.reclaimed_blocks;
}
