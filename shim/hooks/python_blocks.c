/* The live blocks and the regions, as the modules in tools/python ask for them. */
#include <stdlib.h>

#include "shim/cuda/kind_virtual.h"
#include "shim/cuda/ledger.h"
#include "shim/cuda/tensors.h"
#include "shim/hooks/python.h"

static bool is_tracking(void)
{
    return session_is_on() && settings.tracking;
}

static bool is_slot(int region)
{
    return is_tracking() && region >= 0 && region < MAX_REGIONS;
}

/* The run's clock starts with CUDA. */
static uint64_t time_now(void)
{
    return session_state == SESSION_RUNNING ? clock_now() : 0;
}

struct listing {
    struct live_block *blocks;
    size_t count, room;
    uint64_t since;
};

static void list(struct listing *listing, struct live_block block)
{
    if (listing->count < listing->room)
        listing->blocks[listing->count] = block;
    listing->count++;
}

static void list_tensor(const struct tensor *tensor, void *listing)
{
    if (tensor->entry.born >= ((struct listing *)listing)->since)
        list(listing,
             (struct live_block){tensor->address, tensor->bytes, tensor->entry.site->id, true});
}

static void list_mapping(uint64_t address, uint64_t bytes, uint32_t site, void *listing)
{
    list(listing, (struct live_block){address, bytes, site, false});
}

size_t cupool_python_live_blocks(struct live_block *blocks, size_t room, int region)
{
    unsigned cursor = 0;
    if (session_state != SESSION_RUNNING || !settings.tracking)
        return 0;
    ledger_lock();
    struct listing listing = {blocks, 0, room,
                              is_slot(region) ? moments->regions[region].began : 0};
    while (tensors_visit_some(&cursor, list_tensor, &listing))
        continue;
    for (const struct block *block = ledger_first(); block; block = block->hh.next)
        if (block->state == BLOCK_LIVE && block->space == SPACE_POINTER &&
            block->entry.born >= listing.since)
            list(&listing, (struct live_block){block_start(block), block_length(block),
                                               block->entry.site->id, false});
    mappings_visit(list_mapping, &listing);
    ledger_unlock();
    return listing.count;
}

int cupool_python_region_open(void)
{
    if (!is_tracking())
        return -2;
    uint64_t now = time_now();
    ledger_lock();
    int region = region_open(now);
    ledger_unlock();
    return region;
}

void cupool_python_region_close(int region)
{
    if (!is_slot(region))
        return;
    ledger_lock();
    region_close(region);
    ledger_unlock();
}

struct tally {
    struct region_row *by_site;
    uint64_t since;
};

static void count_kept(struct tally *tally, const struct tracker_entry *entry, uint64_t bytes)
{
    if (entry->born >= tally->since && site_is_in_use(entry->site)) {
        tally->by_site[entry->site->id].kept_bytes += bytes;
        tally->by_site[entry->site->id].kept_blocks++;
    }
}

static void count_tensor(const struct tensor *tensor, void *tally)
{
    count_kept(tally, &tensor->entry, tensor->bytes);
}

/* `by_site` has a row for each site. */
static void fill_rows(struct region_row *by_site, struct region region)
{
    struct tally tally = {by_site, region.began};
    for (unsigned cursor = 0; tensors_visit_some(&cursor, count_tensor, &tally);)
        continue;
    for (const struct block *block = ledger_first(); block; block = block->hh.next)
        if (block->state == BLOCK_LIVE)
            count_kept(&tally, &block->entry, block_length(block));
    for (uint32_t id = 0; id < sites_count(); id++) {
        const struct site *site = sites_get(id);
        uint64_t live = site->counts.live_bytes;
        by_site[id].site = id;
        if (site_is_in_use(site))
            by_site[id].peak_bytes = (int64_t)(levels_at(&site->levels, live, region.peak.number) -
                                               levels_at(&site->levels, live, region.start.number));
    }
}

size_t cupool_python_region_rows(struct region_row *rows, size_t room, int region)
{
    size_t count = 0;
    if (!is_slot(region))
        return 0;
    uint64_t now = time_now();
    ledger_lock();
    uint32_t site_count = sites_count();
    struct region_row *by_site = calloc(site_count + 1, sizeof *by_site);
    if (by_site)
        fill_rows(by_site, region_so_far(region, now));
    ledger_unlock();
    for (uint32_t id = 0; by_site && id < site_count; id++)
        if ((by_site[id].peak_bytes || by_site[id].kept_blocks) && count++ < room)
            rows[count - 1] = by_site[id];
    free(by_site);
    return by_site ? count : SIZE_MAX;
}
