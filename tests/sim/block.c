/* The tree of all blocks, by address, and their end. */
#include "tests/sim/block.h"
#include "tests/sim/capture.h"

#include <search.h>
#include <utlist.h>

static void *tree;

int range_compare(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < b->size ? 0 : 1;
}

struct block *block_add(struct block description)
{
    static unsigned long long last_id;
    struct block *block = must_allocate(sizeof *block);
    *block = description;
    block->id = ++last_id;
    struct block **entry = tsearch(block, &tree, range_compare);
    if (!entry || *entry != block)
        die("cannot go on", "a new block could not be recorded");
    if (block->owner)
        DL_APPEND(block->owner->blocks, block);
    return block;
}

void block_free(struct block *block)
{
    tdelete(block, &tree, range_compare);
    if (block->owner)
        DL_DELETE(block->owner->blocks, block);
    block->release(block);
    free(block);
}

struct block *block_overlapping(CUdeviceptr start, size_t size)
{
    struct block **entry = tfind(&(struct range){start, size}, &tree, range_compare);
    return entry ? *entry : NULL;
}

struct block *block_at(CUdeviceptr address)
{
    return block_overlapping(address, 1);
}

struct block *block_to_free(CUdeviceptr start)
{
    struct block *block = block_at(start);
    return block && block->range.start == start && !block->is_dying ? block : NULL;
}

struct block_name block_name(const struct block *block)
{
    return (struct block_name){block->range.start, block->id};
}

void block_free_named(struct block_name name)
{
    struct block *block = block_at(name.start);
    if (block && block->id == name.id)
        block_free(block);
}

CUresult block_wait_and_free(struct block *block)
{
    struct context *owner = block->owner;
    TRY(capture_forbid_unsafe_call());
    if (owner && queue_is_busy(owner)) {
        struct block_name name = block_name(block);
        block->is_dying = true;
        owner->frees_waiting++;
        queue_wait_for_context(owner);
        owner->frees_waiting--;
        call_wake();
        block = block_at(name.start);
        if (!block || block->id != name.id)
            return CUDA_SUCCESS;
        block->is_dying = false;
    }
    if (owner)
        TRY(owner->error);
    block_free(block);
    return CUDA_SUCCESS;
}

bool block_is_host(const struct block *block)
{
    return block->kind == KIND_PINNED || block->kind == KIND_REGISTERED;
}

bool block_is_freeable(const struct block *block)
{
    return block->kind == KIND_DEVICE || block->kind == KIND_ASYNC || block->kind == KIND_MANAGED;
}
