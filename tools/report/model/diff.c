/* Pairs the source lines of two reports. Between builds, line numbers and folders may have moved,
 * so lines are paired within their function, file name and kind of memory. */
#include "tools/report/model/diff.h"

#include "tools/report/model/merge.h"

#include <stdlib.h>
#include <string.h>

/* The lines of one function on one side, in order. A line becomes NULL once paired. */
struct group {
    struct site **lines;
    size_t count;
};

static const char *file_name(const struct site *line)
{
    const struct frame *where = line->stack.where;
    return base_name(*where->file ? where->file : where->module);
}

static int compare_functions(const struct site *a, const struct site *b)
{
    int result = strcmp(a->stack.where->function, b->stack.where->function);
    if (!result)
        result = strcmp(file_name(a), file_name(b));
    if (!result)
        result =
            strcmp(a->stack.holder ? a->stack.holder : "", b->stack.holder ? b->stack.holder : "");
    return result ? result : (int)a->kind - (int)b->kind;
}

static int compare_lines(const void *left, const void *right)
{
    const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;
    int result = compare_functions(a, b);
    if (!result)
        result = compare_numbers(a->stack.where->line, b->stack.where->line);
    return result ? result : compare_numbers(a->id, b->id);
}

static struct group all_lines(const struct report *report)
{
    struct site_set set = {.arena = report->arena, .by = MERGE_BY_SOURCE};
    for (size_t i = 0; i < report->site_count; i++)
        if (report->sites[i].verdict != VERDICT_SUPPRESSED)
            site_set_add(&set, &report->sites[i]);
    if (set.count)
        qsort(set.sites, set.count, sizeof(struct site *), compare_lines);
    return (struct group){set.sites, set.count};
}

/* Takes from the front of `rest` the lines in the same function as `model`. */
static struct group take_group(struct group *rest, const struct site *model)
{
    struct group group = {rest->lines, 0};
    while (rest->count && compare_functions(rest->lines[0], model) == 0) {
        rest->lines++;
        rest->count--;
        group.count++;
    }
    return group;
}

/* Two runs of one build differ a little. */
static int64_t notable_change(uint64_t before, uint64_t after)
{
    const uint64_t least = 1 << 20, share = 10;
    uint64_t size = after > before ? after - before : before - after;
    return size >= least && size > before / share ? (int64_t)(after - before) : 0;
}

static void record(struct diff *diff, const struct site *before, const struct site *after)
{
    static const struct site absent = {.verdict = VERDICT_FREED};
    const struct site *old = before ? before : &absent, *new = after ? after : &absent;
    struct change change = {
        .before = before,
        .after = after,
        .bytes = (int64_t)(new->figures.leaked_bytes - old->figures.leaked_bytes),
        .blocks = (int64_t)(new->figures.leaked_blocks - old->figures.leaked_blocks)};
    bool began_or_ceased = !diff->same_process && old->growing != new->growing;
    if (!diff->same_process) {
        change.growth_bytes =
            began_or_ceased ? (int64_t)(new->figures.growth_bytes - old->figures.growth_bytes)
                            : notable_change(old->figures.growth_bytes, new->figures.growth_bytes);
        change.peak_bytes = notable_change(old->figures.peak_bytes, new->figures.peak_bytes);
    }
    diff->is_worse |= site_is_alarm(new) && (change.bytes > 0 || change.growth_bytes > 0);
    if (change.bytes || change.blocks || change.growth_bytes || change.peak_bytes ||
        began_or_ceased)
        *APPEND(diff->after->arena, diff->changes, diff->count) = change;
}

static bool same_number(const struct site *a, const struct site *b)
{
    return a->stack.where->line == b->stack.where->line;
}

static uint64_t mean_size(const struct site *line)
{
    return line->figures.allocs ? line->figures.bytes / line->figures.allocs : 0;
}

static bool same_size(const struct site *a, const struct site *b)
{
    return mean_size(a) == mean_size(b);
}

static bool same_number_and_size(const struct site *a, const struct site *b)
{
    return same_number(a, b) && same_size(a, b);
}

static bool same_text(const struct site *a, const struct site *b)
{
    return a->source && b->source && strcmp(a->source, b->source) == 0;
}

static bool same_conduct(const struct site *a, const struct site *b)
{
    return (!a->source || !b->source || same_text(a, b)) && same_size(a, b) &&
           a->figures.allocs == b->figures.allocs &&
           a->figures.leaked_bytes == b->figures.leaked_bytes;
}

static bool same_number_and_conduct(const struct site *a, const struct site *b)
{
    return same_number(a, b) && same_conduct(a, b);
}

/* Pairs each line with the first that is `alike`; with NULL, simply in order. */
static void pair(struct diff *diff, struct group before, struct group after,
                 bool (*alike)(const struct site *, const struct site *))
{
    for (size_t i = 0; i < before.count; i++) {
        for (size_t j = 0; before.lines[i] && j < after.count; j++) {
            if (after.lines[j] && (!alike || alike(before.lines[i], after.lines[j]))) {
                record(diff, before.lines[i], after.lines[j]);
                before.lines[i] = after.lines[j] = NULL;
            }
        }
    }
}

static size_t unpaired(struct group group)
{
    size_t count = 0;
    for (size_t i = 0; i < group.count; i++)
        count += group.lines[i] != NULL;
    return count;
}

static void compare_groups(struct diff *diff, struct group before, struct group after)
{
    if (!diff->same_process) {
        if (before.count != after.count) {
            pair(diff, before, after, same_number_and_conduct);
            pair(diff, before, after, same_conduct);
        }
        pair(diff, before, after, same_text);
        if (unpaired(before) != unpaired(after)) {
            pair(diff, before, after, same_number_and_size);
            pair(diff, before, after, same_size);
        }
        if (unpaired(before) == unpaired(after))
            pair(diff, before, after, NULL);
    }
    pair(diff, before, after, same_number);
    for (size_t i = 0; i < before.count; i++)
        if (before.lines[i])
            record(diff, before.lines[i], NULL);
    for (size_t i = 0; i < after.count; i++)
        if (after.lines[i])
            record(diff, NULL, after.lines[i]);
}

static int64_t weight(const struct change *change)
{
    return change->bytes ? change->bytes : change->growth_bytes;
}

static uint64_t piled_up(const struct report *report, int type)
{
    uint64_t count = 0;
    for (const struct site *line = report->object_lines;
         line < report->object_lines + report->object_line_count; line++)
        count += line->object == type && site_is_alarm(line) ? site_weight(line, SORT_WORST) : 0;
    return count;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (weight(a) != weight(b))
        return weight(a) > weight(b) ? -1 : 1;
    if (a->peak_bytes != b->peak_bytes)
        return a->peak_bytes > b->peak_bytes ? -1 : 1;
    return compare_lines(a->after ? &a->after : &a->before, b->after ? &b->after : &b->before);
}

struct diff diff_reports(const struct report *before, const struct report *after)
{
    struct diff diff = {.before = before,
                        .after = after,
                        .same_process = same_process(before->processes, after->processes)};
    struct group old = all_lines(before), new = all_lines(after);
    while (old.count || new.count) {
        bool old_first = !new.count || (old.count && compare_functions(*old.lines, *new.lines) < 0);
        const struct site *model = old_first ? *old.lines : *new.lines;
        compare_groups(&diff, take_group(&old, model), take_group(&new, model));
    }
    for (int type = 0; type < OBJECT_TYPE_COUNT; type++)
        diff.is_worse |= piled_up(after, type) > piled_up(before, type);
    if (diff.count)
        qsort(diff.changes, diff.count, sizeof *diff.changes, compare_changes);
    return diff;
}
