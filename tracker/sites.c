#include "tracker/sites.h"

#include "tracker/sources.h"
#include "tracker/stack_copies.h"
#include "tracker/store.h"
#include <stdatomic.h>

static struct sites own_sites;
struct sites *site_table = &own_sites;
static struct site *last_resort[MAX_SOURCES][KIND_COUNT];
_Static_assert((int)OBJECT_TYPE_COUNT <= (int)KIND_COUNT, "a type stands in for a kind");

uint32_t sites_count(void)
{
    return site_table->count;
}

struct site *sites_get(uint32_t id)
{
    return id < CHUNK_SITES ? &site_table->first_chunk[id]
                            : &site_table->chunks[id / CHUNK_SITES][id % CHUNK_SITES];
}

static bool has_room_up_to(uint32_t id)
{
    uint32_t number = id / CHUNK_SITES;
    if (!number || number >= MAX_SITE_CHUNKS)
        return !number;
    struct site **chunk = &site_table->chunks[number];
    return *chunk || (*chunk = store_take(CHUNK_SITES * sizeof **chunk));
}

/* Whole before it is counted, since the process may be killed at any instruction. */
static struct site *append(uint32_t stack, struct site_key key)
{
    struct site *site = sites_get(site_table->count);
    *site = (struct site){.id = site_table->count, .stack = stack, .key = key};
    atomic_signal_fence(memory_order_release);
    site_table->count++;
    return site;
}

__attribute__((noinline)) struct site *sites_create(struct stack *stack, struct site_key key)
{
    if (!has_room_up_to(site_table->count + MAX_SOURCES * KIND_COUNT)) {
        struct site **site = &last_resort[key.source][key.kind];
        return *site ? *site : (*site = append(0, key));
    }
    struct site *site = append(stack_copies_update() ? stack->id : 0, key);
    site->sibling = stack->sites;
    stack->sites = site;
    return site;
}
