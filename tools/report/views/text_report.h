/* The text report: its sections, their order, and how much of each fits on a screen. */
#pragma once

#include "tools/base/text.h"
#include "tools/report/report.h"

struct text_options {
    enum sort_order sort; /* any but SORT_WORST gives one ranked list in place of the sections */
    size_t top;           /* entries in each list; 0 for the usual number */
    bool stacks, filtered;
};

void print_report(struct text *text, const struct report *report,
                  const struct text_options *options);
/* The same, cut down until it fits one screen. Opens `text`. */
void print_exit_report(struct text *text, int destination, const struct report *report);
