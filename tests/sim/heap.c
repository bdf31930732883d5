/* Free extents, binned by length and merged with their neighbours. */
#include "tests/sim/heap.h"
#include "tests/sim/call.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

static size_t bin_of(const struct heap *heap, size_t size)
{
    return MIN(size / heap->unit, HEAP_BINS) - 1;
}

static void shelve(struct heap *heap, struct extent *extent)
{
    size_t bin = bin_of(heap, extent->size);
    DL_PREPEND(heap->bins[bin], extent);
    heap->filled[bin / 64] |= UINT64_C(1) << bin % 64;
    extent->is_free = true;
}

static void unshelve(struct heap *heap, struct extent *extent)
{
    size_t bin = bin_of(heap, extent->size);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the bin holds at least this extent */
    DL_DELETE(heap->bins[bin], extent);
    if (!heap->bins[bin])
        heap->filled[bin / 64] &= ~(UINT64_C(1) << bin % 64);
    extent->is_free = false;
}

struct extent *heap_add(struct heap *heap, uint64_t start, size_t size, void *span)
{
    struct extent *extent = must_allocate(sizeof *extent);
    *extent = (struct extent){.start = start, .size = size, .span = span};
    shelve(heap, extent);
    return extent;
}

static struct extent *best_fit(const struct heap *heap, size_t size)
{
    size_t least = bin_of(heap, size);
    uint64_t wanted = UINT64_MAX << least % 64;
    for (size_t word = least / 64; word < HEAP_BINS / 64; word++, wanted = UINT64_MAX) {
        uint64_t filled = heap->filled[word] & wanted;
        if (!filled)
            continue;
        struct extent *extent = heap->bins[word * 64 + (size_t)__builtin_ctzll(filled)];
        while (extent && extent->size < size)
            extent = extent->next;
        return extent;
    }
    return NULL;
}

struct extent *heap_take(struct heap *heap, size_t size)
{
    struct extent *extent = best_fit(heap, size);
    if (!extent)
        return NULL;
    unshelve(heap, extent);
    if (extent->size > size) {
        struct extent *rest =
            heap_add(heap, extent->start + size, extent->size - size, extent->span);
        rest->below = extent;
        rest->above = extent->above;
        if (rest->above)
            rest->above->below = rest;
        extent->above = rest;
        extent->size = size;
    }
    return extent;
}

static void absorb_above(struct extent *extent)
{
    struct extent *above = extent->above;
    extent->size += above->size;
    extent->above = above->above;
    if (extent->above)
        extent->above->below = extent;
    free(above);
}

struct extent *heap_give(struct heap *heap, struct extent *extent)
{
    if (extent->above && extent->above->is_free) {
        unshelve(heap, extent->above);
        absorb_above(extent);
    }
    if (extent->below && extent->below->is_free) {
        extent = extent->below;
        unshelve(heap, extent);
        absorb_above(extent);
    }
    shelve(heap, extent);
    return extent;
}

void heap_remove(struct heap *heap, struct extent *whole)
{
    unshelve(heap, whole);
    free(whole);
}
