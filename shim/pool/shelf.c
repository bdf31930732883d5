#include "shim/pool/shelf.h"

#include <stdlib.h>

static uint64_t bit(uint32_t index)
{
    return (uint64_t)1 << index % 64;
}

static uint64_t bits_from(uint64_t word, uint32_t index)
{
    return word & ~(bit(index) - 1);
}

bool shelf_prepare(struct pool_shelf **shelf, uint32_t size_class)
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

void shelf_destroy(struct pool_shelf *shelf)
{
    for (uint32_t i = 0; shelf && i < SHELF_GROUPS; i++)
        free(shelf->groups[i]);
    free(shelf);
}

void shelf_put(struct pool_shelf *shelf, struct pool_node *node)
{
    uint32_t group_index = node->size_class / 64;
    struct shelf_group *group = shelf->groups[group_index];
    struct pool_node **newest = &group->newest[node->size_class % 64];
    node->previous = NULL;
    node->next = *newest;
    if (node->next)
        node->next->previous = node;
    *newest = node;
    group->occupied |= bit(node->size_class);
    shelf->occupied[group_index / 64] |= bit(group_index);
}

void shelf_remove(struct pool_shelf *shelf, struct pool_node *node)
{
    if (node->next)
        node->next->previous = node->previous;
    if (node->previous) {
        node->previous->next = node->next;
        return;
    }
    uint32_t group_index = node->size_class / 64;
    struct shelf_group *group = shelf->groups[group_index];
    group->newest[node->size_class % 64] = node->next;
    if (!node->next)
        group->occupied &= ~bit(node->size_class);
    if (!group->occupied)
        shelf->occupied[group_index / 64] &= ~bit(group_index);
}

struct pool_node *shelf_first_from(const struct pool_shelf *shelf, uint32_t lowest)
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
