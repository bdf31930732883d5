#include "tracker/snapshot.h"

#include "tracker/progress.h"

#include <stdlib.h>
#include <string.h>

/* A site, and room for all that it points to. */
struct whole_site {
    struct site site;
    struct rise_history history;
    struct floor_step steps[2 * MAX_FLOOR_STEPS];
    uint64_t buckets[2][64];
    struct level_span spans[4 * (IN_USE_STEPS + 2 * MAX_REGIONS)];
};

/* The ids of the sites that the snapshot under way has yet to copy. */
static struct {
    uint32_t next, end;
    bool failed;
} pending;

static void *append(char **end, const void *source, size_t size)
{
    *end += size;
    return size ? memcpy(*end - size, source, size) : NULL;
}

/* Into `room`, or if that is NULL into just as much new memory as it needs. */
static struct site *copy_site(const struct site *site, struct whole_site *room)
{
    size_t sizes = site->sizes.length * sizeof(uint64_t);
    size_t lifetimes = site->lifetimes_us.length * sizeof(uint64_t);
    size_t history = rise_is_notable(&site->rise) ? sizeof(struct rise_history) : 0;
    size_t steps = 2 * sizeof(struct floor_step) * site->floor.capacity;
    size_t spans = site->levels.count * sizeof *site->levels.spans;
    char *end =
        room ? (char *)room : malloc(sizeof *site + sizes + lifetimes + history + steps + spans);
    if (!end)
        return NULL;
    struct site *copy = append(&end, site, sizeof *site);
    copy->sizes.counts = append(&end, site->sizes.counts, sizes);
    copy->lifetimes_us.counts = append(&end, site->lifetimes_us.counts, lifetimes);
    copy->rise.history = append(&end, site->rise.history, history);
    copy->floor.steps = append(&end, site->floor.steps, steps);
    copy->levels.spans = append(&end, site->levels.spans, spans);
    return copy;
}

__attribute__((noinline)) static void preserve(struct site *site)
{
    site->preserved = copy_site(site, NULL);
    pending.failed |= !site->preserved;
}

void snapshot_preserve(struct site *site)
{
    if (site->id < pending.end && site->id >= pending.next && !site->preserved)
        preserve(site);
}

static void copy_totals(struct snapshot *snapshot)
{
    const struct event_log *events = events_log();
    memcpy(&snapshot->events, events,
           (size_t)((const char *)&events->events[events->count] - (const char *)events));
    memcpy(snapshot->event_totals, event_totals, sizeof snapshot->event_totals);
    snapshot->moments = *moments;
    snapshot->calls = progress->calls;
    snapshot->work = progress->work;
    snapshot->source_count = sources_count();
    for (unsigned i = 0; i < snapshot->source_count; i++)
        snapshot->sources[i] = *sources_get(i);
    snapshot->site_count = sites_count();
}

static struct site *copy_next_site(void (*lock)(void), void (*unlock)(void))
{
    static struct whole_site scratch; /* so that malloc is not called under the lock */
    lock();
    struct site *site = sites_get(pending.next++), *preserved = site->preserved;
    site->preserved = NULL;
    if (!preserved)
        copy_site(site, &scratch);
    unlock();
    return preserved ? preserved : copy_site(&scratch.site, NULL);
}

static void settle(struct site *site, const struct source *source)
{
    site->counts.live_blocks = site_live_blocks(site);
    if (site->peak_seen != source->peaks)
        site->counts.at_peak_bytes = site->counts.live_bytes;
}

struct snapshot *snapshot_take(void (*lock)(void), void (*unlock)(void), uint64_t now)
{
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (!snapshot)
        return NULL;
    lock();
    copy_totals(snapshot);
    pending.next = pending.failed = 0;
    pending.end = snapshot->site_count;
    unlock();

    snapshot->now = now;
    for (unsigned i = 0; i < snapshot->source_count; i++)
        timeline_advance(&snapshot->sources[i].timeline, now);
    moments_advance(&snapshot->moments, now);
    snapshot->sites = calloc(snapshot->site_count + 1, sizeof(struct site *));
    bool whole = snapshot->sites;
    for (uint32_t id = 0; id < snapshot->site_count; id++) {
        struct site *site = copy_next_site(lock, unlock);
        if ((whole &= site != NULL))
            settle(snapshot->sites[id] = site, &snapshot->sources[site->key.source]);
        else
            free(site);
    }
    if (whole && !pending.failed && stack_lists_take(&snapshot->stacks))
        return snapshot;
    snapshot_free(snapshot);
    return NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    for (uint32_t id = 0; snapshot->sites && id < snapshot->site_count; id++)
        free(snapshot->sites[id]);
    free(snapshot->sites);
    stack_lists_free(&snapshot->stacks);
    free(snapshot);
}
