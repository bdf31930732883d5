#include "shim/memory/ledger.h"

#include "shim/memory/contexts.h"
#include "shim/memory/places.h"
#include "shim/memory/registrations.h"
#include "shim/output/trace.h"
#include "shim/session.h"
#include "shim/system/clock.h"
#include "shim/system/page_watch.h"

#include <stdlib.h>

struct ledger ledger;

/* Each change is signed, in two's complement. */
static void add_live(struct account *account, uint64_t bytes, uint64_t blocks)
{
    account->live_blocks += blocks;
    account->live_bytes += bytes;
    if (account->live_bytes > account->peak_live_bytes)
        account->peak_live_bytes = account->live_bytes;
}

static void add_reserved(struct account *account, uint64_t bytes)
{
    account->reserved_bytes += bytes;
    if (account->reserved_bytes > account->peak_reserved_bytes)
        account->peak_reserved_bytes = account->reserved_bytes;
}

static void change_live(const struct block *block, int64_t sign)
{
    struct place *place = place_of(block);
    uint64_t bytes = (uint64_t)sign * block->bytes;
    add_live(&place->account, bytes, (uint64_t)sign);
    add_live(&ledger.total, bytes, (uint64_t)sign);
    if (is_resident(block->kind))
        place->charged_bytes += bytes;
}

static void change_idle(const struct block *block, int64_t sign)
{
    struct account *account = &place_of(block)->account;
    uint64_t bytes = (uint64_t)sign * block_reserved_bytes(block);
    account->idle_bytes += bytes;
    account->idle_blocks += (uint64_t)sign;
    ledger.total.idle_bytes += bytes;
    ledger.total.idle_blocks += (uint64_t)sign;
}

static void change_reserved(const struct block *block, int64_t sign)
{
    struct place *place = place_of(block);
    uint64_t bytes = (uint64_t)sign * block_reserved_bytes(block);
    add_reserved(&place->account, bytes);
    add_reserved(&ledger.total, bytes);
    if (!block_has_node(block) && is_resident(block->kind)) {
        place->unpooled_bytes += bytes;
        place_update_outside(place);
    }
}

static struct tracker_call tracked(const struct block *block, const struct occasion *occasion)
{
    return (struct tracker_call){occasion->stack, block->address,      block->bytes,
                                 occasion->now,   occasion->driver_ns, ledger.total.idle_bytes};
}

static void trace(const char *action, const struct block *block, const void *stream, bool hit)
{
    trace_add(&(struct trace_row){action, block->address, block->bytes, stream, block->kind,
                                  block->device, block->context ? block->context->number : 0,
                                  block->flags, tracker_site_id(&block->entry), hit,
                                  ledger.total.live_bytes, ledger.total.idle_bytes});
}

bool ledger_list(struct block *block)
{
    struct block *stale = blocks_find(block->space, block->address);
    if (stale && stale->state == BLOCK_WAITING)
        blocks_remove(stale); /* its free ends it */
    else if (stale)
        ledger_lost(stale);
    return blocks_add(block);
}

bool ledger_add(struct block *block)
{
    change_reserved(block, 1);
    place_of(block)->taken_since_sample += block_reserved_bytes(block);
    if (block->context)
        block->context->references++;
    return ledger_list(block);
}

void ledger_hand_out(struct block *block, enum block_source source, const struct occasion *occasion)
{
    struct account *account = &place_of(block)->account;
    block->state = BLOCK_LIVE;
    change_live(block, 1);
    account->hits += source == SOURCE_HIT;
    account->misses += source == SOURCE_MISS;
    if (!session.tracking)
        return;
    struct tracker_call call = tracked(block, occasion);
    tracker_allocated(&block->entry, &call, block->kind, block->device, source);
    if (session.tracing)
        trace("allocate", block, occasion->stream, source == SOURCE_HIT);
}

static void end_life(struct block *block, const struct occasion *occasion)
{
    change_live(block, -1);
    if (!session.tracking)
        return;
    struct tracker_call call = tracked(block, occasion);
    tracker_freed(&block->entry, &call);
    if (session.tracing)
        trace("free", block, occasion->stream, false);
}

void ledger_enter_idle(struct block *block)
{
    block->state = BLOCK_IDLE;
    change_idle(block, 1);
}

void ledger_leave_idle(struct block *block)
{
    change_idle(block, -1);
}

void ledger_keep(struct block *block, const struct occasion *occasion)
{
    ledger_enter_idle(block);
    end_life(block, occasion);
}

void ledger_freed(struct block *block, const struct occasion *occasion)
{
    ledger.figures.uncached += session.caching && block_has_node(block);
    end_life(block, occasion);
    ledger_discard(block);
}

void ledger_discard(struct block *block)
{
    blocks_remove(block);
    change_reserved(block, -1);
    if (block_has_node(block) && block->node.cache)
        pool_forget(&block->node);
    if (block->kind == KIND_REGISTERED)
        page_watch_remove(block->registration.watch);
    if (block->context)
        context_unreference(block->context);
    free(block);
}

static void reclaim(struct block *block)
{
    change_live(block, -1);
    if (!session.tracking)
        return;
    struct tracker_call call = tracked(block, &(struct occasion){.now = clock_now()});
    tracker_reclaimed(&block->entry, &call);
    if (session.tracing)
        trace("reclaim", block, NULL, false);
}

void ledger_lost(struct block *block)
{
    if (block->state != BLOCK_IDLE) {
        reclaim(block);
    } else {
        ledger.returned++;
        ledger_leave_idle(block);
        if (block->kind == KIND_REGISTERED)
            registrations_unshelve(block);
    }
    ledger_discard(block);
}

void ledger_describe(struct capture_figures *figures, struct device_figures *devices)
{
    figures->pool = ledger.figures;
    figures->pool.idle_bytes = ledger.total.idle_bytes;
    figures->pool.idle_blocks = ledger.total.idle_blocks;
    figures->pool.peak_reserved_bytes = ledger.total.peak_reserved_bytes;
    figures->objects[OBJECT_CONTEXT] = contexts_count();
    figures->devices = devices;
    for (int device = 0; device < MAX_DEVICES; device++) {
        const struct place *place = &ledger.devices[device];
        uint64_t now = place->unexplained_bytes, first = place->first_unexplained_bytes;
        if (place->known)
            devices[figures->device_count++] = (struct device_figures){
                .device = device,
                .name = place->name,
                .total_bytes = place->pool.limits.total,
                .free_bytes = place->free_bytes,
                .live_bytes = place->account.live_bytes,
                .idle_bytes = place->account.idle_bytes,
                .limit_bytes = place->limit_bytes,
                .unexplained_bytes = now,
                .unexplained_growth_bytes = now > first ? now - first : 0,
            };
    }
}
