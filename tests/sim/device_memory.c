/* Plain, pitched and managed allocations, and cuMemFree. */
#include "tests/sim/block.h"
#include "tests/sim/capture.h"

static void give_back(struct block *block)
{
    arena_give(block->source);
}

CUresult block_allocate(struct arena *arena, struct context *owner, enum kind kind, size_t size,
                        struct block **block)
{
    struct extent *extent;
    TRY(arena_take(arena, size, &extent));
    struct segment *segment = extent->span;
    *block = block_add((struct block){.range = {extent->start, size},
                                      .kind = kind,
                                      .device = arena->device,
                                      .owner = owner,
                                      .storage = &segment->storage,
                                      .offset = extent->start - segment->addresses->start,
                                      .source = extent,
                                      .release = give_back});
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address, size_t size)
{
    struct context *owner = context_root(context_current());
    struct block *block;
    if (!address || !size)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(capture_forbid_unsafe_call());
    TRY(block_allocate(&owner->arena, owner, KIND_DEVICE, size, &block));
    *address = block->range.start;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return allocate(address, size);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                            unsigned element_size)
{
    ENTER(NEEDS_CONTEXT);
    size_t row = round_up(width, BLOCK_ALIGNMENT), size;
    if (!pitch || (element_size != 4 && element_size != 8 && element_size != 16))
        return CUDA_ERROR_INVALID_VALUE;
    if (row < width || __builtin_mul_overflow(row, height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(allocate(address, size));
    *pitch = row;
    return CUDA_SUCCESS;
}

/* Managed memory stays on the host, so it may exceed the device. */
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    struct block *block;
    if (!address || !size || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(block_map_host(KIND_MANAGED, size, flags, &block));
    *address = block->range.start;
    return CUDA_SUCCESS;
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)stream, (void)size, (void)flags;
    const struct block *block = block_at(address);
    return block && block->kind == KIND_MANAGED ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER(NEEDS_DRIVER);
    if (!address)
        return CUDA_SUCCESS;
    struct block *block = block_to_free(address);
    if (!block || !block_is_freeable(block))
        return CUDA_ERROR_INVALID_VALUE;
    return block_wait_and_free(block);
}
