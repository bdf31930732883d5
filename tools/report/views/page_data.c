/* Compact JSON: strings and frames are listed once, and sites are arrays. page/data.js undoes it.
 */
#include "tools/report/views/page_data.h"

#include "tools/base/json.h"
#include "tools/report/model/merge.h"
#include "tools/report/views/page_chart.h"
#include "tools/report/views/text_account.h"
#include "tools/report/views/text_events.h"
#include "tools/report/views/text_locations.h"

#include <stdlib.h>

enum { MAX_KEEPERS = 4, MAX_ACCOUNTS = 16, ACCOUNT_LINES = 3, MAX_OBJECT_LINES = 20 };

struct tables {
    json_t *string_indices; /* an object, which keeps its keys in order */
    json_t *frames;
    size_t *frame_numbers; /* by frame id: 1 + its index in `frames`, or 0 */
};

static json_t *string_index(struct tables *tables, const char *text)
{
    json_t *indices = tables->string_indices;
    if (!json_object_get(indices, text))
        object_add(indices, text, number_to_json(json_object_size(indices)));
    return json_incref(json_object_get(indices, text));
}

static json_t *frame_index(struct tables *tables, const struct frame *frame)
{
    size_t *number = &tables->frame_numbers[frame->id];
    if (*number == 0) {
        json_t *item = json_pack("[oooob]", string_index(tables, frame->function),
                                 string_index(tables, frame->file), number_to_json(frame->line),
                                 string_index(tables, frame->module), frame->owner == CODE_USER);
        list_add(tables->frames, item);
        *number = json_array_size(tables->frames);
    }
    return number_to_json(*number - 1);
}

static json_t *stack_json(struct tables *tables, const struct call_stack *stack, size_t depth)
{
    if (!stack->where)
        return json_null();
    size_t first = 0, count = stack->count;
    if (count > depth) {
        first = stack->where_index > depth / 2 ? stack->where_index - depth / 2 : 0;
        count = count - first < depth ? count - first : depth;
    }
    json_t *frames = json_array();
    for (size_t i = first; i < first + count; i++)
        list_add(frames, frame_index(tables, stack->frames[i]));
    return json_pack("[ooobb]", frame_index(tables, stack->where), frames,
                     string_index(tables, stack->holder ? stack->holder : ""), stack->truncated,
                     count < stack->count);
}

/* Pairs of an exponent and a count. */
static json_t *histogram_json(const struct histogram *histogram)
{
    json_t *list = json_array();
    for (size_t i = 0; i < histogram->count; i++) {
        const struct bucket *bucket = &histogram->buckets[i];
        list_add(list, json_integer(63 - __builtin_clzll(bucket->le | 1)));
        list_add(list, number_to_json(bucket->count));
    }
    return list;
}

static const char *verdict_word(const struct site *site)
{
    return site->verdict == VERDICT_LEAKED && !site_was_left(site) ? "still held"
                                                                   : verdict_names[site->verdict];
}

static json_t *site_json(struct tables *tables, const struct site *site, size_t depth)
{
    const struct site_figures *f = &site->figures;
    const uint64_t figures[] = {f->allocs,
                                f->frees,
                                f->bytes,
                                f->hits,
                                f->leaked_bytes,
                                f->leaked_blocks,
                                f->growth_bytes,
                                f->reclaimed_bytes,
                                f->peak_bytes,
                                f->at_peak_bytes,
                                f->driver_alloc_ns + f->driver_free_ns};
    return json_pack("[ooioooo]", string_index(tables, verdict_word(site)),
                     string_index(tables, kind_names[site->kind]), site->device,
                     stack_json(tables, &site->stack, depth),
                     numbers_to_json(figures, sizeof figures / sizeof *figures),
                     histogram_json(&site->sizes), histogram_json(&site->lifetimes_us));
}

static json_t *sites_json(struct tables *tables, const struct report *report, size_t depth)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->site_count; i++)
        list_add(list,
                 site_json(tables, &report->sites[i], i < PAGE_WHOLE_STACKS ? SIZE_MAX : depth));
    return list;
}

/* The report's own lines part a line's growing stacks from its others. A row has them all. */
struct rows {
    struct site *lines, *sites; /* each line leads on to its sites */
    size_t count;
};

static struct rows gather_rows(const struct report *report, struct arena *arena)
{
    struct site_set set = {.arena = arena, .by = MERGE_BY_SOURCE};
    struct site *sites = arena_copy(arena, report->sites, report->site_count, sizeof *sites);
    for (size_t i = report->site_count; i-- > 0;) {
        struct site *line = site_set_add(&set, &sites[i]);
        sites[i].next_in_line = line->next_in_line;
        line->next_in_line = &sites[i];
    }
    return (struct rows){site_set_sorted(&set, SORT_WORST), sites, set.count};
}

static json_t *keepers_json(struct tables *tables, const struct keepers *keepers)
{
    json_t *list = json_array();
    for (size_t i = 0; i < keepers->count && i < MAX_KEEPERS; i++)
        list_add(list, json_pack("[oo]", string_index(tables, keepers->items[i].path),
                                 number_to_json(keepers->items[i].bytes)));
    return list;
}

/* A line with one site has that site's figures. */
static json_t *lines_json(struct tables *tables, const struct rows *rows)
{
    json_t *list = json_array();
    for (const struct site *line = rows->lines; line < rows->lines + rows->count; line++) {
        json_t *sites = json_array();
        for (const struct site *site = line->next_in_line; site; site = site->next_in_line)
            list_add(sites, number_to_json((uint64_t)(site - rows->sites)));
        const struct frame *inside = line->stack.library_frame;
        list_add(list,
                 json_pack("[ooooo]", sites, string_index(tables, line->source ? line->source : ""),
                           keepers_json(tables, &line->keepers),
                           inside ? frame_index(tables, inside) : json_null(),
                           json_array_size(sites) > 1 ? site_json(tables, line, 0) : json_null()));
    }
    return list;
}

static json_t *objects_json(struct tables *tables, const struct report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->object_line_count && i < MAX_OBJECT_LINES; i++) {
        const struct site *line = &report->object_lines[i];
        if (site_is_alarm(line))
            list_add(list, json_pack("{ss ss so so so}", "verdict", verdict_word(line), "type",
                                     object_names[line->object], "count",
                                     number_to_json(site_weight(line, SORT_WORST)), "cost",
                                     number_to_json(objects_cost(line)), "where",
                                     frame_index(tables, line->stack.where)));
    }
    return list;
}

static json_t *part_json(struct tables *tables, const struct device *device,
                         const struct part *part)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < part->line_count && i < ACCOUNT_LINES; i++)
        list_add(lines, json_pack("[oo]", frame_index(tables, part->lines[i].stack.where),
                                  number_to_json(part->lines[i].figures.leaked_bytes)));
    char *title = part_title(device, part);
    json_t *object = json_pack("{ss ss so so}", "type", part_names[part->type], "title", title,
                               "bytes", number_to_json(part->bytes), "lines", lines);
    free(title);
    return object;
}

static json_t *accounts_json(struct tables *tables, const struct report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->account_count && i < MAX_ACCOUNTS; i++) {
        const struct device_account *account = report->accounts[i];
        json_t *parts = json_array();
        for (size_t j = 0; j < account->part_count; j++)
            list_add(parts, part_json(tables, &account->device, &account->parts[j]));
        list_add(list, json_pack("{si ss so ss so}", "device", account->device.ordinal, "process",
                                 process_label(account->process).text, "total",
                                 number_to_json(account->device.memory.total_bytes), "when",
                                 account->at_out_of_memory    ? "when memory ran out"
                                 : account->process->complete ? "as the program ended"
                                                              : "at the capture",
                                 "parts", parts));
    }
    return list;
}

static json_t *events_json(struct tables *tables, const struct report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->event_count; i++) {
        const struct event *event = &report->events[i];
        char *damage = event_is_damage(event) ? damage_text(event) : NULL;
        json_t *launches = json_array();
        for (size_t j = 0; j < event->launch_count; j++)
            list_add(launches, json_pack("[so]", event->launches[j].kernel,
                                         event->launches[j].stack.count
                                             ? frame_index(tables, event->launches[j].stack.where)
                                             : json_null()));
        list_add(list,
                 json_pack("{ss? so ss ss ss so so so so so}", "damage", damage, "launches",
                           launches, "title", event_title(event), "call", event->call, "error",
                           event->error, "count", number_to_json(event->count), "bytes",
                           number_to_json(event->bytes), "at", stack_json(tables, &event->stack, 0),
                           "allocated", stack_json(tables, &event->allocated_stack, 0), "freed",
                           stack_json(tables, &event->freed_stack, 0)));
        free(damage);
    }
    return list;
}

static json_t *processes_json(const struct report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->process_count; i++) {
        const struct process *p = &report->processes[i];
        list_add(list,
                 json_pack("{ss ss ss so sI so so so so sb}", "program", p->program, "host",
                           p->host, "gpu", p->device_count ? p->devices[0].name : "", "pid",
                           number_to_json(p->pid), "rank", (json_int_t)p->rank, "elapsedUs",
                           number_to_json(p->elapsed_us), "leaked",
                           number_to_json(p->user_leaked_bytes), "growth",
                           number_to_json(p->growth_bytes), "peak",
                           number_to_json(p->totals.peak_live_bytes), "standsOut", p->stands_out));
    }
    return list;
}

static json_t *suppressions_json(const struct report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->suppression_count; i++)
        list_add(list, json_pack("{ss so}", "pattern", report->suppressions[i].pattern, "bytes",
                                 number_to_json(report->suppressions[i].bytes)));
    return list;
}

static json_t *totals_json(const struct report *report)
{
    const struct totals *totals = &report->totals;
    const struct verdict_totals *verdicts = report->verdicts;
    return json_pack(
        "{so sb so so so so so so so so so so}", "tensors",
        number_to_json(verdicts[VERDICT_HELD].leaked_bytes), "objectsNotable",
        report->objects_notable, "unexplained", number_to_json(report->unexplained_growth_bytes),
        "hits", number_to_json(totals->hits), "misses", number_to_json(totals->misses), "peakLive",
        number_to_json(totals->peak_live_bytes), "peakReserved",
        number_to_json(totals->peak_reserved_bytes), "leaked",
        number_to_json(verdicts[VERDICT_LEAKED].leaked_bytes), "leakedBlocks",
        number_to_json(verdicts[VERDICT_LEAKED].leaked_blocks), "library",
        number_to_json(verdicts[VERDICT_LIBRARY].leaked_bytes), "growth",
        number_to_json(report->growth_bytes), "savedNs", number_to_json(report->saved_ns));
}

static json_t *strings_json(const struct tables *tables)
{
    json_t *list = json_array();
    for (void *item = json_object_iter(tables->string_indices); item;
         item = json_object_iter_next(tables->string_indices, item))
        list_add(list, json_string(json_object_iter_key(item)));
    return list;
}

char *page_data(const struct report *report, size_t depth)
{
    struct tables tables = {json_object(), json_array(),
                            must_have(calloc(report->frame_count + 1, sizeof(size_t)))};
    const struct timeline *timeline = &report->timeline;
    struct arena *arena = arena_new();
    struct rows rows = gather_rows(report, arena);
    json_t *root = json_pack(
        "{sb so s{so so so} so so so so so so so so}", "complete", report->complete, "totals",
        totals_json(report), "timeline", "stepUs", number_to_json(timeline->step_us), "live",
        numbers_to_json(timeline->live_bytes, timeline->count), "idle",
        numbers_to_json(timeline->idle_bytes, timeline->count), "notices",
        texts_to_json(report->notices, report->notice_count), "advice",
        texts_to_json(report->advice, report->advice_count), "processes", processes_json(report),
        "undestroyed", json_string(report->undestroyed), "suppressions", suppressions_json(report),
        "events", events_json(&tables, report), "lines", lines_json(&tables, &rows), "sites",
        sites_json(&tables, report, depth));
    object_add(root, "chart", page_chart(report, rows.lines, rows.count));
    object_add(root, "accounts", accounts_json(&tables, report));
    object_add(root, "objects", objects_json(&tables, report));
    arena_free(arena);
    object_add(root, "frames", tables.frames);
    object_add(root, "strings", strings_json(&tables));
    char *text = must_have(json_dumps(root, JSON_COMPACT));
    json_decref(root);
    json_decref(tables.string_indices);
    free(tables.frame_numbers);
    return text;
}
