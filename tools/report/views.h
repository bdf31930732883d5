/* The report as text and as JSON. Other formats are in formats/. */
#pragma once

#include "tools/report/builder.h"
#include "tools/report/text.h"

#include <jansson.h>

struct text_options {
    enum sort_order sort; /* any but SORT_WORST gives one ranked list in place of the sections */
    size_t top;           /* entries in each list; 0 for the usual number */
    bool stacks;
    bool filtered;
};

void print_report(struct text *text, const struct report *report,
                  const struct text_options *options);
/* The same, cut down until it fits one screen. Opens `text`. */
void print_exit_report(struct text *text, int destination, const struct report *report);

/* `full` adds what the exit report has only when it is notable. Lists at most `rules` rules. */
void print_footer(struct text *text, const struct report *report, bool full, size_t rules);
/* "... and 3 more lines", if a list was cut short. */
void print_remainder(struct text *text, size_t total, size_t shown, const char *what);

/* One entry of report.lines. `previous` is the stack last printed in full, or NULL. */
struct entry_detail {
    bool source, figures, stacks;
    const struct call_stack *previous;
};
void print_entry(struct text *text, const struct report *report, const struct site *line,
                 struct entry_detail *detail);
void print_stacks(struct text *text, const struct site *line, struct entry_detail *detail);
/* The same by its calls: their number, what the cache did for them, and their sizes. */
void print_activity(struct text *text, const struct site *line, bool lifetimes);

/* As one of a report's list. */
void print_event(struct text *text, const struct report *report, const struct event *event);
/* As a message of its own, the moment it happens. */
void print_event_now(struct text *text, const struct report *report, const struct event *event);

/* The `limit` lines with the highest non-zero measure, highest first. Returns how many. */
typedef uint64_t site_measure(const struct site *line, const void *context);
size_t top_lines(const struct report *report, site_measure *measure, const void *context,
                 const struct site **top, size_t limit);
/* "   12 MiB  40%  function file:line (holder)" */
void print_holding(struct text *text, const struct site *line, uint64_t bytes, uint64_t total);

bool write_json(const struct report *report, FILE *out);
json_t *frame_to_json(const struct frame *frame);
json_t *totals_to_json(const struct report *report);
json_t *number_to_json(uint64_t number);
/* Takes the reference. */
void write_json_value(FILE *out, json_t *value);
