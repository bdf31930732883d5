#include "shim/cuda/release.h"

#include "shim/cuda/eviction.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/incidents.h"
#include "shim/cuda/kind.h"
#include "shim/cuda/kind_registered.h"
#include "shim/cuda/pointers.h"
#include "shim/cuda/waits.h"
#include "shim/output/recorder.h"

/* What the driver's free waits for across devices is unknown, so whatever another device can reach
 * is left to it. */
static bool may_keep(const struct block *block)
{
    const struct context *context = block->cache->context;
    const struct kind *kind = kind_of(block->kind);
    return heap_may_keep(block) && context_can_cache(context) && !flush_is_under_way() &&
           !(kind_is(block->kind, ON_HOST) ? contexts_span_devices() : context->shared) &&
           (!kind->may_keep || kind->may_keep(block));
}

/* Sets r->block if the program may free it, and begins a wait if it is to be kept. */
static struct wait claim(struct release *r)
{
    struct wait wait = {0};
    ledger_lock();
    struct block *block =
        ledger_find(kind_space((enum memory_kind)__builtin_ctz(r->kinds)), r->address);
    if (block && block->state != BLOCK_LIVE) {
        r->address = NOWHERE;
    } else if (block && r->kinds & KIND_BIT(block->kind)) {
        r->block = block;
        if (block->for_framework)
            heap_framework_gives(block, eviction_clock());
        if (!r->stream_ordered && may_keep(block) && context_hold(block->cache->context)) {
            block->state = BLOCK_FREEING;
            site_prefetch(block->entry.site); /* there is a wait to sit out */
            wait = wait_begin(block->cache->context, kind_of(block->kind)->may_fence);
        } else {
            ledger_unlist(block);
        }
    }
    ledger_unlock();
    return wait;
}

/* False if the driver must free the block after all. */
static bool keep_after_wait(struct release *r, struct wait wait)
{
    struct block *block = r->block;
    bool (*is_worth_keeping)(const struct block *) = kind_of(block->kind)->is_worth_keeping;
    r->wait_result = wait_run(&wait);
    bool worthwhile =
        r->wait_result == CUDA_SUCCESS && (!is_worth_keeping || is_worth_keeping(block)) &&
        (!block->guarded ||
         guard_paint_over(r->call, r->record.stack, wait.context, block->address, wait.fence));
    ledger_lock();
    wait_end(&wait, r->wait_result);
    bool kept = worthwhile && block->listed && !flush_is_under_way();
    if (kept) {
        ledger_keep(block, eviction_clock(), &r->record);
    } else {
        block->state = BLOCK_LIVE;
        ledger_unlist(block);
    }
    bool due = kept && eviction_is_due(wait.context);
    if (!due)
        context_unhold(wait.context);
    ledger_unlock();
    if (due)
        evict_after_free(wait.context);
    return kept;
}

/* The driver's free is about to wait, so the last check may as well see what is still running. */
__attribute__((noinline)) static void stop_guarding(const struct release *r)
{
    ledger_lock();
    unsigned long long id = r->block->cache->context ? r->block->cache->context->id : 0;
    ledger_unlock();
    struct context *context = context_hold_unless_ended(id);
    if (!context)
        return;
    ledger_lock();
    bool may_wait = !r->stream_ordered && context_can_cache(context);
    ledger_unlock();
    if (may_wait)
        wait_for_context(context);
    guard_forget(r->call, context, r->block->address);
    context_let_go(context);
}

bool release_begin(struct release *r)
{
    if (!call_has_blocks(r->call) || !r->address)
        return true;
    r->given_address = r->address;
    r->record = (struct call_record){call_stack(r->call), now_if_tracking(), 0, r->stream};
    if (settings.guarding)
        r->address = guard_block_address(r->kinds, r->address);
    struct wait wait = claim(r);
    if (wait.context && keep_after_wait(r, wait))
        return false;
    if (r->block && r->block->guarded)
        stop_guarding(r);
    if (!r->block && r->address != NOWHERE && r->kinds == KIND_BIT(KIND_REGISTERED))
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
                          .stack = r->record.stack,
                          .address = r->given_address,
                          .device = -1};
    uint64_t base = pointer_base(r->given_address);
    ledger_lock();
    const struct block *block = ledger_find(SPACE_POINTER, base);
    if (!block)
        block = ledger_find(SPACE_REGISTERED, base);
    if (block && block->state == BLOCK_LIVE)
        event.block = block_in_event(block);
    ledger_unlock();
    incident_report(r->call, r->result, event);
}

/* The error of a failed kernel comes back from every later call, the forwarded free included. */
static bool is_sticky(const struct release *r)
{
    return r->result == r->wait_result && r->result != CUDA_ERROR_NOT_PERMITTED;
}

static void finish_known(struct release *r)
{
    struct block *block = r->block;
    uint64_t now = now_if_tracking();
    r->record.driver_ns = now > r->record.now ? now - r->record.now : 1;
    bool freed = was_freed(r->result);
    struct event event = {.type = EVENT_FAILED_FREE,
                          .stack = r->record.stack,
                          .address = block_start(block),
                          .bytes = block_length(block),
                          .device = block->device,
                          .block = block_in_event(block)};
    ledger_lock();
    /* The program expects this call to wait, and a context may have no other kind of free. */
    struct context *waited_for =
        r->result == CUDA_SUCCESS && !r->stream_ordered ? block->cache->context : NULL;
    if (waited_for)
        waited_for->failing = false;
    if (freed)
        ledger_freed(block, &r->record);
    else
        ledger_relist(block, now);
    bool due =
        context_can_cache(waited_for) && eviction_is_due(waited_for) && context_hold(waited_for);
    ledger_unlock();
    if (due)
        evict_after_free(waited_for);
    if (!freed && is_sticky(r))
        recorder_add_notice("A context has a sticky error, as after a failed kernel. Its blocks "
                            "can no longer be freed or cached.");
    if (!freed && settings.tracking)
        incident_report(r->call, r->result, event);
}

__attribute__((noinline)) CUresult release_finish(struct release *r, CUresult result)
{
    r->result = result;
    if (r->block)
        finish_known(r);
    else if (r->record.stack && blames_the_address(r->result))
        report_invalid_free(r);
    return result;
}
