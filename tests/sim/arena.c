/* Small blocks share segments of 2 MiB; a large one has its own. A new segment holds zeros, and a
 * place reused within an old one holds what it did. */
#include "tests/sim/arena.h"
#include "tests/sim/context.h"

#include <stdlib.h>
#include <utlist.h>

#define LARGEST_SMALL_BLOCK MiB

void arena_init(struct arena *arena, CUdevice device, bool keeps)
{
    arena->device = device;
    arena->keeps = keeps;
    arena->heap.unit = BLOCK_ALIGNMENT;
}

static CUresult add_segment(struct arena *arena, size_t size, bool carved, struct segment **added)
{
    TRY(device_charge(arena->device, size));
    struct extent *addresses = addresses_take(size);
    if (!addresses) {
        device_refund(arena->device, size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *added = must_allocate(sizeof **added);
    **added = (struct segment){.arena = arena,
                               .addresses = addresses,
                               .is_carved = carved,
                               .storage = {.size = size, .fd = -1}};
    arena->reserved += size;
    return CUDA_SUCCESS;
}

static void remove_segment(struct segment *segment)
{
    segment->arena->reserved -= segment->storage.size;
    device_refund(segment->arena->device, segment->storage.size);
    addresses_give(segment->addresses);
    storage_release(&segment->storage);
    free(segment);
}

static CUresult carve(struct arena *arena, size_t size, struct extent **extent)
{
    struct segment *segment;
    while (!(*extent = heap_take(&arena->heap, size))) {
        if (round_up(size, GRANULE) > device_free(arena->device))
            arena_trim(arena, 0);
        TRY(add_segment(arena, round_up(size, GRANULE), true, &segment));
        heap_add(&arena->heap, segment->addresses->start, segment->storage.size, segment);
    }
    segment = (*extent)->span;
    if (segment->vacant) {
        DL_DELETE(arena->vacant, segment);
        segment->vacant = NULL;
    }
    return CUDA_SUCCESS;
}

CUresult arena_take(struct arena *arena, size_t size, struct extent **extent)
{
    if (size > settings.memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    size = round_up(size, BLOCK_ALIGNMENT);
    if (arena->keeps || size <= LARGEST_SMALL_BLOCK) {
        TRY(carve(arena, size, extent));
    } else {
        struct segment *segment;
        TRY(add_segment(arena, round_up(size, GRANULE), false, &segment));
        *extent = must_allocate(sizeof **extent);
        **extent =
            (struct extent){.start = segment->addresses->start, .size = size, .span = segment};
    }
    arena->used += size;
    return CUDA_SUCCESS;
}

void arena_give(struct extent *extent)
{
    struct segment *segment = extent->span;
    struct arena *arena = segment->arena;
    arena->used -= extent->size;
    if (!segment->is_carved) {
        free(extent);
        remove_segment(segment);
        return;
    }
    extent = heap_give(&arena->heap, extent);
    if (extent->size < segment->storage.size)
        return;
    segment->vacant = extent;
    DL_APPEND(arena->vacant, segment);
    if (!arena->keeps)
        arena_trim(arena, 0);
}

void arena_trim(struct arena *arena, size_t keep)
{
    while (arena->vacant && arena->reserved > keep) {
        struct segment *segment = arena->vacant;
        DL_DELETE(arena->vacant, segment);
        heap_remove(&arena->heap, segment->vacant);
        remove_segment(segment);
    }
}
