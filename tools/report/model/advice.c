#include "tools/report/model/advice.h"

#include "tools/report/symbols/rules.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum {
    WORTHWHILE_CALLS = 8, /* fewer avoidable driver calls than this are not worth a setting */
    WORTHWHILE_SHARE = 20 /* nor are fewer than one in so many cacheable allocations */
};

struct evidence {
    struct report *report;
    const struct site *lines;
    size_t count;
};

static void say(struct report *report, const char *sentence)
{
    *APPEND(report->arena, report->advice, report->advice_count) = sentence;
}

static bool setting_is(const struct report *report, const char *name, const char *value)
{
    const char *actual = process_setting(report->processes, name);
    return actual && strcasecmp(actual, value) == 0;
}

static bool switched_on(const struct report *report, const char *name)
{
    static const char *const off[] = {"0", "off", "no", "false", "none"};
    for (size_t i = 0; i < COUNT_OF(off); i++)
        if (setting_is(report, name, off[i]))
            return false;
    return process_setting(report->processes, name) != NULL;
}

static uint64_t repeated_registrations(const struct site *line)
{
    return line->kind == KIND_REGISTERED ? line->figures.repeats : 0;
}

/* Driver allocations that followed a free at the same line, and so might have been hits. */
static uint64_t avoidable_allocs(const struct site *line)
{
    const struct site_figures *figures = &line->figures;
    if ((line->kind != KIND_DEVICE && line->kind != KIND_PINNED) || !figures->allocs)
        return 0;
    uint64_t mean_bytes = figures->bytes / figures->allocs;
    uint64_t needed = mean_bytes ? figures->peak_bytes / mean_bytes : 1;
    return figures->driver_allocs > needed ? figures->driver_allocs - needed : 0;
}

static double driver_ns(const struct site *line, uint64_t calls)
{
    const struct site_figures *figures = &line->figures;
    if (calls >= figures->driver_allocs)
        return (double)figures->driver_alloc_ns;
    return (double)figures->driver_alloc_ns / (double)figures->driver_allocs * (double)calls;
}

/* The line that spent most in such calls, if it made enough of them; or NULL. */
static const struct site *costliest(const struct evidence *evidence,
                                    uint64_t (*calls)(const struct site *))
{
    const struct site *best = NULL;
    for (const struct site *line = evidence->lines; line < evidence->lines + evidence->count;
         line++)
        if (calls(line) >= WORTHWHILE_CALLS &&
            (!best || driver_ns(line, calls(line)) > driver_ns(best, calls(best))))
            best = line;
    return best;
}

static const char *location(struct arena *arena, const struct site *line)
{
    const struct frame *where = line->stack.where;
    if (!*where->file)
        return where->function;
    return arena_printf(arena, "%s:%" PRIu32, base_name(where->file), where->line);
}

static const char *cost(struct arena *arena, const struct site *line, uint64_t calls)
{
    double time = driver_ns(line, calls);
    return arena_printf(arena, "%s at %s", human_time(time < 0x1p63 ? (uint64_t)time : 0).text,
                        location(arena, line));
}

static bool advise_registration_cache(const struct evidence *evidence)
{
    struct report *report = evidence->report;
    const struct site *line = costliest(evidence, repeated_registrations);
    if (!line || switched_on(report, "MAX_CACHED_REGISTERED"))
        return false;
    uint64_t peak_bytes = 0;
    for (size_t i = 0; i < evidence->count; i++)
        if (repeated_registrations(&evidence->lines[i]))
            peak_bytes += evidence->lines[i].figures.peak_bytes / evidence->lines[i].share_count;
    say(report,
        arena_printf(report->arena,
                     "The same range was registered again %s times, which took %s. "
                     "CUPOOL_MAX_CACHED_REGISTERED=%" PRIu64 "M would keep it registered.",
                     human_count(line->figures.repeats).text,
                     cost(report->arena, line, line->figures.repeats), (peak_bytes >> 20) + 1));
    return true;
}

static bool advise_cache(const struct evidence *evidence)
{
    struct report *report = evidence->report;
    const struct site *line = costliest(evidence, avoidable_allocs);
    if (!line)
        return false;
    const char *spent = cost(report->arena, line, avoidable_allocs(line));
    if (setting_is(report, "MODE", "track")) {
        say(report, arena_printf(report->arena,
                                 "Repeated allocations took %s. Without CUPOOL_MODE=track the pool "
                                 "would serve them.",
                                 spent));
        return true;
    }
    const struct pool_totals *pool = &report->pool;
    bool evicted = pool->evicted >= pool->decayed;
    uint64_t returned = evicted ? pool->evicted : pool->decayed;
    if (returned < WORTHWHILE_CALLS ||
        returned < (report->totals.hits + report->totals.misses) / WORTHWHILE_SHARE)
        return false;
    const char *cap = line->kind == KIND_PINNED ? "a higher CUPOOL_MAX_CACHED_HOST"
                                                : "a higher CUPOOL_MAX_CACHED";
    say(report,
        arena_printf(report->arena,
                     "%s idle blocks went back to the driver %s, and misses took %s: %s "
                     "would keep them.",
                     human_count(returned).text, evicted ? "over the cap" : "for lying idle", spent,
                     evicted ? cap : "a longer CUPOOL_DECAY"));
    return true;
}

static void advise_see_through(const struct evidence *evidence)
{
    struct report *report = evidence->report;
    const struct site *largest = NULL;
    for (const struct site *line = evidence->lines; line < evidence->lines + evidence->count;
         line++)
        if (holder_hides_lines(line->stack.holder) &&
            (!largest || line->figures.peak_bytes > largest->figures.peak_bytes))
            largest = line;
    if (!largest || switched_on(report, "SEE_THROUGH"))
        return;
    if (strcmp(largest->stack.holder, "Numba") == 0)
        say(report, "Numba puts off its frees, so arrays that you dropped may show as held. "
                    "To have it free them at once, use `cupool run --see-through`.");
    else
        say(report, arena_printf(report->arena,
                                 "%s's own pool hides which of your lines hold its memory. "
                                 "`cupool run --see-through` puts every array on its line.",
                                 largest->stack.holder));
}

static void advise_debug_information(const struct evidence *evidence)
{
    for (size_t i = 0; i < evidence->count; i++) {
        const struct frame *where = evidence->lines[i].stack.where;
        if (site_is_alarm(&evidence->lines[i]) && where->owner == CODE_USER && !*where->file &&
            *where->module && !where->binary_lost) {
            say(evidence->report,
                arena_printf(evidence->report->arena,
                             "Build %s with -g, and do not strip it, to see files and lines.",
                             base_name(where->module)));
            return;
        }
    }
}

void advise(struct report *report, const struct site *lines, size_t count)
{
    const struct evidence evidence = {report, lines, count};
    advise_debug_information(&evidence);
    advise_see_through(&evidence);
    bool registration_helps = advise_registration_cache(&evidence);
    bool cache_helps = advise_cache(&evidence);
    if (registration_helps || cache_helps || !report->totals.allocs || report->totals.hits)
        return;
    say(report, setting_is(report, "MODE", "track")
                    ? "The pool would gain this program nothing: it seldom allocates after a free."
                    : "The pool gains this program nothing: no allocation came from the cache.");
}
