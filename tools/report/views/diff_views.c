#include "tools/report/views/diff_views.h"

#include "tools/report/views/json_view.h"
#include "tools/report/views/text_locations.h"

#include <inttypes.h>
#include <string.h>

enum { INDENT = 14, DIFF_FORMAT = 1 };

static const struct site absent = {.verdict = VERDICT_FREED};

static const struct site *or_absent(const struct site *line)
{
    return line ? line : &absent;
}

static const struct site *latest(const struct change *change)
{
    return change->after ? change->after : change->before;
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static int64_t total_bytes(const struct diff *diff)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < diff->count; i++)
        sum += (uint64_t)diff->changes[i].bytes;
    return (int64_t)sum;
}

static void print_side(struct text *text, const char *label, const struct report *report)
{
    const struct process *first = report->processes;
    put(text, PLAIN, "%-8s", label);
    if (report->process_count == 1) {
        put_process(text, first);
        put(text, PLAIN, ", at %s:", human_microseconds(first->elapsed_us).text);
    } else {
        put(text, PLAIN, "%zu processes:", report->process_count);
    }
    put_wrapped(text, PLAIN, 8, " %s unfreed, peak %s, %s allocation%s",
                human_bytes(report->totals.leaked_bytes).text,
                human_bytes(report->totals.peak_live_bytes).text,
                human_count(report->totals.allocs).text, plural(report->totals.allocs));
    end_line(text);
}

static void print_pair(struct text *text, const char *label, bool changed, uint64_t old,
                       uint64_t new)
{
    if (!changed)
        return;
    put(text, PLAIN, "%*s%s %s -> %s", INDENT, "", label, human_bytes(old).text,
        human_bytes(new).text);
    end_line(text);
}

static void print_change(struct text *text, const struct change *change)
{
    const struct site *old = or_absent(change->before), *new = or_absent(change->after);
    const struct call_stack *stack = &latest(change)->stack;
    char amount[40];
    int64_t rise = change->bytes          ? change->bytes
                   : change->growth_bytes ? change->growth_bytes
                                          : change->peak_bytes;
    snprintf(amount, sizeof amount, "%c%s", rise < 0 ? '-' : '+',
             human_bytes(magnitude(rise)).text);
    put(text, rise < 0 ? GREEN : RED, "%*s  ", INDENT - 2, amount);
    put_location(text, stack->where, 0);
    if (stack->holder)
        put_wrapped(text, PLAIN, INDENT, " via %s", stack->holder);
    if (!change->before || !change->after)
        put_wrapped(text, PLAIN, INDENT, " (%s)", change->after ? "new" : "gone");
    else if (old->stack.where->line != stack->where->line)
        put_wrapped(text, PLAIN, INDENT, " (was line %" PRIu32 ")", old->stack.where->line);
    end_line(text);

    print_source(text, INDENT, latest(change)->source);
    print_pair(text, "growth", change->growth_bytes, old->figures.growth_bytes,
               new->figures.growth_bytes);
    print_pair(text, "peak", change->peak_bytes, old->figures.peak_bytes, new->figures.peak_bytes);
    put(text, PLAIN, "%*s", INDENT, "");
    put_wrapped(text, PLAIN, INDENT,
                "unfreed %" PRIu64 " -> %" PRIu64 " bytes, %s -> %s blocks of %s memory%s",
                old->figures.leaked_bytes, new->figures.leaked_bytes,
                human_count(old->figures.leaked_blocks).text,
                human_count(new->figures.leaked_blocks).text, kind_names[latest(change)->kind],
                new->growing   ? "; growing"
                : old->growing ? "; no longer growing"
                               : "");
    end_line(text);
    if (has_callers(stack)) {
        put(text, DIM, "%*scalled from", INDENT, "");
        put_callers(text, stack, " ");
        end_line(text);
    }
}

static void print_objects(struct text *text, const struct diff *diff)
{
    for (size_t i = 0; i < OBJECT_TYPE_COUNT; i++) {
        uint64_t old = diff->before->objects[i].live, new = diff->after->objects[i].live;
        if (old != new) {
            put(text, PLAIN, "%*slive %s: %s -> %s", INDENT, "", object_plurals[i],
                human_count(old).text, human_count(new).text);
            end_line(text);
        }
    }
}

static void put_if_changed(struct text *text, const char *label, uint64_t old, uint64_t new)
{
    if (strcmp(human_bytes(old).text, human_bytes(new).text) != 0)
        put_wrapped(text, BOLD, strlen("cupool: "), "; %s %s -> %s", label, human_bytes(old).text,
                    human_bytes(new).text);
}

void print_diff(struct text *text, const struct diff *diff, size_t top)
{
    int64_t total = total_bytes(diff);
    if (!diff->count)
        put(text, BOLD, "cupool: every line holds as much as before");
    else
        put(text, BOLD, "cupool: %zu line%s changed", diff->count, plural(diff->count));
    if (total)
        put(text, BOLD, ", holding %s %s in all", human_bytes(magnitude(total)).text,
            total < 0 ? "less" : "more");
    put_if_changed(text, "growth", diff->before->growth_bytes, diff->after->growth_bytes);
    put_if_changed(text, "peak", diff->before->totals.peak_live_bytes,
                   diff->after->totals.peak_live_bytes);
    end_line(text);
    print_side(text, "before", diff->before);
    print_side(text, "after", diff->after);
    if (diff->count)
        end_line(text);
    size_t shown = top && top < diff->count ? top : diff->count;
    for (size_t i = 0; i < shown; i++)
        print_change(text, &diff->changes[i]);
    if (shown < diff->count) {
        put(text, DIM, "%*s... and %zu more", INDENT, "", diff->count - shown);
        end_line(text);
    }
    print_objects(text, diff);
}

static json_t *side_to_json(const struct site *line)
{
    if (!line)
        return json_null();
    const struct site_figures *figures = &line->figures;
    return json_pack("{s:o, s:s, s:b, s:o, s:o, s:o, s:o, s:o}", "where",
                     frame_to_json(line->stack.where), "verdict", verdict_names[line->verdict],
                     "growing", line->growing, "leaked_bytes",
                     number_to_json(figures->leaked_bytes), "leaked_blocks",
                     number_to_json(figures->leaked_blocks), "peak_bytes",
                     number_to_json(figures->peak_bytes), "allocs", number_to_json(figures->allocs),
                     "growth_bytes", number_to_json(figures->growth_bytes));
}

bool write_diff_json(const struct diff *diff, size_t top, FILE *out)
{
    json_t *sites = json_array();
    for (size_t i = 0; i < diff->count && (!top || i < top); i++) {
        const struct change *change = &diff->changes[i];
        const struct site *line = latest(change);
        list_add(sites,
                 json_pack("{s:o, s:s, s:s?, s:I, s:I, s:I, s:I, s:o, s:o}", "where",
                           frame_to_json(line->stack.where), "kind", kind_names[line->kind],
                           "holder", line->stack.holder, "delta_bytes", (json_int_t)change->bytes,
                           "delta_blocks", (json_int_t)change->blocks, "delta_growth_bytes",
                           (json_int_t)change->growth_bytes, "delta_peak_bytes",
                           (json_int_t)change->peak_bytes, "before", side_to_json(change->before),
                           "after", side_to_json(change->after)));
    }
    write_json_value(out, json_pack("{s:i, s:b, s:I, s:o, s:o, s:o}", "format", DIFF_FORMAT,
                                    "same_process", diff->same_process, "delta_bytes",
                                    (json_int_t)total_bytes(diff), "before",
                                    totals_to_json(diff->before), "after",
                                    totals_to_json(diff->after), "sites", sites));
    fputc('\n', out);
    return !ferror(out);
}
