#include "tracker/sites.h"

#include "tracker/sources.h"

#include <stdlib.h>

#define CHUNK_SITES 256
#define MAX_CHUNKS 2048

/* The first chunk is static, and keeps room for the sites of last resort. */
static struct site first_chunk[CHUNK_SITES];
static struct site *chunks[MAX_CHUNKS] = {first_chunk};
static struct site *last_resort[MAX_SOURCES][KIND_COUNT];
_Static_assert((int)OBJECT_TYPE_COUNT <= (int)KIND_COUNT, "a type stands in for a kind");
static uint32_t count;

uint32_t sites_count(void)
{
    return count;
}

struct site *sites_get(uint32_t id)
{
    return &chunks[id / CHUNK_SITES][id % CHUNK_SITES];
}

static bool has_room_up_to(uint32_t id)
{
    uint32_t chunk = id / CHUNK_SITES;
    if (chunk < MAX_CHUNKS && !chunks[chunk])
        chunks[chunk] = calloc(CHUNK_SITES, sizeof(struct site));
    return chunk < MAX_CHUNKS && chunks[chunk];
}

static struct site *append(uint32_t stack, struct site_key key)
{
    struct site *site = sites_get(count);
    *site = (struct site){.id = count++, .stack = stack, .key = key};
    return site;
}

__attribute__((noinline)) struct site *sites_create(struct stack *stack, struct site_key key)
{
    if (!has_room_up_to(count + MAX_SOURCES * KIND_COUNT)) {
        struct site **site = &last_resort[key.source][key.kind];
        return *site ? *site : (*site = append(0, key));
    }
    struct site *site = append(stack->id, key);
    site->sibling = stack->sites;
    stack->sites = site;
    return site;
}
