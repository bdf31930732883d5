#include "tools/report/views/text_report.h"

#include "tools/report/views/text_account.h"
#include "tools/report/views/text_events.h"
#include "tools/report/views/text_footer.h"
#include "tools/report/views/text_locations.h"
#include "tools/report/views/text_sites.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SCREEN_LINES = 40, HEADER_INDENT = 8, SPARKLINE_WIDTH = 48 };

/* How many entries each section may have. */
struct budget {
    size_t alarms, libraries, events, holders, busiest, others;
    bool source;
};

struct page {
    struct text *text;
    const struct report *report;
    struct budget budget;
    bool full; /* with the parts that the exit report has only when they are notable */
    struct entry_detail detail;
};

static void print_title(struct text *text, const char *title)
{
    end_line(text);
    put(text, BOLD, "%s", title);
}

static void print_header(const struct page *page)
{
    struct text *text = page->text;
    const struct report *report = page->report;
    const struct process *first = report->processes;
    enum style style = report->verdicts[VERDICT_LEAKED].sites || *report->object_findings ||
                               report_has_stray_use(report)
                           ? RED
                       : report->growing_sites ? YELLOW
                                               : BOLD;
    put(text, BOLD, "cupool: ");
    put_wrapped(text, style, HEADER_INDENT, "%s", report->headline);
    end_line(text);

    put(text, PLAIN, "%*s", HEADER_INDENT, "");
    size_t unfinished = 0;
    for (size_t i = 0; i < report->process_count; i++)
        unfinished += !report->processes[i].complete;
    if (report->process_count == 1) {
        put_process(text, first);
        put(text, PLAIN, ": %s,", human_microseconds(first->elapsed_us).text);
    } else {
        put(text, PLAIN, "%s processes:", human_count(report->process_count).text);
    }
    put_wrapped(text, PLAIN, HEADER_INDENT, " %s allocation%s, %s free%s",
                human_count(report->totals.allocs).text, plural(report->totals.allocs),
                human_count(report->totals.frees).text, plural(report->totals.frees));
    if (report->of_tensors.allocs)
        put_wrapped(text, PLAIN, HEADER_INDENT, "; %s tensor%s",
                    human_count(report->of_tensors.allocs).text, plural(report->of_tensors.allocs));
    end_line(text);
    if (!unfinished)
        return;
    put(text, PLAIN, "%*s", HEADER_INDENT, "");
    if (report->process_count == 1)
        put(text, PLAIN, "captured before a normal exit (%s)", first->reason);
    else
        put(text, PLAIN, "%s captured before a normal exit", human_count(unfinished).text);
    put(text, PLAIN, ": what is still held may not be a leak");
    end_line(text);
}

static void print_alarms(struct page *page, const struct site *lines, size_t line_count)
{
    size_t count = 0;
    for (const struct site *line = lines; line < lines + line_count; line++) {
        if (!site_is_alarm(line) || count++ >= page->budget.alarms)
            continue;
        if (count == 1)
            end_line(page->text);
        if (line->object == NO_OBJECT)
            print_entry(page->text, page->report, line, &page->detail);
        else
            print_object_entry(page->text, line, &page->detail);
    }
    print_remainder(page->text, count, page->budget.alarms, "line");
}

static void print_ranking(struct page *page, enum sort_order order)
{
    const struct report *report = page->report;
    size_t count = 0;
    end_line(page->text);
    for (; count < report->line_count && site_weight(&report->lines[count], order); count++)
        if (count < page->budget.alarms)
            print_entry(page->text, report, &report->lines[count], &page->detail);
    print_remainder(page->text, count, page->budget.alarms, "line");
    if (!count) {
        put(page->text, PLAIN, "No site has anything to sort by.");
        end_line(page->text);
    }
}

static void print_events(const struct page *page)
{
    const struct report *report = page->report;
    if (report->event_count)
        end_line(page->text);
    for (size_t i = 0; i < report->event_count && i < page->budget.events; i++)
        print_event(page->text, report, &report->events[i], page->budget.holders + 1, !page->full);
    print_remainder(page->text, report->event_count, page->budget.events, "error");
}

static uint64_t library_bytes(const struct site *line, const void *unused)
{
    (void)unused;
    return line->verdict == VERDICT_LIBRARY ? line->figures.leaked_bytes : 0;
}

static uint64_t bytes_at_peak(const struct site *line, const void *unused)
{
    (void)unused;
    return site_stands_behind_tensors(line) ? 0 : line->figures.at_peak_bytes;
}

static uint64_t allocations(const struct site *line, const void *unused)
{
    (void)unused;
    return line->figures.allocs;
}

struct ranking {
    const struct site **lines; /* to be freed */
    size_t count;
};

static struct ranking rank(const struct report *report, site_measure *measure, size_t limit)
{
    limit = limit < report->line_count ? limit : report->line_count;
    const struct site **lines = must_have(calloc(limit + 1, sizeof(const struct site *)));
    return (struct ranking){lines, top_lines(report, measure, NULL, lines, limit)};
}

static uint64_t remarkable_bytes(const struct site *line, const void *unused)
{
    (void)unused;
    if (line->growing || line->verdict == VERDICT_LEAKED || line->verdict == VERDICT_SUPPRESSED)
        return 0;
    bool explained_pool = line->unseen && line->keepers.count > 1;
    return explained_pool ? line->figures.peak_bytes
                          : line->figures.pile_up_bytes + line->figures.slight_growth_bytes +
                                line->figures.loading_bytes;
}

static void print_remarks(const struct page *page)
{
    struct ranking top = rank(page->report, remarkable_bytes, page->budget.libraries);
    if (top.count)
        end_line(page->text);
    for (size_t i = 0; i < top.count; i++)
        print_remark(page->text, top.lines[i]);
    free(top.lines);
}

/* The exit report has no room for rows that would read 0%. */
static bool worth_a_row(const struct page *page, size_t row, uint64_t bytes, uint64_t total)
{
    return page->full || row == 0 || bytes > total / 200;
}

static void print_libraries(struct page *page)
{
    const struct report *report = page->report;
    uint64_t total = report->verdicts[VERDICT_LIBRARY].leaked_bytes;
    struct ranking top = rank(report, library_bytes, page->budget.libraries);
    if (top.count) {
        print_title(page->text, "Held by libraries");
        put(page->text, PLAIN, " on their own account: %s", human_bytes(total).text);
        end_line(page->text);
    }
    for (size_t i = 0; i < top.count; i++) {
        uint64_t bytes = top.lines[i]->figures.leaked_bytes;
        if (page->detail.stacks)
            print_entry(page->text, report, top.lines[i], &page->detail);
        else if (worth_a_row(page, i, bytes, total))
            print_holding(page->text, top.lines[i], bytes, total);
    }
    free(top.lines);
}

static void put_sparkline(struct text *text, const struct timeline *timeline)
{
    size_t width = timeline->count < SPARKLINE_WIDTH ? timeline->count : SPARKLINE_WIDTH;
    uint64_t columns[SPARKLINE_WIDTH] = {0}, highest = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        uint64_t live = timeline->live_bytes[i], *column = &columns[i * width / timeline->count];
        *column = live > *column ? live : *column;
        highest = live > highest ? live : highest;
    }
    if (width < 4 || !highest)
        return;
    put(text, DIM, "   over time [");
    for (size_t i = 0; i < width; i++)
        put_bar(text, columns[i], highest);
    put(text, DIM, "]");
}

static void print_peak(const struct page *page)
{
    const struct report *report = page->report;
    uint64_t peak = report->totals.peak_live_bytes;
    if (!peak)
        return;
    print_title(page->text, report->process_count == 1 ? "Peak" : "Peaks");
    put(page->text, PLAIN, " %s", human_bytes(peak).text);
    if (report->process_count == 1)
        put(page->text, PLAIN, ", at %s", human_microseconds(report->processes->peak_us).text);
    else
        put(page->text, PLAIN, " in all");
    put_sparkline(page->text, &report->timeline);
    end_line(page->text);
    struct ranking top = rank(report, bytes_at_peak, page->budget.holders);
    for (size_t i = 0; i < top.count; i++) {
        uint64_t bytes = top.lines[i]->figures.at_peak_bytes;
        if (worth_a_row(page, i, bytes, peak))
            print_holding(page->text, top.lines[i], bytes, peak);
    }
    free(top.lines);
}

static void print_busiest(struct page *page)
{
    struct ranking top = rank(page->report, allocations, page->budget.busiest);
    while (!page->full && top.count && top.lines[top.count - 1]->figures.allocs == 1)
        top.count--;
    if (top.count) {
        print_title(page->text, "Busiest");
        put(page->text, PLAIN, " lines, by allocations");
        end_line(page->text);
    }
    for (size_t i = 0; i < top.count; i++) {
        print_activity(page->text, top.lines[i], page->full);
        if (page->detail.stacks && top.lines[i]->verdict == VERDICT_FREED)
            print_stacks(page->text, top.lines[i], &page->detail);
    }
    free(top.lines);
}

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    int result = compare_numbers(b->user_leaked_bytes + b->growth_bytes,
                                 a->user_leaked_bytes + a->growth_bytes);
    if (!result)
        result = compare_numbers(b->totals.peak_live_bytes, a->totals.peak_live_bytes);
    return result ? result : compare_numbers((uint64_t)a->rank, (uint64_t)b->rank);
}

static void print_outliers(const struct page *page)
{
    struct text *text = page->text;
    const struct report *report = page->report;
    if (report->process_count == 1)
        return;
    struct process *outliers = must_have(calloc(report->process_count, sizeof *outliers));
    size_t count = 0;
    for (size_t i = 0; i < report->process_count; i++)
        if (report->processes[i].stands_out)
            outliers[count++] = report->processes[i];
    qsort(outliers, count, sizeof *outliers, compare_processes);
    print_title(text, count ? "Processes that stand out" : "No process stands out");
    end_line(text);
    for (size_t i = 0; i < count && i < page->budget.others; i++) {
        const struct process *process = &outliers[i];
        put(text, PLAIN, "  ");
        put_process(text, process);
        put_wrapped(text, PLAIN, 4, ": %s %s, growth %s, peak %s",
                    process->complete ? "leaked" : "still held",
                    human_bytes(process->user_leaked_bytes).text,
                    human_bytes(process->growth_bytes).text,
                    human_bytes(process->totals.peak_live_bytes).text);
        end_line(text);
    }
    print_remainder(text, count, page->budget.others, "outlier");
    free(outliers);
}

static bool has_much_in_no_block(const struct device_figures *figures)
{
    const uint64_t much = 64 << 20;
    return figures->spare_async_bytes + figures->spare_graph_bytes + figures->stack_bytes +
               figures->context_bytes >=
           much;
}

/* The exit report has room for one, and only where it says what the other figures do not. */
static void print_accounts(const struct page *page)
{
    const struct report *report = page->report;
    size_t room = page->full ? page->budget.others : 1;
    for (size_t i = 0; i < report->event_count && !page->full; i++)
        room = report->events[i].in_pool && !report->events[i].survived ? 0 : room;
    for (size_t i = 0; i < report->account_count && room && report->process_count == 1; i++) {
        const struct device_account *account = report->accounts[i];
        if (!account->at_out_of_memory &&
            (account->has_pools || has_much_in_no_block(&account->device.figures) ||
             (page->full && account->device.memory.live_bytes))) {
            print_account(page->text, account, page->budget.holders);
            room--;
        }
    }
}

static void print_sections(struct page *page)
{
    print_alarms(page, page->report->lines, page->report->line_count);
    print_alarms(page, page->report->object_lines, page->report->object_line_count);
    print_remarks(page);
    print_events(page);
    print_accounts(page);
    print_libraries(page);
    print_outliers(page);
    print_peak(page);
    print_busiest(page);
}

void print_report(struct text *text, const struct report *report,
                  const struct text_options *options)
{
    enum { ALARMS = 20, OTHERS = 5 };
    size_t first = options->top ? options->top : ALARMS,
           rest = options->top ? options->top : OTHERS;
    bool ranked = options->sort != SORT_WORST;
    struct page page = {text,
                        report,
                        {first, rest, first, rest, rest, first, true},
                        true,
                        {.source = true, .figures = ranked, .stacks = options->stacks}};
    print_header(&page);
    if (options->filtered) {
        put(text, PLAIN, "%*s%s line%s the filter; totals are for the whole run", HEADER_INDENT, "",
            human_count(report->line_count).text, report->line_count == 1 ? " passes" : "s pass");
        end_line(text);
    }
    if (ranked)
        print_ranking(&page, options->sort);
    else
        print_sections(&page);
    print_footer(text, report, true, page.budget.others);
}

void print_exit_report(struct text *text, int destination, const struct report *report)
{
    static const struct budget budgets[] = {
        {8, 4, 4, 3, 3, 4, true},  {6, 3, 3, 3, 2, 3, true},  {5, 2, 2, 2, 2, 2, true},
        {5, 2, 2, 1, 1, 2, true},  {4, 1, 2, 1, 1, 2, true},  {4, 1, 2, 1, 1, 2, false},
        {3, 1, 1, 1, 1, 1, false}, {2, 1, 1, 1, 1, 1, false},
    };
    for (size_t i = 0;; i++) {
        text_open(text, destination);
        struct page page = {text, report, budgets[i], false, {.source = budgets[i].source}};
        print_header(&page);
        print_sections(&page);
        print_footer(text, report, false, page.budget.others);
        if (text->lines <= SCREEN_LINES || i == COUNT_OF(budgets) - 1)
            return;
        text_discard(text);
    }
}
