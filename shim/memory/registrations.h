/* The registration cache: ranges that the program has unregistered and the driver has not.
 * The program takes them for pageable memory, so whatever could tell the difference ends the
 * registration first. Hold the ledger's lock unless a function says otherwise. */
#pragma once

#include "shim/memory/contexts.h"

/* Without the lock. */
void registrations_start(void);

/* Without the lock, before the driver pins the range: a watch, or NOT_WATCHED. */
int registrations_watch(uint64_t address, uint64_t bytes, unsigned flags);

/* The cached registration with just these arguments, unshelved, if its pages are unchanged. */
struct block *registrations_take(const struct context *context, uint64_t address, uint64_t bytes,
                                 unsigned flags);
bool registrations_may_keep(const struct block *block);

void registrations_shelve(struct block *block);
void registrations_unshelve(struct block *block);
void registrations_begin_eviction(struct block *block);
void registrations_end_eviction(void);

struct block *registrations_oldest(const struct context *context);
/* As eviction_due. */
struct block *registrations_due(const struct context *context, uint64_t **tally);

/* The live registration that overlaps a range; or NULL. */
struct block *registrations_find_live(uint64_t address, uint64_t bytes);

/* Cached ranges, and those that the driver is still unregistering. */
extern atomic_uint registrations_outstanding;

void registrations_end_some(uint64_t address, uint64_t bytes, bool stale_too);

/* Without the lock: really unregisters every cached range that overlaps this one. */
static inline void registrations_touch(uint64_t address, uint64_t bytes)
{
    if (registrations_outstanding)
        registrations_end_some(address, bytes, false);
}

/* The same, and also every range that the program has unmapped, whose address the driver's next
 * mapping may get. */
static inline void registrations_make_way(uint64_t address, uint64_t bytes)
{
    if (registrations_outstanding)
        registrations_end_some(address, bytes, true);
}
