#include "tools/report/model/summary.h"

#include <stdlib.h>
#include <string.h>

#include "tools/report/model/advice.h"

enum { TIMELINE_STEPS = 512, OUTLIER_MEASURES = 3 };

/* For each process. Frameworks keep up to 128 streams, and load code as they go. */
static const uint64_t notable_objects[OBJECT_TYPE_COUNT] = {
    [OBJECT_CONTEXT] = 17, [OBJECT_STREAM] = 200, [OBJECT_EVENT] = 1000, [OBJECT_MODULE] = 500};
static const uint64_t NOTABLE_UNEXPLAINED_BYTES = 64 << 20;
static const double STANDS_OUT_RATIO = 1.5; /* to the median process */

static uint64_t undestroyed(const struct report *report, enum object_type type)
{
    return report->objects[type].live + report->objects[type].reclaimed;
}

static bool objects_pile_up(const struct report *report, enum object_type type)
{
    return report->process_count && notable_objects[type] &&
           undestroyed(report, type) >= notable_objects[type] * report->process_count;
}

const char *list_objects(struct arena *arena, const uint64_t counts[OBJECT_TYPE_COUNT])
{
    const char *list = "";
    for (enum object_type type = 0; type < OBJECT_TYPE_COUNT; type++)
        if (counts[type])
            list = arena_printf(arena, "%s%s%s %s%s", list, *list ? ", " : "",
                                human_count(counts[type]).text, object_names[type],
                                plural(counts[type]));
    return list;
}

static const char *list_undestroyed(const struct report *report)
{
    uint64_t counts[OBJECT_TYPE_COUNT];
    for (enum object_type type = 0; type < OBJECT_TYPE_COUNT; type++)
        counts[type] = undestroyed(report, type);
    return list_objects(report->arena, counts);
}

static void add_up(struct report *report, const struct site *lines, size_t count)
{
    uint64_t priced_hits = 0;
    for (const struct site *line = lines; line < lines + count; line++) {
        struct verdict_totals *totals = &report->verdicts[line->verdict];
        totals->sites++;
        totals->leaked_bytes += line->figures.leaked_bytes;
        totals->leaked_blocks += line->figures.leaked_blocks;
        totals->reclaimed_bytes += line->figures.reclaimed_bytes;
        report->saved_ns += line->figures.saved_ns;
        priced_hits += line->figures.saved_ns ? line->figures.hits : 0;
        if (line->growing && site_is_alarm(line)) {
            report->growing_sites++;
            report->growth_bytes += line->figures.growth_bytes;
        }
    }
    if (priced_hits < report->totals.hits - report->totals.hits / 4)
        report->saved_ns = 0;
    for (enum object_type type = 0; type < OBJECT_TYPE_COUNT; type++)
        report->objects_notable |= objects_pile_up(report, type);
}

/* Not a sum: processes that share a device all see the same growth. */
static uint64_t highest_unexplained_growth(const struct report *report)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < report->process_count; i++) {
        const struct process *process = &report->processes[i];
        for (size_t j = 0; j < process->device_count; j++)
            if (process->devices[j].figures.unexplained_growth_bytes > highest)
                highest = process->devices[j].figures.unexplained_growth_bytes;
    }
    return highest >= NOTABLE_UNEXPLAINED_BYTES ? highest : 0;
}

/* What went wrong besides leaks and growth; or NULL. */
static const char *other_fault(const struct report *report)
{
    struct arena *arena = report->arena;
    const struct totals *totals = &report->totals;
    for (enum object_type type = 0; type < OBJECT_TYPE_COUNT; type++)
        if (objects_pile_up(report, type))
            return arena_printf(arena, "%s %s were not destroyed",
                                human_count(undestroyed(report, type)).text, object_plurals[type]);
    uint64_t bad_frees = totals->invalid_frees + totals->failed_frees;
    if (bad_frees)
        return arena_printf(arena, "%s free%s failed", human_count(bad_frees).text,
                            plural(bad_frees));
    return totals->out_of_memory ? "memory ran out" : NULL;
}

/* The one that held most; or NULL. */
static const struct site *unseen_pool(const struct site *lines, size_t count)
{
    const struct site *largest = NULL;
    for (const struct site *line = lines; line < lines + count; line++)
        if (line->unseen && line->verdict != VERDICT_SUPPRESSED &&
            (!largest || line->figures.peak_bytes > largest->figures.peak_bytes))
            largest = line;
    return largest;
}

/* Unexplained growth is no fault, since it may be another process's, but it narrows the claim. */
static const char *all_clear(const struct report *report, bool fault, const struct site *unseen)
{
    if (unseen)
        return arena_printf(report->arena,
                            "cannot see inside %s's pool; your code holds no blocks outside it",
                            unseen->backs);
    if (!report->totals.allocs && !report->of_tensors.allocs)
        return "CUDA ran but no allocation was seen";
    if (!report->complete)
        return report->of_tensors.allocs ? "nothing keeps growing" : "your code holds no blocks";
    return fault || report->unexplained_growth_bytes ? "no leaked blocks in your code"
                                                     : "no leaks in your code";
}

static const char *verdict_sentence(const struct report *report, const struct site *unseen)
{
    struct arena *arena = report->arena;
    const struct verdict_totals *leaked = &report->verdicts[VERDICT_LEAKED];
    const char *growth =
        arena_printf(arena, "memory %s growing at %s line%s, to %s",
                     report->complete ? "kept" : "keeps", human_count(report->growing_sites).text,
                     plural(report->growing_sites), human_bytes(report->growth_bytes).text);
    if (unseen && unseen->growing && report->growing_sites == 1)
        growth = arena_printf(arena, "%s's pool %s growing, to %s; cannot see inside it",
                              unseen->backs, report->complete ? "kept" : "keeps",
                              human_bytes(report->growth_bytes).text);
    uint64_t left = 0;
    for (size_t i = 0; i < report->process_count; i++)
        left += report->processes[i].complete ? report->processes[i].user_leaked_bytes : 0;
    if (left && left < leaked->leaked_bytes && !report->complete)
        return arena_printf(arena, "your code leaked %s, and still holds %s in other processes%s%s",
                            human_bytes(left).text, human_bytes(leaked->leaked_bytes - left).text,
                            report->growing_sites ? "; " : "", report->growing_sites ? growth : "");
    if (leaked->sites)
        return arena_printf(arena, "your code %s %s in %s block%s%s%s",
                            report->complete || left ? "leaked" : "still holds",
                            human_bytes(leaked->leaked_bytes).text,
                            human_count(leaked->leaked_blocks).text, plural(leaked->leaked_blocks),
                            report->growing_sites ? "; " : "", report->growing_sites ? growth : "");
    if (report->growing_sites)
        return growth;

    const char *fault = other_fault(report), *rest = all_clear(report, fault, unseen);
    return fault ? arena_printf(arena, "%s; %s", fault, rest) : rest;
}

/* Climbs that are no alarm still show in the timeline, so the headline owns up to them. */
static const char *add_climbs(const struct report *report, const char *sentence,
                              const struct site *lines, size_t count)
{
    uint64_t piled = 0, loaded = 0;
    for (const struct site *line = lines; line < lines + count; line++)
        if (!site_is_alarm(line) && line->verdict != VERDICT_SUPPRESSED) {
            piled += line->figures.pile_up_bytes;
            loaded += line->figures.loading_bytes;
        }
    if (piled)
        sentence = arena_printf(report->arena, "%s; %s piles up at times", sentence,
                                human_bytes(piled).text);
    if (loaded)
        sentence = arena_printf(report->arena, "%s; %s was loaded last", sentence,
                                human_bytes(loaded).text);
    return sentence;
}

static const char *headline(const struct report *report, const struct site *lines, size_t count)
{
    const char *sentence = verdict_sentence(report, unseen_pool(lines, count));
    bool of_blocks = report->verdicts[VERDICT_LEAKED].sites || report->growing_sites;
    if (*report->object_findings)
        sentence = arena_printf(report->arena, "%s%s%s piled up", of_blocks ? sentence : "",
                                of_blocks ? "; " : "", report->object_findings);
    uint64_t stray = 0;
    for (size_t i = 0; i < report->event_count; i++)
        stray += event_is_damage(&report->events[i]);
    if (stray)
        sentence = arena_printf(report->arena, "the guard found %s stray write%s; %s",
                                human_count(stray).text, plural(stray), sentence);
    sentence = add_climbs(report, sentence, lines, count);
    const struct verdict_totals *library = &report->verdicts[VERDICT_LIBRARY];
    const struct verdict_totals *suppressed = &report->verdicts[VERDICT_SUPPRESSED];
    const struct verdict_totals *held = &report->verdicts[VERDICT_HELD];
    if (held->sites)
        sentence = arena_printf(report->arena, "%s; tensors hold %s", sentence,
                                human_bytes(held->leaked_bytes).text);
    if (library->sites)
        sentence = arena_printf(report->arena, "%s; libraries hold %s", sentence,
                                human_bytes(library->leaked_bytes).text);
    if (suppressed->sites)
        sentence = arena_printf(report->arena, "%s; %s line%s suppressed", sentence,
                                human_count(suppressed->sites).text, plural(suppressed->sites));
    return sentence;
}

static void sum_timelines(struct report *report)
{
    struct timeline *sum = &report->timeline;
    for (size_t i = 0; i < report->process_count; i++)
        if (report->processes[i].timeline.step_us > sum->step_us)
            sum->step_us = report->processes[i].timeline.step_us;
    sum->live_bytes = arena_array(report->arena, TIMELINE_STEPS, sizeof(uint64_t));
    sum->idle_bytes = arena_array(report->arena, TIMELINE_STEPS, sizeof(uint64_t));

    for (size_t i = 0; i < report->process_count && sum->step_us; i++) {
        const struct timeline *own = &report->processes[i].timeline;
        double scale = (double)own->step_us / (double)sum->step_us;
        for (size_t from = 0; from < own->count;) {
            size_t step = (size_t)((double)from * scale), highest = from;
            for (; from < own->count && (size_t)((double)from * scale) == step; from++)
                if (own->live_bytes[from] > own->live_bytes[highest])
                    highest = from;
            sum->live_bytes[step] += own->live_bytes[highest];
            sum->idle_bytes[step] += own->idle_bytes[highest];
            sum->count = step < sum->count ? sum->count : step + 1;
        }
    }
}

static int compare_values(const void *left, const void *right)
{
    return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t measure_of(const struct process *process, size_t measure)
{
    const uint64_t measures[OUTLIER_MEASURES] = {process->user_leaked_bytes, process->growth_bytes,
                                                 process->totals.peak_live_bytes};
    return measures[measure];
}

static void mark_outliers(struct report *report)
{
    size_t count = report->process_count;
    uint64_t *values = arena_array(report->arena, count, sizeof *values);
    for (size_t measure = 0; measure < OUTLIER_MEASURES; measure++) {
        for (size_t i = 0; i < count; i++)
            values[i] = measure_of(&report->processes[i], measure);
        qsort(values, count, sizeof *values, compare_values);
        uint64_t median = values[(count - 1) / 2];
        for (struct process *each = report->processes; each < report->processes + count; each++)
            each->stands_out |=
                (double)measure_of(each, measure) > STANDS_OUT_RATIO * (double)median;
    }
}

static void notice_repeated_process(struct report *report)
{
    for (size_t i = 1; i < report->process_count; i++) {
        const struct process *a = &report->processes[i - 1], *b = a + 1;
        if (same_process(a, b) && a->elapsed_us != b->elapsed_us) {
            report_add_notice(report, "Some captures are of one process at different moments, and "
                                      "are added up; `cupool diff` compares them.");
            return;
        }
    }
}

void summarise(struct report *report, const struct site *lines, size_t count)
{
    add_up(report, lines, count);
    report->unexplained_growth_bytes = highest_unexplained_growth(report);
    report->undestroyed = list_undestroyed(report);
    report->headline = headline(report, lines, count);
    sum_timelines(report);
    if (report->process_count > 1)
        mark_outliers(report);
    notice_repeated_process(report);
    if (report->process_count)
        advise(report, lines, count);
}
