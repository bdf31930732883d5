#include "tools/report/views/text_footer.h"

enum { LABEL_WIDTH = 9 };

static void put_label(struct text *text, const char *label)
{
    put(text, BOLD, "%-*s", LABEL_WIDTH, label);
}

static void put_returned(struct text *text, const struct pool_totals *pool)
{
    const struct {
        uint64_t count;
        const char *why;
    } reasons[] = {
        {pool->evicted, "evicted"}, {pool->decayed, "decayed"}, {pool->flushed, "flushed"}};
    const char *lead = "; blocks returned:";
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (!reasons[i].count)
            continue;
        put_wrapped(text, PLAIN, LABEL_WIDTH, "%s %s %s", lead, human_count(reasons[i].count).text,
                    reasons[i].why);
        lead = ",";
    }
}

static void print_pool(struct text *text, const struct report *report)
{
    const struct totals *totals = &report->totals;
    uint64_t cacheable = totals->hits + totals->misses;
    if (!cacheable)
        return;
    put_label(text, "Pool");
    put_wrapped(text, PLAIN, LABEL_WIDTH, "%s of %s %sallocation%s came from the cache (%s)",
                human_count(totals->hits).text, human_count(cacheable).text,
                cacheable < totals->allocs ? "cacheable " : "", plural(cacheable),
                human_share(totals->hits, cacheable).text);
    if (report->saved_ns)
        put_wrapped(text, PLAIN, LABEL_WIDTH, ", saving an estimated %s",
                    human_time(report->saved_ns).text);
    end_line(text);
    put(text, PLAIN, "%*sat most %s reserved", LABEL_WIDTH, "",
        human_bytes(totals->peak_reserved_bytes).text);
    put_returned(text, &report->pool);
    end_line(text);
}

static bool knows_other_processes(const struct report *report)
{
    for (const struct process *each = report->processes;
         each < report->processes + report->process_count; each++)
        for (size_t i = 0; i < each->device_count; i++)
            if (!each->devices[i].knows_other_processes)
                return false;
    return true;
}

static void print_objects(struct text *text, const struct report *report, bool full)
{
    if (*report->undestroyed &&
        (full || report->objects_notable || report->unexplained_growth_bytes)) {
        put_label(text, "Objects");
        put_wrapped(text, PLAIN, LABEL_WIDTH, "not destroyed: %s", report->undestroyed);
        end_line(text);
    }
    if (report->unexplained_growth_bytes) {
        put_label(text, "Device");
        put_wrapped(text, PLAIN, LABEL_WIDTH,
                    "grew by %s that no block explains: code, objects, or the driver's own needs%s",
                    human_bytes(report->unexplained_growth_bytes).text,
                    knows_other_processes(report) ? "" : "; or other processes");
        end_line(text);
    }
}

static void print_suppressions(struct text *text, const struct report *report, size_t limit)
{
    size_t count = 0;
    for (size_t i = 0; i < report->suppression_count; i++) {
        const struct suppression *rule = &report->suppressions[i];
        if (!rule->sites || count++ >= limit)
            continue;
        put_label(text, count == 1 ? "Hidden" : "");
        put(text, PLAIN,
            "%s in %s block%s at %s site%s, suppressed by leak:", human_bytes(rule->bytes).text,
            human_count(rule->blocks).text, plural(rule->blocks), human_count(rule->sites).text,
            plural(rule->sites));
        put_fitted(text, PLAIN, text_room(text), rule->pattern);
        end_line(text);
    }
    print_remainder(text, count, limit, "rule");
}

static void print_sentences(struct text *text, const char *label, const char **sentences,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put_label(text, i ? "" : label);
        put_wrapped(text, PLAIN, LABEL_WIDTH, "%s", sentences[i]);
        end_line(text);
    }
}

void print_footer(struct text *text, const struct report *report, bool full, size_t rules)
{
    end_line(text);
    print_pool(text, report);
    print_objects(text, report, full);
    print_suppressions(text, report, rules);
    print_sentences(text, "Note", report->notices, report->notice_count);
    if (!full && *report->processes->path && report->process_count == 1) {
        put_label(text, "More");
        put(text, PLAIN, "cupool report %s", report->processes->path);
        end_line(text);
    }
    print_sentences(text, "Advice", report->advice, report->advice_count);
}

void print_remainder(struct text *text, size_t total, size_t shown, const char *what)
{
    if (total <= shown)
        return;
    put(text, DIM, "  ... and %s more %s%s; `cupool report --top N` shows more",
        human_count(total - shown).text, what, plural(total - shown));
    end_line(text);
}
