#include "tracker/tracker.h"

#include "tracker/progress.h"
#include "tracker/snapshot.h"

static struct progress own_progress;
struct progress *_Atomic progress = &own_progress;
static bool exiting;
static atomic_bool doubled;
static _Atomic uint64_t looked_at;

void tracker_exiting(void)
{
    exiting = true;
}

static void record_level(struct source *source, uint64_t now, uint64_t idle_bytes)
{
    timeline_record(&source->timeline, now,
                    (struct timeline_point){source->live_bytes, idle_bytes});
}

void tracker_idle_changed(unsigned source, uint64_t now, uint64_t idle_bytes)
{
    record_level(sources_get(source), now, idle_bytes);
}

/* Settles the site's share of the latest peak, which spares visiting every site at each peak. */
static struct source *begin_change(struct site *site, uint64_t now)
{
    struct source *source = sources_get(site->key.source);
    snapshot_preserve(site);
    floor_before_change(&site->floor, site->counts.live_bytes, progress_read(&progress->work), now);
    if (site->peak_seen != source->peaks) {
        site->peak_seen = source->peaks;
        site->counts.at_peak_bytes = site->counts.live_bytes;
    }
    return source;
}

static inline void change_in_use(struct site *site, uint64_t now, int64_t bytes)
{
    if (!site_is_in_use(site))
        return;
    moments_before_change(&site->levels, site->counts.live_bytes, now, bytes < 0);
    moments->in_use += (uint64_t)bytes;
}

static void count_repeat(struct site *site, const struct tracker_call *call)
{
    uint64_t range = call->address * 0x9E3779B97F4A7C15U + call->bytes;
    site->counts.repeats += range == site->last_range;
    site->last_range = range;
}

/* A climb with no work in it is mostly loading, and must be long to count. A line's many stacks
 * double one after another, so a doubling that began before the last look is no news. */
static void note_doubling(const struct rise *rise)
{
    enum { CALLS_FOR_WORK = 3, LONG_CLIMB = 64 };
    if (!rise_is_notable(rise) || rise->count & (rise->count - 1))
        return;
    uint64_t last = rise->history->last_call, calls = last - rise->first_call;
    if ((calls >= CALLS_FOR_WORK * rise->count || rise->count >= LONG_CLIMB) &&
        last - calls / 2 > looked_at)
        doubled = true;
}

bool tracker_growth_has_doubled(void)
{
    return doubled;
}

void tracker_note_look(void)
{
    looked_at = progress->calls;
    doubled = false;
}

void tracker_note_carving(struct site *site, unsigned source)
{
    snapshot_preserve(site);
    moments->in_use -= site_is_in_use(site) ? site->counts.live_bytes : 0;
    site->backs = (uint8_t)source;
}

void tracker_allocated(struct tracker_entry *entry, const struct tracker_call *call,
                       struct site_key key, enum cache_outcome outcome)
{
    struct site *site = sites_find(call->stack, key);
    uint64_t calls = progress_count_allocation(!call->for_tensors);
    struct source *source = begin_change(site, call->now);
    struct site_counts *counts = &site->counts;
    *entry = (struct tracker_entry){site, call->now};
    change_in_use(site, call->now, (int64_t)call->bytes);
    counts->allocs++;
    counts->bytes += call->bytes;
    histogram_add(&site->sizes, call->bytes);
    if (outcome == CACHE_HIT) {
        counts->hits++;
    } else if (call->driver_ns) {
        counts->misses += outcome == CACHE_MISS;
        if (!counts->driver_allocs++ || call->driver_ns < site->fastest_alloc_ns)
            site->fastest_alloc_ns = call->driver_ns;
        counts->driver_alloc_ns += call->driver_ns;
    }
    if (key.kind == KIND_REGISTERED)
        count_repeat(site, call);

    struct rise_step step = {counts->live_bytes, counts->live_bytes + call->bytes, calls, call->now,
                             call->driver_ns};
    rise_after_allocation(&site->rise, &step);
    counts->live_bytes = site->floor.figures.last_level = step.live;
    if (call->bytes > site->floor.figures.largest) {
        site->floor.figures.largest = call->bytes;
        site->floor.figures.size_records++;
    }
    if (counts->live_bytes > counts->peak_bytes) {
        counts->peak_bytes = counts->live_bytes;
        note_doubling(&site->rise);
    }

    source->live_bytes += call->bytes;
    if (source->live_bytes > source->peak_live_bytes) {
        source->peak_live_bytes = source->live_bytes;
        source->peak_ns = call->now;
        source->peaks++;
    }
    record_level(source, call->now, call->idle_bytes);
}

static void end_block(struct site *site, const struct tracker_call *call)
{
    struct source *source = begin_change(site, call->now);
    change_in_use(site, call->now, -(int64_t)call->bytes);
    site->counts.live_bytes -= call->bytes;
    source->live_bytes -= call->bytes;
    progress_count_free();
    if (!site->counts.live_bytes && site->floor.count)
        site->floor.figures.freed_at_exit = exiting || stacks_python_finalizing();
    if (!site->counts.live_bytes && rise_is_notable(&site->rise)) {
        site->rise.history->held_ns = call->now;
        site->rise.history->freed_at_exit = exiting || stacks_python_finalizing();
    }
    record_level(source, call->now, call->idle_bytes);
}

void tracker_freed(const struct tracker_entry *entry, const struct tracker_call *call)
{
    struct site *site = entry->site;
    uint64_t lifetime = call->now > entry->born ? call->now - entry->born : 0;
    end_block(site, call);
    site->counts.frees++;
    histogram_add(&site->lifetimes_us, (lifetime + 999) / 1000);
    if (call->driver_ns) {
        site->counts.driver_frees++;
        site->counts.driver_free_ns += call->driver_ns;
    }
}

void tracker_reclaimed(const struct tracker_entry *entry, const struct tracker_call *call)
{
    end_block(entry->site, call);
    entry->site->counts.reclaimed_blocks++;
    entry->site->counts.reclaimed_bytes += call->bytes;
}

void tracker_object_made(struct tracker_entry *entry, const struct tracker_call *call,
                         struct site_key key)
{
    struct site *site = sites_find(call->stack, key);
    struct site_counts *counts = &site->counts;
    begin_change(site, call->now);
    *entry = (struct tracker_entry){site, call->now};
    counts->allocs++;
    counts->bytes += call->bytes;
    site->floor.figures.last_level = ++counts->live_bytes;
    if (counts->live_bytes > counts->peak_bytes)
        counts->peak_bytes = counts->live_bytes;
}

void tracker_object_ended(const struct tracker_entry *entry, uint64_t now, bool reclaimed)
{
    struct site_counts *counts = &entry->site->counts;
    begin_change(entry->site, now);
    counts->live_bytes--;
    counts->frees += !reclaimed;
    counts->reclaimed_blocks += reclaimed;
}

void tracker_copied(const struct tracker_call *call, bool staged)
{
    struct site *site = sites_find(call->stack, (struct site_key){.source = COPY_SOURCE});
    snapshot_preserve(site);
    site->counts.allocs++;
    site->counts.frees++;
    site->counts.hits += staged;
    site->counts.bytes += call->bytes;
    site->counts.driver_alloc_ns += call->driver_ns;
}

const char *tracker_check(void)
{
    uint64_t live[MAX_SOURCES] = {0}, at_peak[MAX_SOURCES] = {0}, in_use = 0;
    for (uint32_t id = 0; id < sites_count(); id++) {
        const struct site *site = sites_get(id);
        const struct site_counts *counts = &site->counts;
        unsigned source = site->key.source;
        if (counts->frees + counts->reclaimed_blocks > counts->allocs)
            return "a site ended more blocks than it made";
        if (counts->live_bytes > counts->peak_bytes ||
            !counts->live_bytes != !site_live_blocks(site))
            return "a site's live bytes are wrong";
        if (source == DRIVER_SOURCE && counts->hits + counts->driver_allocs != counts->allocs &&
            counts->hits + counts->driver_allocs) /* imports and graphs' blocks are neither */
            return "an allocation came from neither the cache nor the driver";
        live[source] += counts->live_bytes;
        in_use += site_is_in_use(site) ? counts->live_bytes : 0;
        at_peak[source] += site->peak_seen == sources_get(source)->peaks ? counts->at_peak_bytes
                                                                         : counts->live_bytes;
    }
    for (unsigned i = 0; i < sources_count(); i++)
        if (live[i] != sources_get(i)->live_bytes || at_peak[i] != sources_get(i)->peak_live_bytes)
            return "the sites' live bytes or shares of the peak do not add up";
    return in_use == moments->in_use ? NULL : "the sites' bytes in use do not add up";
}
