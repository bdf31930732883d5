/* Memory that is freed all at once, and the lists, tables and strings that live in it.
 * Nothing here fails: without memory, or past ARENA_LIMIT, the command ends with status 2. */
#pragma once

#include <stddef.h>

#define ARENA_LIMIT ((size_t)2 << 30)

struct arena;
struct table; /* maps bytes to a pointer; NULL is an empty table */

struct arena *arena_new(void);
void arena_free(struct arena *arena);

/* Zeroed. */
void *arena_array(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);

/* Returns the list with room for one more item. It must have been built by this function alone. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

/* Adds a zeroed item to a list and yields its address, which holds until the next is added. */
#define APPEND(arena, items, count)                                                                \
    ((items) = arena_grow(arena, items, count, sizeof *(items)), &(items)[(count)++])

/* The key's value, which is NULL at first. Keys are compared as bytes: leave no padding in them. */
void **table_slot(struct arena *arena, struct table **table, const void *key, size_t size);

/* Equal strings give the same pointer. Bytes that are not UTF-8 become '?'. */
const char *arena_intern(struct arena *arena, const char *text);
const char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns what an allocator returned, unless that is NULL. */
void *must_have(void *memory);
