#include "tools/report/views/text_sites.h"

#include "tools/report/views/text_locations.h"

#include <inttypes.h>
#include <string.h>

enum { INDENT = 22, ACTIVITY_INDENT = 13, MAX_STACKS = 4, LISTED_BUCKETS = 3 };

size_t top_lines(const struct report *report, site_measure *measure, const void *context,
                 const struct site **top, size_t limit)
{
    size_t count = 0;
    for (size_t i = 0; i < report->line_count; i++) {
        const struct site *line = &report->lines[i];
        uint64_t value = measure(line, context);
        size_t at = count;
        for (; value && at && measure(top[at - 1], context) < value; at--)
            if (at < limit)
                top[at] = top[at - 1];
        if (value && at < limit) {
            top[at] = line;
            count += count < limit;
        }
    }
    return count;
}

static void put_location_and_holder(struct text *text, const struct site *line, size_t reserve)
{
    const char *holder =
        line->backs && line->stack.where_index == line->stack.count ? NULL : line->stack.holder;
    put_location(text, line->stack.where,
                 reserve + (holder ? strlen(holder) + strlen(" via ") : 0));
    if (holder)
        put(text, PLAIN, " via %s", holder);
}

/* One line of code may be listed twice: for the callers that make it grow, and for the rest. */
static void put_tagged_location(struct text *text, const struct site *line, size_t reserve)
{
    const char *tag = line->growing && site_is_alarm(line) ? " (growing)" : "";
    put_location_and_holder(text, line, reserve + strlen(tag));
    put(text, YELLOW, "%s", tag);
}

void print_holding(struct text *text, const struct site *line, uint64_t bytes, uint64_t total)
{
    put(text, PLAIN, "%11s %4.0f%%  ", human_bytes(bytes).text,
        100 * (double)bytes / (double)(total > bytes ? total : bytes));
    const char *kind = line->kind == KIND_DEVICE ? "" : kind_names[line->kind];
    put_tagged_location(text, line, *kind ? strlen(", ") + strlen(kind) : 0);
    put(text, PLAIN, "%s%s", *kind ? ", " : "", kind);
    if (line->stack.library_frame && line->pool) {
        put(text, DIM, " in ");
        put_location(text, line->stack.library_frame, 0);
    } else if (line->stack_count == 1) {
        put_callers(text, &line->stack, " < ");
    }
    end_line(text);
}

static void put_unfreed(struct text *text, const struct report *report, const struct site *line)
{
    const struct site_figures *figures = &line->figures;
    put(text, PLAIN, "%" PRIu64 " bytes in %s block%s of %s memory", figures->leaked_bytes,
        human_count(figures->leaked_blocks).text, plural(figures->leaked_blocks),
        kind_names[line->kind]);
    if (line->device > 0 || (line->device == 0 && report->processes->device_count > 1))
        put(text, PLAIN, " on device %d", line->device);
    if (figures->reclaimed_blocks == figures->leaked_blocks)
        put_wrapped(text, PLAIN, INDENT, ", reclaimed by teardown");
    else if (figures->reclaimed_blocks)
        put_wrapped(text, PLAIN, INDENT, ", %s reclaimed by teardown",
                    human_count(figures->reclaimed_blocks).text);
}

static const char *how_growth_ended(const struct site *line)
{
    if (line->figures.leaked_blocks)
        return line->freed_at_exit ? "; the rest freed only at exit" : "";
    return line->freed_at_exit ? "; freed only at exit" : "; freed in the end";
}

static void put_growth(struct text *text, const struct site *line)
{
    const struct site_figures *figures = &line->figures;
    if (figures->leaked_blocks)
        put(text, PLAIN, "growing: rose");
    else
        put(text, PLAIN, "%s memory rose", kind_names[line->kind]);
    put_wrapped(text, PLAIN, INDENT, " %s times, to %" PRIu64 " bytes%s",
                human_count(figures->growth_steps).text, figures->growth_bytes,
                how_growth_ended(line));
}

static uint64_t room_left(const struct site *line)
{
    const struct process *process = line->shares->process;
    for (const struct device *each = process->devices;
         each < process->devices + process->device_count; each++) {
        const struct memory_figures *memory = &each->memory;
        uint64_t unused = memory->free_bytes + memory->idle_bytes;
        uint64_t allowed =
            memory->limit_bytes > memory->live_bytes ? memory->limit_bytes - memory->live_bytes : 0;
        if (each->ordinal == line->device && !kind_is(line->kind, ON_HOST | UNCOUNTED))
            return memory->limit_bytes && allowed < unused ? allowed : unused;
    }
    return 0;
}

static void put_rate(struct text *text, const struct report *report, const struct site *line)
{
    const struct site_figures *figures = &line->figures;
    put(text, PLAIN, "%s a rise, %s a minute", human_bytes(figures->growth_per_step).text,
        human_bytes(figures->growth_per_minute).text);
    double minutes = (double)room_left(line) / (double)figures->growth_per_minute;
    if (!report->complete && report->process_count == 1 && minutes > 0 && minutes < 1e8)
        put_wrapped(text, PLAIN, INDENT, "; at that rate the device is full in %s",
                    human_time((uint64_t)(minutes * 60e9)).text);
}

static void put_spread(struct text *text, const struct report *report, const struct site *line)
{
    const struct share *most = line->shares;
    size_t unfreed = 0, even = 0;
    for (const struct share *share = line->shares; share < line->shares + line->share_count;
         share++) {
        unfreed += share->leaked_bytes > 0;
        if (share->leaked_bytes != most->leaked_bytes ? share->leaked_bytes > most->leaked_bytes
                                                      : share->peak_bytes > most->peak_bytes)
            most = share;
    }
    for (size_t i = 0; i < line->share_count; i++)
        even += unfreed ? line->shares[i].leaked_bytes == most->leaked_bytes
                        : line->shares[i].peak_bytes == most->peak_bytes;
    size_t count = unfreed ? unfreed : line->share_count;
    struct short_text bytes = human_bytes(unfreed ? most->leaked_bytes : most->peak_bytes);
    if (count == 1)
        put(text, PLAIN, "only in %s", process_label(most->process).text);
    else if (even == count)
        put(text, PLAIN, "in %zu of %zu processes, %s each", count, report->process_count,
            bytes.text);
    else
        put(text, PLAIN, "in %zu of %zu processes; most in %s, %s", count, report->process_count,
            process_label(most->process).text, bytes.text);
}

static void put_figures(struct text *text, const struct site_figures *figures)
{
    put_wrapped(text, PLAIN, INDENT, "%s allocation%s, %s cached; peak %s; %s in the driver",
                human_count(figures->allocs).text, plural(figures->allocs),
                human_count(figures->hits).text, human_bytes(figures->peak_bytes).text,
                human_time(figures->driver_alloc_ns + figures->driver_free_ns).text);
}

void print_stacks(struct text *text, const struct site *line, struct entry_detail *detail)
{
    size_t shown = 0, hidden = 0;
    bool several = line->next_in_line->next_in_line;
    for (const struct site *site = line->next_in_line; site; site = site->next_in_line) {
        if (shown++ >= MAX_STACKS) {
            hidden++;
            continue;
        }
        if (several) {
            put(text, PLAIN,
                "    %s unfreed, %s allocation%s:", human_bytes(site->figures.leaked_bytes).text,
                human_count(site->figures.allocs).text, plural(site->figures.allocs));
            end_line(text);
        }
        print_stack(text, 4, &site->stack, detail->previous);
        detail->previous = &site->stack;
    }
    if (hidden) {
        put(text, DIM, "    ... and %zu more stack%s, which --format json lists", hidden,
            plural(hidden));
        end_line(text);
    }
}

static void indent_line(struct text *text, int indent)
{
    if (text->column)
        end_line(text);
    put(text, PLAIN, "%*s", indent, "");
}

/* As found by the look at which the line held most. */
static void print_keepers(struct text *text, const struct site *line)
{
    enum { SHOWN = 3, SMALLEST_SHARE = 20 };
    const struct keeper *keepers = line->keepers.items;
    for (size_t i = 0; i < line->keepers.count; i++) {
        if (*keepers[i].path && (i >= SHOWN || keepers[i].bytes < keepers->bytes / SMALLEST_SHARE))
            continue;
        indent_line(text, INDENT);
        put_wrapped(text, *keepers[i].path ? BOLD : PLAIN, INDENT, "%s%s",
                    *keepers[i].path ? "kept by " : "not explained", keepers[i].path);
        put_wrapped(text, PLAIN, INDENT, ": %s %s%s, %s", human_count(keepers[i].blocks).text,
                    line->pool ? "tensor" : "block", plural(keepers[i].blocks),
                    human_bytes(keepers[i].bytes).text);
    }
}

void print_remark(struct text *text, const struct site *line)
{
    const struct site_figures *figures = &line->figures;
    const struct remark {
        uint64_t bytes;
        const char *label, *meaning;
    } remarks[] = {
        {figures->pile_up_bytes, "piles up", "it climbs, is dropped, and climbs again: no alarm"},
        {figures->loading_bytes, "loaded",
         "it climbed to the end with no work between its blocks, as loading does: no alarm"},
        {figures->slight_growth_bytes, "creeps",
         "it grows, but by less than CUPOOL_MIN_GROWTH: no alarm"},
        {figures->peak_bytes, "kept", NULL}};
    const struct remark *remark = remarks;
    while (!remark->bytes && remark->meaning)
        remark++;
    put(text, PLAIN, "%10s", remark->label);
    put(text, BOLD, "%10s  ", human_bytes(remark->bytes).text);
    put_location_and_holder(text, line, 0);
    if (remark->meaning) {
        indent_line(text, INDENT);
        put_wrapped(text, PLAIN, INDENT, "%s", remark->meaning);
    }
    print_keepers(text, line);
    end_line(text);
}

static void print_callers(struct text *text, const struct site *line)
{
    if (!has_callers(&line->stack))
        return;
    indent_line(text, INDENT);
    put(text, DIM, "%s",
        line->stack_count > 1 ? "called by several paths, such as" : "called from");
    put_callers(text, &line->stack, " ");
}

static void put_verdict(struct text *text, const struct site *line)
{
    static const enum style styles[VERDICT_COUNT] = {RED, YELLOW, PLAIN, PLAIN, DIM, GREEN};
    bool held = line->verdict == VERDICT_LEAKED && !site_was_left(line);
    put(text, styles[line->verdict], "%10s", held ? "still held" : verdict_names[line->verdict]);
}

void print_object_entry(struct text *text, const struct site *line,
                        const struct entry_detail *detail)
{
    const struct site_figures *figures = &line->figures;
    uint64_t count = site_weight(line, SORT_WORST);
    put_verdict(text, line);
    put(text, BOLD, "%10s  ", human_count(count).text);
    put_location_and_holder(text, line, 0);
    end_line(text);
    print_source(text, INDENT, detail->source ? line->source : NULL);
    indent_line(text, INDENT);
    put(text, PLAIN, "%s %s made, %s destroyed", human_count(figures->allocs).text,
        object_plurals[line->object], human_count(figures->frees).text);
    if (line->growing)
        put_wrapped(text, PLAIN, INDENT, "; their number kept rising");
    if (objects_cost(line))
        put_wrapped(text, PLAIN, INDENT, "; they take about %s",
                    human_bytes(objects_cost(line)).text);
    if (!detail->stacks)
        print_callers(text, line);
    end_line(text);
    if (detail->stacks)
        print_stack(text, 4, &line->stack, NULL);
}

void print_entry(struct text *text, const struct report *report, const struct site *line,
                 struct entry_detail *detail)
{
    const struct site_figures *figures = &line->figures;
    uint64_t bytes = line->verdict == VERDICT_GROWING || !figures->leaked_blocks
                         ? figures->growth_bytes
                         : figures->leaked_bytes;
    put_verdict(text, line);
    put(text, BOLD, "%10s  ", line->verdict == VERDICT_FREED ? "" : human_bytes(bytes).text);
    put_location_and_holder(text, line, 0);
    end_line(text);

    print_source(text, INDENT, detail->source ? line->source : NULL);
    if (line->stack.library_frame) {
        indent_line(text, INDENT);
        put(text, PLAIN, "in ");
        put_location(text, line->stack.library_frame, 0);
    }
    if (figures->leaked_blocks) {
        indent_line(text, INDENT);
        put_unfreed(text, report, line);
    }
    if (line->growing) {
        indent_line(text, INDENT);
        put_growth(text, line);
    }
    if (figures->growth_per_minute) {
        indent_line(text, INDENT);
        put_rate(text, report, line);
    }
    print_keepers(text, line);
    if (detail->figures) {
        indent_line(text, INDENT);
        put_figures(text, figures);
    }
    if (report->process_count > 1) {
        indent_line(text, INDENT);
        put_spread(text, report, line);
    }
    if (!detail->stacks)
        print_callers(text, line);
    if (text->column)
        end_line(text);
    if (detail->stacks)
        print_stacks(text, line, detail);
}

/* A few buckets are listed; more are drawn, one bar for each power of two. */
static void print_histogram(struct text *text, const char *title, const struct histogram *histogram,
                            struct short_text (*unit)(uint64_t))
{
    if (!histogram->count)
        return;
    const struct bucket *first = histogram->buckets, *last = first + histogram->count - 1;
    const struct bucket *mode = first;
    for (const struct bucket *bucket = first; bucket <= last; bucket++)
        mode = bucket->count > mode->count ? bucket : mode;
    put(text, DIM, "%*s%s ", ACTIVITY_INDENT, "", title);
    if (histogram->count <= LISTED_BUCKETS) {
        for (const struct bucket *bucket = first; bucket <= last; bucket++)
            put(text, PLAIN, "%s%s up to %s", bucket == first ? "" : ", ",
                human_count(bucket->count).text, unit(bucket->le).text);
    } else {
        put(text, PLAIN, "%s ", unit(first->le).text);
        for (const struct bucket *bucket = first; bucket <= last; bucket++) {
            put_bar(text, bucket->count, mode->count);
            for (uint64_t le = bucket->le * 2; bucket < last && le && le < bucket[1].le; le *= 2)
                put_bar(text, 0, mode->count);
        }
        put(text, PLAIN, " %s; commonest up to %s (%s)", unit(last->le).text, unit(mode->le).text,
            human_count(mode->count).text);
    }
    end_line(text);
}

void print_activity(struct text *text, const struct site *line, bool lifetimes)
{
    const struct site_figures *figures = &line->figures;
    char outcome[96];
    if (!figures->hits && !figures->driver_allocs)
        snprintf(outcome, sizeof outcome, "%s in all", human_bytes(figures->bytes).text);
    else if (figures->hits && !figures->saved_ns)
        snprintf(outcome, sizeof outcome, "%s cached", human_count(figures->hits).text);
    else if (figures->hits)
        snprintf(outcome, sizeof outcome, "%s cached, about %s saved",
                 human_count(figures->hits).text, human_time(figures->saved_ns).text);
    else
        snprintf(outcome, sizeof outcome, "%s in the driver",
                 human_time(figures->driver_alloc_ns + figures->driver_free_ns).text);
    put(text, PLAIN, "%11s  ", human_count(figures->allocs).text);
    put_tagged_location(text, line, strlen(outcome) + 2);
    put_wrapped(text, PLAIN, ACTIVITY_INDENT, "  %s", outcome);
    end_line(text);
    char title[32];
    snprintf(title, sizeof title, "%s sizes:", kind_names[line->kind]);
    print_histogram(text, title, &line->sizes, human_bytes);
    if (lifetimes)
        print_histogram(text, "lifetimes:", &line->lifetimes_us, human_microseconds);
}
