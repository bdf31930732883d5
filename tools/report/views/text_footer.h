/* The labelled lines that end the text report: the pool, objects, suppressions, notes, advice. */
#pragma once

#include "tools/base/text.h"
#include "tools/report/report.h"

/* `full` adds what the exit report has only when it is notable. Lists at most `rules` rules. */
void print_footer(struct text *text, const struct report *report, bool full, size_t rules);
/* "... and 3 more lines", if a list was cut short. */
void print_remainder(struct text *text, size_t total, size_t shown, const char *what);
