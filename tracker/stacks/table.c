/* Items lie in chunks and are named by 32-bit handles. A slot of the index then holds both hash and
 * handle in one word, and a lookup in a cold table costs two cache misses: slot and item. */
#include "tracker/stacks/table.h"

#include <pthread.h>
#include <stdlib.h>

#include "tracker/stacks/stacks.h"

enum { CHUNK_BYTES = 256 << 10, ITEM_ALIGNMENT = 8, FIRST_SLOTS = 256, CACHE_LINE = 64 };

/* Open addressing, at most half full. */
struct table_index {
    struct table_index *outgrown; /* kept, since a reader may still be in it */
    uint32_t mask;
    _Atomic uint64_t slots[]; /* hash << 32 | handle; 0 if empty */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *chunks[STACKS_MAX_RECORD_BYTES / CHUNK_BYTES];
/* A handle is a byte position in the chunks laid end to end; 0 is none. */
static uint32_t next_handle = ITEM_ALIGNMENT;

static void *item_at(uint32_t handle)
{
    return chunks[handle / CHUNK_BYTES] + handle % CHUNK_BYTES;
}

static uint32_t allocate_item(size_t size)
{
    if (size > CHUNK_BYTES)
        return 0;
    size = (size + ITEM_ALIGNMENT - 1) / ITEM_ALIGNMENT * ITEM_ALIGNMENT;
    uint32_t handle = next_handle, room = CHUNK_BYTES - handle % CHUNK_BYTES;
    if (size > room)
        handle += room;
    if (handle >= STACKS_MAX_RECORD_BYTES)
        return 0;
    char **chunk = &chunks[handle / CHUNK_BYTES];
    if (!*chunk && !(*chunk = calloc(1, CHUNK_BYTES)))
        return 0;
    next_handle = handle + (uint32_t)size;
    return handle;
}

static void insert(struct table_index *index, uint64_t slot)
{
    uint32_t at = (slot >> 32) & index->mask;
    while (atomic_load_explicit(&index->slots[at], memory_order_relaxed))
        at = (at + 1) & index->mask;
    atomic_store_explicit(&index->slots[at], slot, memory_order_release);
}

static struct table_index *index_with_room(struct table *table)
{
    struct table_index *old = table->index;
    uint32_t old_slots = old ? old->mask + 1 : 0;
    if (table->count < old_slots / 2)
        return old;

    uint32_t slots = old ? 2 * old_slots : FIRST_SLOTS;
    struct table_index *index = calloc(1, sizeof *index + slots * sizeof index->slots[0]);
    if (!index)
        return NULL;
    index->outgrown = old;
    index->mask = slots - 1;
    for (uint32_t at = 0; at < old_slots; at++) {
        uint64_t slot = old->slots[at];
        if (slot)
            insert(index, slot);
    }
    table->index = index;
    return index;
}

static void *add(struct table *table, uint32_t hash, const void *key, size_t size)
{
    uint32_t id = table->count;
    if (id == table->limit)
        return NULL;
    uint32_t **page = &table->pages[id / TABLE_PAGE_ITEMS];
    if (!*page && !(*page = calloc(TABLE_PAGE_ITEMS, sizeof **page)))
        return NULL;
    struct table_index *index = index_with_room(table);
    uint32_t handle = index ? allocate_item(size) : 0;
    if (!handle)
        return NULL;

    table->fill(item_at(handle), id, key);
    (*page)[id % TABLE_PAGE_ITEMS] = handle;
    /* Counted before it can be found, and so before anything can refer to it. */
    table->count = id + 1;
    insert(index, (uint64_t)hash << 32 | handle);
    return item_at(handle);
}

void *table_find(struct table *table, uint32_t hash, const void *key)
{
    struct table_index *index = atomic_load_explicit(&table->index, memory_order_acquire);
    if (!index)
        return NULL;
    for (uint32_t at = hash & index->mask;; at = (at + 1) & index->mask) {
        uint64_t slot = atomic_load_explicit(&index->slots[at], memory_order_acquire);
        if (!slot)
            return NULL;
        if (slot >> 32 != hash)
            continue;
        char *item = item_at((uint32_t)slot);
        __builtin_prefetch(item + CACHE_LINE); /* a stack's frames, along with its header */
        if (table->matches(item, key))
            return item;
    }
}

void *table_intern(struct table *table, uint32_t hash, const void *key, size_t size)
{
    void *item = table_find(table, hash, key);
    if (item || table_count(table) == table->limit)
        return item;

    pthread_mutex_lock(&lock);
    item = table_find(table, hash, key);
    if (!item)
        item = add(table, hash, key, size);
    pthread_mutex_unlock(&lock);
    return item;
}

uint32_t table_count(struct table *table)
{
    return atomic_load_explicit(&table->count, memory_order_acquire);
}

void *table_item(const struct table *table, uint32_t id)
{
    return item_at(table->pages[id / TABLE_PAGE_ITEMS][id % TABLE_PAGE_ITEMS]);
}
