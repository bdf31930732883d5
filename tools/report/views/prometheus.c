/* Prometheus's text format. However many lines a program has, the series are few. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/report/views/encoding.h"
#include "tools/report/views/formats.h"

enum { USUAL_SERIES = 50 };

struct series {
    const char *labels;
    uint64_t value;
};

/* The metric that is being gathered. */
struct metrics {
    FILE *out;
    struct arena *arena;
    const char *job; /* the labels of every series */
    size_t limit;
    struct table *by_labels;
    struct series **all;
    size_t count;
};

static void escape(char c, FILE *out)
{
    if (c == '"' || c == '\\')
        fputc('\\', out);
    fputc(c, out);
}

static const char *label(struct arena *arena, const char *name, const char *value)
{
    char *text = NULL;
    size_t size;
    FILE *stream = must_have(open_memstream(&text, &size));
    write_text(value ? value : "", escape, stream);
    fclose(stream);
    const char *pair = arena_printf(arena, ",%s=\"%s\"", name, text);
    free(text);
    return pair;
}

/* Equal labels add up. They must be interned. */
static void add(struct metrics *metrics, const char *labels, uint64_t value)
{
    void **slot = table_slot(metrics->arena, &metrics->by_labels, &labels, sizeof labels);
    if (!*slot)
        *APPEND(metrics->arena, metrics->all, metrics->count) = *slot =
            arena_copy(metrics->arena, &(struct series){labels, 0}, 1, sizeof(struct series));
    ((struct series *)*slot)->value += value;
}

static int compare_series(const void *left, const void *right)
{
    return compare_numbers((*(struct series *const *)right)->value,
                           (*(struct series *const *)left)->value);
}

/* Those past the limit are summed under the labels of `rest`. */
static void write_metric(struct metrics *metrics, const char *name, const char *type,
                         const char *help, const char *rest)
{
    uint64_t others = 0;
    fprintf(metrics->out, "# HELP cupool_%s %s\n# TYPE cupool_%s %s\n", name, help, name, type);
    if (metrics->count)
        qsort(metrics->all, metrics->count, sizeof(struct series *), compare_series);
    for (size_t i = 0; i < metrics->count; i++)
        if (i < metrics->limit)
            fprintf(metrics->out, "cupool_%s{%s%s} %" PRIu64 "\n", name, metrics->job,
                    metrics->all[i]->labels, metrics->all[i]->value);
        else
            others += metrics->all[i]->value;
    if (others)
        fprintf(metrics->out, "cupool_%s{%s%s} %" PRIu64 "\n", name, metrics->job, rest, others);
    metrics->by_labels = NULL;
    metrics->all = NULL;
    metrics->count = 0;
}

static const char *labels_of(struct arena *arena, const struct site *line)
{
    const struct frame *where = line->stack.where;
    const char *location = *where->file ? arena_printf(arena, "%s:%u", where->file, where->line)
                                        : base_name(where->module);
    return arena_printf(arena, "%s%s%s%s", label(arena, "line", location),
                        label(arena, "function", where->function),
                        label(arena, "kind", kind_names[line->kind]),
                        label(arena, "via", line->stack.holder));
}

static void write_lines(struct metrics *metrics, const struct report *report)
{
    static const struct {
        const char *name, *figure, *help;
        uint64_t divisor;
    } by_line[] = {
        {"live_bytes", "live_bytes", "Live bytes of tensors and other blocks, by line.", 1},
        {"growth_bytes", "growth_bytes", "The level of each line that keeps growing.", 1},
        {"growth_bytes_per_second", "growth_per_minute", "Its mean rate while it grew.", 60}};
    for (size_t i = 0; i < COUNT_OF(by_line); i++) {
        size_t field = (size_t)name_index(by_line[i].figure, figure_keys);
        for (const struct site *line = report->lines; line < report->lines + report->line_count;
             line++)
            if (field_get(&line->figures, field) && (!i || site_is_alarm(line)))
                add(metrics, labels_of(metrics->arena, line),
                    field_get(&line->figures, field) / by_line[i].divisor);
        write_metric(metrics, by_line[i].name, "gauge", by_line[i].help, ",line=\"other\"");
    }
}

/* Other processes' memory, and the rest, would count once for each process on the device. */
static void write_accounts(struct metrics *metrics, const struct report *report)
{
    struct arena *arena = metrics->arena;
    for (size_t i = 0; i < report->account_count; i++) {
        const struct device_account *account = report->accounts[i];
        for (size_t j = 0; j < account->part_count && !account->at_out_of_memory; j++)
            if (account->parts[j].type < PART_OTHER_PROCESSES)
                add(metrics,
                    arena_printf(arena, ",device=\"%d\"%s%s", account->device.ordinal,
                                 label(arena, "part", part_names[account->parts[j].type]),
                                 label(arena, "pool", account->parts[j].pool)),
                    account->parts[j].bytes);
    }
    metrics->limit = (size_t)4 * USUAL_SERIES;
    write_metric(
        metrics, "device_bytes", "gauge",
        "The job's memory on each device: in each pool, used and unused, and outside them.",
        ",part=\"other\"");
}

static void write_totals(struct metrics *metrics, const struct report *report)
{
    const struct totals *totals = &report->totals;
    const struct {
        const char *name, *type, *help;
        uint64_t value;
    } figures[] = {
        {"peak_bytes", "gauge", "The sum of the processes' peaks.", totals->peak_live_bytes},
        {"cache_idle_bytes", "gauge", "Idle in cupool's cache.", report->pool.idle_bytes},
        {"allocations_total", "counter", "Allocations of the driver's blocks.", totals->allocs},
        {"cache_hits_total", "counter", "Those that the cache served.", totals->hits},
        {"out_of_memory_total", "counter", "Allocations that failed.", totals->out_of_memory},
        {"stray_use", "gauge", "1 after a double free, or an access outside a live block.",
         report_has_stray_use(report)},
        {"finding", "gauge", "1 if a process grew, or ended and leaked.",
         report_has_finding(report)},
        {"running", "gauge", "1 until every process has exited.", !report->complete}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        add(metrics, "", figures[i].value);
        write_metric(metrics, figures[i].name, figures[i].type, figures[i].help, "");
    }
}

bool write_prometheus(const struct report *report, size_t top, FILE *out)
{
    struct metrics metrics = {.out = out, .arena = arena_new(), .limit = top ? top : USUAL_SERIES};
    /* A collector refuses equal series in two files, so each job's are its own. */
    metrics.job = arena_printf(metrics.arena, "pid=\"%" PRIu64 "\"%s", report->processes->pid,
                               label(metrics.arena, "program", report->processes->program));
    write_lines(&metrics, report);
    write_accounts(&metrics, report);
    write_totals(&metrics, report);
    arena_free(metrics.arena);
    return stream_is_sound(out);
}
