#include "tracker/snapshot.h"

#include <stdlib.h>
#include <string.h>

static size_t counts_size(const struct histogram *histogram)
{
    return histogram->length * sizeof *histogram->counts;
}

static size_t history_size(const struct site *site)
{
    return rise_is_notable(&site->rise) ? sizeof *site->rise.history : 0;
}

static void *append(char **end, const void *source, size_t size)
{
    if (!size)
        return NULL;
    *end += size;
    return memcpy(*end - size, source, size);
}

struct snapshot *snapshot_take(uint64_t now)
{
    uint32_t count = sites_count();
    size_t size = sizeof(struct snapshot) + count * sizeof(struct site);
    for (uint32_t id = 0; id < count; id++) {
        const struct site *site = sites_get(id);
        size += counts_size(&site->sizes) + counts_size(&site->lifetimes_us) + history_size(site);
    }
    struct snapshot *snapshot = malloc(size);
    if (!snapshot)
        return NULL;
    snapshot->now = now;
    snapshot->calls = tracker_calls;
    snapshot->totals = *tracker_totals();
    snapshot->events = *events_log();
    snapshot->site_count = count;
    timeline_advance(&snapshot->totals.timeline, now);

    char *end = (char *)&snapshot->sites[count];
    for (uint32_t id = 0; id < count; id++) {
        struct site *site = &snapshot->sites[id];
        *site = *sites_get(id);
        site->sizes.counts = append(&end, site->sizes.counts, counts_size(&site->sizes));
        site->lifetimes_us.counts =
            append(&end, site->lifetimes_us.counts, counts_size(&site->lifetimes_us));
        site->rise.history = append(&end, site->rise.history, history_size(site));
        if (site->peak_seen != snapshot->totals.peaks)
            site->at_peak_bytes = site->live_bytes;
    }
    return snapshot;
}
