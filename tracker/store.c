#include "tracker/store.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 256 << 10, CACHE_LINE = 64 };

static struct {
    char *next, *end;
    bool given;
    void *chunks; /* each begins with the address of the one before, for leak checkers */
} store;

static bool add_chunk(size_t size)
{
    size += CACHE_LINE + CHUNK_BYTES;
    void **chunk = store.given ? NULL : calloc(1, size);
    if (!chunk)
        return false;
    *chunk = store.chunks;
    store.chunks = chunk;
    store.next = (char *)(chunk + 1);
    store.end = (char *)chunk + size;
    return true;
}

void *store_take(size_t size)
{
    size_t alignment = size % CACHE_LINE ? sizeof(uint64_t) : CACHE_LINE;
    if (size + alignment > (size_t)(store.end - store.next) && !add_chunk(size))
        return NULL;
    char *taken = store.next + (-(uintptr_t)store.next & (alignment - 1));
    store.next = taken + size;
    return taken;
}

void store_use(void *start, size_t size)
{
    store.next = start;
    store.end = store.next + size;
    store.given = true;
}
