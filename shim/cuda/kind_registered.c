#include "shim/cuda/kind_registered.h"

#include "shim/cuda/eviction.h"
#include "shim/cuda/kind.h"
#include "shim/output/recorder.h"
#include "shim/system/page_watch.h"

#include <stdio.h>

/* The other flags let the driver pin pages that a later write replaces with no event. */
#define CACHEABLE_FLAGS (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)

static atomic_bool caching;
static uint64_t largest_kept;

void registrations_start(void)
{
    static char notice[256];
    ledger_lock();
    struct heap_limits limits = device_heap(0, HEAP_REGISTERED)->limits;
    ledger_unlock();
    largest_kept = limits.max_idle < limits.max_block ? limits.max_idle : limits.max_block;
    int error = limits.max_idle ? page_watch_start() : 0;
    caching = limits.max_idle && !error;
    if (!error)
        return;
    snprintf(notice, sizeof notice,
             "Registrations are not cached: that needs userfaultfd with write protection (Linux "
             "5.11 or later, and no seccomp rule against it), which failed with: %s.",
             strerror(error));
    recorder_add_notice(notice);
}

static bool overlaps(const struct block *block, uint64_t address, uint64_t bytes)
{
    if (block->address <= address)
        return bytes && address - block->address < block->bytes;
    return block->address - address < bytes;
}

struct block *registrations_find(uint64_t address, uint64_t bytes)
{
    struct block *block = ledger_find(SPACE_REGISTERED, address);
    for (struct block *each = ledger_first(); !block && each; each = each->hh.next)
        if (each->kind == KIND_REGISTERED && overlaps(each, address, bytes))
            block = each;
    return block;
}

static struct block *first_to_end(const struct heap *heap, uint64_t address, uint64_t bytes)
{
    for (const struct cache *cache = heap->caches; cache; cache = cache->next)
        for (struct block *block = cache->oldest; block; block = block->newer)
            if (bytes ? overlaps(block, address, bytes) : page_watch_is_stale(block->watch))
                return block;
    return NULL;
}

/* Those that overlap the range or, with no bytes, the stale ones. */
__attribute__((noinline)) static void end_idle(uint64_t address, uint64_t bytes)
{
    for (bool more = true; more;) {
        ledger_lock();
        const struct heap *heap = device_heap(0, HEAP_REGISTERED);
        struct victim victim = {first_to_end(heap, address, bytes), VICTIM_EVICTED};
        bool taken = victim.block && eviction_begin(victim);
        /* Another thread is ending it, or may be. */
        more = victim.block || heap->account.reserved_bytes >
                                   heap->account.live_bytes + heap->account.pool.idle_bytes;
        if (more && !taken)
            ledger_pause();
        ledger_unlock();
        if (taken)
            more = eviction_finish(victim);
    }
}

void registrations_touch(uint64_t address, uint64_t bytes)
{
    if (caching && bytes)
        end_idle(address, bytes);
}

void registrations_end_stale(void)
{
    if (caching) {
        page_watch_catch_up();
        end_idle(0, 0);
    }
}

static struct block *idle_at(uint64_t address)
{
    struct block *block = ledger_find(SPACE_REGISTERED, address);
    return block && block->state == BLOCK_IDLE ? block : NULL;
}

static void before_reuse(const struct request *request)
{
    ledger_lock();
    const struct block *block = idle_at(request_address(request));
    int watch = block ? block->watch : NOT_WATCHED;
    ledger_unlock();
    if (watch != NOT_WATCHED)
        page_watch_probe(watch);
}

static bool may_keep(const struct block *block)
{
    return block->watch != NOT_WATCHED && !page_watch_is_stale(block->watch);
}

static struct block *find_idle(const struct cache *cache, const struct request *request)
{
    struct block *block = idle_at(request_address(request));
    return block && block->cache == cache && block->bytes == request->bytes &&
                   block->flags == request->flags && may_keep(block)
               ? block
               : NULL;
}

static bool acquire(struct request *request, bool has_context)
{
    uint64_t address = request_address(request);
    registrations_touch(address, request->bytes);
    if (caching && has_context && request->bytes <= largest_kept &&
        !(request->flags & ~CACHEABLE_FLAGS))
        request->watch = page_watch_add(address, request->bytes);
    return caching;
}

static void adopt(struct block *block, struct request *request)
{
    block->watch = request->watch;
    request->watch = NOT_WATCHED;
}

static CUresult give_back(uint64_t address)
{
    return driver()->cuMemHostUnregister((void *)address);
}

const struct kind registered_kind = {.before_reuse = before_reuse,
                                     .find_idle = find_idle,
                                     .acquire = acquire,
                                     .adopt = adopt,
                                     .may_keep = may_keep,
                                     .give_back = give_back};
