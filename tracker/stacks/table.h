/* Interning tables: items are added once and never move or go away, so finding one takes no lock.
 * Adding takes the one lock that all tables share, under which only calloc is called. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TABLE_PAGE_ITEMS = 4096, TABLE_MAX_ITEMS = 1 << 20 };

struct table {
    uint32_t limit; /* on the count; at most TABLE_MAX_ITEMS */
    bool (*matches)(const void *item, const void *key);
    void (*fill)(void *item, uint32_t id, const void *key);

    _Atomic uint32_t count;
    struct table_index *_Atomic index;                   /* by hash */
    uint32_t *pages[TABLE_MAX_ITEMS / TABLE_PAGE_ITEMS]; /* by id */
};

/* The item that matches `key`, or NULL. */
void *table_find(struct table *table, uint32_t hash, const void *key);

/* The item that matches `key`, made of `size` zeroed bytes and filled if there was none.
 * NULL past the limits or without memory. */
void *table_intern(struct table *table, uint32_t hash, const void *key, size_t size);

uint32_t table_count(struct table *table);

/* `id` must be below a count that the caller has read. */
void *table_item(const struct table *table, uint32_t id);
