#include "tools/report/views/page_chart.h"

#include <stdlib.h>
#include <string.h>

enum { BANDS = 10, NO_STEP = -1 };

/* Processes count their steps from their own starts, and one that ran longer has wider ones. */
struct chart {
    const struct report *report;
    uint64_t step_us, in_use[IN_USE_STEPS];
    size_t count;
    int (
        *chosen)[IN_USE_STEPS]; /* for each process and step of the chart: its highest step there */
};

struct band {
    size_t line;
    uint64_t bytes[IN_USE_STEPS];
    double area;
};

static void add_process(struct chart *chart, const struct timeline *own, int *chosen)
{
    for (size_t step = 0; step < IN_USE_STEPS; step++)
        chosen[step] = NO_STEP;
    for (size_t from = 0; from < own->count; from++) {
        size_t step = (size_t)((double)from * (double)own->step_us / (double)chart->step_us);
        if (chosen[step] == NO_STEP || own->live_bytes[from] > own->live_bytes[chosen[step]])
            chosen[step] = (int)from;
        chart->count = step < chart->count ? chart->count : step + 1;
    }
    for (size_t step = 0; step < IN_USE_STEPS; step++)
        chart->in_use[step] += chosen[step] == NO_STEP ? 0 : own->live_bytes[chosen[step]];
}

static void add_levels(const struct chart *chart, const struct site_levels *levels,
                       struct band *band)
{
    const int *chosen = chart->chosen[levels->process - chart->report->processes];
    uint64_t bytes = 0;
    for (size_t step = 0, next = 0; step < chart->count && chosen[step] != NO_STEP; step++) {
        for (; next < levels->count && levels->changes[2 * next] <= (uint64_t)chosen[step]; next++)
            bytes = levels->changes[2 * next + 1];
        band->bytes[step] += bytes;
        band->area += (double)bytes;
    }
}

/* `bands` has room for one more than it keeps. */
static size_t find_bands(const struct chart *chart, const struct site *lines, size_t line_count,
                         struct band *bands)
{
    size_t count = 0;
    for (size_t i = 0; i < line_count; i++) {
        struct band band = {.line = i};
        for (size_t j = 0; j < lines[i].level_count; j++)
            add_levels(chart, &lines[i].levels[j], &band);
        size_t at = count;
        while (at && bands[at - 1].area < band.area)
            at--;
        memmove(bands + at + 1, bands + at, (count - at) * sizeof band);
        bands[at] = band;
        count += band.area > 0 && count < BANDS;
    }
    return count;
}

json_t *page_chart(const struct report *report, const struct site *lines, size_t line_count)
{
    struct chart chart = {.report = report};
    struct band bands[BANDS + 1];
    for (size_t i = 0; i < report->process_count; i++)
        if (report->processes[i].in_use.step_us > chart.step_us)
            chart.step_us = report->processes[i].in_use.step_us;
    if (!chart.step_us)
        return json_null();
    chart.chosen = must_have(calloc(report->process_count, sizeof *chart.chosen));
    for (size_t i = 0; i < report->process_count; i++)
        add_process(&chart, &report->processes[i].in_use, chart.chosen[i]);
    json_t *list = json_array();
    for (size_t i = 0, count = find_bands(&chart, lines, line_count, bands); i < count; i++)
        list_add(list, json_pack("{so so}", "line", number_to_json(bands[i].line), "bytes",
                                 numbers_to_json(bands[i].bytes, chart.count)));
    free(chart.chosen);
    return json_pack("{so so so}", "stepUs", number_to_json(chart.step_us), "inUse",
                     numbers_to_json(chart.in_use, chart.count), "bands", list);
}
