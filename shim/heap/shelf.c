#include "shim/heap/shelf.h"

#include <stdlib.h>

static uint64_t bit(uint32_t index)
{
    return (uint64_t)1 << index % 64;
}

static uint64_t bits_from(uint64_t word, uint32_t index)
{
    return word & ~(bit(index) - 1);
}

bool shelf_prepare(struct shelf **shelf, uint32_t size_class)
{
    if (!*shelf)
        *shelf = calloc(1, sizeof **shelf);
    if (!*shelf)
        return false;
    struct shelf_group **group = &(*shelf)->groups[size_class / 64];
    if (!*group)
        *group = calloc(1, sizeof **group);
    return *group != NULL;
}

void shelf_destroy(struct shelf *shelf)
{
    for (uint32_t i = 0; shelf && i < SHELF_GROUPS; i++)
        free(shelf->groups[i]);
    free(shelf);
}

void shelf_put(struct shelf *shelf, struct block *block)
{
    uint32_t group_index = block->size_class / 64;
    struct shelf_group *group = shelf->groups[group_index];
    struct block **newest = &group->newest[block->size_class % 64];
    block->shelved = true;
    block->previous = NULL;
    block->next = *newest;
    if (block->next)
        block->next->previous = block;
    *newest = block;
    group->occupied |= bit(block->size_class);
    shelf->occupied[group_index / 64] |= bit(group_index);
}

void shelf_remove(struct shelf *shelf, struct block *block)
{
    block->shelved = false;
    if (block->next)
        block->next->previous = block->previous;
    if (block->previous) {
        block->previous->next = block->next;
        return;
    }
    uint32_t group_index = block->size_class / 64;
    struct shelf_group *group = shelf->groups[group_index];
    group->newest[block->size_class % 64] = block->next;
    if (!block->next)
        group->occupied &= ~bit(block->size_class);
    if (!group->occupied)
        shelf->occupied[group_index / 64] &= ~bit(group_index);
}

struct block *shelf_first_from(const struct shelf *shelf, uint32_t lowest)
{
    const struct shelf_group *group = shelf->groups[lowest / 64];
    uint64_t classes = group ? bits_from(group->occupied, lowest) : 0;
    for (uint32_t next = lowest / 64 + 1; !classes && next < SHELF_GROUPS; next = (next | 63) + 1) {
        uint64_t groups = bits_from(shelf->occupied[next / 64], next);
        if (groups) {
            group = shelf->groups[next / 64 * 64 + (uint32_t)__builtin_ctzll(groups)];
            classes = group->occupied;
        }
    }
    return classes ? group->newest[__builtin_ctzll(classes)] : NULL;
}
