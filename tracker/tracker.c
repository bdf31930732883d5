#include "tracker/tracker.h"

#include "tracker/snapshot.h"

#include <stddef.h>

const char *const KIND_NAMES[KIND_COUNT] = {
    [KIND_DEVICE] = "device",   [KIND_PINNED] = "pinned", [KIND_REGISTERED] = "registered",
    [KIND_MANAGED] = "managed", [KIND_ASYNC] = "async",   [KIND_VIRTUAL] = "virtual",
    [KIND_ARRAY] = "array",
};

_Atomic uint64_t tracker_calls;
static struct tracker_totals totals;

const struct tracker_totals *tracker_totals(void)
{
    return &totals;
}

void tracker_exiting(void)
{
    totals.exiting = true;
}

uint32_t tracker_site_id(const struct tracker_entry *entry)
{
    return entry->site->id;
}

void tracker_idle_changed(uint64_t now, uint64_t idle_bytes)
{
    timeline_record(&totals.timeline, now, (struct timeline_point){totals.live_bytes, idle_bytes});
}

/* Before a site's first change after a new peak: this spares visiting every site at each peak. */
static void settle_share_of_peak(struct site *site)
{
    if (site->peak_seen != totals.peaks) {
        site->peak_seen = totals.peaks;
        site->at_peak_bytes = site->live_bytes;
    }
}

static void count_repeat(struct site *site, const struct tracker_call *call)
{
    uint64_t range = call->address * 0x9E3779B97F4A7C15U + call->bytes;
    site->repeats += range == site->last_range;
    site->last_range = range;
}

void tracker_allocated(struct tracker_entry *entry, const struct tracker_call *call,
                       enum memory_kind kind, int device, enum block_source source)
{
    struct site *site = sites_find(call->stack, kind, device);
    *entry = (struct tracker_entry){site, call->now};
    site->allocs++;
    site->bytes += call->bytes;
    histogram_add(&site->sizes, call->bytes);
    if (source == SOURCE_HIT) {
        site->hits++;
    } else {
        site->misses += source == SOURCE_MISS;
        if (!site->driver_allocs++ || call->driver_ns < site->fastest_alloc_ns)
            site->fastest_alloc_ns = call->driver_ns;
        site->driver_alloc_ns += call->driver_ns;
    }
    if (kind == KIND_REGISTERED)
        count_repeat(site, call);

    settle_share_of_peak(site);
    struct rise_step step = {site->live_bytes, site->live_bytes + call->bytes,
                             atomic_load_explicit(&tracker_calls, memory_order_relaxed), call->now,
                             call->driver_ns};
    tracker_count_call();
    rise_after_allocation(&site->rise, &step);
    site->live_bytes = step.live;
    if (site->live_bytes > site->peak_bytes)
        site->peak_bytes = site->live_bytes;

    totals.live_bytes += call->bytes;
    if (totals.live_bytes > totals.peak_live_bytes) {
        totals.peak_live_bytes = totals.live_bytes;
        totals.peak_ns = call->now;
        totals.peaks++;
    }
    tracker_idle_changed(call->now, call->idle_bytes);
}

static void end_block(struct site *site, const struct tracker_call *call)
{
    settle_share_of_peak(site);
    site->live_bytes -= call->bytes;
    totals.live_bytes -= call->bytes;
    if (!site->live_bytes && rise_is_notable(&site->rise)) {
        site->rise.history->held_ns = call->now;
        site->rise.history->freed_at_exit = totals.exiting || stacks_python_finalizing();
    }
    events_block_ended((struct event_block){site, call->address, call->bytes, call->stack});
    tracker_idle_changed(call->now, call->idle_bytes);
}

void tracker_expect_free(const struct tracker_entry *entry)
{
    site_prefetch(entry->site);
}

void tracker_freed(const struct tracker_entry *entry, const struct tracker_call *call)
{
    struct site *site = entry->site;
    uint64_t lifetime = call->now > entry->born ? call->now - entry->born : 0;
    site->frees++;
    histogram_add(&site->lifetimes_us, (lifetime + 999) / 1000);
    if (call->driver_ns) {
        site->driver_frees++;
        site->driver_free_ns += call->driver_ns;
    }
    end_block(site, call);
}

void tracker_reclaimed(const struct tracker_entry *entry, const struct tracker_call *call)
{
    entry->site->reclaimed_blocks++;
    entry->site->reclaimed_bytes += call->bytes;
    end_block(entry->site, call);
}

const char *tracker_check(void)
{
    uint64_t live = 0, at_peak = 0;
    for (uint32_t id = 0; id < sites_count(); id++) {
        const struct site *site = sites_get(id);
        if (site->frees + site->reclaimed_blocks > site->allocs)
            return "a site ended more blocks than it made";
        if (site->live_bytes > site->peak_bytes || !site->live_bytes != !site_live_blocks(site))
            return "a site's live bytes are wrong";
        if (site->hits + site->driver_allocs != site->allocs)
            return "an allocation came from neither the cache nor the driver";
        live += site->live_bytes;
        at_peak += site->peak_seen == totals.peaks ? site->at_peak_bytes : site->live_bytes;
    }
    if (live != totals.live_bytes)
        return "the sites' live bytes do not add up";
    return at_peak == totals.peak_live_bytes ? NULL : "the sites' shares of the peak do not add up";
}
