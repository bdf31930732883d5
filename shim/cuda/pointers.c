#include "shim/cuda/pointers.h"

#include "shim/cuda/kind_registered.h"
#include "shim/cuda/waits.h"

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
    if (driver()->cuPointerGetAttributes(2, attributes, results, address) != CUDA_SUCCESS)
        return (struct range){address, 0}; /* a block is still found by its start */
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
    bool first_time = !block->exposed;
    block->exposed = true;
    return first_time && block->pooled ? block->cache->context->id : 0;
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
    if (block && (block->state != BLOCK_LIVE || address - range.base >= block->bytes))
        view.address = NOWHERE;
    else if (block)
        view = (struct pointer_view){address, block->bytes, block->flags};
    else
        block = ledger_find(SPACE_REGISTERED, range.base);
    unsigned long long fenced =
        block && view.address == address && use == POINTER_IDENTIFY ? expose(block) : 0;
    ledger_unlock();
    if (fenced)
        wait_out_fence(fenced);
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
    if (fenced)
        wait_out_fence(fenced);
}

void pointer_copied(const struct call *call, uint64_t address, uint64_t bytes, CUstream stream)
{
    if (!call->active || !address)
        return;
    registrations_touch(address, bytes);
    if (contexts_span_devices() && settings.caching)
        note_copy_by_peer(address, stream);
}

void pointers_share_context(CUcontext handle)
{
    for (;;) {
        ledger_lock();
        struct context *context = contexts_first();
        while (context && (context->shared || (handle && context->handle != handle)))
            context = context->next;
        unsigned long long id = context ? context->id : 0;
        if (context)
            context->shared = true;
        ledger_unlock();
        if (!id)
            return;
        wait_out_fence(id);
    }
}

void pointers_all_copied(const struct call *call)
{
    if (!call->active)
        return;
    registrations_touch(0, UINT64_MAX);
    if (contexts_span_devices())
        pointers_share_context(NULL);
}
