/* A bump allocator over a list of chunks; see arena.h. */
#include "tools/base/arena.h"

#include "tracker/utf8.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define uthash_malloc(size) arena_array(arena, 1, size)
#define uthash_free(memory, size) ((void)0)
#include <uthash.h>

enum { CHUNK_BYTES = 64 << 10 };

struct chunk {
    struct chunk *next;
    max_align_t data[];
};

struct table {
    UT_hash_handle hh;
    void *value;
    char key[]; /* followed by a zero */
};

struct arena {
    struct chunk *chunks;
    char *spare;
    size_t spare_bytes, total_bytes;
    struct table *strings;
};

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "cupool: %s\n", reason);
    exit(2);
}

void *must_have(void *memory)
{
    if (!memory)
        give_up("not enough memory to read the input");
    return memory;
}

struct arena *arena_new(void)
{
    return must_have(calloc(1, sizeof(struct arena)));
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    while (arena->chunks) {
        struct chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    free(arena);
}

static void *add_chunk(struct arena *arena, size_t bytes)
{
    struct chunk *chunk = must_have(calloc(1, sizeof *chunk + bytes));
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->data;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    if (count > (ARENA_LIMIT - arena->total_bytes) / size)
        give_up("the input needs more than the limit of 2 GiB of memory");
    size_t bytes = (count * size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    arena->total_bytes += bytes;
    if (bytes > CHUNK_BYTES / 4)
        return add_chunk(arena, bytes);
    if (!arena->spare || bytes > arena->spare_bytes) {
        arena->spare = add_chunk(arena, CHUNK_BYTES);
        arena->spare_bytes = CHUNK_BYTES;
    }
    arena->spare += bytes;
    arena->spare_bytes -= bytes;
    return arena->spare - bytes;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_array(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count & (count - 1)) /* capacities are powers of two */
        return items;
    void *larger = arena_array(arena, count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

static struct table *entry_for(struct arena *arena, struct table **table, const void *key,
                               size_t size)
{
    struct table *entry;
    HASH_FIND(hh, *table, key, size, entry);
    if (!entry) {
        entry = arena_array(arena, 1, sizeof *entry + size + 1);
        memcpy(entry->key, key, size);
        HASH_ADD(hh, *table, key, size, entry);
    }
    return entry;
}

void **table_slot(struct arena *arena, struct table **table, const void *key, size_t size)
{
    return &entry_for(arena, table, key, size)->value;
}

const char *arena_intern(struct arena *arena, const char *text)
{
    struct table *entry = entry_for(arena, &arena->strings, text, strlen(text));
    if (!entry->value) {
        entry->value = entry->key;
        if (!utf8_valid(text)) {
            char *repaired = utf8_repair(must_have(strdup(text)));
            struct table *valid = entry_for(arena, &arena->strings, repaired, strlen(repaired));
            entry->value = valid->key;
            free(repaired);
        }
    }
    return entry->value;
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    const char *result = arena_intern(arena, must_have(text));
    free(text);
    return result;
}
