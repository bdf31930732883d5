#include "shim/memory/release.h"

#include "shim/memory/eviction.h"
#include "shim/memory/pointers.h"
#include "shim/memory/registrations.h"
#include "shim/memory/waits.h"
#include "shim/output/incidents.h"
#include "shim/system/clock.h"

/* What the driver's free waits for across devices is unknown, so whatever another device can reach
 * is left to it. */
static bool may_keep(const struct block *block)
{
    const struct context *context = block->context;
    if (!context || !context_is_calm(context) || block->exposed || ledger.flushes ||
        (block->on_host ? ledger.several_devices : context->shared))
        return false;
    if (block->kind == KIND_REGISTERED)
        return registrations_may_keep(block);
    return block_has_node(block) && pool_may_keep(&block->node);
}

static void shelve(struct block *block, const struct occasion *occasion)
{
    if (block->kind == KIND_REGISTERED)
        registrations_shelve(block);
    else
        pool_release(&block->node, atomic_load_explicit(&ledger.coarse_now, memory_order_relaxed));
    ledger_keep(block, occasion);
}

/* With the lock, which it lets go meanwhile. False if the driver must free the block after all. */
static bool try_to_keep(struct block *block, const struct occasion *occasion)
{
    struct context *context = block->context;
    if (!may_keep(block) || !context_hold(context))
        return false;
    block->state = BLOCK_WAITING;
    if (session.tracking)
        tracker_expect_free(&block->entry);
    bool fence = session.fencing && block->kind == KIND_DEVICE && context->event;
    CUresult result = fence ? fence_context(context) : wait_for_context(context);
    bool kept = result == CUDA_SUCCESS && block->listed && !ledger.flushes;
    if (kept) {
        shelve(block, occasion);
        evict_due(context);
    } else {
        block->state = BLOCK_LIVE;
    }
    context_unhold(context);
    return kept;
}

static bool begin(struct release *r)
{
    r->forwarded = true;
    if (!r->call->active || !r->address || session.state != SESSION_RUNNING)
        return true;
    r->given_address = r->address;
    r->occasion = (struct occasion){call_stack(r->call), now_if_tracking(), 0, r->stream};
    ledger_lock();
    struct block *block =
        blocks_find(space_of((enum memory_kind)__builtin_ctz(r->kinds)), r->address);
    if (block && block->state != BLOCK_LIVE) {
        r->address = NOWHERE;
    } else if (block && r->kinds & KIND_BIT(block->kind)) {
        if (!r->stream_ordered && try_to_keep(block, &r->occasion)) {
            ledger_unlock();
            r->result = CUDA_SUCCESS;
            return false;
        }
        /* Off the table first: the driver may hand the address to another thread at once. */
        blocks_remove(block);
        r->block = block;
    }
    ledger_unlock();
    if (!block && r->kinds == KIND_BIT(KIND_REGISTERED))
        registrations_touch(r->address, 1);
    return true;
}

static bool blames_the_address(CUresult result)
{
    return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_HANDLE ||
           result == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

static void report_invalid_free(const struct release *r)
{
    struct event event = {.type = EVENT_INVALID_FREE,
                          .stack = r->occasion.stack,
                          .address = r->given_address,
                          .device = -1};
    uint64_t base = pointer_base(r->given_address);
    ledger_lock();
    const struct block *block = blocks_find(SPACE_POINTER, base);
    if (!block)
        block = blocks_find(SPACE_REGISTERED, base);
    if (block && block->state == BLOCK_LIVE)
        event.block = block_in_event(block);
    ledger_unlock();
    incident_report(r->call, r->result, event);
}

static void finish_known(struct release *r)
{
    struct block *block = r->block;
    if (session.tracking) {
        uint64_t now = clock_now();
        r->occasion.driver_ns = now > r->occasion.now ? now - r->occasion.now : 1;
    }
    bool freed = was_freed(r->result);
    struct event event = {.type = EVENT_FAILED_FREE,
                          .stack = r->occasion.stack,
                          .address = block->address,
                          .bytes = block->bytes,
                          .device = block->device,
                          .block = block_in_event(block)};
    ledger_lock();
    struct context *context = block->context;
    /* The program expects this call to wait, and a context may have no other kind of free. */
    bool waited = r->result == CUDA_SUCCESS && !r->stream_ordered && context &&
                  context_is_calm(context) && context_hold(context);
    if (freed)
        ledger_freed(block, &r->occasion);
    else if ((block->context && block->context->dead) || !ledger_list(block))
        ledger_lost(block);
    if (waited) {
        evict_due(context);
        context_unhold(context);
    }
    ledger_unlock();
    if (!freed && session.tracking)
        incident_report(r->call, r->result, event);
}

static __attribute__((noinline)) void finish(struct release *r)
{
    if (r->block)
        finish_known(r);
    else if (r->occasion.stack && blames_the_address(r->result))
        report_invalid_free(r);
}

bool release_pending(struct release *release)
{
    if (!release->forwarded)
        return begin(release);
    finish(release);
    return false;
}
