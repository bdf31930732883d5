/* One source line's entry in the text report: what it leaked, held and allocated. */
#pragma once

#include "tools/base/text.h"
#include "tools/report/report.h"

struct entry_detail {
    bool source, figures, stacks;
    const struct call_stack *previous; /* the stack last printed in full, or NULL */
};

void print_entry(struct text *text, const struct report *report, const struct site *line,
                 struct entry_detail *detail);
void print_object_entry(struct text *text, const struct site *line,
                        const struct entry_detail *detail);
/* A line that is no alarm, but piles up, loads, grows a little, or is a pool whose keepers are
 * known. */
void print_remark(struct text *text, const struct site *line);
void print_stacks(struct text *text, const struct site *line, struct entry_detail *detail);
/* The number of its calls, what the cache did for them, and their sizes. */
void print_activity(struct text *text, const struct site *line, bool lifetimes);
/* "   12 MiB  40%  function file:line via holder" */
void print_holding(struct text *text, const struct site *line, uint64_t bytes, uint64_t total);

/* The `limit` lines with the highest non-zero measure, highest first. Returns how many. */
typedef uint64_t site_measure(const struct site *line, const void *context);
size_t top_lines(const struct report *report, site_measure *measure, const void *context,
                 const struct site **top, size_t limit);
