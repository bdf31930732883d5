#include "shim/memory/pointers.h"

#include "shim/driver.h"
#include "shim/memory/registrations.h"
#include "shim/memory/release.h"
#include "shim/memory/waits.h"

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

/* With the lock. A record of another size is that of a block freed out of the hooks' sight. */
static struct block *pooled_block(struct range range)
{
    struct block *block = blocks_find(SPACE_POINTER, range.base);
    if (!block || !block_has_node(block))
        return NULL;
    return !range.size || range.size == pool_usable_bytes(&block->node) ? block : NULL;
}

/* With the lock, which it may let go. */
static void expose(struct block *block)
{
    if (!block->exposed) {
        block->exposed = true;
        wait_out_fence(block->context);
    }
}

struct pointer_view pointer_inspect(const struct call *call, uint64_t address, enum pointer_use use)
{
    struct pointer_view view = {.address = address};
    if (!call->active || !session.caching || session.state != SESSION_RUNNING)
        return view;
    registrations_touch(address, 1);
    struct range range = range_of(address);
    if (!range.base)
        return view;
    ledger_lock();
    struct block *block = pooled_block(range);
    if (block && (block->state != BLOCK_LIVE || address - range.base >= block->bytes)) {
        view.address = NOWHERE;
    } else if (block) {
        view.bytes = block->bytes;
        view.flags = block->flags;
        if (use == POINTER_IDENTIFY)
            expose(block);
    } else if (use == POINTER_IDENTIFY && (block = blocks_find(SPACE_REGISTERED, range.base))) {
        block->exposed = true;
    }
    ledger_unlock();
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
    if (block && block->state == BLOCK_LIVE && block->context->handle != copier)
        expose(block);
    ledger_unlock();
}

void pointer_copied(const struct call *call, uint64_t address, uint64_t bytes, CUstream stream)
{
    if (!call->active || !address)
        return;
    registrations_touch(address, bytes);
    if (ledger.several_devices && session.caching)
        note_copy_by_peer(address, stream);
}

/* With the lock, which it may let go. */
static void share(struct context *context)
{
    if (!context->shared) {
        context->shared = true;
        wait_out_fence(context);
    }
}

void pointers_all_copied(const struct call *call)
{
    if (!call->active)
        return;
    registrations_touch(0, UINT64_MAX);
    if (!ledger.several_devices)
        return;
    ledger_lock();
    for (struct context *context = all_contexts; context; context = context->next)
        share(context);
    ledger_unlock();
}

void pointers_share_context(CUcontext handle)
{
    ledger_lock();
    struct context *context = context_by_handle(handle);
    if (context)
        share(context);
    ledger_unlock();
}
