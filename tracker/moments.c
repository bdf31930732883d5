#include "tracker/moments.h"

#include <string.h>

#include "tracker/store.h"

#define FIRST_STEP_NS 200000
/* A site with less than this share of the memory in use would not show in a chart. */
#define SMALLEST_SHARE 1024

static struct moments own_moments;
struct moments *moments = &own_moments;

static void keep_higher(struct moment_mark *high, struct moment_mark mark)
{
    if (mark.in_use > high->in_use)
        *high = mark;
}

static void double_steps(struct moments *which)
{
    for (unsigned i = 0; i <= which->current; i++)
        if (i % 2 == 0 || which->steps[i].in_use > which->steps[i / 2].in_use)
            which->steps[i / 2] = which->steps[i];
    which->current /= 2;
    which->step_ns *= 2;
}

__attribute__((noinline)) void moments_advance(struct moments *which, uint64_t now)
{
    struct moment_mark mark = {++which->count, which->in_use};
    keep_higher(&which->steps[which->current], mark);
    if (now >= which->step_end) {
        which->step_ns = which->step_ns ? which->step_ns : FIRST_STEP_NS;
        while (now / which->step_ns >= IN_USE_STEPS)
            double_steps(which);
        while (which->current < now / which->step_ns)
            which->steps[++which->current] = mark;
        which->step_end = (which->current + 1) * which->step_ns;
    }
    which->lowest_high = which->steps[which->current].in_use;
    for (unsigned i = 0; which->open_regions && i < MAX_REGIONS; i++) {
        struct region *region = &which->regions[i];
        keep_higher(&region->peak, mark);
        if (region->start.number && region->peak.in_use < which->lowest_high)
            which->lowest_high = region->peak.in_use;
    }
}

static bool covers(const struct level_span *span, uint64_t moment)
{
    return span->after < moment && moment <= span->until;
}

static bool is_wanted(const struct level_span *span)
{
    unsigned low = 0, high = moments->current;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (moments->steps[middle].number > span->after)
            high = middle;
        else
            low = middle + 1;
    }
    bool wanted = covers(span, moments->steps[low].number);
    for (unsigned i = 0; !wanted && moments->open_regions && i < MAX_REGIONS; i++)
        wanted = covers(span, moments->regions[i].start.number) ||
                 covers(span, moments->regions[i].peak.number);
    return wanted;
}

/* Most moments are soon outdone, so their spans go before the list grows. */
static bool make_room(struct levels *levels)
{
    uint32_t kept = 0, capacity = levels->capacity ? 2 * levels->capacity : 1;
    for (uint32_t i = 0; levels->spans && i < levels->count; i++)
        if (is_wanted(&levels->spans[i]))
            levels->spans[kept++] = levels->spans[i];
    levels->count = kept;
    struct level_span *spans =
        4 * kept >= 3 * levels->capacity ? store_take(capacity * sizeof *spans) : NULL;
    if (spans) {
        if (kept)
            memcpy(spans, levels->spans, kept * sizeof *spans);
        levels->spans = spans;
        levels->capacity = capacity;
    }
    return levels->spans && kept < levels->capacity;
}

__attribute__((noinline)) void levels_record(struct levels *levels, uint64_t live_bytes)
{
    if (!moments->open_regions &&
        live_bytes < moments->steps[moments->current].in_use / SMALLEST_SHARE)
        return;
    struct level_span *last =
        levels->spans && levels->count ? &levels->spans[levels->count - 1] : NULL;
    if (last && last->until == levels->seen && last->bytes == live_bytes)
        last->until = moments->count;
    else if ((levels->spans && levels->count < levels->capacity) || make_room(levels))
        levels->spans[levels->count++] =
            (struct level_span){levels->seen, moments->count, live_bytes};
}

uint64_t levels_at(const struct levels *levels, uint64_t live_bytes, uint64_t moment)
{
    if (moment > levels->seen)
        return live_bytes;
    uint32_t low = 0, high = levels->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (levels->spans[middle].until < moment)
            low = middle + 1;
        else
            high = middle;
    }
    return low < levels->count && covers(&levels->spans[low], moment) ? levels->spans[low].bytes
                                                                      : 0;
}

int region_open(uint64_t now)
{
    for (int slot = 0; slot < MAX_REGIONS; slot++)
        if (!moments->regions[slot].start.number) {
            struct moment_mark start = {moments->count + 1, moments->in_use};
            moments->regions[slot] = (struct region){start, start, now};
            moments->open_regions++;
            moments_advance(moments, now);
            return slot;
        }
    return -1;
}

struct region region_so_far(int slot, uint64_t now)
{
    moments_advance(moments, now);
    return moments->regions[slot];
}

void region_close(int slot)
{
    moments->open_regions -= moments->regions[slot].start.number != 0;
    moments->regions[slot] = (struct region){0};
}
