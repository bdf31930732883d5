/* Best-fit allocation of address ranges, in constant time. It hands out both the device's address
 * space and the inside of the chunks that small blocks share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A bin for each length in units; the last one takes all that are longer. */
#define HEAP_BINS 4096

struct extent {
    uint64_t start, size;
    bool is_free;
    void *span;                   /* what heap_add was told that it lies in */
    struct extent *below, *above; /* its neighbours in that span */
    struct extent *prev, *next;   /* in its bin */
};

struct heap {
    size_t unit;
    uint64_t filled[HEAP_BINS / 64];
    struct extent *bins[HEAP_BINS];
};

/* Sizes are multiples of the unit. */
struct extent *heap_add(struct heap *heap, uint64_t start, size_t size, void *span);
struct extent *heap_take(struct heap *heap, size_t size);
/* Returns the free extent that it became part of. */
struct extent *heap_give(struct heap *heap, struct extent *extent);
/* Takes away a span, given as its one free extent. */
void heap_remove(struct heap *heap, struct extent *whole);
