/* Size classes, and a shelf that finds the smallest idle block of a class or above in constant
 * time. Private to the heap. */
#pragma once

#include "shim/heap/block.h"

/* Multiples of 512 up to 4 KiB, 8 per doubling up to 1 MiB, then multiples of 2 MiB. */
#define LINEAR_CLASSES 8U
#define SMALL_CLASSES 72U
#define SHELF_GROUPS 2048U
#define CLASS_COUNT (SHELF_GROUPS * 64)
#define LARGEST_CLASS_SIZE ((CLASS_COUNT - SMALL_CLASSES) * LARGE_GRAIN)

struct shelf_group {
    uint64_t occupied;
    struct block *newest[64];
};

struct shelf {
    uint64_t occupied[SHELF_GROUPS / 64];
    struct shelf_group *groups[SHELF_GROUPS];
};

/* The smallest class that holds `size`, which is from 1 to LARGEST_CLASS_SIZE. */
static inline uint32_t class_above(uint64_t size)
{
    uint64_t last = size - 1;
    if (size > SMALL_MAX)
        return SMALL_CLASSES + (uint32_t)(last / LARGE_GRAIN);
    if (size <= LINEAR_CLASSES * SMALL_GRAIN)
        return (uint32_t)(last / SMALL_GRAIN);
    unsigned doubling = 63U - (unsigned)__builtin_clzll(last);
    return (doubling - 12) * 8 + (uint32_t)(last >> (doubling - 3));
}

static inline uint64_t class_size(uint32_t size_class)
{
    if (size_class >= SMALL_CLASSES)
        return (size_class - SMALL_CLASSES + 1) * LARGE_GRAIN;
    if (size_class < LINEAR_CLASSES)
        return (size_class + 1) * SMALL_GRAIN;
    return (uint64_t)(9 + size_class % 8) << (size_class / 8 + 8);
}

/* Makes room for a class, so that shelf_put cannot fail. False without memory. */
bool shelf_prepare(struct shelf **shelf, uint32_t size_class);
void shelf_destroy(struct shelf *shelf);

void shelf_put(struct shelf *shelf, struct block *block);
void shelf_remove(struct shelf *shelf, struct block *block);

/* The newest block of the lowest occupied class from `lowest` up; or NULL. */
struct block *shelf_first_from(const struct shelf *shelf, uint32_t lowest);

static inline struct block *shelf_newest(const struct shelf *shelf, uint32_t size_class)
{
    const struct shelf_group *group = shelf->groups[size_class / 64];
    return group ? group->newest[size_class % 64] : NULL;
}
