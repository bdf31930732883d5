/* The record of each stack, kind and device that allocated. Private to the tracker. */
#pragma once

#include "tracker/histogram.h"
#include "tracker/rise.h"
#include "tracker/tracker.h"

#include <stddef.h>

struct site {
    struct site *sibling; /* of the same stack */
    uint32_t id, stack;
    int16_t device;
    uint8_t kind;
    uint64_t allocs, frees, bytes, hits;
    uint64_t live_bytes, peak_bytes;
    /* at_peak_bytes is for the process's peak numbered peak_seen. If there has been a later peak,
     * the site has not changed since, so that it held live_bytes then. */
    uint64_t at_peak_bytes, peak_seen;
    struct histogram sizes, lifetimes_us;
    struct rise rise;
    uint64_t misses, reclaimed_bytes, reclaimed_blocks;
    uint64_t driver_allocs, driver_alloc_ns, fastest_alloc_ns, driver_frees, driver_free_ns;
    uint64_t last_range, repeats;
};

/* Never NULL: without memory it is a site of the "other" stack. */
struct site *sites_create(struct stack *stack, enum memory_kind kind, int device);

/* The fields that a hit and its free touch. With many sites each line is a cache miss. */
static inline void site_prefetch(const struct site *site)
{
    for (size_t offset = 0; offset < offsetof(struct site, misses); offset += 64)
        __builtin_prefetch((const void *)((uintptr_t)site + offset));
}

static inline struct site *sites_find(struct stack *stack, enum memory_kind kind, int device)
{
    site_prefetch(stack->sites);
    for (struct site *site = stack->sites; site; site = site->sibling)
        if (site->kind == kind && site->device == device)
            return site;
    return sites_create(stack, kind, device);
}

uint32_t sites_count(void);
struct site *sites_get(uint32_t id);

static inline uint64_t site_live_blocks(const struct site *site)
{
    return site->allocs - site->frees - site->reclaimed_blocks;
}
