#include "tools/report/model/advice.h"
#include "tools/report/model/losses.h"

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

static const char *cost(struct arena *arena, const struct site *line, uint64_t calls)
{
    double time = driver_ns(line, calls);
    return arena_printf(arena, "%s at %s", human_time(time < 0x1p63 ? (uint64_t)time : 0).text,
                        short_location(arena, line->stack.where));
}

static bool advise_registration_cache(const struct evidence *evidence)
{
    struct report *report = evidence->report;
    const struct site *line = costliest(evidence, repeated_registrations);
    if (!line || process_has_on(report->processes, "MAX_CACHED_REGISTERED"))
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

static const struct site *largest_where(const struct evidence *evidence,
                                        bool (*wanted)(const struct site *))
{
    const struct site *largest = NULL;
    for (const struct site *line = evidence->lines; line < evidence->lines + evidence->count;
         line++)
        if (wanted(line) && (!largest || line->figures.peak_bytes > largest->figures.peak_bytes))
            largest = line;
    return largest;
}

static bool is_held_by(const struct site *line, const char *holder)
{
    return line->stack.holder && strcmp(line->stack.holder, holder) == 0;
}

static bool is_unseen(const struct site *line)
{
    return line->unseen;
}

static bool is_stream_ordered(const struct site *line)
{
    return line->kind == KIND_ASYNC;
}

static bool is_numbas(const struct site *line)
{
    return is_held_by(line, "Numba");
}

static bool is_pytorchs(const struct site *line)
{
    return is_held_by(line, "PyTorch");
}

static bool grew_in_python(const struct site *line)
{
    return line->growing && site_is_alarm(line) &&
           (line->stack.where->python || line->stack.library_frame);
}

/* --see-through changes what PyTorch does, so it is never suggested where PyTorch runs. */
static const char *way_into(const struct evidence *evidence, const char *pool)
{
    const struct process *process = evidence->report->processes;
    bool switched_off = process_setting(process, "TENSORS") && !process_has_on(process, "TENSORS");
    bool cupy = strcmp(pool, "CuPy") == 0;
    if (switched_off && (cupy || strcmp(pool, "PyTorch") == 0))
        return "Without CUPOOL_TENSORS=off, `cupool run` puts each of its arrays on its line.";
    if (cupy)
        return "`cupool run` puts each of its arrays on its line, unless Python has -I, -E or -S.";
    if (strcmp(pool, "JAX") != 0)
        return "A pool can tell cupool of its blocks through cupool_track_alloc.";
    if (largest_where(evidence, is_pytorchs))
        return "`cupool run --why` says what keeps its arrays.";
    return "`cupool run --see-through` switches it off, which is slower, and puts each array on "
           "its line.";
}

static void advise_on_pools(const struct evidence *evidence)
{
    struct report *report = evidence->report;
    const struct site *unseen = largest_where(evidence, is_unseen);
    if (unseen)
        say(report, arena_printf(report->arena,
                                 "%s's own pool hides which of your lines hold its memory. %s",
                                 unseen->backs, way_into(evidence, unseen->backs)));
    if (largest_where(evidence, is_numbas) && !process_has_on(report->processes, "SEE_THROUGH"))
        say(report, arena_printf(report->arena,
                                 "Numba puts off its frees, so arrays that you dropped may show as "
                                 "held. To have it free them at once, %s.",
                                 largest_where(evidence, is_pytorchs)
                                     ? "set NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT=0"
                                     : "use `cupool run --see-through`"));
    if (largest_where(evidence, grew_in_python) && !process_has_on(report->processes, "WHY"))
        say(report, "`cupool run --why` names the variable that keeps the growing memory.");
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

static void advise_on_damage(struct report *report)
{
    for (size_t i = 0; i < report->event_count; i++)
        if (event_is_damage(&report->events[i]) && !setting_is(report, "GUARD", "launch")) {
            say(report, "`--guard=launch` names the kernel that made a stray write.");
            return;
        }
}

void advise(struct report *report, const struct site *lines, size_t count)
{
    const struct evidence evidence = {report, lines, count};
    advise_debug_information(&evidence);
    advise_on_damage(report);
    advise_on_pools(&evidence);
    if (process_has_on(report->processes, "GUARD"))
        return; /* which is what misses the cache, and takes the time */
    bool registration_helps = advise_registration_cache(&evidence);
    bool cache_helps = advise_cache(&evidence);
    const struct site *explained[] = {
        registration_helps ? costliest(&evidence, repeated_registrations) : NULL,
        cache_helps ? costliest(&evidence, avoidable_allocs) : NULL};
    bool loses = advise_on_losses(report, lines, count, explained);
    if (registration_helps || cache_helps || loses || !report->totals.allocs ||
        report->totals.hits || report->copies_count || largest_where(&evidence, is_stream_ordered))
        return;
    say(report, setting_is(report, "MODE", "track")
                    ? "The pool would gain this program nothing: it seldom allocates after a free."
                    : "The pool gains this program nothing: no allocation came from the cache.");
}
