/* Finds which of many address ranges holds an address: for symbols, DWARF units and functions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value; /* among ranges with one start, the highest value wins */
};

struct ranges {
    struct range *items;
    size_t count;
};

/* Call once all are added, and before ranges_find. */
void ranges_sort(struct ranges *ranges);
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
