#include "shim/memory/registrations.h"

#include "shim/memory/eviction.h"
#include "shim/memory/upkeep.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"
#include "shim/session.h"
#include "shim/system/page_watch.h"

#include <stdio.h>
#include <string.h>

/* The other flags let the driver pin pages that a later write replaces with no event. */
#define CACHEABLE_FLAGS (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)
/* Leaves watches for live ranges. */
#define MAX_CACHED_RANGES (PAGE_WATCH_SLOTS / 2)

atomic_uint registrations_outstanding;

static struct {
    uint64_t max_bytes, bytes;
    unsigned count, evicting;
    struct block *blocks[PAGE_WATCH_SLOTS]; /* oldest first; each has a watch */
} cache;

void registrations_start(void)
{
    static char notice[256];
    cache.max_bytes =
        options_bytes(session.options.max_cached_registered, ledger.host.pool.limits.total, 0);
    if (!session.caching || !cache.max_bytes)
        return;
    int error = page_watch_start();
    session.caching_registrations = !error;
    if (!error)
        return;
    snprintf(notice, sizeof notice,
             "Registrations are not cached: that needs userfaultfd with write protection (Linux "
             "5.11 or later, and no seccomp rule against it), which failed with: %s.",
             strerror(error));
    if (session.tracking)
        recorder_set_notice(notice);
    else
        log_line("%s", notice);
}

int registrations_watch(uint64_t address, uint64_t bytes, unsigned flags)
{
    if (!session.caching_registrations || bytes > cache.max_bytes || flags & ~CACHEABLE_FLAGS ||
        bytes > ledger.host.pool.limits.max_block)
        return NOT_WATCHED;
    return page_watch_add(address, bytes);
}

bool registrations_may_keep(const struct block *block)
{
    int watch = block->registration.watch;
    return watch != NOT_WATCHED && !page_watch_is_stale(watch);
}

void registrations_shelve(struct block *block)
{
    block->registration.idle_since = ledger.coarse_now;
    cache.blocks[cache.count++] = block;
    cache.bytes += block->bytes;
    registrations_outstanding++;
}

void registrations_unshelve(struct block *block)
{
    unsigned index = --cache.count;
    while (cache.blocks[index] != block)
        index--;
    for (; index < cache.count; index++)
        cache.blocks[index] = cache.blocks[index + 1];
    cache.bytes -= block->bytes;
    registrations_outstanding--;
}

void registrations_begin_eviction(struct block *block)
{
    cache.evicting++;
    registrations_outstanding++;
    registrations_unshelve(block);
}

void registrations_end_eviction(void)
{
    cache.evicting--;
    registrations_outstanding--;
}

__attribute__((noinline)) struct block *
registrations_take(const struct context *context, uint64_t address, uint64_t bytes, unsigned flags)
{
    struct block *block = blocks_find(SPACE_REGISTERED, address);
    if (!block || block->state != BLOCK_IDLE || block->context != context ||
        block->bytes != bytes || block->flags != flags ||
        !page_watch_is_intact(block->registration.watch))
        return NULL;
    registrations_unshelve(block);
    return block;
}

struct block *registrations_oldest(const struct context *context)
{
    for (unsigned i = 0; i < cache.count; i++)
        if (cache.blocks[i]->context == context)
            return cache.blocks[i];
    return NULL;
}

__attribute__((noinline)) struct block *registrations_due(const struct context *context,
                                                          uint64_t **tally)
{
    struct block *oldest = registrations_oldest(context);
    bool over = cache.bytes > cache.max_bytes || cache.count > MAX_CACHED_RANGES;
    *tally = over ? &ledger.figures.evicted : &ledger.figures.decayed;
    return oldest && (over || has_decayed(oldest->registration.idle_since)) ? oldest : NULL;
}

static bool overlaps(const struct block *block, uint64_t address, uint64_t bytes)
{
    if (block->address <= address)
        return bytes && address - block->address < block->bytes;
    return block->address - address < bytes;
}

struct block *registrations_find_live(uint64_t address, uint64_t bytes)
{
    struct block *block = blocks_find(SPACE_REGISTERED, address);
    if (block)
        return block;
    for (block = blocks_first(); block; block = blocks_next(block))
        if (block->kind == KIND_REGISTERED && overlaps(block, address, bytes))
            break;
    return block;
}

static struct block *find_cached(uint64_t address, uint64_t bytes, bool stale_too)
{
    for (unsigned i = 0; i < cache.count; i++)
        if (overlaps(cache.blocks[i], address, bytes) ||
            (stale_too && page_watch_is_stale(cache.blocks[i]->registration.watch)))
            return cache.blocks[i];
    return NULL;
}

__attribute__((noinline)) void registrations_end_some(uint64_t address, uint64_t bytes,
                                                      bool stale_too)
{
    ledger_lock();
    for (bool progress = true; progress;) {
        struct block *block = find_cached(address, bytes, stale_too);
        struct context *context = block ? block->context : NULL;
        if (block && context_hold(context)) {
            progress = evict(block, &ledger.figures.evicted);
            context_unhold(context);
        } else if (block || cache.evicting) { /* another thread is ending it, or may be */
            lock_pause(&ledger.lock);
        } else {
            break;
        }
    }
    ledger_unlock();
}
