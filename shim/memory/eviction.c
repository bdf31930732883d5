#include "shim/memory/eviction.h"

#include "shim/driver.h"
#include "shim/memory/places.h"
#include "shim/memory/registrations.h"
#include "shim/memory/upkeep.h"
#include "shim/session.h"
#include "shim/system/clock.h"

static CUresult give_back(const struct block *block)
{
    struct visit visit;
    CUresult result;
    if (!context_visit(block->context, &visit))
        return CUDA_ERROR_NOT_PERMITTED;
    if (block->kind == KIND_DEVICE)
        result = driver()->cuMemFree_v2(block->address);
    else if (block->kind == KIND_PINNED)
        result = driver()->cuMemFreeHost((void *)block->address);
    else
        result = driver()->cuMemHostUnregister((void *)block->address);
    context_leave(&visit);
    return result;
}

static bool driver_had_it(CUresult result)
{
    return result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

static void shelve_again(struct block *block, struct pool_cache *cache)
{
    if (!ledger_list(block)) {
        ledger_discard(block);
        return;
    }
    if (cache) {
        uint64_t usable = pool_usable_bytes(&block->node);
        pool_adopt(cache, &block->node, block->flags, block->bytes, usable);
        if (!block->node.keepable) {
            ledger_discard(block);
            return;
        }
        pool_locate(&block->node, block->address);
        pool_release(&block->node, ledger.coarse_now);
    } else {
        registrations_shelve(block);
    }
    ledger_enter_idle(block);
}

__attribute__((noinline)) bool evict(struct block *block, uint64_t *tally)
{
    struct pool_cache *cache = block_has_node(block) ? block->node.cache : NULL;
    /* Off the table first: the driver may hand the address to another thread at once. */
    blocks_remove(block);
    ledger_leave_idle(block);
    if (cache)
        pool_forget(&block->node);
    else
        registrations_begin_eviction(block);
    ledger.evictions++;
    ledger_unlock();
    CUresult result = give_back(block);
    ledger_lock();
    ledger.evictions--;
    bool gone = result == CUDA_SUCCESS || !driver_had_it(result);
    if (gone) {
        ledger.returned++;
        ++*tally;
        ledger_discard(block);
    } else {
        shelve_again(block, cache);
    }
    if (!cache)
        registrations_end_eviction();
    if (session.tracking)
        tracker_idle_changed(clock_now(), ledger.total.idle_bytes);
    return gone;
}

static struct block *due_in(const struct pool_cache *cache, const struct place *place,
                            uint64_t **tally)
{
    struct pool_node *oldest = pool_oldest(cache);
    if (!oldest)
        return NULL;
    if (pool_victim(cache) || place_is_over_limit(place, 0))
        *tally = &ledger.figures.evicted;
    else if (has_decayed(oldest->idle_since))
        *tally = &ledger.figures.decayed;
    else
        return NULL;
    return block_of(oldest);
}

struct block *eviction_due(struct context *context, uint64_t **tally)
{
    struct block *block = due_in(&context->device_cache, &ledger.devices[context->device], tally);
    if (!block)
        block = due_in(&context->pinned_cache, &ledger.host, tally);
    if (!block && session.caching_registrations)
        block = registrations_due(context, tally);
    return block;
}

void evict_due(struct context *context)
{
    struct block *block;
    uint64_t *tally;
    while ((block = eviction_due(context, &tally)) && evict(block, tally))
        ;
}

/* A held context stays in the list, so the walk survives letting go of the lock. */
void evict_to_make_room(int device, uint64_t bytes)
{
    for (struct context *context = all_contexts; context; context = context->next) {
        if (context->device != device || context->broken || !context_hold(context))
            continue;
        struct block *block;
        while (place_is_short(&ledger.devices[device], bytes) &&
               (block = block_of(pool_oldest(&context->device_cache))) &&
               evict(block, &ledger.figures.evicted))
            ;
        context_unhold(context);
    }
}

static struct block *any_idle(struct context *context, int place)
{
    struct block *block = NULL;
    if (place == CUPOOL_ALL || place == context->device)
        block = block_of(pool_oldest(&context->device_cache));
    if (!block && place < 0)
        block = block_of(pool_oldest(&context->pinned_cache));
    if (!block && place < 0)
        block = registrations_oldest(context);
    return block;
}

void flush_begin(int place)
{
    ledger_lock();
    ledger.flushes++;
    for (struct context *context = all_contexts; context;) {
        if (!any_idle(context, place)) {
            context = context->next;
        } else if (context_hold(context)) {
            struct block *block;
            while ((block = any_idle(context, place)) && evict(block, &ledger.figures.flushed))
                ;
            context_unhold(context);
            context = context->next;
        } else { /* its memory is about to come back, or else it stays and can be flushed */
            lock_pause(&ledger.lock);
            context = all_contexts;
        }
    }
    while (ledger.evictions)
        lock_pause(&ledger.lock);
    ledger_unlock();
}

void flush_end(void)
{
    ledger_lock();
    ledger.flushes--;
    ledger_unlock();
}

bool retry_after_flush(struct retry *retry)
{
    if (!retry->call->active || !session.caching)
        return false;
    if (retry->attempts == 2) {
        flush_begin(CUPOOL_ALL); /* a stream, a graph or a library may belong to any device */
        if (ledger.returned != retry->returned_before)
            return true;
    }
    flush_end();
    return false;
}
