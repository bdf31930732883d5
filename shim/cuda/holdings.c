#include "shim/cuda/holdings.h"

#include "shim/cuda/devices.h"
#include "shim/cuda/tensors.h"
#include "shim/system/lock.h"

#include <stdlib.h>

#define SITES_AT_ONCE 64

static struct lock lock = {.rank = LOCK_OBJECTS};
static struct holdings *kept[HOLDINGS_COUNT];

/* A tensor, and the driver's block that it lies in. */
struct placement {
    uint64_t block, block_bytes, bytes;
    uint32_t site;
};

struct placements {
    struct placement *items;
    size_t count, capacity;
};

static void place(const struct tensor *tensor, void *argument)
{
    struct placements *all = argument;
    const struct block *block = ledger_find_around(tensor->address);
    if (block && block->state == BLOCK_LIVE && all->count < all->capacity)
        all->items[all->count++] =
            (struct placement){block->address, block->bytes, tensor->bytes, tensor->entry.site->id};
}

static int compare_blocks(const void *left, const void *right)
{
    const struct placement *a = left, *b = right;
    return (a->block > b->block) - (a->block < b->block);
}

/* The unused part of a block that is at least half empty is shared among its tensors. `by_site` has
 * an item for each site. */
static void count_pins(struct holding *by_site, uint32_t site_count, size_t tensor_count)
{
    struct placements all = {calloc(tensor_count + 1, sizeof *all.items), 0, tensor_count};
    unsigned cursor = 0;
    for (bool more = all.items; more;) {
        ledger_lock();
        more = tensors_visit_some(&cursor, place, &all);
        ledger_unlock();
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_blocks);
    for (size_t first = 0, end; first < all.count; first = end) {
        uint64_t used = 0, size = all.items[first].block_bytes;
        for (end = first; end < all.count && all.items[end].block == all.items[first].block; end++)
            used += all.items[end].bytes;
        for (size_t i = first; i < end && used <= size / 2; i++)
            if (all.items[i].site < site_count)
                by_site[all.items[i].site].pinned_bytes += (size - used) / (end - first);
    }
    free(all.items);
}

/* A little at a time, so that the program's other threads never wait for all of it. */
static struct holdings *take(int event)
{
    size_t tensor_count = 0;
    ledger_lock();
    uint32_t site_count = sites_count();
    ledger_unlock();
    struct holdings *holdings = malloc(sizeof *holdings + site_count * sizeof *holdings->items);
    if (!holdings)
        return NULL;
    for (uint32_t id = 0; id < site_count;) {
        ledger_lock();
        for (uint32_t end = id + SITES_AT_ONCE; id < end && id < site_count; id++) {
            const struct site *site = sites_get(id);
            bool of_blocks = site->key.source != OBJECT_SOURCE;
            holdings->items[id] = (struct holding){id, of_blocks ? site->counts.live_bytes : 0, 0};
            tensor_count +=
                of_blocks && site->key.source != DRIVER_SOURCE ? site_live_blocks(site) : 0;
        }
        ledger_unlock();
    }
    ledger_lock();
    holdings->device_count = devices_describe(holdings->devices);
    ledger_unlock();
    count_pins(holdings->items, site_count, tensor_count);
    holdings->event = event;
    holdings->count = 0;
    for (uint32_t id = 0; id < site_count; id++)
        if (holdings->items[id].bytes)
            holdings->items[holdings->count++] = holdings->items[id];
    return holdings;
}

static void keep(unsigned moment, struct holdings *holdings)
{
    lock_acquire(&lock);
    free(kept[moment]);
    kept[moment] = holdings;
    lock_release(&lock);
}

void holdings_note_out_of_memory(int event)
{
    keep(AT_OUT_OF_MEMORY, take(event));
}

void holdings_note_the_end(void)
{
    static atomic_bool noted;
    if (!noted && !atomic_exchange(&noted, true))
        keep(AT_THE_END, take(-1));
}

/* A pool's tensors are noted before the interpreter frees them, which is before the last survey. */
void holdings_update_the_end(void)
{
    static struct device devices[MAX_DEVICES];
    holdings_note_the_end();
    lock_acquire(&lock);
    ledger_lock();
    unsigned count = devices_describe(devices);
    ledger_unlock();
    struct holdings *end = kept[AT_THE_END];
    for (unsigned i = 0; end && count == end->device_count && i < count; i++) {
        devices[i].memory = end->devices[i].memory;
        end->devices[i] = devices[i];
    }
    lock_release(&lock);
}

void holdings_describe(struct holdings *copies[HOLDINGS_COUNT])
{
    lock_acquire(&lock);
    for (unsigned i = 0; i < HOLDINGS_COUNT; i++) {
        size_t size = kept[i] ? sizeof *kept[i] + kept[i]->count * sizeof *kept[i]->items : 0;
        if ((copies[i] = size ? malloc(size) : NULL))
            memcpy(copies[i], kept[i], size);
    }
    lock_release(&lock);
    if (!copies[AT_THE_END])
        copies[AT_THE_END] = take(-1);
}
