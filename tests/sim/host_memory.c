/* Pinned and registered host memory. */
#include "tests/sim/block.h"
#include "tests/sim/capture.h"
#include "tests/sim/pins.h"

#include <sys/mman.h>
#include <unistd.h>

#define ALLOC_FLAGS                                                                                \
    (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED)
#define REGISTER_FLAGS                                                                             \
    (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_IOMEMORY |    \
     CU_MEMHOSTREGISTER_READ_ONLY)

#define LARGEST_SMALL_BLOCK ((size_t)1 << 20)

static struct block *add_host_block(struct block description)
{
    description.owner = context_root(context_current());
    description.device = description.owner->device;
    return block_add(description);
}

static void unmap(struct block *block)
{
    munmap(block->source, block->range.size);
}

/* The kernel may offer a range that the program unmapped while it was still registered. */
static void *map_unknown_pages(size_t size, int flags)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED || !block_overlapping((uintptr_t)pages, size))
        return pages;
    void *others = map_unknown_pages(size, flags);
    munmap(pages, size);
    return others;
}

CUresult block_map_host(enum kind kind, size_t size, unsigned flags, struct block **block)
{
    TRY(capture_forbid_unsafe_call());
    if (kind == KIND_PINNED && size / (size_t)getpagesize() > (size_t)sysconf(_SC_PHYS_PAGES))
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *pages = map_unknown_pages(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
    if (pages == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *block = add_host_block((struct block){.range = {(uintptr_t)pages, size},
                                           .kind = kind,
                                           .flags = flags,
                                           .source = pages,
                                           .release = unmap});
    return CUDA_SUCCESS;
}

static struct pinned_chunk *chunk_of(const struct block *block)
{
    return &block->owner->pinned_chunks[!!(block->flags & CU_MEMHOSTALLOC_WRITECOMBINED)];
}

static void leave_chunk(struct block *block)
{
    chunk_of(block)->blocks--;
    unmap(block);
}

/* A small block reports the flags of the first block in its chunk. */
static void join_chunk(struct block *block)
{
    struct pinned_chunk *chunk = chunk_of(block);
    if (chunk->blocks++ == 0)
        chunk->flags = block->flags;
    block->flags = chunk->flags;
    block->release = leave_chunk;
}

static CUresult allocate(void **pointer, size_t size, unsigned flags)
{
    struct block *block = NULL;
    if (!pointer || flags & ~ALLOC_FLAGS)
        return CUDA_ERROR_INVALID_VALUE;
    /* With unified addressing, all pinned memory is mapped. */
    if (size)
        TRY(block_map_host(KIND_PINNED, size, flags | CU_MEMHOSTALLOC_DEVICEMAP, &block));
    if (block && size <= LARGEST_SMALL_BLOCK)
        join_chunk(block);
    *pointer = block ? block->source : NULL;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return allocate(pointer, size, flags);
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return allocate(pointer, size, 0);
}

CUresult cuMemFreeHost(void *pointer)
{
    ENTER(NEEDS_DRIVER);
    if (!pointer)
        return CUDA_SUCCESS;
    struct block *block = block_to_free((uintptr_t)pointer);
    if (!block || block->kind != KIND_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    return block_wait_and_free(block);
}

static void unpin(struct block *block)
{
    pin_destroy(block->source);
}

static bool is_mapped_by_host(char *start, size_t size)
{
    size_t lead = (uintptr_t)start % (size_t)getpagesize();
    return size <= PTRDIFF_MAX && !is_device_address((uintptr_t)start) &&
           msync(start - lead, lead + size, MS_ASYNC) == 0;
}

static CUresult register_range(void *start, size_t size, unsigned flags)
{
    if (!start || !size || flags & ~REGISTER_FLAGS)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(capture_forbid_unsafe_call());
    const struct block *known = block_overlapping((uintptr_t)start, size);
    if (known && known->kind == KIND_REGISTERED)
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if (known || !is_mapped_by_host(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    add_host_block((struct block){.range = {(uintptr_t)start, size},
                                  .kind = KIND_REGISTERED,
                                  .flags = flags | CU_MEMHOSTREGISTER_DEVICEMAP,
                                  .source = pin_create(start, size),
                                  .release = unpin});
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *start, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return register_range(start, size, flags);
}

CUresult cuMemHostRegister_v2(void *start, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return register_range(start, size, flags);
}

CUresult cuMemHostUnregister(void *start)
{
    ENTER(NEEDS_DRIVER);
    struct block *block = block_at((uintptr_t)start);
    if (start && (!block || block->is_dying))
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    if (!block || block->kind != KIND_REGISTERED || block->range.start != (uintptr_t)start)
        return CUDA_ERROR_INVALID_VALUE;
    return block_wait_and_free(block);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    const struct block *block = block_at((uintptr_t)pointer);
    if (!address || flags || !block || !block_is_host(block))
        return CUDA_ERROR_INVALID_VALUE;
    *address = (uintptr_t)pointer;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    ENTER(NEEDS_CONTEXT);
    const struct block *block = block_at((uintptr_t)pointer);
    if (!flags || !block || !block_is_host(block))
        return CUDA_ERROR_INVALID_VALUE;
    *flags = block->flags;
    return CUDA_SUCCESS;
}
