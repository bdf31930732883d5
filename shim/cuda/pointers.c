#include "shim/cuda/pointers.h"

#include "shim/cuda/graph_capture.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/incidents.h"
#include "shim/cuda/kind_registered.h"
#include "shim/cuda/waits.h"
#include "tracker/progress.h"

struct range {
    CUdeviceptr base;
    size_t size;
};

static struct range range_of(uint64_t address)
{
    struct range range = {0};
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *results[] = {&range.base, &range.size};
    if (driver()->cuPointerGetAttributes(2, attributes, results, address) == CUDA_SUCCESS)
        return range;
    ledger_lock();
    const struct block *block = ledger_find_around(address);
    range = (struct range){block ? block->address : address, 0};
    ledger_unlock();
    return range;
}

uint64_t pointer_base(uint64_t address)
{
    return range_of(address).base;
}

/* A record of another size is that of a block freed out of the hooks' sight. */
static struct block *pooled_block(struct range range)
{
    struct block *block = ledger_find(SPACE_POINTER, range.base);
    return block && block->pooled && (!range.size || range.size == block_usable_bytes(block))
               ? block
               : NULL;
}

/* Returns the id of a context whose fence is to be waited out, or 0. */
static unsigned long long expose(struct block *block)
{
    block->exposed = true;
    return !block->past_fence && block->pooled ? block->cache->context->id : 0;
}

/* Without the lock. For memory about to be reached from outside the context, where no fence holds
 * work back. */
static void wait_out_fence(unsigned long long context_id)
{
    struct visit visit;
    ledger_lock();
    const struct context *known = context_by_id(context_id);
    bool fenced = known && known->fenced;
    ledger_unlock();
    struct context *context = fenced ? context_hold_unless_ended(context_id) : NULL;
    if (!context)
        return;
    if (context_visit(context, &visit)) {
        driver()->cuEventSynchronize(context->fence_event);
        context_leave(&visit);
    }
    guard_finish(context);
    context_let_go(context);
}

/* Other threads must wait too, until the first one is through. */
static void pass_fence(unsigned long long context_id, struct range range)
{
    if (!context_id)
        return;
    wait_out_fence(context_id);
    ledger_lock();
    struct block *block = pooled_block(range);
    if (block && block->exposed)
        block->past_fence = true;
    ledger_unlock();
}

struct pointer_view pointer_inspect(const struct call *call, uint64_t address, enum pointer_use use)
{
    struct pointer_view view = {.address = address};
    if (!call_has_blocks(call) || !settings.caching)
        return view;
    registrations_touch(address, 1);
    struct range range = range_of(address);
    if (!range.base)
        return view;
    ledger_lock();
    struct block *block = pooled_block(range);
    if (block &&
        (block->state != BLOCK_LIVE || address - block_start(block) >= block_length(block)))
        view.address = NOWHERE;
    else if (block)
        view = (struct pointer_view){address, block_length(block), block->flags,
                                     block_start(block) - range.base};
    else
        block = ledger_find(SPACE_REGISTERED, range.base);
    bool held = block && view.address == address;
    unsigned long long fenced = held && use == POINTER_IDENTIFY ? expose(block) : 0;
    if (held && use == POINTER_LOCATE && block->pooled && block->cache->context->fenced)
        fenced = block->cache->context->id;
    ledger_unlock();
    pass_fence(fenced, range);
    return view;
}

static void note_copy_by_peer(uint64_t address, CUstream stream)
{
    CUcontext copier = NULL;
    struct range range = range_of(address);
    if (!range.base)
        return;
    driver()->cuStreamGetCtx(stream, &copier);
    ledger_lock();
    struct block *block = pooled_block(range);
    bool foreign = block && block->state == BLOCK_LIVE && block->cache->context->handle != copier;
    unsigned long long fenced = foreign ? expose(block) : 0;
    ledger_unlock();
    pass_fence(fenced, range);
}

static bool is_misused(const struct block *block, struct span span)
{
    uint64_t offset = block ? span.address - block_start(block) : 0;
    return block && block->pooled && span.bytes &&
           (block->state != BLOCK_LIVE || offset >= block_length(block) ||
            span.bytes > block_length(block) - offset);
}

/* A copy takes a host address in no pinned block for pageable memory. That works where the driver's
 * pages are still there: past a block's end, and in the chunk that a small block shared. */
static bool passes_as_pageable(const struct block *block, struct span span)
{
    return kind_is(block->kind, ON_HOST) &&
           (block->state == BLOCK_LIVE ? span.address - block_start(block) >= block_length(block)
                                       : block->capacity <= SMALL_MAX);
}

__attribute__((noinline)) static CUresult refuse(const struct call *call, struct span span,
                                                 bool copy)
{
    struct range range = range_of(span.address);
    struct event event = {.address = span.address, .bytes = span.bytes};
    unsigned long long id;
    CUresult usable = driver()->cuCtxGetId(NULL, &id); /* the context's own error comes first */
    ledger_lock();
    const struct block *block = pooled_block(range);
    bool refused = is_misused(block, span) && !(copy && passes_as_pageable(block, span));
    if (refused) {
        event.type = block->state != BLOCK_LIVE          ? EVENT_USE_AFTER_FREE
                     : span.address < block_start(block) ? EVENT_UNDERFLOW
                                                         : EVENT_OVERFLOW;
        event.device = block->device;
        event.block = block_in_event(block);
    }
    ledger_unlock();
    if (!refused)
        return CUDA_SUCCESS;
    if (usable != CUDA_SUCCESS && usable != CUDA_ERROR_NOT_SUPPORTED)
        return usable;
    event.stack = call_stack(call);
    incident_report(call, CUDA_ERROR_INVALID_VALUE, event);
    return CUDA_ERROR_INVALID_VALUE;
}

/* The index only raises a suspicion, which the driver is then asked to confirm. */
static bool looks_misused(struct span span)
{
    return span.address && is_misused(ledger_find_around(span.address), span);
}

/* A fence holds back no other context, even on its own device. */
static bool other_contexts_may_race(void)
{
    return contexts_span_devices() || (contexts_are_several() && waits_use_fences());
}

static void touch(struct span span, CUstream stream)
{
    if (!span.address)
        return;
    registrations_touch(span.address, span.bytes);
    if (other_contexts_may_race())
        note_copy_by_peer(span.address, stream);
}

CUresult pointers_before_copy(const struct call *call, struct span to, struct span from,
                              CUstream stream)
{
    progress_count_call();
    if (!call_has_blocks(call) || !settings.caching)
        return CUDA_SUCCESS;
    touch(to, stream);
    touch(from, stream);
    ledger_lock();
    bool suspect = looks_misused(to) || looks_misused(from);
    ledger_unlock();
    return suspect ? refuse(call, from, true) ?: refuse(call, to, true) : CUDA_SUCCESS;
}

/* The driver does not check a memset that it captures. */
CUresult pointers_before_memset(const struct call *call, struct span to, CUstream stream)
{
    progress_count_call();
    if (!call_has_blocks(call) || !settings.caching)
        return CUDA_SUCCESS;
    touch(to, stream);
    ledger_lock();
    bool suspect = looks_misused(to);
    ledger_unlock();
    return suspect && !stream_is_capturing(stream) ? refuse(call, to, false) : CUDA_SUCCESS;
}

static bool is_on_a_device(uint64_t address)
{
    const struct block *block = ledger_find_around(address);
    return block && !kind_is(block->kind, ON_HOST);
}

bool pointers_lead_to_host(const struct call *call, uint64_t to, uint64_t from)
{
    if (!call_has_blocks(call))
        return false;
    ledger_lock();
    bool outward = is_on_a_device(from) && !is_on_a_device(to);
    ledger_unlock();
    return outward;
}

void pointers_share_context(CUcontext handle)
{
    for (;;) {
        ledger_lock();
        struct context *context = contexts_first();
        while (context && (context->past_fence || (handle && context->handle != handle)))
            context = context->next;
        unsigned long long id = context ? context->id : 0;
        if (context)
            context->shared = true;
        ledger_unlock();
        if (!id)
            return;
        wait_out_fence(id);
        ledger_lock();
        if ((context = context_by_id(id)))
            context->past_fence = true;
        ledger_unlock();
    }
}

void pointers_all_copied(const struct call *call)
{
    if (!call->active)
        return;
    registrations_touch(0, UINT64_MAX);
    if (other_contexts_may_race())
        pointers_share_context(NULL);
}
